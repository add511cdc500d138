"""From a tree and a model to a `StemmaFit`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from variorum.inference.summaries.lines import line_support
from variorum.inference.summaries.reconstruction import marginals_on, reconstruct
from variorum.inference.summaries.rooting import ROOT_IS_KNOWN, directed_edges, root_probabilities
from variorum.inference.summaries.stemma_fit import StemmaFit
from variorum.models.copying.interface import CopyModel
from variorum.models.copying.parameters import parameter_values
from variorum.models.copying.wrapper import layers
from variorum.models.likelihood.evaluate import require_finite
from variorum.models.likelihood.network import DashedEdge
from variorum.models.likelihood.patterns import node_capacity
from variorum.models.trees.constraints import Constraints, Limits, build_limits, is_rooted
from variorum.models.trees.pruning import bifurcate
from variorum.models.trees.tree import stemma_of
from variorum.texts.sites import Sites


class Estimate(NamedTuple):
    """A tree, the rate of the edge above each node, and the model at its estimates.

    Attributes:
        source: For a bifurcating form, the tree that it stands for and each node's origin there.
        dashed: Second exemplars, and the units that follow them.
    """

    parents: np.ndarray
    rates: np.ndarray
    model: CopyModel
    source: "tuple[Estimate, np.ndarray] | None" = None
    dashed: tuple[DashedEdge, ...] = ()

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
    collation, (parents, rates, model, _, dashed) = sites.collation, estimate
    limits = build_limits(
        constraints, collation, node_capacity(max(2 * collation.num_witnesses, len(parents)))
    )
    roots = estimate.roots(sites, limits) if is_rooted(model, limits) else None
    marginals = marginals_on(sites, model, parents, rates, dashed)
    require_finite(marginals.log_likelihood)
    stemma = stemma_of(parents, collation.witnesses, rooted=False, taken=collation.other_sigla)
    contamination = np.array([edge[:2] for edge in dashed], int).reshape(-1, 2)
    stemma = replace(stemma, changes=marginals.changes[stemma.edges[:, 1]], contamination=contamination)
    if roots is not None:
        directed = directed_edges(parents, roots)
        stemma = replace(stemma, rooted=bool(roots[parents.argmin()] >= ROOT_IS_KNOWN))
        stemma = replace(stemma, arrows=None if (directed == stemma.rooted).all() else directed)
    if draws:
        stemma = replace(
            stemma, support=line_support(draws, parents, collation.num_witnesses, stemma.directed)
        )
    # Lost texts are reconstructed in the forms that were written, habits and all.
    as_written = (
        marginals_on(sites.as_written, model, parents, rates, dashed) if sites.as_written else marginals
    )
    parameters = {name: np.asarray(value).tolist() for name, value in parameter_values(model).items()}
    return StemmaFit(
        collation=collation,
        method=method,
        stemma=stemma,
        log_likelihood=marginals.log_likelihood,
        parameters=parameters,
        rates=dict(zip(stemma.names, rates.tolist(), strict=True)),
        reconstruction=reconstruct(as_written),
        settings=settings | {"model": describe(model)},
        trace={name: np.array([[value]]) for name, value in parameters.items()},
        draws=tuple(draws),
        root_probabilities=None if roots is None else dict(zip(stemma.names, roots.tolist(), strict=True)),
        habits=sites.habits,
        recurrence=float(marginals.changes.sum() / max(len(sites.variant_sizes), 1)),
        model=model,
        **labels_of(model),
    )


def labels_of(model: CopyModel) -> dict[str, Any]:
    """The `dims` and `coords` of the model's parameters."""
    layout = next((x.layout for x in layers(model) if hasattr(x, "layout")), None)
    return {"dims": layout.dims if layout else {}, "coords": layout.coords if layout else {}}


def describe(model: CopyModel) -> str:
    base = getattr(model, "base", None)
    return type(model).__name__ + (f"({describe(base)})" if isinstance(base, CopyModel) else "")
