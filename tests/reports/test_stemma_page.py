import os
import re
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from pages import copied, is_in_view, printed
from stemma_fits import cells_of, star_fit, written_fit

from variorum import read_collation
from variorum.inference.summaries.convergence import Convergence
from variorum.inference.summaries.record import Contamination
from variorum.inference.summaries.stemma_fit import StemmaFit
from variorum.reports.stemma_page import stemma_report
from variorum.texts.collation import LACUNA, Inset
from variorum.texts.collation.running_text import running_text
from variorum.texts.sites import Habit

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
SCRIPT = "</script><script>alert(1)</script>"
HOSTILE = [SCRIPT, '"; x', "=1+1", "a -> b", "<img src=x onerror=alert(1)><!--"]


def make_fit(sigla="ABCDE", respell=lambda word: word, rows=ROWS, stemma=None, **details):
    cells = [[cell and respell(cell) for cell in row] for row in cells_of(rows)]
    edges = [("β", "α"), *zip("ααβββ", sigla, strict=True)]
    stemma = {"rooted": False, "support": np.array([0.6, 1, 1, 1, 1, 1])} | (stemma or {})
    return written_fit(sigla, "αβ", edges, cells, doubts={("α", 8): [0.7, 0.25]}, stemma=stemma, **details)


def mixed_fit(sigla="ABCDE", **details):
    fit = make_fit(sigla, stemma={"contamination": [(sigla[3], sigla[1])]}, **details)
    case = Contamination(sigla[1], "α", sigla[3], 20, True, 0.3, ((0, 2),), 0.8, (2,))
    return replace(fit, contamination=(case,), habits=(Habit(sigla[1], f"“v” for “{sigla[0]}”", 9, 12),))


def long_fit():
    return make_fit(rows=[*ROWS, *(f"up{n} up{n} down down down up{n} down" for n in range(40))])


def text_of(page):
    return page.inner_text(".running").strip()


def cells(page, selector):
    return [text.replace("\u200e", "") for text in page.locator(f"{selector} td").all_inner_texts()]


def findings(page, kind):
    tables = page.locator(f"#{kind} .finding table").all()
    return [cells(table, "tr") for table in tables]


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
    assert text_of(page) == "the grey heron stood ‸ at dawn"
    assert page.locator(".running .doubtful").all_inner_texts() == ["dawn"]
    page.click(".running .doubtful")
    alternatives = ["dawn", "70%", "A, C, D", "dusk", "25%", "B", "something that no witness has", "4%", ""]
    assert cells(page, "#variants") == cells(page, "#doubts") == alternatives
    page.press('[data-node="4"]', "Enter")
    assert text_of(page) == "the red heron stood in tall reeds [no evidence: units 8 to 9]"


def test_an_apparatus_is_read_with_its_shared_text(open_report):
    page = open_report(make_fit(shared_text=("Then", *[""] * 7, "early", "again.")))
    page.select_option("#find", label="C")
    assert text_of(page) == "Then the red heron stood in tall reeds at early dawn again."


def test_a_nested_unit_is_shown_in_place_of_its_lemma(open_report, tmp_path):
    fit = make_fit(
        respell=lambda word: "it stood still" if word == "stood" else word,
        insets={4: Inset(3, "it stood still", 3, 8)},
    )
    page = open_report(fit)
    page.select_option("#find", label="C")
    assert text_of(page) == fit.text("C") == "the red heron it in still tall reeds at dawn"
    replace(fit, rates=dict.fromkeys(fit.stemma.names, 0.1)).save(tmp_path / "fit.nc")
    assert StemmaFit.load(tmp_path / "fit.nc").collation.insets == fit.collation.insets


def test_agreement_and_coverage(open_report):
    page = open_report(make_fit())
    side = page.locator("#heat-map").bounding_box()["width"]
    # The order is that of the drawing: C, D, E, A, B.
    page.click("#heat-map", position={"x": side - 20, "y": side - 60})
    assert page.inner_text("#pointed") == "A and B\u200e: 66.6%"
    assert "alike at 4 of the 6" in page.inner_text("#pair")
    assert page.locator(".strip .number").all_inner_texts() == ["100%"] * 4 + ["77%"]


