import csv
import re
from dataclasses import replace

import pytest
from lxml import etree
from pages import copied, is_in_view, printed

import variorum
from variorum.cli import main
from variorum.formats.tables.spreadsheet import unprotect
from variorum.reports import reasons_page as pages
from variorum.reports.reason_results import write_reason_results
from variorum.simulation.demo_edition import write_demo_edition
from variorum.texts.corpus.preprocess import corpus_from_tokens

HOSTILE = "</script><img src=x onerror=alert(1)>"
ODD_LETTER = """<TEI><teiHeader><titleStmt><title>{0}</title></titleStmt></teiHeader><text xml:lang="en">
<p>𐌰𐌱 then <del hand="=1+1">=2+2 {0}</del> end</p>
<p>שלום <subst><del>עולם</del><add>חבר</add></subst> יקר</p></text></TEI>"""

DRAFT = """<TEI><teiHeader><titleStmt><title>On herons</title></titleStmt><handNotes>
<handNote xml:id="own" scope="major" scribe="author"/><handNote xml:id="keeper" scribe="archivist"/>
<handNote xml:id="friend" scribe="addressee"/></handNotes>
<listTranspose><transpose><ptr target="#b"/><ptr target="#a"/></transpose></listTranspose></teiHeader>
<text xml:lang="en"><p>I rec<subst><del>ie</del><add>ei</add></subst>ved <seg xml:id="a">herons</seg> and
<seg xml:id="b">egrets</seg><note hand="#keeper">Box nine</note><note hand="#friend">Answered</note>
today.</p>
<p><del>The marsh lies <del>grey</del> <add>white</add> under a sky that has not cleared
since you left us.</del> Come <add>very</add> soon.</p></text></TEI>"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("edition")


@pytest.fixture(scope="module")
def fit(folder):
    write_demo_edition(folder)
    (folder / "draft.xml").write_text(DRAFT, encoding="utf-8")
    (folder / "odd.xml").write_text(ODD_LETTER.format(HOSTILE.replace("<", "&lt;")), encoding="utf-8")
    (folder / "torn.xml").write_text("<TEI>")
    return variorum.infer_reasons(variorum.read_corpus(folder), {"sickness": "fever", HOSTILE: "debt"})


@pytest.fixture
def page(fit, open_page):
    return open_page(pages.reasons_page(fit))


def test_filters_narrow_the_strips_the_table_and_the_colours(fit, page):
    assert "torn.xml" in page.inner_text("header .warning")
    assert page.locator("#strips a").count() == 42
    sick = fit.modifications.query("reason == 'sickness'")
    page.click(".card:first-child > a")
    assert page.inner_text("#matches") == f"{len(sick)} modifications in {sick.document.nunique()} documents"
    named = [text.split() for text in page.locator("#strips .tag").all_inner_texts()]
    assert named == [["sickness", str(count)] for count in sick.groupby("document", sort=False).size()]
    assert set(page.locator("#changes .tag").all_inner_texts()) == {"sickness"}
    assert (
        page.locator("#reader .shown").count() == page.locator("#reader [data-reason=sickness]").count() > 0
    )
    page.select_option("#kind", "paratext")
    assert page.locator("#strips a").count() == 0
    page.select_option("#reason", "")
    page.select_option("#hand", label="pencil (archivist)")
    assert page.inner_text("#matches") == "40 modifications in 40 documents"


def test_examples_and_suggestions_open_in_their_documents(fit, page):
    page.click(".card .place a")
    assert page.inner_text("#details").startswith("sickness")
    assert page.locator("#reader del.chosen").count() >= 1
    page.click("#suggestions .place a")
    assert fit.suggestions.query("reason != 'none'").text.iloc[0].split()[0] in page.inner_text(
        "#reader mark"
    )


def test_a_long_deletion_is_quoted_at_its_keyword(fit, open_page):
    tokens = ["and", "then"] * 100 + ["fever", "came"]
    corpus = corpus_from_tokens({"long": tokens}, {"long": [1] * len(tokens)}, language="en")
    page = open_page(pages.reasons_page(fit.apply(corpus)))
    assert page.inner_text(".card li .text").endswith("and then fever came")


def test_hostile_astral_and_right_to_left_text(page):
    page.click("#strips a:has-text('odd.xml')")
    assert page.inner_text("#document-heading h3") == HOSTILE
    assert page.locator("#reader del").all_inner_texts() == [f"=2+2 {HOSTILE}", "עולם"]
    assert page.locator("img").count() == 0
    assert page.locator("#reader p").nth(1).evaluate("p => getComputedStyle(p).direction") == "rtl"
    page.click("#reader del")
    assert "=1+1" in page.inner_text("#details")


def test_a_corpus_too_large_for_one_page_says_what_is_left_out(fit, open_page, monkeypatch):
    monkeypatch.setattr(pages, "MAX_CHARACTERS", 10_000)
    page = open_page(pages.reasons_page(fit))
    assert 0 < page.locator("#strips a").count() < 10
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
    assert "but → " in page.inner_text("#substitutions")
    assert "red" in page.locator("#profiles td:first-child bdi").all_inner_texts()
    assert fit.to_label.key.iloc[0] in page.get_attribute("#labelling a", "href")
    prose = " ".join(page.locator("header, section > p, th, .card > p.muted").all_inner_texts())
    assert not re.search(r"\b(R-hat|seed|tokens?|posterior)\b", prose)


def reload(page):
    page.reload()
    page.wait_for_selector("body[data-ready]")


def downloaded(page, selector):
    with page.expect_download() as download:
        page.click(selector)
    return download.value.path()


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def paragraphs(page):
    return [" ".join(text.split()) for text in page.locator("#reader p").all_inner_texts()]


def test_a_document_reads_as_first_written_and_as_finally_revised(page):
    page.click("#strips a:has-text('draft.xml')")
    assert page.locator("#reader .aside").all_inner_texts() == ["Box nine", "Answered"]
    page.select_option("#view", "first")
    assert paragraphs(page) == [
        "I recieved herons and egrets today.",
        "The marsh lies grey under a sky that has not cleared since you left us. Come soon.",
    ]
    page.select_option("#view", "final")
    assert paragraphs(page) == ["I received egrets and herons today.", "Answered", "Come very soon."]


def test_an_excerpt_shows_struck_words_as_struck(page):
    page.fill("#search", "white")
    row = page.locator("#changes tr:has-text('draft.xml'):has(.own)")
    assert "under a sky" in " ".join(row.locator(".muted del").all_inner_texts())
    page.fill("#search", "box nine")
    assert "in a note by keeper" in page.inner_text("#found")


@pytest.mark.parametrize(
    ("words", "counts"), [("on HERONS", (5, 0)), ("i recieved her", (0, 1)), ("(.*", (0, 0))]
)
def test_search_covers_titles_and_every_state_of_the_text(page, words, counts):
    page.fill("#search", words)
    assert (page.locator("#changes .place").count(), page.locator("#found .place").count()) == counts
    assert page.locator("#reader mark").count() >= counts[1]


def test_a_hands_count_opens_its_changes_which_can_be_sorted_and_exported(fit, page):
    own = fit.modifications.query("hand == 'red' and kind == 'content'")
    page.click("#profiles tr:has(bdi:text-is('red')) td:nth-child(3) a")
    assert page.inner_text("#matches").startswith(f"{len(own)} modifications")
    page.select_option("#sort", "longest")
    rows = rows_of(downloaded(page, "#export"))
    assert {row["key"] for row in rows} == set(own.key)
    assert rows[0]["before"] == max(own.deleted, key=len)
    page.click("#clear")
    page.select_option("#action", "addition")
    assert not any(row["before"] for row in rows_of(downloaded(page, "#export")) if row["kind"] == "content")
    page.click("#clear")
    page.fill("#search", "=2+2")
    assert rows_of(downloaded(page, "#export"))[0]["before"] == f"'=2+2 {HOSTILE}"


def test_the_address_holds_the_filters_and_the_change(page):
    def state():
        return [page.input_value("#reason"), *map(page.inner_text, ("#matches", "#details", "#position"))]

    states = [state()]
    for step in (lambda: page.select_option("#reason", HOSTILE), lambda: page.click("#changes a >> nth=2")):
        step()
        states.append(state())
    reload(page)
    assert state() == states[2] != states[1] != states[0]
    for move, expected in ((page.go_back, 1), (page.go_back, 0), (page.go_forward, 1)):
        move()
        assert state() == states[expected]
    page.goto(page.url.split("#")[0] + "#reason=absent&change=absent&sort=constructor&view=x")
    assert state() == states[0]


def test_a_few_keys_reach_any_document_and_step_through_its_changes(fit, page):
    for key in ("Tab",) * (2 + bool(fit.corpus.notes)) + ("Enter",):
        page.keyboard.press(key)
    for _ in range(9):
        if not page.locator("#strips :focus").count():
            page.keyboard.press("Tab")
    for key in ("Home", "Enter", *"p" * 9, "n"):
        page.keyboard.press(key)
    assert page.inner_text("#position").startswith("2 of")
    assert page.locator("#reader .chosen").count() > 0


def test_on_a_phone_what_is_chosen_comes_into_view(fit, open_page):
    page = open_page(pages.reasons_page(fit), "", 390)
    for step in (
        lambda: page.click("#changes a >> nth=9"),
        lambda: page.click("#next"),
        lambda: reload(page),
    ):
        step()
        assert is_in_view(page, "#reader .chosen") and is_in_view(page, "#details")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_what_is_printed_or_copied_is_complete(fit, page):
    page.click("#strips a:has-text('draft.xml')")
    assert "Come [added: very] soon." in (text := copied(page, "#reader"))
    assert "rec[deleted: ie][added: ei]ved" in text and "[note by keeper: Box nine]" in text
    assert copied(page, "#reader del") == "[deleted: ie]"
    assert printed(page)["changes"].count(".xml, line ") == len(fit.modifications)
    assert page.locator("#changes .place").count() == 25
    assert copied(page, "#changes").count(".xml, line ") == len(fit.modifications)


def test_a_label_corrected_in_the_page_changes_the_next_report(fit, folder, page, open_page, tmp_path):
    wrong, right = fit.modifications.query("reason == 'sickness'").key[:2]
    start = page.url
    page.goto(f"{start}#change={right}")
    page.click("#details >> text=Confirm")
    page.goto(f"{start}#change={wrong}")
    page.select_option("#details select", label="another reason…")
    page.keyboard.type("=grief\n")
    reload(page)
    labels = downloaded(page, "#labels .download-labels").rename(tmp_path / "labels.csv")
    options = ["--reason", "sickness=fever", "--labels", str(labels), "--out", str(tmp_path / "next")]
    assert main(["reasons", str(folder), *options]) == 0

    page = open_page((tmp_path / "next" / "report.html").read_text("utf-8"), f"#change={wrong}")
    assert page.inner_text("#details p").startswith("=grief: your label")
    page.select_option("#details select", "")
    assert [row["key"] for row in rows_of(downloaded(page, "#labels .download-labels"))] == [right]


def test_stand_off_tei_gives_each_change_its_kind_and_reason(fit, folder, tmp_path, tei_schema):
    write_reason_results(fit, tmp_path)
    tei_schema.assertValid(root := etree.parse(tmp_path / "reasons.xml"))
    names = {f"#{x.xpath('string(@xml:id)')}": x[0].text for x in root.iter("{*}category")}
    for span, row in zip(root.iter("{*}span"), fit.modifications.itertuples(), strict=True):
        assert [names[x] for x in span.get("ana").split()] == [*filter(None, (row.kind, row.reason))]
        file, pointer = span.get("target").split()[0].split("#")
        [element] = etree.parse(folder / file).xpath(pointer.removeprefix("xpath"))
        assert (file, element.sourceline) == (row.document, row.line)
