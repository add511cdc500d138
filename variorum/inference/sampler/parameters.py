"""The move on the copy model's parameters: a Metropolis step along each of a few directions."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.flatten_util import ravel_pytree
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float

from variorum.inference.sampler.cache import Cache, TransitionModels, forks_top_down, refresh_all
from variorum.inference.sampler.corrections import edge_effects
from variorum.inference.sampler.state import EdgePrior, Problem, State
from variorum.models.copying.interface import CopyModel
from variorum.models.copying.parameters import Values, constrain
from variorum.models.likelihood.transitions import build_transitions
from variorum.models.trees.binary import BinaryTree
from variorum.runtime.loops import at, put

# About the best rate for this walk, on a normal posterior and on one with a flat tail.
_ACCEPTANCE = 0.4
_DRAWS_PER_COORDINATE = 15
# A parameter that the data leave vaguer than this has a curved posterior, in which straight axes do harm.
_WIDEST_SPREAD = 0.4


class Evaluation(NamedTuple):
    """The model on the tree at one value of the parameters."""

    transition_models: TransitionModels
    cache: Cache
    log_likelihood: Float[Array, ""]


class _Walk(NamedTuple):
    """The random walk between two proposals.

    Attributes:
        position: The unconstrained parameters in a row, then the log of a factor on all edges' rates.
        latest: The last proposal's, whether or not it was accepted.
    """

    position: Float[Array, " coordinate"]
    log_density: Float[Array, ""]
    latest: Evaluation
    accepted: Bool[Array, " direction"]


def directions(model: CopyModel, point: Values) -> Float[np.ndarray, "direction coordinate"]:
    """One for each parameter, between two of zeros, which evaluate the state before and after the moves."""
    is_alpha = [name == "alpha" for name, value in sorted(point.items()) for _ in range(value.size)]
    stay, moves = np.zeros(len(is_alpha) + 1), list(np.eye(len(is_alpha) + 1)[:-1])
    if model.edge_shape is not None and any(is_alpha):
        # The data fix alpha times each edge's rate, so one direction raises alpha and lowers all rates.
        moves.append(np.append(is_alpha, -1))
    return np.array([stay, *moves, stay] if moves else [stay])


def learnt_directions(state: State, points: Float[np.ndarray, "chain draw coordinate"]) -> State:
    """Step along the principal axes of draws, so that parameters that trade off move as one.

    Args:
        points: The unconstrained parameters, and then the log of the sum of all edges' rates.
    """
    count = len(state.directions) - 2
    centred = (points - points.mean(axis=1, keepdims=True)).reshape(-1, points.shape[2])[:, :count]
    spreads = centred.std(axis=0)
    if not 1 < count <= len(centred) / _DRAWS_PER_COORDINATE or not (
        0 < spreads.min() <= spreads.max() < _WIDEST_SPREAD
    ):
        return state
    variances, axes = np.linalg.eigh(np.corrcoef(centred.T))
    table, log_sizes = np.array(state.directions), np.array(state.log_step_sizes)
    table[1 : count + 1, :count] = 1.2 * (spreads[:, None] * axes * np.sqrt(variances.clip(0.002))).T
    log_sizes[1 : count + 1] = 0
    return state._replace(directions=table, log_step_sizes=log_sizes)  # type: ignore[arg-type]


def _transition_models(problem: Problem, model: CopyModel) -> TransitionModels:
    tempered = (block._replace(counts=block.counts * problem.power) for block in problem.blocks)
    return tuple(build_transitions(model, block) for block in tempered)


def transition_shapes(problem: Problem, state: State) -> TransitionModels:
    return jax.eval_shape(lambda: _transition_models(problem, constrain(problem.model, state.point)[0]))


def move_parameters(
    uniforms: Float[Array, "direction 2"], state: State, problem: Problem, adaptation: ArrayLike, cache: Cache
) -> tuple[State, Evaluation, Float[Array, ""]]:
    """Propose θ' = θ + direction · step size · U(1, 2), and accept with chance min(1, π(θ') / π(θ)).

        π(θ) = likelihood^power · prior(parameters) · Π_{edges} prior(rate) · factor

    The factor on all rates stands there once for each edge that is not contracted, as the Jacobian.
    A direction is kept until a step along it is refused, and then reversed (Gustafson 1998, "A guided walk
    Metropolis algorithm"). That gives twice the effective draws of steps to either side at random.

    Args:
        uniforms: For each direction, one for the proposal and one for its acceptance.
        adaptation: Each log step size changes by this times (accepted - 0.4).
        cache: Only its leaves are read.

    Returns:
        The new state, the model evaluated there, and the share of the proposals that were accepted.
    """
    flat, unflatten = ravel_pytree(state.point)
    table = jnp.asarray(state.directions)
    steps = table * (jnp.exp(state.log_step_sizes) * (1 + uniforms[: len(table), 0]))[:, None]
    order = forks_top_down(state.tree)
    is_copying = state.tree.has_edge & (state.tree.rates > 0)

    def tree_at(position: Array) -> BinaryTree:
        return state.tree._replace(rates=state.tree.rates * jnp.exp(position[-1]))

    def move(index: Array, walk: _Walk) -> _Walk:
        proposal = walk.position + at(steps, index)
        model, log_prior = constrain(problem.model, unflatten(proposal[:-1]))
        tree, transition_models = tree_at(proposal), _transition_models(problem, model)
        cache, log_likelihood = refresh_all(transition_models, walk.latest.cache, tree, order)
        log_likelihood += edge_effects(problem, transition_models, tree)
        rates_prior = EdgePrior.of(problem, model, tree).log_densities(tree.rates) + proposal[-1]
        log_density = log_likelihood + log_prior + jnp.where(is_copying, rates_prior, 0).sum()
        accepted = (jnp.log(uniforms[index, 1]) < log_density - walk.log_density) | (index == 0)
        return _Walk(
            jnp.where(accepted, proposal, walk.position),
            jnp.where(accepted, log_density, walk.log_density),
            Evaluation(transition_models, cache, log_likelihood),
            put(walk.accepted, index, accepted),
        )

    blank = Evaluation(jax.tree.map(jnp.zeros_like, transition_shapes(problem, state)), cache, jnp.zeros(()))
    start = _Walk(jnp.append(flat, 0.0), jnp.zeros(()), blank, jnp.zeros(len(table), bool))
    end = lax.fori_loop(0, len(table), move, start)
    moved = State(
        tree_at(end.position),
        unflatten(end.position[:-1]),
        jnp.where(end.accepted[:, None], table, -table),
        (state.log_step_sizes + adaptation * (end.accepted - _ACCEPTANCE)).clip(-8, 1),
    )
    return moved, end.latest, end.accepted[1:-1].sum() / max(len(table) - 2, 1)
