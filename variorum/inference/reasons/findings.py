"""Reading a corpus with a posterior: a reason for each modification, and passages to suggest."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import entr

from variorum.inference.reasons.chance import INTERVAL
from variorum.inference.reasons.encoding import running_text
from variorum.inference.reasons.places import Places, nearest
from variorum.inference.reasons.windows import range_matrix, range_sums, window
from variorum.models.reasons import process
from variorum.models.reasons.arrays import row_sums
from variorum.models.reasons.changes import Changes
from variorum.models.reasons.process import Process
from variorum.texts.corpus import Corpus
from variorum.texts.corpus.keys import NO_REASON, modification_keys
from variorum.texts.corpus.passages import untouched_passages

type Columns = dict[str, Any]

NUM_SUGGESTIONS = 100
NUM_SUGGESTIONS_PER_REASON = 25
NUM_TO_LABEL = 20
BLOCK_ROWS = 4_096


class Findings(NamedTuple):
    """The tables of one corpus, as columns, and each token's chance of being modified."""

    modifications: Columns
    suggestions: Columns
    token_chances: np.ndarray


class Causes(NamedTuple):
    """The reasons, and the names of the model's causes: subjects, manners and last no reason."""

    reasons: tuple[str, ...]
    subjects: list[str]
    manners: list[str]

    @property
    def names(self) -> list[str]:
        return [*self.subjects, *self.manners, NO_REASON]

    @property
    def to_reasons(self) -> np.ndarray:
        """Of shape (cause, reason), with a last column for no reason. A reason may be subject and manner."""
        return (np.array(self.names, object)[:, None] == np.array([*self.reasons, NO_REASON], object)).astype(
            "f4"
        )


class Averages(NamedTuple):
    """Posterior draws, reduced to what the tables need. Axes of reasons end with no reason.

    Attributes:
        reasons: The mean of P(reason | change), of shape (change, reason).
        shaken: Its draws, in each of which the labelled examples also have random weights.
            They are the largest thing in a large fit, and so are never stacked whole.
        coverage: Draws of the hazard that a token of each stretch lies in a change of content, by reason.
    """

    reasons: np.ndarray
    shaken: list[np.ndarray]
    coverage: np.ndarray


def average(
    changes: Changes,
    causes: Causes,
    processes: Iterable[Process],
    shakes: Iterable[Any],
    lengths: np.ndarray,
    *,
    knows_zeal: bool,
) -> Averages:
    """`lengths` are by extent. `knows_zeal` lets a document's own changes say how many to expect."""
    to_reasons, reasons, shaken, coverage = causes.to_reasons, 0.0, [], []
    reach = [_reach(changes, length) for length in lengths[1:]]
    for found, shake in zip(processes, shakes, strict=False):
        posterior = process.cause_posterior(changes, found)
        reasons += posterior @ to_reasons
        posterior = posterior * shake
        shaken.append((posterior / row_sums(posterior)[:, None] @ to_reasons).astype(np.float32))
        intensity = process.stretch_intensity(changes, found)
        shape, rate = process.zeal_posterior(changes, found, intensity, knows_counts=knows_zeal)
        hazard = 0.0
        for extent, spread in enumerate(reach, 1):
            covering = spread @ (intensity[:, extent] @ to_reasons) + 1e-30
            total, own = row_sums(covering), (changes.stretch_document, extent)
            hazard += covering * (shape[own] * np.log1p(total / rate[own]) / total)[:, None]
        coverage.append(np.asarray(hazard, np.float32))
    return Averages(np.divide(reasons, len(shaken)), shaken, np.array(coverage))


def _reach(changes: Changes, length: float) -> sparse.csr_array:
    """From the changes of that length centred in each stretch, to how many cover a token of each."""
    start, stop = window(changes.stretch_document, round(length / 2 / changes.sizes.mean()))
    near = range_matrix(start, stop, len(start))
    return sparse.diags_array(length / (near @ changes.sizes)) @ near


def token_chances(corpus: Corpus, places: Places, changes: Changes, coverage: np.ndarray) -> np.ndarray:
    """Each token's chance of lying in a change of content. One that the model skips takes its neighbour's."""
    chances = -np.expm1(-row_sums(coverage)).mean(0)[changes.stretch]
    following = np.searchsorted(places.tokens, np.arange(corpus.num_tokens), "right")
    return chances[nearest(places.documents, following, corpus.document)] * running_text(corpus)


