"""Running the chains of a posterior: where they start, and which borrowed readings they leave out."""

from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Bool

from variorum.inference.contamination.branches import movable_branches
from variorum.inference.contamination.mixtures import Scales
from variorum.inference.contamination.search import Findings, find_mixtures, have_settled
from variorum.inference.sampler import chain, driver
from variorum.inference.sampler.resuming import check_resumable, resumed
from variorum.inference.sampler.samples import Samples
from variorum.inference.semstem import Search
from variorum.inference.stemmata.point import POINT_ALPHA, point_estimate
from variorum.inference.summaries.assembly import Estimate, describe
from variorum.inference.summaries.checks import model_checks
from variorum.inference.summaries.consensus import least_expected_loss, split_rates
from variorum.inference.summaries.reconstruction import marginals_on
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
# On a longer text a rehearsal's own work takes longer than the compiling that it would hide.
_MOST_REHEARSED_SITES = 20_000
UNSETTLED = (
    "No one account of the contamination holds: each changes the stemma, and then another fits better."
    " So the stemma is that of all readings, borrowed or not, and the probability of a second exemplar is"
    " its mean over those accounts."
)


class Task(NamedTuple):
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


class Run(NamedTuple):
    """`findings` say where to look for second exemplars. `rivals` are accounts that did not settle."""

    chains: driver.Chains
    samples: Samples
    set_aside: Bool[np.ndarray, "witness site"]
    findings: Findings | None
    rivals: list[Findings]


def sample(task: Task, is_large: bool) -> Run:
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
        if not is_large and len(sites) <= _MOST_REHEARSED_SITES and is_built_in(problem.model):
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
    return Run(chains, samples, set_aside, findings, rivals)


def sample_further(task: Task, fit: StemmaFit, settings: dict[str, Any]) -> Run:
    problem, patterns = task.problem, task.patterns
    check_resumable(fit, patterns.sites.collation, problem, settings | {"model": describe(problem.model)})
    assert fit.chains and fit.convergence
    (earlier, starts), set_aside = resumed(fit, problem), fit.chains.set_aside
    problem = problem._replace(blocks=without_cells(patterns, set_aside).blocks)
    with task.chains(problem, starts, np.random.default_rng([task.seed, fit.convergence.steps])) as chains:
        chains.steps = fit.convergence.steps
        later = chains.draw(task.sampling.draws or earlier.num_draws)
    rivals = []
    if task.scales and UNSETTLED in fit.notes:
        with task.chains(problem, chains.states, chains.rng) as scouts:
            rivals = _accounts(scouts, later, task.scales, patterns)
    return Run(chains, earlier.followed_by(later), set_aside, None, rivals)


def _rehearse(task: Task, start: chain.State) -> None:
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
        tree = summary_of(pilot, chains.problem, count)
        accounts.append(find_mixtures(scales, patterns, tree, accounts[-1] if accounts else None))
        if have_settled(accounts, count) or len(accounts) == _MOST_SEARCHES:
            return accounts
        cells = accounts[-1].borrowed_cells(patterns.sites)
        pilot = chains.switch_to(chains.problem._replace(blocks=without_cells(patterns, cells).blocks))


def without_cells(patterns: Patterns, cells: Bool[np.ndarray, "witness site"]) -> Patterns:
    for sites in np.unique(cells[cells.any(axis=1)], axis=0):
        patterns = patterns.without((cells == sites).all(axis=1), sites)
    return patterns


def summary_of(samples: Samples, problem: chain.Problem, num_witnesses: int) -> Estimate:
    parents = least_expected_loss(samples.pruned, num_witnesses)
    rates = mean_rates(samples, parents, problem.model, num_witnesses, rooted=problem.rooted)
    return Estimate(parents, rates, jax.device_get(at_median(problem.model, samples.draws.values)))


def mean_rates(
    samples: Samples, parents: np.ndarray, model: CopyModel, num_witnesses: int, *, rooted: bool
) -> np.ndarray:
    if model.edge_shape is None:
        return np.ones(len(parents))
    return split_rates(samples.trees, samples.rates, parents, num_witnesses, rooted=rooted)
