"""The Gibbs move on topologies: cut a subtree off, score every place for it in one pass, and draw one."""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from variorum.inference.sampler.cache import (
    FLOOR,
    Cache,
    Kernels,
    Scratch,
    Setting,
    choose,
    holds_parent,
    message_up,
    refresh_path,
    sum_of_logs,
)
from variorum.models.likelihood.messages import Message, total
from variorum.models.trees.binary import BinaryTree
from variorum.runtime.loops import after, at, put, stored

# The places on an edge: at its upper node, at a new lost node within it, at its lower node.
_UPPER, _WITHIN, _LOWER = range(3)
# The least fall in log likelihood at which the search turns back; most moves draw a larger one.
_PATIENCE = 8.0


def _replace_child(tree: BinaryTree, parent: Array, old: Array, new: Array) -> BinaryTree:
    pair = at(tree.children, parent)
    children = put(tree.children, parent, jnp.where(pair == old, new, pair))
    return tree._replace(parents=put(tree.parents, new, parent), children=children)


def _graft(tree: BinaryTree, subtree: Array, node: Array, upper: Array, lower: Array) -> BinaryTree:
    """Put the subtree's fork into the edge above `node`."""
    fork = at(tree.parents, subtree)
    tree = _replace_child(tree, at(tree.parents, node), node, fork)
    return tree._replace(
        parents=put(tree.parents, node, fork),
        children=put(tree.children, fork, jnp.stack([node, subtree])),
        rates=put(put(tree.rates, fork, upper), node, lower),
    )


def _score_places(
    kernels: Kernels,
    cache: Cache,
    marginals: Scratch,
    tree: BinaryTree,
    subtree: Array,
    exemplars: Int[Array, " node"],
    parts: Float[Array, "node 2"],
    patience: Array,
) -> tuple[Scratch, Float[Array, "node 2"], Bool[Array, " node"]]:
    """The log likelihood, less a constant, with the subtree within the edge above each node and at the node.

    Only the edges of the contracted stemma are visited, from the top down. The pass turns back where the
    score has fallen `patience` below the best on its way, and also returns the nodes that it went on from.

    Args:
        exemplars: For each node, the top of the contracted node above it.
        parts: The upper and the lower rate of each edge if it is divided.
    """
    grafts: list[Message] = []
    starts: list[Message] = []
    for kernel, below, scratch in zip(kernels, cache.below, marginals, strict=True):
        grafts.append(stored(message_up(kernel, below, tree, after(subtree, starts))))
        joint = stored(kernel.root * at(below, after(tree.origin, grafts)))
        starts.append(put(scratch, tree.origin, joint / total(joint)))
    nodes = jnp.arange(len(tree.parents), dtype=tree.parents.dtype)
    has_edge = tree.has_edge & ((tree.rates > 0) | (tree.parents == tree.origin))

    def descend(carry: tuple) -> tuple:
        node, waiting, peaks, marginals, scores, passed = carry
        exemplar, rate, (upper, lower) = at(exemplars, node), at(tree.rates, node), at(parts, node)
        # No marginal of a leaf is needed again, so all share one row that stays in the cache.
        row = jnp.where(node < tree.num_witnesses, 0, node)
        updated: list[Message] = []
        within: list[Array] = []
        at_node: list[Array] = []
        for kernel, below, known, graft in zip(kernels, cache.below, marginals, grafts, strict=True):
            inside = at(below, after(node, at_node))
            cavity = stored(at(known, exemplar) / (kernel.send_up(inside, rate) + FLOOR))
            within.append(total(kernel.send_down(cavity, upper) * kernel.send_up(inside, lower) * graft))
            outside = kernel.send_down(cavity, rate) + FLOOR * cavity.sum(axis=-2, keepdims=True)
            updated.append(put(known, after(row, within), inside * outside))
            at_node.append(total(at(updated[-1], row) * graft))
        score = jnp.stack([sum_of_logs(kernels, ratios) for ratios in (within, at_node)])
        peak = jnp.maximum(at(peaks, exemplar), score[1])
        goes_on = score[1] >= peak - patience
        waiting = (waiting | (goes_on & has_edge & (exemplars == node))) & (nodes != node)
        kept = put(peaks, node, peak), tuple(updated), put(scores, node, score), put(passed, node, goes_on)
        return jnp.where(waiting, nodes, -1).max(), waiting, *kept

    none = jnp.zeros_like(cache.held)
    scores = jnp.full((len(nodes), 2), -jnp.inf)
    start = (tree.origin, none, scores[:, 0], tuple(starts), scores, none)
    return lax.while_loop(lambda carry: carry[0] >= 0, descend, start)[3:]


