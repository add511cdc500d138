"""A collation from TEI: an apparatus, or a corpus with one transcription for each witness."""

from collections.abc import Collection, Iterable
from itertools import pairwise

from lxml.etree import _Element as Element
from rapidfuzz.distance import Indel

from variorum.formats.tei.apparatus import collation_from_apparatus
from variorum.formats.tei.markup import documents_of
from variorum.formats.tei.sources import TeiFile, transcription_of
from variorum.texts.collation import Collation
from variorum.texts.collation.choices import Correctors
from variorum.texts.collation.gaps import Empty
from variorum.texts.collation.rewriting import noted

_NUM_WORDS = 400
_LEAST_LIKENESS = 0.6  # Unrelated prose in one language has about 0.45 of its letters in common.


def collation_from_tei(
    file: TeiFile, *, empty: Empty, correctors: Correctors, collated: Collection[str]
) -> Collation:
    if len(documents_of(file.root)) > 1 and not is_apparatus(file.root):
        from variorum.formats.tei.witness_texts import WitnessTexts, align_transcriptions

        witnesses = WitnessTexts()
        witnesses.add(file)
        return noted(align_transcriptions(witnesses.texts, empty), *witnesses.notes)
    return noted(collation_from_apparatus(file.root, correctors=correctors, collated=collated), *file.notes)


def is_apparatus(root: Element) -> bool:
    """Whether the entries name witnesses. Without, they record one manuscript's corrections."""
    named = any(one.get("wit") for one in root.iter("{*}lem", "{*}rdg", "{*}rdgGrp"))
    return named or root.find(".//{*}app//{*}wit") is not None


def are_copies(documents: Iterable[Element]) -> bool:
    """Whether most of the documents begin alike, as transcriptions of one work do."""
    openings = [
        " ".join(" ".join("".join(part.itertext()) for part in transcription_of(tei)[0]).split()[:_NUM_WORDS])
        for tei in documents
    ]
    alike = [
        bool(one) and Indel.normalized_similarity(one, other) > _LEAST_LIKENESS
        for one, other in pairwise(openings)
    ]
    return 2 * sum(alike) >= max(len(alike), 1)
