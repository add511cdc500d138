"""One chain of the sampler: `start`, or `prepare` and `init`; then `step`, and `stemma`."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import ArrayLike
from jaxtyping import Array

from variorum.inference.sampler.cache import Cache, Scratch, TransitionModels, WorkingTree, leaves_only
from variorum.inference.sampler.corrections import correction
from variorum.inference.sampler.edges import UNIFORMS_PER_EDGE, redraw_edges
from variorum.inference.sampler.parameters import directions, move_parameters, transition_shapes
from variorum.inference.sampler.regraft import UNIFORMS_PER_REGRAFT, regraft
from variorum.inference.sampler.state import Draw, EdgePrior, Problem, Setting, State
from variorum.inference.stemmata.distances import neighbour_joining, site_distances
from variorum.inference.summaries.consensus import split_rates
from variorum.inference.summaries.reliance import recorded_share, tempering_power
from variorum.models.copying.interface import CopyModel
from variorum.models.copying.parameters import parameter_values, starting_point
from variorum.models.copying.scribal import scribal_model
from variorum.models.likelihood.patterns import Patterns, build_patterns, node_capacity
from variorum.models.likelihood.validation import ModelOrPriors, ready
from variorum.models.trees.binary import BinaryTree, contract, expand
from variorum.models.trees.constraints import Constraints, Limits, build_limits
from variorum.models.trees.pruning import enforce_limits, prune
from variorum.models.trees.tree import stemma_of
from variorum.runtime.compiling import compiled
from variorum.runtime.loops import at, in_one_piece
from variorum.texts.collation import Collation
from variorum.texts.sites import Sites
from variorum.texts.sites.coding import Coding, code
from variorum.texts.stemma import Stemma

USUAL_ODDS = 16.0
NO_DATA = 1e-8
"""The power at which the chains sample the prior."""

_starting_point = compiled(starting_point)


def prepare(
    patterns: Patterns,
    model: CopyModel,
    limits: Limits | None,
    *,
    odds: float,
    power: float,
    recorded: float = 1.0,
) -> Problem:
    """`patterns` and `limits` need room for `capacity(num_witnesses)` nodes."""
    numbers = np.log(odds), float(power), float(recorded)
    return jax.device_put(Problem(model, patterns.blocks, limits, *numbers))  # type: ignore[arg-type]


def capacity(num_witnesses: int) -> int:
    return node_capacity(2 * num_witnesses + 1)


def init(problem: Problem, parents: np.ndarray, num_witnesses: int) -> State:
    """Start from a pruned tree that keeps to the limits."""
    point = jax.device_get(_starting_point(problem.model))
    tree = expand(parents, num_witnesses, len(problem.blocks[0].evidence))
    table = directions(problem.model, point).astype(tree.rates.dtype)
    return State(tree, point, table, np.full(len(table), -1, table.dtype))  # type: ignore[arg-type]


def starting_tree(sites: Sites, limits: Limits | None, rng: np.random.Generator) -> np.ndarray:
    """Neighbour joining on a bootstrap sample, so that chains start apart."""
    num_witnesses = sites.collation.num_witnesses
    parents = neighbour_joining(site_distances(sites.resampled(rng)))
    return enforce_limits(prune(parents, num_witnesses, rooted=False), num_witnesses, limits)


def starts(
    problem: Problem, sites: Sites, limits: Limits | None, num_chains: int, rng: np.random.Generator
) -> list[State]:
    trees = [starting_tree(sites, limits, rng) for _ in range(num_chains)]
    return [init(problem, parents, sites.collation.num_witnesses) for parents in trees]


def lay_out(
    sites: Sites, model: CopyModel, constraints: Constraints, odds: float, power: float | None
) -> tuple[Problem, Patterns, Limits | None]:
    """`prepare` from sites and a `ready` model. The limits come back as they were on the host."""
    room = capacity(sites.collation.num_witnesses)
    patterns, limits = build_patterns(sites, model, room), build_limits(constraints, sites.collation, room)
    numbers = {"odds": odds, "power": power or tempering_power(sites), "recorded": recorded_share(sites)}
    return prepare(patterns, model, limits, **numbers), patterns, limits


def start(
    collation: Collation,
    model: ModelOrPriors = None,
    constraints: Constraints | None = None,
    *,
    coding: Coding = "events",
    odds: float = USUAL_ODDS,
    power: float | None = None,
    seed: int = 0,
) -> tuple[Problem, State]:
    """All that `step` needs, with the defaults of `infer_stemma`."""
    sites = code(collation, coding)
    model = ready(model or scribal_model(), sites)
    problem, _, limits = lay_out(sites, model, constraints or Constraints(), odds, power)
    return problem, starts(problem, sites, limits, 1, np.random.default_rng(seed))[0]


def stemma(state: State, problem: Problem, collation: Collation) -> Stemma:
    """The stemma that a chain is at, with the rate of each edge."""
    count, rooted = collation.num_witnesses, problem.rooted
    tree, rates = contract(np.asarray(state.tree.parents), np.asarray(state.tree.rates), count)
    pruned = prune(tree, count, rooted=rooted)
    own_rates = split_rates([tree], [rates], pruned, count, rooted=rooted)
    return stemma_of(pruned, collation.witnesses, rooted=rooted, rates=own_rates)


def step(rng_key: Array, state: State, problem: Problem, adaptation: ArrayLike = 0.0) -> tuple[State, Draw]:
    """Update the parameters, record a draw, redraw every edge, and regraft a subtree per two witnesses.

    Args:
        adaptation: How fast the step sizes adapt. Draws are from the posterior only where it is 0.
    """
    state, draw, _ = step_in_workspace(rng_key, state, problem, adaptation, True, workspace(problem, state))
    return state, draw


def workspace(problem: Problem, state: State) -> tuple[Cache, Scratch]:
    """The large arrays of a step, which can be handed on to the next."""
    cache = leaves_only(problem.blocks, len(transition_shapes(problem, state)[0].root), state.tree)
    return cache, jax.tree.map(jnp.zeros_like, cache.below)


def step_in_workspace(
    rng_key: Array,
    state: State,
    problem: Problem,
    adaptation: ArrayLike,
    regrafts: ArrayLike,
    arrays: tuple[Cache, Scratch],
) -> tuple[State, Draw, tuple[Cache, Scratch]]:
    """`step`, with or without regrafts, in the arrays of `workspace`, which it also returns."""
    cache, scratch = arrays
    # One draw for all moves, since each call of the generator is compiled apart.
    ends = np.cumsum([2, UNIFORMS_PER_REGRAFT, UNIFORMS_PER_EDGE]).tolist()
    shape = max(len(state.tree.rates), len(state.log_step_sizes)), ends[-1]
    uniforms = jax.random.uniform(rng_key, shape, minval=1e-7)
    for_parameters, for_regrafts, for_edges = jnp.split(uniforms, ends[:-1], 1)

    state, evaluation, accepted = move_parameters(for_parameters, state, problem, adaptation, cache)
    tree, transition_models = state.tree, evaluation.transition_models
    model = transition_models[0].model
    prior = EdgePrior.of(problem, model, tree)
    setting = Setting(transition_models, prior, problem.limits, correction(problem, transition_models, prior))
    num_regrafts = tree.num_witnesses // 2 * regrafts

    def regraft_once(index: Array, carry: tuple[WorkingTree, Array]) -> tuple[WorkingTree, Array]:
        before, num_moved = carry
        after = regraft(at(for_regrafts, index), setting, before)
        return after, num_moved + (after.tree.parents != before.tree.parents).any()

    def move_tree(working: WorkingTree) -> tuple[WorkingTree, Array]:
        start = redraw_edges(for_edges, setting, working), jnp.zeros(())
        return lax.fori_loop(0, num_regrafts, regraft_once, start)

    values = parameter_values(model)
    draw = Draw(
        tree.parents,
        tree.rates,
        {name: values[name] for name in state.point},
        _realised_alpha(problem, transition_models, tree),
        evaluation.log_likelihood / problem.power,
        accepted,
        jnp.zeros(()),
    )
    moved, num_moved = in_one_piece(move_tree, WorkingTree(tree, evaluation.cache, scratch))
    draw = draw._replace(regrafts_accepted=num_moved / jnp.maximum(num_regrafts, 1))
    return state._replace(tree=moved.tree), draw, (moved.cache, moved.scratch)


def _realised_alpha(problem: Problem, transition_models: TransitionModels, tree: BinaryTree) -> Array:
    """The expected changes per word, averaged over the stemma's edges.

    A closed model sees only the variable sites, so all that it can report is its own alpha.
    """
    model = transition_models[0].model
    if not model.is_open:
        return jnp.asarray(parameter_values(model).get("alpha", jnp.nan), float)
    is_copying = tree.has_edge & (tree.rates > 0) & (tree.parents != tree.origin)
    changes = words = jnp.zeros(())
    for transitions, block in zip(transition_models, problem.blocks, strict=True):
        chances = (jax.vmap(transitions.chance_at)(tree.rates) * is_copying[:, None, None, None]).sum(axis=0)
        # The unseen state hides changes from one unseen reading to another, so the seen ones stand for it.
        seen = transitions.root * block.seen
        weights = seen * transitions.root.sum(axis=1, keepdims=True) / seen.sum(axis=1, keepdims=True)
        changes += (chances * weights * (1 - transitions.target_diagonal) * block.counts).sum()
        words += (block.counts * block.exposure).sum()
    return changes / words / is_copying.sum()
