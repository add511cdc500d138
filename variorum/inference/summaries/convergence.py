"""Whether the chains agree, in numbers and in words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from variorum.inference.summaries.consensus import split_frequencies

MOST_R_HAT, LEAST_EFFECTIVE_DRAWS, MOST_DISAGREEMENT = 1.03, 200, 0.04


@dataclass(frozen=True)
class Convergence:
    """Attributes:
    steps: How many steps each chain took, warm-up included.
    r_hat: The largest split R-hat of the ranks of the log likelihood, alpha and every parameter.
    effective_draws: The smallest of their effective sample sizes.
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

    @property
    def is_divided(self) -> bool:
        """Whether the chains agree in all but their stemmata."""
        enough = self.effective_draws >= LEAST_EFFECTIVE_DRAWS and self.r_hat <= MOST_R_HAT
        return enough and self.disagreement > 1.25 * MOST_DISAGREEMENT

    @property
    def shortfall(self) -> float:
        """About how many times as many draws again it will take."""
        by_size = LEAST_EFFECTIVE_DRAWS / max(self.effective_draws, 1)
        by_r_hat = (self.r_hat**2 - 1) / (MOST_R_HAT**2 - 1)
        return float(
            np.clip(max(by_size, by_r_hat, (self.disagreement / MOST_DISAGREEMENT) ** 2) - 1, 0, 100)
        )

    def __str__(self) -> str:
        figures = (
            f"{self.steps:,} steps (R-hat {self.r_hat:.2f}, {self.effective_draws:.0f} effective draws,"
            f" support differs between chains by {self.disagreement:.2f})"
        )
        if self.converged:
            return f"The chains converged after {figures}."
        if self.is_divided:
            return (
                f"The chains stayed on different stemmata that fit about equally well, after {figures}."
                " Support is rough where they differ; more chains would weigh them better."
            )
        return (
            f"The budget ended before the chains converged, after {figures}. Support is rough, and another"
            " seed may give another stemma; a higher effort runs longer."
        )


def assess(
    traces: Mapping[str, Float[np.ndarray, "chain draw ..."]],
    splits: Sequence[Sequence[set[int]]],
    steps: int,
) -> Convergence:
    """A trace that is not finite fails."""
    from numpyro.diagnostics import effective_sample_size, split_gelman_rubin
    from scipy.special import ndtri

    supports = [split_frequencies(own) for own in splits]
    common = {split for support in supports for split, share in support.items() if share >= 0.1}
    disagreement = np.mean([np.std([support.get(x, 0) for support in supports], ddof=1) for x in common])
    columns = np.concatenate([np.reshape(x, (*x.shape[:2], -1)) for x in traces.values()], axis=2)
    flat = columns.reshape(-1, columns.shape[2])
    if not np.isfinite(flat).all():
        return Convergence(steps, np.inf, 0.0, float(disagreement))
    # Ranks, since a prior may have a tail too heavy for a variance. Rounding alone is no variation.
    varying = [x for x in flat.T if np.ptp(x) > 1e-6 * np.abs(x).max()]
    ranks = [np.searchsorted(np.sort(x), x) + np.searchsorted(np.sort(x), x, "right") for x in varying]
    scores = [ndtri(x / (2 * len(flat))).reshape(columns.shape[:2]) for x in ranks]
    r_hat = max((np.nan_to_num(split_gelman_rubin(x), nan=np.inf) for x in scores), default=1)
    sizes = (effective_sample_size(x) for x in scores)
    effective = min((size for size in sizes if size > 0), default=len(flat))
    return Convergence(steps, float(r_hat), float(min(effective, len(flat))), float(disagreement))
