"""What the moves on the tree cannot see: a user's prior on stemmata, and edges that differ by their copy.

A move is made as if there were neither, and then accepted by Metropolis's rule on the difference. That
is exact, since each move is reversible.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from variorum.inference.sampler.cache import TransitionModels, weighted_sum
from variorum.inference.sampler.state import EdgePrior, Problem
from variorum.models.likelihood.messages import pass_up
from variorum.models.trees.binary import BinaryTree
from variorum.models.trees.priors import Pedigree, TreePrior
from variorum.models.trees.tree import Tree

type Correction = Callable[[BinaryTree], Float[Array, ""]]


def correction(problem: Problem, transition_models: TransitionModels, own: EdgePrior) -> Correction | None:
    """The log of the posterior over what the moves take it for; None where they are the same."""
    prior = problem.limits and problem.limits.prior
    if prior is None and not problem.model.has_edge_effects:
        return None
    return lambda tree: (
        edge_effects(problem, transition_models, tree) + (_prior_ratio(prior, own, tree) if prior else 0)
    )


def edge_effects(problem: Problem, transition_models: TransitionModels, tree: BinaryTree) -> Float[Array, ""]:
    """How much `CopyModel.edge_rate` adds to the tempered log likelihood."""
    total = jnp.zeros(())
    if not problem.model.has_edge_effects:
        return total
    nodes, occupants = jnp.arange(len(tree.parents)), tree.occupants(tree.tops())
    depth = Pedigree(jnp.where(tree.has_edge, tree.parents, -1), tree.has_edge, tree.has_edge).depth
    order = jnp.where(nodes <= tree.origin, depth, len(nodes)).argsort().astype(tree.parents.dtype)
    whole = Tree(tree.parents, order, tree.rates, tree.origin + 1)
    for transitions, block in zip(transition_models, problem.blocks, strict=True):
        assert transitions.edge_rates is not None
        both = jnp.stack([transitions.edge_rates[occupants], jnp.ones_like(transitions.edge_rates)])
        own, plain = jax.vmap(
            lambda rates, x=transitions, y=block: (
                pass_up(x._replace(edge_rates=rates), y.evidence, whole).log_likelihood
            )
        )(both)
        total += weighted_sum(transitions, own - plain)
    return total


def _prior_ratio(prior: TreePrior, own: EdgePrior, tree: BinaryTree) -> Float[Array, ""]:
    """A node with m branches, itself included if it survives, stands for (2m - 3)!! bifurcating trees."""
    stemma = tree.pedigree()
    log_resolutions = np.log(np.maximum(2 * np.arange(len(tree.rates) + 1) - 3, 1)).cumsum()
    repeats = (jnp.asarray(log_resolutions)[stemma.num_copies + stemma.extant] * stemma.exists).sum()
    is_contracted = tree.has_edge & (tree.rates == 0) & (tree.parents != tree.origin)
    return prior(stemma) - repeats - (own.log_odds * is_contracted).sum()
