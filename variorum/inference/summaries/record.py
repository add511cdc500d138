"""What a stemma fit holds, and so what is saved of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from variorum.inference.summaries.convergence import Convergence
from variorum.inference.summaries.reconstruction import Reconstruction
from variorum.models.copying.interface import CopyModel
from variorum.models.trees.tree import parents_of
from variorum.texts.collation import Collation
from variorum.texts.sites import Habit
from variorum.texts.stemma import Stemma

if TYPE_CHECKING:
    from variorum.inference.summaries.checks import Groups


@dataclass(frozen=True)
class Contamination:
    """The best account of one manuscript, surviving or lost, as a copy of two.

    Attributes:
        exemplar: Its parent in the stemma.
        evidence: The log of the tempered likelihood ratio of two exemplars to one.
        flagged: Whether the second edge is drawn.
        share: The share of the text that follows the second exemplar.
        stretches: The first and last unit of each stretch that does, by index; empty for scattered readings.
        probability: That it had a second exemplar; None for an edge that was given, not inferred.
        borrowed: The units, by index, at which it has a reading of the second exemplar against the first.
    """

    witness: str
    exemplar: str
    second_exemplar: str
    evidence: float
    flagged: bool
    share: float
    stretches: tuple[tuple[int, int], ...]
    probability: float | None = None
    borrowed: tuple[int, ...] = ()


class ChainRecord(NamedTuple):
    """The sampler's own form of its draws, from which it can go on; see `models.trees.binary`.

    Attributes:
        steps: Each chain's random walk in parameter space, as directions times their sizes.
        set_aside: The cells that it took as lacunae, since they came from a second exemplar.
    """

    parents: Int[np.ndarray, "chain draw node"]
    rates: Float[np.ndarray, "chain draw node"]
    steps: Float[np.ndarray, "chain direction coordinate"]
    set_aside: Bool[np.ndarray, "witness site"]


@dataclass(frozen=True, eq=False)
class StemmaRecord:
    """A stemma with all that is known about it. Its nodes are the collation's witnesses, then the lost.

    Attributes:
        collation: The input, less any witness that has no text.
        log_likelihood: Of `stemma` under `model` and `rates`, given where its dashed edges are followed.
        parameters: The model's values, estimated or fixed.
        rates: The rate of the edge above each node.
        draws: The parents of each posterior or bootstrap tree, with -1 at the root.
        trace: Alpha and the other estimates, with axes (chain, draw).
        root_probabilities: For each node, given the edges; None where nothing speaks of direction.
        contamination: Each manuscript's best account as a mixture, the strongest first.
        habits: The scribes' habits, in which no agreement was taken as a sign of kinship.
        recurrence: How often a variant has to arise in `stemma`, on average; 1 where all fit it.
        dims, coords: The names of a parameter's own axes in `trace`, and the labels along each.
        model: The copy model at its estimates. It is code, so a loaded fit has None.
    """

    collation: Collation
    method: str
    stemma: Stemma
    log_likelihood: float
    parameters: Mapping[str, Any]
    rates: Mapping[str, float]
    reconstruction: Reconstruction
    settings: Mapping[str, Any]
    trace: Mapping[str, Float[np.ndarray, "chain draw ..."]]
    draws: tuple[np.ndarray, ...] = ()
    root_probabilities: Mapping[str, float] | None = None
    contamination: tuple[Contamination, ...] = ()
    habits: tuple[Habit, ...] = ()
    convergence: Convergence | None = None
    notes: tuple[str, ...] = ()
    recurrence: float | None = None
    dims: Mapping[str, list[str]] = field(default_factory=dict)
    coords: Mapping[str, list[Any]] = field(default_factory=dict)
    chains: ChainRecord | None = None
    model: CopyModel | None = None
    checks_fn: Callable[[], "Groups"] = field(default=dict, repr=False)

    @cached_property
    def checks(self) -> "Groups":
        return self.checks_fn()

    @cached_property
    def parents(self) -> np.ndarray:
        return parents_of(self.stemma, self.collation.witnesses)[0]
