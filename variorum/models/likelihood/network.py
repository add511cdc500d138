"""Stemmata with dashed edges. Given which exemplar each copyist follows at a site, the site sees a tree."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import product
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from variorum.errors import InputError, check_limit
from variorum.models.trees.tree import Tree, edge_rows, padded_tree, parents_of, stacked
from variorum.texts.sites import Sites
from variorum.texts.stemma import Stemma

USUAL_SHARE = 0.4
"""The chance that a second exemplar is followed at a site, where nothing else is said."""

# Each dashed edge doubles the number of trees.
_MOST_DASHED_EDGES = 10


class DashedEdge(NamedTuple):
    """A second exemplar, and the units that were taken from it."""

    source: int
    copy: int
    borrowed: Bool[np.ndarray, " unit"]


class Network(NamedTuple):
    """A tree for each choice of exemplars, stacked, and the probability of each choice at each site."""

    trees: Tree
    chances: Float[Array, "choice site"]


def following(parents: np.ndarray, dashed: Sequence[Any], choice: Sequence[bool]) -> np.ndarray:
    """The tree in which the chosen (source, copy) edges are followed; of two into one copy, the later."""
    parents = parents.copy()
    for (source, copy, *_), is_followed in zip(dashed, choice, strict=True):
        parents[copy] = source if is_followed else parents[copy]
    return parents


def oldest_first(parents: np.ndarray, dashed: Sequence[Any]) -> list[int]:
    """The nodes, each after its parent and after the sources of its (source, copy) edges."""
    sorter = TopologicalSorter[int](dict.fromkeys(range(len(parents)), ()))
    for source, copy, *_ in [*edge_rows(parents).tolist(), *dashed]:
        sorter.add(copy, source)
    return list(sorter.static_order())


def has_cycle(parents: np.ndarray, dashed: Sequence[Any]) -> bool:
    """Whether these edges would make a manuscript its own ancestor."""
    try:
        oldest_first(parents, dashed)
    except CycleError:
        return True
    return False


def dashed_edges_of(stemma: Stemma, parents: np.ndarray, names: Sequence[str]) -> list[tuple[int, int]]:
    """A stemma's contamination as (source, copy), numbered like the result of `parents_of`."""
    dashed: list[tuple[int, int]] = []
    for ends in stemma.contamination.tolist():
        source, copy = (names.index(stemma.names[node]) for node in ends)
        if not stemma.rooted and has_cycle(parents, [*dashed, (source, copy)]):
            source, copy = copy, source
        dashed.append((source, copy))
        if has_cycle(parents, dashed):
            raise InputError(
                f"The dashed edge from {names[source]} would make {names[copy]} its own ancestor."
                " Write each edge from the exemplar to the copy."
            )
    return dashed


def first_units(sites: Sites) -> Int[np.ndarray, " site"]:
    return np.array([text.units.start for text in sites.texts], int)


def build_network(stemma: Stemma, tree: Tree, sites: Sites, shares: Any) -> Network:
    """`tree` has the solid edges. `shares` are as for `log_likelihood`."""
    parents, names = parents_of(stemma, sites.collation.witnesses)
    dashed = dashed_edges_of(stemma, parents, names)
    check_limit(len(dashed), _MOST_DASHED_EDGES, "dashed edges")
    is_known = not any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(shares))
    given, shares, shape = shares, jnp.asarray(shares, float), (len(dashed), sites.collation.num_units)
    if shares.shape not in ((), shape[:1], shape):
        raise InputError(f"shares must be one number, or have the shape {shape[:1]} or {shape}.")
    if is_known and not ((np.asarray(given) >= 0) & (np.asarray(given) <= 1)).all():
        raise InputError("shares must lie between 0 and 1.")
    by_site = jnp.broadcast_to(shares.T, shape[::-1]).T[:, first_units(sites)]
    choices = np.array(list(product((False, True), repeat=len(dashed))), bool)
    each = [padded_tree(following(parents, dashed, choice), len(tree.rates)) for choice in choices]
    trees = stacked(each)
    chances = jnp.where(choices[..., None], by_site, 1 - by_site).prod(axis=1)
    return Network(trees._replace(rates=jnp.broadcast_to(tree.rates, trees.rates.shape)), chances)
