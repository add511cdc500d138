"""What each dashed line claims, in the collation's own labels and readings."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from variorum.inference.summaries.record import Contamination, StemmaRecord


class Borrowing(NamedTuple):
    """A unit at which `witness` has the `reading` of its second exemplar, against that of its first."""

    witness: str
    second_exemplar: str
    unit: str
    reading: str
    exemplar_reading: str


def borrowed_readings(fit: StemmaRecord, case: Contamination) -> list[Borrowing]:
    if not case.borrowed:
        return []
    nodes = list(map(fit.stemma.names.index, (case.witness, case.exemplar)))
    own, first = fit.reconstruction.best[0][nodes]
    return [
        Borrowing(
            case.witness,
            case.second_exemplar,
            fit.collation.unit_label(unit),
            *(fit.collation.readings[unit][states[unit]] for states in (own, first)),
        )
        for unit in case.borrowed
        if own[unit] != first[unit]
    ]


def stretch_labels(fit: StemmaRecord, case: Contamination) -> list[str]:
    label = fit.collation.unit_label
    return [f"from {label(first)} to {label(last)}" for first, last in case.stretches]


def followed_units(fit: StemmaRecord) -> Float[np.ndarray, "dashed unit"]:
    drawn = [case for case in fit.contamination if case.flagged]
    followed = np.zeros((len(drawn), fit.collation.num_units))
    for row, case in zip(followed, drawn, strict=True):
        row[list(case.borrowed)] = 1
        for first, last in case.stretches:
            row[first : last + 1] = 1
    return followed
