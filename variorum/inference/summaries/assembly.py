"""From a tree and a model to a `StemmaFit`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from variorum.inference.summaries.consensus import split_support
from variorum.inference.summaries.reconstruction import marginals_on, reconstruct
from variorum.inference.summaries.rooting import root_probabilities
from variorum.inference.summaries.stemma_fit import StemmaFit
from variorum.models.copying.interface import CopyModel
from variorum.models.copying.parameters import parameter_values
from variorum.models.likelihood.evaluate import require_finite
from variorum.models.likelihood.patterns import node_capacity
from variorum.models.trees.constraints import Constraints, Limits, build_limits, is_rooted
from variorum.models.trees.pruning import bifurcate
from variorum.models.trees.relations import splits
from variorum.models.trees.tree import stemma_of
from variorum.texts.sites import Sites


class Estimate(NamedTuple):
    """A tree, the rate of the edge above each node, and the model at its estimates.

    Attributes:
        source: For a bifurcating form, the tree that it stands for and each node's origin there.
    """

    parents: np.ndarray
    rates: np.ndarray
    model: CopyModel
    source: "tuple[Estimate, np.ndarray] | None" = None

    def bifurcated(self, num_witnesses: int) -> "Estimate":
        """The added edges have rate 0, so the likelihood stays the same."""
        parents, origins = bifurcate(self.parents, num_witnesses)
        return Estimate(parents, np.where(origins < 0, 0, self.rates[origins]), self.model, (self, origins))

    def roots(self, sites: Sites, limits: Limits | None) -> np.ndarray:
        """Each node's chance of being the root. Limits speak of the tree before it was bifurcated."""
        if self.source is None:
            return root_probabilities(sites, self.model, self.parents, self.rates, limits)
        before, origins = self.source
        return np.where(origins < 0, 0, before.roots(sites, limits)[origins])


def assemble(
    sites: Sites,
    method: str,
    estimate: Estimate,
    constraints: Constraints,
    draws: Sequence[np.ndarray],
    settings: dict[str, Any],
) -> StemmaFit:
    """`draws` are the posterior or bootstrap trees that give the support, if any."""
    collation, (parents, rates, model, _) = sites.collation, estimate
    limits = build_limits(constraints, collation, node_capacity(2 * collation.num_witnesses))
    rooted = is_rooted(model, limits)
    marginals = marginals_on(sites, model, parents, rates)
    require_finite(marginals.log_likelihood)
    stemma = stemma_of(parents, collation.witnesses, rooted=rooted)
    copies = stemma.edges[:, 1]
    stemma = replace(stemma, changes=marginals.changes[copies])
    if draws:
        support = split_support(draws, collation.num_witnesses, rooted=rooted)
        own = splits(parents, collation.num_witnesses, rooted=rooted)
        stemma = replace(stemma, support=np.array([support.get(own[copy], 0.0) for copy in copies]))
    roots = estimate.roots(sites, limits).tolist() if rooted else []
    parameters = {name: np.asarray(value).tolist() for name, value in parameter_values(model).items()}
    return StemmaFit(
        collation=collation,
        method=method,
        stemma=stemma,
        log_likelihood=marginals.log_likelihood,
        parameters=parameters,
        rates=dict(zip(stemma.names, rates.tolist(), strict=True)),
        reconstruction=reconstruct(marginals),
        settings=settings | {"model": _describe(model)},
        trace={name: np.array([[value]]) for name, value in parameters.items()},
        draws=tuple(draws),
        root_probabilities=dict(zip(stemma.names, roots, strict=True)) if rooted else None,
        model=model,
    )


def _describe(model: CopyModel) -> str:
    base = getattr(model, "base", None)
    return type(model).__name__ + (f"({_describe(base)})" if isinstance(base, CopyModel) else "")
