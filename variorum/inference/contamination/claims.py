"""From mixtures to claims: dashed edges in the stemma, and records that name the same manuscripts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from variorum.inference.contamination.branches import Place, place_distances, with_node_above, with_stand_in
from variorum.inference.contamination.mixtures import DRAWN_FROM, Mixture
from variorum.inference.contamination.tracing import Trace
from variorum.inference.summaries.assembly import Estimate
from variorum.inference.summaries.record import Contamination
from variorum.inference.summaries.stemma_fit import StemmaFit
from variorum.models.likelihood.network import DashedEdge, first_units, has_cycle
from variorum.models.trees.tree import NO_PARENT
from variorum.texts.collation import LACUNA
from variorum.texts.sites import Sites


class Claim(NamedTuple):
    """`has_stand_in` where the sampled trees give the copy descendants that a lost manuscript now has."""

    source: int
    copy: int
    trace: Trace
    evidence: float
    probability: float | None
    is_drawn: bool
    has_stand_in: bool = False

    def dashed_edge(self, sites: Sites) -> DashedEdge:
        units, taken = first_units(sites), np.zeros(sites.collation.num_units, bool)
        taken[units[self.trace.borrowed()]] = True
        for first, last in self.trace.stretches():
            taken[units[first] : units[last] + 1] = True
        return DashedEdge(self.source, self.copy, taken)


def with_dashed_edges(
    estimate: Estimate, mixtures: Sequence[Mixture], sites: Sites
) -> tuple[Estimate, list[Claim]]:
    """Add the probable mixtures to a tree, with the lost manuscripts that they need."""
    drawn, claims, halfway_above = estimate, [], dict[int, int]()
    for mixture in mixtures:
        copy = mixture.branch.top
        # Of two sources, the tree shows one already. The second is the one farther from the copy.
        remoteness = place_distances([Place(copy, halfway=False), *mixture.places], estimate.parents)[0, 1:]
        second = int(remoteness[1] >= remoteness[0])
        place, trace = mixture.places[second], mixture.traces[1 - second]
        claim = Claim(place.node, copy, trace, mixture.evidence, mixture.probability, is_drawn=False)
        if mixture.probability >= DRAWN_FROM and trace.borrowed().any():
            tried, source = drawn, place.node
            if not mixture.branch.is_whole:
                tried = with_stand_in(tried, mixture.branch)
                source = len(tried.parents) - 1 if source == copy else source
            if is_lost := place.halfway or _lacks_text(place, trace, sites):
                if source not in halfway_above:
                    tried = with_node_above(tried, source)
                source = halfway_above.get(source, len(tried.parents) - 1)
            dashed = (*drawn.dashed, claim._replace(source=source).dashed_edge(sites))
            if source != tried.parents[copy] and not has_cycle(tried.parents, dashed):
                drawn, claim = tried._replace(dashed=dashed), claim._replace(source=source, is_drawn=True)
                halfway_above |= {place.node: source} if is_lost else {}
        claims.append(claim._replace(has_stand_in=claim.is_drawn and not mixture.branch.is_whole))
    return drawn, claims


def with_claims(fit: StemmaFit, claims: Sequence[Claim], sites: Sites) -> StemmaFit:
    """The fit, which has the dashed edges already, with their probabilities and a record of each claim."""
    names, units = fit.stemma.names, first_units(sites)
    cases = tuple(
        Contamination(
            witness=names[claim.copy],
            exemplar=names[fit.parents[claim.copy]],
            second_exemplar=names[claim.source],
            evidence=round(claim.evidence, 2),
            flagged=claim.is_drawn,
            share=claim.trace.share,
            stretches=tuple((int(units[first]), int(units[last])) for first, last in claim.trace.stretches()),
            probability=claim.probability,
            borrowed=tuple(np.unique(units[claim.trace.borrowed()]).tolist()),
        )
        for claim in claims
        if fit.parents[claim.copy] != NO_PARENT
    )
    chances = [claim.probability for claim in claims if claim.is_drawn]
    support = np.array(chances) if chances and None not in chances else None
    lines = None if fit.stemma.support is None else fit.stemma.support.copy()
    for claim in claims:
        if claim.has_stand_in and lines is not None:
            # No sampled tree has this line. It is as probable as the claim that it comes from.
            lines[fit.stemma.edges[:, 1] == claim.copy] = claim.probability
    stemma = replace(fit.stemma, support=lines, contamination_support=support)
    return replace(fit, stemma=stemma, contamination=cases)


def _lacks_text(place: Place, trace: Trace, sites: Sites) -> bool:
    """Whether a survivor is silent at most of the readings that would have come from it."""
    is_survivor = place.node < sites.collation.num_witnesses
    return is_survivor and (sites.states[trace.borrowed(), place.node] == LACUNA).mean() > 0.5
