"""How the cells of a collation become the sites of a copy model."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import Literal, NamedTuple, get_args

import numpy as np
from rapidfuzz.distance import Indel

from variorum.errors import InputError
from variorum.texts.collation import LACUNA, OMISSION, Collation
from variorum.texts.sites.habits import allow_for_habits
from variorum.texts.sites.omissions import omission_sites
from variorum.texts.sites.sites import CAPITAL, SMALL, WORD_MARK, Kind, Layer, SiteCollector, Sites, SiteText

type Coding = Literal["events", "verbatim", "paper"]

# Every reading of a site costs time, and among more than this a private one says next to nothing.
_MOST_READINGS = 15

# Forms at least this alike, as a share of their letters, are spellings of one word.
_SAME_WORD = 0.75


def code(collation: Collation, coding: Coding = "events") -> Sites:
    """Turn units into sites.

    Args:
        coding: "verbatim" makes one site of each unit, with an omission as one more reading.
            "paper" is the same with omissions as missing data. "events" gives the word, its spelling,
            its capital and its punctuation a site each, and counts a change that spans several
            units, such as a long omission or a transposition, once. It also finds the scribes' habits,
            and takes no agreement in one as a sign of kinship.
    """
    if coding not in get_args(Coding.__value__):
        raise InputError(f"Unknown coding {coding!r}. Choose events, verbatim or paper.")
    collector = SiteCollector(collation, _MOST_READINGS if coding == "events" else np.inf)
    if coding == "events" and not collation.symbolic:
        return _events(collector)
    for unit, readings in enumerate(collation.readings):
        labels = tuple(None if coding == "paper" and text == OMISSION else text for text in readings)
        for site in collector.divide(unit, ((Kind.WORD, labels),)):
            collector.texts.append(site._replace(kind=_unit_kind(site.readings, collation.symbolic)))
    return collector.finish(len(collector.texts))


class _Parts(NamedTuple):
    letters: str
    folded: str
    bare: str
    marks: str


@lru_cache(maxsize=1 << 16)
def _parts(reading: str) -> _Parts:
    """A reading's word, that in lower case, that without accents, and its punctuation around a dash."""
    inside = [place for place, sign in enumerate(reading) if _is_letter(sign)]
    if not inside:
        return _Parts("", "", "", reading)
    start, stop = inside[0], inside[-1] + 1
    letters = reading[start:stop]
    bare = "".join(sign for sign in unicodedata.normalize("NFD", letters.casefold()) if sign.isalnum())
    marks = f"{reading[:start]}{WORD_MARK}{reading[stop:]}".replace(" ", "")
    return _Parts(letters, letters[0].lower() + letters[1:], bare, marks)


def bare_word(reading: str) -> str:
    """A reading without its punctuation, capitals and accents."""
    return _parts(reading).bare


def _is_letter(sign: str) -> bool:
    return sign in "&⁊" or unicodedata.category(sign)[0] not in "PZ"


def _word_groups(parts: Sequence[_Parts]) -> list[str | None]:
    """For each reading, the first reading that is a spelling of the same word."""
    heads: list[_Parts] = []
    groups: list[str | None] = []
    for part in parts:
        head = next((x for x in heads if Indel.normalized_similarity(x.bare, part.bare) >= _SAME_WORD), None)
        if head is None and part.letters:
            heads.append(head := part)
        groups.append(head.folded if head and part.letters else None)
    return groups


def _unit_kind(readings: Sequence[str], symbolic: bool) -> Kind:
    if OMISSION in readings:
        return Kind.OMISSION
    if symbolic or len(readings) == 1:
        return Kind.WORD
    parts = [_parts(text) for text in readings]
    if len({part.letters for part in parts}) == 1:
        return Kind.PUNCTUATION
    return Kind.SPELLING if len(set(_word_groups(parts))) == 1 else Kind.WORD


@lru_cache(maxsize=1 << 14)
def _layers(readings: tuple[str, ...]) -> tuple[Layer, ...]:
    return tuple((kind, tuple(labels)) for kind, labels in _differences(readings))


