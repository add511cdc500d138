"""Reshaping a tree without changing what it says: needless lost nodes, leaves only, the top of a drawing."""

import numpy as np

from variorum.errors import InputError
from variorum.models.trees.constraints import Limits, offenders
from variorum.models.trees.relations import clades
from variorum.models.trees.tree import NO_PARENT, edge_rows, reroot, top_down


def prune(parents: np.ndarray, num_witnesses: int, *, rooted: bool) -> np.ndarray:
    """Drop lost nodes that lead to no witness or only pass the text on; an unrooted tree is centred."""
    if not rooted:
        parents = reroot(parents, 0)
    order = top_down(parents)
    branches = np.zeros(len(parents) + 1, int)
    for node in reversed(order):
        branches[parents[node]] += node < num_witnesses or branches[node] > 0
    kept = (np.arange(len(parents)) < num_witnesses) | (branches[:-1] > 1)
    number = np.cumsum(kept) - 1
    nearest_kept = np.full(len(parents) + 1, NO_PARENT)
    for node in order:
        nearest_kept[node] = number[node] if kept[node] else nearest_kept[parents[node]]
    pruned = nearest_kept[parents[kept]]
    return pruned if rooted else reroot(pruned, centroid(pruned, num_witnesses))


def centroid(parents: np.ndarray, num_witnesses: int) -> int:
    """The lowest node that has more than half of the witnesses at or below it."""
    sizes = [clade.bit_count() for clade in clades(parents, num_witnesses)]
    return min((size, node) for node, size in enumerate(sizes) if 2 * size > num_witnesses)[1]


def lower_to_leaves(parents: np.ndarray, witnesses: list[int]) -> np.ndarray:
    """Put a lost node in the place of each of `witnesses`, and make the witness its copy."""
    stand_in = np.append(np.arange(len(parents)), NO_PARENT)
    stand_in[witnesses] = len(parents) + np.arange(len(witnesses))
    lowered = stand_in[np.concatenate([parents, parents[witnesses]])]
    lowered[witnesses] = stand_in[witnesses]
    return lowered


def bifurcate(parents: np.ndarray, num_witnesses: int) -> tuple[np.ndarray, np.ndarray]:
    """SEMPHY's form of a rooted tree: every witness a leaf, and every lost node with two copies.

    Also returns, for each node, the old node whose edge is now its own, or -1 for an added edge.
    """
    inner = [node for node in np.unique(parents).tolist() if 0 <= node < num_witnesses]
    result = lower_to_leaves(parents, inner).tolist()
    children: dict[int, list[int]] = {}
    for parent, child in edge_rows(np.array(result)).tolist():
        children.setdefault(parent, []).append(child)
    for parent, copies in children.items():
        while len(copies) > 2:
            result[copies[0]] = result[copies[1]] = len(result)
            copies = [*copies[2:], len(result)]
            result.append(parent)
    origins = np.full(len(result), -1)
    origins[: len(parents) + len(inner)] = [*range(len(parents)), *inner]
    origins[inner] = -1
    return np.array(result), origins


def enforce_limits(parents: np.ndarray, num_witnesses: int, limits: Limits | None) -> np.ndarray:
    """A pruned tree like this one that keeps to the limits: offending ancestors become lost ones' copies."""
    if limits is None:
        return parents
    roots = np.flatnonzero(limits.may_be_root).tolist()
    root = roots[0] if len(roots) == 1 else None
    if root is not None:
        parents = prune(reroot(parents, root), num_witnesses, rooted=True)
    for _ in range(2 * num_witnesses):
        if limits.admit(parents, num_witnesses):
            return parents
        parents = lower_to_leaves(
            parents, [x for x in offenders(parents, num_witnesses, limits) if x != root]
        )
        for exemplar, copy in limits.required_edges(num_witnesses):
            if clades(parents, num_witnesses)[copy] >> exemplar & 1:
                parents = lower_to_leaves(parents, [copy])
            parents = np.where(np.arange(len(parents)) == copy, exemplar, parents)
        parents = prune(parents, num_witnesses, rooted=True)
        if root is not None:
            parents = _away_from_root(parents, num_witnesses, limits)
    raise InputError(
        "No stemma was found that fits the dates, the root and the required and forbidden edges."
    )


def _away_from_root(parents: np.ndarray, num_witnesses: int, limits: Limits) -> np.ndarray:
    """A fixed root cannot be lowered, so its forbidden copies get another exemplar."""
    root, *others = top_down(parents)
    barred = [x for x in others if x < num_witnesses and parents[x] == root and not limits.allowed[root, x]]
    if not barred:
        return parents
    required = {copy for _, copy in limits.required_edges(num_witnesses)}
    free = [node for node in others if parents[node] == root and node not in required]
    copy, parents = barred[0], parents.copy()
    if len(free) > 1:
        parents[free] = len(parents)
        return np.append(parents, root)
    if any(parents[node] == copy and node not in required for node in others):
        return prune(lower_to_leaves(parents, [copy]), num_witnesses, rooted=True)
    below = clades(parents, num_witnesses)
    outside = [node for node in others if not below[node] & below[copy]]
    if movable := [node for node in outside if node not in required]:
        parents = np.append(parents, parents[movable[0]])
        parents[[copy, movable[0]]] = len(parents) - 1
    elif able := [node for node in outside if limits.allowed[node, copy]]:
        parents[copy] = able[0]
    return parents
