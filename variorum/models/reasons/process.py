"""Modifications as a marked Poisson process: any span may be changed, for any cause.

A span s of extent e in document d is changed for cause c, by hand h and with edit j, at the rate

    rate[c, e] source[s, c] attention[s, e] zeal[d, e] share[d, h] by_hand[h, c, e] p(j | e) lift[j, c].

`zeal`, how hard the document was worked over, is Gamma(evenness, evenness) and is integrated out.
These functions take NumPy's arrays or JAX's.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.special

from variorum.models.reasons.arrays import add_up, array_module, row_sums
from variorum.models.reasons.changes import EXTENTS, Changes
from variorum.models.reasons.sources import Sources, Spans, span_around
from variorum.models.reasons.topic_chain import TINY

RATE_SPREAD = 1.5
HAND_SPREAD = 0.7
EVENNESS_SPREAD = 0.5
"""The standard deviations of the logarithms of three latents, under their priors."""

ATTENTION_SPREAD = (0.5, 0.5, 1.0)
"""That of the slopes, for each extent of content. The longer a change, the more its surroundings matter."""


class Process(NamedTuple):
    """The process at given values of all latents.

    Attributes:
        rate: Of shape (cause, extent).
        by_hand: Of shape (hand, cause, extent).
        attention: Of shape (stretch, extent).
        evenness: Of shape (extent,).
        lift: Of shape (change, cause).
    """

    sources: Sources
    rate: Any
    by_hand: Any
    attention: Any
    evenness: Any
    lift: Any


def plain_process(changes: Changes, sources: Sources) -> Process:
    """The process with every rate at the centre of its prior, and all documents alike in zeal."""
    by_hand = np.ones((changes.hand_shares.shape[1], changes.num_causes, len(EXTENTS)), np.float32)
    attention = np.ones((len(changes.stretch_document), len(EXTENTS)), np.float32)
    return Process(sources, changes.base_rate, by_hand, attention, np.full(len(EXTENTS), 1e6), changes.lift)


def attention_from(changes: Changes, slopes: Any) -> Any:
    """From slopes of shape (feature, extent of content). Changes of form fall evenly."""
    xp, split = array_module(slopes, changes.features), changes.features.shape[1]
    by_document = changes.document_features @ slopes[split:]
    content = changes.features @ slopes[:split] + xp.take(by_document, changes.stretch_document, axis=0)
    return xp.exp(xp.minimum(content, 30) @ np.eye(len(EXTENTS), dtype=np.float32)[1:])


def by_hand_from(effects: Any) -> Any:
    """From log effects on every cause but the last, against which the others are measured."""
    xp = array_module(effects)
    return xp.exp(xp.pad(effects, ((0, 0), (0, 1), (0, 0))))


def change_intensity(changes: Changes, process: Process) -> Any:
    """The rate of just that change for each cause that its label allows, of shape (change, cause)."""
    extent = changes.extent
    rates = (process.rate * process.by_hand).swapaxes(1, 2).reshape(-1, changes.num_causes)
    rate = (
        array_module(rates, extent).take(rates, changes.hand * len(EXTENTS) + extent, axis=0) * process.lift
    )
    attention = process.attention[changes.stretch[changes.middle], extent]
    return (
        rate * process.sources.changes[:, changes.cause_source] * attention[:, None] + TINY
    ) * changes.allowed


def cause_posterior(changes: Changes, process: Process) -> Any:
    """P(cause | the change, the words and the latents), of shape (change, cause)."""
    intensity = change_intensity(changes, process)
    return intensity / row_sums(intensity)[:, None]


def document_rates(changes: Changes, process: Process) -> Any:
    """The rates under each document's hands, of shape (document, extent, cause)."""
    xp = array_module(process)
    return xp.einsum("dh,hce->dec", changes.hand_shares, process.by_hand) * process.rate.T


def stretch_intensity(changes: Changes, process: Process) -> Any:
    """The expected number of changes at a zeal of 1, of shape (stretch, extent, cause)."""
    xp = array_module(process)
    offered = xp.take(process.sources.stretches, changes.cause_source, axis=-1)
    rates = xp.take(document_rates(changes, process).astype(offered.dtype), changes.stretch_document, axis=0)
    return offered * rates * process.attention[..., None]


def expected_counts(changes: Changes, intensity: Any) -> Any:
    """`stretch_intensity` by document and extent."""
    return add_up(row_sums(intensity), changes.stretch_document, len(changes.counts))


def zeal_posterior(
    changes: Changes, process: Process, intensity: Any, *, knows_counts: bool = True
) -> tuple[Any, Any]:
    """The shape and rate of its gamma distribution, each of shape (document, extent)."""
    return (
        process.evenness + knows_counts * changes.counts,
        process.evenness + knows_counts * expected_counts(changes, intensity),
    )


def count_log_likelihood(counts: Any, expected: Any, evenness: Any) -> Any:
    """log E[zeal^counts exp(-zeal expected)], for each document and extent."""
    xp = array_module(counts, expected, evenness)
    gammaln = jax.scipy.special.gammaln if xp is jnp else scipy.special.gammaln
    shape = gammaln(evenness + counts) - gammaln(evenness) - counts * xp.log(evenness)
    return shape - (evenness + counts) * xp.log1p(expected / evenness)


def log_likelihood(changes: Changes, process: Process) -> Any:
    """log p(the changes and their labels | the words and the latents), up to a constant."""
    expected = expected_counts(changes, stretch_intensity(changes, process))
    of_changes = array_module(process).log(change_intensity(changes, process).sum(1)).sum()
    return of_changes + count_log_likelihood(changes.counts, expected, process.evenness).sum()


def sample_flags(key: jax.Array, changes: Changes, process: Process, spans: Spans) -> jax.Array:
    """Whether each token lies in a newly drawn change of content. Each takes the length of a real one."""
    tokens = jnp.arange(len(changes.stretch))
    if not len(changes.extent):
        return jnp.zeros(len(tokens), bool)
    zeal_key, key = jax.random.split(key)
    zeal = jax.random.gamma(zeal_key, process.evenness, changes.counts.shape) / process.evenness
    rates = document_rates(changes, process) * zeal[..., None]
    document = changes.stretch_document[changes.stretch]

    def cover(key: jax.Array, extent: jax.Array, cause: jax.Array) -> jax.Array:
        length_key, key = jax.random.split(key)
        repertoire = (changes.extent == extent) * process.lift[:, cause]
        length = jax.random.choice(length_key, changes.length, tokens.shape, p=repertoire)
        start, stop = span_around(changes, tokens, length)
        offered = spans.sources(start, stop, tokens)[:, jnp.asarray(changes.cause_source)[cause]]
        intensity = offered * rates[document, extent, cause] * process.attention[changes.stretch, extent]
        begun = (jax.random.uniform(key, tokens.shape) < -jnp.expm1(-intensity) * repertoire.any()).astype(
            int
        )
        return jnp.zeros(len(tokens) + 1, int).at[start].add(begun).at[stop].add(-begun)

    extents, causes = np.mgrid[1 : len(EXTENTS), : changes.num_causes].reshape(2, -1)
    return jnp.cumsum(jax.vmap(cover)(jax.random.split(key, len(causes)), extents, causes).sum(0))[:-1] > 0
