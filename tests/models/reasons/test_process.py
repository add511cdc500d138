"""The process of modifications against brute force."""

from dataclasses import replace
from itertools import product

import jax
import numpy as np
import pytest
from numpyro.infer import Predictive
from scipy import integrate, stats

from variorum.inference.reasons import laplace
from variorum.models.reasons import Changes, ReasonModel, Text, process, sources

RNG = np.random.default_rng(0)
WORDS, DOCUMENTS = [0, 2, 1, 2, 0, 1, 1], [0, 0, 0, 0, 1, 1, 1]
STRETCH, BOUNDS = [0, 0, 1, 1, 2, 2, 2], [0, 4, 7]
# Start, length, extent and hand. The causes are a subject, a manner and none. The last is the manner's.
SPANS = [(0, 3, 2, 0), (3, 1, 1, 1), (4, 1, 0, 1), (5, 2, 1, 0), (6, 1, 1, 0)]
LENGTHS = [[1, 1, 2], [3, 3, 3], [1, 1, 1]]
START, LENGTH, EXTENT, HAND = np.array(SPANS).T
LIFT = RNG.gamma(2, size=(5, 3))
LIFT = LIFT / np.array([LIFT[own == EXTENT].mean(0) for own in EXTENT])
CHANGES = Changes(
    positions=np.arange(7),
    stretch=np.array(STRETCH),
    stretch_document=np.array([0, 0, 1]),
    sizes=np.array([2.0, 2, 3]),
    bounds=np.array(BOUNDS),
    probes=np.arange(7),
    features=RNG.normal(size=(3, 2)),
    document_features=RNG.normal(size=(2, 1)),
    extent=EXTENT,
    start=START,
    length=LENGTH,
    typical_lengths=np.array(LENGTHS),
    hand=HAND,
    hand_shares=np.array([[0.5, 0.5], [0.7, 0.3]]),
    counts=np.array([[0.0, 1, 1, 0], [1, 2, 0, 0]]),
    lift=LIFT,
    allowed=np.array([[True] * 3] * 4 + [[False, True, False]]),
    base_rate=np.full((3, 4), 0.1),
    loadings=np.array([[1.0], [0]]),
    tendency=np.array([[1, 0.4, 0.1]]),
)
TEXT = replace(Text.from_tokens(WORDS, DOCUMENTS, num_topics=2, row_length=4), changes=CHANGES)
VALUES = {
    "theta": RNG.dirichlet([2, 2], 2),
    "beta": RNG.dirichlet([2, 2, 2], 2),
    "persistence": 0.7,
    "focus": 0.6,
    "reason_rate": RNG.uniform(0.05, 0.3, (3, 4)),
    "reason_by_hand": RNG.normal(size=(2, 2, 4)),
    "evenness": RNG.uniform(1, 3, 4),
    "attention": RNG.normal(0, 0.3, (3, 3)),
}


def enumerate_topics():
    """P(z | words) of each token, from every path of passage topics and own topics."""
    found = np.zeros((7, 2))
    for document, theta in enumerate(VALUES["theta"]):
        tokens = range(*BOUNDS[document : document + 2])
        for passage, own in product(product(range(2), repeat=len(tokens)), repeat=2):
            weight = 1.0
            for place, (token, s, z) in enumerate(zip(tokens, passage, own, strict=True)):
                weight *= 0.7 * (s == passage[place - 1]) + 0.3 * theta[s] if place else theta[s]
                weight *= (0.6 * (z == s) + 0.4 * theta[z]) * VALUES["beta"][z, WORDS[token]]
            found[tokens, own] += weight
    return found / found.sum(1, keepdims=True)


