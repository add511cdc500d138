"""Whether a collation can yield a stemma at all."""

import numpy as np

from variorum.errors import InputError
from variorum.inference.stemmata.distances import agreement_counts
from variorum.texts.collation import LACUNA, Collation
from variorum.texts.collation.rewriting import noted, take_witnesses
from variorum.texts.sites import Sites


def without_blank_witnesses(collation: Collation) -> Collation:
    """Without the witnesses that have no text, or only the readings that an editor picked from them."""
    if consulted := ", ".join(collation.consulted):
        others = [siglum for siglum in collation.witnesses if siglum not in collation.consulted]
        note = f"Left out of the stemma, being cited only now and then: {consulted}."
        collation = noted(take_witnesses(collation, others), note)
    kept = [
        siglum for siglum, share in zip(collation.witnesses, collation.coverage, strict=True) if share > 0
    ]
    if len(kept) < 2:
        raise InputError(f"A stemma needs two witnesses with text, and the collation has {len(kept)}.")
    if len(kept) == collation.num_witnesses:
        return collation
    blank = ", ".join(siglum for siglum in collation.witnesses if siglum not in kept)
    return noted(take_witnesses(collation, kept), f"Left out of the stemma, having no text: {blank}.")


def require_evidence(sites: Sites) -> None:
    """Refuse a collation on which any stemma, or any joining of its parts, would be arbitrary."""
    sigla = np.array(sites.collation.witnesses)
    known = np.where(sites.columns == LACUNA, LACUNA, 0)
    for column, cells in sites.ambiguous.items():
        known[column, list(cells)] = 0
    overlaps = agreement_counts(known, np.ones(len(known), int))[1] > 0
    linked = np.arange(len(sigla)) == overlaps.sum(axis=1).argmax()
    while (wider := linked | overlaps[linked].any(axis=0)).sum() > linked.sum():
        linked = wider
    if not linked.all():
        raise InputError(
            f"These witnesses share no passage with {', '.join(sigla[linked][:5])} or any witness that"
            f" overlaps with them, so nothing relates them: {', '.join(sigla[~linked])}."
            " Leave them out (--exclude)."
        )
    if not len(sites.variable):
        raise InputError(
            "There is no variation: the witnesses agree wherever they overlap, so any stemma fits."
        )
