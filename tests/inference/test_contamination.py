"""Second exemplars: found where they are, absent where they are not, and told alike everywhere."""

import csv
from dataclasses import replace

import numpy as np
import pytest

import variorum
from variorum import Collation, Stemma
from variorum.inference import Sampling, default_model
from variorum.inference.contamination.mixtures import Scales
from variorum.inference.contamination.search import Findings, find_mixtures
from variorum.inference.stemmata import posterior, sampling
from variorum.inference.summaries.assembly import Estimate
from variorum.models import Uniform
from variorum.models.likelihood.patterns import build_patterns
from variorum.models.trees.relations import path_lengths
from variorum.models.trees.tree import parents_of
from variorum.reports.stemma_results import write_stemma_results

BRIEF = Sampling(effort=0.1)
EDGES = [tuple(edge) for edge in ("AB", "BC", "CD", "AE", "EF", "FG", "BH", "EI")]
TREE = Stemma.from_edges(EDGES)
SWITCH = 400


@pytest.fixture(scope="module")
def clean():
    collation = variorum.simulate_tradition(stemma=TREE, num_words=600, alpha=0.03, seed=3).collation
    return replace(collation, unit_labels=tuple(f"v{unit}" for unit in range(600)))


def with_mixed(collation, first, second, edit=lambda unit, cells: cells):
    """Adds M, which follows one witness up to `SWITCH` and another for the rest, with a few slips."""
    rows = [dict(zip(collation.witnesses, collation.row(u), strict=True)) for u in range(collation.num_units)]
    rows = [edit(u, row | {"M": row[first if u < SWITCH else second]}) for u, row in enumerate(rows)]
    for unit in range(7, len(rows), 50):
        rows[unit]["M"] = rows[unit]["M"] and f"mendum{unit}"
    cells = [list(row.values()) for row in rows]
    return Collation.from_rows(list(rows[0]), cells, unit_labels=collation.unit_labels)


@pytest.fixture(scope="module")
def fit(clean):
    return variorum.infer_stemma(with_mixed(clean, "D", "G"), sampling=BRIEF)


def drawn(fit):
    return [case for case in fit.contamination if case.flagged]


def test_a_change_of_exemplar_is_found_with_its_source_and_stretch(fit):
    (case,) = drawn(fit)
    assert (case.witness, case.exemplar, case.second_exemplar) == ("M", "D", "G")
    assert case.probability > 0.99
    assert case.stretches[0] == pytest.approx((SWITCH, 600), abs=25)
    for row in fit.borrowed_readings().itertuples():
        cells = dict(zip(fit.collation.witnesses, fit.collation.row(int(row.unit[1:])), strict=True))
        assert (row.reading, row.exemplar_reading) == (cells["G"], cells["D"])


def test_accounts_that_do_not_settle_are_averaged_and_set_nothing_aside(fit, monkeypatch):
    searches = []

    def every_other_finds_nothing(*given):
        searches.append(find_mixtures(*given[:3]))
        return searches[-1] if len(searches) % 2 else Findings([], [])

    assert fit.chains.set_aside.any() and not fit.notes
    for module in (posterior, sampling):
        monkeypatch.setattr(module, "find_mixtures", every_other_finds_nothing)
    unsettled = variorum.infer_stemma(fit.collation, sampling=BRIEF)
    assert not unsettled.chains.set_aside.any() and "No one account" in unsettled.notes[0]
    assert unsettled.contamination[0].probability == pytest.approx(3 / 5, abs=0.02)
    assert unsettled.contamination[0].witness == "M" and not drawn(unsettled)
    searches.clear()
    resumed = variorum.infer_stemma(fit.collation, sampling=BRIEF, resume=unsettled)
    assert resumed.notes == unsettled.notes and not drawn(resumed)


