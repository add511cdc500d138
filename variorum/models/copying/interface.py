"""The interface of a copy model: from parameters to the chance of each change in one copying."""

import dataclasses
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int

from variorum.errors import InputError
from variorum.texts.collation import OMISSION, Collation
from variorum.texts.sites import SiteText

type Parameter = Any
"""A number or array, which is held fixed, or a NumPyro distribution, its prior if it is estimated."""


class Site(NamedTuple):
    """One site as a model sees it. Every array is padded to a common number of states.

    Attributes:
        seen: The states that some witness reads.
        unseen: The one state that stands for all readings that no witness has, in an open model.
        features: What the model's `features` returned, padded with zeros.
        rate_class: Which of the model's classes of sites this is taken to be in.
    """

    seen: Bool[Array, " state"]
    unseen: Bool[Array, " state"]
    features: Mapping[str, Array]
    rate_class: Int[Array, ""]

    @property
    def num_readings(self) -> Int[Array, ""]:
        return self.seen.sum()

    @property
    def exists(self) -> Bool[Array, " state"]:
        return self.seen | self.unseen


class Edge(NamedTuple):
    """One line of a stemma as a model sees it, known by the manuscript at its lower end.

    Attributes:
        node: That manuscript's number: the witnesses in the collation's order, and then the lost.
        covariates: Its entry in each array that the model's `covariates` returned; 0 for a lost one.
    """

    node: Int[Array, ""]
    is_extant: Bool[Array, ""]
    covariates: Mapping[str, Array]


class Redraw(NamedTuple):
    """A copying that keeps the reading or, with probability `chance`, draws one from `target`.

    A `target` of one row is shared by all readings, and then a message costs O(k), not O(k²).
    """

    chance: Float[Array, ""]
    target: Float[Array, "#state state"]

    @classmethod
    def of(cls, transition: "Redraw | Float[Array, 'state state']", site: Site) -> "Redraw":
        """Any transition in this form. Of a matrix only the changes between existing states are read."""
        if isinstance(transition, Redraw):
            return cls(jnp.asarray(transition.chance), jnp.atleast_2d(transition.target))
        same = jnp.eye(len(site.seen))
        changes = jnp.where(site.exists[:, None] & site.exists & (same == 0), transition, 0)
        leaving = changes.sum(axis=1)
        # Half the draws return the old reading, so that a high rate blurs a site and does not flip it.
        chance = jnp.clip(2 * leaving.max(), 1e-12, jnp.maximum(leaving.max(), 1))
        return cls(chance, (changes + same * (chance - leaving)) / chance)

    def matrix(self) -> Float[Array, "state state"]:
        """P(copy reads column | exemplar reads row)."""
        return (1 - self.chance) * jnp.eye(self.target.shape[-1]) + self.chance * self.target

    def scaled(self, rate: ArrayLike) -> "Redraw":
        return self._replace(chance=scale_odds(self.chance, rate))


def scale_odds(chance: Array, rate: ArrayLike) -> Array:
    """Multiply the odds by `rate`: a small chance grows in proportion, and none passes 1.

    A redraw that must change the reading more often than a blind one has a "chance" above 1, and no odds.
    """
    scaled = chance * rate / (1 + jnp.minimum(chance, 0.9) * (rate - 1))
    most = jnp.where(chance > 1, chance, 1)
    # One instruction, where `minimum` takes five to pass on a NaN from either side.
    return jnp.where(scaled > most, most, scaled)


def require_between(name: str, value: Parameter, low: float, high: float = np.inf) -> None:
    """Check a plain number. Priors and tracers pass."""
    if isinstance(value, int | float) and not low < value < high:
        bounds = f"be larger than {low}" if high == np.inf else f"lie between {low} and {high}"
        raise InputError(f"{name} must {bounds}, not {value}.")


def static(**options: Any) -> Any:
    """Declare a field that is a hashable setting, not a parameter."""
    return dataclasses.field(metadata={"static": True}, **options)


def _flatten(model: "CopyModel") -> tuple[list[tuple[Any, Parameter]], tuple]:
    fields = dataclasses.fields(model)
    names = tuple(field.name for field in fields if not field.metadata.get("static"))
    settings = tuple((field.name, getattr(model, field.name)) for field in fields if field.name not in names)
    return [(jax.tree_util.GetAttrKey(name), getattr(model, name)) for name in names], (names, settings)


def _unflatten(cls: type["CopyModel"], layout: tuple, values: Iterable[Parameter]) -> "CopyModel":
    """Passes by the checks on parameters, since JAX puts gradients and axes in their place too."""
    names, settings = layout
    model = object.__new__(cls)
    vars(model).update(settings, **dict(zip(names, values, strict=True)))
    return model


