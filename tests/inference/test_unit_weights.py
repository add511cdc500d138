import numpy as np
import pytest

import variorum
from variorum import Collation, Stemma
from variorum.inference.stemmata.distances import distance_matrix
from variorum.models import Uniform
from variorum.texts.sites.coding import code

pytestmark = pytest.mark.usefixtures("quick_compiling")

SIGLA = list("ABCD")
ROWS = [list("aabb"), list("abab"), list("aabb"), ["a", None, "b", "c"], list("aaaa")]
WEIGHTS = (1, 4, 2, 3, 2)


def test_a_weight_counts_as_that_many_copies_of_the_unit():
    weighted = Collation.from_rows(SIGLA, ROWS, symbolic=True, unit_weights=WEIGHTS)
    copies = [row for row, weight in zip(ROWS, WEIGHTS, strict=True) for _ in range(weight)]
    repeated = Collation.from_rows(SIGLA, copies, symbolic=True)
    stemma = Stemma.from_edges([("A", "B"), ("A", "C"), ("C", "D")])
    one, other = (variorum.log_likelihood(x, stemma, Uniform(alpha=0.1)) for x in (weighted, repeated))
    assert float(one) == pytest.approx(float(other), rel=1e-5)
    assert np.allclose(distance_matrix(weighted), distance_matrix(repeated))


def test_distances_do_not_depend_on_the_scale_of_the_weights():
    small = Collation.from_rows(SIGLA, ROWS, unit_weights=(0.01,) * 5)
    assert np.allclose(distance_matrix(small), distance_matrix(Collation.from_rows(SIGLA, ROWS)))


def test_a_long_omission_has_the_mean_weight_and_shared_text_counts_once():
    rows = [["fiat", ""], ["lux", ""]]
    sites = code(Collation.from_rows("AB", rows, unit_weights=(2, 4), shared_text=("et", "", "")))
    by_span = {len(text.units): weight for text, weight in zip(sites.texts, sites.weights, strict=True)}
    assert by_span == {0: 1, 1: 4, 2: 3}


def test_weights_decide_the_stemma_and_are_saved_with_the_types(tmp_path):
    rows = [list("aabb")] * 6 + [list("abab")] * 3 + [list("aaaa")] * 20
    types = (("lexical", "sure"),) * 6 + ((),) * 23
    for weight, sister in ((1.0, "B"), (0.1, "C")):
        weights = (weight,) * 6 + (1.0,) * 23
        collation = Collation.from_rows(SIGLA, rows, symbolic=True, unit_types=types, unit_weights=weights)
        fit = variorum.infer_stemma(collation, method="nj", bifurcating=True)
        graph = fit.stemma.to_networkx().to_undirected()
        assert set(graph["A"]) == set(graph[sister])
    fit.save(tmp_path / "fit.nc")
    back = variorum.StemmaFit.load(tmp_path / "fit.nc").collation
    assert (back.unit_types, back.unit_weights) == (types, weights)
