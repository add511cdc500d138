"""The odds that one branch of a stemma had two exemplars.

The branch is cut off. At each site its text then has a likelihood as a copy of each place in the rest.
These give its likelihood under one exemplar and under two, summed over the places, the copyist's care, and
where each exemplar is followed.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import logsumexp
from jaxtyping import Array, Bool, Float, Int

from variorum.models.copying.interface import CopyModel
from variorum.models.likelihood.borrowing import WAYS, Passages, log_gains, over_stretches
from variorum.models.likelihood.chunks import map_over_patterns
from variorum.models.likelihood.messages import pass_down, pass_up, total
from variorum.models.likelihood.patterns import Block
from variorum.models.likelihood.transitions import TINY, Message, TransitionModel
from variorum.models.trees.tree import Tree
from variorum.runtime.compiling import compiled
from variorum.runtime.loops import computed_once

RATES = np.array([0.04, 0.25, 0.55, 1.0, 1.9, 3.6, 10.0])
RATE_PRIOR = np.array([0.1, 0.1, 0.25, 0.33, 0.19, 0.025, 0.005])
STRAYING = np.array([0.0, 0.12])
"""The chance that a copyist, mending or guessing, writes what a manuscript picked at random has."""

_USUAL_RATE = 3
_NUM_FREE_RATES = 2
# Only this many places are summed over. The rest would add next to nothing.
_SHORTLIST = 12


class Weighing(NamedTuple):
    """What is found for a branch. Places are numbered: the nodes, and then the edges above them.

    Attributes:
        alone: The log probability of each of `places`, given that there was one exemplar.
        log_ratios: Of each way and pair of `places`, against one exemplar in any place.
        uneven: The same for one exemplar, copied far more freely over a stretch than elsewhere.
        likelihoods: Of one site of each pattern as a copy of each of `places`, for the likeliest copyist.
    """

    places: Int[Array, " place"]
    alone: Float[Array, " place"]
    log_ratios: Float[Array, "way first second"]
    uneven: Float[Array, ""]
    likelihoods: Float[Array, "pattern place"]


def _as_copy_of_each(
    model: CopyModel, blocks: tuple[Block, ...], tree: Tree, inside: Tree, moved: Bool[Array, " node"]
) -> Float[Array, "slot rate node"]:
    """P(the text of `inside` | the text of all that is not `moved`), if the branch is a copy of each node."""

    @computed_once
    def from_branch(transitions: TransitionModel, chunk: Block) -> Message:
        below = pass_up(
            transitions._replace(root=jnp.ones_like(transitions.root)), chunk.evidence, inside
        ).root
        return jax.vmap(transitions.send_up, (None, 0))(below, jnp.asarray(RATES))

    @computed_once
    def of_chunk(transitions: TransitionModel, chunk: Block) -> Float[Array, "rate node pattern"]:
        evidence = jnp.where(moved[:, None, None], chunk.seen | chunk.unseen, chunk.evidence)
        marginals = pass_down(transitions, pass_up(transitions, evidence, tree), tree)
        likelihoods = total(from_branch(transitions, chunk)[:, None] * marginals) + TINY
        return jnp.exp(jnp.log(likelihoods / likelihoods.max(axis=(0, 1))).clip(-30) * transitions.weight)

    return map_over_patterns(lambda *given: of_chunk(*given).transpose(2, 0, 1), model, blocks)


def _shortlist(
    likelihoods: Float[Array, "pattern place"], counts: Array, log_priors: Float[Array, " place"]
) -> Int[Array, " chosen"]:
    """The best single exemplars, and the places that explain most of what the very best does not."""
    logs = jnp.log(likelihoods)
    alone = counts @ logs + log_priors
    gains = logs - logs[:, alone.argmax(), None]
    scores = jnp.stack([alone, *(counts @ jnp.maximum(gains, least) for least in (-0.5, 0))])
    scores = jnp.where(jnp.isfinite(log_priors), scores, -jnp.inf)
    ranks = (scores[:, None, :] > scores[:, :, None]).sum(axis=2).min(axis=0)
    return jax.lax.top_k(-ranks, _SHORTLIST)[1]


@compiled
def weigh(
    model: CopyModel,
    blocks: tuple[Block, ...],
    passages: Passages,
    tree: Tree,
    inside: Tree,
    moved: Bool[Array, " node"],
    priors: Float[Array, " place"],
    power: Array,
) -> Weighing:
    """`inside` is the part of the branch whose text counts, and `priors` add up to 1."""
    at_nodes = _as_copy_of_each(model, blocks, tree, inside, moved)
    counts, num_nodes = passages.counts.sum(axis=0), len(moved)

    # A change on an edge is as likely to fall before its middle as after.
    usual = at_nodes[:, _USUAL_RATE]
    places = _shortlist(
        jnp.hstack([usual, (usual + usual[:, tree.parents]) / 2]), power * counts, jnp.log(priors)
    )
    nodes = places % num_nodes
    faithful = (
        at_nodes[..., nodes] + at_nodes[..., jnp.where(places < num_nodes, nodes, tree.parents[nodes])]
    ) / 2
    anywhere = at_nodes @ (priors[:num_nodes] / priors[:num_nodes].sum())
    likelihoods = jnp.hstack([(1 - x) * faithful + x * anywhere[..., None] for x in STRAYING.tolist()])
    likelihoods /= likelihoods[:, _USUAL_RATE, None, :1]

    log_priors = jnp.log(priors[places])
    copyists = np.log(np.tile(RATE_PRIOR, len(STRAYING)) / len(STRAYING))[:, None]
    one = power * jnp.tensordot(counts, jnp.log(likelihoods), 1, precision="highest") + copyists + log_priors
    two = log_gains(likelihoods[..., None], likelihoods[..., None, :], passages, power) + one[..., None]
    two += jnp.where(jnp.eye(_SHORTLIST, dtype=bool), -jnp.inf, log_priors)
    by_passage = power * jnp.tensordot(passages.counts, jnp.log(likelihoods), 1, precision="highest")
    freely = by_passage[:, -_NUM_FREE_RATES:, None] - by_passage[:, None]
    uneven = logsumexp(over_stretches(freely, WAYS[0]) + one) - np.log(_NUM_FREE_RATES)
    copyist = two.max(axis=(0, 2, 3)).argmax()
    unmixed = logsumexp(one)
    alone, log_ratios = logsumexp(one, axis=0) - unmixed, logsumexp(two, axis=1) - unmixed
    return Weighing(places, alone, log_ratios, uneven - unmixed, likelihoods[:, copyist])
