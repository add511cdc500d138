"""Losing witnesses and stretches of text, as the simulator and the damage protocol do."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from jaxtyping import Bool

from variorum.texts.collation.collation import LACUNA, Collation


def random_stretches(
    rng: np.random.Generator, length: int, share: float, max_stretches: int = 5
) -> Bool[np.ndarray, " unit"]:
    """Mark `share` of a text in 1 to `max_stretches` contiguous stretches.

    The text is taken as a ring, so every unit has the same chance to be marked.
    """
    marked = round(share * length)
    if marked in (0, length):
        return np.full(length, marked > 0)
    count = min(int(rng.integers(1, max_stretches + 1)), marked, length - marked)

    def split(total: int) -> np.ndarray:
        cuts = np.sort(rng.choice(total - 1, count - 1, replace=False)) + 1
        return np.diff([0, *cuts, total])

    lengths = np.column_stack([split(marked), split(length - marked)]).ravel()
    return np.roll(np.repeat(np.tile([True, False], count), lengths), rng.integers(length))


def remains(collation: Collation, kept: Sequence[int], lacunae: Bool[np.ndarray, "kept unit"]) -> Collation:
    """The `kept` witnesses without their `lacunae`.

    Readings that no longer occur are dropped and the rest renumbered in order of appearance, so that
    nothing of the lost text can reach a method.
    """
    starts = np.cumsum([0, *map(len, collation.readings)])
    renumbered = np.full(starts[-1], LACUNA, np.int16)
    counts = np.zeros(collation.num_units, np.int16)

    def renumber(units: np.ndarray, old: np.ndarray | int) -> np.ndarray:
        cells = starts[units] + old
        unseen = renumbered[cells] == LACUNA
        renumbered[cells[unseen]] = counts[units[unseen]]
        counts[units[unseen]] += 1
        return renumbered[cells]

    states = np.full(lacunae.shape, LACUNA, np.int16)
    for row, witness in enumerate(kept):
        units = np.flatnonzero((collation.states[witness] != LACUNA) & ~lacunae[row])
        states[row, units] = renumber(units, collation.states[witness, units])
    rows = {witness: row for row, witness in enumerate(kept)}
    ambiguous = {
        (rows[witness], unit): tuple(sorted(int(renumber(np.array([unit]), old)[0]) for old in choices))
        for (witness, unit), choices in collation.ambiguous.items()
        if witness in rows and not lacunae[rows[witness], unit]
    }

    attested = np.flatnonzero(renumbered != LACUNA)
    new_starts = np.concatenate([[0], np.cumsum(counts, dtype=int)])
    places = np.repeat(new_starts[:-1], np.diff(starts))[attested] + renumbered[attested]
    texts = np.empty(len(attested), object)
    texts[places] = np.array([text for unit in collation.readings for text in unit], object)[attested]
    flat, bounds = tuple(texts), new_starts.tolist()
    witnesses = tuple(collation.witnesses[witness] for witness in kept)
    return replace(
        collation,
        witnesses=witnesses,
        readings=tuple(flat[start:end] for start, end in pairwise(bounds)),
        states=states,
        ambiguous=ambiguous,
        dates={siglum: years for siglum, years in collation.dates.items() if siglum in witnesses},
    )
