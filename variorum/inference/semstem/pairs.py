"""Expected log transition probabilities for every pair of nodes: the E-step (Roos and Zou, eq. 13)."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from variorum.models.likelihood.messages import Upward, draw_states
from variorum.models.likelihood.transitions import TINY, Message, TransitionModel
from variorum.models.trees.tree import Tree
from variorum.runtime.loops import at, computed_once, fetch, fold_chain, put

type Weights = Float[Array, "rate exemplar copy"]


class PairScores(NamedTuple):
    """log P(copy reads y | exemplar reads x) as `joint[x, y] + alone[y]`, at each of some edge rates.

    Where the target has one row, `joint` is diagonal and only its diagonal is kept.
    """

    joint: Float[Array, "rate rate_class #state state pattern"]
    alone: Float[Array, "rate rate_class state pattern"]

    @property
    def diagonal(self) -> bool:
        return self.joint.shape[2] == 1


def pair_scores(transitions: TransitionModel, rates: Float[Array, " rate"]) -> PairScores:
    chance = jax.vmap(transitions.chance_at)(rates)[:, :, :, None]
    redrawn = chance * transitions.target + TINY
    if transitions.target.shape[1] == 1:
        joint, alone = jnp.log1p((1 - chance) / redrawn), jnp.log(redrawn[:, :, 0])
    else:
        joint = jnp.log(redrawn + (1 - chance) * jnp.eye(transitions.root.shape[1])[:, :, None])
        alone = jnp.zeros_like(joint[:, :, 0])
    return PairScores(joint * transitions.weight, alone * transitions.weight)


class _Groups(NamedTuple):
    """The nodes merged so far. A group is a linked list that starts at its top.

    Attributes:
        given_top: For each node, P(its reading | that of the top of its group), flattened.
        weights: For each pair of nodes in one group, its expected score from each side and at each rate.
        following: The next member of each node's group, or -1.
        last: The last member of each top's group.
    """

    given_top: Float[Array, "node cell"]
    weights: Float[Array, "pair side_and_rate"]
    following: Int[Array, " node"]
    last: Int[Array, " node"]


@computed_once
def _score_table(sides: list[Array]) -> Array:
    """Axes: side and rate, the member's reading, its partner's, class, the top's, pattern."""
    return jnp.concatenate(sides).transpose(0, 2, 3, 1, 4)[..., None, :]


def exact_weights(
    transitions: TransitionModel, upward: Upward, marginals: Message, tree: Tree, scores: PairScores
) -> Weights:
    """The exact expectation of `scores.joint` for every ordered pair of distinct nodes.

        weight(i, j) = Σ_{patterns, x, y} P(i reads x, j reads y | evidence) scores.joint(x, y)

    Two readings are independent given that of the nodes' last common ancestor. So the nodes are merged
    into their parents from the leaves up, each keeping P(its reading | that of the top of its group),
    and a pair is scored when its two groups meet.

    Args:
        upward, marginals: The results of `pass_up` and `pass_down` on `tree`.

    Returns:
        The weight of an edge from each node to each other, at each of the rates of `scores`.
    """
    capacity, num_classes, width, size = marginals.shape
    identity = jnp.eye(width)[:, None, :, None]
    # A row for each node: its own reading, class, the reading of the top of its group, pattern.
    # The rows are flat because only long loops over one axis are vectorised.
    shape = width, num_classes, width, size
    given_top = jnp.tile(jnp.broadcast_to(identity, shape).ravel(), (capacity, 1))
    nodes = jnp.arange(capacity, dtype=tree.parents.dtype)
    sides = [scores.joint] if scores.diagonal else [scores.joint, scores.joint.swapaxes(2, 3)]
    table = _score_table(sides)

    @computed_once
    def expected_scores(joint: Array) -> Array:
        """With the member's reading summed out, for each reading of a partner and of the top."""
        return table[:, 0] * joint if scores.diagonal else (table * joint[:, None]).sum(axis=1)

    def merge(step: Array, groups: _Groups) -> _Groups:
        node, parent, rate = tree.edge(tree.num_nodes - 1 - step)
        below, at_parent = fetch(upward.below, node), at(marginals, parent)
        next_member = partial(at, groups.following)
        inverse = 1 / transitions.send_up(below, rate, TINY)

        @computed_once
        def given_parent(given_node: Array) -> Array:
            return transitions.send_up(given_node.reshape(shape) * below, rate) * inverse

        def lift(member: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
            given_top, weights = carry
            lifted = given_parent(at(given_top, member))
            given_top = put(given_top, member, lifted.ravel())
            expected = expected_scores(lifted * at_parent)

            def score(partner: Array, weights: Array) -> Array:
                value = (expected.reshape(len(table), -1) * at(given_top, partner)).sum(axis=1)
                return put(weights, member * capacity + partner, value)

            return given_top, fold_chain(score, next_member, parent, weights, capacity)

        given_top, weights = fold_chain(lift, next_member, node, (groups.given_top, groups.weights), capacity)
        following = put(groups.following, at(groups.last, parent), node)
        return _Groups(given_top, weights, following, put(groups.last, parent, at(groups.last, node)))

    apart = _Groups(given_top, jnp.zeros((capacity * capacity, len(table))), jnp.full_like(nodes, -1), nodes)
    weights = lax.fori_loop(0, tree.num_nodes - 1, merge, apart).weights
    by_side = weights.T.reshape(len(sides), -1, capacity, capacity)
    return by_side[0] + by_side[-1].swapaxes(1, 2)


def sampled_weights(
    rng_key: Array, transitions: TransitionModel, upward: Upward, tree: Tree, scores: PairScores
) -> tuple[Weights, Message]:
    """An unbiased estimate of `exact_weights` from one exact draw of all readings, and that draw."""
    draws = draw_states(rng_key, transitions, upward, tree)
    joint = scores.joint[:, None]
    of_copy = joint[..., 0, :, :] * draws if scores.diagonal else (joint * draws[..., None, :]).sum(axis=-3)
    return jnp.einsum("rickp,jckp->rij", of_copy, draws, precision="highest"), draws


def weights_by_copy(
    rng_key: Array, transitions: TransitionModel, upward: Upward, tree: Tree, rates: Float[Array, " rate"]
) -> tuple[Weights, Message]:
    """`sampled_weights` with `scores.alone` added, where an edge's scores depend on its copy."""
    draws = draw_states(rng_key, transitions, upward, tree)

    def into(copy: tuple[Array, Array]) -> Float[Array, "rate exemplar"]:
        reading, own_rates = copy
        scores = pair_scores(transitions, rates[:, None] * own_rates)
        joint = (
            scores.joint[:, :, 0] * reading
            if scores.diagonal
            else (scores.joint * reading[:, None]).sum(axis=-2)
        )
        alone = (scores.alone * reading).sum(axis=(1, 2, 3))
        return jnp.einsum("rckp,ickp->ri", joint, draws, precision="highest") + alone[:, None]

    return lax.map(into, (draws, transitions.edge_rates)).transpose(1, 2, 0), draws
