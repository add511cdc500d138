"""From a few labels a class, give the other changes the reasons that people gave them.

python experiments/reasons/labels.py DATA
python experiments/reasons/labels.py DATA --asking
"""

from collections.abc import Iterator
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd
from labelled_revisions import SETS, read_revisions
from rapidfuzz.distance import Levenshtein
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

import variorum
from variorum.texts.corpus import Corpus

NUM_ASKED, NUM_ROUNDS = 10, 3


def regression_features(corpus: Corpus) -> sparse.csr_array:
    """Lengths, edit distance, and the words and letter n-grams before and after."""
    sides = [[getattr(change, side) for change in corpus.modifications] for side in ("deleted", "added")]
    numbers = [
        [
            *np.log1p(
                [len(old), len(new), len(old.split()), len(new.split()), Levenshtein.distance(old, new)]
            ),
            *(Levenshtein.normalized_distance(old, new), not old, not new),
        ]
        for old, new in zip(*sides, strict=True)
    ]
    terms = {"token_pattern": r"\w+|[^\w\s]"}, {"analyzer": "char_wb", "ngram_range": (1, 3)}
    bags = [TfidfVectorizer(**options).fit_transform(side) for side in sides for options in terms]
    return sparse.hstack([np.array(numbers, float), *bags]).tocsr()


def draw_labels(truth: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    classes = sorted(set(truth) - {""})
    return np.concatenate(
        [rng.choice(np.flatnonzero(truth == name), size, replace=False) for name in classes]
    )


def fit_labels(corpus: Corpus, truth: np.ndarray, given: np.ndarray) -> variorum.ReasonFit:
    labels = {name or "none": given[truth[given] == name] for name in sorted(set(truth[given]))}
    return variorum.infer_reasons(corpus, labels=labels)


def score(
    truth: np.ndarray, given: np.ndarray, reason: np.ndarray, probability: np.ndarray
) -> dict[str, float]:
    """On the other changes that have a class. The answer "none" is wrong."""
    tested = np.setdiff1d(np.flatnonzero(truth != ""), given)
    truth, reason, sure = truth[tested], reason[tested], probability[tested] >= 0.9
    return {
        "macro-F1": f1_score(truth, reason, labels=np.unique(truth), average="macro"),
        "accuracy": np.mean(truth == reason),
        "mean probability": probability[tested].mean(),
        "answers at .9": sure.mean(),
        "right at .9": np.mean(sure & (truth == reason)),
    }


def score_fit(truth: np.ndarray, given: np.ndarray, fit: variorum.ReasonFit) -> dict[str, float]:
    return score(
        truth, given, fit.modifications.reason.to_numpy(str), fit.modifications.probability.to_numpy()
    )


def against_regression(corpus: Corpus, truth: np.ndarray, seeds: range) -> Iterator[dict[str, object]]:
    features = regression_features(corpus)
    for size in (3, 10, 30):
        for seed in seeds:
            given = draw_labels(truth, size, np.random.default_rng(seed))
            used = features[:, np.unique(features[given].indices)]
            rival = LogisticRegression(max_iter=1000).fit(used[given], truth[given])
            answers = rival.predict(used), rival.predict_proba(used).max(1)
            yield {"labels": size, "method": "regression"} | score(truth, given, *answers)
            yield {"labels": size, "method": "variorum"} | score_fit(
                truth, given, fit_labels(corpus, truth, given)
            )


def asking_or_not(corpus: Corpus, truth: np.ndarray, seeds: range) -> Iterator[dict[str, object]]:
    """From 3 labels a class, rounds of more: those that the model asks for, or random ones."""
    for seed in seeds:
        for method in ("asked", "random"):
            rng = np.random.default_rng(seed)
            given = draw_labels(truth, 3, rng)
            for _ in range(NUM_ROUNDS):
                if method == "asked":
                    more = fit_labels(corpus, truth, given).to_label.index[:NUM_ASKED]
                else:
                    more = rng.choice(np.setdiff1d(np.arange(len(truth)), given), NUM_ASKED, replace=False)
                # A change of none of the classes costs a question and gives no label.
                given = np.union1d(given, [index for index in more if truth[index]]).astype(int)
            found = score_fit(truth, given, fit_labels(corpus, truth, given))
            yield {"labels": NUM_ROUNDS * NUM_ASKED, "method": method} | found


def main(data: Path, *, draws: int = 10, first_seed: int = 0, asking: bool = False) -> None:
    variorum.compile_cache.enable()
    trial, seeds = asking_or_not if asking else against_regression, range(first_seed, first_seed + draws)
    for name in SETS:
        table = pd.DataFrame(trial(*read_revisions(data, name), seeds)).groupby(["labels", "method"]).mean()
        table["right at .9"] /= table["answers at .9"]
        print(name, table.round(3).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
