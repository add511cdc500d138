import pytest
from collation_samples import ROWS, SIGLA, cells

from variorum import Collation, InputError
from variorum.texts.collation import choices, weighting
from variorum.texts.collation.layers import layer_of


@pytest.mark.parametrize(
    ("difference", "alike", "unlike"),
    [
        ("case", ["Λόγος", "ΛΌΓΟΣ"], "λογος"),
        ("accents", ["ἐστὶν", "εστιν"], "Εστιν"),
        ("punctuation", ["lux, et", "«lux» et."], "Lux et"),
        ("spelling", ["Caelum,", "cellvm"], "caelo"),
        ("spelling", ["ἡμεῖς", "ημις"], "ἡμᾶς"),
    ],
)
def test_ignoring_one_kind_of_difference(difference, alike, unlike):
    merged = choices.ignoring(
        Collation.from_rows([*SIGLA, "D"], [[*alike, unlike, tuple(alike)]]), [difference]
    )
    assert merged.states[:, 0].tolist() == [0, 0, 1, 0]


def test_leaving_out_a_witness_drops_its_readings_and_date():
    collation = choices.with_dates(Collation.from_rows(SIGLA, ROWS), {"A": 900, "C": (1100, 1200)})
    kept = choices.without_witnesses(collation, ["C"])
    assert (kept.witnesses, kept.readings[1], kept.dates) == (("A", "B"), ("principio",), {"A": (900, 900)})
    with pytest.raises(InputError, match=r"no witness c\. The sigla are A, B, C"):
        choices.without_witnesses(collation, ["c"])


LABELS = ("1.1", "1.2", "2.1", "2.10", "3.1", "10.1")


@pytest.mark.parametrize(
    ("labels", "section", "start", "stop"),
    [
        (LABELS, "1", 0, 2),
        (LABELS, "2.1", 2, 3),
        (LABELS, "1.2..2", 1, 4),
        (LABELS, "3..", 4, 6),
        ((), "2..4", 1, 4),
        ((), "2-4", 1, 4),
        ((), "..1", 0, 1),
    ],
)
def test_a_section(labels, section, start, stop):
    rows = [[*row[:2], ("x", row[2])] for row in ROWS]
    collation = Collation.from_rows(SIGLA, rows, unit_labels=labels, shared_text=tuple("abcdefg"))
    part = choices.section_of(collation, section)
    assert cells(part) == cells(collation)[start:stop]
    assert part.shared_text == tuple("abcdefg"[start : stop + 1])


@pytest.mark.parametrize(("labels", "section"), [((), "4..2"), ((), "1..7"), ((), "x"), (LABELS, "4")])
def test_a_section_that_is_not_there(labels, section):
    with pytest.raises(InputError, match="no section"):
        choices.section_of(Collation.from_rows(SIGLA, ROWS, unit_labels=labels), section)


def test_without_correctors_a_manuscript_has_its_first_hand():
    rows = [["lux", "nox", "lux", "dux"], ["et", None, "et", "ac"]]
    kept = choices.without_correctors(Collation.from_rows(["E", "E (a.c.)", "424", "424C1"], rows))
    assert (kept.witnesses, cells(kept)) == (("E", "424"), [["nox", "lux"], ["et", "et"]])


def test_a_corrector_inherits_what_the_scribe_first_wrote():
    rows = [["lux", "nox", None], ["et", None, None], ["a", None, "b"], [None, None, None]]
    heirs = choices.with_inheriting_correctors(Collation.from_rows(["01", "01*", "01C1"], rows))
    assert cells(heirs) == [["lux", "nox", "nox"], ["et", "et", "et"], ["a", "a", "b"], [None] * 3]


def test_renaming_moves_the_date_and_refuses_a_clash():
    collation = choices.with_dates(Collation.from_rows(SIGLA, ROWS), {"A": 900})
    swapped = choices.renamed(collation, {"A": "B", "B": "A"})
    assert (swapped.witnesses, swapped.dates) == (("B", "A", "C"), {"B": (900, 900)})
    with pytest.raises(InputError, match="Repeated sigla: B"):
        choices.renamed(collation, {"A": "B"})


def test_units_that_are_left_out_leave_their_shared_text():
    rows = [[*row[:2], ("x", row[2])] for row in ROWS]
    collation = Collation.from_rows(SIGLA, rows, shared_text=tuple("abcdefg"))
    kept = weighting.weighted(collation, [0, 2, 0, 0, 1, 0])
    assert (kept.shared_text, kept.unit_weights) == (("b", "c d e", "f"), (2, 1))
    assert cells(kept) == [cells(collation)[1], cells(collation)[4]]


@pytest.mark.parametrize("siglum", ["Ac", "Aac", "A1", "A'", "4240", "424S", "Amg"])
def test_a_similar_siglum_is_not_always_a_layer(siglum):
    assert (layer_of(siglum, ["A", "424"]) is not None) == (siglum in ("Aac", "Amg"))
