"""The tree likelihood as a NumPyro distribution, for use in a model of one's own."""

from collections.abc import Mapping
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from numpyro.distributions import Distribution, Gamma, constraints

from variorum.models.copying.interface import CopyModel
from variorum.models.copying.parameters import priors, with_values
from variorum.models.likelihood.evaluate import lay_out, pointwise_log_likelihood, require_values, with_rates
from variorum.models.likelihood.forward import draw_collation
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
        rates: The rate of the edge above each named manuscript; 1 where not given.
    """

    arg_constraints: ClassVar[dict[str, Any]] = {}
    support = constraints.independent(constraints.integer_greater_than(LACUNA), 1)
    pytree_data_fields = ("model", "tree")
    pytree_aux_fields = ("patterns",)

    def __init__(
        self,
        collation: Collation,
        stemma: Stemma,
        model: CopyModel,
        *,
        rates: Mapping[str, Any] | None = None,
        coding: Coding = "verbatim",
    ) -> None:
        require_values(model)
        self.model = model
        self.patterns, tree, names = lay_out(collation, stemma, model, coding)
        self.tree = with_rates(tree, names, rates) if rates else tree
        super().__init__((len(self.patterns.sites),), (collation.num_witnesses,))

    @property
    def observed(self) -> Int[np.ndarray, "site witness"]:
        return self.patterns.sites.states

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Int[Array, "*sample site witness"]:
        single = build_patterns(self.patterns.sites, self.model, len(self.tree.parents), merge=False)
        keys = jax.random.split(key, int(np.prod(sample_shape)))
        draws = jax.lax.map(lambda key: draw_collation(key, self.model, single.blocks, self.tree), keys)
        states = jnp.where(single.slot >= 0, draws[:, : self.event_shape[0], single.slot], 0).swapaxes(1, 2)
        return jnp.where(self.observed == LACUNA, LACUNA, states).reshape(self.shape(sample_shape))

    def log_prob(self, value: Int[Array, "*sample site witness"]) -> Float[Array, "*sample site"]:
        if not isinstance(value, jax.core.Tracer) and np.array_equal(value, self.observed):
            by_pattern = pointwise_log_likelihood(self.model, self.patterns.blocks, self.tree)[0]
            return by_pattern[self.patterns.slot] * ((self.patterns.slot >= 0) & self.patterns.sites.counted)
        return jnp.vectorize(self._log_prob_unmerged, signature="(s,w)->(s)")(value)

    def _log_prob_unmerged(self, value: Array) -> Array:
        single = build_patterns(self.patterns.sites, self.model, len(self.tree.parents), merge=False)
        used = np.flatnonzero(single.slot >= 0)
        num_slots = sum(len(block.counts) for block in single.blocks)
        cells = jnp.full((len(self.tree.parents), num_slots), LACUNA)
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
        by_site = pointwise_log_likelihood(self.model, tuple(blocks), self.tree)[0]
        return by_site[single.slot] * ((single.slot >= 0) & single.sites.counted)


def stemma_model(
    collation: Collation,
    stemma: Stemma,
    model: CopyModel,
    *,
    coding: Coding = "verbatim",
    observe: bool = True,
) -> None:
    """A NumPyro model with a site for each prior in `model`, `rate` for its edge rates, and `readings`."""
    model = with_values(model, {name: numpyro.sample(name, prior) for name, prior in priors(model).items()})
    rates = None
    if model.edge_shape is not None:
        parents, names = parents_of(stemma, collation.witnesses)
        copies = [name for name, parent in zip(names, parents, strict=True) if parent >= 0]
        with numpyro.plate("edge", len(copies)):
            drawn = numpyro.sample("rate", Gamma(model.edge_shape, model.edge_shape))
        rates = dict(zip(copies, drawn, strict=True))
    copied = Copied(collation, stemma, model, rates=rates, coding=coding)
    with numpyro.plate("site", len(copied.observed)):
        numpyro.sample("readings", copied, obs=copied.observed if observe else None)
