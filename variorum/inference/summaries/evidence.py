"""The readings that speak for each edge of a stemma, and those that conflict with it."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Int

from variorum.models.trees.relations import ancestry
from variorum.models.trees.tree import parents_of
from variorum.texts.collation import LACUNA, Collation
from variorum.texts.stemma import Stemma


def edge_evidence(
    collation: Collation, stemma: Stemma, inferred: Int[np.ndarray, "node unit"]
) -> Iterator[tuple[str, str, str, str, str, str]]:
    """Rows of parent, child, unit, verdict, a reading and its rival, given each node's likeliest reading.

    A reading that is attested on both sides of an edge without passing along it has strayed. A unit
    "supports" an edge where the text changes there and more witnesses bear that out than have strayed;
    the readings are then the child's and the parent's. Otherwise a stray reading "conflicts".
    """
    parents = parents_of(stemma, collation.witnesses)[0]
    sides = ancestry(parents)[: collation.num_witnesses].T[stemma.edges[:, 1]]
    edges = np.arange(len(sides))
    for unit, readings in enumerate(collation.readings):
        if len(readings) < 2:
            continue
        states = np.arange(len(readings))
        has = collation.states[:, unit, None] == states
        inside = sides @ has
        outside = has.sum(axis=0) - inside
        far, near = inferred[stemma.edges.T, unit]
        strays = np.minimum(inside, outside) * ~((states == near[:, None]) & (states == far[:, None]))
        borne_out = np.minimum(inside[edges, near], outside[edges, far]) * (near != far) * (near != LACUNA)
        for edge in np.flatnonzero(borne_out + strays.sum(axis=1)):
            verdict, reading, rival = "supports", near[edge], far[edge]
            if borne_out[edge] <= strays[edge].sum():
                verdict, reading = "conflicts", strays[edge].argmax()
                rival = near[edge] if reading == far[edge] else far[edge]
            names = (stemma.names[node] for node in stemma.edges[edge])
            yield (*names, collation.unit_label(unit), verdict, readings[reading], readings[rival])  # type: ignore[misc]
