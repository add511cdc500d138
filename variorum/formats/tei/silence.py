"""Where the silence of a negative apparatus about a witness does not mean that it has the lemma.

A witness that is being collated is cited at a steady rate of its own, which is low if it is careful.
Silence is agreement only as far as that rate explains it.
"""

from enum import IntEnum
from math import lgamma, log

import numpy as np
from jaxtyping import Bool, Int

CHANCE = 1e-4
"""How often a witness that was collated throughout may lose a stretch."""

SHORTEST_STRETCH = 30
"""Citations come in bursts, so a shorter silence says nothing however unlikely it is."""

# A witness that is cited less than both of these was only consulted: a careful one is seldom so far ahead.
_SHARE_OF_ENTRIES = 0.02
_SHARE_OF_USUAL = 0.1
_FEWEST_USUAL_CITATIONS = 20
_FEWEST_POSITIVE_ENTRIES = 5


class Mention(IntEnum):
    """What one entry says of one witness."""

    ABSENT = 0
    SILENT = 1
    IN_GROUP = 2
    NAMED = 3


def uncollated(
    mentions: Int[np.ndarray, "witness unit"], is_negative: Bool[np.ndarray, " unit"]
) -> Bool[np.ndarray, "witness unit"]:
    """The entries at which each witness was not being collated."""
    found = np.zeros(mentions.shape, bool)
    for row, own in zip(mentions, found, strict=True):
        # A family's siglum does not show that any one member was looked at.
        chances = np.flatnonzero((row == Mention.SILENT) | (row == Mention.NAMED))
        edges = np.concatenate([[-1], chances, [len(row)]])
        for start, stop in _silent_stretches(row[chances] == Mention.NAMED):
            own[edges[start] + 1 : edges[stop + 1]] = True
    rest = np.where(found, Mention.ABSENT.value, mentions)
    is_scrap = found.any(1) & (np.count_nonzero(rest, axis=1) < SHORTEST_STRETCH)
    found[is_scrap | _only_consulted(rest, is_negative)] = True
    return found


def _silent_stretches(is_cited: Bool[np.ndarray, " entry"]) -> list[tuple[int, int]]:
    """The runs without a citation that are too long for chance.

    If k citations fall at random on n entries, they leave k + 1 runs, and one of L entries or more has
    a probability of at most (k + 1) C(n - L, k) / C(n, k). Each run is weighed among the shorter ones
    alone, so that several long ones cannot hide each other. Citations that follow each other count as
    one, since a single omission may fill many entries.
    """
    fences = np.flatnonzero(np.concatenate([[True], is_cited, [True]]))
    order = np.argsort(np.diff(fences), kind="stable")
    order = order[np.diff(fences)[order] > 1]
    lengths = np.diff(fences)[order] - 2  # Less the entry that every such run has.
    totals = np.cumsum(lengths)
    for k in np.flatnonzero(lengths + 1 >= SHORTEST_STRETCH).tolist():
        n = int(totals[k]) + k
        rest = n - int(lengths[k])
        log_chance = log(k + 1) + lgamma(rest + 1) - lgamma(rest - k + 1) - lgamma(n + 1) + lgamma(n - k + 1)
        if log_chance < log(CHANCE):
            return [(fences[run], fences[run + 1] - 1) for run in order[k:]]
    return []


def _only_consulted(
    mentions: Int[np.ndarray, "witness unit"], is_negative: Bool[np.ndarray, " unit"]
) -> Bool[np.ndarray, " witness"]:
    """The witnesses whose whole rate is too low for a collated one."""
    is_there, is_cited = mentions != Mention.ABSENT, mentions >= Mention.IN_GROUP
    entries, citations = is_there[:, is_negative].sum(1), is_cited[:, is_negative].sum(1)
    if not citations.any():
        return np.zeros(len(mentions), bool)
    usual = entries * np.median(citations[citations > 0] / entries[citations > 0])
    is_rare = citations < np.minimum(_SHARE_OF_ENTRIES * entries, _SHARE_OF_USUAL * usual)
    # However careful a witness is, an entry that lists the lemma's witnesses names it.
    lists, listings = is_there[:, ~is_negative].sum(1), is_cited[:, ~is_negative].sum(1)
    is_listed = (listings >= _FEWEST_POSITIVE_ENTRIES) & (2 * listings >= lists)
    is_uncited = (entries > 0) & ~is_cited.any(1)
    is_base_text = is_uncited & (is_uncited.sum() == 1) & (lists < _FEWEST_POSITIVE_ENTRIES)
    return is_rare & (usual >= _FEWEST_USUAL_CITATIONS) & ~is_listed & ~is_base_text
