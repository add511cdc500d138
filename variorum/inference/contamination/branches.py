"""The parts of a stemma that may have two exemplars, and the places that they may have been copied from.

A place is a node, or a lost manuscript halfway along the edge above a node.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from variorum.inference.summaries.assembly import Estimate
from variorum.models.trees.constraints import Limits
from variorum.models.trees.relations import ancestry, path_lengths
from variorum.models.trees.tree import NO_PARENT

_MOST_COPIES = 4


class Branch(NamedTuple):
    """A manuscript, and those below it that would inherit its mixture.

    Attributes:
        is_whole: False where other nodes are below `top`. They stay, under a lost manuscript in its place.
    """

    top: int
    members: Bool[np.ndarray, " node"]
    is_whole: bool


class Place(NamedTuple):
    node: int
    halfway: bool


def movable_branches(parents: np.ndarray, num_witnesses: int) -> Iterator[Branch]:
    """Every subtree. A mixed witness may also be drawn between its sources, as the ancestor of one."""
    for top, subtree in enumerate(below := ancestry(parents).T > 0):
        if parents[top] != NO_PARENT:
            yield Branch(top, subtree, True)
        copies = np.flatnonzero(parents == top)
        if top < num_witnesses and len(copies):
            yield Branch(top, np.arange(len(parents)) == top, False)
            if 1 < len(copies) <= _MOST_COPIES and parents[top] != NO_PARENT:
                yield from (Branch(top, subtree & ~below[copy], False) for copy in copies)


def place_weights(
    branch: Branch, parents: np.ndarray, num_witnesses: int, odds: float
) -> Float[np.ndarray, "halfway node"]:
    """The prior weight of each place outside the branch: `odds` where it adds no lost manuscript."""
    stays = ~branch.members
    stays[branch.top] = not branch.is_whole
    has_edge = stays & (parents != NO_PARENT)
    degrees = np.bincount(parents[has_edge], minlength=len(parents)) + has_edge
    survives = (np.arange(len(parents)) < num_witnesses) & ~branch.members
    return np.array([stays * np.where(survives | (degrees > 2), odds, 1), has_edge], float)


def admitted_places(
    branch: Branch, parents: np.ndarray, num_witnesses: int, limits: Limits
) -> Bool[np.ndarray, "halfway node"]:
    """Those that the dates and the editor's edges allow as an exemplar of the branch."""
    size, required = len(parents), limits.required_edges(num_witnesses)
    if any(exemplar == branch.top and not branch.members[copy] for exemplar, copy in required):
        return np.zeros((2, size), bool)
    earliest = np.where(ancestry(parents) > 0, limits.earliest[:size], -np.inf).max(axis=1)
    is_old_enough = np.array([earliest, earliest[parents]]) <= np.min(limits.latest[:size][branch.members])
    is_old_enough[0] &= np.asarray(limits.allowed)[:size, branch.top]
    return is_old_enough


def place_distances(places: Sequence[Place], parents: np.ndarray) -> Float[np.ndarray, "place place"]:
    """About how many edges lie between any two. Padding, which is no place, counts as the last node."""
    nodes = np.minimum([place.node for place in places], len(parents) - 1)
    ends = np.array([nodes, np.where([place.halfway for place in places], parents[nodes], nodes)])
    return path_lengths(parents, len(parents))[ends[:, None, :, None], ends[:, None]].mean(axis=(0, 1))


def with_node_above(estimate: Estimate, node: int) -> Estimate:
    """A further lost manuscript, halfway along the edge above `node`."""
    parents, rates = np.append(estimate.parents, estimate.parents[node]), np.append(estimate.rates, 1)
    parents[node] = len(estimate.parents)
    rates[[node] if parents[-1] == NO_PARENT else [node, -1]] = estimate.rates[node] / 2
    return estimate._replace(parents=parents, rates=rates)


def with_stand_in(estimate: Estimate, branch: Branch) -> Estimate:
    """A lost manuscript above the branch, which takes over the copies that are not part of it."""
    estimate = with_node_above(estimate, branch.top)
    stays = np.pad(~branch.members, (0, len(estimate.parents) - len(branch.members)))
    estimate.parents[stays & (estimate.parents == branch.top)] = len(estimate.parents) - 1
    return estimate


def regrafted(estimate: Estimate, branch: Branch, place: Place) -> Estimate:
    """The tree with the branch as a copy of another place. Nodes keep their numbers."""
    node = place.node
    if not branch.is_whole:
        estimate = with_stand_in(estimate, branch)
        node = len(estimate.parents) - 1 if node == branch.top else node
    if place.halfway:
        estimate, node = with_node_above(estimate, node), len(estimate.parents)
    parents, rates = estimate.parents.copy(), estimate.rates.copy()
    parents[branch.top], rates[branch.top] = node, max(rates[branch.top], 1)
    return estimate._replace(parents=parents, rates=rates)
