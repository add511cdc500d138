"""Each witness's cell at each entry of an apparatus, whether the entry names it or not."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from lxml.etree import _Element as Element

from variorum.formats.tei.apparatus_entries import Citation, Entry
from variorum.formats.tei.apparatus_text import own
from variorum.formats.tei.apparatus_witnesses import WitnessList
from variorum.formats.tei.silence import Mention, uncollated
from variorum.texts.collation import OMISSION, Cell
from variorum.texts.wording import counted, in_full

type _Witnessed = tuple[Cell, Element | None]
"""A witness's cell, and the element that it comes from."""

_NOTHING: _Witnessed = None, None
_LARGEST_NAMING_GROUP = 3  # The siglum of so few is only a shorter way to name each of them.


class Step(NamedTuple):
    """An entry, or a mark of a lacuna in the running text, and the stretch of text that it covers.

    `extent` is that stretch in letters, for an entry with double end points.
    """

    start: int
    stop: int
    entry: Entry
    extent: tuple[int, int] | None = None
    is_unit: bool = True


def _adopt_base_text(entries: list[Entry]) -> None:
    """An apparatus is negative, too, if nearly every lemma names the base manuscript and no other."""
    bases = Counter(entry.base.sigla[0] for entry in entries if entry.base)
    if max(bases.values(), default=0) >= max(0.8 * len(entries), 10):
        for entry in entries:
            if entry.base and isinstance(entry.base.cell, str):
                entry.lemma, entry.lemma_element = entry.base.cell, entry.base.reading


