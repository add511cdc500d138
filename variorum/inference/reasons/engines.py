"""Running an engine, and what every engine hands back."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import jax
import numpy as np

from variorum.inference.reasons import variational
from variorum.inference.reasons.variational import State
from variorum.models.reasons.model import ReasonModel
from variorum.models.reasons.parts import Latents, as_site
from variorum.models.reasons.text import Text
from variorum.runtime.workers import in_threads

type Engine = Literal["full-batch", "stochastic", "svi", "nuts"]
ENGINES: tuple[Engine, ...] = ("full-batch", "stochastic", "svi", "nuts")

MAX_FULL_BATCH_CELLS = 20_000_000
# A full-batch fit may update this many (token, topic) cells, within the limits on its steps.
FULL_BATCH_WORK = 50_000_000
STEP_LIMITS = (12, 60)
TOLERANCE = 1e-4
CHUNK_TOKENS = 65_536
NUM_AVERAGED_DRAWS = 16
NUM_CHAINS = 2


class Run(NamedTuple):
    """One fit: its counts and, unless they would fill memory, each token's own and passage topics."""

    counts: Latents
    topic: np.ndarray | None = None
    passage: np.ndarray | None = None


class Draws(NamedTuple):
    """A posterior. `sample(count, words)` yields the latents of `model`, chain after chain.

    Where `words` is given, the probabilities of other words may be held at their means.
    """

    model: ReasonModel
    sample: Callable[[int, np.ndarray | None], Iterator[dict[str, Any]]]
    diverging: Any = None


def choose_engine(model: ReasonModel, text: Text) -> Engine:
    return _fast_engine(text) if model.is_conjugate else "svi"


def _fast_engine(text: Text) -> Engine:
    return "full-batch" if text.words.size * text.num_topics <= MAX_FULL_BATCH_CELLS else "stochastic"


def run_engine(
    model: ReasonModel,
    text: Text,
    engine: Engine,
    *,
    num_restarts: int,
    num_steps: int | None,
    hold: tuple[str, ...],
    seed: int,
) -> tuple[list[Run], Draws]:
    """Each restart, best first, and the posterior of the best."""
    fast = model.conjugate()
    is_fast = engine in ("full-batch", "stochastic")
    runs, state = _restarts(
        fast,
        text,
        engine if is_fast else _fast_engine(text),
        num_restarts,
        num_steps if is_fast else None,
        seed,
    )
    posterior = jax.device_get(jax.jit(variational.concentrations)(fast, text, state))
    if is_fast:
        return runs, Draws(model, lambda count, words: _dirichlet_draws(posterior, count, words, seed))

    from variorum.inference.reasons import general  # The fast engines need not load NumPyro and Optax.

    model = model.fix(
        {site: as_site(site, variational.normalise(posterior[site])) for site in hold if site in posterior}
    )
    if engine == "svi":
        sample, diverging = (
            general.run_svi(model, text, posterior, seed=seed, num_steps=num_steps or 600),
            None,
        )
    else:
        sample, diverging = general.run_nuts(
            model, text, posterior, seed=seed, num_chains=NUM_CHAINS, num_draws=num_steps or 200
        )
    runs[0] = _average(model, text, runs[0], sample(NUM_AVERAGED_DRAWS))
    return runs, Draws(model, lambda count, _: sample(count), diverging)


def _restarts(
    model: ReasonModel, text: Text, engine: Engine, count: int, num_steps: int | None, seed: int
) -> tuple[list[Run], State]:
    generators = np.random.default_rng(seed).spawn(count)
    if engine == "stochastic":
        states = (variational.fit_minibatches(model, text, rng, num_steps) for rng in generators)
        first = next(states)
        return [
            Run(jax.device_get(state.counts)) for state in (first, *(s._replace(draws=None) for s in states))
        ], first

    steps = num_steps or int(np.clip(FULL_BATCH_WORK // (text.words.size * text.num_topics), *STEP_LIMITS))

    def fit(rng: np.random.Generator) -> variational.FullBatchFit:
        start = variational.init(model, text, rng)
        return jax.device_get(variational.run_full_batch(model, text, start, steps, TOLERANCE))

    # Two at once fill two cores, and more would multiply the memory.
    fits = sorted(in_threads(fit, generators, most=2), key=lambda fit: -fit.log_likelihood)
    runs = [Run(fit.state.counts, fit.state.own, fit.passage) for fit in fits]
    return runs, fits[0].state._replace(own=None)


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


def _average(model: ReasonModel, text: Text, run: Run, draws: Iterator[dict[str, Any]]) -> Run:
    """`run` with its tokens' topics and its word counts averaged over posterior draws."""
    infer = jax.jit(lambda values: model.tokens_given(text, values).posterior()[:2])
    topic, passage = np.zeros((2, *text.words.shape, text.num_topics), np.float32)
    for values in draws:
        for total, found in zip((topic, passage), infer(values), strict=True):
            total += np.asarray(found) / NUM_AVERAGED_DRAWS
    beta = np.zeros_like(run.counts["beta"])
    np.add.at(beta, text.words, topic)
    return Run(run.counts | {"beta": beta}, topic, passage)


def token_reasons(model: ReasonModel, text: Text, runs: list[Run], loadings: np.ndarray) -> np.ndarray:
    """Each token's own and passage reasons, averaged over restarts: (own or passage, reason, token)."""
    total = np.zeros((2, loadings.shape[-1], text.lengths.sum()), np.float32)
    size = min(len(text.words), CHUNK_TOKENS // text.words.shape[1])
    ends = np.cumsum(text.lengths)
    # Sent to the device once, and not with every chunk.
    counts = [jax.device_put(run.counts) if run.topic is None else None for run in runs]

    def add_chunk(first: int) -> None:
        rows = np.arange(first, first + size)
        chunk = text.take(np.minimum(rows, len(text.words) - 1))
        chunk = replace(chunk, lengths=chunk.lengths * (rows < len(text.words)))
        start = ends[first] - text.lengths[first]
        for run, own_counts, loading in zip(runs, counts, loadings, strict=True):
            if run.topic is None or run.passage is None:
                found = np.array(variational.fold_in(model, chunk, own_counts, loading))[:, chunk.present]
            else:
                kept = chunk.present[: len(text.words) - first]
                found = np.array(
                    [(array[first : first + size] @ loading)[kept] for array in (run.topic, run.passage)]
                )
            total[:, :, start : start + found.shape[1]] += found.swapaxes(1, 2) / len(runs)

    in_threads(add_chunk, range(0, len(text.words), size), most=2)
    return total
