"""Readings that no witness preserves, added to a model that speaks only of those that survive."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from variorum.models.copying.interface import CopyModel, Redraw, Site


def _needs_opening(model: CopyModel) -> bool:
    return model.is_open and not model.knows_unseen and type(model).num_unseen is CopyModel.num_unseen


def redraw_of(model: CopyModel, site: Site) -> Redraw:
    """The model's transition, with changes to unseen readings where it is open and has not added them.

    A matrix is taken to hold the chance of each change were there no other, and that is shared out among
    the whole pool. A target of one row divides the share of the seen readings.
    """
    if not _needs_opening(model):
        return Redraw.of(model.transition(site), site)
    blank = jnp.zeros_like(site.unseen)
    own = model.transition(site._replace(unseen=blank))
    if isinstance(own, Redraw) and len((own := Redraw.of(own, site)).target) == 1:
        return own._replace(target=_with_unseen(own.target, model, site))

    def changes(seen: Array) -> Array:
        among = site._replace(seen=seen, unseen=blank)
        return Redraw.of(model.transition(among), among).matrix()

    # A model may itself divide by the number of readings, which shows in the first pair taken alone.
    among_all, alone = changes(site.exists), changes(jnp.arange(len(blank)) < 2)
    scale = (alone[0, 1] + alone[1, 0] + 1e-20) / (among_all[0, 1] + among_all[1, 0] + 1e-20)
    readings = site.seen + site.unseen * model.num_unseen(site)
    return Redraw.of(among_all * scale * readings / (readings.sum() - 1), site)


def root_of(model: CopyModel, site: Site) -> Float[Array, " state"]:
    """The model's root, likewise."""
    if not _needs_opening(model):
        return model.root(site)
    return _with_unseen(model.root(site._replace(unseen=jnp.zeros_like(site.unseen))), model, site)


def _with_unseen(over_seen: Array, model: CopyModel, site: Site) -> Array:
    num_unseen = model.num_unseen(site)
    return (over_seen * site.num_readings + site.unseen * num_unseen) / (site.num_readings + num_unseen)
