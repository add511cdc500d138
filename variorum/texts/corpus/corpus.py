"""Documents with their deletions and additions, as one run of tokens."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Int
from numpy.typing import ArrayLike

from variorum.errors import MAX_TOKENS, InputError, check_limit

type Action = Literal["deleted", "added", "restored", "marked"]
type Kind = Literal["paratext", "correction", "stylistic", "content"]
KINDS: tuple[Kind, ...] = ("paratext", "correction", "stylistic", "content")

UNMODIFIED = -1
"""What `Corpus.modification` holds for a token that no modification touches."""

TOKEN_ARRAYS = ("form", "lemma", "stop_word", "paragraph", "deleted", "added", "offsets")


class Mark(NamedTuple):
    """Characters `start:stop` of a document's text that were deleted, added or restored."""

    start: int
    stop: int
    action: Action


class Aside(NamedTuple):
    """Characters `start:stop` are a note on the page.

    Attributes:
        paratext: It is a page number, a shelf mark or an archivist's.
        foreign: It is in another hand than the text's, and not the author's.
    """

    start: int
    stop: int
    hand: str = ""
    paratext: bool = False
    foreign: bool = False


class Document(NamedTuple):
    """One text. `text` holds all its layers in reading order, with a line feed after each paragraph.

    A `date` that is a range is written 1856/1860, with two dots for an open end.
    """

    name: str
    text: str = ""
    language: str = ""
    author: str = ""
    recipient: str = ""
    date: str = ""
    title: str = ""
    asides: tuple[Aside, ...] = ()


