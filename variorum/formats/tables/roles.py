"""Which of a table's columns are witnesses, and which of its rows are units."""

import re
from collections.abc import Collection, Sequence
from itertools import chain, islice
from typing import NamedTuple

from variorum.errors import InputError
from variorum.formats.tables.headings import Role, announced
from variorum.formats.tables.orientation import Columns
from variorum.formats.tables.symbols import are_symbols, counts_up, have_digits, is_reading, share_matching

_FEW = 30  # Enough of a column's cells to see what it holds.
_WORD = re.compile(r"[^\W\d_]{4,}[^\d]*")
_SIGLUM = re.compile(r"[A-Z][A-Za-z]")  # No and Id may be manuscripts.
_LETTER_SIGLUM = re.compile(r"[A-Z]\d?")
_NUMERAL = re.compile(r"\d|\b[IVX]+(e|ème)?\b")
_YEAR_OR_CENTURY = re.compile(r"(ca?\. ?)?\d{3,4}([-–/]\d{2,4})?|(IV|VI*|I?X[IVX]*)([-–/][IVX]+)?")
_CENTURY = re.compile(
    r"(s|saec|sec|cent)\.? ?([IVX]+|\d{1,2})\b.*"
    r"|.*\b([IVX]+|\d{1,2})(st|nd|rd|th|e|ème|\.)?[ -](c\.?|cent\.?|century|jh\.?|jahrhundert|s\.|siècle)",
    re.IGNORECASE,
)


def _first_cells(column: Sequence[str]) -> list[str]:
    return list(islice(filter(is_reading, islice(column, 1, None)), _FEW))


class _Table(NamedTuple):
    """What the readings look like, learnt from the columns that are surest to hold them."""

    surest: Columns
    symbolic: bool
    numeric: bool

    @property
    def has_long_sigla(self) -> bool:
        return sum(bool(_WORD.fullmatch(column[0])) for column in self.surest) > 1


def column_roles(columns: Columns, named: Collection[str]) -> list[Role]:
    """A column is a witness unless its heading or its cells say otherwise, or it is among those `named`."""
    plain = [(x, cells) for x in columns if x[0] and not announced(x[0]) and (cells := _first_cells(x))]
    symbols = [are_symbols(cells) for _, cells in plain]
    num_words = symbols.count(False)
    symbolic = len(plain) - num_words > (2 * num_words if num_words > 1 else num_words)
    alike = [pair for pair, is_symbols in zip(plain, symbols, strict=True) if is_symbols or not symbolic]
    digitless = [column for column, cells in alike if not have_digits(cells)]
    numeric = 2 * len(digitless) < len(alike) if symbolic else len(digitless) < min(2, len(alike))
    table = _Table([column for column, _ in alike] if numeric else digitless, symbolic, numeric)
    roles: list[Role] = []
    for column in columns:
        leading = Role.WITNESS not in roles
        role = Role.WITNESS if column[0] in named else _role(column, table, columns, leading)
        roles.append(Role.LABELS if role is Role.SIGLA else role)
    return roles


def _role(column: tuple[str, ...], table: _Table, columns: Columns, leading: bool) -> Role:
    heading, cells = column[0], _first_cells(column)
    role, is_word = announced(heading), bool(_WORD.fullmatch(heading))
    if role is Role.LEMMA or not cells:
        return role or Role.WITNESS
    numbered, is_corner = have_digits(cells), leading and (role is not None or not heading)
    if numbered and not table.numeric and (role or is_corner or len(cells) > 2):
        return role or Role.LABELS
    if table.symbolic and are_symbols(cells, 0.5):
        # These agree with any witness by chance, so only the heading or a series tells.
        is_series = len(set(cells)) == len(cells) and (counts_up(cells) or len(cells) > 7)
        is_heading = not _SIGLUM.fullmatch(heading) if role else is_word and not table.has_long_sigla
        if (
            (role and is_heading)
            or (numbered and is_corner)
            or (is_series and (is_heading or len(cells) > 4))
        ):
            return role or Role.LABELS
        return Role.WITNESS
    if not (role or is_word or is_corner or table.symbolic or (numbered and leading)):
        return Role.WITNESS
    others = [x for x in table.surest if x is not column] or [x for x in columns if x is not column]
    share = _share_in_company(column, others)
    if share > 0.25:
        return Role.WITNESS
    is_series = counts_up(cells) or (leading and len(set(cells)) == len(cells) > 4)
    if role or is_corner or (numbered and not share and (is_word or table.symbolic or is_series)):
        return role or Role.LABELS
    if table.symbolic:
        return Role.WITNESS if share else Role.ASIDE
    return _stranger(column, cells, others) if is_word and not share else Role.WITNESS


