"""The base of every model that is built on another."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array

from variorum.models.copying.interface import CopyModel, Edge, Parameter, Redraw, Site
from variorum.models.copying.opening import redraw_of, root_of
from variorum.texts.collation import Collation
from variorum.texts.sites import SiteText


class Delegating(CopyModel):
    """Leaves everything to `base`."""

    knows_unseen = True

    if TYPE_CHECKING:

        @property
        def base(self) -> CopyModel: ...

    def transition(self, site: Site) -> Redraw:
        return redraw_of(self.base, site)

    def on_edge(self, chance: Array, rate: Array) -> Array:
        return self.base.on_edge(chance, rate)

    def root(self, site: Site) -> Array:
        return root_of(self.base, site)

    def edge_rate(self, site: Site, edge: Edge) -> ArrayLike:
        return self.base.edge_rate(site, edge)

    def covariates(self, collation: Collation) -> Mapping[str, Any]:
        return self.base.covariates(collation)

    def features(self, text: SiteText, collation: Collation) -> dict[str, np.ndarray]:
        return self.base.features(text, collation)

    def num_unseen(self, site: Site) -> ArrayLike:
        return self.base.num_unseen(site)

    def log_choices(self, site: Site) -> ArrayLike:
        return self.base.log_choices(site)

    def site_weight(self, site: Site) -> ArrayLike:
        return self.base.site_weight(site)

    def class_weights(self) -> Array:
        return self.base.class_weights()

    def log_prior(self) -> ArrayLike:
        return self.base.log_prior()

    @property
    def has_edge_effects(self) -> bool:
        return type(self).edge_rate is not Delegating.edge_rate or self.base.has_edge_effects

    @property
    def edge_shape(self) -> Parameter | None:
        return self.base.edge_shape

    @property
    def is_open(self) -> bool:
        return self.base.is_open

    @property
    def symmetric(self) -> bool:
        return self.base.symmetric


class Wrapper(Delegating):
    """A model that changes one aspect of `base` and leaves the rest to it, so that wrappers nest."""

    base: CopyModel


class Asymmetric(Wrapper):
    """A model that inherits or claims a symmetry that it does not have."""

    @property
    def symmetric(self) -> bool:
        return False


def layers(model: CopyModel) -> list[CopyModel]:
    """The model, and each that it is built on."""
    return [model, *(layers(model.base) if isinstance(model, Delegating) else ())]
