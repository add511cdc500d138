"""Making a TEI document, in which any text stays text."""

import re
from collections.abc import Iterable
from pathlib import Path

from lxml import etree
from lxml.etree import _Element as Element

from variorum.formats.xml import XML_ID

TEI = "http://www.tei-c.org/ns/1.0"

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Narrower than XML allows, so that every validator agrees.
_SAFE_ID = re.compile(r"[A-Za-zα-ω][A-Za-zα-ω0-9_]*")


def _legal(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)


def add(parent: Element, tag: str, text: str = "", **attributes: str | None) -> Element:
    """A new last child. `id` is xml:id, and empty attributes are left out."""
    child = etree.SubElement(parent, f"{{{TEI}}}{tag}")
    for name, value in attributes.items():
        if value:
            child.set(XML_ID if name == "id" else name, _legal(value))
    child.text = _legal(text) or None
    return child


def add_text(parent: Element, text: str) -> None:
    """Put text after whatever the element holds."""
    last = next(parent.iterchildren(reversed=True), None)
    if last is None:
        parent.text = (parent.text or "") + _legal(text)
    else:
        last.tail = (last.tail or "") + _legal(text)


def identifiers(names: Iterable[str], stem: str) -> list[str]:
    """An xml:id for each of some distinct names: itself if it can be one. Only made ones have a hyphen."""
    return [name if _SAFE_ID.fullmatch(name) else f"{stem}-{number}" for number, name in enumerate(names, 1)]


def new_document(title: str) -> tuple[Element, Element, Element]:
    """The root, and the header's sourceDesc and encodingDesc, which are still empty."""
    root = etree.Element(f"{{{TEI}}}TEI", nsmap={None: TEI})
    header = add(root, "teiHeader")
    description = add(header, "fileDesc")
    add(add(description, "titleStmt"), "title", title)
    add(add(description, "publicationStmt"), "p", "Unpublished. Written by variorum.")
    return root, add(description, "sourceDesc"), add(header, "encodingDesc")


def write_document(root: Element, path: Path) -> None:
    """Only elements without text of their own are indented, so the text is as it was made."""
    path.write_bytes(etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True))
