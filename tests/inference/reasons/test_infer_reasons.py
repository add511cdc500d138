import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import variorum
from variorum.errors import InputError
from variorum.inference.reasons import places
from variorum.inference.reasons.infer import ReasonFit, infer_reasons
from variorum.models.reasons import ReasonModel, simulate_corpus
from variorum.texts.corpus import Corpus


@pytest.fixture(scope="module")
def planted():
    return simulate_corpus(seed=1)


@pytest.fixture(scope="module")
def fit(planted):
    return infer_reasons(planted.corpus, planted.keywords)


def accuracy(fit, truth):
    return np.mean(fit.modifications.reason == truth)


def test_one_keyword_recovers_planted_reasons(planted, fit):
    assert accuracy(fit, planted.reasons) > 0.85
    assert abs(fit.modifications.probability.mean() - accuracy(fit, planted.reasons)) < 0.1
    assert (fit.modifications.reason == "none").any()
    assert fit.probabilities.min() >= 0 and fit.probabilities.sum(1).max() <= 1
    assert {"doctor", "cough"} <= set(fit.reason_table.words[0].split())
    columns = "document line hand deleted added kind reason probability p_sickness p_money"
    assert list(fit.modifications)[:10] == columns.split()
    found = fit.modifications
    assert ((found.low_money <= found.p_money) & (found.p_money <= found.high_money)).all()
    assert (found.high_money - found.low_money).max() > 0.05
    assert fit.reason_table.stands_out.all()


def test_the_seed_fixes_the_result(planted, fit):
    np.testing.assert_array_equal(
        infer_reasons(planted.corpus, planted.keywords).probabilities, fit.probabilities
    )


def test_suggestions_are_unmodified_passages_on_the_modified_themes(planted, fit):
    suggestions = fit.suggestions
    assert suggestions.score.is_monotonic_decreasing
    assert not any(planted.corpus.deleted[row.start : row.stop].any() for row in suggestions.itertuples())
    assert (suggestions.reason[:20] != "none").mean() >= 0.9
    assert ((suggestions.score_low < suggestions.score) & (suggestions.score < suggestions.score_high)).all()
    assert fit.token_chances.mean() == pytest.approx(planted.corpus.deleted.mean(), rel=0.2)


