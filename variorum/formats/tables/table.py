"""Collations as tables, read and written."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Literal

from variorum.errors import InputError
from variorum.formats.tables.grid import Grid
from variorum.formats.tables.headings import UNIT_MARK, Role
from variorum.formats.tables.layout import Direction, Layout, find_layout
from variorum.formats.tables.marks import (
    LACUNA_MARK,
    MARKED_OMISSION,
    OMISSION_MARK,
    SIGNS,
    cell_meanings,
    is_mark,
    marked_gap,
    notes_on_marks,
)
from variorum.formats.tables.spreadsheet import protect, unprotect, write_csv, write_xlsx
from variorum.formats.tables.symbols import are_symbols, is_reading
from variorum.texts.collation import OMISSION, Cell, Collation
from variorum.texts.collation.gaps import Empty, mark_lacunae
from variorum.texts.collation.layers import layers_among
from variorum.texts.collation.rewriting import map_readings
from variorum.texts.collation.weighting import weighted
from variorum.texts.wording import counted, listed

EmptyCell = Literal[Empty, "lemma"]

_FEW_ROWS = 50  # Enough, if spread over the table, to see what kind it is.


def without_common_extension(sigla: Sequence[str]) -> list[str]:
    """Aligners name their columns after the files that they read."""
    endings = {match[0] if (match := re.search(r"(?<=.)\.[a-z]{3,4}$", siglum)) else "" for siglum in sigla}
    ending = endings.pop() if len(endings) == 1 else ""
    return [siglum.removesuffix(ending) for siglum in sigla]


def collation_from_grid(
    grid: Grid, *, empty: EmptyCell = "auto", witnesses_in: Direction = "auto", named: Collection[str] = ()
) -> Collation:
    """Read a table. If it marks lacunae with #LACUNA#, as Stemmaweb does, its empty cells are omissions.

    Args:
        named: Headings that are witnesses whatever their columns look like.
    """
    layout = find_layout(grid, witnesses_in, named)
    sigla = without_common_extension([unprotect(siglum) for siglum in layout.sigla])
    if len(sigla) > 2 and 2 * len(set(sigla)) <= len(sigla):
        raise InputError(
            f"The first row has repeated sigla ({listed(sigla, 8)}). Is the row of sigla missing?"
        )
    rows, notes = layout.rows, layout.notes
    symbolic = are_symbols(chain.from_iterable(rows[:: len(rows) // _FEW_ROWS + 1]))
    is_explicit = layout.literal or any(LACUNA_MARK in row for row in rows)
    agrees = empty == "lemma" or (empty == "auto" and not layout.literal and _is_negative(layout, symbolic))
    if empty in ("auto", "lemma") and not is_explicit:
        _mark_silent_correctors(layout, sigla, agrees)
    if agrees:
        _fill_from_lemma(layout)
    kept = [unit for unit, row in enumerate(rows) if any(row)]
    if len(kept) < len(rows):
        notes.append(f"Skipped {counted(len(rows) - len(kept), 'row')} with no readings.")
    rows = [rows[unit] for unit in kept]

    vocabulary = set().union(*rows)
    meanings = cell_meanings(rows, vocabulary, symbolic=symbolic, literal=is_explicit)
    types, weights, lemmas = (layout.beside.get(role) for role in (Role.TYPES, Role.WEIGHTS, Role.LEMMA))
    collation = Collation.from_rows(
        sigla,
        (list(map(meanings.__getitem__, row)) for row in rows),
        unit_labels=tuple(unprotect(layout.labels[unit]) for unit in kept) if layout.labels else (),
        symbolic=symbolic,
        notes=(*notes, *notes_on_marks(meanings)),
        unit_types=tuple(_types(types[unit]) for unit in kept) if types else (),
        lemmas=tuple(_lemma(lemmas[unit], agrees) for unit in kept) if lemmas else (),
    )
    if empty == "auto" and LACUNA_MARK in vocabulary:
        empty = "omission"
    elif empty == "auto" and symbolic and "" in vocabulary and _are_numbered(rows, vocabulary):
        empty = "lacuna"
    collation = mark_lacunae(collation, "auto" if empty == "lemma" else empty)
    if any(MARKED_OMISSION in texts for texts in collation.readings):
        collation = map_readings(collation, lambda text: OMISSION if text == MARKED_OMISSION else text)
    return weighted(collation, [_weight(weights[unit]) for unit in kept]) if weights else collation


def _are_numbered(rows: Grid, vocabulary: set[str]) -> bool:
    """Numbered or lettered readings have a symbol for an omission; a text aligned by letters has not."""
    symbols = sorted({text.lower() for text in vocabulary if len(text) == 1 and text.isalnum()})
    if "abcdefghijklm".startswith("".join(symbols)) or any(map(str.isdigit, symbols)):
        return True
    return 2 * sum("a" in row or "A" in row for row in rows) > len(rows)


def _types(cell: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, re.split("[,;]", cell))))


def _lemma(cell: str, is_negative: bool) -> str | None:
    """An empty lemma is an omission only in a table that gives every lemma."""
    text = marked_gap(unprotect(cell))
    return OMISSION if text == MARKED_OMISSION or (is_negative and not cell) else text or None


def _weight(cell: str) -> float:
    if not re.fullmatch(r"(\d*[.,]?\d+)?", cell):
        raise InputError(f'The weight "{cell}" is no number. If its column is a witness, name it in --only.')
    return float(cell.replace(",", ".") or 1)


def _lemma_and_cells(layout: Layout) -> tuple[list[str], Grid]:
    """The lemma, for which the first witness stands where there is none, and the cells beside it."""
    if Role.LEMMA in layout.beside:
        return layout.beside[Role.LEMMA], layout.rows
    return [row[0] for row in layout.rows], [row[1:] for row in layout.rows]


def _is_negative(layout: Layout, symbolic: bool) -> bool:
    """Whether the table gives only the readings that depart from its lemma."""
    has_lemma = Role.LEMMA in layout.beside
    if not layout.rows or (not has_lemma and (symbolic or len(layout.rows) < 5)):
        return False
    step = len(layout.rows) // _FEW_ROWS + 1
    lemmas, rows = _lemma_and_cells(replace(layout, rows=layout.rows[::step]))
    pairs = [(x, row) for x, row in zip(lemmas[::step] if has_lemma else lemmas, rows, strict=True) if x]
    num_cells, num_empty = sum(len(row) for _, row in pairs), sum(row.count("") for _, row in pairs)
    num_empty += sum(row.count("=") for _, row in pairs)
    num_alike = sum(row.count(lemma) for lemma, row in pairs if is_reading(lemma))
    if 10 * num_alike > num_cells - num_empty or 10 * num_empty <= num_cells:
        return False
    if has_lemma and 2 * num_empty > num_cells:
        return True
    if symbolic or (not has_lemma and (2 * num_empty <= num_cells or 2 * len(pairs) < len(rows))):
        return False
    raise InputError(
        f"The witnesses hardly ever repeat {'the lemma' if has_lemma else layout.sigla[0]}, and many of "
        "their cells are empty. Say what they mean: --empty lemma, --empty omission or --empty lacuna."
    )


def _fill_from_lemma(layout: Layout) -> None:
    count = 0
    for lemma, row in zip(_lemma_and_cells(layout)[0], layout.rows, strict=True):
        if lemma or any(row):
            count += row.count("") + row.count("=")
            row[:] = [lemma or OMISSION_MARK if cell in ("", "=") else cell for cell in row]
    base = "the lemma" if Role.LEMMA in layout.beside else layout.sigla[0]
    layout.notes.append(f"Empty cells were taken to agree with {base} ({counted(count, 'cell')}).")


def _mark_silent_correctors(layout: Layout, sigla: list[str], is_negative: bool) -> None:
    """A corrector's column that is mostly empty gives only the corrections."""
    for siglum, layer in layers_among(sigla).items():
        own, manuscript = sigla.index(siglum), sigla.index(layer.manuscript)
        beside_text = [row[own] for row in layout.rows if is_negative or row[manuscript]]
        if 2 * beside_text.count("") > len(beside_text):
            layout.notes.append(f"{siglum} is mostly empty, so it gives evidence only where it is filled.")
            for row in layout.rows:
                row[own] = row[own] or ("lac." if any(row) else "")


def _written(cell: Cell, omission: str) -> str:
    if cell is None:
        return LACUNA_MARK
    if isinstance(cell, tuple):
        return "{" + " | ".join(protect(_written(text, OMISSION_MARK)) for text in cell) + "}"
    is_mistakable = is_mark(cell.lstrip("'")) and protect(cell) == cell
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
        write_xlsx(path, [[protect(c) if c in SIGNS or c[:1] == "'" else c for c in row] for row in grid])
    else:
        write_csv(path, grid[0], grid[1:], delimiter="," if path.suffix.lower() == ".csv" else "\t")
