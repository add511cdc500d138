"""Array helpers that keep a loop over a tree fast. None of them changes a value.

The loops take thousands of turns on short rows. On a CPU, XLA can compile such a loop into one native
function; otherwise it hands every operation to a thread pool, which takes twice as long or more.
To see which loops it gave up on, set `TF_CPP_MIN_LOG_LEVEL=0 TF_CPP_VMODULE=thunk_emitter=3`.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array


def at(array: Array, index: Array | int) -> Array:
    """`array[index]` for an index that is not negative."""
    return lax.dynamic_index_in_dim(array, index, 0, keepdims=False, allow_negative_indices=False)


def put(array: Array, index: Array | int, value: Array | float) -> Array:
    """`array.at[index].set(value)` without the bounds checks, which cost more than a small update."""
    value = jnp.broadcast_to(jnp.asarray(value, array.dtype), array.shape[1:])
    return lax.dynamic_update_index_in_dim(array, value, index, 0, allow_negative_indices=False)


def stored(array: Array) -> Array:
    """Make the compiler compute this once. Fused into its consumers, it would stop them being vectorised."""
    return lax.optimization_barrier(array)


def after(index: Array, earlier: Sequence[Array]) -> Array:
    """The same index, made to wait for the last of these non-negative arrays.

    A loop becomes one function only if no two of its operations on large arrays could run at once.
    """
    if not earlier:
        return index
    return stored(index + (stored(earlier[-1])[(0,) * earlier[-1].ndim] < -1))


def in_one_piece(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call it, and ask for one native function even though it is longer than XLA would try by itself."""
    if jax.default_backend() != "cpu":
        return function(*arguments)
    return set_xla_metadata(jax.jit(function)(*arguments), inlineable="false", xla_cpu_small_call="true")
