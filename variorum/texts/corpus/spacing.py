"""Mending the spaces at the edges of changes, where markup leaves them in doubt.

An XML editor that indents two neighbouring elements may do so in the middle of a word, and encoders
often leave no space between a struck word and the next. The dictionary decides both cases.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise

import numpy as np

from variorum.texts.corpus.corpus import Mark
from variorum.texts.corpus.drafts import Draft
from variorum.texts.corpus.word_states import WORD

_LONGEST_WORD = 40


def mend_spaces(draft: Draft, is_word: Callable[[str], bool]) -> Draft:
    text = draft.document.text
    # Each character's innermost change. A stable sort keeps the outer of two equal marks first.
    marks = [mark for edit in draft.edits for mark in edit.marks if mark.action in ("deleted", "added")]
    hidden = {action: np.zeros(len(text), bool) for action in ("deleted", "added")}
    for mark in sorted(marks, key=lambda mark: mark.start - mark.stop):
        for action, mask in hidden.items():
            mask[mark.start : mark.stop] = mark.action == action

    def piece(positions: Iterable[int], mask: np.ndarray) -> str:
        letters = []
        for position in positions:
            if not mask[position]:
                if not WORD.match(text[position]):
                    break
                letters.append(text[position])
        return "".join(letters)

    def sides(stop: int, start: int, mask: np.ndarray) -> tuple[str, str]:
        left = piece(range(stop - 1, max(stop - _LONGEST_WORD, -1), -1), mask)[::-1]
        return left, piece(range(start, min(start + _LONGEST_WORD, len(text))), mask)

    def is_whole(word: str) -> bool:
        return len(word) > 1 and is_word(word)

    def is_broken(left: str, right: str) -> bool:
        return bool(left and right) and not (is_whole(left) and is_whole(right)) and is_word(left + right)

    def is_run_together(edge: int) -> bool:
        pairs = [pair for mask in hidden.values() if all(pair := sides(edge, edge, mask))]
        # Half of a compound was replaced, and the dictionary has neither compound.
        compound = len(set(pairs)) == 2 and all(left.istitle() and right.islower() for left, right in pairs)
        two_words = any(is_whole(left) and is_whole(right) for left, right in pairs)
        return two_words and not compound and not any(is_word(left + right) for left, right in pairs)

    removed = [
        position
        for position in draft.spaces_in_doubt or ()
        if any(is_broken(*sides(position, position + 1, mask)) for mask in hidden.values())
    ]
    inserted = {
        edge
        for edit in draft.edits
        for edge in _edges(edit.marks)
        if 0 < edge < len(text) and " " not in text[edge - 1 : edge + 1] and is_run_together(edge)
    }
    return _respace(draft, removed, inserted) if removed or inserted else draft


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

    def moved(mark: Mark) -> Mark:
        start = mark.start + shifts[bisect_right(places, mark.start)]
        return Mark(start, max(start, mark.stop + shifts[bisect_left(places, mark.stop)]), mark.action)

    edits = tuple(edit._replace(marks=tuple(map(moved, edit.marks))) for edit in draft.edits)
    return Draft(draft.document._replace(text="".join(pieces)), edits, draft.notes)
