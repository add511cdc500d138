import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from lxml import etree
from stemma_fits import cells_of, star_fit, written_fit

from variorum import Collation, InputError, read_collation, write_edition
from variorum.texts.collation import Inset
from variorum.texts.collation.running_text import running_text

SIGLA = ["A", "1739", "E", "E (a.c.)", "01*", "01", "witness-2", '<b>&"', "unit-1", "א"]
WORDS = ["", None, None, "lux", "Lux,", "om.", "lac.", "deest", "add. et", "<x>&", "a b", ("lux", "nox")]
ROWS = [
    "the the the the",
    "grey grey red grey",
    "heron Heron heron heron",
    "stood - stood stood",
    "at at ? at",
    "dawn dawn ? dawn",
    "alone alone alone alone",
]


def small_fit(**details):
    edges = [("ω", siglum) for siglum in "ABC"]
    doubts = {("ω", 1): [0.6, 0.35], ("ω", 2): [0.55, 0.45]}
    return written_fit("ABC", "ω", edges, cells_of(ROWS), doubts=doubts, **details)


def nested_fit():
    rows = [["sees the old mill", "sees it", "sees the old mill"], ["old", None, "new"], ["the", None, "a"]]
    insets = {1: Inset(0, rows[0][0], 9, 12), 2: Inset(0, rows[0][0], 5, 8)}
    return star_fit(Collation.from_rows("ABC", rows, insets=insets, shared_text=("He", "", "", ", alone.")))


def random_fit(seed):
    rng = np.random.default_rng(seed)
    rows = [[WORDS[x] for x in rng.choice(rng.choice(len(WORDS), 3), len(SIGLA))] for _ in range(30)]
    labels = tuple(f"1.{unit // 4}" for unit in range(31)) * (seed % 2)
    dates = {"A": (-50, 0), "E": (950, 1100)}
    return star_fit(
        Collation.from_rows(SIGLA, [["fiat"] * len(SIGLA), *rows], unit_labels=labels, dates=dates)
    )


def written(fit, folder):
    write_edition(fit, folder / "edition.xml", force=True)
    return folder / "edition.xml"


def variants(collation):
    """The label and cells of each unit with variants, but for those that quote another unit's lemma."""
    holders = {inset.outer for inset in collation.insets.values()}
    return Counter(
        (
            collation.unit_label(unit),
            *(frozenset(x) if isinstance(x, tuple) else x for x in collation.row(unit)),
        )
        for unit, readings in enumerate(collation.readings)
        if len(readings) > 1 and unit not in holders
    )


def texts(collation):
    return [running_text(collation, states) for states in collation.states]


def test_the_archetype_is_the_lemma_and_doubts_are_marked(tmp_path):
    root = etree.parse(written(small_fit(), tmp_path))
    entries = [
        (
            app.get("n"),
            app.get("type"),
            app.get("subtype"),
            [(x.text, x.get("wit"), x.get("cert")) for x in app],
        )
        for app in root.iter("{*}app")
    ]
    assert entries == [
        ("2", "undecided", None, [("grey", "#A #B", "0.600"), ("red", "#C", "0.350")]),
        ("3", "undecided", "spelling", [("heron", "#A #C", "0.550"), ("Heron", "#B", "0.450")]),
        ("4", None, None, [("stood", "#A #C", "1.000"), (None, "#B", "0.000")]),
        ("5", None, None, [("at dawn", "#A #B", "1.000"), (None, "#C", None)]),
    ]
    assert ["".join(x.itertext()) for x in root.iter("{*}item")] == ["2: grey (0.60); red (0.35)"]


@pytest.mark.parametrize("seed", range(20))
def test_an_edition_reads_back_with_the_same_readings(tmp_path, seed):
    fit = random_fit(seed)
    back = read_collation(written(fit, tmp_path))
    assert back.witnesses == fit.collation.witnesses and back.dates["E"] == (950, 1100)
    assert variants(back) == variants(fit.collation) and texts(back) == texts(fit.collation)


def test_an_entry_inside_another_stays_there(tmp_path):
    fit = nested_fit()
    back = read_collation(written(fit, tmp_path))
    assert texts(back) == texts(fit.collation) and texts(back)[2] == "He sees a new mill , alone."


def test_every_real_collation_reads_back(tmp_path):
    if "VARIORUM_DATA" not in os.environ:
        pytest.skip("VARIORUM_DATA is not set")
    for path in Path(os.environ["VARIORUM_DATA"], "collations").glob("*.[!d]*"):
        collation = read_collation(path)
        back = read_collation(written(star_fit(collation), tmp_path))
        assert back.witnesses == collation.witnesses and variants(back) == variants(collation), path.name
        assert collation.insets or texts(back) == texts(collation), path.name


def test_an_unrooted_stemma_has_no_edition_and_no_file_is_replaced_unasked(tmp_path):
    with pytest.raises(InputError, match="needs a rooted stemma"):
        written(small_fit(stemma={"rooted": False}), tmp_path)
    with pytest.raises(InputError, match="already exists"):
        write_edition(small_fit(), written(small_fit(), tmp_path))


def test_an_edition_is_valid_tei(tmp_path, tei_schema):
    controls = replace(small_fit(unit_labels=("a\x0b",) * 7), notes=("\x00<",))
    for fit in (controls, nested_fit(), random_fit(0), random_fit(1)):
        tei_schema.assertValid(etree.parse(written(fit, tmp_path)))
