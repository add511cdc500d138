"""A corpus as the reason model sees it: rows of word ids, each row within one document."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import jax
import numpy as np
from numpy.typing import ArrayLike

from variorum.models.reasons.changes import Changes

ROW_LENGTHS = (256, 128, 64, 32, 16)
MAX_PADDING = 0.25
UNLABELLED = -1
ROW_FIELDS = ("words", "modified", "lengths", "documents", "labels", "tokens")


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Text:
    """Tokens in padded rows. Every part of the model receives one.

    Attributes:
        words: Word ids, of shape (row, position).
        modified: The flag c of each token, of shape (row, position).
        lengths: How many positions of each row hold a token.
        documents: Each row's document, of shape (row, 1), so that `values[text.documents]`
            broadcasts against `words`.
        anchors: Of shape (reason, word): how often each keyword of the reason occurs; 0 for other words.
            Anchored reason r is topic r.
        labels: The topic that a user gave each token, or `UNLABELLED`; None where none has one.
        tokens: Each token's index in the corpus, so that `values[text.tokens]` has the shape of `words`.
        changes: The modifications as whole events. Without them, a model reads each flag alone.
    """

    words: Any
    modified: Any
    lengths: Any
    documents: Any
    anchors: Any
    labels: Any
    tokens: Any
    num_documents: int = field(metadata={"static": True})
    num_words: int = field(metadata={"static": True})
    num_topics: int = field(metadata={"static": True})
    changes: Changes | None = None

    @classmethod
    def from_tokens(
        cls,
        words: ArrayLike,
        documents: ArrayLike,
        modified: ArrayLike | None = None,
        *,
        num_topics: int,
        num_words: int | None = None,
        num_documents: int | None = None,
        anchors: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        tokens: ArrayLike | None = None,
        row_length: int | None = None,
    ) -> Self:
        """Lay out one word id, document index and flag for each token, given in order of document."""
        ids, owner = np.asarray(words, np.int32), np.asarray(documents)
        num_words = num_words or int(ids.max()) + 1
        num_documents = num_documents or int(owner[-1]) + 1
        sizes = np.diff(np.searchsorted(owner, np.arange(num_documents + 1, dtype=owner.dtype)))
        width = row_length or choose_row_length(sizes)
        num_rows = -(-sizes // width)
        document = np.repeat(np.arange(num_documents, dtype=np.int32), num_rows)
        # A document's rows are of equal length, so that none is left with too little context.
        rank = np.arange(len(document)) - (np.cumsum(num_rows) - num_rows)[document]
        lengths = (sizes[document] + rank) // num_rows[document]
        present = np.arange(width) < lengths[:, None]
        return cls(
            words=_fill(present, ids),
            modified=np.zeros_like(present)
            if modified is None
            else _fill(present, np.asarray(modified, bool)),
            lengths=lengths.astype(np.int32),
            documents=document[:, None],
            anchors=np.asarray(np.zeros((0, num_words)) if anchors is None else anchors, np.float32),
            labels=None if labels is None else _fill(present, np.asarray(labels, np.int16), UNLABELLED),
            tokens=None if tokens is None else _fill(present, np.asarray(tokens, np.int32)),
            num_documents=num_documents,
            num_words=num_words,
            num_topics=num_topics,
        )

    @property
    def present(self) -> Any:
        """Whether each (row, position) holds a token. `values[text.present]` is in reading order."""
        return np.arange(self.words.shape[1]) < self.lengths[:, None]

    def take(self, rows: Any) -> Self:
        """Some rows, with the same documents and words, and without `changes`."""
        arrays = {name: getattr(self, name) for name in ROW_FIELDS}
        return replace(self, changes=None, **jax.tree.map(lambda array: array[rows], arrays))


def choose_row_length(sizes: np.ndarray) -> int:
    """The longest row that wastes little on padding."""
    for width in ROW_LENGTHS:
        if (-sizes % width).sum() <= MAX_PADDING * sizes.sum():
            return width
    return ROW_LENGTHS[-1]


def _fill(present: np.ndarray, values: np.ndarray, padding: int = 0) -> np.ndarray:
    rows = np.full(present.shape, padding, values.dtype)
    rows[present] = values
    return rows
