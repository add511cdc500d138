"""Fits that are written down, not inferred, for testing what is made of them."""

import numpy as np

from variorum import Collation, Stemma
from variorum.inference.summaries.reconstruction import Reconstruction
from variorum.inference.summaries.stemma_fit import StemmaFit


def written_fit(sigla, lost, edges, rows, *, doubts=None, stemma=None, **details):
    """Each row has the cells of the witnesses and then of the lost. A lacuna is filled from the last.

    `doubts` gives, for a manuscript and a unit, the probability of each reading.
    """
    names = [*sigla, *lost]
    collation = Collation.from_rows(sigla, [row[: len(sigla)] for row in rows], **details)
    chances = [
        np.array([[(row[-1] if cell is None else cell) == text for text in texts] for cell in row], float)
        for row, texts in zip(rows, collation.readings, strict=True)
    ]
    for (name, unit), doubt in (doubts or {}).items():
        chances[unit][names.index(name)] = doubt
    drawn = Stemma.from_edges(edges, lost=lost, nodes=names, changes=np.ones(len(edges)), **stemma or {})
    return _fit(collation, drawn, chances)


def star_fit(collation, seed=0):
    """Every witness as a copy of one lost archetype, whose readings are drawn at random."""
    rng, chances = np.random.default_rng(seed), []
    for cells, texts in zip(collation.states.T, collation.readings, strict=True):
        archetype = rng.dirichlet(np.full(len(texts), 0.3))
        chances.append(np.vstack([np.eye(len(texts)), archetype])[[*cells, -1]])
    edges = [("archetype", siglum) for siglum in collation.witnesses]
    stemma = Stemma.from_edges(
        edges, lost=["archetype"], nodes=collation.witnesses, changes=np.ones(len(edges))
    )
    return _fit(collation, stemma, chances)


def _fit(collation, stemma, chances):
    variable = [np.zeros((len(stemma.names), 0)), *(x for x in chances if x.shape[1] > 1)]
    reconstruction = Reconstruction(collation, np.hstack(variable))
    draws = (np.zeros(len(stemma.names)),) * 10
    return StemmaFit(collation, "posterior", stemma, -1.0, {}, {}, reconstruction, {}, {}, draws)


def cells_of(rows):
    """Words between spaces, with - for an omission and ? for a lacuna."""
    return [[{"-": "", "?": None}.get(word, word) for word in row.split()] for row in rows]
