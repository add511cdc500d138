"""Sums over ranges of tokens."""

import numpy as np
from scipy import sparse


def range_sums(values: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """Along the first axis."""
    running = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values, axis=0, out=running[1:])
    return (running[stop] - running[start]).astype(np.float32)


def range_matrix(start: np.ndarray, stop: np.ndarray, width: int) -> sparse.csr_array:
    """A row for each range, with ones inside it."""
    sizes = stop - start
    columns, bounds = np.repeat(start, sizes) + ranks_within(sizes), np.append(0, np.cumsum(sizes))
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, bounds), (len(sizes), width))


def window(documents: np.ndarray, radius: int) -> tuple[np.ndarray, np.ndarray]:
    """The range of tokens within `radius` of each, in the same document."""
    bounds = np.searchsorted(documents, np.arange(documents.max(initial=0) + 2, dtype=documents.dtype))
    tokens = np.arange(len(documents))
    return np.maximum(tokens - radius, bounds[documents]), np.minimum(
        tokens + radius + 1, bounds[documents + 1]
    )


def ranks_within(sizes: np.ndarray) -> np.ndarray:
    """0, 1, 2... afresh for each of some consecutive groups."""
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
