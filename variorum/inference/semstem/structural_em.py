"""Semstem: structural EM over stemmata with lost manuscripts (Roos and Zou 2011, Algorithm 1).

`prepare`, `init` and `step` are the whole method; `search` is a loop over them.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from variorum.errors import InputError
from variorum.inference.ascent import ascend
from variorum.inference.semstem.pairs import exact_weights, pair_scores, sampled_weights, weights_by_copy
from variorum.inference.semstem.spanning import maximum_arborescence, maximum_spanning_tree
from variorum.inference.stemmata.distances import neighbour_joining, site_distances
from variorum.models.copying.interface import CopyModel
from variorum.models.copying.parameters import Values, constrain, edge_rate_prior, starting_point
from variorum.models.likelihood.chunks import sum_over_chunks
from variorum.models.likelihood.evaluate import total_log_likelihood
from variorum.models.likelihood.messages import pass_down, pass_up
from variorum.models.likelihood.patterns import (
    LARGEST_CHUNK,
    Block,
    build_patterns,
    loose_shapes,
    node_capacity,
    smallest_chunk,
)
from variorum.models.likelihood.transitions import TINY, build_transitions
from variorum.models.likelihood.validation import ready
from variorum.models.trees.constraints import Constraints, Limits, build_limits, is_rooted
from variorum.models.trees.pruning import prune
from variorum.models.trees.tree import NO_PARENT, Tree, stemma_of, tree_from_parents
from variorum.runtime.compiling import compiled
from variorum.texts.collation import Collation
from variorum.texts.sites import Sites
from variorum.texts.stemma import Stemma

_EDGE_RATES = 2.0 ** np.arange(-3, 3)
_GRADIENT_STEPS = 5
_ITERATIONS, _NOISELESS_STEPS, _MOST_RESTARTS = 100, 30, 5
# Past this many multiplications per iteration, one exact draw stands in for the exact expectation.
_EXACT_WORK = 2e7
# By default, the multiplications that one iteration of all restarts may take, and all of one search.
_RESTART_WORK, _SEARCH_WORK = 2e8, 2e12


@dataclass(frozen=True)
class Search:
    """How Semstem searches.

    Attributes:
        iterations: Steps with noise; steps without it follow until nothing improves. None takes 100,
            or as few as 20 on very large inputs.
        noise: The first standard deviation of the noise, as a share of the largest edge weight.
        cooling: How the noise falls to 0. Geometric cooling multiplies it by `rho` at each step.
        keep: Which tree to return: that of the highest likelihood, or of the highest expected one.
        restarts: Independent searches, of which the best is kept. None picks a number by size.
        exact: Whether the E-step is exact, or an unbiased estimate. None picks by size.
        separative_errors: Whether a survivor that the text rules out as an exemplar gives way to a lost twin.
    """

    iterations: int | None = None
    noise: float = 0.1
    cooling: Literal["quadratic", "geometric"] = "quadratic"
    rho: float = 0.95
    keep: Literal["likelihood", "expected"] = "likelihood"
    restarts: int | None = None
    exact: bool | None = None
    separative_errors: bool = True

    def __post_init__(self) -> None:
        if (self.iterations or 0) < 0 or self.noise < 0 or (self.restarts is not None and self.restarts < 1):
            raise InputError("Iterations and noise cannot be negative, and restarts must be at least 1.")

    def sized(self, sites: Sites, model: CopyModel) -> "Search":
        """With the iterations and restarts that are left open chosen for this input."""
        iterations = int(np.clip(_SEARCH_WORK // _sampled_work(sites), 20, _ITERATIONS))
        work = exact_work(sites, model)
        # A draw takes far less time for each multiplication than an expectation does.
        work = _sampled_work(sites) if work > _EXACT_WORK else 20 * work
        restarts = int(np.clip(_RESTART_WORK // work, 1, _MOST_RESTARTS))
        chosen = iterations if self.iterations is None else self.iterations
        return replace(self, iterations=chosen, restarts=self.restarts or restarts)

    def schedule(self) -> np.ndarray:
        """The noise at each step. Short schedules are padded, so that they share compiled code."""
        count = _ITERATIONS if self.iterations is None else self.iterations
        steps = np.arange(count)
        fall = (1 - steps / max(count, 1)) ** 2 if self.cooling == "quadratic" else self.rho**steps
        return np.pad(self.noise * fall, (0, _NOISELESS_STEPS + max(_ITERATIONS - count, 0)))


PAPER = Search(
    iterations=_ITERATIONS, cooling="geometric", keep="expected", restarts=1, separative_errors=False
)
"""The search as the paper prints it. The defaults follow the authors' program, which does better."""


