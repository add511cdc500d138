"""The subjects and reasons of a fit, as tables and notes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from variorum.inference.reasons import subjects
from variorum.inference.reasons.chance import Comparison, compare_with_chance, stands_out
from variorum.inference.reasons.engines import mean_sources, read_runs
from variorum.inference.reasons.findings import Causes, Columns
from variorum.inference.reasons.learnt import Learnt
from variorum.inference.reasons.subjects import Run
from variorum.inference.reasons.vectors import Vectors
from variorum.models.reasons.changes import Changes
from variorum.models.reasons.model import ReasonModel
from variorum.models.reasons.sources import Sources
from variorum.models.reasons.text import Text
from variorum.texts.corpus.keys import NO_REASON

NUM_WORDS_SHOWN = 12
NUM_WORDS_IN_NAME = 3
LOW_AGREEMENT = 0.5
NONE_STANDS_OUT = "No subject is revised more often than chance explains, so none stands out as a reason."


def _leading(merit: np.ndarray, words: Sequence[str]) -> list[list[str]]:
    ranking = np.argsort(-merit.T, axis=1, kind="stable")[:, :NUM_WORDS_SHOWN]
    return [[words[word] for word in row] for row in ranking]


def leading_words(learnt: Learnt) -> list[list[str]]:
    """Each subject's most telling words."""
    counts = [run.counts["beta"] for run in learnt.runs]
    own = np.mean([run @ loading for run, loading in zip(counts, learnt.loadings, strict=True)], axis=0)
    merit = subjects.telling_words(own, counts[0].sum(1))
    return _leading(merit if learnt.tendency is None else merit * learnt.tendency.T, learnt.words)


def _subject_table(
    reasons: Sequence[str], leading: list[list[str]], comparisons: list[Comparison]
) -> Columns:
    return {
        "reason": list(reasons),
        "words": [" ".join(words) for words in leading],
        **{name: [getattr(found, name) for found in comparisons] for name in ("ratio", "low", "high")},
        "stands_out": stands_out(comparisons),
    }


def discover(
    model: ReasonModel,
    text: Text,
    changes: Changes,
    runs: Sequence[Run],
    vectors: Vectors,
    words: Sequence[str],
    limit: int | None,
) -> tuple[Causes, np.ndarray, Columns]:
    """The topics of the best run that stand out, as subjects; their loadings; and the test of every topic."""
    counts = runs[0].counts["beta"]
    comparisons = subjects.compare_topics(model, text, changes, runs[0])
    leading = _leading(subjects.telling_words(counts, counts.sum(1)), words)
    order, passed = (
        sorted(range(text.num_topics), key=lambda topic: -comparisons[topic].low),
        stands_out(comparisons),
    )
    groups = subjects.join_twins(counts, vectors, [topic for topic in order if passed[topic]])[:limit]
    names, owners = list[str](), [""] * text.num_topics
    first = np.zeros((text.num_topics, len(groups)), np.float32)
    for number, group in enumerate(groups):
        name = "-".join(leading[group[0]][:NUM_WORDS_IN_NAME])
        names.append(f"{name}-{number + 1}" if name in (*names, NO_REASON) else name)
        for topic in group:
            first[topic, number], owners[topic] = 1, names[-1]
    others = [subjects.matching_loadings(counts, first, run.counts["beta"]) for run in runs[1:]]
    table = _subject_table(owners, leading, comparisons)
    table = {name: [column[topic] for topic in order] for name, column in table.items()}
    return Causes(tuple(names), names, []), np.array([first, *others]), table


def compare_subjects(
    learnt: Learnt, text: Text, changes: Changes, runs: Sequence[Run], sources: Sequence[Sources]
) -> Columns:
    """Each named subject against chance."""
    if not learnt.model.has_events:  # These sources hold the topics' rates, which are the question.
        sources = read_runs(replace(learnt.model, modifications=None), text, changes, runs, learnt.loadings)
    comparisons = compare_with_chance(changes, *(array[..., :-1] for array in mean_sources(sources)))
    return _subject_table(learnt.causes.subjects, leading_words(learnt), comparisons)


def reason_table(learnt: Learnt, keywords: Mapping[str, Sequence[str]], tested: Columns) -> Columns:
    causes = learnt.causes
    counts = [run.counts["beta"] for run in learnt.runs]
    words = dict(zip(causes.subjects, leading_words(learnt), strict=True))
    agreement = dict(
        zip(causes.subjects, subjects.agreement(counts, learnt.loadings, learnt.anchors), strict=True)
    )
    traits = dict(zip(causes.manners, learnt.manners.telling_traits(), strict=False))
    rows = [tested["reason"].index(reason) if reason in words else None for reason in causes.reasons]
    sorts = {"subject": causes.subjects, "manner": causes.manners}
    return {
        "reason": list(causes.reasons),
        "keywords": [" ".join(keywords.get(reason, ())) for reason in causes.reasons],
        "words": [" ".join(words.get(reason, ())) for reason in causes.reasons],
        "agreement": [float(agreement.get(reason, np.nan)) for reason in causes.reasons],
        "of": [" and ".join(sort for sort in sorts if reason in sorts[sort]) for reason in causes.reasons],
        **{
            name: [np.nan if row is None else tested[name][row] for row in rows]
            for name in ("ratio", "low", "high")
        },
        "stands_out": [row is not None and tested["stands_out"][row] for row in rows],
        "traits": [traits.get(reason, "") for reason in causes.reasons],
    }


def cautions(learnt: Learnt, changes: Changes, table: Columns, *, is_named: bool) -> list[str]:
    notes = [] if is_named or learnt.causes.reasons else [NONE_STANDS_OUT]
    if not changes.extent.any() and not learnt.causes.manners:
        notes.append("No modification changes the content, so none can have a subject as its reason.")
    for reason, agreement, ratio, passed in zip(
        *(table[name] for name in ("reason", "agreement", "ratio", "stands_out")), strict=True
    ):
        if agreement < LOW_AGREEMENT:
            firm = "only its keywords and labels are firm." if is_named else "its bounds are unsure."
            notes.append(
                f'Repeated fits disagree on the words of "{reason}" (agreement {agreement:.2f}), so {firm}'
            )
        if not np.isnan(ratio) and not passed:
            notes.append(f'Text on "{reason}" is not revised more often than chance explains.')
    return notes
