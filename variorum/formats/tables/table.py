"""Collations as tables: what the marks in the cells mean, reading and writing."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from variorum.errors import InputError
from variorum.formats.tables.grid import Grid
from variorum.formats.tables.layout import UNIT_MARK, Direction, find_layout
from variorum.formats.tables.spreadsheet import protect, unprotect, write_csv, write_xlsx
from variorum.texts.collation import OMISSION, Cell, Collation
from variorum.texts.collation.gaps import Empty, mark_lacunae
from variorum.texts.collation.rewriting import map_readings
from variorum.texts.wording import listed

LACUNA_MARK = "#LACUNA#"
OMISSION_MARK = "om."

# The dot or the brackets are needed: lac, om and lacuna are words too.
_LACUNA = re.compile(r"#lacuna#|lac\.|[\[(<]lac(\.|una)?[\])>]|\[(\.\.\.|…)\]", re.IGNORECASE)
_OMISSION = re.compile(r"#omission#|om\.|omit\.|[\[(<]om(\.|it\.?|itted|ission)?[\])>]", re.IGNORECASE)
_ALTERNATIVES = re.compile(r"\{(.*\|.*|\w( \w)+)\}")
_SIGNS = {"?", "-", "–", "—"}
_EXPLICIT = "\0"  # Stands for a marked omission while empty cells are being judged.


def _is_mark(text: str) -> bool:
    return text in _SIGNS or any(mark.fullmatch(text) for mark in (_LACUNA, _OMISSION, _ALTERNATIVES))


def _meaning(text: str) -> Cell:
    if _LACUNA.fullmatch(text):
        return None
    if _OMISSION.fullmatch(text):
        return _EXPLICIT
    if _ALTERNATIVES.fullmatch(text):
        parts = text[1:-1].split("|" if "|" in text else " ")
        return tuple(
            _EXPLICIT if _OMISSION.fullmatch(part.strip()) else _literal(part.strip()) for part in parts
        )
    return _literal(text)


def _literal(text: str) -> str:
    return text[1:] if text.startswith("'") and _is_mark(text.lstrip("'")) else unprotect(text)


def _signs(rows: Grid, vocabulary: set[str], symbolic: bool) -> dict[str, Cell]:
    """A lone ? or dash marks a gap where it stands beside words, and is punctuation where it does not."""
    marks: dict[str, Cell] = {}
    words = {text for text in vocabulary if re.search(r"\w", text) and not _is_mark(text)}
    for sign in vocabulary & _SIGNS:
        beside_words = [not words.isdisjoint(row) for row in rows if sign in row]
        if symbolic or 2 * sum(beside_words) > len(beside_words):
            # In a table with no empty cells, dashes stand for them.
            marks[sign] = None if sign == "?" else _EXPLICIT if "" in vocabulary or symbolic else ""
    return marks


def without_common_extension(sigla: Sequence[str]) -> list[str]:
    """Aligners name their columns after the files that they read."""
    endings = {match[0] if (match := re.search(r"(?<=.)\.[a-z]{3,4}$", siglum)) else "" for siglum in sigla}
    ending = endings.pop() if len(endings) == 1 else ""
    return [siglum.removesuffix(ending) for siglum in sigla]


def collation_from_grid(grid: Grid, *, empty: Empty = "auto", witnesses_in: Direction = "auto") -> Collation:
    """Read a table. If it marks lacunae with #LACUNA#, as Stemmaweb does, its empty cells are omissions."""
    layout = find_layout(grid, witnesses_in)
    sigla = without_common_extension([unprotect(siglum) for siglum in layout.sigla])
    if len(sigla) > 2 and 2 * len(set(sigla)) <= len(sigla):
        raise InputError(
            f"The first row has repeated sigla ({listed(sigla, 8)}). Is the row of sigla missing?"
        )
    vocabulary = set().union(*layout.rows)
    if all(re.fullmatch(r"[01]\.\d+", text) for text in vocabulary or [""]):
        raise InputError(
            "The cells are weights, not readings. Give the apparatus or its NEXUS matrix instead."
        )
    meanings = {text: _meaning(text) for text in vocabulary}
    words = {cell for cell in meanings.values() if isinstance(cell, str)} - {"", _EXPLICIT, *_SIGNS}
    numeric = all(word.isdecimal() and len(word) < 3 for word in words)
    symbolic = all(word.isascii() and word.isalnum() and (len(word) == 1 or numeric) for word in words)
    meanings |= _signs(layout.rows, vocabulary, symbolic)
    notes = layout.notes
    for meaning, name in ((None, "lacunae"), (_EXPLICIT, "omissions"), ("", "empty")):
        if marks := sorted(text for text, cell in meanings.items() if text and cell == meaning):
            notes.append(f"Cells marked {listed(marks)} were taken as {name}.")
    if empty == "auto" and (LACUNA_MARK in vocabulary or numeric):
        empty = "omission" if LACUNA_MARK in vocabulary else "lacuna"
    collation = Collation.from_rows(
        sigla,
        (list(map(meanings.__getitem__, row)) for row in layout.rows),
        unit_labels=tuple(map(unprotect, layout.labels)),
        symbolic=symbolic,
        notes=tuple(notes),
    )
    collation = mark_lacunae(collation, empty)
    if any(_EXPLICIT in texts for texts in collation.readings):
        collation = map_readings(collation, lambda text: OMISSION if text == _EXPLICIT else text)
    return collation


def _written(cell: Cell, omission: str) -> str:
    if cell is None:
        return LACUNA_MARK
    if isinstance(cell, tuple):
        return "{" + " | ".join(protect(_written(text, OMISSION_MARK)) for text in cell) + "}"
    is_mistakable = _is_mark(cell.lstrip("'")) and protect(cell) == cell
    return "'" + cell if is_mistakable else cell or omission


def _grid(collation: Collation, corner: str, *, explicit: bool) -> Grid:
    rows = (collation.row(unit) for unit in range(collation.num_units))
    grid = [list(collation.witnesses)]
    grid += [[_written(cell, OMISSION_MARK if explicit else "") for cell in row] for row in rows]
    if explicit or collation.unit_labels:
        labels = [corner, *map(collation.unit_label, range(collation.num_units))]
        grid = [[label, *row] for label, row in zip(labels, grid, strict=True)]
    return grid


def _reads_back(grid: Iterable[Sequence[str]], collation: Collation) -> bool:
    try:
        back = collation_from_grid([list(map(protect, row)) for row in grid])
    except InputError:
        return False
    same_shape = (back.witnesses, back.num_units) == (collation.witnesses, collation.num_units)
    return same_shape and all(back.row(unit) == collation.row(unit) for unit in range(back.num_units))


def write_table(collation: Collation, path: Path) -> None:
    """Write a column for each witness. Omissions are empty, or marked om. if empty cells could mislead."""
    for corner, explicit in (("unit", False), ("unit", True), (UNIT_MARK, True)):
        grid = _grid(collation, corner, explicit=explicit)
        if corner == UNIT_MARK or _reads_back(grid, collation):
            break
    if path.suffix.lower() == ".xlsx":
        # A workbook needs no apostrophe to keep text from running, but the reader takes one off.
        write_xlsx(path, [[protect(c) if c in _SIGNS or c[:1] == "'" else c for c in row] for row in grid])
    else:
        write_csv(path, grid[0], grid[1:], delimiter="," if path.suffix.lower() == ".csv" else "\t")
