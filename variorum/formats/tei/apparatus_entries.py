"""One app element: its readings, and who is cited for each."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from lxml.etree import _Element as Element
from rapidfuzz.distance import Indel

from variorum.formats.decoding import tidy
from variorum.formats.tei.apparatus_text import STARTS, STOPS, own, reading_text
from variorum.formats.tei.markup import MAIN_SCOPES, identifier, plain_text, target, targets
from variorum.formats.xml import local_name
from variorum.texts.collation import OMISSION, Cell
from variorum.texts.wording import GAP

type CitedFn = Callable[[str], list[str]]

_NO_EVIDENCE = re.compile(
    r"lac(un\w*)?\.?|illeg\w*\.?|lost|missing|damaged?|deest|def\.?|overlap\w*|z[zu]", re.I
)
_SAYS_LACUNA = re.compile(rf"lac\.|illeg\.|#LACUNA#|(?:{re.escape(GAP)} ?)+", re.IGNORECASE)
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


_INHERITED = ("wit", "type", "cause", "ana", "hand", "varSeq", "resp", "source")
_CORRECTOR = re.compile("corr", re.IGNORECASE)
_FIRST_HAND = re.compile(r"first|main|orig|prima|\*", re.IGNORECASE)
_ITALIC = re.compile(r"ital|\b(it|i|em)\b", re.IGNORECASE)
_FEWEST_REMARKS = 3

VERBATIM = "verbatim"
"""As the `rend` of a reading, it says that these are the witness's words, though they look like a remark."""


class Citation(NamedTuple):
    sigla: list[str]
    cell: Cell
    reading: Element


@dataclass
class Entry:
    """What an app says in so many words.

    Attributes:
        lemma: The reading for which no witness is named, if there is one.
        printed: The text of the lemma, whoever has it.
        lemma_cell: That text as a witness's cell would hold it.
        base: The lemma's citation, if it names just one witness.
        credited: Whether that reading is credited to an editor or an edition.
        conjectured: Whether it is marked as a conjecture.
        repeats_lemma: Whether the lemma comes again as a reading with witnesses, as in a positive apparatus.
        marks: For each witness that breaks off or resumes here, whether it is there afterwards.
        types: Those of the app and of its variants.
        unread: For each thing set aside, "conjecture", "unattested" or "remark".
    """

    element: Element
    citations: list[Citation] = field(default_factory=list)
    lemma: str | None = None
    lemma_element: Element | None = None
    printed: str | None = None
    lemma_cell: str | None = None
    base: Citation | None = None
    credited: bool = False
    conjectured: bool = False
    repeats_lemma: bool = False
    marks: list[tuple[str, bool]] = field(default_factory=list)
    types: tuple[str, ...] = ()
    unread: list[str] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class _Reading:
    """A lem or rdg. Its attributes include those that it inherits from its groups."""

    element: Element
    is_lemma: bool
    attributes: dict[str, str]
    sigla: list[str]
    text: str
    cell: Cell = None

    def get(self, name: str) -> str:
        return self.attributes.get(name, "")

    @property
    def is_conjecture(self) -> bool:
        return bool(_CONJECTURE.search(self.get("type")))

    @property
    def is_editorial(self) -> bool:
        return "source" in self.attributes or "resp" in self.attributes or self.is_conjecture


