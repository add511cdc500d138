"""The default method: sample stemmata, and choose the one of least expected loss."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from variorum.inference.contamination.claims import with_claims, with_dashed_edges
from variorum.inference.contamination.mixtures import Scales
from variorum.inference.contamination.search import averaged, find_mixtures
from variorum.inference.sampler import chain, driver
from variorum.inference.sampler.resuming import trace_name
from variorum.inference.sampler.samples import Samples
from variorum.inference.stemmata.exemplars import SeparativeErrors
from variorum.inference.stemmata.sampling import (
    UNSETTLED,
    Task,
    mean_rates,
    sample,
    sample_further,
    summary_of,
    without_cells,
)
from variorum.inference.summaries.assembly import assemble
from variorum.inference.summaries.checks import model_checks
from variorum.inference.summaries.record import ChainRecord
from variorum.inference.summaries.reliance import recorded_share, tempering_power
from variorum.inference.summaries.rooting import at_likeliest_root
from variorum.inference.summaries.stemma_fit import StemmaFit
from variorum.models.copying.interface import CopyModel
from variorum.models.trees.constraints import Constraints
from variorum.texts.sites import Sites

_TOO_LARGE_FOR_MIXTURES = "The input is too large to look for second exemplars."


def posterior_fit(
    sites: Sites,
    model: CopyModel,
    constraints: Constraints,
    sampling: driver.Sampling,
    seed: int,
    settings: dict[str, Any],
    *,
    bifurcating: bool,
    progress: bool,
    scheduler: str | None,
    resume: StemmaFit | None,
) -> StemmaFit | None:
    """None where the input is too large for even a short run."""
    num_witnesses, power = sites.collation.num_witnesses, sampling.power or tempering_power(sites)
    problem, patterns, limits = chain.lay_out(sites, model, constraints, sampling.odds, power)
    if not (sampling.draws or resume or driver.is_feasible(problem, num_witnesses, sampling)):
        return None
    settings = settings | asdict(sampling) | {"power": power, "recorded": recorded_share(sites)}
    is_large = driver.is_large(problem, num_witnesses)
    notes = (_TOO_LARGE_FOR_MIXTURES,) * (is_large and sampling.contamination)
    seeks_mixtures = sampling.contamination and num_witnesses > 3 and not is_large
    scales = Scales(patterns, power, sampling.odds, limits) if seeks_mixtures else None
    task = Task(problem, patterns, limits, scales, sampling, seed, progress, scheduler)
    chains, samples, set_aside, findings, rivals = (
        sample_further(task, resume, settings) if resume else sample(task, is_large)
    )
    convergence = driver.judge(samples, model, chains.steps)
    step_sizes = np.array([x.directions * np.exp(x.log_step_sizes)[:, None] for x in chains.states])

    errors = SeparativeErrors(sites.collation, constraints)
    samples = samples._replace(pruned=list(map(errors.without_false_exemplars, samples.pruned)))
    summary = summary_of(samples, problem, num_witnesses)
    if problem.rooted:
        parents = at_likeliest_root(sites, summary.model, summary.parents, summary.rates, limits)
        if parents is not summary.parents:
            rates = mean_rates(samples, parents, model, num_witnesses, rooted=False)
            summary = summary._replace(parents=parents, rates=rates)
    found = find_mixtures(scales, patterns, summary, findings).mixtures if scales and not bifurcating else []
    shown, claims = with_dashed_edges(summary, averaged(found, rivals, num_witnesses), sites)
    shown = shown.bifurcated(num_witnesses) if bifurcating else shown
    fit = with_claims(
        assemble(sites, "posterior", shown, constraints, samples.pruned, settings), claims, sites
    )
    draws = (samples.draws.values, samples.trees, samples.rates, sampling.chains, seed)
    return replace(
        fit,
        trace=_trace(samples, num_witnesses),
        convergence=convergence,
        notes=notes + (UNSETTLED,) * bool(rivals),
        checks_fn=partial(model_checks, without_cells(patterns, set_aside), problem.model, *draws),
        dims={trace_name(name): dims for name, dims in fit.dims.items()},
        chains=ChainRecord(
            np.asarray(samples.draws.parents), np.asarray(samples.draws.rates), step_sizes, set_aside
        ),
    )


def _trace(samples: Samples, num_witnesses: int) -> dict[str, Any]:
    draws = samples.draws
    trace = {trace_name(name): value for name, value in draws.values.items()}
    if np.isfinite(np.asarray(draws.alpha)).all():
        trace["alpha"] = draws.alpha
    num_lost = np.reshape([len(tree) - num_witnesses for tree in samples.pruned], draws.alpha.shape)
    return trace | {"num_lost": num_lost, "total_log_likelihood": draws.log_likelihood}
