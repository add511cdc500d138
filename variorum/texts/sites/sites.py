"""Sites: the characters that a copy model sees, each a partition of the witnesses."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import chain
from statistics import fmean
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from variorum.texts.collation import LACUNA, Collation


class Kind(IntEnum):
    """What sort of variation a site records. Capitals and accents count as spelling."""

    WORD = 0
    SPELLING = 1
    PUNCTUATION = 2
    OMISSION = 3


CAPITAL, SMALL = "Capital", "small"
"""The readings of a site that records whether a word has a capital."""

WORD_MARK = "–"
"""Stands for the word in the readings of a site that records the punctuation round it."""


_MOST_SHARED = 31


class Habit(NamedTuple):
    """An exchange that a witness makes again and again, by its own scribe's habit or an earlier one's.

    Attributes:
        places: How often the witness has it against a commoner reading.
        chances: About how often it could have.
    """

    witness: str
    habit: str
    places: int
    chances: int


class SiteText(NamedTuple):
    """One site in words.

    Attributes:
        units: The units of the collation that the site spans.
        readings: The text of each state; an omission is the empty string.
        state_of: For each reading of the first unit, its state here, or `LACUNA` where the site says
            nothing about it. Empty for an omission, which may span units.
        column: The row of `Sites.columns` that holds the witnesses' states.
        echo: True where the site repeats an event that its neighbour has counted already.
        rare: The unit's readings that were taken as lacunae, since the site had too many.
    """

    kind: Kind
    units: range
    readings: tuple[str, ...]
    state_of: tuple[int, ...]
    column: int
    echo: bool = False
    rare: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Sites:
    """A coded collation. Sites that divide the witnesses alike share one column.

    Attributes:
        ambiguous: For a column, the states of each witness that has one of several.
        words_per_site: Scales a rate per word to a rate per site, since a word may have several sites.
        habits: A cell that one of these accounts for allows the exemplar's form too.
        as_written: The sites before that was done; None where there are no habits.
    """

    collation: Collation
    texts: tuple[SiteText, ...]
    columns: Int[np.ndarray, "column witness"]
    ambiguous: Mapping[int, Mapping[int, tuple[int, ...]]]
    words_per_site: float
    habits: tuple[Habit, ...] = ()
    as_written: "Sites | None" = None

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def states(self) -> Int[np.ndarray, "site witness"]:
        return self.columns[[text.column for text in self.texts]]

    @cached_property
    def variable(self) -> Int[np.ndarray, " site"]:
        """The sites that have more than one reading."""
        return np.flatnonzero([len(text.readings) > 1 for text in self.texts])

    @cached_property
    def counted(self) -> Bool[np.ndarray, " site"]:
        return ~np.array([text.echo for text in self.texts], bool)

    @cached_property
    def weights(self) -> Float[np.ndarray, " site"]:
        """The mean weight of the units that each site spans. An apparatus's shared text counts once."""
        weights, has_shared_text = self.collation.unit_weights, bool(self.collation.shared_text)
        if not weights:
            return np.ones(len(self))
        spans = (text.units if text.units or has_shared_text else [text.units.start] for text in self.texts)
        return np.array([fmean(weights[unit] for unit in span) if span else 1.0 for span in spans])

    @cached_property
    def variant_sizes(self) -> Int[np.ndarray, " variant"]:
        """How many witnesses have each reading of the counted sites, the commonest of each site apart."""
        uses = Counter(self.texts[site].column for site in self.variable[self.counted[self.variable]])
        sizes = [
            np.sort(np.bincount(self.columns[column] + 1)[1:])[:-1].repeat(n) for column, n in uses.items()
        ]
        return np.concatenate([np.zeros(0, int), *sizes])

    @cached_property
    def _firsts_of_units(self) -> tuple[np.ndarray, np.ndarray]:
        return np.unique([text.units.start for text in self.texts], return_index=True)

    def by_unit(self, values: np.ndarray) -> np.ndarray:
        """Add up the last axis, which runs over sites, by the unit at which each site starts."""
        units, firsts = self._firsts_of_units
        sums = np.zeros((*values.shape[:-1], self.collation.num_units), values.dtype)
        sums[..., units] = np.add.reduceat(values, firsts, axis=-1)
        return sums

    def resampled(self, rng: np.random.Generator) -> "Sites":
        """A bootstrap sample of the counted sites."""
        counted = np.flatnonzero(self.counted)
        return replace(self, texts=tuple(self.texts[x] for x in np.sort(rng.choice(counted, len(counted)))))


type Layer = tuple[Kind, tuple[str | None, ...]]
"""One way in which the readings of a unit differ: a label for each, or None where it shows nothing."""


@lru_cache(maxsize=1 << 14)
def _numbered(
    layers: tuple[Layer, ...], attested: tuple[int, ...]
) -> list[tuple[Kind, tuple[str, ...], tuple[int, ...]]]:
    """For each layer its attested labels in order, and the place of each reading among them."""
    numbered = []
    for kind, labels in layers:
        shown = dict.fromkeys(labels[reading] for reading in attested if reading != LACUNA)
        if readings := tuple(label for label in shown if label is not None):
            state_of = tuple(readings.index(label) if label in readings else LACUNA for label in labels)
            numbered.append((kind, readings, state_of))
    return numbered


