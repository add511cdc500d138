"""Running an engine, and what every engine hands back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import jax
import numpy as np

from variorum.inference.reasons import laplace, variational
from variorum.inference.reasons.laplace import Sites
from variorum.inference.reasons.subjects import Run, run_sources
from variorum.models.reasons.changes import Changes
from variorum.models.reasons.model import ReasonModel
from variorum.models.reasons.parts import Latents, as_site
from variorum.models.reasons.process import Process
from variorum.models.reasons.sources import Sources
from variorum.models.reasons.text import Text
from variorum.runtime.workers import in_threads

type Engine = Literal["full-batch", "stochastic", "svi", "nuts"]
ENGINES: tuple[Engine, ...] = ("full-batch", "stochastic", "svi", "nuts")
FAST_ENGINES = ENGINES[:2]

MAX_FULL_BATCH_CELLS = 20_000_000
# A full-batch fit may update this many (token, topic) cells, within the limits on its steps.
FULL_BATCH_WORK = 40_000_000
STEP_LIMITS = (9, 60)
TOLERANCE = 1e-4
NUM_CHAINS = 2


class Posterior(NamedTuple):
    """What every answer comes from.

    Attributes:
        sample: `sample(count, words)` yields the latents of `model`, chain after chain. Where `words` is
            given, the probabilities of other words may be held at their means.
        processes: `processes(count)` yields the process under each of the same draws.
    """

    model: ReasonModel
    sample: Callable[[int, np.ndarray | None], Iterator[dict[str, Any]]]
    processes: Callable[[int], Iterator[Process]]
    diverging: Any = None


def choose_engine(model: ReasonModel, text: Text) -> Engine:
    if not model.is_conjugate:
        return "svi"
    return "full-batch" if text.words.size * text.num_topics <= MAX_FULL_BATCH_CELLS else "stochastic"


def fit_topics(
    model: ReasonModel, text: Text, engine: Engine, *, num_restarts: int, num_steps: int | None, seed: int
) -> tuple[list[Run], Latents]:
    """Each restart of a fast engine, best first, and the Dirichlet posterior of the best."""
    generators = np.random.default_rng(seed).spawn(num_restarts)
    if engine == "stochastic":
        states = (variational.fit_minibatches(model, text, rng, num_steps) for rng in generators)
        best = next(states)
        runs = [Run(jax.device_get(s.counts)) for s in (best, *(s._replace(draws=None) for s in states))]
    else:
        steps = num_steps or int(
            np.clip(FULL_BATCH_WORK // (text.words.size * text.num_topics), *STEP_LIMITS)
        )

        def fit(rng: np.random.Generator) -> variational.FullBatchFit:
            start = variational.init(model, text, rng)
            return jax.device_get(variational.run_full_batch(model, text, start, steps, TOLERANCE))

        # Two at once fill two cores, and more would multiply the memory.
        fits = sorted(in_threads(fit, generators, most=2), key=lambda fit: -fit.log_likelihood)
        runs, best = [Run(fit.state.counts, fit.state.own) for fit in fits], fits[0].state._replace(own=None)
    return runs, variational.concentrations(model, text, jax.device_get(best))


def read_runs(
    model: ReasonModel, text: Text, changes: Changes, runs: Sequence[Run], loadings: np.ndarray
) -> list[Sources]:
    pairs = zip(runs, loadings, strict=True)
    return [run_sources(model, text, replace(changes, loadings=own), run) for run, own in pairs]


def mean_sources(sources: Sequence[Sources]) -> Sources:
    """In double precision, without which the search for the mode cannot tell that it has arrived."""
    return Sources(*(np.mean(arrays, axis=0, dtype=float) for arrays in zip(*sources, strict=True)))


def fast_processes(changes: Changes, sources: Sequence[Sources], draws: Sequence[Sites]) -> Iterator[Process]:
    """Each pair of draws takes the next restart's topics, since no one restart shows how unsure those are."""
    for number, sites in enumerate(draws):
        yield laplace.build_process(changes, sources[number // 2 % len(sources)], sites)


def fast_posterior(
    model: ReasonModel, changes: Changes, sources: Sequence[Sources], topics: Latents, seed: int
) -> tuple[Posterior, Callable[[int], list[Sites]]]:
    """The posterior, and a function that draws the latents of the process alone."""
    problem = laplace.Problem(changes, mean_sources(sources), model.fixed, model.attention is not None)
    found = laplace.approximate(problem) if model.has_events else None

    def draws(count: int) -> list[Sites]:
        return found.draws(count, seed) if found else [{}] * count

    def sample(count: int, words: np.ndarray | None) -> Iterator[dict[str, Any]]:
        return map(dict.__or__, _dirichlet_draws(topics, count, words, seed), draws(count), strict=True)

    return Posterior(model, sample, lambda count: fast_processes(changes, sources, draws(count))), draws


def general_posterior(
    model: ReasonModel,
    text: Text,
    engine: Engine,
    topics: Latents,
    draws: Sequence[Sites],
    *,
    num_steps: int | None,
    hold: Sequence[str],
    seed: int,
) -> Posterior:
    """NumPyro's SVI or NUTS, started from the fast engine's `topics` and `draws` of the rates."""
    from variorum.inference.reasons import general  # The fast engines need not load Optax.

    rates = {site: np.median([draw[site] for draw in draws], axis=0) for site in draws[0]}
    means = rates | {
        site: as_site(site, value / value.sum(-1, keepdims=True)) for site, value in topics.items()
    }
    model, diverging = model.fix({site: means[site] for site in hold if site in means}), None
    if engine == "svi":
        sample = general.run_svi(model, text, topics | rates, seed=seed, num_steps=num_steps or 600)
    else:
        sample, diverging = general.run_nuts(
            model, text, topics | rates, seed=seed, num_chains=NUM_CHAINS, num_draws=num_steps or 200
        )
    read = jax.jit(lambda values: model.read_given(text, values).process)

    def processes(count: int) -> Iterator[Process]:
        return (jax.device_get(read(values)) for values in sample(count))

    return Posterior(model, lambda count, _: sample(count), processes, diverging)


def _dirichlet_draws(
    posterior: Latents, count: int, words: np.ndarray | None, seed: int
) -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(seed)
    for _ in range(count):
        draw = {}
        for site, concentration in posterior.items():
            weights = np.array(concentration)
            part = np.s_[:, words] if site == "beta" and words is not None else np.s_[...]
            weights[part] = rng.standard_gamma(weights[part], dtype=np.float32) + 1e-20
            draw[site] = as_site(site, weights / weights.sum(-1, keepdims=True))
        yield draw
