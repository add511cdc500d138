"""One chain of the sampler: a public `init` and `step`, and a compiled run of many steps."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.flatten_util import ravel_pytree
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int

from variorum.inference.sampler.cache import (
    Cache,
    Kernels,
    Scratch,
    Setting,
    forks_top_down,
    leaves_only,
    refresh_all,
)
from variorum.inference.sampler.edges import UNIFORMS_PER_EDGE, redraw_edges
from variorum.inference.sampler.regraft import regraft
from variorum.models.copying.interface import CopyModel
from variorum.models.copying.parameters import (
    Values,
    constrain,
    edge_rate_prior,
    parameter_values,
    priors,
    starting_point,
)
from variorum.models.likelihood.messages import build_kernel
from variorum.models.likelihood.patterns import Block, Patterns, node_capacity
from variorum.models.trees.binary import BinaryTree, expand
from variorum.models.trees.constraints import Limits
from variorum.runtime.compiling import compiled
from variorum.runtime.loops import at, in_one_piece, put

_ACCEPTANCE = 0.44
_starting_point = compiled(starting_point)


class Problem(NamedTuple):
    """All that stays fixed during sampling."""

    model: CopyModel
    blocks: tuple[Block, ...]
    limits: Limits | None
    log_odds: Float[Array, ""]
    power: Float[Array, ""]

    @property
    def rooted(self) -> bool:
        return self.limits is not None or not self.model.symmetric


class State(NamedTuple):
    """Attributes:
    point: The model's estimated parameters in unconstrained space.
    log_strides: The size of the random walk along each direction in parameter space.
    """

    tree: BinaryTree
    point: Values
    log_strides: Float[Array, " direction"]


class Draw(NamedTuple):
    """What a step records. `binary.contract` turns `parents` and `rates` into a stemma."""

    parents: Int[Array, " node"]
    rates: Float[Array, " node"]
    values: Values
    alpha: Float[Array, ""]
    log_likelihood: Float[Array, ""]


def prepare(
    patterns: Patterns, model: CopyModel, limits: Limits | None, *, odds: float, power: float
) -> Problem:
    """`patterns` and `limits` need room for `capacity(num_witnesses)` nodes."""
    return jax.device_put(Problem(model, patterns.blocks, limits, np.log(odds), float(power)))  # type: ignore[arg-type]


def capacity(num_witnesses: int) -> int:
    return node_capacity(2 * num_witnesses + 1)


def init(problem: Problem, parents: np.ndarray, num_witnesses: int) -> State:
    """Start from a pruned tree that keeps to the limits."""
    point = jax.device_get(_starting_point(problem.model))
    num_directions = sum(value.size for value in point.values()) + _has_ridge(problem.model)
    tree = expand(parents, num_witnesses, len(problem.blocks[0].evidence))
    return State(tree, point, np.full(num_directions + 2, -1, tree.rates.dtype))  # type: ignore[arg-type]


def _has_ridge(model: CopyModel) -> bool:
    """The data fix alpha times each edge's rate, so one direction raises alpha and lowers all rates."""
    return model.edge_shape is not None and "alpha" in priors(model)


def _kernels(problem: Problem, model: CopyModel) -> Kernels:
    return tuple(build_kernel(model, x._replace(counts=x.counts * problem.power)) for x in problem.blocks)


def _kernel_shapes(problem: Problem, state: State) -> Kernels:
    return jax.eval_shape(lambda: _kernels(problem, constrain(problem.model, state.point)[0]))


def _workspace(problem: Problem, state: State) -> tuple[Cache, Scratch]:
    cache = leaves_only(problem.blocks, len(_kernel_shapes(problem, state)[0].root), state.tree)
    return cache, jax.tree.map(jnp.zeros_like, cache.below)


def _realised_alpha(problem: Problem, kernels: Kernels, tree: BinaryTree) -> Array:
    """The expected changes per word, averaged over the stemma's edges.

    A closed model sees only the variable sites, so all that it can report is its own alpha.
    """
    model = kernels[0].model
    if not model.is_open:
        return jnp.asarray(parameter_values(model).get("alpha", jnp.nan), float)
    is_copying = tree.has_edge & (tree.rates > 0) & (tree.parents != tree.origin)
    changes = words = jnp.zeros(())
    for kernel, block in zip(kernels, problem.blocks, strict=True):
        chances = (jax.vmap(kernel.chance_at)(tree.rates) * is_copying[:, None, None, None]).sum(axis=0)
        # The unseen state hides changes from one unseen reading to another, so the seen ones stand for it.
        seen = kernel.root * block.seen
        weights = seen * kernel.root.sum(axis=1, keepdims=True) / seen.sum(axis=1, keepdims=True)
        changes += (chances * weights * (1 - kernel.target_diagonal) * block.counts).sum()
        words += (block.counts * block.exposure).sum()
    return changes / words / is_copying.sum()


