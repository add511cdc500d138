"""Two states of one text as a document with deletions and additions."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex
from rapidfuzz.distance import Indel, Levenshtein

from variorum.errors import MAX_TOKENS, check_limit
from variorum.texts.alignment.anchors import find_anchors
from variorum.texts.corpus.corpus import Corpus, Document, Mark
from variorum.texts.corpus.drafts import Draft, Edit
from variorum.texts.corpus.preprocess import build_corpus
from variorum.texts.corpus.word_states import WORD

_TOKEN = regex.compile(rf"{WORD.pattern}|\S", regex.V1)
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")
_SPACE = re.compile(r"\s+")

# Indel finds the longest common text but keeps a table of all pairs; Levenshtein needs no table.
_MOST_PAIRS_IN_TABLE = 10**8
_MOST_PAIRS = 10**10
_LONGEST_ISLAND = 5


class _Hunk(NamedTuple):
    """A range of the earlier text's tokens and the range of the later one's that replaces it."""

    old_start: int
    old_stop: int
    new_start: int
    new_stop: int

    @property
    def size(self) -> int:
        return max(self.old_stop - self.old_start, self.new_stop - self.new_start)


def corpus_from_revisions(pairs: Mapping[str, tuple[str, str]], *, language: str = "") -> Corpus:
    """A corpus with one document for each named pair of texts: (earlier, later), or (exemplar, copy).

    Each difference is a modification, whose `line` is that of the earlier text. Leave out of both
    texts what either has lost to damage, or it will count as a deletion or an addition.
    """
    return build_corpus(
        revision_draft(Document(name, language=language), *texts) for name, texts in pairs.items()
    )


def revision_draft(document: Document, earlier: str, later: str, *, stage: str = "") -> Draft:
    """`stage` names the later text, and is the hand of its changes too."""
    old, new = (
        unicodedata.normalize("NFC", "\n".join(text.strip("\ufeff").splitlines()))
        for text in (earlier, later)
    )
    check_limit(old.count(" ") + new.count(" "), MAX_TOKENS, "tokens or more")
    ids: dict[str, int] = {}
    (old_ids, old_spans), (new_ids, new_spans) = _tokens(old, ids), _tokens(new, ids)
    line_ends = [match.start() for match in re.finditer("\n", old)]
    wrapped = [bool(_BLANK_LINE.search(text.strip())) for text in (old, new)]
    pieces, edits, length, copied = [], [], 0, 0
    for hunk in _absorb_islands(_differences(old_ids, new_ids)):
        # With the white space on both sides, since a change may add or remove some.
        start, stop = int(old_spans[hunk.old_start, 1]), int(old_spans[hunk.old_stop + 1, 0])
        first, last = int(new_spans[hunk.new_start, 1]), int(new_spans[hunk.new_stop + 1, 0])
        deleted, added = _collapse(old[start:stop], wrapped[0]), _collapse(new[first:last], wrapped[1])
        shared = _collapse(old[copied:start], wrapped[0])
        if deleted[:1].isspace() and added[:1].isspace():
            shared, deleted, added = shared + deleted[0], deleted[1:], added[1:]
        ending = ""
        if deleted[-1:].isspace() and added[-1:].isspace():
            ending, deleted, added = deleted[-1], deleted[:-1], added[:-1]
        middle = length + len(shared) + len(deleted)
        marks = Mark(middle - len(deleted), middle, "deleted"), Mark(middle, middle + len(added), "added")
        line = bisect_left(line_ends, old_spans[hunk.old_start + 1, 0]) + 1
        edits.append(Edit(tuple(mark for mark in marks if mark.stop > mark.start), line, stage, stage=stage))
        pieces += [shared, deleted, added, ending]
        length, copied = middle + len(added) + len(ending), stop
    pieces += [_collapse(old[copied:], wrapped[0]), "\n"]
    return Draft(document._replace(text="".join(pieces)), tuple(edits))


def _tokens(text: str, ids: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """The id of each word and mark, and its span; the spans have an empty one at each end."""
    rows = (
        (ids.setdefault(match[0].replace("’", "'"), len(ids)), *match.span())
        for match in _TOKEN.finditer(text)
    )
    table = np.fromiter(rows, np.dtype((np.int64, 3)))
    return table[:, 0], np.concatenate([[[0, 0]], table[:, 1:], [[len(text), len(text)]]])


def _collapse(text: str, wrapped: bool) -> str:
    """Blank lines end paragraphs; in a text that has none, every line is a paragraph."""
    return _SPACE.sub(lambda match: "\n" if match[0].count("\n") > wrapped else " ", text)


def _differences(old: np.ndarray, new: np.ndarray) -> Iterator[_Hunk]:
    anchors = find_anchors(old, new).reshape(-1, 2)
    anchors = anchors[old[anchors[:, 0]] == new[anchors[:, 1]]]
    fences = np.concatenate([[[-1, -1]], anchors, [[len(old), len(new)]]])
    for index in np.flatnonzero((np.diff(fences, axis=0) > 1).any(axis=1)):
        (old_start, new_start), (old_stop, new_stop) = (
            (fences[index] + 1).tolist(),
            fences[index + 1].tolist(),
        )
        sides = old[old_start:old_stop].tolist(), new[new_start:new_stop].tolist()
        num_pairs = len(sides[0]) * len(sides[1])
        measure = Indel if num_pairs <= _MOST_PAIRS_IN_TABLE else Levenshtein
        blocks = measure.editops(*sides).as_matching_blocks()[:-1] if num_pairs <= _MOST_PAIRS else []
        matches = [(0, 0, 0), *map(tuple, blocks), (len(sides[0]), len(sides[1]), 0)]
        for (a, b, size), (next_a, next_b, _) in pairwise(matches):
            hunk = _Hunk(old_start + a + size, old_start + next_a, new_start + b + size, new_start + next_b)
            if hunk.size:
                yield hunk


def _absorb_islands(hunks: Iterator[_Hunk]) -> list[_Hunk]:
    """A rewritten passage is one change, though a comma or an "and the" recurs in it by chance."""
    kept: list[_Hunk] = []
    for hunk in hunks:
        while kept:
            island = hunk.old_start - kept[-1].old_stop
            smaller, larger = sorted((hunk.size, kept[-1].size))
            if island > _LONGEST_ISLAND or (smaller < max(island, 2) and larger < 8 * island):
                break
            previous = kept.pop()
            hunk = hunk._replace(old_start=previous.old_start, new_start=previous.new_start)
        kept.append(hunk)
    return kept
