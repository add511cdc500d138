"""Making a collation from part of another, or with its readings respelled."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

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
        consulted=tuple(siglum for siglum in collation.consulted if siglum in witnesses),
        other_sigla=collation.other_sigla.union(collation.witnesses).difference(witnesses),
    )


def map_readings(collation: Collation, respell_fn: Callable[[str], str]) -> Collation:
    """Respell every reading; those that come out alike become one."""

    @cache
    def respelled(cell: Cell) -> Cell:
        return respell_fn(cell) if isinstance(cell, str) else cell and tuple(map(respell_fn, cell))

    rows = (list(map(respelled, row)) for row in rows_of(collation))
    lemmas = tuple(lemma and respell_fn(lemma) for lemma in collation.lemmas)
    return replace(with_rows(collation, collation.witnesses, rows), lemmas=lemmas)


def rows_of(collation: Collation) -> Iterable[list[Cell]]:
    return map(collation.row, range(collation.num_units))


def take_witnesses(collation: Collation, sigla: Sequence[str]) -> Collation:
    """Only these witnesses, and only the readings that they have."""
    columns = [collation.witnesses.index(siglum) for siglum in sigla]
    return with_rows(collation, sigla, ([row[column] for column in columns] for row in rows_of(collation)))


def take_units(collation: Collation, units: Sequence[int]) -> Collation:
    """Only these units, in rising order, under their old labels.

    The shared text beside a unit that is left out stays, unless it lies outside all the kept ones.
    """
    place = {unit: number for number, unit in enumerate(units)}
    shared = collation.shared_text
    if shared and units:
        spans = pairwise([units[0] - 1, *units, units[-1] + 1])
        shared = tuple(" ".join(filter(None, shared[last + 1 : unit + 1])) for last, unit in spans)

    def kept[T](values: tuple[T, ...]) -> tuple[T, ...]:
        return tuple(values[unit] for unit in units) if values else ()

    return replace(
        collation,
        readings=kept(collation.readings),
        states=collation.states[:, list(units)],
        unit_labels=tuple(map(collation.unit_label, units)),
        ambiguous={(w, place[u]): among for (w, u), among in collation.ambiguous.items() if u in place},
        shared_text=shared,
        insets={
            place[unit]: inset._replace(outer=place[inset.outer])
            for unit, inset in collation.insets.items()
            if unit in place and inset.outer in place
        },
        unit_types=kept(collation.unit_types),
        unit_weights=kept(collation.unit_weights),
        lemmas=kept(collation.lemmas),
    )


def noted(collation: Collation, *notes: str) -> Collation:
    return replace(collation, notes=(*collation.notes, *notes))
