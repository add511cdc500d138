"""With no keywords: no reason where deletions are random, and a planted subject found.

python experiments/reasons/chance.py
python experiments/reasons/chance.py --data DATA    also the Berlin edition's own text, deleted at random
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cyclopts
import numpy as np

import variorum
from variorum.texts.corpus import Corpus

NUM_TOPICS, TOPIC_WORDS, COMMON_WORDS = 8, 40, 500
NUM_DOCUMENTS, DOCUMENT_TOKENS, SENTENCE_TOKENS = 60, 400, 20
RATE, MEAN_LENGTH, RATIO = 0.01, 5, 3


def letters(
    rng: np.random.Generator, *, ratio: float = 1, uneven: bool = False, bursts: bool = False
) -> Corpus:
    """Sentences on eight topics, with runs deleted: `ratio` times as often in topic 0, words w0 to w39."""
    shape = (NUM_DOCUMENTS, DOCUMENT_TOKENS)
    shares = rng.dirichlet(np.full(NUM_TOPICS, 0.5), NUM_DOCUMENTS)
    sentences = [rng.choice(NUM_TOPICS, DOCUMENT_TOKENS // SENTENCE_TOKENS, p=row) for row in shares]
    topic = np.repeat(sentences, SENTENCE_TOKENS, axis=1)

    def zipf(count: int) -> np.ndarray:
        weights = 1 / (np.arange(count) + 3)
        return rng.choice(count, shape, p=weights / weights.sum())

    topical, common = topic * TOPIC_WORDS + zipf(TOPIC_WORDS), NUM_TOPICS * TOPIC_WORDS + zipf(COMMON_WORDS)
    words = np.where(rng.random(shape) < 0.5, topical, common)
    rate = RATE * np.where(topic == 0, ratio, 1)
    if uneven:
        rate = rate * rng.gamma(1, size=(NUM_DOCUMENTS, 1))
    if bursts:
        rate = rate * np.repeat(rng.gamma(0.25, 4, (NUM_DOCUMENTS, DOCUMENT_TOKENS // 40)), 40, axis=1)
    deleted = np.zeros(shape, bool)
    for document, start in np.argwhere(rng.random(shape) < rate):
        deleted[document, start : start + rng.geometric(1 / MEAN_LENGTH)] = True
    return Corpus.from_arrays(words.ravel(), np.repeat(np.arange(shape[0]), shape[1]), deleted.ravel())


def shifted(corpus: Corpus, rng: np.random.Generator) -> Corpus:
    """Each document's changes of content, moved round it by one random step: the same runs and bursts."""
    bounds = corpus.document_bounds
    steps = rng.integers(np.maximum(np.diff(bounds), 1))
    moved = []
    for change in corpus.modifications:
        first, last = bounds[change.document : change.document + 2].tolist()
        if change.kind == "content":
            start = first + int(change.start - first + steps[change.document]) % (last - first)
            change = change._replace(
                start=start, stop=min(start + change.stop - change.start, last), marks=()
            )
        moved.append(change)
    return replace(corpus, modifications=tuple(moved))


def trial(name: str, make: Callable[[np.random.Generator], Corpus], seeds: range) -> None:
    fits = (variorum.infer_reasons(make(np.random.default_rng(seed)), seed=seed) for seed in seeds)
    results = [(fit.reason_table, fit.corpus.num_modifications) for fit in fits]
    planted = {f"w{word}" for word in range(TOPIC_WORDS)}
    hits = [table[[len(planted & {*words.split()[:5]}) > 2 for words in table.words]] for table, _ in results]
    found = [own.iloc[0] for own in hits if len(own)]
    others = sum(len(table) > len(own) for (table, _), own in zip(results, hits, strict=True))
    print(
        f"{name}: {np.mean([count for _, count in results]):.0f} modifications; no reason in "
        f"{sum(table.empty for table, _ in results)} of {len(seeds)}; topic 0 found in {len(found)}, "
        f"with {RATIO} inside the interval in {sum(row.low <= RATIO <= row.high for row in found)}; "
        f"another reason in {others}",
        flush=True,
    )


def main(*, data: Path | None = None, corpora: int = 20, first_seed: int = 0) -> None:
    variorum.compile_cache.enable()
    seeds = range(first_seed, first_seed + corpora)
    trial("random", letters, seeds)
    trial("random, uneven documents", lambda rng: letters(rng, uneven=True), seeds)
    trial("random, uneven documents, bursts", lambda rng: letters(rng, uneven=True, bursts=True), seeds)
    trial("planted", lambda rng: letters(rng, ratio=RATIO), seeds)
    trial("planted, uneven documents", lambda rng: letters(rng, ratio=RATIO, uneven=True), seeds)
    if data:
        berlin = variorum.read_corpus(data / "editions" / "berlin")
        trial("Berlin, shifted", lambda rng: shifted(berlin, rng), seeds)


if __name__ == "__main__":
    cyclopts.run(main)