class EntryReader:
    """Reads the entries of one file.

    Attributes:
        deest_remarks: The readings "deest" that say that text is lost. In the others it is the verb.
    """

    def __init__(self, root: Element, cited_fn: CitedFn, by_id: Mapping[str, Element]) -> None:
        self._cited_fn, self._by_id = cited_fn, by_id
        self._has_wit_elements = next(root.iter("{*}wit"), None) is not None
        self._with_details = {next(one.iterancestors("{*}app"), None) for one in root.iter("{*}witDetail")}
        self.deest_remarks = _deest_remarks(root)

    def read(self, elements: Sequence[Element], base: str | None = None) -> Entry:
        """Read the apps on one stretch as one. `base` is its running text, if they have double end points."""
        entry = Entry(elements[0])
        readings = [reading for element in elements for reading in self._readings(element, {})]
        lemmas = [reading for reading in readings if reading.is_lemma]
        for lemma in lemmas:
            lemma.text = lemma.text or base or ""
        variants = [reading for reading in readings if not reading.is_lemma]
        if base is not None and not lemmas:
            # The end points take in the punctuation after a word, which the variants leave out.
            plain = (one.text for one in readings if one.text and not _ENDS_IN_REMARK.search(one.text))
            is_punctuated = any(not text[-1].isalnum() for text in plain)
            entry.lemma = base if is_punctuated else re.sub(r"(?<=\w)[\s.,;:!?·∙]+$", "", base)
        entry.printed = lemmas[0].text if lemmas else entry.lemma
        for reading in readings:
            reading.cell = None if reading.element in self.deest_remarks else _cell(reading, entry.printed)
        _tell_apart(readings)

        rest = _reading_of_the_rest(lemmas, variants) if entry.lemma is None else None
        if rest is not None:
            entry.lemma, entry.lemma_element = rest.cell if isinstance(rest.cell, str) else None, rest.element
            entry.credited, entry.conjectured = rest.is_editorial, rest.is_conjecture
        elif lemmas and len(lemmas[0].sigla) == 1:
            entry.base = Citation(lemmas[0].sigla, lemmas[0].cell, lemmas[0].element)
        attested = [one for one in variants if one.sigla]
        printed = lemmas[0].cell if lemmas else entry.lemma
        entry.lemma_cell = printed if isinstance(printed, str) else None
        entry.repeats_lemma = printed is not None and any(one.cell == printed for one in attested)
        entry.unread = [
            "conjecture" if one.is_editorial else "unattested"
            for one in variants
            if not one.sigla and one is not rest and one.cell != printed
        ]
        described = [*elements, *(one for one in attested if one.cell is not None and one.cell != printed)]
        entry.types = _types(described)
        remarked = [element for element in elements if element in self._with_details]
        self._cite(entry, readings, [detail for element in remarked for detail in own(element, "witDetail")])
        return entry

    def _readings(self, holder: Element, inherited: dict[str, str]) -> list[_Reading]:
        found = []
        for element in own(holder, "lem", "rdg", "rdgGrp"):
            name, attributes = local_name(element), inherited | dict(element.items())
            if (
                self._has_wit_elements
                and "wit" not in element.attrib
                and (written := _written_sigla(element))
            ):
                attributes["wit"] = written
            if name == "rdgGrp":
                found += self._readings(element, {x: attributes[x] for x in _INHERITED if x in attributes})
            else:
                sigla, text = self._cited_fn(attributes.get("wit", "")), reading_text(element, self._by_id)
                found.append(_Reading(element, name == "lem", attributes, sigla, text))
        return found

    def _cite(self, entry: Entry, readings: list[_Reading], details: list[Element]) -> None:
        named = list(chain.from_iterable(reading.sigla for reading in readings))
        layers = self._later_hands(readings) if len(set(named)) < len(named) else {}
        for detail in details:
            pointers, kind = targets(detail.get("target")), detail.get("type", "")
            sigla, about = self._cited_fn(detail.get("wit", "")), _named(readings, pointers)
            if _NO_EVIDENCE.fullmatch(kind):
                entry.citations.append(Citation(sigla, None, detail))
            elif kind.startswith("ambig"):
                entry.citations.append(Citation(sigla, _one_of(about), detail))
            elif layer := _layer(kind) or _layer(reading_text(detail, self._by_id)):
                before = next(detail.itersiblings("{*}lem", "{*}rdg", preceding=True), None)
                about = about or [reading for reading in readings if reading.element is before]
                layers |= {(reading, siglum): layer for reading in about for siglum in sigla}
            elif len(about) > 1 and (others := [siglum for siglum in sigla if siglum not in named]):
                entry.citations.append(Citation(others, _one_of(about), detail))
            else:
                entry.unread.append("remark")
        for reading in readings:
            cell, kind, sigla = reading.cell, reading.get("type"), reading.sigla
            if kind.startswith("ambig"):
                names = targets(reading.get("target")) or re.split(r"[/-]", reading.get("n").lstrip("W"))
                cell = _one_of(_named(readings, names))
            hand = reading.attributes.get("hand")
            layer = _layer(kind) or ("p.c." if hand and _CORRECTOR.search(hand) else "")
            if layer or layers:
                states = ((siglum, layer or layers.get((reading, siglum))) for siglum in sigla)
                sigla = [f"{siglum} ({state})" if state else siglum for siglum, state in states]
            entry.citations.append(Citation(sigla, cell, reading.element))
            for mark in own(reading.element, *STARTS, *STOPS) if len(reading.element) else ():
                marked = self._cited_fn(mark.get("wit", "")) or reading.sigla
                entry.marks += [(siglum, local_name(mark) in STARTS) for siglum in marked]

    def _later_hands(self, readings: list[_Reading]) -> dict[tuple[_Reading, str], str]:
        """Of the readings that cite one witness, those that came after its first."""
        citing: dict[str, list[_Reading]] = {}
        for reading in readings:
            for siglum in reading.sigla:
                citing.setdefault(siglum, []).append(reading)
        later: dict[tuple[_Reading, str], str] = {}
        for siglum, several in citing.items():
            if len(several) > 1:
                ranks = self._ranks(several)
                later |= {
                    (one, siglum): "p.c."
                    for one, rank in zip(several, ranks, strict=True)
                    if rank > min(ranks)
                }
        return later

    def _ranks(self, readings: list[_Reading]) -> list[int]:
        """The order of writing: by varSeq, or else by hand. Readings that nothing orders are equal."""
        # Some exporters number an entry's readings with both n and varSeq, which then is no order in time.
        orders = [one.get("varSeq") if one.get("hand") or not one.get("n") else "" for one in readings]
        ranks = [int(order) if order.isdecimal() else 1 for order in orders]
        if len(set(ranks)) > 1:
            return ranks
        hands = [target(one.get("hand")) for one in readings]
        numbered = [re.fullmatch(r"(\D*)(\d{1,9})", hand) for hand in hands]
        ranks = [0 if self._is_first_hand(hand) else 2 if _CORRECTOR.search(hand) else 1 for hand in hands]
        if len(set(ranks)) == 1 and len({match and match[1] for match in numbered}) == 1:
            return [int(match[2]) if match else 0 for match in numbered]
        return ranks

    def _is_first_hand(self, hand: str) -> bool:
        scope = self._by_id[hand].get("scope") if hand in self._by_id else None
        return scope in MAIN_SCOPES if scope else not hand or bool(_FIRST_HAND.search(hand))


