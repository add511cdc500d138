"""The parts of the reason model.

A part is any function of a `Text` that may call `numpyro.sample`:

- a topic prior returns `Topics`;
- a word likelihood returns p(word | topic), of shape (topic, word);
- a modification likelihood returns P(modified | topic) for each token, in any shape that
  broadcasts to (row, position, topic);
- an attention part returns what multiplies the rates, of shape (stretch, extent);
- an edit likelihood returns how much each cause favours each edit, of shape (change, cause).

The topic parts here also state their priors, all Dirichlet or Beta, which the fast engine needs.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jaxtyping import Array

from variorum.models.reasons.arrays import array_module
from variorum.models.reasons.changes import EXTENTS
from variorum.models.reasons.process import ATTENTION_SPREAD, attention_from
from variorum.models.reasons.text import Text
from variorum.models.reasons.topic_chain import Topics

type Latents = dict[str, Any]
"""Each latent as distributions along its last axis. A probability p is the pair (1 - p, p)."""

BINARY_SITES = frozenset({"persistence", "focus", "lambda", "rate"})


def _floats(value: Any, xp: Any) -> Array:
    """In JAX's precision, also where `xp` is NumPy."""
    return xp.asarray(value, jnp.result_type(float))


def as_simplex(site: str, value: Any, xp: Any = jnp) -> Array:
    value = _floats(value, xp)
    return xp.stack([1 - value, value], axis=-1) if site in BINARY_SITES else value


def as_site(site: str, simplex: Any) -> Any:
    return simplex[..., 1] if site in BINARY_SITES else simplex


class ConjugatePart(ABC):
    """A part whose latents all have Dirichlet or Beta priors."""

    dims: ClassVar[dict[str, list[str]]]

    @abstractmethod
    def priors(self, text: Text, xp: Any = jnp) -> Latents:
        """The concentrations of each latent, as arrays of the module `xp`."""

    def sample(self, text: Text) -> Latents:
        latents = {}
        for site, prior in self.priors(text).items():
            binary = site in BINARY_SITES
            family = dist.Beta(prior[..., 1], prior[..., 0]) if binary else dist.Dirichlet(prior)
            value = numpyro.sample(site, family.to_event())
            latents[site] = jnp.broadcast_to(as_simplex(site, value), prior.shape)
        return latents


@dataclass(frozen=True)
class DocumentTopics(ConjugatePart):
    """theta_d ~ Dirichlet, and z ~ theta_d for each token alone, as in LDA and the paper."""

    concentration: float = 0.1
    dims: ClassVar = {"theta": ["document", "topic"]}

    def priors(self, text: Text, xp: Any = jnp) -> Latents:
        return {
            "theta": xp.broadcast_to(_floats(self.concentration, xp), (text.num_documents, text.num_topics))
        }

    def topics(self, latents: Latents, theta: Array) -> Topics:
        return Topics(theta)

    def __call__(self, text: Text) -> Topics:
        latents = self.sample(text)
        return self.topics(latents, latents["theta"][text.documents[:, 0]])


@dataclass(frozen=True)
class PersistentTopics(DocumentTopics):
    """Topics that persist along the text; see `variorum.models.reasons.topic_chain`.

    `persistence` and `focus` are prior means, each worth `weight` tokens.
    """

    persistence: float = 0.9
    focus: float = 0.5
    weight: float = 10.0

    def priors(self, text: Text, xp: Any = jnp) -> Latents:
        means = {"persistence": self.persistence, "focus": self.focus}
        return super().priors(text, xp) | {
            site: self.weight * as_simplex(site, p, xp) for site, p in means.items()
        }

    def topics(self, latents: Latents, theta: Array) -> Topics:
        return Topics(theta, latents["persistence"][1], latents["focus"][1])


