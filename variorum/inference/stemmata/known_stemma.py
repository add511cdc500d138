"""A copy model's parameters on a stemma that is taken as known: the best values, or their posterior."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, Int

from variorum.errors import InputError
from variorum.formats.netcdf import groups_to_datatree
from variorum.inference.ascent import ascend
from variorum.inference.contamination.claims import with_claims
from variorum.inference.contamination.given import trace_given
from variorum.inference.summaries.assembly import Estimate, assemble, labels_of
from variorum.inference.summaries.checks import model_checks
from variorum.inference.summaries.stemma_fit import StemmaFit
from variorum.inference.summaries.storage import posterior_variables, unit_coordinates
from variorum.models.copying.interface import CopyModel
from variorum.models.copying.parameters import (
    constrain,
    edge_rate_prior,
    edge_rates_name,
    parameter_values,
    priors,
    starting_point,
)
from variorum.models.likelihood.evaluate import lay_out, total_log_likelihood
from variorum.models.likelihood.network import dashed_edges_of
from variorum.models.likelihood.patterns import Block, Patterns
from variorum.models.likelihood.validation import ModelOrPriors, ready
from variorum.models.trees.constraints import Constraints
from variorum.models.trees.tree import Tree, edge_rows, parents_of
from variorum.runtime.compiling import compiled
from variorum.runtime.workers import in_threads
from variorum.texts.collation import Collation
from variorum.texts.sites.coding import Coding, code
from variorum.texts.stemma import Stemma

if TYPE_CHECKING:
    import xarray as xr

_ASCENT_STEPS, _SVI_STEPS = 150, 1000


class _Problem(NamedTuple):
    """A point is one vector: the unconstrained parameters, then the log rate above each of `copies`."""

    model: CopyModel
    blocks: tuple[Block, ...]
    tree: Tree
    copies: Int[Array, " copy"]

    def start(self) -> Float[Array, " coordinate"]:
        return jnp.append(ravel_pytree(starting_point(self.model))[0], jnp.zeros(len(self.copies)))

    def at(self, point: Array) -> tuple[CopyModel, Tree, Array]:
        """The model and the tree at a point, and its log prior density."""
        flat, unflatten = ravel_pytree(starting_point(self.model))
        model, log_prior = constrain(self.model, unflatten(point[: len(flat)]))
        log_rates = point[len(flat) :]
        log_prior += (edge_rate_prior(model)(jnp.exp(log_rates)) + log_rates).sum()
        tree = self.tree._replace(rates=self.tree.rates.at[self.copies].set(jnp.exp(log_rates)))
        return model, tree, log_prior

    def log_posterior(self, point: Array) -> Float[Array, ""]:
        model, tree, log_prior = self.at(point)
        return total_log_likelihood(model, self.blocks, tree) + log_prior


def _prepare(
    collation: Collation, stemma: Stemma, model: ModelOrPriors, coding: Coding
) -> tuple[_Problem, Patterns, list[str]]:
    sites = code(collation, coding)
    model = ready(model, sites, parents_of(stemma, collation.witnesses)[1])
    patterns, tree, names = lay_out(sites, stemma, model)
    copies = np.flatnonzero((tree.on_host() >= 0) & (model.edge_shape is not None))
    return _Problem(model, patterns.blocks, tree, jnp.asarray(copies)), patterns, names


def _mode(problem: _Problem) -> Array:
    return ascend(jax.value_and_grad(problem.log_posterior), problem.start(), _ASCENT_STEPS)


_at_mode = compiled(lambda problem: problem.at(_mode(problem))[:2])


def _best_estimate(problem: _Problem) -> Estimate:
    model, tree = problem.model, problem.tree
    if priors(model) or len(problem.copies):
        # Rates for the padding change nothing, and let stemmata of any size share compiled code.
        nodes = jnp.arange(len(tree.rates) if len(problem.copies) else 0)
        model, tree = jax.device_get(_at_mode(problem._replace(copies=nodes)))
    parents = tree.on_host()
    return Estimate(parents, np.where(parents < 0, 1, np.asarray(tree.rates)[: len(parents)]), model)


def _traced(problem: _Problem, patterns: Patterns, dashed: list[tuple[int, int]]) -> Patterns:
    """The patterns without the readings that came along dashed edges, which would inflate the rates."""
    return trace_given(patterns, _best_estimate(problem), dashed)[1] if dashed else patterns


def fit_parameters(
    collation: Collation, stemma: Stemma, model: ModelOrPriors, *, coding: Coding = "events"
) -> StemmaFit:
    """Keep the stemma, and set each parameter that has a prior, and each edge's rate, to its posterior mode.

    The fit has the reconstructed texts and the evidence for each edge, like that of `infer_stemma`.
    Its `contamination` says where each dashed edge was followed.
    """
    problem, patterns, names = _prepare(collation, stemma, model, coding)
    dashed = dashed_edges_of(stemma, problem.tree.on_host(), names)
    estimate = _best_estimate(problem._replace(blocks=_traced(problem, patterns, dashed).blocks))
    claims = trace_given(patterns, estimate, dashed)[0] if dashed else []
    estimate = estimate._replace(dashed=tuple(claim.dashed_edge(patterns.sites) for claim in claims))
    fit = assemble(patterns.sites, "given", estimate, Constraints(use_dates=False), (), {"coding": coding})
    parents = estimate.parents
    roots = fit.root_probabilities
    if roots is None and stemma.rooted:
        roots = {name: float(parent < 0) for name, parent in zip(names, parents, strict=True)}
    fit = replace(
        fit,
        stemma=replace(fit.stemma, names=tuple(names), rooted=stemma.rooted, arrows=None),
        rates=dict(zip(names, fit.rates.values(), strict=True)),
        root_probabilities=roots and dict(zip(names, roots.values(), strict=True)),
    )
    return with_claims(fit, claims, patterns.sites)


@partial(compiled, static=("engine", "num_chains", "num_draws"))
def _draw(
    seed: Array, chain: Array, problem: _Problem, engine: str, num_chains: int, num_draws: int
) -> tuple[Any, ...]:
    """One chain of NUTS, or all of SVI's. The data are arguments, so like collations share the code."""
    import optax
    from numpyro.infer import MCMC, NUTS, SVI, Trace_ELBO, autoguide, init_to_value

    from variorum.runtime.mended_numpyro import numpyro

    mode = _mode(problem)
    keys = jax.random.split(jax.random.key(seed), num_chains + 1)

    def run_chain(key: Array) -> tuple[Array, Array]:
        kernel = NUTS(potential_fn=lambda point: -problem.log_posterior(point))
        mcmc = MCMC(kernel, num_warmup=max(num_draws // 2, 150), num_samples=num_draws, progress_bar=False)
        start_key, key = jax.random.split(key)
        mcmc.run(key, init_params=mode + 0.3 * jax.random.normal(start_key, mode.shape))
        return mcmc.get_samples(), mcmc.get_extra_fields()["diverging"]

    def density() -> None:
        flat = numpyro.distributions.Normal(mode).to_event(1).mask(False)
        numpyro.factor("posterior", problem.log_posterior(numpyro.sample("point", flat)))

    if engine == "nuts":
        points, diverging = (x[None] for x in run_chain(keys[1 + chain]))
    else:
        guide = autoguide.AutoMultivariateNormal(density, init_loc_fn=init_to_value(values={"point": mode}))
        svi = SVI(density, guide, optax.adam(optax.cosine_decay_schedule(0.03, _SVI_STEPS)), Trace_ELBO())
        fitted = svi.run(keys[0], _SVI_STEPS, progress_bar=False).params
        points, diverging = guide.get_posterior(fitted).sample(keys[1], (num_chains, num_draws)), None

    def values_at(point: Array) -> tuple[dict[str, Array], Array]:
        model, tree, _ = problem.at(point)
        return {name: parameter_values(model)[name] for name in priors(problem.model)}, tree.rates

    return *jax.vmap(jax.vmap(values_at))(points), diverging


def sample_parameters(
    collation: Collation,
    stemma: Stemma,
    model: ModelOrPriors,
    *,
    engine: Literal["nuts", "svi"] = "nuts",
    coding: Coding = "events",
    num_chains: int = 2,
    num_draws: int = 500,
    seed: int = 0,
    checks: bool = True,
) -> "xr.DataTree":
    """The posterior of each parameter that has a prior, and of each edge's `rate`, ready for ArviZ.

    Readings that came along a dashed edge are set aside. `stemma_model` sums over them instead.

    Args:
        engine: "svi" fits a multivariate normal; its chains are independent draws from that.
        checks: Whether to add the log likelihood of each unit and replicated data.
    """
    if num_chains < 1 or num_draws < 1 or seed < 0:
        raise InputError("There must be at least one chain and one draw, and the seed cannot be negative.")
    if engine not in ("nuts", "svi"):
        raise InputError(f"Unknown engine {engine!r}. Choose nuts or svi.")
    problem, patterns, names = _prepare(collation, stemma, model, coding)
    if not priors(model := problem.model) and model.edge_shape is None:
        raise InputError("Nothing to estimate. Give a parameter a prior, as in Uniform(alpha=Beta(1, 10)).")
    patterns = _traced(problem, patterns, dashed_edges_of(stemma, problem.tree.on_host(), names))
    problem = problem._replace(blocks=patterns.blocks)
    draw = partial(_draw, seed, problem=problem, engine=engine, num_chains=num_chains, num_draws=num_draws)
    runs = in_threads(lambda chain: jax.device_get(draw(chain)), range(num_chains if engine == "nuts" else 1))
    values, rates, diverging = jax.tree.map(lambda *parts: np.concatenate(parts), *runs)
    parents = problem.tree.on_host()
    edges, all_rates = edge_rows(parents), list(rates.reshape(-1, rates.shape[-1])[:, : len(parents)])
    rate_name, labels = edge_rates_name(model), labels_of(model)
    posterior = values | ({rate_name: rates[..., edges[:, 1]]} if len(problem.copies) else {})
    groups = {"posterior": posterior_variables(posterior, {**labels["dims"], rate_name: ["edge"]})}
    if checks:
        trees = [parents] * len(all_rates)
        groups |= model_checks(patterns, model, values, trees, all_rates, num_chains, seed)
    if diverging is not None:
        groups["sample_stats"] = posterior_variables({"diverging": diverging})
    coords = {"edge": [f"{names[a]} -> {names[b]}" for a, b in edges], "unit": unit_coordinates(collation)}
    return groups_to_datatree(
        groups, {"model": "copying", "engine": engine}, coords=labels["coords"] | coords
    )
