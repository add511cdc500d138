"""Omissions as events: a run of omitted units is one site, however long it is."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool

from variorum.texts.collation import LACUNA, OMISSION, Collation
from variorum.texts.sites.sites import Kind, SiteCollector, SiteText

# A longer gap inherits a shorter one if that makes up this much of it; otherwise it merely hides it.
_INHERITED_SHARE = 2 / 3
_QUOTED_WORDS = 12


def omission_sites(collector: SiteCollector, omitted: Bool[np.ndarray, "witness unit"]) -> Iterator[SiteText]:
    """One site for each distinct run of omitted units, in text order."""
    collation = collector.collation
    steps = np.diff(np.pad(omitted, ((0, 0), (1, 1))).view(np.int8), axis=1)
    owners, starts = np.nonzero(steps == 1)
    stops = np.nonzero(steps == -1)[1]
    run_length = np.zeros(omitted.shape, np.int32)
    for owner, start, stop in zip(owners.tolist(), starts.tolist(), stops.tolist(), strict=True):
        run_length[owner, start:stop] = stop - start
    for start, stop in sorted(set(zip(starts.tolist(), stops.tolist(), strict=True))):
        gap = omitted[:, start:stop]
        has_text = ((collation.states[:, start:stop] != LACUNA) & ~gap).any(axis=1)
        lacks = gap.all(axis=1) & (run_length[:, start] * _INHERITED_SHARE <= stop - start)
        if not has_text.any():
            continue
        units = range(start, stop)
        readings = (_passage(collation, int(has_text.argmax()), units), OMISSION)
        states = np.select([has_text, lacks], [0, 1], LACUNA)
        if lacks.argmax() < has_text.argmax():
            readings, states = readings[::-1], np.where(states == LACUNA, LACUNA, 1 - states)
        yield SiteText(Kind.OMISSION, units, readings, (), collector.column(states))


def _passage(collation: Collation, witness: int, units: range) -> str:
    cells = ((unit, collation.states[witness, unit]) for unit in units)
    words = [text for unit, state in cells if state != LACUNA and (text := collation.readings[unit][state])]
    if len(words) > _QUOTED_WORDS:
        words = [*words[: _QUOTED_WORDS // 2], "…", *words[-_QUOTED_WORDS // 2 :]]
    return " ".join(words)
