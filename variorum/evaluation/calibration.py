"""Simulation-based calibration of a copy model's posterior (Talts and others 2018)."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from variorum.errors import InputError
from variorum.inference.sampler import chain, driver
from variorum.inference.stemmata.known_stemma import sample_parameters
from variorum.models.copying.hierarchy import sample_model
from variorum.models.copying.interface import CopyModel
from variorum.models.copying.scribal import scribal_model
from variorum.models.copying.uniform import Uniform
from variorum.models.likelihood.patterns import build_patterns, round_up
from variorum.models.likelihood.validation import ModelOrPriors, ready
from variorum.models.trees.tree import stemma_of
from variorum.runtime.mended_numpyro import numpyro
from variorum.runtime.workers import parallel_map
from variorum.simulation.traditions import simulate_tradition
from variorum.texts.collation import Collation
from variorum.texts.sites.coding import code
from variorum.texts.stemma import Stemma

if TYPE_CHECKING:
    import pandas as pd

_PRIOR_STEPS, _THINNING = 200, 4


def calibrate(
    model: ModelOrPriors = None,
    stemma: Stemma | None = None,
    *,
    num_witnesses: int = 6,
    num_words: int = 200,
    runs: int = 100,
    num_draws: int = 200,
    seed: int = 0,
    jobs: int | None = 1,
) -> "pd.DataFrame":
    """Draw parameters from the prior and a tradition from the model, fit it, and see where the truth ranks.

    The fits are untempered, in the "verbatim" coding. Where model and sampler are right, each
    parameter's ranks are uniform: `p_value` tests that, and `coverage` is that of the 90% interval.
    `attrs["ranks"]` has the share of draws below the truth in each run.

    Args:
        stemma: Is taken as known, and NUTS is used. None draws one from the prior, and samples it too.
        num_draws: For each of two chains.
    """
    import pandas as pd
    from scipy.stats import kstest

    if runs < 2 or num_witnesses < 2 or seed < 0:
        raise InputError("There must be two runs and two witnesses or more, and the seed cannot be negative.")
    trial = partial(_trial, model or scribal_model(), stemma, num_witnesses, num_words, num_draws)
    ranks = pd.DataFrame(
        parallel_map(trial, np.random.default_rng(seed).integers(2**31, size=runs).tolist(), jobs=jobs)
    )
    table = pd.DataFrame(
        {
            "p_value": ranks.apply(lambda x: kstest(x, "uniform").pvalue),
            "coverage": ((ranks > 0.05) & (ranks < 0.95)).mean(),
            "mean_rank": ranks.mean(),
        }
    )
    table.attrs["ranks"] = ranks.to_dict("list")
    return table.rename_axis("parameter")


def _trial(
    model: ModelOrPriors, known: Stemma | None, num_witnesses: int, num_words: int, num_draws: int, seed: int
) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    num_nodes = len(known.names) if known else 2 * num_witnesses
    true_model, truth = _from_prior(model, num_nodes, seed)
    if not true_model.is_open:
        raise InputError(
            "A closed model does not say which sites vary, so it cannot be calibrated. Give it a pool."
        )
    stemma = known or _stemma_from_prior(num_witnesses, rng)
    collation = simulate_tradition(stemma=stemma, model=true_model, num_words=num_words, seed=seed).collation
    if known:
        options: dict[str, Any] = {"coding": "verbatim", "num_draws": num_draws, "checks": False}
        posterior = sample_parameters(collation, known, model, seed=seed, **options).posterior
        draws = {name: posterior[name].values for name in truth}
    else:
        with _chains(collation, model, 1, rng) as chains:
            chains.warm_up()
            draws = dict(chains.draw(num_draws, _THINNING).draws.values)
    # The rank is spread over its step, so that it is uniform even with few draws.
    return {
        name + (str(list(index)) if index else ""): (count + rng.random()) / (2 * num_draws + 1)
        for name, value in truth.items()
        for index, count in np.ndenumerate((draws[name] < np.asarray(value)).sum(axis=(0, 1)))
    }


def _from_prior(model: ModelOrPriors, num_nodes: int, seed: int) -> tuple[CopyModel, dict[str, Any]]:
    with numpyro.handlers.trace() as sites, numpyro.handlers.seed(rng_seed=seed):
        drawn = sample_model(model, num_nodes)
    values = {name: x["value"] for name, x in sites.items() if x["type"] == "sample" and not x["is_observed"]}
    if not values:
        raise InputError("Nothing to calibrate. Give a parameter a prior, as in Uniform(alpha=Beta(1, 10)).")
    return drawn, values


def _shapes(needs: np.ndarray) -> list[tuple[int, int]]:
    """Few sizes, so that most runs share one program."""
    return [(round_up(int(needs.max()), 8, 1), round_up(len(needs), 128, 1))]


def _chains(
    collation: Collation, model: ModelOrPriors, power: float, rng: np.random.Generator
) -> driver.Chains:
    sites, count = code(collation, "verbatim"), collation.num_witnesses
    model = ready(model, sites)
    patterns = build_patterns(sites, model, chain.capacity(count), shapes=_shapes)
    problem = chain.prepare(patterns, model, None, odds=chain.USUAL_ODDS, power=power)
    return driver.Chains(problem, chain.starts(problem, sites, None, 2, rng), driver.Sampling(chains=2), rng)


def _stemma_from_prior(num_witnesses: int, rng: np.random.Generator) -> Stemma:
    """By the sampler itself, with no data."""
    sigla = [f"W{number + 1}" for number in range(num_witnesses)]
    with _chains(
        Collation.from_rows(sigla, [["a"] * num_witnesses]), Uniform(pool=3.0), chain.NO_DATA, rng
    ) as chains:
        return stemma_of(chains.advance(1, _PRIOR_STEPS).trees[0], sigla, rooted=True)
