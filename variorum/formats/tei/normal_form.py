"""Rewriting the many ways to encode a change as del, add and subst, each at its place in the text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from lxml import etree
from lxml.etree import _Element as Element

from variorum.formats.tei.markup import (
    CHANGES,
    elements_by_id,
    glyph_text,
    identified,
    identifier,
    is_blank,
    names_stages,
    stage_of,
    tag_of,
    targets,
)
from variorum.formats.xml import XML_ID, local_name, replace_element

INSERTED = "insertedZone"
"""The tag of a zone that was moved to its anchor."""

_LINKABLE = (*CHANGES, "{*}subst")
_FAUST = {"overw": "subst", "under": "del", "over": "add", "st": "del", "ins": "add"}
_FAUST_TAGS = [f"{{*}}{name}" for name in _FAUST]
CAN_BE_STRUCK = frozenset({"hi", "seg", "span", "w", "s", "line", "l", "lg", "p", "ab", "zone"})
_CAN_BE_STRUCK = [f"{{*}}{name}" for name in CAN_BE_STRUCK]
RECORDS = (*_LINKABLE, *_FAUST_TAGS, *_CAN_BE_STRUCK, "{*}transpose")
"""The tags of all that may record a change."""
_STRUCK = re.compile(r"(line-?through|strike\w*|overstrike|struck|crossed.?out)\b(?!\s*:\s*false)", re.I)
_APPEARANCE = {"rend", "style", "rendition"}
_ANCHORS = ("anchor", "metamark", "ptr", "milestone", "add")
_SIGNS = ("{*}g", "{*}redo", "{*}retrace", "{*}alt", "{*}join", "{*}undo", "{*}metamark")


class Links(NamedTuple):
    """What the markup says by pointing.

    Attributes:
        joined: Groups of elements that record one change.
        transposed: Each transpose, with its passages in their new order.
        undone: Deletions that were taken back.
        unread: Markup that may record a change and gives no modification.
    """

    joined: list[list[Element]]
    transposed: dict[Element, list[Element]]
    undone: set[Element]
    unread: Counter[str]


class _Index:
    """Elements by their ids. Pages that are bound into one file may repeat ids, so the nearest counts."""

    def __init__(self, document: Element) -> None:
        self._document = document

    @cached_property
    def by_id(self) -> dict[str, Element]:
        return elements_by_id(self._document)

    @cached_property
    def _on_page(self) -> dict[tuple[str, Element | None], Element]:
        return {(identifier(element), _page(element)): element for element in identified(self._document)}

    def find(self, source: Element, pointers: str | None) -> list[Element]:
        names = [name for name in targets(pointers) if name in self.by_id]
        return [self._on_page.get((name, _page(source)), self.by_id[name]) for name in names]


def _page(element: Element) -> Element | None:
    return next(element.iterancestors("{*}surface"), None)


def normalise(document: Element, parts: Sequence[Element]) -> Links:
    """Rewrite `parts`, the transcription in `document`."""
    index, links = _Index(document), Links([], {}, set(), Counter())
    for stage in (one for creation in document.iter("{*}creation") for one in creation.iter("{*}change")):
        for element in index.find(stage, stage.get("target")):
            element.set("change", element.get("change") or identifier(stage) or stage.get("n", ""))
    links.joined.extend(index.find(join, join.get("target")) for join in document.iter("{*}substJoin"))
    for transpose in document.iter("{*}transpose"):
        links.transposed[transpose] = [one for ptr in transpose for one in index.find(ptr, ptr.get("target"))]
    for part in parts:
        for element in list(part.iter(*_CAN_BE_STRUCK)):
            if not _APPEARANCE.isdisjoint(element.keys()) and _is_struck(element, index):
                _wrap_in_deletion(element)
        foreign = list(part.iter(*_FAUST_TAGS))
        for element in foreign:
            element.tag = _FAUST[local_name(element)]
            element.attrib.update(
                {key.rpartition("}")[2]: value for key, value in element.items() if key != XML_ID}
            )
        for element in (*foreign, *part.iter("{*}zone")):
            _move_to_anchor(element, index, links)
        if names_stages(part):
            for element in reversed(list(part.iter("{*}add"))):
                _nest_layers(element)
        for element in part.iter(*_LINKABLE):
            if pointers := f"{element.get('next', '')} {element.get('prev', '')}".strip():
                links.joined.append([element, *index.find(element, pointers)])
        for element in part.iter(*_SIGNS):
            _read_sign(element, index, links)
        for namespace in set(part.nsmap.values()) - {etree.QName(part).namespace}:
            links.unread.update(map(tag_of, part.iter(f"{{{namespace}}}*")))
    return links


def _only_child(element: Element | None, name: str) -> Element | None:
    if element is None or len(element) != 1 or f"{element.text or ''}{element[0].tail or ''}".strip():
        return None
    return element[0] if local_name(element[0]) == name else None


def _nest_layers(addition: Element) -> None:
    """Make a later stage that deletes a whole addition, and adds other words, a replacement inside it."""
    outer = addition.getparent()
    if outer is not None and local_name(outer) == "del" and _only_child(outer, "add") is not None:
        if not addition.get("change") or stage_of(outer) == stage_of(addition):
            return
        outer.text, outer[:], addition.tail = addition.text, list(addition), None
        replace_element(outer, "", [addition])
        addition.text, addition[:] = None, [outer]
    deletion, later = _only_child(addition, "del"), addition.getnext()
    if deletion is None or later is None or local_name(later) != "add" or (addition.tail or "").strip():
        return
    if later.get("change") and stage_of(later) == stage_of(deletion) != stage_of(addition):
        addition.tail, deletion.tail, later.tail = later.tail, None, None
        addition.append(later)


def _read_sign(element: Element, index: _Index, links: Links) -> None:
    name, function = local_name(element), element.get("function", "")
    undone = index.find(element, element.get("target")) if name == "undo" else []
    links.undone.update(undone)
    if name == "g":
        if is_blank(element) and (text := glyph_text(element, index.by_id))[0] != "⟨":
            element.text = text
        elif is_blank(element):
            links.unread[tag_of(element)] += 1
    elif name == "metamark":
        if function.startswith("del") or (function.startswith("transpos") and not links.transposed):
            links.unread[f'<metamark function="{function}">'] += 1
    elif not undone or any(local_name(one).startswith("add") for one in undone):
        links.unread[tag_of(element)] += 1


def _is_struck(element: Element, index: _Index) -> bool:
    """Whether the appearance of an element is all that says that it is deleted."""
    pointers = element.get("rendition")
    renditions = (
        [pointers, *(rendition.text for rendition in index.find(element, pointers))] if pointers else []
    )
    appearance = " ".join(filter(None, (element.get("rend"), element.get("style"), *renditions)))
    # The base format of the Deutsches Textarchiv strikes with #s, which its files need not declare.
    if not _STRUCK.search(appearance) and ("#s" not in (pointers or "").split() or "s" in index.by_id):
        return False
    undeleted = element.xpath(".//text()[not(ancestor::*[local-name()='del'])]")
    return any(text.strip() for text in undeleted)


def _wrap_in_deletion(element: Element) -> None:
    if local_name(element) in ("hi", "seg", "span"):
        element.tag = "del"
        return
    deletion = etree.Element("del")
    deletion.sourceline = min(element.sourceline or 0, 65_535)
    deletion.text, deletion[:], element.text = element.text, list(element), None
    element.append(deletion)


def _move_to_anchor(element: Element, index: _Index, links: Links) -> None:
    """Put a margin, or one of the Faust edition's interlinear insertions, where its anchor stands."""
    name = local_name(element)
    anchors = index.find(element, element.get("corresp" if name == "zone" else "at"))
    if (
        not anchors
        or local_name(anchors[0]) not in _ANCHORS
        or element in (anchors[0], *anchors[0].iterancestors())
    ):
        return
    place = anchors[0]
    while (parent := place.getparent()) is not None and (
        local_name(parent) in ("mod", "subst") or (local_name(parent) == "add" and is_caret(parent))
    ):
        place = parent
    if element.getparent() is None or place.getparent() is None:
        return
    if name == "zone":
        element.tag = INSERTED
    links.joined.append([*_replaced_at(place), *_additions_that_open(element)])
    replace_element(element)
    element.tail, place.tail = place.tail, None
    place.addnext(element)


def is_caret(addition: Element) -> bool:
    """Whether an addition has no text but a sign."""
    return not any(text.strip() for text in addition.xpath("text()|*[local-name()!='metamark']//text()"))


def _replaced_at(place: Element) -> list[Element]:
    """The change that holds an anchor, or the deletion that it stands next to."""
    if local_name(place) in ("mod", "subst", "add"):
        return [place]
    before, after = place.getprevious(), place.getnext()
    sides = [(before, None if before is None else before.tail), (after, place.tail)]
    return [
        side
        for side, between in sides
        if side is not None and not (between or "").strip() and local_name(side) in ("del", "mod")
    ][:1]


def _additions_that_open(element: Element) -> Iterator[Element]:
    """The additions with which an element begins, up to its first other text."""
    walk = etree.iterwalk(element, events=("start", "end"))
    for event, node in walk:
        name = local_name(node)
        if event == "start" and name in ("add", "addSpan", "metamark"):
            yield node
            walk.skip_subtree()
        elif ((node.text if event == "start" else node.tail) or "").strip():
            return
