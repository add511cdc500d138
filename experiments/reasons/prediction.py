"""Predicting which words of the Berlin edition lie in content modifications.

python experiments/reasons/prediction.py DATA
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, balanced_accuracy_score, roc_auc_score

import variorum
from variorum.inference.reasons import variational
from variorum.inference.reasons.encoding import choose_words, encode, running_text
from variorum.models.reasons import ReasonModel, Text, TopicRates
from variorum.texts.corpus import Corpus

NUM_FOLDS = 5
NUM_TOPICS = 20
NUM_STEPS = 40


def alter_lda_rates(text: Text, rng: np.random.Generator) -> dict[str, np.ndarray]:
    model = ReasonModel.alter_lda()
    state = variational.run_full_batch(model, text, variational.init(model, text, rng), NUM_STEPS, 0.0).state
    return state.counts | {"means": variational.means(model, text, state)}


def alter_lda_on_new_documents(text: Text, training: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Emptying the held-out rows, in place of dropping them, lets every fold share one compiled loop."""
    fitted = alter_lda_rates(replace(text, lengths=text.lengths * training[text.documents[:, 0]]), rng)
    rates = fitted["means"]["gamma"][:, 1:]
    return np.asarray(variational.fold_in(ReasonModel.lda(), text, {"beta": fitted["beta"]}, rates)[0])[
        text.present, 0
    ]


def group_rate(groups: np.ndarray, flags: np.ndarray, training: np.ndarray) -> np.ndarray:
    """Each token's group's share of modified training tokens, shrunk by 100 tokens at the overall rate."""
    modified, total = (np.bincount(groups, weights) for weights in (flags & training, training))
    return ((modified + 100 * flags[training].mean()) / (total + 100))[groups]


def measure(flags: np.ndarray, score: np.ndarray, documents: np.ndarray) -> dict[str, float]:
    cuts = np.flatnonzero(np.diff(documents)) + 1
    mixed = [
        pair for pair in zip(np.split(flags, cuts), np.split(score, cuts), strict=True) if np.ptp(pair[0] * 1)
    ]
    within = [roc_auc_score(*pair) for pair in mixed]
    return {
        "average precision": average_precision_score(flags, score),
        "AUROC": roc_auc_score(flags, score),
        "within, by document": np.mean(within),
        "within, by modified word": np.average(within, weights=[pair[0].sum() for pair in mixed]),
    }


def held_out_documents(corpus: Corpus, text: Text, repeats: int) -> Iterator[dict[str, object]]:
    flags, running, in_text = corpus.touched_by("content"), running_text(corpus), text.tokens[text.present]
    pairs = [f"{document.author} to {document.recipient}" for document in corpus.documents]
    correspondence = np.unique(pairs, return_inverse=True)[1][corpus.document]
    for repeat in range(repeats):
        rng = np.random.default_rng(100 + repeat)
        folds = rng.permutation(corpus.num_documents) % NUM_FOLDS
        for training in folds != np.arange(NUM_FOLDS)[:, None]:
            seen = training[corpus.document]
            fit = variorum.infer_reasons(corpus.select(np.flatnonzero(training)), seed=repeat)
            ours = np.zeros(corpus.num_tokens)
            ours[~seen] = fit.apply(corpus.select(np.flatnonzero(~training))).token_chances
            scores = {
                "overall rate": np.zeros(corpus.num_tokens),
                "the word's rate": group_rate(corpus.lemma, flags, seen),
                "the correspondence's rate": group_rate(correspondence, flags, seen),
                # A word outside alterLDA's vocabulary gets its neighbours' score.
                "alterLDA": np.interp(
                    np.arange(corpus.num_tokens), in_text, alter_lda_on_new_documents(text, training, rng)
                ),
                "variorum": ours,
                # No method: it shows how much of the task is to guess which documents were gone over.
                "oracle: the document's true rate": group_rate(corpus.document, flags, running),
            }
            for words, kept in {"without stop words": running & ~corpus.stop_word, "all": running}.items():
                tested = kept & ~seen
                for method, score in scores.items():
                    yield {"words": words, "method": method} | measure(
                        flags[tested], score[tested], corpus.document[tested]
                    )


def shuffled_tokens(text: Text, rng: np.random.Generator) -> Iterator[dict[str, object]]:
    """The published protocol: a fifth of each document's tokens are held out, wherever they fall."""
    words, flags = text.words[text.present], text.modified[text.present]
    documents = np.repeat(text.documents[:, 0], text.lengths)
    training = rng.random(len(words)) < 0.8
    seen = Text.from_tokens(
        words[training], documents[training], flags[training],
        num_topics=NUM_TOPICS, num_words=text.num_words, num_documents=text.num_documents,
    )  # fmt: skip
    means = alter_lda_rates(seen, rng)["means"]
    topics = variational.normalise(means["theta"][documents] * means["beta"].T[words])
    model = ReasonModel(modifications=TopicRates(), whole_modifications=False)
    state, passage, _ = variational.run_full_batch(
        model, seen, variational.init(model, seen, rng), NUM_STEPS, 0.0
    )
    rates = np.asarray(passage @ variational.means(model, seen, state)["rate"][:, 1])[seen.present]
    places = np.arange(len(words)), np.flatnonzero(training)
    scores = {
        "alterLDA": np.asarray(topics @ means["gamma"][:, 1]),
        "the document's own rate": group_rate(documents, flags, training),
        "variorum's persistent topics": np.interp(*places, rates),
        "the neighbouring words' flags": np.interp(*places, flags[training]),
    }
    for method, score in scores.items():
        truth, score = flags[~training], score[~training]
        accuracy = balanced_accuracy_score(truth, score > flags[training].mean())
        yield {"method": method, "balanced accuracy": accuracy, "AUROC": roc_auc_score(truth, score)}


def main(data: Path, *, repeats: int = 3) -> None:
    corpus = variorum.read_corpus(data / "editions" / "berlin")
    text = encode(corpus, choose_words(corpus, {}), {}, {}, NUM_TOPICS)
    groups = pd.DataFrame(held_out_documents(corpus, text, repeats)).groupby(["words", "method"], sort=False)
    print(f"Whole documents held out: mean (standard deviation) of {repeats} x {NUM_FOLDS} folds")
    print((groups.mean().map("{:.3f}".format) + groups.std().map(" ({:.2f})".format)).to_string())
    print("\nTokens shuffled, which leaks: modified words come in runs. Published for alterLDA: .67 and .66")
    print(pd.DataFrame(shuffled_tokens(text, np.random.default_rng(0))).round(2).to_string(index=False))


if __name__ == "__main__":
    cyclopts.run(main)
