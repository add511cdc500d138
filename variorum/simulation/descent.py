"""The order in which simulated manuscripts are copied, and from which exemplars."""

from collections.abc import Callable
from random import Random
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from variorum.errors import InputError
from variorum.models.likelihood.network import dashed_edges_of, oldest_first
from variorum.models.trees.tree import parents_of
from variorum.texts.stemma import Stemma

type Shape = Literal["random", "bushy", "deep", "binary", "chain", "star"]

# Each rule picks the exemplar of the next manuscript, given the exemplars of those before it.
EXEMPLAR_RULES: dict[str, Callable[[list[int], Random], int]] = {
    "random": lambda parents, random: random.randrange(len(parents)),
    "bushy": lambda parents, random: random.choice([*range(len(parents)), *parents[1:] * 2]),
    "deep": lambda parents, random: random.randrange(max(len(parents) - 3, 0), len(parents)),
    "binary": lambda parents, random: (len(parents) - 1) // 2,
    "chain": lambda parents, random: len(parents) - 1,
    "star": lambda parents, random: 0,
}


class Descent(NamedTuple):
    """Manuscripts, each after its exemplars. `second_exemplars` has rows of (source, copy)."""

    parents: Int[np.ndarray, " node"]
    extant: Bool[np.ndarray, " node"]
    second_exemplars: Int[np.ndarray, "edge 2"]
    names: tuple[str, ...] = ()


def grow(num_nodes: int, num_witnesses: int, shape: str, contamination: float, random: Random) -> Descent:
    parents, extant = _grow_tree(num_nodes, num_witnesses, shape, random)
    return Descent(parents, extant, _second_exemplars(parents, extant, contamination, random))


def descent_of(stemma: Stemma) -> Descent:
    if not stemma.witnesses:
        raise InputError("The stemma has no surviving manuscript.")
    parents, names = parents_of(stemma, stemma.witnesses)
    dashed = np.array(dashed_edges_of(stemma, parents, names), int).reshape(-1, 2)
    order = np.array(oldest_first(parents, dashed.tolist()))
    rank, parents = order.argsort(), np.where(parents < 0, order[0], parents)
    return Descent(
        rank[parents[order]], order < len(stemma.witnesses), rank[dashed], tuple(names[x] for x in order)
    )


def _grow_tree(
    num_nodes: int, num_witnesses: int, shape: str, random: Random
) -> tuple[Int[np.ndarray, " node"], Bool[np.ndarray, " node"]]:
    """Each node's exemplar and whether it survives, oldest first, without lines that died out."""
    parents = [0]
    while len(parents) < num_nodes:
        parents.append(EXEMPLAR_RULES[shape](parents, random))
    extant = np.zeros(num_nodes, bool)
    extant[random.sample(range(num_nodes), num_witnesses)] = True
    needed = extant.copy()
    for node in reversed(range(num_nodes)):
        needed[parents[node]] |= needed[node]
    return (np.cumsum(needed) - 1)[parents][needed], extant[needed]


def _second_exemplars(
    parents: Int[np.ndarray, " node"], extant: Bool[np.ndarray, " node"], share: float, random: Random
) -> Int[np.ndarray, "edge 2"]:
    # The first two manuscripts have nothing else to consult.
    able = [node for node in range(2, len(parents)) if extant[node]]
    count = min(max(round(share * extant.sum()), int(share > 0)), len(able))
    edges = [
        (random.choice([node for node in range(copy) if node != parents[copy]]), copy)
        for copy in sorted(random.sample(able, count))
    ]
    return np.array(edges, int).reshape(-1, 2)
