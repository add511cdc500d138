"""The distribution of a text's words, and of its flags where each stands alone."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array
from numpyro.distributions import constraints

from variorum.models.reasons import topic_chain
from variorum.models.reasons.text import Text
from variorum.models.reasons.topic_chain import PerToken, PerTopic, Topics
from variorum.runtime.mended_numpyro import distributions as dist


class Tokens(dist.Distribution):
    """Words and flags, with z and r summed out. A value has shape (row, position, 2): word and flag.

    `log_prob` gives log p(token | the tokens before it in its row), and 0 for padding.

    Args:
        beta: p(word | topic), of shape (topic, word).
        rates: P(modified | topic) at each position, or None if flags are not modelled.
    """

    support = constraints.independent(constraints.nonnegative_integer, 1)
    pytree_data_fields = ("text", "topics", "beta", "rates")

    def __init__(self, text: Text, topics: Topics, beta: Array, rates: Any) -> None:
        self.text, self.topics, self.beta, self.rates = text, topics, beta, rates
        super().__init__(batch_shape=text.words.shape, event_shape=(2,), validate_args=False)

    def evidence(self, words: Array, modified: Array) -> PerTopic:
        """p(word, flag | z)."""
        evidence = self.beta.T[words]
        return evidence if self.rates is None else evidence * self.flag_likelihood(modified)

    def flag_likelihood(self, modified: Array) -> PerTopic:
        """p(flag | z)."""
        return jnp.where(modified[..., None], self.rates, 1 - self.rates)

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
        return chance < jnp.take_along_axis(rates, topic[..., None], axis=-1)[..., 0]
