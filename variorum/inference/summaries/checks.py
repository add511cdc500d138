"""What ArviZ needs to criticise a model: the log likelihood of each unit, and replicated data."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Int

from variorum.models.copying.interface import CopyModel
from variorum.models.copying.parameters import Values, with_values
from variorum.models.likelihood.evaluate import pointwise_log_likelihood
from variorum.models.likelihood.forward import draw_collation
from variorum.models.likelihood.patterns import Block, Patterns, build_patterns, loose_shapes, tight_shapes
from variorum.models.trees.tree import Tree, padded_tree, stacked
from variorum.runtime.compiling import compiled
from variorum.runtime.loops import at, put
from variorum.runtime.workers import in_threads
from variorum.texts.collation import LACUNA

type Variables = dict[str, tuple[tuple[str, ...], np.ndarray]]
type Groups = dict[str, Variables]

# Each group stays below this many numbers, or simulated cells, by keeping fewer draws.
_MOST_VALUES, _MOST_SIMULATED = 4e6, 1e7
_FEWEST_FOR_LOO = 100
_MOST_AT_ONCE = 25
_MOST_PADDED_SITES = 50_000

type Draws = tuple[Values, Tree, Array]
"""Parameters, trees and seeds, a row for each draw."""


def _for_each(function: Callable[..., Array], draws: Draws, count: Array) -> Array:
    """Like `lax.map`, but rows from `count` on are padding."""
    row = jax.eval_shape(function, *jax.tree.map(itemgetter(0), draws))

    def fill(index: Array, rows: Array) -> Array:
        return put(rows, index, function(*jax.tree.map(lambda x: at(x, index), draws)))

    return lax.fori_loop(0, count, fill, jnp.zeros((len(draws[2]), *row.shape), row.dtype))


@compiled
def _pointwise(model: CopyModel, blocks: tuple[Block, ...], draws: Draws, count: Array) -> Array:
    def of_draw(values: Values, tree: Tree, _: Array) -> Array:
        return pointwise_log_likelihood(with_values(model, values), blocks, tree)[0]

    return _for_each(of_draw, draws, count)


@compiled
def _replicates(model: CopyModel, blocks: tuple[Block, ...], draws: Draws, count: Array) -> Array:
    def of_draw(values: Values, tree: Tree, seed: Array) -> Array:
        return draw_collation(jax.random.key(seed), with_values(model, values), blocks, tree)

    return _for_each(of_draw, draws, count)


def model_checks(
    patterns: Patterns,
    model: CopyModel,
    values: Mapping[str, np.ndarray],
    trees: Sequence[np.ndarray],
    rates: Sequence[np.ndarray],
    num_chains: int,
    seed: int,
) -> Groups:
    """The groups for draws given chain after chain. The data are each unit's number of `readings`."""
    patterns = patterns.trimmed(max(map(len, trees)))
    sites, capacity = patterns.sites, patterns.capacity
    index = np.arange(len(trees)).reshape(num_chains, -1)
    known = sites.states.T != LACUNA
    cells = capacity * len(sites) / _MOST_SIMULATED
    at_once = _MOST_AT_ONCE if cells * _MOST_AT_ONCE < 1 else 1
    # Padding lets small inputs share a program, but a long text cannot afford it.
    is_long = len(sites) > _MOST_PADDED_SITES
    room, shapes = (max(map(len, trees)) + 1, tight_shapes) if is_long else (capacity, loose_shapes(8))
    single = build_patterns(sites, model, room, shapes=shapes, merge=False)

    def computed(function: Callable[..., Array], blocks: tuple[Block, ...], chosen: np.ndarray) -> np.ndarray:
        padded = np.resize(chosen, at_once)
        own = {name: value[np.unravel_index(padded, index.shape)] for name, value in values.items()}
        each = [padded_tree(trees[draw], len(blocks[0].evidence), rates[draw]) for draw in padded]
        seeds = ((seed % 2**31 + padded) % 2**31).astype(np.int32)
        return np.asarray(function(model, blocks, (own, stacked(each), seeds), len(chosen)))[: len(chosen)]

    def pointwise(chosen: np.ndarray) -> np.ndarray:
        by_unit = patterns.by_unit(computed(_pointwise, patterns.blocks, chosen))
        # ArviZ refuses a unit whose value is the same in many draws, so ties are broken at rounding level.
        jitter = np.random.default_rng([seed, chosen[0]]).uniform(-1e-5, 1e-5, by_unit.shape)
        return by_unit + ((1 + abs(by_unit)) * jitter).astype(by_unit.dtype)

    def replicated(chosen: np.ndarray) -> np.ndarray:
        states = computed(_replicates, single.blocks, chosen)
        return count_readings(states[:, : len(known), single.slot] * (single.slot >= 0))

    def count_readings(states: Int[np.ndarray, "*draw witness site"]) -> np.ndarray:
        ordered = np.sort(np.where(known, states, np.where(known, states, 0).max(-2, keepdims=True)), axis=-2)
        return 1 + sites.by_unit((np.diff(ordered, axis=-2) != 0).sum(axis=-2) * sites.counted)

    def group(function: Callable[[np.ndarray], np.ndarray], cost: float, fewest: int) -> Variables:
        thinning = np.clip(np.ceil(cost * len(trees)), 1, max(len(trees) // fewest, 1))
        kept = np.arange(0, index.shape[1], int(thinning))
        chosen = index[:, kept].ravel()
        batches = np.split(chosen, range(at_once, len(chosen), at_once))
        array = np.concatenate(in_threads(function, batches)).reshape(num_chains, len(kept), -1)
        return {"draw": (("draw",), kept), "readings": (("chain", "draw", "unit"), array)}

    cost = max(sites.collation.num_units / _MOST_VALUES, cells / 100)
    return {
        "observed_data": {"readings": (("unit",), count_readings(sites.states.T))},
        "log_likelihood": group(pointwise, cost, _FEWEST_FOR_LOO),
        "posterior_predictive": group(replicated, cells, 1),
    }
