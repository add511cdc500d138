"""RHM (Roos, Heikkilä and Myllymäki): parsimony in which a change costs its compressed length.

The tree is bifurcating with the survivors as leaves. The text is cut into segments, and in each
segment an inner node takes one of the surviving versions. As in the authors' program, letter case
is ignored, an exact copy is free, and a segment without any text is missing.
"""

import zlib
from functools import partial, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from variorum.errors import InputError, check_limit
from variorum.models.likelihood.patterns import round_up
from variorum.runtime.compiling import compiled
from variorum.runtime.loops import bounded_while
from variorum.texts.collation import Collation
from variorum.texts.stemma import Stemma, lost_names

_MAX_COSTS = 100_000_000


class Segments(NamedTuple):
    """Costs in bytes. Segments come last, so that the search runs on whole vectors of them.

    Attributes:
        copying: The cost of the first version as a copy of the second.
        leaves: The cost of each witness as a copy of each version; 0 where it has no text.
    """

    copying: Int[np.ndarray, "version version segment"]
    leaves: Int[np.ndarray, "witness version segment"]


def rhm(collation: Collation, seed: int = 0, *, steps: int = 25_000, segment_length: int = 10) -> Stemma:
    """Search for the cheapest tree by simulated annealing, and return it unrooted.

    The seed also shifts the cuts between segments. Where they fall is arbitrary and can move the
    score by several points, so a mean over seeds should not rest on one choice.
    """
    if collation.symbolic:
        raise InputError("RHM compresses the words of the text, and this collation has only symbols.")
    if collation.num_witnesses < 3:
        raise InputError("RHM needs at least three witnesses.")
    rng = np.random.default_rng(seed)
    segments = segment_costs(collation, segment_length, shift=int(rng.integers(segment_length)))
    parents, _ = anneal(segments, steps, rng)
    spare = lost_names(collation.witnesses)
    names = [*collation.witnesses, *(next(spare) for _ in range(collation.num_witnesses - 1))]
    root = parents.index(len(parents))
    edges = [(parent, node) for node, parent in enumerate(parents) if root not in (parent, node)]
    left, right = (node for node, parent in enumerate(parents) if parent == root)
    return Stemma.from_edges(
        [(names[one], names[other]) for one, other in [*edges, (left, right)]],
        lost=names[collation.num_witnesses :],
        nodes=collation.witnesses,
        rooted=False,
    )


def _compressed_length(text: bytes) -> int:
    # A small hash table is enough for a few words, and is several times quicker to set up.
    compressor = zlib.compressobj(wbits=-12, memLevel=3)
    return len(compressor.compress(text)) + len(compressor.flush())


def _cost_of_copies(exemplar: bytes, copies: list[bytes]) -> list[int]:
    alone = _compressed_length(exemplar)
    return [0 if copy == exemplar else max(_compressed_length(exemplar + copy) - alone, 1) for copy in copies]


def segment_costs(collation: Collation, segment_length: int = 10, shift: int = 0) -> Segments:
    """The costs of all segments that vary, padded to a few shapes so that replicates compile once."""
    words = [
        [(*readings, "")[state] for state in states]
        for readings, states in zip(collation.readings, collation.states.T.tolist(), strict=True)
    ]
    varying = []
    for start in range(-shift, collation.num_units, segment_length):
        cells = zip(*words[max(start, 0) : start + segment_length], strict=True)
        texts = ["".join(f"{word} " for word in witness if word).lower().encode() for witness in cells]
        versions = [text for text in dict.fromkeys(texts) if text]
        if len(versions) > 1:
            varying.append((versions, [versions.index(text) if text else -1 for text in texts]))

    width = round_up(max((len(versions) for versions, _ in varying), default=1), 4)
    count = round_up(len(varying), 32)
    check_limit(width * count * (width + 4 * collation.num_witnesses), _MAX_COSTS, "costs for RHM to hold")
    copying = np.zeros((width, width, count), np.int32)
    leaves = np.zeros((collation.num_witnesses, width, count), np.int32)
    for segment, (versions, held) in enumerate(varying):
        costs = np.array([_cost_of_copies(exemplar, versions) for exemplar in versions]).T
        # Repeating a version changes no minimum.
        padded = np.arange(width) % len(costs)
        copying[:, :, segment] = costs[np.ix_(padded, padded)]
        leaves[:, :, segment] = np.vstack([costs[:, padded], np.zeros(width)])[held]
    worst_total = leaves.sum(axis=0).max() + copying.max()
    dtype = np.int16 if worst_total <= np.iinfo(np.int16).max else np.int32
    return Segments(copying.astype(dtype), leaves.astype(dtype))


class _Tree(NamedTuple):
    """Leaves come first. The last node stands above the root, which is its first child.

    Each node has two rows of messages, so that a rejected move is undone by forgetting `rows`.
    """

    parents: Int[Array, " node"]
    children: Int[Array, "node 2"]
    rows: Int[Array, " node"]


