"""The reason model in NumPyro, with topics and reasons summed out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpyro.distributions import constraints

from variorum.models.reasons import topic_chain
from variorum.models.reasons.parts import (
    ConjugatePart,
    DocumentTopics,
    Latents,
    PersistentTopics,
    ReasonRates,
    TopicRates,
    TopicWords,
    as_simplex,
)
from variorum.models.reasons.text import Text
from variorum.models.reasons.topic_chain import PerToken, PerTopic, Topics
from variorum.runtime.mended_numpyro import distributions as dist
from variorum.runtime.mended_numpyro import numpyro

PART_NAMES = ("topics", "words", "modifications")
BUILT_IN_PARTS = (DocumentTopics, PersistentTopics, TopicWords, ReasonRates, TopicRates)


class Tokens(dist.Distribution):
    """Words and flags, with z and r summed out. A value has shape (row, position, 2): word and flag.

    `log_prob` gives log p(token | the tokens before it in its row), and 0 for padding.

    Args:
        beta: p(word | topic), of shape (topic, word).
        rates: P(modified | topic) at each position, or None if flags are not modelled.
        continuation: If given, the chance that the token after a modified one is modified too,
            whatever its topic; `rates` then only start modifications.
    """

    support = constraints.independent(constraints.nonnegative_integer, 1)
    pytree_data_fields = ("text", "topics", "beta", "rates", "continuation")

    def __init__(self, text: Text, topics: Topics, beta: Array, rates: Any, continuation: Any) -> None:
        self.text, self.topics, self.beta = text, topics, beta
        self.rates, self.continuation = rates, continuation
        super().__init__(batch_shape=text.words.shape, event_shape=(2,), validate_args=False)

    def evidence(self, words: Array, modified: Array) -> PerTopic:
        """p(word, flag | z)."""
        evidence = self.beta.T[words]
        return evidence if self.rates is None else evidence * self.flag_likelihood(modified)

    def flag_likelihood(self, modified: Array) -> PerTopic:
        """p(flag | z, the flag before it)."""
        rates = self.rates
        if self.continuation is not None:
            rates = jnp.where(continues(modified)[..., None], self.continuation, rates)
        return jnp.where(modified[..., None], rates, 1 - rates)

    def posterior(self) -> topic_chain.Posterior:
        """The topics of the observed tokens."""
        text = self.text
        evidence = self.evidence(text.words, text.modified)
        return topic_chain.posterior(self.topics, evidence, jnp.asarray(text.present), text.labels)

    def log_prob(self, value: Array) -> PerToken:
        evidence = self.evidence(value[..., 0], value[..., 1] > 0)
        return topic_chain.log_likelihood(self.topics, evidence, self.text.present, self.text.labels)

    def sample_words(self, chance: Array, topic: Array) -> Array:
        """Words, from each token's topic and a uniform `chance`, by bisection to save memory."""
        cumulative = jnp.cumsum(self.beta, axis=1)
        target = chance * cumulative[topic, -1]
        last = self.beta.shape[1] - 1

        def narrow(word: Array, stride: Array) -> tuple[Array, None]:
            further = jnp.minimum(word + stride, last)
            return jnp.where(cumulative[topic, further - 1] <= target, further, word), None

        return jax.lax.scan(narrow, jnp.zeros_like(topic), 2 ** jnp.arange(last.bit_length())[::-1])[0]

    def sample_flags(self, chance: Array, topic: Array) -> Array:
        """Flags, from each token's topic and a uniform `chance`."""
        if self.rates is None:
            return jnp.zeros(topic.shape, bool)
        rates = jnp.broadcast_to(self.rates, (*topic.shape, len(self.beta)))
        starts = chance < jnp.take_along_axis(rates, topic[..., None], axis=-1)[..., 0]
        if self.continuation is None:
            return starts

        def advance(inside: Array, token: tuple[Array, Array]) -> tuple[Array, Array]:
            starts_here, own_chance = token
            inside = jnp.where(inside, own_chance < self.continuation, starts_here)
            return inside, inside

        return jax.lax.scan(advance, jnp.zeros(len(topic), bool), (starts.T, chance.T))[1].T


def continues(modified: Any) -> Array:
    """Whether the token before each one is modified."""
    return jnp.pad(modified[:, :-1], ((0, 0), (1, 0)))


