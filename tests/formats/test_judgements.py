import pytest

from variorum import Collation, InputError, read_collation
from variorum.formats.tables.judgements import judged_by_lemmas, read_judgements

ROWS = [["grey", "red"], ["Heron,", "egret"], ["grey", "blue"], ["stood", ""], ["at", "at"]]
COLLATION = Collation.from_rows("AB", ROWS, unit_labels=("1.1", "1.1", "1.1", "1.2", "1.2"))
APPARATUS = """<TEI><listWit xml:id="β"><witness xml:id="A"/><witness xml:id="B"/></listWit><text><p>
<app><lem>Grey</lem><rdg wit="#B">red</rdg></app> <app><lem>om.</lem><rdg wit="#A">old</rdg></app>
<app><lem resp="#me">crane</lem><rdg wit="#A">heron</rdg><rdg wit="#B">egret</rdg></app>
<app><rdg wit="#A">stood</rdg><rdg wit="#B">stands</rdg></app></p></text></TEI>"""


@pytest.fixture
def read(tmp_path):
    def read(rows, **options):
        (tmp_path / "mine.csv").write_text("Unit,Reading,number\n" + rows, encoding="utf-8")
        return read_judgements(tmp_path / "mine.csv", COLLATION, **options)

    return read


def test_a_row_finds_its_unit_by_label_and_reading(read):
    earlier, notes = read("1.1,heron,\n1.1,grey,3\n1.2,om.,\n1.2,at,\n1.1,,\n")
    assert earlier == {2: "Heron,", 3: "grey", 4: ""}
    assert "no reading at 1.1" in notes[1]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("9.9,grey,", "no such unit"),
        ("1.2,sat,", "the readings there are “stood”, “om.”, “at”"),
        ("1.1,grey,", "column number: 1, 3"),
        ("1.1,heron,\n1.1,egret,", "two earlier readings"),
        ("1.2,at,", "No row"),
    ],
)
def test_a_row_that_does_not_fit_is_refused(read, rows, cause):
    with pytest.raises(InputError, match=cause):
        read(rows)


def test_in_a_part_of_the_text_the_other_rows_are_named(read):
    earlier, notes = read("9.9,grey,\n1.1,red,", is_part=True)
    assert earlier == {1: "red"} and "“grey” at 9.9" in notes[1]


def test_an_apparatus_gives_its_lemmas_and_its_other_sigla(tmp_path):
    (tmp_path / "edition.xml").write_text(APPARATUS, encoding="utf-8")
    earlier, notes = judged_by_lemmas(collation := read_collation(tmp_path / "edition.xml"))
    assert earlier == {1: "Grey", 2: ""} and "1 lemma that no witness" in notes[1]
    assert collation.other_sigla == {"β"}
    assert read_collation(tmp_path / "edition.xml", section="1..2", ignore="case").lemmas == ("grey", "")


def test_a_table_gives_its_lemmas(tmp_path):
    (tmp_path / "table.csv").write_text(
        "lemma,A,B,C\nred,grey,red,red\nom.,old,old,om.\n,heron,heron,egret\n"
    )
    assert judged_by_lemmas(read_collation(tmp_path / "table.csv")).earlier == {1: "red", 2: ""}
    assert read_collation(tmp_path / "table.csv", exclude="C").other_sigla == {"C"}
    with pytest.raises(InputError, match="has no lemmas"):
        judged_by_lemmas(COLLATION)
