"""The words of a reading in a TEI apparatus, and of the running text round the entries."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import accumulate, batched

from lxml.etree import _Element as Element

from variorum.formats.decoding import tidy
from variorum.formats.tei.markup import (
    AS_WRITTEN,
    glyph_text,
    identifier,
    is_blank,
    preferred,
    tag_of,
    target,
)
from variorum.formats.xml import local_name
from variorum.texts.wording import GAP

STARTS = ("witStart", "lacunaEnd")
STOPS = ("witEnd", "lacunaStart")

_NOT_TEXT = {"teiHeader", "front", "back", "listApp", "listWit", "note", "noteGrp", "wit", "witDetail"}
_NOT_TEXT |= {"fw", "desc", "figDesc", "certainty", "metamark", "del", "am"}
_SPACED = {"w", "l", "lg", "p", "ab", "div", "head", "label", "speaker", "item", "cell", "lb", "pb", "cb"}
_LOSSES = {"unclear", "damage"}
_REMARKS = {"note", "noteGrp", "del", "metamark", "fw"}
_READ_WHEN_EMPTY = {"lem", "rdg", "witDetail", "gap", "g", "anchor", "hi", "milestone", *STARTS, *STOPS}
_READ_WHEN_EMPTY |= _SPACED | _LOSSES
_JOIN = "\0"
_JOINED = re.compile(rf"\s*{_JOIN}\s*")


def own(element: Element, *tags: str) -> Iterator[Element]:
    """The descendants with these tags that are not inside a nested entry."""
    for child in element:
        if (name := local_name(child)) in tags:
            yield child
        elif len(child) and name not in ("app", "note"):
            yield from own(child, *tags)


def _is_text(element: Element, name: str) -> bool:
    if name in _NOT_TEXT or "display:none" in element.get("rend", ""):
        return False
    parent = element.getparent()
    if parent is None or local_name(parent) != "choice":
        return True
    return element is preferred(list(parent), AS_WRITTEN)


def _edge(element: Element, name: str) -> str:
    return _JOIN if element.get("break") == "no" else " " if name in _SPACED else ""


def _finish(text: str) -> str:
    return tidy(_JOINED.sub("", text) if _JOIN in text else text)


def reading_text(element: Element, by_id: Mapping[str, Element]) -> str:
    """What the witness has, as corrected, with abbreviations expanded. A nested entry gives its lemma."""
    if not len(element) and (element.text or not (element.get("copyOf") or element.get("sameAs"))):
        return tidy(element.text or "")
    text = _finish("".join(_pieces(element, by_id)))
    struck = (piece for deletion in own(element, "del") for piece in _pieces(deletion, by_id))
    return text or _finish("".join(struck))


def num_letters(text: str) -> int:
    return len(tidy(text).replace(" ", "").replace(_JOIN, ""))


def nested_extents(reading: Element, by_id: Mapping[str, Element]) -> list[tuple[Element, int, int]]:
    """Each entry in a reading, with the letters of the reading's text at which it starts and stops."""
    counts, edges = [0], []
    for piece in _pieces(reading, by_id, lambda entry: edges.append((entry, counts[-1]))):
        counts.append(counts[-1] + num_letters(piece))
    return [(entry, start, stop) for (entry, start), (_, stop) in batched(edges, 2, strict=True)]


def _pieces(
    element: Element, by_id: Mapping[str, Element], edge_fn: Callable[[Element], None] = lambda _: None
) -> Iterator[str]:
    """`edge_fn` is called at both ends of each entry that the element itself holds."""
    original = by_id.get(target(element.get("copyOf") or element.get("sameAs") or ""))
    if original is not None and not len(element) and not element.text:
        yield from _pieces(original, {})  # With no ids, so that copies of copies cannot loop.
    yield element.text or ""
    for child in element:
        name = local_name(child)
        if name == "app":
            edge_fn(child)
            if readings := sorted(own(child, "lem", "rdg"), key=local_name):
                yield from _pieces(readings[0], by_id)
            edge_fn(child)
        elif name == "gap":
            # In a subst, a gap stands for what was struck out.
            is_loss = local_name(element) != "subst" and not child.get("reason", "").lower().startswith("om")
            yield GAP if is_loss else ""
        elif name == "g" and is_blank(child):
            yield glyph_text(child, by_id)
        elif name in _LOSSES and is_blank(child):
            yield GAP
        elif _is_text(child, name):
            yield _edge(child, name)
            yield from _pieces(child, by_id, edge_fn)
            yield _edge(child, name)
        yield child.tail or ""


class RunningText:
    """The text outside the entries, and the stretch of it that each element covers.

    Attributes:
        places: For each entry, each mark of a lacuna and each element with an id, its start and stop.
    """

    def __init__(self, root: Element, by_id: Mapping[str, Element]) -> None:
        self._by_id = by_id
        self._pieces: list[str] = []
        self.places: dict[Element, tuple[int, int]] = {}
        self._walk(root, True)

    def _walk(self, element: Element, is_text: bool) -> None:
        name, start = local_name(element), len(self._pieces)
        is_text = is_text and name != "app" and _is_text(element, name)
        if is_text:
            is_glyph = name == "g" and is_blank(element)
            self._pieces += [
                _edge(element, name),
                glyph_text(element, self._by_id) if is_glyph else element.text or "",
            ]
        for child in element if name not in ("app", "teiHeader", "egXML") else ():
            self._walk(child, is_text)
            if is_text and child.tail:
                self._pieces.append(child.tail)
        if is_text:
            self._pieces.append(_edge(element, name))
        if name in ("app", *STARTS, *STOPS) or identifier(element):
            self.places[element] = (start, len(self._pieces))

    def between(self, start: int, stop: int | None) -> str:
        return _finish("".join(self._pieces[start:stop]))

    @cached_property
    def _letters_before(self) -> list[int]:
        return list(accumulate(map(num_letters, self._pieces), initial=0))

    def extent(self, start: int, stop: int) -> tuple[int, int]:
        """A stretch counted in letters, so that anchors with only spaces or tags between them are one."""
        return self._letters_before[start], self._letters_before[stop]

    def lemma_span(self, entry: Element) -> tuple[int, int] | None:
        """What an entry with double end points covers. It stands itself at the end that it does not name.

        Raises KeyError if an end points to no element. Plain numbers count words, and point to nothing.
        """
        if entry.get("from") is None and entry.get("to") is None:
            return None
        first, last = (
            self.places[self._by_id[target(pointer)]] if pointer and not pointer[0].isdigit() else None
            for pointer in (entry.get("from"), entry.get("to"))
        )
        if first is None and last is None:
            return None
        here = self.places[entry]
        if last is None and first is not None and first[1] <= here[0] and self.between(*first):
            return first  # It points to a whole line or word that lies elsewhere.
        return (first or here)[0], (last or here)[1]


def unread_markup(entries: Iterable[Element]) -> Counter[str]:
    """What stands in the entries and gives no reading: remarks, struck words and empty marks."""
    unread: Counter[str] = Counter()
    waiting = list(entries)
    while waiting:
        for element in waiting.pop():
            name = local_name(element)
            if name in _REMARKS or (
                name not in _READ_WHEN_EMPTY and is_blank(element) and not element.get("copyOf")
            ):
                unread[tag_of(element)] += 1
            elif len(element) and name not in ("app", "witDetail"):
                waiting.append(element)
    return unread
