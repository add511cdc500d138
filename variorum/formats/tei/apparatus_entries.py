"""One app element: its readings, and who is cited for each."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from lxml.etree import _Element as Element

from variorum.formats.decoding import tidy
from variorum.formats.tei.apparatus_text import GAP, STARTS, STOPS, identifier, own, reading_text, target
from variorum.formats.xml import local_name
from variorum.texts.collation import OMISSION, Cell

type CitedFn = Callable[[str], list[str]]

_NO_EVIDENCE = re.compile(
    r"lac(un\w*)?\.?|illeg\w*\.?|lost|missing|damaged?|deest|def\.?|overlap\w*|z[zu]", re.I
)
_SAYS_LACUNA = re.compile(rf"lac\.|illeg\.|deest|#LACUNA#|(?:{re.escape(GAP)} ?)+", re.IGNORECASE)
_OMITTED = re.compile(r"om\.?|omit\w*\.?|omission", re.IGNORECASE)
_SAYS_OMISSION = re.compile(r"[\[(]?(om|omit)\.[\])]?", re.IGNORECASE)
_ADDITION = re.compile(r"(?:(?P<lead>add|praem)\. (?P<after>.+)|(?P<before>.+) (?P<trail>add|praem)\.)")
_ENDS_IN_REMARK = re.compile(r"\b(add|praem|om|omit|transp|inv|lac)\.$")
_CONJECTURE = re.compile(r"conj|emend", re.IGNORECASE)
_LAYERS = {
    "a.c.": re.compile(r"a\.? ?c\.?|ante[ -]corr\w*\.?|correction-original", re.IGNORECASE),
    "p.c.": re.compile(r"p\.? ?c\.?|post[ -]corr\w*\.?|correction-altered|corr\.?|corrector", re.IGNORECASE),
    "s.l.": re.compile(r"s\.? ?l\.?|supra ?line\w*|interlinear", re.IGNORECASE),
    "mg.": re.compile(r"(in )?m(ar)?g\.?|margin\w*", re.IGNORECASE),
}


class Citation(NamedTuple):
    sigla: list[str]
    cell: Cell
    reading: Element


@dataclass
class Entry:
    """What an app says in so many words.

    Attributes:
        lemma: The reading for which no witness is named, if there is one.
        base: The lemma's citation, if it names just one witness.
        emended: Whether that reading is credited to an editor.
        repeats_lemma: Whether the lemma comes again as a reading with witnesses, as in a positive apparatus.
        marks: For each witness that breaks off or resumes here, whether it is there afterwards.
    """

    element: Element
    citations: list[Citation] = field(default_factory=list)
    lemma: str | None = None
    lemma_element: Element | None = None
    base: Citation | None = None
    emended: bool = False
    repeats_lemma: bool = False
    marks: list[tuple[str, bool]] = field(default_factory=list)
    num_conjectures: int = 0


def read_entry(element: Element, cited_fn: CitedFn, by_id: Mapping[str, Element], base: str | None) -> Entry:
    """Read an app. `base` is the running text that it covers, if it has double end points."""
    entry = Entry(element)
    readings = list(own(element, "lem", "rdg"))
    texts = {reading: reading_text(reading, by_id) for reading in readings}
    sigla = {reading: cited_fn(_wit(reading)) for reading in readings}
    lemmas = [reading for reading in readings if local_name(reading) == "lem"]
    if base is not None and not lemmas:
        # The end points take in the punctuation after a word, which the variants leave out.
        plain = (text for text in texts.values() if text and not _ENDS_IN_REMARK.search(text))
        is_punctuated = any(not text[-1].isalnum() for text in plain)
        entry.lemma = base if is_punctuated else re.sub(r"(?<=\w)[\s.,;:!?·∙]+$", "", base)
    else:
        unnamed = (one for one in lemmas or readings if not sigla[one] and (lemmas or _is_the_rest(one)))
        entry.lemma_element = next(unnamed, None)
    printed = texts[lemmas[0]] if lemmas else entry.lemma
    cells = {reading: _cell(reading, text, printed) for reading, text in texts.items()}
    _tell_apart(cells)
    if entry.lemma_element is not None:
        lemma = cells[entry.lemma_element]
        entry.lemma = lemma if isinstance(lemma, str) else None
        entry.emended = _is_editorial(entry.lemma_element)
    elif lemmas and len(sigla[lemmas[0]]) == 1:
        entry.base = Citation(sigla[lemmas[0]], cells[lemmas[0]], lemmas[0])
    entry.repeats_lemma = any(cells[one] == printed and sigla[one] for one in readings if one not in lemmas)
    entry.num_conjectures = sum(not sigla[one] and _is_editorial(one) for one in readings)

    by_name = {name: one for one in readings for name in (one.get("n"), identifier(one)) if name}

    def one_of(names: list[str]) -> Cell:
        among = [cells[by_name[name]] for name in map(target, names) if name in by_name]
        return tuple(text for text in among if isinstance(text, str)) or None

    layers: dict[tuple[Element | None, str], str] = {}
    for detail in own(element, "witDetail"):
        targets, kind = detail.get("target", "").split(), detail.get("type", "")
        names = cited_fn(detail.get("wit", ""))
        if _NO_EVIDENCE.fullmatch(kind):
            entry.citations.append(Citation(names, None, detail))
        elif kind.startswith("ambig") or len(targets) > 1:
            entry.citations.append(Citation(names, one_of(targets), detail))
        elif layer := _layer(kind) or _layer(reading_text(detail, by_id)):
            about = by_name.get(target(targets[0])) if targets else None
            about = (
                next(detail.itersiblings("{*}lem", "{*}rdg", preceding=True), None)
                if about is None
                else about
            )
            layers |= {(about, name): layer for name in names}

    times_cited = Counter(chain.from_iterable(sigla.values()))
    for reading in readings:
        cell, kind = cells[reading], reading.get("type", "")
        if kind.startswith("ambig"):
            cell = one_of(
                reading.get("target", "").split() or re.split(r"[/-]", reading.get("n", "").lstrip("W"))
            )
        layer = _layer(kind)
        later = "p.c." if _is_later_hand(reading) else ""
        names = sigla[reading]
        if layer or layers or later:
            states = [
                layer or layers.get((reading, x)) or (later if times_cited[x] > 1 else "") for x in names
            ]
            names = [
                f"{name} ({state})" if state else name for name, state in zip(names, states, strict=True)
            ]
        entry.citations.append(Citation(names, cell, reading))
        for mark in own(reading, *STARTS, *STOPS):
            entry.marks += [
                (name, local_name(mark) in STARTS) for name in cited_fn(mark.get("wit", "")) or sigla[reading]
            ]
    return entry


def _wit(reading: Element) -> str:
    """The wit attribute, or else that of the group, or else the sigla written in a wit element."""
    parent, after = reading.getparent(), reading.getnext()
    if "wit" in reading.attrib or (local_name(parent) == "rdgGrp" and "wit" in parent.attrib):
        return reading.get("wit", parent.get("wit"))
    written = [*own(reading, "wit"), *([after] if after is not None and local_name(after) == "wit" else [])]
    return " ".join(text.strip("[]()") for one in written for text in one.itertext())


def _is_editorial(reading: Element) -> bool:
    return bool(reading.get("source") or reading.get("resp") or _CONJECTURE.search(reading.get("type", "")))


def _is_the_rest(reading: Element) -> bool:
    """With no lemma, one reading may leave out wit to mean every other witness."""
    return not {"wit", "n"} & set(reading.attrib) and not _is_editorial(reading)


def _is_later_hand(reading: Element) -> bool:
    hand, order = reading.get("hand", ""), reading.get("varSeq", "1")
    return not re.search(r"1$|first|main|orig|\*", hand) if hand else order != "1" and not reading.get("n")


def _layer(description: str) -> str:
    matches = (name for name, pattern in _LAYERS.items() if pattern.fullmatch(description.lstrip("#")))
    return next(matches, "") if description else ""


def _cell(reading: Element, text: str, lemma: str | None) -> Cell:
    kinds = [reading.get(name, "").lstrip("#") for name in ("type", "cause")]
    if (
        any(map(_NO_EVIDENCE.fullmatch, kinds))
        or reading.get("n") in ("zz", "zu")
        or _SAYS_LACUNA.fullmatch(text)
    ):
        return None
    if _SAYS_OMISSION.fullmatch(text) or (_OMITTED.fullmatch(text) and any(map(_OMITTED.fullmatch, kinds))):
        return OMISSION
    if not text and next(own(reading, *STARTS, *STOPS), None) is not None:
        return None
    if lemma is not None and (match := _ADDITION.fullmatch(text)):
        words = match["after"] or match["before"]
        return tidy(f"{lemma} {words}" if "add" in (match["lead"], match["trail"]) else f"{words} {lemma}")
    return text


def _tell_apart(cells: dict[Element, Cell]) -> None:
    """Readings that the editor numbers differently are different, even if their text is alike or left out."""
    numbered = {one: one.get("n") for one in cells if one.get("n") and local_name(one) == "rdg"}
    textless = len(numbered) > 1 and not any(cells.values())
    first: dict[Cell, str] = {}
    for reading, number in numbered.items():
        text = cells[reading]
        if isinstance(text, str) and (first.setdefault(text, number) != number or textless):
            cells[reading] = f"{text} [{number}]".lstrip()
