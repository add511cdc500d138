from functools import partial

import arviz as az
import jax
import matplotlib
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest

from variorum.inference.reasons import findings, subjects, variational
from variorum.inference.reasons.infer import infer_reasons
from variorum.models.reasons import ReasonModel, Text, TopicRates, Topics, TopicWords, simulate_corpus

matplotlib.use("Agg")


def test_gamma_is_recovered_with_beta_and_lambda_held():
    rng = np.random.default_rng(0)
    documents = np.repeat(np.arange(100), 256)
    text = Text.from_tokens(documents * 0, documents, num_topics=3, num_words=60)
    held = {"beta": rng.dirichlet(np.full(60, 0.2), 3), "lambda": rng.beta(0.3, 0.3, (60, 2))}
    truth = {
        "theta": rng.dirichlet(np.full(3, 0.3), 100),
        "gamma": np.array([[0.9, 0.1], [0.2, 0.8], [0.5, 0.5]]),
    }
    model = ReasonModel.paper(2, theta=0.3).fix(held)
    text = jax.device_get(jax.jit(model.generate)(jax.random.key(0), text, truth)[0])
    state = variational.run_full_batch(model, text, variational.init(model, text, rng), 100, 0.0).state
    means = jax.jit(variational.means)(model, text, state)
    np.testing.assert_allclose(means["gamma"], truth["gamma"], atol=0.05)
    assert np.abs(means["theta"] - truth["theta"]).mean() < 0.03
    np.testing.assert_allclose(means["beta"], held["beta"], rtol=1e-6)
    assert state.counts["gamma"].sum() == pytest.approx(len(documents), rel=1e-3)