def _share_in_company(column: Sequence[str], others: Columns) -> float:
    """The share of a column's cells that another column has in the same row."""
    rows = list(islice((row for row, cell in enumerate(column) if row and is_reading(cell)), _FEW))
    return sum(any(other[row] == column[row] for other in others) for row in rows) / max(len(rows), 1)


def _stranger(column: Sequence[str], cells: list[str], others: Columns) -> Role:
    """A column that is headed by a word and agrees with no other holds remarks, or a far-off witness."""
    if not any(_share_in_company(other, others[:n] + others[n + 1 :]) for n, other in enumerate(others[:5])):
        return Role.WITNESS
    is_evident = len(cells) > 4 or 2 * len(cells) < len(column) - 1
    if is_evident and not any(_WORD.fullmatch(other[0]) for other in others):
        return Role.ASIDE
    raise InputError(
        f"The column {column[0]} agrees with no witness. If it is not one, leave it out with --exclude; "
        "if it is, name it with the others in --only."
    )


def sigla_are_below(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether the sigla are in the second row, under the witnesses' dates or shelfmarks."""
    if len(rows) < 3 or len(headings) < 3 or len(set(rows[0])) < len(headings) or are_symbols(rows[1]):
        return False
    return all(map(_LETTER_SIGLUM.fullmatch, rows[0])) and min(map(len, headings)) > 2


def descriptions(rows: Sequence[Sequence[str]], labels: Sequence[str]) -> list[int]:
    """The rows at a table's head and foot that describe the witnesses, as dates and shelfmarks do."""
    middle = [*chain.from_iterable(row[:_FEW] for row in rows[1 :: len(rows) // _FEW + 1])]
    symbolic, numerals = are_symbols(middle), share_matching(middle, _NUMERAL, whole=False) >= 0.5

    def describes(number: int, at_head: bool) -> bool:
        cells = list(filter(is_reading, rows[number]))
        distinct, is_headed = len(set(cells)), bool(labels) and announced(labels[number]) is not None
        is_numeric = not numerals and share_matching(cells, _NUMERAL, whole=False) >= 0.8
        if is_headed and (
            symbolic or have_digits(labels[:_FEW], 0.5) or is_numeric or distinct == len(cells)
        ):
            return True
        if len(cells) > 1 and share_matching(cells, _CENTURY) >= 0.5:
            return True
        if not at_head:
            return False
        if distinct > 1 and not numerals and not symbolic and share_matching(cells, _YEAR_OR_CENTURY) == 1:
            return True
        if symbolic:
            is_sure = is_numeric or len(rows) > 10 or 2 * distinct > len(cells)
            return is_sure and distinct > 1 and not are_symbols(cells, 0.2)
        num_numerals = len(set(filter(_NUMERAL.search, cells)))
        return (is_numeric and num_numerals > 2) or distinct == len(cells) >= 10

    found: list[int] = []
    for numbers, at_head in ((range(len(rows)), True), (range(len(rows) - 1, 0, -1), False)):
        for number in numbers[: min(len(rows) // 2, 5)]:
            if not describes(number, at_head):
                break
            found.append(number)
    return found
