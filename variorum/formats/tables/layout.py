"""Finding the sigla, the unit labels and the readings in a grid as an editor laid it out."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, zip_longest
from typing import Literal

from variorum.errors import InputError
from variorum.formats.tables.grid import Grid, check_shape
from variorum.formats.tables.headings import READING_HEADINGS, UNIT_MARK, Role, announced
from variorum.formats.tables.orientation import Columns, witnesses_are_rows
from variorum.formats.tables.roles import column_roles, descriptions, sigla_are_below
from variorum.formats.tables.symbols import SAMPLE, counts_up
from variorum.texts.wording import counted, in_full

Direction = Literal["auto", "columns", "rows"]

_UNNAMED = "unnamed"
_OF_EACH_UNIT = (Role.LEMMA, Role.TYPES, Role.WEIGHTS)


@dataclass(frozen=True)
class Layout:
    """One row of cells for each unit, under the sigla.

    Attributes:
        beside: For the lemma, the types and the weights, where the table has them, a cell for each unit.
        literal: The table has `UNIT_MARK` in its corner.
    """

    sigla: list[str]
    rows: Grid
    labels: list[str]
    beside: dict[Role, list[str]]
    literal: bool
    notes: list[str]


def find_layout(grid: Grid, witnesses_in: Direction = "auto", named: Collection[str] = ()) -> Layout:
    """Set aside titles, empty rows and remarks, and turn the witnesses into columns.

    Args:
        named: Headings that the user has called witnesses, which are not judged.
    """
    numbers = [number for number, row in enumerate(grid, 1) if any(row)]
    rows = [grid[number - 1] for number in numbers]
    if not rows:
        raise InputError("The table is empty.")
    num_titles = _num_titles(rows)
    notes = [f'Skipped the title "{" ".join(filter(None, row))}".' for row in rows[:num_titles]]
    rows, numbers = rows[num_titles:], numbers[num_titles:]
    if num_empty := numbers[-1] - numbers[0] + 1 - len(numbers):
        notes.append(f"Skipped {counted(num_empty, 'empty row')}.")
    columns = _columns(rows, numbers, notes)

    if columns[0][0] == UNIT_MARK and witnesses_in != "rows":
        return _assembled(columns, [Role.LABELS, *[Role.WITNESS] * (len(columns) - 1)], notes, literal=True)
    if witnesses_in == "auto" and (long := _from_long_table(columns, notes)):
        return long
    if witnesses_in != "columns":
        columns = _with_sigla_first(columns, notes)
    if witnesses_in == "rows" or (witnesses_in == "auto" and witnesses_are_rows(columns)):
        columns = list(zip(*columns, strict=True))
        numbers = []
        notes.append("Each row of the table was taken as a witness.")
    line = "column" if numbers else "row"
    roles = column_roles(columns, named)
    for role in dict.fromkeys(roles):
        names = [x[0] or "with no heading" for x, own in zip(columns, roles, strict=True) if own is role]
        if role is not Role.WITNESS:
            notes.append(f"Took the {line} {in_full(names)} as {role.value}, not as a witness.")
    return _assembled(_with_every_siglum(columns, roles, numbers, notes), roles, notes, judge_rows=True)


def _num_titles(rows: Grid) -> int:
    """A title is a leading row with few cells, none of which agrees with the next row."""
    filled = [sum(map(bool, row)) for row in rows[:SAMPLE]]
    for number, (row, below) in enumerate(pairwise(rows[:SAMPLE])):
        is_sparse = filled[number] == 1 < max(filled) or (filled[number] == 2 and max(filled) > 5)
        # Commas split a title into cells, but it still stops short of the sigla below it.
        stops_short = len(row) < len(below) == len(set(below)) and filled[number] <= 4
        stops_short = stops_short and not _lacks_corner(rows[number:SAMPLE])
        agrees = any(cell and cell == under for cell, under in zip(row, below, strict=False))
        if agrees or not (is_sparse or stops_short):
            return number
    return 0


def _lacks_corner(rows: Grid) -> bool:
    """R leaves out the heading of its row names, so its first row is one cell short."""
    below = rows[1:]
    if not all(len(row) == len(rows[0]) + 1 for row in below) or not any(row[-1] for row in below):
        return False
    return len(set(below[0])) < len(below[0]) or any(char.isdigit() for char in below[0][0][-1:])


def _columns(rows: Grid, numbers: list[int], notes: list[str]) -> Columns:
    """The columns that are not empty. A row with a cell too many is refused, since its readings may shift."""
    if _lacks_corner(rows):
        rows = [["", *rows[0]], *rows[1:]]
    widths = Counter(map(len, rows))
    usual = max(widths, key=lambda width: (widths[width], -width))
    width = max(len(rows[0]), usual)
    for number, row in zip(numbers, rows, strict=True) if max(widths) > width else ():
        if len(row) > width:
            raise InputError(
                f"Row {number} has {len(row)} cells, and the others {width}. If a reading in it holds the "
                "separator, put that reading in quote marks."
            )
    if short := [str(number) for number, row in zip(numbers, rows, strict=True) if len(row) < usual]:
        notes.append(f"Rows that end early were filled with empty cells: {in_full(short)}.")
    check_shape(len(rows), width)
    return [column for column in zip_longest(*rows, fillvalue="") if any(column)]


def _with_sigla_first(columns: Columns, notes: list[str]) -> Columns:
    """A column that is headed as the sigla, and repeats none, goes first; a count of the rows goes."""
    for place, column in enumerate(columns):
        if place and announced(column[0]) is Role.SIGLA and len(set(column)) == len(column) > 3:
            if not counts_up(columns[0][1:]) and place < len(columns) - 1:
                break
            if any(cell == other[row] for other in columns[:place] for row, cell in enumerate(column)):
                break
            if has_count := counts_up(columns[0][1:]):
                notes.append("Skipped the first column, which counts the rows.")
            return [column, *columns[has_count:place], *columns[place + 1 :]]
    return columns


def _from_long_table(columns: Columns, notes: list[str]) -> Layout | None:
    """A long table has a row for each cell, in columns of witness, unit and reading."""
    by_heading = {column[0].lower(): column for column in columns}
    texts = next((by_heading[heading] for heading in READING_HEADINGS if heading in by_heading), None)
    if texts is None:
        return None
    by_role: dict[Role | None, Columns] = {}
    for column in columns:
        by_role.setdefault(announced(column[0]), []).append(column)
    if Role.SIGLA not in by_role or Role.LABELS not in by_role:
        return None
    sigla, labels = by_role[Role.SIGLA][0], list(map(".".join, zip(*by_role[Role.LABELS], strict=True)))
    places = list(zip(sigla, labels, strict=True))[1:]
    cells = dict(zip(places, texts[1:], strict=True))
    if len(cells) < len(places):
        siglum, label = Counter(places).most_common(1)[0][0]
        raise InputError(f"There is more than one row for {siglum} at {label}.")
    units, witnesses = list(dict.fromkeys(labels[1:])), dict.fromkeys(sigla[1:])
    check_shape(len(units), len(witnesses))
    beside = {role: by_role[role][0] for role in _OF_EACH_UNIT if role in by_role}
    notes.append("Each row was taken as one witness's reading at one unit.")
    used = [sigla, texts, *by_role[Role.LABELS], *beside.values()]
    if unused := [column[0] or "with no heading" for column in columns if column not in used]:
        notes.append(f"The readings are those of the column {texts[0]}; {in_full(unused)} was not read.")
    wide = [(UNIT_MARK, *units)]
    for column in beside.values():
        by_unit = {label: cell for label, cell in zip(labels, column, strict=True) if cell}
        wide.append((column[0], *(by_unit.get(unit, "") for unit in units)))
    wide += [(siglum, *(cells.get((siglum, unit), "lac.") for unit in units)) for siglum in witnesses]
    roles = [Role.LABELS, *beside, *[Role.WITNESS] * len(witnesses)]
    return _assembled(wide, roles, notes)


def _with_every_siglum(columns: Columns, roles: list[Role], numbers: list[int], notes: list[str]) -> Columns:
    """One full column between two witnesses is a witness that lacks its siglum. Other cells are strays."""
    witnesses = [place for place, role in enumerate(roles) if role is Role.WITNESS]
    unnamed = [place for place in witnesses if not columns[place][0]]
    for place in unnamed:
        cells = columns[place][1:]
        if len(unnamed) > 1 or place in (witnesses[0], witnesses[-1]) or 2 * cells.count("") >= len(cells):
            row, cell = next((row, cell) for row, cell in enumerate(cells, 1) if cell)
            where = f"Row {numbers[row]} has the cell" if numbers else "A row has the cell"
            raise InputError(
                f'{where} "{cell}" under no siglum. Give it one, or look for a stray separator or quote mark.'
            )
        notes.append(f"The witness after {columns[place - 1][0]} has no siglum, and is called {_UNNAMED}.")
        columns = [*columns[:place], (_UNNAMED, *cells), *columns[place + 1 :]]
    return columns


def _carry_down(last: str, cell: str) -> str:
    """A reference often stands only beside the first word that it covers."""
    return cell or last


def _assembled(
    columns: Columns,
    roles: Sequence[Role],
    notes: list[str],
    *,
    literal: bool = False,
    judge_rows: bool = False,
) -> Layout:
    def having(role: Role) -> Columns:
        return [column for column, own in zip(columns, roles, strict=True) if own is role]

    sigla, *rows = map(list, zip(*having(Role.WITNESS), strict=True)) if Role.WITNESS in roles else [[]]
    references = [column[1:] for column in having(Role.LABELS)]
    beside = {role: having(role)[0][1:] for role in _OF_EACH_UNIT if role in roles}
    skipped = {number for number, row in enumerate(rows) if row == sigla}
    if skipped and any(sigla[0] in row for row in rows if row != sigla):
        skipped = set()  # The readings are symbols that happen to be sigla too.
    if skipped:
        notes.append(f"Skipped {counted(len(skipped), 'row')} with the sigla again.")
    about = set(descriptions(rows, references[0] if references else ())) if judge_rows else set()
    if judge_rows and sigla_are_below(sigla, rows):
        sigla, rows[0] = rows[0], sigla
        about.add(0)
    for number in sorted(about):
        notes.append(f"Set aside {in_full(filter(None, rows[number]))}, which describe the witnesses.")
        references = [(*column[:number], "", *column[number + 1 :]) for column in references]
        skipped.add(number)
    carried = [accumulate(column, _carry_down) for column in references]
    labels = [".".join(filter(None, parts)) for parts in zip(*carried, strict=True)]
    kept = [number for number in range(len(rows)) if number not in skipped]
    return Layout(
        sigla,
        [rows[number] for number in kept],
        [labels[number] for number in kept] if labels else [],
        {role: [cells[number] for number in kept] for role, cells in beside.items()},
        literal,
        notes,
    )
