"""A document as a reader hands it over: one text, with marks on the characters that were changed."""

import unicodedata
from collections.abc import Mapping, Sequence
from itertools import groupby
from types import MappingProxyType
from typing import NamedTuple

from variorum.errors import InputError
from variorum.texts.corpus.corpus import Document, Mark
from variorum.texts.corpus.hands import Hand


class Edit(NamedTuple):
    """One modification before preprocessing.

    Attributes:
        hand: A key of its draft's `hands`, or else a name.
        paratext: The markup puts it outside the text proper.
        instant: The markup says that it was made in the course of writing.
        order: For a transposition, the marks in their new order.
    """

    marks: tuple[Mark, ...]
    line: int = 0
    hand: str = ""
    paratext: bool = False
    instant: bool = False
    id: str = ""
    stage: str = ""
    file: str = ""
    order: tuple[int, ...] = ()
    targets: tuple[tuple[str, str], ...] = ()


class Draft(NamedTuple):
    """A document and its edits. Of two edits that mark the same characters, the outer comes first.

    `spaces_in_doubt` are the positions of those that may be only the layout of a file with markup.
    It is None where every space is as the text has it. `left_out` counts, by tag, the elements whose text
    is no part of the document, and `unread` those that may record a change but gave no edit.
    """

    document: Document
    edits: tuple[Edit, ...] = ()
    notes: tuple[str, ...] = ()
    spaces_in_doubt: tuple[int, ...] | None = None
    hands: Mapping[str, Hand] = MappingProxyType({})
    left_out: Mapping[str, int] = MappingProxyType({})
    unread: Mapping[str, int] = MappingProxyType({})


def draft_from_tokens(
    document: Document,
    tokens: Sequence[str],
    deleted: Sequence[bool] | None = None,
    added: Sequence[bool] | None = None,
    *,
    line: int = 0,
) -> Draft:
    """Each run of flagged tokens is one edit; a token that is a line feed ends a paragraph."""
    unflagged = [False] * len(tokens)
    deleted, added = (unflagged if flags is None else flags for flags in (deleted, added))
    if not len(tokens) == len(deleted) == len(added):
        raise InputError(
            f"{document.name} has {len(tokens)} tokens but {len(deleted)} flags for deletion "
            f"and {len(added)} for addition. Give one flag for each token."
        )
    pieces, edits, start = [], [], 0
    marks: list[Mark] = []
    for (is_deleted, is_added), run in groupby(zip(deleted, added, tokens, strict=True), lambda row: row[:2]):
        piece = unicodedata.normalize("NFC", " ".join(row[2] for row in run))
        if is_deleted:
            marks.append(Mark(start, start + len(piece), "deleted"))
        if is_added:
            marks.append(Mark(start, start + len(piece), "added"))
        if marks and not (is_deleted or is_added):
            edits.append(Edit(tuple(marks), line))
            marks = []
        pieces.append(piece)
        start += len(piece) + 1
    if marks:
        edits.append(Edit(tuple(marks), line))
    return Draft(document._replace(text=" ".join(pieces) + "\n"), tuple(edits))