def test_hostile_sigla_readings_and_notes_stay_text(open_report):
    fit = mixed_fit(HOSTILE, respell=lambda word: word + SCRIPT, unit_labels=(SCRIPT,) * 9, notes=(SCRIPT,))
    page = open_report(fit, title=SCRIPT)
    for mark in page.locator("[data-node], [data-edge], [data-dashed]").all():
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
    html = stemma_report(replace(mixed_fit(), convergence=Convergence(1000, r_hat, 500, 0.01)))
    assert words in html and not re.search(r"\b(R-hat|seed|tokens?|chains|draws)\b", html)


def test_a_stemma_without_support_says_so_and_still_opens(open_report):
    fit = make_fit()
    page = open_report(replace(fit, method="nj", stemma=replace(fit.stemma, support=None), draws=()))
    page.locator('[data-edge="0"]').dispatch_event("click")
    assert len(findings(page, "apart")) == 2
    assert "no measure of its doubt" in page.inner_text("#trust")


def test_a_moved_word_is_one_difference_of_order(open_report):
    moved = ["alone alone - - - alone -", "and and and and and and and", "- - alone alone alone - alone"]
    page = open_report(make_fit(rows=ROWS + moved), "#line=α&one=A&other=C")
    assert findings(page, "apart")[2:] == [["alone and", "A, B", "", "and alone", "", "C, D, E"]]
    assert cells(page, "#pair")[6:] == ["units 10 to 12, word order", "alone and", "and alone"]
    page.select_option("#find", label="α")
    assert text_of(page).endswith("10alone and ⇄")


def test_a_move_stays_one_where_an_end_of_the_line_is_lost(open_report):
    moved = ["? alone alone - - - -", "? and and and and and and", "? - - alone alone alone alone"]
    page = open_report(
        written_fit("ABCDE", "αβ", ["βα", "αA", "AB", "βC", "βD", "βE"], cells_of(moved)), "#line=A"
    )
    assert findings(page, "against") == [["alone and", "B", "C", "and alone", "", "D, E"]]


def test_any_two_witnesses_are_compared_by_name(open_report):
    page = open_report(make_fit())
    page.select_option("#one", label="D")
    assert cells(page, "#relatives")[:6] == ["C", "66%", "4 of 6", "E", "60%", "3 of 5"]
    page.select_option("#other", label="B")
    assert cells(page, "#pair")[3:6] == ["units 5 to 7", "in long reeds", "omitted"]
    page.click("#relatives a:text-is('A'), #relatives a:has(:text-is('A'))")
    assert page.inner_text("#pair h3") == "D and A"


def test_a_dashed_line_opens_its_readings_and_habits_are_listed(open_report):
    page = open_report(mixed_fit())
    page.locator("[data-dashed]").dispatch_event("click")
    assert findings(page, "borrowed") == [["egret", "B", "D", "heron", "", "A, C, E"]]
    assert "with probability 0.80" in page.inner_text("#detail")
    assert cells(page, "#habits") == ["B (9 of 12)"]


def test_a_surviving_exemplar_has_its_case(open_report):
    rows = cells_of(["egret heron heron heron", "dawn dawn dusk dawn"])
    fit = written_fit("ABC", "ω", ["ωA", "AB", "ωC"], rows, stemma={"support": np.array([1, 0.939, 1])})
    page = open_report(fit)
    assert "probability 0.93. B would have had to mend 1 reading" in page.inner_text("#survivors")
    assert cells(page, "#survivors") == ["1", "egret", "heron"]


def test_the_address_holds_what_is_chosen(open_report):
    page = open_report(mixed_fit(HOSTILE))
    page.select_option("#find", label="α")
    page.click(".running .doubtful")
    page.select_option("#other", label=HOSTILE[3])
    shown = [page.inner_text(part) for part in ("#detail", "#variants", "#pair")]
    page.reload()
    page.wait_for_selector("body[data-ready]")
    assert [page.inner_text(part) for part in ("#detail", "#variants", "#pair")] == shown
    page.click("#detail .chips a")
    page.click("nav >> text=Coverage")
    page.go_back()
    assert "Support 60%" in page.inner_text("#detail")
    page.go_back()
    assert page.inner_text("#detail") == shown[0] and page.input_value("#find") == "5"
    page.goto(page.url.split("#")[0] + "#manuscript=absent&unit=-1&one=α&at=absent")
    assert "Choose a line" in page.inner_text("#detail")


