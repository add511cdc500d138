"""Telling readings that are letters or numbers, such as a, b and c, from readings that are words."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise

SAMPLE = 300
"""How many rows or columns a judgement looks at."""

_SYMBOL = r"(?:[A-Za-z]|\d{1,2})"
SYMBOL_SET = re.compile(rf"{_SYMBOL}(?: ?[,/] ?{_SYMBOL})+")
NO_SYMBOL = re.compile(r"NA|N/A|n/a|NaN|nan|z[u-z]|lac")
"""R's and pandas's missing values, and the letters of the Editio Critica Maior for no usable reading."""

WHOLE_NUMBER = re.compile(r"\d{1,2}\.0+|\d(\.0+)?[eE]\+?0+|[０-９]{1,2}")
"""A reading's number as pandas, a spreadsheet or an East Asian keyboard may write it."""

_SYMBOLIC = re.compile(
    rf"{_SYMBOL}([fo]\d?)?|{WHOLE_NUMBER.pattern}|{SYMBOL_SET.pattern}|{NO_SYMBOL.pattern}|om"
)
_DIGIT = re.compile(r"\d")


@lru_cache(maxsize=1 << 12)
def is_reading(cell: str) -> bool:
    """False for an empty cell, and for the marks that any two cells may share."""
    return cell[:1].isalnum() and cell not in ("om.", "lac.", "NA", "zz")


def share_matching(cells: Iterable[str], pattern: re.Pattern[str], *, whole: bool = True) -> float:
    """The share of the readings among `cells` that match."""
    readings = list(filter(is_reading, cells))
    matching = set(filter(pattern.fullmatch if whole else pattern.search, set(readings)))
    return sum(map(matching.__contains__, readings)) / len(readings) if matching else 0


def are_symbols(cells: Iterable[str], share: float = 0.8) -> bool:
    return share_matching(cells, _SYMBOLIC) >= share


def have_digits(cells: Iterable[str], share: float = 0.8) -> bool:
    return share_matching(cells, _DIGIT, whole=False) >= share


def counts_up(cells: Sequence[str]) -> bool:
    """Whether nearly every cell is the number after the one before it."""
    numbers = [int(cell) if re.fullmatch(r"0|[1-9]\d{0,8}", cell) else -2 for cell in cells]
    return len(cells) > 2 and sum(b - a == 1 for a, b in pairwise(numbers)) >= 0.8 * (len(cells) - 1)
