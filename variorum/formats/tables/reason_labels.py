"""A table of modifications whose reasons the user knows."""

import re
from pathlib import Path

from variorum.errors import InputError
from variorum.formats.decoding import read_text, tidy
from variorum.formats.tables.grid import grid_from_text
from variorum.formats.tables.spreadsheet import unprotect
from variorum.formats.tables.workbook import grid_from_workbook
from variorum.texts.corpus import Corpus

_NEEDED = ("document", "line", "reason")


def read_labels(path: Path, corpus: Corpus) -> dict[str, list[int]]:
    """For each reason, indices into `corpus.modifications`. Rows copied from modifications.csv will do.

    Where a line has several modifications, a column `deleted`, `added` or `ordinal` says which is
    meant; failing that, the one of content is. Rows whose reason is empty label nothing.
    """
    is_workbook = path.suffix.lower() in (".xlsx", ".xls", ".ods")
    grid = grid_from_workbook(path, None)[0] if is_workbook else grid_from_text(read_text(path))
    rows = [[unprotect(tidy(cell or "")) for cell in row] for row in grid]
    top = next(
        (index for index, row in enumerate(rows) if {cell.lower() for cell in row} >= {*_NEEDED}), None
    )
    if top is None:
        raise InputError(f"{path.name} needs a header with the columns {', '.join(_NEEDED)}.")
    header = [cell.lower() for cell in rows[top]]
    labels: dict[str, list[int]] = {}
    for cells in rows[top + 1 :]:
        row = dict.fromkeys(_NEEDED, "") | dict(zip(header, cells, strict=False))
        if row["reason"] and [cell.lower() for cell in cells] != header:
            labels.setdefault(row["reason"], []).append(_find(row, corpus, path.name))
    if not labels:
        raise InputError(f"No row of {path.name} has a reason.")
    return labels


def _find(row: dict[str, str], corpus: Corpus, source: str) -> int:
    place = f"{source} labels line {row['line']} of {row['document']}"
    line = re.fullmatch(r"(\d{1,9})([.,]0+)?", row["line"])
    found = corpus.modifications_at(row["document"], int(line[1])) if line else []
    if ordinal := row.get("ordinal"):
        found = [index for count, index in enumerate(found, 1) if str(count) == ordinal]
    for name in ("deleted", "added"):
        if len(found) > 1 and row.get(name):
            found = [index for index in found if getattr(corpus.modifications[index], name) == row[name]]
    if not found:
        raise InputError(f"{place}, where no such modification starts. modifications.csv lists them all.")
    found = [index for index in found if corpus.modifications[index].kind == "content"] or found
    if len(found) > 1:
        raise InputError(
            f"{place}, which has {len(found)} modifications. Add a column deleted, added or ordinal."
        )
    return found[0]
