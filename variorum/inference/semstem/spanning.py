"""The M-step: the heaviest spanning tree, or the heaviest arborescence where direction matters."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from variorum.runtime.loops import at, bounded_while, put


class _Growth(NamedTuple):
    """Prim's tree so far."""

    best: Float[Array, " node"]  # the heaviest edge from the tree to each node
    parents: Int[Array, " node"]
    order: Int[Array, " node"]
    waiting: Bool[Array, " node"]


class _Climb(NamedTuple):
    group: Int[Array, ""]
    entered: Bool[Array, " group"]


def maximum_spanning_tree(weights: Float[Array, "node node"], num_nodes: Array | int) -> tuple[Array, Array]:
    """Prim's algorithm on symmetric weights. Returns the parents, and the order of joining from node 0."""
    nodes = jnp.arange(len(weights), dtype=jnp.int32)

    def join(step: Array, growth: _Growth) -> _Growth:
        best, parents, order, waiting = growth
        node = jnp.argmax(jnp.where(waiting, best, -jnp.inf)).astype(jnp.int32)
        waiting &= nodes != node
        better = waiting & (at(weights, node) > best)
        return _Growth(
            jnp.where(better, at(weights, node), best),
            jnp.where(better, node, parents),
            put(order, step, node),
            waiting,
        )

    start = _Growth(
        weights[0], jnp.where(nodes < num_nodes, 0, nodes), nodes, (nodes > 0) & (nodes < num_nodes)
    )
    grown = lax.fori_loop(1, num_nodes, join, start)
    return grown.parents, grown.order


class _Contraction(NamedTuple):
    """Edmonds's nested cycles. The first groups are the nodes; each later one is a cycle of earlier ones."""

    entering: Float[Array, "group node"]  # the best reduced weight from each node into the group
    heads: Int[Array, "group node"]  # the member at which that edge arrives
    source: Int[Array, " group"]  # where the group's best edge comes from
    gain: Float[Array, " group"]  # and its reduced weight
    outer: Int[Array, " group"]  # the cycle that holds the group; itself if none does
    top: Int[Array, " node"]  # each node's outermost group
    path: Int[Array, " group"]  # the groups being followed backwards along best edges
    depth: Int[Array, ""]
    num_groups: Int[Array, ""]


def _contract(weights: Array, exists: Array) -> _Contraction:
    capacity = len(weights)
    groups = jnp.arange(2 * capacity, dtype=jnp.int32)

    def close_cycle(state: _Contraction, first: Array) -> _Contraction:
        cycle = state.num_groups

        def absorb(place: Array, state: _Contraction) -> _Contraction:
            member = state.path[place]
            reduced = state.entering[member] - state.gain[member]
            better = (place == first) | (reduced > state.entering[cycle])
            return state._replace(
                entering=put(state.entering, cycle, jnp.where(better, reduced, state.entering[cycle])),
                heads=put(state.heads, cycle, jnp.where(better, state.heads[member], state.heads[cycle])),
                outer=put(state.outer, member, cycle),
                top=jnp.where(state.top == member, cycle, state.top),
            )

        closes = first < state.depth
        return lax.fori_loop(first, state.depth, absorb, state)._replace(num_groups=cycle + closes)

    def follow(state: _Contraction) -> _Contraction:
        group = state.path[state.depth - 1]
        candidates = jnp.where(exists & (state.top != group), state.entering[group], -jnp.inf)
        source = jnp.argmax(candidates).astype(jnp.int32)
        state = state._replace(
            source=put(state.source, group, source), gain=put(state.gain, group, candidates[source])
        )
        reached = state.top[source]
        first = jnp.where(state.path == reached, jnp.minimum(groups, state.depth), state.depth).min()
        state = close_cycle(state, first)
        return state._replace(path=put(state.path, first, state.top[source]), depth=first + 1)

    start = _Contraction(
        entering=jnp.tile(weights.T, (2, 1)),
        heads=jnp.broadcast_to(groups[:, None], (2 * capacity, capacity)),
        source=groups,
        gain=jnp.zeros(2 * capacity),
        outer=groups,
        top=groups[:capacity],
        path=jnp.zeros_like(groups),
        depth=jnp.int32(1),
        num_groups=jnp.int32(capacity),
    )
    return bounded_while(lambda x: (exists & (x.top != x.top[0])).any(), follow, start, len(groups))


def maximum_arborescence(
    weights: Float[Array, "exemplar copy"], root_weights: Float[Array, " node"], num_nodes: Array | int
) -> tuple[Array, Array]:
    """Edmonds's algorithm, over all roots at once, in O(n²). Returns the parents and a top-down order."""
    capacity = len(weights)
    nodes = jnp.arange(capacity, dtype=jnp.int32)
    exists = nodes < num_nodes
    cycles = _contract(weights, exists)

    # A root forgoes the entering edge of every group that holds it.
    def inherit(step: Array, forgone: Array) -> Array:
        group = cycles.num_groups - 1 - step
        return put(forgone, group, cycles.gain[group] + forgone[cycles.outer[group]])

    forgone = lax.fori_loop(0, cycles.num_groups, inherit, jnp.zeros_like(cycles.gain))[:capacity]
    root = jnp.argmax(jnp.where(exists, root_weights - forgone, -jnp.inf)).astype(jnp.int32)

    def enter(entered: Array, node: Array) -> Array:
        def climb(state: _Climb) -> _Climb:
            return _Climb(cycles.outer[state.group], put(state.entered, state.group, True))

        start = _Climb(node, entered)
        return bounded_while(lambda state: ~state.entered[state.group], climb, start, len(entered)).entered

    def expand(step: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        parents, entered = carry
        group = cycles.num_groups - 1 - step
        source = cycles.source[group]
        head = jnp.where(entered[group], root, cycles.heads[group, source])
        return put(parents, head, jnp.where(entered[group], root, source)), enter(entered, head)

    entered = enter(jnp.concatenate([~exists, jnp.zeros(capacity, bool)]), root)
    parents, _ = lax.fori_loop(0, cycles.num_groups, expand, (nodes, entered))
    depth, ancestor = (parents != nodes).astype(jnp.int32), parents
    for _ in range(capacity.bit_length()):
        depth, ancestor = depth + depth[ancestor], ancestor[ancestor]
    return parents, jnp.argsort(jnp.where(exists, depth, capacity)).astype(jnp.int32)
