"""Where a copyist with two exemplars follows the second: a prior, and sums over all that it allows.

The text is cut into passages. A copyist either changes exemplar between passages, by a Markov chain,
or chooses afresh at every site.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from variorum.models.likelihood.patterns import Patterns
from variorum.texts.sites import Kind

NUM_PASSAGES = 128


class Way(NamedTuple):
    """One way of agreeing with a second manuscript.

    Attributes:
        share: The chance that it is followed at any one place.
        prior: The probability of this way, given a second exemplar or given a shared habit.
        switches: The mean number of changes of exemplar in the whole text; 0 for scattered readings.
        by_habit: The agreements are in spelling and punctuation only, and need no second exemplar.
    """

    share: float
    prior: float
    switches: float = 0
    by_habit: bool = False

    def redraw(self, num_passages: int) -> float:
        """The chance that the exemplar is chosen afresh between two passages."""
        return min(self.switches / (2 * self.share * (1 - self.share) * num_passages), 1)


WAYS = (
    Way(0.4, 0.55, switches=2),
    Way(0.25, 0.1, switches=6),
    Way(0.4, 0.35),
    Way(0.15, 0.5, by_habit=True),
    Way(0.4, 0.5, by_habit=True),
)
IS_CONTAMINATION = np.array([not way.by_habit for way in WAYS])


class Passages(NamedTuple):
    """The text as patterns.

    Attributes:
        counts: How many sites of each passage have each pattern.
        accidentals: How many sites of spelling or punctuation have each pattern.
    """

    counts: Float[Array, "passage pattern"]
    accidentals: Float[Array, " pattern"]


def cut_into_passages(patterns: Patterns) -> tuple[Passages, Int[np.ndarray, " site"]]:
    """Passages with like numbers of variable sites, and the passage of each site."""
    sites, used = patterns.sites, (patterns.slot >= 0) & patterns.sites.counted
    is_variant = np.zeros(len(sites), bool)
    is_variant[sites.variable] = used[sites.variable]
    passage_of = (is_variant.cumsum() - 1).clip(0) * NUM_PASSAGES // max(is_variant.sum(), 1)
    counts = np.zeros((NUM_PASSAGES, patterns.num_slots))
    np.add.at(counts, (passage_of[used], patterns.slot[used]), 1)
    accidentals = np.bincount(patterns.slot[used & is_accidental(patterns)], minlength=patterns.num_slots)
    return jax.device_put(Passages(counts, accidentals.astype(float))), passage_of  # type: ignore[arg-type]


def is_accidental(patterns: Patterns) -> Bool[np.ndarray, " site"]:
    return np.array([text.kind in (Kind.SPELLING, Kind.PUNCTUATION) for text in patterns.sites.texts], bool)


def over_stretches(log_ratios: Float[Array, "passage *batch"], way: Way) -> Float[Array, "*batch"]:
    """log Σ_z P(z) Π_{passages that follow the second} ratio, by the forward algorithm."""
    redraw = way.redraw(len(log_ratios))

    def advance(follows: Array, log_ratio: Array) -> tuple[Array, Array]:
        peak = jnp.maximum(log_ratio, 0)
        second = follows * jnp.exp(log_ratio - peak)
        either = second + (1 - follows) * jnp.exp(-peak)
        return (1 - redraw) * second / either + redraw * way.share, jnp.log(either) + peak

    return lax.scan(advance, jnp.full(log_ratios.shape[1:], way.share), log_ratios)[1].sum(axis=0)


def log_gains(
    first: Float[Array, "pattern *#batch"],
    second: Float[Array, "pattern *#batch"],
    passages: Passages,
    power: Array | float,
) -> Float[Array, "way *batch"]:
    """For each way, the log of its prior times the tempered likelihood ratio against the first exemplar.

    Args:
        first, second: The likelihood of one site of each pattern under either exemplar.
    """

    def added_up(counts: Array, likelihoods: Array) -> Array:
        return power * jnp.tensordot(counts, jnp.log(likelihoods), 1, precision="highest")

    by_passage = added_up(passages.counts, second) - added_up(passages.counts, first)

    def gain(way: Way) -> Array:
        if way.switches:
            return over_stretches(by_passage, way)
        counts = passages.accidentals if way.by_habit else passages.counts.sum(axis=0)
        return added_up(counts, 1 + way.share * (second / first - 1))

    return jnp.stack([gain(way) + np.log(way.prior) for way in WAYS])
