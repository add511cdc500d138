"""A growing table of columns, to which witnesses are added one at a time."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int
from numpy.lib.stride_tricks import sliding_window_view

from variorum.errors import MAX_UNITS, check_limit
from variorum.texts.alignment.anchors import Words, find_anchors
from variorum.texts.alignment.matching import best_matching
from variorum.texts.alignment.tokens import likeness

_NEIGHBOURHOOD = 6
_LONGEST_SEARCH = 2_000


class _Column:
    """How often each word stands in one column."""

    __slots__ = ("counts", "size", "usual")

    def __init__(self) -> None:
        self.counts: dict[int, int] = {}
        self.size = 0
        self.usual = -1

    def add(self, word: int) -> None:
        self.size += 1
        self.counts[word] = self.counts.get(word, 0) + 1
        if word != self.usual and self.counts[word] > self.counts.get(self.usual, 0):
            self.usual = word

    def remove(self, word: int) -> None:
        self.size -= 1
        self.counts[word] -= 1
        if not self.counts[word]:
            del self.counts[word]
        if word == self.usual and 2 * self.counts.get(word, 0) < self.size:
            self.usual = max(self.counts, key=self.counts.__getitem__)


class Table:
    """Witnesses are rows of indices into `vocabulary`. A column holds at most one word of each."""

    def __init__(self, witnesses: Sequence[Words], vocabulary: Sequence[str]) -> None:
        self._witnesses = witnesses
        self._vocabulary = vocabulary
        self._columns: list[_Column] = []
        self._places: list[list[_Column]] = [[] for _ in witnesses]

    def place(self, witness: int) -> None:
        """Align a witness with all the others that are placed, taking it out first if it is in."""
        words = self._witnesses[witness]
        for column, word in zip(self._places[witness], words.tolist(), strict=False):
            column.remove(word)
        columns = [column for column in self._columns if column.size]
        matches = self._match(words, columns) if columns else np.full(len(words), -1)

        places = [columns[match] if match >= 0 else _Column() for match in matches.tolist()]
        for column, word in zip(places, words.tolist(), strict=True):
            column.add(word)
        # A new column follows the word before it, or at the start precedes the first that has a place.
        new = np.flatnonzero(matches < 0)
        first = matches[matches >= 0].min(initial=len(columns))
        after = np.maximum(np.maximum.accumulate(matches)[new], first - 1)
        order = np.argsort(np.concatenate([np.arange(len(columns)), after]), kind="stable")
        columns += [places[word] for word in new]
        self._columns = [columns[index] for index in order.tolist()]
        self._places[witness] = places
        check_limit(len(columns), MAX_UNITS, "or more units once aligned")

    def positions(self) -> list[Int[np.ndarray, " word"]]:
        """The column of each word of each witness."""
        numbers = {column: number for number, column in enumerate(self._columns)}
        return [np.array([numbers[column] for column in places], int) for places in self._places]

    def _match(self, words: Words, columns: list[_Column]) -> Int[np.ndarray, " word"]:
        """The column for each word, or -1 where it needs a new one."""
        sizes = np.array([column.size for column in columns])
        # Measured against its neighbours, so that a passage that few witnesses keep still counts.
        fullness = sizes / sliding_window_view(np.pad(sizes, _NEIGHBOURHOOD), 2 * _NEIGHBOURHOOD + 1).max(
            axis=1
        )
        full = np.flatnonzero(fullness > 0.5)
        anchors = find_anchors(words, np.array([columns[index].usual for index in full.tolist()]))
        anchors[:, 1] = full[anchors[:, 1]]

        matches = np.full(len(words), -1)
        matches[anchors[:, 0]] = anchors[:, 1]
        fences = np.concatenate([[[-1, -1]], anchors, [[len(words), len(columns)]]])
        for stretch in np.flatnonzero((np.diff(fences, axis=0) > 1).all(axis=1)).tolist():
            starts, stops = fences[stretch] + 1, fences[stretch + 1]
            longest = max(_LONGEST_SEARCH, _LONGEST_SEARCH**2 // (stops - starts).min())
            rows, candidates = map(_searched, starts, stops, (longest, longest), strict=True)
            scores = self._scores(words[rows], [columns[index] for index in candidates], fullness[candidates])
            ends = {"at_start": stretch == 0, "at_end": stretch == len(anchors)}
            for row, candidate in best_matching(scores, fullness[candidates], **ends):
                matches[rows[row]] = candidates[candidate]
        return matches

    def _scores(
        self, words: Words, columns: list[_Column], fullness: Float[np.ndarray, " column"]
    ) -> Int[np.ndarray, "word column"]:
        """High where a word is like the nearest word of a column and like its words on the whole."""
        texts = [self._vocabulary[word] for word in words.tolist()]
        others = [self._vocabulary[word] for column in columns for word in column.counts]
        shares = np.array(
            [count / column.size for column in columns for count in column.counts.values()], np.float32
        )
        starts = np.cumsum([0, *(len(column.counts) for column in columns[:-1])])
        alike = likeness(texts, others) ** 2
        fit = (
            np.maximum.reduceat(alike, starts, axis=1) + np.add.reduceat(alike * shares, starts, axis=1)
        ) / 2
        # Short words agree by chance more often than long ones.
        weight = 300 + 30 * np.minimum([len(text) for text in texts], 6)
        return (weight[:, None] * fit - 100 - 60 * (1 - fullness)).astype(np.int32)


def _searched(start: int, stop: int, longest: int) -> Int[np.ndarray, " position"]:
    """A vast stretch with no anchor is one that the other side lacks, so only its ends can match."""
    if stop - start <= longest:
        return np.arange(start, stop)
    return np.r_[start : start + longest // 2, stop - longest // 2 : stop]
