"""Which branches of a stemma had second exemplars, and how probable each is.

The source of a mixed manuscript looks mixed too. So the strongest case is taken first, and its readings
are set aside. Every other account of those readings shares its probability.
"""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool

from variorum.inference.contamination.branches import Place, movable_branches, regrafted
from variorum.inference.contamination.mixtures import Mixture, Scales
from variorum.inference.summaries.assembly import Estimate
from variorum.models.likelihood.patterns import Patterns
from variorum.runtime.workers import in_threads
from variorum.texts.sites import Sites

# The share of manuscripts that are mixed has the prior Beta(_MIXED, _UNMIXED).
_MIXED, _UNMIXED = 1, 7
# Readings that are wrongly set aside bend the tree, and on a bent tree other branches look mixed.
_ODDS_TO_SET_ASIDE = np.log(20)
_NEGLIGIBLE = np.log(0.05)
# A mixed manuscript may need a lost one in its old place, and another in its new.
_SPARE_NODES = 2


class Findings(NamedTuple):
    """What a search finds.

    Attributes:
        mixtures: Each node's best, the likeliest first.
        probable: The best account of each set of readings that a tree is very unlikely to explain. It may
            hold only after the tree is rearranged, so its places mean nothing.
    """

    mixtures: list[Mixture]
    probable: list[Mixture]

    def borrowed_cells(self, sites: Sites) -> Bool[np.ndarray, "witness site"]:
        cells = np.zeros((sites.collation.num_witnesses, len(sites)), bool)
        for mixture in self.probable:
            cells |= mixture.branch.members[: len(cells), None] & mixture.borrowed
        return cells


def have_settled(accounts: Sequence[Findings], num_witnesses: int) -> bool:
    """Whether the last search found the same witnesses mixed as the one before, or the first none."""
    mixed = [{y.branch.members[:num_witnesses].tobytes() for y in x.probable} for x in accounts]
    return mixed[-1] == [set(), *mixed][-2]


def averaged(mixtures: Sequence[Mixture], rivals: Sequence[Findings], num_witnesses: int) -> list[Mixture]:
    """With the mean of each one's probability and those of a branch of the same witnesses on other trees."""

    def on_tree_of(rival: Findings, members: np.ndarray) -> float:
        alike = (x for x in rival.mixtures if (x.branch.members[:num_witnesses] == members).all())
        return max((x.probability for x in alike), default=0.0)

    def with_mean(mixture: Mixture) -> Mixture:
        others = [on_tree_of(rival, mixture.branch.members[:num_witnesses]) for rival in rivals]
        return replace(mixture, probability=float(np.mean([mixture.probability, *others])))

    return sorted(map(with_mean, mixtures), key=lambda x: -x.probability)


def without_borrowings(patterns: Patterns, mixtures: Sequence[Mixture]) -> Patterns:
    """The patterns with a lacuna wherever a branch follows its second place."""
    for mixture in mixtures:
        patterns = patterns.without(mixture.branch.members, mixture.borrowed)
    return patterns