def test_the_longer_stretches_of_a_large_corpus_give_nearly_the_same(planted, fit, monkeypatch):
    monkeypatch.setattr(places, "MAX_STRETCHES", planted.corpus.num_tokens // 24)
    coarse = infer_reasons(planted.corpus, planted.keywords)
    assert len(coarse.text.changes.probes) < 0.6 * planted.corpus.num_tokens
    assert np.abs(coarse.probabilities - fit.probabilities).mean() < 0.02
    assert np.corrcoef(coarse.token_chances, fit.token_chances)[0, 1] > 0.8


def test_a_reason_whose_rate_is_held_near_zero_is_given_to_nothing(planted, fit):
    rates = np.median([draw["reason_rate"] for draw in fit.learnt.draws], axis=0)
    rates[0] = 1e-9
    held = infer_reasons(planted.corpus, planted.keywords, model=ReasonModel().fix({"reason_rate": rates}))
    assert held.modifications.p_sickness.max() < 0.01 and "sickness" not in set(held.suggestions.reason)
    assert (held.modifications.reason == "money").sum() >= (fit.modifications.reason == "money").sum() > 20


def test_a_few_labels_anchor_reasons(planted):
    changes = planted.corpus.modifications
    long = [index for index, change in enumerate(changes) if change.stop - change.start >= 8]
    labels = {reason: [i for i in long if planted.reasons[i] == reason][:3] for reason in planted.keywords}
    fit = infer_reasons(planted.corpus, labels=labels)
    assert accuracy(fit, planted.reasons) > 0.8
    assert (fit.probabilities[labels["money"], 1] == 1).all()


def test_without_keywords_the_planted_subjects_stand_out(planted):
    fit = infer_reasons(planted.corpus)
    table = fit.reason_table
    assert sorted(("fever" in words, "debt" in words) for words in table.words) == [
        (False, True),
        (True, False),
    ]
    assert table.agreement.min() > 0.9 and table.low.min() > 1.5
    assert len(fit.subjects) == fit.settings["num_topics"]
    assert len(infer_reasons(planted.corpus, num_reasons=1).reasons) == 1


@pytest.mark.parametrize("seed", range(3))
def test_among_random_deletions_none_stands_out(seed, tmp_path):
    fit = infer_reasons(simulate_corpus(num_reasons=0, seed=seed).corpus)
    assert fit.reasons == () and "none stands out" in fit.notes[0]
    assert set(fit.modifications.reason) == {"none"}
    fit.save(tmp_path / "fit.nc")
    assert ReasonFit.load(tmp_path / "fit.nc").probabilities.shape == (fit.corpus.num_modifications, 0)


def test_a_named_subject_that_is_revised_no_more_than_the_rest_says_so(planted):
    fit = infer_reasons(planted.corpus, {"garden": "rose"})
    assert fit.reason_table.ratio[0] < 1 and "not revised more often" in fit.notes[-1]


def test_an_encoder_moves_the_words_that_point_to_a_subject(planted):
    def encoder(words):
        vectors = np.random.default_rng(0).normal(size=(len(words), 200))
        vectors[[words.index("fever"), words.index("storm")]] = 1
        return vectors

    fit = infer_reasons(planted.corpus, planted.keywords, encoder=encoder)
    tendency = dict(zip(fit.learnt.words, fit.learnt.tendency[0], strict=True))
    assert tendency["storm"] > 0.9 > 0.1 > tendency["rain"]
    with pytest.raises(InputError, match="one row"):
        infer_reasons(planted.corpus, planted.keywords, encoder=lambda words: np.zeros(3))


def test_an_encoder_is_read_from_its_folder(planted, tmp_path):
    library = pytest.importorskip("sentence_transformers", reason='needs the extra "encoder"')
    from sentence_transformers.sentence_transformer.modules import BoW

    library.SentenceTransformer(modules=[BoW(list(planted.corpus.lemmas))]).save(str(tmp_path / "bag"))
    fit = infer_reasons(planted.corpus, planted.keywords, encoder=tmp_path / "bag")
    assert fit.settings["encoder"] == "bag" and accuracy(fit, planted.reasons) > 0.7
    with pytest.raises(InputError, match="could not be loaded"):
        infer_reasons(planted.corpus, planted.keywords, encoder=tmp_path)


def test_an_encoder_that_cannot_be_had_is_named(planted, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(InputError, match=r"variorum\[encoder\]"):
        infer_reasons(planted.corpus, planted.keywords, encoder="some/model")


def test_missing_and_shared_keywords(planted):
    keywords = {"a": ["fever", "zebra"], "b": ["Fever", "debt"], "c": "unicorn"}
    fit = infer_reasons(planted.corpus, keywords)
    assert fit.reasons == ("a", "b", "c")
    assert [word for word in ("zebra", "unicorn", "ever") if word in " ".join(fit.notes)] == [
        "zebra",
        "unicorn",
    ]
    assert (fit.probabilities.max(0) > 0.3).tolist() == [True, True, False]


def test_no_keyword_found_leaves_every_modification_without_a_reason(planted):
    fit = infer_reasons(planted.corpus, {"c": ["unicorn"]})
    assert set(fit.modifications.reason) == {"none"}


def test_new_documents_are_read_by_lemma_and_without_their_flags(fit):
    other = simulate_corpus(10, seed=2)
    corpus = other.corpus
    renumbered = replace(corpus, lemmas=corpus.lemmas[::-1], lemma=len(corpus.lemmas) - 1 - corpus.lemma)
    applied = fit.apply(renumbered)
    assert accuracy(applied, other.reasons) > 0.75
    unmarked = Corpus.from_arrays(corpus.lemma, corpus.document, corpus.deleted & False, lemmas=corpus.lemmas)
    np.testing.assert_allclose(fit.apply(unmarked).token_chances, applied.token_chances)
    assert applied.token_chances[corpus.deleted].mean() > 1.3 * applied.token_chances[~corpus.deleted].mean()


def test_a_saved_fit_keeps_its_tables_draws_and_model(planted, fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    loaded = ReasonFit.load(tmp_path / "fit.nc")
    for table in ("modifications", "suggestions", "reason_table", "subjects", "profiles", "to_label"):
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(fit, table))
    assert list(loaded.to_datatree().posterior.reason) == ["sickness", "money"]
    new = simulate_corpus(10, seed=2).corpus
    np.testing.assert_allclose(loaded.apply(new).probabilities, fit.apply(new).probabilities, atol=1e-6)


def test_a_tiny_corpus_with_no_modifications(tmp_path):
    fit = infer_reasons(Corpus.from_arrays([0, 1, 2], [0, 0, 0], [0, 0, 0]), {"a/<b>": ["w1"]})
    fit.save(tmp_path / "fit.nc")
    loaded = ReasonFit.load(tmp_path / "fit.nc")
    assert loaded.modifications.empty and loaded.probabilities.shape == (0, 1)
    assert "<b>" not in loaded._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keywords": {"none": ["fever"]}}, "needs a name"),
        ({"labels": {"a": [10**6]}}, "labels modification"),
        ({"labels": {"a": [0], "b": [0]}}, "labelled both"),
        ({"labels": {"a": ["m0"]}}, "no modification has"),
        ({"engine": "gibbs"}, "no engine"),
        ({"num_restarts": 0}, "at least 1"),
        ({"keywords": {"a": ["fever"], "b": ["debt"]}, "num_topics": 1}, "too few"),
        ({"model": ReasonModel(modifications=lambda text: 0.1), "engine": "full-batch"}, "built-in"),
        ({"model": ReasonModel().fix({"persistance": 0.9})}, "persistance"),
    ],
)
def test_bad_settings_are_named(planted, options, message):
    with pytest.raises(InputError, match=message):
        infer_reasons(planted.corpus, **options)


@pytest.mark.slow
def test_whitman_gets_reasons(data):
    fit = infer_reasons(variorum.read_corpus(data / "editions" / "whitman"), num_restarts=2, num_steps=6)
    content = fit.modifications.kind == "content"
    assert fit.modifications.probability[content].between(0, 1).all()
    assert (fit.modifications.reason[~content] == "").all()
