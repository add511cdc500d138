"""A TEI apparatus as a collation, in which each entry is a unit."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain
from math import inf

from lxml.etree import _Element as Element

from variorum.errors import MAX_TOKENS, MAX_UNITS, MAX_WITNESSES, InputError, check_limit
from variorum.formats.tei.apparatus_entries import CitedFn, Entry, EntryReader
from variorum.formats.tei.apparatus_insets import find_insets
from variorum.formats.tei.apparatus_rows import Filler, Step
from variorum.formats.tei.apparatus_text import STARTS, STOPS, RunningText, unread_markup
from variorum.formats.tei.apparatus_witnesses import WitnessList
from variorum.formats.tei.markup import elements_by_id, identifier, plain_text
from variorum.formats.xml import local_name
from variorum.texts.collation import Collation
from variorum.texts.collation.choices import Correctors, without_witnesses
from variorum.texts.wording import counted, listed, tally

_DIVISIONS = tuple(f"{{*}}{name}" for name in ("div", "div1", "div2", "lg", "l", "p", "ab", "seg"))


def collation_from_apparatus(
    root: Element,
    *,
    correctors: Correctors = "declared",
    collated: Collection[str] = (),
    aligned: bool = False,
) -> Collation:
    """Read parallel segmentation or double end points.

    Args:
        collated: Sigla that have the lemma wherever a negative entry does not name them, however long.
        aligned: The file is an aligner's, in which a witness that an entry does not name has nothing there.
    """
    check_limit(sum(1 for _ in root.iter("{*}app")), MAX_UNITS, "units")
    by_id = elements_by_id(root)
    witnesses, text = WitnessList(root, by_id), RunningText(root, by_id)
    cited_fn = cache(witnesses.cited)
    reader = _StepReader(text, EntryReader(root, cited_fn, by_id), cited_fn)
    steps = reader.steps()
    units = [step for step in steps if step.is_unit]
    if not units:
        raise InputError(
            "There are no app elements, so this is not an apparatus. For an edition, use `reasons`."
        )
    citations = Counter(chain.from_iterable(x.sigla for step in steps for x in step.entry.citations))
    if not citations:
        raise InputError('No reading names a witness. Give each rdg its sigla, as in wit="#A #B".')
    witnesses.settle(citations, correctors)
    check_limit(len(witnesses.sigla), MAX_WITNESSES, "witnesses")
    check_limit(len(witnesses.sigla) * len(units), MAX_TOKENS, "cells")
    if unknown := [siglum for siglum in collated if siglum not in witnesses.sigla]:
        raise InputError(f"There is no witness {listed(unknown)}. The sigla are {listed(witnesses.sigla)}.")

    filler = Filler(witnesses, steps, citations, aligned=aligned)
    collation = Collation.from_rows(witnesses.sigla, filler.rows(collated))
    shared, reached = [], 0
    for step in units:
        shared.append(text.between(reached, step.start))
        reached = max(reached, step.stop)
    labels = tuple(_label(step.entry.element) for step in units)
    types = tuple(step.entry.types for step in units)
    lemmas = tuple(step.entry.lemma_cell for step in units)
    collation = replace(
        collation,
        lemmas=lemmas if any(lemmas) else (),
        other_sigla=frozenset({*citations, *witnesses.declared, *witnesses.groups} - {*witnesses.sigla}),
        unit_labels=tuple(label or str(n) for n, label in enumerate(labels, 1)) if any(labels) else (),
        unit_types=types if any(types) else (),
        layers=witnesses.layers,
        consulted=tuple(filler.consulted),
        insets=find_insets(units, text, by_id),
        shared_text=(*shared, text.between(reached, None)),
        dates={siglum: date for siglum, date in witnesses.dates.items() if siglum in collation.witnesses},
        notes=(*(() if aligned else (*filler.notes(), *reader.notes(units))), *witnesses.notes),
    )
    unused = [name for name, share in zip(collation.witnesses, collation.coverage, strict=True) if not share]
    return without_witnesses(
        collation, [name for name in unused if not citations[name]], "which no entry cites"
    )


class _StepReader:
    """Puts the entries and the marks of lacunae in the order of the text."""

    def __init__(self, text: RunningText, entries: EntryReader, cited_fn: CitedFn) -> None:
        self._text, self._entries, self._cited_fn = text, entries, cited_fn
        self._num_joined = self._num_astray = self._num_verses = 0

    def steps(self) -> list[Step]:
        # Entries with the same end points are one unit, as where a witness has an apparatus to itself.
        places: dict[object, tuple[tuple[int, int] | None, list[Element]]] = {}
        verses: dict[Element, Entry] = {}
        for element in self._text.places:
            if _is_whole_verse(element):
                verses[element.getparent()] = self._entries.read([element])
            elif local_name(element) in ("app", *STARTS, *STOPS):
                span = self._span(element)
                places.setdefault(self._text.extent(*span) if span else element, (span, []))[1].append(
                    element
                )
        self._num_verses = len(verses)
        found = [list(self._steps_at(span, elements)) for span, elements in places.values()]
        # Of entries that start together the longest comes first, since the others lie in it.
        found.sort(
            key=lambda steps: (steps[0].start, -steps[0].stop if steps[0].stop > steps[0].start else -inf)
        )
        for step in chain.from_iterable(found):
            if step.is_unit and (verse := verses.get(step.entry.element.getparent())):
                named = {siglum for citation in step.entry.citations for siglum in citation.sigla}
                step.entry.citations += [
                    citation._replace(sigla=[siglum for siglum in citation.sigla if siglum not in named])
                    for citation in verse.citations
                    if local_name(citation.reading) != "lem"
                ]
        return list(chain.from_iterable(found))

    def _span(self, element: Element) -> tuple[int, int] | None:
        try:
            return self._text.lemma_span(element)
        except KeyError:
            self._num_astray += 1
            return None

    def _steps_at(self, span: tuple[int, int] | None, elements: list[Element]) -> Iterator[Step]:
        first = elements[0]
        start, stop = span or self._text.places[first]
        if (name := local_name(first)) != "app":
            marks = [(siglum, name in STARTS) for siglum in self._cited_fn(first.get("wit", ""))]
            yield Step(start, start, Entry(first, marks=marks), is_unit=False)
            return
        self._num_joined += len(elements) - 1
        entry = self._entries.read(elements, span and self._text.between(*span))
        yield Step(start, stop, entry, extent=self._text.extent(*span) if span else None)
        for element in elements:
            for nested in element.iterdescendants("{*}app"):
                yield Step(start, start, self._entries.read([nested]))

    def notes(self, units: list[Step]) -> Iterator[str]:
        unread = Counter(chain.from_iterable(step.entry.unread for step in units))
        if count := unread["conjecture"]:
            yield f"Set aside {counted(count, 'reading')} that only editors or editions have."
        if count := unread["unattested"]:
            yield f"Set aside {counted(count, 'reading')} for which no witness is named."
        if count := len(self._entries.deest_remarks):
            yield f'Took "deest" as a lacuna, and not as a word, in {counted(count, "reading")}.'
        if count := self._num_joined:
            yield f"Joined {counted(count, 'entry', 'entries')} to another with the same end points."
        if count := self._num_astray:
            yield f"The file lacks the end points of {counted(count, 'entry', 'entries')}."
        if count := self._num_verses:
            yield f"Gave what is said of a whole verse to each unit in it ({counted(count, 'verse')})."
        markup = unread_markup(step.entry.element for step in units) + Counter(
            {"<witDetail>": unread["remark"]}
        )
        if markup:
            yield f"Inside the entries, these give no reading and were not read: {tally(markup)}."


def _is_whole_verse(element: Element) -> bool:
    """ITSEE's collation editor lists in one such entry the witnesses that lack or omit a verse."""
    if element.get("type") != "lac" or local_name(element) != "app":
        return False
    lemma = element.find("{*}lem")
    return lemma is not None and (
        lemma.get("wit") == "editorial" or plain_text(lemma).lower() == "whole verse"
    )


def _label(entry: Element) -> str:
    """The entry's own reference, or the numbers of the divisions and the line that hold it."""
    number = entry.get("n", "")
    if reference := entry.get("loc") or ("" if number.isdecimal() else number):
        return reference
    parts: list[str] = []
    for ancestor in entry.iterancestors(*_DIVISIONS):
        if (part := ancestor.get("n")) and not (parts and len(part) > 2 and parts[0].startswith(part)):
            parts.insert(0, part)
    return ".".join(parts) or number or identifier(entry)
