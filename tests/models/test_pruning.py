import networkx as nx
import numpy as np
import pytest
from brute_force import random_parents

from variorum import Collation, Constraints, InputError
from variorum.models.trees.constraints import build_limits
from variorum.models.trees.pruning import bifurcate, enforce_limits, prune
from variorum.models.trees.relations import clades
from variorum.models.trees.tree import stemma_of

SIGLA = "ABCDEF"


def trees(count, *, rooted=True):
    rng = np.random.default_rng(0)
    for _ in range(count):
        whole = random_parents(rng, rng.integers(6, 12))
        yield whole, prune(whole, 6, rooted=rooted)


def families(parents):
    return set(clades(parents, 6)) - {0}


def copies(parents):
    return np.bincount(parents[parents >= 0], minlength=len(parents))


def test_pruning_keeps_the_families_and_no_needless_lost_node():
    for whole, pruned in trees(100):
        assert families(pruned) == families(whole)
        assert (copies(pruned)[6:] >= 2).all()
    for _, pruned in trees(100, rooted=False):
        assert (copies(pruned) + (pruned >= 0))[6:].min(initial=3) >= 3


def test_the_bifurcating_form_contracts_to_the_tree():
    for _, pruned in trees(100):
        parents, origins = bifurcate(pruned, 6)
        assert copies(parents).tolist() == [0] * 6 + [2] * 5
        below, before = clades(parents, 6), clades(pruned, 6)
        assert sorted(origins[origins >= 0]) == list(range(len(pruned)))
        assert all(below[node] == before[old] for node, old in enumerate(origins) if old >= 0)


def limits_of(constraints, dates=None):
    return build_limits(constraints, Collation.from_rows(SIGLA, [SIGLA], dates=dates or {}), 16)


def test_any_tree_is_brought_within_constraints_that_some_stemma_meets():
    rng = np.random.default_rng(1)
    for _, pruned in trees(500):
        truth = stemma_of(prune(random_parents(rng, 8), 6, rooted=True), SIGLA, rooted=True).to_networkx()
        depth = {name: len(nx.ancestors(truth, name)) for name in SIGLA}
        dates = {
            x: (depth[x] - rng.integers(3), depth[x] + rng.integers(3)) for x in SIGLA if rng.random() < 0.6
        }
        pairs = [(a, b) for a in SIGLA for b in SIGLA if a != b and rng.random() < 0.5]
        root = next((name for name in SIGLA if depth[name] == 0 and rng.random() < 0.5), None)
        required, forbidden = ([x for x in pairs if truth.has_edge(*x) == wanted] for wanted in (True, False))

        within_limits = enforce_limits(pruned, 6, limits_of(Constraints(root, required, forbidden), dates))
        graph = stemma_of(within_limits, SIGLA, rooted=True).to_networkx()
        assert nx.is_arborescence(graph) and (root is None or graph.in_degree(root) == 0)
        assert set(required) <= set(graph.edges) and not set(forbidden) & set(graph.edges)
        assert all(dates[a][0] <= dates[b][1] for b in dates for a in nx.ancestors(graph, b) & set(dates))


@pytest.mark.parametrize(
    ("constraints", "cause"),
    [
        (Constraints(root="Z"), "Z is not a witness"),
        (Constraints(root="B"), "B is later than A"),
        (Constraints(required=[("B", "A")]), "contradicts"),
        (Constraints(required=[("C", "D"), ("E", "D")]), "contradicts"),
        (Constraints(required=[("C", "D")], forbidden=[("C", "D")]), "contradicts"),
        (Constraints(root="D", required=[("C", "D")]), "contradicts"),
        (Constraints(required=[("C", "D"), ("D", "C")]), "cycle"),
        (Constraints(required=[("C", "C")]), "cycle"),
        (Constraints(required=[("B", "C"), ("C", "A")]), "B is later than A"),
    ],
)
def test_constraints_that_no_stemma_meets_are_refused(constraints, cause):
    with pytest.raises(InputError, match=cause):
        limits_of(constraints, {"A": (900, 950), "B": (1200, 1250)})


def test_dates_can_be_set_aside():
    assert limits_of(Constraints(use_dates=False), {"A": (900, 950), "B": (1200, 1250)}) is None
