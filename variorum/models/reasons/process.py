"""Modifications as a marked Poisson process: any token may set one off, for any cause.

Token t sets off a change of extent e for cause c, by hand h and with edit j, at the rate

    rate[c, e] source[t, c] attention[t, e] zeal[d, e] share[d, h] by_hand[h, c, e] p(j | e) lift[j, c],

and the change then covers a span that holds t. `zeal`, how hard document d was worked over, is
Gamma(evenness, evenness) and is integrated out. These functions take NumPy's arrays or JAX's.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.special

from variorum.models.reasons.changes import EXTENTS, Changes
from variorum.models.reasons.topic_chain import TINY

RATE_SPREAD = 1.5
HAND_SPREAD = 0.7
EVENNESS_SPREAD = 1.5
"""The standard deviations of the logarithms of three latents, under their priors."""

# Even amid a subject's keywords, a change may have another cause.
LEAST_REST = 1e-3
PURITY_POWER = 2.0


class Sources(NamedTuple):
    """What the text offers to each subject, and in the last column to all other causes.

    Attributes:
        stretches: Summed over the tokens of each stretch.
        members: At each pair of a change and a token.
        sizes: The number of tokens in each stretch.
    """

    stretches: Any
    members: Any
    sizes: Any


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


def _module(*arrays: Any) -> Any:
    return jnp if any(isinstance(array, jax.Array) for array in jax.tree.leaves(arrays)) else np


def add_up(values: Any, groups: Any, count: int) -> Any:
    """The sum of the rows of `values` in each of `count` groups, whose numbers never fall."""
    if _module(values, groups) is jnp:
        return jax.ops.segment_sum(values, groups, count, indices_are_sorted=True)
    totals = np.zeros((count, *values.shape[1:]), values.dtype)
    if len(groups):
        starts = np.flatnonzero(np.diff(groups, prepend=-1))
        totals[groups[starts]] = np.add.reduceat(values, starts)
    return totals


def subject_shares(changes: Changes, words: Any, in_topic: Any, word_counts: Any) -> Any:
    """How far each token speaks of each subject, of shape (token, subject).

    An anchored topic is wider than its subject. So a token speaks of the subject through its own word,
    as far as that has the tendency and belongs to the topic, and through its topic only as far as the
    topic is pure, that is, made of such words.

    Args:
        in_topic: P(the token's topic is the subject's | the words).
        word_counts: The expected number of tokens, of shape (word, topic).
    """
    if changes.tendency is None:
        return in_topic
    own = word_counts @ changes.loadings
    frequency = word_counts.sum(1, keepdims=True)
    belongs = own / (frequency + TINY)
    telling = changes.tendency.T * belongs
    purity = (telling * own).sum(0) / (own.sum(0) + TINY)
    by_topic = purity**PURITY_POWER * in_topic
    return by_topic + (1 - by_topic.sum(1, keepdims=True)) * telling[words]


def with_rest(shares: Any) -> Any:
    """`shares` with a last column for what speaks of no subject."""
    xp = _module(shares)
    return xp.concatenate([shares, xp.maximum(1 - shares.sum(1, keepdims=True), LEAST_REST)], axis=1)


def gather_sources(changes: Changes, by_token: Any) -> Sources:
    count = len(changes.stretch_document)
    sizes = add_up(np.ones(len(by_token), np.float32), changes.stretch, count)
    return Sources(add_up(by_token, changes.stretch, count), by_token[changes.member_token], sizes)


def attention_from(changes: Changes, slopes: Any) -> Any:
    """From slopes of shape (feature, extent of content). Changes of form fall evenly."""
    xp, split = _module(slopes), changes.features.shape[1]
    by_document = changes.document_features @ slopes[split:]
    content = changes.features @ slopes[:split] + by_document[changes.stretch_document]
    return xp.exp(xp.pad(xp.minimum(content, 30), ((0, 0), (1, 0))))


def by_hand_from(effects: Any) -> Any:
    """From log effects on every cause but the last, against which the others are measured."""
    xp = _module(effects)
    return xp.exp(xp.pad(effects, ((0, 0), (0, 1), (0, 0))))


def by_cause(changes: Changes, content: Any, form: Any, is_form: Any) -> Any:
    """Sources along a last axis of causes. A change of form has no subject, and may fall anywhere."""
    causes = np.arange(changes.num_causes)
    offered = content[..., np.minimum(causes, changes.num_subjects)]
    return _module(content, is_form).where(is_form, form * (causes >= changes.num_subjects), offered)


def member_intensity(changes: Changes, process: Process) -> Any:
    """Of shape (member, cause): the rate at which that token sets off just that change."""
    change = changes.member_change
    extent = changes.extent[change]
    offered = by_cause(changes, process.sources.members, np.float32(1), extent[:, None] == 0)
    of_change = process.rate.T[changes.extent] * process.by_hand[changes.hand, :, changes.extent]
    of_change = of_change * process.lift / changes.length[:, None]
    return offered * of_change[change] * process.attention[changes.member_stretch, extent][:, None]


def change_intensity(changes: Changes, process: Process) -> Any:
    """Of shape (change, cause), where the labels allow the cause."""
    total = add_up(member_intensity(changes, process), changes.member_change, len(changes.extent))
    return (total + TINY) * changes.allowed


def cause_posterior(changes: Changes, process: Process) -> Any:
    """P(cause | the change, the words and the latents), of shape (change, cause)."""
    intensity = change_intensity(changes, process)
    return intensity / intensity.sum(1, keepdims=True)


def document_rates(changes: Changes, process: Process) -> Any:
    """The rates under each document's hands, of shape (document, extent, cause)."""
    xp = _module(process)
    return xp.einsum("dh,hce->dec", changes.hand_shares, process.by_hand) * process.rate.T


