"""Each family's conjunctive and separative errors (Maas's Bindefehler and Trennfehler)."""

from collections.abc import Iterator, Sequence
from math import log1p
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from variorum.inference.summaries.record import StemmaRecord
from variorum.models.trees.relations import ancestry
from variorum.texts.collation import LACUNA, Collation
from variorum.texts.collation.choices import simplify
from variorum.texts.sites import Kind, SiteText
from variorum.texts.sites.coding import bare_word
from variorum.texts.sites.exchanges import edits
from variorum.texts.sites.omissions import is_move

# A copyist who sees that something is wrong can put a few letters right without another exemplar.
_UNGUESSABLE_LETTERS = 4
# How many earlier changes on a line are tried as the other end of a move.
_MOVE_REACH = 4


class FamilyError(NamedTuple):
    """A change on the line to the manuscript `family`, which its descendants inherit.

    Attributes:
        witnesses: Those of the family that have the error.
        kind: "conjunctive" if it joins them, "separative" if it bars them from being the source of the
            earlier reading, or "conjunctive and separative".
        number: That of the first unit, from 1.
        change: "omission", "addition", "transposition" or "substitution".
        probability: That the head of the family had the error, given the stemma.
        earlier_probability: That its exemplar had the earlier reading.
        lacking: The witnesses of the family that have the earlier reading all the same.
        also_in: The witnesses outside the family that have the error too.
    """

    family: str
    witnesses: tuple[str, ...]
    kind: str
    unit: str
    number: int
    change: str
    earlier: str
    error: str
    probability: float
    earlier_probability: float
    lacking: tuple[str, ...]
    also_in: tuple[str, ...]


def has_archetype(fit: StemmaRecord) -> bool:
    """Whether the root is known, or at least so nearly that most lines have a direction."""
    return fit.stemma.rooted or 2 * int(fit.stemma.directed.sum()) > len(fit.stemma.edges)


def family_errors(fit: StemmaRecord) -> list[FamilyError]:
    """For each line with a direction, the largest family first, its errors from the most telling down."""
    members = ancestry(fit.parents)[: fit.collation.num_witnesses].T > 0
    lines = sorted(fit.stemma.edges[fit.stemma.directed].tolist(), key=lambda line: -members[line[1]].sum())
    rows = []
    for exemplar, copy in lines:
        line = _Line(fit, exemplar, copy, members[copy])
        weighed = filter(None, map(line.weigh, line.changes()))
        rows += [error for _, error in sorted(weighed, key=lambda pair: -pair[0])]
    return rows


