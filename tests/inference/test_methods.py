"""`infer_stemma` on one simulated tradition, so that each method compiles once."""

import jax
import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

import variorum
from variorum.evaluation import sign_similarity
from variorum.inference import Sampling, Search, chain, default_model, semstem
from variorum.inference.sampler import runs
from variorum.models import Uniform
from variorum.models.likelihood.patterns import build_patterns

BRIEF = Sampling(effort=0.1)


@pytest.fixture(scope="module")
def tradition():
    return variorum.simulate_tradition(num_witnesses=9, num_words=600, alpha=0.03, lost=0.2, seed=3)


@pytest.fixture(scope="module")
def posterior(tradition):
    return variorum.infer_stemma(tradition.collation, sampling=BRIEF)


def test_methods_with_lost_nodes_and_ancestors_beat_the_others(tradition, posterior):
    fits = {x: variorum.infer_stemma(tradition.collation, x) for x in ("semstem", "chow-liu", "nj")}
    scores = {name: sign_similarity(tradition.stemma, fit.stemma) for name, fit in fits.items()}
    assert min(scores["semstem"], sign_similarity(tradition.stemma, posterior.stemma)) > max(90, scores["nj"])
    assert not fits["chow-liu"].stemma.lost
    assert len(fits["nj"].stemma.lost) == 7


def test_one_seed_gives_one_result(tradition, posterior):
    again = variorum.infer_stemma(tradition.collation, sampling=BRIEF)
    assert again.edge_rows() == posterior.edge_rows()
    np.testing.assert_array_equal(again.trace["alpha"], posterior.trace["alpha"])
    first, second = (variorum.infer_stemma(tradition.collation, "semstem", 5) for _ in range(2))
    assert first.edge_rows() == second.edge_rows()


def test_chains_on_a_dask_cluster_give_the_same_draws(tradition, posterior, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path)}
    with distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", **options) as cluster:
        fit = variorum.infer_stemma(tradition.collation, sampling=BRIEF, scheduler=cluster.scheduler_address)
        assert cluster.workers[0].state.executed_count > 4
    np.testing.assert_array_equal(fit.trace["alpha"], posterior.trace["alpha"])


def test_the_posterior_recovers_alpha_and_flags_nobody_in_a_clean_tradition(posterior):
    assert np.mean(posterior.trace["alpha"]) == pytest.approx(0.03, rel=0.3)
    assert not any(case.flagged for case in posterior.contamination)
    assert np.median(posterior.stemma.support) > 0.9


def test_lost_texts_are_reconstructed(tradition, posterior):
    truths = [text.split() for name, text in tradition.texts.items() if name in tradition.stemma.lost]
    assert posterior.stemma.lost
    for name in posterior.stemma.lost:
        assert min(Levenshtein.distance(posterior.text(name).split(), truth) for truth in truths) <= 5


def test_an_input_too_large_to_sample_gets_semstem_and_a_note(tradition):
    fit = variorum.infer_stemma(tradition.collation, sampling=Sampling(effort=1e-9))
    assert fit.method == "semstem"
    assert "too large" in fit.notes[0]


def test_the_bootstrap_supports_a_clear_stemma(tradition):
    fit = variorum.infer_stemma(tradition.collation, "semstem", bootstrap=3, jobs=1)
    assert len(fit.draws) == 3
    assert np.median(fit.stemma.support) > 0.8


def test_the_papers_settings_and_the_bifurcating_form(tradition):
    fit = variorum.infer_stemma(tradition.collation, "semstem", paper=True, bifurcating=True)
    assert (fit.settings["cooling"], fit.parameters["alpha"]) == ("geometric", pytest.approx(0.05))
    copies = np.bincount(fit.stemma.edges[:, 0], minlength=len(fit.stemma.names))
    assert copies.tolist() == [0] * 9 + [2] * 8


def test_a_loop_over_step_without_noise_never_loses_likelihood(tradition):
    problem = semstem.prepare(variorum.code(tradition.collation), Uniform(0.03))
    state, trace = semstem.init(problem), []
    for noise in [0.5] * 2 + [0.0] * 8:
        state, info = semstem.step(jax.random.key(len(trace)), state, problem, noise)
        trace.append(float(info.log_likelihood))
    assert trace[-1] > trace[2] + 10
    assert np.diff(trace[2:]).min() > -0.01


def test_the_compiled_loops_never_call_the_host(tradition):
    sites, model = variorum.code(tradition.collation), default_model()
    search = semstem.prepare(sites, model), Search().schedule()
    assert "callback" not in str(jax.make_jaxpr(semstem.search.__wrapped__)(0, *search))
    problem = chain.prepare(build_patterns(sites, model, chain.capacity(9)), model, None, odds=1, power=1)
    start = chain.init(problem, np.arange(9) - 1, 9)
    assert "callback" not in str(jax.make_jaxpr(runs.run.__wrapped__)(0, start, problem, runs.Stretch(1)))


@pytest.mark.parametrize(
    "options", [{"method": "upgma"}, {"seed": -1}, {"bootstrap": 5}, {"method": "nj", "coding": "words"}]
)
def test_bad_options_are_refused(tradition, options):
    with pytest.raises(variorum.InputError):
        variorum.infer_stemma(tradition.collation, **options)


def test_bad_settings_are_refused():
    for make in (lambda: Search(restarts=0), lambda: Sampling(chains=1), lambda: Sampling(effort=np.nan)):
        with pytest.raises(variorum.InputError):
            make()


def test_a_short_bootstrap_starts_no_process_and_gives_the_same_draws(tradition, monkeypatch):
    apart = variorum.infer_stemma(tradition.collation, "nj", bootstrap=5, jobs=2)
    monkeypatch.delattr("variorum.runtime.workers._on_processes")
    here = variorum.infer_stemma(tradition.collation, "nj", bootstrap=5)
    np.testing.assert_array_equal(here.draws, apart.draws)


def test_private_readings_among_very_many_cost_no_states_and_are_in_no_lost_text():
    made = variorum.simulate_tradition(num_witnesses=20, num_words=100, alpha=0.05, lost=0.3).collation
    wide = ["vulgo"] * 3 + [f"{letter}{letter}x" for letter in "abcdefghijklmnopq"]
    collation = variorum.Collation.from_rows(made.witnesses, [wide, *map(made.row, range(100))])
    assert max(len(text.readings) for text in variorum.code(collation).texts if 0 in text.units) == 2
    fit = variorum.infer_stemma(collation, "nj")
    assert [fit.text(siglum).split()[0] for siglum in made.witnesses] == wide
    assert {fit.text(name).split()[0] for name in fit.stemma.lost} <= {"vulgo", "aax"}