def _walk(
    uniforms: Float[Array, "direction 2"], state: State, problem: Problem, adaptation: ArrayLike, cache: Cache
) -> tuple[State, Cache, Kernels, Array]:
    """A Metropolis step along each direction. The first and last passes only evaluate the present state."""
    flat, unflatten = ravel_pytree(state.point)
    directions = [np.zeros(len(flat) + 1), *np.eye(len(flat) + 1)[:-1]]
    if _has_ridge(problem.model):
        is_alpha = [np.full(value.size, name == "alpha") for name, value in sorted(state.point.items())]
        directions.append(np.append(np.concatenate(is_alpha), -1))
    table = jnp.asarray(np.array(directions + directions[:1] * (len(directions) > 1)))
    order = forks_top_down(state.tree, state.tree.num_witnesses)
    copied = state.tree.has_edge & (state.tree.rates > 0)

    def move(index: Array, carry: tuple) -> tuple:
        place, current, log_strides, _, cache, _ = carry
        proposal = place + table[index] * jnp.exp(log_strides[index]) * (4 * uniforms[index, 0] - 2)
        model, log_prior = constrain(problem.model, unflatten(proposal[:-1]))
        tree = state.tree._replace(rates=state.tree.rates * jnp.exp(proposal[-1]))
        kernels = _kernels(problem, model)
        cache, log_likelihood = refresh_all(kernels, cache, tree, order)
        rates_prior = jnp.where(copied, edge_rate_prior(model)(tree.rates) + proposal[-1], 0).sum()
        density = log_likelihood + log_prior + rates_prior
        accepted = (jnp.log(uniforms[index, 1]) < density - current) | (index == 0)
        log_strides = log_strides.at[index].add(adaptation * (accepted - _ACCEPTANCE)).clip(-8, 1)
        place, current = jnp.where(accepted, proposal, place), jnp.where(accepted, density, current)
        return place, current, log_strides, kernels, cache, log_likelihood

    kernels = jax.tree.map(jnp.zeros_like, _kernel_shapes(problem, state))
    start = (jnp.append(flat, 0.0), jnp.zeros(()), state.log_strides, kernels, cache, jnp.zeros(()))
    place, _, log_strides, kernels, cache, log_likelihood = lax.fori_loop(0, len(table), move, start)
    tree = state.tree._replace(rates=state.tree.rates * jnp.exp(place[-1]))
    return State(tree, unflatten(place[:-1]), log_strides), cache, kernels, log_likelihood


def step(rng_key: Array, state: State, problem: Problem, adaptation: ArrayLike = 0.0) -> tuple[State, Draw]:
    """Update the parameters, record a draw, redraw every edge, and regraft a subtree per two witnesses.

    Args:
        adaptation: How fast the strides adapt. Draws are from the posterior only where it is 0.
    """
    return _step(rng_key, state, problem, adaptation, True, *_workspace(problem, state))[:2]


def _step(
    rng_key: Array,
    state: State,
    problem: Problem,
    adaptation: ArrayLike,
    regrafts: ArrayLike,
    cache: Cache,
    scratch: Scratch,
) -> tuple[State, Draw, Cache, Scratch]:
    # One draw for all moves, since each call of the generator is compiled apart.
    shape = max(len(state.tree.rates), len(state.log_strides)), 6 + UNIFORMS_PER_EDGE
    for_walk, for_grafts, for_edges = jnp.split(jax.random.uniform(rng_key, shape, minval=1e-7), [2, 6], 1)
    state, cache, kernels, log_likelihood = _walk(for_walk, state, problem, adaptation, cache)
    tree, values = state.tree, parameter_values(kernels[0].model)
    draw = Draw(
        tree.parents,
        tree.rates,
        {name: values[name] for name in state.point},
        _realised_alpha(problem, kernels, tree),
        log_likelihood / problem.power,
    )
    setting = Setting(kernels, edge_rate_prior(kernels[0].model), problem.log_odds, problem.limits)

    def move(index: Array, carry: tuple) -> tuple:
        return regraft(at(for_grafts, index), setting, *carry)

    def move_tree(*carry: Any) -> tuple[BinaryTree, Cache, Scratch]:
        num_moves = tree.num_witnesses // 2 * regrafts
        return lax.fori_loop(0, num_moves, move, redraw_edges(for_edges, setting, *carry))

    tree, cache, scratch = in_one_piece(move_tree, tree, cache, scratch)
    return state._replace(tree=tree), draw, cache, scratch


class Stretch(NamedTuple):
    """`num_draws * thinning` steps, with or without regrafts, of which every `thinning`th is kept."""

    num_draws: int
    thinning: int = 1
    adaptation: float = 0.0
    regrafts: bool = True


MOST_DRAWS_PER_RUN = 25


def _run(seed: Array, state: State, problem: Problem, stretch: Stretch) -> tuple[State, Draw]:
    """The draws are padded to `MOST_DRAWS_PER_RUN`, so that all stretches share compiled code."""
    rng_key, (num_draws, thinning, adaptation, regrafts) = jax.random.key(seed), stretch

    def advance(index: Array, carry: tuple) -> tuple:
        state, draws, *workspace = carry
        step_key = jax.random.fold_in(rng_key, index)
        state, draw, *workspace = _step(step_key, state, problem, adaptation, regrafts, *workspace)
        row = lax.div(index, thinning)
        return state, jax.tree.map(lambda kept, new: put(kept, row, new), draws, draw), *workspace

    values = {name: jnp.zeros(prior.shape()) for name, prior in priors(problem.model).items()}
    draw = Draw(state.tree.parents, state.tree.rates, values, jnp.zeros(()), jnp.zeros(()))
    blank = jax.tree.map(lambda x: jnp.zeros((MOST_DRAWS_PER_RUN, *x.shape), x.dtype), draw)
    start = state, blank, *_workspace(problem, state)
    return lax.fori_loop(0, num_draws * thinning, advance, start)[:2]


run = compiled(_run, short_sums=True)


@compiled
def run_vectorised(seeds: Array, states: State, problem: Problem, stretch: Stretch) -> tuple[State, Draw]:
    return jax.vmap(lambda seed, state: _run(seed, state, problem, stretch))(seeds, states)
