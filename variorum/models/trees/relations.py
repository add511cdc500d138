"""What can be read off a tree of parents: ancestry, path lengths, clades and splits."""

import numpy as np
from jaxtyping import Float, Int

from variorum.models.trees.tree import top_down


def ancestry(parents: np.ndarray) -> Float[np.ndarray, "node ancestor"]:
    """1 where the second node is the first or one of its ancestors."""
    lines = np.eye(len(parents), dtype=np.float32)
    for node in top_down(parents)[1:]:
        lines[node] += lines[parents[node]]
    return lines


def path_lengths(parents: np.ndarray, num_nodes: int) -> Int[np.ndarray, "node node"]:
    """The number of edges between any two of the first `num_nodes` nodes."""
    lines = ancestry(parents)[:num_nodes]
    depths = lines.sum(axis=1)
    return (depths + depths[:, None] - 2 * lines @ lines.T).astype(np.int16)


def clades(parents: np.ndarray, num_witnesses: int) -> list[int]:
    """For each node, the witnesses at or below it as the bits of an integer."""
    below = [1 << node if node < num_witnesses else 0 for node in range(len(parents) + 1)]
    for node in reversed(top_down(parents)):
        below[parents[node]] |= below[node]
    return below[:-1]


def branches(parents: np.ndarray, below: list[int], node: int) -> list[int]:
    """The witnesses that each of a node's edges leads to, as bits, given the tree's `clades`."""
    outside = below[parents.argmin()] ^ below[node]
    return [below[copy] for copy in np.flatnonzero(parents == node)] + [outside] * (outside != 0)


def splits(parents: np.ndarray, num_witnesses: int, *, rooted: bool) -> list[int]:
    """For each node, the witnesses that its edge sets apart, as bits.

    In a rooted tree that is its clade, and in an unrooted one the side without witness 0.
    """
    below = clades(parents, num_witnesses)
    everyone = (1 << num_witnesses) - 1
    return below if rooted else [everyone ^ clade if clade & 1 else clade for clade in below]
