"""What an editor knows beforehand: dates, the root, and edges that must or must not be there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from variorum.errors import InputError
from variorum.models.copying.interface import CopyModel
from variorum.models.trees.priors import Pedigree, TreePrior
from variorum.models.trees.tree import NO_PARENT, top_down
from variorum.texts.collation import Collation


@dataclass(frozen=True)
class Constraints:
    """Limits on the stemma, in sigla. Edges are (exemplar, copy).

    Attributes:
        root: The witness from which all others descend.
        use_dates: Whether the collation's dates bar a witness from being an earlier one's ancestor.
        prior: The log prior of a rooted stemma, less a constant, in place of the posterior's own.
    """

    root: str | None = None
    required: Sequence[tuple[str, str]] = ()
    forbidden: Sequence[tuple[str, str]] = ()
    use_dates: bool = True
    prior: TreePrior | None = None

    def described(self) -> dict[str, Any]:
        """For a fit's settings, which hold no code."""
        function = getattr(self.prior, "func", self.prior)
        prior = self.prior and getattr(function, "__name__", type(function).__name__).strip("_")
        return vars(self) | {"prior": prior}


class Limits(NamedTuple):
    """Constraints as arrays over nodes, the witnesses first."""

    allowed: Bool[Array, "exemplar copy"]
    may_be_root: Bool[Array, " node"]
    earliest: Float[Array, " node"]
    latest: Float[Array, " node"]
    prior: TreePrior | None = None

    def inherited_earliest(self, parents: Array) -> Array:
        """For each node, the latest of the earliest dates of itself and its ancestors."""
        earliest, ancestor = jnp.asarray(self.earliest), parents
        for _ in range(len(parents).bit_length()):
            earliest, ancestor = jnp.maximum(earliest, earliest[ancestor]), ancestor[ancestor]
        return earliest

    def required_edges(self, num_witnesses: int) -> list[list[int]]:
        allowed = np.asarray(self.allowed)[:, :num_witnesses]
        # The last row is that of a lost node, which may be the exemplar of any witness but a required copy.
        return np.argwhere(allowed[:num_witnesses] & ~allowed[-1]).tolist()

    def admit(self, parents: np.ndarray, num_witnesses: int) -> bool:
        has_edges = all(parents[copy] == exemplar for exemplar, copy in self.required_edges(num_witnesses))
        has_root = bool(self.may_be_root[parents.argmin()])
        return has_edges and has_root and not offenders(parents, num_witnesses, self)


def is_rooted(model: CopyModel, limits: Limits | None) -> bool:
    """Whether the direction of the edges means anything: the limits or the model must tell it."""
    return limits is not None or not model.symmetric or model.has_edge_effects


def build_limits(constraints: Constraints, collation: Collation, capacity: int) -> Limits | None:
    """None where nothing constrains the stemma."""

    def node(siglum: str) -> int:
        if siglum not in collation.witnesses:
            raise InputError(f"{siglum} is not a witness with text in this collation.")
        return collation.witnesses.index(siglum)

    earliest, latest = np.full(capacity, -np.inf), np.full(capacity, np.inf)
    for witness, siglum in enumerate(collation.witnesses):
        if constraints.use_dates and siglum in collation.dates:
            earliest[witness], latest[witness] = collation.dates[siglum]
    allowed, may_be_root = earliest[:, None] <= latest, np.ones(capacity, bool)
    for exemplar, copy in constraints.forbidden:
        allowed[node(exemplar), node(copy)] = False
    if constraints.root is not None:
        may_be_root = np.arange(capacity) == node(constraints.root)
        allowed[:, node(constraints.root)] = False
        if earliest[node(constraints.root)] > latest.min():
            older = collation.witnesses[latest.argmin()]
            raise InputError(f"{constraints.root} is later than {older}, so it cannot be the root.")
    parents = np.full(capacity, NO_PARENT)
    for exemplar, copy in constraints.required:
        if not allowed[node(exemplar), node(copy)]:
            raise InputError(
                f"The edge {exemplar} -> {copy} contradicts the dates, the root or another edge."
            )
        allowed[:, node(copy)] = np.arange(capacity) == node(exemplar)
        may_be_root[node(copy)], parents[node(copy)] = False, node(exemplar)
    if len(top_down(parents)) < capacity:
        raise InputError("The required edges form a cycle.")
    # A required copy is no older than its exemplar, whatever its own date says.
    dated_by = np.arange(capacity)
    for below in top_down(parents):
        above = parents[below]
        if above != NO_PARENT and earliest[above] > earliest[below]:
            earliest[below], dated_by[below] = earliest[above], dated_by[above]
        if earliest[below] > latest[below]:
            later, older = (collation.witnesses[x] for x in (dated_by[below], below))
            raise InputError(f"{later} is later than {older}, so the required edges cannot all hold.")
    if allowed.all() and may_be_root.all() and constraints.prior is None:
        return None
    prior = constraints.prior and _as_data(constraints.prior, collation.num_witnesses, capacity)
    return Limits(allowed, may_be_root, earliest, latest, prior)  # type: ignore[arg-type]


def _as_data(prior: TreePrior, num_witnesses: int, capacity: int) -> TreePrior:
    star = Pedigree.of(np.array([*[num_witnesses] * num_witnesses, NO_PARENT]), num_witnesses, capacity)
    if jnp.shape(value := prior(star)) or jnp.isnan(value):
        raise InputError(
            "A prior on stemmata must return one log weight, and not NaN. Mask with `exists`, and add up."
        )
    return prior if isinstance(prior, jax.tree_util.Partial) else jax.tree_util.Partial(prior)


def offenders(parents: np.ndarray, num_witnesses: int, limits: Limits) -> list[int]:
    """The witnesses that may not be the exemplar, the ancestor or the root that the tree makes them."""
    latest = np.full(len(parents), np.inf)
    latest[:num_witnesses] = limits.latest[:num_witnesses]
    found = set()
    for node in reversed(top_down(parents)):
        parent = parents[node]
        if node < num_witnesses and limits.earliest[node] > latest[node]:
            found.add(node)
        if parent != NO_PARENT:
            latest[parent] = min(latest[parent], latest[node])
            if max(parent, node) < num_witnesses and not limits.allowed[parent, node]:
                found.add(int(parent))
    return sorted(found)
