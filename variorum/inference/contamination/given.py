"""Dashed edges that an editor has drawn: where each was followed, and how much it explains."""

from collections.abc import Sequence

import numpy as np

from variorum.inference.contamination.claims import Claim
from variorum.inference.contamination.tracing import DOUBT, Tracer
from variorum.inference.summaries.assembly import Estimate
from variorum.models.likelihood.evaluate import pointwise_log_likelihood
from variorum.models.likelihood.network import following
from variorum.models.likelihood.patterns import Patterns
from variorum.models.trees.relations import ancestry
from variorum.models.trees.tree import padded_tree


def trace_given(
    patterns: Patterns, estimate: Estimate, dashed: Sequence[tuple[int, int]]
) -> tuple[list[Claim], Patterns]:
    """A claim for each (source, copy), and the patterns without the borrowed readings.

    What one edge explains is set aside before the next is tried, so that no reading counts twice.
    """
    tracer, below, claims = Tracer(patterns, power=1), ancestry(estimate.parents).T > 0, []

    def by_pattern(parents: np.ndarray) -> np.ndarray:
        tree = padded_tree(parents, patterns.capacity, estimate.rates)
        return np.asarray(pointwise_log_likelihood(estimate.model, patterns.blocks, tree)[0])

    for source, copy in dashed:
        gains = by_pattern(following(estimate.parents, [(source, copy)], [True])) - by_pattern(
            estimate.parents
        )
        trace = tracer.trace(np.exp(gains.clip(-30, 30)))
        claims.append(Claim(source, copy, trace, trace.log_gain, None, is_drawn=True))
        patterns = patterns.without(below[copy], trace.borrowed(DOUBT))
    return claims, patterns
