"""Running several chains until they agree or the budget ends."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import itemgetter
from typing import Self

import jax
import numpy as np
from tqdm.auto import tqdm

from variorum.errors import InputError
from variorum.inference.sampler import chain, runs
from variorum.inference.sampler.samples import Samples
from variorum.inference.summaries.convergence import Convergence, assess
from variorum.models.copying.interface import CopyModel
from variorum.models.copying.parameters import constrain, starting_point
from variorum.runtime.compiling import compiled
from variorum.runtime.workers import in_threads

# Budgets are in cells of messages computed, not in seconds, so that one seed gives one result.
# A core of today does 1,000 to 1,700 million a second.
_BUDGET = 30e9
_TOO_LARGE = 4 * _BUDGET
_FEWEST_STEPS, _MOST_STEPS, _MOST_WARM_UP = 45, 2000, 60
_MOST_DRAWS, _FEWEST_DRAWS, _DRAWS_PER_CHECK = 200, 100, 25
_OPENING_STEPS, _ADAPTATION = 30, (0.3, 0.2, 0.15, 0.1, 0.07, 0.05)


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
def _class_weights(model: CopyModel) -> jax.Array:
    return constrain(model, starting_point(model))[0].class_weights()


def step_work(problem: chain.Problem, num_witnesses: int) -> float:
    """Roughly how many cells of messages one step computes."""
    num_classes = len(_class_weights(problem.model))
    cells = sum(256 + block.width * len(block.counts) * num_classes for block in problem.blocks)
    # The less evidence there is for each witness, the more places a subtree is tried in.
    vagueness = num_witnesses / (num_witnesses + sum(len(block.counts) for block in problem.blocks))
    return cells * num_witnesses * (30 + num_witnesses * vagueness)


def is_feasible(problem: chain.Problem, num_witnesses: int, settings: Sampling) -> bool:
    return step_work(problem, num_witnesses) * _FEWEST_STEPS * settings.chains <= _TOO_LARGE * settings.effort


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


class Chains:
    """Several chains, advanced together within a budget of steps. Use it in a `with` block."""

    def __init__(
        self,
        problem: chain.Problem,
        starts: Sequence[chain.State],
        settings: Sampling,
        rng: np.random.Generator,
        progress: bool = False,
    ) -> None:
        self.problem, self.states, self.rng = problem, list(starts), rng
        # Under `vmap` a loop copies its whole state at every turn, which only an accelerator can afford.
        self.vectorised = (
            jax.default_backend() != "cpu" if settings.vectorised is None else settings.vectorised
        )
        self.num_witnesses = int(starts[0].tree.num_witnesses)
        affordable = _BUDGET / settings.chains / step_work(problem, self.num_witnesses)
        self.budget = max(30, int(np.clip(affordable, _FEWEST_STEPS, _MOST_STEPS) * settings.effort))
        self.steps = 0
        self._draws_per_run = runs.MOST_DRAWS_PER_RUN if affordable > _FEWEST_DRAWS else 5
        self._bar = tqdm(total=self.budget, desc="Sampling", unit="step", disable=not progress, leave=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def warm_up(self) -> Samples:
        """Adapt the step sizes. Returns the later draws, which are rough but enough for a first look."""
        # Regrafting is the dear part, and wasted until the parameters are about right. These are not counted.
        self.advance(1, _OPENING_STEPS, _ADAPTATION[0], regrafts=False)
        steps = int(min(self.budget / 3, max(_MOST_WARM_UP, self.budget / 30)))
        num_draws = min(steps // len(_ADAPTATION), runs.MOST_DRAWS_PER_RUN)
        thinning = steps // len(_ADAPTATION) // num_draws
        results = [self.advance(num_draws, thinning, adaptation) for adaptation in _ADAPTATION]
        return reduce(Samples.followed_by, results[len(results) // 2 :])

    def switch_to(self, problem: chain.Problem) -> Samples:
        """Go on from where the chains are with other data. Returns rough draws, like `warm_up`."""
        self.problem = problem
        steps = int(np.clip(self.budget / 16, 2, _MOST_WARM_UP / 3))
        self.advance(1, steps // 2, _ADAPTATION[-1])
        return self.advance(steps // 2, 1, _ADAPTATION[-1])

    def sample(self) -> Samples:
        """Draw until `assess` is content or the budget is spent."""
        thinning = 2 if self.budget - self.steps > 2 * _FEWEST_DRAWS else 1
        samples = self.advance(min(self._draws_per_run, self.budget // 3), thinning)
        while True:
            if left := min(max(self.budget - self.steps, 0) // thinning, self._draws_per_run):
                samples = samples.followed_by(self.advance(left, thinning))
            spent = self.steps + thinning > self.budget
            if spent or (samples.num_draws >= _FEWEST_DRAWS and samples.num_draws % _DRAWS_PER_CHECK == 0):
                kept = without_drift(samples)
                if spent or judge(kept, self.problem.model, self.steps).converged:
                    return kept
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

        def read(state: chain.State, draws: chain.Draw) -> tuple[chain.State, Samples]:
            draws = jax.tree.map(lambda x: x[:num_draws], draws)
            return state, Samples.of_chain(draws, self.num_witnesses, rooted=self.problem.rooted)

        if self.vectorised:
            states = jax.tree.map(lambda *leaves: np.stack(leaves), *self.states)
            together = jax.device_get(runs.run_vectorised(seeds, states, self.problem, stretch))
            results = [read(*jax.tree.map(itemgetter(row), together)) for row in range(len(seeds))]
        else:
            run = partial(runs.run, problem=self.problem, stretch=stretch)
            results = in_threads(
                lambda own: read(*jax.device_get(run(*own))), zip(seeds, self.states, strict=True)
            )
        self.states = [state for state, _ in results]
        self.steps += num_draws * thinning * regrafts
        self._bar.update(self.steps - self._bar.n)
        return Samples.side_by_side([samples for _, samples in results])
