"""Omissions as events: a run of omitted units is one site, however long it is."""

from collections.abc import Iterable, Iterator

import numpy as np
from jaxtyping import Bool
from rapidfuzz.distance import Indel
from rapidfuzz.utils import default_process

from variorum.texts.collation import LACUNA, OMISSION, Collation
from variorum.texts.sites.sites import Kind, SiteCollector, SiteText

# A longer gap inherits a shorter one if that makes up this much of it; otherwise it merely hides it.
_INHERITED_SHARE = 2 / 3
_QUOTED_WORDS = 12
# A passage that turns up this alike, within so many times its own length, was moved.
_SAME_PASSAGE = 0.75
_FARTHEST_MOVE = 10


def omission_sites(collector: SiteCollector, omitted: Bool[np.ndarray, "witness unit"]) -> list[SiteText]:
    """One site for each distinct run of omitted units, in text order."""
    return _with_moves(_runs(collector, omitted), collector.collation)


def _with_moves(runs: Iterable[SiteText], collation: Collation) -> list[SiteText]:
    """Where just those who lack a passage have it close by, the two gaps are one change of wording."""
    sites: list[SiteText] = []
    unpaired: dict[tuple[int, int], int] = {}
    for site in runs:
        gap = site.readings.index(OMISSION)
        first = unpaired.get((site.column, 1 - gap))
        if first is not None and _is_move(sites[first], site, collation):
            del unpaired[site.column, 1 - gap]
            sites[first] = sites[first]._replace(kind=Kind.WORD)
            site = site._replace(kind=Kind.WORD, echo=True)
        else:
            unpaired[site.column, gap] = len(sites)
        sites.append(site)
    return sites


def _is_move(first: SiteText, second: SiteText, collation: Collation) -> bool:
    return is_move(max(first.readings), max(second.readings), first.units.stop, second.units.start, collation)


def is_move(here: str, there: str, start: int, stop: int, collation: Collation) -> bool:
    """Whether two passages, with the units from `start` to `stop` between them, are one in two places."""
    if Indel.normalized_similarity(here, there, processor=default_process) < _SAME_PASSAGE:
        return False
    distance = stop - start + sum(len(text.split()) for text in collation.shared_text[start : stop + 1])
    return distance <= _FARTHEST_MOVE * len(here.split())


def _runs(collector: SiteCollector, omitted: Bool[np.ndarray, "witness unit"]) -> Iterator[SiteText]:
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