def stretch_intensity(changes: Changes, process: Process) -> Any:
    """The expected number of changes at a zeal of 1, of shape (stretch, extent, cause)."""
    sources, is_form = process.sources, np.arange(len(EXTENTS))[:, None] == 0
    offered = by_cause(changes, sources.stretches[:, None], sources.sizes[:, None, None], is_form)
    rates = document_rates(changes, process)[changes.stretch_document]
    return offered * rates * process.attention[..., None]


def expected_counts(changes: Changes, intensity: Any) -> Any:
    """`stretch_intensity` by document and extent."""
    return add_up(intensity.sum(-1), changes.stretch_document, len(changes.counts))


def draw_zeal(rng: np.random.Generator, changes: Changes, process: Process, intensity: Any) -> np.ndarray:
    """From its posterior given each document's own changes, of shape (document, extent)."""
    return rng.gamma(process.evenness + changes.counts) / (
        process.evenness + expected_counts(changes, intensity)
    )


def count_log_likelihood(counts: Any, expected: Any, evenness: Any) -> Any:
    """log E[zeal^counts exp(-zeal expected)], for each document and extent."""
    xp = _module(counts, expected, evenness)
    gammaln = jax.scipy.special.gammaln if xp is jnp else scipy.special.gammaln
    shape = gammaln(evenness + counts) - gammaln(evenness) - counts * xp.log(evenness)
    return shape - (evenness + counts) * xp.log1p(expected / evenness)


def log_likelihood(changes: Changes, process: Process) -> Any:
    """log p(the changes and their labels | the words and the latents), up to a constant."""
    expected = expected_counts(changes, stretch_intensity(changes, process))
    of_changes = _module(process).log(change_intensity(changes, process).sum(1)).sum()
    return of_changes + count_log_likelihood(changes.counts, expected, process.evenness).sum()


def sample_flags(key: jax.Array, changes: Changes, process: Process, by_token: Any) -> jax.Array:
    """Whether each token lies in a newly drawn change of content. Each takes the length of a real one."""
    keys, num_tokens = jax.random.split(key, 4), len(by_token)
    if not len(changes.extent):
        return jnp.zeros(num_tokens, bool)
    document = changes.stretch_document[changes.stretch]
    zeal = jax.random.gamma(keys[0], process.evenness, changes.counts.shape) / process.evenness
    intensity = by_cause(changes, by_token[:, None], 0.0, np.arange(len(EXTENTS))[:, None] == 0)
    intensity *= document_rates(changes, process)[document]
    intensity *= (process.attention[changes.stretch] * zeal[document])[..., None]
    repertoire = (changes.extent[:, None] == np.arange(len(EXTENTS)))[..., None] * process.lift[:, None]
    starts = jax.random.uniform(keys[1], intensity.shape) < -jnp.expm1(-intensity) * repertoire.any(0)

    def lengths(key: jax.Array, weights: jax.Array) -> jax.Array:
        return jax.random.choice(key, changes.length, (num_tokens,), p=weights)

    columns = repertoire.reshape(len(repertoire), -1).T
    length = jax.vmap(lengths)(jax.random.split(keys[2], len(columns)), columns).T
    first = jnp.arange(num_tokens)[:, None] - jax.random.randint(keys[3], length.shape, 0, length)
    low, high = (jnp.searchsorted(document, document, side)[:, None] for side in ("left", "right"))
    begun = starts.reshape(length.shape).astype(int)
    steps = jnp.zeros(num_tokens + 1, int).at[jnp.maximum(first, low)].add(begun)
    return jnp.cumsum(steps.at[jnp.minimum(first + length, high)].add(-begun))[:-1] > 0
