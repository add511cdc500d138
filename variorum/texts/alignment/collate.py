"""From plain transcriptions to a collation."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from jaxtyping import Int

from variorum.errors import MAX_TOKENS, MAX_UNITS, MAX_WITNESSES, InputError, check_limit
from variorum.texts.alignment.anchors import Words, phrases
from variorum.texts.alignment.columns import Table
from variorum.texts.alignment.joins import units_of_columns
from variorum.texts.alignment.line_ends import with_whole_words
from variorum.texts.alignment.tokens import letters, split_words
from variorum.texts.collation import OMISSION, Collation
from variorum.texts.collation.gaps import Empty, mark_lacunae
from variorum.texts.wording import counted, in_full

_ENOUGH_OVERLAP = 0.3
_LEAST_COMPANY = 0.5


def align_texts(texts: Mapping[str, str], *, empty: Empty = "auto") -> Collation:
    """Align the witnesses' texts, given by siglum, with one word or run-together word to a unit.

    Each witness's readings, in order, are its text: nothing is dropped, moved or respelled.
    A word that is divided at the end of a line is made whole.

    Args:
        empty: Whether a place where a witness has nothing is an omission or a lacuna; by default
            `variorum.texts.collation.gaps.mark_lacunae` decides.
    """
    check_limit(len(texts), MAX_WITNESSES, "witnesses")
    texts, num_joined = with_whole_words(texts)
    # Sorting makes the alignment the same in whatever order the texts come.
    sigla = sorted(texts, key=lambda siglum: (-len(texts[siglum].split()), siglum))
    tokens, spellings = _numbered_words([texts[siglum] for siglum in sigla])
    if not spellings:
        raise InputError("There is nothing to align: the texts have no words.")
    index: dict[str, int] = {}
    plain = np.array([index.setdefault(letters(spelling), len(index)) for spelling in spellings])
    witnesses, vocabulary = [plain[row] for row in tokens], list(index)

    table = Table(witnesses, vocabulary)
    order = list(_joining_order(witnesses))
    # The second round lets the early witnesses see the later ones.
    for witness in order * 2:
        table.place(witness)
    positions = table.positions()
    units = units_of_columns(witnesses, positions, vocabulary)

    cells = np.full((units[-1] + 1, len(sigla)), OMISSION, object)
    written, trimmed = np.array(spellings, object), np.array([word.lstrip() for word in spellings], object)
    for row, columns, place in zip(tokens, positions, map(list(texts).index, sigla), strict=True):
        opens = np.diff(units[columns], prepend=-1) > 0
        cells[units[columns[opens]], place] = trimmed[row[opens]]
        np.add.at(cells[:, place], units[columns[~opens]], written[row[~opens]])
    notes = tuple(_notes(sigla, positions, len(cells)))
    if num_joined:
        notes += (f"Joined {counted(num_joined, 'word')} divided at the end of a line.",)
    return mark_lacunae(Collation.from_rows(list(texts), map(np.ndarray.tolist, cells), notes=notes), empty)


def _numbered_words(texts: Sequence[str]) -> tuple[list[Words], list[str]]:
    index: dict[str, int] = {}
    tokens: list[Words] = []
    for text in texts:
        words = split_words(text)
        check_limit(len(words), MAX_UNITS, "words in one witness")
        check_limit(len(words) + sum(map(len, tokens)), MAX_TOKENS, "or more words")
        tokens.append(np.array([index.setdefault(word, len(index)) for word in words], np.int32))
    return tokens, list(index)


def _joining_order(witnesses: Sequence[Words]) -> Iterator[int]:
    """The given order, except that a fragment waits until its passage is in the table."""
    pairs = {
        witness: set(phrases(words, 2).tolist()) for witness, words in enumerate(witnesses) if len(words)
    }
    seen: set[int] = set()
    while pairs:
        overlaps = {}
        for witness, own in pairs.items():
            overlaps[witness] = len(own & seen) / max(len(own), 1)
            if overlaps[witness] >= _ENOUGH_OVERLAP:
                break
        chosen = max(overlaps, key=overlaps.__getitem__)
        seen |= pairs.pop(chosen)
        yield chosen


def _notes(
    sigla: Sequence[str], positions: Sequence[Int[np.ndarray, " word"]], num_units: int
) -> Iterator[str]:
    words = np.concatenate(positions)
    yield f"Aligned {counted(len(words), 'word')} in {counted(num_units, 'unit')}."
    shared = np.bincount(words) > 1
    apart = [
        siglum
        for siglum, columns in zip(sigla, positions, strict=True)
        if shared[columns].sum() < _LEAST_COMPANY * len(columns)
    ]
    if apart:
        yield f"Most words of {in_full(apart)} match no other witness. Do all the files hold the same work?"
