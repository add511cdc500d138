"""A table of records under named columns, as a user fills one in."""

from collections.abc import Sequence
from pathlib import Path

from variorum.errors import InputError
from variorum.formats.decoding import read_text, tidy
from variorum.formats.tables.grid import grid_from_text
from variorum.formats.tables.spreadsheet import unprotect
from variorum.formats.tables.workbook import grid_from_workbook


def read_records(path: Path, *layouts: Sequence[str]) -> list[dict[str, str]]:
    """The rows below the header that has the columns of some layout, by their headings in lower case.

    Every row has the columns of all the layouts, though they may be empty.
    """
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    is_workbook = path.suffix.lower() in (".xlsx", ".xls", ".ods")
    grid = grid_from_workbook(path, None)[0] if is_workbook else grid_from_text(read_text(path))
    rows = [[unprotect(tidy(cell or "")) for cell in row] for row in grid]
    headings = [[cell.lower() for cell in row] for row in rows]
    top = next((n for n, row in enumerate(headings) if any({*row} >= {*x} for x in layouts)), None)
    if top is None:
        columns = "; or else ".join(map(", ".join, layouts))
        raise InputError(f"{path.name} needs a header with the columns {columns}.")
    blank = dict.fromkeys([*headings[top], *(name for layout in layouts for name in layout)], "")
    return [
        blank | dict(zip(headings[top], cells, strict=False))
        for cells, lowered in zip(rows[top + 1 :], headings[top + 1 :], strict=True)
        if any(cells) and lowered != headings[top]
    ]
