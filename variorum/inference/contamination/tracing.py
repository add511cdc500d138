"""Given two exemplars, where the second was followed and which readings came from it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from variorum.models.likelihood.borrowing import (
    IS_CONTAMINATION,
    WAYS,
    Passages,
    Way,
    cut_into_passages,
    log_gains,
    over_stretches,
)
from variorum.models.likelihood.patterns import Patterns
from variorum.runtime.compiling import compiled

# A reading is borrowed if the second exemplar makes it this many times as likely as the first.
_TELLING = 3

DOUBT = 0.1
"""A reading is set aside from this chance: left in, a borrowed one does more harm than another left out."""


class Trace(NamedTuple):
    """The likeliest way in which a second exemplar was used.

    Attributes:
        follows: The probability that each site was taken from it.
        ratios: The likelihood of each site under it, against the first.
        log_gain: The same for the whole text, as a logarithm, summed over the ways.
    """

    way: Way
    follows: Float[np.ndarray, " site"]
    ratios: Float[np.ndarray, " site"]
    log_gain: float

    def borrowed(self, least: float = 0.5) -> Bool[np.ndarray, " site"]:
        """The sites that speak for the second exemplar, and were taken from it with more than this chance."""
        return (self.follows > least) & (self.ratios > _TELLING)

    def stretches(self) -> list[tuple[int, int]]:
        """The first and last borrowed site of each stretch; none for scattered readings."""
        if not self.way.switches:
            return []
        bounds = np.flatnonzero(np.diff(self.follows > 0.5, prepend=False, append=False)).reshape(-1, 2)
        within = (start + np.flatnonzero(self.borrowed()[start:stop]) for start, stop in bounds)
        return [(int(sites[0]), int(sites[-1])) for sites in within if len(sites)]

    @property
    def share(self) -> float:
        """Of the text; for scattered readings, of the sites that tell the two exemplars apart."""
        if self.way.switches:
            return float(self.follows.mean())
        telling = (self.ratios > _TELLING) | (self.ratios < 1 / _TELLING)
        return float((self.follows[telling].sum() + self.way.share) / (telling.sum() + 1))


@compiled
def _by_way(ratios: Float[Array, " pattern"], passages: Passages, power: Array) -> tuple[Array, Array]:
    """Each way's gain, and its posterior for each passage, which is the gain's gradient."""
    by_passage = power * passages.counts @ jnp.log(ratios)
    follows = [jax.grad(over_stretches)(by_passage, way) for way in WAYS if way.switches]
    return log_gains(jnp.ones_like(ratios), ratios, passages, power), jnp.stack(follows)


class Tracer:
    """Traces second exemplars through one text."""

    def __init__(self, patterns: Patterns, power: float) -> None:
        self.patterns, self.power = patterns, float(power)
        self.passages, self._passage_of = cut_into_passages(patterns)

    def trace(self, ratios: Float[np.ndarray, " pattern"]) -> Trace:
        gains, by_passage = jax.device_get(_by_way(ratios, self.passages, self.power))
        best = int(np.where(IS_CONTAMINATION, gains, -np.inf).argmax())
        way, by_site = WAYS[best], np.pad(ratios, (0, 1), constant_values=1)[self.patterns.slot]
        if way.switches:
            follows = by_passage[best, self._passage_of]
        else:
            follows = way.share * by_site / (1 + way.share * (by_site - 1))
        return Trace(way, follows, by_site, float(np.logaddexp.reduce(gains[IS_CONTAMINATION])))
