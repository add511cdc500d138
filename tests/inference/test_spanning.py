import jax
import networkx as nx
import numpy as np
import pytest

from variorum.inference.semstem.spanning import maximum_arborescence, maximum_spanning_tree

CAPACITY = 12
spanning_tree, arborescence = jax.jit(maximum_spanning_tree), jax.jit(maximum_arborescence)

pytestmark = pytest.mark.usefixtures("quick_compiling")


def cases(ties):
    rng = np.random.default_rng(0)
    for size in [*range(1, CAPACITY + 1)] * 4:
        weights = rng.normal(size=(CAPACITY + 1, CAPACITY)).astype(np.float32)
        yield size, weights.round() if ties else weights


def assert_is_a_tree(parents, order, size):
    assert sorted(order[:size]) == list(range(size)) and parents[order[0]] == order[0]
    assert all(parents[node] in order[:place] for place, node in enumerate(order[1:size], 1))
    assert list(parents[size:]) == list(range(size, CAPACITY))


@pytest.mark.parametrize("ties", [False, True])
def test_the_spanning_tree_is_as_heavy_as_that_of_networkx(ties):
    for size, weights in cases(ties):
        weights = weights[1:] + weights[1:].T
        parents, order = jax.device_get(spanning_tree(weights, size))
        assert_is_a_tree(parents, order, size)
        graph = nx.Graph((i, j, {"weight": weights[i, j]}) for i in range(size) for j in range(i))
        expected = nx.maximum_spanning_tree(graph).size("weight")
        assert weights[parents, range(CAPACITY)][order[1:size]].sum() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("symmetry", [0, 3])
def test_the_arborescence_is_as_heavy_as_that_of_networkx(ties, symmetry):
    """Nearly symmetric weights, like those of real edges, nest many cycles."""
    for size, table in cases(ties):
        roots, weights = table[0], table[1:] + symmetry * (table[1:] + table[1:].T)
        parents, order = jax.device_get(arborescence(weights, roots, size))
        assert_is_a_tree(parents, order, size)
        graph = nx.DiGraph()
        graph.add_weighted_edges_from((i, j, float(weights[i, j])) for i, j in np.argwhere(1 - np.eye(size)))
        graph.add_weighted_edges_from(("above", node, float(roots[node]) - 1000) for node in range(size))
        expected = nx.maximum_spanning_arborescence(graph).size("weight") + 1000
        found = weights[parents, range(CAPACITY)][order[1:size]].sum() + roots[order[0]]
        assert found == pytest.approx(expected, abs=1e-3)