def test_a_few_keys_reach_a_word_of_any_manuscript(open_report):
    page = open_report(long_fit())
    for key in ("Tab", "Enter", *["Tab"] * 5, "End", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text("#detail h3").startswith("B")
    stops = page.locator("#detail :is(a, button, [tabindex='0'])").count()
    for key in (*["Tab"] * stops, "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert stops < 8 and cells(page, "#variants")[0] == "egret"


def test_on_a_phone_what_is_chosen_comes_into_view(open_report):
    page = open_report(long_fit(), "", 390)
    page.click('[data-node="2"]')
    assert is_in_view(page, "#detail h3")
    page.click('[data-unit="48"]')
    assert is_in_view(page, "#variants")
    page.reload()
    page.wait_for_selector("body[data-ready]")
    assert is_in_view(page, "#variants")
    page.click("#relatives a")
    assert is_in_view(page, "#pair h3") and page.evaluate("document.documentElement.scrollWidth") == 390


def test_what_is_printed_or_copied_is_complete(open_report):
    page = open_report(long_fit(), "#line=α&one=A&other=C")
    assert "up39" not in page.inner_text("main")
    on_paper = printed(page)
    assert "up39" in on_paper["detail"] and "up39" in on_paper["pair"] and "60%" in on_paper["weakest"]
    assert "up39" not in page.inner_text("main")
    assert "unit 49\tup39\tdown" in copied(page, "#pair")
    page.select_option("#find", label="α")
    assert "at [70%: dawn] [10]up0" in copied(page, ".running")


def test_the_drawing_is_saved_with_its_caption(open_report):
    page = open_report(make_fit())
    saved = []
    for kind in ("svg", "png"):
        with page.expect_download() as download:
            page.click(f"#save-{kind}")
        saved.append(download.value.path().read_bytes())
    assert "Unrooted" in "".join(ElementTree.fromstring(saved[0]).itertext())
    assert saved[1].startswith(b"\x89PNG")


def test_a_long_list_in_a_note_is_whole(tmp_path):
    sigla = [f"W{number}" for number in range(60)]
    (tmp_path / "many.csv").write_text(",".join(sigla) + "\n" + "heron,egret," * 29 + "heron,egret\n")
    collation = read_collation(tmp_path / "many.csv", exclude=sigla[3:], witnesses_in="columns")
    assert ", ".join(sigla[3:]) in stemma_report(star_fit(collation))


EVERY_TEXT = """(count) => Array.from({ length: count }, (_, witness) => {
    Object.assign(document.getElementById("find"), { value: witness }).dispatchEvent(new Event("change"));
    const text = document.querySelector(".running").cloneNode(true);
    for (const aid of text.querySelectorAll("sup, .gap, .sign, .either")) aid.remove();
    return text.textContent;
})"""


def text_as_read(collation, witness):
    """Without the shared text in a loss of four units or more, or between that and an end of the text."""
    states, shared = collation.states[witness], list(collation.shared_text)
    outer = [unit for unit, texts in enumerate(collation.readings) if texts and unit not in collation.insets]
    lost = {unit for unit in outer if states[unit] == LACUNA and (witness, unit) not in collation.ambiguous}
    for is_lost, run in groupby(outer, lost.__contains__):
        if is_lost and shared and len(units := list(run)) >= 4:
            start = units[0] + (units[0] != outer[0])
            stop = len(shared) if units[-1] == outer[-1] else units[-1] + 1
            shared[start:stop] = [""] * (stop - start)
    return running_text(replace(collation, shared_text=tuple(shared)), states)


def words_of(text):
    return re.findall(r"[,.;:!?)·]|[^\s,.;:!?)·]+", text)


def test_every_real_witness_reads_as_its_reader_gives_it(open_report):
    if "VARIORUM_DATA" not in os.environ:
        pytest.skip("VARIORUM_DATA is not set")
    for path in Path(os.environ["VARIORUM_DATA"], "collations").glob("*.[!d]*"):
        collation = read_collation(path)
        page = open_report(star_fit(collation))
        page.add_style_tag(content="main { display: none }")  # Laying the texts out takes most of the time.
        for witness, text in enumerate(page.evaluate(EVERY_TEXT, collation.num_witnesses)):
            assert words_of(text) == words_of(text_as_read(collation, witness)), (path.name, witness)
        page.close()
