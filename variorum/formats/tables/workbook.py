"""The cells of a workbook, as its sheet shows them.

calamine is the quick reader, but it drops number formats and error values, knows no merged cells in .ods,
and fills a whole rectangle in memory up to the farthest cell. Where that matters, we read cell by cell.
"""

import datetime
import re
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile, is_zipfile

from variorum.errors import MAX_TOKENS, InputError, check_limit
from variorum.formats.tables.grid import Grid, as_text, check_shape
from variorum.texts.wording import counted, in_full, listed

type _Place = tuple[int, int]
type _Span = tuple[_Place, _Place]
"""The row and column, from 0, of the first and the last of some merged cells."""

_PADDED = re.compile(r"(0+)(?:\.(0+))?")
_XLSX_PADDED = re.compile(rb'formatCode="(00+|0+\.0+)"|<(\w+:)?xf [^>]*numFmtId="2"')
_ODS_SPECIAL = re.compile(rb'-spanned="|min-integer-digits="[2-9]|decimal-places="[1-9]|value-type="error"')
_FAR = 1000  # Rows or columns of nothing, past which a cell is a stray.


class _Sheet(NamedTuple):
    name: str
    size: int
    read_fn: Callable[[], tuple[list[list[Any]], list[_Span]]]


def grid_from_workbook(path: Path, sheet: str | None) -> tuple[Grid, list[str]]:
    """The named sheet, or else the fullest one; and notes on merged cells and on the other sheets."""
    from python_calamine import CalamineError

    try:
        sheets = list(_sheets(path))
        if sheet is not None and sheet not in (names := [one.name for one in sheets]):
            raise InputError(f"There is no sheet named {sheet}. The sheets are {listed(names)}.")
        sheets = [one for one in sheets if sheet in (None, one.name)]
        chosen = max(sheets, key=lambda one: one.size)
        values, spans = chosen.read_fn()
    except InputError:
        raise
    except (CalamineError, BadZipFile, SyntaxError, LookupError, ValueError, TypeError) as error:
        raise InputError(f"This is not a workbook that can be read ({error}).") from error
    grid = as_text(values)
    notes = []
    if others := [one.name for one in sheets if one is not chosen and one.size]:
        notes.append(f"Read the sheet {chosen.name}, and not {in_full(others)}; --sheet picks another.")
    if count := _spread(grid, spans):
        notes.append(f"Gave the text of {counted(count, 'merged cell')} to each of the cells merged.")
    if dates := [x for row in values[:5] for x in row if isinstance(x, datetime.date | datetime.time)]:
        notes.append(f"The sheet has dates or times, such as {dates[0]}. Did it make them of what was typed?")
    return grid, notes


def _spread(grid: Grid, spans: list[_Span]) -> int:
    """Fill merged cells, but for titles above the first row that has two cells. Returns their number."""
    header = next((number for number, row in enumerate(grid) if sum(map(bool, row)) > 1), len(grid))
    count = 0
    for (top, left), (bottom, right) in spans:
        if header <= top < len(grid) and left < len(grid[top]) and (text := grid[top][left]):
            count += 1
            for row in grid[top : bottom + 1]:
                row[left : right + 1] = [text] * len(row[left : right + 1])
    return count


def _sheets(path: Path) -> Iterator[_Sheet]:
    if not is_zipfile(path):
        return _quick_sheets(path, has_spans=True)
    has_spans = False  # Looking for them takes calamine a second pass.
    with ZipFile(path) as archive:
        for name in archive.namelist():
            if name == "content.xml" and _ods_needs_care(archive.read(name)):
                return _ods_sheets(path)
            if name == "xl/styles.xml" and _XLSX_PADDED.search(archive.read(name)):
                return _xlsx_sheets(path)
            if re.fullmatch(r"xl/worksheets/[^/]+\.(xml|bin)", name):
                if _xlsx_needs_care(sheet := archive.read(name)) and name.endswith(".xml"):
                    return _xlsx_sheets(path)
                has_spans |= name.endswith(".bin") or b"mergeCell" in sheet[sheet.rfind(b"sheetData") :]
    return _quick_sheets(path, has_spans=has_spans)