class _Line:
    """One copying, from the likeliest text of the exemplar to that of the copy."""

    def __init__(self, fit: StemmaRecord, exemplar: int, copy: int, members: np.ndarray) -> None:
        self._collation, self._name, self._members = fit.collation, fit.stemma.names[copy], members
        states, chances = fit.reconstruction.best
        self._before, self._after = states[exemplar], states[copy]
        self._chances = chances[[copy, exemplar]]
        sigla = _sigla(fit.collation, members)
        self._habits = {habit.habit for habit in fit.habits if habit.witness in sigla}
        mixtures = (case for case in fit.contamination if case.flagged and case.witness == self._name)
        self._borrowed = [unit for case in mixtures for unit in case.borrowed]

    def changes(self) -> list[list[int]]:
        """The units of each change. A long omission is one change, and so are both ends of a move."""
        found: list[list[int]] = []
        for run in self._runs():
            other = next((x for x in found[: -_MOVE_REACH - 1 : -1] if self._is_move(x, run)), None)
            if other is None:
                found.append(run)
            else:
                other += run
        return found

    def _runs(self) -> Iterator[list[int]]:
        is_changed = self._before != self._after
        is_changed &= (self._collation.states[self._members] == self._after).any(axis=0)
        is_changed[self._borrowed] = False
        run: list[int] = []
        for unit in np.flatnonzero(is_changed).tolist():
            if run and not self._continues(run[-1], unit):
                yield run
                run = []
            run.append(unit)
        if run:
            yield run

    def _continues(self, last: int, unit: int) -> bool:
        collation = self._collation
        if collation.symbolic or any(collation.shared_text[last + 1 : unit + 1]):
            return False
        is_alike = self._sort([last]) == self._sort([unit]) != "substitution"
        return is_alike and not any(self._texts(range(last + 1, unit)))

    def _is_move(self, first: list[int], second: list[int]) -> bool:
        if self._collation.symbolic or {self._sort(first), self._sort(second)} != {"omission", "addition"}:
            return False
        here, there = max(self._texts(first)), max(self._texts(second))
        return is_move(here, there, first[-1] + 1, second[0], self._collation)

    def _texts(self, units: Sequence[int]) -> tuple[str, str]:
        """The exemplar's words and the copy's, with the shared text between the units."""
        return _passage(self._collation, self._before, units), _passage(self._collation, self._after, units)

    def _sort(self, units: Sequence[int]) -> str:
        earlier, error = self._texts(units)
        return "addition" if not earlier else "substitution" if error else "omission"

    def weigh(self, units: list[int]) -> tuple[float, FamilyError] | None:
        """How telling a change is, and its row; None for one that neither joins nor separates."""
        collation, change = self._collation, self._sort(units)
        is_moved = change == "substitution" and len(units) > 1
        earlier, error = self._texts(range(units[0], units[-1] + 1))
        if is_moved or _is_reordered(earlier, error):
            change, size = "transposition", _UNGUESSABLE_LETTERS
        elif not (size := self._size(earlier, error)):
            return None

        has_error, has_earlier = (self._holders(states, units) for states in (self._after, self._before))
        inside, outside = has_error & self._members, has_error & ~self._members
        lacking = has_earlier & self._members
        kinds = {
            "conjunctive": inside.sum() > max(1, outside.sum(), lacking.sum()),
            "separative": size >= _UNGUESSABLE_LETTERS and inside.any() and not lacking.any(),
        }
        if not any(kinds.values()):
            return None
        chance, earlier_chance = self._chances[:, units].min(axis=1).tolist()
        purity = inside.sum() / (inside.sum() + lacking.sum()) / (1 + outside.sum())
        first, last = collation.unit_label(units[0]), collation.unit_label(units[-1])
        return chance * earlier_chance * purity * log1p(size), FamilyError(
            self._name,
            _sigla(collation, inside),
            " and ".join(kind for kind, holds in kinds.items() if holds),
            first if first == last else f"{first} to {last}",
            units[0] + 1,
            change,
            earlier,
            error,
            round(chance, 3),
            round(earlier_chance, 3),
            _sigla(collation, lacking),
            _sigla(collation, outside),
        )

    def _size(self, earlier: str, error: str) -> int:
        """How many letters change. Spelling, punctuation and the family's habits count for nothing."""
        if self._collation.symbolic:
            return _UNGUESSABLE_LETTERS
        old, new = bare_word(earlier), bare_word(error)
        steps = edits(SiteText(Kind.WORD, range(0), (old, new), (), 0), 0, 1) if old and new else ()
        if steps and all(self._habits.intersection(map(str, step)) for step in steps):
            return 0
        return Levenshtein.distance(simplify(old, ["spelling"]), simplify(new, ["spelling"]))

    def _holders(self, states: np.ndarray, units: list[int]) -> np.ndarray:
        """The witnesses that have these readings, in any spelling, at most of the units that they have."""
        cells = self._collation.states[:, units]
        alike = np.zeros(cells.shape, bool)
        for column, unit in enumerate(units):
            forms = self._collation.readings[unit]
            if not self._collation.symbolic:
                forms = tuple(simplify(bare_word(text), ["spelling"]) for text in forms)
            same = [state for state, form in enumerate(forms) if form == forms[states[unit]]]
            alike[:, column] = np.isin(cells[:, column], same)
        return 2 * alike.sum(axis=1) > (cells != LACUNA).sum(axis=1)


def _is_reordered(earlier: str, error: str) -> bool:
    old, new = ([word for word in map(bare_word, text.split()) if word] for text in (earlier, error))
    return old != new and sorted(old) == sorted(new)


def _passage(collation: Collation, states: np.ndarray, units: Sequence[int]) -> str:
    words = []
    for unit in units:
        if collation.shared_text and unit != units[0]:
            words.append(collation.shared_text[unit])
        words.append("" if states[unit] == LACUNA else collation.readings[unit][states[unit]])
    return " ".join(filter(None, words))


def _sigla(collation: Collation, chosen: np.ndarray) -> tuple[str, ...]:
    return tuple(collation.witnesses[witness] for witness in np.flatnonzero(chosen))
