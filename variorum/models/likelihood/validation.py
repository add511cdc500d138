"""Before a user's copy model is used: whether it gives probabilities, and whether it has a direction."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from variorum.errors import InputError
from variorum.models.copying.interface import CopyModel, Redraw, Site
from variorum.models.copying.parameters import constrain, parameter_values, starting_point
from variorum.models.copying.wrapper import Asymmetric, layers
from variorum.models.likelihood.patterns import Block, Patterns, build_patterns
from variorum.models.likelihood.transitions import TransitionModel, build_transitions
from variorum.runtime.source import package_of
from variorum.texts.sites import Sites

type ModelOrPriors = CopyModel | Callable[..., CopyModel] | Any
"""A copy model, a NumPyro function that returns one, or `Priors`."""

_TOLERANCE = 1e-4
# Results use these names for something else.
_RESERVED = {
    "readings",
    "num_lost",
    "total_log_likelihood",
    "base_alpha",
    "edge_rate",
    "dashed_share",
    "chain",
    "draw",
}


def as_copy_model(model: ModelOrPriors, nodes: Sequence[str]) -> CopyModel:
    if isinstance(model, CopyModel):
        return model
    from variorum.models.copying.hierarchy import Hierarchy, Priors

    if isinstance(model, type) or not (callable(model) or isinstance(model, Priors)):
        raise InputError(
            f"The model must be a copy model, as in Uniform(0.05), or a function; not {model!r}."
        )
    return Hierarchy.of(Priors.of(model), nodes)


def ready(model: ModelOrPriors, sites: Sites, nodes: Sequence[str] = ()) -> CopyModel:
    """The model as a fit needs it, or an error. `nodes` are those of the stemma, if that is known."""
    witnesses = sites.collation.witnesses
    model = as_copy_model(model, nodes or [*witnesses, *(f"lost {x + 1}" for x in range(len(witnesses)))])
    if is_built_in(model):
        return model
    patterns = build_patterns(sites, model, len(witnesses) + 1)
    check(model, patterns)
    return Asymmetric(model) if model.symmetric and not _is_reversible(model, patterns) else model


def is_built_in(model: CopyModel) -> bool:
    return all(
        package_of(type(layer)) == "variorum" and not hasattr(layer, "layout") for layer in layers(model)
    )


def check(model: CopyModel, patterns: Patterns) -> None:
    """Shapes are always checked, and values unless they are being traced."""
    if is_built_in(model):
        return
    if taken := _RESERVED & set(parameter_values(model)):
        raise InputError(f"Results have a variable named {min(taken)} already. Rename that parameter.")
    model = constrain(model, starting_point(model))[0]
    for block in patterns.blocks:
        _check_shapes(model, block)
        transitions = _evaluated(model, block)
        if not isinstance(transitions.root, jax.core.Tracer):
            _check_values(type(model).__name__, *jax.device_get((transitions, block)))


@jax.jit
def _evaluated(model: CopyModel, block: Block) -> TransitionModel:
    return build_transitions(model, block._replace(counts=jnp.ones_like(block.counts)))


def _check_shapes(model: CopyModel, block: Block) -> None:
    from variorum.runtime.mended_numpyro import numpyro

    def refuse(site: dict[str, Any]) -> None:
        if site["type"] == "sample":
            raise InputError(
                f"numpyro.sample({site['name']!r}) cannot stand in a copy model's methods. Make it a field"
                " whose value is its prior, or draw it in a function that returns the model."
            )

    width, features = block.width, {name: values[..., 0] for name, values in block.features.items()}
    site = Site(block.seen[:, 0], block.unseen[:, 0], features, jnp.int32(0))
    for layer in reversed(layers(model)):
        name = type(layer).__name__
        with numpyro.handlers.substitute(substitute_fn=refuse):
            transition, root, weight, _ = jax.eval_shape(
                lambda x=layer: (x.transition(site), x.root(site), x.site_weight(site), x.class_weights())
            )
        if isinstance(transition, Redraw):
            fits = not transition.chance.shape and transition.target.shape in (
                (width,),
                (1, width),
                (width, width),
            )
        else:
            fits = getattr(transition, "shape", None) in (
                (),
                (width,),
                (1, width),
                (width, 1),
                (width, width),
            )
        if not fits:
            raise InputError(
                f"{name}.transition must return a square matrix with a row for each entry of site.seen, or"
                " Redraw(chance, target) with one number and such a row or matrix. Arrays are padded, so take"
                " sizes from len(site.seen)."
            )
        if getattr(root, "shape", None) != (width,) or weight.shape:
            raise InputError(
                f"{name}.root must have the shape of site.seen, and site_weight must be one number."
            )


def _check_values(name: str, transitions: TransitionModel, block: Block) -> None:
    used = np.s_[..., : int(block.num_used)]
    exists = np.asarray(block.seen | block.unseen)[used]
    chance, target, root = (np.asarray(x)[used] for x in transitions[1:4])
    rows = exists if target.shape[1] > 1 else np.ones_like(exists[:1])
    matrix = _matrices(chance, target) * exists[:, None] * exists
    rates = np.ones(1) if transitions.edge_rates is None else np.asarray(transitions.edge_rates)[used]
    faults = {
        "transition gives NaN or infinity. Padded states and readings that never vary have features of 0;"
        " guard any division or logarithm with jnp.where.": not np.isfinite(matrix).all(),
        "transition gives a negative chance, or changes of one reading that add up to more than 1.": (
            (matrix < -_TOLERANCE).any() or (target * exists * rows[:, None] < -_TOLERANCE).any()
        ),
        "transition has a target whose rows do not add up to 1 over the states that exist. Multiply it by"
        " site.seen, and divide by its sum.": (
            abs((target * exists).sum(axis=2) - 1) * rows > _TOLERANCE
        ).any(),
        "root must be probabilities that add up to 1 over site.seen, and so must class_weights.": not (
            (abs((root * exists).sum(axis=(0, 1)) - 1) < _TOLERANCE).all() and (root >= 0).all()
        ),
        "site_weight must be finite and not negative.": not _is_rate(np.asarray(transitions.weight)[used]),
        "edge_rate must be finite and not negative; a lost manuscript's covariates are 0.": not _is_rate(
            rates
        ),
    }
    for fault, applies in faults.items():
        if applies:
            raise InputError(f"{name}.{fault}")


def _is_rate(values: np.ndarray) -> bool:
    return bool(((values >= 0) & (values < np.inf)).all())


def _matrices(chance: Any, target: Any) -> np.ndarray:
    """With axes (class, exemplar's reading, copy's reading, pattern)."""
    return (1 - chance[:, None]) * np.eye(target.shape[2])[:, :, None] + chance[:, None] * target


def _is_reversible(model: CopyModel, patterns: Patterns) -> bool:
    """Whether root(x) P(y | x) = root(y) P(x | y), away from the priors' means, which may be special."""
    rng = np.random.default_rng(0)
    point = jax.tree.map(lambda x: x + rng.uniform(-0.5, 0.5, x.shape), starting_point(model))
    for block in patterns.blocks:
        transitions = jax.device_get(_evaluated(constrain(model, point)[0], block))
        flows = transitions.root[:, :, None] * _matrices(transitions.chance, transitions.target)
        exists = np.asarray(block.seen | block.unseen)
        flows = (flows * exists[:, None] * exists)[..., : int(block.num_used)]
        if not np.allclose(flows, flows.swapaxes(1, 2), rtol=1e-3, atol=1e-10):
            return False
    return True
