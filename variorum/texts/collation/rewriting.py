"""Making a collation from part of another, or with its readings respelled."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache

from variorum.texts.collation.collation import Cell, Collation


def with_rows(collation: Collation, witnesses: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Collation:
    """The collation with other cells, one row for each of its units."""
    fresh = Collation.from_rows(witnesses, rows)
    return replace(
        collation,
        witnesses=fresh.witnesses,
        readings=fresh.readings,
        states=fresh.states,
        ambiguous=fresh.ambiguous,
        dates={siglum: collation.dates[siglum] for siglum in witnesses if siglum in collation.dates},
    )


def map_readings(collation: Collation, respell_fn: Callable[[str], str]) -> Collation:
    """Respell every reading; those that come out alike become one."""

    @cache
    def respelled(cell: Cell) -> Cell:
        return respell_fn(cell) if isinstance(cell, str) else cell and tuple(map(respell_fn, cell))

    return with_rows(
        collation, collation.witnesses, (list(map(respelled, row)) for row in rows_of(collation))
    )


def rows_of(collation: Collation) -> Iterable[list[Cell]]:
    return map(collation.row, range(collation.num_units))


def take_witnesses(collation: Collation, sigla: Sequence[str]) -> Collation:
    """Only these witnesses, and only the readings that they have."""
    columns = [collation.witnesses.index(siglum) for siglum in sigla]
    return with_rows(collation, sigla, ([row[column] for column in columns] for row in rows_of(collation)))


def take_units(collation: Collation, start: int, stop: int) -> Collation:
    """Only the units from `start` up to but not including `stop`, under their old labels."""
    return replace(
        collation,
        readings=collation.readings[start:stop],
        states=collation.states[:, start:stop],
        unit_labels=tuple(map(collation.unit_label, range(start, stop))),
        ambiguous={
            (w, u - start): among for (w, u), among in collation.ambiguous.items() if start <= u < stop
        },
        shared_text=collation.shared_text[start : stop + 1],
    )


def noted(collation: Collation, *notes: str) -> Collation:
    return replace(collation, notes=(*collation.notes, *notes))
