"""The uniform copy model: every change of a word is equally likely."""

import jax.numpy as jnp
import numpy as np

from variorum.models.copying.interface import CopyModel, Parameter, Redraw, Site, require_between
from variorum.models.copying.parameters import is_prior
from variorum.texts.collation import Collation
from variorum.texts.sites import SiteText


class Uniform(CopyModel):
    """A word stays with probability 1 - alpha, or becomes any other of its readings (Roos and Zou, eq. 2).

    Args:
        alpha: The chance that one word changes in one copying.
        pool: How many readings a word can take on average, seen or not, above 2; the smaller, the more
            often two copyists make the same slip. None allows just the readings that survive, as in the
            paper. Constant sites then say nothing and an estimate of alpha would be far too high, so
            where alpha is a prior, the pool is estimated too unless it is given.
    """

    alpha: Parameter = 0.05
    pool: Parameter | None = None

    knows_unseen = True

    def __post_init__(self) -> None:
        require_between("alpha", self.alpha, 0, 1)
        require_between("The pool", self.pool, 2)
        if self.pool is None and is_prior(self.alpha):
            from variorum.runtime.mended_numpyro import distributions

            object.__setattr__(self, "pool", distributions.Pareto(2.0, 0.5))

    def transition(self, site: Site) -> Redraw:
        size = jnp.maximum(site.num_readings + self.num_unseen(site), 2)
        return Redraw(self.alpha * size / (size - 1), self.root(site)[None])

    def features(self, text: SiteText, collation: Collation) -> dict[str, np.ndarray]:
        return {}

    @property
    def symmetric(self) -> bool:
        return True
