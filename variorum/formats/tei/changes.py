"""The walk through a TEI transcription that gathers its text and its deletions and additions."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lxml import etree

from variorum.formats.tei.transcript import Transcript
from variorum.formats.xml import XML_ID, local_name
from variorum.texts.corpus import Action, Document, Mark
from variorum.texts.corpus.drafts import GAP, Draft, Edit

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
CHANGES = ("{*}del", "{*}add", "{*}delSpan", "{*}addSpan", "{*}mod")

_ACTIONS: dict[str, Action] = {"del": "deleted", "delSpan": "deleted", "add": "added", "addSpan": "added"}
_BLOCKS = re.compile(
    r"div\d?|p|ab|l|lg|head|item|list|row|table|sp|speaker|opener|closer|dateline|salute|signed|postscript"
    r"|addrLine|byline|trailer|epigraph|argument|castItem|titlePart|docAuthor|docImprint|figure|u"
    r"|text|front|body|back|sourceDoc|surface|zone"
)
_EDITS = {"del", "add", "subst", "mod", "restore"}
_BREAKS = {"lb", "pb", "cb", "gb"}
_EDITORS_OWN = {
    "teiHeader", "desc", "figDesc", "witDetail", "wit", "index", "interp", "interpGrp", "span", "spanGrp",
    "certainty", "listPerson", "listPlace", "listWit", "listApp", "listTranspose",
}  # fmt: skip
_EDITORS_DIVISIONS = {"apparatus", "commentary", "editorial"}
_FURNITURE = {"fw", "stamp", "metamark"}
_PARATEXT = re.compile("foli|pagin|signat|shelf|archiv|librar|stamp|editorial", re.IGNORECASE)
_PREFERRED = {"expan", "corr", "reg", "lem"}


type Lines = Mapping[etree._Element, int]
"""The source line of each change."""


class _Context(NamedTuple):
    hand: str = ""
    paratext: bool = False
    in_change: bool = False


@dataclass(eq=False)
class _Change:
    """An edit whose marks count pieces of the transcript. A subst is blank until its first del or add."""

    line: int
    hand: str
    paratext: bool
    is_blank: bool = True
    marks: list[Mark] = field(default_factory=list)


class _OpenSpan(NamedTuple):
    element: etree._Element
    change: _Change
    start: int
    action: Action


def read_changes(
    parts: Sequence[etree._Element], document: Document, roles: Mapping[str, str], lines: Lines
) -> Draft:
    """The draft of a transcription. `roles` gives the role of each hand that the header declares."""
    walk = _Walk(roles, lines)
    for part in parts:
        walk.read(part)
    text, offsets, indents = walk.text.finish()
    edits = tuple(
        Edit(
            tuple(
                Mark(offsets[start], offsets[stop], action) for start, stop, action in sorted(change.marks)
            ),
            change.line,
            change.hand,
            roles.get(change.hand, ""),
            change.paratext,
        )
        for change in walk.changes
    )
    if roles and (unknown := sorted({edit.hand for edit in edits} - {"", *roles})):
        walk.notes.append(
            f"the header does not declare the hand {', '.join(unknown)}, so its role is unknown."
        )
    if walk.left_out:
        places = ", ".join(map(str, sorted(set(walk.left_out))))
        walk.notes.append(f"changes inside editors' notes or variant readings were left out (line {places}).")
    return Draft(document._replace(text=text), edits, tuple(walk.notes), indents)


class _Walk:
    def __init__(self, roles: Mapping[str, str], lines: Lines) -> None:
        self.text = Transcript()
        self.changes: list[_Change] = []
        self.notes: list[str] = []
        self.left_out: list[int] = []
        self._roles, self._lines = roles, lines
        self._shifted_hand = ""
        self._asides: list[tuple[etree._Element, _Context]] = []
        self._targets: dict[etree._Element, etree._Element] = {}
        self._spans: dict[etree._Element | None, list[_OpenSpan]] = {}
        self._undone: set[str] = set()
        self._restored: list[tuple[int, int]] = []
        self._last_deletion: tuple[etree._Element | None, _Change | None] = None, None

    def read(self, part: etree._Element) -> None:
        self._targets = _span_targets(part)
        self._undone = {
            _pointer(id) for undo in part.iter("{*}undo") for id in undo.get("target", "").split()
        }
        if part.find(".//{*}include") is not None:
            self.notes.append("XInclude is not followed; give the included files themselves.")
        self._visit(part, _Context(), None)
        while self._spans or self._asides:
            for target in list(self._spans):
                self._close_spans(target)
            self._write_asides()

    def _visit(self, element: etree._Element, context: _Context, group: _Change | None) -> None:
        name = local_name(element)
        if name in _BREAKS:
            self.text.end_line(inside_word=element.get("break") in ("no", "none"))
        elif name in _ACTIONS or name == "mod":
            self._change(element, name, context, group)
        elif name == "subst":
            self._group(element, context, group)
        elif name in ("choice", "app", "rdgGrp"):
            self._choose(element, context)
        elif name == "restore":
            self._restore(element, context, group)
        elif name == "note" or name in _FURNITURE:
            self._aside(element, name, context)
        elif name in _EDITORS_OWN or (name == "div" and element.get("type") in _EDITORS_DIVISIONS):
            self._skip(element)
        elif name == "gap":
            start = self.text.position()
            self.text.write(GAP)
            if group is not None and not any(mark.action == "deleted" for mark in group.marks):
                # In a subst, a gap stands for a del whose text cannot be read.
                group.marks.append(Mark(start, self.text.position(), "deleted"))
        elif name == "handShift":
            self._shifted_hand = _pointer(element.get("new")) or self._shifted_hand
        else:
            self._plain(element, name, context._replace(hand=_pointer(element.get("hand")) or context.hand))
        if element in self._spans:
            self._close_spans(element)

    def _plain(self, element: etree._Element, name: str, context: _Context) -> None:
        if name == "zone" and _PARATEXT.search(element.get("type", "")):
            context = context._replace(paratext=True)
        if _BLOCKS.fullmatch(name):
            self.text.end_paragraph()
            self._content(element, context)
            for span in list(self._spans.get(None, ())):
                if self.text.has_words_since(span.start) or span.element.getparent() is element:
                    self._spans[None].remove(span)
                    self._mark(span.change, span.start, span.action)
            self.text.end_paragraph()
            if not (self.text.in_broken_word or context.in_change or any(self._spans.values())):
                self._write_asides()
        elif name == "line":
            self.text.end_line(inside_word=False)
            self._content(element, context)
            self.text.end_line(inside_word=element.get("break") == "no")
        elif name in ("cell", "space", "stage", "label") or (name == "w" and element.get("join") is None):
            self._content(element, context)
            following = element.getnext()
            if name != "w" or (not element.tail and following is not None and local_name(following) == "w"):
                self.text.space()
        else:
            self._content(element, context)

    def _content(self, element: etree._Element, context: _Context, group: _Change | None = None) -> None:
        """White space that only indents the children is no part of the text."""
        children = list(element)
        indented = bool(children) and _is_indent(element.text) and _is_indent(children[-1].tail)
        if element.text and not indented:
            self.text.write(element.text)
        for child in children:
            self._visit(child, context, group)
            if not child.tail or (indented and child is children[-1]):
                continue
            if _is_indent(child.tail) and _EDITS & {
                local_name(node) for node in (child, child.getnext()) if node is not None
            }:
                self.text.indent()
            else:
                self.text.write(child.tail)

    def _new_change(self, element: etree._Element, context: _Context, group: _Change | None) -> _Change:
        """The change that a del or add belongs to: that of its subst, or a new one."""
        hand = _pointer(element.get("hand"))
        if group is not None and group.is_blank:
            group.line, group.hand, group.is_blank = (
                self._lines.get(element, group.line),
                hand or group.hand,
                False,
            )
        if group is not None and (not hand or group.hand in ("", hand)):
            group.hand = group.hand or hand
            return group
        inherited = group.hand if group else context.hand or self._shifted_hand
        self.changes.append(
            _Change(self._lines.get(element, element.sourceline), hand or inherited, context.paratext)
        )
        return self.changes[-1]

    def _change(self, element: etree._Element, name: str, context: _Context, group: _Change | None) -> None:
        if name == "mod" and next(element.iterdescendants(*CHANGES), None) is not None:
            self._group(element, context, group)
            return
        action = _ACTIONS.get(name) or _action_of_mod(element)
        if action == "deleted" and element.get(XML_ID) in self._undone:
            action = "restored"
        if name.endswith("Span") or (element.get("spanTo") and not element.text and not len(element)):
            self._open_span(element, name, action, context)
            return
        replaced = self._deletion_just_before(element, context) if name == "add" and group is None else None
        change = replaced or self._new_change(element, context, group)
        start, restored = self.text.position(), len(self._restored)
        self._content(element, context._replace(in_change=True))
        if action == "deleted":
            for first, last in self._restored[restored:]:
                change.marks += [Mark(start, first, "deleted"), Mark(first, last, "restored")]
                start = last
            del self._restored[restored:]
            self._last_deletion = (element, change) if group is None else (None, None)
        self._mark(change, start, action)
        if (
            not self.text.has_words_since(change.marks[0].start)
            and element.find(".//{*}metamark") is not None
        ):
            change.paratext |= group is None and replaced is None

    def _mark(self, change: _Change, start: int, action: Action) -> None:
        change.marks.append(Mark(start, self.text.position(), action))

    def _deletion_just_before(self, addition: etree._Element, context: _Context) -> _Change | None:
        """A del and the add next to it, in one hand, are a replacement whether or not a subst says so."""
        deletion, change = self._last_deletion
        if change is None or deletion is None or addition.getprevious() is not deletion:
            return None
        hand = _pointer(addition.get("hand")) or context.hand or self._shifted_hand
        is_bare_mark = not any(
            text.strip() for text in addition.xpath("text()|*[local-name()!='metamark']//text()")
        )
        return (
            change if hand == change.hand and not (deletion.tail or "").strip() and not is_bare_mark else None
        )

    def _group(self, element: etree._Element, context: _Context, outer: _Change | None) -> None:
        """A subst or mod: its dels and adds are one modification."""
        context = context._replace(hand=_pointer(element.get("hand")) or context.hand)
        index = len(self.changes)
        group = outer or self._new_change(element, context, None)
        if local_name(element) == "mod":
            self._content(element, context, group)
        else:
            self._subst_content(element, context, group)
        if outer is None and not group.marks:
            del self.changes[index]

    def _subst_content(self, subst: etree._Element, context: _Context, group: _Change) -> None:
        """White space in a subst is layout, unless it stands on one line between two dels or two adds."""
        if subst.text and subst.text.strip():
            self.text.write(subst.text)
        for child in subst:
            self._visit(child, context, group)
            tail, following = child.tail or "", child.getnext()
            if tail.strip():
                self.text.write(tail)
            elif tail and "\n" not in tail and following is not None and following.tag == child.tag:
                self.text.space()

    def _restore(self, element: etree._Element, context: _Context, group: _Change | None) -> None:
        start, index = self.text.position(), len(self.changes)
        self._content(element, context, group)
        stop = self.text.position()
        covered, undone = start, False
        for change in ([group] if group else []) + self.changes[index:]:
            is_replacement = any(mark.action == "deleted" for mark in change.marks)
            for number, mark in enumerate(list(change.marks)):
                if mark.start >= covered and mark.action == "deleted":
                    change.marks[number], covered, undone = mark._replace(action="restored"), mark.stop, True
                elif mark.start >= covered and is_replacement and change is not group:
                    # To restore the old word is to cancel the one that replaced it.
                    change.marks.append(mark._replace(action="deleted"))
                    covered = mark.stop
        if not undone:
            self._restored.append((start, stop))

    def _open_span(self, element: etree._Element, name: str, action: Action, context: _Context) -> None:
        if action == "marked":
            return
        target = self._targets.get(element)
        if target is None:
            self.notes.append(
                f"the {name} on line {self._lines[element]} has no anchor after it "
                f"({element.get('spanTo') or 'no spanTo'}), so it ends with its paragraph."
            )
        span = _OpenSpan(element, self._new_change(element, context, None), self.text.position(), action)
        self._spans.setdefault(target, []).append(span)

    def _close_spans(self, target: etree._Element | None) -> None:
        for span in self._spans.pop(target, ()):
            self._mark(span.change, span.start, span.action)

    def _choose(self, element: etree._Element, context: _Context) -> None:
        """Read the alternative that records changes, or else the expanded, corrected or preferred one."""

        def rank(option: etree._Element) -> tuple[int, bool]:
            return sum(1 for _ in option.iter(*CHANGES)), local_name(option) in _PREFERRED

        options = [child for child in element if local_name(child) not in ("note", *_BREAKS, *_EDITORS_OWN)]
        chosen = max(options, key=rank, default=None)
        for child in element:
            if child is chosen or child not in options:
                self._visit(child, context, None)
            elif local_name(element) == "choice":
                self._close_spans_within(child)  # It repeats the chosen one's changes.
            else:
                self._skip(child)

    def _aside(self, element: etree._Element, name: str, context: _Context) -> None:
        """Writing beside the text is put after its paragraph, so that it breaks no word or sentence."""
        has_changes = next(element.iter(*CHANGES), None) is not None
        if name == "note":
            responsible = _pointer(element.get("resp"))
            hand = _pointer(element.get("hand")) or (responsible if responsible in self._roles else "")
            kind = element.get("type", "")
            is_authors = "author" in (kind + responsible).lower()
            in_margin = element.get("place", "foot") not in ("foot", "end", "bottom", "inline")
            unclaimed = not responsible and not kind.startswith("edit") and (has_changes or in_margin)
            wanted = bool(hand) or is_authors or unclaimed
            context = context._replace(hand=hand or context.hand, paratext=bool(_PARATEXT.search(kind)))
        else:
            wanted, context = has_changes, context._replace(paratext=True)
        if not wanted:
            self._skip(element)
        elif context.in_change and _fills_its_parent(element):
            self.text.space()
            self._content(element, context)
            self.text.space()
        else:
            self._asides.append(
                (element, context._replace(hand=context.hand or self._shifted_hand, in_change=False))
            )
            self._close_spans_within(element)

    def _write_asides(self) -> None:
        asides, self._asides, hand = self._asides, [], self._shifted_hand
        for element, context in asides:
            self._plain(element, "p", context)
        self._shifted_hand = hand

    def _skip(self, element: etree._Element) -> None:
        self.left_out += [self._lines[change] for change in element.iter(*CHANGES)]
        self._close_spans_within(element)

    def _close_spans_within(self, element: etree._Element) -> None:
        if self._spans:
            for inner in element.iter():
                self._close_spans(inner)


def _span_targets(part: etree._Element) -> dict[etree._Element, etree._Element]:
    """For each element with spanTo, the next element that has the id."""
    targets: dict[etree._Element, etree._Element] = {}
    if part.find(".//*[@spanTo]") is None and part.find(".//*[@to]") is None:
        return targets
    waiting: dict[str, list[etree._Element]] = {}
    for element in part.iter():
        targets.update(dict.fromkeys(waiting.pop(element.get(XML_ID) or element.get("id"), ()), element))
        if pointer := _pointer(element.get("spanTo") or element.get("to")):
            waiting.setdefault(pointer, []).append(element)
    return targets


def _action_of_mod(element: etree._Element) -> Action:
    description = f"{element.get('type', '')} {element.get('rend', '')}".lower()
    if re.search("del|stri[kc]|cancel|eras|cross", description):
        return "deleted"
    return "added" if re.search("add|insert|interlin", description) else "marked"


def _fills_its_parent(element: etree._Element) -> bool:
    parent = element.getparent()
    return len(parent) == 1 and not f"{parent.text or ''}{element.tail or ''}".strip()


def _pointer(value: str | None) -> str:
    return value.strip().rpartition("#")[2] if value else ""


def _is_indent(text: str | None) -> bool:
    return text is not None and "\n" in text and text.isspace()
