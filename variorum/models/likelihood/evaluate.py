"""The probability of a collation given a stemma and a copy model."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from variorum.errors import InputError
from variorum.models.copying.interface import CopyModel
from variorum.models.copying.parameters import priors
from variorum.models.likelihood.messages import TINY, Kernel, build_kernel, pass_down, pass_up
from variorum.models.likelihood.patterns import MAX_LANES, Block, Patterns, build_patterns, node_capacity
from variorum.models.trees.tree import Tree, parents_of, tree_from_parents
from variorum.texts.collation import Collation
from variorum.texts.sites.coding import Coding, code
from variorum.texts.stemma import Stemma


@jax.custom_jvp
def pattern_log_likelihood(kernel: Kernel, evidence: Array, tree: Tree) -> Float[Array, " pattern"]:
    return pass_up(kernel, evidence, tree).log_likelihood


@pattern_log_likelihood.defjvp
def _from_marginals(primals: tuple[Kernel, Array, Tree], tangents: tuple[Kernel, Array, Tree]) -> Any:
    """The likelihood is linear in each edge's transition, so one pass down gives all derivatives."""
    kernel, evidence, tree = primals
    upward = pass_up(kernel, evidence, tree)
    marginals = pass_down(kernel, upward, tree)
    cavities = marginals[tree.parents] * tree.has_edge[:, None, None, None]

    def local(kernel: Kernel, rates: Array) -> Array:
        messages = jax.vmap(kernel.send_up)(upward.below, rates)
        edges = (cavities * jnp.log(messages + TINY)).sum(axis=(0, 1, 2))
        return edges + (upward.root * jnp.log(kernel.root + TINY)).sum(axis=(0, 1)) + kernel.log_choices

    return upward.log_likelihood, jax.jvp(local, (kernel, tree.rates), (tangents[0], tangents[2].rates))[1]


def sum_over_lanes[T](function: Callable[[Block, Array], T], block: Block, lanes: int, zero: T) -> T:
    """Add up `function(part, index)` over the used patterns, a few at a time, to stay in the cache."""
    lanes = math.gcd(lanes, len(block.counts))

    def add(index: Array, total: T) -> T:
        return jax.tree.map(jnp.add, total, function(block.lanes(index * lanes, lanes), index))

    return lax.fori_loop(0, -(-block.num_used // lanes), add, zero)


def map_over_lanes(function: Callable[[Block], Float[Array, "pattern ..."]], block: Block) -> Array:
    """`function(block)`, but a long block is taken in parts, to stay in the cache."""
    size = len(block.counts)
    if size <= MAX_LANES:
        return function(block)
    lanes = math.gcd(size, MAX_LANES // 4)
    parts = lax.map(lambda start: function(block.lanes(start, lanes)), jnp.arange(0, size, lanes))
    return parts.reshape(size, *parts.shape[2:])


@jax.jit
def pointwise_log_likelihood(model: CopyModel, blocks: tuple[Block, ...], tree: Tree) -> tuple[Array, Array]:
    """The weighted log likelihood of one site of each pattern, and the total over all sites."""

    def of_part(part: Block) -> Array:
        kernel = build_kernel(model, part._replace(counts=jnp.ones_like(part.counts)))
        return kernel.weight * pattern_log_likelihood(kernel, part.evidence, tree)

    by_pattern = jnp.concatenate([map_over_lanes(of_part, block) for block in blocks])
    return by_pattern, jnp.concatenate([block.counts for block in blocks]) @ by_pattern


def total_log_likelihood(model: CopyModel, blocks: tuple[Block, ...], tree: Tree) -> Float[Array, ""]:
    return pointwise_log_likelihood(model, blocks, tree)[1]


def lay_out(
    collation: Collation, stemma: Stemma, model: CopyModel, coding: Coding
) -> tuple[Patterns, Tree, list[str]]:
    """The arrays for a collation on a given stemma, and the names of the tree's nodes."""
    parents, names = parents_of(stemma, collation.witnesses)
    capacity = node_capacity(len(parents))
    patterns = build_patterns(code(collation, coding), model, capacity)
    return patterns, tree_from_parents(parents, capacity), names


def with_rates(tree: Tree, names: list[str], rates: Mapping[str, Any]) -> Tree:
    """Set the rate of the edge above each named node."""
    if unknown := set(rates) - set(names):
        raise InputError(f"The stemma has no node named {min(unknown)}.")
    for name, rate in rates.items():
        if isinstance(rate, int | float) and not 0 <= rate < np.inf:
            raise InputError(f"The rate of {name} must be a finite number from 0 up, not {rate}.")
    nodes = np.array([names.index(name) for name in rates], int)
    return tree._replace(rates=tree.rates.at[nodes].set(jnp.array(list(rates.values()), float)))


def require_values(model: CopyModel) -> None:
    if free := priors(model):
        raise InputError(
            f"Give {', '.join(free)} a value, not a prior, or estimate it with `fit_parameters`."
        )


def require_finite(log_likelihood: float) -> None:
    if not np.isfinite(log_likelihood):
        raise InputError(
            "The copy model gives no finite likelihood. Its chances of change must not be negative or NaN,"
            " and those of one reading must add up to at most 1."
        )


def log_likelihood(
    collation: Collation,
    stemma: Stemma,
    model: CopyModel,
    *,
    rates: Mapping[str, Any] | None = None,
    coding: Coding = "verbatim",
) -> Float[Array, ""]:
    """log P(collation | stemma, model), with lost manuscripts and lacunae summed out.

    It can be differentiated, compiled and mapped with respect to the model and the rates.

    Args:
        rates: The rate of the edge above each named manuscript; 1 where not given.
    """
    require_values(model)
    patterns, tree, names = lay_out(collation, stemma, model, coding)
    return total_log_likelihood(model, patterns.blocks, with_rates(tree, names, rates) if rates else tree)
