"""One tour of the tree that redraws every edge's rate, and whether it is contracted."""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from variorum.inference.sampler.cache import (
    FLOOR,
    Cache,
    Scratch,
    Setting,
    choose,
    holds_parent,
    message_up,
    refresh,
    weighted_sum,
)
from variorum.models.likelihood.messages import TINY, Message, total
from variorum.models.trees.binary import BinaryTree
from variorum.runtime.loops import after, at, put, stored

_NUM_CANDIDATES = 4
UNIFORMS_PER_EDGE = 4 + _NUM_CANDIDATES
# Fresh rates are proposed from a log-normal distribution that covers every likely prior.
_LOG_MEAN, _LOG_SPREAD = -0.7, 1.2


def redraw_edges(
    uniforms: Float[Array, "node uniform"], setting: Setting, tree: BinaryTree, cache: Cache, above: Scratch
) -> tuple[BinaryTree, Cache, Scratch]:
    """Each edge is drawn from its conditional posterior among a few candidates, readings summed out."""
    kernels, rate_prior, log_odds, limits = setting
    model = kernels[0].model
    fresh_rates = jnp.exp(_LOG_MEAN + _LOG_SPREAD * jax.scipy.special.ndtri(uniforms[:, 4:]))

    def draw_rate(
        node: Array, tree: BinaryTree, cavities: list[Array], below: list[Array], may_contract: Array
    ) -> Array:
        # The likelihood is linear in the chance of a redraw, so further candidates cost little.
        kept = [(cavity * inside).sum(axis=1) for cavity, inside in zip(cavities, below, strict=True)]
        redrawn = [
            (x * kernel.redrawn(y)).sum(axis=1) for kernel, x, y in zip(kernels, cavities, below, strict=True)
        ]

        def log_likelihood(rates: Array) -> Array:
            sums = jnp.zeros_like(rates)
            for kernel, same, other in zip(kernels, kept, redrawn, strict=True):
                chance = jax.vmap(kernel.chance_at)(rates)[:, :, 0] + FLOOR
                ratio = ((1 - chance) * same + chance * other).sum(axis=1) / (same + 0.01 * other).sum(axis=0)
                sums += weighted_sum(kernel, jnp.log(ratio + TINY))
            return sums

        old, (jump, offset, spacing, slide) = at(tree.rates, node), at(uniforms, node)[:4]
        rates, log_weights = jnp.ones(1), jnp.zeros(1)
        if model.edge_shape is not None:
            rates = jnp.where((jnp.arange(_NUM_CANDIDATES) == 0) & (old > 0), old, at(fresh_rates, node))
            proposal = jax.scipy.stats.norm.logpdf(jnp.log(rates), _LOG_MEAN, _LOG_SPREAD) - jnp.log(rates)
            log_weights = rate_prior(rates) - proposal - jnp.log(_NUM_CANDIDATES)
        if limits is not None:
            may_flip = tree._replace(rates=put(tree.rates, node, old == 0)).keeps(limits)
            may_contract &= may_flip | (old == 0)
            log_weights = jnp.where(may_flip | (old > 0), log_weights, -jnp.inf)
        rates = jnp.append(rates, 0)
        log_weights = jnp.append(log_weights, jnp.where(may_contract, log_odds, -jnp.inf))
        rate = at(rates, choose(log_weights + log_likelihood(rates), jump))
        if model.edge_shape is None:
            return rate
        steps = jnp.arange(_NUM_CANDIDATES) - jnp.floor(offset * _NUM_CANDIDATES)
        nearby = jnp.maximum(rate, TINY) * jnp.exp(steps * 0.04 * 20**spacing)
        log_weights = rate_prior(nearby) + jnp.log(nearby) + log_likelihood(nearby)
        return jnp.where(rate > 0, at(nearby, choose(log_weights, slide)), 0)

    def visit(carry: tuple) -> tuple:
        node, tree, cache, above, held_above = carry
        parent, sibling = at(tree.parents, node), tree.sibling(node)
        cavities: list[Message] = []
        inside: list[Message] = []
        for kernel, below, outside in zip(kernels, cache.below, above, strict=True):
            cavity = stored(at(outside, parent) * message_up(kernel, below, tree, after(sibling, inside)))
            cavities.append(cavity * stored(1 / (total(cavity) + TINY)))
            inside.append(stored(at(below, after(node, [cavity]))))
        parent_taken = at(held_above, parent) | holds_parent(cache, tree, sibling)
        rate = draw_rate(node, tree, cavities, inside, ~(parent_taken & at(cache.held, node)))
        tree = tree._replace(rates=put(tree.rates, node, rate))
        passed: list[Message] = []
        for kernel, cavity, outside in zip(kernels, cavities, above, strict=True):
            passed.append(put(outside, after(node, passed), kernel.send_down(cavity, rate) + FLOOR * cavity))
        held_above = put(held_above, node, parent_taken & (rate == 0))

        def finishes_parent(carry: tuple[Array, Cache]) -> Array:
            return (node < tree.num_witnesses) & (
                at(tree.children, at(tree.parents, carry[0]))[1] == carry[0]
            )

        def climb(carry: tuple[Array, Cache]) -> tuple[Array, Cache]:
            fork = at(tree.parents, carry[0])
            return fork, refresh(kernels, carry[1], tree, fork)[0]

        finished, cache = lax.while_loop(finishes_parent, climb, (node, cache))
        following = jnp.where(node < tree.num_witnesses, tree.sibling(finished), at(tree.children, node)[0])
        return following, tree, cache, tuple(passed), held_above

    above = tuple(
        put(outside, tree.origin, kernel.root) for outside, kernel in zip(above, kernels, strict=True)
    )
    start = (tree.children[tree.origin, 0], tree, cache, above, jnp.zeros_like(cache.held))
    return lax.while_loop(lambda carry: carry[0] < tree.origin, visit, start)[1:4]
