"""The posterior as a thing to use: its draws as stemmata and in a file, and going on from them."""

from dataclasses import replace

import dendropy
import jax
import numpy as np
import pytest

import variorum
from variorum.formats.stemmata.nexus_trees import to_nexus_trees
from variorum.inference import Sampling, semstem
from variorum.inference.sampler import checkpoints, driver
from variorum.models import Uniform, Wrapper, stack_trees, tree_log_likelihood
from variorum.runtime import compiling
from variorum.runtime.cache_folder import CacheFolder

SAMPLING = Sampling(draws=30, effort=0.1)


@pytest.fixture(scope="module")
def collation():
    made = variorum.simulate_tradition(num_witnesses=9, num_words=600, alpha=0.03, lost=0.2, seed=3).collation
    return replace(made, witnesses=("it's", "a b", "1", "a_b", "Ω", *made.witnesses[5:]))


@pytest.fixture(scope="module")
def fit(collation):
    return variorum.infer_stemma(collation, sampling=SAMPLING)


def test_there_are_as_many_draws_as_asked_for_and_each_has_its_own_likelihood(fit):
    stemmata, trace = fit.stemmata(), {name: values.ravel() for name, values in fit.trace.items()}
    assert len(stemmata) == 120 and fit.trace["alpha"].shape == (4, 30)
    for row in (0, 47, 119):
        words = Uniform(trace["base_alpha"][row], trace["pool"][row])
        model = variorum.models.RateClasses(words, trace["hot_share"][row], trace["heat"][row])
        own = variorum.log_likelihood(fit.collation, stemmata[row], model)
        assert own == pytest.approx(trace["total_log_likelihood"][row], abs=1)


def test_vmap_runs_over_trees(fit):
    stemmata = fit.stemmata()[::40]
    together = jax.vmap(lambda tree: tree_log_likelihood(fit.collation, tree, fit.model))
    apart = [variorum.log_likelihood(fit.collation, stemma, fit.model) for stemma in stemmata]
    np.testing.assert_allclose(together(stack_trees(fit.collation, stemmata)), apart, rtol=1e-5)


def test_dendropy_reads_the_draws(fit):
    stemmata = fit.stemmata()
    trees = dendropy.TreeList.get(
        data=to_nexus_trees(stemmata), schema="nexus", suppress_internal_node_taxa=False
    )
    assert len(trees) == 120 and tuple(trees.taxon_namespace.labels()) == fit.collation.witnesses
    assert {node.taxon.label for node in trees[7] if node.taxon} == set(fit.collation.witnesses)
    assert trees[7].length() == pytest.approx(stemmata[7].rates.sum(), rel=1e-4)


def test_a_saved_fit_is_sampled_further_as_if_it_had_not_been_saved(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    loaded = variorum.StemmaFit.load(tmp_path / "fit.nc")
    longer, same = (variorum.infer_stemma(x.collation, sampling=SAMPLING, resume=x) for x in (loaded, fit))
    assert longer.edge_rows() == same.edge_rows() and len(longer.draws) == 240
    np.testing.assert_array_equal(longer.trace["pool"][:, :30], fit.trace["pool"])
    likelihoods = longer.trace["total_log_likelihood"]
    assert likelihoods[:, 30:33].mean() == pytest.approx(
        likelihoods[:, :30].mean(), abs=2 * float(likelihoods.std())
    )
    with pytest.raises(variorum.InputError, match="made with model"):
        variorum.infer_stemma(fit.collation, model=Uniform(0.1), resume=loaded)


def test_neighbour_joining_has_the_likelihood_that_log_likelihood_gives(collation):
    fit = variorum.infer_stemma(collation, "nj")
    assert variorum.log_likelihood(collation, fit.stemma, fit.model) == pytest.approx(fit.log_likelihood)


class Hasty(Wrapper):
    def covariates(self, collation):
        return {"rate": np.linspace(0.2, 4, collation.num_witnesses)}

    def edge_rate(self, site, edge):
        return edge.covariates["rate"] + ~edge.is_extant


@pytest.mark.usefixtures("quick_compiling")
def test_semstem_scores_each_edge_at_the_rate_of_its_copy():
    collation = variorum.simulate_tradition(num_witnesses=4, num_words=200, alpha=0.1).collation
    sites, base = variorum.code(collation), Uniform(0.05, pool=4.0)
    own, plain = (semstem.prepare(sites, x, with_lost=False, exact=True) for x in (Hasty(base), base))
    # Every node is a witness, so one draw of the readings is exact.
    edges = semstem.expectations(jax.random.key(0), own.model, own, own.start, np.ones(1)).edges[0]
    by_rate = semstem.expectations(jax.random.key(0), base, plain, plain.start, np.linspace(0.2, 4, 4)).edges
    for exemplar, copy in ((0, 1), (1, 0), (2, 3), (3, 1)):
        assert edges[exemplar, copy] == pytest.approx(float(by_rate[copy, exemplar, copy]), rel=1e-3)


def test_an_interrupted_run_goes_on_and_ends_like_an_undisturbed_one(fit, tmp_path, monkeypatch):
    kept, calls, run = CacheFolder(tmp_path), [], driver.Chains._run

    def interrupted(*given):
        if given[-1].num_draws:
            calls.append(given)
            if len(calls) == 9:
                raise KeyboardInterrupt
        return run(*given)

    monkeypatch.setattr(compiling, "cache_folder", lambda: kept)
    monkeypatch.setattr(checkpoints, "_FIRST_SECONDS", 0)
    monkeypatch.setattr(driver.Chains, "_run", interrupted)
    with pytest.raises(KeyboardInterrupt):
        variorum.infer_stemma(fit.collation, sampling=SAMPLING)
    again = variorum.infer_stemma(fit.collation, sampling=SAMPLING)
    np.testing.assert_array_equal(again.trace["pool"], fit.trace["pool"])
    np.testing.assert_array_equal(calls[9][1], calls[8][1])
    assert not list(tmp_path.iterdir())


def test_a_large_input_is_sampled_from_semstems_tree_and_has_support(fit, monkeypatch):
    monkeypatch.setattr(driver, "_LARGE", 0)
    large = variorum.infer_stemma(fit.collation, sampling=SAMPLING)
    assert "second exemplars" in large.notes[0] and np.median(large.stemma.support) > 0.9
