"""Exact message passing on a tree: the likelihood, marginals and draws of every node's reading.

Arrays end in (rate class, state, pattern). A site's class is summed out with its states.
"""

from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from variorum.models.categorical import draw_index
from variorum.models.likelihood.transitions import TINY, Message, TransitionModel
from variorum.models.trees.tree import Tree
from variorum.runtime.loops import at, computed_once, put

_IMPOSSIBLE = -1e30


@computed_once
def _over_states(message: Message) -> Float[Array, "*node rate_class pattern"]:
    return message.sum(axis=-2)


def total(message: Message) -> Float[Array, "*node pattern"]:
    """The sum over classes and states. One reduction over both axes would not be vectorised."""
    return reduce(jnp.add, jnp.unstack(_over_states(message), axis=-2))


class Upward(NamedTuple):
    """The result of the pass from the leaves to the root.

    Attributes:
        below: P(evidence at and below the node | its reading), scaled to a maximum of 1.
        root: The posterior of the class and the root's reading.
    """

    below: Message
    root: Float[Array, "rate_class state pattern"]
    log_likelihood: Float[Array, " pattern"]


def pass_up(transitions: TransitionModel, evidence: Array, tree: Tree) -> Upward:
    """Felsenstein's pruning, on a tree of any shape.

        below_v(x) = evidence_v(x) Π_{copies u of v} Σ_y P_u(y | x) below_u(y)
        likelihood = Σ_{class, x} root(class, x) below_root(x)

    Messages are added as logarithms: a product over many copies of one exemplar would underflow.

    Args:
        evidence: The states that each node may have, with axes (node, state, pattern).

    Returns:
        The log likelihood of one site of each pattern, and what the passes down need.
    """
    logs = jnp.broadcast_to(
        jnp.where(evidence, 0, _IMPOSSIBLE)[:, None], (len(evidence), *transitions.root.shape)
    )

    def send(step: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        logs, log_scale = carry
        node, parent, rate = tree.edge(tree.num_nodes - 1 - step)
        rate = transitions.rate_at(node, rate)
        peak = at(logs, node).max(axis=-2, keepdims=True)
        message = jnp.log(transitions.send_up(jnp.exp(at(logs, node) - peak), rate, TINY))
        return put(logs, parent, at(logs, parent) + message), log_scale + peak

    logs, log_scale = lax.fori_loop(0, tree.num_nodes - 1, send, (logs, jnp.zeros_like(transitions.chance)))
    joint = at(logs, tree.root) + log_scale + jnp.log(transitions.root + TINY)
    peak = joint.max(axis=(0, 1))
    root = jnp.exp(joint - peak)
    total = root.sum(axis=(0, 1))
    below = jnp.exp(logs - logs.max(axis=-2, keepdims=True))
    return Upward(below, root / total, jnp.log(total) + peak + transitions.log_choices)


def pass_down(transitions: TransitionModel, upward: Upward, tree: Tree) -> Message:
    """The posterior of the class and the reading at every node, given the result of `pass_up`.

    For a copy u of v, with m_u the message that u sent up:

        posterior_u(y) = below_u(y) Σ_x P_u(y | x) posterior_v(x) / m_u(x)
    """

    def send(step: Array, marginals: Array) -> Array:
        node, parent, rate = tree.edge(step)
        rate = transitions.rate_at(node, rate)
        below = at(upward.below, node)
        cavity = transitions.cavity(at(marginals, parent), below, rate, TINY)
        return put(marginals, node, below * transitions.send_down(cavity, rate))

    return lax.fori_loop(1, tree.num_nodes, send, put(jnp.zeros_like(upward.below), tree.root, upward.root))


def draw_states(
    rng_key: Array, transitions: TransitionModel, upward: Upward, tree: Tree
) -> Float[Array, "node rate_class state pattern"]:
    """One exact draw of the class and all readings from their posterior, one-hot.

    The root is drawn first, and then each copy u of a reading x in proportion to P_u(y | x) below_u(y).
    Up to 512 patterns are independent in pairs, which is all that the variance of a sum over them needs.
    """
    num_classes, width, size = upward.root.shape
    bits = jax.random.bits(rng_key, (len(upward.below), 2), jnp.uint32)

    def uniforms(node: Array) -> Array:
        """Dietzfelbinger's multiply-add-shift hash of the pattern's number, far cheaper than a generator."""
        factor, offset = at(bits, node)
        return ((factor * jnp.arange(size, dtype=jnp.uint32) + offset) >> 9).astype(float) / 2**23

    chosen = draw_index(upward.root.reshape(-1, size), uniforms(tree.root), axis=-2)
    root = (jnp.arange(num_classes * width)[:, None] == chosen).reshape(upward.root.shape)
    in_class = root.any(axis=1, keepdims=True)

    def send(step: Array, draws: Array) -> Array:
        node, parent, rate = tree.edge(step)
        rate = transitions.rate_at(node, rate)
        weights = at(upward.below, node) * transitions.send_down(at(draws, parent), rate)
        state = draw_index(weights.sum(axis=0), uniforms(node), axis=-2)
        return put(draws, node, in_class & (jnp.arange(width)[:, None] == state))

    return lax.fori_loop(1, tree.num_nodes, send, put(jnp.zeros_like(upward.below), tree.root, root))
