"""The fast engine's rates: a normal approximation, in logarithms, with the topics held.

Each extent is a problem of its own. Its row of parameters holds the log rate of each cause, the
effects of the hands, the slopes of attention, and last the log evenness.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize
from scipy.special import digamma, polygamma

from variorum.models.reasons import process
from variorum.models.reasons.arrays import add_up, row_sums
from variorum.models.reasons.changes import EXTENTS, Changes
from variorum.models.reasons.process import Process
from variorum.models.reasons.sources import Sources

type Sites = dict[str, np.ndarray]

NUM_ROUNDS = 2
MAX_STEPS = 25
NUM_CENTRING_DRAWS = 16


def site_sizes(changes: Changes, *, has_attention: bool) -> dict[str, int]:
    """How many parameters each latent of the process has in one extent."""
    num_hands = changes.hand_shares.shape[1]
    sizes = {
        "reason_rate": changes.num_causes,
        "reason_by_hand": num_hands * (changes.num_causes - 1) * (num_hands > 1),
        "attention": changes.num_features * has_attention,
        "evenness": 1,
    }
    return {site: size for site, size in sizes.items() if size}


def build_process(changes: Changes, sources: Sources, sites: Mapping[str, Any]) -> Process:
    """The process of the built-in parts. A site that is left out is at the centre of its prior."""
    plain = process.plain_process(changes, sources)
    if "attention" in sites:
        plain = plain._replace(
            attention=process.attention_from(changes, np.asarray(sites["attention"], np.float32))
        )
    if "reason_by_hand" in sites:
        plain = plain._replace(by_hand=process.by_hand_from(sites["reason_by_hand"]))
    return plain._replace(
        rate=sites.get("reason_rate", plain.rate), evenness=sites.get("evenness", plain.evenness)
    )


class _Counts(NamedTuple):
    """How many changes the model expects, and how many it holds to be there."""

    expected: np.ndarray  # (stretch, extent, cause), at each document's posterior zeal
    hands: np.ndarray  # (document, extent, hand, cause): each hand's share of that
    causes: np.ndarray  # (change, cause)
    at_unit_zeal: np.ndarray  # (document, extent)
    log_likelihood: float


@dataclass(frozen=True)
class Problem:
    """The posterior of the process's latents, given `sources`."""

    changes: Changes
    sources: Sources
    fixed: Mapping[str, Any]
    has_attention: bool

    @cached_property
    def columns(self) -> dict[str, slice]:
        sizes = site_sizes(self.changes, has_attention=self.has_attention)
        ends = np.cumsum(list(sizes.values()))
        return {site: slice(end - size, end) for (site, size), end in zip(sizes.items(), ends, strict=True)}

    @cached_property
    def prior(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation of each parameter. One that is held has no deviation."""
        mean, spread = np.zeros((2, len(EXTENTS), self.columns["evenness"].stop))
        mean[:, self.columns["reason_rate"]] = np.log(self.changes.base_rate.T)
        spreads = {
            "reason_rate": process.RATE_SPREAD,
            "reason_by_hand": process.HAND_SPREAD,
            "attention": np.array([0, *process.ATTENTION_SPREAD])[:, None],
            "evenness": process.EVENNESS_SPREAD,
        }
        shapes = {site: value.shape for site, value in self.sites(mean).items()}
        for site, columns in self.columns.items():
            spread[:, columns] = 0 if site in self.fixed else spreads[site]
            if site in self.fixed:
                value = np.broadcast_to(self.fixed[site], shapes[site])
                rows = value.reshape(-1, value.shape[-1]).T
                is_log = site in ("reason_rate", "evenness")
                mean[-len(rows) :, columns] = np.log(np.maximum(rows, 1e-20)) if is_log else rows
        return mean, spread

    def sites(self, rows: np.ndarray) -> Sites:
        """The model's latents, from parameters of shape (extent, parameter)."""
        sites = {site: rows[:, columns].T for site, columns in self.columns.items()}
        sites |= {"reason_rate": np.exp(sites["reason_rate"]), "evenness": np.exp(sites["evenness"][0])}
        if "attention" in sites:
            sites["attention"] = sites["attention"][:, 1:]
        if "reason_by_hand" in sites:
            sites["reason_by_hand"] = sites["reason_by_hand"].reshape(
                -1, self.changes.num_causes - 1, len(EXTENTS)
            )
        return sites

    def counts(self, rows: np.ndarray) -> _Counts:
        changes, found = self.changes, build_process(self.changes, self.sources, self.sites(rows))
        intensity = process.stretch_intensity(changes, found)
        expected = process.expected_counts(changes, intensity)
        zeal = (found.evenness + changes.counts) / (found.evenness + expected)
        of_changes = process.change_intensity(changes, found)
        totals = row_sums(of_changes)[:, None]
        hands = changes.hand_shares[:, None, :, None] * found.by_hand.transpose(2, 0, 1)
        return _Counts(
            intensity * zeal[changes.stretch_document, :, None],
            hands / hands.sum(2, keepdims=True),
            of_changes / totals,
            expected,
            np.log(totals).sum()
            + process.count_log_likelihood(changes.counts, expected, found.evenness).sum(),
        )

    @cached_property
    def design(self) -> np.ndarray:
        """From the rates and the hands' effects to the log rate of each (hand, cause)."""
        num_hands, causes = self.changes.hand_shares.shape[1], np.eye(self.changes.num_causes)
        by_hand = [block_diag(*[causes[:, :-1]] * num_hands)] if "reason_by_hand" in self.columns else []
        return np.hstack([np.tile(causes, (num_hands, 1)), *by_hand])

    def _by_hand(self, counts: _Counts) -> tuple[np.ndarray, np.ndarray]:
        """The expected and the found counts, of shape (extent, hand x cause)."""
        changes = self.changes
        by_document = add_up(counts.expected, changes.stretch_document, len(changes.counts))
        expected = np.einsum("dec,dehc->ehc", by_document, counts.hands)
        num_hands = expected.shape[1]
        found = add_up(counts.causes, changes.extent * num_hands + changes.hand, len(EXTENTS) * num_hands)
        return expected.reshape(len(EXTENTS), -1), found.reshape(len(EXTENTS), -1)

    def gradient(self, rows: np.ndarray, counts: _Counts) -> np.ndarray:
        """Of the log likelihood."""
        changes, (expected, found) = self.changes, self._by_hand(counts)
        parts = [(found - expected) @ self.design]
        if self.has_attention:
            excess = -row_sums(counts.expected)
            np.add.at(excess, (changes.stretch[changes.middle], changes.extent), 1)
            parts.append(excess.T.astype(np.float32) @ changes.features)
            by_document = add_up(excess, changes.stretch_document, len(changes.counts))
            parts.append(by_document.T.astype(np.float32) @ changes.document_features)
        evenness, seen, due = np.exp(rows[:, -1]), changes.counts, counts.at_unit_zeal
        slope = (
            digamma(evenness + seen)
            - digamma(evenness)
            - np.log1p(due / evenness)
            + (due - seen) / (evenness + due)
        )
        return np.column_stack([*parts, evenness * slope.sum(0)])

    def information(self, rows: np.ndarray, extent: int, counts: _Counts) -> np.ndarray:
        """Minus the Hessian of the log likelihood."""
        changes, design, document = self.changes, self.design, self.changes.stretch_document
        evenness, seen = np.exp(rows[extent, -1]), changes.counts[:, extent]
        expected = counts.expected[:, extent]
        totals = expected.sum(1) + 1e-200
        by_hand = design.reshape(-1, changes.num_causes, design.shape[1])
        of_causes = np.einsum("dhc,hcp->cdp", counts.hands[:, extent], by_hand)
        local: Any = sum(
            own[document] * share[:, None] for own, share in zip(of_causes, expected.T / totals, strict=True)
        )
        shared = np.zeros((len(seen), 0))
        if self.has_attention and extent:
            local, shared = np.hstack([local, changes.features], dtype=np.float32), changes.document_features
        weighted = local * totals[:, None].astype(np.float32)
        sums, sizes = (add_up(values, document, len(seen)).astype(float) for values in (weighted, totals))
        shared_sums = shared * sizes[:, None]
        matrix = np.block([[local.T @ weighted, sums.T @ shared], [shared.T @ sums, shared.T @ shared_sums]])

        due, found = self._by_hand(counts)
        own = changes.extent == extent
        guesses = np.einsum("jc,jcp->jp", counts.causes[own], by_hand[changes.hand[own]])
        size = design.shape[1]
        matrix[:size, :size] = (design.T * (due - found)[extent]) @ design + guesses.T @ guesses
        sums = np.hstack([sums, shared_sums])
        matrix -= (sums.T / (evenness + seen)) @ sums

        mean = counts.at_unit_zeal[:, extent]
        bend = polygamma(1, evenness) - polygamma(1, evenness + seen) - mean / evenness / (evenness + mean)
        bend += (mean - seen) / (evenness + mean) ** 2
        matrix = np.pad(matrix, (0, rows.shape[1] - len(matrix)))
        matrix[-1, -1] = evenness**2 * bend.sum()
        return matrix

    def roots(self, rows: np.ndarray) -> np.ndarray:
        """For each extent, a square root of the covariance that the curvature at `rows` gives."""
        counts, roots = self.counts(rows), np.zeros((*rows.shape, rows.shape[1]))
        for extent, spread in enumerate(self.prior[1]):
            free = np.ix_(spread > 0, spread > 0)
            values, vectors = np.linalg.eigh(
                (self.information(rows, extent, counts) * np.outer(spread, spread))[free]
            )
            # Where the likelihood curves the wrong way, the prior alone is left.
            roots[extent][free] = spread[spread > 0, None] * vectors / np.sqrt(1 + values.clip(0))
        return roots


class Approximation(NamedTuple):
    """A normal distribution of the parameters."""

    problem: Problem
    mean: np.ndarray
    roots: np.ndarray

    def draw_rows(self, count: int, seed: int) -> np.ndarray:
        """Draws come in opposite pairs, so that their mean is exact."""
        noise = np.random.default_rng(seed).standard_normal((-(-count // 2), *self.mean.shape))
        steps = (self.roots @ noise.transpose(1, 2, 0)).transpose(2, 0, 1)
        return self.mean + np.stack([steps, -steps], axis=1).reshape(-1, *self.mean.shape)[:count]

    def draws(self, count: int, seed: int) -> list[Sites]:
        return [self.problem.sites(rows) for rows in self.draw_rows(count, seed)]


def approximate(problem: Problem) -> Approximation:
    """Find the mode by L-BFGS, in coordinates that the curvature has made round."""
    rows = problem.prior[0]
    roots = problem.roots(rows)
    for _ in range(NUM_ROUNDS):
        rows = _climb(problem, rows, roots)
        roots = problem.roots(rows)
    return _centred(Approximation(problem, rows, roots))


def _climb(problem: Problem, start: np.ndarray, roots: np.ndarray) -> np.ndarray:
    mean, spread = problem.prior
    precision = np.divide(1, spread**2, out=np.zeros_like(spread), where=spread > 0)

    def moved(steps: np.ndarray) -> np.ndarray:
        return start + (roots @ steps.reshape(*start.shape, 1))[..., 0]

    def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
        rows = moved(steps)
        counts, pull = problem.counts(rows), precision * (rows - mean)
        slope = (pull - problem.gradient(rows, counts))[:, None] @ roots
        return (pull * (rows - mean)).sum() / 2 - counts.log_likelihood, slope.ravel()

    options = {"maxiter": MAX_STEPS, "gtol": 0.01, "ftol": 1e-8}
    return moved(minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options).x)


def _centred(found: Approximation) -> Approximation:
    """Noise in a logarithm raises the mean. So lower the rates until draws expect what the mode does."""
    problem, changes = found.problem, found.problem.changes
    if "reason_rate" in problem.fixed:
        return found
    evenness = np.exp(found.mean[:, -1])

    def expected(rows: np.ndarray) -> np.ndarray:
        built = build_process(changes, problem.sources, problem.sites(rows))
        return process.expected_counts(changes, process.stretch_intensity(changes, built))

    def total(counts: np.ndarray) -> np.ndarray:
        return (counts * (evenness + changes.counts) / (evenness + counts)).sum(-2) + 1e-9

    target, shift = total(expected(found.mean)), np.zeros(len(EXTENTS))
    drawn = np.array([expected(rows) for rows in found.draw_rows(NUM_CENTRING_DRAWS, 0)])
    for _ in range(20):
        shift += np.log(target / total(drawn * np.exp(shift)).mean(0))
    mean = found.mean.copy()
    mean[:, problem.columns["reason_rate"]] += shift[:, None]
    return found._replace(mean=mean)