def _written_sigla(reading: Element) -> str:
    """The sigla in a wit element inside a reading or after it."""
    after = reading.getnext()
    written = list(own(reading, "wit")) if local_name(reading) != "rdgGrp" else []
    written += [after] if after is not None and local_name(after) == "wit" else []
    return " ".join(text.strip("[]()") for one in written for text in one.itertext())


def _reading_of_the_rest(lemmas: list[_Reading], variants: list[_Reading]) -> _Reading | None:
    """The reading that names no witness because it stands for all that no other names."""
    unnamed = [one for one in variants if not one.sigla and not one.is_editorial]
    if lemmas:
        # Where the lemma is only the base text's, the first reading repeats it, if in another spelling.
        first = variants[:1] if len(lemmas[0].sigla) == 1 else []
        repeats = [
            one
            for one in unnamed
            if (one.text and one.text == lemmas[0].text) or (one in first and one.get("n") == "a")
        ]
        return next((one for one in (*lemmas, *repeats) if not one.sigla), None)
    # A numbered reading may be one that no witness has.
    return next((one for one in unnamed if not {"wit", "n"} & one.attributes.keys()), None)


def _deest_remarks(root: Element) -> set[Element]:
    """The word is the editor's if it is set apart, or stands again and again for words that are unlike it."""
    readings = [
        one for one in root.iter("{*}rdg") if (len(one) or "eest" in (one.text or "")) and _is_deest(one)
    ]
    set_apart = {
        reading
        for reading in readings
        for part in reading.iter()
        if local_name(part) in ("emph", "term")
        or _ITALIC.search(part.get("rend", "") + part.get("style", ""))
    }
    unlike = {
        reading
        for reading in readings
        if all(
            _is_deest(other) or Indel.normalized_similarity(plain_text(other), "deest") < 0.5
            for other in reading.getparent().iterchildren("{*}lem", "{*}rdg")
        )
    }
    return set_apart | unlike if len(unlike) >= _FEWEST_REMARKS else set_apart


