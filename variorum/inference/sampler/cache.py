"""Upward messages on a bifurcating tree, kept from move to move so that only a path is recomputed.

The steps along an edge are those of `messages.pass_up`. But a fork multiplies just two messages, so it
needs no logarithms. On the same tree, `pass_up` takes 4.2 times the CPU time of `refresh_all` on
Heinrichi, and 4.7 times on Parzival.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool

from variorum.models.likelihood.messages import total
from variorum.models.likelihood.patterns import Block
from variorum.models.likelihood.transitions import TINY, Message, TransitionModel
from variorum.models.trees.binary import BinaryTree
from variorum.models.trees.tree import NO_PARENT
from variorum.runtime.loops import at, fold_chain, map_in_turn, put

type TransitionModels = tuple[TransitionModel, ...]
"""One for each block of patterns."""

type Scratch = tuple[Message, ...]
"""For each block, room for a message at every node, which each move fills anew."""

# A product of two messages that have this floor cannot underflow.
FLOOR = 1e-15


class Cache(NamedTuple):
    """What is known of each node from below.

    Attributes:
        below: For each block, P(evidence below a node | its class and reading), scaled to sum to 1.
        witness_below: Whether a witness reaches the node from below by contracted edges alone.
    """

    below: tuple[Message, ...]
    witness_below: Bool[Array, " node"]


class WorkingTree(NamedTuple):
    """What a move on the tree takes and returns: the tree, a cache that is true of it, and room to work."""

    tree: BinaryTree
    cache: Cache
    scratch: Scratch


def message_up(
    transitions: TransitionModel, below: Message, tree: BinaryTree, node: Array, after: Array | None = None
) -> Message:
    """What the node sends to its parent."""
    return transitions.send_up(at(below, node, after=after), at(tree.rates, node, after=after), FLOOR)


def puts_witness_at_parent(cache: Cache, tree: BinaryTree, node: Array) -> Array:
    return at(cache.witness_below, node) & (at(tree.rates, node) == 0)


def leaves_only(blocks: tuple[Block, ...], num_classes: int, tree: BinaryTree) -> Cache:
    below = tuple(jnp.repeat(block.evidence[:, None], num_classes, 1).astype(float) for block in blocks)
    return Cache(below, jnp.arange(len(tree.parents)) < tree.num_witnesses)


def refresh(
    transition_models: TransitionModels, cache: Cache, tree: BinaryTree, fork: Array
) -> tuple[Cache, tuple[Array, ...]]:
    """Recompute a fork as the product of its children's messages, divided by its sum.

    Returns the new cache, and for each block that sum at each pattern.
    """
    left, right = at(tree.children, fork)

    def of_block(left: Array, transitions: TransitionModel, below: Message) -> tuple[Array, Message]:
        from_left = message_up(transitions, below, tree, left)
        from_right = message_up(transitions, below, tree, right, after=transitions.redrawn(at(below, left)))
        product = from_left * from_right
        scale = total(product)
        return scale, put(below, fork, product * (1 / scale))

    scales, below = zip(*map_in_turn(of_block, left, transition_models, cache.below), strict=True)
    has_witness = puts_witness_at_parent(cache, tree, left) | puts_witness_at_parent(cache, tree, right)
    return Cache(below, put(cache.witness_below, fork, has_witness)), scales


def refresh_path(transition_models: TransitionModels, cache: Cache, tree: BinaryTree, fork: Array) -> Cache:
    """Recompute a fork and all above it."""

    def above(fork: Array) -> Array:
        return jnp.where(fork == tree.origin, NO_PARENT, at(tree.parents, fork))

    return fold_chain(
        lambda fork, cache: refresh(transition_models, cache, tree, fork)[0],
        above,
        fork,
        cache,
        len(tree.rates),
    )


def forks_top_down(tree: BinaryTree) -> Array:
    """The origin and the forks, each after its parent."""

    def visit(step: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        order, count = carry
        for child in at(tree.children, at(order, step)):
            order = put(order, count, child)
            count += (child >= tree.num_witnesses) & (child < tree.origin)
        return order, count

    start = jnp.full_like(tree.parents, tree.origin), jnp.int32(1)
    order, _ = lax.fori_loop(0, tree.num_witnesses, visit, start)
    return order


def refresh_all(
    transition_models: TransitionModels, cache: Cache, tree: BinaryTree, order: Array
) -> tuple[Cache, Array]:
    """Recompute every fork, given `forks_top_down`. Also returns the log likelihood.

    That of a pattern is log Σ_{class, x} root(class, x) below_origin(x), plus the logs of the forks' sums.
    """

    def rise(step: Array, carry: tuple[Cache, tuple[Array, ...]]) -> tuple[Cache, tuple[Array, ...]]:
        cache, log_scales = carry
        cache, scales = refresh(transition_models, cache, tree, at(order, tree.num_witnesses - 1 - step))
        return cache, jax.tree.map(lambda logs, scale: logs + jnp.log(scale), log_scales, scales)

    start = cache, tuple(transitions.log_choices for transitions in transition_models)
    cache, log_scales = lax.fori_loop(0, tree.num_witnesses, rise, start)
    log_likelihood = jnp.zeros(())
    for transitions, below, log_scale in zip(transition_models, cache.below, log_scales, strict=True):
        at_origin = total(transitions.root * at(below, tree.origin))
        log_likelihood += weighted_sum(transitions, log_scale + jnp.log(at_origin))
    return cache, log_likelihood


def weighted_sum(transitions: TransitionModel, values: Array) -> Array:
    """The sum over patterns, each as often as it occurs."""
    return (transitions.weight * values).sum(axis=-1)


def sum_of_logs(transition_models: TransitionModels, values: Sequence[Array]) -> Array:
    """Σ weight · log(value) over the patterns of all blocks."""
    blocks = zip(transition_models, values, strict=True)
    return sum((weighted_sum(transitions, jnp.log(x + TINY)) for transitions, x in blocks), jnp.zeros(()))