def find_mixtures(
    scales: Scales, patterns: Patterns, estimate: Estimate, earlier: Findings | None = None
) -> Findings:
    """With `earlier` findings, on much the same tree, only the branches that those make suspect are tried."""
    patterns, num_witnesses = patterns.trimmed(len(estimate.parents) + _SPARE_NODES), scales.num_witnesses
    branches = list(movable_branches(estimate.parents, num_witnesses))
    if earlier is not None:
        suspects = [
            x.branch.members[:num_witnesses] for x in earlier.mixtures + earlier.probable if x.evidence > 1
        ]
        branches = [x for x in branches if any(_are_alike(x.members[:num_witnesses], y) for y in suspects)]
    weighed = in_threads(lambda branch: scales.weigh(patterns, estimate, branch), branches)
    best = {x.branch.top: x for x in sorted(filter(None, weighed), key=lambda x: x.strength)}

    order, rest = count(), list[Mixture]()
    # Each entry is one set of readings: the account that was taken, and then its rivals.
    accounts: list[list[Mixture]] = []
    probable: list[Mixture] = []
    queue = sorted((-x.strength, next(order), 0, x) for x in best.values())
    while queue:
        *_, num_taken, mixture = heapq.heappop(queue)
        log_prior = _log_prior_odds(probable, num_witnesses)
        if num_taken < len(probable) and mixture.evidence + log_prior > _NEGLIGIBLE:
            before, mixture = mixture, scales.weigh(patterns, estimate, mixture.branch) or mixture
            overlaps = [(before.borrowed & x.borrowed).sum() for x, *_ in accounts]
            if max(overlaps) and mixture.strength < before.strength - 1:
                accounts[np.argmax(overlaps)].append(before)
            heapq.heappush(queue, (-mixture.strength, next(order), len(probable), mixture))
        elif mixture.is_contamination and mixture.evidence + log_prior > -1:
            accounts.append([mixture, *_reversed(scales, patterns, estimate, mixture)])
            probable.append(max(accounts[-1], key=lambda x: (x.is_contamination, x.evidence)))
            patterns = without_borrowings(patterns, [mixture, probable[-1]])
        else:
            rest.append(mixture)

    def with_probability(mixture: Mixture, rivals: Sequence[Mixture], others: Sequence[Mixture]) -> Mixture:
        strongest = {x.branch.top: x.strength for x in sorted(rivals, key=lambda x: x.strength)}
        unmixed = -_log_prior_odds(others, num_witnesses)
        all_accounts = np.logaddexp.reduce([unmixed, mixture.strength, *strongest.values()])
        return replace(mixture, probability=float(np.exp(mixture.evidence - all_accounts)))

    found = [with_probability(x, [], probable) for x in rest]
    found += [
        with_probability(taken, rivals, probable[:row] + probable[row + 1 :])
        for row, (taken, *rivals) in enumerate(accounts)
    ]
    log_prior = _log_prior_odds(probable, num_witnesses)
    return Findings(
        sorted(found, key=lambda x: (-x.probability, -x.evidence)),
        [x for x in probable if x.evidence > np.logaddexp(x.by_habit, -log_prior) + _ODDS_TO_SET_ASIDE],
    )


def _are_alike(one: np.ndarray, other: np.ndarray) -> bool:
    return 3 * (one & other).sum() >= (one | other).sum()


def _log_prior_odds(others: Sequence[Mixture], num_witnesses: int) -> float:
    log_odds = np.log(_MIXED / (_UNMIXED + num_witnesses - 1))
    num_mixed = sum(np.exp(x.evidence - np.logaddexp(x.strength, -log_odds)) for x in others)
    return float(np.log((_MIXED + num_mixed) / (_UNMIXED + max(num_witnesses - 1 - num_mixed, 0))))


def _reversed(scales: Scales, patterns: Patterns, estimate: Estimate, mixture: Mixture) -> Iterator[Mixture]:
    """Accounts in which the branch is a plain copy of one place, and the other place borrowed from it.

    A tree draws a source towards its borrower, so these show only once the source has been moved back.
    Their evidence is measured against the same one exemplar as the mixture's.
    """
    for home, borrower in (mixture.places, mixture.places[::-1]):
        moved = regrafted(estimate, mixture.branch, home)
        for branch in movable_branches(moved.parents, scales.num_witnesses):
            if branch.top != borrower.node or branch.members[mixture.branch.top]:
                continue
            if (rival := scales.weigh(patterns, moved, branch)) is not None:
                own = Place(int(moved.parents[branch.top]) if branch.is_whole else branch.top, halfway=False)
                # No rearrangement without mixture is better than the tree that was sampled.
                shift = min(mixture.alone[home] - rival.alone.get(own, 0.0), 0)
                yield replace(rival, evidence=rival.evidence + shift, by_habit=rival.by_habit + shift)
