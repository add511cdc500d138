from zipfile import ZipFile

import openpyxl
import pytest
from collation_samples import ROWS, SIGLA, cells

from variorum import InputError, read_collation


@pytest.fixture
def sheet():
    sheet = openpyxl.Workbook().active
    for row in [["A collation"], SIGLA, *ROWS]:
        sheet.append(row)
    return sheet


def saved(sheet, folder):
    sheet.parent.save(folder / "book.xlsx")
    return read_collation(folder / "book.xlsx")


@pytest.mark.parametrize("stray", [None, "AZ900000", "XFD1048576"])
def test_merged_cells_are_every_witness_and_a_far_space_is_nothing(tmp_path, sheet, stray):
    for span in ("A1:C1", "A3:C3", "A4:B4"):
        sheet.merge_cells(span)
    if stray:
        sheet[stray] = " "
    collation = saved(sheet, tmp_path)
    assert (list(collation.witnesses), cells(collation)) == (SIGLA, ROWS)


def test_a_far_word_is_named_by_its_row(tmp_path, sheet):
    sheet["ZZ500000"] = "x"
    with pytest.raises(InputError, match='Row 500000 has the cell "x"'):
        saved(sheet, tmp_path)


def test_numbers_are_read_as_the_sheet_shows_them(tmp_path, sheet):
    for place, number, style in (("A2", 2, "00"), ("B2", 2, "General"), ("C2", 46, "000")):
        sheet[place], sheet[place].number_format = number, style
    assert saved(sheet, tmp_path).witnesses == ("02", "2", "046")


def test_a_failed_formula_is_not_an_omission(tmp_path, sheet):
    sheet["B4"] = "#REF!"
    with pytest.raises(InputError, match="Unit 2 has #REF!"):
        saved(sheet, tmp_path)


def test_merged_and_repeated_cells_of_libreoffice(tmp_path):
    def row(*texts, first=""):
        return (
            "<t:table-row>"
            + "".join(
                f"<t:table-cell {first * (n == 0)}><x:p>{text}</x:p></t:table-cell>"
                if text
                else "<t:covered-table-cell/>"
                for n, text in enumerate(texts)
            )
            + "</t:table-row>"
        )

    rows = row(*SIGLA) + row("in", first='t:number-columns-repeated="3"')
    rows += row("lux<x:s/>est", "", "nox", first='t:number-columns-spanned="2"')
    with ZipFile(tmp_path / "book.ods", "w") as archive:
        table = "urn:oasis:names:tc:opendocument:xmlns:table:1.0"
        archive.writestr("content.xml", f'<d xmlns:t="{table}" xmlns:x="x"><t:table>{rows}</t:table></d>')
    assert cells(read_collation(tmp_path / "book.ods")) == [["in"] * 3, ["lux est", "lux est", "nox"]]
