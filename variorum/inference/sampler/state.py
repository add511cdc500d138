"""What a chain holds fixed, what it changes, and what it records."""

from collections.abc import Callable
from typing import NamedTuple

from jaxtyping import Array, Float, Int

from variorum.inference.sampler.cache import (
    TransitionModels,
)
from variorum.models.copying.interface import CopyModel
from variorum.models.copying.parameters import Values
from variorum.models.likelihood.patterns import Block
from variorum.models.trees.binary import BinaryTree
from variorum.models.trees.constraints import Limits, is_rooted


class Problem(NamedTuple):
    """All that stays fixed during sampling.

    Attributes:
        log_odds: The log prior weight of a contracted edge; see `models.trees.binary`.
        power: The likelihood is raised to this.
    """

    model: CopyModel
    blocks: tuple[Block, ...]
    limits: Limits | None
    log_odds: Float[Array, ""]
    power: Float[Array, ""]

    @property
    def rooted(self) -> bool:
        return is_rooted(self.model, self.limits)


class State(NamedTuple):
    """Where a chain is.

    Attributes:
        point: The model's estimated parameters in unconstrained space.
        log_step_sizes: The size of the random walk along each direction in parameter space.
    """

    tree: BinaryTree
    point: Values
    log_step_sizes: Float[Array, " direction"]


class Draw(NamedTuple):
    """What a step records. `binary.contract` turns `parents` and `rates` into a stemma."""

    parents: Int[Array, " node"]
    rates: Float[Array, " node"]
    values: Values
    alpha: Float[Array, ""]
    log_likelihood: Float[Array, ""]


class Setting(NamedTuple):
    """What the moves on the tree hold fixed.

    Attributes:
        rate_prior: The log prior density of an edge's rate.
    """

    transition_models: TransitionModels
    rate_prior: Callable[[Array], Array]
    log_odds: Array
    limits: Limits | None

    @property
    def has_edge_rates(self) -> bool:
        return self.transition_models[0].model.edge_shape is not None
