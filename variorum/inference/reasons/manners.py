"""How much each manner favours each edit, from the labelled examples.

The corpus's edits are a repertoire, which the manners share out among themselves by likeness to their
examples. A manner's share of it, normalised, is its distribution over edits.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from variorum.models.reasons.changes import EXTENTS, Changes
from variorum.models.reasons.traits import edit_traits
from variorum.texts.corpus import Corpus

PRIOR_EXAMPLES = 6.0
"""Beside its own examples, each manner counts this many average edits."""

TRAIT_WEIGHT = 0.35
"""Traits overlap, so each counts for less than an independent one would."""

NUM_TRAITS_SHOWN = 5


class Manners(NamedTuple):
    """The examples of each manner, and last those of no reason.

    Attributes:
        values: The names of the traits' values that some example has.
        usual: The mean weight in the corpus of each value, and last of all others.
        examples: Rows of an example, one of its values, and the weight.
        owners: Of shape (example, manner): 1 where the example is the manner's.
    """

    values: np.ndarray
    usual: np.ndarray
    examples: np.ndarray
    owners: np.ndarray

    @classmethod
    def learn(cls, corpus: Corpus, labelled: Sequence[Sequence[int]]) -> tuple[Self, sparse.csr_array]:
        """From the indices of each manner's examples. Also gives `describe(corpus)`."""
        labelled = labelled if len(labelled) > 1 else [[]]
        indices = [index for own in labelled for index in own]
        values = sorted(
            {name for index in indices for name in edit_traits(corpus, corpus.modifications[index])}
        )
        owners = np.repeat(np.eye(len(labelled)), [len(own) for own in labelled], axis=0)
        blank = cls(np.array(values, object), np.zeros(0), np.zeros(0), owners)
        traits = blank.describe(corpus)
        usual = traits.sum(0) / max(corpus.num_modifications, 1)
        examples = traits[np.array(indices, int)].tocoo()
        return blank._replace(
            usual=usual, examples=np.column_stack([*examples.coords, examples.data])
        ), traits

    def describe(self, corpus: Corpus) -> sparse.csr_array:
        """Each edit's weights on `values`, and in a last column on all values that no example has."""
        column = {name: index for index, name in enumerate(self.values)}
        cells = [
            (row, column.get(name, len(column)), weight)
            for row, change in enumerate(corpus.modifications if column else ())
            for name, weight in edit_traits(corpus, change).items()
        ]
        return _matrix(np.array(cells).reshape(-1, 3), (corpus.num_modifications, len(column) + 1))

    def log_odds(self, rng: np.random.Generator | None = None) -> np.ndarray:
        """Of each value under each manner, against the corpus. `rng` gives the examples random weights."""
        owners = self.owners if rng is None else self.owners * rng.standard_exponential((len(self.owners), 1))
        counts = _matrix(self.examples, (len(owners), len(self.usual))).T @ owners
        ratio = counts / np.maximum(self.usual, 1e-12)[:, None]
        return np.log((ratio + PRIOR_EXAMPLES) / (owners.sum(0) + PRIOR_EXAMPLES))

    def shares(self, traits: sparse.csr_array, rng: np.random.Generator | None = None) -> np.ndarray:
        """Each manner's share of each edit."""
        scores = TRAIT_WEIGHT * (traits @ self.log_odds(rng))
        if not self.owners[:, -1].any():
            # The more manners are named, the likelier it is that the list is whole.
            scores[:, -1] -= 2 * np.log(max(self.owners.shape[1] - 1, 1))
        return softmax(scores, axis=1)

    def telling_traits(self) -> list[str]:
        """For each manner, the values that set it most apart."""
        odds = self.log_odds()[:-1]
        merit = np.exp(odds) * self.usual[:-1, None] * odds
        merit[[name.endswith(": nothing") for name in self.values]] = 0
        best = np.argsort(-merit, axis=0, kind="stable")[:NUM_TRAITS_SHOWN].T
        return ["; ".join(self.values[row[own[row] > 0]]) for row, own in zip(best, merit.T, strict=True)]


def _matrix(cells: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((cells[:, 2], cells[:, :2].T.astype(int)), shape)


def usual_shares(changes: Changes, shares: np.ndarray) -> np.ndarray:
    """The mean of `shares` in each extent, of shape (extent, manner). An empty extent takes that of all."""
    within = np.eye(len(EXTENTS), dtype=np.float32)[changes.extent]
    overall = (shares.sum(0) + 1e-6) / (len(shares) + 1e-6)
    return (within.T @ shares + 1e-6 * overall) / (within.sum(0)[:, None] + np.float32(1e-6))
