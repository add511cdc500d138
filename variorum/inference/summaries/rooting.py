"""Where the root is, given the edges."""

import numpy as np
from jaxtyping import Float

from variorum.models.copying.interface import CopyModel
from variorum.models.likelihood.evaluate import require_finite, total_log_likelihood
from variorum.models.likelihood.patterns import build_patterns, node_capacity
from variorum.models.trees.constraints import Limits
from variorum.models.trees.tree import reroot_with_rates, tree_from_parents
from variorum.texts.sites import Sites


def root_probabilities(
    sites: Sites, model: CopyModel, parents: np.ndarray, rates: np.ndarray, limits: Limits | None
) -> Float[np.ndarray, " node"]:
    """The posterior of the root, all nodes that the limits allow being equally likely beforehand."""
    capacity = node_capacity(max(len(parents), 2 * sites.collation.num_witnesses))
    blocks = () if model.symmetric else build_patterns(sites, model, capacity).blocks
    scores = np.zeros(len(parents))
    for root in range(len(parents)):
        turned, turned_rates = reroot_with_rates(parents, rates, root)
        if limits is not None and not limits.admit(turned, sites.collation.num_witnesses):
            scores[root] = -np.inf
        elif blocks:
            scores[root] = total_log_likelihood(
                model, blocks, tree_from_parents(turned, capacity, turned_rates)
            )
    require_finite(scores.max())
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()
