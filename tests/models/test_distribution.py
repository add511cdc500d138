import subprocess
import sys
from itertools import product

import jax
import numpy as np
import pytest
from copy_models import Closed
from numpyro.distributions import Beta
from numpyro.infer import Predictive
from numpyro.infer.util import log_density

import variorum
from variorum.models import Copied, EdgeRates, RateClasses, Uniform, stemma_model

pytestmark = pytest.mark.usefixtures("quick_compiling")

STEMMA = variorum.Stemma.from_edges([("A", "x"), ("x", "B"), ("x", "C")], lost=["x"])
COLLATION = variorum.Collation.from_rows(
    "ABC", [["gate", "gates", "gate"], ["the", "the", "the"], ["boat", None, "bot"], ["a", "b", "c"]]
)


def test_draws_are_as_frequent_as_log_prob_says():
    copied = Copied(COLLATION, STEMMA, RateClasses(Closed(0.2)), rates={"B": 2.0}, coding="verbatim")
    draws = np.asarray(copied.sample(jax.random.key(0), (4000,)))
    assert (draws[:, 1] == 0).all() and (draws[:, 2, 1] == -1).all()
    values = np.tile(copied.observed, (8, 1, 1))
    values[:, 0] = list(product(range(2), repeat=3))
    chances = np.exp(jax.jit(copied.log_prob)(values))
    assert chances[:, 0].sum() == pytest.approx(1, abs=1e-5)
    np.testing.assert_allclose(
        (draws[:, None, 0] == values[:, 0]).all(axis=2).mean(axis=0), chances[:, 0], atol=0.02
    )
    np.testing.assert_allclose(np.log(chances[2]), copied.log_prob(copied.observed), atol=1e-5)


def test_an_open_models_draws_are_as_frequent_as_log_prob_says_whatever_was_read():
    stemma = variorum.Stemma.from_edges([("A", "x"), ("x", "B"), ("x", "C"), ("C", "D")], lost=["x"])
    collation = variorum.Collation.from_rows("ABCD", [list("aaaa"), list("abcd")] * 64)
    copied = Copied(collation, stemma, RateClasses(Uniform(0.15, pool=3.3), heat=3.0), coding="verbatim")
    draws = np.asarray(copied.sample(jax.random.key(0), (160,))).reshape(-1, 4)
    partitions, counts = np.unique(draws, axis=0, return_counts=True)
    chances = np.exp(jax.jit(copied.log_prob)(np.resize(partitions, (128, 4))))[: len(partitions)]
    assert len(partitions) == 15 and chances.sum() == pytest.approx(1, abs=0.003)
    np.testing.assert_allclose(counts / len(draws), chances, atol=0.008)


def test_the_numpyro_model_has_the_likelihood_and_predicts_unseen_readings():
    model = EdgeRates(Uniform(Beta(1.0, 10.0), pool=20.0))
    values = {"alpha": 0.1, "rate": np.array([0.5, 1.0, 2.0])}
    trace = log_density(stemma_model, (COLLATION, STEMMA, model), {}, values)[1]["readings"]
    rates = {"B": 0.5, "C": 1.0, "x": 2.0}
    expected = variorum.log_likelihood(COLLATION, STEMMA, EdgeRates(Uniform(0.1, 20.0)), rates=rates)
    assert trace["fn"].log_prob(trace["value"]).sum() == pytest.approx(float(expected))

    posterior = {"alpha": np.full(1000, 0.1), "rate": np.ones((1000, 3))}
    draws = Predictive(stemma_model, posterior)(
        jax.random.key(0), COLLATION, STEMMA, model, observe=False, coding="verbatim"
    )
    readings = np.asarray(draws["readings"])
    assert readings.shape == (1000, 4, 3) and readings[:, 1].max() == 2
    assert (readings[..., 0] != readings[..., 2]).mean() == pytest.approx(1 - 0.9**2, abs=0.025)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": Uniform(Beta(1.0, 10.0))}, "a value, not a prior"),
        ({"rates": {"Z": 1.0}}, "no node named Z"),
        ({"rates": {"B": -1.0}}, "rate of B"),
        ({"stemma": variorum.Stemma.from_edges([("A", "B")])}, "lacks these witnesses"),
        ({"stemma": variorum.Stemma.from_edges([("A", "B"), ("A", "C"), ("B", "C")])}, "not a tree"),
    ],
)
def test_bad_arguments_are_named(options, cause):
    with pytest.raises(variorum.InputError, match=cause):
        Copied(COLLATION, **{"stemma": STEMMA, "model": Uniform(), **options})


def test_numpyro_works_after_arviz_has_registered_it_lazily():
    script = (
        "import arviz\nfrom numpyro.distributions import Beta\nimport numpyro, variorum\n"
        "variorum.models.Uniform(Beta(1, 10))\nprint(numpyro.distributions.distribution.Unit.__name__)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "Unit\n"
