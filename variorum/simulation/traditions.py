"""Simulated traditions: a text copied word by word down a random stemma, with the truth kept."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from random import Random
from string import ascii_uppercase
from typing import Literal

import numpy as np
from jaxtyping import Float, Int

from variorum.errors import MAX_UNITS, MAX_WITNESSES, InputError, check_limit
from variorum.simulation.descent import EXEMPLAR_RULES, Shape, descent_of, grow
from variorum.simulation.scribal_changes import CHANGES, HABITS, ORIGINAL, USUAL_MIX, is_error, split_mark
from variorum.texts.collation import LACUNA, OMISSION, Collation
from variorum.texts.collation.losses import random_stretches, remains
from variorum.texts.stemma import Stemma, lost_names


@dataclass(frozen=True, eq=False)
class Tradition:
    """A simulated tradition.

    Attributes:
        collation: What an editor would have: the survivors, with their lacunae.
        stemma: The truth, rooted, with the number of changed words on each edge. Lost manuscripts
            without a surviving descendant are left out.
        complete: Every node of `stemma`, lost or not, without lacunae.
        habits: The habits of each scribe who has any, by the name of the copy.
    """

    collation: Collation
    stemma: Stemma
    complete: Collation
    habits: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @cached_property
    def texts(self) -> dict[str, str]:
        """The running text of every node of `stemma`, without lacunae."""
        return running_texts(self.complete)


def running_texts(collation: Collation) -> dict[str, str]:
    """Each witness's words in a row; omissions and lacunae leave no trace."""
    # The blank before each unit's readings is where LACUNA, which is -1, lands.
    readings = np.array([text for unit in collation.readings for text in ("", *unit)], object)
    starts = np.cumsum([1, *(len(unit) + 1 for unit in collation.readings)])[:-1]
    return {
        name: " ".join(filter(None, readings[starts + states].tolist()))
        for name, states in zip(collation.witnesses, collation.states, strict=True)
    }


