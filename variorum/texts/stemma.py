"""Who copied whom: a graph over surviving and lost manuscripts."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, count
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from jaxtyping import Bool, Float, Int

from variorum.drawing.svg import stemma_svg
from variorum.errors import InputError

if TYPE_CHECKING:
    import networkx as nx

_GREEK = "αβγδεζηθικλμνξοπρστυφχψω"
_LOOK_ALIKES = {"ο": "o", "ν": "v"}


def lost_names(taken: Collection[str]) -> Iterator[str]:
    """Greek letters for lost manuscripts (α ... ω, α2 ...), passing over names already in use.

    Where Greek letters are sigla, α2 would be read as a second hand, so "lost 1" follows the last letter.
    """
    letters = [x for x in _GREEK if x not in taken and _LOOK_ALIKES.get(x, x) not in taken]
    has_greek = any(name[:1] in _GREEK for name in taken if name)
    later = (f"lost {n}" for n in count(1)) if has_greek else (f"{x}{n}" for n in count(2) for x in letters)
    names = chain(letters, later)
    return (name for name in names if name not in taken)


def _no_edges() -> np.ndarray:
    return np.zeros((0, 2), int)


@dataclass(frozen=True, eq=False)
class Stemma:
    """Manuscripts and copying. Survivors may be ancestors, and a manuscript may have many copies.

    Attributes:
        edges: Rows of (exemplar, copy), as indices into `names`.
        contamination: Rows of (second exemplar, copy), drawn dashed.
        rooted: False where the root is not known.
        changes: The expected number of changes on each of `edges`, where known.
        support: The probability or bootstrap share of each of `edges`, where known.
        arrows: Which of `edges` have a known direction, where `rooted` does not say it for all.
        contamination_support: The probability of each row of `contamination`, where known.
        rates: The rate of each of `edges`, in a draw from the posterior.
    """

    names: tuple[str, ...]
    extant: Bool[np.ndarray, " node"]
    edges: Int[np.ndarray, "edge 2"]
    contamination: Int[np.ndarray, "extra 2"] = field(default_factory=_no_edges)
    rooted: bool = True
    changes: Float[np.ndarray, " edge"] | None = None
    support: Float[np.ndarray, " edge"] | None = None
    arrows: Bool[np.ndarray, " edge"] | None = None
    contamination_support: Float[np.ndarray, " extra"] | None = None
    rates: Float[np.ndarray, " edge"] | None = None

    def __post_init__(self) -> None:
        if len(set(self.names)) != len(self.names):
            repeated = sorted({name for name in self.names if self.names.count(name) > 1})
            raise InputError(f"The stemma has more than one node named {', '.join(repeated)}.")

    @classmethod
    def from_edges(
        cls,
        edges: Iterable[tuple[str, str]],
        *,
        lost: Collection[str] = (),
        contamination: Iterable[tuple[str, str]] = (),
        nodes: Iterable[str] = (),
        **details: Any,
    ) -> Self:
        """Build a stemma from (exemplar, copy) names; `nodes` fixes the order of the first names."""
        index = {name: number for number, name in enumerate(dict.fromkeys(nodes))}

        def numbered(pairs: Iterable[tuple[str, str]]) -> np.ndarray:
            rows = [[index.setdefault(name, len(index)) for name in pair] for pair in pairs]
            return np.array(rows, int).reshape(-1, 2)

        main, second = numbered(edges), numbered(contamination)
        extant = np.array([name not in lost for name in index], bool)
        return cls(tuple(index), extant, main, second, **details)

    @property
    def witnesses(self) -> tuple[str, ...]:
        return tuple(name for name, survives in zip(self.names, self.extant, strict=True) if survives)

    @property
    def lost(self) -> tuple[str, ...]:
        return tuple(name for name, survives in zip(self.names, self.extant, strict=True) if not survives)

    @property
    def directed(self) -> Bool[np.ndarray, " edge"]:
        """For each of `edges`, whether it is known which end is the exemplar."""
        return np.full(len(self.edges), self.rooted) if self.arrows is None else self.arrows

    @property
    def named_edges(self) -> list[tuple[str, str]]:
        return [(self.names[parent], self.names[child]) for parent, child in self.edges]

    def to_networkx(self) -> "nx.Graph":
        """A DiGraph if rooted, else a Graph. Nodes carry `extant`, and edges `contamination`."""
        import networkx as nx

        graph = nx.DiGraph() if self.rooted else nx.Graph()
        for name, survives in zip(self.names, self.extant, strict=True):
            graph.add_node(name, extant=bool(survives))
        measures = {"changes": self.changes, "support": self.support}
        for row, (parent, child) in enumerate(self.named_edges):
            known = {name: float(values[row]) for name, values in measures.items() if values is not None}
            graph.add_edge(parent, child, contamination=False, **known)
        for row, (source, copy) in enumerate(self.contamination):
            known = (
                {} if (chances := self.contamination_support) is None else {"support": float(chances[row])}
            )
            graph.add_edge(self.names[source], self.names[copy], contamination=True, **known)
        return graph

    def __repr__(self) -> str:
        direction = "rooted" if self.rooted else "unrooted"
        return f"Stemma({len(self.witnesses)} witnesses, {len(self.lost)} lost, {direction})"

    def _repr_svg_(self) -> str:
        return stemma_svg(self)
