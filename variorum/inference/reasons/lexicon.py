"""From fitted topics to reasons: which topics make up each, which words signal it, and how firmly.

docs/reasons.md gives the formulas.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from variorum.inference.reasons.windows import range_sums, window
from variorum.models.reasons.text import Text

RADII = (5, 12, 25)
MEMBERSHIP_PRIOR = 5
CLOSENESS_PRIOR = 8
# A topic joins a reason as its words' closeness to the keywords rises through this share of the best.
LOADING_RANGE = (0.5, 0.8)
KEYWORD_HAZARD = 2.5
NUM_SEED_WORDS = 6

type PerWord = Float[np.ndarray, "reason word"]
type Counts = Float[np.ndarray, "word topic"]


class Lexicon(NamedTuple):
    """What a fit knows of each reason.

    Attributes:
        loadings: How far each topic of each restart belongs to each reason.
        frequency: Each word's count.
        members: How many of each word's tokens the topics give to the reason.
        neighbours: How many of each word's tokens lie near the reason's keywords.
    """

    loadings: Float[np.ndarray, "restart topic reason"]
    frequency: Float[np.ndarray, " word"]
    is_keyword: Bool[np.ndarray, "reason word"]
    members: PerWord
    neighbours: PerWord

    def share(self, counts: np.ndarray, prior: float) -> np.ndarray:
        """Each word's counts as a share of its tokens, shrunk towards that of all words."""
        mean = counts.sum(-1, keepdims=True) / self.frequency.sum()
        return (counts + prior * mean) / (self.frequency + prior)

    def ranking(self) -> np.ndarray:
        """Each reason's words, most telling first."""
        return np.argsort(
            -self.members
            * self.share(self.members, MEMBERSHIP_PRIOR)
            * self.share(self.neighbours, CLOSENESS_PRIOR),
            axis=1,
            kind="stable",
        )


class Stream(NamedTuple):
    """A text's tokens in reading order."""

    words: np.ndarray
    documents: np.ndarray
    labels: np.ndarray | None

    @classmethod
    def of(cls, text: Text) -> "Stream":
        labels = None if text.labels is None else text.labels[text.present]
        return cls(text.words[text.present], np.repeat(text.documents[:, 0], text.lengths), labels)

    def nearness(self, is_keyword: np.ndarray, reason: int | None = None) -> np.ndarray:
        """From 0 to 1, how thickly keywords lie around each token; 1 in the reason's labelled spans."""
        hits = np.flatnonzero(is_keyword[self.words])
        # Being near is mutual, so it is enough to mark where each keyword's own windows start and stop.
        steps = np.zeros(len(self.words) + 1, np.int32)
        for radius in RADII:
            start, stop = window(self.documents, radius, hits)
            np.add.at(steps, start, np.int32(1))
            np.add.at(steps, stop, np.int32(-1))
        counts = np.cumsum(steps[:-1], dtype=np.int32)
        counts[hits] -= len(RADII)
        near = -np.expm1(counts.astype(np.float32) / -len(RADII))
        return near if self.labels is None or reason is None else np.where(self.labels == reason, 1, near)

    def by_word(self, values: np.ndarray | None, num_words: int) -> np.ndarray:
        return np.bincount(self.words, values, num_words).astype(np.float32)


def _loading(counts: Counts, neighbours: np.ndarray, is_keyword: np.ndarray) -> np.ndarray:
    frequency = counts.sum(1)
    excess = (neighbours - frequency * neighbours.sum() / frequency.sum()) / (frequency + CLOSENESS_PRIOR)
    others = counts[~is_keyword]
    closeness = excess[~is_keyword] @ others / (others.sum(0) + 50)
    low, high = LOADING_RANGE
    return np.clip((closeness / max(closeness.max(), 1e-9) - low) / (high - low), 0, 1)


def discover_reasons(
    text: Text, counts: Counts, limit: int, *, enriched_only: bool
) -> tuple[list[int], np.ndarray]:
    """The topics that modifications fall in most, without twins, and words to serve as their keywords."""
    stream = Stream.of(text)
    frequency = stream.by_word(None, text.num_words)
    modified = stream.by_word(text.modified[text.present], text.num_words)
    excess = (modified / np.maximum(frequency, 1) - modified.sum() / frequency.sum()) @ counts
    telling = counts**2 / (frequency[:, None] + MEMBERSHIP_PRIOR)
    topics: list[int] = []
    seeds, taken = [], counts.sum(0) < 0.05 * counts.sum() / text.num_topics
    for topic in np.argsort(-excess, kind="stable").tolist():
        if len(topics) == limit or (enriched_only and topics and excess[topic] <= 0):
            break
        if taken[topic]:
            continue
        is_seed = np.isin(np.arange(text.num_words), np.argsort(-telling[:, topic])[:NUM_SEED_WORDS])
        twins = _loading(counts, stream.by_word(stream.nearness(is_seed), text.num_words), is_seed) > 0.5
        if twins[topics].any():
            continue
        taken |= twins
        topics.append(topic)
        seeds.append(is_seed)
    return topics, np.array(seeds)


