"""The best account of one branch as a copy of two places."""

from collections.abc import Mapping
from dataclasses import dataclass

import jax
import numpy as np
from jaxtyping import Bool, Float

from variorum.inference.contamination.branches import (
    Branch,
    Place,
    admitted_places,
    place_distances,
    place_weights,
)
from variorum.inference.contamination.odds import weigh
from variorum.inference.contamination.tracing import DOUBT, Trace, Tracer
from variorum.inference.summaries.assembly import Estimate
from variorum.models.likelihood.borrowing import IS_CONTAMINATION
from variorum.models.likelihood.patterns import Patterns
from variorum.models.trees.constraints import Limits
from variorum.models.trees.tree import padded_tree, top_down

DRAWN_FROM = 2 / 3
"""The probability from which a second exemplar is drawn: a false claim is twice as bad as a missed one."""


@dataclass(frozen=True, eq=False)
class Mixture:
    """A branch, and the two places that explain it best, the one that it mostly follows first.

    Attributes:
        evidence: The log of the tempered likelihood ratio of a second exemplar to none.
        by_habit: The same for what needs no second exemplar: shared spellings, or a stretch copied freely.
        traces: Of the second place against the first, and of the first against the second.
        alone: The log probability of each likely place, given that there was one exemplar.
        probability: Of a second exemplar, against none and against other accounts of the same readings.
    """

    branch: Branch
    places: tuple[Place, Place]
    evidence: float
    by_habit: float
    traces: tuple[Trace, Trace]
    alone: Mapping[Place, float]
    probability: float = 0.0

    @property
    def strength(self) -> float:
        return float(np.logaddexp(self.evidence, self.by_habit))

    @property
    def is_contamination(self) -> bool:
        return self.evidence > self.by_habit

    @property
    def borrowed(self) -> Bool[np.ndarray, " site"]:
        return self.traces[0].borrowed(DOUBT)


class Scales:
    """Weighs branches. `power` and `odds` are those of `Sampling`; what `limits` rule out is no exemplar."""

    def __init__(self, patterns: Patterns, power: float, odds: float, limits: Limits | None) -> None:
        self.odds, self.limits = odds, limits
        self.tracer = Tracer(patterns, power)
        self.num_witnesses = patterns.sites.collation.num_witnesses

    def weigh(self, patterns: Patterns, estimate: Estimate, branch: Branch) -> Mixture | None:
        """None where the rest of the stemma has no two places."""
        parents, capacity, is_lost = estimate.parents, patterns.capacity, branch.top >= self.num_witnesses
        weights = place_weights(branch, parents, self.num_witnesses, self.odds)
        if self.limits is not None:
            weights *= admitted_places(branch, parents, self.num_witnesses, self.limits)
        if np.count_nonzero(weights) < 2 or not weights[0].any():
            return None
        tree, padding = padded_tree(parents, capacity, estimate.rates), (0, capacity - len(parents))
        # A survivor answers for its own text alone, and not for what its copies have in its lacunae.
        inner = [x for x in top_down(parents) if branch.members[x]] if is_lost else [branch.top]
        order, size = np.resize(np.array(inner, np.int32), capacity), np.int32(len(inner))
        inside = tree._replace(order=order, num_nodes=size)  # type: ignore[arg-type]
        priors = np.pad(weights, ((0, 0), padding)).ravel() / weights.sum()
        given = (tree, inside, np.pad(branch.members, padding), priors, self.tracer.power)
        found = jax.device_get(weigh(estimate.model, patterns.blocks, self.tracer.passages, *given))

        add = np.logaddexp.reduce
        by_pair = add(found.log_ratios[IS_CONTAMINATION], axis=0)
        evidence = float(add(by_pair.ravel()))
        by_habit = float(add([found.uneven, *found.log_ratios[~IS_CONTAMINATION].ravel()]))
        places = [Place(place % capacity, place >= capacity) for place in found.places.tolist()]
        pair = _likeliest_pair(by_pair, place_distances(places, parents))
        first, second = found.likelihoods[:, pair].T
        traces = self.tracer.trace(second / first), self.tracer.trace(first / second)
        if traces[0].share > traces[1].share:
            pair, traces = pair[::-1], traces[::-1]
        alone = dict(zip(places, found.alone.tolist(), strict=True))
        return Mixture(branch, (places[pair[0]], places[pair[1]]), evidence, by_habit, traces, alone)


def _likeliest_pair(
    log_ratios: Float[np.ndarray, "first second"], distances: Float[np.ndarray, "first second"]
) -> list[int]:
    """The closest of the pairs that do about equally well: a source's copies only repeat what it has."""
    either_way = np.logaddexp(log_ratios, log_ratios.T)
    costs = np.where(either_way >= either_way.max() - 1, distances - either_way / 4, np.inf)
    return [int(place) for place in np.unravel_index(costs.argmin(), costs.shape)]
