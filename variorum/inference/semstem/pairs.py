"""Expected log transition probabilities for every pair of nodes: the E-step (Roos and Zou, eq. 13)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from variorum.models.likelihood.messages import TINY, Kernel, Message, Upward, draw_states
from variorum.models.trees.tree import Tree
from variorum.runtime.loops import at, put, stored

type Weights = Float[Array, "rate exemplar copy"]


class PairScores(NamedTuple):
    """log P(copy reads y | exemplar reads x) as `joint[x, y] + alone[y]`, at each of some edge rates.

    Where the kernel's target has one row, `joint` is diagonal and only its diagonal is kept.
    """

    joint: Float[Array, "rate rate_class #state state pattern"]
    alone: Float[Array, "rate rate_class state pattern"]

    @property
    def diagonal(self) -> bool:
        return self.joint.shape[2] == 1


def pair_scores(kernel: Kernel, rates: Float[Array, " rate"]) -> PairScores:
    chance = jax.vmap(kernel.chance_at)(rates)[:, :, :, None]
    redrawn = chance * kernel.target + TINY
    if kernel.target.shape[1] == 1:
        joint, alone = jnp.log1p((1 - chance) / redrawn), jnp.log(redrawn[:, :, 0])
    else:
        joint = jnp.log(redrawn + (1 - chance) * jnp.eye(kernel.root.shape[1])[:, :, None])
        alone = jnp.zeros_like(joint[:, :, 0])
    return PairScores(joint * kernel.weight, alone * kernel.weight)


def exact_weights(
    kernel: Kernel, upward: Upward, marginals: Message, tree: Tree, scores: PairScores
) -> Weights:
    """The exact expectation of `scores.joint` for every ordered pair of distinct nodes.

    Two readings are independent given that of the nodes' last common ancestor. So the nodes are merged
    into their parents from the leaves up, each keeping P(its reading | that of the top of its group),
    and a pair is scored when its two groups meet.
    """
    capacity, num_classes, width, size = marginals.shape
    identity = jnp.eye(width)[:, None, :, None]
    # A row for each node: its own reading, class, the reading of the top of its group, pattern.
    # The rows are flat because only long loops over one axis are vectorised.
    shape = width, num_classes, width, size
    given_top = jnp.tile(jnp.broadcast_to(identity, shape).ravel(), (capacity, 1))
    nodes = jnp.arange(capacity, dtype=tree.parents.dtype)
    sides = [scores.joint] if scores.diagonal else [scores.joint, scores.joint.swapaxes(2, 3)]
    # Axes: side and rate, the member's reading, its partner's, class, the top's, pattern.
    table = stored(jnp.concatenate(sides).transpose(0, 2, 3, 1, 4)[..., None, :])
    weights = jnp.zeros((capacity * capacity, len(table)))

    def merge(step: Array, carry: tuple[Array, ...]) -> tuple[Array, ...]:
        # A group is a linked list that starts at its top: `following` ends in -1, `last` is its end.
        given_top, weights, following, last = carry
        node, parent, rate = tree.edge(tree.num_nodes - 1 - step)
        below = stored(at(upward.below, node))
        inverse = 1 / (kernel.send_up(below, rate) + TINY)
        at_parent = at(marginals, parent)

        def lift(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            member, given_top, weights = carry
            lifted = stored(kernel.send_up(at(given_top, member).reshape(shape) * below, rate) * inverse)
            given_top = put(given_top, member, lifted.ravel())
            joint = lifted * at_parent
            scored = stored(table[:, 0] * joint if scores.diagonal else (table * joint[:, None]).sum(axis=1))

            def score(carry: tuple[Array, Array]) -> tuple[Array, Array]:
                partner, weights = carry
                value = (scored.reshape(len(table), -1) * at(given_top, partner)).sum(axis=1)
                return at(following, partner), put(weights, member * capacity + partner, value)

            _, weights = lax.while_loop(lambda carry: carry[0] >= 0, score, (parent, weights))
            return at(following, member), given_top, weights

        _, given_top, weights = lax.while_loop(lambda carry: carry[0] >= 0, lift, (node, given_top, weights))
        return given_top, weights, put(following, at(last, parent), node), put(last, parent, at(last, node))

    start = (given_top, weights, jnp.full_like(nodes, -1), nodes)
    weights = lax.fori_loop(0, tree.num_nodes - 1, merge, start)[1]
    by_side = weights.T.reshape(len(sides), -1, capacity, capacity)
    return by_side[0] + by_side[-1].swapaxes(1, 2)


def sampled_weights(
    rng_key: Array, kernel: Kernel, upward: Upward, tree: Tree, scores: PairScores
) -> tuple[Weights, Message]:
    """An unbiased estimate of `exact_weights` from one exact draw of all readings, and that draw."""
    draws = draw_states(rng_key, kernel, upward, tree)
    joint = scores.joint[:, None]
    of_copy = joint[..., 0, :, :] * draws if scores.diagonal else (joint * draws[..., None, :]).sum(axis=-3)
    return jnp.einsum("rickp,jckp->rij", of_copy, draws, precision="highest"), draws
