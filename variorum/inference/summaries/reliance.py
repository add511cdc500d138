"""How far to rely on a collation's variants, judged from their number and their spread."""

import numpy as np

from variorum.texts.sites import Sites

# One copyist's changes hang together, so this many variants a witness are worth 1 / √2 of their number.
_RELATED_VARIANTS = 25
# A whole collation has about one private variant for each shared one, and seldom fewer than this.
_USUAL_PRIVATE = 0.5
# Even a tip without private readings has a few changes, those that it shares with others by chance.
_LEAST_RECORDED = 0.15


def tempering_power(sites: Sites) -> float:
    """What the likelihood is raised to: 1 / √(1 + variants per witness / 25)."""
    return float((1 + len(sites.variant_sizes) / sites.collation.num_witnesses / _RELATED_VARIANTS) ** -0.5)


def recorded_share(sites: Sites) -> float:
    """The share of private errors that the collation seems to record. An apparatus leaves most out."""
    private, shared = (sites.variant_sizes == 1).sum(), (sites.variant_sizes > 1).sum()
    return float(np.clip((private + 1) / (_USUAL_PRIVATE * shared + 1), _LEAST_RECORDED, 1))


def is_selection(sites: Sites) -> bool:
    """Whether so few private errors are recorded that a tip cannot be told from an ancestor."""
    return recorded_share(sites) < 0.5
