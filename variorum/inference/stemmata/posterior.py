"""The default method: sample stemmata, and choose the one of least expected loss."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any

import jax
import numpy as np

from variorum.inference.contamination.claims import with_claims, with_dashed_edges
from variorum.inference.contamination.mixtures import Scales
from variorum.inference.contamination.search import Findings, find_mixtures, without_borrowings
from variorum.inference.sampler import chain, driver
from variorum.inference.sampler.samples import Samples
from variorum.inference.stemmata.distances import neighbour_joining, site_distances
from variorum.inference.stemmata.exemplars import SeparativeErrors
from variorum.inference.summaries.assembly import Estimate, assemble
from variorum.inference.summaries.checks import model_checks
from variorum.inference.summaries.consensus import least_expected_loss, split_rates
from variorum.inference.summaries.reliance import recorded_share, tempering_power
from variorum.inference.summaries.rooting import at_likeliest_root
from variorum.inference.summaries.stemma_fit import StemmaFit
from variorum.models.copying.interface import CopyModel
from variorum.models.copying.parameters import with_values
from variorum.models.likelihood.patterns import Patterns, build_patterns
from variorum.models.trees.constraints import Constraints, Limits, build_limits
from variorum.models.trees.pruning import enforce_limits, prune
from variorum.texts.sites import Sites

_ROUNDS = 2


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
    power, recorded = sampling.power or tempering_power(sites), recorded_share(sites)
    problem = chain.prepare(patterns, model, limits, odds=sampling.odds, power=power, recorded=recorded)
    if not driver.is_feasible(problem, num_witnesses, sampling):
        return None
    rng = np.random.default_rng(seed)
    trees = [_starting_tree(sites, limits, rng) for _ in range(sampling.chains)]
    starts = [chain.init(problem, parents, num_witnesses) for parents in trees]
    seeks_mixtures = sampling.contamination and num_witnesses > 3
    scales = Scales(patterns, power, sampling.odds, limits) if seeks_mixtures else None
    sampled, findings = patterns, None

    with driver.Chains(problem, starts, sampling, rng, progress) as chains:
        pilot = chains.warm_up()
        if scales:
            sampled, findings = _unmix(chains, pilot, scales, patterns)
        samples, convergence = chains.sample()

    errors = SeparativeErrors(sites.collation, constraints)
    samples = samples._replace(pruned=list(map(errors.without_false_exemplars, samples.pruned)))
    summary = _summary(samples, problem, num_witnesses)
    if problem.rooted:
        parents = at_likeliest_root(sites, summary.model, summary.parents, summary.rates, limits)
        if parents is not summary.parents:
            rates = _mean_rates(samples, parents, model, num_witnesses, rooted=False)
            summary = summary._replace(parents=parents, rates=rates)
    found = find_mixtures(scales, patterns, summary, findings).mixtures if scales and not bifurcating else []
    shown, claims = with_dashed_edges(summary, found, sites)
    shown = shown.bifurcated(num_witnesses) if bifurcating else shown
    settings = settings | asdict(sampling) | {"power": power, "recorded": recorded}
    fit = with_claims(
        assemble(sites, "posterior", shown, constraints, samples.pruned, settings), claims, sites
    )
    draws = (samples.draws.values, samples.trees, samples.rates, sampling.chains, seed)
    return replace(
        fit,
        trace=_trace(samples, num_witnesses),
        convergence=convergence,
        checks_fn=partial(model_checks, sampled, model, *draws),
    )


def _unmix(
    chains: driver.Chains, pilot: Samples, scales: Scales, patterns: Patterns
) -> tuple[Patterns, Findings]:
    """Move the chains on to patterns without the readings from second exemplars.

    Those pull a witness between its sources, and bend the whole tree.
    """
    sampled, set_aside, findings = patterns, set[bytes](), None
    for _ in range(_ROUNDS):
        findings = find_mixtures(
            scales, patterns, _summary(pilot, chains.problem, scales.num_witnesses), findings
        )
        before, set_aside = (
            set_aside,
            {x.branch.members[: scales.num_witnesses].tobytes() for x in findings.probable},
        )
        if set_aside == before:
            break
        sampled = without_borrowings(patterns, findings.probable)
        pilot = chains.switch_to(chains.problem._replace(blocks=sampled.blocks))
    assert findings is not None
    return sampled, findings


def _starting_tree(sites: Sites, limits: Limits | None, rng: np.random.Generator) -> np.ndarray:
    """Neighbour joining on a bootstrap sample, so that the chains start apart."""
    num_witnesses = sites.collation.num_witnesses
    parents = neighbour_joining(site_distances(sites.resampled(rng)))
    return enforce_limits(prune(parents, num_witnesses, rooted=False), num_witnesses, limits)


def _summary(samples: Samples, problem: chain.Problem, num_witnesses: int) -> Estimate:
    parents = least_expected_loss(samples.pruned, num_witnesses)
    rates = _mean_rates(samples, parents, problem.model, num_witnesses, rooted=problem.rooted)
    medians = {name: np.median(values, axis=(0, 1)) for name, values in samples.draws.values.items()}
    return Estimate(parents, rates, jax.device_get(with_values(problem.model, medians)))


def _mean_rates(
    samples: Samples, parents: np.ndarray, model: CopyModel, num_witnesses: int, *, rooted: bool
) -> np.ndarray:
    if model.edge_shape is None:
        return np.ones(len(parents))
    return split_rates(samples.trees, samples.rates, parents, num_witnesses, rooted=rooted)


def _trace(samples: Samples, num_witnesses: int) -> dict[str, Any]:
    """The model's own alpha is that of an edge of rate 1; the one reported is the mean over the edges."""
    draws = samples.draws
    trace = {("base_alpha" if name == "alpha" else name): value for name, value in draws.values.items()}
    if np.isfinite(np.asarray(draws.alpha)).all():
        trace["alpha"] = draws.alpha
    num_lost = np.reshape([len(tree) - num_witnesses for tree in samples.pruned], draws.alpha.shape)
    return trace | {"num_lost": num_lost, "total_log_likelihood": draws.log_likelihood}
