"""The test against chance, with the subjects known."""

import numpy as np

from variorum.inference.reasons.chance import compare_with_chance, stands_out
from variorum.inference.reasons.encoding import encode
from variorum.inference.reasons.places import Places, lay_out
from variorum.models.reasons.sources import Spans, gather_sources
from variorum.texts.corpus import Corpus


def compare(seed, ratio=1, *, run=1, zeal=0, bursts=False):
    """Word 0 is the subject, in passages of 40. With `zeal`, documents rich in it are revised more."""
    rng = np.random.default_rng(seed)
    shares = rng.uniform(0.05, 0.6, (30, 1))
    subject = (rng.random((30, 10)) < shares).repeat(40, axis=1)
    rate = 0.01 * np.where(subject, ratio, 1) * np.exp(zeal * (shares - 0.3))
    if bursts:
        rate *= rng.gamma(0.1, 10, (30, 10)).repeat(40, axis=1)
    deleted = np.zeros(subject.shape, bool)
    for document, start in np.argwhere(rng.random(subject.shape) < rate):
        deleted[document, start : start + run] = True
    corpus = Corpus.from_arrays(1 - subject.ravel(), np.arange(30).repeat(400), deleted.ravel())
    text = encode(corpus, corpus.lemmas, {}, {}, 1)
    changes, _ = lay_out(corpus, text, Places.of(corpus, text), np.eye(2, dtype=np.float32))
    sources = gather_sources(changes, Spans.of(changes, subject.reshape(-1, 1) * 1.0))
    return compare_with_chance(changes, *(array[..., :-1] for array in sources))[0]


def test_the_interval_holds_a_planted_ratio():
    found = [compare(seed, 3) for seed in range(20)]
    assert sum(one.low < 3 < one.high for one in found) >= 16
    assert all(stands_out([one])[0] for one in found)


def test_runs_and_bursts_are_no_evidence():
    for options in ({"run": 12}, {"bursts": True}):
        found = [compare(seed, **options) for seed in range(30)]
        assert sum(stands_out([one])[0] for one in found) <= 2
        assert sum(one.low < 1 < one.high for one in found) >= 23


def test_a_subject_that_is_merely_common_in_much_revised_documents_seldom_stands_out():
    assert sum(stands_out([compare(seed, zeal=6)])[0] for seed in range(20)) <= 4
