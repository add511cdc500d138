"""Priors on stemmata that a user writes: a function from a `Pedigree` to a log weight."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int

from variorum.errors import InputError
from variorum.models.trees.tree import NO_PARENT


class Pedigree(NamedTuple):
    """A rooted stemma as padded arrays. The witnesses come first, in the collation's order.

    Every lost manuscript in it has two copies or more.

    Attributes:
        parents: Each node's exemplar; -1 for the root and for the padding.
        exists: False for the padding, which may lie between lost nodes.
    """

    parents: Int[Array, " node"]
    exists: Bool[Array, " node"]
    extant: Bool[Array, " node"]

    @classmethod
    def of(cls, parents: np.ndarray, num_witnesses: int, capacity: int) -> "Pedigree":
        nodes, padding = jnp.arange(capacity), (0, capacity - len(parents))
        padded = jnp.asarray(np.pad(parents, padding, constant_values=NO_PARENT))
        return cls(padded, nodes < len(parents), nodes < num_witnesses)

    @property
    def num_lost(self) -> Int[Array, ""]:
        return (self.exists & ~self.extant).sum()

    @property
    def num_copies(self) -> Int[Array, " node"]:
        return (self.parents == jnp.arange(len(self.parents))[:, None]).sum(axis=1)

    @property
    def depth(self) -> Int[Array, " node"]:
        """The number of edges from the root."""
        has_parent = self.parents != NO_PARENT
        depth, above = (
            has_parent.astype(int),
            jnp.where(has_parent, self.parents, jnp.arange(len(self.parents))),
        )
        for _ in range(len(above).bit_length()):
            depth, above = depth + depth[above], above[above]
        return depth


type TreePrior = Callable[[Pedigree], ArrayLike]


def birth_and_loss(copies: float = 1.0, survival: float = 0.3) -> TreePrior:
    """Each manuscript is copied at a steady rate until it goes out of use, and survives by chance.

    Args:
        copies: The mean number of copies made of one manuscript, which is geometrically distributed.
        survival: The chance that a manuscript survives.
    """
    if not (0 < copies < np.inf and 0 < survival < 1):
        raise InputError("copies must be positive, and survival must lie between 0 and 1.")
    return jax.tree_util.Partial(_birth_and_loss, copies / (1 + copies), float(survival))


def _birth_and_loss(again: Array, survival: Array, stemma: Pedigree) -> Float[Array, ""]:
    """With p the chance of one more copy and q that a line dies out, m given lines survive with the chance

        m! (1 - p) p^m / (1 - p q)^(m + 1)

    and each edge may hide any number of lost manuscripts with one such line.
    """
    dying_out = (1 - jnp.sqrt(1 - 4 * again * (1 - again) * (1 - survival))) / (2 * again)

    def log_lines(count: Array | float) -> Array:
        unordered = jax.scipy.special.gammaln(count + 1.0) + jnp.log1p(-again) + count * jnp.log(again)
        return unordered - (count + 1) * jnp.log1p(-again * dying_out)

    hidden = -jnp.log1p(-(1 - survival) * jnp.exp(log_lines(1.0)))
    by_node = (
        log_lines(stemma.num_copies) + jnp.log(jnp.where(stemma.extant, survival, 1 - survival)) + hidden
    )
    return jnp.where(stemma.exists, by_node, 0).sum()
