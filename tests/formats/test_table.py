from unicodedata import normalize

import openpyxl
import pandas as pd
import pytest
from collation_samples import ROWS, SIGLA, cells, delimited, read_written

from variorum import Collation, InputError, read_collation, write_collation

TABLE = [SIGLA, *ROWS]
TURNED = [list(column) for column in zip(*TABLE, strict=True)]


def labelled(heading, labels):
    return [[label, *row] for label, row in zip([heading, *labels], TABLE, strict=True)]


SAME_TABLE = {
    "commas": delimited(TABLE),
    "tabs": delimited(TABLE, "\t"),
    "semicolons": delimited(TABLE, ";"),
    "bars": delimited(TABLE, "|"),
    "spaces round cells": delimited(TABLE, " , "),
    "windows": delimited(TABLE).replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": delimited(TABLE).replace("\n", "\r"),
    "utf-16": delimited(TABLE, "\t").encode("utf-16"),
    "all quoted": delimited([[f'"{cell}"' for cell in row] for row in TABLE]),
    "all quoted, tabs": delimited([[f'"{cell}"' for cell in row] for row in TABLE], "\t"),
    "title": "A collation\n\n" + delimited(TABLE),
    "title with a comma": "A collation, second draft\n" + delimited(TABLE),
    "title with commas, tabs": "Collation of A, B, C, and no others\n" + delimited(TABLE, "\t"),
    "padded title": "A collation,,\n,,\n" + delimited(TABLE),
    "separator line": "sep=;\n" + delimited(TABLE, ";"),
    "empty rows": delimited([*TABLE[:3], [], ["", "", ""], *TABLE[3:], ["", "", ""]]),
    "empty columns": delimited([["", *row, "", ""] for row in TABLE]),
    "header again": delimited([*TABLE[:3], SIGLA, *TABLE[3:]]),
    "file names": delimited([[f"{siglum}.txt" for siglum in SIGLA], *ROWS]),
    "numbers": delimited(labelled("", "123456")),
    "numbers under N": delimited(labelled("N", "123456")),
    "verses": delimited(labelled("Stelle", ["Jn 1:1", "", "", "Jn 1:2", "", "Jn 1:3"])),
    "row names from R": delimited([SIGLA, *labelled("", "123456")[1:]]),
    "notes": delimited(
        [[*row, note] for row, note in zip(TABLE, ["Notes", "", "hm", *[""] * 4], strict=True)]
    ),
    "remarks in any language": delimited(
        [[*row, note] for row, note in zip(TABLE, ["Uwagi", "", "rasura", *[""] * 4], strict=True)]
    ),
    "labels last": delimited([[*row[1:], row[0]] for row in labelled("Z", "123456")]),
    "centuries": delimited([SIGLA, ["s. IX", "s. IX", "11th c."], *ROWS]),
    "shelfmarks and years": delimited([SIGLA, ["Add. 5", "lat. 7", "Cod. 9"], ["900", "950", "1100"], *ROWS]),
    "bare centuries": delimited([SIGLA, ["XII", "XII", "XIV"], *ROWS]),
    "shelfmarks above the sigla": delimited([["Add. 5", "lat. 7", "Cod. 9"], *TABLE]),
    "dates at the foot": delimited([*labelled("", "123456"), ["date", "900", "900", "1100"]]),
    "dates beside the sigla": delimited([[row[0], "saec. X", *row[1:]] for row in TURNED]),
    "only what departs from the lemma": delimited(
        [["Lemma", *SIGLA], *([row[0], *("" if x == row[0] else x or "om." for x in row)] for row in ROWS)]
    ),
    "words beside their states": delimited(
        [
            ["taxon", "character", "state", "value"],
            *([row[0], f"U{n}", "0", row[n] or "om."] for row in TURNED for n in range(1, 7)),
        ]
    ),
    "rows after a count": delimited([["", "MS", *"123456"], *([str(n), *x] for n, x in enumerate(TURNED))]),
    "rows": delimited(TURNED),
    "rows under numbers": delimited([["", *"123456"], *TURNED]),
    "rows under a heading": delimited([["Witness", *(f"u{n}" for n in range(6))], *TURNED]),
    "rows under the word unit": delimited([["unit", *"123456"], *TURNED]),
    "a row for each cell": delimited(
        [["witness", "unit", "reading"], *([row[0], str(n), row[n]] for row in TURNED for n in range(1, 7))]
    ),
    "pasted from Markdown": f"```csv\n{delimited(TABLE)}```\n",
    "dashes": delimited([[cell or "-" for cell in row] for row in TABLE]),
    "om.": delimited([[cell or "om." for cell in row] for row in TABLE]),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_a_table_as_people_save_it(tmp_path, content):
    collation = read_written(tmp_path, "table.csv", content)
    assert (list(collation.witnesses), cells(collation)) == (SIGLA, ROWS)


def test_references_label_the_units_that_they_cover(tmp_path):
    collation = read_written(tmp_path, "table.csv", SAME_TABLE["verses"], section="Jn 1:2")
    assert (collation.unit_labels, cells(collation)) == (("Jn 1:2", "Jn 1:2"), ROWS[3:5])


@pytest.mark.parametrize(
    "sigla",
    [
        ["1", "2", "3"],
        ["1739", "01", "33"],
        ["A", "a", "N"],
        ["B′", "B'", "B²"],
        ["E", "E (a.c.)", "Vat lat 5"],
        ["unit", "id", "notes"],
    ],
)
@pytest.mark.parametrize("turned", [False, True])
def test_sigla_are_kept_as_written(tmp_path, sigla, turned):
    table = [sigla, *ROWS]
    collation = read_written(tmp_path, "table.csv", delimited(zip(*table, strict=True) if turned else table))
    assert (list(collation.witnesses), cells(collation)) == (sigla, ROWS)


@pytest.mark.parametrize("sigla", [["unit", "notes", "lemma"], ["lemma", "B", "C"]])
@pytest.mark.parametrize("labels", [(), tuple(row[0] for row in ROWS)])
def test_sigla_and_labels_that_could_be_mistaken_are_written_so_as_to_read_back(tmp_path, sigla, labels):
    write_collation(Collation.from_rows(sigla, ROWS, unit_labels=labels), tmp_path / "table.csv")
    collation = read_collation(tmp_path / "table.csv")
    assert (list(collation.witnesses), cells(collation)) == (sigla, ROWS)
    assert collation.unit_labels == (labels or tuple("123456"))


def test_readings_that_look_like_something_else(tmp_path):
    rows = [
        ["NA", "null", "nan"],
        ["None", "None", "om"],
        ["lac", "lac", "007"],
        ["?", "?", "."],
        ["-", "", "-"],
    ]
    assert cells(read_written(tmp_path, "table.csv", delimited([*TABLE, *rows]))) == ROWS + rows


@pytest.mark.parametrize("delimiter", ["\t", ","])
@pytest.mark.parametrize(
    "rows",
    [
        [['"fiat', '"fiat', "fiat"], ['lux"', "lux", 'lux"']],
        [['"fiat', "fiat", "fiat"], ["et", "et", "et"], ['lux"', "lux", "lux"]],
        [['"fiat', 'fiat"', "fiat"]],
    ],
)
def test_quote_marks_may_be_letters_of_the_text(tmp_path, delimiter, rows):
    assert cells(read_written(tmp_path, "table.csv", delimited([*TABLE, *rows], delimiter))) == ROWS + rows


def test_a_quoted_word_between_tabs_keeps_its_marks(tmp_path):
    collation = read_written(tmp_path, "table.tsv", delimited([*TABLE, ['"lux"', "lux", "lux"]], "\t"))
    assert collation.row(6) == ['"lux"', "lux", "lux"]


def test_quoting_as_spreadsheets_do_it(tmp_path):
    collation = read_written(tmp_path, "table.csv", delimited(TABLE) + '"a, b","""a""","a\nb"\n')
    assert collation.row(6) == ["a, b", '"a"', "a b"]


def test_composed_and_decomposed_accents_are_one_reading(tmp_path):
    collation = read_written(tmp_path, "table.csv", f"A,B\nété,{normalize('NFD', 'été')} \nfut,fut\n")
    assert collation.readings[0] == ("été",)


def test_marks(tmp_path):
    rows = [["lac.", "[om.]", "x"], ["?", "{lux | om.}", "lux"]]
    collation = read_written(tmp_path, "table.csv", delimited([*TABLE, *rows]))
    assert cells(collation)[6:] == [[None, "", "x"], [None, {"lux", ""}, "lux"]]


def test_a_table_that_marks_its_lacunae_has_no_others(tmp_path):
    rows = [[f"w{n}", f"w{n}", ""] for n in range(50)]
    unmarked = read_written(tmp_path, "table.csv", delimited([*TABLE, *rows]))
    marked = read_written(tmp_path, "table.csv", delimited([*TABLE, *rows, ["x", "#LACUNA#", ""]]))
    assert (unmarked.row(30)[2], marked.row(30)[2]) == (None, "")


@pytest.mark.parametrize("turned", [False, True])
def test_a_table_of_numbered_readings(tmp_path, turned):
    rows = [
        ["1", "1", "2"],
        ["1", "", "2"],
        ["1", "2", "?"],
        ["1", "1", "1"],
        ["2", "1", "1"],
        ["1", "2", "2"],
    ]
    table = [["", *SIGLA], *([str(n), *row] for n, row in enumerate(rows, 1))]
    collation = read_written(tmp_path, "table.csv", delimited(zip(*table, strict=True) if turned else table))
    assert collation.symbolic
    assert cells(collation) == [[cell if cell.isdigit() else None for cell in row] for row in rows]


def test_the_conventions_of_r_among_numbers(tmp_path):
    text = '"","K","L","M"\n"VL1",1,0,2\n"VL2",NA,1,"1,2"\n"VL3",1,1,2\n'
    expected = [["1", "", "2"], [None, "1", {"1", "2"}], ["1", "1", "2"]]
    assert cells(read_written(tmp_path, "table.csv", text)) == expected


def test_zero_is_a_reading_where_the_readings_count_from_it(tmp_path):
    text = "unit,K,L,M\n1.1,0,1,2.0\n1.2,0,0,n/a\n1.3,0,1E+00,1.0\n"
    expected = [["0", "1", "2"], ["0", "0", None], ["0", "1", "1"]]
    assert cells(read_written(tmp_path, "table.csv", text)) == expected


def test_the_marks_of_the_new_testament_among_letters(tmp_path):
    text = "unit,01,03,33\n1.1,a,zz,a/b\n1.2,a,,b\n"
    assert cells(read_written(tmp_path, "table.csv", text)) == [["a", None, {"a", "b"}], ["a", None, "b"]]


def test_columns_that_describe_witnesses_in_rows_are_no_units(tmp_path):
    text = "MS,century,family,1.1,1.2,1.3,1.4\n01,4,Alex,1,1,2,2\n03,4,Alex,1,2,2,1\n33,9,Byz,1,1,1,2\n"
    collation = read_written(tmp_path, "table.csv", text)
    assert (collation.witnesses, collation.unit_labels) == (("01", "03", "33"), ("1.1", "1.2", "1.3", "1.4"))


def test_a_witness_that_lacks_its_siglum_is_kept_and_named(tmp_path):
    collation = read_written(tmp_path, "table.csv", delimited([["A", "", "C"], *ROWS]))
    assert (collation.witnesses, cells(collation)) == (("A", "unnamed", "C"), ROWS)
    assert "The witness after A has no siglum" in " ".join(collation.notes)


def test_empty_cells_beside_a_base_manuscript_need_an_option(tmp_path):
    text = delimited(
        [SIGLA, *([row[0], *("" if x == row[0] else x or "om." for x in row[1:])] for row in ROWS)]
    )
    with pytest.raises(InputError, match=r"hardly ever repeat A.*--empty lemma"):
        read_written(tmp_path, "table.csv", text)
    assert cells(read_written(tmp_path, "table.csv", text, empty="lemma")) == ROWS


def test_fragments_beside_a_lemma_do_not_agree_with_it(tmp_path):
    rows = [
        [f"w{'x' * n}", *(f"w{'x' * n}" if n // 10 == part else "" for part in range(3))] for n in range(30)
    ]
    collation = read_written(tmp_path, "table.csv", delimited([["lemma", *SIGLA], *rows]))
    assert collation.row(0) == ["w", None, None]


def test_a_column_that_agrees_with_nothing_is_settled_by_an_option(tmp_path):
    sigla = ["Vaticanus", "Parisinus", "Bernensis", "Anglice"]
    english = ["at", "first", "was", "word", "and", "light"]
    text = delimited([sigla, *([*row, word] for row, word in zip(ROWS, english, strict=True))])
    with pytest.raises(InputError, match=r"Anglice agrees with no witness.*--exclude"):
        read_written(tmp_path, "table.csv", text)
    assert cells(read_written(tmp_path, "table.csv", text, exclude=["Anglice"])) == ROWS
    assert read_written(tmp_path, "table.csv", text, only=sigla).witnesses == tuple(sigla)


def test_units_are_chosen_and_weighted_by_their_columns(tmp_path):
    extras = [["type", "weight"], ["", "0"], ["lexical", "2"], ["omission", ""], ["lexical; style", "1"]]
    text = delimited([[*row, *extra] for row, extra in zip(TABLE, extras, strict=False)])
    collation = read_written(tmp_path, "table.csv", text)
    assert (cells(collation), collation.unit_weights) == (ROWS[1:4], (2, 1, 1))
    chosen = read_written(tmp_path, "table.csv", text, types=["lexical"], type_weights={"style": 0.5})
    assert (chosen.unit_labels, chosen.unit_weights) == (("2", "4"), (2, 0.5))
    assert chosen.unit_types == (("lexical",), ("lexical", "style"))
    with pytest.raises(InputError, match=r"No unit has the type x. The types are lexical, omission, style"):
        read_written(tmp_path, "table.csv", text, types=["x"])


def test_a_corrector_with_few_cells_is_silent_or_inherits(tmp_path):
    text = delimited([[*SIGLA, "C corr."], *([*row, "verbum" * (row[2] == "sermo")] for row in ROWS)])
    silent, heir = (read_written(tmp_path, "t.csv", text, correctors=x) for x in ("declared", "inherit"))
    assert [row[3] for row in cells(silent)] == [None, None, None, "verbum", None, None]
    assert [row[3] for row in cells(heir)] == ["in", "initio", "erat", "verbum", "et", "lumen"]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["così", "è", "giù"]),
        ("cp1252", ["fœdus"]),
        ("cp1250", ["příliš", "žluťoučký", "kůň"]),
        ("cp1253", ["αρχή", "λόγος", "θεός"]),
    ],
)
def test_a_legacy_encoding_is_found_and_named(tmp_path, encoding, words):
    rows = [[word] * 3 for word in words]
    collation = read_written(tmp_path, "table.csv", delimited([*TABLE, *rows]).encode(encoding))
    assert cells(collation) == ROWS + rows
    assert f"was read as Windows-{encoding[2:]}" in " ".join(collation.notes)


