"""The move on edges: one tour of the tree that redraws every edge's rate, and whether it is contracted."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from variorum.inference.sampler.cache import (
    FLOOR,
    Cache,
    Scratch,
    TransitionModels,
    WorkingTree,
    message_up,
    puts_witness_at_parent,
    refresh,
    weighted_sum,
)
from variorum.inference.sampler.state import Setting
from variorum.models.categorical import draw_by_log_weight
from variorum.models.likelihood.messages import total
from variorum.models.likelihood.transitions import TINY, Message, TransitionModel
from variorum.models.trees.binary import BinaryTree
from variorum.runtime.loops import at, bounded_while, computed_once, fetch, map_in_turn, put

_NUM_CANDIDATES = 4
UNIFORMS_PER_EDGE = 6 + _NUM_CANDIDATES
# Fresh rates are proposed from a log-normal distribution that covers every likely prior.
_LOG_MEAN, _LOG_SPREAD = -0.7, 1.2


class _Ends(NamedTuple):
    """One block's evidence at the ends of an edge: `above` for `send_down`, and `below` for `send_up`."""

    above: Message
    below: Message


class _Tour(NamedTuple):
    """The tour on arriving at the edge above `node`.

    Attributes:
        outside: For each block and each node passed, P(its reading, and the evidence that is not below it).
        witness_above: Whether a witness reaches the node from above by contracted edges alone.
    """

    node: Int[Array, ""]
    tree: BinaryTree
    cache: Cache
    outside: Scratch
    witness_above: Bool[Array, " node"]


class _Climb(NamedTuple):
    node: Int[Array, ""]
    cache: Cache


def redraw_edges(
    uniforms: Float[Array, "node uniform"], setting: Setting, working: WorkingTree
) -> WorkingTree:
    """Draw each edge in turn, depth first, from its posterior given all others, with readings summed out.

        π(rate) = prior(rate) · Π_{patterns} (Σ_{class, x, y} above(x) P_rate(y | x) below(y))^weight

    `above` is the product of what comes down to the parent and up from the sibling. It cannot be divided
    out of a posterior, as in `messages.pass_down`, since every new rate changes all posteriors.
    Rate 0 contracts the edge. Its prior weight is the odds, or 0 if two witnesses would fall together.

    Args:
        uniforms: `UNIFORMS_PER_EDGE` for the edge above each node.

    Returns:
        The same topology with new rates, and its cache.
    """
    transition_models = setting.transition_models
    fresh_rates = jnp.exp(_LOG_MEAN + _LOG_SPREAD * jax.scipy.special.ndtri(uniforms[:, 6:]))

    def visit(tour: _Tour) -> _Tour:
        node, tree, cache, outside, witness_above = tour
        parent, sibling = at(tree.parents, node), tree.sibling(node)

        def ends_of_block(
            sibling: Array, transitions: TransitionModel, below: Message, outside: Message
        ) -> _Ends:
            above = _product(at(outside, parent), message_up(transitions, below, tree, sibling))
            return _Ends(above * _normaliser(above), fetch(below, node, after=above))

        ends = map_in_turn(ends_of_block, sibling, transition_models, cache.below, outside)
        parent_is_witness = at(witness_above, parent) | puts_witness_at_parent(cache, tree, sibling)
        may_contract = ~(parent_is_witness & at(cache.witness_below, node))
        rate = _draw_rate(at(uniforms, node), at(fresh_rates, node), setting, tree, node, ends, may_contract)
        tree = tree._replace(rates=put(tree.rates, node, rate))

        def pass_on(node: Array, transitions: TransitionModel, ends: _Ends, outside: Message) -> Message:
            return put(outside, node, transitions.send_down(ends.above, rate, FLOOR))

        outside = map_in_turn(pass_on, node, transition_models, ends, outside)
        witness_above = put(witness_above, node, parent_is_witness & (rate == 0))
        following, cache = _move_on(transition_models, cache, tree, node)
        return _Tour(following, tree, cache, outside, witness_above)

    tree, cache, scratch = working
    outside = tuple(
        put(rows, tree.origin, x.root) for rows, x in zip(scratch, transition_models, strict=True)
    )
    start = _Tour(tree.children[tree.origin, 0], tree, cache, outside, jnp.zeros_like(cache.witness_below))
    end = bounded_while(lambda tour: tour.node < tree.origin, visit, start, len(tree.rates))
    return WorkingTree(end.tree, end.cache, end.outside)


@computed_once
def _product(one: Message, other: Message) -> Message:
    return one * other


@computed_once
def _normaliser(message: Message) -> Float[Array, " pattern"]:
    return 1 / (total(message) + TINY)


