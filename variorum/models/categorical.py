"""The draw of an index in proportion to weights, from a uniform number that was made beforehand."""

import jax.numpy as jnp
from jaxtyping import Array, Float, Int


def draw_index(weights: Array, uniform: Array, axis: int = -1) -> Int[Array, "*draw"]:
    """The first index along `axis` at which the running total passes `uniform` times the weights' sum.

    `uniform` has a number in [0, 1) for each draw.
    """
    running, whole = jnp.split(jnp.cumsum(weights, axis), [weights.shape[axis] - 1], axis)
    return (running <= jnp.expand_dims(uniform, axis) * whole).sum(axis, dtype=jnp.int32)


def draw_by_log_weight(log_weights: Float[Array, " index"], uniform: Float[Array, ""]) -> Int[Array, ""]:
    # The margin keeps rounding from reaching the impossible indices at the end.
    return draw_index(jnp.exp(log_weights - log_weights.max()), uniform * (1 - 1e-6))