def test_an_encoding_can_be_given(tmp_path):
    content = delimited([*TABLE, ["Größe"] * 3]).encode("mac-roman")
    assert read_written(tmp_path, "table.csv", content, encoding="mac-roman").readings[-1] == ("Größe",)
    with pytest.raises(InputError, match="no encoding klingon"):
        read_written(tmp_path, "table.csv", content, encoding="klingon")


def test_a_stray_byte_in_utf8_garbles_nothing(tmp_path):
    content = "A,B\nété,été\n".encode() + b"for\xeat,foret\n"
    collation = read_written(tmp_path, "table.csv", content)
    assert collation.readings == (("été",), ("forêt", "foret"))
    assert any("UTF-8 with stray bytes of Windows-1252" in note for note in collation.notes)
    with pytest.raises(InputError, match="not valid utf-8 text at line 3"):
        read_written(tmp_path, "given.csv", content, encoding="utf-8")


def test_a_file_in_two_encodings_alike_is_refused_by_its_line(tmp_path):
    with pytest.raises(InputError, match="not valid UTF-8 text at line 3"):
        read_written(tmp_path, "table.csv", "A,B\nété,ete\n".encode() + b"for\xeat,for\xeat\n")


def test_a_workbook_with_numbers_for_sigla_and_a_cover_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this collation"])
    sheet = book.create_sheet("John")
    for row in [["Title"], [], [1739, 33, "01"], *ROWS]:
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    collation = read_collation(tmp_path / "book.xlsx")
    assert (collation.witnesses, cells(collation)) == (("1739", "33", "01"), ROWS)
    with pytest.raises(InputError, match="The sheets are Sheet, John"):
        read_collation(tmp_path / "book.xlsx", sheet="Mark")


