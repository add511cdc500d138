"""Whether a table's witnesses are its columns or its rows.

Three things are weighed: the heading in the corner, what the two edges look like, and the direction in
which words agree. Letters and numbers agree by chance both ways, so for them only the first two count.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, filterfalse
from operator import eq
from statistics import median

from variorum.errors import InputError
from variorum.formats.tables.headings import UNIT_MARK, Role, announced
from variorum.formats.tables.symbols import SAMPLE, are_symbols, counts_up, is_reading, share_matching
from variorum.texts.wording import listed

type Columns = list[tuple[str, ...]]

_ENOUGH = 2  # A heading alone settles it, and so do sigla beside numbers; one against the other does not.
_CORNER_SIZE = 40
_CORNER = {Role.LABELS: 3, Role.SIGLA: -3}
_REFERENCE = re.compile(r".*(\d\D+|\b[IVXL]+[.,:] ?)\d.*|(?i:u|unit|v[lu]|var|char|site|loc)[ _.]?\d+")
_NUMBERED_WITNESS = re.compile(r"(?i:w|wit|witness|ms|taxon)[ _.]?\d+")
_PLAIN_WORD = re.compile(r"[^\dA-ZΑ-Ω]{2,}|[a-z]")
_LONG_NAME = re.compile(r"\D{5,}")


def witnesses_are_rows(columns: Columns) -> bool:
    """Raises an InputError where the table does not show it."""
    corner, top, side = columns[0][0], [column[0] for column in columns[1:SAMPLE]], columns[0][1:SAMPLE]
    if corner == UNIT_MARK or not top or not side:
        return False
    columns = [column[:_CORNER_SIZE] for column in columns[:_CORNER_SIZE]]
    body = [*chain.from_iterable(column[1:] for column in columns[1:])]
    role = announced(corner)
    # Where the corner may be a siglum, one of the edges may be that witness's readings.
    readings = {*body, *filterfalse(is_reading, (*top, *side))} if corner and role is None else set()
    for_columns = _unlike_sigla(side, readings) - _unlike_sigla(top, readings)
    for_columns += _CORNER.get(role, 0) if role else 0
    if not are_symbols(body, 0.5):
        for_columns += 2 * lead_in_agreement(list(zip(*columns, strict=True))[1:], columns[1:])
    if abs(for_columns) < _ENOUGH:
        raise InputError(
            f"Cannot tell whether the witnesses are the columns ({listed(top, 3)}) or the rows "
            f"({listed(side, 3)}). Say which, with --witnesses-in columns or --witnesses-in rows."
        )
    return for_columns < 0


def _unlike_sigla(edge: Sequence[str], readings: set[str]) -> int:
    """From 0 for what can only be sigla to 5 for what can only be references or readings."""
    edge = [cell for cell in edge[:3] if not announced(cell)] + list(edge[3:]) or edge
    cells = [cell for cell in edge if cell]
    if 3 * len(set(cells)) < 2 * len(edge) or share_matching(cells, _REFERENCE) >= 0.8:
        return 5
    first = cells[:_CORNER_SIZE]
    recurs = len(set(first)) < len(first) or 2 * sum(cell in readings for cell in first) >= len(first)
    if counts_up(cells) or (readings and recurs):
        return 3
    if share_matching(cells, _NUMBERED_WITNESS) >= 0.8:
        return 0
    # P46, P66 and P75 may be sigla, but so may L12, L15 and L31 be lines.
    series = max(Counter(m[1] for cell in cells if (m := re.match(r"(\D*)\d", cell))).values(), default=0)
    if series == len(cells) or share_matching(cells, _PLAIN_WORD) >= 0.5:
        return 2
    return int(series >= 0.8 * len(cells) or share_matching(cells, _LONG_NAME) >= 0.5)


def lead_in_agreement(rows: Iterable[Sequence[str]], columns: Iterable[Sequence[str]]) -> int:
    """Witnesses agree often, and successive words seldom do.

    Returns:
        The number of rows with neighbouring cells alike, if that is far commoner in rows than in
        columns; minus the number of such columns, if it is the other way round; or else 0.
    """
    across, down = _agreements(rows), _agreements(columns)
    for sign, more, fewer in ((1, across, down), (-1, down, across)):
        if median(more) > 3 * median(fewer) + 0.3:
            return sign * sum(map(bool, more))
    return 0


def _agreements(lines: Iterable[Sequence[str]]) -> list[float]:
    readings = (list(filter(is_reading, line)) for line in lines)
    return [
        sum(map(eq, cells, cells[1:], strict=False)) / (len(cells) - 1)
        for cells in readings
        if len(cells) > 1
    ] or [0]