def simulate_tradition(
    *,
    num_witnesses: int = 12,
    num_words: int | None = None,
    alpha: float = 0.02,
    seed: int = 0,
    text: str | None = None,
    stemma: Stemma | None = None,
    lost: float = 0.0,
    shape: Shape = "random",
    changes: Mapping[str, float] | None = None,
    hot_spots: float = 0.0,
    scribe_spread: float = 0.0,
    long_omissions: float = 0.0,
    asymmetry: float = 0.0,
    habits: float = 0.0,
    lacunae: float = 0.0,
    unrecorded: float = 0.0,
    contamination: float = 0.0,
    contamination_extent: float = 0.4,
    contamination_kind: Literal["stretch", "scattered"] = "stretch",
) -> Tradition:
    """Copy a text down a random stemma, or down one that is given.

    Args:
        num_witnesses: How many manuscripts survive.
        num_words: The text is cut or repeated to this length; by default 1,000, or all of `text`.
        alpha: The mean chance that one word changes in one copying. Long omissions and contamination
            come on top of it, and `asymmetry` takes a little away.
        text: The original; by default a built-in English passage.
        stemma: Takes the place of `num_witnesses`, `lost`, `shape` and `contamination`.
        lost: The share of all manuscripts that are lost.
        shape: Which manuscript is copied next: any ("random"), the often copied ("bushy"), one of the
            three latest ("deep"), each one twice ("binary"), the latest ("chain") or the first ("star").
        changes: Weights of "spelling", "punctuation", "case", "slip", "substitution" and "omission";
            by default a mix of all. A word has two or three spellings, which scribes hit independently.
        hot_spots: The coefficient of variation of the words' gamma-distributed rates of change.
        scribe_spread: The same for the scribes' rates: some are careless and some careful.
        long_omissions: The mean number of skips of 5 to 30 words in one copying.
        asymmetry: The chance that an omission, slip or substitution stays when the next change falls
            on that word. Otherwise the change restores the original.
        habits: The chance that a scribe has each of seven habits, such as writing no capitals or u for v.
            A habit is kept at 40% to 100% of its chances, and comes on top of `alpha`.
        lacunae: The share of each survivor that is torn out after all copying.
        unrecorded: The share of private readings that the collation leaves out, as an apparatus does.
        contamination: The share of survivors that also follow a second, older exemplar.
        contamination_extent: The share of the text that they take from it,
        contamination_kind: in one stretch or in scattered words.
    """
    words = (ORIGINAL if text is None else text).split()
    if num_words is None:
        num_words = 1000 if text is None else len(words)
    if not words or num_words < 1 or num_witnesses < 1:
        raise InputError("A tradition needs at least one witness and a text of at least one word.")
    _check_range(1, alpha=alpha, asymmetry=asymmetry, habits=habits, lacunae=lacunae, unrecorded=unrecorded)
    _check_range(1, contamination=contamination, contamination_extent=contamination_extent)
    _check_range(0.99, lost=lost)
    _check_range(100, hot_spots=hot_spots, scribe_spread=scribe_spread, long_omissions=long_omissions)
    if seed < 0:
        raise InputError(f"The seed cannot be negative; got {seed}.")
    if shape not in EXEMPLAR_RULES:
        raise InputError(f"Unknown shape {shape!r}. Choose from {', '.join(EXEMPLAR_RULES)}.")
    if contamination_kind not in ("stretch", "scattered"):
        raise InputError(f"Unknown contamination_kind {contamination_kind!r}. Choose stretch or scattered.")
    num_nodes = len(stemma.names) if stemma else round(num_witnesses / (1 - lost))
    check_limit(num_nodes, MAX_WITNESSES, "manuscripts, counting the lost")
    check_limit(num_words, MAX_UNITS, "words")

    rng, random = np.random.default_rng(seed), Random(int(seed))
    descent = descent_of(stemma) if stemma else grow(num_nodes, num_witnesses, shape, contamination, random)
    parents, extant, second_exemplars, names = descent
    original = [words[unit % len(words)] for unit in range(num_words)]
    scribes = _Scribes(original, USUAL_MIX if changes is None else changes, asymmetry, rng, random)
    word_rates = _relative_rates(rng, num_words, hot_spots)
    scribe_rates = _relative_rates(rng, len(parents) - 1, scribe_spread)
    scale = _scale_to_mean(alpha, scribe_rates, word_rates)

    states = np.zeros((len(parents), num_words), np.int16)
    kept_habits = {}
    for node in range(1, len(parents)):
        states[node] = states[parents[node]]
        for source in second_exemplars[second_exemplars[:, 1] == node, 0]:
            borrowed = random_stretches(rng, num_words, contamination_extent, max_stretches=1)
            if contamination_kind == "scattered":
                rng.shuffle(borrowed)
            states[node, borrowed] = states[source, borrowed]
        scribes.miscopy(states[node], scale * scribe_rates[node - 1] * word_rates)
        for _ in range(rng.poisson(long_omissions)):
            scribes.skip(states[node])
        if own := tuple(habit for habit in HABITS if habits and random.random() < habits):
            kept_habits[node] = own
            for habit in own:
                scribes.keep_habit(states[node], HABITS[habit], random.uniform(0.4, 1))

    if stemma:
        survivors = list(map(names.index, stemma.witnesses))
    else:
        # Sigla are dealt at random, so that neither names nor order betray the stemma.
        survivors = rng.permutation(np.flatnonzero(extant)).tolist()
        sigla = {node: _siglum(rank) for rank, node in enumerate(survivors)}
        greek = lost_names(())
        names = tuple(sigla.get(node) or next(greek) for node in range(len(parents)))
    stemma = Stemma(
        names,
        extant,
        np.column_stack([parents[1:], np.arange(1, len(parents))]),
        second_exemplars,
        changes=(states[1:] != states[parents[1:]]).sum(axis=1).astype(float),
    )
    complete = Collation(names, tuple(map(tuple, scribes.readings)), states)
    torn = np.array([random_stretches(rng, num_words, lacunae) for _ in survivors])
    collation = remains(complete, survivors, torn)
    if unrecorded:
        collation = _without_private_readings(collation, unrecorded, rng)
    return Tradition(collation, stemma, complete, {names[node]: own for node, own in kept_habits.items()})


def _without_private_readings(collation: Collation, share: float, rng: np.random.Generator) -> Collation:
    """Give a witness that stands alone the commonest reading, as a reader of the apparatus would."""
    states = collation.states.copy()
    for cells in states.T:
        known = np.flatnonzero(cells != LACUNA)
        counts = np.bincount(cells[known], minlength=1)
        cells[known[(counts[cells[known]] == 1) & (rng.random(len(known)) < share)]] = counts.argmax()
    return remains(replace(collation, states=states), range(len(states)), np.zeros(states.shape, bool))


class _Scribes:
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


def _check_range(highest: float, **settings: float) -> None:
    for name, value in settings.items():
        if not 0 <= value <= highest:
            raise InputError(f"{name} must lie between 0 and {highest}; got {value}.")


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


def _siglum(rank: int) -> str:
    lap, letter = divmod(rank, 26)
    return ascii_uppercase[letter] + (str(lap + 1) if lap else "")
