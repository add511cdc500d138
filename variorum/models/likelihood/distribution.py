"""The tree likelihood as a NumPyro distribution, for use in a model of one's own."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from numpyro.distributions import Beta, Distribution, Gamma, constraints

from variorum.models.copying.hierarchy import sample_model
from variorum.models.copying.interface import CopyModel
from variorum.models.copying.parameters import edge_rates_name
from variorum.models.likelihood.evaluate import lay_out, require_values, site_log_likelihoods, with_rates
from variorum.models.likelihood.forward import by_first_appearance, draw_sites
from variorum.models.likelihood.network import USUAL_SHARE, build_network
from variorum.models.likelihood.patterns import Patterns, Shapes, build_patterns, one_block, tight_shapes
from variorum.models.likelihood.validation import ModelOrPriors
from variorum.models.trees.tree import parents_of
from variorum.runtime.mended_numpyro import numpyro
from variorum.texts.collation import LACUNA, Collation
from variorum.texts.sites.coding import Coding, code
from variorum.texts.stemma import Stemma

# A drawn site has room for this many readings, or for as many as the collation's fullest.
_MOST_NEW_READINGS = 16


class Copied(Distribution):
    """The witnesses' states at each site, given a stemma and a copy model: batch `site`, event `witness`.

    Observe the collation with `obs=distribution.observed`. Draws keep its lacunae. Under an open model
    without features of single readings, the numbers only say who agrees, and a draw counts from 0 in the
    order of the witnesses. Otherwise they index the collation's readings, and any higher one is unseen.

    Args:
        rates, shares: As for `log_likelihood`.
    """

    arg_constraints: ClassVar[dict[str, Any]] = {}
    support = constraints.independent(constraints.integer_greater_than(LACUNA), 1)
    pytree_data_fields = ("model", "network")
    pytree_aux_fields = ("patterns",)

    def __init__(
        self,
        collation: Collation,
        stemma: Stemma,
        model: CopyModel,
        *,
        rates: Mapping[str, Any] | None = None,
        shares: Any = USUAL_SHARE,
        coding: Coding = "events",
    ) -> None:
        require_values(model)
        self.model = model
        self.patterns, tree, names = lay_out(code(collation, coding), stemma, model)
        tree = with_rates(tree, names, rates) if rates else tree
        self.network = build_network(stemma, tree, self.patterns.sites, shares)
        super().__init__((len(self.patterns.sites),), (collation.num_witnesses,))

    @property
    def observed(self) -> Int[np.ndarray, "site witness"]:
        return self.patterns.sites.states

    @property
    def _is_exchangeable(self) -> bool:
        """Whether the model is open and tells no reading from another."""
        return self.model.is_open and all(x.ndim == 1 for x in self.patterns.blocks[0].features.values())

    def _unmerged(self) -> Patterns:
        sites = self.patterns.sites
        shapes: Shapes = tight_shapes
        if self._is_exchangeable:
            most = max(len(text.readings) for text in sites.texts)
            shapes = one_block(max(min(self.event_shape[0] + 2, _MOST_NEW_READINGS), most) + 1)
        return build_patterns(sites, self.model, self.patterns.capacity, shapes=shapes, merge=False)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Int[Array, "*sample site witness"]:
        single, afresh = self._unmerged(), self._is_exchangeable

        def draw(key: Array) -> Array:
            states = draw_sites(key, self.model, single.blocks, single.slot, self.network, afresh)
            states = jnp.where(single.slot >= 0, states[: self.event_shape[0]], 0).T
            states = jnp.where(self.observed == LACUNA, LACUNA, states)
            return by_first_appearance(states) if afresh else states

        return jax.lax.map(draw, jax.random.split(key, int(np.prod(sample_shape)))).reshape(
            self.shape(sample_shape)
        )

    def log_prob(self, value: Int[Array, "*sample site witness"]) -> Float[Array, "*sample site"]:
        own = site_log_likelihoods(self.model, self.patterns, self.network)
        if not isinstance(value, jax.core.Tracer) and np.array_equal(value, self.observed):
            return own
        others = jnp.vectorize(self._log_prob_unmerged, signature="(s,w)->(s)")(value)
        # Only the collation knows what its ambiguous cells allow.
        return jnp.where((value == self.observed).all(axis=-1), own, others)

    def _log_prob_unmerged(self, value: Array) -> Array:
        single, afresh = self._unmerged(), self._is_exchangeable
        used = np.flatnonzero(single.slot >= 0)
        value = by_first_appearance(value) if afresh else value
        cells = jnp.full((single.capacity, single.num_slots), LACUNA)
        cells = cells.at[: self.event_shape[0], single.slot[used]].set(value[used].T)
        blocks = []
        for block in single.blocks:
            own, cells = cells[:, None, : len(block.counts)], cells[:, len(block.counts) :]
            states = jnp.arange(block.width)[:, None]
            if afresh:
                count = (own.max(axis=(0, 1)) + 1).clip(1, block.width - 1)
                block = block._replace(seen=states < count, unseen=states == count)
            reads = (own == LACUNA) | (jnp.minimum(own, block.seen.sum(axis=0)) == states)
            blocks.append(block._replace(evidence=reads & (block.seen | block.unseen)))
        return site_log_likelihoods(self.model, replace(single, blocks=tuple(blocks)), self.network)


def stemma_model(
    collation: Collation,
    stemma: Stemma,
    model: ModelOrPriors,
    *,
    coding: Coding = "events",
    observe: bool = True,
) -> None:
    """A NumPyro model with a site for each prior in `model`, and for the `readings`.

    `rate` holds the edges' rates, and `dashed_share` how often each dashed edge is followed.
    """
    parents, names = parents_of(stemma, collation.witnesses)
    rate_name = edge_rates_name(model) if isinstance(model, CopyModel) else "rate"
    model = sample_model(model, len(names))
    rates = None
    if model.edge_shape is not None:
        copies = [name for name, parent in zip(names, parents, strict=True) if parent >= 0]
        with numpyro.plate("edge", len(copies)):
            drawn = numpyro.sample(rate_name, Gamma(model.edge_shape, model.edge_shape))
        rates = dict(zip(copies, drawn, strict=True))
    shares: Any = USUAL_SHARE
    if len(stemma.contamination):
        with numpyro.plate("dashed_edge", len(stemma.contamination)):
            shares = numpyro.sample("dashed_share", Beta(5 * USUAL_SHARE, 5 * (1 - USUAL_SHARE)))
    copied = Copied(collation, stemma, model, rates=rates, shares=shares, coding=coding)
    with numpyro.plate("site", len(copied.observed)):
        numpyro.sample("readings", copied, obs=copied.observed if observe else None)
