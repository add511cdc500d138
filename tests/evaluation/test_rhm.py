from itertools import product

import networkx as nx
import numpy as np
import pytest

from variorum.evaluation import damage_collation
from variorum.evaluation.rhm import anneal, rhm, segment_costs
from variorum.simulation.traditions import simulate_tradition
from variorum.texts.collation import Collation


def cost_by_enumeration(segments, parents):
    num_leaves = len(segments.leaves)
    totals = [
        sum(
            segments.leaves[node, held[parent - num_leaves]]
            if node < num_leaves
            else segments.copying[held[node - num_leaves], held[parent - num_leaves]]
            for node, parent in enumerate(parents)
            if parent < len(parents)
        )
        for held in product(range(len(segments.copying)), repeat=num_leaves - 1)
    ]
    return np.min(totals, axis=0).sum()


def rooted_trees(loose, parents, joint):
    if len(loose) == 1:
        yield [parents.get(node, joint) for node in range(joint)]
    for one, other in product(loose, loose):
        if one < other:
            yield from rooted_trees(
                loose - {one, other} | {joint}, parents | {one: joint, other: joint}, joint + 1
            )


def small_segments(num_witnesses, seed):
    whole = simulate_tradition(num_witnesses=num_witnesses, num_words=200, alpha=0.05, seed=seed).collation
    return segment_costs(damage_collation(whole, text_missing=0.2, seed=seed))


@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_the_cheapest_of_all_trees(seed):
    segments = small_segments(4, seed)
    _, cost = anneal(segments, 300, np.random.default_rng(seed))
    assert cost == min(cost_by_enumeration(segments, tree) for tree in rooted_trees({0, 1, 2, 3}, {}, 4))


@pytest.mark.parametrize("seed", range(3))
def test_the_incremental_cost_is_that_of_a_fresh_recursion(seed):
    segments = small_segments(12, seed)
    parents, cost = anneal(segments, 300, np.random.default_rng(seed))

    def below(node):
        return sum(
            segments.leaves[child] if child < 12 else (segments.copying + below(child)[:, None]).min(axis=0)
            for child, parent in enumerate(parents)
            if parent == node
        )

    assert cost == below(parents.index(len(parents))).min(axis=0).sum()


def test_a_tradition_without_variation_still_gets_a_bifurcating_tree():
    graph = rhm(Collation.from_rows("ABCDα", [["same"] * 5] * 30), steps=300).to_networkx()
    assert nx.is_tree(graph)
    assert {(graph.nodes[node]["extant"], degree) for node, degree in graph.degree} == {(True, 1), (False, 3)}
