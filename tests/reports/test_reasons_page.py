import csv
import re
from dataclasses import replace

import pytest

import variorum
from variorum.formats.tables.spreadsheet import unprotect
from variorum.reports import reasons_page as pages
from variorum.reports.reason_results import write_reason_results
from variorum.simulation.demo_edition import write_demo_edition
from variorum.texts.corpus.preprocess import corpus_from_tokens

HOSTILE = "</script><img src=x onerror=alert(1)>"
ODD_LETTER = """<TEI><teiHeader><titleStmt><title>{0}</title></titleStmt></teiHeader><text xml:lang="en">
<p>𐌰𐌱 then <del hand="=1+1">=2+2 {0}</del> end</p>
<p>שלום <subst><del>עולם</del><add>חבר</add></subst> יקר</p></text></TEI>"""


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("edition")
    write_demo_edition(folder)
    (folder / "odd.xml").write_text(ODD_LETTER.format(HOSTILE.replace("<", "&lt;")), encoding="utf-8")
    (folder / "torn.xml").write_text("<TEI>")
    return variorum.infer_reasons(variorum.read_corpus(folder), {"sickness": "fever", HOSTILE: "debt"})


@pytest.fixture
def page(fit, open_page):
    return open_page(pages.reasons_page(fit))


def test_filters_narrow_the_strips_the_table_and_the_colours(fit, page):
    assert "torn.xml" in page.inner_text("header .warning")
    assert page.locator("#strips button").count() == 41
    sick = fit.modifications.query("reason == 'sickness'")
    page.click(".card:first-child > button")
    assert page.inner_text("#matches") == f"{len(sick)} modifications in {sick.document.nunique()} documents"
    named = [text.split() for text in page.locator("#strips .tag").all_inner_texts()]
    assert named == [["sickness", str(count)] for count in sick.groupby("document", sort=False).size()]
    assert set(page.locator("#changes .tag").all_inner_texts()) == {"sickness"}
    assert (
        page.locator("#reader .shown").count() == page.locator("#reader [data-reason=sickness]").count() > 0
    )
    page.select_option("#kind", "paratext")
    assert page.locator("#strips button").count() == 0
    page.select_option("#reason", "")
    page.select_option("#hand", label="pencil (archivist)")
    assert page.inner_text("#matches") == "40 modifications in 40 documents"


def test_examples_and_suggestions_open_in_their_documents(fit, page):
    page.click(".card .place")
    assert page.inner_text("#details").startswith("sickness")
    assert page.locator("#reader del.chosen").count() >= 1
    page.click("#suggestions .place")
    assert fit.suggestions.query("reason != 'none'").text.iloc[0].split()[0] in page.inner_text(
        "#reader mark"
    )


def test_a_long_deletion_is_quoted_at_its_keyword(fit, open_page):
    tokens = ["and", "then"] * 100 + ["fever", "came"]
    corpus = corpus_from_tokens({"long": tokens}, {"long": [1] * len(tokens)}, language="en")
    page = open_page(pages.reasons_page(fit.apply(corpus)))
    assert page.inner_text(".card li .text").endswith("and then fever came")


def test_hostile_astral_and_right_to_left_text(page):
    page.click("#strips button:has-text('odd.xml')")
    assert page.inner_text("#document-heading h3") == HOSTILE
    assert page.locator("#reader del").all_inner_texts() == [f"=2+2 {HOSTILE}", "עולם"]
    assert page.locator("img").count() == 0
    assert page.locator("#reader p").nth(1).evaluate("p => getComputedStyle(p).direction") == "rtl"
    page.click("#reader del")
    assert "=1+1" in page.inner_text("#details")


def test_a_corpus_too_large_for_one_page_says_what_is_left_out(fit, open_page, monkeypatch):
    monkeypatch.setattr(pages, "MAX_CHARACTERS", 10_000)
    page = open_page(pages.reasons_page(fit))
    assert 0 < page.locator("#strips button").count() < 10
    assert "no room for" in page.inner_text("header")


def test_formulas_stay_text_in_the_table(fit, tmp_path):
    write_reason_results(fit, tmp_path)
    with open(tmp_path / "modifications.csv", encoding="utf-8", newline="") as file:
        row = next(row for row in csv.DictReader(file) if row["document"] == "odd.xml")
    assert (row["hand"], unprotect(row["deleted"])) == ("'=1+1", f"=2+2 {HOSTILE}")
    assert re.fullmatch(r"[01](\.\d{1,6})?", row["p_sickness"])


def test_a_fit_without_its_corpus_is_refused(fit):
    with pytest.raises(variorum.InputError, match="apply"):
        pages.reasons_page(replace(fit, corpus=None))


def test_the_test_against_chance_substitutions_profiles_and_questions_are_shown(fit, page):
    assert page.locator("#subjects tbody tr").count() == 2
    assert f"{fit.subjects.ratio[0]:.1f}" in page.inner_text("#subjects")
    assert "but" in page.locator("#substitutions del").all_inner_texts()
    assert "red" in page.locator("#profiles td:first-child bdi").all_inner_texts()
    assert fit.to_label.key.iloc[0] in page.inner_text("#labelling tbody tr:first-child")