def _xlsx_needs_care(sheet: bytes) -> bool:
    last = re.match(rb'row r="(\d+)', sheet[sheet.rfind(b'row r="') :])
    height = int(last[1]) if last else 0
    room = max(len(sheet), _FAR**2)
    # Columns from AA on make a sheet up to 702 wide, and those from AAA on up to 16,384.
    reaches = ((1, 26), (2, 702), (3, 16_384))
    is_sparse = any(height * width > room and re.search(rb' r="[A-Z]{%d}' % n, sheet) for n, width in reaches)
    return is_sparse or b' t="e"' in sheet


def _ods_needs_care(content: bytes) -> bool:
    far = re.search(rb'rows-repeated="\d{4,}"', content)
    return bool(_ODS_SPECIAL.search(content)) or (far is not None and b"<text:p" in content[far.end() :])


def _quick_sheets(path: Path, *, has_spans: bool) -> Iterator[_Sheet]:
    from python_calamine import load_workbook

    def read(sheet: Any) -> tuple[list[list[Any]], list[_Span]]:
        check_limit((sheet.total_height + 1) * (sheet.total_width + 1), MAX_TOKENS, "cells")
        return sheet.to_python(skip_empty_area=False), sheet.merged_cell_ranges if has_spans else []

    with path.open("rb") as file:
        book = load_workbook(file)
    for name in book.sheet_names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=has_spans)
        yield _Sheet(name, sheet.height * sheet.width, partial(read, sheet))


def _sparse_sheet(name: str, cells: dict[_Place, Any], spans: list[_Span]) -> _Sheet:
    cells = {place: value for place, value in cells.items() if value is not None and str(value).strip()}

    def read() -> tuple[list[list[Any]], list[_Span]]:
        rows = {row for row, _ in cells}
        height, width = max(rows, default=-1) + 1, max((column for _, column in cells), default=-1) + 1
        check_shape(len(rows), width)
        values: list[list[Any]] = [[""] * width if row in rows else [] for row in range(height)]
        for (row, column), value in cells.items():
            values[row][column] = value
        return values, spans

    return _Sheet(name, len(cells), read)


def _xlsx_sheets(path: Path) -> Iterator[_Sheet]:
    from openpyxl import load_workbook

    def shown(cell: Any) -> Any:
        digits = _PADDED.fullmatch(cell.number_format) if type(cell.value) in (int, float) else None
        return f"{cell.value:0{len(digits[0])}.{len(digits[2] or '')}f}" if digits else cell.value

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        book = load_workbook(file, data_only=True)
    for sheet in book.worksheets:
        # The public ways to go through a sheet make every cell up to the farthest.
        cells = {(row - 1, column - 1): shown(cell) for (row, column), cell in sheet._cells.items()}
        bounds = (merged.bounds for merged in sheet.merged_cells.ranges)
        spans = [((top - 1, left - 1), (bottom - 1, right - 1)) for left, top, right, bottom in bounds]
        yield _sparse_sheet(sheet.title, cells, spans)


def _ods_sheets(path: Path) -> Iterator[_Sheet]:
    from variorum.formats.archives import parse_member

    table = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

    def number(element: Any, name: str) -> int:
        return int(element.get(f"{table}number-{name}", 1))

    for sheet in parse_member(path, "content.xml").iter(f"{table}table"):
        cells: dict[_Place, Any] = {}
        spans, top = [], 0
        for row in sheet.iter(f"{table}table-row"):
            left, height = 0, number(row, "rows-repeated")
            for cell in row:
                width = number(cell, "columns-repeated")
                for space in cell.iter("{*}s", "{*}tab", "{*}line-break"):
                    space.text = " "
                if text := " ".join("".join(line.itertext()) for line in cell.iterchildren("{*}p")).strip():
                    check_limit(len(cells) + height * width, MAX_TOKENS, "cells")
                    cells |= {(top + y, left + x): text for y in range(height) for x in range(width)}
                    down, across = number(cell, "rows-spanned") - 1, number(cell, "columns-spanned") - 1
                    if down or across:
                        spans += [((y, left), (y + down, left + across)) for y in range(top, top + height)]
                left += width
            top += height
        yield _sparse_sheet(sheet.get(f"{table}name", ""), cells, spans)
