"""TEI editions: which part of a file is the text, and what its header says about it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from xml.parsers import expat

from lxml import etree

from variorum.errors import InputError
from variorum.formats.tei.changes import CHANGES, XML_LANG, read_changes
from variorum.formats.xml import XML_ID, local_name, parse_xml
from variorum.texts.corpus import Document
from variorum.texts.corpus.drafts import Draft

_DOCUMENTS = ("{*}TEI", "{*}TEI.2")
_FRAGMENTS = {"text", "body", "div", "sourceDoc", "surfaceGrp", "surface", "zone"}
_LAST_EXACT_LINE = 65_535
_DATES = ("when", "when-iso", "notBefore", "notBefore-iso", "from", "from-iso", "value")


def read_tei_edition(path: Path, name: str) -> Iterator[Draft]:
    """One draft for each TEI document in a file."""
    root = parse_xml(path)
    lines = _source_lines(path, root)
    if local_name(root) in _FRAGMENTS:
        yield read_changes([root], Document(name, language=root.get(XML_LANG, "")), {}, lines)
        return
    documents = [tei for tei in root.iter(*_DOCUMENTS) if next(tei.iterchildren(*_DOCUMENTS), None) is None]
    if not documents:
        raise InputError(f"{path.name} is not TEI: its root is <{local_name(root)}>, with no <TEI> inside.")
    for number, tei in enumerate(documents, 1):
        headers = [
            header for owner in (tei, *tei.iterancestors()) for header in owner.findall("{*}teiHeader")
        ]
        parts, notes = _transcription(tei)
        label = name if len(documents) == 1 else f"{name}#{tei.get(XML_ID) or number}"
        draft = read_changes(parts, _describe(label, parts, headers), _roles(headers), lines)
        yield draft._replace(notes=(*notes, *draft.notes))


def _source_lines(path: Path, root: etree._Element) -> dict[etree._Element, int]:
    """The line of each change. libxml2 only estimates lines past 65,535, so there expat counts them."""
    lines = {change: change.sourceline for change in root.iter(*CHANGES)}
    if max(lines.values(), default=0) >= _LAST_EXACT_LINE:
        parser, starts = expat.ParserCreate(), []
        parser.StartElementHandler = lambda *_: starts.append(parser.CurrentLineNumber)
        with suppress(expat.ExpatError, ValueError):  # An encoding that expat lacks keeps the estimates.
            parser.Parse(path.read_bytes(), True)
            exact = dict(zip(root.iter("{*}*"), starts, strict=True))
            lines.update(
                {change: exact[change] for change, line in lines.items() if line >= _LAST_EXACT_LINE}
            )
    return lines


def _transcription(tei: etree._Element) -> tuple[list[etree._Element], list[str]]:
    """A file may transcribe its source twice, as text and as pages. The one with more changes is read."""

    def richness(parts: list[etree._Element]) -> tuple[int, bool]:
        changes = sum(1 for part in parts for _ in part.iter(*CHANGES))
        return changes, any(text.strip() for part in parts for text in part.itertext())

    options = {name: tei.findall(f"{{*}}{name}") for name in ("text", "sourceDoc")}
    if not options["sourceDoc"]:
        return options["text"], []
    best, other = sorted(options, key=lambda name: richness(options[name]), reverse=True)
    both = richness(options[other])[1]
    return options[best], [f"has both <text> and <sourceDoc>; only <{best}> was read."] if both else []


def _roles(headers: list[etree._Element]) -> dict[str, str]:
    return {
        hand.get(XML_ID) or hand.get("id", ""): hand.get("scribe", "").removeprefix("#")
        for header in reversed(headers)
        for hand in header.iter("{*}handNote", "{*}hand")
    }


def _describe(name: str, parts: list[etree._Element], headers: list[etree._Element]) -> Document:
    def first(*paths: str, attributes: tuple[str, ...] = ()) -> str:
        for path in paths:
            for header in headers:
                for element in header.iterfind(".//{*}" + path.replace("/", "/{*}")):
                    values = [*map(element.get, attributes), " ".join(" ".join(element.itertext()).split())]
                    if value := next(filter(None, values), ""):
                        return value
        return ""

    sent, received = (f"correspAction[@type='{action}']" for action in ("sent", "received"))
    return Document(
        name,
        language=_language(parts, headers),
        author=first(
            f"{sent}/persName", f"{sent}/orgName", f"{sent}/name", "titleStmt/author", "msItem/author"
        ),
        recipient=first(f"{received}/persName", f"{received}/orgName", f"{received}/name"),
        date=first(
            f"{sent}/date", "origDate", "creation/date", "docDate", "sourceDesc/bibl/date", attributes=_DATES
        ),
        title=first("titleStmt/title"),
    )


def _language(parts: list[etree._Element], headers: list[etree._Element]) -> str:
    """The root's xml:lang is left out: it often names the language of the editors, not of the text."""

    def usage(language: etree._Element) -> int:
        return int(share) if (share := language.get("usage", "")).isdecimal() else 0

    tags = [element.get(XML_LANG) for part in parts for element in (*part.findall("{*}body"), part)]
    for header in headers:
        listed = header.findall(".//{*}langUsage/{*}language")
        if len(listed) == 1 or any(map(usage, listed)):
            tags.append(max(listed, key=usage).get("ident"))
        tags += [element.get("mainLang") for element in header.iter("{*}textLang")]
    return next(filter(None, tags), "")
