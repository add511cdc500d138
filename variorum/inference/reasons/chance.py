"""Is a subject revised more often than the rest of the text?

This is the process with one subject and no surroundings. A change counts once however far it runs,
and each document's zeal is integrated out.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from variorum.models.reasons.changes import Changes
from variorum.models.reasons.process import EVENNESS_SPREAD, RATE_SPREAD, add_up, count_log_likelihood

INTERVAL = (0.05, 0.95)
FALSE_ALARMS = 0.025
"""The share of corpora with nothing to find in which some subject may stand out."""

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


def compare_with_chance(changes: Changes, by_stretch: np.ndarray, by_member: np.ndarray) -> list[Comparison]:
    """For each column of the tokens' shares, summed by stretch and taken at the changes' members."""
    sizes = np.bincount(changes.stretch).astype(float)
    tokens = add_up(sizes, changes.stretch_document, len(changes.counts))
    counts = changes.counts[:, 1:].astype(float)
    counts = counts[:, counts.any(0)]
    evenness = np.array([_evenness(column, tokens) for column in counts.T])
    is_content = changes.extent > 0
    by_change = add_up(by_member, changes.member_change, len(is_content)) / changes.length[:, None]
    weights = (is_content / changes.length)[changes.member_change]
    found = np.bincount(changes.member_stretch, weights, len(sizes))
    # Changes come in bursts, so the evidence is weighed by how much it varies between clusters of stretches.
    cluster = (
        np.cumsum(np.diff((np.cumsum(sizes) // CLUSTER_TOKENS) + changes.stretch_document, prepend=-1) > 0)
        - 1
    )

    def compare(shares: np.ndarray, at_changes: np.ndarray) -> Comparison:
        own = add_up(shares, changes.stretch_document, len(tokens))

        def likelihood(grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """With the rate of each extent at its best. Also gives each document's rate."""
            excess = np.expm1(grid)[:, None]
            exposure = (tokens + excess * own)[..., None]
            rate = counts.sum(0) / exposure.sum(1, keepdims=True)
            for _ in range(8):
                zeal = (evenness + counts) / (evenness + rate * exposure)
                bend = (zeal * rate * exposure * evenness / (evenness + rate * exposure)).sum(
                    1, keepdims=True
                )
                rate *= np.exp(((counts - zeal * rate * exposure).sum(1, keepdims=True) / bend).clip(-1, 1))
            total = count_log_likelihood(counts, rate * exposure, evenness).sum((1, 2))
            total += np.log1p(excess * at_changes.clip(0, 1)).sum(1) + np.log(rate[:, 0]) @ counts.sum(0)
            return total, (rate * zeal).sum(-1)

        grid = np.linspace(-LIMIT, LIMIT, GRID)
        values, rates = likelihood(grid)
        best = np.argmax(values - (grid / RATE_SPREAD) ** 2 / 2)
        due = rates[best, changes.stretch_document] * (sizes + np.expm1(grid[best]) * shares)
        contrast = shares / sizes - (own / np.maximum(tokens, 1))[changes.stretch_document]
        scatter = (np.bincount(cluster, (found - due) * contrast) ** 2).sum()
        dispersion = max(scatter / (due @ contrast**2 + 1e-9), 1)

        def log_posterior(grid: np.ndarray, values: np.ndarray) -> np.ndarray:
            density = values / dispersion - (grid / RATE_SPREAD) ** 2 / 2
            return density - density.max()

        inside = np.flatnonzero(log_posterior(grid, values) > -12)
        grid = np.linspace(grid[max(inside[0] - 1, 0)], grid[min(inside[-1] + 1, GRID - 1)], GRID)
        fine = np.linspace(grid[0], grid[-1], 20 * GRID)
        mass = np.cumsum(np.exp(np.interp(fine, grid, log_posterior(grid, likelihood(grid)[0]))))
        ratios = np.exp(np.interp([0.5, *INTERVAL], mass / mass[-1], fine))
        return Comparison(*ratios.tolist(), float(np.interp(0, fine, mass / mass[-1], left=0)))

    columns = zip(by_stretch.T.astype(float), by_change[is_content].T.astype(float), strict=True)
    return [compare(*pair) for pair in columns]


def _evenness(counts: np.ndarray, tokens: np.ndarray) -> float:
    def loss(logs: np.ndarray) -> float:
        rate, evenness = np.exp(logs)
        total = count_log_likelihood(counts, rate * tokens, evenness).sum() + counts.sum() * logs[0]
        return (logs[1] / EVENNESS_SPREAD) ** 2 / 2 - total

    start = [np.log(counts.sum() / tokens.sum()), 0]
    return float(np.exp(minimize(loss, start, method="Nelder-Mead", options={"xatol": 0.01}).x[1]))
