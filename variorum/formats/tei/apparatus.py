"""A TEI apparatus as a collation: each app is a unit, and the witnesses it is silent on are filled in."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import NamedTuple

from lxml.etree import _Element as Element

from variorum.errors import MAX_TOKENS, MAX_UNITS, MAX_WITNESSES, InputError, check_limit
from variorum.formats.tei.apparatus_entries import Citation, Entry, read_entry
from variorum.formats.tei.apparatus_text import STARTS, STOPS, RunningText, identifier, own
from variorum.formats.tei.apparatus_witnesses import WitnessList
from variorum.formats.xml import local_name
from variorum.texts.collation import OMISSION, Cell, Collation
from variorum.texts.collation.choices import Correctors, without_witnesses
from variorum.texts.wording import counted, listed

type _Witnessed = tuple[Cell, Element | None]
"""A witness's cell, and the element that it comes from."""

_NOTHING: _Witnessed = None, None


class _Step(NamedTuple):
    """An entry, or a mark of a lacuna in the running text, and the stretch of text that it covers."""

    start: int
    stop: int
    entry: Entry


def collation_from_apparatus(
    root: Element, *, correctors: Correctors = "declared", aligned: bool = False
) -> Collation:
    """Read parallel segmentation or double end points.

    Args:
        aligned: The file is an aligner's, in which a witness that an entry does not name has nothing there.
    """
    num_entries = sum(1 for _ in root.iter("{*}app"))
    check_limit(num_entries, MAX_UNITS, "units")
    by_id = {key: element for element in root.iter("{*}*") if (key := identifier(element))}
    witnesses, text = WitnessList(root, by_id), RunningText(root)
    steps = sorted(_steps(text, witnesses, by_id), key=lambda step: step.start)
    units = [step for step in steps if local_name(step.entry.element) == "app"]
    if not units:
        raise InputError(
            "There are no app elements, so this is not an apparatus. For an edition, use `reasons`."
        )
    citations = Counter(chain.from_iterable(x.sigla for step in steps for x in step.entry.citations))
    witnesses.settle(citations, correctors)
    check_limit(len(witnesses.sigla), MAX_WITNESSES, "witnesses")
    check_limit(len(witnesses.sigla) * len(units), MAX_TOKENS, "cells")

    filler = _Filler(witnesses, [step.entry for step in steps], citations, aligned)
    collation = Collation.from_rows(witnesses.sigla, filler.rows(steps))
    shared, reached = [], 0
    for step in units:
        shared.append(text.between(reached, step.start))
        reached = max(reached, step.stop)
    labels = tuple(_label(step.entry.element) for step in units)
    collation = replace(
        collation,
        unit_labels=tuple(label or str(n) for n, label in enumerate(labels, 1)) if any(labels) else (),
        shared_text=(*shared, text.between(reached, None)),
        dates={siglum: date for siglum, date in witnesses.dates.items() if siglum in collation.witnesses},
        notes=(*filler.notes(collation), *witnesses.notes),
    )
    unused = [name for name, share in zip(collation.witnesses, collation.coverage, strict=True) if not share]
    return without_witnesses(
        collation, [name for name in unused if not citations[name]], "which no entry cites"
    )


def _steps(text: RunningText, witnesses: WitnessList, by_id: dict[str, Element]) -> Iterator[_Step]:
    cited_fn = cache(witnesses.cited)
    for element, (start, stop) in text.places.items():
        name = local_name(element)
        if name in (*STARTS, *STOPS):
            marks = [(siglum, name in STARTS) for siglum in cited_fn(element.get("wit", ""))]
            yield _Step(start, start, Entry(element, marks=marks))
        elif name == "app":
            span = text.lemma_span(element, by_id)
            start, stop = span or (start, stop)
            yield _Step(start, stop, read_entry(element, cited_fn, by_id, span and text.between(*span)))
            for nested in element.iterdescendants("{*}app"):
                yield _Step(start, start, read_entry(nested, cited_fn, by_id, None))


