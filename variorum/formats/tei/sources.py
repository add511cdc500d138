"""TEI files with all that they include, and the part of each document that is its text."""

import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

from lxml import etree
from lxml.etree import _Element as Element

from variorum.errors import InputError
from variorum.formats.tei.markup import CHANGES, XML_LANG, documents_of, elements_by_id, identifier, targets
from variorum.formats.tei.normal_form import CAN_BE_STRUCK, RECORDS
from variorum.formats.xinclude import follow_includes
from variorum.formats.xml import XML_ID, local_name, parse_xml

_FRAGMENTS = {"text", "body", "div", "sourceDoc", "surfaceGrp", "surface", "zone"}
_LAST_EXACT_LINE = 65_535
_XINCLUDE = (b"XInclude", "XInclude".encode("utf-16-le")[:-1])
_POINTERS = etree.XPath(".//@spanTo|.//@next|.//@prev|.//*[local-name()='zone']/@corresp")


class Place(NamedTuple):
    """Where an element was read. `file` is empty for the document's own."""

    line: int
    file: str = ""
    pointer: str = ""


@dataclass
class TeiFile:
    """A parsed file with all that it includes, or several pages that point into each other.

    Attributes:
        sources: The file of each element that came from another one.
        far_lines: The line of each element that lies beyond those which libxml2 counts.
        pointers: For each element that may record a change, what follows the # in a link to it.
    """

    path: Path
    root: Element
    sources: dict[Element, Path]
    far_lines: dict[Element, int]
    notes: list[str]
    pointers: dict[Element, str]

    @property
    def is_fragment(self) -> bool:
        return local_name(self.root) in _FRAGMENTS

    def documents(self) -> list[Element]:
        if documents := [self.root] if self.is_fragment else documents_of(self.root):
            return documents
        raise InputError(
            f"{self.path.name} is not TEI: its root is <{local_name(self.root)}>, with no <TEI> inside."
        )

    def place(self, element: Element) -> Place:
        line = self.far_lines.get(element, element.sourceline or 0)
        # An element that was struck through as a whole has been given a del of its own.
        pointer = self.pointers.get(element) or self.pointers.get(element.getparent(), "")
        for owner in (element, *element.iterancestors()) if self.sources else ():
            if owner in self.sources:
                file = Path(os.path.relpath(self.sources[owner], self.path.parent.resolve()))
                return Place(line, file.as_posix(), pointer)
        return Place(line, "", pointer)

    def runs_into(self, page: "TeiFile") -> bool:
        """Whether both are pages without a header, and a change or a margin crosses from one to the other."""
        if not (self.is_fragment and page.is_fragment):
            return False
        last = self.root[-1] if self.root.tag == "surfaceGrp" and len(self.root) else self.root
        ids = [elements_by_id(root).keys() for root in (last, page.root)]
        wanted = [set(targets(" ".join(_POINTERS(root)))) for root in (last, page.root)]
        return bool((wanted[0] - ids[0]) & ids[1] or (wanted[1] - ids[1]) & ids[0])

    def bind(self, page: "TeiFile") -> None:
        """Make `page` part of this document."""
        if self.root.tag != "surfaceGrp":
            first, self.root = self.root, etree.Element("surfaceGrp", {XML_LANG: self.root.get(XML_LANG, "")})
            self.root.append(first)
        self.root.append(page.root)
        self.sources |= {page.root: page.path.resolve()} | page.sources
        self.far_lines |= page.far_lines
        self.pointers |= page.pointers
        self.notes += [*page.notes, f"{page.path.name} is read with it, since a change runs on to that page."]


def load_tei(path: Path, folder: Path | None = None, root: Element | None = None) -> TeiFile:
    """Only files within `folder`, by default the file's own, may be included. `root` saves parsing."""
    root = parse_xml(path) if root is None else root
    far_lines = _far_lines(path, root)
    sources, _, notes = follow_includes(root, path, folder)
    return TeiFile(path, root, sources, far_lines, notes, _pointers(root, sources))


def _pointers(root: Element, sources: dict[Element, Path]) -> dict[Element, str]:
    """Its xml:id, or else its number among its like in its own file, taken before anything is rewritten."""
    pointers = {}
    counts: Counter[tuple[Element | None, str]] = Counter()
    for element in root.iter(*RECORDS):
        owner = (
            next(filter(sources.__contains__, (element, *element.iterancestors())), None) if sources else None
        )
        name = local_name(element)
        counts[owner, name] += 1
        if own := element.get(XML_ID):
            pointers[element] = own
        elif element.attrib or name not in CAN_BE_STRUCK:
            # A part of a file is included by its id.
            part = owner is not None and identifier(owner)
            scope = f"//*[@*[local-name()='id']='{part}']/descendant-or-self::*" if part else "//*"
            pointers[element] = f"xpath(({scope}[local-name()='{name}'])[{counts[owner, name]}])"
    return pointers


def included_files(path: Path, folder: Path | None = None) -> set[Path]:
    """The files that a file includes. None, if it cannot be read."""
    with suppress(InputError, OSError):
        if any(map(path.read_bytes().__contains__, _XINCLUDE)):
            return follow_includes(parse_xml(path), path, folder).files
    return set()


def _far_lines(path: Path, root: Element) -> dict[Element, int]:
    """libxml2 only estimates lines past 65,535, so there expat counts them."""
    last = root
    while len(last):
        last = last[-1]
    if last.sourceline >= _LAST_EXACT_LINE:
        parser, starts = expat.ParserCreate(), []
        parser.StartElementHandler = lambda *_: starts.append(parser.CurrentLineNumber)
        with suppress(expat.ExpatError, ValueError):  # An encoding that expat lacks keeps the estimates.
            parser.Parse(path.read_bytes(), True)
            pairs = zip(root.iter("{*}*"), starts, strict=True)
            return {element: line for element, line in pairs if line >= _LAST_EXACT_LINE}
    return {}


def transcription_of(tei: Element) -> tuple[list[Element], list[str]]:
    """A file may transcribe its source twice, as text and as pages. The one with more changes is read."""

    def richness(parts: list[Element]) -> tuple[int, bool]:
        changes = sum(1 for part in parts for _ in part.iter(*CHANGES))
        return changes, any(text.strip() for part in parts for text in part.itertext())

    if local_name(tei) in _FRAGMENTS:
        return [tei], []
    options = {name: tei.findall(f"{{*}}{name}") for name in ("text", "sourceDoc")}
    if not options["sourceDoc"]:
        return options["text"], []
    best, other = sorted(options, key=lambda name: richness(options[name]), reverse=True)
    both = richness(options[other])[1]
    return options[best], [f"has both <text> and <sourceDoc>; only <{best}> was read."] if both else []