class Filler:
    """Walks through the entries, keeping track of which witnesses are there.

    Attributes:
        consulted: After `rows`, the witnesses that were collated nowhere, and their layers.
    """

    def __init__(
        self, witnesses: WitnessList, steps: list[Step], citations: Counter[str], *, aligned: bool
    ) -> None:
        self._witnesses, self._steps, self._aligned = witnesses, steps, aligned
        self._columns = {siglum: column for column, siglum in enumerate(witnesses.sigla)}
        self._manuscripts = [siglum for siglum in witnesses.sigla if siglum not in witnesses.layers]
        self._members = {group: set(witnesses.members(group)) for group in witnesses.groups}
        self._entries = entries = [step.entry for step in steps if step.is_unit]
        _adopt_base_text(entries)
        lemmas = [entry for entry in entries if entry.lemma is not None]
        # A habit of the whole file says more than one entry does.
        self._is_positive = 2 * sum(entry.repeats_lemma for entry in lemmas) > len(lemmas)
        self._credits_base_edition = sum(entry.credited and not entry.conjectured for entry in lemmas) >= max(
            0.9 * len(entries), 10
        ) and 2 * citations.total() <= len(entries) * len(self._manuscripts)
        self._num_silent: Counter[str] = Counter()
        self.consulted: list[str] = []
        self._uncollated: dict[str, int] = {}
        first_marks: dict[str, bool] = {}
        for step in steps:
            for siglum, is_there in self._marks(step.entry):
                first_marks.setdefault(siglum, is_there)
        self._absent = {siglum for siglum, starts in first_marks.items() if starts}
        cited = citations.keys() & self._manuscripts
        if cited and cited <= self._absent:  # Every witness in use is announced, so the others never start.
            self._absent.update(self._manuscripts)

    def _marks(self, entry: Entry) -> Iterator[tuple[str, bool]]:
        for name, is_there in entry.marks:
            layer = self._witnesses.layers.get(name)
            for siglum in self._members.get(name, [name]):
                yield layer.manuscript if layer and layer.first else siglum, is_there

    def _is_negative(self, entry: Entry) -> bool:
        """Whether the witnesses that an entry does not name have its lemma."""
        is_emended = entry.conjectured or (entry.credited and not self._credits_base_edition)
        return entry.lemma is not None and not is_emended and not (entry.repeats_lemma and self._is_positive)

    def rows(self, collated: Collection[str]) -> list[list[Cell]]:
        """A row for each unit. The silence of the `collated` witnesses is never doubted."""
        is_negative = np.array([self._is_negative(entry) for entry in self._entries]) & (not self._aligned)
        rows, mentions, has_negative = [], bytearray(), is_negative.any()
        for entry, present, known in self._walk():
            rows.append([known.get(siglum, _NOTHING)[0] for siglum in self._columns])
            if has_negative:
                mentions += self._mentions(entry, present, known)
        if has_negative:
            table = np.frombuffer(mentions, np.int8).reshape(len(rows), -1).T
            self._forget_uncollated(rows, table, is_negative, collated)
        return rows

    def _walk(self) -> Iterator[tuple[Entry, list[str], dict[str, _Witnessed]]]:
        holders: dict[Element, set[str]] = {}  # Who has each reading that holds a nested entry.
        departures: list[tuple[int, set[str]]] = []  # Where each open entry ends, and who departs in it.
        for step in self._steps:
            entry = step.entry
            if step.is_unit:
                if step.extent:
                    departures = [(end, who) for end, who in departures if end > step.extent[0]]
                elsewhere = self._absent.union(*(who for _, who in departures if step.extent))
                present = [name for name in self._manuscripts if name not in elsewhere]
                if (
                    holders
                    and (holder := next(entry.element.iterancestors("{*}lem", "{*}rdg"), None)) in holders
                ):
                    present = [name for name in present if name in holders[holder]]
                known = self._witnessed(entry, present)
                if next(entry.element.iterdescendants("{*}app"), None) is not None:
                    for reading in own(entry.element, "lem", "rdg"):
                        holders[reading] = {name for name, (_, source) in known.items() if source is reading}
                if step.extent:
                    departing = {
                        name for name, (cell, _) in known.items() if cell not in (None, entry.printed)
                    }
                    departures.append((step.extent[1], departing))
                yield entry, present, known
            for siglum, is_there in self._marks(entry):
                (self._absent.discard if is_there else self._absent.add)(siglum)

    def _witnessed(self, entry: Entry, present: list[str]) -> dict[str, _Witnessed]:
        """What is more particular overrides."""
        groups, layers, columns = self._witnesses.groups, self._witnesses.layers, self._columns.keys()
        found = _by_siglum(entry.citations)
        known: dict[str, _Witnessed] = {}
        for group in sorted(found.keys() & groups.keys(), key=lambda name: (-len(groups[name]), name)):
            known |= dict.fromkeys(self._members[group].intersection(present), found[group])
        firsts = [name for name in filter(layers.__contains__, found) if layers[name].first]
        merged = [name for name in firsts if name not in columns]
        # G1 may be the scribe correcting G, while G* and G (a.c.) are always what stood there first.
        known |= {layers[name].manuscript: found[name] for name in merged}
        known |= found if found.keys() <= columns else {x: found[x] for x in found.keys() & columns}
        known |= {layers[name].manuscript: found[name] for name in merged if name[-1] not in "1¹"}

        silent = [name for name in present if name not in known]
        if self._aligned:
            known |= dict.fromkeys(silent, (OMISSION, None))
        elif self._is_negative(entry):
            known |= dict.fromkeys(silent, (entry.lemma, entry.lemma_element))
            self._num_silent["lemma"] += len(silent)
        else:
            self._num_silent["lacuna"] += len(silent)
        for name in firsts:
            known.setdefault(layers[name].manuscript, found[name])
        for name in columns & layers.keys() if len(columns) > len(self._manuscripts) else ():
            if layers[name].first and layers[name].manuscript in known:
                known.setdefault(name, known[layers[name].manuscript])
        return known

    def _mentions(self, entry: Entry, present: list[str], known: dict[str, _Witnessed]) -> bytearray:
        columns, layers = self._columns, self._witnesses.layers
        row, silent, named = bytearray(len(columns)), Mention.SILENT.value, Mention.NAMED.value
        for name in present:
            row[columns[name]] = silent
        for sigla, cell, _ in entry.citations:
            for name in sigla:
                members = set() if name in self._witnesses.consensus else self._members.get(name)
                if members is None:
                    members = {layers[name].manuscript if name in layers else name}
                mention = named if len(members) <= _LARGEST_NAMING_GROUP else Mention.IN_GROUP.value
                for member in members:
                    if member in columns and row[column := columns[member]]:
                        is_lost = cell is None and known.get(member, _NOTHING)[0] is None
                        row[column] = Mention.ABSENT.value if is_lost else max(row[column], mention)
        return row

    def _forget_uncollated(
        self, rows: list[list[Cell]], mentions: np.ndarray, is_negative: np.ndarray, collated: Collection[str]
    ) -> None:
        """Where a witness was not being collated, only an entry that names it is evidence."""
        columns, layers = self._columns, self._witnesses.layers
        unnamed = (mentions == Mention.SILENT) | (mentions == Mention.IN_GROUP)
        stretches = uncollated(mentions, is_negative)
        stretches[[columns[siglum] for siglum in collated]] = False
        doubted = stretches & unnamed
        self._num_silent["lemma"] -= int((doubted & (mentions == Mention.SILENT) & is_negative).sum())
        for siglum, column in columns.items():
            source = columns.get(layers[siglum].manuscript) if siglum in layers else column
            units = [] if source is None else np.flatnonzero(doubted[source]).tolist()
            if siglum not in layers and (count := sum(rows[unit][column] is not None for unit in units)):
                self._uncollated[siglum] = count
            if units and stretches[source].all():
                self.consulted.append(siglum)
            for unit in units:
                rows[unit][column] = None

    def notes(self) -> Iterator[str]:
        yield "An empty reading was taken as an omission, and text marked as lost or illegible as a lacuna."
        if count := self._num_silent["lemma"]:
            yield f"Witnesses not named in a negative entry have the lemma ({counted(count, 'cell')})."
        if count := self._num_silent["lacuna"]:
            yield f"Witnesses not named in a positive entry have a lacuna there ({counted(count, 'cell')})."
        if self._credits_base_edition:
            yield "Nearly every lemma has a source, which was taken as the printed text and not a conjecture."
        if self._uncollated:
            losses = (f"{siglum} ({counted(count, 'cell')})" for siglum, count in self._uncollated.items())
            yield (
                f"Some witnesses are cited too seldom, in all or for a long stretch, to have been collated "
                f"there, so silence is no evidence: {in_full(losses)}. --collated overrules this."
            )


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
