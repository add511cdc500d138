"""The Gibbs move on topologies: cut a subtree off, score every place for it in one pass, and draw one."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from variorum.inference.sampler.cache import (
    FLOOR,
    Scratch,
    TransitionModels,
    WorkingTree,
    message_up,
    puts_witness_at_parent,
    refresh_path,
    sum_of_logs,
)
from variorum.inference.sampler.state import Setting
from variorum.models.categorical import draw_by_log_weight
from variorum.models.likelihood.messages import total
from variorum.models.likelihood.transitions import Message, TransitionModel
from variorum.models.trees.binary import BinaryTree
from variorum.runtime.loops import at, bounded_while, computed_once, map_in_turn, put

UNIFORMS_PER_REGRAFT = 5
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


class _Descent(NamedTuple):
    """The pass that scores the places, on arriving at `node`, which is -1 at the end.

    Attributes:
        waiting: The nodes that are still to be visited.
        peaks: The best score at a node on the way down to each.
        marginals: For each block, the posterior at each node passed, in the tree without the subtree.
        scores: The log likelihood, less a constant, with the subtree within the edge above each node,
            and at the node.
        passed: The nodes that the pass went on from.
    """

    node: Int[Array, ""]
    waiting: Bool[Array, " node"]
    peaks: Float[Array, " node"]
    marginals: Scratch
    scores: Float[Array, "node 2"]
    passed: Bool[Array, " node"]


_fetch_message = computed_once(message_up)
_cavity = computed_once(TransitionModel.cavity)


@computed_once
def _joint_at_origin(transitions: TransitionModel, below: Message) -> Message:
    return transitions.root * below


def _score_places(
    transition_models: TransitionModels,
    working: WorkingTree,
    subtree: Array,
    exemplars: Int[Array, " node"],
    divided_rates: Float[Array, "node 2"],
    patience: Array,
) -> _Descent:
    """Score each place for a subtree that has been cut off, and that sends up the message m:

        score = Σ_{patterns} weight · log Σ_{class, x} P(the place reads x | the rest of the tree) m(x)

    Only the edges of the contracted stemma are visited, from the top down, as in `messages.pass_down`.

    Args:
        exemplars: For each node, the top of the contracted node above it.
        divided_rates: The upper and the lower rate of each edge if it is divided.
        patience: The pass turns back where the score has fallen this far below the best on its way.
    """
    tree, cache, scratch = working

    def begin(
        subtree: Array, transitions: TransitionModel, below: Message, rows: Message
    ) -> tuple[Message, Message]:
        graft = _fetch_message(transitions, below, tree, subtree)
        joint = _joint_at_origin(transitions, at(below, tree.origin, after=graft))
        return graft, put(rows, tree.origin, joint / total(joint))

    grafts, marginals = zip(
        *map_in_turn(begin, subtree, transition_models, cache.below, scratch), strict=True
    )
    nodes = jnp.arange(len(tree.parents), dtype=tree.parents.dtype)
    has_edge = tree.has_edge & ((tree.rates > 0) | (tree.parents == tree.origin))

    def descend(descent: _Descent) -> _Descent:
        node = descent.node
        exemplar, rate, (upper, lower) = at(exemplars, node), at(tree.rates, node), at(divided_rates, node)
        # No marginal of a leaf is needed again, so all share one row that stays in the cache.
        row = jnp.where(node < tree.num_witnesses, 0, node)

        def of_block(
            node: Array, transitions: TransitionModel, below: Message, marginals: Message, graft: Message
        ) -> tuple[Message, Array, Array]:
            below = at(below, node)
            cavity = _cavity(transitions, at(marginals, exemplar), below, rate, FLOOR)
            within = total(transitions.send_down(cavity, upper) * transitions.send_up(below, lower) * graft)
            marginals = put(marginals, row, below * transitions.send_down(cavity, rate, FLOOR), after=within)
            return marginals, within, total(at(marginals, row) * graft)

        by_block = map_in_turn(of_block, node, transition_models, cache.below, descent.marginals, grafts)
        marginals, within, at_node = zip(*by_block, strict=True)
        score = jnp.stack([sum_of_logs(transition_models, ratios) for ratios in (within, at_node)])
        peak = jnp.maximum(at(descent.peaks, exemplar), score[1])
        goes_on = score[1] >= peak - patience
        waiting = (descent.waiting | (goes_on & has_edge & (exemplars == node))) & (nodes != node)
        return _Descent(
            node=jnp.where(waiting, nodes, -1).max(),
            waiting=waiting,
            peaks=put(descent.peaks, node, peak),
            marginals=marginals,
            scores=put(descent.scores, node, score),
            passed=put(descent.passed, node, goes_on),
        )

    none, scores = jnp.zeros_like(cache.witness_below), jnp.full((len(nodes), 2), -jnp.inf)
    start = _Descent(tree.origin, none, scores[:, 0], marginals, scores, none)
    return bounded_while(lambda descent: descent.node >= 0, descend, start, len(nodes))


def regraft(uniforms: Float[Array, "5"], setting: Setting, working: WorkingTree) -> WorkingTree:
    """Move one random subtree. The two edges that it leaves join, and the edge that it enters is divided.

    A place is drawn in proportion to exp(its score) times its prior weight. At either end of an edge,
    where the new edge is contracted, that is the odds, or 0 if two witnesses would fall together.
    Within an edge whose rate r is divided at the share s, it is prior(s r) prior((1 - s) r) r / prior(r).

    Args:
        uniforms: For the subtree, the share, the place, how far the search for places goes, and acceptance.

    Returns:
        The new tree and its cache. The subtree stays where it was if the new place breaks a limit.
    """
    transition_models, prior, limits, correction = setting
    tree, cache, scratch = working
    for_subtree, for_share, for_place, for_patience, for_acceptance = uniforms
    subtree = (for_subtree * (tree.origin - 1)).astype(jnp.int32)
    subtree += subtree >= tree.children[tree.origin, 0]
    fork, sibling = at(tree.parents, subtree), tree.sibling(subtree)
    old_upper, old_lower = at(tree.rates, fork), at(tree.rates, sibling)
    joined = old_upper + old_lower if setting.has_edge_rates else jnp.maximum(old_upper, old_lower)
    tree = _replace_child(tree, at(tree.parents, fork), fork, sibling)
    tree = tree._replace(parents=put(tree.parents, fork, fork), rates=put(tree.rates, sibling, joined))
    cache = refresh_path(transition_models, cache, tree, at(tree.parents, sibling))

    upper = lower = tree.rates
    dividing = lifting = jnp.zeros_like(tree.rates)
    if setting.has_edge_rates:
        # The share is an auxiliary variable: the present one if there is one, or else uniform.
        share = jnp.where((old_upper > 0) & (old_lower > 0), old_upper / joined, for_share)
        share = share.clip(1e-5, 1 - 1e-5)
        upper, lower = share * tree.rates, (1 - share) * tree.rates
        undivided = prior.log_densities(tree.rates)
        dividing = prior.log_density(upper) + prior.log_densities(lower) - undivided + jnp.log(tree.rates)
        lifting = prior.log_density(tree.rates) - undivided
    patience = _PATIENCE / (for_patience + 1e-6)
    tops = tree.tops()
    exemplars, divided = tops[tree.parents], jnp.stack([upper, lower], axis=1)
    rest = WorkingTree(tree, cache, scratch)
    descent = _score_places(transition_models, rest, subtree, exemplars, divided, patience)

    two_witnesses = cache.witness_below & puts_witness_at_parent(cache, tree, subtree)
    at_top = jnp.where(two_witnesses, -jnp.inf, descent.scores[:, 1])
    reached = tree.has_edge & descent.passed[exemplars]
    # At the lower end the node's own edge is contracted and the fork's takes its rate, if it had one.
    at_fork = at(prior.log_odds, fork)
    at_node = jnp.where(tree.rates > 0, prior.log_odds + lifting, at_fork)
    places = jnp.stack([at_top[exemplars] + at_fork, descent.scores[:, 0] + dividing, at_top[tops] + at_node])
    offered = jnp.stack([reached & (tree.rates > 0)] * 2 + [reached])
    chosen = draw_by_log_weight(jnp.where(offered, places, -jnp.inf).ravel(), for_place)
    place, node = jnp.divmod(chosen, len(tree.rates))
    rate = at(tree.rates, node)
    new_upper = jnp.where(place == _WITHIN, at(upper, node), rate * (place == _LOWER))
    new_lower = jnp.where(place == _WITHIN, at(lower, node), rate * (place == _UPPER))
    # Which places are reached does not depend on where the subtree was, so drawing among them is a
    # Gibbs move provided that its old place is one of them.
    # If no place is possible the draw means nothing, and may even lie inside the subtree.
    old_place = sibling, old_upper, old_lower
    is_valid = at(reached, sibling) & at(offered.ravel(), chosen)
    new_place = jax.tree.map(partial(jnp.where, is_valid), (node, new_upper, new_lower), old_place)
    if limits is not None:
        is_allowed = _graft(tree, subtree, *new_place).keeps(limits)
        new_place = jax.tree.map(partial(jnp.where, is_allowed), new_place, old_place)
    if correction is not None:
        is_accepted = setting.accepts(_graft(tree, subtree, *new_place), working.tree, for_acceptance)
        new_place = jax.tree.map(partial(jnp.where, is_accepted), new_place, old_place)
    tree = _graft(tree, subtree, *new_place)
    return WorkingTree(tree, refresh_path(transition_models, cache, tree, fork), descent.marginals)