@dataclass(frozen=True)
class TopicWords(ConjugatePart):
    """beta_k ~ Dirichlet, with each reason's keywords drawn to its topic and kept from all others.

    Attributes:
        anchor_strength: The prior counts that a keyword gets for each time that it occurs.
        leak: The share of its probability that a keyword keeps in other topics.
    """

    concentration: float = 0.02
    anchor_strength: float = 0.2
    leak: float = 0.05
    dims: ClassVar = {"beta": ["topic", "word"]}

    def priors(self, text: Text, xp: Any = jnp) -> Latents:
        if not len(text.anchors):
            return {"beta": xp.full((text.num_topics, text.num_words), _floats(self.concentration, xp))}
        return {"beta": self.concentration + self.anchor_strength * self._anchors(text, xp)}

    def allowed(self, text: Text, xp: Any = jnp) -> Array:
        """What multiplies beta: `leak` for a keyword in a topic that it does not anchor, and else 1."""
        anchors = self._anchors(text, xp)
        return xp.where(anchors.any(0) & (anchors == 0), _floats(self.leak, xp), 1)

    def _anchors(self, text: Text, xp: Any) -> Array:
        return xp.pad(text.anchors, ((0, text.num_topics - len(text.anchors)), (0, 0)))

    def __call__(self, text: Text) -> Array:
        beta = self.sample(text)["beta"] * self.allowed(text)
        return beta / beta.sum(-1, keepdims=True)


class ConjugateRates(ConjugatePart):
    """A modification likelihood that is linear in each of its latents."""

    @abstractmethod
    def likelihood(self, latents: Latents, words: Array, modified: Array) -> Array:
        """p(c | word, topic), of shape (row, position, topic)."""

    def __call__(self, text: Text) -> Array:
        return self.likelihood(self.sample(text), text.words, jnp.ones(text.words.shape, int))


@dataclass(frozen=True)
class ReasonRates(ConjugateRates):
    """The paper's part: r ~ gamma_z and c ~ Bernoulli(lambda_wr), with r summed out.

    Attributes:
        concentration: Of the Dirichlet prior on gamma.
        tendency: The Beta prior on lambda, as counts of (modified, unmodified) tokens.
    """

    num_reasons: int
    concentration: float = 1.0
    tendency: tuple[float, float] = (1.0, 1.0)
    dims: ClassVar = {"gamma": ["topic", "cause"], "lambda": ["word", "cause"]}

    def priors(self, text: Text, xp: Any = jnp) -> Latents:
        return {
            "gamma": xp.full((text.num_topics, self.num_reasons), _floats(self.concentration, xp)),
            "lambda": xp.tile(_floats(self.tendency[::-1], xp), (text.num_words, self.num_reasons, 1)),
        }

    def likelihood(self, latents: Latents, words: Array, modified: Array) -> Array:
        return latents["lambda"][words, :, modified] @ latents["gamma"].T

    def reason_posterior(self, latents: Latents, text: Text, topic: Array) -> Array:
        """P(r) for each token, of shape (row, position, reason), given its posterior over z."""
        modified = text.modified.astype(int)
        weight = topic / self.likelihood(latents, text.words, modified)
        return latents["lambda"][text.words, :, modified] * (weight @ latents["gamma"])


@dataclass(frozen=True)
class TopicRates(ConjugateRates):
    """Each topic has a rate of its own: c ~ Bernoulli(rate_z).

    `tendency` is the Beta prior on a rate, as counts of (modified, unmodified) tokens.
    """

    tendency: tuple[float, float] = (0.5, 25.0)
    dims: ClassVar = {"rate": ["topic"]}

    def priors(self, text: Text, xp: Any = jnp) -> Latents:
        return {"rate": xp.tile(_floats(self.tendency[::-1], xp), (text.num_topics, 1))}

    def likelihood(self, latents: Latents, words: Array, modified: Array) -> Array:
        return array_module(latents, modified).where(
            modified[..., None], latents["rate"][:, 1], latents["rate"][:, 0]
        )


@dataclass(frozen=True)
class EvenRates:
    """Every topic has the corpus's own rate, so that only the reasons' rates tell topics apart."""

    def __call__(self, text: Text) -> Array:
        if text.changes is None:
            return jnp.full((1, 1, 1), (text.modified.sum() + 0.5) / (text.lengths.sum() + 1))
        return jnp.full((1, 1, 1), text.changes.content_rate)


@dataclass(frozen=True)
class Surroundings:
    """Attention is log-linear in the features of a stretch and its document, with normal slopes."""

    def __call__(self, text: Text) -> Array:
        assert text.changes is not None
        prior = dist.Normal(0, jnp.array(ATTENTION_SPREAD)).expand(
            (text.changes.num_features, len(EXTENTS) - 1)
        )
        return attention_from(text.changes, numpyro.sample("attention", prior.to_event()))


@dataclass(frozen=True)
class ExampleEdits:
    """A manner favours edits like its labelled examples. A subject favours none."""

    def __call__(self, text: Text) -> Array:
        assert text.changes is not None
        return text.changes.lift
