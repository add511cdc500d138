"""Finding the sigla, the unit labels and the readings in a grid as an editor laid it out."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, zip_longest
from typing import Literal

from variorum.errors import InputError
from variorum.formats.tables.grid import Grid, check_shape
from variorum.texts.wording import counted, listed

Direction = Literal["auto", "columns", "rows"]
type _Columns = list[tuple[str, ...]]

UNIT_MARK = "#UNIT#"
"""In the corner of a table, it leaves nothing to judge: labels are under it, and sigla are beside it."""

_LABEL_HEADING = re.compile(
    r"(variation |variant )?(units?|id|no|nr|num|number|#|ref|reference|verse?|line|locus|loc|location|place"
    r"|pos|position|rank|row|index|chapter|book|section|page|folio|site|character|word|token|unnamed: \d+|)"
    r"[ _]?(id|no|nr|number|#)?\.?",
    re.IGNORECASE,
)
_ASIDE_HEADING = re.compile(r"notes?|comments?|remarks?|lemma|translation|gloss", re.IGNORECASE)
_SIGLA_HEADING = re.compile(r"witness(es)?|sigl(um|a|e)|manuscripts?|mss|tax(on|a)", re.IGNORECASE)
_READING_HEADING = re.compile(r"reading|text|state|value|variant", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
_SAMPLE = 300


@dataclass(frozen=True)
class Layout:
    """One row of cells for each unit, under the sigla."""

    sigla: list[str]
    rows: Grid
    labels: list[str]
    notes: list[str]


def find_layout(grid: Grid, witnesses_in: Direction = "auto") -> Layout:
    """Set aside titles, empty rows and columns of references, and turn the witnesses into columns."""
    numbers = [number for number, row in enumerate(grid, 1) if any(row)]
    rows = [grid[number - 1] for number in numbers]
    if not rows:
        raise InputError("The table is empty.")
    num_titles = _num_titles(rows)
    notes = [f'Skipped the title "{" ".join(filter(None, row))}".' for row in rows[:num_titles]]
    rows, numbers = rows[num_titles:], numbers[num_titles:]
    if num_empty := numbers[-1] - numbers[0] + 1 - len(numbers):
        notes.append(f"Skipped {counted(num_empty, 'empty row')}.")
    if (
        len(rows) > 1
        and all(len(row) == len(rows[0]) + 1 for row in rows[1:])
        and any(r[-1] for r in rows[1:])
    ):
        rows[0] = ["", *rows[0]]  # R leaves out the heading of its row names.
    width = max(map(len, rows))
    usual = Counter(map(len, rows)).most_common(1)[0][0]
    short = [str(number) for number, row in zip(numbers, rows, strict=True) if len(row) < usual]
    if short:
        notes.append(f"Rows that end early were filled with empty cells: {listed(short, 10)}.")
    check_shape(len(rows), width)
    columns = [column for column in zip_longest(*rows, fillvalue="") if any(column)]

    if witnesses_in == "auto" and (pivoted := _pivoted(columns)):
        return _from_columns(
            pivoted, numbers, [*notes, "Each row was taken as one witness's reading at one unit."]
        )
    if witnesses_in == "rows" or (witnesses_in == "auto" and _witnesses_are_rows(columns)):
        columns = list(zip(*columns, strict=True))
        numbers = list(range(1, len(columns[0]) + 1))
        notes.append("Each row of the table was taken as a witness.")
    return _from_columns(columns, numbers, notes)


def _pivoted(columns: _Columns) -> _Columns:
    """For a long table, with columns of witness, unit and reading, the columns of the usual one."""
    headings = (_SIGLA_HEADING, _LABEL_HEADING, _READING_HEADING)
    found = [[column for column in columns if column[0] and one.fullmatch(column[0])] for one in headings]
    if not all(found):
        return []
    sigla, labels, texts = (
        found[0][0][1:],
        list(map(".".join, zip(*found[1], strict=True)))[1:],
        found[2][0][1:],
    )
    cells = dict(zip(zip(sigla, labels, strict=True), texts, strict=True))
    if len(cells) < len(texts):
        siglum, label = Counter(zip(sigla, labels, strict=True)).most_common(1)[0][0]
        raise InputError(f"There is more than one row for {siglum} at {label}.")
    units, witnesses = list(dict.fromkeys(labels)), dict.fromkeys(sigla)
    check_shape(len(units), len(witnesses))
    readings = ((siglum, *(cells.get((siglum, unit), "lac.") for unit in units)) for siglum in witnesses)
    return [(UNIT_MARK, *units), *readings]


def _num_titles(rows: Grid) -> int:
    """A title is a leading row with few cells, none of which agrees with the next row."""
    filled = [sum(map(bool, row)) for row in rows[:_SAMPLE]]
    for number, (row, below) in enumerate(pairwise(rows[:_SAMPLE])):
        is_sparse = filled[number] == 1 < max(filled) or (filled[number] == 2 and max(filled) > 5)
        # Commas split a title into cells, but it still stops short of the sigla below it.
        stops_short = len(row) < len(below) == len(set(below)) and filled[number] <= 4
        agrees = any(cell and cell == under for cell, under in zip(row, below, strict=False))
        if agrees or not (is_sparse or stops_short):
            return number
    return 0


def agreement(lines: Iterable[Sequence[str]]) -> float:
    """The share of neighbouring cells that are alike. Witnesses agree often; successive words seldom do."""
    pairs = [a == b for line in lines for a, b in pairwise(filter(_is_word, line))]
    return sum(pairs) / max(len(pairs), 1)


def _is_word(cell: str) -> bool:
    return cell[:1].isalnum() and cell not in ("om.", "lac.")


def _counts_up(cells: Sequence[str]) -> bool:
    return (
        len(cells) > 2
        and all(map(str.isdecimal, cells))
        and all(int(b) - int(a) == 1 for a, b in pairwise(cells))
    )


def _witnesses_are_rows(columns: _Columns) -> bool:
    corner, top, side = columns[0][0], [column[0] for column in columns[1:]], columns[0][1:]
    if corner == UNIT_MARK or len(side) == 0 or len(top) == 0:
        return False
    body = [column[1:_SAMPLE] for column in columns[1:_SAMPLE]]
    if len(side) == 1:
        return agreement(column[:2] for column in columns[1:_SAMPLE]) > 0.3
    down, across = agreement(body), agreement(zip(*body, strict=True))
    if max(down, across) > 3 * min(down, across) + 0.1:
        return down > across
    # The readings are symbols, which agree by chance in both directions.
    if _SIGLA_HEADING.fullmatch(corner):
        return True
    top_is_sigla, side_is_sigla = (
        all(cells) and len(set(cells)) == len(cells) and not _counts_up(cells) for cells in (top, side)
    )
    if top_is_sigla != side_is_sigla:
        return side_is_sigla and (not corner or bool(_LABEL_HEADING.fullmatch(corner)) or down > across)
    return top_is_sigla and not corner and len(top) > len(side)


def _stands_apart(column: Sequence[str], others: _Columns) -> bool:
    """Whether a column's cells are seldom found elsewhere in their rows, as a witness's would be."""
    rows = [row for row, cell in enumerate(column) if cell and row][:_SAMPLE]
    return 4 * sum(any(other[row] == column[row] for other in others) for row in rows) <= len(rows)


def _holds_labels(column: Sequence[str], others: _Columns) -> bool:
    cells = [cell for cell in column[1:] if cell][:_SAMPLE]
    if not cells or len(others) < 1:
        return False
    if _LABEL_HEADING.fullmatch(column[0]) or _SIGLA_HEADING.fullmatch(column[0]):
        return _counts_up(cells) or _stands_apart(column, others)
    if sum(bool(_DIGIT.search(cell)) for cell in cells) < 0.8 * len(cells):
        return False
    readings = [cell for cell in others[-1][1:_SAMPLE] if cell]
    among_words = 2 * sum(bool(_DIGIT.search(cell)) for cell in readings) < len(readings)
    return _stands_apart(column, others) and (among_words or len(set(cells)) == len(cells) > 4)


def _carry_down(last: str, cell: str) -> str:
    """A reference often stands only beside the first word that it covers."""
    return cell or last


def _labels_and_witnesses(columns: _Columns, notes: list[str]) -> tuple[_Columns, _Columns]:
    """Adds a note for each column that is not taken as a witness."""
    if columns[0][0] == UNIT_MARK:
        return columns[:1], columns[1:]
    num_labels = 0
    while num_labels < len(columns) and _holds_labels(columns[num_labels], columns[num_labels + 1 :]):
        num_labels += 1
    references, columns = columns[:num_labels], columns[num_labels:]
    if references:
        names = [column[0] or "with no heading" for column in references]
        notes.append(f"Took the column {listed(names)} as unit labels, not as a witness.")
    for column in [column for column in columns if _ASIDE_HEADING.fullmatch(column[0])]:
        others = [other for other in columns if other is not column]
        if column[0].lower() == "lemma" or _stands_apart(column, others):
            columns = others
            notes.append(f"Set aside the column {column[0]}. If it is a witness, give it another siglum.")
    return references, columns


def _from_columns(columns: _Columns, numbers: list[int], notes: list[str]) -> Layout:
    references, columns = _labels_and_witnesses(columns, notes)
    for column in columns:
        if not column[0]:
            row = next(row for row, cell in enumerate(column) if cell)
            raise InputError(
                f'Row {numbers[row]} has the cell "{column[row]}" under no siglum. '
                "Give its column a siglum, or look for a stray separator or quote mark in that row."
            )
    sigla, *rows = (list(row) for row in zip(*columns, strict=True)) if columns else [[]]
    carried = [accumulate(column[1:], _carry_down) for column in references]
    labels = [".".join(filter(None, parts)) for parts in zip(*carried, strict=True)]
    repeats = {number for number, row in enumerate(rows) if row == sigla}
    if repeats and any(sigla[0] in row for row in rows if row != sigla):
        repeats = set()  # The readings are symbols that happen to be sigla too.
    kept = [number for number, row in enumerate(rows) if any(row) and number not in repeats]
    if len(kept) < len(rows):
        notes.append(
            f"Skipped {counted(len(rows) - len(kept), 'row')} with no readings or with the sigla again."
        )
    return Layout(sigla, [rows[n] for n in kept], [labels[n] for n in kept] if labels else [], notes)
