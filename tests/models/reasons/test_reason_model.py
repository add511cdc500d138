from dataclasses import replace
from itertools import product

import jax
import numpy as np
import pytest
from numpyro.infer import Predictive

from variorum.models.reasons import ReasonModel, Text, TopicRates

WORDS, FLAGS, DOCUMENTS = [0, 2, 1, 2, 0], [0, 1, 1, 0, 1], [0, 0, 0, 1, 1]
TEXT = Text.from_tokens(WORDS, DOCUMENTS, FLAGS, num_topics=2, row_length=4)
RNG = np.random.default_rng(0)
THETA, BETA, GAMMA = RNG.dirichlet([2, 2], 2), RNG.dirichlet([2, 2, 2], 2), RNG.dirichlet([2, 2, 2], 2)
LAMBDA, RATE = RNG.random((3, 3)), RNG.random(2)
PERSISTENT = {"theta": THETA, "beta": BETA, "rate": RATE, "persistence": 0.7, "focus": 0.6}
FLAGGED = ReasonModel(modifications=TopicRates())


def bernoulli(chance, flag):
    return chance if flag else 1 - chance


def log_likelihood(model, values):
    value = np.stack([TEXT.words, TEXT.modified], axis=-1)
    return float(model.tokens_given(TEXT, values).log_prob(value).sum())


def enumerate_paper(gamma, tendency):
    total = 0.0
    for topics, reasons in product(product(range(2), repeat=5), product(range(gamma.shape[1]), repeat=5)):
        tokens = zip(DOCUMENTS, WORDS, FLAGS, topics, reasons, strict=True)
        total += np.prod(
            [
                THETA[d, z] * BETA[z, w] * gamma[z, r] * bernoulli(tendency[w, r], c)
                for d, w, c, z, r in tokens
            ]
        )
    return np.log(total)


def test_paper_likelihood_equals_enumeration():
    values = {"theta": THETA, "beta": BETA, "gamma": GAMMA, "lambda": LAMBDA}
    assert log_likelihood(ReasonModel.paper(3), values) == pytest.approx(
        enumerate_paper(GAMMA, LAMBDA), rel=1e-5
    )


def test_alter_lda_and_lda_are_special_cases():
    gamma = np.stack([1 - RATE, RATE], axis=1)
    values = {"theta": THETA, "beta": BETA, "gamma": gamma}
    expected = enumerate_paper(gamma, np.tile([0, 1], (3, 1)))
    assert log_likelihood(ReasonModel.alter_lda(), values) == pytest.approx(expected, rel=1e-5)
    expected = np.log((THETA @ BETA)[DOCUMENTS, WORDS]).sum()
    assert log_likelihood(ReasonModel.lda(), values) == pytest.approx(expected, rel=1e-5)


def test_persistent_topics_equal_enumeration():
    total, topic, passage, draws = 0.0, np.zeros((5, 2)), np.zeros((5, 2)), np.zeros((2, 2))
    # Each token either redraws its passage's topic or not (None), and the same for its own.
    for redrawn, fresh in product(product([None, 0, 1], repeat=5), repeat=2):
        if None in (redrawn[0], redrawn[3]):
            continue
        weight, path, drawn = 1.0, [], np.zeros((2, 2))
        for t, d in enumerate(DOCUMENTS):
            s = path[-1][0] if redrawn[t] is None else redrawn[t]
            z = s if fresh[t] is None else fresh[t]
            first = t in (0, 3)
            weight *= 0.7 if redrawn[t] is None else THETA[d, s] * (1 if first else 0.3)
            weight *= 0.6 if fresh[t] is None else 0.4 * THETA[d, z]
            weight *= BETA[z, WORDS[t]] * bernoulli(RATE[z], FLAGS[t])
            drawn[d, s] += redrawn[t] is not None
            drawn[d, z] += fresh[t] is not None
            path.append((s, z))
        total += weight
        draws += weight * drawn
        passage[range(5), [s for s, _ in path]] += weight
        topic[range(5), [z for _, z in path]] += weight

    assert log_likelihood(FLAGGED, PERSISTENT) == pytest.approx(np.log(total), rel=1e-5)
    found = FLAGGED.tokens_given(TEXT, PERSISTENT).posterior()
    np.testing.assert_allclose(found.topic[TEXT.present], topic / total, rtol=1e-4)
    np.testing.assert_allclose(found.passage[TEXT.present], passage / total, rtol=1e-4)
    np.testing.assert_allclose(found.draws, draws / total, rtol=1e-4)


@pytest.mark.parametrize(
    ("model", "values"),
    [(FLAGGED, PERSISTENT), (ReasonModel.paper(3), {"beta": BETA, "gamma": GAMMA, "lambda": LAMBDA})],
)
def test_generated_pairs_of_tokens_follow_the_likelihood(model, values):
    count = 40_000
    text = Text.from_tokens(
        np.zeros(2 * count), np.zeros(2 * count, int), num_topics=2, num_words=3, row_length=2
    )
    values = values | {"theta": THETA[:1]}
    drawn, _ = jax.jit(model.generate)(jax.random.key(0), text, values)
    outcomes, counts = np.unique(np.stack([drawn.words, drawn.modified], axis=-1), axis=0, return_counts=True)
    seen = replace(text.take(slice(len(outcomes))), words=outcomes[..., 0])
    expected = np.exp(model.tokens_given(seen, values).log_prob(outcomes).sum(1))
    assert expected.sum() == pytest.approx(1, abs=1e-3)
    np.testing.assert_allclose(counts / count, expected, atol=0.005)


def test_predictive_generates_data_and_leaves_out_fixed_latents():
    model = ReasonModel.paper(3).fix({"theta": THETA, "beta": [[1, 0, 0], [0, 0, 1]], "gamma": GAMMA})
    draws = jax.jit(lambda key: Predictive(model, num_samples=20)(key, TEXT, observed=False))(
        jax.random.key(0)
    )
    assert set(draws) == {"lambda", "tokens"}
    assert set(np.unique(draws["tokens"][..., 0])) == {0, 2}


def test_rows_keep_every_token_in_order():
    documents = np.repeat([0, 2, 3], [700, 1, 33])
    text = Text.from_tokens(np.arange(734), documents, num_topics=2)
    np.testing.assert_array_equal(text.words[text.present], np.arange(734))
    np.testing.assert_array_equal(np.repeat(text.documents[:, 0], text.lengths), documents)