def _is_deest(reading: Element) -> bool:
    return "".join(reading.itertext()).strip().lower() == "deest" and reading.get("rend") != VERBATIM


def looks_like_remark(text: str) -> bool:
    """Whether an apparatus would be taken to mean something else by these words, as by "om."."""
    remarks = (_SAYS_OMISSION, _SAYS_LACUNA, _ADDITION)
    return text.lower() == "deest" or any(remark.fullmatch(text) for remark in remarks)


def _named(readings: list[_Reading], names: list[str]) -> list[_Reading]:
    by_name = {name: one for one in readings for name in (one.get("n"), identifier(one.element)) if name}
    return [by_name[name] for name in names if name in by_name]


def _one_of(readings: list[_Reading]) -> Cell:
    return tuple(one.cell for one in readings if isinstance(one.cell, str)) or None


def _types(described: list[Element | _Reading]) -> tuple[str, ...]:
    values = [value for one in described for name in ("type", "cause", "ana") if (value := one.get(name))]
    return tuple(dict.fromkeys(targets(" ".join(values))))


@lru_cache
def _layer(description: str) -> str:
    matches = (name for name, pattern in _LAYERS.items() if pattern.fullmatch(description.lstrip("#")))
    return next(matches, "") if description else ""


@lru_cache
def _says(kind: str, cause: str) -> tuple[bool, bool]:
    """Whether a reading's type and cause say that it is an omission, and that it is no evidence."""
    kinds = targets(f"{kind} {cause}")
    return any(map(_OMITTED.fullmatch, kinds)), any(map(_NO_EVIDENCE.fullmatch, kinds))


def _cell(reading: _Reading, lemma: str | None) -> Cell:
    text, (is_omitted, is_lost) = reading.text, _says(reading.get("type"), reading.get("cause"))
    if reading.get("rend") == VERBATIM:
        return text
    if _SAYS_OMISSION.fullmatch(text) or (is_omitted and _OMITTED.fullmatch(text)):
        return OMISSION
    if is_lost or reading.get("n") in ("zz", "zu") or _SAYS_LACUNA.fullmatch(text):
        return None
    if not text and next(own(reading.element, *STARTS, *STOPS), None) is not None:
        return None
    if lemma is not None and "." in text and (match := _ADDITION.fullmatch(text)):
        words = match["after"] or match["before"]
        return tidy(f"{lemma} {words}" if "add" in (match["lead"], match["trail"]) else f"{words} {lemma}")
    return text


def _tell_apart(readings: list[_Reading]) -> None:
    """Readings that the editor numbers differently are different, even if their text is alike or left out."""
    numbered = [one for one in readings if one.attributes.get("n") and not one.is_lemma]
    textless = len(numbered) > 1 and not any(one.cell for one in readings)
    first: dict[tuple[Cell, Element], str] = {}
    for reading in numbered:
        text, number = reading.cell, reading.get("n")
        key = text, next(reading.element.iterancestors("{*}app"))
        if isinstance(text, str) and (first.setdefault(key, number) != number or textless):
            reading.cell = f"{text} [{number}]".lstrip()
