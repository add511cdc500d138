from dataclasses import replace

import numpy as np
import pytest

from variorum import Collation, Stemma
from variorum.inference.summaries.convergence import Convergence
from variorum.inference.summaries.reconstruction import Reconstruction
from variorum.inference.summaries.record import Contamination
from variorum.inference.summaries.stemma_fit import StemmaFit
from variorum.reports.stemma_page import stemma_report
from variorum.texts.collation import Inset

# A and B descend from α, and C, D and E from β. Each row gives A to E, then α and β.
ROWS = [
    "the the the the the the the",
    "grey grey red red red grey red",
    "heron egret heron egret heron heron heron",
    "stood stood stood stood stood stood stood",
    "- - in in in - in",
    "- - tall long tall - tall",
    "- - reeds reeds reeds - reeds",
    "at at at at ? at at",
    "dawn dusk dawn dawn ? dawn dawn",
]
CELLS = [[{"-": "", "?": None}.get(word, word) for word in row.split()] for row in ROWS]
SCRIPT = "</script><script>alert(1)</script>"
HOSTILE = [SCRIPT, '"; x', "=1+1", "a -> b", "<img src=x onerror=alert(1)><!--"]


def make_fit(sigla="ABCDE", respell=lambda word: word, **details):
    cells = [[cell and respell(cell) for cell in row] for row in CELLS]
    collation = Collation.from_rows(sigla, [row[:5] for row in cells], **details)
    edges = [("β", "α"), *zip("ααβββ", sigla, strict=True)]
    stemma = Stemma.from_edges(
        edges,
        lost="αβ",
        nodes=[*sigla, "α"],
        rooted=False,
        changes=np.ones(6),
        support=np.array([0.6, 1, 1, 1, 1, 1]),
    )
    chances = [
        np.array([[(row[6] if cell is None else cell) == text for text in texts] for cell in row], float)
        for row, texts in zip(cells, collation.readings, strict=True)
        if len(texts) > 1
    ]
    chances[-1][5] = [0.7, 0.3]
    reconstruction = Reconstruction(collation, np.hstack(chances))
    return StemmaFit(
        collation, "posterior", stemma, -1.0, {}, {}, reconstruction, {}, {}, (np.zeros(7),) * 10
    )


@pytest.fixture
def open_report(open_page):
    def open_report(fit, **options):
        page = open_page(stemma_report(fit, **options))
        page.wait_for_selector("body[data-ready]", timeout=10_000)
        return page

    return open_report


def findings(page, kind):
    tables = page.locator(f"#{kind} .finding table").all()
    return [
        [cell.replace("\u200e", "") for cell in table.locator("td").all_inner_texts()] for table in tables
    ]


def test_a_line_shows_the_readings_for_and_against_it(open_report):
    page = open_report(make_fit())
    page.click('[data-edge="0"] text', force=True)
    assert "Support 60%" in page.inner_text("#detail")
    assert findings(page, "apart") == [
        ["grey", "A, B", "", "red", "", "C, D, E"],
        ["omitted", "A, B", "", "in tall reeds (with variants)", "", "C, D, E"],
    ]
    assert findings(page, "against") == [["egret", "B", "D", "heron", "A", "C, E"]]
    assert page.locator(".grouped").all_text_contents() == ["A", "B", "α"]


def test_a_manuscript_shows_its_text_with_doubts_and_gaps(open_report):
    page = open_report(make_fit())
    page.click('[data-node="5"]')
    assert page.inner_text(".running").strip() == "the grey heron stood ‸ at dawn"
    assert page.locator(".running .doubtful").all_inner_texts() == ["dawn"]
    page.click(".running .doubtful")
    assert "dusk" in page.inner_text("#variants")
    page.press('[data-node="4"]', "Enter")
    assert page.inner_text(".running").strip() == "the red heron stood in tall reeds [no text for 2 units]"


def test_an_apparatus_is_read_with_its_shared_text(open_report):
    page = open_report(make_fit(shared_text=("Then", *[""] * 7, "early", "again.")))
    page.select_option("#find", label="C")
    assert (
        page.inner_text(".running").strip() == "Then the red heron stood in tall reeds at early dawn again."
    )


def test_a_nested_unit_is_shown_in_place_of_its_lemma(open_report, tmp_path):
    fit = make_fit(
        respell=lambda word: "it stood still" if word == "stood" else word,
        insets={4: Inset(3, "it stood still", 3, 8)},
    )
    page = open_report(fit)
    page.select_option("#find", label="C")
    assert (
        page.inner_text(".running").strip() == fit.text("C") == "the red heron it in still tall reeds at dawn"
    )
    replace(fit, rates=dict.fromkeys(fit.stemma.names, 0.1)).save(tmp_path / "fit.nc")
    assert StemmaFit.load(tmp_path / "fit.nc").collation.insets == fit.collation.insets


def test_agreement_and_coverage(open_report):
    page = open_report(make_fit())
    side = page.locator("#heat-map").bounding_box()["width"]
    # The order is that of the drawing: C, D, E, A, B.
    page.click("#heat-map", position={"x": side - 20, "y": side - 60})
    assert page.inner_text("#pointed") == "A and B\u200e: 66.6%"
    assert "differ at 2 of the 6" in page.inner_text("#pair")
    assert page.locator(".strip .number").all_inner_texts() == ["100%"] * 4 + ["77%"]


def test_hostile_sigla_readings_and_notes_stay_text(open_report):
    fit = make_fit(HOSTILE, lambda word: word + SCRIPT, unit_labels=(SCRIPT,) * 9, notes=(SCRIPT,))
    fit = replace(fit, contamination=(Contamination(*HOSTILE[:3], 20, True, 0.3, ((0, 2),)),))
    page = open_report(fit, title=SCRIPT)
    for mark in page.locator("[data-node], [data-edge]").all():
        mark.dispatch_event("click")
        assert SCRIPT in page.inner_text("#detail")
        assert page.locator("script, img").count() == 2
    assert page.locator("[data-node] text").all_text_contents()[:5] == HOSTILE
    assert page.title() == page.inner_text("#input li") == SCRIPT


def test_hebrew_runs_from_right_to_left(open_report):
    hebrew = str.maketrans("abcdefghijklmnopqrstuvwxyz", "אבגדהוזחטיךכלםמןנסעףפץצקרש")
    page = open_report(make_fit(respell=lambda word: word.translate(hebrew)))
    page.click('[data-node="2"]')
    first, second = (page.locator(".running [data-unit]").nth(place).bounding_box() for place in (0, 1))
    assert first["x"] > second["x"]


def test_a_greek_colon_is_followed_by_a_space(open_report):
    page = open_report(make_fit(respell=lambda word: {"the": "λύσιν·", "red": "ὁ"}.get(word, word)))
    page.click('[data-node="2"]')
    assert page.inner_text(".running").startswith("λύσιν· ὁ")


@pytest.mark.parametrize(("r_hat", "words"), [(1.0, "They agree"), (1.5, "had not settled")])
def test_convergence_is_told_in_plain_words(r_hat, words):
    assert words in stemma_report(replace(make_fit(), convergence=Convergence(1000, r_hat, 500, 0.01)))


def test_a_stemma_without_support_says_so_and_still_opens(open_report):
    fit = make_fit()
    page = open_report(replace(fit, method="nj", stemma=replace(fit.stemma, support=None), draws=()))
    page.locator('[data-edge="0"]').dispatch_event("click")
    assert len(findings(page, "apart")) == 2
    assert "no measure of its doubt" in page.inner_text("#trust")
