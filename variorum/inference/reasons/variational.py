"""The fast engine's topics: collapsed variational updates (CVB0), on the whole corpus or on minibatches.

Every latent has a Dirichlet posterior, its prior plus expected counts, and enters the updates as
its mean. The updates take NumPy's arrays or JAX's. A whole fit runs inside one compiled loop, but for
minibatches on a CPU, which NumPy gets through in less time than compiling takes.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from variorum.inference.reasons.seeding import seed_topics
from variorum.models.reasons import topic_chain
from variorum.models.reasons.arrays import add_up, array_module, scan, set_rows
from variorum.models.reasons.model import ReasonModel
from variorum.models.reasons.parts import ConjugateRates, Latents, PersistentTopics, as_simplex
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


class WordPrior(NamedTuple):
    """The prior of beta as (word, topic), which is too large to work out again at each step.

    Attributes:
        total: The sum of `counts` over words.
        allowed: What multiplies beta, or None without keywords.
    """

    counts: Any
    total: Any
    allowed: Any

    @classmethod
    def of(cls, model: Any, text: Text, xp: Any) -> Self:
        counts = model.words.priors(text, xp)["beta"]
        allowed = model.words.allowed(text, xp).T.copy() if len(text.anchors) else None
        return cls(counts.T.copy(), counts.sum(1), allowed)

    def probabilities(self, counts: Array, words: Any = slice(None), own: Any = None) -> Array:
        """p(word | topic) for `words`, from `counts` less their `own`."""
        others = counts[words] if own is None else array_module(counts, own).maximum(counts[words] - own, 0)
        found = others + self.counts[words]
        # In float32, NumPy would lose the rare words from so long a sum.
        found *= 1 / (counts.sum(0, dtype=float) + self.total).astype(counts.dtype)
        if self.allowed is not None:
            found *= self.allowed[words]
        return found


def normalise(counts: Array, axis: int = -1) -> Array:
    return counts / counts.sum(axis, keepdims=True)


def concentrations(model: ReasonModel, text: Text, state: State, parts: Sequence[Any] = ()) -> Latents:
    """The Dirichlet posterior of each latent that is not fixed; of some `parts` only, if given."""

    def counts(site: str) -> Array:
        if site == "theta":
            return add_up(state.draws, text.documents[:, 0], text.num_documents)
        return state.counts[site].T if site == "beta" else state.counts[site]

    priors = _priors(model, text, state, parts)
    return {site: prior + counts(site) for site, prior in priors.items() if site not in model.fixed}


def means(model: ReasonModel, text: Text, state: State, parts: Sequence[Any] = ()) -> Latents:
    xp = array_module(state, model)
    fixed = {
        site: xp.broadcast_to(as_simplex(site, model.fixed[site], xp), prior.shape)
        for site, prior in _priors(model, text, state, parts).items()
        if site in model.fixed
    }
    return fixed | jax.tree.map(normalise, concentrations(model, text, state, parts))


def _priors(model: ReasonModel, text: Text, state: State, parts: Sequence[Any]) -> Latents:
    xp = array_module(state, text)
    return {
        site: prior
        for part in parts or model.conjugate_parts
        for site, prior in part.priors(text, xp).items()
    }


def word_evidence(
    model: ReasonModel, text: Text, state: State, prior: WordPrior | None = None
) -> topic_chain.PerTopic:
    """p(word | topic) for each token, from the counts of all other tokens."""
    xp = array_module(state, text)
    if "beta" in model.fixed:
        return xp.broadcast_to(model.fixed["beta"], (text.num_topics, text.num_words)).T[text.words]
    prior = prior or WordPrior.of(model, text, xp)
    if state.own is None:
        return prior.probabilities(state.counts["beta"]).take(text.words, axis=0)
    return prior.probabilities(state.counts["beta"], text.words, state.own)


def token_posterior(
    model: Any, text: Text, state: State, evidence: topic_chain.PerTopic, num_sweeps: int
) -> topic_chain.Posterior:
    """The topics of the tokens, after `num_sweeps` updates of their theta."""
    present = array_module(evidence).asarray(text.present)

    def topics(draws: Array) -> topic_chain.Topics:
        latents = means(model, text, state._replace(draws=draws), [model.topics])
        return model.topics.topics(latents, latents["theta"][text.documents[:, 0]])

    def sweep(draws: Array, _: tuple) -> tuple[Array, tuple]:
        # Tokens taken alone give nearly the same theta as the chain does, at a fraction of the cost.
        return topic_chain.independent_draws(topics(draws).theta, clamped, present), ()

    draws = state.draws
    if num_sweeps > 1:
        clamped = topic_chain.clamp(evidence, text.labels)
        draws = scan(sweep, draws, (np.arange(1, num_sweeps),))[0]
    return topic_chain.posterior(topics(draws), evidence, present, text.labels)


def expect(
    model: Any, text: Text, state: State, num_sweeps: int = 1, prior: WordPrior | None = None
) -> tuple[State, topic_chain.Posterior]:
    """The counts that `text` alone gives, after `num_sweeps` updates of its theta."""
    evidence = word_evidence(model, text, state, prior)
    if reads_flags := isinstance(model.modifications, ConjugateRates):
        rates, modified = means(model, text, state, [model.modifications]), text.modified.astype(int)
        flag, pull_back = jax.vjp(
            lambda rates: model.modifications.likelihood(rates, text.words, modified), rates
        )
        evidence = evidence * flag
    found = token_posterior(model, text, state, evidence, num_sweeps)
    counts: Latents = {
        site: getattr(found, site) for site in ("persistence", "focus") if site in state.counts
    }
    counts["beta"] = add_up(found.topic.reshape(-1, text.num_topics), text.words.ravel(), text.num_words)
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
    model: ReasonModel,
    text: Text,
    state: State,
    rows: Array,
    step_size: Array,
    num_sweeps: int,
    prior: WordPrior | None = None,
) -> State:
    """Move the counts towards what they would be if the whole corpus were like `rows`.

    Like a compiled loop, it uses up `state`: NumPy's arrays are changed in place.
    """
    batch = _renumbered(model, text.take(rows))
    new, _ = expect(model, batch, state._replace(draws=state.draws[rows]), num_sweeps, prior)
    weight = (step_size * text.lengths.sum() / batch.lengths.sum()).astype(new.draws.dtype)

    def blend(old: Array, seen: Array) -> Array:
        old *= 1 - step_size
        seen *= weight
        old += seen
        return old

    return State(jax.tree.map(blend, state.counts, new.counts), set_rows(state.draws, rows, new.draws))


def minibatch_steps(
    model: ReasonModel, text: Text, state: State, batches: Any, step_sizes: Any, num_sweeps: int
) -> State:
    prior = WordPrior.of(model, text, array_module(state))

    def advance(state: State, batch: tuple[Array, ...]) -> tuple[State, tuple]:
        rows, step_size = batch
        return minibatch_step(model, text, state, rows, step_size, num_sweeps, prior), ()

    return scan(advance, state, (batches, step_sizes))[0]


run_minibatches = compiled(minibatch_steps, static=["num_sweeps"], donate="state")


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
    # The flags' counts come from a gradient, which takes JAX.
    needs_jax = jax.default_backend() != "cpu" or isinstance(model.modifications, ConjugateRates)
    run = run_minibatches if needs_jax else minibatch_steps
    return run(model, text, init(model, text, rng, full_batch=False), batches, step_sizes, NUM_SWEEPS)


def with_words_held(model: ReasonModel, text: Text, counts: Latents) -> ReasonModel:
    """The model with beta fixed at its mean, so that many calls of `fold_in` need not each work it out."""
    if "beta" in model.fixed:
        return model
    return model.fix({"beta": WordPrior.of(model, text, np).probabilities(counts["beta"]).T})


def fold_in(model: ReasonModel, text: Text, counts: Latents, loadings: Any) -> tuple[Array, Array]:
    """Each token's topics, times `loadings`, with theta inferred and all else held.

    The first array is given the words alone. In the second, each topic is also weighed by its chance
    of a flag, or by 1 if the topics do not set that.
    """
    state = State(jax.device_get(counts), np.zeros((len(text.words), text.num_topics), np.float32))
    batch = _renumbered(model, text)
    topic = token_posterior(model, batch, state, word_evidence(model, batch, state), 3 * NUM_SWEEPS).topic
    plain = topic @ loadings
    if not isinstance(model.modifications, ConjugateRates):
        return plain, plain
    latents, flagged = means(model, batch, state, [model.modifications]), np.ones(text.words.shape, int)
    return plain, (topic * model.modifications.likelihood(latents, text.words, flagged)) @ loadings


def _renumbered(model: ReasonModel, batch: Text) -> Text:
    """Numbering a batch's documents afresh keeps its cost free of the corpus's size."""
    if "theta" in model.fixed:
        return batch
    changes = array_module(batch).diff(batch.documents, axis=0, prepend=batch.documents[:1]) != 0
    return replace(batch, documents=changes.cumsum(axis=0), num_documents=len(changes))