def test_a_data_frame():
    frame = pd.DataFrame([[cell or None for cell in row] for row in ROWS], columns=SIGLA)
    for same in (frame, frame.T, frame.set_axis(list("uvwxyz"))):
        collation = read_collation(same)
        assert (list(collation.witnesses), cells(collation)) == (SIGLA, ROWS)


def test_a_witness_with_no_text_is_named(tmp_path):
    collation = read_written(tmp_path, "table.csv", "A,B,C\nlux,lux,\nerat,fuit,\n")
    assert collation.coverage.tolist() == [1, 1, 0]
    assert "There is no text for C." in collation.notes


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (",,\n,,\n", "empty"),
        ("A\nin\nprincipio\n", "only one witness"),
        ("A,B,C\n", "no readings"),
        ("A,B,A\nin,in,in\nlux,lux,lux\n", "Repeated sigla: A"),
        (delimited(ROWS), "row of sigla missing"),
        (delimited([*TABLE, ["lux", "", "lux", ""]]), "Row 8 has 4 cells, and the others 3"),
        ("A,B,\nin,in,\nlux,lux,d\n", 'Row 3 has the cell "d" under no siglum'),
        (delimited([*TABLE, ["#NAME?", "x", "x"]]), "Unit 7 has #NAME?"),
        (",P1,P2,P3\n1,a,a,b\n2,a,b,b\n3,b,a,a\n", "Cannot tell .* --witnesses-in"),
        ("A,B\n1.0,0.0\n0.0,1.0\n", "weights"),
        (b"PK\x03\x04 not a workbook", "not a workbook"),
        (bytes(range(256)) * 4, "not a text file"),
        (delimited([[f"w{n}" for n in range(2001)], *(["lux"] * 2001, ["erat"] * 2001)]), "limit is 2,000"),
        ("A,B\n" + "lux,lux\nerat,erat\n" * 100_010, "limit is 200,000"),
    ],
    ids=range(15),
)
def test_a_bad_table_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_written(tmp_path, "table.csv", content)
