from dataclasses import replace

import numpy as np
from stemma_fits import cells_of, written_fit

from variorum.inference.summaries.errors import family_errors, has_archetype
from variorum.inference.summaries.record import Contamination
from variorum.texts.sites import Habit

# ω has the copies D, E and α, and α has A, B and C. Each row gives A to E, then α and ω.
EDGES = [("ω", "α"), *zip("αααωω", "ABCDE", strict=True)]
ROWS = [
    "grey grey grey gray gray grey gray",
    "heron heron heron egret egret heron egret",
    "stood stood stood stood stood stood stood",
    "- - - among among - among",
    "- - - tall tall - tall",
    "- - - reeds reeds - reeds",
    "at at at at at at at",
    "dusk dusk dawn dawn dawn dusk dawn",
    "Quite Quite Quite quite, quite, Quite quite,",
    "alone alone alone - - alone -",
    "and and and and and and and",
    "- - - alone alone - alone",
    "still still still still silent still still",
    "waiting waiting waiting waiting wading waiting wading",
]


def errors_of(rows=ROWS, **details):
    return family_errors(written_fit("ABCDE", "αω", EDGES, cells_of(rows), **details))


def test_a_family_has_its_errors_from_the_most_telling_down():
    found = [(x.family, x.kind, x.unit, x.change, x.earlier, x.error) for x in errors_of()]
    both = "conjunctive and separative"
    assert found == [
        ("α", both, "4 to 6", "omission", "among tall reeds", ""),
        ("α", both, "2", "substitution", "egret", "heron"),
        ("α", both, "10 to 12", "transposition", "and alone", "alone and"),
        ("α", "conjunctive", "8", "substitution", "dawn", "dusk"),
        ("α", "conjunctive", "1", "substitution", "gray", "grey"),
        ("α", "conjunctive", "14", "substitution", "wading", "waiting"),
        ("E", "separative", "13", "substitution", "still", "silent"),
    ]


def test_who_has_an_error_is_told_apart_from_who_should():
    by_unit = {error.unit: error for error in errors_of() if error.family == "α"}
    assert (by_unit["8"].witnesses, by_unit["8"].lacking) == (("A", "B"), ("C",))
    assert by_unit["14"].also_in == ("D",)


def test_a_doubtful_error_comes_after_its_equal():
    rows = ["heron heron heron egret egret heron egret"] * 2
    errors = errors_of(rows, doubts={("ω", 0): [0.4, 0.6]})
    assert [(x.number, x.earlier_probability) for x in errors] == [(2, 1), (1, 0.6)]


def test_habits_borrowings_and_unattested_changes_are_no_errors():
    rows = ["mazer mazer mazer maber maber mazer maber", ROWS[1], "? ? ? fen marsh fen marsh"]
    fit = written_fit("ABCDE", "αω", EDGES, cells_of(rows))
    mixture = Contamination("α", "ω", "D", 9, True, 0.1, (), 0.9, (1,))
    assert [error.number for error in family_errors(fit) if error.family == "α"] == [2, 1]
    fit = replace(fit, habits=(Habit("A", "“z” for “b”", 9, 9),), contamination=(mixture,))
    assert [error for error in family_errors(fit) if error.family == "α"] == []


def test_only_a_line_with_a_direction_has_errors():
    arrows = np.array([False, True, True, True, True, True])
    assert {x.family for x in errors_of(stemma={"rooted": False, "arrows": arrows})} == {"E"}
    unrooted = written_fit("ABCDE", "αω", EDGES, cells_of(ROWS), stemma={"rooted": False})
    assert not has_archetype(unrooted) and unrooted.errors().empty
