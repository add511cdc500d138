"""Reasons for a corpus's modifications, in one call."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from variorum.errors import InputError
from variorum.inference.reasons import lexicon as lexicons
from variorum.inference.reasons.draws import site_dims
from variorum.inference.reasons.encoding import Keywords, Labels, choose_words, encode, match_keywords
from variorum.inference.reasons.engines import ENGINES, Engine, Run, choose_engine, run_engine
from variorum.inference.reasons.findings import NO_REASON, Columns, find
from variorum.inference.reasons.reason_fit import Learnt, ReasonFit
from variorum.inference.reasons.resemblance import learn_resemblance
from variorum.models.reasons.model import ReasonModel
from variorum.models.reasons.text import Text
from variorum.texts.corpus import Corpus

__all__ = ["ReasonFit", "infer_reasons"]

MAX_DISCOVERED_REASONS = 8
MIN_FREE_TOPICS = 6
MAX_DEFAULT_TOPICS = 40
NUM_WORDS_SHOWN = 12
NUM_WORDS_IN_NAME = 3
LOW_AGREEMENT = 0.5
LARGE_CORPUS_TOKENS = 4_000_000


@threadpool_limits.wrap(1)
def infer_reasons(
    corpus: Corpus,
    keywords: Keywords | None = None,
    *,
    labels: Labels | None = None,
    seed: int = 0,
    model: ReasonModel | None = None,
    engine: Engine | None = None,
    num_topics: int | None = None,
    num_reasons: int | None = None,
    num_restarts: int | None = None,
    num_steps: int | None = None,
    hold: Sequence[str] = (),
) -> ReasonFit:
    """Give each content modification a reason with a probability, and suggest similar passages.

    Args:
        keywords: Words that mark each reason, such as `{"sickness": ["Krankheit", "Fieber"]}`.
        labels: For each reason, indices into `corpus.modifications` that are known to have it.
        engine: "full-batch" or "stochastic" variational updates, chosen by size if left out; or
            "svi" or "nuts", which fit any model. A model with a part of your own defaults to "svi".
        num_topics: Left out, it grows with the corpus, up to 40.
        num_reasons: How many reasons to look for when there are no keywords or labels. Left out,
            up to 8 topics that are modified more often than the text at large.
        num_restarts: Fits to average. Left out, 4; or 2 where the model reads over 4M tokens.
        num_steps: Updates, passes over the corpus, SVI steps or NUTS draws a chain, by engine.
        hold: Latents that SVI or NUTS keeps at the fast engine's estimates, such as `("theta", "beta")`.
    """
    model = model or ReasonModel()
    labels = {reason: list(indices) for reason, indices in (labels or {}).items()}
    _check(corpus, keywords or {}, labels, model, engine, hold)
    for name, value in {
        "num_topics": num_topics,
        "num_reasons": num_reasons,
        "num_restarts": num_restarts,
        "num_steps": num_steps,
    }.items():
        if value is not None and value < 1:
            raise InputError(f"{name} must be at least 1.")
    matched, notes = match_keywords(corpus, keywords or {})
    named = tuple(dict.fromkeys([*matched, *labels]))
    anchors = {
        reason: matched.get(reason, []) for reason in named if matched.get(reason) or labels.get(reason)
    }
    notes += [
        f'Nothing anchors the reason "{reason}", so no modification has it.'
        for reason in named
        if reason not in anchors
    ]

    # Fixed values are given for the corpus's own word ids.
    keeps_ids = any(np.ndim(model.fixed.get(site, 0)) == 2 for site in ("beta", "lambda"))
    words = corpus.lemmas if keeps_ids else choose_words(corpus, anchors)
    text = encode(corpus, words, anchors, {reason: found for reason, found in labels.items() if found}, 1)
    text = replace(text, num_topics=num_topics or _default_topics(model, text, num_reasons or len(anchors)))
    if text.num_topics < max(len(anchors), num_reasons or 0):
        raise InputError(f"{text.num_topics} topics are too few: each reason needs one.")
    if not text.modified.any():
        notes.append("No modification touches a content word, so the topics say nothing of modifications.")

    if unknown := {*model.fixed, *hold} - set(site_dims(replace(model, fixed={}), text)):
        raise InputError(f"The model has no latent named {', '.join(sorted(unknown))}.")

    engine = engine or choose_engine(model, text)
    num_restarts = num_restarts or (2 if text.lengths.sum() > LARGE_CORPUS_TOKENS else 4)
    runs, draws = run_engine(
        model, text, engine, num_restarts=num_restarts, num_steps=num_steps, hold=tuple(hold), seed=seed
    )
    counts = [np.asarray(run.counts["beta"]) for run in runs]
    if named:
        topics, is_keyword = list(range(len(anchors))), text.anchors > 0
    else:
        limit = num_reasons or MAX_DISCOVERED_REASONS
        topics, is_keyword = lexicons.discover_reasons(
            text, counts[0], limit, enriched_only=num_reasons is None
        )
    lexicon = lexicons.learn_lexicon(text, counts, is_keyword, topics)
    leading = [[words[word] for word in row[:NUM_WORDS_SHOWN]] for row in lexicon.ranking()]
    fitted = list(anchors) if named else _name_reasons(leading)
    reasons = named or tuple(fitted)
    agreement = dict(zip(fitted, lexicons.agreement(lexicon, counts).tolist(), strict=True))
    notes += [
        f'Repeated fits disagree on the words of "{reason}" (agreement {value:.2f}), so '
        + ("only its keywords and labels are firm." if named else "it may be noise.")
        for reason, value in agreement.items()
        if value < LOW_AGREEMENT
    ]
    shown = dict(zip(fitted, leading, strict=True))
    table: Columns = {
        "reason": list(reasons),
        "keywords": [" ".join(anchors.get(reason, ())) for reason in reasons],
        "words": [" ".join(shown.get(reason, ())) for reason in reasons],
        "agreement": [agreement.get(reason, np.nan) for reason in reasons],
    }

    resemblance, chances = learn_resemblance(corpus, np.random.default_rng(seed))
    fast = model.conjugate()
    findings = find(corpus, text, fast, runs, lexicon, chances, reasons=reasons, fitted=fitted, labels=labels)
    learnt = Learnt(
        fast,
        tuple(words),
        fitted,
        topics,
        text.anchors,
        [Run(run.counts) for run in runs],
        lexicon,
        resemblance,
    )
    settings = {"engine": engine, "num_topics": text.num_topics, "num_restarts": num_restarts, "seed": seed}
    return ReasonFit(corpus, reasons, tuple(notes), settings, table, findings, learnt, text, draws)


def _check(
    corpus: Corpus,
    keywords: Keywords,
    labels: dict[str, list[int]],
    model: ReasonModel,
    engine: Engine | None,
    hold: Sequence[str],
) -> None:
    for reason in (*keywords, *labels):
        if not reason.strip() or reason == NO_REASON:
            raise InputError(f'A reason needs a name other than "{NO_REASON}".')
    owners: dict[int, str] = {}
    for reason, indices in labels.items():
        for index in indices:
            if not 0 <= index < corpus.num_modifications:
                raise InputError(
                    f'"{reason}" labels modification {index} of only {corpus.num_modifications:,}.'
                )
            if owners.setdefault(index, reason) != reason:
                raise InputError(f'Modification {index} is labelled both "{owners[index]}" and "{reason}".')
    if engine not in (None, *ENGINES):
        raise InputError(f'There is no engine "{engine}"; choose from {", ".join(ENGINES)}.')
    if engine in ("full-batch", "stochastic") and not model.is_conjugate:
        raise InputError(f'The engine "{engine}" fits only the built-in parts; use "svi" or "nuts".')
    if hold and engine not in ("svi", "nuts") and model.is_conjugate:
        raise InputError(
            'hold applies to the engines "svi" and "nuts". To give a latent a value, use model.fix.'
        )


def _default_topics(model: ReasonModel, text: Text, num_reasons: int) -> int:
    for site, axis in (("beta", 0), ("theta", 1), ("gamma", 0)):
        if np.ndim(model.fixed.get(site, 0)) == 2:
            return model.fixed[site].shape[axis]
    return max(min(int(np.sqrt(text.lengths.sum()) / 8), MAX_DEFAULT_TOPICS), num_reasons + MIN_FREE_TOPICS)


def _name_reasons(leading: list[list[str]]) -> list[str]:
    names: list[str] = []
    for words in leading:
        name = "-".join(words[:NUM_WORDS_IN_NAME])
        names.append(f"{name}-{len(names) + 1}" if name in (*names, NO_REASON) else name)
    return names
