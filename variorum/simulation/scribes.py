"""The simulator's own scribes, who copy word by word and follow no copy model."""

from collections.abc import Callable, Mapping
from random import Random
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from variorum.errors import InputError
from variorum.simulation.descent import Descent
from variorum.simulation.scribal_changes import CHANGES, HABITS, is_error, split_mark
from variorum.texts.collation import OMISSION
from variorum.texts.collation.losses import random_stretches


class Practice(NamedTuple):
    """How the scribes work; see `simulate_tradition`."""

    alpha: float
    hot_spots: float
    scribe_spread: float
    long_omissions: float
    habits: float
    contamination_extent: float
    contamination_kind: str


class Scribes:
    """Changes rows of states in place, and keeps the readings that they index."""

    def __init__(
        self,
        original: list[str],
        mix: Mapping[str, float],
        asymmetry: float,
        rng: np.random.Generator,
        random: Random,
    ) -> None:
        weights = np.array(list(mix.values()), float)
        if set(mix) - set(CHANGES) or not (weights >= 0).all() or not 0 < weights.sum() < np.inf:
            raise InputError(f"changes needs positive weights for some of {', '.join(CHANGES)}; got {mix}.")
        self.readings = [[word] for word in original]
        self.vocabulary = sorted({split_mark(word)[0].lower() for word in original})
        self.kinds = [CHANGES[kind] for kind in mix]
        self.shares = weights / weights.sum()
        self.asymmetry, self.rng, self.random = asymmetry, rng, random

    def copy_down(
        self, descent: Descent, practice: Practice
    ) -> tuple[Int[np.ndarray, "node unit"], dict[int, tuple[str, ...]]]:
        """The text of every manuscript, and the habits of each scribe who has any."""
        parents, second_exemplars, num_words = descent.parents, descent.second_exemplars, len(self.readings)
        rng, random, kept_habits = self.rng, self.random, {}
        word_rates = _relative_rates(rng, num_words, practice.hot_spots)
        scribe_rates = _relative_rates(rng, len(parents) - 1, practice.scribe_spread)
        scale = _scale_to_mean(practice.alpha, scribe_rates, word_rates)

        states = np.zeros((len(parents), num_words), np.int16)
        for node in range(1, len(parents)):
            states[node] = states[parents[node]]
            for source in second_exemplars[second_exemplars[:, 1] == node, 0]:
                borrowed = random_stretches(rng, num_words, practice.contamination_extent, max_stretches=1)
                if practice.contamination_kind == "scattered":
                    rng.shuffle(borrowed)
                states[node, borrowed] = states[source, borrowed]
            self.miscopy(states[node], scale * scribe_rates[node - 1] * word_rates)
            for _ in range(rng.poisson(practice.long_omissions)):
                self.skip(states[node])
            if own := tuple(
                habit for habit in HABITS if practice.habits and random.random() < practice.habits
            ):
                kept_habits[node] = own
                for habit in own:
                    self.keep_habit(states[node], HABITS[habit], random.uniform(0.4, 1))
        return states, kept_habits

    def miscopy(self, states: Int[np.ndarray, " unit"], chances: Float[np.ndarray, " unit"]) -> None:
        units = np.flatnonzero(self.rng.random(len(states)) < chances)
        kinds = self.rng.choice(len(self.kinds), len(units), p=self.shares)
        for unit, state, kind in zip(units.tolist(), states[units].tolist(), kinds.tolist(), strict=True):
            word, original = self.readings[unit][state], self.readings[unit][0]
            if state and is_error(word, original) and self.random.random() >= self.asymmetry:
                states[unit] = 0
            elif word != OMISSION:
                states[unit] = self._state(
                    unit, self.kinds[kind](word, original, self.vocabulary, self.random)
                )

    def skip(self, states: Int[np.ndarray, " unit"]) -> None:
        start = self.random.randrange(len(states))
        for unit in range(start, min(start + self.random.randint(5, 30), len(states))):
            states[unit] = self._state(unit, OMISSION)

    def keep_habit(self, states: Int[np.ndarray, " unit"], habit: Callable[[str], str], share: float) -> None:
        for unit in np.flatnonzero(self.rng.random(len(states)) < share).tolist():
            states[unit] = self._state(unit, habit(self.readings[unit][states[unit]]))

    def _state(self, unit: int, word: str) -> int:
        readings = self.readings[unit]
        if word not in readings:
            readings.append(word)
        return readings.index(word)


def _relative_rates(rng: np.random.Generator, count: int, variation: float) -> Float[np.ndarray, " count"]:
    if variation == 0 or count == 0:
        return np.ones(count)
    rates = rng.gamma(variation**-2, size=count) + 1e-12
    return rates / rates.mean()


def _scale_to_mean(
    alpha: float, scribe_rates: Float[np.ndarray, " copy"], word_rates: Float[np.ndarray, " unit"]
) -> float:
    """The factor at which chances of scribe rate x word rate, capped at 1, have the mean `alpha`."""
    if alpha * scribe_rates.max(initial=0) * word_rates.max() <= 1:
        return alpha
    ordered = np.sort(word_rates)
    totals = np.concatenate([[0], ordered.cumsum()])
    low, high = alpha, 1 / (scribe_rates.min() * ordered[0])
    for _ in range(40):
        scale = np.sqrt(low * high)
        uncapped = np.searchsorted(ordered, 1 / (scale * scribe_rates))
        mean = np.mean(scale * scribe_rates * totals[uncapped] + len(ordered) - uncapped) / len(ordered)
        low, high = (scale, high) if mean < alpha else (low, scale)
    return float(high)
