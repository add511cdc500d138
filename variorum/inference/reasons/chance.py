"""Is a subject revised more often than the rest of the text?

This is the process with one subject and no surroundings. A change counts once however far it runs,
and each document's zeal is integrated out.
"""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import minimize

from variorum.models.reasons.arrays import add_up
from variorum.models.reasons.changes import EXTENTS, Changes
from variorum.models.reasons.process import RATE_SPREAD, count_log_likelihood

INTERVAL = (0.05, 0.95)
FALSE_ALARMS = 0.025
"""The share of corpora with nothing to find in which some subject may stand out."""

# Wider than in the whole model, where slopes can stand in for the differences between documents.
EVENNESS_SPREAD = 1.5
CLUSTER_TOKENS = 64
GRID = 41
LIMIT = 6.0


class Comparison(NamedTuple):
    """A subject's rate of revision over that of the rest: its median and interval, and P(ratio <= 1)."""

    ratio: float
    low: float
    high: float
    doubt: float


def stands_out(comparisons: list[Comparison]) -> list[bool]:
    return [comparison.doubt < FALSE_ALARMS / len(comparisons) for comparison in comparisons]


def compare_with_chance(changes: Changes, by_stretch: np.ndarray, by_change: np.ndarray) -> list[Comparison]:
    """For each subject along the last axis of arrays like those of `Sources`."""
    extents = np.setdiff1d(changes.extent, [0])
    document, sizes = changes.stretch_document, changes.sizes.astype(float)[:, None]
    tokens, counts = add_up(sizes, document, len(changes.counts)), changes.counts[:, extents].astype(float)
    evenness = np.array([_evenness(column, tokens[:, 0]) for column in counts.T])
    found = np.zeros((len(sizes), len(EXTENTS)))
    np.add.at(found, (changes.stretch[changes.middle], changes.extent), 1)
    # Changes come in bursts, so the evidence is weighed by how much it varies between clusters of stretches.
    cluster = np.unique(np.cumsum(sizes) // CLUSTER_TOKENS + document, return_inverse=True)[1]

    def compare(shares: np.ndarray, at_changes: np.ndarray) -> Comparison:
        own = add_up(shares, document, len(tokens))

        def likelihood(grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """With the rate of each extent at its best. Also gives each document's rates."""
            excess = np.expm1(grid)[:, None]
            exposure = tokens + excess[..., None] * own
            rate = counts.sum(0) / exposure.sum(1, keepdims=True)
            for _ in range(6):
                due = rate * exposure
                zeal = (evenness + counts) / (evenness + due)
                bend = (zeal * due * evenness / (evenness + due)).sum(1, keepdims=True)
                rate *= np.exp(((counts - zeal * due).sum(1, keepdims=True) / bend).clip(-1, 1))
            total = count_log_likelihood(counts, rate * exposure, evenness).sum((1, 2))
            return total + np.log1p(excess * at_changes).sum(1) + np.log(rate[:, 0]) @ counts.sum(
                0
            ), rate * zeal

        def log_posterior(grid: np.ndarray, values: np.ndarray) -> np.ndarray:
            density = values - (grid / RATE_SPREAD) ** 2 / 2
            return density - density.max()

        grid = np.linspace(-LIMIT, LIMIT, GRID)
        values, rates = likelihood(grid)
        best = log_posterior(grid, values).argmax()
        due = rates[best, document] * (sizes + np.expm1(grid[best]) * shares)
        contrast = shares / sizes - (own / np.maximum(tokens, 1))[document]
        scatter = (np.bincount(cluster, ((found[:, extents] - due) * contrast).sum(1)) ** 2).sum()
        dispersion = max(scatter / ((due * contrast**2).sum() + 1e-9), 1)

        inside = np.flatnonzero(log_posterior(grid, values / dispersion) > -12)
        grid = np.linspace(grid[max(inside[0] - 1, 0)], grid[min(inside[-1] + 1, GRID - 1)], GRID)
        fine = np.linspace(grid[0], grid[-1], 20 * GRID)
        mass = np.cumsum(
            np.exp(CubicSpline(grid, log_posterior(grid, likelihood(grid)[0] / dispersion))(fine))
        )
        ratio, low, high = np.exp(np.interp([0.5, *INTERVAL], mass / mass[-1], fine)).tolist()
        return Comparison(ratio, low, high, float(np.interp(0, fine, mass / mass[-1], left=0)))

    of_content = changes.extent > 0
    return [
        compare(by_stretch[:, extents, subject].astype(float), own[of_content].astype(float).clip(0, 1))
        for subject, own in enumerate(by_change.T)
    ]


def _evenness(counts: np.ndarray, tokens: np.ndarray) -> float:
    def loss(logs: np.ndarray) -> float:
        rate, evenness = np.exp(logs)
        total = count_log_likelihood(counts, rate * tokens, evenness).sum() + counts.sum() * logs[0]
        return (logs[1] / EVENNESS_SPREAD) ** 2 / 2 - total

    start = [np.log(counts.sum() / tokens.sum()), 0]
    return float(np.exp(minimize(loss, start, method="Nelder-Mead", options={"xatol": 0.01}).x[1]))
