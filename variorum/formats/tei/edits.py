"""The changes that a walk through a transcription meets, and which of its elements make up each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from lxml.etree import _Element as Element

from variorum.formats.tei.markup import identifier, stage_of, target
from variorum.formats.tei.sources import Place
from variorum.formats.xml import local_name
from variorum.texts.corpus import Mark
from variorum.texts.corpus.drafts import Edit

_FAUST_REVISION = "{http://www.faustedition.net/ns}revType"


type PlaceFn = Callable[[Element], Place]


@dataclass(eq=False)
class Change:
    """An edit whose marks count pieces of the transcript.

    Attributes:
        elements: The subst or mod, if there is one, and then its dels and adds.
        stated_hand: The hand that one of them names; it overrules `inherited_hand`.
        order: For a transposition, the marks in their new order.
    """

    elements: list[Element]
    stated_hand: str
    inherited_hand: str
    paratext: bool
    marks: list[Mark] = field(default_factory=list)
    order: tuple[int, ...] = ()

    @property
    def hand(self) -> str:
        return self.stated_hand or self.inherited_hand


def _stated_hand(element: Element) -> str:
    """An addition may name its hand by beginning with a shift."""
    opens = len(element) and local_name(element) == "add" and not (element.text or "").strip()
    return target(element.get("hand") or (element[0].get("new") if opens else ""))


class Changes:
    """In the order in which they begin."""

    def __init__(self, *, has_stages: bool) -> None:
        self.all: list[Change] = []
        self.stage_fn: Callable[[Element], str] = stage_of if has_stages else lambda _: ""

    def begin(self, element: Element, hand: str, paratext: bool, group: Change | None) -> Change:
        """The change that an element belongs to: that of its subst, unless each names a hand of its own."""
        stated = _stated_hand(element)
        if group is not None and (not stated or not group.marks or group.stated_hand in ("", stated)):
            group.stated_hand = stated or group.stated_hand
            group.elements.append(element)
            return group
        self.all.append(Change([element], stated, hand, paratext))
        return self.all[-1]

    def join(self, groups: Sequence[Sequence[Element]]) -> None:
        """Make one change of the changes in each group of elements."""
        if not groups:
            return
        rank = {change: number for number, change in enumerate(self.all)}
        owner = {element: change for change in self.all for element in change.elements}
        for group in groups:
            members = sorted({owner[element] for element in group if element in owner}, key=rank.__getitem__)
            for other in members[1:]:
                first = members[0]
                first.elements += other.elements
                first.marks += other.marks
                first.stated_hand = first.stated_hand or other.stated_hand
                first.paratext &= other.paratext
                owner |= dict.fromkeys(other.elements, first)
                other.marks = []

    def transpose(self, element: Element, extents: list[tuple[int, int]], hand: str) -> bool:
        """Add a change that puts passages in this order, and say whether there were two to exchange."""
        passages = [extent for extent in dict.fromkeys(extents) if extent[1] > extent[0]]
        if len(passages) > 1:
            change = Change([element], _stated_hand(element), hand, False)
            change.marks = [Mark(*passage, "marked") for passage in sorted(passages)]
            change.order = tuple(map(sorted(passages).index, passages))
            # The element may stand anywhere, even in the header.
            start = change.marks[0].start
            later = (n for n, other in enumerate(self.all) if other.marks and other.marks[0].start >= start)
            self.all.insert(next(later, len(self.all)), change)
        return len(passages) > 1

    def edits(self, offsets: Sequence[int], place_fn: PlaceFn) -> Iterator[Edit]:
        """`offsets` gives the character at which each piece of the transcript starts."""
        for change in self.all:
            if not change.marks:
                continue
            elements = change.elements
            is_group = len(elements) > 1 and local_name(elements[0]) in ("subst", "mod")
            members = elements[is_group:]
            line, file, _ = place_fn(members[0])
            places = [place_fn(element) for element in elements if element.getparent() not in elements]
            ids = (
                [identifier(elements[0])]
                if is_group and identifier(elements[0])
                else map(identifier, members)
            )
            yield Edit(
                tuple(
                    Mark(offsets[start], offsets[stop], action)
                    for start, stop, action in sorted(change.marks)
                ),
                line,
                change.hand,
                paratext=change.paratext,
                instant=any(map(_is_instant, elements)),
                id=" ".join(filter(None, ids)),
                stage=" ".join(dict.fromkeys(filter(None, map(self.stage_fn, members)))),
                file=file,
                order=change.order,
                targets=tuple((place.file, place.pointer) for place in places if place.pointer),
            )


def _is_instant(element: Element) -> bool:
    return element.get("instant") in ("true", "1") or element.get(_FAUST_REVISION) == "instant"
