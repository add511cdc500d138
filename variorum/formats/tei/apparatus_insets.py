"""Where each entry that lies inside another stands in that one's reading."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lxml.etree import _Element as Element

from variorum.formats.tei.apparatus_rows import Step
from variorum.formats.tei.apparatus_text import RunningText, nested_extents, num_letters, reading_text
from variorum.texts.collation import Inset


class _Open(NamedTuple):
    """An entry whose second end point has not been reached."""

    unit: int
    start: int
    stop: int
    lemma: str
    letters: list[int]


def find_insets(units: list[Step], text: RunningText, by_id: Mapping[str, Element]) -> dict[int, Inset]:
    return dict(sorted([*_nested(units, by_id), *_between_end_points(units, text)]))


def _nested(units: list[Step], by_id: Mapping[str, Element]) -> Iterator[tuple[int, Inset]]:
    number = {step.entry.element: unit for unit, step in enumerate(units)}
    holders = dict.fromkeys(next(entry.iterancestors("{*}lem", "{*}rdg"), None) for entry in number)
    for holder in holders:
        outer = None if holder is None else number.get(next(holder.iterancestors("{*}app"), None))
        if outer is not None:
            reading = reading_text(holder, by_id)
            letters = _letter_places(reading)
            for entry, start, stop in nested_extents(holder, by_id):
                yield number[entry], _inset(outer, reading, letters, start, stop)


def _between_end_points(units: list[Step], text: RunningText) -> Iterator[tuple[int, Inset]]:
    around: list[_Open] = []
    for unit, step in enumerate(units):
        if step.extent is None:
            continue
        (start, stop), lemma = step.extent, step.entry.printed or ""
        around = [other for other in around if other.stop > start]
        for outer, first, last, reading, letters in reversed(around):
            if stop <= last:
                stop = min(stop, start + num_letters(lemma))
                yield unit, _inset(outer, reading, letters, start - first, stop - first)
                break
        if text.between(step.start, step.stop).startswith(lemma):
            around.append(_Open(unit, *step.extent, lemma, _letter_places(lemma)))


def _letter_places(reading: str) -> list[int]:
    return [*(place for place, letter in enumerate(reading) if letter != " "), len(reading)]


def _inset(outer: int, reading: str, letters: list[int], start: int, stop: int) -> Inset:
    """`start` and `stop` count letters, which stand at the places `letters`."""
    start, stop = min(start, len(letters) - 1), min(stop, len(letters) - 1)
    return Inset(outer, reading, letters[start], letters[stop - 1] + 1 if stop > start else letters[start])
