"""What an editor chooses to leave out of a collation, or to overlook in it."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal, get_args
from unicodedata import category, combining, normalize

from variorum.errors import InputError
from variorum.texts.collation.collation import Cell, Collation
from variorum.texts.collation.layers import Layer, layers_among
from variorum.texts.collation.rewriting import (
    map_readings,
    noted,
    rows_of,
    take_units,
    take_witnesses,
    with_rows,
)
from variorum.texts.wording import counted, in_full, listed

Difference = Literal["spelling", "case", "accents", "punctuation"]
Correctors = Literal["declared", "own", "inherit", "omit"]
type Date = int | tuple[int, int]

# Letters that scribes exchanged freely, in Latin script and (by itacism) in Greek. Applied in order.
_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in {
        "&": "et",
        "[æœ]|ae|oe": "e",
        "ph": "f",
        "(?<=[ctr])h": "",
        "[vw]": "u",
        "[jy]": "i",
        "[kq]": "c",
        "x": "cs",
        "z": "s",
        "ti(?=[aeiou])": "ci",
        "ει|οι|υι|η|(?<![αεο])υ": "ι",
        "αι": "ε",
        "ω": "ο",
        r"([^\W\d])\1+": r"\1",
    }.items()
]


def simplify(text: str, ignore: Collection[str]) -> str:
    """The form in which readings are compared. Ignoring spelling ignores the other three as well."""
    spelling = "spelling" in ignore
    if spelling or "case" in ignore:
        text = text.casefold()
    if spelling or "accents" in ignore:
        text = normalize("NFC", "".join(char for char in normalize("NFD", text) if not combining(char)))
    if spelling or "punctuation" in ignore:
        text = " ".join("".join(char for char in text if category(char)[0] != "P" or char == "&").split())
    for pattern, replacement in _SPELLINGS if spelling else ():
        text = pattern.sub(replacement, text)
    return text


def ignoring(collation: Collation, differences: Collection[str]) -> Collation:
    """Merge readings that differ only in these ways."""
    if unknown := set(differences) - set(get_args(Difference)):
        raise InputError(
            f"Cannot ignore {listed(sorted(unknown))}. Choose from {listed(get_args(Difference))}."
        )
    if collation.symbolic and all(len(text) < 3 for texts in collation.readings for text in texts):
        return noted(collation, f"The readings are symbols, so there was no {listed(differences)} to ignore.")
    merged = map_readings(collation, lambda text: simplify(text, differences))
    before, after = (sum(map(len, one.readings)) for one in (collation, merged))
    return noted(
        merged, f"Ignoring {listed(differences)} merged {counted(before - after, 'reading')} into others."
    )


def _check_known(collation: Collation, sigla: Collection[str]) -> None:
    if unknown := [siglum for siglum in sigla if siglum not in collation.witnesses]:
        raise InputError(
            f"There is no witness {listed(unknown)}. The sigla are {listed(collation.witnesses)}."
        )


def without_witnesses(collation: Collation, sigla: Collection[str], reason: str = "as asked") -> Collation:
    """Leave these witnesses out."""
    _check_known(collation, sigla)
    if not sigla:
        return collation
    kept = [siglum for siglum in collation.witnesses if siglum not in sigla]
    return noted(take_witnesses(collation, kept), f"Left out {in_full(sigla)}, {reason}.")


def only_witnesses(collation: Collation, sigla: Collection[str]) -> Collation:
    """Keep these witnesses, in the file's order."""
    _check_known(collation, sigla)
    return without_witnesses(collation, [siglum for siglum in collation.witnesses if siglum not in sigla])


def renamed(collation: Collation, sigla: Mapping[str, str]) -> Collation:
    """Give witnesses new sigla, by their old ones."""
    _check_known(collation, sigla)
    if not all(sigla.values()):
        raise InputError("A new siglum cannot be empty.")
    collation = replace(
        collation,
        witnesses=tuple(sigla.get(siglum, siglum) for siglum in collation.witnesses),
        dates={sigla.get(siglum, siglum): span for siglum, span in collation.dates.items()},
        layers={
            sigla.get(name, name): layer._replace(manuscript=sigla.get(layer.manuscript, layer.manuscript))
            for name, layer in _layers(collation).items()
        },
        consulted=tuple(sigla.get(siglum, siglum) for siglum in collation.consulted),
    )
    return noted(collation, f"Renamed {in_full(f'{old} as {new}' for old, new in sigla.items())}.")


