"""The walk through a TEI transcription that gathers its text and its deletions and additions."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import zip_longest
from typing import NamedTuple

from lxml.etree import _Element as Element

from variorum.formats.tei import roles
from variorum.formats.tei.edits import Change, Changes, PlaceFn
from variorum.formats.tei.markup import (
    AS_EDITED,
    CHANGES,
    identifier,
    names_stages,
    preferred,
    tag_of,
    target,
)
from variorum.formats.tei.normal_form import INSERTED, Links, is_caret, normalise
from variorum.formats.tei.transcript import Transcript
from variorum.formats.xml import local_name
from variorum.texts.corpus import Action, Document, Mark
from variorum.texts.corpus.corpus import Aside
from variorum.texts.corpus.drafts import Draft
from variorum.texts.wording import GAP

_CHANGES = {"del", "add", "delSpan", "addSpan", "mod"}
_EDITS = {"del", "add", "subst", "mod", "restore"}


class _Context(NamedTuple):
    hand: str = ""
    paratext: bool = False
    in_change: bool = False

    def inside(self, element: Element) -> "_Context":
        return self._replace(hand=target(hand)) if (hand := element.get("hand")) else self


class _OpenSpan(NamedTuple):
    element: Element
    change: Change
    start: int
    action: Action


def read_changes(
    tei: Element,
    parts: Sequence[Element],
    document: Document,
    *,
    hands: Collection[str],
    main_hand: str,
    place_fn: PlaceFn,
) -> Draft:
    """The draft of the `parts` of `tei` that hold its transcription. They are rewritten on the way.

    Args:
        hands: The ids that the header declares.
        main_hand: That of a change which neither names nor inherits one.
    """
    links = normalise(tei, parts)
    changes = Changes(has_stages=names_stages(tei))
    walk = _Walk(changes, links, hands, main_hand, place_fn)
    for part in parts:
        walk.read(part)
    changes.join(links.joined)
    for transpose, passages in links.transposed.items():
        if not changes.transpose(transpose, [walk.extents[one] for one in passages], main_hand):
            links.unread[tag_of(transpose)] += 1
    text, offsets, doubts = walk.text.finish()
    if walk.lost_lines:
        places = ", ".join(map(str, sorted(set(walk.lost_lines))))
        walk.notes.append(f"changes inside editors' notes or variant readings were left out (line {places}).")
    edits = tuple(changes.edits(offsets, place_fn))
    asides = (x._replace(start=offsets[x.start], stop=offsets[x.stop]) for x in walk.asides)
    return Draft(
        document._replace(text=text, asides=tuple(x for x in asides if text[x.start : x.stop].strip())),
        edits,
        tuple(walk.notes),
        doubts,
        left_out=walk.left_out,
        unread=links.unread,
    )


class _Walk:
    """Writes the text element by element, and marks each change in it.

    Attributes:
        extents: Where each passage of a transposition starts and stops.
        asides: Where the notes on the page were put.
        left_out: How many elements with text were skipped, by tag.
        lost_lines: The lines of the changes inside those.
    """

    def __init__(
        self, changes: Changes, links: Links, hands: Collection[str], main_hand: str, place_fn: PlaceFn
    ) -> None:
        self.text = Transcript()
        self.notes: list[str] = []
        self.extents = {passage: (0, 0) for passages in links.transposed.values() for passage in passages}
        self.asides: list[Aside] = []
        self.left_out: Counter[str] = Counter()
        self.lost_lines: list[int] = []
        self._changes, self._undone, self._hands, self._place_fn = changes, links.undone, hands, place_fn
        self._current_hand = main_hand
        self._asides: list[tuple[Element, _Context]] = []
        self._targets: dict[Element, Element] = {}
        self._spans: dict[Element | None, list[_OpenSpan]] = {}
        self._restored: list[tuple[int, int]] = []
        self._last_deletion: tuple[Element | None, Change | None] = None, None

    def read(self, part: Element) -> None:
        self._targets = _span_targets(part)
        self._visit(part, _Context(), None)
        while self._spans or self._asides:
            for end in list(self._spans):
                self._close_spans(end)
            self._write_asides()

    def _visit(self, element: Element, context: _Context, group: Change | None) -> None:
        name = local_name(element)
        first = self.text.position() if self.extents and element in self.extents else None
        if name in roles.BREAKS:
            self.text.end_line(inside_word=element.get("break") in ("no", "none"))
        elif name in _CHANGES:
            self._change(element, name, context, group)
        elif name == "subst":
            self._group(element, context, group)
        elif name in ("choice", "app", "rdgGrp"):
            self._choose(element, context)
        elif name == "restore":
            self._restore(element, context, group)
        elif name == "note" or name in roles.FURNITURE:
            self._aside(element, name, context)
        elif roles.is_editors(element, name):
            self._skip(element)
        elif name == "gap":
            start = self.text.position()
            self.text.write(GAP)
            if group is not None and not any(mark.action == "deleted" for mark in group.marks):
                # In a subst, a gap stands for a del whose text cannot be read.
                self._mark(group, start, "deleted")
        elif name == "handShift":
            self._current_hand = target(element.get("new")) or self._current_hand
        elif name in ("surface", INSERTED):
            # A page reads the same in a file of its own, so a shift of hand ends with it, as with a margin.
            hand = self._current_hand
            self._plain(element, name, context.inside(element))
            self._current_hand = hand
        else:
            self._plain(element, name, context.inside(element))
        if first is not None:
            self.extents[element] = first, self.text.position()
        if element in self._spans:
            self._close_spans(element)

    def _plain(self, element: Element, name: str, context: _Context) -> None:
        if name == "zone" and roles.PARATEXT.search(element.get("type", "")):
            context = context._replace(paratext=True)
        if name in roles.BLOCKS:
            self.text.end_paragraph()
            self._content(element, context)
            for span in list(self._spans.get(None, ())):
                if self.text.has_words_since(span.start) or span.element.getparent() is element:
                    self._spans[None].remove(span)
                    self._mark(span.change, span.start, span.action)
            if name == "l" and self.text.ends_in_hyphen():  # Some tools make an l of each line on the page.
                self.text.end_line(inside_word=False)
            self.text.end_paragraph()
            if not (self.text.in_broken_word or context.in_change or any(self._spans.values())):
                self._write_asides()
        elif name == "line":
            self.text.end_line(inside_word=False)
            self._content(element, context)
            self.text.end_line(
                inside_word=element.get("break") == "no", in_doubt=element.get("break") != "yes"
            )
        elif name in ("cell", "space", "stage", "label") or (name == "w" and element.get("join") is None):
            self._content(element, context)
            following = element.getnext()
            if name != "w" or (not element.tail and following is not None and local_name(following) == "w"):
                self.text.space()
        else:
            self._content(element, context)

    def _content(self, element: Element, context: _Context, group: Change | None = None) -> None:
        """White space that only indents the children is no part of the text."""
        if not len(element):
            if text := element.text:
                self.text.write(text)
            return
        children = list(element)
        indented = _is_indent(element.text) and _is_indent(children[-1].tail)
        if element.text and not indented:
            self.text.write(element.text)
        for child, following in zip_longest(children, children[1:]):
            self._visit(child, context, group)
            if not (tail := child.tail) or (indented and following is None):
                continue
            if not tail.isspace():
                self.text.write(tail)
            elif "\n" in tail and (_is_edit(child) or _is_edit(following)):
                self.text.indent()
            else:
                self.text.space()

    def _begin(self, element: Element, context: _Context, group: Change | None) -> Change:
        return self._changes.begin(element, context.hand or self._current_hand, context.paratext, group)

    def _change(self, element: Element, name: str, context: _Context, group: Change | None) -> None:
        if name == "mod" and next(element.iterdescendants(*CHANGES), None) is not None:
            self._group(element, context, group)
            return
        action = roles.action_of(element, name)
        if action == "deleted" and element in self._undone:
            action = "restored"
        if name.endswith("Span") or (element.get("spanTo") and not element.text and not len(element)):
            self._open_span(element, name, action, context)
            return
        replaced = (
            self._deletion_just_before(element, context) if action == "added" and group is None else None
        )
        change = self._begin(element, context, replaced or group)
        if action == "added":  # Whatever is changed within an addition is by its writer, or later.
            context = context._replace(hand=change.stated_hand or context.hand)
        start, restored = self.text.position(), len(self._restored)
        self._content(element, _Context(context.hand, context.paratext, in_change=True))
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

    def _mark(self, change: Change, start: int, action: Action) -> None:
        change.marks.append(Mark(start, self.text.position(), action))

    def _deletion_just_before(self, addition: Element, context: _Context) -> Change | None:
        """A del and the add next to it, in one hand, are a replacement whether or not a subst says so."""
        deletion, change = self._last_deletion
        if change is None or deletion is None or addition.getprevious() is not deletion:
            return None
        hand = target(addition.get("hand")) or context.hand or self._current_hand
        is_alike = hand == change.hand and self._changes.stage_fn(addition) == self._changes.stage_fn(
            deletion
        )
        return change if is_alike and not (deletion.tail or "").strip() and not is_caret(addition) else None

    def _group(self, element: Element, context: _Context, outer: Change | None) -> None:
        """A subst or mod: its dels and adds are one modification."""
        context = context.inside(element)
        group = outer or self._begin(element, context, None)
        if local_name(element) == "mod":
            self._content(element, context, group)
        else:
            self._subst_content(element, context, group)

    def _subst_content(self, subst: Element, context: _Context, group: Change) -> None:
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

    def _restore(self, element: Element, context: _Context, group: Change | None) -> None:
        start, index, num_restored = self.text.position(), len(self._changes.all), len(self._restored)
        self._content(element, context, group)
        stop = self.text.position()
        covered, undone = start, False
        for change in ([group] if group else []) + self._changes.all[index:]:
            is_replacement = any(mark.action == "deleted" for mark in change.marks)
            for number, mark in enumerate(list(change.marks)):
                if mark.start >= covered and mark.action == "deleted":
                    change.marks[number], covered, undone = mark._replace(action="restored"), mark.stop, True
                elif mark.start >= covered and is_replacement and change is not group:
                    # To restore the old word is to cancel the one that replaced it.
                    change.marks.append(mark._replace(action="deleted"))
                    covered = mark.stop
        if not undone:
            self._restored[num_restored:] = [(start, stop)]  # It covers any restore inside it.

    def _open_span(self, element: Element, name: str, action: Action, context: _Context) -> None:
        if action == "marked":
            return
        end = self._targets.get(element)
        if end is None:
            line, file, _ = self._place_fn(element)
            self.notes.append(
                f"the {name} on line {line}{file and ' of '}{file} has no anchor after it "
                f"({element.get('spanTo') or 'no spanTo'}), so it ends with its paragraph."
            )
        span = _OpenSpan(element, self._begin(element, context, None), self.text.position(), action)
        self._spans.setdefault(end, []).append(span)

    def _close_spans(self, end: Element | None) -> None:
        for span in self._spans.pop(end, ()):
            self._mark(span.change, span.start, span.action)

    def _choose(self, element: Element, context: _Context) -> None:
        """Read the alternative that records changes, or else the expanded, corrected or preferred one."""
        options = roles.alternatives(element)
        candidates = roles.most_changed(options) if roles.has_changes(element) else options
        chosen = preferred(candidates, AS_EDITED) if candidates else None
        for child in element:
            if child is chosen or child not in options:
                self._visit(child, context, None)
            elif local_name(element) == "choice":
                self._close_spans_within(child)  # It repeats the chosen one's changes.
            else:
                self._skip(child)

    def _aside(self, element: Element, name: str, context: _Context) -> None:
        """Writing beside the text is put after its paragraph, so that it breaks no word or sentence."""
        if name == "note":
            hand = roles.hand_of_note(element, self._hands)
            wanted, paratext = hand is not None, bool(roles.PARATEXT.search(element.get("type", "")))
            context = context._replace(hand=hand or context.hand, paratext=paratext)
        else:
            wanted, context = roles.has_changes(element), context._replace(paratext=True)
        if not wanted:
            self._skip(element)
        elif context.in_change and _fills_its_parent(element):
            self.text.space()
            self._content(element, context)
            self.text.space()
        else:
            self._asides.append(
                (element, context._replace(hand=context.hand or self._current_hand, in_change=False))
            )
            self._close_spans_within(element)

    def _write_asides(self) -> None:
        asides, self._asides, hand = self._asides, [], self._current_hand
        for element, context in asides:
            start, is_foreign = self.text.position(), context.hand not in ("", hand)
            self._plain(element, "p", context)
            self.asides.append(Aside(start, self.text.position(), context.hand, context.paratext, is_foreign))
            self.text.end_paragraph()
        self._current_hand = hand

    def _skip(self, element: Element) -> None:
        if (element.text or "").strip() or any(map(str.strip, element.itertext())):
            self.left_out[tag_of(element)] += 1
        if len(element):
            self.lost_lines += [self._place_fn(change).line for change in element.iter(*CHANGES)]
        self._close_spans_within(element)

    def _close_spans_within(self, element: Element) -> None:
        if self._spans:
            for inner in element.iter():
                self._close_spans(inner)


def _span_targets(part: Element) -> dict[Element, Element]:
    """For each element with spanTo, the next element that has the id."""
    targets: dict[Element, Element] = {}
    if not part.xpath("boolean(descendant::*/@spanTo) or boolean(descendant::*/@to)"):
        return targets
    waiting: dict[str, list[Element]] = {}
    for element in part.iter():
        targets.update(dict.fromkeys(waiting.pop(identifier(element), ()), element))
        if pointer := target(element.get("spanTo") or element.get("to")):
            waiting.setdefault(pointer, []).append(element)
    return targets


def _fills_its_parent(element: Element) -> bool:
    parent = element.getparent()
    return len(parent) == 1 and not f"{parent.text or ''}{element.tail or ''}".strip()


def _is_edit(element: Element | None) -> bool:
    return element is not None and local_name(element) in _EDITS


def _is_indent(text: str | None) -> bool:
    return text is not None and "\n" in text and text.isspace()
