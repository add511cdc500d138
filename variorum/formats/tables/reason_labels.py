"""A table of modifications whose reasons the user knows."""

import re
from pathlib import Path

from variorum.errors import InputError
from variorum.formats.decoding import read_text, tidy
from variorum.formats.tables.grid import grid_from_text
from variorum.formats.tables.spreadsheet import unprotect
from variorum.formats.tables.workbook import grid_from_workbook
from variorum.texts.corpus import Corpus
from variorum.texts.corpus.keys import NO_REASON, modification_keys

_PLACE = ("document", "line")
_UNCONFIRMED = ("", "no", "n", "0", "false")


def read_labels(path: Path, corpus: Corpus) -> dict[str, list[int]]:
    """For each reason, indices into `corpus.modifications`. A corrected modifications.csv will do.

    A row names its modification by `key`, or by `document` and `line`. Where a line has several, a column
    `deleted`, `added` or `ordinal` says which is meant; failing that, the one of content is. A row whose
    reason is empty labels nothing, nor does one that repeats its `model_reason` and is not `confirmed`.
    """
    is_workbook = path.suffix.lower() in (".xlsx", ".xls", ".ods")
    grid = grid_from_workbook(path, None)[0] if is_workbook else grid_from_text(read_text(path))
    rows = [[unprotect(tidy(cell or "")) for cell in row] for row in grid]
    top = next((index for index, row in enumerate(rows) if _is_header({cell.lower() for cell in row})), None)
    if top is None:
        raise InputError(
            f"{path.name} needs a header with the column reason, and key or else document and line."
        )
    header = [cell.lower() for cell in rows[top]]
    keys = {key: index for index, key in enumerate(modification_keys(corpus))} if "key" in header else {}
    labels: dict[str, list[int]] = {}
    for cells in rows[top + 1 :]:
        row = dict.fromkeys(("reason", "key", "confirmed", *_PLACE), "") | dict(
            zip(header, cells, strict=False)
        )
        is_the_models = row["reason"] == row.get("model_reason") and row["confirmed"].lower() in _UNCONFIRMED
        if not row["reason"] or is_the_models or [cell.lower() for cell in cells] == header:
            continue
        if row["key"] and row["key"] not in keys:
            place = f" (line {row['line']} of {row['document']})" if row["document"] else ""
            raise InputError(
                f"{path.name} labels {row['key']}{place}, which is not in these documents or was edited "
                "since. Remove the row, or empty its key to go by its document and line."
            )
        index = keys[row["key"]] if row["key"] else _find(row, corpus, path.name)
        labels.setdefault(NO_REASON if row["reason"].lower() == NO_REASON else row["reason"], []).append(
            index
        )
    if not labels and "model_reason" in header:
        raise InputError(
            f"No row of {path.name} is a label. Change its reason, or write yes under confirmed."
        )
    if not labels:
        raise InputError(f"No row of {path.name} has a reason.")
    return labels


def _is_header(names: set[str]) -> bool:
    return "reason" in names and ("key" in names or names >= {*_PLACE})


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
