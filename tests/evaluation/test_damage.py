import numpy as np
import pytest

from variorum.errors import InputError
from variorum.evaluation import damage_collation
from variorum.simulation.traditions import simulate_tradition
from variorum.texts.collation import LACUNA, Collation
from variorum.texts.collation.losses import random_stretches

WHOLE = simulate_tradition(num_witnesses=16, num_words=200, alpha=0.1).collation


def test_removes_the_stated_shares_in_few_stretches():
    damaged = damage_collation(WHOLE, nodes_missing=0.25, text_missing=0.3, seed=1)
    gaps = damaged.states == LACUNA
    assert gaps.sum(axis=1).tolist() == [60] * 12
    assert set((gaps & ~np.roll(gaps, 1, axis=1)).sum(axis=1)) <= {1, 2, 3, 4, 5}
    assert len(np.unique(gaps, axis=0)) == 12


def test_keeps_the_remaining_text_and_no_trace_of_the_rest():
    damaged = damage_collation(WHOLE, nodes_missing=0.4, text_missing=0.8, seed=2)
    for unit in range(WHOLE.num_units):
        before = dict(zip(WHOLE.witnesses, WHOLE.row(unit), strict=True))
        cells = damaged.row(unit)
        assert all(cell in (None, before[name]) for name, cell in zip(damaged.witnesses, cells, strict=True))
        assert damaged.readings[unit] == tuple(dict.fromkeys(cell for cell in cells if cell is not None))


@pytest.mark.parametrize(("share", "left"), [(0.1, 16), (0.2, 16), (0.3, 15), (0.4, 13)])
def test_manuscripts_already_lost_count_as_missing(share, left):
    assert damage_collation(WHOLE, nodes_missing=share, num_nodes=21).num_witnesses == left


def test_ambiguous_cells_survive_or_vanish_whole():
    collation = Collation.from_rows("ABC", [["x", ("y", "z"), "w"]] * 10)
    damaged = damage_collation(collation, text_missing=0.5)
    cells = [damaged.row(unit)[1] for unit in range(10)]
    assert [set(cell) for cell in cells if cell] == [{"y", "z"}] * 5


def test_every_unit_is_equally_likely_to_be_lost():
    rng = np.random.default_rng(0)
    shares = np.mean([random_stretches(rng, 20, 0.7) for _ in range(1000)], axis=0)
    np.testing.assert_allclose(shares, 0.7, atol=0.06)


def test_a_percentage_is_refused():
    with pytest.raises(InputError, match="share"):
        damage_collation(WHOLE, text_missing=30)
