"""The parameters of a copy model that are estimated: those whose value is a prior."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from variorum.models.copying.interface import CopyModel

type Values = Mapping[str, Any]


def is_prior(value: Any) -> bool:
    return hasattr(value, "log_prob")


def _named_leaves(model: CopyModel) -> dict[str, Any]:
    """Leaves by field name, or by their whole path where two fields share a name."""
    leaves = jax.tree.leaves_with_path(model, is_leaf=is_prior)
    paths = [jax.tree_util.keystr(path, simple=True, separator=".") for path, _ in leaves]
    names = [path.replace("base.", "").removeprefix("sampled.").replace(".", "_") for path in paths]
    uses = Counter(names)
    return {
        name if uses[name] == 1 else path: leaf
        for name, path, (_, leaf) in zip(names, paths, leaves, strict=True)
    }


def priors(model: CopyModel) -> dict[str, Any]:
    return {name: leaf for name, leaf in _named_leaves(model).items() if is_prior(leaf)}


def edge_rates_name(model: CopyModel) -> str:
    """What results call the edges' rates."""
    return "edge_rate" if "rate" in priors(model) else "rate"


def with_values(model: CopyModel, values: Values) -> CopyModel:
    """The model with each named parameter set to its value."""
    leaves = [values.get(name, leaf) for name, leaf in _named_leaves(model).items()]
    return jax.tree.unflatten(jax.tree.structure(model, is_leaf=is_prior), leaves)


def parameter_values(model: CopyModel) -> dict[str, Any]:
    return _named_leaves(model)


def _bijection(prior: Any) -> Any:
    from variorum.runtime.mended_numpyro import distributions

    return distributions.biject_to(prior.support)


def starting_point(model: CopyModel) -> Values:
    """Each prior's mean in unconstrained space, or the origin where it has none."""
    point = {}
    for name, prior in priors(model).items():
        bijection = _bijection(prior)
        try:
            centre = bijection.inv(prior.mean)
        except NotImplementedError:
            centre = jnp.zeros(bijection.inverse_shape(prior.shape()))
        point[name] = jnp.where(jnp.isfinite(centre), centre, 0).astype(float)
    return point


def constrain(model: CopyModel, point: Values) -> tuple[CopyModel, Float[Array, ""]]:
    """The model at an unconstrained point, and the log prior density of that point."""
    values, log_density = {}, jnp.zeros(())
    for name, prior in priors(model).items():
        bijection = _bijection(prior)
        values[name] = bijection(point[name])
        log_density += prior.log_prob(values[name]).sum()
        log_density += bijection.log_abs_det_jacobian(point[name], values[name]).sum()
    model = with_values(model, values)
    return model, log_density + model.log_prior()


def unconstrain(model: CopyModel, values: Values) -> Values:
    return {name: _bijection(prior).inv(values[name]) for name, prior in priors(model).items()}


def at_median(model: CopyModel, draws: Values) -> CopyModel:
    """The model at the median of draws with axes (chain, draw).

    Where a support ties a parameter's entries together, as a simplex does, it is the draw nearest to that.
    """
    values = {}
    for name, prior in priors(model).items():
        rows = np.reshape(draws[name], (-1, *prior.shape()))
        values[name] = np.median(rows, axis=0)
        if prior.support.event_dim and not np.all(prior.support(values[name])):
            values[name] = rows[np.abs(rows - values[name]).reshape(len(rows), -1).sum(axis=1).argmin()]
    return with_values(model, values)


def edge_rate_prior(model: CopyModel) -> Callable[[Array], Array]:
    """The prior log density of each edge's rate: gamma with mean 1, or nothing if edges are alike.

    Call this outside a loop: `lgamma` is a library call, which keeps a loop from being compiled whole.
    """
    shape = model.edge_shape
    if shape is None:
        return jnp.zeros_like
    normaliser = shape * jnp.log(shape) - jax.lax.lgamma(shape * 1.0)
    return lambda rates: normaliser + (shape - 1) * jnp.log(rates) - shape * rates
