"""Which elements of a transcription are its text, which stand beside it, and which are the editors' own."""

import re
from collections.abc import Collection

from lxml.etree import _Element as Element

from variorum.formats.tei.markup import CHANGES, target
from variorum.formats.xml import local_name
from variorum.texts.corpus import Action

BLOCKS = {
    "div", *(f"div{depth}" for depth in range(10)), "p", "ab", "l", "lg", "head", "item", "list", "row",
    "table", "sp", "speaker", "opener", "closer", "dateline", "salute", "signed", "postscript", "addrLine",
    "byline", "trailer", "epigraph", "argument", "castItem", "titlePart", "docAuthor", "docImprint", "figure",
    "u", "text", "front", "body", "back", "sourceDoc", "surface", "zone",
}  # fmt: skip
BREAKS = {"lb", "pb", "cb", "gb"}
FURNITURE = {"fw", "stamp", "metamark"}
PARATEXT = re.compile("foli|pagin|signat|shelf|archiv|librar|stamp|editorial", re.IGNORECASE)
EDITORS_OWN = {
    "teiHeader", "desc", "figDesc", "witDetail", "wit", "index", "interp", "interpGrp", "span", "spanGrp",
    "certainty", "listPerson", "listPlace", "listOrg", "listEvent", "listObject", "listNym", "listRelation",
    "listWit", "listApp", "listTranspose",
}  # fmt: skip

_ACTIONS: dict[str, Action] = {"del": "deleted", "delSpan": "deleted", "add": "added", "addSpan": "added"}
_EDITORS_DIVISIONS = {"apparatus", "commentary", "editorial"}
_INDEX = re.compile("ind(ex|ic)|regist|bibliogr|glossar|notes|comment|editor|ography", re.IGNORECASE)


def has_changes(element: Element) -> bool:
    return next(element.iter(*CHANGES), None) is not None


def is_editors(element: Element, name: str) -> bool:
    if name in EDITORS_OWN or (name == "div" and element.get("type") in _EDITORS_DIVISIONS):
        return True
    if name not in ("div", "list", "listBibl") or next(element.iterancestors("{*}back"), None) is None:
        return False
    return _is_index(element) and not has_changes(element)


def _is_index(element: Element) -> bool:
    """In back, a list of entries, a division whose type says that it is one, or one that holds only such."""
    name = local_name(element)
    if name in ("list", "listBibl") or name in EDITORS_OWN or _INDEX.search(element.get("type", "")):
        return True
    content = [child for child in element if local_name(child) != "head"]
    return name == "div" and bool(content) and all(map(_is_index, content))


def hand_of_note(note: Element, hands: Collection[str]) -> str | None:
    """The hand of a note on the page, which may be empty; None for one of the editors' notes."""
    responsible, kind = target(note.get("resp")), note.get("type", "")
    hand = target(note.get("hand")) or (responsible if responsible in hands else "")
    if hand or "author" in (kind + responsible).lower():
        return hand
    in_margin = note.get("place", "foot") not in ("foot", "end", "bottom", "inline")
    return (
        "" if not responsible and not kind.startswith("edit") and (in_margin or has_changes(note)) else None
    )


def action_of(element: Element, name: str) -> Action:
    if name in _ACTIONS:
        return _ACTIONS[name]
    description = f"{element.get('type', '')} {element.get('rend', '')}".lower()
    if re.search("del|stri[kc]|cancel|eras|cross", description):
        return "deleted"
    return "added" if re.search("add|insert|interlin", description) else "marked"


def alternatives(choice: Element) -> list[Element]:
    return [
        one
        for one in choice
        if (name := local_name(one)) not in ("note", *BREAKS) and name not in EDITORS_OWN
    ]


def most_changed(options: list[Element]) -> list[Element]:
    counts = [sum(1 for _ in option.iter(*CHANGES)) for option in options]
    return [option for option, count in zip(options, counts, strict=True) if count == max(counts)]
