"""One TEI transcription for each witness: the words that each manuscript has, ready to be aligned."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from lxml.etree import _Element as Element

from variorum.errors import InputError
from variorum.formats.decoding import tidy
from variorum.formats.tei.changes import read_changes
from variorum.formats.tei.markup import (
    AS_WRITTEN,
    elements_by_id,
    glyph_text,
    identifier,
    is_blank,
    plain_text,
    preferred,
    tag_of,
)
from variorum.formats.tei.roles import FURNITURE, alternatives
from variorum.formats.tei.sources import TeiFile, transcription_of
from variorum.formats.xml import local_name, replace_element
from variorum.texts.alignment import align_texts
from variorum.texts.collation import OMISSION, Collation
from variorum.texts.collation.gaps import Empty
from variorum.texts.collation.rewriting import rows_of, with_rows
from variorum.texts.corpus import Document
from variorum.texts.wording import GAP, tally

_LOST = "\ufffc"
"""A word that holds the place of a gap while the texts are aligned."""


class WitnessTexts:
    """Gathers texts by siglum. Each is as corrected, with abbreviations expanded and errors unmended."""

    def __init__(self) -> None:
        self.texts: dict[str, str] = {}
        self._notes: list[str] = []
        self._left_out: Counter[str] = Counter()

    @property
    def notes(self) -> list[str]:
        return self._notes + [f"Left out of the transcriptions: {tally(self._left_out)}."] * bool(
            self._left_out
        )

    def add(self, file: TeiFile) -> None:
        """A file of one document gives it its name, and the documents of a teiCorpus have their sigla."""
        documents = file.documents()
        self._notes += [f"{file.path.name}: {note}" for note in file.notes]
        for tei, siglum in zip(documents, _sigla(documents, file.path), strict=True):
            if siglum in self.texts:
                raise InputError(f"Repeated sigla: more than one transcription is named {siglum}.")
            self.texts[siglum] = self._text(file, tei, siglum)

    def _text(self, file: TeiFile, tei: Element, siglum: str) -> str:
        parts, notes = transcription_of(tei)
        for part in parts:
            self._keep_to_the_scribe(part, file.root)
        draft = read_changes(tei, parts, Document(siglum), hands={}, main_hand="", place_fn=file.place)
        self._notes += [f"{siglum}: {note}" for note in (*notes, *draft.notes)]
        self._left_out.update({**draft.left_out, **draft.unread})
        letters = list(draft.document.text)
        for start, stop, action in (mark for edit in draft.edits for mark in edit.marks):
            if action == "deleted":
                letters[start:stop] = [""] * (stop - start)
                self._left_out["<del>"] += 1
        words = "".join(letters).split()
        return " ".join(_LOST if GAP in word and not any(map(str.isalnum, word)) else word for word in words)

    def _keep_to_the_scribe(self, part: Element, root: Element) -> None:
        """Take out what stands beside the text, and what only an editor has written."""
        tags = ("choice", "app", "supplied", "g", "note", "front", "back", *FURNITURE)
        by_id = elements_by_id(root) if part.find(".//{*}g") is not None else {}
        for element in reversed(list(part.iterdescendants(*(f"{{*}}{tag}" for tag in tags)))):
            name = local_name(element)
            if name == "g":
                element.text = glyph_text(element, by_id) if is_blank(element) else element.text
            elif name in ("choice", "app"):
                options = alternatives(element)
                self._left_out.update(["<rdg>"] * (len(options) - 1) * (name == "app"))
                element[:] = [preferred(options, AS_WRITTEN)] if options else []
            elif name != "supplied" or element.get("reason", "").startswith("om"):
                self._left_out.update([tag_of(element)] * bool(plain_text(element)))
                replace_element(element)
            elif _is_whole_words(element):
                self._left_out[tag_of(element)] += 1
                replace_element(element, GAP)


def _is_whole_words(element: Element) -> bool:
    """A few letters that an editor restores leave the word legible; whole words are a guess."""
    parent, previous = element.getparent(), element.getprevious()
    before = (parent.text if previous is None else previous.tail) or ""
    return not before[-1:].isalpha() and not (element.tail or "")[:1].isalpha()


def _sigla(documents: list[Element], path: Path) -> list[str]:
    """The first way of naming the documents that tells them all apart."""
    if len(documents) == 1:
        return [tidy(path.stem)]

    def first(tei: Element, xpath: str) -> str:
        return " ".join(tei.xpath(f"string({xpath})").split())

    header = "*[local-name()='teiHeader']//*"
    ways = (
        f"{header}[@type='siglum' or @type='sigil']",
        f"{header}[local-name()='witness' or local-name()='msDesc']/@xml:id",
        "@xml:id",
        "@n",
        f"{header}[local-name()='msIdentifier']/*[local-name()='idno']",
        f"{header}[local-name()='title']",
    )
    for way in ways:
        sigla = [first(tei, way) for tei in documents]
        if all(sigla) and len(set(sigla)) == len(sigla):
            return sigla
    return [identifier(tei) or f"{path.stem}#{number}" for number, tei in enumerate(documents, 1)]


def align_transcriptions(texts: Mapping[str, str], empty: Empty) -> Collation:
    """Align texts. A gap that TEI marks in one, and the empty cells on both its sides, give no evidence."""
    collation = align_texts(texts, empty=empty)
    if not any(_LOST in text for texts in collation.readings for text in texts):
        return collation
    rows = list(rows_of(collation))
    for witness in range(collation.num_witnesses):
        for unit, row in enumerate(rows):
            if isinstance(cell := row[witness], str) and _LOST in cell:
                row[witness] = None
                for side in (range(unit - 1, -1, -1), range(unit + 1, len(rows))):
                    for other in side:
                        if rows[other][witness] != OMISSION:
                            break
                        rows[other][witness] = None
    return with_rows(collation, collation.witnesses, rows)
