"""Trees as arrays, so that a new topology is new data and needs no compiling."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from variorum.errors import InputError
from variorum.runtime.loops import at
from variorum.texts.stemma import Stemma, lost_names

NO_PARENT = -1


class Tree(NamedTuple):
    """A rooted tree whose first nodes are the witnesses. Entries past `num_nodes` are padding.

    Attributes:
        parents: Each node's exemplar; the root is its own.
        order: The nodes, each after its parent.
        rates: The rate of the edge above each node.
    """

    parents: Int[Array, " node"]
    order: Int[Array, " node"]
    rates: Float[Array, " node"]
    num_nodes: Int[Array, ""]

    @property
    def root(self) -> Int[Array, ""]:
        return self.order[0]

    @property
    def has_edge(self) -> Array:
        nodes = jnp.arange(len(self.parents))
        return (nodes < self.num_nodes) & (nodes != self.root)

    def edge(self, place: Array) -> tuple[Array, Array, Array]:
        """The node at this place in the order, its parent, and its rate."""
        node = at(self.order, place)
        return node, at(self.parents, node), at(self.rates, node)

    def on_host(self) -> np.ndarray:
        """The parents without padding, the root's being `NO_PARENT`."""
        parents = np.array(self.parents)[: int(self.num_nodes)]
        return np.where(parents == np.arange(len(parents)), NO_PARENT, parents)


def top_down(parents: np.ndarray) -> list[int]:
    """The nodes in depth-first order, so that each subtree is one stretch."""
    children: list[list[int]] = [[] for _ in range(len(parents) + 1)]
    for node, parent in enumerate(parents.tolist()):
        children[parent].append(node)
    order, pending = [], children[NO_PARENT][::-1]
    while pending:
        order.append(pending.pop())
        pending += children[order[-1]][::-1]
    return order


def tree_from_parents(parents: np.ndarray, capacity: int, rates: np.ndarray | None = None) -> Tree:
    """The tree on the device, with room for `capacity` nodes. Rates are 1 unless given."""
    return jax.device_put(padded_tree(parents, capacity, rates))


def padded_tree(parents: np.ndarray, capacity: int, rates: np.ndarray | None = None) -> Tree:
    """The tree in NumPy arrays."""
    size = len(parents)
    padding = np.arange(size, capacity)
    own = np.where(parents == NO_PARENT, np.arange(size), parents)
    all_rates = np.ones(capacity)
    all_rates[:size] = 1 if rates is None else rates
    indices = (np.concatenate([values, padding]).astype(np.int32) for values in (own, top_down(parents)))
    return Tree._make([*indices, all_rates, np.int32(size)])


def stacked(trees: Sequence[Tree]) -> Tree:
    return Tree._make(map(np.stack, zip(*trees, strict=True)))


def orient(edges: np.ndarray, num_nodes: int, root: int) -> np.ndarray:
    """The parents of an undirected tree hung from `root`. A node out of reach is its own parent."""
    neighbours: list[list[int]] = [[] for _ in range(num_nodes)]
    for one, other in edges.tolist():
        neighbours[one].append(other)
        neighbours[other].append(one)
    parents = np.arange(num_nodes)
    parents[root] = NO_PARENT
    reached = [root]
    for node in reached:
        for neighbour in neighbours[node]:
            if parents[neighbour] == neighbour:
                parents[neighbour] = node
                reached.append(neighbour)
    return parents


def edge_rows(parents: np.ndarray) -> np.ndarray:
    children = np.flatnonzero(parents != NO_PARENT)
    return np.column_stack([parents[children], children])


def reroot(parents: np.ndarray, root: int) -> np.ndarray:
    return orient(edge_rows(parents), len(parents), root)


def reroot_with_rates(parents: np.ndarray, rates: np.ndarray, root: int) -> tuple[np.ndarray, np.ndarray]:
    """The same edges with the same rates under another root."""
    turned = reroot(parents, root)
    return turned, np.where(turned == NO_PARENT, 1, np.where(turned == parents, rates, rates[turned]))


def parents_of(stemma: Stemma, witnesses: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """A stemma's tree and node names, `witnesses` first. Its other nodes count as lost.

    Dashed edges are left to `likelihood.network`.
    """
    if absent := [siglum for siglum in witnesses if siglum not in stemma.names]:
        raise InputError(f"The stemma lacks these witnesses of the collation: {', '.join(absent)}.")
    names = list(dict.fromkeys([*witnesses, *stemma.names]))
    index = {name: number for number, name in enumerate(names)}
    edges = np.array([index[name] for name in stemma.names])[stemma.edges]
    num_parents = np.bincount(edges[:, 1], minlength=len(names))
    if len(edges) >= len(names) or (stemma.rooted and num_parents.max() > 1):
        raise InputError(
            f"The stemma is not a tree: {names[num_parents.argmax()]} has more than one exemplar or lies on"
            " a cycle. Mark all but one of its exemplars as contamination (style=dashed in dot)."
        )
    parents = orient(edges, len(names), int(num_parents.argmin()))
    if (apart := np.flatnonzero(parents == np.arange(len(names)))).size:
        raise InputError(f"The stemma falls apart: {names[apart[0]]} is not joined to the rest.")
    return parents, names


def own_rates(stemma: Stemma, parents: np.ndarray, names: list[str]) -> np.ndarray:
    """The stemma's rate above each node of `parents_of`, or 1 if it has none."""
    rates = np.ones(len(parents))
    if stemma.rates is not None:
        first, second = np.array([names.index(name) for name in stemma.names])[stemma.edges].T
        rates[np.where(parents[second] == first, second, first)] = stemma.rates
    return rates


def stemma_of(
    parents: np.ndarray,
    witnesses: Sequence[str],
    *,
    rooted: bool,
    taken: Iterable[str] = (),
    rates: np.ndarray | None = None,
) -> Stemma:
    """The stemma of a tree, with nodes in the same order and lost ones lettered from the top."""
    names = [*witnesses, *[""] * (len(parents) - len(witnesses))]
    letters = lost_names({*witnesses, *taken})
    for node in top_down(parents):
        if node >= len(witnesses):
            names[node] = next(letters)
    edges, extant = edge_rows(parents), np.arange(len(parents)) < len(witnesses)
    return Stemma(
        tuple(names), extant, edges, rooted=rooted, rates=None if rates is None else rates[edges[:, 1]]
    )