def test_the_compiled_loop_equals_single_steps_and_never_calls_the_host():
    rng = np.random.default_rng(0)
    text = Text.from_tokens(rng.integers(9, size=64), np.arange(64) // 32, rng.random(64) < 0.2, num_topics=2)
    model = ReasonModel(modifications=TopicRates())
    start = state = variational.init(model, text, rng)
    for _ in range(3):
        state = jax.jit(variational.step)(model, text, state)
    looped = variational.run_full_batch(model, text, start, 3, 0.0).state
    np.testing.assert_allclose(looped.own, state.own, atol=1e-4)
    batches = start._replace(own=None), np.zeros((2, 1), int), np.ones(2, np.float32), 2
    full_batch = jax.make_jaxpr(variational.run_full_batch.__wrapped__)
    assert "callback" not in str(full_batch(model, text, start, 3, 0.0))
    minibatches = jax.make_jaxpr(variational.run_minibatches.__wrapped__, static_argnums=5)
    assert "callback" not in str(minibatches(model, text, *batches))


@pytest.mark.usefixtures("quick_compiling")
def test_numpy_takes_the_same_steps_as_the_compiled_loop():
    rng = np.random.default_rng(0)
    text = Text.from_tokens(
        rng.integers(9, size=90), np.arange(90) // 25, num_topics=3, row_length=16,
        anchors=np.eye(1, 9), labels=np.where(np.arange(90) < 4, 0, -1),
    )  # fmt: skip
    model, steps = ReasonModel(), (np.array([[0, 1, 6], [2, 3, 4]]), np.float32([0.9, 0.5]), 3)
    compiled, plain = (
        run(model, text, variational.init(model, text, np.random.default_rng(0), full_batch=False), *steps)
        for run in (variational.run_minibatches, variational.minibatch_steps)
    )
    for found, expected in zip(jax.tree.leaves(plain), jax.tree.leaves(compiled), strict=True):
        assert isinstance(found, np.ndarray) and found.dtype == np.float32
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("named", [False, True])
def test_minibatches_compile_nothing_and_are_read_alike_in_chunks(named, compilations, monkeypatch):
    corpus, keywords, _ = simulate_corpus(12, 256, seed=3)
    fit = partial(
        infer_reasons, corpus, keywords if named else None, engine="stochastic", num_restarts=1, num_steps=3
    )
    compilations.clear()
    whole = fit()
    monkeypatch.setattr(subjects, "CHUNK_TOKENS", 1_280)
    monkeypatch.setattr(findings, "BLOCK_ROWS", 7)
    in_parts = fit()
    assert not compilations
    pd.testing.assert_frame_equal(in_parts.subjects, whole.subjects, rtol=1e-3)
    pd.testing.assert_frame_equal(in_parts.modifications, whole.modifications, atol=1e-3)


def test_minibatches_recover_planted_reasons(monkeypatch):
    monkeypatch.setattr(variational, "BATCH_TOKENS", 2_048)
    planted = simulate_corpus(seed=1)
    fit = infer_reasons(planted.corpus, planted.keywords, engine="stochastic", num_restarts=2, num_steps=10)
    assert np.mean(fit.modifications.reason == planted.reasons) > 0.85


@pytest.fixture(scope="module")
def fits(quick_compiling):
    corpus, keywords, _ = simulate_corpus(12, 256, seed=3)
    half = np.arange(corpus.num_documents) % 2

    def topics_by_half(text):
        theta = numpyro.sample("shares", dist.Dirichlet(np.ones((2, text.num_topics))).to_event(1))
        return Topics(theta[half[text.documents[:, 0]]], 0.97, 0.95)

    def smoothed_words(text):
        return 0.99 * TopicWords()(text) + 0.01 / text.num_words

    def rates(text):
        with numpyro.plate("topic", text.num_topics):
            return jax.nn.sigmoid(numpyro.sample("log_odds", dist.Normal(-5, 1)))

    options = {
        "variational": {},
        "svi": {"model": ReasonModel(topics_by_half, smoothed_words, rates), "num_steps": 200},
        "nuts": {"engine": "nuts", "hold": ("theta", "beta", "persistence", "focus"), "num_steps": 100},
    }
    return {
        name: infer_reasons(corpus, keywords, num_restarts=1, **chosen) for name, chosen in options.items()
    }


@pytest.fixture(scope="module")
def trees(fits):
    return {name: fit.to_datatree(num_draws=100) for name, fit in fits.items()}


def test_the_fast_engine_agrees_with_nuts(fits, trees):
    fast, nuts = fits["variational"], fits["nuts"]
    assert np.abs(fast.probabilities - nuts.probabilities).mean() < 0.02
    assert np.corrcoef(fast.token_chances, nuts.token_chances)[0, 1] > 0.95
    assert fast.token_chances.mean() == pytest.approx(nuts.token_chances.mean(), rel=0.15)
    first, second = (np.log(trees[name].posterior.reason_rate[..., 1:3]) for name in ("variational", "nuts"))
    axes = ("chain", "draw")
    assert (abs(first.mean(axes) - second.mean(axes)) < 0.6 * second.std(axes)).all()
    np.testing.assert_allclose(first.std(axes), second.std(axes), rtol=0.35)


@pytest.mark.parametrize("model", [ReasonModel.paper(2), ReasonModel.alter_lda(), ReasonModel.lda()])
def test_the_special_cases_answer_too(model):
    corpus, keywords, _ = simulate_corpus(12, 256, seed=3)
    fit = infer_reasons(corpus, keywords, model=model, num_restarts=1)
    found = fit.modifications
    says_fever = found.deleted.str.contains("fever")
    assert found.p_sickness[says_fever].mean() > 2 * found.p_sickness[~says_fever].mean()
    assert fit.token_chances.mean() == pytest.approx(corpus.deleted.mean(), rel=0.9)
    assert "log_likelihood" in fit.to_datatree(num_draws=2)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("engine", ["variational", "svi", "nuts"])
def test_arviz_reads_each_engine_as_it_is(trees, engine):
    tree = trees[engine]
    summary = az.summary(tree)
    assert ("log_odds[sickness]" if engine == "svi" else "rate[sickness]") in summary.index
    assert tree.posterior_predictive.modified.mean() == pytest.approx(
        float(tree.observed_data.modified.mean()), rel=0.35
    )
    az.plot_trace(tree, var_names=["log_odds"] if engine == "svi" else None)
    az.plot_ppc_pava(tree)
    matplotlib.pyplot.close("all")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_engines_agree_and_can_be_compared(trees):
    comparison = az.compare(trees)
    assert np.ptp(comparison.elpd.astype(float)) < 0.06 * abs(float(comparison.elpd.iloc[0]))
