"""How far apart the witnesses are, and neighbour joining on that."""

import numpy as np
from jaxtyping import Float, Int

from variorum.models.trees.tree import orient
from variorum.texts.collation import LACUNA, Collation
from variorum.texts.sites import Sites
from variorum.texts.sites.coding import Coding, code

_COLUMNS_AT_ONCE = 4096


def agreement_counts(
    states: Int[np.ndarray, "column witness"], counts: Float[np.ndarray, " column"]
) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of witnesses, how often they agree, and how often both give evidence."""
    agreeing, shared = np.zeros((2, states.shape[1], states.shape[1]))
    for start in range(0, len(counts), _COLUMNS_AT_ONCE):
        columns = states[start : start + _COLUMNS_AT_ONCE]
        weights = counts[start : start + _COLUMNS_AT_ONCE, None].astype(np.float32)
        known = (columns != LACUNA).astype(np.float32)
        shared += (known * weights).T @ known
        for state in range(columns.max() + 1):
            has = columns == state
            rows = has.any(axis=1)
            agreeing += (has[rows] * weights[rows]).T @ has[rows].astype(np.float32)
    return agreeing, shared


def site_distances(sites: Sites) -> Float[np.ndarray, "witness witness"]:
    """The share of shared sites at which two witnesses differ, each site counting by its weight.

    A pair that shares no site gets the shortest way through a third witness, or else the mean distance.
    """
    counts = np.bincount([x.column for x in sites.texts], sites.weights * sites.counted, len(sites.columns))
    agreeing, shared = agreement_counts(sites.columns, counts)
    known = shared > 0
    distances = np.where(known, 1 - agreeing / np.where(known, shared, 1), np.inf)
    np.fill_diagonal(distances, 0)
    filled = distances.copy()
    for witness in np.flatnonzero(~known.all(axis=1)):
        gaps = ~known[witness]
        filled[witness, gaps] = (distances[witness] + distances[gaps]).min(axis=1)
    finite = np.isfinite(filled)
    return np.where(finite, filled, filled[finite].mean())


def distance_matrix(collation: Collation, coding: Coding = "paper") -> Float[np.ndarray, "witness witness"]:
    """The share of differing cells; by default empty ones are left out, as in the published benchmarks."""
    return site_distances(code(collation, coding))


def neighbour_joining(distances: Float[np.ndarray, "witness witness"]) -> np.ndarray:
    """The parents of Saitou and Nei's tree: N witnesses as leaves, then N - 2 lost nodes."""
    size = len(distances)
    distances = distances.copy()
    active, edges = np.arange(size), []
    for joined in range(size, 2 * size - 2):
        totals = distances.sum(axis=1)
        cost = (len(active) - 2) * distances - totals - totals[:, None]
        np.fill_diagonal(cost, np.inf)
        one, other = sorted(divmod(int(cost.argmin()), len(active)))
        edges += [(joined, active[one]), (joined, active[other])]
        distances[one] = distances[:, one] = (distances[one] + distances[other] - distances[one, other]) / 2
        active[one] = joined
        # The last row takes the place of `other`, so that nothing is copied.
        distances[other], active[other] = distances[-1], active[-1]
        distances[:, other] = distances[:, -1]
        distances, active = distances[:-1, :-1], active[:-1]
    return orient(np.array([*edges, tuple(active)]), 2 * size - 2, 2 * size - 3)
