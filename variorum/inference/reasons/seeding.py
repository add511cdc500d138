"""Starting topics, from clusters of passages.

Random starts leave some topics merged and others split, which variational updates cannot undo.
"""

import numpy as np
from jaxtyping import Float
from scipy import sparse
from scipy.sparse.linalg import svds
from threadpoolctl import threadpool_limits

from variorum.models.reasons.text import UNLABELLED, Text

TOKENS_PER_TOPIC = 15_000
NUM_CLUSTERING_STEPS = 8


# On matrices this narrow, BLAS threads only wait for each other.
@threadpool_limits.wrap(1)
def seed_topics(text: Text, rng: np.random.Generator, window: int | None) -> Float[np.ndarray, "word topic"]:
    """Word counts for each topic, from windows of `window` tokens or else from whole documents."""
    share = TOKENS_PER_TOPIC * text.num_topics / text.lengths.sum()
    chosen = (rng.random(text.num_documents) < share)[text.documents[:, 0]]
    sample = text.take(np.flatnonzero(chosen) if chosen.any() else slice(TOKENS_PER_TOPIC))
    words = sample.words[sample.present]
    group = _passages(np.repeat(sample.documents[:, 0], sample.lengths), window, rng)
    bags = sparse.csr_array(
        (np.ones(len(words), np.float32), (group, words)), (group[-1] + 1, text.num_words)
    )

    anchored = (bags @ text.anchors.T > 0).astype(np.float32)
    if sample.labels is not None:
        labels = sample.labels[sample.present]
        anchored[group[labels != UNLABELLED], labels[labels != UNLABELLED]] = 1
    points = _embed(bags, text.num_topics, rng)
    centres = _spread(points, unit(anchored.T @ points), text.num_topics, rng)
    # SciPy's k-means can neither hold the anchored centres still nor spread the others round them.
    for _ in range(NUM_CLUSTERING_STEPS):
        members = np.eye(text.num_topics, dtype=np.float32)[(points @ centres.T).argmax(1)]
        centres[len(text.anchors) :] = unit(members.T @ points)[len(text.anchors) :]
    members[:, : len(text.anchors)] = anchored
    counts = bags.T @ (members + 0.1 / text.num_topics)
    return counts * np.float32(text.lengths.sum() / counts.sum())


def _passages(documents: np.ndarray, window: int | None, rng: np.random.Generator) -> np.ndarray:
    """Each token's passage. None spans two documents, and a document under two windows long is one."""
    begins = np.diff(documents, prepend=documents[0]) != 0
    if window is not None:
        is_long = np.bincount(documents)[documents] >= 2 * window
        cuts = slice(1 + rng.integers(window), None, window)
        begins[cuts] |= is_long[cuts]
    return np.cumsum(begins)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)


def _embed(bags: sparse.csr_array, rank: int, rng: np.random.Generator) -> np.ndarray:
    """Each passage as a unit vector in the leading subspace of the weighted counts."""
    weighted = bags.sqrt()
    weighted.data *= ((weighted.sum(0) + 10) ** -0.5)[weighted.indices]
    weighted = sparse.diags_array((weighted.power(2).sum(1) + 1e-6) ** -0.5) @ weighted
    vectors, values = leading_directions(weighted, rank, rng, tolerance=0.1)
    return unit(vectors * values)


def leading_directions(
    matrix: sparse.csr_array, rank: int, rng: np.random.Generator, *, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """The first left singular vectors, and their singular values."""
    if rank >= min(matrix.shape):  # The subspace is the whole space, which ARPACK refuses.
        return np.linalg.svd(matrix.toarray(), full_matrices=False)[:2]
    start = rng.standard_normal(min(matrix.shape), np.float32)
    return svds(matrix, rank, tol=tolerance, v0=start, return_singular_vectors="u")[:2]


def _spread(points: np.ndarray, given: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Greedy k-means++ after the `given` centres."""
    centres = list(given)
    nearest = (points @ given.T).max(1, initial=0)
    while len(centres) < count:
        distance = np.maximum(1 - nearest, 1e-3).astype(float) ** 2
        candidates = points[rng.choice(len(points), 12, p=distance / distance.sum())]
        outcomes = np.maximum(nearest, candidates @ points.T)
        best = outcomes.sum(1).argmax()
        centres.append(candidates[best])
        nearest = outcomes[best]
    return np.array(centres)
