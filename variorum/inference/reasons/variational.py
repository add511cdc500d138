"""The fast engine's topics: collapsed variational updates (CVB0), on the whole corpus or on minibatches.

Every latent has a Dirichlet posterior, its prior plus expected counts, and enters the updates as
its mean. Whole fits run inside one compiled loop.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from variorum.inference.reasons.seeding import seed_topics
from variorum.models.reasons import topic_chain
from variorum.models.reasons.model import ReasonModel
from variorum.models.reasons.parts import ConjugateRates, Latents, PersistentTopics
from variorum.models.reasons.text import Text
from variorum.runtime.compiling import compiled

SEED_WINDOW = 32
MIN_STEPS = 5
BATCH_TOKENS = 32_768
STOCHASTIC_TOKENS = 4_000_000
NUM_SWEEPS = 4
STEP_DELAY = 3
STEP_DECAY = 0.9


class State(NamedTuple):
    """Expected counts.

    Attributes:
        counts: For each latent but theta. Those of beta are kept as (word, topic).
        draws: Those of theta, of shape (row, topic).
        own: Each token's last topics, which the full-batch update takes out of beta before it
            looks at that token again; None for minibatches.
    """

    counts: Latents
    draws: Any
    own: Any = None


class FullBatchFit(NamedTuple):
    """Where full-batch updates have got to.

    Attributes:
        passage: Each token's passage topic.
        log_likelihood: Of a token given the counts of all others, averaged over tokens.
    """

    state: State
    passage: topic_chain.PerTopic
    log_likelihood: Array


class _Progress(NamedTuple):
    fit: FullBatchFit
    previous_log_likelihood: Array
    num_steps: Array | int


def normalise(counts: Array, axis: int = -1) -> Array:
    return counts / counts.sum(axis, keepdims=True)


def concentrations(model: ReasonModel, text: Text, state: State) -> Latents:
    """The Dirichlet posterior of each latent that is not fixed."""
    theta = jax.ops.segment_sum(state.draws, text.documents[:, 0], text.num_documents)
    counts = state.counts | {"theta": theta, "beta": state.counts["beta"].T}
    return {
        site: prior + counts[site] for site, prior in model.priors(text).items() if site not in model.fixed
    }


def means(model: ReasonModel, text: Text, state: State) -> Latents:
    free = jax.tree.map(normalise, concentrations(model, text, state))
    return free | model.fixed_latents(model.priors(text))


def word_evidence(model: Any, text: Text, state: State) -> topic_chain.PerTopic:
    """p(word | topic) for each token, from the counts of all other tokens."""
    if "beta" in model.fixed:
        return means(model, text, state)["beta"].T[text.words]
    prior, counts = model.priors(text)["beta"].T, state.counts["beta"]
    others = counts[text.words] if state.own is None else jnp.maximum(counts[text.words] - state.own, 0)
    evidence = (others + prior[text.words]) * (1 / (counts.sum(0) + prior.sum(0)))
    if len(text.anchors):
        evidence *= model.words.allowed(text).T[text.words]
    return evidence


def expect(model: Any, text: Text, state: State, num_sweeps: int = 1) -> tuple[State, topic_chain.Posterior]:
    """The counts that `text` alone gives, after `num_sweeps` updates of its theta."""
    latents, present = means(model, text, state), jnp.asarray(text.present)
    evidence = word_evidence(model, text, state)
    counts, reads_flags = {}, isinstance(model.modifications, ConjugateRates)
    if reads_flags:
        rates = {site: latents[site] for site in model.modifications.priors(text)}
        modified = text.modified.astype(int)
        flag, pull_back = jax.vjp(
            lambda rates: model.modifications.likelihood(rates, text.words, modified), rates
        )
        evidence *= flag

    def theta(draws: Array) -> Array:
        return means(model, text, state._replace(draws=draws))["theta"][text.documents[:, 0]]

    def sweep(_: int, draws: Array) -> Array:
        # Tokens taken alone give nearly the same theta as the chain does, at a fraction of the cost.
        return topic_chain.posterior(topic_chain.Topics(theta(draws)), evidence, present, text.labels).draws

    draws = jax.lax.fori_loop(1, num_sweeps, sweep, state.draws) if num_sweeps > 1 else state.draws
    found = topic_chain.posterior(model.topics.topics(latents, theta(draws)), evidence, present, text.labels)
    counts["beta"] = jnp.zeros_like(state.counts["beta"]).at[text.words].add(found.topic)
    counts |= {site: getattr(found, site) for site in ("persistence", "focus") if site in latents}
    if reads_flags:
        # The likelihood is linear in each latent, so an expected count is the latent times a gradient.
        (gradient,) = pull_back(found.topic / (flag + topic_chain.TINY))
        counts |= jax.tree.map(jnp.multiply, rates, gradient)
    return State(counts, found.draws, None if state.own is None else found.topic), found


def init(model: ReasonModel, text: Text, rng: np.random.Generator, *, full_batch: bool = True) -> State:
    """A start from clustered passages."""
    num_rows, num_topics = len(text.words), text.num_topics
    # In a corpus with many words, short windows share too few of them to be clustered.
    window = max(SEED_WINDOW, text.num_words // 400) if isinstance(model.topics, PersistentTopics) else None
    beta = seed_topics(text, rng, window)
    shapes = jax.eval_shape(model.priors, text)
    counts = {site: np.zeros(prior.shape, np.float32) for site, prior in shapes.items() if site != "theta"}
    if "gamma" in counts:
        counts["gamma"] = np.asarray(rng.standard_exponential(counts["gamma"].shape), np.float32)
    own = np.zeros((*text.words.shape, num_topics), np.float32) if full_batch else None
    state = State(counts | {"beta": beta}, np.zeros((num_rows, num_topics), np.float32), own)
    return jax.tree.map(lambda array: array.astype(jnp.result_type(float), copy=False), state)


def minibatch_step(
    model: ReasonModel, text: Text, state: State, rows: Array, step_size: Array, num_sweeps: int
) -> State:
    """Move the counts towards what they would be if the whole corpus were like `rows`."""
    batch = _renumbered(model, text.take(rows))
    new, _ = expect(model, batch, state._replace(draws=state.draws[rows]), num_sweeps)
    weight = step_size * text.lengths.sum() / batch.lengths.sum()
    counts = jax.tree.map(lambda old, seen: (1 - step_size) * old + weight * seen, state.counts, new.counts)
    return State(counts, state.draws.at[rows].set(new.draws))


@partial(compiled, static=["num_sweeps"], donate="state")
def run_minibatches(
    model: ReasonModel, text: Text, state: State, batches: Array, step_sizes: Array, num_sweeps: int
) -> State:
    def advance(state: State, batch: tuple[Array, Array]) -> tuple[State, None]:
        return minibatch_step(model, text, state, *batch, num_sweeps), None

    return jax.lax.scan(advance, state, (batches, step_sizes))[0]


def shuffled_rows(text: Text, rng: np.random.Generator, count: int) -> np.ndarray:
    """`count` rows, going through the documents in a new order each time; a document's rows stay together."""
    passes = [
        np.argsort(rng.permutation(text.num_documents)[text.documents[:, 0]], kind="stable")
        for _ in range(-(-count // len(text.words)))
    ]
    return np.concatenate(passes)[:count].astype(np.int32)


def step(model: ReasonModel, text: Text, state: State) -> State:
    """One full-batch update."""
    return expect(model, text, state)[0]


@partial(compiled, donate="state")
def run_full_batch(
    model: ReasonModel, text: Text, state: State, max_steps: int, tolerance: float
) -> FullBatchFit:
    """Update until the log likelihood of a token moves by less than `tolerance`."""

    def unsettled(progress: _Progress) -> Array:
        is_moving = jnp.abs(progress.fit.log_likelihood - progress.previous_log_likelihood) >= tolerance
        return (progress.num_steps < max_steps) & ((progress.num_steps < MIN_STEPS) | is_moving)

    def advance(progress: _Progress) -> _Progress:
        state, found = expect(model, text, progress.fit.state)
        fit = FullBatchFit(state, found.passage, found.log_likelihood.sum() / text.lengths.sum())
        return _Progress(fit, progress.fit.log_likelihood, progress.num_steps + 1)

    start = _Progress(FullBatchFit(state, state.own, jnp.zeros(())), jnp.zeros(()), 0)
    return jax.lax.while_loop(unsettled, advance, start).fit


def fit_minibatches(
    model: ReasonModel, text: Text, rng: np.random.Generator, num_epochs: float | None = None
) -> State:
    """Stochastic updates, for `num_epochs` passes over the corpus; a larger corpus needs fewer."""
    num_epochs = num_epochs or float(np.clip(STOCHASTIC_TOKENS / text.lengths.sum(), 1, 40))
    # A step rewrites every word's counts, so a batch should cost about as much as that does.
    size = min(len(text.words), max(BATCH_TOKENS, text.num_words) // text.words.shape[1])
    count = math.ceil(num_epochs * len(text.words) / size)
    batches = shuffled_rows(text, rng, count * size).reshape(count, size)
    step_sizes = (0.9 * (1 + np.arange(count) / STEP_DELAY) ** -STEP_DECAY).astype(np.float32)
    return run_minibatches(
        model, text, init(model, text, rng, full_batch=False), batches, step_sizes, NUM_SWEEPS
    )


@compiled
def fold_in(model: ReasonModel, text: Text, counts: Latents, loadings: Array) -> tuple[Array, Array]:
    """Each token's topics, times `loadings`, with theta inferred and all else held.

    The first array is given the words alone. In the second, each topic is also weighed by its chance
    of a flag, or by 1 if the topics do not set that.
    """
    state = State(counts, jnp.zeros((len(text.words), text.num_topics)))
    batch = _renumbered(model, text)
    _, found = expect(replace(model, modifications=None), batch, state, 3 * NUM_SWEEPS)
    rates: Any = 1.0
    if isinstance(model.modifications, ConjugateRates):
        flagged = jnp.ones(text.words.shape, int)
        rates = model.modifications.likelihood(means(model, batch, state), text.words, flagged)
    return found.topic @ loadings, (found.topic * rates) @ loadings


def _renumbered(model: ReasonModel, batch: Text) -> Text:
    """Numbering a batch's documents afresh keeps its cost free of the corpus's size."""
    if "theta" in model.fixed:
        return batch
    changes = jnp.diff(batch.documents, axis=0, prepend=batch.documents[:1]) != 0
    return replace(batch, documents=jnp.cumsum(changes, axis=0), num_documents=len(changes))
