"""Operations that take NumPy's arrays or JAX's, so that one piece of code serves both."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse


def array_module(*arrays: Any) -> Any:
    return jnp if any(isinstance(array, jax.Array) for array in jax.tree.leaves(arrays)) else np


def row_sums(values: Any) -> Any:
    """Along the last axis. If that is short, NumPy's own sum takes ten times as long."""
    if array_module(values) is jnp:
        return values.sum(-1)
    return values @ np.ones(values.shape[-1], values.dtype)


def add_up(values: Any, groups: Any, count: int) -> Any:
    """The sum of the rows of `values` in each of `count` groups."""
    if array_module(values, groups) is jnp:
        return jax.ops.segment_sum(values, groups, count)
    size = len(groups)
    members = sparse.coo_array((np.ones(size, values.dtype), (groups, np.arange(size))), (count, size))
    return (members @ values.reshape(size, math.prod(values.shape[1:]))).reshape(count, *values.shape[1:])


def set_rows(array: Any, rows: Any, values: Any) -> Any:
    """A NumPy `array` is changed in place."""
    if array_module(array) is jnp:
        return array.at[rows].set(values)
    array[rows] = values
    return array


def scan[Carry](
    step: Callable[[Carry, tuple], tuple[Carry, tuple]], carry: Carry, inputs: tuple, *, reverse: bool = False
) -> tuple[Carry, tuple]:
    """`jax.lax.scan`, from one flat tuple of arrays to another."""
    if array_module(carry, inputs) is jnp:
        return jax.lax.scan(step, carry, inputs, reverse=reverse)
    turns, stacks = list(enumerate(zip(*inputs, strict=True))), None
    for index, items in reversed(turns) if reverse else turns:
        carry, outputs = step(carry, items)
        stacks = stacks or tuple(np.empty((len(turns), *output.shape), output.dtype) for output in outputs)
        for stack, output in zip(stacks, outputs, strict=True):
            stack[index] = output
    return carry, stacks or ()