def _layers(collation: Collation) -> dict[str, Layer]:
    """The witnesses that are layers of others, by their sigla or by the file's word."""
    sigla = set(collation.witnesses)
    declared = {name: x for name, x in collation.layers.items() if name in sigla and x.manuscript in sigla}
    return layers_among(collation.witnesses) | declared


def _first_hands(collation: Collation) -> Iterator[tuple[list[Cell], dict[int, Cell]]]:
    """For each unit its cells, and for each manuscript with layers what its scribe first wrote."""
    column = {siglum: place for place, siglum in enumerate(collation.witnesses)}
    layers = _layers(collation)
    manuscripts = {column[layer.manuscript] for layer in layers.values()}
    firsts = [(column[layer.manuscript], column[name]) for name, layer in layers.items() if layer.first]
    for row in rows_of(collation):
        written = {manuscript: row[manuscript] for manuscript in manuscripts}
        yield (
            row,
            written | {manuscript: row[first] for manuscript, first in firsts if row[first] is not None},
        )


def without_correctors(collation: Collation) -> Collation:
    """Keep one witness for each manuscript, with what its scribe first wrote wherever that is known."""
    rows = ([firsts.get(n, cell) for n, cell in enumerate(row)] for row, firsts in _first_hands(collation))
    reason = "which are layers of other witnesses; each manuscript has its first hand's readings"
    layers = _layers(collation)
    return without_witnesses(with_rows(collation, collation.witnesses, rows), layers, reason)


def with_inheriting_correctors(collation: Collation) -> Collation:
    """Where a layer gives no evidence, let it read as the first hand of its manuscript does."""
    sigla, layers = collation.witnesses, _layers(collation)
    if not layers:
        return noted(collation, "No witness is a corrector, so none inherits.")
    heirs = [(sigla.index(name), sigla.index(layer.manuscript)) for name, layer in layers.items()]
    rows = []
    for row, firsts in _first_hands(collation):
        for heir, manuscript in heirs:
            row[heir] = firsts[manuscript] if row[heir] is None else row[heir]
        rows.append(row)
    note = f"Where they are not cited, {in_full(layers)} have the first hand's readings."
    return noted(with_rows(collation, sigla, rows), note)


def section_of(collation: Collation, section: str) -> Collation:
    """The units FIRST..LAST, both included. Each is a label or its start, or else a unit's number."""
    labels = collation.unit_labels

    def find(name: str) -> Sequence[int]:
        # "1" is the start of "1.5" but not of "15".
        start = re.compile(re.escape(name) + (r"(?!\d)" if name[-1].isdigit() else ""))
        if found := [unit for unit, label in enumerate(labels) if start.match(label)]:
            return found
        is_number = name.isdecimal() and not any(label[:1].isdigit() for label in labels)
        return [int(name) - 1] if is_number and 1 <= int(name) <= collation.num_units else []

    ends = [end.strip() for end in section.split("..")]
    if len(ends) == 1 and ends[0] and not find(ends[0]):
        ends = re.split(r"\s*[-–:]\s*", ends[0])
    last = collation.num_units - 1
    first_units, last_units = find(ends[0]) if ends[0] else [0], find(ends[-1]) if ends[-1] else [last]
    if len(ends) > 2 or not first_units or not last_units or first_units[0] > last_units[-1]:
        raise InputError(
            f"There is no section {section}. Give FIRST..LAST; the units run from "
            f"{collation.unit_label(0)} to {collation.unit_label(last)}."
        )
    part = take_units(collation, range(first_units[0], last_units[-1] + 1))
    return noted(part, f"Took the section {section}: {part.num_units:,} of {counted(last + 1, 'unit')}.")


def with_dates(collation: Collation, dates: Mapping[str, Date]) -> Collation:
    """Date witnesses by a year, or by their earliest and latest years, in place of the file's dates."""
    _check_known(collation, dates)
    spans = {
        siglum: date if isinstance(date, tuple | list) else (date, date) for siglum, date in dates.items()
    }
    if backwards := [siglum for siglum, (earliest, latest) in spans.items() if earliest > latest]:
        raise InputError(f"The dates of {listed(backwards)} end before they start.")
    return replace(collation, dates={**collation.dates, **spans})
