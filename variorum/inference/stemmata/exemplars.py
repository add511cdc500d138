"""Separative errors: a witness that lacks a passage is not the exemplar of one that has it."""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from variorum.models.trees.constraints import Constraints
from variorum.models.trees.pruning import lower_to_leaves
from variorum.models.trees.relations import branches, clades
from variorum.texts.collation import LACUNA, Collation
from variorum.texts.sites.coding import bare_word

# A copyist may supply a word or two from the sense.
_UNGUESSABLE_WORDS = 3
# Words that the witness has this many units away were moved, not lost.
_NEARBY_UNITS = 8


class _Gap(NamedTuple):
    """Units at which a witness has fewer words than others, and those others as bits."""

    start: int
    stop: int
    fuller: int


class SeparativeErrors:
    """The passages that each witness lacks. They are sought only in those that a tree makes ancestors."""

    def __init__(self, collation: Collation, constraints: Constraints) -> None:
        self._collation = collation
        # The editor's word stands.
        placed = {constraints.root, *(siglum for edge in constraints.required for siglum in edge)}
        self._free = [witness for witness, siglum in enumerate(collation.witnesses) if siglum not in placed]
        self._gaps: dict[int, list[_Gap]] = {}
        self._holders: dict[tuple[int, _Gap], int] = {}

    def ancestors(self, parents: np.ndarray) -> list[int]:
        """The witnesses that stand between others in the tree, unless a constraint has put them there."""
        degrees = np.bincount(parents + 1, minlength=len(parents) + 1)[1:] + (parents >= 0)
        return [witness for witness in self._free if degrees[witness] > 1]

    def without_false_exemplars(self, parents: np.ndarray) -> np.ndarray:
        """Put a lost twin in the place of each witness that lacks a passage found on two sides of it.

        Wherever the root is, one of those sides would have had to get the passage through the witness.
        """
        below = clades(parents, self._collation.num_witnesses)
        false = [x for x in self.ancestors(parents) if self._parts(x, branches(parents, below, x))]
        return lower_to_leaves(parents, false) if false else parents

    def _parts(self, witness: int, sides: list[int]) -> bool:
        def on_two_sides(witnesses: int) -> bool:
            return sum(side & witnesses != 0 for side in sides) > 1

        if witness not in self._gaps:
            self._gaps[witness] = self._find_gaps(witness)
        for gap in self._gaps[witness]:
            if on_two_sides(gap.fuller):
                if (witness, gap) not in self._holders:
                    self._holders[witness, gap] = self._find_holders(witness, gap)
                if on_two_sides(self._holders[witness, gap]):
                    return True
        return False

    @cached_property
    def _lengths(self) -> Int[np.ndarray, "witness unit"]:
        """The number of words in each cell, or `LACUNA`."""
        readings = self._collation.readings
        lengths = [n for texts in readings for n in (LACUNA, *(len(text.split()) for text in texts))]
        starts = np.cumsum([1, *(len(texts) + 1 for texts in readings)])[:-1]
        return np.array(lengths, np.int16)[starts + self._collation.states]

    def _find_gaps(self, witness: int) -> list[_Gap]:
        own = self._lengths[witness]
        units = np.flatnonzero((own != LACUNA) & (own < self._lengths.max(axis=0)))
        if self._collation.symbolic or not len(units):
            return []
        shared = self._collation.shared_text
        is_apart = np.diff(units, prepend=-2) > 1
        if shared:
            is_apart |= [bool(shared[unit].strip()) for unit in units]
        firsts = np.flatnonzero(is_apart)
        surplus = np.add.reduceat((self._lengths[:, units] - own[units]).clip(0), firsts, axis=1, dtype=int)
        is_fuller = (surplus >= _UNGUESSABLE_WORDS).T
        lasts = np.append(firsts[1:], len(units)) - 1
        return [
            _Gap(int(units[first]), int(units[last]) + 1, sum(1 << x for x in np.flatnonzero(row).tolist()))
            for first, last, row in zip(firsts, lasts, is_fuller, strict=True)
            if row.sum() > 1
        ]

    def _find_holders(self, witness: int, gap: _Gap) -> int:
        """Those that have the same words in the gap, as bits. Unlike additions at one place prove nothing."""
        reach = max(_NEARBY_UNITS, min(gap.stop - gap.start, 30))
        own = self._words(witness, gap.start - reach, gap.stop + reach)
        others = (x for x in range(self._collation.num_witnesses) if gap.fuller >> x & 1)
        extra = {x: self._words(x, gap.start, gap.stop) for x in others}
        usual = {word for word, count in sum(map(Counter, extra.values()), Counter()).items() if count > 1}
        lacking = {x: words & usual for x, words in extra.items()}
        return sum(
            1 << x
            for x, words in lacking.items()
            if len(words) >= _UNGUESSABLE_WORDS and 2 * len(words - own) >= len(words)
        )

    def _words(self, witness: int, start: int, stop: int) -> set[str]:
        units = range(max(start, 0), min(stop, self._collation.num_units))
        cells = ((unit, self._collation.states[witness, unit]) for unit in units)
        texts = (self._collation.readings[unit][state] for unit, state in cells if state != LACUNA)
        return {bare_word(word) for text in texts for word in text.split()} - {""}
