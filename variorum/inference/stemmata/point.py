"""The methods that return one tree, and their bootstrap."""

from dataclasses import replace
from functools import partial
from operator import itemgetter

import jax
import numpy as np

from variorum.inference import semstem
from variorum.inference.stemmata.distances import neighbour_joining, site_distances
from variorum.inference.stemmata.exemplars import SeparativeErrors
from variorum.inference.summaries.assembly import Estimate
from variorum.inference.summaries.consensus import split_rates
from variorum.inference.summaries.reliance import is_selection
from variorum.inference.summaries.rooting import at_likeliest_root
from variorum.models.copying.interface import CopyModel
from variorum.models.copying.parameters import constrain, priors, starting_point
from variorum.models.likelihood.patterns import node_capacity
from variorum.models.trees.constraints import Constraints, build_limits, is_rooted
from variorum.models.trees.pruning import enforce_limits, lower_to_leaves, prune
from variorum.runtime.workers import in_threads, parallel_map
from variorum.texts.sites import Sites

POINT_ALPHA = 0.03


def _search(
    seed: np.int32, problem: semstem.Problem, settings: semstem.Search
) -> tuple[semstem.State, float]:
    return jax.device_get(semstem.search(seed, problem, settings.schedule(), settings.keep)[:2])


def run_semstem(
    problem: semstem.Problem,
    settings: semstem.Search,
    seeds: np.ndarray,
    progress: bool = False,
    scheduler: str | None = None,
) -> list[tuple[semstem.State, float]]:
    """The best state of one search per seed, and its score. Threads share one compiled search."""
    search, seeds = partial(_search, problem=problem, settings=settings), seeds.astype(np.int32)
    if scheduler:
        return parallel_map(search, seeds, scheduler=scheduler, progress=progress and "Searching")
    return in_threads(search, seeds, progress and "Searching")


def point_estimate(
    sites: Sites,
    method: str,
    model: CopyModel,
    constraints: Constraints,
    settings: semstem.Search,
    seed: int,
    progress: bool = False,
    scheduler: str | None = None,
) -> Estimate:
    """Run "semstem", "chow-liu" or "nj", with settings from `Search.sized`."""
    num_witnesses = sites.collation.num_witnesses
    limits = build_limits(constraints, sites.collation, node_capacity(2 * num_witnesses))
    rooted = is_rooted(model, limits)
    if method == "nj":
        found = neighbour_joining(site_distances(sites))
        rates, point = np.ones(len(found)), starting_point(model)
    else:
        if method == "chow-liu":
            settings = replace(settings, iterations=0, restarts=1)
        problem = semstem.prepare(
            sites, model, constraints, with_lost=method == "semstem", exact=settings.exact
        )
        seeds = np.random.default_rng(seed).integers(2**31, size=settings.restarts or 1, dtype=np.int32)
        best, _ = max(run_semstem(problem, settings, seeds, progress, scheduler), key=itemgetter(1))
        found, point = best.tree.on_host(), best.point
        rates = np.asarray(best.tree.rates)[: len(found)]
    if priors(model):
        model = jax.device_get(constrain(model, point)[0])
    parents = prune(found, num_witnesses, rooted=rooted)
    if method == "semstem" and settings.separative_errors:
        errors = SeparativeErrors(sites.collation, constraints)
        if is_selection(sites):
            parents = lower_to_leaves(parents, errors.ancestors(parents))
        parents = errors.without_false_exemplars(parents)
    parents = enforce_limits(parents, num_witnesses, limits)
    if rooted:
        parents = at_likeliest_root(sites, model, parents, np.ones(len(parents)), limits)
    if model.edge_shape is None:
        return Estimate(parents, np.ones(len(parents)), model)
    return Estimate(parents, split_rates([found], [rates], parents, num_witnesses, rooted=False), model)


def bootstrap_tree(
    seed: int,
    sites: Sites,
    method: str,
    model: CopyModel,
    constraints: Constraints,
    settings: semstem.Search,
) -> np.ndarray:
    resampled = sites.resampled(np.random.default_rng(seed))
    return point_estimate(resampled, method, model, constraints, settings, seed).parents
