"""What follows from finding contamination: readings to set aside, and dashed edges to draw."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from variorum.inference.contamination.mosaics import Mosaic, searched_sites
from variorum.inference.summaries.record import Contamination
from variorum.inference.summaries.stemma_fit import StemmaFit
from variorum.models.likelihood.patterns import Patterns
from variorum.models.trees.relations import ancestry, path_lengths
from variorum.texts.collation import LACUNA
from variorum.texts.sites import Sites

# The ends of a stretch are vague, and a borrowed reading left in does more harm than another left out.
_DOUBT = 0.05


def without_borrowings(patterns: Patterns, mosaics: Sequence[Mosaic]) -> Sites:
    """The sites, with a lacuna wherever a contaminated witness probably follows its second exemplar."""
    sites, searched = patterns.sites, searched_sites(patterns)
    hidden = np.zeros(sites.states.shape, bool)
    for mosaic in mosaics:
        if mosaic.flagged:
            # Constant sites go with their neighbours, or the witness would seem a very careful copy.
            share = np.interp(np.arange(len(sites)), searched, mosaic.second_share)
            borrowed = (
                searched[mosaic.second_share > 0.5] if mosaic.scattered else np.flatnonzero(share > _DOUBT)
            )
            hidden[np.ix_(borrowed, mosaic.mixed_witnesses)] = True
    # An open model counts each reading of a site as seen, so none may vanish.
    for site in np.flatnonzero(hidden.any(axis=1)):
        hidden[site] &= np.isin(sites.states[site], sites.states[site, ~hidden[site]])
    return sites.with_states(np.where(hidden, LACUNA, sites.states))


def with_contamination(fit: StemmaFit, patterns: Patterns, mosaics: Sequence[Mosaic]) -> StemmaFit:
    """Of a witness's two sources, the one farther from it in the tree is the second exemplar."""
    names, parents = fit.stemma.names, fit.parents
    distances, lines = path_lengths(parents, len(parents)), ancestry(parents)
    units = np.array([patterns.sites.texts[site].units.start for site in searched_sites(patterns)])
    cases, dashed = [], []
    for mosaic in mosaics:
        witness, first, second, share = mosaic.witness, mosaic.first, mosaic.second, mosaic.second_share
        if distances[witness, first] > distances[witness, second]:
            first, second, share = second, first, 1 - share
        stretches = () if mosaic.scattered else _stretches(share > 0.5, units)
        evidence, extent = round(mosaic.evidence, 2), float(share.mean()) if len(share) else 0.0
        sigla = names[witness], names[first], names[second]
        cases.append(Contamination(*sigla, evidence, mosaic.flagged, extent, stretches))
        makes_cycle = fit.stemma.rooted and lines[second, witness]
        if mosaic.flagged and distances[witness, second] > 1 and not makes_cycle:
            dashed.append((second, witness))
    stemma = replace(fit.stemma, contamination=np.array(dashed, int).reshape(-1, 2))
    return replace(fit, stemma=stemma, contamination=tuple(cases))


def _stretches(follows: np.ndarray, units: np.ndarray) -> tuple[tuple[int, int], ...]:
    bounds = np.flatnonzero(np.diff(follows, prepend=False, append=False)).reshape(-1, 2)
    return tuple((int(units[start]), int(units[stop - 1])) for start, stop in bounds)