def regraft(
    uniforms: Float[Array, "4"], setting: Setting, tree: BinaryTree, cache: Cache, scratch: Scratch
) -> tuple[BinaryTree, Cache, Scratch]:
    """Move one random subtree. The two edges that it leaves join, and the edge that it enters is divided."""
    kernels, rate_prior, log_odds, limits = setting
    model = kernels[0].model
    subtree = (uniforms[0] * (tree.origin - 1)).astype(jnp.int32)
    subtree += subtree >= tree.children[tree.origin, 0]
    fork, sibling = at(tree.parents, subtree), tree.sibling(subtree)
    old_upper, old_lower = at(tree.rates, fork), at(tree.rates, sibling)
    joined = old_upper + old_lower if model.edge_shape is not None else jnp.maximum(old_upper, old_lower)
    tree = _replace_child(tree, at(tree.parents, fork), fork, sibling)
    tree = tree._replace(parents=put(tree.parents, fork, fork), rates=put(tree.rates, sibling, joined))
    cache = refresh_path(kernels, cache, tree, at(tree.parents, sibling))

    upper = lower = tree.rates
    dividing = jnp.zeros_like(tree.rates)
    if model.edge_shape is not None:
        # The share is an auxiliary variable: the present one if there is one, or else uniform.
        share = jnp.where((old_upper > 0) & (old_lower > 0), old_upper / joined, uniforms[1]).clip(
            1e-5, 1 - 1e-5
        )
        upper, lower = share * tree.rates, (1 - share) * tree.rates
        dividing = rate_prior(upper) + rate_prior(lower) - rate_prior(tree.rates) + jnp.log(tree.rates)
    patience = _PATIENCE / (uniforms[3] + 1e-6)
    tops = tree.tops()
    exemplars = tops[tree.parents]
    divided = jnp.stack([upper, lower], axis=1)
    scratch, scores, passed = _score_places(
        kernels, cache, scratch, tree, subtree, exemplars, divided, patience
    )

    at_top = jnp.where(cache.held & holds_parent(cache, tree, subtree), -jnp.inf, scores[:, 1] + log_odds)
    reached = tree.has_edge & passed[exemplars]
    places = jnp.stack([at_top[exemplars], scores[:, 0] + dividing, at_top[tops]])
    offered = jnp.stack([reached & (tree.rates > 0)] * 2 + [reached])
    place, node = jnp.divmod(
        choose(jnp.where(offered, places, -jnp.inf).ravel(), uniforms[2]), len(tree.rates)
    )
    rate = at(tree.rates, node)
    new_upper = jnp.where(place == _WITHIN, at(upper, node), rate * (place == _LOWER))
    new_lower = jnp.where(place == _WITHIN, at(lower, node), rate * (place == _UPPER))
    # Which places are reached does not depend on where the subtree was, so drawing among them is a
    # Gibbs move provided that its old place is one of them.
    moves = at(reached, sibling)
    if limits is not None:
        moves &= _graft(tree, subtree, node, new_upper, new_lower).keeps(limits)
    pairs = ((node, sibling), (new_upper, old_upper), (new_lower, old_lower))
    node, new_upper, new_lower = (jnp.where(moves, new, old) for new, old in pairs)
    tree = _graft(tree, subtree, node, new_upper, new_lower)
    return tree, refresh_path(kernels, cache, tree, fork), scratch
