"""The draws of several chains, as arrays and as stemmata."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from variorum.inference.sampler.state import Draw, Problem
from variorum.models.trees.binary import contract
from variorum.models.trees.constraints import is_rooted
from variorum.models.trees.pruning import prune
from variorum.models.trees.relations import splits


class Samples(NamedTuple):
    """Draws with axes (chain, draw), and the same as trees in a row, before and after pruning."""

    draws: Draw
    trees: list[np.ndarray]
    rates: list[np.ndarray]
    pruned: list[np.ndarray]
    splits: list[set[int]]

    @classmethod
    def of_chain(cls, draws: Draw, num_witnesses: int, problem: Problem) -> "Samples":
        """Where only limits bear on the root, it is worked out afterwards, so `splits` ignore it."""
        rooted = problem.rooted
        root_is_sampled = is_rooted(problem.model, None) or bool(problem.limits and problem.limits.prior)
        contracted = [contract(*row, num_witnesses) for row in zip(draws.parents, draws.rates, strict=True)]
        trees, rates = [tree for tree, _ in contracted], [rate for _, rate in contracted]
        pruned = [prune(tree, num_witnesses, rooted=rooted) for tree in trees]
        own_splits = [set(splits(tree, num_witnesses, rooted=root_is_sampled)) for tree in pruned]
        return cls(jax.tree.map(lambda x: x[None], draws), trees, rates, pruned, own_splits)

    @classmethod
    def side_by_side(cls, chains: Sequence["Samples"]) -> "Samples":
        draws, *lists = zip(*chains, strict=True)
        joined = ([item for part in parts for item in part] for parts in lists)
        return cls(jax.tree.map(lambda *parts: np.concatenate(parts), *draws), *joined)

    def followed_by(self, later: "Samples") -> "Samples":
        draws = jax.tree.map(lambda *parts: np.concatenate(parts, axis=1), self.draws, later.draws)

        def in_order(first: list, second: list) -> list:
            chains = zip(self.by_chain(first), later.by_chain(second), strict=True)
            return [item for one, other in chains for item in one + other]

        return Samples(draws, *map(in_order, self[1:], later[1:], strict=True))

    @property
    def num_draws(self) -> int:
        """In each chain."""
        return self.draws.alpha.shape[1]

    def by_chain[T](self, items: list[T]) -> list[list[T]]:
        return [items[start : start + self.num_draws] for start in range(0, len(items), self.num_draws)]

    def keeping(self, part: slice) -> "Samples":
        """This part of each chain's draws."""
        lists = ([item for own in self.by_chain(items) for item in own[part]] for items in self[1:])
        return Samples._make([jax.tree.map(lambda x: x[:, part], self.draws), *lists])
