"""The words of a text whose characters are partly deleted and partly added.

Round each change the text is read twice, as it stood before and as it stood after. Words that only
the first reading has are deleted, and words that only the second has are added. What was changed
inside a deletion or an addition is read in the same way, one level down.
"""

import heapq
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

import regex

from variorum.texts.corpus.drafts import Draft, Edit

_LETTER = r"[[\w\u00ad]--[_\p{Han}]]"
WORD = regex.compile(rf"(?!\p{{Cf}}){_LETTER}+(?:['’]{_LETTER}+)*|\p{{Han}}", regex.V1)
_KEPT_WORD = regex.compile(f"({WORD.pattern})", regex.V1)
_RUN = regex.compile(rf"(?:{_LETTER}|['’])*", regex.V1)
_RUN_BACKWARDS = regex.compile(_RUN.pattern, regex.V1 | regex.REVERSE)

DELETED, ADDED = 1, 2
_FLAGS = {"deleted": DELETED, "added": ADDED}
_DEEPEST = 100

type Word = tuple[int, int, str]
"""Where a word starts and stops in the text, and its spelling."""


@dataclass
class Reach:
    """The characters that an edit affects, widened to whole words, and how they read before and after."""

    start: int
    stop: int
    deleted: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)


@dataclass
class _Span:
    start: int
    stop: int
    flag: int
    edit: int
    is_layer: bool = False
    inner: list["_Span"] = field(default_factory=list)


class _Reading(NamedTuple):
    """A stretch in one state. `positions` places each of its characters in the whole text."""

    text: str
    positions: list[int]
    words: list[Word]
    word_starts: list[int]
    word_stops: list[int]


class WordStates:
    """The words of a draft with their flags, and the reach of each of its edits.

    Attributes:
        bounds: Where the first word starts and stops, then the second, and so on.
    """

    def __init__(self, draft: Draft) -> None:
        self._text = draft.document.text
        self.reaches = [
            Reach(min(mark.start for mark in edit.marks), max(mark.stop for mark in edit.marks))
            for edit in draft.edits
        ]
        self.words: list[str] = []
        self.bounds: list[int] = []
        self.flags = bytearray()
        plain_from = 0
        for start, stop, spans in self._clusters(0, len(self._text), _nest(draft)):
            self._add_plain(plain_from, start)
            found = self._read(start, stop, spans, 0)
            for word in sorted(found, key=lambda word: (word[0], found[word] & ADDED, -word[1], word[2])):
                self.words.append(word[2])
                self.bounds += word[:2]
                self.flags.append(found[word])
            plain_from = stop
        self._add_plain(plain_from, len(self._text))

    def _add_plain(self, start: int, stop: int) -> None:
        words, bounds = _split(self._text[start:stop], start)
        self.words += words
        self.bounds += bounds
        self.flags += bytes(len(words))

    def _clusters(self, start: int, stop: int, spans: list[_Span]) -> Iterator[tuple[int, int, list[_Span]]]:
        """Stretches that hold one or more spans and the rest of the words that those cut."""
        members: list[_Span] = []
        first = last = start
        for span in spans:
            if members and span.start > last:
                yield first, last, members
                members = []
            if not members:
                first = _RUN_BACKWARDS.match(self._text, last, span.start).start()
            members.append(span)
            last = _RUN.match(self._text, span.stop, stop).end()
        if members:
            yield first, last, members

    def _read(self, start: int, stop: int, spans: list[_Span], outer_flags: int) -> dict[Word, int]:
        readings = {flag: self._reading(start, stop, spans, flag, _last_state) for flag in (DELETED, ADDED)}
        shared = set(readings[DELETED].words) & set(readings[ADDED].words)
        found = dict.fromkeys(shared, outer_flags)
        extents: dict[int, tuple[int, int]] = {}
        for span in spans:
            extents[span.edit] = extents.get(span.edit, (span.start,))[0], span.stop
        # An addition is told as it was first written: what replaced its words is another edit.
        is_revised = any(span.flag == ADDED and _has_layers(span) for span in spans)
        as_added = self._reading(start, stop, spans, ADDED, _first_state) if is_revised else None
        for flag, reading in readings.items():
            found.update({word: outer_flags | flag for word in reading.words if word not in shared})
            for edit, (first, last) in extents.items():
                reach = self.reaches[edit]
                # A comma is shown with its word, but a whole word needs no neighbour.
                unless = shared if WORD.search(self._text, first, last) else ()
                text, touched = _widen(reading, first, last, unless)
                if flag == ADDED and as_added:
                    text = _widen(as_added, first, last, unless)[0]
                (reach.before if flag == DELETED else reach.after).append(text)
                if changed := [word for word in touched if word not in shared]:
                    reach.start, reach.stop = min(reach.start, changed[0][0]), max(reach.stop, changed[-1][1])
        ends: dict[tuple[int, int], int] = {}
        for span in spans:
            reach = self.reaches[span.edit]
            state_fn = _first_state if span.flag == ADDED else _last_state
            text = "".join(map(self._text.__getitem__, state_fn(span))) if span.inner else ""
            continues = ends.get((span.edit, span.flag)) == span.start and not _is_wholly_added(span)
            ends[span.edit, span.flag] = span.stop
            whole = text if text.strip() else self._text[span.start : span.stop]
            (reach.deleted if span.flag == DELETED else reach.added).append(
                whole if continues else f" {whole}"
            )
            if span.inner:
                self._read_inside(span, readings[span.flag], outer_flags, found)
        return found

    def _read_inside(self, span: _Span, reading: _Reading, outer_flags: int, found: dict[Word, int]) -> None:
        # A word that crosses the span's edge was read whole one level up; its piece is no word of its own.
        touched = _widen(reading, span.start, span.stop)[1]
        crossing = [word for word in touched if word[0] < span.start or word[1] > span.stop]
        for first, last, members in self._clusters(span.start, span.stop, span.inner):
            for word, flags in self._read(first, last, members, outer_flags | span.flag).items():
                if not any(a <= word[0] and word[1] <= b and word[2] in whole for a, b, whole in crossing):
                    found[word] = found.get(word, 0) | flags

    def _reading(
        self, start: int, stop: int, spans: list[_Span], flag: int, state_fn: Callable[[_Span], list[int]]
    ) -> _Reading:
        positions: list[int] = []
        for span in spans:
            positions += range(start, span.start)
            if span.flag == flag and not (flag == DELETED and _is_wholly_added(span)):
                positions += state_fn(span)
            start = span.stop
        positions += range(start, stop)
        if not positions:
            return _Reading("", [], [], [], [])
        text = self._text[positions[0] : positions[-1] + 1]
        if len(text) > len(positions):
            text = "".join(map(self._text.__getitem__, positions))
        spellings, bounds = _split(text)
        starts, stops = bounds[::2], bounds[1::2]
        words = [
            (positions[a], positions[b - 1] + 1, word)
            for a, b, word in zip(starts, stops, spellings, strict=True)
        ]
        return _Reading(text, positions, words, starts, stops)


