import numpy as np

from variorum.inference.reasons.lexicon import RADII, Stream


def test_nearness_counts_the_other_keywords_around_a_token_in_its_own_document():
    rng = np.random.default_rng(0)
    words, documents = rng.integers(12, size=200), np.sort(rng.choice([0, 1, 4, 5], 200))
    is_keyword = np.arange(12) < 2
    distance = np.abs(np.arange(200) - np.arange(200)[:, None])
    counted = is_keyword[words] & (documents == documents[:, None]) & (distance > 0)
    density = np.mean([(counted & (distance <= radius)).sum(axis=1) for radius in RADII], axis=0)
    found = Stream(words, documents, None).nearness(is_keyword)
    np.testing.assert_allclose(found, 1 - np.exp(-density), rtol=1e-5)
