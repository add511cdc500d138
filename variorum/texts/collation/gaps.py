"""Telling a lacuna from an omission where a file shows both as nothing."""

from collections import Counter
from typing import Literal

import numpy as np
from jaxtyping import Bool, Int

from variorum.texts.collation.collation import LACUNA, OMISSION, Collation
from variorum.texts.collation.losses import remains
from variorum.texts.collation.rewriting import noted
from variorum.texts.wording import counted

Empty = Literal["auto", "lacuna", "omission"]

LONG_GAP = 30
"""A copyist's eye skips a line or two. A gap of this many units is more likely a lost leaf."""

EDGE_GAP = 5
"""At either end of a witness less is needed, since the outer leaves are lost first."""

_SLACK = 2  # How far apart, in units, the ends of two witnesses' gaps may be and still be one gap.


def omissions(collation: Collation) -> Bool[np.ndarray, "witness unit"]:
    """Where each witness omits."""
    states = [texts.index(OMISSION) if OMISSION in texts else LACUNA - 1 for texts in collation.readings]
    return collation.states == np.array(states, np.int16)


def mark_lacunae(collation: Collation, empty: Empty = "auto") -> Collation:
    """Turn the omissions that are more likely lost text into lacunae, and add a note that says so.

    A gap is a lacuna if it is the whole witness, or is `EDGE_GAP` units long at its start or end, or
    `LONG_GAP` units long inside it. In a short text a tenth and a quarter of it are enough, down to
    3 and 10 units. But a long inner gap that another witness has too was inherited, and stays an omission.
    Lengths count only units at which at least half of the other witnesses have text.
    """
    gaps = omissions(collation)
    if not gaps.any():
        return collation
    lost = _lost(collation, gaps) if empty == "auto" else gaps & (empty == "lacuna")
    if empty == "auto":
        note = (
            f"Of the empty cells, {(gaps & ~lost).sum():,} counted as omissions (short gaps, and long ones "
            f"that witnesses share) and {lost.sum():,} as lacunae (other long gaps, and lost ends)."
        )
    else:
        taken = "lacunae" if empty == "lacuna" else "omissions"
        note = f"Empty cells were taken as {taken} ({counted(int(gaps.sum()), 'cell')})."
    if lost.any():
        collation = remains(collation, range(collation.num_witnesses), lost)
    return noted(collation, note)


def _lost(collation: Collation, gaps: Bool[np.ndarray, "witness unit"]) -> Bool[np.ndarray, "witness unit"]:
    text = ~gaps & (collation.states != LACUNA)
    for cell in collation.ambiguous:
        text[cell] = True
    # Fragments have no say on the passages before their first word or after their last.
    begun = np.logical_or.accumulate(text, axis=1)
    unfinished = np.logical_or.accumulate(text[:, ::-1], axis=1)[:, ::-1]
    inside = begun & unfinished
    voters = (inside & (text | gaps)).sum(axis=0)
    common = (2 * text.sum(axis=0) >= voters - 1) & text.any(axis=0)
    position = np.concatenate([[0], np.cumsum(common)])
    edge_gap, long_gap = np.clip(position[-1] / 10, 3, EDGE_GAP), np.clip(position[-1] / 4, 10, LONG_GAP)

    witness, start, stop = _runs(gaps)
    length = position[stop] - position[start]
    at_edge = ~inside[witness, start]
    long = ~at_edge & (length >= long_gap)
    long[long] = ~_shared(position[start[long]], position[stop[long]])
    lost = np.zeros_like(gaps)
    for run in np.flatnonzero(long | (at_edge & (length >= edge_gap)) | ~text.any(axis=1)[witness]):
        lost[witness[run], start[run] : stop[run]] = True
    return lost


def _runs(gaps: Bool[np.ndarray, "witness unit"]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    steps = np.diff(np.pad(gaps, ((0, 0), (1, 1))).view(np.int8), axis=1)
    witness, start = np.nonzero(steps == 1)
    return witness, start, np.nonzero(steps == -1)[1]


def _shared(starts: Int[np.ndarray, " gap"], stops: Int[np.ndarray, " gap"]) -> Bool[np.ndarray, " gap"]:
    spans = list(zip(starts.tolist(), stops.tolist(), strict=True))
    counts, near = Counter(spans), range(-_SLACK, _SLACK + 1)
    return np.array([sum(counts[a + i, b + j] for i in near for j in near) for a, b in spans]) > 1
