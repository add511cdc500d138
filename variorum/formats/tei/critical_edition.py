"""A reconstructed text with its apparatus, as TEI in parallel segmentation."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from lxml.etree import _Element as Element

from variorum.formats.tei.apparatus_entries import VERBATIM, looks_like_remark
from variorum.formats.tei.writing import add, add_text, identifiers, new_document, write_document
from variorum.texts.collation import LACUNA, Collation
from variorum.texts.collation.choices import simplify
from variorum.texts.wording import counted

_CLOSING_MARKS = tuple(",.;:!?)·")
# A rival that is less likely than this is not named among the undecided readings.
_LEAST_RIVAL = 0.05


class Archetype(NamedTuple):
    """The probability of each reading at each unit, and the least that decides a unit."""

    probabilities: Sequence[Float[np.ndarray, " reading"]]
    decided_from: float


def write_critical_edition(
    collation: Collation, archetype: Archetype, path: Path, *, title: str, method: Sequence[str]
) -> None:
    """`method` has paragraphs for the header, on how the text was arrived at."""
    root, sources, encoding = new_document(title)
    writer = _Apparatus(collation, archetype)
    writer.list_witnesses(add(sources, "listWit"))
    principles = add(encoding, "editorialDecl")
    conventions = (
        "Each lem is the archetype's likeliest reading, and cert is a reading's probability there. What an "
        "entry's probabilities lack of 1 belongs to readings that no witness preserves. An entry has the "
        f"type undecided if no reading reaches {archetype.decided_from:g}, and the subtype spelling if only "
        "spelling or punctuation is in doubt. An empty reading is an omission. A reading of the type lacuna "
        "names the witnesses that give no evidence, and one of the type overlap those that differ in the "
        "entry round it."
    )
    for paragraph in (*method, conventions):
        add(principles, "p", paragraph)
    add(encoding, "variantEncoding", method="parallel-segmentation", location="internal")
    text = add(root, "text")
    writer.write_text(add(add(text, "body"), "ab", "\n"))
    writer.list_undecided(add(add(text, "back"), "div", type="undecided"))
    write_document(root, path)


class _Apparatus:
    def __init__(self, collation: Collation, archetype: Archetype) -> None:
        self._collation, self._archetype = collation, archetype
        self._ids = identifiers(collation.witnesses, "witness")
        self._everyone = np.ones(collation.num_witnesses, bool)
        self._inner: dict[tuple[int, str], list[int]] = defaultdict(list)
        self._quoted: dict[int, dict[str, None]] = defaultdict(dict)
        for unit, inset in sorted(collation.insets.items(), key=lambda item: (item[1].start, item[0])):
            self._inner[inset.outer, inset.reading].append(unit)
            self._quoted[inset.outer][inset.reading] = None
        self._ambiguous: dict[int, dict[int, tuple[int, ...]]] = defaultdict(dict)
        for (witness, unit), choices in collation.ambiguous.items():
            self._ambiguous[unit][witness] = choices

    def list_witnesses(self, holder: Element) -> None:
        for siglum, key in zip(self._collation.witnesses, self._ids, strict=True):
            witness = add(holder, "witness", id=key)
            add(witness, "abbr", siglum, type="siglum")
            if years := self._collation.dates.get(siglum):
                # XML Schema has no year 0.
                earliest, latest = (f"{year or 1:0{4 + (year < 0)}d}" for year in years)
                add(witness, "origDate", notBefore=earliest, notAfter=latest)

    def write_text(self, holder: Element) -> None:
        if self._collation.shared_text or self._collation.symbolic:
            self._write_entries(holder)
        else:
            self._write_words(holder)

    def _write_entries(self, holder: Element) -> None:
        """An apparatus keeps every entry that it had."""
        shared = self._collation.shared_text or ("",) * (self._collation.num_units + 1)
        for unit, text in enumerate(shared):
            add_text(holder, (" " * bool(text and not text.startswith(_CLOSING_MARKS))) + text + "\n")
            if unit < self._collation.num_units and unit not in self._collation.insets:
                self._entry(holder, unit, self._everyone)

    def _write_words(self, holder: Element) -> None:
        """Words on which all agree are plain text, or one entry as long as some witness is lost."""
        collation = self._collation
        labels = collation.unit_labels
        has_lines = 0 < 2 * len(set(labels)) <= len(labels)

        def stretch(unit: int) -> tuple[str, bytes | int]:
            is_plain = len(collation.readings[unit]) == 1 and unit not in self._quoted
            holders = collation.states[:, unit].tobytes()
            return labels[unit] if has_lines else "", holders if is_plain else unit

        outer = (x for x, texts in enumerate(collation.readings) if texts and x not in collation.insets)
        line = ""
        for (label, _), group in groupby(outer, stretch):
            first, *rest = group
            if label != line:
                add(holder, "milestone", unit="section", n=(line := label))
            words = " ".join(filter(None, (collation.readings[unit][0] for unit in (first, *rest))))
            is_plain = len(collation.readings[first]) == 1 and first not in self._quoted
            if is_plain and (collation.states[:, first] != LACUNA).all():
                add_text(holder, words)
            else:
                self._entry(holder, first, self._everyone, (words,) if is_plain else ())
            add_text(holder, "\n")

    def _entry(
        self, holder: Element, unit: int, present: Bool[np.ndarray, " witness"], texts: tuple[str, ...] = ()
    ) -> None:
        """`present` are the witnesses that have the reading in which the entry lies."""
        texts, cells = texts or self._collation.readings[unit], self._collation.states[:, unit]
        chances, choices = self._archetype.probabilities[unit], self._ambiguous.get(unit, {})
        doubt = self._doubt(unit)
        entry = add(
            holder,
            "app",
            id=f"unit-{unit + 1}",
            n=self._collation.unit_label(unit),
            type=doubt and "undecided",
            subtype="spelling" if doubt == "spelling" else None,
        )
        for rank, state in enumerate(np.argsort(-chances, kind="stable").tolist()):
            reading = add(
                entry,
                "rdg" if rank else "lem",
                id=f"unit-{unit + 1}-{state + 1}" if choices else None,
                wit=self._pointers(cells == state),
                cert=f"{chances[state]:.3f}",
                rend=VERBATIM if looks_like_remark(texts[state]) else None,
            )
            self._fill(reading, texts[state], self._inner.get((unit, texts[state]), []), cells == state)
        for text in self._quoted.get(unit, ()):
            if text not in texts:
                self._fill(add(entry, "rdg"), text, self._inner[unit, text], ~self._everyone)
        silent = cells == LACUNA
        silent[list(choices)] = False
        for kind, witnesses in (("lacuna", silent & present), ("overlap", silent & ~present)):
            if witnesses.any():
                add(entry, "rdg", type=kind, wit=self._pointers(witnesses))
        for witness, states in choices.items():
            targets = " ".join(f"#unit-{unit + 1}-{state + 1}" for state in states)
            add(entry, "witDetail", type="ambiguous", wit=f"#{self._ids[witness]}", target=targets)

    def _fill(self, reading: Element, text: str, units: list[int], holders: np.ndarray) -> None:
        """The text, with the entries that lie inside it. Those that overlap go into a copy of the reading."""
        reached, overlapping = 0, []
        for unit in units:
            _, _, start, stop = self._collation.insets[unit]
            if start < reached:
                overlapping.append(unit)
                continue
            space = " " * (start == stop)
            add_text(reading, text[reached:start] + space)
            self._entry(reading, unit, holders)
            add_text(reading, space)
            reached = stop
        if text[reached:]:
            add_text(reading, text[reached:])
        if overlapping:
            self._fill(add(reading.getparent(), "rdg"), text, overlapping, holders)

    def _pointers(self, witnesses: Bool[np.ndarray, " witness"]) -> str:
        return " ".join(f"#{self._ids[witness]}" for witness in np.flatnonzero(witnesses))

    def _rivals(self, unit: int) -> list[tuple[str, float]]:
        pairs = zip(self._collation.readings[unit], self._archetype.probabilities[unit].tolist(), strict=True)
        ranked = sorted(pairs, key=lambda pair: -pair[1])
        return ranked[:1] + [pair for pair in ranked[1:] if pair[1] >= _LEAST_RIVAL]

    def _doubt(self, unit: int) -> str:
        """What is undecided: "wording", only "spelling", or nothing."""
        chances, enough = self._archetype.probabilities[unit], self._archetype.decided_from
        if len(chances) < 2 or chances.max() >= enough:
            return ""
        forms = np.array([simplify(text, ["spelling"]) for text in self._collation.readings[unit]])
        is_word_sure = chances[forms == forms[chances.argmax()]].sum() >= enough
        return "spelling" if is_word_sure and not self._collation.symbolic else "wording"

    def list_undecided(self, division: Element) -> None:
        units = [unit for unit in range(self._collation.num_units) if self._doubt(unit) == "wording"]
        add(division, "head", "Where the stemma cannot decide")
        add(division, "p", f"The wording is undecided at {counted(len(units), 'place')}.")
        places = add(division, "list") if units else None
        for unit in units:
            item = add(places, "item")
            add(item, "ref", self._collation.unit_label(unit), target=f"#unit-{unit + 1}")
            add_text(item, ": " + "; ".join(f"{text or 'om.'} ({p:.2f})" for text, p in self._rivals(unit)))
