"""One stemma for many: least expected loss, and the support for each of its parts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain

import numpy as np
from jaxtyping import Float, Int

from variorum.models.trees.pruning import witnesses_below
from variorum.models.trees.tree import NO_PARENT, top_down

_MAX_TRIPLES = 20_000


def ancestry(parents: np.ndarray) -> Float[np.ndarray, "node ancestor"]:
    """1 where the second node is the first or one of its ancestors."""
    lines = np.eye(len(parents), dtype=np.float32)
    for node in top_down(parents)[1:]:
        lines[node] += lines[parents[node]]
    return lines


def path_lengths(parents: np.ndarray, num_nodes: int) -> Int[np.ndarray, "node node"]:
    """The number of edges between any two of the first `num_nodes` nodes."""
    lines = ancestry(parents)[:num_nodes]
    depths = lines.sum(axis=1)
    return (depths + depths[:, None] - 2 * lines @ lines.T).astype(np.int16)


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
    """The draw that differs least from all draws, in sign similarity and in families.

    Similarity alone would hedge between two likely stemmata with a third that is itself unlikely.
    """
    signs = _triple_signs(draws, num_witnesses)
    lean, decided = signs.mean(axis=0), np.abs(signs).mean(axis=0)
    each = [set(families(parents, num_witnesses, rooted=False)) for parents in draws]
    support = shares(each)

    def gain(held: set[int], row: np.ndarray) -> float:
        """Twice what a draw gains over a star, in which all triples tie and there are no families."""
        by_families = sum(2 * support[family] - 1 for family in held) / num_witnesses
        return (row @ lean + np.abs(row) @ (decided - 1)) / max(len(row), 1) + by_families

    return draws[int(np.argmax(list(map(gain, each, signs))))]


def families(parents: np.ndarray, num_witnesses: int, *, rooted: bool) -> list[int]:
    """For each node, the witnesses that its edge sets apart, as bits; unrooted, the side without bit 0."""
    below = witnesses_below(parents, num_witnesses)
    everyone = (1 << num_witnesses) - 1
    return below if rooted else [everyone ^ family if family & 1 else family for family in below]


def shares(held: Sequence[set[int]]) -> dict[int, float]:
    """The share of the draws that hold each family, given each draw's families."""
    return {family: count / len(held) for family, count in Counter(chain.from_iterable(held)).items()}


def family_support(draws: Sequence[np.ndarray], num_witnesses: int, *, rooted: bool) -> dict[int, float]:
    return shares([set(families(parents, num_witnesses, rooted=rooted)) for parents in draws])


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


def family_rates(
    draws: Sequence[np.ndarray],
    rates: Sequence[np.ndarray],
    summary: np.ndarray,
    num_witnesses: int,
    *,
    rooted: bool,
) -> Float[np.ndarray, " node"]:
    """For each edge of `summary`, the mean total rate of the edges that set its family apart in the draws."""
    sums: dict[int, float] = defaultdict(float)
    counts: Counter[int] = Counter()
    for parents, edge_rates in zip(draws, rates, strict=True):
        held = families(parents, num_witnesses, rooted=rooted)
        counts.update(set(held))
        for family, rate in zip(held, edge_rates.tolist(), strict=True):
            sums[family] += rate
    wanted = families(summary, num_witnesses, rooted=rooted)
    means = np.array([sums[family] / counts[family] if counts[family] else 1.0 for family in wanted])
    return np.where(summary == NO_PARENT, 1, means)