@partial(
    jax.tree_util.register_dataclass,
    data_fields=["model", "blocks", "limits", "start"],
    meta_fields=["exact"],
)
@dataclass(frozen=True)
class Problem:
    """All that stays fixed during a search."""

    model: CopyModel
    blocks: tuple[Block, ...]
    limits: Limits | None
    start: Tree
    exact: bool

    @property
    def rooted(self) -> bool:
        return is_rooted(self.model, self.limits)


class State(NamedTuple):
    """A tree, and the model's estimated parameters in unconstrained space."""

    tree: Tree
    point: Values


class Info(NamedTuple):
    """About the state that a step started from.

    Attributes:
        objective: The log likelihood plus the log prior of whatever is estimated; -inf if a limit is broken.
        expected: The expected complete log likelihood of the new tree under the old one (eq. 9).
        weights: The expected log likelihood of each possible edge (eq. 13), before noise.
    """

    log_likelihood: Float[Array, ""]
    objective: Float[Array, ""]
    expected: Float[Array, ""]
    weights: Float[Array, "exemplar copy"]


class Expectations(NamedTuple):
    """The result of the E-step.

    Attributes:
        edges: The expected log likelihood of each possible edge at each rate.
        roots: The expected log probability of each node's text, were it the root.
    """

    log_likelihood: Float[Array, ""]
    edges: Float[Array, "rate exemplar copy"]
    roots: Float[Array, " node"]


def prepare(
    sites: Sites,
    model: CopyModel,
    constraints: Constraints | None = None,
    *,
    with_lost: bool = True,
    exact: bool | None = None,
) -> Problem:
    """Lay out the data, and start from neighbour joining with its N - 2 lost nodes, or from a star."""
    if constraints and constraints.prior:
        raise InputError('A prior on stemmata needs method="posterior".')
    model = ready(model, sites)
    if with_lost:
        parents = neighbour_joining(site_distances(sites))
    else:
        parents = np.array([NO_PARENT] + [0] * (sites.collation.num_witnesses - 1))
    capacity = node_capacity(len(parents))
    if exact is None or model.has_edge_effects:
        exact = exact_work(sites, model) <= _EXACT_WORK and not model.has_edge_effects
    # The exact E-step is quadratic in a block's width; otherwise fewer blocks save more in compiling.
    shapes = loose_shapes(2 + model.is_open, 4 + model.is_open, 8) if exact else loose_shapes(4)
    blocks = build_patterns(sites, model, capacity, shapes=shapes).blocks
    limits = build_limits(constraints or Constraints(), sites.collation, capacity)
    return Problem(model, blocks, limits, tree_from_parents(parents, capacity), exact)


def exact_work(sites: Sites, model: CopyModel) -> float:
    """Roughly the multiplications in one exact E-step."""
    widths = {text.column: len(text.readings) + model.is_open for text in sites.texts}
    return 2 * sites.collation.num_witnesses**2 * sum(width**2 for width in widths.values())


def _sampled_work(sites: Sites) -> float:
    return 16 * sites.collation.num_witnesses**2 * max(len(sites.columns), 1)


def init(problem: Problem) -> State:
    return State(problem.start, starting_point(problem.model))


