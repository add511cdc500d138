"""Upward messages on a bifurcating tree, kept from move to move so that only a path is recomputed."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool

from variorum.models.likelihood.messages import TINY, Kernel, Message, total
from variorum.models.likelihood.patterns import Block
from variorum.models.trees.binary import BinaryTree
from variorum.models.trees.constraints import Limits
from variorum.models.trees.tree import NO_PARENT
from variorum.runtime.loops import after, at, put

type Kernels = tuple[Kernel, ...]
type Scratch = tuple[Message, ...]
"""Room for a message at every node, which each move fills anew."""

# A fork multiplies just two messages, so this floor is all that it takes to rule out underflow.
FLOOR = 1e-15


class Setting(NamedTuple):
    """What the moves on the tree hold fixed."""

    kernels: Kernels
    rate_prior: Callable[[Array], Array]
    log_odds: Array
    limits: Limits | None


class Cache(NamedTuple):
    """Attributes:
    below: For each block, P(evidence below a node | its class and reading), scaled to sum to 1.
    held: Whether a witness reaches the node from below by contracted edges alone.
    """

    below: tuple[Message, ...]
    held: Bool[Array, " node"]


def message_up(kernel: Kernel, below: Message, tree: BinaryTree, node: Array) -> Message:
    return kernel.send_up(at(below, node), at(tree.rates, node)) + FLOOR


def holds_parent(cache: Cache, tree: BinaryTree, node: Array) -> Array:
    return at(cache.held, node) & (at(tree.rates, node) == 0)


def leaves_only(blocks: tuple[Block, ...], num_classes: int, tree: BinaryTree) -> Cache:
    below = tuple(jnp.repeat(block.evidence[:, None], num_classes, 1).astype(float) for block in blocks)
    return Cache(below, jnp.arange(len(tree.parents)) < tree.num_witnesses)


def refresh(kernels: Kernels, cache: Cache, tree: BinaryTree, fork: Array) -> tuple[Cache, list[Array]]:
    """Recompute a fork from its children. Also returns the factors that were scaled away."""
    left, right = at(tree.children, fork)
    below: list[Message] = []
    scales = []
    for kernel, messages in zip(kernels, cache.below, strict=True):
        first = after(left, below)
        second = after(right, [kernel.redrawn(at(messages, first))])
        product = message_up(kernel, messages, tree, first) * message_up(kernel, messages, tree, second)
        scales.append(total(product))
        below.append(put(messages, fork, product * (1 / scales[-1])))
    held = holds_parent(cache, tree, left) | holds_parent(cache, tree, right)
    return Cache(tuple(below), put(cache.held, fork, held)), scales


def refresh_path(kernels: Kernels, cache: Cache, tree: BinaryTree, fork: Array) -> Cache:
    """Recompute a fork and all above it."""

    def climb(carry: tuple[Array, Cache]) -> tuple[Array, Cache]:
        above = jnp.where(carry[0] == tree.origin, NO_PARENT, at(tree.parents, carry[0]))
        return above, refresh(kernels, carry[1], tree, carry[0])[0]

    return lax.while_loop(lambda carry: carry[0] != NO_PARENT, climb, (fork, cache))[1]


def forks_top_down(tree: BinaryTree, num_forks: Array) -> Array:
    """The origin and the forks joined to it, each after its parent."""

    def visit(step: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        order, count = carry
        for child in at(tree.children, at(order, step)):
            order = put(order, count, child)
            count += (child >= tree.num_witnesses) & (child < tree.origin)
        return order, count

    return lax.fori_loop(0, num_forks, visit, (jnp.full_like(tree.parents, tree.origin), jnp.int32(1)))[0]


def refresh_all(kernels: Kernels, cache: Cache, tree: BinaryTree, order: Array) -> tuple[Cache, Array]:
    """Recompute every fork, given `forks_top_down`. Also returns the log likelihood."""

    def rise(step: Array, carry: tuple[Cache, list[Array]]) -> tuple[Cache, list[Array]]:
        cache, scales = refresh(kernels, carry[0], tree, at(order, tree.num_witnesses - 1 - step))
        return cache, jax.tree.map(lambda logs, scale: logs + jnp.log(scale), carry[1], scales)

    cache, logs = lax.fori_loop(0, tree.num_witnesses, rise, (cache, [x.log_choices for x in kernels]))
    parts = zip(kernels, cache.below, logs, strict=True)
    sums = [weighted_sum(x, log + jnp.log(total(x.root * at(below, tree.origin)))) for x, below, log in parts]
    return cache, sum(sums, jnp.zeros(()))


def weighted_sum(kernel: Kernel, values: Array) -> Array:
    """The sum over patterns, each as often as it occurs."""
    return (kernel.weight * values).sum(axis=-1)


def sum_of_logs(kernels: Kernels, values: Sequence[Array]) -> Array:
    parts = zip(kernels, values, strict=True)
    return sum((weighted_sum(kernel, jnp.log(value + TINY)) for kernel, value in parts), jnp.zeros(()))


def choose(log_weights: Array, uniform: Array) -> Array:
    """Draw an index in proportion to the weights."""
    totals = jnp.cumsum(jnp.exp(log_weights - log_weights.max()))
    return jnp.argmax(totals > uniform * totals[-1] * (1 - 1e-6)).astype(jnp.int32)
