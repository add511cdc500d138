"""The default method: sample stemmata, and choose the one of least expected loss."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Bool

from variorum.inference.contamination.branches import movable_branches
from variorum.inference.contamination.claims import with_claims, with_dashed_edges
from variorum.inference.contamination.mixtures import Scales
from variorum.inference.contamination.search import Findings, averaged, find_mixtures, have_settled
from variorum.inference.sampler import chain, driver
from variorum.inference.sampler.resuming import check_resumable, resumed, trace_name
from variorum.inference.sampler.samples import Samples
from variorum.inference.semstem import Search
from variorum.inference.stemmata.exemplars import SeparativeErrors
from variorum.inference.stemmata.point import POINT_ALPHA, point_estimate
from variorum.inference.summaries.assembly import Estimate, assemble, describe
from variorum.inference.summaries.checks import model_checks
from variorum.inference.summaries.consensus import least_expected_loss, split_rates
from variorum.inference.summaries.reconstruction import marginals_on
from variorum.inference.summaries.record import ChainRecord
from variorum.inference.summaries.reliance import recorded_share, tempering_power
from variorum.inference.summaries.rooting import at_likeliest_root
from variorum.inference.summaries.stemma_fit import StemmaFit
from variorum.models.copying.interface import CopyModel
from variorum.models.copying.parameters import at_median
from variorum.models.copying.uniform import Uniform
from variorum.models.likelihood.patterns import Patterns
from variorum.models.likelihood.validation import is_built_in
from variorum.models.trees.binary import contract
from variorum.models.trees.constraints import Constraints, Limits
from variorum.models.trees.pruning import enforce_limits
from variorum.runtime.workers import rehearsing
from variorum.texts.sites import Sites

_MOST_SEARCHES, _STARTING_ITERATIONS = 4, 30
_TOO_LARGE_FOR_MIXTURES = "The input is too large to look for second exemplars."
_UNSETTLED = (
    "No one account of the contamination holds: each changes the stemma, and then another fits better."
    " So the stemma is that of all readings, borrowed or not, and the probability of a second exemplar is"
    " its mean over those accounts."
)


class _Task(NamedTuple):
    """What a fit is made from. `scales` is None where no second exemplars are sought."""

    problem: chain.Problem
    patterns: Patterns
    limits: Limits | None
    scales: Scales | None
    sampling: driver.Sampling
    seed: int
    progress: bool
    scheduler: str | None

    def chains(
        self, problem: chain.Problem, starts: list[chain.State], rng: np.random.Generator
    ) -> driver.Chains:
        return driver.Chains(problem, starts, self.sampling, rng, self.progress, self.scheduler)


class _Run(NamedTuple):
    """`findings` say where to look for second exemplars. `rivals` are accounts that did not settle."""

    chains: driver.Chains
    samples: Samples
    set_aside: Bool[np.ndarray, "witness site"]
    findings: Findings | None
    rivals: list[Findings]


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
    task = _Task(problem, patterns, limits, scales, sampling, seed, progress, scheduler)
    chains, samples, set_aside, findings, rivals = (
        _sample_further(task, resume, settings) if resume else _sample(task, is_large)
    )
    convergence = driver.judge(samples, model, chains.steps)
    step_sizes = np.array([x.directions * np.exp(x.log_step_sizes)[:, None] for x in chains.states])

    errors = SeparativeErrors(sites.collation, constraints)
    samples = samples._replace(pruned=list(map(errors.without_false_exemplars, samples.pruned)))
    summary = _summary(samples, problem, num_witnesses)
    if problem.rooted:
        parents = at_likeliest_root(sites, summary.model, summary.parents, summary.rates, limits)
        if parents is not summary.parents:
            rates = _mean_rates(samples, parents, model, num_witnesses, rooted=False)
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
        notes=notes + (_UNSETTLED,) * bool(rivals),
        checks_fn=partial(model_checks, _without(patterns, set_aside), problem.model, *draws),
        dims={trace_name(name): dims for name, dims in fit.dims.items()},
        chains=ChainRecord(
            np.asarray(samples.draws.parents), np.asarray(samples.draws.rates), step_sizes, set_aside
        ),
    )


def _sample(task: _Task, is_large: bool) -> _Run:
    problem, sites, rng = task.problem, task.patterns.sites, np.random.default_rng(task.seed)
    count, num_chains, num_draws = sites.collation.num_witnesses, task.sampling.chains, task.sampling.draws
    if is_large:
        tree = _semstem_tree(sites, task.limits, task.seed, task.progress)
        starts = [chain.init(problem, tree, count)] * num_chains
    else:
        starts = chain.starts(problem, sites, task.limits, num_chains, rng)
    set_aside, findings, rivals = np.zeros((count, len(sites)), bool), None, []
    with task.chains(problem, starts, rng) as chains:
        # A user's code may use NumPyro's handlers, whose stack all threads share.
        if not is_large and is_built_in(problem.model):
            with rehearsing(partial(_rehearse, task, starts[0])):
                chains.compile()
        pilot = chains.warm_up()
        if task.scales:
            warm, accounts = chains.states, _accounts(chains, pilot, task.scales, task.patterns)
            if not have_settled(accounts, count):
                chains.problem, chains.states, findings, rivals = problem, warm, accounts[0], accounts
            else:
                findings = accounts[-1]
                set_aside = accounts[-2].borrowed_cells(sites) if len(accounts) > 1 else set_aside
        samples = chains.draw(num_draws) if num_draws else chains.sample()
    return _Run(chains, samples, set_aside, findings, rivals)


def _sample_further(task: _Task, fit: StemmaFit, settings: dict[str, Any]) -> _Run:
    problem, patterns = task.problem, task.patterns
    check_resumable(fit, patterns.sites.collation, problem, settings | {"model": describe(problem.model)})
    assert fit.chains and fit.convergence
    (earlier, starts), set_aside = resumed(fit, problem), fit.chains.set_aside
    problem = problem._replace(blocks=_without(patterns, set_aside).blocks)
    with task.chains(problem, starts, np.random.default_rng([task.seed, fit.convergence.steps])) as chains:
        chains.steps = fit.convergence.steps
        later = chains.draw(task.sampling.draws or earlier.num_draws)
    rivals = []
    if task.scales and _UNSETTLED in fit.notes:
        with task.chains(problem, chains.states, chains.rng) as scouts:
            rivals = _accounts(scouts, later, task.scales, patterns)
    return _Run(chains, earlier.followed_by(later), set_aside, None, rivals)


def _rehearse(task: _Task, start: chain.State) -> None:
    """Make each compiled call that follows the sampling, on the tree that a chain starts from."""
    model, patterns, count = task.problem.model, task.patterns, int(start.tree.num_witnesses)
    parents, rates = contract(np.asarray(start.tree.parents), np.asarray(start.tree.rates), count)
    values = {name: np.asarray(x)[None, None] for name, x in driver.at_start(model)[0].items()}
    estimate = Estimate(parents, rates, jax.device_get(at_median(model, values)))
    if task.scales:
        task.scales.weigh(patterns.trimmed(len(parents)), estimate, next(movable_branches(parents, count)))
    marginals_on(patterns.sites, estimate.model, parents, rates)
    model_checks(patterns, model, values, [parents], [rates], 1, task.seed)


def _semstem_tree(sites: Sites, limits: Limits | None, seed: int, progress: bool) -> np.ndarray:
    """Where few steps can be afforded, they must start near the best stemma."""
    model, count = Uniform(POINT_ALPHA), sites.collation.num_witnesses
    search = Search(iterations=_STARTING_ITERATIONS, restarts=1)
    found = point_estimate(sites, "semstem", model, Constraints(use_dates=False), search, seed, progress)
    return enforce_limits(found.parents, count, limits)


def _accounts(chains: driver.Chains, pilot: Samples, scales: Scales, patterns: Patterns) -> list[Findings]:
    """Search, move the chains on to the text without what was borrowed, and search again until that settles.

    Borrowed readings pull a witness between its sources, and bend the whole tree.
    """
    count, accounts = scales.num_witnesses, list[Findings]()
    while True:
        tree = _summary(pilot, chains.problem, count)
        accounts.append(find_mixtures(scales, patterns, tree, accounts[-1] if accounts else None))
        if have_settled(accounts, count) or len(accounts) == _MOST_SEARCHES:
            return accounts
        cells = accounts[-1].borrowed_cells(patterns.sites)
        pilot = chains.switch_to(chains.problem._replace(blocks=_without(patterns, cells).blocks))


def _without(patterns: Patterns, cells: Bool[np.ndarray, "witness site"]) -> Patterns:
    for sites in np.unique(cells[cells.any(axis=1)], axis=0):
        patterns = patterns.without((cells == sites).all(axis=1), sites)
    return patterns


def _summary(samples: Samples, problem: chain.Problem, num_witnesses: int) -> Estimate:
    parents = least_expected_loss(samples.pruned, num_witnesses)
    rates = _mean_rates(samples, parents, problem.model, num_witnesses, rooted=problem.rooted)
    return Estimate(parents, rates, jax.device_get(at_median(problem.model, samples.draws.values)))


def _mean_rates(
    samples: Samples, parents: np.ndarray, model: CopyModel, num_witnesses: int, *, rooted: bool
) -> np.ndarray:
    if model.edge_shape is None:
        return np.ones(len(parents))
    return split_rates(samples.trees, samples.rates, parents, num_witnesses, rooted=rooted)


def _trace(samples: Samples, num_witnesses: int) -> dict[str, Any]:
    draws = samples.draws
    trace = {trace_name(name): value for name, value in draws.values.items()}
    if np.isfinite(np.asarray(draws.alpha)).all():
        trace["alpha"] = draws.alpha
    num_lost = np.reshape([len(tree) - num_witnesses for tree in samples.pruned], draws.alpha.shape)
    return trace | {"num_lost": num_lost, "total_log_likelihood": draws.log_likelihood}
