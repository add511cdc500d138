"""When a survivor may be drawn as an ancestor, and when the direction of a line is known."""

from dataclasses import replace
from random import Random

import networkx as nx
import numpy as np
import pytest

import variorum
from variorum import Collation, Constraints, Stemma
from variorum.inference import Sampling
from variorum.inference.summaries.lines import line_support

BRIEF = Sampling(effort=0.05, contamination=False)
STEMMA = Stemma.from_edges(map(tuple, ("AB", "BC", "AD", "DE", "AF")))


@pytest.fixture(scope="module")
def collation():
    return variorum.simulate_tradition(stemma=STEMMA, num_words=500, alpha=0.03, seed=4).collation


def edited(collation, siglum, cells):
    rows = [list(collation.row(unit)) for unit in range(collation.num_units)]
    for unit, cell in cells.items():
        rows[unit][collation.witnesses.index(siglum)] = cell
    return Collation.from_rows(collation.witnesses, rows)


@pytest.mark.parametrize("method", ["posterior", "semstem"])
@pytest.mark.parametrize(
    ("gap", "is_ancestor"), [("", False), (None, True)], ids=["omitted", "torn out later"]
)
def test_one_who_omits_a_passage_is_no_exemplar_of_one_who_has_it(collation, method, gap, is_ancestor):
    fit = variorum.infer_stemma(
        edited(collation, "D", dict.fromkeys(range(100, 105), gap)), method, sampling=BRIEF
    )
    assert (nx.Graph(fit.stemma.named_edges).degree["D"] > 1) == is_ancestor


def test_a_mended_slip_is_listed_against_the_exemplar(collation):
    unit = next(unit for unit, readings in enumerate(collation.readings) if len(readings) == 1)
    fit = variorum.infer_stemma(
        edited(collation, "D", {unit: "zzz"}), constraints=Constraints("A"), sampling=BRIEF
    )
    given = variorum.fit_parameters(fit.collation, STEMMA, variorum.inference.default_model())
    lines = given.exemplars().set_index(["exemplar", "copy"])
    assert (collation.unit_label(unit), "zzz", collation.readings[unit][0]) in lines.loc[
        ("D", "E"), "against"
    ]
    assert fit.exemplars().set_index(["exemplar", "copy"]).loc[("B", "C"), "probability"] > 0.9


def test_the_figure_below_a_survivor_is_for_ancestor_against_sister():
    ancestor, sisters = np.array([-1, 0, 1]), np.array([-1, 3, 3, 0])
    for directed in (True, False):
        support = line_support([ancestor, sisters, sisters, sisters], ancestor, 3, np.full(2, directed))
        assert support[1] == 0.25


def test_tips_are_not_sure_ancestors_where_private_errors_go_unrecorded():
    stemma = Stemma.from_edges(
        map(tuple, ("xy", "xz", "xw", "yA", "yB", "zC", "zD", "wE", "wF")), lost="xyzw"
    )
    made = variorum.simulate_tradition(stemma=stemma, num_words=500, alpha=0.03, unrecorded=1)
    fit = variorum.infer_stemma(made.collation, sampling=BRIEF)
    assert fit.settings["recorded"] < 0.5 and not (fit.exemplars()["probability"] >= 0.9).any()


def test_two_dates_give_no_arrows_that_they_do_not_settle(collation, tmp_path):
    fit = variorum.infer_stemma(
        replace(collation, dates={"C": (1500, 1500), "B": (900, 900)}), sampling=BRIEF
    )
    assert not fit.stemma.rooted and "not settled" in " ".join(fit.summary())
    variorum.write_stemma(fit.stemma, tmp_path / "stemma.dot")
    for stemma in (fit.stemma, variorum.read_stemma(tmp_path / "stemma.dot")):
        assert [x for x, known in zip(stemma.named_edges, stemma.directed, strict=True) if known] == [
            ("B", "C")
        ]


@pytest.mark.parametrize("seed", range(12))
def test_random_constraints_are_kept_or_refused(collation, seed):
    random, sigla = Random(seed), collation.witnesses
    dates = {siglum: (year := random.randint(900, 1500), year) for siglum in random.sample(sigla, seed % 5)}
    required, forbidden = ([tuple(random.sample(sigla, 2)) for _ in range(random.randrange(3))] for _ in "ab")
    known = Constraints(random.choice([None, None, sigla[seed % 6]]), required, forbidden)
    try:
        sampling = replace(BRIEF, effort=0.02, contamination=True)
        fit = variorum.infer_stemma(replace(collation, dates=dates), constraints=known, sampling=sampling)
    except variorum.InputError as error:
        assert any(cause in str(error) for cause in ("contradicts", "later than", "cycle"))
        return
    graph = nx.DiGraph(fit.stemma.named_edges)
    assert all(graph.has_edge(*edge) for edge in required) and not any(graph.has_edge(*x) for x in forbidden)
    assert not any(nx.has_path(graph, a, b) for a in dates for b in dates if dates[a] > dates[b])
    assert known.root is None or graph.in_degree(known.root) == 0
