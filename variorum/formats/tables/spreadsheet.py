"""Writing tables in which text stays text when a spreadsheet opens them."""

import csv
import errno
import io
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from variorum.errors import InputError

_FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")


def protect(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unprotect(text: str) -> str:
    """Undo `protect`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_csv(
    path: str | Path, header: Sequence[str], rows: Iterable[Sequence[object]], *, delimiter: str = ","
) -> None:
    """Write UTF-8 CSV. Pass numbers as numbers: a string that starts with a minus sign is protected."""
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        for row in chain([header], rows):
            writer.writerow([protect(cell) if isinstance(cell, str) else cell for cell in row])


def write_xlsx(path: str | Path, rows: Iterable[Sequence[str]]) -> None:
    """Write a workbook in which every cell is text, under a frozen first row."""
    from lxml.etree import SerialisationError
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, Cell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("collation")
    sheet.freeze_panes = "A2"

    def text_cell(text: str) -> Cell | None:
        if ILLEGAL_CHARACTERS_RE.search(text) or len(text) > 32_767:
            raise InputError(f"A workbook cannot hold the cell {text[:40]!r}. Write CSV instead.")
        cell = Cell(sheet, row=1, column=1, value=text)
        cell.data_type, cell.number_format = "s", "@"
        return cell if text else None

    # After a failure openpyxl leaves its files open, and they fail again, aloud, when they are collected.
    archive = io.BytesIO()
    try:
        for row in rows:
            sheet.append([text_cell(text) for text in row])
        book.save(archive)
    except SerialisationError as error:  # The sheet goes through a temporary file, as in IO_ENOSPC.
        number = getattr(errno, str(error).removeprefix("IO_"), errno.EIO)
        raise OSError(number, os.strerror(number)) from error
    finally:
        with suppress(Exception):
            sheet.close()
    Path(path).write_bytes(archive.getvalue())
