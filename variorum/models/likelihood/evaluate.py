"""The probability of a collation given a stemma and a copy model."""

from collections.abc import Iterable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from variorum.errors import InputError
from variorum.models.copying.interface import CopyModel
from variorum.models.copying.parameters import priors
from variorum.models.likelihood.chunks import map_over_patterns
from variorum.models.likelihood.messages import pass_down, pass_up
from variorum.models.likelihood.network import USUAL_SHARE, Network, build_network
from variorum.models.likelihood.patterns import Block, Patterns, build_patterns, node_capacity
from variorum.models.likelihood.transitions import TINY, TransitionModel
from variorum.models.likelihood.validation import check
from variorum.models.trees.tree import Tree, own_rates, padded_tree, parents_of, stacked, tree_from_parents
from variorum.texts.collation import Collation
from variorum.texts.sites import Sites
from variorum.texts.sites.coding import Coding, code
from variorum.texts.stemma import Stemma


@jax.custom_jvp
def pattern_log_likelihood(
    transitions: TransitionModel, evidence: Array, tree: Tree
) -> Float[Array, " pattern"]:
    return pass_up(transitions, evidence, tree).log_likelihood


@pattern_log_likelihood.defjvp
def _from_marginals(
    primals: tuple[TransitionModel, Array, Tree], tangents: tuple[TransitionModel, Array, Tree]
) -> Any:
    """The likelihood is linear in each edge's transition, so one pass down gives all derivatives."""
    transitions, evidence, tree = primals
    upward = pass_up(transitions, evidence, tree)
    marginals = pass_down(transitions, upward, tree)
    at_exemplars = marginals[tree.parents] * tree.has_edge[:, None, None, None]

    def local(transitions: TransitionModel, rates: Array) -> Array:
        messages = jax.vmap(transitions.send_up)(upward.below, transitions.rates_at_nodes(rates))
        edges = (at_exemplars * jnp.log(messages + TINY)).sum(axis=(0, 1, 2))
        return (
            edges
            + (upward.root * jnp.log(transitions.root + TINY)).sum(axis=(0, 1))
            + transitions.log_choices
        )

    return upward.log_likelihood, jax.jvp(local, (transitions, tree.rates), (tangents[0], tangents[2].rates))[
        1
    ]


@jax.jit
def pointwise_log_likelihood(model: CopyModel, blocks: tuple[Block, ...], tree: Tree) -> tuple[Array, Array]:
    """The weighted log likelihood of one site of each pattern, and the total over all sites."""

    def of_chunk(transitions: TransitionModel, chunk: Block) -> Array:
        return transitions.weight * pattern_log_likelihood(transitions, chunk.evidence, tree)

    by_pattern = map_over_patterns(of_chunk, model, blocks)
    return by_pattern, jnp.concatenate([block.counts for block in blocks]) @ by_pattern


def total_log_likelihood(model: CopyModel, blocks: tuple[Block, ...], tree: Tree) -> Float[Array, ""]:
    return pointwise_log_likelihood(model, blocks, tree)[1]


def site_log_likelihoods(model: CopyModel, patterns: Patterns, network: Network) -> Float[Array, " site"]:
    """log Σ_c P(choice c of exemplars) P(site | the tree of c); 0 for a site that does not count."""
    by_site = _on_each_tree(model, patterns.blocks, network.trees)[:, patterns.slot]
    # The sum is taken as a linear function of the chances, so that its gradient holds at 0 and 1 too.
    peak = jax.lax.stop_gradient(jnp.where(network.chances > 0, by_site, -jnp.inf).max(axis=0))
    mixed = jnp.log((network.chances * jnp.exp((by_site - peak).clip(max=60))).sum(axis=0)) + peak
    return mixed * ((patterns.slot >= 0) & patterns.sites.counted)


@jax.jit
def _on_each_tree(model: CopyModel, blocks: tuple[Block, ...], trees: Tree) -> Float[Array, "choice slot"]:
    return jax.lax.map(lambda tree: pointwise_log_likelihood(model, blocks, tree)[0], trees)


def lay_out(sites: Sites, stemma: Stemma, model: CopyModel) -> tuple[Patterns, Tree, list[str]]:
    """The arrays for a collation on a given stemma, and the names of the tree's nodes."""
    parents, names = parents_of(stemma, sites.collation.witnesses)
    capacity = node_capacity(len(parents))
    patterns = build_patterns(sites, model, capacity)
    check(model, patterns)
    return patterns, tree_from_parents(parents, capacity, own_rates(stemma, parents, names)), names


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
    if not isinstance(model, CopyModel):
        raise InputError(f"This needs a copy model with a value for every parameter, not {model!r}.")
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
    shares: Any = USUAL_SHARE,
    coding: Coding = "events",
) -> Float[Array, ""]:
    """log P(collation | stemma, model), with lost manuscripts and lacunae summed out.

    It can be differentiated, compiled and mapped with respect to the model, the rates and the shares.

    Args:
        rates: The rate of the edge above each named manuscript; where not given, the stemma's own or 1.
        shares: The chance that a dashed edge is followed at a site: one number, one for each edge,
            or a row for each edge with one for each unit.
    """
    require_values(model)
    patterns, tree, names = lay_out(code(collation, coding), stemma, model)
    tree = with_rates(tree, names, rates) if rates else tree
    if not len(stemma.contamination):
        return total_log_likelihood(model, patterns.blocks, tree)
    return site_log_likelihoods(model, patterns, build_network(stemma, tree, patterns.sites, shares)).sum()


def tree_log_likelihood(
    collation: Collation, tree: Tree, model: CopyModel, *, coding: Coding = "events"
) -> Float[Array, ""]:
    """`log_likelihood` for a tree as arrays, so that `jax.vmap` can run over the result of `stack_trees`."""
    require_values(model)
    patterns = build_patterns(code(collation, coding), model, len(tree.parents))
    check(model, patterns)
    return total_log_likelihood(model, patterns.blocks, tree)


def stack_trees(collation: Collation, stemmata: Iterable[Stemma]) -> Tree:
    """The stemmata, with their own rates, as one `Tree` whose arrays have a first axis over them."""
    trees = []
    for stemma in stemmata:
        if len(stemma.contamination):
            raise InputError("A stemma with dashed edges is no tree. Pass it to log_likelihood.")
        parents, names = parents_of(stemma, collation.witnesses)
        trees.append((parents, own_rates(stemma, parents, names)))
    if not trees:
        raise InputError("There are no stemmata to stack.")
    capacity = node_capacity(max(len(parents) for parents, _ in trees))
    return jax.device_put(stacked([padded_tree(parents, capacity, rates) for parents, rates in trees]))
