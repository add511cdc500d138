"""How close an estimated stemma is to the true one."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Int
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path

from variorum.errors import InputError
from variorum.texts.stemma import Stemma


def sign_similarity(true: Stemma, estimate: Stemma, *, shared: bool = False) -> float:
    """The average sign similarity in percent (Roos and Zou 2011, eq. 15).

    For every three witnesses i, j, k it asks whether j or k is fewer edges away from i. The stemmata
    earn 1 if they agree, 1/2 if just one of them has a tie, and 0 otherwise. Paths ignore direction
    and may use contamination. Witnesses of `true` that `estimate` lacks count as lost manuscripts.
    With `shared`, so do those of `estimate` that `true` lacks; without it they are an error.

    >>> chain = Stemma.from_edges([("A", "B"), ("B", "C")])
    >>> sign_similarity(chain, chain)
    100.0
    """
    known = set(true.witnesses)
    witnesses = [siglum for siglum in estimate.witnesses if siglum in known]
    if not shared and (unknown := sorted(set(estimate.witnesses) - known)):
        raise InputError(
            f"The estimate has witnesses that the true stemma lacks: {', '.join(unknown)}. "
            "To score the others, give --shared."
        )
    count = len(witnesses)
    if count < 3:
        raise InputError(f"The score compares triples of witnesses, and the stemmata share only {count}.")
    others = ~np.eye(count, dtype=bool)
    true_rows = _path_lengths(true, witnesses, "true stemma")[others].reshape(count, -1)
    estimated_rows = _path_lengths(estimate, witnesses, "estimate")[others].reshape(count, -1)
    penalty = sum(map(_disagreement, true_rows, estimated_rows, strict=True))
    return 100 * (1 - penalty / (count * (count - 1) * (count - 2) / 2))


def _path_lengths(stemma: Stemma, witnesses: Sequence[str], role: str) -> Int[np.ndarray, "witness witness"]:
    position = {name: node for node, name in enumerate(stemma.names)}
    nodes = [position[name] for name in witnesses]
    ends = np.concatenate([stemma.edges, stemma.contamination]).astype(np.int32).T
    graph = csr_array((np.ones(ends.shape[1]), tuple(ends)), shape=(len(position), len(position)))
    lengths = shortest_path(graph, method="D", directed=False, unweighted=True, indices=nodes)[:, nodes]
    if apart := np.flatnonzero(np.isinf(lengths[0])).tolist():
        raise InputError(f"No path joins {witnesses[0]} and {witnesses[apart[0]]} in the {role}.")
    return lengths.astype(int)


def _disagreement(first: Int[np.ndarray, " other"], second: Int[np.ndarray, " other"]) -> float:
    """Pairs that two rankings order in opposite ways, plus half of those that just one of them ties."""
    height, width = first.max() + 1, second.max() + 1
    joint = np.bincount(first * width + second, minlength=height * width).reshape(height, width)
    nearer_in_first = joint.cumsum(axis=0) - joint
    also_farther_in_second = nearer_in_first.sum(axis=1, keepdims=True) - nearer_in_first.cumsum(axis=1)
    opposite = (joint * also_farther_in_second).sum()
    ordered_ties = (joint.sum(axis=0) ** 2).sum() + (joint.sum(axis=1) ** 2).sum() - 2 * (joint**2).sum()
    return float(opposite + ordered_ties / 4)
