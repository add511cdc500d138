"""Whether the chains agree, in numbers and in words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from variorum.inference.summaries.consensus import split_frequencies

MOST_R_HAT, LEAST_EFFECTIVE_DRAWS, MOST_DISAGREEMENT = 1.03, 200, 0.04


@dataclass(frozen=True)
class Convergence:
    """Attributes:
    steps: How many steps each chain took, warm-up included.
    r_hat: The larger split R-hat of the log likelihood and alpha.
    effective_draws: The smaller of their effective sample sizes.
    disagreement: The standard deviation between chains of a split's support, averaged over the
        splits that some chain gives 0.1 or more.
    """

    steps: int
    r_hat: float
    effective_draws: float
    disagreement: float

    @property
    def converged(self) -> bool:
        enough = self.effective_draws >= LEAST_EFFECTIVE_DRAWS
        return enough and self.r_hat <= MOST_R_HAT and self.disagreement <= MOST_DISAGREEMENT

    def __str__(self) -> str:
        figures = (
            f"{self.steps:,} steps (R-hat {self.r_hat:.2f}, {self.effective_draws:.0f} effective draws,"
            f" support differs between chains by {self.disagreement:.2f})"
        )
        if self.converged:
            return f"The chains converged after {figures}."
        return (
            f"The budget ended before the chains converged, after {figures}. Support is rough, and another"
            " seed may give another stemma; a higher effort runs longer."
        )


def assess(
    log_likelihood: Float[np.ndarray, "chain draw"],
    alpha: Float[np.ndarray, "chain draw"],
    splits: Sequence[Sequence[set[int]]],
    steps: int,
) -> Convergence:
    from numpyro.diagnostics import effective_sample_size, split_gelman_rubin

    supports = [split_frequencies(own) for own in splits]
    common = {split for support in supports for split, share in support.items() if share >= 0.1}
    disagreement = np.mean([np.std([support.get(x, 0) for support in supports], ddof=1) for x in common])
    traces = [
        trace.astype(float) for trace in (log_likelihood, alpha) if np.ptp(trace) > 1e-6 * np.abs(trace).max()
    ]
    r_hat = max((split_gelman_rubin(trace) for trace in traces), default=1)
    sizes = (effective_sample_size(trace) for trace in traces)
    effective = min((size for size in sizes if size > 0), default=log_likelihood.size)
    return Convergence(steps, float(r_hat), float(min(effective, log_likelihood.size)), float(disagreement))