def _spread(draws: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """From draws of shape (row, reason): each cell's interval, and how far they disagree on each row."""
    interval, information = np.empty((2, *draws[0].shape)), np.empty(len(draws[0]), draws[0].dtype)
    for first in range(0, len(information), BLOCK_ROWS):
        rows = slice(first, first + BLOCK_ROWS)
        block = np.stack([draw[rows] for draw in draws], axis=-1)
        information[rows] = (entr(block.mean(-1)) - entr(block).mean(-1)).sum(1)
        # Sorting is vectorised, and leaves little for the search of the quantiles.
        block.sort()
        interval[:, rows] = np.quantile(block, INTERVAL, axis=-1, overwrite_input=True)
    return interval, information


def modification_table(corpus: Corpus, causes: Causes, averages: Averages, labels: Sequence[str]) -> Columns:
    """`labels` has each modification's label, or nothing."""
    given = np.array(labels, object)
    known = given != ""
    certain = given[known, None] == np.array([*causes.reasons, NO_REASON], object)
    probabilities, (interval, information) = averages.reasons.copy(), _spread(averages.shaken)
    probabilities[known] = interval[:, known] = certain
    information[known] = 0
    # Only a manner can explain a change that leaves the content as it was.
    is_content = np.array([change.kind == "content" for change in corpus.modifications], bool)
    has_reason = known | is_content | bool(causes.manners)
    fields = ("line", "hand", "deleted", "added", "kind")
    answers = _reason_columns(probabilities, interval, causes.reasons, has_reason)
    return {
        "document": [corpus.documents[change.document].name for change in corpus.modifications],
        **{name: [getattr(change, name) for change in corpus.modifications] for name in fields},
        **answers,
        "confirmed": np.where(known, "yes", "").astype(object),
        "model_reason": answers["reason"].copy(),
        "label_next": _label_next(corpus, probabilities, information),
        "key": modification_keys(corpus),
    }


def _label_next(corpus: Corpus, probabilities: np.ndarray, information: np.ndarray) -> np.ndarray:
    """From 1, the rank of the changes whose labels would say most, and 0 for all others.

    A label says much where draws disagree. The likeliest reasons take turns, and one edit is asked once.
    """
    order = np.argsort(-information, kind="stable")[: 50 * NUM_TO_LABEL]
    first_of_edit: dict[tuple[str, str], int] = {}
    for index in order[information[order] > 1e-4].tolist():
        change = corpus.modifications[index]
        first_of_edit.setdefault((change.deleted.strip().lower(), change.added.strip().lower()), index)
    order = np.array(list(first_of_edit.values()), int)
    likeliest = probabilities[order].argmax(1)
    turn = np.cumsum(np.eye(probabilities.shape[1])[likeliest], axis=0)[np.arange(len(order)), likeliest]
    chosen = order[np.argsort(turn, kind="stable")[:NUM_TO_LABEL]]
    ranks = np.zeros(len(probabilities), int)
    ranks[chosen] = 1 + np.arange(len(chosen))
    return ranks


def suggestion_table(
    corpus: Corpus,
    places: Places,
    changes: Changes,
    causes: Causes,
    coverage: np.ndarray,
    chances: np.ndarray,
) -> Columns:
    passages = untouched_passages(corpus)
    score = range_sums(chances, *passages.T) / np.diff(passages)[:, 0]
    start, stop = np.searchsorted(places.tokens, passages).T
    start = np.where(start < stop, start, nearest(places.documents, start, corpus.document[passages[:, 0]]))
    last = changes.stretch[np.maximum(stop - 1, start)]
    overlap = range_matrix(changes.stretch[start], last + 1, coverage.shape[1])
    expected = overlap @ coverage.mean(0) + 1e-30
    probabilities = expected / expected.sum(1, keepdims=True)
    # Some room is kept for each reason, which the passages of a much-modified writer would crowd out.
    best = [
        np.argsort(-score * (p >= 0.5), kind="stable")[: min(NUM_SUGGESTIONS_PER_REASON, (p >= 0.5).sum())]
        for p in probabilities.T[:-1]
    ]
    chosen = np.unique(np.concatenate([np.argsort(-score, kind="stable")[:NUM_SUGGESTIONS], *best]))
    chosen = chosen[np.argsort(-score[chosen], kind="stable")]
    overlap, score = overlap[chosen], score[chosen]
    draws = np.array([overlap @ draw for draw in coverage]) + 1e-30
    interval, _ = _spread(list(draws / draws.sum(2, keepdims=True)))
    drawn = np.array([overlap @ -np.expm1(-row_sums(draw)) for draw in coverage]) / overlap.sum(1)
    low, high = np.quantile(drawn, INTERVAL, axis=0)
    start, stop = passages[chosen].T
    return {
        "document": [corpus.documents[index].name for index in corpus.document[start]],
        "start": start,
        "stop": stop,
        "text": [corpus.passage(*span) for span in passages[chosen].tolist()],
        "score": score,
        **_reason_columns(probabilities[chosen], interval, causes.reasons, True),
        "score_low": np.minimum(low, score),
        "score_high": np.maximum(high, score),
    }


def _reason_columns(
    probabilities: np.ndarray, interval: np.ndarray, reasons: Sequence[str], has_reason: Any
) -> Columns:
    best, rows = probabilities.argmax(1), np.arange(len(probabilities))
    low, high = interval
    # Rounded down, so that a row's sum never passes 1.
    probabilities = np.floor(probabilities.astype(float) * 1e6) / 1e6
    low, high = np.minimum(low, probabilities), np.maximum(high, probabilities)
    return {
        "reason": np.where(has_reason, np.array([*reasons, NO_REASON], object)[best], ""),
        "probability": np.where(has_reason, probabilities[rows, best], np.nan),
        **{
            f"{prefix}_{reason}": values[:, index]
            for prefix, values in (("p", probabilities), ("low", low), ("high", high))
            for index, reason in enumerate(reasons)
        },
    }
