"""What a variant does, apart from the word that it falls on: v for w, a small letter for a capital."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from rapidfuzz.distance import Levenshtein

from variorum.texts.sites.sites import CAPITAL, SMALL, WORD_MARK, Kind, SiteText

_ANY_MARK = "any"
# How many letters to the left and to the right a description of an edit takes in.
_CONTEXTS = ((0, 0), (1, 0), (0, 1))


class Exchange(NamedTuple):
    """`new` written for `old`. Among letters, a space stands for the edge of a word."""

    sort: Literal["letters", "marks", "capitals"]
    old: str
    new: str

    def __str__(self) -> str:
        if self.sort == "capitals":
            return "capitals for small letters" if self.new == CAPITAL else "small letters for capitals"
        if self.sort == "marks" and _ANY_MARK in self:
            return "added punctuation" if self.new else "no punctuation"
        old, new = (f"“{self._with_hyphens(text)}”" for text in (self.old, self.new))
        return f"{new} for {old}" if self.old and self.new else f"added {new}" if self.new else f"no {old}"

    def _with_hyphens(self, text: str) -> str:
        """As a grammar would: v- at the start of a word, and -e at its end."""
        starts, ends = self.old.startswith(" "), self.old.endswith(" ")
        return "-" * (ends and not starts) + text.strip() + "-" * (starts and not ends)


type Edit = tuple[Exchange, ...]
"""One difference between two readings, described in several ways, the most general first."""


def edits(site: SiteText, old: int, new: int) -> tuple[Edit, ...]:
    """What turns one of the site's readings into another; nothing for an omission."""
    return _edits(site.kind, site.readings[old], site.readings[new])


@lru_cache(maxsize=1 << 16)
def _edits(kind: Kind, old: str, new: str) -> tuple[Edit, ...]:
    if kind == Kind.OMISSION:
        return ()
    if {old, new} == {CAPITAL, SMALL}:
        return ((Exchange("capitals", old, new),),)
    if kind == Kind.PUNCTUATION:
        old, new = old.replace(WORD_MARK, "", 1), new.replace(WORD_MARK, "", 1)
        general = () if old and new else (Exchange("marks", old and _ANY_MARK, new and _ANY_MARK),)
        return ((*general, Exchange("marks", old, new)),)
    old, new = f" {old} ", f" {new} "
    return tuple(
        (
            *(
                Exchange("letters", old[a - left : b + right], new[c - left : d + right])
                for left, right in _CONTEXTS
            ),
            Exchange("letters", old, new),
        )
        for a, b, c, d in _differing_spans(old[1:-1], new[1:-1])
    )


def _differing_spans(old: str, new: str) -> list[tuple[int, int, int, int]]:
    """The start and stop in each text, counting from 1, of what lies between their matching parts."""
    spans, old_start, new_start = [], 0, 0
    for match in Levenshtein.editops(old, new).as_matching_blocks():
        if (match.a, match.b) != (old_start, new_start):
            spans.append((old_start + 1, match.a + 1, new_start + 1, match.b + 1))
        old_start, new_start = match.a + match.size, match.b + match.size
    return spans


class Occurrences:
    """How often a text has what an exchange takes away or puts in."""

    def __init__(self, words: Sequence[str]) -> None:
        self._num_words = len(words)
        self._num_capitals = sum(word != word.lower() for word in words)
        self._num_marked = sum(not word[-1].isalnum() for word in words)
        self._marks = " ".join(words)
        bare = ("".join(filter(_stays, word)).lower() for word in words)
        self._letters = f" {'  '.join(bare)} "

    def of(self, sort: str, text: str) -> int:
        if sort == "capitals":
            return self._num_capitals if text == CAPITAL else self._num_words - self._num_capitals
        if not text:
            return self._num_words
        if sort == "marks":
            return self._num_marked if text == _ANY_MARK else self._marks.count(text)
        return self._letters.count(text.lower())


def _stays(sign: str) -> bool:
    return sign not in '.,;:!?"«»()·'
