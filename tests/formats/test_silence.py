from itertools import combinations

import numpy as np
import pytest

from variorum.formats.tei import silence
from variorum.formats.tei.silence import Mention, uncollated


def mentions(is_cited):
    return np.where(is_cited, Mention.NAMED, Mention.SILENT)


@pytest.mark.parametrize("num_entries", [40, 300, 3000])
def test_witnesses_collated_throughout_lose_nothing(num_entries):
    rng = np.random.default_rng(0)
    rates = rng.uniform(0.05, 0.4, (300, 1))
    table = mentions(rng.random((300, num_entries)) < rates)
    assert not uncollated(table, np.ones(num_entries, bool)).any()


def test_a_few_scattered_citations_make_no_stretch():
    rows = np.random.default_rng(0).random((500, 1000)) < 0.004
    assert not any(map(silence._silent_stretches, rows))


def test_the_chance_of_a_false_stretch_is_bounded(monkeypatch):
    monkeypatch.setattr(silence, "CHANCE", 0.05)
    monkeypatch.setattr(silence, "SHORTEST_STRETCH", 5)
    found = [
        bool(silence._silent_stretches(np.isin(np.arange(20), cited))) for cited in combinations(range(20), 4)
    ]
    assert 0 < np.mean(found) <= 0.05


def test_several_stretches_do_not_hide_each_other():
    is_cited = np.zeros((1, 1000), bool)
    is_cited[0, 300:321:2] = is_cited[0, 650:671:2] = True
    kept = np.flatnonzero(~uncollated(mentions(is_cited), np.ones(1000, bool))[0])
    assert kept.tolist() == [*range(300, 321), *range(650, 671)]


def test_a_careful_witness_is_known_by_the_entries_that_list_the_lemmas_witnesses():
    is_negative = np.arange(600) % 10 > 0
    is_cited = np.random.default_rng(0).random((5, 600)) < 0.3
    is_cited[:2] = np.arange(600) % 200 == 101
    is_cited[1:, ~is_negative] = True
    assert uncollated(mentions(is_cited), is_negative).mean(1).tolist() == [1, 0, 0, 0, 0]


def test_only_one_uncited_witness_can_be_the_base_text():
    is_cited = np.random.default_rng(0).random((4, 200)) < np.array([0, 0, 0.3, 0.3])[:, None]
    assert uncollated(mentions(is_cited), np.ones(200, bool)).mean(1).tolist() == [1, 1, 0, 0]
    assert not uncollated(mentions(is_cited[1:]), np.ones(200, bool)).any()
