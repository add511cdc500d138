"""Whether a tradition is so mixed that no stemma fits it, and the groups that hold all the same."""

import numpy as np

from variorum.inference.summaries import consensus
from variorum.inference.summaries.record import StemmaRecord
from variorum.models.trees.relations import splits

SURE = 0.9
"""The support from which a family holds."""

_MOST_MIXED = 1 / 3
# Coincidence alone can make variants recur this often, but then most families still stand out.
_MOST_RECURRENCE, _FEWEST_SURE = 2.5, 0.25


def families(fit: StemmaRecord, least: float) -> list[tuple[tuple[str, ...], float, bool]]:
    """Each group of witnesses with at least this support, and whether it is drawn; the surest first."""
    sigla, rooted = fit.collation.witnesses, fit.stemma.rooted
    drawn, rows = set(splits(fit.parents, len(sigla), rooted=rooted)), []
    for split, support in consensus.split_support(fit.draws, len(sigla), rooted=rooted).items():
        larger = not rooted and 2 * split.bit_count() > len(sigla)
        if support >= least:
            members = tuple(siglum for bit, siglum in enumerate(sigla) if (split >> bit & 1) != larger)
            rows += [(members, support, split in drawn)] * (0 < len(members) < len(sigla))
    return sorted(rows, key=lambda row: -row[1])


def sure_groups(fit: StemmaRecord) -> list[tuple[str, ...]]:
    """The families of two or more that hold, the largest first."""
    return sorted((x for x, *_ in families(fit, SURE) if len(x) > 1), key=len, reverse=True)


def num_mixed(fit: StemmaRecord) -> float:
    """How many manuscripts are expected to have two exemplars."""
    return sum(case.probability or 0 for case in fit.contamination)


def is_widely_mixed(fit: StemmaRecord) -> bool:
    return len(fit.stemma.contamination) > 2 and num_mixed(fit) > _MOST_MIXED * fit.collation.num_witnesses


def is_tangled(fit: StemmaRecord) -> bool:
    """Whether the variants contradict each other so much that few families stand out."""
    if not fit.draws or (fit.recurrence or 0) < _MOST_RECURRENCE:
        return False
    degrees = np.bincount(fit.stemma.edges.ravel())
    return len(sure_groups(fit)) < _FEWEST_SURE * (degrees[fit.stemma.edges].min(axis=1) > 1).sum()