def enumerate_process():
    """The log likelihood of the changes, and each one's posterior, from every cue, cause and zeal."""
    topics = enumerate_topics()
    counts = np.eye(3)[WORDS].T @ topics
    cues = sources.MOST_CERTAIN * sources.cue_reader(CHANGES, counts)(np.array(WORDS), topics[:, :1])[:, 0]

    def rate(start, stop, middle, extent, cause, hand):
        hits = product([0, 1], repeat=stop - start)
        about = sum(np.where(hit, cues[start:stop], 1 - cues[start:stop]).prod() for hit in hits if any(hit))
        about, document = about * (extent > 0), DOCUMENTS[middle]
        features = np.append(CHANGES.features[STRETCH[middle]], CHANGES.document_features[document])
        log_effect = features @ VALUES["attention"][:, extent - 1] if extent else 0
        log_effect += VALUES["reason_by_hand"][hand, cause, extent] if cause < 2 else 0
        return VALUES["reason_rate"][cause, extent] * (1 - about if cause else about) * np.exp(log_effect)

    log_likelihood = 0.0
    for document, extent in product(range(2), range(4)):
        low, high = BOUNDS[document : document + 2]
        expected = 0.0
        for middle, length, cause, hand in product(
            range(low, high), [[1] * 3, *LENGTHS][extent], range(3), range(2)
        ):
            span = max(middle - length // 2, low), min(middle - length // 2 + length, high)
            expected += rate(*span, middle, extent, cause, hand) * CHANGES.hand_shares[document, hand] / 3
        count, shape = CHANGES.counts[document, extent], VALUES["evenness"][extent]
        zeal = np.linspace(0, 40, 400_001)
        density = zeal**count * np.exp(-zeal * expected) * stats.gamma.pdf(zeal, shape, scale=1 / shape)
        log_likelihood += np.log(integrate.trapezoid(density, zeal))
    posterior = np.zeros((5, 3))
    for causes in product(range(3), repeat=4):
        causes = (*causes, 1)
        posterior[range(5), causes] += np.prod([
            rate(start, start + length, start + length // 2, extent, cause, hand) * lift[cause]
            for (start, length, extent, hand), cause, lift in zip(SPANS, causes, LIFT, strict=True)
        ])  # fmt: skip
    return log_likelihood + np.log(posterior[0].sum()), posterior / posterior[0].sum()


@pytest.fixture(scope="module")
def found():
    return jax.device_get(jax.jit(lambda: ReasonModel().read_given(TEXT, VALUES).process)())


def test_likelihood_and_posterior_equal_enumeration(found):
    log_likelihood, posterior = enumerate_process()
    assert process.log_likelihood(CHANGES, found) == pytest.approx(log_likelihood, rel=1e-4)
    np.testing.assert_allclose(process.cause_posterior(CHANGES, found), posterior, atol=1e-5)


def test_the_fast_engine_climbs_the_models_own_likelihood(found):
    problem = laplace.Problem(CHANGES, found.sources, {}, True)
    mean, spread = problem.prior
    rows = mean + 0.3 * spread * RNG.normal(size=mean.shape)

    def log_likelihood(rows):
        sites = {site: rows[:, columns].T for site, columns in problem.columns.items()}
        values = VALUES | {
            "reason_rate": jax.numpy.exp(sites["reason_rate"]),
            "reason_by_hand": sites["reason_by_hand"].reshape(2, 2, 4),
            "attention": sites["attention"][:, 1:],
            "evenness": jax.numpy.exp(sites["evenness"][0]),
        }
        return process.log_likelihood(CHANGES, ReasonModel().read_given(TEXT, values).process)

    gradient, hessian = jax.jit(
        lambda rows: (jax.grad(log_likelihood)(rows), jax.hessian(log_likelihood)(rows))
    )(rows)
    counts = problem.counts(rows)
    np.testing.assert_allclose(problem.gradient(rows, counts) * spread, gradient * spread, atol=2e-4)
    for extent in range(4):
        information = problem.information(rows, extent, counts)
        np.testing.assert_allclose(information[:-1, :-1], -hessian[extent, :-1, extent, :-1], atol=2e-4)


def test_generated_changes_cover_tokens_as_often_as_the_rates_say(found):
    """With rates so low that changes seldom overlap, the cover is the sum over every span."""
    values = VALUES | {"reason_rate": VALUES["reason_rate"] / 30}
    changes = replace(CHANGES, lift=np.ones((5, 3)))

    @jax.jit
    def draw(keys):
        reading = ReasonModel().read_given(replace(TEXT, changes=changes), values)
        arrays = jax.tree.map(jax.numpy.asarray, changes)
        flags = jax.vmap(lambda key: process.sample_flags(key, arrays, reading.process, reading.spans))(keys)
        return flags.any(1).mean(), process.stretch_intensity(changes, reading.process)[:, 1:3].sum()

    touched, expected = draw(jax.random.split(jax.random.key(0), 20_000))
    assert touched == pytest.approx(-np.expm1(-expected), rel=0.07)


@pytest.mark.usefixtures("quick_compiling")
def test_predictive_draws_every_latent_and_new_flags():
    draws = jax.jit(lambda key: Predictive(ReasonModel(), num_samples=20)(key, TEXT, observed=False))(
        jax.random.key(0)
    )
    assert set(draws) == {*VALUES, "tokens"}
    assert 0 < draws["tokens"][..., 1].mean() < 1
