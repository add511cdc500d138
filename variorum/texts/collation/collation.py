"""What every witness reads at every unit of a text."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int

from variorum.errors import MAX_UNITS, MAX_WITNESSES, InputError, check_limit
from variorum.texts.collation.layers import Layer

LACUNA = -1
"""The state of a cell that gives no evidence: the page is lost, or the witness was not collated."""

OMISSION = ""
"""The reading of a witness that is whole at a unit and has nothing there."""

type Cell = str | tuple[str, ...] | None
"""A reading, several readings of which the witness has one, or None for a lacuna."""


class Inset(NamedTuple):
    """A unit lies in the earlier unit `outer`, and stands for characters `start:stop` of its `reading`."""

    outer: int
    reading: str
    start: int
    stop: int


@dataclass(frozen=True, eq=False)
class Collation:
    """Witnesses by units. `states[w, u]` indexes `readings[u]`, or is `LACUNA`.

    Attributes:
        unit_labels: The file's own name for each unit, such as a verse reference; may be empty.
        ambiguous: For a (witness, unit) that has one of several readings, their indices.
            `states` holds `LACUNA` there.
        dates: The earliest and latest year of each dated siglum.
        shared_text: For an apparatus, the words that all witnesses share before each unit and
            after the last one; otherwise empty.
        symbolic: True where readings are arbitrary symbols, as in NEXUS, and not words.
        notes: Sentences for the user on how the file was taken and what was set aside.
        unit_types: The file's own types of each unit, such as ("orthographic",); may be empty.
        unit_weights: How many times each unit counts; empty if each counts once.
        insets: For each unit that lies inside another, as an apparatus's entries may, where it stands.
        layers: The sigla that the file itself declares to be a hand or state of another.
        consulted: The sigla that an apparatus cites only now and then. Their few readings were
            chosen for being notable, so a stemma leaves them out.
        lemmas: The edition's own reading at each unit, or None where it prints none; may be empty.
        other_sigla: Those that the file has for groups, hands, editions and witnesses that were left out.
    """

    witnesses: tuple[str, ...]
    readings: tuple[tuple[str, ...], ...]
    states: Int[np.ndarray, "witness unit"]
    unit_labels: tuple[str, ...] = ()
    ambiguous: Mapping[tuple[int, int], tuple[int, ...]] = field(default_factory=dict)
    dates: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    shared_text: tuple[str, ...] = ()
    symbolic: bool = False
    notes: tuple[str, ...] = ()
    unit_types: tuple[tuple[str, ...], ...] = ()
    unit_weights: tuple[float, ...] = ()
    insets: Mapping[int, Inset] = field(default_factory=dict)
    layers: Mapping[str, Layer] = field(default_factory=dict)
    consulted: tuple[str, ...] = ()
    lemmas: tuple[str | None, ...] = ()
    other_sigla: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        check_limit(self.num_witnesses, MAX_WITNESSES, "witnesses")
        check_limit(self.num_units, MAX_UNITS, "units")
        if repeated := [siglum for siglum, count in Counter(self.witnesses).items() if count > 1]:
            raise InputError(f"Repeated sigla: {', '.join(repeated)}. Give each witness its own siglum.")
        if self.states.shape != (self.num_witnesses, self.num_units):
            raise InputError(f"states has shape {self.states.shape}, which is not (witnesses, units).")
        for name in ("unit_types", "unit_weights", "lemmas"):
            if len(values := getattr(self, name)) not in (0, self.num_units):
                raise InputError(f"{name} has {len(values):,} entries for {self.num_units:,} units.")
        if not all(0 < weight < np.inf for weight in self.unit_weights):
            raise InputError("The weight of a unit must be a positive number.")
        self.states.setflags(write=False)

    @classmethod
    def from_rows(cls, witnesses: Sequence[str], rows: Iterable[Sequence[Cell]], **details: Any) -> Self:
        """Build a collation from one row of cells per unit; `details` are the other attributes."""
        readings, states = [], []
        ambiguous: dict[tuple[int, int], tuple[int, ...]] = {}
        for unit, row in enumerate(rows):
            if len(row) != len(witnesses):
                raise InputError(f"Unit {unit + 1} has {len(row)} cells for {len(witnesses)} witnesses.")
            index: dict[str, int] = {}
            state_of: dict[Cell, int] = {}
            for cell in dict.fromkeys(row):
                if cell is None or isinstance(cell, str):
                    state_of[cell] = LACUNA if cell is None else index.setdefault(cell, len(index))
                    continue
                choices = tuple(sorted({index.setdefault(text, len(index)) for text in cell}))
                state_of[cell] = choices[0] if len(choices) == 1 else LACUNA
                if len(choices) > 1:
                    ambiguous |= {(witness, unit): choices for witness, own in enumerate(row) if own == cell}
            readings.append(tuple(index))
            states.append(np.fromiter(map(state_of.__getitem__, row), np.int16, len(row)))
        matrix = np.array(states, np.int16).reshape(len(states), len(witnesses)).T
        return cls(tuple(witnesses), tuple(readings), matrix, ambiguous=ambiguous, **details)

    @property
    def num_witnesses(self) -> int:
        return len(self.witnesses)

    @property
    def num_units(self) -> int:
        return len(self.readings)

    @property
    def coverage(self) -> Float[np.ndarray, " witness"]:
        """The share of units at which each witness gives evidence."""
        known = (self.states != LACUNA).sum(axis=1)
        for witness, _ in self.ambiguous:
            known[witness] += 1
        return known / max(self.num_units, 1)

    def row(self, unit: int) -> list[Cell]:
        """The cells of one unit, as `from_rows` takes them."""
        texts = self.readings[unit]
        return [
            texts[state]
            if state != LACUNA
            else tuple(texts[choice] for choice in self.ambiguous.get((witness, unit), ())) or None
            for witness, state in enumerate(self.states[:, unit].tolist())
        ]

    def unit_label(self, unit: int) -> str:
        return self.unit_labels[unit] if self.unit_labels else str(unit + 1)

    def __repr__(self) -> str:
        return f"Collation({self.num_witnesses} witnesses, {self.num_units} units)"
