"""Parsing XML without ever opening another file or the network."""

from collections.abc import Sequence
from pathlib import Path

from lxml import etree

from variorum.errors import InputError

XML_ID = "{http://www.w3.org/XML/1998/namespace}id"


class _NoOtherFiles(etree.Resolver):
    """With `collect_ids=False`, lxml opens a DOCTYPE's file despite `load_dtd=False`."""

    def resolve(self, url: str, public_id: str, context: object) -> object:
        return self.resolve_string("", context)


def parse_xml(path: str | Path, data: bytes | None = None) -> etree._Element:
    """The root element, without comments and processing instructions, of the file or of `data` from it.

    Entities that the file itself defines are expanded; an external one is an error.
    """
    parser = etree.XMLParser(
        resolve_entities="internal",
        no_network=True,
        load_dtd=False,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,  # Editions in progress repeat ids, and are still readable.
    )
    parser.resolvers.add(_NoOtherFiles())
    path = Path(path)
    data = path.read_bytes() if data is None else data
    if not data.strip():
        raise InputError(f"{path.name} is empty.")
    try:
        return etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        problem = error.msg.split(", line ")[0]
        if "ENTITY" in parser.error_log[0].type_name:
            problem += " (entities from other files are never loaded)"
        raise InputError(f"{path.name}, line {error.lineno}, is not well-formed XML: {problem}.") from error


def local_name(element: etree._Element) -> str:
    """The tag without its namespace."""
    return element.tag.rpartition("}")[2]


def replace_element(element: etree._Element, text: str = "", others: Sequence[etree._Element] = ()) -> None:
    """Put `text` and then `others` where an element stands. lxml alone would drop the text after it."""
    parent, previous = element.getparent(), element.getprevious()
    if others:
        others[-1].tail = (others[-1].tail or "") + (element.tail or "")
    else:
        text += element.tail or ""
    if previous is None:
        parent.text = (parent.text or "") + text
    else:
        previous.tail = (previous.tail or "") + text
    element.tail = None
    for other in others:
        element.addprevious(other)
    parent.remove(element)
