"""The cells of a CSV file or a DataFrame, as rows of text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Hashable, Iterable
from functools import cache, lru_cache
from statistics import median_low
from typing import Any

from variorum.errors import MAX_TOKENS, MAX_UNITS, MAX_WITNESSES, InputError, check_limit
from variorum.formats.decoding import tidy

type Grid = list[list[str]]

_MARGIN = 100  # Rows and columns that may turn out to be titles or labels.
_FENCE = re.compile(r"^```\w*", re.MULTILINE)  # Round a table pasted from Markdown.
_NEEDS_NO_QUOTES = re.compile(r'(?:^|\t)"[^\s,;"]+"(?=\t|\r?$)', re.MULTILINE)


def check_shape(height: int, width: int) -> None:
    """Refuse a grid that is past the limits whichever way round it is."""
    for size, limit, what in ((min, MAX_WITNESSES, "witnesses"), (max, MAX_UNITS, "units")):
        if size(height, width) > limit + _MARGIN:
            check_limit(size(height, width), limit, f"rows or columns of {what}")
    check_limit(height * width, MAX_TOKENS, "cells")


def grid_from_text(text: str) -> Grid:
    """Split delimited text. Quote marks are letters of the text unless the file uses them as CSV does."""
    text = _FENCE.sub("", text) if text.startswith("```") else text
    sample = [line for line in text[:2_000_000].splitlines()[:200] if line.strip()]
    delimiter = _delimiter(sample)
    # Counting is quick, and spares the splitting of a table that is too large.
    num_lines = len(re.findall(rf"^[\s{delimiter}]*+.", text, re.MULTILINE))
    check_shape(num_lines, text.count(delimiter) // max(num_lines, text.count("\n"), text.count("\r"), 1))
    if '"' not in text:
        return _split(text, delimiter, quoted=False)
    literal = _split(text, delimiter, quoted=False)
    try:
        quoted = _split(text, delimiter, quoted=True)
    except InputError:
        return literal
    if [len(row) for row in quoted] != [len(row) for row in literal]:
        swallowed = delimiter == "\t" and any(
            "\t" in cell for row in _reader(text, "\t", True) for cell in row
        )
        return literal if swallowed or _num_ragged(literal) <= _num_ragged(quoted) else quoted
    header_is_quoted = any('"' in line for line in sample[:1])
    return literal if delimiter == "\t" and not header_is_quoted and _NEEDS_NO_QUOTES.search(text) else quoted


def _delimiter(lines: list[str]) -> str:
    """The separator that most lines have. Readings end in commas and semicolons, but hold no tabs."""

    def evidence(delimiter: str) -> tuple[float, int]:
        counts = [line.count(delimiter) for line in lines] or [0]
        return round(sum(map(bool, counts)) / len(counts), 1), median_low(counts)

    if evidence("\t")[1]:
        return "\t"
    lines = [re.sub(r'(?<![^,;|])"[^"]*"(?![^,;|])', "", line) for line in lines]
    return max(",;|", key=evidence)


def _reader(text: str, delimiter: str, quoted: bool) -> Any:
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=True)


def _split(text: str, delimiter: str, *, quoted: bool) -> Grid:
    reader, clean = _reader(text, delimiter, quoted), cache(tidy)
    try:
        return [list(map(clean, row)) for row in reader]
    except csv.Error as error:
        raise InputError(f"Line {reader.line_num} cannot be read as a row of a table ({error}).") from error


def _num_ragged(grid: Grid) -> int:
    widths = Counter(len(row) for row in grid if any(row))
    return widths.total() - max(widths.values(), default=0)


def grid_from_frame(frame: Any) -> Grid:
    """A DataFrame's column names and cells, after its index unless that merely counts the rows."""
    check_shape(*frame.shape)
    header, rows = list(frame.columns), frame.astype(object).where(frame.notna(), "").to_numpy().tolist()
    if frame.index.name is not None or list(frame.index) != list(range(len(frame))):
        header = [frame.index.name or "", *header]
        rows = [[label, *row] for label, row in zip(frame.index, rows, strict=True)]
    try:
        return as_text([header, *rows])
    except TypeError as error:
        raise InputError(f"The cells of a DataFrame must be text or numbers ({error}).") from error


def as_text(rows: Iterable[Iterable[Hashable]]) -> Grid:
    @lru_cache(maxsize=None, typed=True)
    def text(value: Hashable) -> str:
        # Spreadsheets keep the siglum 1739 as the number 1739.0.
        return tidy(str(int(value) if isinstance(value, float) and value.is_integer() else value))

    return [list(map(text, row)) for row in rows]
