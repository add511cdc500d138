"""The gradient M-step: estimating a copy model's parameters on a fixed tree."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array


class _Ascent(NamedTuple):
    point: Any
    optimiser_state: Any
    best: Any
    best_value: Array | float


def ascend[T](
    value_and_gradient: Callable[[T], tuple[Array, T]], start: T, num_steps: int, step_size: float = 0.2
) -> T:
    """Adam with a step that shrinks to nothing. Returns the best point visited, so it never loses ground."""
    import optax

    optimiser = optax.adam(optax.cosine_decay_schedule(step_size, num_steps), b1=0.5, b2=0.9)

    def step(_: Array, now: _Ascent) -> _Ascent:
        value, gradient = value_and_gradient(now.point)
        best = jax.tree.map(lambda new, old: jnp.where(value > now.best_value, new, old), now.point, now.best)
        updates, state = optimiser.update(jax.tree.map(jnp.negative, gradient), now.optimiser_state)
        return _Ascent(optax.apply_updates(now.point, updates), state, best, jnp.fmax(value, now.best_value))

    return lax.fori_loop(0, num_steps, step, _Ascent(start, optimiser.init(start), start, -jnp.inf)).best  # type: ignore[arg-type]
