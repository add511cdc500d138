"""A user's asymmetric model and an editor's constraints under every method, and the saved result."""

from dataclasses import replace

import arviz as az
import networkx as nx
import numpy as np
import pytest

import variorum
from variorum.inference import Sampling
from variorum.models import Omissions, Slips, Uniform
from variorum.models.trees.tree import stemma_of

pytestmark = [pytest.mark.usefixtures("quick_compiling"), pytest.mark.filterwarnings("ignore::UserWarning")]

METHODS = ["posterior", "semstem", "chow-liu", "nj"]
DIRECTED = Omissions(Slips(Uniform(0.03)))
BRIEF = {"sampling": Sampling(effort=0.03, chains=2)}


@pytest.fixture(scope="module")
def tradition():
    return variorum.simulate_tradition(
        num_witnesses=6, num_words=300, alpha=0.06, shape="chain", asymmetry=0.9
    )


@pytest.fixture(scope="module")
def line(tradition):
    """The sigla from the original to the last copy."""
    return tradition.stemma.names


@pytest.fixture(scope="module")
def known(line):
    """All against the evidence."""
    return variorum.Constraints(line[2], required=[(line[0], line[5])], forbidden=[(line[2], line[3])])


@pytest.fixture(scope="module")
def fits(tradition, line, known):
    collation = replace(tradition.collation, dates={line[3]: (1400, 1450), line[4]: (1100, 1200)})
    return {
        x: variorum.infer_stemma(collation, x, model=DIRECTED, constraints=known, **BRIEF) for x in METHODS
    }


@pytest.mark.parametrize("method", METHODS)
def test_every_method_and_every_draw_keeps_to_the_constraints(fits, line, known, method):
    fit = fits[method]
    for stemma in (fit.stemma, *(stemma_of(x, fit.collation.witnesses, rooted=True) for x in fit.draws)):
        graph = nx.DiGraph(stemma.named_edges)
        assert nx.is_arborescence(graph) and graph.in_degree(known.root) == 0
        assert graph.has_edge(*known.required[0]) and not graph.has_edge(*known.forbidden[0])
        assert not nx.has_path(graph, line[3], line[4])
    assert fit.root_probabilities[known.root] == 1


def test_the_bifurcating_form_keeps_the_root(tradition, known):
    fit = variorum.infer_stemma(
        tradition.collation, "nj", model=DIRECTED, constraints=known, bifurcating=True
    )
    assert fit.root_probabilities[fit.stemma.names[fit.parents.argmin()]] == 1


def test_an_asymmetric_model_finds_the_head_of_a_chain(tradition, line):
    symmetric = variorum.infer_stemma(tradition.collation, "nj")
    assert symmetric.root_probabilities is None and "unrooted" in " ".join(symmetric.summary())
    # A constraint that says nothing about the root shares the compiled search with the tests above.
    idle = variorum.Constraints(forbidden=[(line[1], line[4])])
    fit = variorum.infer_stemma(tradition.collation, "semstem", model=DIRECTED, constraints=idle)
    assert set(fit.stemma.named_edges) == set(tradition.stemma.named_edges)
    assert fit.root_probabilities[line[0]] > 0.9


def test_a_model_without_a_likelihood_is_refused(tradition):
    with pytest.raises(variorum.InputError, match="no finite likelihood"):
        variorum.infer_stemma(tradition.collation, "nj", model=Uniform(np.array(np.nan)))


def test_dates_alone_name_no_root(tradition, line):
    fit = variorum.infer_stemma(
        replace(tradition.collation, dates={line[0]: (900, 900), line[5]: (1400, 1400)}), "nj"
    )
    assert fit.root_probabilities[line[5]] == 0 and "not settled" in " ".join(fit.summary())


@pytest.mark.parametrize("method", ["posterior", "nj"])
def test_a_saved_fit_is_the_same_fit(fits, tmp_path, method):
    fit = fits[method]
    fit.save(tmp_path / "fit.nc")
    loaded = variorum.StemmaFit.load(tmp_path / "fit.nc")
    for table in ("edges", "readings", "evidence", "contamination_table", *["relations"] * bool(fit.draws)):
        assert getattr(loaded, table)().equals(getattr(fit, table)())
    for name in ("parameters", "rates", "root_probabilities", "convergence", "log_likelihood"):
        assert getattr(loaded, name) == getattr(fit, name)
    assert (loaded.text(), loaded.summary()) == (fit.text(), fit.summary())
    assert loaded.collation.dates == fit.collation.dates
    assert loaded.to_datatree().equals(fit.to_datatree())
    loaded.save(tmp_path / "again.nc")
    assert az.from_netcdf(tmp_path / "again.nc").posterior.equals(fit.to_datatree().posterior)


def test_arviz_reads_the_posterior_over_stemmata(fits):
    result = fits["posterior"].to_datatree()
    assert "num_lost" in az.summary(result).index
    totals = result.log_likelihood.readings.sum("unit")
    np.testing.assert_allclose(totals, result.posterior.total_log_likelihood.sel(draw=totals.draw), rtol=0.01)
    assert float(totals.mean()) - 30 < az.loo(result).elpd < float(totals.mean())


def test_another_file_is_not_loaded(tmp_path):
    (tmp_path / "fit.nc").write_text("A,B")
    with pytest.raises(variorum.InputError, match="not a result"):
        variorum.StemmaFit.load(tmp_path / "fit.nc")
