"""Simulated traditions: a text copied word by word down a random stemma, with the truth kept."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from random import Random
from string import ascii_uppercase
from typing import TYPE_CHECKING, Literal

import numpy as np

from variorum.errors import MAX_UNITS, MAX_WITNESSES, InputError, check_limit
from variorum.models.trees.tree import own_rates
from variorum.simulation.descent import EXEMPLAR_RULES, Descent, Shape, descent_of, grow
from variorum.simulation.scribal_changes import ORIGINAL, USUAL_MIX
from variorum.simulation.scribes import Practice, Scribes
from variorum.texts.collation import LACUNA, Collation
from variorum.texts.collation.losses import random_stretches, remains
from variorum.texts.stemma import Stemma, lost_names

if TYPE_CHECKING:
    from variorum.models.copying.interface import CopyModel

_USUAL_ALPHA = 0.02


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
    alpha: float = _USUAL_ALPHA,
    seed: int = 0,
    text: str | None = None,
    stemma: Stemma | None = None,
    model: "CopyModel | None" = None,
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
        model: A copy model with values, which then does the copying, a word being one site.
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
    parents, extant, second_exemplars, _ = descent
    original = [words[unit % len(words)] for unit in range(num_words)]
    if model is None:
        scribes = Scribes(original, USUAL_MIX if changes is None else changes, asymmetry, rng, random)
        practice = (
            alpha,
            hot_spots,
            scribe_spread,
            long_omissions,
            habits,
            contamination_extent,
            contamination_kind,
        )
        states, kept_habits = scribes.copy_down(descent, Practice(*practice))
        readings, (names, survivors) = list(map(tuple, scribes.readings)), _named(descent, stemma, rng)
    else:
        from variorum.simulation.from_model import copy_by_model

        unused = (changes, hot_spots, scribe_spread, long_omissions, asymmetry, habits, len(second_exemplars))
        if any(unused) or alpha != _USUAL_ALPHA:
            raise InputError(
                "A model takes the place of alpha and the scribes' other settings, contamination too."
            )
        kept_habits, (names, survivors) = {}, _named(descent, stemma, rng)
        rates = own_rates(stemma, parents, list(names)) if stemma and stemma.rates is not None else None
        witnesses = {names[node]: node for node in survivors}
        readings, states = copy_by_model(model, original, parents, rates, witnesses, seed)
    stemma = Stemma(
        names,
        extant,
        np.column_stack([parents[1:], np.arange(1, len(parents))]),
        second_exemplars,
        changes=(states[1:] != states[parents[1:]]).sum(axis=1).astype(float),
    )
    complete = Collation(names, tuple(readings), states)
    torn = np.array([random_stretches(rng, num_words, lacunae) for _ in survivors])
    collation = remains(complete, survivors, torn)
    if unrecorded:
        collation = _without_private_readings(collation, unrecorded, rng)
    return Tradition(collation, stemma, complete, {names[node]: own for node, own in kept_habits.items()})


def _named(
    descent: Descent, given: Stemma | None, rng: np.random.Generator
) -> tuple[tuple[str, ...], list[int]]:
    """Each node's name, and the survivors in the order of the collation."""
    if given:
        return descent.names, list(map(descent.names.index, given.witnesses))
    # Sigla are dealt at random, so that neither names nor order betray the stemma.
    survivors = rng.permutation(np.flatnonzero(descent.extant)).tolist()
    sigla, greek = {node: _siglum(rank) for rank, node in enumerate(survivors)}, lost_names(())
    return tuple(sigla.get(node) or next(greek) for node in range(len(descent.parents))), survivors


def _without_private_readings(collation: Collation, share: float, rng: np.random.Generator) -> Collation:
    """Give a witness that stands alone the commonest reading, as a reader of the apparatus would."""
    states = collation.states.copy()
    for cells in states.T:
        known = np.flatnonzero(cells != LACUNA)
        counts = np.bincount(cells[known], minlength=1)
        cells[known[(counts[cells[known]] == 1) & (rng.random(len(known)) < share)]] = counts.argmax()
    return remains(replace(collation, states=states), range(len(states)), np.zeros(states.shape, bool))


def _check_range(highest: float, **settings: float) -> None:
    for name, value in settings.items():
        if not 0 <= value <= highest:
            raise InputError(f"{name} must lie between 0 and {highest}; got {value}.")


def _siglum(rank: int) -> str:
    lap, letter = divmod(rank, 26)
    return ascii_uppercase[letter] + (str(lap + 1) if lap else "")