def test_sentence_tables_and_drawing_say_the_same(fit, tmp_path):
    write_stemma_results(fit, tmp_path, "mixed")
    (row,) = csv.DictReader((tmp_path / "contamination.csv").open(encoding="utf-8-sig"))
    assert [row[x] for x in ("witness", "exemplar", "second_exemplar")] == ["M", "D", "G"]
    assert row["stretches"].startswith("from v4") and row["stretches"] in fit.summary()[-1]
    assert "G as well as D" in fit.summary()[-1] and ("D", "M") in fit.stemma.named_edges
    loaded = variorum.StemmaFit.load(tmp_path / "posterior.nc")
    assert loaded.contamination == fit.contamination
    for stemma in (loaded.stemma, variorum.read_stemma(tmp_path / "stemma.dot")):
        assert [stemma.names[node] for node in stemma.contamination[0]] == ["G", "M"]
        assert stemma.contamination_support == pytest.approx([float(row["probability"])], abs=1e-3)


def test_the_fits_likelihood_is_that_of_its_network(fit):
    given = {"rates": fit.rates, "shares": fit.shares, "coding": "events"}
    own = variorum.log_likelihood(fit.collation, fit.stemma, fit.model, **given)
    assert own == pytest.approx(fit.log_likelihood, rel=1e-4)


def test_a_source_without_text_in_the_stretch_is_not_named(clean):
    torn = with_mixed(clean, "D", "G", lambda unit, cells: cells | ({"G": None} if unit >= SWITCH else {}))
    (case,) = drawn(variorum.infer_stemma(torn, sampling=BRIEF))
    assert case.witness == "M" and case.second_exemplar != "G"


@pytest.mark.slow
def test_a_later_witness_is_no_source(clean):
    dated = replace(with_mixed(clean, "D", "G"), dates={"M": (1100, 1100), "G": (1400, 1400)})
    cases = drawn(variorum.infer_stemma(dated, sampling=BRIEF))
    assert cases and not any("G" in (x.exemplar, x.second_exemplar) for x in cases if x.witness == "M")


def test_a_stretch_that_was_rewritten_is_no_contamination(clean):
    def rewritten(unit, cells):
        return cells | ({"M": f"novum{unit}"} if unit >= SWITCH and unit % 2 else {})

    assert not drawn(variorum.infer_stemma(with_mixed(clean, "D", "D", rewritten), sampling=BRIEF))


def test_an_editors_dashed_edge_wins_only_where_it_is_true(clean, fit):
    def rivals(collation):
        edges = [*EDGES, ("D", "M")]
        stemmata = {
            name: Stemma.from_edges(edges, contamination=dashed)
            for name, dashed in {"tree": [], "from G": [("G", "M")], "from I": [("I", "M")]}.items()
        }
        return variorum.compare_stemmata(collation, stemmata, default_model())

    table = rivals(fit.collation)
    assert table.index[0] == "from G" and (table["behind"] > 2 * table["standard_error"])[1:].all()
    assert rivals(with_mixed(clean, "D", "D")).index[0] == "tree"


def test_a_lacuna_in_the_stretch_is_filled_from_the_second_exemplar(clean):
    gap = range(480, 520)
    torn = with_mixed(clean, "D", "G", lambda unit, cells: cells | ({"M": None} if unit in gap else {}))
    stemma = Stemma.from_edges([*EDGES, ("D", "M")], contamination=[("G", "M")])
    filled = variorum.fit_parameters(torn, stemma, default_model()).reconstruction.best[0][-1, gap]
    first, second = (torn.states[torn.witnesses.index(siglum), gap] for siglum in "DG")
    assert (filled == second).all() and (filled != first).any()


@pytest.mark.slow
def test_a_second_source_is_found_among_more_nodes_than_are_summed_over():
    large = variorum.simulate_tradition(num_witnesses=60, num_words=600, alpha=0.02, lost=0, seed=1)
    parents, model = parents_of(large.stemma, large.collation.witnesses)[0], Uniform(0.02, pool=5.0)
    ends = divmod(path_lengths(parents, 60).argmax(), 60)
    renamed = replace(large.collation, witnesses=tuple(f"w{number}" for number in range(60)))
    patterns = build_patterns(variorum.code(with_mixed(renamed, *(f"w{x}" for x in ends))), model, 64)
    estimate = Estimate(np.append(parents, ends[0]), np.ones(61), model)
    best, second, *_ = find_mixtures(Scales(patterns, 0.7, 16, None), patterns, estimate).mixtures
    assert (best.branch.top, *(place.node for place in best.places)) == (60, *ends)
    assert best.probability > 0.99 and second.probability < 0.5
