"""From fitted topics to subjects: which topics are each one's, and how far each token speaks of it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from variorum.inference.reasons import variational
from variorum.inference.reasons.chance import Comparison, compare_with_chance
from variorum.inference.reasons.places import Places
from variorum.inference.reasons.seeding import unit
from variorum.inference.reasons.vectors import Vectors
from variorum.inference.reasons.windows import range_matrix, range_sums
from variorum.models.reasons.arrays import add_up
from variorum.models.reasons.changes import EXTENTS, Changes
from variorum.models.reasons.model import ReasonModel
from variorum.models.reasons.parts import ConjugateRates, Latents
from variorum.models.reasons.sources import Sources, Spans, cue_reader, gather_sources, topic_sources
from variorum.models.reasons.text import Text
from variorum.texts.corpus import Corpus
from variorum.texts.corpus.kinds import LONG

CHUNK_TOKENS = 32_768
WORD_PRIOR = 5
TWIN_LIKENESS = 0.6
TWIN_CLOSENESS = 0.6
NUM_SHUFFLES = 200
# Labelled passages share a subject if they are this much more alike than random ones, beyond chance.
LEAST_LIKENESS = 0.08
CHANCE_LEVEL = 0.05


class Run(NamedTuple):
    """One fit of the topics: its counts and, unless they would fill memory, each token's topics."""

    counts: Latents
    topic: np.ndarray | None = None


