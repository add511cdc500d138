"""Choosing and weighting units, by the types that their file gives them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from math import inf, prod

from variorum.errors import InputError
from variorum.texts.collation.collation import Collation
from variorum.texts.collation.rewriting import noted, take_units
from variorum.texts.wording import counted, listed


def type_counts(collation: Collation) -> dict[str, int]:
    """How many units have each type, the commonest first."""
    return dict(Counter(name for types in collation.unit_types for name in types).most_common())


def weighted(collation: Collation, factors: Sequence[float]) -> Collation:
    """Multiply each unit's weight by its factor. A unit whose factor is 0 is left out."""
    weights = [x * y for x, y in zip(collation.unit_weights or [1.0] * len(factors), factors, strict=True)]
    kept = [unit for unit, weight in enumerate(weights) if weight]
    if not kept:
        raise InputError("Every unit is excluded or has weight 0.")
    if len(kept) < len(weights):
        note = f"Left out {counted(len(weights) - len(kept), 'unit')} of {len(weights):,}, as excluded."
        collation = noted(take_units(collation, kept), note)
    if count := sum(factor not in (0, 1) for factor in factors):
        collation = noted(collation, f"Gave {counted(count, 'unit')} a weight other than 1.")
    weights = [weights[unit] for unit in kept]
    return replace(collation, unit_weights=tuple(weights) if set(weights) != {1} else ())


def by_type(collation: Collation, kept: Collection[str], weights: Mapping[str, float]) -> Collation:
    """Keep the units of the `kept` types, or all; and give each the product of its types' `weights`."""
    known = type_counts(collation)
    if unknown := [name for name in (*kept, *weights) if name not in known]:
        others = f"The types are {listed(known)}." if known else "The file gives its units no types."
        raise InputError(f"No unit has the type {listed(unknown)}. {others}")
    if wrong := [name for name, weight in weights.items() if not 0 <= weight < inf]:
        raise InputError(f"The weight of {listed(wrong)} must be 0 or a positive number.")
    factors = [
        0 if kept and set(types).isdisjoint(kept) else prod(weights.get(name, 1) for name in types)
        for types in collation.unit_types
    ]
    return weighted(collation, factors)
