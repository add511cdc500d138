"""NumPyro's users often switch on 64-bit numbers."""

import jax
import numpy as np
import pytest

import variorum
from variorum.evaluation import sign_similarity
from variorum.inference import Sampling

pytestmark = pytest.mark.usefixtures("quick_compiling")


@pytest.mark.slow
def test_the_posterior_runs_in_64_bits():
    tradition = variorum.simulate_tradition(num_witnesses=5, num_words=300, lost=0)
    with jax.enable_x64():
        fit = variorum.infer_stemma(tradition.collation, sampling=Sampling(effort=0.02))
    assert fit.trace["alpha"].dtype == np.float64
    assert sign_similarity(tradition.stemma, fit.stemma) > 90


def test_reasons_are_the_same_in_64_bits():
    words = (["fever", "cough", "doctor"] * 2 + ["debt", "rent", "coin"] * 2) * 5
    corpus = variorum.corpus_from_tokens({"letter": words}, {"letter": [x == "cough" for x in words]})
    plain = variorum.infer_reasons(corpus, {"sickness": ["fever"]})
    with jax.enable_x64():
        precise = variorum.infer_reasons(corpus, {"sickness": ["fever"]})
    np.testing.assert_allclose(precise.probabilities, plain.probabilities, atol=0.01)