def _split(text: str, offset: int = 0) -> tuple[list[str], list[int]]:
    """The words, and the start and stop of each in turn. That is quicker than a match object for each."""
    pieces = _KEPT_WORD.split(text)
    return pieces[1::2], list(accumulate(map(len, pieces), initial=offset))[1:-1]


def _nest(draft: Draft) -> list[_Span]:
    """The marks as a forest. A mark that crosses the end of another is cut in two there."""
    queue = [
        (mark.start, -mark.stop, index, _FLAGS[mark.action])
        for index, edit in enumerate(draft.edits)
        for mark in edit.marks
        if mark.action in _FLAGS and mark.stop > mark.start
    ]
    heapq.heapify(queue)
    stack = [_Span(0, len(draft.document.text) + 1, 0, -1)]
    while queue:
        start, minus_stop, index, flag = heapq.heappop(queue)
        while stack[-1].stop <= start:
            stack.pop()
        is_layer = len(stack) > 1 and _is_layer(draft.edits[index], draft.edits[stack[-1].edit])
        span = _Span(start, min(-minus_stop, stack[-1].stop), flag, index, is_layer)
        if span.stop < -minus_stop:
            heapq.heappush(queue, (span.stop, minus_stop, index, flag))
        if len(stack) <= _DEEPEST:
            stack[-1].inner.append(span)
            stack.append(span)
    return stack[0].inner


def _is_layer(inner: Edit, outer: Edit) -> bool:
    """Whether an edit revises the one that holds it. A lone deletion or addition is mostly a mended slip."""
    actions = {mark.action for mark in inner.marks}
    return inner is not outer and (inner.stage != outer.stage or actions >= _FLAGS.keys())


def _has_layers(span: _Span) -> bool:
    return any(inner.is_layer or _has_layers(inner) for inner in span.inner)


def _state(span: _Span, *, before_layers: bool) -> list[int]:
    positions: list[int] = []
    start = span.start
    for inner in span.inner:
        positions += range(start, inner.start)
        if inner.flag == (DELETED if before_layers and inner.is_layer else ADDED):
            positions += _state(inner, before_layers=before_layers)
        start = inner.stop
    return [*positions, *range(start, span.stop)]


def _last_state(span: _Span) -> list[int]:
    """The positions in a span that no deletion inside it removes."""
    return _state(span, before_layers=False)


def _first_state(span: _Span) -> list[int]:
    """The positions that a span had before the replacements and later stages inside it, if it had any."""
    return _state(span, before_layers=True) or _last_state(span)


def _is_wholly_added(span: _Span) -> bool:
    return bool(span.inner) and (
        sum(inner.stop - inner.start for inner in span.inner if inner.flag == ADDED) == span.stop - span.start
    )


def _widen(reading: _Reading, start: int, stop: int, unless: Container[Word] = ()) -> tuple[str, list[Word]]:
    """What a reading has between two positions of the text, with the words that touch them but `unless`."""
    low, high = bisect_left(reading.positions, start), bisect_left(reading.positions, stop)
    first, last = bisect_left(reading.word_stops, low), bisect_right(reading.word_starts, high)
    first += first < last and reading.word_stops[first] == low and reading.words[first] in unless
    last -= first < last and reading.word_starts[last - 1] == high and reading.words[last - 1] in unless
    if first < last:
        low, high = min(low, reading.word_starts[first]), max(high, reading.word_stops[last - 1])
    return reading.text[low:high], reading.words[first:last]
