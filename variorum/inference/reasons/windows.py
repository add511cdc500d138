"""Sums over ranges of tokens."""

import numpy as np


def range_sums(values: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    running = np.zeros(len(values) + 1)
    np.cumsum(values, out=running[1:])
    return (running[stop] - running[start]).astype(np.float32)


def window(documents: np.ndarray, radius: int, tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The range of tokens within `radius` of each of `tokens`, in the same document."""
    bounds = np.searchsorted(documents, np.arange(documents.max(initial=0) + 2, dtype=documents.dtype))
    own = documents[tokens]
    return np.maximum(tokens - radius, bounds[own]), np.minimum(tokens + radius + 1, bounds[own + 1])