def _shared_only(
    readings: tuple[str, ...], state_of: tuple[int, ...], cells: np.ndarray
) -> tuple[tuple[str, ...], tuple[int, ...], tuple[int, ...]]:
    """A site's readings without those that join no witnesses, their new states, and the unit's that went."""
    counts = np.bincount(np.array([*state_of, LACUNA])[cells] + 1, minlength=len(readings) + 1)[1:]
    num_shared = int((counts > 1).sum())
    # One shared reading alone would make the site a constant one, of which nothing is reconstructed.
    kept = np.sort(
        np.argsort(-counts, kind="stable")[: np.clip(num_shared, 1 + (num_shared > 0), _MOST_SHARED)]
    )
    renumbered = {int(old): new for new, old in enumerate(kept)}
    rare = tuple(reading for reading, x in enumerate(state_of) if x != LACUNA and x not in renumbered)
    return tuple(readings[x] for x in kept), tuple(renumbered.get(x, LACUNA) for x in state_of), rare


class SiteCollector:
    """Gathers sites in text order, numbering each one's states by their first witness."""

    def __init__(self, collation: Collation, most_readings: float = np.inf) -> None:
        self.collation, self._most_readings = collation, most_readings
        self.texts: list[SiteText] = []
        self._index: dict[tuple, int] = {}
        self._columns: list[np.ndarray] = []
        self._ambiguous: dict[int, dict[int, tuple[int, ...]]] = {}
        self._choices: dict[int, dict[int, tuple[int, ...]]] = {}
        for (witness, unit), choices in collation.ambiguous.items():
            self._choices.setdefault(unit, {})[witness] = choices

    def column(self, states: np.ndarray, ambiguous: Mapping[int, tuple[int, ...]] | None = None) -> int:
        states = states.astype(np.int16, copy=False)
        key = (states.tobytes(), *sorted(ambiguous.items())) if ambiguous else (states.tobytes(),)
        number = self._index.setdefault(key, len(self._columns))
        if number == len(self._columns):
            self._columns.append(states)
            if ambiguous:
                self._ambiguous[number] = dict(ambiguous)
        return number

    def constant(self, unit: int) -> int:
        """The column of a site without variation, which only tells who has text at the unit."""
        return self.column(np.where(self.collation.states[:, unit] == LACUNA, LACUNA, 0))

    def states(self, column: int) -> Int[np.ndarray, " witness"]:
        return self._columns[column]

    def possible(self, site: SiteText) -> Bool[np.ndarray, "witness state"]:
        """The states that each witness may have; none for a lacuna."""
        possible = self._columns[site.column][:, None] == np.arange(len(site.readings))
        for witness, states in self._ambiguous.get(site.column, {}).items():
            possible[witness, list(states)] = True
        return possible

    def column_of(self, possible: Bool[np.ndarray, "witness state"]) -> int:
        """The inverse of `possible`."""
        counts = possible.sum(axis=1)
        ambiguous = {
            x: tuple(np.flatnonzero(possible[x]).tolist()) for x in np.flatnonzero(counts > 1).tolist()
        }
        return self.column(np.where(counts == 1, possible.argmax(axis=1), LACUNA), ambiguous)

    def divide(self, unit: int, layers: tuple[Layer, ...], constant: int | None = None) -> list[SiteText]:
        """A site for each layer that shows a reading. Those with just one get the column `constant`."""
        cells, choices = self.collation.states[:, unit], self._choices.get(unit, {})
        attested = tuple(dict.fromkeys(chain(cells.tolist(), *choices.values())))
        sites, units = [], range(unit, unit + 1)
        for kind, readings, state_of in _numbered(layers, attested):
            column = constant
            rare: tuple[int, ...] = ()
            if len(readings) > self._most_readings:
                readings, state_of, rare = _shared_only(readings, state_of, cells)
            if column is None or len(readings) > 1:
                column = self._column_of_cells(state_of, cells, choices)
            sites.append(SiteText(kind, units, readings, state_of, column, rare=rare))
        return sites

    def _column_of_cells(
        self, state_of: tuple[int, ...], cells: np.ndarray, choices: Mapping[int, tuple[int, ...]]
    ) -> int:
        states = np.array([*state_of, LACUNA], np.int16)[cells]
        ambiguous = {}
        for witness, several in choices.items():
            possible = sorted({state_of[reading] for reading in several})
            if len(possible) == 1:
                states[witness] = possible[0]
            elif LACUNA not in possible:
                ambiguous[witness] = tuple(possible)
        return self.column(states, ambiguous)

    def finish(self, num_words: int) -> Sites:
        columns = np.array(self._columns, np.int16).reshape(-1, self.collation.num_witnesses)
        counted = sum(not text.echo for text in self.texts)
        return Sites(self.collation, tuple(self.texts), columns, self._ambiguous, num_words / max(counted, 1))
