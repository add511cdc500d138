"""Copy models compared with the stemma unknown, by stepping-stone sampling (Xie and others 2011)."""

from collections.abc import Mapping
from itertools import pairwise
from typing import TYPE_CHECKING

import jax
import numpy as np
from jaxtyping import Float
from scipy.special import logsumexp

from variorum.errors import InputError
from variorum.inference.sampler import chain, driver
from variorum.inference.stemmata.screening import without_blank_witnesses
from variorum.models.copying.parameters import constrain, starting_point
from variorum.models.likelihood.transitions import build_transitions
from variorum.models.likelihood.validation import ModelOrPriors, ready
from variorum.models.trees.constraints import Constraints
from variorum.texts.collation import Collation
from variorum.texts.sites.coding import Coding, code

if TYPE_CHECKING:
    import pandas as pd

# The likelihood is raised to (i / n) ** this. Most of the change comes at powers near 0.
_CROWDING = 4
_SETTLING_STEPS, _ADAPTATION = 15, 0.2


def compare_models(
    collation: Collation,
    models: Mapping[str, ModelOrPriors],
    *,
    coding: Coding = "events",
    constraints: Constraints | None = None,
    sampling: driver.Sampling | None = None,
    num_powers: int = 32,
    seed: int = 0,
) -> "pd.DataFrame":
    """Rank copy models by their marginal likelihood, with stemmata and parameters summed out.

    `behind` is the log Bayes factor of the best model against each, and `standard_error` that of its own
    estimate, between chains. There are no second exemplars, and no tempering unless `sampling.power` is set.

    Args:
        sampling: Its `draws`, 50 by default, are made by each chain at each of `num_powers`.
    """
    import pandas as pd

    if not models or num_powers < 2 or seed < 0:
        raise InputError(
            "There must be a model to compare and two powers or more, and the seed cannot be negative."
        )
    sites, sampling = code(without_blank_witnesses(collation), coding), sampling or driver.Sampling()
    given = (constraints or Constraints(), sampling.odds, sampling.power or 1)
    laid_out = {name: chain.lay_out(sites, ready(model, sites), *given) for name, model in models.items()}
    if np.ptp([_num_sites(problem) for problem, *_ in laid_out.values()]) > 0.01:
        raise InputError(
            "These models explain different data. Give all a pool, or none, and the same weights of sites."
        )
    rows = {}
    for name, (problem, _, limits) in laid_out.items():
        rng = np.random.default_rng(seed)
        starts = chain.starts(problem, sites, limits, sampling.chains, rng)
        with driver.Chains(problem, starts, sampling, rng) as chains:
            ratios = _log_ratios(chains, num_powers, sampling.draws or 50)
        rows[name] = {
            "log_marginal_likelihood": (logsumexp(ratios, axis=1) - np.log(sampling.chains)).sum(),
            "standard_error": ratios.sum(axis=0).std(ddof=1) / np.sqrt(sampling.chains),
        }
    table = pd.DataFrame.from_dict(rows, orient="index").sort_values(
        "log_marginal_likelihood", ascending=False
    )
    table.insert(1, "behind", table["log_marginal_likelihood"].max() - table["log_marginal_likelihood"])
    return table.rename_axis("model")


@jax.jit
def _num_sites(problem: chain.Problem) -> jax.Array:
    model = constrain(problem.model, starting_point(problem.model))[0]
    return sum(
        (build_transitions(model, block).weight.sum() for block in problem.blocks), jax.numpy.zeros(())
    )


def _log_ratios(chains: driver.Chains, num_powers: int, num_draws: int) -> Float[np.ndarray, "power chain"]:
    """From the posterior down to the prior, log E[likelihood ^ (the last power - this one)] at each."""
    problem, ratios = chains.problem, []
    powers = float(problem.power) * np.linspace(1, 0, num_powers + 1) ** _CROWDING
    chains.warm_up()
    for higher, power in pairwise(powers):
        chains.problem = problem._replace(power=jax.device_put(max(float(power), chain.NO_DATA)))
        chains.advance(1, _SETTLING_STEPS, _ADAPTATION)
        likelihoods = np.asarray(chains.draw(num_draws).draws.log_likelihood, float)
        ratios.append(logsumexp((higher - power) * likelihoods, axis=1) - np.log(num_draws))
    return np.array(ratios)