def learn_lexicon(
    text: Text, counts: Sequence[Counts], is_keyword: np.ndarray, topics: Sequence[int]
) -> Lexicon:
    """`topics` are the reasons' own in the first restart; anchored reasons have the same in every restart."""
    stream, anchored = Stream.of(text), len(text.anchors)
    neighbours = np.array(
        [
            stream.by_word(stream.nearness(row, reason), text.num_words)
            for reason, row in enumerate(is_keyword)
        ]
    ).reshape(is_keyword.shape)
    loadings = (
        np.array(
            [
                [_loading(run, *reason) for reason in zip(neighbours, is_keyword, strict=True)]
                for run in counts
            ],
            np.float32,
        )
        .reshape(len(counts), len(topics), text.num_topics)
        .swapaxes(1, 2)
    )
    loadings[: None if anchored else 1, topics] = np.eye(len(topics))
    loadings /= np.maximum(loadings.sum(-1, keepdims=True), 1)
    members = np.mean([(run @ loading).T for run, loading in zip(counts, loadings, strict=True)], axis=0)
    return Lexicon(loadings, stream.by_word(None, text.num_words), is_keyword, members, neighbours)


def agreement(lexicon: Lexicon, counts: Sequence[Counts]) -> np.ndarray:
    """For each reason, the mean correlation between two restarts' views of which words are its own.

    Keywords are left out, since restarts agree on them by construction. NaN for one restart.
    """
    result = np.full(len(lexicon.members), np.nan)
    if len(counts) < 2:
        return result
    for reason, is_keyword in enumerate(lexicon.is_keyword):
        weights = lexicon.frequency * ~is_keyword + 1e-9
        shares = [
            run @ loading[:, reason] / np.maximum(run.sum(1), 1e-9)
            for run, loading in zip(counts, lexicon.loadings, strict=True)
        ]
        covariance = np.cov(shares, aweights=weights, bias=True)
        spread = np.sqrt(covariance.diagonal()) + 1e-9
        result[reason] = (covariance / np.outer(spread, spread))[np.triu_indices(len(counts), 1)].mean()
    return result.clip(0, 1)


def reason_probabilities(
    lexicon: Lexicon,
    text: Text,
    reasons: np.ndarray,
    spans: np.ndarray,
    focus: float,
    *,
    is_training_text: bool,
) -> Float[np.ndarray, "span reason"]:
    """One reason for each span of the text's tokens; what a row lacks of 1 is the chance of none.

    Any token may be what set off the modification, with a hazard for each reason, and the reasons compete.

    Args:
        reasons: From `token_reasons`.
        is_training_text: Whether the lexicon counted these tokens, so that each must be taken out again.
    """
    stream, (start, stop) = Stream.of(text), spans.T
    words, own = stream.words, float(is_training_text)
    membership = lexicon.share(lexicon.members, MEMBERSHIP_PRIOR)
    closeness = lexicon.share(lexicon.neighbours, CLOSENESS_PRIOR)
    # A span of stop words alone takes its passage's topic from the token before it.
    around = np.where(start < stop, start, np.maximum(start - 1, 0)), np.maximum(stop, 1)
    hazards = np.empty((len(spans), len(membership)))
    for reason, is_keyword in enumerate(lexicon.is_keyword):
        topic, passage = reasons[:, reason]
        member = _without(membership[reason], lexicon.frequency + MEMBERSHIP_PRIOR, words, topic, own)
        close = _without(
            closeness[reason],
            lexicon.frequency + CLOSENESS_PRIOR,
            words,
            stream.nearness(is_keyword, reason),
            own,
        )
        usual = lexicon.members[reason] * ~is_keyword + 1e-9
        relative = np.minimum(close / (np.average(closeness[reason], weights=usual) + 1e-9), 2)
        hazard = 2 * member * relative * (1 - focus + focus * passage)
        if len(text.anchors):
            hazard[is_keyword[words]] = KEYWORD_HAZARD
        # The passage's topic counts by itself only as far as the reason's words are its own.
        purity = np.average(membership[reason], weights=usual * membership[reason] + 1e-12)
        context = range_sums(passage, *around) / np.maximum(around[1] - around[0], 1)
        hazards[:, reason] = range_sums(hazard, start, stop) - np.log1p(
            -0.999 * purity**1.5 * context.clip(0, 1)
        )
    total = hazards.clip(0).sum(1, keepdims=True) + 1e-12
    return -np.expm1(-total) * hazards.clip(0) / total


def _without(
    share: np.ndarray, size: np.ndarray, words: np.ndarray, values: np.ndarray, own: float
) -> np.ndarray:
    """Each token's word's share, with `own` times the token itself taken out."""
    return np.maximum((share * size)[words] - own * values, 0) / (size[words] - own)
