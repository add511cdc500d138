"""What a stemma implies for the text: the readings of lost manuscripts, and the changes on each edge."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from variorum.models.copying.interface import CopyModel
from variorum.models.likelihood.messages import pass_down, pass_up
from variorum.models.likelihood.network import DashedEdge, first_units, following
from variorum.models.likelihood.patterns import (
    LARGEST_CHUNK,
    Block,
    Patterns,
    build_patterns,
    loose_shapes,
    node_capacity,
)
from variorum.models.likelihood.transitions import TINY, build_transitions
from variorum.models.trees.tree import Tree, tree_from_parents
from variorum.runtime.compiling import compiled
from variorum.texts.collation import LACUNA, OMISSION, Collation
from variorum.texts.sites import Sites

_CHUNK = LARGEST_CHUNK // 4


@compiled
def _of_chunk(model: CopyModel, block: Block, start: Array, tree: Tree) -> tuple[Array, Array, Array]:
    """Each node's marginals, the expected changes on each edge, and the log likelihood."""
    chunk = block.chunk(start, _CHUNK)
    transitions = build_transitions(model, chunk)
    upward = pass_up(transitions, chunk.evidence, tree)
    marginals = pass_down(transitions, upward, tree)
    rates = transitions.rates_at_nodes(tree.rates)
    chance = jax.vmap(transitions.chance_at)(rates)
    stays = 1 - chance + chance * transitions.target_diagonal
    cavities = jax.vmap(partial(transitions.cavity, floor=TINY))(marginals[tree.parents], upward.below, rates)
    unchanged = cavities * stays * upward.below
    changes = ((1 - unchanged.sum(axis=(1, 2))) * chunk.counts).sum(axis=1)
    return marginals.sum(axis=1), changes, (transitions.weight * upward.log_likelihood).sum()


@dataclass(frozen=True, eq=False)
class Marginals:
    """The posterior of every node's state at every pattern, given a stemma and where its dashed edges hold.

    Attributes:
        choices: For each site, the number of the tree that it sees.
        chunks: By that number and their own.
    """

    patterns: Patterns
    choices: Int[np.ndarray, " site"]
    chunks: dict[tuple[int, int], Float[np.ndarray, "node state pattern"]]
    changes: Float[np.ndarray, " node"]
    log_likelihood: float

    def at_site(self, site: int) -> Float[np.ndarray, "node state"]:
        number, place = divmod(int(self.patterns.slot[site]), _CHUNK)
        return self.chunks[self.choices[site], number][:, :, place]


def marginals_on(
    sites: Sites, model: CopyModel, parents: np.ndarray, rates: np.ndarray, dashed: Sequence[DashedEdge] = ()
) -> Marginals:
    capacity = node_capacity(max(2 * sites.collation.num_witnesses, len(parents)))
    patterns = build_patterns(sites, model, capacity, shapes=loose_shapes(8))
    borrowed = np.reshape([edge.borrowed for edge in dashed], (len(dashed), sites.collation.num_units))
    followed, of_unit = np.unique(borrowed.T, axis=0, return_inverse=True)
    choices = of_unit[first_units(sites)]
    chunks, changes, log_likelihood = {}, np.zeros(len(parents)), 0.0
    for number, choice in enumerate(followed):
        tree = tree_from_parents(following(parents, dashed, choice), capacity, rates)
        own = (choices == number) & (patterns.slot >= 0)
        counts = np.bincount(patterns.slot[own & sites.counted], minlength=patterns.num_slots).astype(float)
        needed, offset = set((patterns.slot[own] // _CHUNK).tolist()), 0
        for block in patterns.blocks:
            counted = block._replace(counts=counts[offset : offset + len(block.counts)])  # type: ignore[arg-type]
            for start in range(0, int(block.num_used), _CHUNK):
                if (chunk := (offset + start) // _CHUNK) in needed:
                    marginals, more_changes, more = jax.device_get(_of_chunk(model, counted, start, tree))
                    chunks[number, chunk] = marginals[: len(parents)]
                    changes += more_changes[: len(parents)]
                    log_likelihood += float(more)
            offset += len(block.counts)
    return Marginals(patterns, choices, chunks, changes.clip(0), log_likelihood)


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """The probability of each surviving reading at every node, for the units that have several.

    A unit's probabilities add up to less than 1 by the chance of a reading that no witness preserves.
    """

    collation: Collation
    probabilities: Float[np.ndarray, "node reading"]

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum([0, *(len(x) if len(x) > 1 else 0 for x in self.collation.readings)])

    def at_unit(self, unit: int) -> Float[np.ndarray, "node reading"]:
        if len(self.collation.readings[unit]) < 2:
            return np.ones((len(self.probabilities), len(self.collation.readings[unit])), np.float32)
        return self.probabilities[:, self._starts[unit] : self._starts[unit + 1]]

    @cached_property
    def best(self) -> tuple[Int[np.ndarray, "node unit"], Float[np.ndarray, "node unit"]]:
        """The likeliest reading of each node at each unit, as in `Collation.states`, and its probability."""
        shape = (len(self.probabilities), self.collation.num_units)
        states, chances = np.zeros(shape, np.int16), np.ones(shape, np.float32)
        for unit, readings in enumerate(self.collation.readings):
            if len(readings) > 1:
                states[:, unit], chances[:, unit] = (
                    self.at_unit(unit).argmax(axis=1),
                    self.at_unit(unit).max(axis=1),
                )
            elif not readings:
                states[:, unit] = LACUNA
        return states, chances


def reconstruct(marginals: Marginals) -> Reconstruction:
    """Put the sites of each unit together again: a reading is there if all its parts are."""
    sites = marginals.patterns.sites
    collation = sites.collation
    size = (len(marginals.changes), sum(len(x) for x in collation.readings if len(x) > 1))
    result = Reconstruction(collation, np.ones(size, np.float32))
    present: dict[int, np.ndarray] = {}
    for site in sites.variable.tolist():
        text, chances = sites.texts[site], marginals.at_site(site)
        if text.state_of:
            shown = np.flatnonzero(np.array(text.state_of) != LACUNA)
            result.at_unit(text.units.start)[:, shown] *= chances[:, np.array(text.state_of)[shown]]
            result.at_unit(text.units.start)[:, list(text.rare)] = 0
        else:
            for unit in text.units:
                present[unit] = present.get(unit, 1) * (1 - chances[:, text.readings.index(OMISSION)])
    for unit, readings in enumerate(collation.readings):
        if len(readings) < 2:
            continue
        chances, cells = result.at_unit(unit), collation.states[:, unit]
        if unit in present:
            chances *= present[unit][:, None]
            chances[:, readings.index(OMISSION)] = 1 - present[unit]
        elif OMISSION in readings and (chances[:, readings.index(OMISSION)] == 1).all():
            chances[:, readings.index(OMISSION)] = 0  # the coding left omissions out
        chances /= np.maximum(chances.sum(axis=1, keepdims=True), 1)
        known = np.flatnonzero(cells != LACUNA)
        chances[known] = np.arange(len(readings)) == cells[known, None]
    return result
