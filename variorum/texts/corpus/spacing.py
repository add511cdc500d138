"""Mending the spaces at the edges of changes, where markup leaves them in doubt.

An XML editor that indents two neighbouring elements may do so in the middle of a word, and encoders
often leave no space between a struck word and the next. The dictionary decides both cases.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from variorum.texts.corpus.corpus import Aside, Mark
from variorum.texts.corpus.drafts import Draft, Edit
from variorum.texts.corpus.word_states import WORD

_LONGEST_WORD = 40
_ACTIONS = ("deleted", "added")


class _Letters:
    """The letters on the two sides of a place, as the text stood before its changes and after them."""

    def __init__(self, draft: Draft) -> None:
        self._text = draft.document.text
        marks = [mark for edit in draft.edits for mark in edit.marks if mark.action in _ACTIONS]
        # Each character's innermost change. A stable sort keeps the outer of two equal marks first.
        self._marks = [Mark(0, 0, "marked"), *sorted(marks, key=lambda mark: mark.start - mark.stop)]
        innermost = np.zeros(len(self._text), np.int32)
        for number, mark in enumerate(self._marks):
            innermost[mark.start : mark.stop] = number
        self._innermost = memoryview(innermost)  # Quicker than an array to read one by one.

    def mark_at(self, position: int) -> Mark:
        return self._marks[self._innermost[position]]

    def sides(self, stop: int, start: int) -> Iterator[tuple[str, str]]:
        """The word that ends at `stop` and the one that begins at `start`, in each state."""
        for hidden in _ACTIONS:
            left = self._piece(range(stop - 1, max(stop - _LONGEST_WORD, -1), -1), hidden, stop, start)
            right = range(start, min(start + _LONGEST_WORD, len(self._text)))
            yield left[::-1], self._piece(right, hidden, stop, start)

    def _piece(self, positions: range, hidden: str, stop: int, start: int) -> str:
        letters = []
        for position in positions:
            mark = self._marks[self._innermost[position]]
            # Inside a longer change, the text round a place is there in both states.
            if mark.action != hidden or (mark.start < stop and start < mark.stop):
                if not (self._text[position].isalpha() or WORD.match(self._text[position])):
                    break
                letters.append(self._text[position])
        return "".join(letters)


def mend_spaces(draft: Draft, is_word: Callable[[str], bool]) -> Draft:
    text, letters = draft.document.text, _Letters(draft)

    def is_whole(word: str) -> bool:
        return len(word) > 1 and is_word(word)

    def is_broken(left: str, right: str) -> bool:
        return bool(left and right) and not (is_whole(left) and is_whole(right)) and is_word(left + right)

    def is_run_together(edge: int) -> bool:
        if not 0 < edge < len(text) or text[edge - 1] in " \n" or text[edge] in " \n":
            return False
        pairs = list(filter(all, letters.sides(edge, edge)))
        # Half of a compound was replaced, and the dictionary has neither compound.
        compound = len(set(pairs)) == 2 and all(left.istitle() and right.islower() for left, right in pairs)
        two_words = any(is_whole(left) and is_whole(right) for left, right in pairs)
        return two_words and not compound and not any(is_word(left + right) for left, right in pairs)

    removed = [
        position
        for position in draft.spaces_in_doubt or ()
        if any(is_broken(*sides) for sides in letters.sides(position, position + 1))
    ]
    edits, inserted = [], set()
    for edit in draft.edits:
        edges = set(filter(is_run_together, _edges(edit.marks)))
        if edit.marks[0].start in edges and (struck := _word_replaced(edit, text, letters)):
            edges.remove(struck.stop)
            edit = edit._replace(marks=(struck, *edit.marks))
        edits.append(edit)
        inserted |= edges
    draft = draft._replace(edits=tuple(edits))
    return _join_halves(_respace(draft, removed, inserted) if removed or inserted else draft, is_word)


def _word_replaced(edit: Edit, text: str, letters: _Letters) -> Mark | None:
    """In a cancelled passage, a word that is added hard upon another is its replacement."""
    addition = edit.marks[0]
    around = letters.mark_at(addition.start - 1)
    if (
        len(edit.marks) > 1
        or addition.action != "added"
        or around.action != "deleted"
        or around.stop < addition.stop
    ):
        return None
    *_, word = WORD.finditer(text, max(around.start, addition.start - _LONGEST_WORD), addition.start)
    return Mark(word.start(), addition.start, "deleted") if word.start() > around.start else None


def _join_halves(draft: Draft, is_word: Callable[[str], bool]) -> Draft:
    """Two deletions, or two additions, are one if either is only the rest of the other's word."""
    text, edits = draft.document.text, list(draft.edits)
    ending: dict[tuple[int, str, str, str], int] = {}
    for number, edit in enumerate(draft.edits):
        first, last = edit.marks[0], edit.marks[-1]
        if first.action not in _ACTIONS or any(mark.action != first.action for mark in edit.marks):
            continue
        earlier = ending.get((first.start, first.action, edit.hand, edit.stage))
        if earlier is not None and _parts_a_word(text, edits[earlier].marks[-1], first, is_word):
            *others, half = edits[earlier].marks
            marks = (*others, half._replace(stop=first.stop), *edit.marks[1:])
            line = edit.line if first.stop - first.start > half.stop - half.start else edits[earlier].line
            targets = edits[earlier].targets + edit.targets
            ids = f"{edits[earlier].id} {edit.id}".strip()
            edits[earlier] = edits[earlier]._replace(marks=marks, line=line, id=ids, targets=targets)
            edits[number], number = edit._replace(marks=()), earlier
        ending.setdefault((last.stop, last.action, edit.hand, edit.stage), number)
    return draft._replace(edits=tuple(edit for edit in edits if edit.marks))


def _parts_a_word(text: str, left: Mark, right: Mark, is_word: Callable[[str], bool]) -> bool:
    if " " in text[left.start : left.stop].strip() and " " in text[right.start : right.stop].strip():
        return False
    words = WORD.finditer(
        text, max(left.start, left.stop - _LONGEST_WORD), min(right.stop, left.stop + _LONGEST_WORD)
    )
    return any(word.start() < left.stop < word.end() and is_word(word[0]) for word in words)


def _edges(marks: Sequence[Mark]) -> list[int]:
    """Where a word may end: round an edit, and between two of its deletions or two of its additions."""
    inner = [left.stop for left, right in pairwise(marks) if left.action == right.action]
    return [marks[0].start, *inner, marks[-1].stop] if marks[0].action in ("deleted", "added") else []


def _respace(draft: Draft, removed: list[int], inserted: set[int]) -> Draft:
    # An event at position p moves what lies beyond it; a removed character counts from its far side.
    events = sorted([(position + 0.5, -1) for position in removed] + [(position, 1) for position in inserted])
    places = [place for place, _ in events]
    shifts = list(accumulate((step for _, step in events), initial=0))
    pieces, start = [], 0
    for place, step in events:
        pieces += [draft.document.text[start : int(place)], " " * (step > 0)]
        start = int(place) + (step < 0)
    pieces.append(draft.document.text[start:])

    def moved[Span: (Mark, Aside)](mark: Span) -> Span:
        start = mark.start + shifts[bisect_right(places, mark.start)]
        return mark._replace(start=start, stop=max(start, mark.stop + shifts[bisect_left(places, mark.stop)]))

    edits = tuple(edit._replace(marks=tuple(map(moved, edit.marks))) for edit in draft.edits)
    document = draft.document._replace(text="".join(pieces), asides=tuple(map(moved, draft.document.asides)))
    return draft._replace(document=document, edits=edits)
