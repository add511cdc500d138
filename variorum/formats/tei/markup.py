"""What every reader of TEI needs of its attributes and elements."""

import re
from collections.abc import Mapping, Sequence

from lxml.etree import XPath
from lxml.etree import _Element as Element

from variorum.formats.decoding import tidy
from variorum.formats.xml import XML_ID, local_name

AS_WRITTEN = frozenset({"expan", "sic", "orig", "lem"})
AS_EDITED = frozenset({"expan", "corr", "reg", "lem"})
MAIN_SCOPES = ("sole", "major")
CHANGES = ("{*}del", "{*}add", "{*}delSpan", "{*}addSpan", "{*}mod")
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
DOCUMENTS = ("{*}TEI", "{*}TEI.2")
names_stages = XPath("boolean(descendant-or-self::*/@change)")
_WITH_ID = [XPath(f"descendant-or-self::*/@{name}/..") for name in ("id", "xml:id")]


def target(pointer: str | None) -> str:
    """The id that "#A", "A" or "list.xml#A" points to."""
    return pointer.strip().rpartition("#")[2] if pointer else ""


def targets(pointers: str | None) -> list[str]:
    return list(map(target, pointers.split())) if pointers else []


def identifier(element: Element) -> str:
    return element.get(XML_ID) or element.get("id") or ""


def identified(root: Element) -> list[Element]:
    """The elements that have an id."""
    return [element for search in _WITH_ID for element in search(root)]


def elements_by_id(root: Element) -> dict[str, Element]:
    return {identifier(element): element for element in identified(root)}


def plain_text(element: Element) -> str:
    return tidy("".join(element.itertext()))


def is_blank(element: Element) -> bool:
    return not len(element) and not (element.text or "").strip()


def preferred(options: Sequence[Element], tags: frozenset[str]) -> Element:
    """Of the alternatives in a choice that are not empty, the first with one of `tags`, or else the first."""
    return max(
        options, key=lambda one: (local_name(one) == "lem" or not is_blank(one), local_name(one) in tags)
    )


def documents_of(root: Element) -> list[Element]:
    """The TEI elements that hold a text, and not further TEI elements."""
    return [tei for tei in root.iter(*DOCUMENTS) if next(tei.iterchildren(*DOCUMENTS), None) is None]


def glyph_text(glyph: Element, by_id: Mapping[str, Element]) -> str:
    """The letters that the header gives for an empty g, or else its name, so that two glyphs differ."""
    name = target(glyph.get("ref")) or glyph.get("type") or glyph.get("n") or "g"
    mappings = [] if name not in by_id else list(filter(plain_text, by_id[name].iterchildren("{*}mapping")))
    mappings.sort(key=lambda mapping: bool(re.search("pua|codepoint", mapping.get("type", ""), re.I)))
    return plain_text(mappings[0]) if mappings else f"⟨{name}⟩"


def tag_of(element: Element) -> str:
    """The element as a note names it."""
    return f"<{element.prefix}:{local_name(element)}>" if element.prefix else f"<{local_name(element)}>"


def stage_of(element: Element) -> str:
    """The stage of writing that an element names with `change`, or else inherits."""
    for owner in (element, *element.iterancestors()):
        if pointers := owner.get("change"):
            return " ".join(targets(pointers))
    return ""
