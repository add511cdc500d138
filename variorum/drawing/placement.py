"""Where each manuscript stands in a drawing: by generation, with subtrees packed side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from variorum.drawing.drawable import Drawable


@dataclass(frozen=True)
class Hanging:
    """A stemma hung from its top nodes. Edges beyond one for each copy play no part in it.

    Attributes:
        parent: The node above each node, or -1.
        order: The nodes in the order of a walk that finishes each subtree before the next.
    """

    parent: Int[np.ndarray, " node"]
    generation: Int[np.ndarray, " node"]
    order: Int[np.ndarray, " node"]

    @property
    def num_leaves(self) -> int:
        return len(self.parent) - len(np.unique(self.parent[self.parent >= 0]))


def hang(stemma: Drawable) -> Hanging:
    num_nodes = len(stemma.names)
    below: list[list[int]] = [[] for _ in range(num_nodes)]
    for exemplar, copy in stemma.edges.tolist():
        below[exemplar].append(copy)
        if not stemma.rooted:
            below[copy].append(exemplar)
    parent, generation = np.full(num_nodes, -1), np.full(num_nodes, -1)
    order = []
    for top in np.argsort(np.isin(np.arange(num_nodes), stemma.edges[:, 1]), kind="stable").tolist():
        if generation[top] >= 0:
            continue
        generation[top] = 0
        waiting = [top]
        while waiting:
            node = waiting.pop()
            order.append(node)
            for copy in sorted(below[node], reverse=True):
                if generation[copy] < 0:
                    parent[copy], generation[copy] = node, generation[node] + 1
                    waiting.append(copy)
    return Hanging(parent, generation, np.array(order, int))


def spread(hanging: Hanging, breadths: Sequence[float]) -> Float[np.ndarray, " node"]:
    """The centre of each node across its generation, after Reingold and Tilford (1981).

    Each subtree is pushed as close to its neighbour as their outlines allow, and each exemplar is
    centred on its copies. An outline holds the least and greatest extent of each generation.
    """
    # The extra, last entry gathers the top nodes.
    copies: list[list[int]] = [[] for _ in range(len(breadths) + 1)]
    for node in hanging.order.tolist():
        copies[hanging.parent[node]].append(node)
    offset = np.zeros(len(breadths) + 1)
    outlines: dict[int, np.ndarray] = {}
    for node in [*hanging.order[::-1].tolist(), -1]:
        outline = np.zeros((0, 2))
        for copy in copies[node]:
            subtree = outlines.pop(copy)
            shared = min(len(outline), len(subtree))
            offset[copy] = (outline[:shared, 1] - subtree[:shared, 0]).max(initial=0)
            subtree = subtree + offset[copy]
            subtree[:shared, 0] = outline[:shared, 0]
            outline = np.concatenate([subtree, outline[len(subtree) :]])
        if node >= 0:
            centre = offset[copies[node][-1]] / 2 if copies[node] else 0
            offset[copies[node]] -= centre
            outlines[node] = np.concatenate([[[-breadths[node] / 2, breadths[node] / 2]], outline - centre])
    for node in hanging.order:
        offset[node] += offset[hanging.parent[node]]
    return offset[:-1]
