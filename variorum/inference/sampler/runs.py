"""Many steps of a chain as one compiled loop."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from variorum.inference.sampler.cache import Cache, Scratch
from variorum.inference.sampler.chain import step_in_workspace, workspace
from variorum.inference.sampler.state import Draw, Problem, State
from variorum.models.copying.parameters import priors
from variorum.runtime.compiling import compiled
from variorum.runtime.loops import put


class Stretch(NamedTuple):
    """`num_draws * thinning` steps, with or without regrafts, of which every `thinning`th is kept."""

    num_draws: int
    thinning: int = 1
    adaptation: float = 0.0
    regrafts: bool = True


MOST_DRAWS_PER_RUN = 25


class _Run(NamedTuple):
    state: State
    draws: Draw
    arrays: tuple[Cache, Scratch]


def _run(seed: Array, state: State, problem: Problem, stretch: Stretch) -> tuple[State, Draw]:
    """The draws are padded to `MOST_DRAWS_PER_RUN`, so that all stretches share compiled code."""
    rng_key, (num_draws, thinning, adaptation, regrafts) = jax.random.key(seed), stretch

    def advance(index: Array, now: _Run) -> _Run:
        step_key = jax.random.fold_in(rng_key, index)
        state, draw, arrays = step_in_workspace(
            step_key, now.state, problem, adaptation, regrafts, now.arrays
        )
        row = lax.div(index, thinning)
        return _Run(state, jax.tree.map(lambda kept, new: put(kept, row, new), now.draws, draw), arrays)

    values = {name: jnp.zeros(prior.shape()) for name, prior in priors(problem.model).items()}
    draw = Draw(state.tree.parents, state.tree.rates, values, *[jnp.zeros(())] * 4)
    blank = jax.tree.map(lambda x: jnp.zeros((MOST_DRAWS_PER_RUN, *x.shape), x.dtype), draw)
    end = lax.fori_loop(0, num_draws * thinning, advance, _Run(state, blank, workspace(problem, state)))
    return end.state, end.draws


run = compiled(_run, short_sums=True)


@compiled
def run_vectorised(seeds: Array, states: State, problem: Problem, stretch: Stretch) -> tuple[State, Draw]:
    return jax.vmap(lambda seed, state: _run(seed, state, problem, stretch))(seeds, states)
