"""The default method: sample stemmata, and choose the one of least expected loss."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any

import jax
import numpy as np

from variorum.inference.contamination import mosaics as mosaic_search
from variorum.inference.contamination.borrowings import with_contamination, without_borrowings
from variorum.inference.sampler import chain, driver
from variorum.inference.sampler.samples import Samples
from variorum.inference.stemmata.distances import neighbour_joining, site_distances
from variorum.inference.summaries.assembly import Estimate, assemble
from variorum.inference.summaries.checks import model_checks
from variorum.inference.summaries.consensus import least_expected_loss, split_rates
from variorum.inference.summaries.stemma_fit import StemmaFit
from variorum.models.copying.interface import CopyModel
from variorum.models.copying.parameters import with_values
from variorum.models.likelihood.patterns import build_patterns, shapes_like
from variorum.models.trees.constraints import Constraints, Limits, build_limits
from variorum.models.trees.pruning import enforce_limits, prune
from variorum.texts.sites import Sites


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
) -> StemmaFit | None:
    """None where the input is too large for even a short run."""
    num_witnesses = sites.collation.num_witnesses
    capacity = chain.capacity(num_witnesses)
    patterns = build_patterns(sites, model, capacity)
    limits = build_limits(constraints, sites.collation, capacity)
    problem = chain.prepare(patterns, model, limits, odds=sampling.odds, power=sampling.power)
    if not driver.is_feasible(problem, num_witnesses, sampling):
        return None
    rng = np.random.default_rng(seed)
    trees = [_starting_tree(sites, limits, rng) for _ in range(sampling.chains)]
    starts = [chain.init(problem, parents, num_witnesses) for parents in trees]
    seek_mixtures = sampling.contamination and num_witnesses > 3
    find_mosaics = partial(mosaic_search.find_mosaics, patterns, power=sampling.power, limits=limits)

    with driver.Chains(problem, starts, sampling, rng, progress) as chains:
        pilot = chains.warm_up()
        if seek_mixtures:
            # Readings from a second exemplar pull a witness between its sources, and bend the whole tree.
            mosaics = find_mosaics(_summary(pilot, problem, num_witnesses))
            if any(mosaic.flagged for mosaic in mosaics):
                hidden = without_borrowings(patterns, mosaics)
                purer = build_patterns(hidden, model, capacity, shapes=shapes_like(patterns.blocks))
                chains.switch_to(problem._replace(blocks=purer.blocks))
        samples, convergence = chains.sample()

    summary = _summary(samples, problem, num_witnesses)
    shown = summary.bifurcated(num_witnesses) if bifurcating else summary
    fit = assemble(sites, "posterior", shown, constraints, samples.pruned, settings | asdict(sampling))
    if seek_mixtures and not bifurcating:
        fit = with_contamination(fit, patterns, find_mosaics(summary))
    draws = (samples.draws.values, samples.trees, samples.rates, sampling.chains, seed)
    return replace(
        fit,
        trace=_trace(samples, num_witnesses),
        convergence=convergence,
        checks_fn=partial(model_checks, patterns, model, *draws),
    )


def _starting_tree(sites: Sites, limits: Limits | None, rng: np.random.Generator) -> np.ndarray:
    """Neighbour joining on a bootstrap sample, so that the chains start apart."""
    num_witnesses = sites.collation.num_witnesses
    parents = neighbour_joining(site_distances(sites.resampled(rng)))
    return enforce_limits(prune(parents, num_witnesses, rooted=False), num_witnesses, limits)


def _summary(samples: Samples, problem: chain.Problem, num_witnesses: int) -> Estimate:
    parents = least_expected_loss(samples.pruned, num_witnesses)
    rates = np.ones(len(parents))
    if problem.model.edge_shape is not None:
        rates = split_rates(samples.trees, samples.rates, parents, num_witnesses, rooted=problem.rooted)
    medians = {name: np.median(values, axis=(0, 1)) for name, values in samples.draws.values.items()}
    return Estimate(parents, rates, jax.device_get(with_values(problem.model, medians)))


def _trace(samples: Samples, num_witnesses: int) -> dict[str, Any]:
    """The model's own alpha is that of an edge of rate 1; the one reported is the mean over the edges."""
    draws = samples.draws
    trace = {("base_alpha" if name == "alpha" else name): value for name, value in draws.values.items()}
    if np.isfinite(np.asarray(draws.alpha)).all():
        trace["alpha"] = draws.alpha
    num_lost = np.reshape([len(tree) - num_witnesses for tree in samples.pruned], draws.alpha.shape)
    return trace | {"num_lost": num_lost, "total_log_likelihood": draws.log_likelihood}