@dataclass_transform(frozen_default=True, field_specifiers=(static, dataclasses.field))
class CopyModel:
    """Subclass this, list the parameters as annotated fields, and write `transition`.

    A subclass becomes a frozen dataclass and a pytree, and inherits the likelihood, its gradients,
    structural EM, the sampler, simulation and the reconstruction of lost texts.
    """

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, eq=False)(cls)
        # Not `register_dataclass`: a class sent to a worker process gets its fields only after this call.
        jax.tree_util.register_pytree_with_keys(cls, _flatten, partial(_unflatten, cls))

    __dataclass_fields__: ClassVar[dict[str, Any]]

    pool: Any = 10.0
    """How many readings a word can take on average, seen or not. Make it a field to estimate it.

    None allows just those that survive. Constant sites then say nothing, so no rate can be estimated.
    """

    knows_unseen: ClassVar[bool] = False
    """Whether `transition` and `root` allow for the unseen state themselves; see `opening`."""

    def transition(self, site: Site) -> "Redraw | Float[Array, 'state state']":
        """P(copy reads column | exemplar reads row) in an average copying. The diagonal is filled in."""
        raise NotImplementedError

    def on_edge(self, chance: Array, rate: Array) -> Array:
        """The chance of a redraw on an edge of this rate, element by element. Rate 0 must give 0."""
        return scale_odds(chance, rate)

    def edge_rate(self, site: Site, edge: Edge) -> ArrayLike:
        """What multiplies the rate of this edge at this site."""
        return 1.0

    def covariates(self, collation: Collation) -> Mapping[str, Any]:
        """Facts about the witnesses for `edge_rate`, each with an entry for every witness."""
        return {}

    def root(self, site: Site) -> Float[Array, " state"]:
        """The distribution of the archetype's reading."""
        readings = site.seen + site.unseen * self.num_unseen(site)
        return readings / readings.sum()

    def features(self, text: SiteText, collation: Collation) -> dict[str, np.ndarray]:
        """Facts about a site for `transition`, each a scalar or one value per reading or pair of readings.

        This runs once per site, outside JAX. Sites are merged only where their features agree.
        """
        return {"kind": np.array(text.kind), "omitted": np.array([x == OMISSION for x in text.readings])}

    def num_unseen(self, site: Site) -> ArrayLike:
        """How many readings the unseen state stands for, in an open model."""
        return 0.0 if self.pool is None else _capped(self.pool) - jnp.minimum(site.num_readings, 2)

    def log_choices(self, site: Site) -> ArrayLike:
        """In an open model, the log of the number of ways to pick the seen readings from all possible.

        A word starts with `pool` readings, and each that arises after the second adds one. So the j-th
        reading is new with the chance (pool - 2) / (pool + j - 4), and this factor turns the probability
        of k given readings into that of any k.
        """
        if self.pool is None:
            return 0.0
        pool, count, rank = _capped(self.pool), site.num_readings, jnp.arange(len(site.seen))
        size = pool + jnp.maximum(count - 2, 0)
        novelty = jnp.log((pool - 2 + 1e-6) / (pool + jnp.maximum(rank, 2) - 3))
        return (
            jnp.log(size) + (count - 1) * jnp.log(size - 1) + (novelty * ((rank >= 2) & (rank < count))).sum()
        )

    def site_weight(self, site: Site) -> ArrayLike:
        """How many times the site counts."""
        return 1.0

    def class_weights(self) -> Float[Array, " rate_class"]:
        """The share of sites in each class; classes are summed out."""
        return jnp.ones(1)

    def log_prior(self) -> ArrayLike:
        """The log density of whatever prior ties the parameters together."""
        return 0.0

    @property
    def has_edge_effects(self) -> bool:
        return type(self).edge_rate is not CopyModel.edge_rate

    @property
    def edge_shape(self) -> Parameter | None:
        """The shape of the gamma distribution of edge rates, or None if all edges are alike."""
        return None

    @property
    def is_open(self) -> bool:
        """Whether a copyist can write a reading that no witness preserves."""
        return self.pool is not None

    @property
    def symmetric(self) -> bool:
        """Whether the likelihood is the same wherever the root is. A fit tests that claim."""
        return False

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)


def _capped(pool: Array) -> Array:
    """Readings seen only in ambiguous cells reward a larger pool, which would grow until it overflows."""
    return jnp.minimum(pool, 10_000)