def _label(entry: Element) -> str:
    """The entry's own reference, or the numbers of the divisions and the line that hold it."""
    number = entry.get("n", "")
    if reference := entry.get("loc") or ("" if number.isdecimal() else number):
        return reference
    parts: list[str] = []
    for ancestor in entry.iterancestors(
        "{*}div", "{*}div1", "{*}div2", "{*}lg", "{*}l", "{*}p", "{*}ab", "{*}seg"
    ):
        if (part := ancestor.get("n")) and not (parts and len(part) > 2 and parts[0].startswith(part)):
            parts.insert(0, part)
    return ".".join(parts) or number or identifier(entry)


def _adopt_base_text(entries: list[Entry]) -> None:
    """An apparatus is negative, too, if nearly every lemma names the base manuscript and no other."""
    bases = Counter(entry.base.sigla[0] for entry in entries if entry.base)
    if max(bases.values(), default=0) >= max(0.8 * len(entries), 10):
        for entry in entries:
            if entry.base and isinstance(entry.base.cell, str):
                entry.lemma, entry.lemma_element = entry.base.cell, entry.base.reading


class _Filler:
    """Walks through the entries, keeping track of which witnesses are there."""

    def __init__(
        self, witnesses: WitnessList, entries: list[Entry], citations: Counter[str], aligned: bool
    ) -> None:
        self.witnesses, self.citations, self.aligned = witnesses, citations, aligned
        self.columns = set(witnesses.sigla)
        self.manuscripts = [siglum for siglum in witnesses.sigla if siglum not in witnesses.layers]
        _adopt_base_text(entries)
        lemmas = [entry for entry in entries if entry.lemma is not None]
        # A habit of the whole file says more than one entry does.
        self.is_positive = 2 * sum(entry.repeats_lemma for entry in lemmas) > len(lemmas)
        self.credits_lemmas = 2 * sum(entry.emended for entry in lemmas) > len(lemmas) > 10
        self.num_conjectures = sum(entry.num_conjectures for entry in entries)
        self.silent: Counter[str] = Counter()
        first_marks: dict[str, bool] = {}
        for entry in entries:
            for siglum, is_there in self._marks(entry):
                first_marks.setdefault(siglum, is_there)
        self.absent = {siglum for siglum, starts in first_marks.items() if starts}
        cited = citations.keys() & self.manuscripts
        if cited and cited <= self.absent:  # Every witness in use is announced, so the others never start.
            self.absent.update(self.manuscripts)

    def _marks(self, entry: Entry) -> Iterator[tuple[str, bool]]:
        for name, is_there in entry.marks:
            layer = self.witnesses.layers.get(name)
            for siglum in self.witnesses.members(name) if name in self.witnesses.groups else [name]:
                yield layer.manuscript if layer and layer.first else siglum, is_there

    def rows(self, steps: list[_Step]) -> Iterator[list[Cell]]:
        holders: dict[Element, set[str]] = {}  # Who has each reading that holds a nested entry.
        departures: list[tuple[_Step, set[str]]] = []  # Who departs from the text in entries still open.
        for step in steps:
            entry = step.entry
            if local_name(entry.element) == "app":
                departures = [(other, who) for other, who in departures if other.stop > step.start]
                longer = (
                    who for other, who in departures if other[:2] != step[:2] and other.stop >= step.stop
                )
                elsewhere = self.absent.union(*longer)
                present = [name for name in self.manuscripts if name not in elsewhere]
                if (holder := next(entry.element.iterancestors("{*}lem", "{*}rdg"), None)) in holders:
                    present = [name for name in present if name in holders[holder]]
                known = self._witnessed(entry, present)
                if entry.element.find(".//{*}app") is not None:
                    for reading in own(entry.element, "lem", "rdg"):
                        holders[reading] = {name for name, (_, source) in known.items() if source is reading}
                if step.stop > step.start:
                    departing = {name for name, (cell, _) in known.items() if cell not in (None, entry.lemma)}
                    departures.append((step, departing))
                yield [known.get(siglum, _NOTHING)[0] for siglum in self.witnesses.sigla]
            for siglum, is_there in self._marks(entry):
                (self.absent.discard if is_there else self.absent.add)(siglum)

    def _witnessed(self, entry: Entry, present: list[str]) -> dict[str, _Witnessed]:
        """What is more particular overrides."""
        groups, layers = self.witnesses.groups, self.witnesses.layers
        found = _by_siglum(entry.citations)
        known: dict[str, _Witnessed] = {}
        for group in sorted(found.keys() & groups.keys(), key=lambda name: (-len(groups[name]), name)):
            known |= dict.fromkeys(set(self.witnesses.members(group)).intersection(present), found[group])
        firsts = [name for name in filter(layers.__contains__, found) if layers[name].first]
        merged = [name for name in firsts if name not in self.columns]
        # G1 may be the scribe correcting G, while G* and G (a.c.) are always what stood there first.
        known |= {layers[name].manuscript: found[name] for name in merged}
        known |= found if found.keys() <= self.columns else {x: found[x] for x in found.keys() & self.columns}
        known |= {layers[name].manuscript: found[name] for name in merged if name[-1] not in "1¹"}

        silent = [name for name in present if name not in known]
        is_doubtful = (entry.repeats_lemma and self.is_positive) or (
            entry.emended and not self.credits_lemmas
        )
        if self.aligned:
            known |= dict.fromkeys(silent, (OMISSION, None))
        elif entry.lemma is not None and not is_doubtful:
            known |= dict.fromkeys(silent, (entry.lemma, entry.lemma_element))
            self.silent["lemma"] += len(silent)
        else:
            self.silent["lacuna"] += len(silent)
        for name in firsts:
            known.setdefault(layers[name].manuscript, found[name])
        for name in self.columns & layers.keys():
            if layers[name].first and layers[name].manuscript in known:
                known.setdefault(name, known[layers[name].manuscript])
        return known

    def notes(self, collation: Collation) -> Iterator[str]:
        if self.aligned:
            return
        yield "An empty reading was taken as an omission, and text marked as lost or illegible as a lacuna."
        if count := self.silent["lemma"]:
            yield f"Witnesses not named in a negative entry have the lemma ({counted(count, 'cell')})."
        if count := self.silent["lacuna"]:
            yield f"Witnesses not named in a positive entry have a lacuna there ({counted(count, 'cell')})."
        if self.num_conjectures:
            yield f"Set aside {counted(self.num_conjectures, 'reading')} that only editors or editions have."
        num_known = dict(zip(collation.witnesses, collation.coverage * collation.num_units, strict=True))
        seldom = [name for name in self.manuscripts if self.citations[name] + 1 < num_known[name] / 100]
        if seldom and self.silent["lemma"]:
            yield f"Seldom cited: {listed(seldom)}. Unless they were collated throughout, --exclude them."


def _by_siglum(citations: list[Citation]) -> dict[str, _Witnessed]:
    found: dict[str, _Witnessed] = {}
    repeated: set[str] = set()
    for sigla, cell, reading in citations:
        repeated |= found.keys() & sigla
        found |= dict.fromkeys(sigla, (cell, reading))
    for name in repeated:
        cited = [citation for citation in citations if name in citation.sigla]
        found[name] = _one_cell(cited), cited[0].reading
    return found


def _one_cell(citations: list[Citation]) -> Cell:
    """A witness cited for several readings has one of them."""
    cells = [citation.cell for citation in citations if citation.cell is not None]
    texts = tuple(
        dict.fromkeys(text for cell in cells for text in ([cell] if isinstance(cell, str) else cell))
    )
    return texts[0] if len(texts) == 1 else texts or None
