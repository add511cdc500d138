"""The keyword experiment: from one word, find the long deletions that speak of its subject.

python experiments/reasons/keywords.py DATA
"""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, brier_score_loss, precision_recall_curve

import variorum
from variorum.inference.reasons.vectors import load_encoder
from variorum.texts.corpus import Corpus

REASONS = ("sickness", "money", "books")


def labelled_deletions(corpus: Corpus) -> pd.DataFrame:
    """The labels, indexed by position in `corpus.modifications`."""
    on_line = defaultdict(list)
    for index, change in enumerate(corpus.modifications):
        on_line[corpus.documents[change.document].name, change.line].append(index)
    labels = pd.read_csv(Path(__file__).with_name("labels.csv"))
    return labels.set_axis([on_line[row.document, row.line][row.ordinal - 1] for row in labels.itertuples()])


def measure(truth: np.ndarray, score: np.ndarray) -> dict[str, float]:
    precision, recall, _ = precision_recall_curve(truth, score)
    return {
        "average precision": average_precision_score(truth, score),
        "precision at recall .67": precision[recall >= 2 / 3].max(),
        "recall at precision 1": recall[precision == 1].max(),
        "answers at .9": (score >= 0.9).sum(),
        "right among them": (truth & (score >= 0.9)).sum(),
        "Brier score": brier_score_loss(truth, score),
    }


def remembering(encode: Callable[[list[str]], np.ndarray]) -> Callable[[list[str]], np.ndarray]:
    """The fits share nearly all their words, so each is encoded once."""
    known: dict[str, np.ndarray] = {}

    def lookup(words: list[str]) -> np.ndarray:
        if new := [word for word in words if word not in known]:
            known.update(zip(new, encode(new), strict=True))
        return np.array([known[word] for word in words])

    return lookup


def main(
    data: Path,
    *,
    words: tuple[str, str, str] = ("Krankheit", "Geld", "Buch"),
    seeds: int = 3,
    encoder: str | None = None,
) -> None:
    """`words` are the keywords for sickness, money and books, each fitted alone."""
    corpus = variorum.read_corpus(data / "editions" / "berlin")
    labels = labelled_deletions(corpus)
    changes = [corpus.modifications[index] for index in labels.index]
    lemmas = [{corpus.lemmas[i] for i in corpus.lemma[change.start : change.stop]} for change in changes]
    rows, encode = [], encoder and remembering(load_encoder(encoder))
    for reason, keyword in zip(REASONS, words, strict=True):
        fits = [
            variorum.infer_reasons(corpus, {reason: [keyword]}, encoder=encode, seed=seed)
            for seed in range(seeds)
        ]
        family = set(fits[0].reason_table.keywords[0].split())
        scores = [
            ("match the keyword", [keyword.lower() in found for found in lemmas]),
            ("match its word family", [bool(family & found) for found in lemmas]),
            *(("variorum", fit.probabilities[labels.index, 0]) for fit in fits),
        ]
        for method, score in scores:
            rows.append(
                {"reason": reason, "method": method} | measure(labels[reason], np.array(score, float))
            )
    groups = pd.DataFrame(rows).groupby(["reason", "method"], sort=False)
    table = groups.mean().join(groups["average precision"].agg(["min", "max"]))
    print(table.round(2).to_string())
    print(f"Mean average precision: {table.xs('variorum', level=1)['average precision'].mean():.3f}")


if __name__ == "__main__":
    cyclopts.run(main)
