"""Wrappers that let the rate of change differ between edges, sites and kinds of variant."""

import dataclasses
from collections.abc import Mapping

import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array

from variorum.errors import InputError
from variorum.models.copying.interface import Parameter, Redraw, Site, require_between
from variorum.models.copying.wrapper import Wrapper
from variorum.texts.collation import Collation
from variorum.texts.sites import Kind, SiteText


class EdgeRates(Wrapper):
    """Careless and careful copyists: each edge has a rate, gamma-distributed with mean 1.

    Args:
        shape: The larger, the more alike the copyists.
    """

    shape: Parameter = 2.0

    def __post_init__(self) -> None:
        require_between("The shape", self.shape, 0)

    @property
    def edge_shape(self) -> Parameter:
        return self.shape


class RateClasses(Wrapper):
    """Hot spots: a share of the sites changes faster than the rest, the mean rate staying 1.

    Args:
        hot_share: The share of sites that are hot.
        heat: How many times faster they change.
    """

    hot_share: Parameter = 0.1
    heat: Parameter = 10.0

    def __post_init__(self) -> None:
        require_between("hot_share", self.hot_share, 0, 1)
        require_between("The heat", self.heat, 0)

    def transition(self, site: Site) -> Redraw:
        inner, hot = jnp.divmod(site.rate_class, 2)
        rate = jnp.where(hot, self.heat, 1) / (1 + self.hot_share * (self.heat - 1))
        return super().transition(site._replace(rate_class=inner)).scaled(rate)

    def root(self, site: Site) -> Array:
        return super().root(site._replace(rate_class=site.rate_class // 2))

    def class_weights(self) -> Array:
        return jnp.outer(self.base.class_weights(), jnp.array([1 - self.hot_share, self.hot_share])).ravel()


class ByKind(Wrapper):
    """A rate and a weight for each kind of variant: word, spelling, punctuation and omission.

    Args:
        rates: Multiplies the chance of a change of that kind; 1 where not given.
        weights: How many times a site of that kind counts; 1 where not given, and 0 ignores the kind.
    """

    rates: Mapping[str, Parameter] = dataclasses.field(default_factory=dict)
    weights: Mapping[str, float] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        if unknown := {*self.rates, *self.weights} - set(_KIND_NAMES):
            raise InputError(f"Unknown kind {min(unknown)!r}. The kinds are {', '.join(_KIND_NAMES)}.")
        for kind, rate in self.rates.items():
            require_between(f"The rate of {kind}", rate, 0)
        for kind, weight in self.weights.items():
            if isinstance(weight, int | float) and not 0 <= weight < np.inf:
                raise InputError(f"The weight of {kind} must be a finite number from 0 up, not {weight}.")
        if all(isinstance(x, int | float) and x == 0 for x in map(self.weights.get, _KIND_NAMES)):
            raise InputError("Every kind has weight 0, which leaves no evidence.")

    def transition(self, site: Site) -> Redraw:
        return super().transition(site).scaled(_of_kind(self.rates, site))

    def site_weight(self, site: Site) -> ArrayLike:
        return self.base.site_weight(site) * _of_kind(self.weights, site)

    def features(self, text: SiteText, collation: Collation) -> dict[str, np.ndarray]:
        return {**self.base.features(text, collation), "kind": np.array(text.kind)}


_KIND_NAMES = tuple(kind.name.lower() for kind in Kind)


def _of_kind(values: Mapping[str, Parameter], site: Site) -> Array:
    return jnp.array([values.get(name, 1.0) for name in _KIND_NAMES], float)[site.features["kind"]]
