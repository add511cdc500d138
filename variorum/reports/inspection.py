"""What was read, as plain values that JSON can hold."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from variorum.texts.collation import LACUNA, Collation
from variorum.texts.collation.gaps import omissions
from variorum.texts.collation.weighting import type_counts

if TYPE_CHECKING:
    from variorum.texts.corpus import Corpus


def describe_collation(collation: Collation) -> dict[str, Any]:
    """The sigla, the number of units, and for each witness how much of it there is."""

    def by_siglum(values: np.ndarray) -> dict[str, Any]:
        return dict(zip(collation.witnesses, values.tolist(), strict=True))

    ambiguous = np.bincount(
        [witness for witness, _ in collation.ambiguous], minlength=collation.num_witnesses
    )
    return {
        "witnesses": list(collation.witnesses),
        "units": collation.num_units,
        "variant_units": sum(len(texts) > 1 for texts in collation.readings),
        "coverage": by_siglum(collation.coverage.round(4)),
        "lacunae": by_siglum((collation.states == LACUNA).sum(axis=1) - ambiguous),
        "omissions": by_siglum(omissions(collation).sum(axis=1)),
        "ambiguous": by_siglum(ambiguous),
        "unit_types": type_counts(collation),
        "dates": {siglum: list(span) for siglum, span in collation.dates.items()},
        "notes": list(collation.notes),
    }


def describe_corpus(corpus: "Corpus") -> dict[str, Any]:
    """Counts of documents, tokens and modifications, and why any file was skipped."""
    return {
        "documents": corpus.num_documents,
        "tokens": corpus.num_tokens,
        "modifications": corpus.num_modifications,
        "kinds": dict(Counter(change.kind for change in corpus.modifications).most_common()),
        "languages": dict(Counter(one.language or "unknown" for one in corpus.documents).most_common()),
        "skipped": dict(corpus.skipped),
        "notes": list(corpus.notes),
    }