def _token_topics(
    model: ReasonModel, text: Text, run: Run, loadings: np.ndarray
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """What `variational.fold_in` gives for each chunk of tokens, after the chunk's range in reading order."""
    if run.topic is not None and not isinstance(model.modifications, ConjugateRates):
        found = run.topic[text.present] @ loadings
        yield slice(0, len(found)), found, found
        return
    model, size = variational.with_words_held(model, text, run.counts), CHUNK_TOKENS // text.words.shape[1]
    bounds = np.cumulative_sum(text.lengths, include_initial=True)
    for first in range(0, len(text.words), size):
        chunk = text.take(slice(first, first + size))
        plain, weighed = variational.fold_in(model, chunk, run.counts, loadings)
        tokens = slice(bounds[first], bounds[first + len(chunk.words)])
        yield tokens, plain[chunk.present], weighed[chunk.present]


def run_sources(model: ReasonModel, text: Text, changes: Changes, run: Run) -> Sources:
    """The fast engine's estimate of the sources, from one run and its `changes.loadings`."""
    sets_rates = isinstance(model.modifications, ConjugateRates)
    if not changes.num_subjects and not sets_rates:
        return gather_sources(changes, Spans.of(changes, np.zeros((len(changes.stretch), 0))))
    words, loadings = text.words[text.present], topic_sources(changes)
    read_cues = cue_reader(changes, run.counts["beta"])
    # Filled a chunk at a time, so that nothing else has a cell for each token and subject.
    running = np.zeros((len(words) + 1, loadings.shape[1]))
    rates = np.empty((len(words), loadings.shape[1]), np.float32) if sets_rates else None
    for tokens, plain, weighed in _token_topics(model, text, run, loadings):
        part = Spans.of(changes, read_cues(words[tokens], plain[:, :-1]))
        running[1:][tokens] = running[tokens.start] + part.running[1:]
        if rates is not None:
            rates[tokens] = weighed / (plain + 1e-30) / changes.content_rate
    return gather_sources(changes, part._replace(running=running, rates=rates))


def compare_topics(model: ReasonModel, text: Text, changes: Changes, run: Run) -> list[Comparison]:
    """Each topic of one run against chance."""
    # By column, so that a chunk of tokens costs only as much as the stretches and changes that it touches.
    spans = range_matrix(changes.start, changes.start + changes.length, len(changes.stretch)).tocsc()
    by_stretch = np.zeros((len(changes.sizes), text.num_topics), np.float32)
    by_change = np.zeros((len(changes.extent), text.num_topics), np.float32)
    for tokens, topics, _ in _token_topics(model, text, run, np.eye(text.num_topics, dtype=np.float32)):
        inside = spans[:, tokens].tocoo()
        _add_to(by_stretch, changes.stretch[tokens], topics)
        _add_to(by_change, inside.row, topics[inside.col])
    by_change /= changes.length[:, None]
    shape = len(by_stretch), len(EXTENTS), text.num_topics
    return compare_with_chance(changes, np.broadcast_to(by_stretch[:, None], shape), by_change)


def _add_to(totals: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
    """`np.add.at`, which is slow for whole rows."""
    touched, groups = np.unique(rows, return_inverse=True)
    totals[touched] += add_up(values, groups, len(touched))


def telling_words(own: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """From counts of shape (word, subject): high for words that are common there and rare elsewhere."""
    return own**2 / (frequency[:, None] + WORD_PRIOR)


def join_twins(counts: np.ndarray, vectors: Vectors, topics: Sequence[int]) -> list[list[int]]:
    """`topics` in groups, each of which is one subject that the fit happened to split."""
    frequency = counts.sum(1)
    centres = unit(telling_words(counts, frequency).T @ (vectors - np.average(vectors, 0, frequency)))
    groups: list[list[int]] = []
    for topic in topics:
        twin = next((group for group in groups if centres[group[0]] @ centres[topic] > TWIN_LIKENESS), None)
        if twin is None:
            groups.append(twin := [])
        twin.append(topic)
    return groups


def anchored_loadings(counts: np.ndarray, tendency: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """Subject s has topic s, and each free topic whose words, keywords aside, tend to it nearly as much."""
    others = counts * ~anchors.any(0)[:, None]
    closeness = others.T @ tendency.T / (others.sum(0)[:, None] + 10 * WORD_PRIOR)
    is_best = np.eye(len(tendency), dtype=bool)[closeness.argmax(1)]
    loadings = is_best & (closeness > TWIN_CLOSENESS * closeness.max(0))
    loadings[: len(tendency)] = np.eye(len(tendency))
    return loadings.astype(np.float32)


def matching_loadings(first: np.ndarray, loadings: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The topics of another run, with `counts`, whose words are those of each subject of the `first`."""
    if not loadings.size:
        return loadings
    belongs = first @ loadings / (first.sum(1, keepdims=True) + 1e-9)
    overlap = counts.T @ belongs / (counts.sum(0)[:, None] + WORD_PRIOR)
    chosen = (overlap > 0.8 * overlap.max(0)) & (overlap == overlap.max(1, keepdims=True))
    return chosen.astype(np.float32) / np.maximum(chosen.sum(1, keepdims=True), 1).astype(np.float32)


def agreement(counts: Sequence[np.ndarray], loadings: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """For each subject, the mean correlation between two restarts' views of which words are its own.

    Keywords are left out, since restarts agree on them by construction. NaN for one restart.
    """
    result = np.full(loadings.shape[-1], np.nan)
    frequency = counts[0].sum(1)
    for subject in range(len(result) if len(counts) > 1 else 0):
        weights = frequency * (anchors[subject] == 0 if len(anchors) else 1) + 1e-9
        shares = [
            run @ own[:, subject] / (frequency + 1e-9) for run, own in zip(counts, loadings, strict=True)
        ]
        covariance = np.cov(shares, aweights=weights, bias=True)
        spread = np.sqrt(covariance.diagonal()) + 1e-9
        result[subject] = (covariance / np.outer(spread, spread))[np.triu_indices(len(counts), 1)].mean()
    return result.clip(0, 1)


def share_a_subject(corpus: Corpus, places: Places, vectors: Vectors, labelled: Sequence[int]) -> bool:
    """Whether most of these modifications are passages, and more alike in their words than random ones."""
    changes = [(index, corpus.modifications[index]) for index in labelled]
    long = [
        index for index, change in changes if change.kind == "content" and change.stop - change.start >= LONG
    ]
    if 2 * len(long) <= len(labelled) or len(long) == 1:
        return 2 * len(long) > len(labelled)
    start, length = places.start[long], (places.stop - places.start)[long]
    document = places.documents[start]
    # Passages of one document are alike anyway, so they are compared only if there are no others.
    pairs, low, high = document[:, None] != document, 0, len(places.words)
    if not pairs.any():
        pairs = ~np.eye(len(long), dtype=bool)
        low, high = np.searchsorted(places.documents, [document[0], document[0] + 1])
    centred = vectors - np.average(vectors, 0, np.bincount(places.words, minlength=len(vectors)))

    def likeness(start: np.ndarray) -> float:
        words = np.concatenate(
            [places.words[first : first + size] for first, size in zip(start, length, strict=True)]
        )
        ends = np.cumsum(length)
        directions = unit(range_sums(centred[words], ends - length, ends))
        return (directions @ directions.T)[pairs].mean()

    starts = np.random.default_rng(0).integers(low, high - length + 1, (NUM_SHUFFLES, len(long)))
    random = np.array([likeness(row) for row in starts])
    return likeness(start) > max(np.quantile(random, 1 - CHANCE_LEVEL), random.mean() + LEAST_LIKENESS)
