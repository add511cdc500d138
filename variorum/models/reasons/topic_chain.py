"""Summing out each token's topic, where topics persist along the text and where they do not.

A passage topic s_t runs along each row: it stays with probability `persistence` and is otherwise
drawn again from theta. The token's own topic z_t is s_t with probability `focus`, and otherwise a
fresh draw from theta. With no focus, tokens are independent given theta, as in LDA.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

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
    if topics.focus is None:
        return jnp.log(_average(topics.theta, _clamp(evidence, labels)) + TINY) * present
    return jnp.log(_filter(topics, _emission(topics, evidence, present, labels))[1].T) * present


def posterior(
    topics: Topics, evidence: PerTopic, present: Bool[Array, "row position"], labels: Any
) -> Posterior:
    """The forward-backward algorithm, at O(topics) a token."""
    theta, persistence, focus = topics
    if focus is None:
        evidence = _clamp(evidence, labels)
        total = _average(theta, evidence) + TINY
        topic = theta[:, None] * evidence * (present / total)[..., None]
        return Posterior(topic, topic, topic.sum(1), jnp.zeros(2), jnp.zeros(2), jnp.log(total) * present)

    emission = _emission(topics, evidence, present, labels)
    predicted, total = _filter(topics, emission)

    def backward(carry: tuple[Array, Array], token: tuple[Array, ...]) -> tuple[tuple[Array, Array], Array]:
        later, redrawn = carry
        emitted, scale, counted = token
        onward = later * emitted / scale[:, None]
        earlier = persistence * onward + (1 - persistence) * (theta * onward).sum(-1, keepdims=True)
        return (earlier, redrawn + counted[:, None] * onward), onward

    follows = present.at[:, 0].set(False)
    (_, redrawn), onward = jax.lax.scan(
        backward, (jnp.ones_like(theta), jnp.zeros_like(theta)), (emission, total, follows.T), reverse=True
    )
    passage = (predicted * onward).swapaxes(0, 1) * present[..., None]
    redrawn = (1 - persistence) * theta * redrawn
    stray = (1 - focus) * _average(theta, evidence)[..., None]
    weight = passage / (focus * evidence + stray + TINY)
    fresh = (1 - focus) * weight.sum(-1, keepdims=True) * theta[:, None] * evidence
    fresh_draws = fresh.sum(1)
    return Posterior(
        topic=focus * weight * evidence + fresh,
        passage=passage,
        draws=passage[:, 0] + redrawn + fresh_draws,
        persistence=jnp.stack([redrawn.sum(), jnp.maximum(follows.sum() - redrawn.sum(), 0)]),
        focus=jnp.stack([fresh_draws.sum(), jnp.maximum(present.sum() - fresh_draws.sum(), 0)]),
        log_likelihood=jnp.log(total.T) * present,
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


def _average(theta: Array, evidence: PerTopic) -> PerToken:
    return (theta[:, None] * evidence).sum(-1)


def _clamp(values: PerTopic, labels: Any) -> PerTopic:
    if labels is None:
        return values
    return values * ((labels[..., None] == jnp.arange(values.shape[-1])) | (labels[..., None] == UNLABELLED))


def _emission(topics: Topics, evidence: PerTopic, present: Array, labels: Any) -> Array:
    """p(token | s), with position first."""
    mixed = topics.focus * evidence + (1 - topics.focus) * _average(topics.theta, evidence)[..., None]
    return jnp.where(present[..., None], _clamp(mixed + TINY, labels), 1).swapaxes(0, 1)


def _filter(topics: Topics, emission: Array) -> tuple[Array, Array]:
    """P(s_t | earlier tokens) and p(token | earlier tokens), with position first."""

    def forward(predicted: Array, emitted: Array) -> tuple[Array, tuple[Array, Array]]:
        joint = predicted * emitted
        total = joint.sum(-1) + TINY
        following = topics.persistence * joint / total[:, None] + (1 - topics.persistence) * topics.theta
        return following, (predicted, total)

    return jax.lax.scan(forward, topics.theta, emission)[1]
