"""A table of modifications whose reasons the user knows."""

import re
from pathlib import Path

from variorum.errors import InputError
from variorum.formats.tables.records import read_records
from variorum.texts.corpus import Corpus
from variorum.texts.corpus.keys import NO_REASON, modification_keys

_UNCONFIRMED = ("", "no", "n", "0", "false")


def read_labels(path: Path, corpus: Corpus) -> dict[str, list[int]]:
    """For each reason, indices into `corpus.modifications`. A corrected modifications.csv will do.

    A row names its modification by `key`, or by `document` and `line`. Where a line has several, a column
    `deleted`, `added` or `ordinal` says which is meant; failing that, the one of content is. A row whose
    reason is empty labels nothing, nor does one that repeats its `model_reason` and is not `confirmed`.
    """
    rows = read_records(path, ("reason", "key"), ("reason", "document", "line"))
    has_keys = any(row["key"] for row in rows)
    keys = {key: index for index, key in enumerate(modification_keys(corpus))} if has_keys else {}
    labels: dict[str, list[int]] = {}
    for row in rows:
        is_confirmed = row.get("confirmed", "").lower() not in _UNCONFIRMED
        if not row["reason"] or (row["reason"] == row.get("model_reason") and not is_confirmed):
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
    if not labels and any("model_reason" in row for row in rows):
        raise InputError(
            f"No row of {path.name} is a label. Change its reason, or write yes under confirmed."
        )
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
