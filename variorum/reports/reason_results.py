"""The files that `variorum reasons` writes."""

from collections.abc import Mapping
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from variorum.formats.tables.spreadsheet import write_csv

if TYPE_CHECKING:
    from variorum.inference.reasons.reason_fit import ReasonFit

_TABLES = ("reasons", "subjects", "substitutions", "profiles")
REASON_FILES = (
    *(f"{name}.csv" for name in ("modifications", "suggestions", *_TABLES)),
    "reasons.xml",
    "posterior.nc",
    "report.html",
)
_MORE_COLUMNS = ("detail", "role", "before", "after", "id", "stage", "hand_id", "file")


def write_reason_results(fit: "ReasonFit", folder: Path) -> None:
    """Write `REASON_FILES` into a folder that exists, such as the one that `result_folder` stages."""
    from variorum.formats.tei.standoff import Verdict, write_standoff
    from variorum.reports.reasons_page import fitted_corpus, reasons_page

    changes = fitted_corpus(fit).modifications
    more = {name: [getattr(change, name) for change in changes] for name in _MORE_COLUMNS}
    ranks = {"label_next": [rank or "" for rank in fit.findings.modifications["label_next"].tolist()]}
    _write_columns(folder / "modifications.csv", fit.findings.modifications | ranks | more)
    _write_columns(folder / "suggestions.csv", fit.findings.suggestions)
    for name in _TABLES:
        _write_columns(folder / f"{name}.csv", fit.columns(name))
    found = fit.findings.modifications
    rows = zip(found["key"], found["reason"], found["probability"], found["confirmed"] != "", strict=True)
    write_standoff(fitted_corpus(fit), fit.reasons, list(map(Verdict._make, rows)), folder / "reasons.xml")
    fit.save(folder / "posterior.nc")
    (folder / "report.html").write_text(reasons_page(fit), encoding="utf-8", errors="replace")


def _write_columns(path: Path, columns: Mapping[str, Any]) -> None:
    cells = [
        map(_cell, column.tolist() if hasattr(column, "tolist") else column) for column in columns.values()
    ]
    write_csv(path, list(columns), zip(*cells, strict=True))


def _cell(value: object) -> object:
    if isinstance(value, float):
        # Without exponents, which a reader takes for large numbers.
        return "" if isnan(value) else np.format_float_positional(abs(value), 6, trim="0")
    return value
