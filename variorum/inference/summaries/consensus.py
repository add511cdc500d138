"""One stemma for many: least expected loss, and the support for each of its parts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain

import numpy as np
from jaxtyping import Float, Int

from variorum.models.trees.relations import ancestry, path_lengths, splits
from variorum.models.trees.tree import NO_PARENT

_MAX_TRIPLES = 20_000


def _triple_signs(draws: Sequence[np.ndarray], size: int) -> Int[np.ndarray, "draw triple"]:
    """Which of two witnesses is nearer to a third, for all triples or a fixed sample."""
    if size**3 <= 2 * _MAX_TRIPLES:
        centre, one, other = np.indices((size,) * 3).reshape(3, -1)
    else:
        centre, one, other = np.random.default_rng(0).integers(size, size=(3, 2 * _MAX_TRIPLES))
    distinct = (one < other) & (centre != one) & (centre != other)
    first, second = (centre * size + one)[distinct], (centre * size + other)[distinct]
    lengths = (path_lengths(parents, size).ravel() for parents in draws)
    return np.array([np.sign(row[first] - row[second]) for row in lengths], np.int8)


def least_expected_loss(draws: Sequence[np.ndarray], num_witnesses: int) -> np.ndarray:
    """The draw that differs least from all draws, in sign similarity and in splits.

    Similarity alone would hedge between two likely stemmata with a third that is itself unlikely.
    """
    signs = _triple_signs(draws, num_witnesses)
    lean, decided = signs.mean(axis=0), np.abs(signs).mean(axis=0)
    splits_by_draw = [set(splits(parents, num_witnesses, rooted=False)) for parents in draws]
    support = split_frequencies(splits_by_draw)

    def gain(own_splits: set[int], row: np.ndarray) -> float:
        """Twice what a draw gains over a star, in which all triples tie and there are no splits."""
        by_splits = sum(2 * support[split] - 1 for split in own_splits) / num_witnesses
        # Not by `@`: on a busy machine BLAS's threads make each short product take milliseconds.
        return (row * lean + np.abs(row) * (decided - 1)).sum() / max(len(row), 1) + by_splits

    return draws[int(np.argmax(list(map(gain, splits_by_draw, signs, strict=True))))]


def split_frequencies(splits_by_draw: Sequence[set[int]]) -> dict[int, float]:
    """The share of the draws that hold each split, given each draw's splits."""
    counts = Counter(chain.from_iterable(splits_by_draw))
    return {split: count / len(splits_by_draw) for split, count in counts.items()}


def split_support(draws: Sequence[np.ndarray], num_witnesses: int, *, rooted: bool) -> dict[int, float]:
    return split_frequencies([set(splits(parents, num_witnesses, rooted=rooted)) for parents in draws])


def relations(
    draws: Sequence[np.ndarray], num_witnesses: int, *, rooted: bool
) -> Float[np.ndarray, "2 witness witness"]:
    """P(row is the exemplar of column) and P(row is an ancestor of column).

    In an unrooted draw every node is equally likely to be the root.
    """
    totals = np.zeros((2, num_witnesses, num_witnesses))
    for parents in draws:
        lines = ancestry(parents)
        above = lines[:num_witnesses, :num_witnesses].T - np.eye(num_witnesses)
        if not rooted:
            share = lines.mean(axis=0)
            # The root must lie outside the branch by which the row's witness reaches the column's.
            branches = (parents == np.arange(num_witnesses)[:, None]) * (1 - share)
            above = np.where(above > 0, branches @ lines[:num_witnesses].T, share[:num_witnesses, None])
            np.fill_diagonal(above, 0)
        totals += above * (path_lengths(parents, num_witnesses) == 1), above
    return totals / len(draws)


def split_rates(
    draws: Sequence[np.ndarray],
    rates: Sequence[np.ndarray],
    summary: np.ndarray,
    num_witnesses: int,
    *,
    rooted: bool,
) -> Float[np.ndarray, " node"]:
    """For each edge of `summary`, the mean total rate of the edges that make its split in the draws."""
    sums: dict[int, float] = defaultdict(float)
    counts: Counter[int] = Counter()
    for parents, edge_rates in zip(draws, rates, strict=True):
        own_splits = splits(parents, num_witnesses, rooted=rooted)
        counts.update(set(own_splits))
        for split, rate in zip(own_splits, edge_rates.tolist(), strict=True):
            sums[split] += rate
    wanted = splits(summary, num_witnesses, rooted=rooted)
    means = np.array([sums[split] / counts[split] if counts[split] else 1.0 for split in wanted])
    return np.where(summary == NO_PARENT, 1, means)
