"""The words of a reading in a TEI apparatus, and of the running text round the entries."""

import re
from collections.abc import Iterator, Mapping

from lxml.etree import _Element as Element

from variorum.formats.decoding import tidy
from variorum.formats.xml import XML_ID, local_name

GAP = "[…]"
STARTS = ("witStart", "lacunaEnd")
STOPS = ("witEnd", "lacunaStart")

_NOT_TEXT = {"teiHeader", "front", "back", "listApp", "listWit", "note", "noteGrp", "wit", "witDetail"}
_NOT_TEXT |= {"fw", "desc", "figDesc", "certainty", "metamark", "del", "am"}
_SPACED = {"w", "l", "lg", "p", "ab", "div", "head", "label", "speaker", "item", "cell", "lb", "pb", "cb"}
_EDITORIAL = {"corr", "reg", "abbr"}
_JOIN = "\0"
_JOINED = re.compile(rf"\s*{_JOIN}\s*")


def target(pointer: str) -> str:
    """The id that "#A", "A" or "list.xml#A" points to."""
    return pointer.rpartition("#")[2]


def identifier(element: Element) -> str:
    return element.get(XML_ID) or element.get("id") or ""


def own(element: Element, *tags: str) -> Iterator[Element]:
    """The descendants with these tags that are not inside a nested entry."""
    for child in element:
        if local_name(child) in tags:
            yield child
        elif len(child) and local_name(child) not in ("app", "note"):
            yield from own(child, *tags)


def _is_text(element: Element, name: str) -> bool:
    if name in _NOT_TEXT or "display:none" in element.get("rend", ""):
        return False
    parent = element.getparent()
    if parent is None or local_name(parent) != "choice":
        return True
    return element is next((child for child in parent if local_name(child) not in _EDITORIAL), parent[0])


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


def _pieces(element: Element, by_id: Mapping[str, Element]) -> Iterator[str]:
    original = by_id.get(target(element.get("copyOf") or element.get("sameAs") or ""))
    if original is not None and not len(element) and not element.text:
        yield from _pieces(original, {})  # With no ids, so that copies of copies cannot loop.
    yield element.text or ""
    for child in element:
        name = local_name(child)
        if name == "app":
            if readings := sorted(own(child, "lem", "rdg"), key=local_name):
                yield from _pieces(readings[0], by_id)
        elif name == "gap":
            # In a subst, a gap stands for what was struck out.
            is_loss = local_name(element) != "subst" and not child.get("reason", "").lower().startswith("om")
            yield GAP if is_loss else ""
        elif _is_text(child, name):
            yield from (_edge(child, name), *_pieces(child, by_id), _edge(child, name))
        yield child.tail or ""


class RunningText:
    """The text outside the entries, and the stretch of it that each element covers.

    Attributes:
        places: For each entry, each mark of a lacuna and each element with an id, its start and stop.
    """

    def __init__(self, root: Element) -> None:
        self._pieces: list[str] = []
        self.places: dict[Element, tuple[int, int]] = {}
        self._walk(root, True)

    def _walk(self, element: Element, is_text: bool) -> None:
        name, start = local_name(element), len(self._pieces)
        is_text = is_text and name != "app" and _is_text(element, name)
        if is_text:
            self._pieces += [_edge(element, name), element.text or ""]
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

    def lemma_span(self, entry: Element, by_id: Mapping[str, Element]) -> tuple[int, int] | None:
        """What an entry with double end points covers. It stands itself at the end that it does not name."""
        first, last = (self.places.get(by_id.get(target(entry.get(end, "")))) for end in ("from", "to"))
        if first is None and last is None:
            return None
        here = self.places[entry]
        if last is None and first is not None and first[1] <= here[0] and self.between(*first):
            return first  # It points to a whole line or word that lies elsewhere.
        return (first or here)[0], (last or here)[1]