def anneal(segments: Segments, steps: int, rng: np.random.Generator) -> tuple[list[int], int]:
    """The cheapest tree met in `steps` moves, as each node's parent, and its cost.

    A move prunes a subtree and regrafts it. The temperature falls quadratically from 5 bytes to 0.
    The root's parent is the number of nodes.
    """
    num_leaves = len(segments.leaves)
    top = 2 * num_leaves - 1
    size = round_up(top + 1, 32)
    parents, children = np.full(size, size - 1, np.int32), np.zeros((size, 2), np.int32)
    messages = np.zeros((2 * size, *segments.leaves.shape[1:]), segments.leaves.dtype)
    messages[: 2 * num_leaves : 2] = segments.leaves
    loose = list(range(num_leaves))
    for node in range(num_leaves, top):
        pair = [loose.pop(rng.integers(len(loose))) for _ in range(2)]
        parents[pair], children[node] = node, pair
        below = messages[2 * pair[0]] + messages[2 * pair[1]]
        messages[2 * node] = (segments.copying + below[:, None]).min(axis=0)
        loose.append(node)
    children[-1] = top - 1, -1

    first = rng.integers(top, size=steps)
    moves = np.column_stack([first, (first + rng.integers(1, top, size=steps)) % top]).astype(np.int32)
    allowances = (5 * np.linspace(1, 0, steps) ** 2 * rng.exponential(size=steps)).astype(np.int32)
    tree = _Tree(*map(jnp.asarray, (parents, children, np.arange(0, 2 * size, 2, dtype=np.int32))))
    best, cost = _search(segments.copying, messages, tree, moves, allowances)
    return np.minimum(np.asarray(best)[:top], top).tolist(), int(cost)


def _at(array: Array, index: Array | int) -> Array:
    return jax.lax.dynamic_index_in_dim(array, index, keepdims=False, allow_negative_indices=False)


def _below(messages: Array, tree: _Tree, node: Array) -> Int[Array, "version segment"]:
    """The least cost of everything under a node, for each version that it might hold."""
    left, right = _at(tree.children, node)
    return _at(messages, _at(tree.rows, left)) + _at(messages, _at(tree.rows, right))


def _total(messages: Array, tree: _Tree) -> Array:
    return reduce(jnp.minimum, _below(messages, tree, tree.children[-1, 0])).sum(dtype=jnp.int32)


def _lineage(parents: Array, node: Array) -> Array:
    """A mask of a node and its ancestors."""
    nodes = jnp.arange(len(parents))
    return bounded_while(
        lambda walk: walk[0] != len(parents) - 1,
        lambda walk: (_at(parents, walk[0]), walk[1] | (nodes == walk[0])),
        (node, nodes == len(parents) - 1),
        len(parents),
    )[1]


def _regraft(tree: _Tree, pruned: Array, target: Array) -> _Tree:
    """Move `pruned` with its parent, the joint, to the edge above `target`."""
    nodes = jnp.arange(len(tree.parents))
    joint = _at(tree.parents, pruned)
    sibling = _at(tree.children, joint).sum() - pruned
    target = jnp.where(target == joint, sibling, target)
    parents = jnp.where(nodes == sibling, _at(tree.parents, joint), tree.parents)
    parents = jnp.where(nodes == target, joint, jnp.where(nodes == joint, _at(parents, target), parents))
    children = jnp.where(tree.children == joint, sibling, tree.children)
    children = jnp.where(children == target, joint, children)
    children = jnp.where((nodes == joint)[:, None], jnp.stack([pruned, target]), children)
    return _Tree(parents, children, tree.rows)


def _refresh(copying: Array, messages: Array, tree: _Tree, left: Array, joint: Array) -> tuple[Array, _Tree]:
    """Sankoff's recursion along the two changed paths: up from the node that `joint` left, and from it."""
    above_joint = _lineage(tree.parents, joint)
    top = len(tree.parents) - 1

    def update(walk: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        node, messages, rows = walk
        below = _below(messages, tree._replace(rows=rows), node)
        message = reduce(jnp.minimum, [costs + cost for costs, cost in zip(copying, below, strict=True)])
        row, parent = _at(tree.rows, node) ^ 1, _at(tree.parents, node)
        paths_meet = _at(above_joint, parent) & ~_at(above_joint, node)
        return (
            jnp.where(paths_meet, joint, parent),
            jax.lax.dynamic_update_index_in_dim(messages, message, row, 0, allow_negative_indices=False),
            jnp.where(jnp.arange(len(rows)) == node, row, rows),
        )

    start = jnp.where(_at(above_joint, left), joint, left)
    first = start, messages, tree.rows
    _, messages, rows = bounded_while(lambda walk: walk[0] != top, update, first, len(tree.parents))
    return messages, tree._replace(rows=rows)


@compiled
def _search(
    copying: Array, messages: Array, tree: _Tree, moves: Int[Array, "step 2"], allowances: Int[Array, " step"]
) -> tuple[Array, Array]:
    type State = tuple[Array, _Tree, Array, Array, Array]

    def step(number: Array, state: State) -> State:
        messages, tree, cost, best, best_cost = state
        one, other = _at(moves, number)
        # A subtree cannot be grafted into itself, so the lower node is the one to move.
        nested = _at(_lineage(tree.parents, other), one)
        pruned, target = jnp.where(nested, other, one), jnp.where(nested, one, other)
        joint = _at(tree.parents, pruned)
        moved = _regraft(tree, pruned, target)
        messages, moved = _refresh(copying, messages, moved, _at(tree.parents, joint), joint)
        new_cost = _total(messages, moved)
        accept = new_cost <= cost + _at(allowances, number)
        tree, cost = jax.tree.map(partial(jnp.where, accept), (moved, new_cost), (tree, cost))
        return (
            messages,
            tree,
            cost,
            jnp.where(cost < best_cost, tree.parents, best),
            jnp.minimum(cost, best_cost),
        )

    cost = _total(messages, tree)
    return jax.lax.fori_loop(0, len(moves), step, (messages, tree, cost, tree.parents, cost))[3:]
