"""The damage protocol of Roos and Zou (2011, section IV): lose manuscripts, then stretches of the rest."""

import numpy as np

from variorum.errors import InputError
from variorum.texts.collation import Collation
from variorum.texts.collation.losses import random_stretches, remains


def check_shares(nodes_missing: float, text_missing: float) -> None:
    for name, share in {"nodes_missing": nodes_missing, "text_missing": text_missing}.items():
        if not 0 <= share < 1:
            raise InputError(f"{name} is a share from 0 to below 1, such as 0.3; got {share}.")


def num_survivors(num_witnesses: int, nodes_missing: float, num_nodes: int | None = None) -> int:
    """How many witnesses are left when the share `nodes_missing` of `num_nodes` manuscripts is gone."""
    total = num_nodes or num_witnesses
    return min(num_witnesses, total - round(nodes_missing * total))


def damage_collation(
    collation: Collation,
    *,
    nodes_missing: float = 0.0,
    text_missing: float = 0.0,
    seed: int = 0,
    num_nodes: int | None = None,
    max_stretches: int = 5,
) -> Collation:
    """Remove witnesses at random, and turn contiguous stretches of each remaining one into lacunae.

    Args:
        nodes_missing: The share of manuscripts that are missing afterwards.
        text_missing: The share of units that each remaining witness loses, independently of the others.
        num_nodes: How many manuscripts there once were; by default, the witnesses. Those that the
            collation already lacks count towards `nodes_missing`, and if they exceed it none is removed.
        max_stretches: Each witness loses its text in 1 to this many stretches. The paper says only
            "one or more".
    """
    check_shares(nodes_missing, text_missing)
    rng = np.random.default_rng(seed)
    count = num_survivors(collation.num_witnesses, nodes_missing, num_nodes)
    kept = sorted(rng.choice(collation.num_witnesses, count, replace=False).tolist())
    lacunae = [random_stretches(rng, collation.num_units, text_missing, max_stretches) for _ in kept]
    return remains(collation, kept, np.array(lacunae, bool).reshape(count, collation.num_units))
