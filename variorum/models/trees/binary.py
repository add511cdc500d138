"""A prior over stemmata, through bifurcating trees whose edges may be contracted.

Every stemma in which each lost manuscript has two or more copies is a bifurcating tree with the
witnesses as leaves and some edges contracted, no two witnesses falling together. Each such tree has
weight `odds ** contracted`. High odds make survivors ancestors and give an exemplar many copies; low
odds call for many lost manuscripts.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from variorum.models.trees.constraints import Limits
from variorum.models.trees.priors import Pedigree
from variorum.models.trees.tree import NO_PARENT, top_down
from variorum.runtime.loops import at, bounded_while


class _Jump(NamedTuple):
    """Where each node gets to along contracted edges in some number of steps, and in twice as many."""

    shorter: Int[Array, " node"]
    longer: Int[Array, " node"]


class BinaryTree(NamedTuple):
    """N witnesses, N - 1 forks, the origin, and a blank leaf that makes the origin a fork too.

    The origin is the text as first written; the top of the stemma is its left child.

    Attributes:
        rates: The rate of the edge above each node, 0 where it is contracted.
    """

    parents: Int[Array, " node"]
    children: Int[Array, "node 2"]
    rates: Float[Array, " node"]
    num_witnesses: Int[Array, ""]

    @property
    def origin(self) -> Int[Array, ""]:
        return 2 * self.num_witnesses - 1

    @property
    def has_edge(self) -> Array:
        return jnp.arange(len(self.parents)) < self.origin

    def sibling(self, node: Array) -> Array:
        return at(self.children, at(self.parents, node)).sum(dtype=self.children.dtype) - node

    def tops(self) -> Int[Array, " node"]:
        """The highest node that each is contracted into, short of the origin."""
        nodes = jnp.arange(len(self.parents), dtype=self.parents.dtype)
        above = jnp.where((self.rates == 0) & (self.parents != self.origin), self.parents, nodes)

        def double(jump: _Jump) -> _Jump:
            twice = jump.longer.at[jump.longer].get(mode="promise_in_bounds", wrap_negative_indices=False)
            return _Jump(jump.longer, twice)

        return bounded_while(
            lambda jump: (jump.shorter != jump.longer).any(), double, _Jump(nodes, above), len(nodes)
        ).longer

    def occupants(self, tops: Int[Array, " node"]) -> Int[Array, " node"]:
        """The manuscript that each node is part of, given `tops`: a witness, or else its top's number."""
        nodes = jnp.arange(len(tops), dtype=tops.dtype)
        return nodes.at[tops].min(jnp.where(nodes < self.num_witnesses, nodes, tops))[tops]

    def pedigree(self) -> Pedigree:
        nodes, tops = jnp.arange(len(self.parents)), self.tops()
        occupants, above = self.occupants(tops), self.parents[tops]
        exists = self.has_edge & (occupants == nodes)
        parents = jnp.where(exists & (above != self.origin), occupants[above], NO_PARENT)
        return Pedigree(parents, exists, nodes < self.num_witnesses)

    def keeps(self, limits: Limits) -> Array:
        """Whether the contracted stemma is within the limits."""
        nodes = jnp.arange(len(self.parents))
        is_witness = nodes < self.num_witnesses
        top_of = self.tops()
        occupant = self.occupants(top_of)
        above = self.parents[top_of]
        edges_allowed = (above == self.origin) | limits.allowed[occupant[above], nodes]
        dated = limits._replace(earliest=limits.earliest[occupant])
        in_order = dated.inherited_earliest(self.parents) <= limits.latest
        root = occupant[self.children[self.origin, 0]]
        return (~is_witness | (edges_allowed & in_order)).all() & limits.may_be_root[root]


def expand(parents: np.ndarray, num_witnesses: int, capacity: int) -> BinaryTree:
    """A bifurcating tree that contracts to the given pruned stemma, with rate 1 on its real edges."""
    above, children = np.arange(capacity, dtype=np.int32), np.zeros((capacity, 2), np.int32)
    rates = np.zeros(capacity, jnp.result_type(float))
    branches: list[list[int]] = [[node] if node < num_witnesses else [] for node in range(len(parents) + 1)]
    fork = num_witnesses
    for node in [*reversed(top_down(parents)), NO_PARENT]:
        pending = branches[node] + ([2 * num_witnesses] if node == NO_PARENT else [])
        while len(pending) > 1:
            children[fork], above[pending[:2]] = pending[:2], fork
            pending, fork = [*pending[2:], fork], fork + 1
        if node != NO_PARENT:
            rates[pending[0]] = 1
            branches[parents[node]].append(pending[0])
    return BinaryTree(above, children, rates, np.int32(num_witnesses))  # type: ignore[arg-type]


def from_parents(parents: np.ndarray, rates: np.ndarray, num_witnesses: int) -> BinaryTree:
    """The tree of a draw, which records no children."""
    origin, children = 2 * num_witnesses - 1, np.zeros((len(parents), 2), np.int32)
    below = np.array([*range(origin), origin + 1])
    children[num_witnesses : origin + 1] = below[parents[below].argsort(kind="stable")].reshape(-1, 2)
    return BinaryTree(parents, children, rates, np.int32(num_witnesses))  # type: ignore[arg-type]


def contract(parents: np.ndarray, rates: np.ndarray, num_witnesses: int) -> tuple[np.ndarray, np.ndarray]:
    """The parents and edge rates of the stemma that a bifurcating tree stands for."""
    origin = 2 * num_witnesses - 1
    parents, nodes = parents[:origin], np.arange(origin)
    top_of = np.where((rates[:origin] == 0) & (parents != origin), parents, nodes)
    for _ in range(origin.bit_length()):
        top_of = top_of[top_of]
    is_lost_top = top_of == nodes
    is_lost_top[top_of[:num_witnesses]] = False
    tops = np.concatenate([top_of[:num_witnesses], np.flatnonzero(is_lost_top)])
    number = np.full(origin + 1, NO_PARENT)
    number[tops] = np.arange(len(tops))
    return number[np.append(top_of, origin)[parents[tops]]], rates[tops]
