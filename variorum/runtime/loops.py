"""Array helpers that keep a loop over a tree fast, and finite.

The loops take thousands of turns on short rows. On a CPU, XLA can compile such a loop into one native
function; otherwise it hands every operation to a thread pool, which takes twice as long or more.
It does so only if no two operations on large arrays could run at once, so they are put in a row:
`map_in_turn` orders the blocks, and within one, `after=` names a non-negative array to wait for.
To see which loops it gave up on, set `TF_CPP_MIN_LOG_LEVEL=0 TF_CPP_VMODULE=thunk_emitter=3`.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array


def at(array: Array, index: Array | int, *, after: Array | None = None) -> Array:
    """`array[index]` for an index that is not negative."""
    index = _waiting(index, after)
    return lax.dynamic_index_in_dim(array, index, 0, keepdims=False, allow_negative_indices=False)


def put(array: Array, index: Array | int, value: Array | float, *, after: Array | None = None) -> Array:
    """`array.at[index].set(value)` without the bounds checks, which cost more than a small update."""
    value = jnp.broadcast_to(jnp.asarray(value, array.dtype), array.shape[1:])
    index = _waiting(index, after)
    return lax.dynamic_update_index_in_dim(array, value, index, 0, allow_negative_indices=False)


def computed_once[**P](function: Callable[P, Array]) -> Callable[P, Array]:
    """Keep the function's result in memory. Fused into its consumers, it would stop them being vectorised."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> Array:
        return lax.optimization_barrier(function(*args, **kwargs))

    return call


fetch = computed_once(at)
"""`at`, for a row that is used several times."""


def map_in_turn[T](function: Callable[..., T], index: Array, *sequences: Sequence[Any]) -> tuple[T, ...]:
    """`function(index, *items)` for the sequences' items side by side, each call waiting for the one before.

    A call's first large operation must use `index`, and the last array that it returns must be its last
    result, and not negative.
    """
    results: list[T] = []
    for items in zip(*sequences, strict=True):
        earlier = jax.tree.leaves(results)[-1] if results else None
        results.append(function(_waiting(index, earlier), *items))
    return tuple(results)


def _waiting(index: Array | int, earlier: Array | None) -> Array | int:
    """The same index, which the compiler cannot know until it has computed the non-negative `earlier`."""
    if earlier is None:
        return index
    never = lax.optimization_barrier(earlier)[(0,) * earlier.ndim] < -1
    return lax.optimization_barrier(index + never)


def bounded_while[T](goes_on: Callable[[T], Array], step: Callable[[T], T], start: T, most: int) -> T:
    """`lax.while_loop` that takes at most `most` turns. Nothing can interrupt a compiled loop that hangs."""

    def turn(carry: tuple[Array, T]) -> tuple[Array, T]:
        turns, value = carry
        return turns + 1, step(value)

    def continues(carry: tuple[Array, T]) -> Array:
        turns, value = carry
        return (turns < most) & goes_on(value)

    _, end = lax.while_loop(continues, turn, (jnp.int32(0), start))
    return end


class _Link(NamedTuple):
    position: Array
    value: Any


def fold_chain[T](
    function: Callable[[Array, T], T], successor: Callable[[Array], Array], first: Array, start: T, most: int
) -> T:
    """`value = function(index, value)` for `first`, its successor and so on, until an index is negative.

    The chain has at most `most` links.
    """

    def advance(link: _Link) -> _Link:
        return _Link(successor(link.position), function(link.position, link.value))

    return bounded_while(lambda link: link.position >= 0, advance, _Link(first, start), most).value


def in_one_piece(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call it, and ask for one native function even though it is longer than XLA would try by itself."""
    if jax.default_backend() != "cpu":
        return function(*arguments)
    return set_xla_metadata(jax.jit(function)(*arguments), inlineable="false", xla_cpu_small_call="true")
