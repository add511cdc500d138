"""A copy model whose priors are written as a NumPyro function, so that one may depend on another."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpyro.infer import init_to_median

from variorum.errors import InputError
from variorum.models.copying.interface import CopyModel, Parameter, static
from variorum.models.copying.parameters import is_prior, priors, with_values
from variorum.models.copying.wrapper import Delegating
from variorum.runtime.mended_numpyro import distributions, numpyro
from variorum.texts.collation import Collation
from variorum.texts.sites import SiteText

NODE_PLATE = "manuscript"


@dataclass(frozen=True, eq=False)
class Priors:
    """A NumPyro function that draws parameters and returns a copy model, and labels for its plates.

    If the function takes an argument, that is a plate over the manuscripts, for `Edge.node` to index.
    """

    function: Callable[..., CopyModel]
    coords: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, given: "Priors | Callable[..., CopyModel]") -> "Priors":
        return given if isinstance(given, Priors) else cls(given)

    def call(self, num_nodes: int) -> CopyModel:
        needed = [x for x in inspect.signature(self.function).parameters.values() if x.default is x.empty]
        model = self.function(numpyro.plate(NODE_PLATE, num_nodes)) if needed else self.function()
        if not isinstance(model, CopyModel) or priors(model):
            raise InputError(
                "A function given as the model must return a copy model, with a value for every parameter."
                " Draw each with numpyro.sample. For a class, pass an instance."
            )
        return model


def sample_model(model: CopyModel | Priors | Callable[..., CopyModel], num_nodes: int) -> CopyModel:
    """The model with a NumPyro sample site for each of its priors."""
    if not isinstance(model, CopyModel):
        return Priors.of(model).call(num_nodes)
    return with_values(model, {name: numpyro.sample(name, prior) for name, prior in priors(model).items()})


class _Sampled(distributions.ImproperUniform):
    """Stands for a sample site, whose density `Hierarchy.log_prior` gives."""

    pytree_data_fields = ("start",)

    def __init__(self, support: Any, start: Array) -> None:
        self.start = start
        shape = jnp.shape(start)
        super().__init__(
            support, shape[: len(shape) - support.event_dim], shape[len(shape) - support.event_dim :]
        )

    @property
    def mean(self) -> Array:
        return self.start


@dataclass(frozen=True, eq=False)
class _Layout:
    """What does not depend on the parameters' values. `example` is the model at some of them."""

    priors: Priors
    num_nodes: int
    example: CopyModel
    dims: Mapping[str, list[str]]
    coords: Mapping[str, list[Any]]


class Hierarchy(Delegating):
    """`Priors` as a copy model, whose parameters are the function's sample sites."""

    sampled: Mapping[str, Parameter]
    layout: _Layout = static()

    @classmethod
    def of(cls, given: Priors, nodes: Sequence[str]) -> "Hierarchy":
        """`nodes` label the plate over the manuscripts."""
        handlers, examples = numpyro.handlers, []
        seeded = handlers.seed(lambda: examples.append(given.call(len(nodes))), 0)
        with handlers.block():
            trace = handlers.trace(handlers.substitute(seeded, substitute_fn=init_to_median)).get_trace()
        sites = {name: x for name, x in trace.items() if x["type"] == "sample" and not x["is_observed"]}
        if discrete := [name for name, site in sites.items() if site["fn"].is_discrete]:
            raise InputError(f"{discrete[0]} is discrete. Sum over it with `class_weights` instead.")
        dims = {name: _dims(name, site) for name, site in sites.items()}
        sizes = {
            x: n for name in sites for x, n in zip(dims[name], jnp.shape(sites[name]["value"]), strict=True)
        }
        coords = {
            dim: list(labels) for dim, labels in {NODE_PLATE: nodes, **given.coords}.items() if dim in sizes
        }
        if wrong := [dim for dim in given.coords if len(given.coords[dim]) != sizes.get(dim)]:
            raise InputError(f"The labels for {wrong[0]} fit no dimension of that name. There are {sizes}.")
        free = {name: _Sampled(site["fn"].support, site["value"]) for name, site in sites.items()}
        return cls(free, _Layout(given, len(nodes), examples[0], dims, coords))

    def _run(self) -> CopyModel:
        return numpyro.handlers.substitute(self.layout.priors.call, dict(self.sampled))(self.layout.num_nodes)

    @property
    def base(self) -> CopyModel:  # type: ignore[override]
        if any(map(is_prior, self.sampled.values())):
            return self.layout.example
        with numpyro.handlers.block():
            return self._run()

    def log_prior(self) -> Array:
        with numpyro.handlers.block():
            sites = [
                x for x in numpyro.handlers.trace(self._run).get_trace().values() if x["type"] == "sample"
            ]
        # A support may move with another parameter.
        densities = (
            jnp.where(x["fn"].support(x["value"]), x["fn"].log_prob(x["value"]), -jnp.inf) for x in sites
        )
        return sum((density.sum() for density in densities), jnp.zeros(()))

    def features(self, text: SiteText, collation: Collation) -> dict[str, np.ndarray]:
        return self.layout.example.features(text, collation)


def _dims(name: str, site: Mapping[str, Any]) -> list[str]:
    """The plates' names, and made-up ones for other axes."""
    ndim = jnp.ndim(site["value"])
    plates = {ndim - site["fn"].event_dim + frame.dim: frame.name for frame in site["cond_indep_stack"]}
    return [plates.get(axis, f"{name}_dim_{axis}") for axis in range(ndim)]
