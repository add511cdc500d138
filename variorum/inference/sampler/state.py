"""What a chain holds fixed, what it changes, and what it records."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from variorum.inference.sampler.cache import TransitionModels
from variorum.models.copying.interface import CopyModel
from variorum.models.copying.parameters import Values, edge_rate_prior
from variorum.models.likelihood.patterns import Block
from variorum.models.trees.binary import BinaryTree
from variorum.models.trees.constraints import Limits, is_rooted


class Problem(NamedTuple):
    """All that stays fixed during sampling.

    Attributes:
        log_odds: The log prior weight of a contracted edge; see `models.trees.binary`.
        power: The likelihood is raised to this.
        recorded: The share of a witness's private errors that the collation records.
    """

    model: CopyModel
    blocks: tuple[Block, ...]
    limits: Limits | None
    log_odds: Float[Array, ""]
    power: Float[Array, ""]
    recorded: Float[Array, ""]

    @property
    def rooted(self) -> bool:
        return is_rooted(self.model, self.limits)


class State(NamedTuple):
    """Where a chain is.

    Attributes:
        point: The model's estimated parameters in unconstrained space.
        directions: Those of the random walk in parameter space; see `parameters.directions`.
        log_step_sizes: Its size along each.
    """

    tree: BinaryTree
    point: Values
    directions: Float[Array, "direction coordinate"]
    log_step_sizes: Float[Array, " direction"]


class Draw(NamedTuple):
    """What a step records. `binary.contract` turns `parents` and `rates` into a stemma.

    Attributes:
        alpha: The mean chance that a word changes on an edge.
        parameters_accepted: The share of the proposals for the parameters that were accepted.
        regrafts_accepted: The share of the subtrees that moved.
    """

    parents: Int[Array, " node"]
    rates: Float[Array, " node"]
    values: Values
    alpha: Float[Array, ""]
    log_likelihood: Float[Array, ""]
    parameters_accepted: Float[Array, ""]
    regrafts_accepted: Float[Array, ""]


class EdgePrior(NamedTuple):
    """The prior of the edge above each node.

    All that parts a tip from its exemplar is its private errors. Where only a share of these is recorded,
    the edge to a witness is that much shorter, and its looking like an ancestor counts for that much less.

    Attributes:
        log_density: Of a rate, on an edge whose scale is 1.
        scales: The mean rate.
        log_odds: The log weight of contracting it.
    """

    log_density: Callable[[Array], Array]
    scales: Float[Array, " node"]
    log_odds: Float[Array, " node"]

    @classmethod
    def of(cls, problem: Problem, model: CopyModel, tree: BinaryTree) -> "EdgePrior":
        shares = jnp.where(jnp.arange(len(tree.rates)) < tree.num_witnesses, problem.recorded, 1)
        scales = jnp.ones_like(shares) if model.edge_shape is None else shares
        return cls(edge_rate_prior(model), scales, problem.log_odds * (2 * shares - 1))

    def log_densities(self, rates: Float[Array, " node"]) -> Float[Array, " node"]:
        """Of a rate for each node's edge."""
        return self.log_density(rates / self.scales) - jnp.log(self.scales)


class Setting(NamedTuple):
    """What the moves on the tree hold fixed. For `correction`, see `corrections`."""

    transition_models: TransitionModels
    prior: EdgePrior
    limits: Limits | None
    correction: Callable[[BinaryTree], Array] | None

    def accepts(self, new: BinaryTree, old: BinaryTree, uniform: Array) -> Array:
        assert self.correction is not None
        before, after = jax.vmap(self.correction)(jax.tree.map(lambda *pair: jnp.stack(pair), old, new))
        # A start that the prior rules out must be left by any way.
        return (jnp.log(uniform) < after - before) | (before == -jnp.inf)

    @property
    def has_edge_rates(self) -> bool:
        return self.transition_models[0].model.edge_shape is not None
