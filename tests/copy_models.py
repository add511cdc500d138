"""A copy model as a user would write it."""

import jax.numpy as jnp
import numpy as np

from variorum.models import CopyModel


class Shortening(CopyModel):
    """A dense, asymmetric model: a reading turns more readily into a shorter one."""

    alpha: float = 0.05
    lengthening: float = 0.3

    def features(self, text, collation):
        return {"length": np.array([len(reading) for reading in text.readings])}

    def transition(self, site):
        length = site.features["length"]
        return self.alpha * jnp.where(length > length[:, None], self.lengthening, 1.0)


class Closed(Shortening):
    pool = None