def _differences(readings: Sequence[str]) -> Iterator[tuple[Kind, Sequence[str | None]]]:
    """The ways in which the readings of one unit differ, as a label for each reading."""
    parts = [_parts(text) for text in readings]
    if not any(part.letters for part in parts):
        yield Kind.PUNCTUATION, readings
        return
    groups = _word_groups(parts)
    yield Kind.WORD, groups
    pairs = list(zip(parts, groups, strict=True))
    spellings = [
        [part.folded if group == word else None for part, group in pairs]
        for word in dict.fromkeys(groups)
        if word is not None
    ]
    varied = [labels for labels in spellings if len(set(labels) - {None}) > 1]
    capitals = [(CAPITAL if x.letters != x.folded else SMALL) if x.letters else None for x in parts]
    if len(set(capitals) - {None}) > 1:
        varied.append(capitals)
    for labels in varied or [
        [part.folded or None for part in parts] if len(spellings) == 1 else spellings[0]
    ]:
        yield Kind.SPELLING, labels
    yield Kind.PUNCTUATION, [part.marks or None for part in parts]


def _events(collector: SiteCollector) -> Sites:
    num_words = _collect_events(collector)
    written = collector.texts
    habits = allow_for_habits(collector)
    collector.texts = list(_with_echoes(collector.texts, collector.collation))
    sites = collector.finish(num_words)
    return replace(sites, habits=habits, as_written=replace(sites, texts=tuple(written))) if habits else sites


def _with_echoes(texts: Sequence[SiteText], collation: Collation) -> Iterator[SiteText]:
    """Mark each site that divides the witnesses just as one in the unit next before it does."""
    recent: set[int] = set()
    for unit, sites in groupby(texts, lambda site: site.units.start):
        adjoins = not (collation.shared_text and collation.shared_text[unit].strip())
        before, recent = recent, set()
        for site in sites:
            if len(site.readings) > 1:
                recent.add(site.column)
                site = site._replace(echo=site.echo or (adjoins and site.column in before))
            yield site


def _omitted_words(collation: Collation) -> np.ndarray:
    omitted = np.zeros(collation.states.shape, bool)
    for unit, readings in enumerate(collation.readings):
        if OMISSION in readings and any(_parts(text).letters for text in readings):
            omitted[:, unit] = collation.states[:, unit] == readings.index(OMISSION)
    return omitted


def moved_passages(collation: Collation) -> list[tuple[range, range]]:
    """The two places, as units, of each passage that the "events" coding takes as moved."""
    if collation.symbolic:
        return []
    moves = []
    first: dict[tuple[int, int], range] = {}
    for site in omission_sites(SiteCollector(collation), _omitted_words(collation)):
        gap = site.readings.index(OMISSION)
        if site.echo:
            moves.append((first[site.column, 1 - gap], site.units))
        elif site.kind == Kind.WORD:
            first[site.column, gap] = site.units
    return moves


def _collect_events(collector: SiteCollector) -> int:
    """Add the sites of the "events" coding, and count the words of an average witness."""
    collation = collector.collation
    omitted = _omitted_words(collation)
    omissions: dict[int, list[SiteText]] = {}
    for omission in omission_sites(collector, omitted):
        omissions.setdefault(omission.units.start, []).append(omission)

    # A site without variation only tells how much text there is to go wrong. One column for all
    # such sites between two lacunae keeps their number small.
    known = collation.states != LACUNA
    presence = (1 - omitted.sum(axis=0) / known.sum(axis=0).clip(1)).tolist()
    num_words = 0.0
    for unit, readings in enumerate(collation.readings):
        if not readings:
            continue
        constant = collector.constant(unit)
        shared_words = len(collation.shared_text[unit].split()) if collation.shared_text else 0
        if shared_words:
            silent = [SiteText(kind, range(unit, unit), ("",), (), constant) for kind in Kind]
            collector.texts += silent * shared_words
        sites = collector.divide(unit, _layers(tuple(readings)), constant)
        sites += omissions.get(unit) or [SiteText(Kind.OMISSION, range(unit, unit), ("",), (), constant)]
        for site in sites:
            is_in_place = len(site.readings) > 1 or site.column == constant
            collector.texts.append(site if is_in_place else site._replace(column=constant))
        num_words += shared_words + presence[unit]
    return round(num_words)
