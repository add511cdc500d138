"""Scribes' habits. One who writes v for w throughout has done one thing, and two who do need not be kin.

Where a witness writes a form by habit, its exemplar may have had either form, and the site says so.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from rapidfuzz.distance import Levenshtein

from variorum.texts.collation import LACUNA, OMISSION, Collation
from variorum.texts.sites.exchanges import Exchange, Occurrences, edits
from variorum.texts.sites.sites import Habit, SiteCollector, SiteText

# A habit shows at this many places, and at this share of its chances.
_FEWEST_PLACES, _LEAST_SHARE = 8, 0.15
_FEWEST_KEPT, _LEAST_KEPT_SHARE = 15, 1 / 3
# Among some witness's variants it has this many times the odds that it has in other witnesses' variants,
# with this log likelihood ratio against equal odds.
_LEAST_ODDS_RATIO, _LEAST_EVIDENCE = 5, 7
# Only a site's commonest readings are tried as the source of another.
_MOST_SOURCES = 8
# If one word makes up more of the text than this, the readings are labels such as a, b and c.
_COMMONEST_WORD = 0.3

type Holders = dict[Exchange, Bool[np.ndarray, " witness"]]


class _Variant(NamedTuple):
    """A reading that is not its site's commonest, and the exchanges that make it from a commoner one."""

    exchanges: set[Exchange]
    witnesses: Bool[np.ndarray, " witness"]


def allow_for_habits(collector: SiteCollector) -> tuple[Habit, ...]:
    """Find the habits, and put in the collector's sites what the witnesses' exemplars may have read."""
    holders, habits = _find_habits(collector)
    if holders:
        collector.texts = [_without_habits(collector, site, holders) for site in collector.texts]
    return habits


def _commonest_first(site: SiteText, states: Int[np.ndarray, " witness"]) -> list[int]:
    counts = np.bincount(states + 1, minlength=len(site.readings) + 1)[1:]
    return np.argsort(-counts, kind="stable").tolist()


def _variants(collector: SiteCollector) -> Iterator[_Variant]:
    for site in collector.texts:
        if len(site.readings) > 1:
            states = collector.states(site.column)
            order = _commonest_first(site, states)
            for rank, state in enumerate(order[1:], 1):
                sources = order[: min(rank, _MOST_SOURCES)]
                distances = [Levenshtein.distance(site.readings[x], site.readings[state]) for x in sources]
                source = sources[distances.index(min(distances))]
                yield _Variant({x for edit in edits(site, source, state) for x in edit}, states == state)


def _common_text(collation: Collation) -> tuple[list[str], Float[np.ndarray, " witness"]]:
    """The commonest reading of each unit, and the share of these units at which each witness has text."""
    words, has_text = [], np.zeros(collation.num_witnesses)
    for readings, states in zip(collation.readings, collation.states.T, strict=True):
        counts = np.bincount(states + 1, minlength=2)[1:] if len(readings) > 1 else np.zeros(1)
        if readings and (word := readings[counts.argmax()]):
            words.append(word)
            omits = readings.index(OMISSION) if OMISSION in readings else LACUNA
            has_text += (states != LACUNA) & (states != omits)
    return words, has_text / max(len(words), 1)