def _move_on(
    transition_models: TransitionModels, cache: Cache, tree: BinaryTree, node: Array
) -> tuple[Array, Cache]:
    """The next node of the tour, and the cache with every fork recomputed that the tour leaves for good."""

    def finishes_parent(climb: _Climb) -> Array:
        return (node < tree.num_witnesses) & (
            at(tree.children, at(tree.parents, climb.node))[1] == climb.node
        )

    def rise(climb: _Climb) -> _Climb:
        fork = at(tree.parents, climb.node)
        return _Climb(fork, refresh(transition_models, climb.cache, tree, fork)[0])

    finished, cache = bounded_while(finishes_parent, rise, _Climb(node, cache), len(tree.rates))
    return jnp.where(node < tree.num_witnesses, tree.sibling(finished), at(tree.children, node)[0]), cache


def _likelihood_of_rates(
    transition_models: TransitionModels, ends: Sequence[_Ends]
) -> Callable[[Array], Array]:
    """The log likelihood, less a constant, of any rates on one edge.

    A pattern's likelihood is (1 - c) · kept + c · redrawn at a chance c, so further rates cost little.
    """
    blocks = [
        (transitions, (above * below).sum(axis=1), (above * transitions.redrawn(below)).sum(axis=1))
        for transitions, (above, below) in zip(transition_models, ends, strict=True)
    ]

    def log_likelihood(rates: Array) -> Array:
        sums = jnp.zeros_like(rates)
        for transitions, kept, redrawn in blocks:
            chance = jax.vmap(transitions.chance_at)(rates)[:, :, 0] + FLOOR
            ratio = ((1 - chance) * kept + chance * redrawn).sum(axis=1) / (kept + 0.01 * redrawn).sum(axis=0)
            sums += weighted_sum(transitions, jnp.log(ratio + TINY))
        return sums

    return log_likelihood


def _draw_rate(
    uniforms: Float[Array, " uniform"],
    fresh_rates: Float[Array, " candidate"],
    setting: Setting,
    tree: BinaryTree,
    node: Array,
    ends: Sequence[_Ends],
    may_contract: Array,
) -> Float[Array, ""]:
    """A new rate for the edge above `node`, by two Gibbs draws among candidates that include the present one.

    The first is among rate 0 and fresh rates, these weighted by π over their proposal's density.
    The second is among rates evenly spaced on a log scale, at a random spacing, around the first's.
    """
    # Rates are drawn as multiples of the edge's scale.
    rate_prior, scale = setting.prior.log_density, at(setting.prior.scales, node)
    of_rates = _likelihood_of_rates(setting.transition_models, ends)

    def log_likelihood(multiples: Array) -> Array:
        return of_rates(multiples * scale)

    def corrected(new: Array, old: Array, uniform: Array) -> Array:
        if setting.correction is None:
            return new
        after, before = (tree._replace(rates=put(tree.rates, node, scale * x)) for x in (new, old))
        return jnp.where(setting.accepts(after, before, uniform), new, old)

    old, (jump, offset, spacing, slide) = at(tree.rates, node) / scale, uniforms[:4]
    rates, log_weights = jnp.ones(1), jnp.zeros(1)
    if setting.has_edge_rates:
        rates = jnp.where((jnp.arange(_NUM_CANDIDATES) == 0) & (old > 0), old, fresh_rates)
        proposal = jax.scipy.stats.norm.logpdf(jnp.log(rates), _LOG_MEAN, _LOG_SPREAD) - jnp.log(rates)
        log_weights = rate_prior(rates) - proposal - jnp.log(_NUM_CANDIDATES)
    if setting.limits is not None:
        may_flip = tree._replace(rates=put(tree.rates, node, old == 0)).keeps(setting.limits)
        may_contract &= may_flip | (old == 0)
        log_weights = jnp.where(may_flip | (old > 0), log_weights, -jnp.inf)
    rates = jnp.append(rates, 0)
    log_weights = jnp.append(log_weights, jnp.where(may_contract, at(setting.prior.log_odds, node), -jnp.inf))
    rate = corrected(
        at(rates, draw_by_log_weight(log_weights + log_likelihood(rates), jump)), old, uniforms[4]
    )
    if not setting.has_edge_rates:
        return rate
    steps = jnp.arange(_NUM_CANDIDATES) - jnp.floor(offset * _NUM_CANDIDATES)
    nearby = jnp.maximum(rate, TINY) * jnp.exp(steps * 0.04 * 20**spacing)
    log_weights = rate_prior(nearby) + jnp.log(nearby) + log_likelihood(nearby)
    slid = jnp.where(rate > 0, at(nearby, draw_by_log_weight(log_weights, slide)), 0)
    return scale * corrected(slid, rate, uniforms[5])
