"""Which witnesses drew on a second exemplar, which one, and where.

Each witness is taken out of the stemma. Its text is then explained twice: as a copy of one node, and as
a mosaic of two, with a hidden Markov chain along the text saying which is followed. The log ratio of
the two best likelihoods is the evidence for contamination.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from variorum.inference.summaries.assembly import Estimate
from variorum.models.copying.interface import CopyModel
from variorum.models.likelihood.chunks import map_over_patterns
from variorum.models.likelihood.messages import pass_down, pass_up, total
from variorum.models.likelihood.patterns import Block, Patterns, round_up
from variorum.models.likelihood.transitions import TINY, Message, TransitionModel
from variorum.models.trees.constraints import Limits
from variorum.models.trees.relations import ancestry
from variorum.models.trees.tree import NO_PARENT, Tree, tree_from_parents
from variorum.runtime.compiling import compiled
from variorum.runtime.loops import at, computed_once
from variorum.runtime.workers import in_threads

# The odds against contamination in any one witness, before its text is seen.
_PRIOR_ODDS = 20
_RATES = np.array([0.25, 0.7, 2.0])
# How the second exemplar is used: its share of the text, and how often the copyist may change over
# in the whole text. Infinity makes the sites independent, for scattered readings.
_HABITS = np.array([(0.4, 2), (0.3, 10), (0.3, np.inf)])
# How many nodes are tried as a second source. In ranking them, a site at which the first does better
# costs no more than it would in a scattered mixture.
_SHORTLIST, _LEAST_GAIN = 32, np.log(0.7 / 0.3)


class Mosaic(NamedTuple):
    """The best account of one witness as a copy of two nodes.

    Attributes:
        mixed_witnesses: The witness, and those of its descendants that show the same mixture.
        flagged: Whether the evidence outweighs the prior odds and the number of mosaics tried.
        second_share: At each of the sites searched, the probability that the second node is followed.
    """

    witness: int
    mixed_witnesses: Int[np.ndarray, " mixed"]
    evidence: float
    flagged: bool
    first: int
    second: int
    second_share: Float[np.ndarray, " site"]
    scattered: bool


class _Sources(NamedTuple):
    """Two nodes as a witness's sources, with the indices of the habit and the rate that suit them best."""

    kept: Array
    partner: Array
    habit: Array
    rate: Array
    log_likelihood: Array


def searched_sites(patterns: Patterns) -> Int[np.ndarray, " site"]:
    return patterns.sites.variable[patterns.sites.counted[patterns.sites.variable]]


def _as_copy_of_each(
    model: CopyModel, blocks: tuple[Block, ...], tree: Tree, witness: Array, removed: Bool[Array, " node"]
) -> Float[Array, "slot rate node"]:
    """The log likelihood of one site of the witness as a copy of each node."""

    @computed_once
    def from_witness(transitions: TransitionModel, chunk: Block) -> Message:
        text = at(chunk.evidence, witness).astype(float)[None]
        return jax.vmap(transitions.send_up, (None, 0))(text, jnp.asarray(_RATES))

    @computed_once
    def of_chunk(transitions: TransitionModel, chunk: Block) -> Float[Array, "rate node pattern"]:
        evidence = jnp.where(removed[:, None, None], chunk.seen | chunk.unseen, chunk.evidence)
        marginals = pass_down(transitions, pass_up(transitions, evidence, tree), tree)
        return (
            jnp.log(total(from_witness(transitions, chunk)[:, None] * marginals) + TINY) * transitions.weight
        )

    return map_over_patterns(lambda *given: of_chunk(*given).transpose(2, 0, 1), model, blocks)


def _filter(log_ratios: Array, share: Array, change: Array) -> tuple[Array, Array]:
    """The forward pass. Returns the log likelihood ratio, and P(second | the sites before) at each site."""

    def advance(carry: tuple[Array, Array], log_ratio: Array) -> tuple[tuple[Array, Array], Array]:
        prior, log_total = carry
        joint = prior * jnp.exp(log_ratio)
        either = joint + 1 - prior
        return ((1 - change) * joint / either + change * share, log_total + jnp.log(either)), prior

    zeros = jnp.zeros(jnp.broadcast_shapes(log_ratios.shape[1:], share.shape))
    (_, log_total), priors = lax.scan(advance, (zeros + share, zeros), log_ratios)
    return log_total, priors