def _find_habits(collector: SiteCollector) -> tuple[Holders, tuple[Habit, ...]]:
    variants = list(_variants(collector))
    rows: dict[Exchange, list[int]] = defaultdict(list)
    for row, variant in enumerate(variants):
        for exchange in variant.exchanges:
            rows[exchange].append(row)
    recurring = [exchange for exchange, own in rows.items() if len(own) >= _FEWEST_PLACES]
    if not recurring:
        return {}, ()
    words, coverage = _common_text(collector.collation)
    if max(Counter(words).values(), default=1) > _COMMONEST_WORD * len(words):
        return {}, ()

    has_variant = np.array([variant.witnesses for variant in variants])
    num_variants, occurrences = has_variant.sum(axis=0), Occurrences(words)
    holders, habits, explained = {}, [], np.zeros_like(has_variant)
    for exchange in sorted(recurring, key=lambda x: (-len(rows[x]), len(x.old), x)):
        own = rows[exchange]
        places = has_variant[own].sum(axis=0)
        if places.max() < _FEWEST_PLACES:
            continue
        before, after = (coverage * occurrences.of(exchange.sort, x) for x in (exchange.old, exchange.new))
        chances = np.maximum(before, places)
        has_habit = (places >= _FEWEST_PLACES) & (places >= _LEAST_SHARE * chances)
        # If most witnesses have dropped their capitals, it is the others that stand out: by few of
        # their words, but by many of their capitals.
        has_habit |= (places >= _FEWEST_KEPT) & (places >= _LEAST_KEPT_SHARE * (after + places))
        if (has_habit & _stands_out(places, num_variants - places)).any():
            holders[exchange] = has_habit
            # A narrower description of the same places is not named again.
            is_new = has_habit & ((has_variant[own] & ~explained[own]).sum(axis=0) >= _FEWEST_PLACES)
            explained[own] |= has_habit
            habits += [
                Habit(collector.collation.witnesses[x], str(exchange), int(places[x]), round(chances[x]))
                for x in np.flatnonzero(is_new)
            ]
    return holders, tuple(habits)


def _stands_out(
    places: Int[np.ndarray, " witness"], others: Int[np.ndarray, " witness"]
) -> Bool[np.ndarray, " witness"]:
    """Whether an exchange makes up far more of a witness's variants than in the half that has it least.

    A careless scribe has more of every variant, and so has a late copy; neither has a habit.
    """
    least = np.argsort((places + 0.5) / (places + others + 1))[: len(places) // 2]
    usual = np.array([[places[least].sum()], [others[least].sum()]])
    table = np.array(np.broadcast_arrays([places, others], usual), float)
    expected = table.sum(axis=0) * table.sum(axis=1, keepdims=True) / table.sum(axis=(0, 1)).clip(1)
    evidence = (table * np.log(table.clip(1e-9) / expected.clip(1e-9))).sum(axis=(0, 1))
    return (evidence > _LEAST_EVIDENCE) & (places * usual[1] > _LEAST_ODDS_RATIO * others * usual[0])


def _without_habits(collector: SiteCollector, site: SiteText, holders: Holders) -> SiteText:
    if len(site.readings) == 1:
        return site
    states = collector.states(site.column)
    order, written = _commonest_first(site, states), collector.possible(site)
    possible = written.copy()
    for state in order:
        for source in order[:_MOST_SOURCES]:
            if source != state and (steps := edits(site, source, state)):
                possible[:, source] |= (states == state) & _have_habits_for(steps, holders)
    if (possible == written).all():
        return site
    # A reading that only habits account for goes: a model takes each reading of a site as attested.
    needed = possible[possible.sum(axis=1) == 1].any(axis=0)
    for state in order:
        needed[state] |= (possible[:, state] & ~possible[:, needed].any(axis=1)).any()
    kept = np.flatnonzero(needed)
    stand_in = [
        int((np.where(kept == state, np.inf, 0) + possible[written[:, state]][:, kept].sum(axis=0)).argmax())
        for state in range(len(site.readings))
    ]
    return site._replace(
        readings=tuple(site.readings[state] for state in kept),
        state_of=tuple(LACUNA if state == LACUNA else stand_in[state] for state in site.state_of),
        column=collector.column_of(possible[:, kept])
        if len(kept) > 1
        else collector.constant(site.units.start),
    )


def _have_habits_for(steps: Sequence[Sequence[Exchange]], holders: Holders) -> np.ndarray | bool:
    """The witnesses that have a habit for every one of the edits."""
    result: np.ndarray | bool = True
    for edit in steps:
        found = [holders[exchange] for exchange in edit if exchange in holders]
        if not found:
            return False
        result = result & np.any(found, axis=0)
    return result
