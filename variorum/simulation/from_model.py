"""A text copied by a copy model, and not by the simulator's own scribes."""

from collections.abc import Sequence
from random import Random

import jax
import numpy as np
from jaxtyping import Float, Int

from variorum.models.copying.interface import CopyModel
from variorum.models.likelihood.evaluate import require_values
from variorum.models.likelihood.forward import draw_collation
from variorum.models.likelihood.patterns import build_patterns, node_capacity, one_block
from variorum.models.likelihood.validation import check
from variorum.models.trees.tree import padded_tree
from variorum.simulation.scribal_changes import CHANGES, split_mark
from variorum.texts.collation import Collation
from variorum.texts.sites.coding import code

# A closed model chooses among a word's readings. An open one takes the next whenever a new one arises.
_NUM_READINGS = {False: 3, True: 12}


def copy_by_model(
    model: CopyModel,
    original: Sequence[str],
    parents: Int[np.ndarray, " node"],
    rates: Float[np.ndarray, " node"] | None,
    witnesses: dict[str, int],
    seed: int,
) -> tuple[list[tuple[str, ...]], Int[np.ndarray, "node unit"]]:
    """Each word's possible readings and each node's, a word being one site as in the "verbatim" coding.

    Args:
        parents: The root is node 0.
        rates: None draws them from the model's prior.
        witnesses: The node of each, in the order in which the model numbers them.
    """
    require_values(model)
    random, rng = Random(seed), np.random.default_rng(seed)
    vocabulary = sorted({split_mark(word)[0].lower() for word in original})
    readings = [_variants(word, _NUM_READINGS[model.is_open], vocabulary, random) for word in original]
    if rates is None:
        shape = model.edge_shape
        rates = np.ones(len(parents)) if shape is None else rng.gamma(shape, 1 / shape, len(parents))

    order = np.array([*witnesses.values(), *sorted(set(range(len(parents))) - set(witnesses.values()))])
    rank, capacity = order.argsort(), node_capacity(len(parents))
    tree = padded_tree(np.where(order == 0, -1, rank[parents[order]]), capacity, rates[order])
    sites = code(Collation.from_rows([str(x) for x in range(len(readings[0]))], readings), "verbatim")
    # The model's covariates are of the witnesses, which have no text yet.
    blank = Collation.from_rows(list(witnesses), [[word] * len(witnesses) for word in original])
    shapes = one_block(len(readings[0]) + 1)
    patterns = build_patterns(sites, model, capacity, shapes=shapes, merge=False, covariates_of=blank)
    check(model, patterns)
    states = draw_collation(jax.random.key(seed), model, patterns.blocks, tree, model.is_open)
    return readings, np.asarray(states)[rank][:, patterns.slot].clip(max=len(readings[0]) - 1).astype(
        np.int16
    )


def _variants(word: str, count: int, vocabulary: list[str], random: Random) -> tuple[str, ...]:
    found = dict.fromkeys([word])
    for _ in range(4 * count):
        found[random.choice(list(CHANGES.values()))(word, word, vocabulary, random)] = None
    return tuple(dict.fromkeys([*found, *(word + "e" * n for n in range(1, count))]))[:count]