class Modification(NamedTuple):
    """One deletion, addition or replacement.

    Attributes:
        document: An index into `Corpus.documents`.
        start: With `stop`, its range of tokens in the corpus. The range is empty where no word
            is touched, and lies inside another's where one modification holds another.
        deleted: With `added`, the very characters that were changed.
        before: With `after`, the whole words that the change touches, as they read before and after it.
        line: The line of the source file; 0 where there is none.
        hand: The writer's name where the edition gives one, and else the hand's id.
        id: The xml:id of the change's element, or those of its parts.
        stage: The stage of writing, or the edition, that made the change.
        hand_id: The id that the hand has in its own document.
        file: The file that `line` counts in, if it is not the document's own.
        detail: What narrows the kind, such as "spelling" or "grammar" for a correction.
        order: For a transposition, the marks in their new order.
        targets: Its TEI elements, each as a `file` and what follows the # in a link to it.
    """

    document: int
    start: int
    stop: int
    deleted: str = ""
    added: str = ""
    before: str = ""
    after: str = ""
    line: int = 0
    hand: str = ""
    role: str = ""
    kind: Kind = "content"
    detail: str = ""
    marks: tuple[Mark, ...] = ()
    id: str = ""
    stage: str = ""
    hand_id: str = ""
    file: str = ""
    order: tuple[int, ...] = ()
    targets: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """The words of all documents in reading order, deleted and added ones included.

    A word that was changed in its middle is two tokens: the deleted word and the added one.

    Attributes:
        forms: Each spelling that occurs; `form` indexes it.
        lemmas: Each lemma that occurs, in lower case; `lemma` indexes it.
        document: Never falls along the corpus.
        paragraph: Numbered through the whole corpus; never falls, and never spans two documents.
        offsets: Where each token starts and stops in its document's `text`.
        notes: Sentences for the user on what was mended or assumed.
        skipped: For each file that could not be read, why.
    """

    documents: tuple[Document, ...]
    modifications: tuple[Modification, ...]
    forms: tuple[str, ...]
    lemmas: tuple[str, ...]
    form: Int[np.ndarray, " token"]
    lemma: Int[np.ndarray, " token"]
    stop_word: Bool[np.ndarray, " token"]
    document: Int[np.ndarray, " token"]
    paragraph: Int[np.ndarray, " token"]
    deleted: Bool[np.ndarray, " token"]
    added: Bool[np.ndarray, " token"]
    offsets: Int[np.ndarray, "token 2"]
    notes: tuple[str, ...] = ()
    skipped: tuple[tuple[str, str], ...] = ()

    def __post_init__(self) -> None:
        check_limit(self.num_tokens, MAX_TOKENS, "tokens")
        for name in ("document", *TOKEN_ARRAYS):
            array = getattr(self, name)
            if len(array) != self.num_tokens:
                raise InputError(f"{name} has {len(array):,} entries for {self.num_tokens:,} tokens.")
            array.setflags(write=False)

    @classmethod
    def from_arrays(
        cls,
        lemma: ArrayLike,
        document: ArrayLike,
        deleted: ArrayLike,
        *,
        lemmas: Sequence[str] | None = None,
    ) -> Self:
        """A corpus of word ids, as a simulation gives them, with no preprocessing.

        Each run of deleted tokens is one content modification, and each document one paragraph.
        """
        ids, owner = np.array(lemma, np.int32), np.array(document, np.int32)
        flags = np.array(deleted, bool)
        if not ids.shape == owner.shape == flags.shape or (np.diff(owner, prepend=0) < 0).any():
            raise InputError("Give one lemma, document and flag for each token, in order of document.")
        words = (
            tuple(lemmas) if lemmas is not None else tuple(f"w{i}" for i in range(ids.max(initial=-1) + 1))
        )
        spelling = np.array(words, object)
        lengths = np.array([len(word) for word in words], np.int32)[ids]
        bounds = np.searchsorted(owner, np.arange(owner.max(initial=-1) + 2))
        offsets = np.empty((len(ids), 2), np.int32)
        documents, modifications = [], []
        for index, (first, last) in enumerate(zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True)):
            text = " ".join(spelling[ids[first:last]]) + "\n"
            documents.append(Document(f"document {index + 1}", text))
            offsets[first:last, 1] = np.cumsum(lengths[first:last] + 1) - 1
            offsets[first:last, 0] = offsets[first:last, 1] - lengths[first:last]
            edges = first + np.flatnonzero(np.diff(flags[first:last], prepend=False, append=False))
            for start, stop in edges.reshape(-1, 2).tolist():
                mark = Mark(int(offsets[start, 0]), int(offsets[stop - 1, 1]), "deleted")
                struck = text[mark.start : mark.stop]
                modifications.append(Modification(index, start, stop, struck, before=struck, marks=(mark,)))
        never = np.zeros(len(ids), bool)
        return cls(
            tuple(documents), tuple(modifications), words, words,
            form=ids, lemma=ids, stop_word=never, document=owner, paragraph=owner,
            deleted=flags, added=never, offsets=offsets,
        )  # fmt: skip

    @property
    def num_tokens(self) -> int:
        return len(self.document)

    @property
    def num_documents(self) -> int:
        return len(self.documents)

    @property
    def num_modifications(self) -> int:
        return len(self.modifications)

    @cached_property
    def document_bounds(self) -> Int[np.ndarray, " document+1"]:
        """Document `d` holds the tokens `document_bounds[d] : document_bounds[d + 1]`."""
        return np.searchsorted(self.document, np.arange(self.num_documents + 1))

    @cached_property
    def modification(self) -> Int[np.ndarray, " token"]:
        """The modification that each token belongs to, or `UNMODIFIED`.

        Of several, a token belongs to one that touches content, and then to the longest.
        """
        owner = np.full(self.num_tokens, UNMODIFIED, np.int32)
        rank = [(change.kind == "content", change.stop - change.start) for change in self.modifications]
        for index in sorted(range(self.num_modifications), key=rank.__getitem__):
            owner[self._tokens_of(self.modifications[index])] = index
        owner.setflags(write=False)
        return owner

    def _tokens_of(self, change: Modification) -> slice | np.ndarray:
        """A modification in parts that lie apart does not touch the words between them."""
        if len(change.marks) < 2 or change.stop - change.start < 3:
            return slice(change.start, change.stop)
        tokens = np.arange(change.start, change.stop)
        starts, stops = self.offsets[tokens].T
        # An apostrophe may stand between a mark and the word that it changes.
        slack = self.deleted[tokens] | self.added[tokens]
        is_touched = np.zeros(len(tokens), bool)
        for mark in change.marks:
            is_touched |= (starts - slack <= mark.stop) & (stops + slack >= mark.start)
        return tokens[is_touched]

    def modifications_at(self, document: str, line: int) -> list[int]:
        """The modifications that start on a line of the named document."""
        return list(self._by_line.get((document, line), ()))

    @cached_property
    def _by_line(self) -> dict[tuple[str, int], list[int]]:
        found: dict[tuple[str, int], list[int]] = {}
        for index, change in enumerate(self.modifications):
            found.setdefault((self.documents[change.document].name, change.line), []).append(index)
        return found

    def touched_by(self, *kinds: Kind) -> Bool[np.ndarray, " token"]:
        """Whether each token belongs to a modification of one of these kinds."""
        of_kind = np.array([change.kind in kinds for change in self.modifications] + [False])
        return of_kind[self.modification] if of_kind.any() else np.zeros(self.num_tokens, bool)

    def passage(self, start: int, stop: int) -> str:
        """The text, with its punctuation, of a range of tokens within one document."""
        if stop <= start:
            return ""
        text = self.documents[self.document[start]].text
        return " ".join(text[self.offsets[start, 0] : self.offsets[stop - 1, 1]].split())

    def select(self, documents: Iterable[int]) -> Self:
        """The corpus of some documents, in their present order. Ids of forms and lemmas stay the same."""
        chosen = np.zeros(self.num_documents, bool)
        chosen[list(documents)] = True
        number = np.cumsum(chosen, dtype=np.int32) - 1
        dropped = np.cumsum(np.diff(self.document_bounds) * ~chosen).tolist()
        kept = chosen[self.document]
        modifications = tuple(
            change._replace(
                document=int(number[change.document]),
                start=change.start - dropped[change.document],
                stop=change.stop - dropped[change.document],
            )
            for change in self.modifications
            if chosen[change.document]
        )
        return replace(
            self,
            documents=tuple(self.documents[index] for index in np.flatnonzero(chosen)),
            modifications=modifications,
            document=number[self.document[kept]],
            **{name: getattr(self, name)[kept] for name in TOKEN_ARRAYS},
        )

    def __repr__(self) -> str:
        return (
            f"<Corpus: {self.num_documents:,} documents, {self.num_tokens:,} tokens, "
            f"{self.num_modifications:,} modifications>"
        )
