import numpy as np
import pytest

from variorum import Collation
from variorum.texts.collation import LACUNA
from variorum.texts.collation.gaps import mark_lacunae, omissions


def with_gaps(gaps, num_units=200):
    rows = [["" if unit in gap else f"w{unit}" for gap in gaps] for unit in range(num_units)]
    return Collation.from_rows([f"m{n}" for n in range(len(gaps))], rows)


@pytest.mark.parametrize(
    ("gap", "is_lost"),
    [
        (range(50, 79), False),
        (range(50, 80), True),
        (range(4), False),
        (range(5), True),
        (range(195, 200), True),
        (range(200), True),
    ],
)
def test_the_length_and_place_of_a_gap_decide(gap, is_lost):
    marked = mark_lacunae(with_gaps([gap, (), (), ()]))
    cells = (marked.states == LACUNA) if is_lost else omissions(marked)
    assert np.flatnonzero(cells[0]).tolist() == list(gap)
    assert any("" in texts for texts in marked.readings) != is_lost


def test_a_long_gap_that_two_witnesses_share_is_inherited():
    marked = mark_lacunae(with_gaps([range(50, 100), range(51, 100), range(70, 130), (), (), (), ()]))
    assert (marked.states == LACUNA).sum(axis=1).tolist() == [0, 0, 60, 0, 0, 0, 0]


def test_one_witness_s_long_addition_is_no_lacuna_in_the_others():
    marked = mark_lacunae(with_gaps([(), range(50, 100), range(40, 100), range(50, 110), range(45, 105)]))
    assert marked.coverage.min() == 1


@pytest.mark.parametrize("scale", [4, 40])
def test_five_of_eight_witnesses_are_fragments(scale):
    whole = set(range(5 * scale))
    fragments = [whole - set(range(n * scale, (n + 1) * scale)) for n in range(5)]
    marked = mark_lacunae(with_gaps([(), (), (), *fragments], 5 * scale))
    assert marked.coverage.tolist() == [1] * 3 + [0.2] * 5


@pytest.mark.parametrize(("empty", "num_lost"), [("lacuna", 101), ("omission", 0)])
def test_the_editor_may_decide(empty, num_lost):
    marked = mark_lacunae(with_gaps([range(100), [150], ()]), empty)
    assert (marked.states == LACUNA).sum() == num_lost
    assert empty[:5] in marked.notes[0]