def stemma(state: State, problem: Problem, collation: Collation) -> Stemma:
    """The state's tree, without the lost nodes at which no lines branch."""
    parents = prune(state.tree.on_host(), collation.num_witnesses, rooted=problem.rooted)
    return stemma_of(parents, collation.witnesses, rooted=problem.rooted)


def expectations(
    rng_key: Array, model: CopyModel, problem: Problem, tree: Tree, rates: Array
) -> Expectations:
    """The E-step (eq. 13). With the probabilities of readings taken given the evidence and `tree`:

        edges[r, i, j] = Σ_{sites, x, y} P(i reads x, j reads y) log P_r(y | x)
        roots[i] = Σ_{sites, x} P(i reads x) log root(x)

    Args:
        rng_key: For the one draw of all readings that stands in for them unless `problem.exact`.
        model: The problem's model with values for its priors.
        rates: The rates r at which each edge is tried.
    """
    capacity = len(tree.parents)

    def of_chunk(block_key: Array, chunk: Block, index: Array) -> Expectations:
        transitions = build_transitions(model, chunk)
        upward, scores = pass_up(transitions, chunk.evidence, tree), pair_scores(transitions, rates)
        chunk_key = jax.random.fold_in(block_key, index)
        if model.has_edge_effects:
            edges, marginals = weights_by_copy(chunk_key, transitions, upward, tree, rates)
            scores = scores._replace(alone=jnp.zeros_like(scores.alone))
        elif problem.exact:
            marginals = pass_down(transitions, upward, tree)
            edges = exact_weights(transitions, upward, marginals, tree, scores)
        else:
            edges, marginals = sampled_weights(chunk_key, transitions, upward, tree, scores)
        edges += (scores.alone[:, None] * marginals).sum(axis=(2, 3, 4))[:, None]
        roots = (marginals * jnp.log(transitions.root + TINY) * transitions.weight).sum(axis=(1, 2, 3))
        return Expectations((transitions.weight * upward.log_likelihood).sum(), edges, roots)

    totals = Expectations(jnp.zeros(()), jnp.zeros((len(rates), capacity, capacity)), jnp.zeros(capacity))
    for number, block in enumerate(problem.blocks):
        size = (
            smallest_chunk(block.width) if problem.exact else LARGEST_CHUNK // (2 if block.width <= 4 else 8)
        )
        totals = sum_over_chunks(partial(of_chunk, jax.random.fold_in(rng_key, number)), block, size, totals)
    return totals


@jax.jit
def step(rng_key: Array, state: State, problem: Problem, noise: Array | float = 0.0) -> tuple[State, Info]:
    """One E-step and one M-step. With no noise and an exact E-step, `Info.objective` never falls.

    The new tree has the greatest sum of `edges[i, j] - roots[j]` over its edges, each at its best rate.
    The parameters then take a few gradient steps on it.

    Args:
        noise: The standard deviation of the noise on each weight, as a share of the largest.
    """
    tree, limits = state.tree, problem.limits
    draw_key, noise_key = jax.random.split(rng_key)
    model, log_prior = constrain(problem.model, state.point)
    rates = jnp.ones(1) if model.edge_shape is None else jnp.asarray(_EDGE_RATES, tree.rates.dtype)
    log_likelihood, edges, roots = expectations(draw_key, model, problem, tree, rates)
    objective = log_likelihood + log_prior + _rates_prior(model, tree)

    edges += edge_rate_prior(model)(rates)[:, None, None]
    nodes = jnp.arange(len(roots))
    exists = nodes < tree.num_nodes
    pairs = exists & exists[:, None] & (nodes != nodes[:, None])
    weights = jnp.where(pairs, edges.max(axis=0) - roots, 0)
    shake = jnp.triu(jax.random.normal(noise_key, weights.shape))
    noisy = weights + noise * jnp.abs(weights).max() * (shake + shake.T)
    if limits is not None:
        earliest = limits.inherited_earliest(tree.parents)
        sound = jnp.where(tree.has_edge, limits.allowed[tree.parents, nodes], True).all()
        objective = jnp.where(sound & limits.may_be_root[tree.root], objective, -jnp.inf)
        penalty = 4 * tree.num_nodes * (jnp.ptp(noisy) + 1)
        noisy -= penalty * ~limits.allowed + jnp.ptp(noisy) * (earliest[:, None] > limits.latest)
        parents, order = maximum_arborescence(noisy, -penalty * ~limits.may_be_root, tree.num_nodes)
    elif problem.rooted:
        parents, order = maximum_arborescence(noisy, jnp.zeros_like(roots), tree.num_nodes)
    else:
        parents, order = maximum_spanning_tree(noisy, tree.num_nodes)
    tree = Tree(parents, order, rates[edges[:, parents, nodes].argmax(axis=0)], tree.num_nodes)
    expected = weights[parents, nodes].sum() + (roots * exists).sum()

    gradient = partial(_gradient, problem=problem, tree=tree)
    point = ascend(gradient, state.point, _GRADIENT_STEPS) if state.point else state.point
    return State(tree, point), Info(log_likelihood, objective, expected, weights)


