"""Running several chains until they agree or the budget ends."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import cycle
from operator import itemgetter
from typing import Self

import jax
import numpy as np
from jax.flatten_util import ravel_pytree
from tqdm.auto import tqdm

from variorum.errors import InputError
from variorum.inference.sampler import chain, runs
from variorum.inference.sampler.checkpoints import Checkpoints
from variorum.inference.sampler.parameters import learnt_directions
from variorum.inference.sampler.samples import Samples
from variorum.inference.summaries.convergence import Convergence, assess
from variorum.models.copying.interface import CopyModel
from variorum.models.copying.parameters import (
    Values,
    constrain,
    parameter_values,
    priors,
    starting_point,
    unconstrain,
)
from variorum.runtime.compiling import compiled
from variorum.runtime.workers import in_threads, parallel_map

# Budgets are in cells of messages computed, not in seconds, so that one seed gives one result.
# A core of today does 1,000 to 1,700 million a second.
_BUDGET = 250e9
_FEWEST_STEPS, _MOST_STEPS, _MOST_WARM_UP = 45, 6000, 60
# From this much for a step of one chain an input is large, and from this much it is not sampled.
_LARGE, _TOO_LARGE = 0.6e9, 3e9
# Warm-up flattens the posterior by these factors, so that a chain can leave the hill that it starts on.
_FLATTENING = (0.15, 0.3, 0.6, 1, 1, 1)
# A chain whose tempered log likelihood stays this far below the best one's is on a hill of no weight.
_HOPELESS_LAG = 12
_FAR_FROM_CONVERGED = 2
_MOST_DRAWS, _FEWEST_DRAWS, _DRAWS_PER_CHECK = 200, 100, 25
_OPENING_STEPS, _ADAPTATION = 30, (0.3, 0.3, 0.3, 0.2, 0.15, 0.1)


@dataclass(frozen=True)
class Sampling:
    """How the posterior over stemmata is defined and explored.

    Attributes:
        odds: The prior's preference for fewer lost manuscripts; see `models.trees.binary`.
        power: The likelihood is raised to this, since one copyist's changes are not independent.
            None takes less the more variants there are for each witness.
        effort: Multiplies the budget of steps.
        vectorised: Whether the chains run under `vmap`, or in threads. None picks threads on a CPU.
        contamination: Whether to look for second exemplars.
        draws: How many each chain makes, whatever the budget. None stops when they have converged.
    """

    odds: float = chain.USUAL_ODDS
    power: float | None = None
    chains: int = 4
    effort: float = 1.0
    vectorised: bool | None = None
    contamination: bool = True
    draws: int | None = None

    def __post_init__(self) -> None:
        numbers = self.odds, self.effort, 1 if self.power is None else self.power
        if self.draws is not None and self.draws < 4:
            raise InputError("Each chain must make four draws or more.")
        if not all(0 < value < np.inf for value in numbers) or self.chains < 2:
            raise InputError("Odds, power and effort must be positive, and there must be two chains or more.")


@compiled
def at_start(model: CopyModel) -> tuple[Values, jax.Array]:
    """The estimated parameters where a chain starts, and the weights of the rate classes there."""
    started = constrain(model, starting_point(model))[0]
    return {name: parameter_values(started)[name] for name in priors(model)}, started.class_weights()


@compiled
def _in_a_row(model: CopyModel, values: Values) -> jax.Array:
    """Draws in unconstrained space, with axes (chain, draw, coordinate)."""
    return jax.vmap(jax.vmap(lambda own: ravel_pytree(unconstrain(model, own))[0]))(values)


def _padded(values: Values) -> Values:
    """To one number of draws, so that one program serves."""
    return {name: np.take(x, np.arange(_MOST_DRAWS), axis=1, mode="wrap") for name, x in values.items()}


def step_work(problem: chain.Problem, num_witnesses: int) -> float:
    """Roughly how many cells of messages one step computes."""
    num_classes = len(at_start(problem.model)[1])
    cells = sum(256 + block.width * len(block.counts) * num_classes for block in problem.blocks)
    # The less evidence there is for each witness, the more places a subtree is tried in.
    vagueness = num_witnesses / (num_witnesses + sum(len(block.counts) for block in problem.blocks))
    return cells * num_witnesses * (30 + num_witnesses * vagueness)


def is_large(problem: chain.Problem, num_witnesses: int) -> bool:
    return step_work(problem, num_witnesses) > _LARGE


def is_feasible(problem: chain.Problem, num_witnesses: int, settings: Sampling) -> bool:
    return step_work(problem, num_witnesses) <= _TOO_LARGE * settings.effort


def without_drift(samples: Samples) -> Samples:
    """Drop the draws before the last chain first reached the usual likelihood, and at most half."""
    half = samples.num_draws // 2
    likelihoods = np.asarray(samples.draws.log_likelihood)
    has_arrived = likelihoods[:, :half] >= np.quantile(likelihoods[:, half:], 0.25)
    first = np.where(has_arrived.any(axis=1), has_arrived.argmax(axis=1), half).max() if half else 0
    # Chains that are there from the start differ by a few draws too, and lose none.
    return samples.keeping(np.s_[first:]) if first > samples.num_draws / 10 else samples


def judge(samples: Samples, model: CopyModel, steps: int) -> Convergence:
    draws = samples.draws
    traces = {**draws.values, "total_log_likelihood": draws.log_likelihood}
    traces |= {"alpha on edges": draws.alpha} if model.is_open else {}
    return assess(jax.tree.map(np.asarray, traces), samples.by_chain(samples.splits), steps)


def _run_one(
    problem: chain.Problem, stretch: runs.Stretch, start: tuple[np.int32, chain.State]
) -> tuple[chain.State, chain.Draw]:
    return jax.device_get(runs.run(*start, problem, stretch))


class Chains:
    """Several chains, advanced together within a budget of steps. Use it in a `with` block."""

    def __init__(
        self,
        problem: chain.Problem,
        starts: Sequence[chain.State],
        settings: Sampling,
        rng: np.random.Generator,
        progress: bool = False,
        scheduler: str | None = None,
    ) -> None:
        self.problem, self.states, self.rng, self.scheduler = problem, list(starts), rng, scheduler
        # Under `vmap` a loop copies its whole state at every turn, which only an accelerator can afford.
        self.vectorised = (
            jax.default_backend() != "cpu" if settings.vectorised is None else settings.vectorised
        )
        self.num_witnesses = int(starts[0].tree.num_witnesses)
        affordable = _BUDGET / settings.chains / step_work(problem, self.num_witnesses)
        self.budget = max(30, int(np.clip(affordable, _FEWEST_STEPS, _MOST_STEPS) * settings.effort))
        self.steps = 0
        self._draws_per_run = runs.MOST_DRAWS_PER_RUN if affordable > _FEWEST_DRAWS else 5
        self._checkpoints = Checkpoints()
        soonest = min(self.budget, 2 * _MOST_WARM_UP + 2 * _FEWEST_DRAWS)
        self._bar = tqdm(total=soonest, desc="Sampling", unit="step", disable=not progress, leave=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._bar.close()
        if error is None:
            self._checkpoints.clear()

    def compile(self) -> None:
        self._run(np.zeros(len(self.states), np.int32), self.states, self.problem, runs.Stretch(0))

    def warm_up(self) -> Samples:
        """Adapt the step sizes. Returns the later draws, which are rough but enough for a first look."""
        # Regrafting is the dear part, and wasted until the parameters are about right. These are not counted.
        self.advance(1, _OPENING_STEPS, _ADAPTATION[0], regrafts=False)
        steps = int(min(self.budget / 3, _MOST_WARM_UP)) // len(_ADAPTATION)
        problem, results = self.problem, []
        for flattening, adaptation in zip(_FLATTENING, _ADAPTATION, strict=True):
            if not is_large(problem, self.num_witnesses):
                self.problem = problem._replace(power=jax.device_put(float(problem.power) * flattening))
            results.append(self.advance(steps, 1, adaptation))
        self.problem, pilot = problem, reduce(Samples.followed_by, results[len(results) // 2 :])
        self._learn_from(pilot)
        return pilot

    def _learn_from(self, draws: Samples) -> None:
        """Move the chains that lag to where others are, and learn directions for the parameters."""
        later = np.asarray(draws.draws.log_likelihood)[:, draws.num_draws // 2 :].mean(axis=1)
        lags = float(self.problem.power) * (later.max() - later) > _HOPELESS_LAG
        leaders = cycle(np.flatnonzero(~lags).tolist())
        self.states = [self.states[next(leaders) if lag else row] for row, lag in enumerate(lags)]
        if draws.draws.values:
            points = np.asarray(_in_a_row(self.problem.model, _padded(draws.draws.values)))
            lengths = np.asarray(draws.draws.rates)[..., : 2 * self.num_witnesses - 1].sum(axis=-1)
            points = np.dstack([points[:, : draws.num_draws], np.log(lengths)])
            self.states = [learnt_directions(state, points) for state in self.states]
        self.advance(1, min(draws.num_draws // 3, 10) + 1, _ADAPTATION[2])

    def switch_to(self, problem: chain.Problem) -> Samples:
        """Go on from where the chains are with other data. Returns rough draws, like `warm_up`."""
        self.problem = problem
        steps = int(np.clip(self.budget / 16, 2, _MOST_WARM_UP / 3))
        self.advance(1, steps // 2, _ADAPTATION[-1])
        return self.advance(steps // 2, 1, _ADAPTATION[-1])

    def sample(self) -> Samples:
        """Draw until `assess` is content, the chains are stuck apart, or the budget is spent.

        If the first check finds the chains far apart, those draws were more warm-up, and are learnt from.
        """
        thinning = 2 if self.budget - self.steps > 2 * _FEWEST_DRAWS else 1
        verdicts: list[Convergence] = []
        samples = self.advance(min(self._draws_per_run, self.budget // 3), thinning)
        while True:
            if left := min(max(self.budget - self.steps, 0) // thinning, self._draws_per_run):
                samples = samples.followed_by(self.advance(left, thinning))
            spent = self.steps + thinning > self.budget
            if spent or (samples.num_draws >= _FEWEST_DRAWS and samples.num_draws % _DRAWS_PER_CHECK == 0):
                kept = without_drift(samples)
                if spent or (verdict := judge(kept, self.problem.model, self.steps)).converged:
                    return kept
                # Chains that are no closer than at half the steps will not meet by running longer.
                earlier = [x.disagreement for x in verdicts if 2 * x.steps <= self.steps]
                if verdict.is_divided and earlier and verdict.disagreement > 0.9 * earlier[-1]:
                    return kept
                verdicts.append(verdict)
                self._bar.total = min(
                    self.budget, self.steps + round(kept.num_draws * thinning * verdict.shortfall)
                )
                if (
                    len(verdicts) == 1
                    and verdict.shortfall > _FAR_FROM_CONVERGED
                    and self.budget > 3 * self.steps
                ):
                    self._learn_from(samples)
                    samples = self.advance(self._draws_per_run, thinning)
            if samples.num_draws == _MOST_DRAWS:
                samples, thinning = samples.keeping(np.s_[1::2]), 2 * thinning

    def draw(self, num_draws: int, thinning: int = 2) -> Samples:
        """Any number of draws of each chain, whatever the budget."""
        self._bar.total = self.steps + num_draws * thinning
        sizes = np.diff([*range(0, num_draws, runs.MOST_DRAWS_PER_RUN), num_draws]).tolist()
        return reduce(Samples.followed_by, (self.advance(size, thinning) for size in sizes))

    def advance(
        self, num_draws: int, thinning: int = 1, adaptation: float = 0.0, *, regrafts: bool = True
    ) -> Samples:
        """The next draws of each chain, whatever the budget; at most `runs.MOST_DRAWS_PER_RUN`."""
        seeds = self.rng.integers(2**31, size=len(self.states), dtype=np.int32)
        stretch = runs.Stretch(num_draws, thinning, adaptation, regrafts)

        results = self._checkpoints.recall_or_run(self._run, seeds, self.states, self.problem, stretch)
        self.states = [state for state, _ in results]
        self.steps += num_draws * thinning * regrafts
        self._bar.total = max(self._bar.total, self.steps)
        self._bar.update(self.steps - self._bar.n)
        read = partial(Samples.of_chain, num_witnesses=self.num_witnesses, problem=self.problem)
        return Samples.side_by_side(
            [read(jax.tree.map(itemgetter(np.s_[:num_draws]), x)) for _, x in results]
        )

    def _run(
        self, seeds: np.ndarray, states: list[chain.State], problem: chain.Problem, stretch: runs.Stretch
    ) -> list[tuple[chain.State, chain.Draw]]:
        run, each = partial(_run_one, problem, stretch), zip(seeds, states, strict=True)
        if self.scheduler:
            return parallel_map(run, each, scheduler=self.scheduler)
        if not self.vectorised:
            return in_threads(run, each)
        stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *states)
        together = jax.device_get(runs.run_vectorised(seeds, stacked, problem, stretch))
        return [jax.tree.map(itemgetter(row), together) for row in range(len(seeds))]