@dataclass(frozen=True)
class Runs(ConjugatePart):
    """How far a modification runs once it has begun."""

    def priors(self, text: Text) -> Latents:
        return {"continuation": jnp.ones(2)}


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ReasonModel:
    """A NumPyro model of words and their modifications: call it on a `Text`.

    The defaults are variorum's own model. `paper`, `alter_lda` and `lda` are its special cases.

    Attributes:
        topics: With `words` and `modifications`, the parts; see `variorum.models.reasons.parts`.
        whole_modifications: Whether a run of modified tokens is one event with one cause.
        fixed: Values at which to hold latents, by site name.
    """

    topics: Callable[[Text], Topics] = field(default=PersistentTopics(), metadata={"static": True})
    words: Callable[[Text], Array] = field(default=TopicWords(), metadata={"static": True})
    modifications: Callable[[Text], Array] | None = field(default=TopicRates(), metadata={"static": True})
    whole_modifications: bool = field(default=True, metadata={"static": True})
    fixed: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def paper(cls, num_reasons: int, *, theta: float = 0.1, beta: float = 0.02, **rates: Any) -> Self:
        """Lassner's model of 2017. `theta` and `beta` are concentrations; `rates` go to `ReasonRates`."""
        return cls(DocumentTopics(theta), TopicWords(beta), ReasonRates(num_reasons, **rates), False)

    @classmethod
    def alter_lda(cls, **concentrations: float) -> Self:
        """alterLDA: two reasons, of which the second always modifies and the first never does."""
        return cls.paper(2, **concentrations).fix({"lambda": [0.0, 1.0]})

    @classmethod
    def lda(cls, **concentrations: float) -> Self:
        """Plain LDA, which ignores the flags."""
        return replace(cls.paper(1, **concentrations), modifications=None)

    def fix(self, values: Mapping[str, Any]) -> Self:
        """The same model with more latents held at given values."""
        return replace(
            self, fixed=self.fixed | {site: np.asarray(v, np.float32) for site, v in values.items()}
        )

    @property
    def has_runs(self) -> bool:
        return self.whole_modifications and self.modifications is not None

    @property
    def conjugate_parts(self) -> list[ConjugatePart]:
        parts = [self.topics, self.words, self.modifications, Runs() if self.has_runs else None]
        return [part for part in parts if isinstance(part, ConjugatePart)]

    @property
    def is_conjugate(self) -> bool:
        """Whether the fast engine can fit this model."""
        return self.conjugate() is self

    def conjugate(self) -> Self:
        """This model with the default in place of each part that a user wrote."""
        default = type(self)()
        custom = [
            name for name in PART_NAMES if type(getattr(self, name)) not in (*BUILT_IN_PARTS, type(None))
        ]
        return replace(self, **{name: getattr(default, name) for name in custom}) if custom else self

    def priors(self, text: Text) -> Latents:
        """The concentrations of every latent of the built-in parts."""
        return {site: prior for part in self.conjugate_parts for site, prior in part.priors(text).items()}

    def fixed_latents(self, priors: Latents) -> Latents:
        return {
            site: jnp.broadcast_to(as_simplex(site, value), priors[site].shape)
            for site, value in self.fixed.items()
            if site in priors
        }

    def tokens(self, text: Text) -> Tokens:
        """Sample every latent, and give the distribution of the tokens."""
        with numpyro.handlers.block(hide=list(self.fixed)), numpyro.handlers.condition(data=self.fixed):
            topics, beta = self.topics(text), self.words(text)
            rates = None if self.modifications is None else self.modifications(text)
            continuation = Runs().sample(text)["continuation"][1] if self.has_runs else None
        return Tokens(text, topics, beta, rates, continuation)

    def tokens_given(self, text: Text, values: Mapping[str, Any]) -> Tokens:
        """The distribution of the tokens at given values of all latents."""
        with numpyro.handlers.block(), numpyro.handlers.substitute(data=dict(values)):
            return self.tokens(text)

    def generate(self, key: Array, text: Text, values: Mapping[str, Any]) -> tuple[Text, Array]:
        """New words and flags in the rows of `text`, and their topics z, given all latents."""
        topic_key, key = jax.random.split(key)
        chances = jax.random.uniform(key, (2, *text.words.shape))
        tokens = self.tokens_given(text, values)
        topic = topic_chain.sample_topics(topic_key, tokens.topics, text.words.shape[1])
        text = replace(text, words=tokens.sample_words(chances[0], topic) * text.present)
        # Rates may depend on the words, so the parts are asked again.
        flags = self.tokens_given(text, values).sample_flags(chances[1], topic)
        return replace(text, modified=flags & text.present), topic

    def __call__(self, text: Text, observed: bool = True) -> Array:
        """With `observed=False`, draw new words and flags for the rows of `text`."""
        with numpyro.handlers.trace() as sites:
            tokens = self.tokens(text)
        if observed:
            return numpyro.sample("tokens", tokens, obs=jnp.stack([text.words, text.modified], axis=-1))
        drawn, _ = self.generate(
            numpyro.prng_key(), text, {name: site["value"] for name, site in sites.items()}
        )
        return numpyro.deterministic("tokens", jnp.stack([drawn.words, drawn.modified], axis=-1))
