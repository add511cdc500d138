"""The gradient M-step: estimating a copy model's parameters on a fixed tree."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array


def ascend[T](
    value_and_gradient: Callable[[T], tuple[Array, T]], start: T, num_steps: int, step_size: float = 0.2
) -> T:
    """Adam with a step that shrinks to nothing. Returns the best point visited, so it never loses ground."""
    import optax

    optimiser = optax.adam(optax.cosine_decay_schedule(step_size, num_steps), b1=0.5, b2=0.9)

    def step(_: Array, carry: tuple) -> tuple:
        point, state, best, record = carry
        value, gradient = value_and_gradient(point)
        best = jax.tree.map(lambda new, old: jnp.where(value > record, new, old), point, best)
        updates, state = optimiser.update(jax.tree.map(jnp.negative, gradient), state)
        return optax.apply_updates(point, updates), state, best, jnp.fmax(value, record)

    return lax.fori_loop(0, num_steps, step, (start, optimiser.init(start), start, -jnp.inf))[2]  # type: ignore[arg-type]
