"""`infer_stemma`: from a collation to a fit, by any method."""

import time
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any, Literal, get_args

import numpy as np

from variorum.errors import InputError
from variorum.inference import semstem
from variorum.inference.sampler import driver
from variorum.inference.stemmata.point import POINT_ALPHA, bootstrap_tree, point_estimate
from variorum.inference.stemmata.screening import require_evidence, without_blank_witnesses
from variorum.inference.summaries.assembly import assemble
from variorum.inference.summaries.stemma_fit import StemmaFit
from variorum.models.copying.interface import CopyModel
from variorum.models.copying.scribal import scribal_model
from variorum.models.copying.uniform import Uniform
from variorum.models.likelihood.validation import ModelOrPriors, ready
from variorum.models.trees.constraints import Constraints
from variorum.runtime.workers import parallel_map
from variorum.texts.collation import Collation
from variorum.texts.sites.coding import Coding, code

type Method = Literal["posterior", "semstem", "chow-liu", "nj"]

PAPER_ALPHA = 0.05
# Seconds of work, past which it pays that each worker process imports JAX.
_WORTH_PROCESSES = 4


def default_model(
    method: Method = "posterior", alpha: float | None = None, *, paper: bool = False
) -> CopyModel:
    """The model that a method uses unless it is given one; wrap it to add to it."""
    if method == "posterior":
        return scribal_model(alpha)
    return Uniform((PAPER_ALPHA if paper else POINT_ALPHA) if alpha is None else alpha)


def infer_stemma(
    collation: Collation,
    method: Method = "posterior",
    seed: int = 0,
    *,
    model: ModelOrPriors = None,
    coding: Coding | None = None,
    constraints: Constraints | None = None,
    search: semstem.Search | None = None,
    sampling: driver.Sampling | None = None,
    resume: StemmaFit | None = None,
    paper: bool = False,
    bifurcating: bool = False,
    bootstrap: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    screen: bool = True,
    progress: bool = False,
) -> StemmaFit:
    """Infer who copied whom.

    Args:
        method: "posterior" samples stemmata and gives support; "semstem" is structural EM; "chow-liu"
            assumes that nothing is lost; "nj" is neighbour joining.
        model: A copy model, or a NumPyro function that draws parameters and returns one.
        coding: See `variorum.code`. "events" by default, though "nj" then takes its distances from the
            published benchmarks' "paper".
        search: Settings of Semstem.
        sampling: Settings of the posterior.
        resume: A posterior, saved or not, to sample further with the same model and settings. The result
            has its draws and `sampling.draws` more in each chain, or as many again.
        paper: With "semstem", use the paper's model, coding and search as they are printed.
        bifurcating: Return SEMPHY's form, with witnesses as leaves and two copies of each lost manuscript.
        bootstrap: For the other methods than "posterior", how many replicates give the support.
            They run in `jobs` processes.
        scheduler: The address of a dask cluster, for the chains, the restarts or the bootstrap.
        screen: Refuse a collation without variation, or one whose parts share no passage. Experiments
            on damaged data turn this off, and get a guess.
    """
    if method not in get_args(Method.__value__):
        raise InputError(f"Unknown method {method!r}. Choose from {', '.join(get_args(Method.__value__))}.")
    if seed < 0 or bootstrap < 0:
        raise InputError("The seed and the number of bootstrap replicates cannot be negative.")
    if method == "posterior" and (paper or bootstrap):
        raise InputError("The paper's settings and the bootstrap are for the other methods, such as semstem.")
    if method != "posterior" and (resume or (constraints and constraints.prior)):
        raise InputError('Resuming, and a prior on stemmata, need method="posterior".')
    if paper:
        coding, search = coding or "paper", search or semstem.PAPER
    is_benchmark = method == "nj" and coding is None
    coding, constraints = coding or "events", constraints or Constraints()
    search, sampling = search or semstem.Search(), sampling or driver.Sampling()
    sites = code(without_blank_witnesses(collation), coding)
    if screen:
        require_evidence(sites)
    settings: dict[str, Any] = {"seed": seed, "coding": coding, "constraints": constraints.described()}
    notes: tuple[str, ...] = ()
    model = None if model is None else ready(model, sites)

    if method == "posterior":
        from variorum.inference.stemmata.posterior import posterior_fit

        given = (sites, model or default_model(), constraints, sampling, seed, settings)
        if fit := posterior_fit(
            *given, bifurcating=bifurcating, progress=progress, scheduler=scheduler, resume=resume
        ):
            return fit
        method = "semstem"
        notes = (
            "The input is too large to sample at this effort, so Semstem was used, which gives no support.",
        )

    model = model or default_model(method, paper=paper)
    search = search.sized(sites, model)
    searched = code(sites.collation, "paper") if is_benchmark else sites
    estimate = point_estimate(searched, method, model, constraints, search, seed, progress, scheduler)
    replicate = partial(
        bootstrap_tree, sites=searched, method=method, model=model, constraints=constraints, settings=search
    )
    seeds = np.random.default_rng([seed, 1]).integers(2**31, size=bootstrap).tolist()
    draws = _replicates(replicate, seeds, jobs, scheduler, progress)
    settings |= {"bootstrap": bootstrap} | ({} if method == "nj" else asdict(search))
    if bifurcating:
        estimate = estimate.bifurcated(sites.collation.num_witnesses)
    return replace(assemble(sites, method, estimate, constraints, draws, settings), notes=notes)


def _replicates(
    replicate: Callable[[int], np.ndarray],
    seeds: list[int],
    jobs: int | None,
    scheduler: str | None,
    progress: bool,
) -> list[np.ndarray]:
    """Unless told where to run, time the first, and start processes only if that will pay."""
    first = []
    if seeds and jobs is None and not scheduler:
        began = time.perf_counter()
        first, seeds = [replicate(seeds[0])], seeds[1:]
        jobs = 1 if (time.perf_counter() - began) * len(seeds) < _WORTH_PROCESSES else None
    bar = bool(seeds) and progress and "Bootstrap"
    return first + parallel_map(replicate, seeds, jobs=jobs, scheduler=scheduler, progress=bar)
