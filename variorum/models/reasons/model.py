"""The reason model in NumPyro, with topics and reasons summed out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from variorum.models.reasons import process, topic_chain
from variorum.models.reasons.changes import EXTENTS, Changes
from variorum.models.reasons.parts import (
    ConjugatePart,
    DocumentTopics,
    EvenRates,
    ExampleEdits,
    Latents,
    PersistentTopics,
    ReasonRates,
    Surroundings,
    TopicRates,
    TopicWords,
)
from variorum.models.reasons.process import Process
from variorum.models.reasons.sources import Spans, cue_reader, gather_sources, topic_sources
from variorum.models.reasons.text import Text
from variorum.models.reasons.tokens import Tokens
from variorum.runtime.mended_numpyro import distributions as dist
from variorum.runtime.mended_numpyro import numpyro

PART_NAMES = ("topics", "words", "modifications", "attention", "edits")
BUILT_IN_PARTS = (
    *(DocumentTopics, PersistentTopics, TopicWords, ReasonRates, TopicRates),
    *(EvenRates, Surroundings, ExampleEdits),
)
PROCESS_DIMS = {
    "reason_rate": ["cause", "extent"],
    "reason_by_hand": ["hand", "named_cause", "extent"],
    "evenness": ["extent"],
    "attention": ["feature", "content_extent"],
}


class Reading(NamedTuple):
    """What given latents make of a text.

    Attributes:
        process: With `spans`, None if the text has no `changes`.
    """

    tokens: Tokens
    process: Process | None = None
    spans: Spans | None = None


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ReasonModel:
    """A NumPyro model of words and their modifications: call it on a `Text`.

    The defaults are variorum's own model. `paper`, `alter_lda` and `lda` are its special cases.

    Attributes:
        topics: With `words`, `modifications`, `attention` and `edits`, the parts; see
            `variorum.models.reasons.parts`.
        whole_modifications: Whether a modification is one event with one cause, as in
            `variorum.models.reasons.process`. Otherwise each token has a flag of its own, and
            `attention` and `edits` play no part.
        fixed: Values at which to hold latents, by site name.
    """

    topics: Callable[[Text], topic_chain.Topics] = field(
        default=PersistentTopics(), metadata={"static": True}
    )
    words: Callable[[Text], Array] = field(default=TopicWords(), metadata={"static": True})
    modifications: Callable[[Text], Array] | None = field(default=EvenRates(), metadata={"static": True})
    whole_modifications: bool = field(default=True, metadata={"static": True})
    fixed: dict[str, Any] = field(default_factory=dict)
    attention: Callable[[Text], Array] | None = field(default=Surroundings(), metadata={"static": True})
    edits: Callable[[Text], Array] = field(default=ExampleEdits(), metadata={"static": True})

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
    def has_events(self) -> bool:
        return self.whole_modifications and self.modifications is not None

    @property
    def conjugate_parts(self) -> list[ConjugatePart]:
        parts: list[Any] = [self.topics, self.words, self.modifications]
        return [part for part in parts if isinstance(part, ConjugatePart)]

    @property
    def is_conjugate(self) -> bool:
        """Whether the fast engine can fit this model."""
        return self.conjugate() is self

    def conjugate(self) -> Self:
        """This model with the default in place of each part that the fast engine cannot fit."""
        default = type(self)()
        custom = {
            name for name in PART_NAMES if type(getattr(self, name)) not in (*BUILT_IN_PARTS, type(None))
        }
        if self.has_events and isinstance(self.modifications, ConjugatePart):
            custom.add("modifications")
        return replace(self, **{name: getattr(default, name) for name in custom}) if custom else self

    def priors(self, text: Text) -> Latents:
        """The concentrations of every latent of the built-in parts."""
        return {site: prior for part in self.conjugate_parts for site, prior in part.priors(text).items()}

    def read(self, text: Text) -> Reading:
        """Sample every latent, and give the distributions of the tokens and of the changes."""
        with numpyro.handlers.block(hide=list(self.fixed)), numpyro.handlers.condition(data=self.fixed):
            topics, beta = self.topics(text), self.words(text)
            rates = None if self.modifications is None else self.modifications(text)
            if text.changes is None:
                return Reading(Tokens(text, topics, beta, rates))
            words = Tokens(text, topics, beta, None)
            changes = jax.tree.map(jnp.asarray, text.changes)
            spans = _spans(text, changes, words.posterior().topic, rates)
            found = process.plain_process(changes, gather_sources(changes, spans))
            if not self.has_events:
                return Reading(Tokens(text, topics, beta, rates), found, spans)
            return Reading(words, self._sample_process(replace(text, changes=changes), found), spans)

    def _sample_process(self, text: Text, plain: Process) -> Process:
        changes = text.changes
        assert changes is not None
        shape = (changes.hand_shares.shape[1], changes.num_causes - 1, len(EXTENTS))
        priors = {
            "reason_rate": dist.LogNormal(jnp.log(changes.base_rate), process.RATE_SPREAD),
            "evenness": dist.LogNormal(jnp.zeros(len(EXTENTS)), process.EVENNESS_SPREAD),
        }
        if shape[0] > 1 and shape[1] > 0:
            priors["reason_by_hand"] = dist.Normal(jnp.zeros(shape), process.HAND_SPREAD)
        drawn = {
            site: jnp.broadcast_to(numpyro.sample(site, prior.to_event()), prior.batch_shape)
            for site, prior in priors.items()
        }
        weights = jnp.broadcast_to(self.edits(text), changes.lift.shape)
        within = jax.nn.one_hot(changes.extent, len(EXTENTS))
        usual = within.T @ weights / jnp.maximum(within.sum(0), 1)[:, None]
        attention = plain.attention if self.attention is None else self.attention(text)
        return Process(
            plain.sources,
            drawn["reason_rate"],
            process.by_hand_from(drawn.get("reason_by_hand", jnp.zeros(shape))),
            jnp.broadcast_to(attention, plain.attention.shape),
            drawn["evenness"],
            weights / jnp.maximum(usual[changes.extent], topic_chain.TINY),
        )

    def read_given(self, text: Text, values: Mapping[str, Any]) -> Reading:
        """The reading at given values of all latents."""
        with numpyro.handlers.block(), numpyro.handlers.substitute(data=dict(values)):
            return self.read(text)

    def tokens(self, text: Text) -> Tokens:
        """Sample every latent, and give the distribution of the tokens."""
        return self.read(text).tokens

    def tokens_given(self, text: Text, values: Mapping[str, Any]) -> Tokens:
        """The distribution of the tokens at given values of all latents."""
        return self.read_given(text, values).tokens

    def generate(self, key: Array, text: Text, values: Mapping[str, Any]) -> tuple[Text, Array]:
        """New words and flags in the rows of `text`, and their topics z, given all latents."""
        topic_key, key = jax.random.split(key)
        chances = jax.random.uniform(key, (2, *text.words.shape))
        tokens = self.tokens_given(text, values)
        topic = topic_chain.sample_topics(topic_key, tokens.topics, text.words.shape[1])
        text = replace(text, words=tokens.sample_words(chances[0], topic) * text.present)
        # Rates depend on the words, so the parts are asked again.
        reading = self.read_given(text, values)
        if text.changes is None or reading.process is None or reading.spans is None or not self.has_events:
            flags = reading.tokens.sample_flags(chances[1], topic)
        else:
            changes = jax.tree.map(jnp.asarray, text.changes)
            covered = process.sample_flags(
                jax.random.fold_in(key, 1), changes, reading.process, reading.spans
            )
            flags = jnp.zeros(topic.size, bool).at[changes.positions].set(covered).reshape(topic.shape)
        return replace(text, modified=flags & text.present), topic

    def __call__(self, text: Text, observed: bool = True) -> Array:
        """With `observed=False`, draw new words and flags for the rows of `text`."""
        with numpyro.handlers.trace() as sites:
            reading = self.read(text)
        if not observed:
            values = {name: site["value"] for name, site in sites.items()}
            drawn, _ = self.generate(numpyro.prng_key(), text, values)
            return numpyro.deterministic("tokens", jnp.stack([drawn.words, drawn.modified], axis=-1))
        if text.changes is not None and reading.process is not None and self.has_events:
            numpyro.factor("changes", process.log_likelihood(text.changes, reading.process))
        return numpyro.sample("tokens", reading.tokens, obs=jnp.stack([text.words, text.modified], axis=-1))


def _spans(text: Text, changes: Changes, topic: Array, rates: Array | None) -> Spans:
    """From each token's topics given the words, and the topics' rates."""

    def in_order(values: Array) -> Array:
        return jnp.broadcast_to(values, topic.shape).reshape(-1, text.num_topics)[changes.positions]

    words, own = jnp.asarray(text.words).ravel()[changes.positions], in_order(topic)
    cues = cue_reader(changes, jax.ops.segment_sum(own, words, text.num_words))(words, own @ changes.loadings)
    if rates is None:
        return Spans.of(changes, cues)
    groups, weights = topic_sources(changes), own + 1e-6
    mean_rates = (weights * in_order(rates)) @ groups / (weights @ groups)
    return Spans.of(changes, cues, mean_rates / changes.content_rate)
