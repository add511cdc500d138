"""Reasons of manner, and what recurs among the modifications."""

import numpy as np
import pytest

import variorum
from variorum.models.reasons.planted import THEMES
from variorum.texts.corpus.keys import modification_keys

SWAPS = {"anon": "soon", "ere": "before", "whilst": "while", "betwixt": "between"}
NOUNS = " ".join(THEMES.values()).split()


def revised(num_documents, seed):
    """Texts in which commas are put in, old words are made new, and nouns lose a final e."""
    rng, pairs = np.random.default_rng(seed), {}
    for number in range(num_documents):
        earlier, later = [], []
        for step in range(24):
            shared = rng.choice(NOUNS, 7).tolist()
            old, noun = rng.choice(list(SWAPS)), rng.choice(NOUNS)
            before, after = [("", ","), (old, SWAPS[old]), (noun + "e", noun)][step % 3]
            earlier += [*shared, before]
            later += [*shared, after]
        pairs[f"text {number}"] = (" ".join(earlier), " ".join(later))
    corpus = variorum.corpus_from_revisions(pairs, language="en")
    truth = [
        "commas" if not m.deleted.strip() else "idiom" if m.before in SWAPS else "spelling"
        for m in corpus.modifications
    ]
    return corpus, np.array(truth)


@pytest.fixture(scope="module")
def labelled():
    corpus, truth = revised(6, 0)
    labels = {name: np.flatnonzero(truth == name)[:4] for name in ("commas", "idiom", "spelling")}
    return variorum.infer_reasons(corpus, labels=labels), truth, labels


def test_a_few_labels_give_manners_to_changes_of_every_kind(labelled):
    fit, truth, _ = labelled
    assert (fit.modifications.reason == truth).mean() > 0.95
    assert set(fit.modifications.kind) > {"correction"}
    assert set(fit.reason_table.of) == {"manner"}
    assert "marks: +," in fit.reason_table.traits[0]


def test_a_saved_fit_knows_the_manners_in_new_documents(labelled, tmp_path):
    labelled[0].save(tmp_path / "fit.nc")
    corpus, truth = revised(2, 1)
    applied = variorum.ReasonFit.load(tmp_path / "fit.nc").apply(corpus)
    assert (applied.modifications.reason == truth).mean() > 0.9
    assert applied.profiles.name.tolist() == ["text 0", "text 1"]


def test_what_is_unlike_every_label_has_none_and_none_is_a_label_too(labelled):
    fit, truth, labels = labelled
    keys = fit.modifications.key
    alone = variorum.infer_reasons(fit.corpus, labels={"commas": keys[labels["commas"]]})
    assert alone.modifications.reason.tolist() == np.where(truth == "commas", "commas", "none").tolist()
    both = variorum.infer_reasons(fit.corpus, labels={"idiom": labels["idiom"], "none": labels["spelling"]})
    without = variorum.infer_reasons(fit.corpus, labels={"idiom": labels["idiom"]})
    assert both.reasons == ("idiom",)
    assert (
        both.probabilities[truth == "spelling"].mean() < without.probabilities[truth == "spelling"].mean() / 2
    )


def test_it_asks_about_unlabelled_edits_once_each(labelled):
    fit, _, labels = labelled
    asked = fit.to_label
    assert asked.label_next.tolist() == list(range(1, len(asked) + 1)) and len(asked) > 5
    assert not set(asked.index) & set(np.concatenate(list(labels.values())))
    assert not asked.duplicated(["deleted", "added"]).any()


def test_substitutions_are_counted_with_their_exceptions():
    frame = "He came {} to town. She left {} for home. We dine {} at six. They ran {} up hill. Go {} to bed."
    earlier = frame.format("anon", "anon", "anon", "anon", "soon")
    later = frame.format("soon", "soon", "anon", "now", "anon")
    pairs = {"first": (earlier, later), "second": ("Sleep anon in town.",) * 2}
    table = variorum.infer_reasons(variorum.corpus_from_revisions(pairs, language="en")).substitutions
    assert table.iloc[:, :6].to_numpy().tolist() == [["anon", "soon", 2, 1, 1, 1]]
    assert "We dine anon at six" in table.kept_in[0] and table.changed_to[0] == "now (1)"


def test_the_edges_of_a_stemma_have_profiles():
    tradition = variorum.simulate_tradition(num_witnesses=4, num_words=300, lost=0)
    stemma = variorum.infer_stemma(tradition.collation, "nj")
    fit = variorum.infer_reasons(stemma.revisions())
    assert set(fit.profiles.name) <= {f"{parent} -> {child}" for parent, child in stemma.stemma.named_edges}
    assert fit.profiles.modifications.sum() == fit.corpus.num_modifications > 0


def test_keys_are_distinct_and_outlast_changes_elsewhere():
    earlier, later = "one two and so on and on " * 3, "one and so on and on " * 3
    keys = modification_keys(variorum.corpus_from_revisions({"a": (earlier, later)}))
    longer = {"b": ("x y", "x z"), "a": (f"{earlier} for ever and a day", f"{later} for ever and a year")}
    assert len(set(keys)) == 3
    assert set(keys) < set(modification_keys(variorum.corpus_from_revisions(longer)))
