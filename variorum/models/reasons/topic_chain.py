"""Summing out each token's topic, where topics persist along the text and where they do not.

A passage topic s_t runs along each row: it stays with probability `persistence` and is otherwise
drawn again from theta. The token's own topic z_t is s_t with probability `focus`, and otherwise a
fresh draw from theta. With no focus, tokens are independent given theta, as in LDA.

The sums take NumPy's arrays or JAX's.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from variorum.models.reasons.arrays import array_module, row_sums, scan
from variorum.models.reasons.text import UNLABELLED

type PerTopic = Float[Array, "row position topic"]
type PerToken = Float[Array, "row position"]

# Keeps a token that no topic explains from dividing by zero in float32.
TINY = 1e-30


class Topics(NamedTuple):
    """What a topic prior returns: theta for each row, of shape (row, topic), and how topics persist."""

    theta: Any
    persistence: Any = None
    focus: Any = None


class Posterior(NamedTuple):
    """Each token's topics given its whole row.

    Attributes:
        topic: P(z_t).
        passage: P(s_t); the same as `topic` where topics do not persist.
        draws: The expected number of draws from theta in each row, by topic.
        persistence: With `focus`, the expected number of times that it (failed, held).
        log_likelihood: log p(token | the tokens before it).
    """

    topic: PerTopic
    passage: PerTopic
    draws: Float[Array, "row topic"]
    persistence: Float[Array, " 2"]
    focus: Float[Array, " 2"]
    log_likelihood: PerToken


def log_likelihood(
    topics: Topics, evidence: PerTopic, present: Bool[Array, "row position"], labels: Any
) -> PerToken:
    """log p(token | the tokens before it), given `evidence`, which is p(token | z); 0 for padding."""
    xp = array_module(topics, evidence, present)
    if topics.focus is None:
        return xp.log(_average(topics.theta, clamp(evidence, labels)) + TINY) * present
    return xp.log(_filter(topics, _emission(topics, evidence, present, labels))[1].T) * present


def independent_draws(theta: Array, evidence: PerTopic, present: Array) -> Float[Array, "row topic"]:
    """`Posterior.draws` where topics do not persist, without working out each token's topics."""
    return theta * _weighted_sum(present / (_average(theta, evidence) + TINY), evidence)


def posterior(
    topics: Topics, evidence: PerTopic, present: Bool[Array, "row position"], labels: Any
) -> Posterior:
    """The forward-backward algorithm, at O(topics) a token."""
    xp, (theta, persistence, focus) = array_module(topics, evidence, present), topics
    if focus is None:
        evidence = clamp(evidence, labels)
        total, none = _average(theta, evidence) + TINY, xp.zeros(2, evidence.dtype)
        topic = theta[:, None] * evidence
        topic *= (present / total)[..., None]
        draws = independent_draws(theta, evidence, present)
        return Posterior(topic, topic, draws, none, none, xp.log(total) * present)

    emission = _emission(topics, evidence, present, labels)
    predicted, total = _filter(topics, emission)
    redraw = (1 - persistence) * theta

    def backward(carry: tuple[Array, Array], token: tuple[Array, ...]) -> tuple[tuple[Array, Array], tuple]:
        (later, redrawn), (expected, emitted, scale, counted) = carry, token
        later = later * scale
        onward = later * emitted
        anew = redraw * onward
        earlier = persistence * onward + row_sums(anew)[:, None]
        return (earlier, redrawn + counted * anew), (expected * later,)

    follows = present & (np.arange(present.shape[1]) > 0)
    tokens = predicted, emission, 1 / total[..., None], follows.T[..., None].astype(total.dtype)
    (_, redrawn), (weight,) = scan(
        backward, (xp.ones_like(theta), xp.zeros_like(theta)), tokens, reverse=True
    )
    # P(s_t) over p(token | s_t), which the token's own topic shares out between s_t and a fresh draw.
    weight = clamp(weight, None if labels is None else labels.T)
    weight *= present.T[..., None].astype(total.dtype)
    passage, stray = (weight * emission).swapaxes(0, 1), (1 - focus) * row_sums(weight)
    fresh = theta * _weighted_sum(stray.T, evidence)
    weight *= focus
    weight += stray[..., None] * theta

    def tally(failed: Array, trials: Array) -> Array:
        return xp.stack([failed.sum(), xp.maximum(trials.sum(dtype=failed.dtype) - failed.sum(), 0)])

    return Posterior(
        topic=evidence * weight.swapaxes(0, 1),
        passage=passage,
        draws=passage[:, 0] + redrawn + fresh,
        persistence=tally(redrawn, follows),
        focus=tally(fresh, present),
        log_likelihood=xp.log(total.T) * present,
    )


def sample_topics(key: Array, topics: Topics, length: int) -> Array:
    """z for `length` positions of each row."""
    keys = jax.random.split(key, 4)
    shape = (len(topics.theta), length)
    draw = jax.vmap(lambda key, theta: jax.random.choice(key, len(theta), (length,), p=theta))
    fresh, proposed = (draw(jax.random.split(key, shape[0]), topics.theta) for key in keys[:2])
    if topics.focus is None:
        return fresh
    stays = jax.random.bernoulli(keys[2], topics.persistence, shape)
    began = jax.lax.cummax(jnp.where(stays, 0, jnp.arange(length)), axis=1)
    passage = jnp.take_along_axis(proposed, began, axis=1)
    return jnp.where(jax.random.bernoulli(keys[3], topics.focus, shape), passage, fresh)


def clamp(values: PerTopic, labels: Any) -> PerTopic:
    """0 for every topic but a labelled token's own."""
    if labels is None:
        return values
    return values * ((labels[..., None] == np.arange(values.shape[-1])) | (labels[..., None] == UNLABELLED))


def _average(theta: Array, evidence: PerTopic) -> PerToken:
    if array_module(theta, evidence) is jnp:  # XLA fuses this with its neighbours.
        return (theta[:, None] * evidence).sum(-1)
    return np.matvec(evidence, theta)


def _weighted_sum(weights: PerToken, values: PerTopic) -> Float[Array, "row topic"]:
    return array_module(weights, values).vecmat(weights, values)


def _emission(topics: Topics, evidence: PerTopic, present: Array, labels: Any) -> Array:
    """p(token | s), with position first; 1 for padding."""
    xp = array_module(topics, evidence, present)
    stray = (1 - topics.focus) * _average(topics.theta, evidence) + TINY
    mixed = evidence * (topics.focus * present)[..., None]
    mixed += xp.where(present, stray, 1)[..., None]
    return clamp(mixed, labels).swapaxes(0, 1).copy()


def _filter(topics: Topics, emission: Array) -> tuple[Array, ...]:
    """P(s_t | earlier tokens) and p(token | earlier tokens), with position first."""
    redraw = (1 - topics.persistence) * topics.theta

    def forward(predicted: Array, token: tuple[Array, ...]) -> tuple[Array, tuple[Array, Array]]:
        joint = predicted * token[0]
        total = row_sums(joint) + TINY
        return joint * (topics.persistence / total)[:, None] + redraw, (predicted, total)

    return scan(forward, topics.theta, (emission,))[1]
