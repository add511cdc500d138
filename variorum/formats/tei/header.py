"""What a TEI header says of its text: who wrote it, when, in what language and in which hands."""

from collections import ChainMap
from collections.abc import Iterator, Sequence

from lxml.etree import _Element as Element

from variorum.formats.tei.markup import (
    MAIN_SCOPES,
    XML_LANG,
    elements_by_id,
    identifier,
    plain_text,
    target,
    targets,
)
from variorum.formats.xml import local_name
from variorum.texts.corpus import Document
from variorum.texts.corpus.hands import Hand

_NAMES = ("{*}persName", "{*}name")
_FIRST_STEPS = [
    f"{{*}}{name}"
    for name in ("correspAction", "origDate", "creation", "docDate", "sourceDesc", "titleStmt", "msItem")
]


def headers_of(tei: Element) -> list[Element]:
    """A document's own header, and then those of the corpora that hold it."""
    return [header for owner in (tei, *tei.iterancestors()) for header in owner.findall("{*}teiHeader")]


def _spaced_text(element: Element) -> str:
    return " ".join(" ".join(element.itertext()).split())


def _date(element: Element) -> str:
    """A day, a year, or a range as ISO 8601 writes it: 1856/1860, or 1856/.. with an open end."""

    def first(*names: str) -> str:
        return next(filter(None, (element.get(name + form) for name in names for form in ("", "-iso"))), "")

    start, end = first("notBefore", "from"), first("notAfter", "to")
    span = start if start == end else f"{start or '..'}/{end or '..'}"
    return first("when") or span or first("value") or _spaced_text(element)


def describe(name: str, parts: Sequence[Element], headers: Sequence[Element]) -> Document:
    # One look for the first step of every path saves a search for most of them.
    present = tuple({local_name(element) for header in headers for element in header.iter(*_FIRST_STEPS)})

    def found(*paths: str) -> Iterator[Element]:
        for path in paths:
            for header in headers if path.startswith(present) else ():
                yield from header.iterfind(".//{*}" + path.replace("/", "/{*}"))

    def first(*paths: str) -> str:
        return next(filter(None, map(_spaced_text, found(*paths))), "")

    sent, received = (f"correspAction[@type='{action}']" for action in ("sent", "received"))
    dates = found(f"{sent}/date", "origDate", "creation/date", "docDate", "sourceDesc/bibl/date")
    return Document(
        name,
        language=_language(parts, headers),
        author=first(
            f"{sent}/persName", f"{sent}/orgName", f"{sent}/name", "titleStmt/author", "msItem/author"
        ),
        recipient=first(f"{received}/persName", f"{received}/orgName", f"{received}/name"),
        date=next(filter(None, map(_date, dates)), ""),
        title=first("titleStmt/title"),
    )


def _language(parts: Sequence[Element], headers: Sequence[Element]) -> str:
    """The root's xml:lang is left out: it often names the language of the editors, not of the text."""

    def usage(language: Element) -> int:
        return int(share) if (share := language.get("usage", "")).isdecimal() else 0

    tags = [element.get(XML_LANG) for part in parts for element in (*part.findall("{*}body"), part)]
    for header in headers:
        listed = header.findall(".//{*}langUsage/{*}language")
        if len(listed) == 1 or any(map(usage, listed)):
            tags.append(max(listed, key=usage).get("ident"))
        tags += [element.get("mainLang") for element in header.iter("{*}textLang")]
    return next(filter(None, tags), "")


def _hand_notes(headers: Sequence[Element]) -> dict[str, Element]:
    return {
        identifier(note): note
        for header in reversed(headers)
        for note in header.iter("{*}handNote", "{*}hand")
    }


def main_hand(headers: Sequence[Element]) -> str:
    """The hand of whatever names no other: the one whose scope is sole or major, if there is just one."""
    main = [key for key, note in _hand_notes(headers).items() if note.get("scope") in MAIN_SCOPES]
    return main[0] if len(main) == 1 else ""


def declared_hands(
    headers: Sequence[Element], document: Document, persons: dict[str, Element]
) -> dict[str, Hand]:
    """`persons` are those that the file describes, by their ids."""
    notes = _hand_notes(headers)
    if not notes:
        return {}
    by_id = ChainMap(*map(elements_by_id, headers), persons)
    shelf = [plain_text(one) for header in headers for one in header.iter("{*}msIdentifier")]
    manuscript = (*shelf, document.author, document.recipient, document.date)
    names = (name for header in headers for name in header.iter(*_NAMES))
    mentions = {target(name.get("ref") or name.get("key")): name for name in names}
    hands = {}
    for key, note in notes.items():
        role = note.get("scribe", "").removeprefix("#")
        person = " ".join(targets(note.get("scribeRef"))) or (role if role in by_id else "")
        if person:
            name = _name(by_id[person]) if person in by_id and person not in notes else ""
        else:
            name = _name_in(note, role, document)
        description = (*sorted(map(str, note.items())), plain_text(note), *manuscript)
        mention = _spaced_text(mentions[person]) if person and person in mentions else ""
        hands[key] = Hand(role, person, name, mention, description)
    return hands


def _name(person: Element) -> str:
    name = next(person.iter(*_NAMES), person if local_name(person) in ("author", "editor") else None)
    return "" if name is None else _spaced_text(name)


def _name_in(note: Element, scribe: str, document: Document) -> str:
    """`scribe` is a person's name or, in lower case, a role."""
    by_role = {"author": document.author, "addressee": document.recipient, "recipient": document.recipient}
    if scribe.lower() in by_role:
        return by_role[scribe.lower()]
    if scribe:
        return scribe.replace("_", " ") if scribe[0].isupper() and scribe != "Unknown" else ""
    names = set(map(_spaced_text, note.iter(*_NAMES)))
    return names.pop() if len(names) == 1 else ""
