"""The tree likelihood as a NumPyro distribution, for use in a model of one's own."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from numpyro.distributions import Beta, Distribution, Gamma, constraints

from variorum.models.copying.interface import CopyModel
from variorum.models.copying.parameters import priors, with_values
from variorum.models.likelihood.evaluate import lay_out, require_values, site_log_likelihoods, with_rates
from variorum.models.likelihood.forward import draw_sites
from variorum.models.likelihood.network import USUAL_SHARE, build_network
from variorum.models.likelihood.patterns import build_patterns
from variorum.models.trees.tree import parents_of
from variorum.runtime.mended_numpyro import numpyro
from variorum.texts.collation import LACUNA, Collation
from variorum.texts.sites.coding import Coding
from variorum.texts.stemma import Stemma


class Copied(Distribution):
    """The witnesses' states at each site, given a stemma and a copy model: batch `site`, event `witness`.

    The collation says what can be read at each site. Observe it with `obs=distribution.observed`.
    Draws keep its lacunae, and number a reading that no witness has from the site's number of readings up.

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
        coding: Coding = "verbatim",
    ) -> None:
        require_values(model)
        self.model = model
        self.patterns, tree, names = lay_out(collation, stemma, model, coding)
        tree = with_rates(tree, names, rates) if rates else tree
        self.network = build_network(stemma, tree, self.patterns.sites, shares)
        super().__init__((len(self.patterns.sites),), (collation.num_witnesses,))

    @property
    def observed(self) -> Int[np.ndarray, "site witness"]:
        return self.patterns.sites.states

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Int[Array, "*sample site witness"]:
        single = build_patterns(self.patterns.sites, self.model, self.patterns.capacity, merge=False)
        keys = jax.random.split(key, int(np.prod(sample_shape)))
        draws = jax.lax.map(
            lambda key: draw_sites(key, self.model, single.blocks, single.slot, self.network), keys
        )
        states = jnp.where(single.slot >= 0, draws[:, : self.event_shape[0]], 0).swapaxes(1, 2)
        return jnp.where(self.observed == LACUNA, LACUNA, states).reshape(self.shape(sample_shape))

    def log_prob(self, value: Int[Array, "*sample site witness"]) -> Float[Array, "*sample site"]:
        if not isinstance(value, jax.core.Tracer) and np.array_equal(value, self.observed):
            return site_log_likelihoods(self.model, self.patterns, self.network)
        return jnp.vectorize(self._log_prob_unmerged, signature="(s,w)->(s)")(value)

    def _log_prob_unmerged(self, value: Array) -> Array:
        single = build_patterns(self.patterns.sites, self.model, self.patterns.capacity, merge=False)
        used = np.flatnonzero(single.slot >= 0)
        cells = jnp.full((single.capacity, single.num_slots), LACUNA)
        cells = cells.at[: self.event_shape[0], single.slot[used]].set(value[used].T)
        blocks = []
        for block in single.blocks:
            own, cells = cells[:, None, : len(block.counts)], cells[:, len(block.counts) :]
            reads = jnp.minimum(own, block.seen.sum(axis=0)) == jnp.arange(block.width)[:, None]
            was_known = (block.evidence.sum(axis=1, keepdims=True) == 1) & (own == LACUNA)
            anything = jnp.where(was_known, block.seen | block.unseen, block.evidence)
            blocks.append(
                block._replace(
                    evidence=jnp.where(own == LACUNA, anything, reads & (block.seen | block.unseen))
                )
            )
        return site_log_likelihoods(self.model, replace(single, blocks=tuple(blocks)), self.network)


def stemma_model(
    collation: Collation,
    stemma: Stemma,
    model: CopyModel,
    *,
    coding: Coding = "verbatim",
    observe: bool = True,
) -> None:
    """A NumPyro model with a site for each prior in `model`, and for the `readings`.

    `rate` holds the edges' rates, and `share` how often each dashed edge is followed, where there are any.
    """
    model = with_values(model, {name: numpyro.sample(name, prior) for name, prior in priors(model).items()})
    rates = None
    if model.edge_shape is not None:
        parents, names = parents_of(stemma, collation.witnesses)
        copies = [name for name, parent in zip(names, parents, strict=True) if parent >= 0]
        with numpyro.plate("edge", len(copies)):
            drawn = numpyro.sample("rate", Gamma(model.edge_shape, model.edge_shape))
        rates = dict(zip(copies, drawn, strict=True))
    shares: Any = USUAL_SHARE
    if len(stemma.contamination):
        with numpyro.plate("dashed_edge", len(stemma.contamination)):
            shares = numpyro.sample("share", Beta(5 * USUAL_SHARE, 5 * (1 - USUAL_SHARE)))
    copied = Copied(collation, stemma, model, rates=rates, shares=shares, coding=coding)
    with numpyro.plate("site", len(copied.observed)):
        numpyro.sample("readings", copied, obs=copied.observed if observe else None)