@compiled
def _best_mosaic(
    model: CopyModel,
    blocks: tuple[Block, ...],
    tree: Tree,
    slots: Int[Array, " site"],
    witness: Array,
    removed: Bool[Array, " node"],
    mixed: Bool[Array, " node"],
) -> tuple[Array, ...]:
    by_pattern = _as_copy_of_each(model, blocks, tree, witness, removed | mixed)
    counts = jnp.concatenate([block.counts for block in blocks])
    varies = jnp.concatenate([block.seen.sum(axis=0) > 1 for block in blocks])
    constant, variable = jnp.tensordot(
        counts * jnp.stack([~varies, varies]), by_pattern, 1, precision="highest"
    )
    nodes = jnp.arange(len(removed))
    usable = (nodes < tree.num_nodes) & ~removed
    # Where its copies stay in the tree, the place that the witness leaves is a fair single source.
    keeps_place = (nodes == witness) & ((tree.parents == witness) & usable).any()
    alone = jnp.where(usable | keeps_place, variable + constant, -jnp.inf)
    shares = jnp.asarray(_HABITS[:, 0])[:, None, None]
    changes = jnp.minimum(1, 2 * _HABITS[:, 1] / (slots >= 0).sum())[:, None, None]

    def log_ratios(others: Array, kept: Array) -> Float[Array, "site rate other"]:
        ratios = (by_pattern[:, :, others] - by_pattern[:, :, kept, None]).clip(-30, 30)
        return jnp.where(slots[:, None, None] >= 0, ratios[slots], 0)

    def find_partner(_: Array, found: _Sources) -> _Sources:
        """Keep the source found last, and choose the other among those that explain most that it does not."""
        kept = found.partner
        offered = usable & (nodes != kept)
        gains = jnp.maximum(by_pattern[:, 1] - by_pattern[:, 1, kept, None], _LEAST_GAIN)
        others = jnp.sort(lax.top_k(jnp.where(offered, counts * varies @ gains, -jnp.inf), _SHORTLIST)[1])
        totals = (
            _filter(log_ratios(others, kept), shares, changes)[0]
            + alone[:, kept, None]
            + shares * (constant[:, others] - constant[:, kept, None])
        )
        totals = jnp.where(offered[others], totals, -jnp.inf)
        habit, rate, place = jnp.unravel_index(totals.argmax(), totals.shape)
        return _Sources(kept, nodes[others[place]], habit, rate, totals.max())

    start = jnp.where(usable, alone.max(axis=0), -jnp.inf).argmax()
    alone_at_start = _Sources(start, start, start, start, jnp.zeros(()))
    one, other, habit, rate, best = lax.fori_loop(0, 2, find_partner, alone_at_start)
    ratios = log_ratios(other[None], one)[:, rate, 0]
    share, change = shares[habit, 0, 0], changes[habit, 0, 0]
    before, after = _filter(jnp.stack([ratios, ratios[::-1]], axis=1), share, change)[1].T
    logit = jax.scipy.special.logit
    follows = jax.nn.sigmoid(logit(before) + logit(after[::-1]) - logit(share) + ratios)
    # The constant sites were dealt out by the habit's share, and go with the share that was found.
    best += (follows.mean(where=slots >= 0) - share) * (constant[rate, other] - constant[rate, one])
    return best - alone.max(), one, other, follows, habit


def find_mosaics(
    patterns: Patterns, estimate: Estimate, power: float, limits: Limits | None = None
) -> list[Mosaic]:
    """Every witness's best mosaic, the strongest evidence first.

    `power` is that of `Sampling`. A mosaic with a source that `limits` rule out is never flagged.
    """
    parents, rates, model = estimate.parents, estimate.rates, estimate.model
    threshold = np.log(_PRIOR_ODDS * len(parents) * len(_RATES) * len(_HABITS)) / power
    patterns = patterns.trimmed(len(parents))
    capacity = patterns.capacity
    tree, sites = tree_from_parents(parents, capacity, rates), searched_sites(patterns)
    slots = np.full(round_up(len(sites), 512), -1, np.int32)
    slots[: len(sites)] = patterns.slot[sites]
    descendants = np.pad(ancestry(parents).T > 0, ((0, 0), (0, capacity - len(parents))))
    num_witnesses, mixed = patterns.sites.collation.num_witnesses, np.zeros(capacity, bool)

    def trial(witness: int, removed: np.ndarray) -> Mosaic:
        found = _best_mosaic(model, patterns.blocks, tree, slots, witness, removed, mixed)
        evidence, first, second, share, habit = jax.device_get(found)
        share = share[: len(sites)]
        if share.mean() > 0.5:
            first, second, share = second, first, 1 - share
        mixed_witnesses = np.flatnonzero(removed[:num_witnesses])
        possible = limits is None or limits.allowed[np.array([first, second]), witness].all()
        verdict = max(float(evidence), 0), bool(possible and evidence > threshold)
        scattered = bool(np.isinf(_HABITS[habit, 1]))
        return Mosaic(witness, mixed_witnesses, *verdict, int(first), int(second), share, scattered)

    def best_of(witness: int) -> Mosaic:
        # A contaminated witness either has descendants that echo its mixture, or merely seems to have them
        # because it has been placed between its two sources.
        removals = [np.arange(capacity) == witness]
        if descendants[witness].sum() > 1 and parents[witness] != NO_PARENT:
            removals.append(descendants[witness])
        return max((trial(witness, removed) for removed in removals), key=lambda mosaic: mosaic.evidence)

    mosaics = sorted(in_threads(best_of, range(num_witnesses)), key=lambda mosaic: -mosaic.evidence)
    # A source looks like a mosaic of its own exemplar and the mixed witness, until that is set aside.
    for rank, mosaic in enumerate(mosaics):
        if mosaic.flagged and mixed.any():
            cleared = mosaic._replace(evidence=0.0, flagged=False)
            mosaics[rank] = cleared if mixed[mosaic.witness] else best_of(mosaic.witness)
        mixed[mosaics[rank].mixed_witnesses] |= mosaics[rank].flagged
    return sorted(mosaics, key=lambda mosaic: -mosaic.evidence)
