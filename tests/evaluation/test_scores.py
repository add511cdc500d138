from itertools import permutations

import networkx as nx
import numpy as np
import pytest

from variorum.errors import InputError
from variorum.evaluation import sign_similarity
from variorum.simulation.traditions import simulate_tradition
from variorum.texts.stemma import Stemma

CHAIN = Stemma.from_edges([("A", "B"), ("B", "C"), ("C", "D")])


def by_triples(true, estimate):
    first, second = (dict(nx.shortest_path_length(s.to_networkx().to_undirected())) for s in (true, estimate))
    scores = []
    for i, j, k in permutations(estimate.witnesses, 3):
        a, b = np.sign(first[i][j] - first[i][k]), np.sign(second[i][j] - second[i][k])
        scores.append(1 if a == b else 0 if a == -b else 0.5)
    return 100 * np.mean(scores)


@pytest.mark.parametrize("seed", range(8))
def test_equals_the_loop_over_triples(seed):
    options = {"num_words": 1, "lost": 0.3, "contamination": 0.2}
    true = simulate_tradition(num_witnesses=11, seed=seed, **options).stemma
    estimate = simulate_tradition(num_witnesses=4 + seed, seed=seed + 100, shape="deep", **options).stemma
    assert sign_similarity(true, estimate) == pytest.approx(by_triples(true, estimate))
    assert sign_similarity(true, true) == 100


def test_a_witness_that_only_the_estimate_has_can_count_as_lost():
    edges = [("A", "X"), ("X", "B"), ("X", "C"), ("C", "D")]
    score = sign_similarity(CHAIN, Stemma.from_edges(edges), shared=True)
    assert score == pytest.approx(by_triples(CHAIN, Stemma.from_edges(edges, lost=["X"])))
    assert score < 100


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ([("A", "B"), ("B", "X")], "lacks: X"),
        ([("A", "B")], "only 2"),
        ([("A", "B"), ("C", "D")], "No path joins A and C in the estimate"),
    ],
)
def test_refuses_what_cannot_be_scored(edges, message):
    with pytest.raises(InputError, match=message):
        sign_similarity(CHAIN, Stemma.from_edges(edges))