def _gradient(point: Values, problem: Problem, tree: Tree) -> tuple[Array, Values]:
    """The objective and its gradient, added up in chunks so that no time is spent on padding."""

    def prior(point: Values) -> Array:
        model, log_prior = constrain(problem.model, point)
        return log_prior + _rates_prior(model, tree)

    def likelihood(point: Values, chunk: Block) -> Array:
        return total_log_likelihood(constrain(problem.model, point)[0], (chunk,), tree)

    totals = jax.value_and_grad(prior)(point)
    for block in problem.blocks:
        totals = sum_over_chunks(
            lambda chunk, _: jax.value_and_grad(likelihood)(point, chunk),
            block,
            smallest_chunk(block.width),
            totals,
        )
    return totals


def _rates_prior(model: CopyModel, tree: Tree) -> Array:
    return jnp.where(tree.has_edge, edge_rate_prior(model)(tree.rates), 0).sum()


class _Progress(NamedTuple):
    """A search between two steps."""

    steps: Array
    converged: Array
    last_objective: Array
    state: State
    best: State
    best_score: Array
    trace: Float[Array, " step"]


@partial(compiled, static=["keep"], short_sums=True)
def search(
    seed: Array, problem: Problem, schedule: Array, keep: str = "likelihood"
) -> tuple[State, Array, Array]:
    """Step through a schedule of noise until it is 0 and nothing improves.

    Returns the best state, its score, and the log likelihood at each step (NaN after the last).
    """
    rng_key = jax.random.key(seed, impl="rbg")

    def advance(progress: _Progress) -> _Progress:
        steps, state = progress.steps, progress.state
        following, info = step(jax.random.fold_in(rng_key, steps), state, problem, schedule[steps])
        candidate, score = (state, info.objective) if keep == "likelihood" else (following, info.expected)
        # The start is no candidate. It has every lost node in use, and where the witnesses differ by more
        # than alpha allows, each added edge raises the likelihood, so it would beat any true polytomy.
        score = jnp.where((steps == 0) & (schedule[0] > 0), -jnp.inf, score)
        was_noiseless = (schedule[jnp.maximum(steps - 1, 0)] == 0) & (steps > 0)
        return _Progress(
            steps=steps + 1,
            converged=was_noiseless & (info.objective <= progress.last_objective),
            last_objective=info.objective,
            state=following,
            best=jax.tree.map(partial(jnp.where, score > progress.best_score), candidate, progress.best),
            best_score=jnp.maximum(score, progress.best_score),
            trace=progress.trace.at[steps].set(info.log_likelihood),
        )

    first, worst, trace = init(problem), jnp.array(-jnp.inf), jnp.full_like(schedule, jnp.nan)
    start = _Progress(jnp.array(0), jnp.array(False), worst, first, first, worst, trace)
    end = lax.while_loop(
        lambda progress: (progress.steps < len(schedule)) & ~progress.converged, advance, start
    )
    return end.best, end.best_score, end.trace
