"""The transition model: a copy model's probabilities at each pattern, and the steps along one edge.

On an edge of rate r, a reading x is kept or, with chance c(r), drawn anew from the target T:

    P_r(y | x) = (1 - c(r)) [y = x] + c(r) T(x, y)

Every pass over a tree is made of `send_up` and `send_down`. Arrays end in (rate class, state, pattern).
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from variorum.models.copying.interface import CopyModel, Site
from variorum.models.copying.opening import redraw_of, root_of
from variorum.models.copying.wrapper import layers
from variorum.models.likelihood.patterns import UNIT_WEIGHT, Block
from variorum.runtime.loops import computed_once

type Message = Float[Array, "*node rate_class state pattern"]

TINY = 1e-30


class TransitionModel(NamedTuple):
    """A copy model evaluated at every pattern of a block.

    Attributes:
        chance: c(1), the chance of a redraw on an average edge.
        target: T, with one row if all readings share it.
        root: The joint probability of the class and the archetype's reading.
        weight: How many times each pattern counts.
        log_choices, num_unseen: See `CopyModel`.
        edge_rates: `CopyModel.edge_rate` for the edge above each node; None where it is always 1.
    """

    model: CopyModel
    chance: Float[Array, "rate_class 1 pattern"]
    target: Float[Array, "rate_class #state state pattern"]
    root: Float[Array, "rate_class state pattern"]
    weight: Float[Array, " pattern"]
    log_choices: Float[Array, " pattern"]
    num_unseen: Float[Array, " pattern"]
    edge_rates: Float[Array, "node pattern"] | None = None

    def rate_at(self, node: Array, rate: Array) -> Float[Array, "*pattern"]:
        """The rate of the edge above a node, with the model's own factor for that edge."""
        return rate if self.edge_rates is None else rate * self.edge_rates[node]

    def rates_at_nodes(self, rates: Float[Array, " node"]) -> Float[Array, "node *pattern"]:
        return rates if self.edge_rates is None else rates[:, None] * self.edge_rates[: len(rates)]

    @property
    def target_diagonal(self) -> Float[Array, "rate_class state pattern"]:
        """The chance that a redraw gives the old state again."""
        return (self.target * jnp.eye(self.target.shape[2])[:, :, None]).sum(axis=1)

    @computed_once
    def chance_at(self, rate: Array | float) -> Float[Array, "rate_class 1 pattern"]:
        """c(rate), the chance of a redraw."""
        return self.model.on_edge(self.chance, jnp.asarray(rate))

    def redrawn(self, below: Message) -> Message:
        """Σ_y T(x, y) below(y): `send_up` given that the reading is drawn anew."""
        return (self.target * below[..., None, :, :]).sum(axis=-2)

    def send_up(self, below: Message, rate: Array | float, floor: float = 0) -> Message:
        """The step up an edge: Σ_y P_rate(y | x) below(y) + floor.

        Args:
            below: P(the evidence below the edge | the copy reads y), up to a factor.
            floor: Keeps the result positive, so that it can be divided by or have its logarithm taken.

        Returns:
            P(the same evidence | the exemplar reads x), up to the same factor.
        """
        chance = self.chance_at(rate)
        message = (1 - chance) * below + chance * self.redrawn(below)
        return message + floor if floor else message

    def send_down(self, above: Message, rate: Array | float, floor: float = 0) -> Message:
        """The step down an edge: Σ_x above(x) (P_rate(y | x) + floor).

        Args:
            above: P(the exemplar reads x, and the evidence that is not below the edge), up to a factor.
            floor: That of the steps up.

        Returns:
            P(the copy reads y, and the same evidence), up to the same factor.
        """
        chance, any_reading = self.chance_at(rate), above.sum(axis=-2, keepdims=True)
        if self.target.shape[1] == 1:
            redrawn = chance * any_reading * self.target[:, 0]
        else:
            redrawn = chance * (self.target * above[..., None, :]).sum(axis=-3)
        message = (1 - chance) * above + redrawn
        return message + floor * any_reading if floor else message

    def cavity(self, exemplar: Message, below: Message, rate: Array | float, floor: float) -> Message:
        """The exemplar's posterior with the evidence below one edge divided out: `above` for that edge."""
        return exemplar / self.send_up(below, rate, floor)


def _odds_factor(model: CopyModel, site: Site, exposure: Array) -> Array:
    """The factor on the odds that turns the innermost model's chance per word into one per site.

    Past a chance of a half the factor stays as it is, or the model's own odds would lose their meaning.
    """
    chance = jnp.minimum(redraw_of(layers(model)[-1], site._replace(rate_class=jnp.int32(0))).chance, 0.5)
    return exposure * (1 - chance) / (1 - jnp.minimum(chance * exposure, 0.9))


def build_transitions(model: CopyModel, block: Block) -> TransitionModel:
    """Evaluate a model whose parameters all have values."""

    def at_site(site: Site, exposure: Array) -> tuple[Array, ...]:
        redraw = redraw_of(model, site).scaled(_odds_factor(model, site, exposure))
        extras = (model.site_weight(site), model.log_choices(site), model.num_unseen(site))
        return (
            redraw.chance[None],
            redraw.target,
            root_of(model, site),
            *(jnp.asarray(x, float) for x in extras),
        )

    class_weights = model.class_weights()
    sites = Site(block.seen, block.unseen, block.features, jnp.arange(len(class_weights)))
    by_pattern = Site(-1, -1, -1, None)  # type: ignore[arg-type]
    over_sites = jax.vmap(at_site, (by_pattern, -1), -1)
    over_classes = jax.vmap(over_sites, (Site(None, None, None, 0), None))  # type: ignore[arg-type]
    chance, target, root, weight, log_choices, num_unseen = over_classes(sites, block.exposure)
    root = root * class_weights[:, None, None]
    weight = block.counts * weight[0] * block.features.get(UNIT_WEIGHT, 1)
    edge_rates = None
    if block.edges is not None:
        of_edge = jax.vmap(lambda *given: jnp.asarray(model.edge_rate(*given), float), (by_pattern, None))
        edge_rates = jax.vmap(of_edge, (None, 0))(sites._replace(rate_class=jnp.int32(0)), block.edges)
    return TransitionModel(model, chance, target, root, weight, log_choices[0], num_unseen[0], edge_rates)
