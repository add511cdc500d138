"""The figure on each line of a stemma, and the readings that speak against a surviving exemplar."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from rapidfuzz.distance import Levenshtein

from variorum.inference.summaries.consensus import split_support
from variorum.inference.summaries.record import StemmaRecord
from variorum.models.trees.relations import branches, clades, splits
from variorum.models.trees.tree import NO_PARENT, edge_rows
from variorum.texts.collation import LACUNA, Collation
from variorum.texts.sites.coding import bare_word


def line_support(
    draws: Sequence[np.ndarray], parents: np.ndarray, num_witnesses: int, directed: Bool[np.ndarray, " edge"]
) -> Float[np.ndarray, " edge"]:
    """For each of `edge_rows(parents)`, the share of the draws that bear it out.

    A line from a lost manuscript claims that it sets a family apart. One from a survivor claims that the
    survivor is an ancestor, and not a sister, of the witness or family at its other end.
    Where a line is not `directed`, the draws' roots are ignored.
    """
    edges, support = edge_rows(parents), np.zeros(len(directed))
    for rooted in np.unique(directed).tolist():
        shares = split_support(draws, num_witnesses, rooted=rooted)
        own = splits(parents, num_witnesses, rooted=rooted)
        support[directed == rooted] = [shares.get(own[copy], 0.0) for copy in edges[directed == rooted, 1]]

    rows, below = np.flatnonzero(edges[:, 0] < num_witnesses).tolist(), clades(parents, num_witnesses)
    everyone, counts = (1 << num_witnesses) - 1, np.zeros(len(rows))
    for draw in draws if rows else ():
        drawn_below = clades(draw, num_witnesses)
        drawn_clades = set(drawn_below)
        sides = {x: branches(draw, drawn_below, x) for x in set(edges[rows, 0].tolist())}
        for place, row in enumerate(rows):
            exemplar, copy = edges[row].tolist()
            family = 1 << copy if copy < num_witnesses else below[copy]
            is_family = copy < num_witnesses or family in drawn_clades
            if directed[row]:
                upwards = everyone ^ drawn_below[exemplar]
            else:
                is_family = is_family or everyone ^ family in drawn_clades
                rest = everyone ^ below[copy if parents[exemplar] == NO_PARENT else exemplar]
                upwards = max(sides[exemplar], key=lambda side: (side & rest).bit_count())
            counts[place] += is_family and not upwards & family
    support[rows] = counts / len(draws)
    return support


class Exemplar(NamedTuple):
    """A line from a surviving manuscript.

    Attributes:
        probability: That the survivor is the ancestor of `copy`, and not its sister.
        against: Where the copy goes back to a reading found beyond its exemplar, as a sister would have
            kept it: the unit's label, the exemplar's reading and the copy's. The weightiest come first.
    """

    exemplar: str
    copy: str
    probability: float | None
    against: tuple[tuple[str, str, str], ...]


def surviving_exemplars(fit: StemmaRecord) -> list[Exemplar]:
    stemma, inferred = fit.stemma, fit.reconstruction.best[0]
    return [
        Exemplar(
            stemma.names[exemplar],
            stemma.names[copy],
            None if stemma.support is None else float(stemma.support[row]),
            _undone_readings(fit.collation, fit.parents, inferred, exemplar, copy),
        )
        for row, (exemplar, copy) in enumerate(stemma.edges.tolist())
        if stemma.extant[exemplar]
    ]


def _undone_readings(
    collation: Collation,
    parents: np.ndarray,
    inferred: Int[np.ndarray, "node unit"],
    exemplar: int,
    copy: int,
) -> tuple[tuple[str, str, str], ...]:
    beyond = [x for x in np.flatnonzero(parents == exemplar) if x != copy]
    if parents[exemplar] != NO_PARENT:
        beyond = [parents[exemplar]]
    own, copied = collation.states[exemplar], inferred[copy]
    is_undone = (own != LACUNA) & (copied != own) & (inferred[beyond] == copied).any(axis=0)
    if copy < collation.num_witnesses:
        is_undone &= collation.states[copy] != LACUNA
    undone = [
        (collation.unit_label(unit), *(collation.readings[unit][x[unit]] for x in (own, copied)))
        for unit in np.flatnonzero(is_undone).tolist()
    ]
    # A copyist mends a spelling or a comma more easily than a word.
    return tuple(sorted(undone, key=lambda x: -Levenshtein.distance(bare_word(x[1]), bare_word(x[2]))))  # type: ignore[arg-type]
