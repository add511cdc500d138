"""Where the root is, given the edges, and which edges that gives a direction."""

import numpy as np
from jaxtyping import Bool, Float

from variorum.inference.summaries.reliance import tempering_power
from variorum.models.copying.interface import CopyModel
from variorum.models.likelihood.evaluate import require_finite, total_log_likelihood
from variorum.models.likelihood.patterns import build_patterns, node_capacity
from variorum.models.trees.constraints import Limits, is_rooted
from variorum.models.trees.priors import Pedigree
from variorum.models.trees.pruning import enforce_limits, prune
from variorum.models.trees.relations import ancestry, path_lengths
from variorum.models.trees.tree import edge_rows, reroot, reroot_with_rates, tree_from_parents
from variorum.texts.sites import Sites

ROOT_IS_KNOWN = 0.9
"""The probability from which one manuscript is named as the archetype."""

# An edge has a direction if the root lies beyond it with at most this probability, and the evidence has
# made that at least this many times less likely than it was.
_MOST_DOUBT, _LEAST_FALL = 0.05, 5


def root_probabilities(
    sites: Sites, model: CopyModel, parents: np.ndarray, rates: np.ndarray, limits: Limits | None
) -> Float[np.ndarray, " node"]:
    """The tempered posterior of the root. Without a prior, all that the limits allow start equal."""
    capacity = node_capacity(max(len(parents), 2 * sites.collation.num_witnesses))
    blocks = () if not is_rooted(model, None) else build_patterns(sites, model, capacity).blocks
    scores, num_witnesses = np.zeros(len(parents)), sites.collation.num_witnesses
    for root in range(len(parents)):
        turned, turned_rates = reroot_with_rates(parents, rates, root)
        if limits is not None and not limits.admit(turned, sites.collation.num_witnesses):
            scores[root] = -np.inf
        elif blocks:
            scores[root] = tempering_power(sites) * total_log_likelihood(
                model, blocks, tree_from_parents(turned, capacity, turned_rates)
            )
        if limits is not None and limits.prior is not None:
            pruned = prune(turned, num_witnesses, rooted=True)
            scores[root] += limits.prior(Pedigree.of(pruned, num_witnesses, len(limits.allowed)))
    require_finite(scores.max())
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()


def at_likeliest_root(
    sites: Sites, model: CopyModel, parents: np.ndarray, rates: np.ndarray, limits: Limits | None
) -> np.ndarray:
    """The tree hung from its likeliest root, or the most central of several; `parents` if it is so."""
    num_witnesses = sites.collation.num_witnesses
    chances = root_probabilities(sites, model, parents, rates, limits)
    remoteness = path_lengths(parents, len(parents))[:num_witnesses].sum(axis=0)
    root = int(np.where(chances >= 0.999 * chances.max(), remoteness, np.inf).argmin())
    if root == parents.argmin():
        return parents
    return enforce_limits(prune(reroot(parents, root), num_witnesses, rooted=True), num_witnesses, limits)


def directed_edges(parents: np.ndarray, chances: Float[np.ndarray, " node"]) -> Bool[np.ndarray, " edge"]:
    """Which of `edge_rows(parents)` run the way they are drawn, given the chances of each root."""
    beyond = ancestry(parents).T[edge_rows(parents)[:, 1]]
    doubt = beyond @ chances
    return (doubt <= _MOST_DOUBT) & (doubt * _LEAST_FALL <= beyond.mean(axis=1))
