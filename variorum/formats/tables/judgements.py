"""An editor's judgements of the earlier reading, from a table of hers or from her edition's lemmas."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from variorum.errors import InputError
from variorum.formats.tables.marks import MARKED_OMISSION, marked_gap
from variorum.formats.tables.records import read_records
from variorum.texts.collation import OMISSION, Collation
from variorum.texts.collation.choices import simplify
from variorum.texts.wording import counted, in_full, listed

_TYPING = ("case", "accents", "punctuation")


class Judged(NamedTuple):
    """The earlier reading of some units, by their numbers from 1, and sentences on how they were taken."""

    earlier: dict[int, str]
    notes: list[str]


def judged_by_lemmas(collation: Collation) -> Judged:
    """Each lemma that a witness has, at a unit with variants."""
    if not collation.lemmas:
        raise InputError(
            "The collation has no lemmas. A TEI apparatus gives them as lem, and a table in a column lemma. "
            "Or list your judgements in a table, for --earlier."
        )
    earlier, num_unattested = {}, 0
    for number, (lemma, readings) in enumerate(zip(collation.lemmas, collation.readings, strict=True), 1):
        if lemma is not None and len(readings) > 1:
            if len(found := _matching(lemma, readings, ())) == 1:
                earlier[number] = found[0]
            else:
                num_unattested += 1
    if not earlier:
        raise InputError(
            "No lemma is a witness's reading at a unit with variants, so none shows a direction."
        )
    notes = [f"Took the lemma as the earlier reading at {counted(len(earlier), 'unit')}."]
    if num_unattested:
        notes.append(f"Passed over {counted(num_unattested, 'lemma')} that no witness in the stemma has.")
    return Judged(earlier, notes)


def read_judgements(
    path: Path, collation: Collation, *, ignore: Collection[str] = (), is_part: bool = False
) -> Judged:
    """Read a table with the columns `unit` and `reading`, and `number` where units share a label.

    Args:
        ignore: The differences that the collation was made to overlook.
        is_part: Units or witnesses were left out of the collation, so a row that fits nothing is no mistake.
    """
    units_of: dict[str, list[int]] = {}
    for unit in range(collation.num_units):
        units_of.setdefault(collation.unit_label(unit), []).append(unit)
    earlier: dict[int, str] = {}
    unjudged, outside = [], []
    for row in read_records(path, ("unit", "reading")):
        label, written = row["unit"], row["reading"]
        if not written:
            unjudged.append(label)
            continue
        units = [x for x in units_of.get(label, []) if row.get("number", "") in ("", str(x + 1))]
        found = [(x, text) for x in units for text in _matching(written, collation.readings[x], ignore)]
        found = [pair for pair in found if pair[1] == written] or found
        found = [pair for pair in found if len(collation.readings[pair[0]]) > 1] or found
        if not found and is_part:
            outside.append(f"“{written}” at {label}")
        elif len(found) != 1:
            raise InputError(f"{path.name} has “{written}” at {label}, {_fault(collation, units, found)}")
        elif earlier.setdefault(found[0][0] + 1, found[0][1]) != found[0][1]:
            raise InputError(f"{path.name} gives two earlier readings for one unit at {label}. Keep one.")
    earlier = {number: text for number, text in earlier.items() if len(collation.readings[number - 1]) > 1}
    if not earlier:
        raise InputError(f"No row of {path.name} names a reading at a unit with variants.")
    notes = [f"Took the earlier reading at {counted(len(earlier), 'unit')} with variants from {path.name}."]
    if unjudged:
        notes.append(f"{path.name} gives no reading at {in_full(unjudged)}. For an omission, write om.")
    if outside:
        notes.append(
            f"Set aside these judgements, which are not in the part that was used: {in_full(outside)}."
        )
    return Judged(earlier, notes)


def _matching(written: str, readings: tuple[str, ...], ignore: Collection[str]) -> list[str]:
    """The reading as it is written, or else those that differ from it only as typing may."""
    if written in readings:
        return [written]
    if marked_gap(written) == MARKED_OMISSION:
        return [OMISSION] * (OMISSION in readings)
    overlooked = (*_TYPING, *ignore)
    plain = simplify(written, overlooked)
    return [text for text in readings if plain and simplify(text, overlooked) == plain]


def _fault(collation: Collation, units: list[int], found: list[tuple[int, str]]) -> str:
    if not units:
        first, last = collation.unit_label(0), collation.unit_label(collation.num_units - 1)
        return f"but there is no such unit. The units run from {first} to {last}."
    if len(numbers := dict.fromkeys(str(unit + 1) for unit, _ in found)) > 1:
        return f"which fits several units. Say which in a column number: {listed(numbers)}."
    readings = (f"“{text or 'om.'}”" for unit in units for text in collation.readings[unit])
    return f"but the readings there are {listed(readings)}."
