"""Scribes' habits are found in any script, and only where there are some."""

import numpy as np
import pytest

import variorum
from variorum import Collation
from variorum.simulation.traditions import running_texts

GREEK = str.maketrans("abcdefghijklmnopqrstuvwxyz", "αβγδεζηθικλμνξοπρστυφχψωϛϟ")


def rewritten(collation, rules):
    rows = [zip(collation.witnesses, collation.row(unit), strict=True) for unit in range(collation.num_units)]
    return Collation.from_rows(
        collation.witnesses, [[rules.get(siglum, str)(cell) for siglum, cell in row] for row in rows]
    )


@pytest.fixture(scope="module")
def plain():
    return variorum.simulate_tradition(num_witnesses=8, seed=1).collation


def test_a_shared_habit_is_named_and_is_no_agreement(plain):
    def swap(text):
        return text.replace("w", "ŵ")

    before, after = variorum.code(plain), variorum.code(rewritten(plain, {"A": swap, "B": swap}))
    assert {(habit.witness, habit.habit) for habit in after.habits} == {(x, "“ŵ” for “w”") for x in "AB"}
    assert (after.variant_sizes > 1).sum() <= (before.variant_sizes > 1).sum()


def test_a_habit_is_found_in_another_script(plain):
    rules = dict.fromkeys(plain.witnesses, lambda text: text.lower().translate(GREEK))
    greek = rewritten(rewritten(plain, rules), {"C": lambda text: text.replace("ο", "ω")})
    habits = variorum.code(greek).habits
    assert habits[0].habit == "“ω” for “ο”" and {habit.witness for habit in habits} == {"C"}


def test_careless_scribes_have_no_habits():
    traditions = (variorum.simulate_tradition(seed=x, scribe_spread=1, hot_spots=1.5) for x in range(10))
    assert not any(variorum.code(tradition.collation).habits for tradition in traditions)


def test_lettered_readings_have_no_habits():
    rng = np.random.default_rng(0)
    rows = np.where(rng.random((300, 6)) < [0.4, 0.02, 0.02, 0.02, 0.02, 0.02], "b", "a")
    assert not variorum.code(Collation.from_rows("ABCDEF", rows.tolist())).habits


def test_simulated_scribes_keep_their_habits_and_are_found_out():
    made = variorum.simulate_tradition(shape="star", habits=0.1, seed=2)
    found = {habit.witness for habit in variorum.code(made.collation).habits}
    assert len(found) > 1 and found <= set(made.habits)
    assert running_texts(made.collation) != running_texts(
        variorum.simulate_tradition(shape="star", seed=2).collation
    )
