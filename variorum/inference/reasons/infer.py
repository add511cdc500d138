"""Reasons for a corpus's modifications, in one call."""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from variorum.errors import InputError
from variorum.inference.reasons import engines, summaries
from variorum.inference.reasons.anchors import Anchored, anchor, label_of_each, labelled_words, resolve_labels
from variorum.inference.reasons.draws import site_dims
from variorum.inference.reasons.encoding import Keywords, Labels, match_keywords
from variorum.inference.reasons.engines import ENGINES, FAST_ENGINES, Engine
from variorum.inference.reasons.findings import Columns
from variorum.inference.reasons.learnt import NUM_DRAWS, Learnt
from variorum.inference.reasons.manners import Manners, usual_shares
from variorum.inference.reasons.places import lay_out
from variorum.inference.reasons.reason_fit import ReasonFit
from variorum.inference.reasons.subjects import Run, anchored_loadings
from variorum.inference.reasons.vectors import Encoder, context_vectors, encoder_name, tendencies
from variorum.models.reasons.changes import Changes
from variorum.models.reasons.model import ReasonModel
from variorum.models.reasons.text import Text
from variorum.texts.corpus import Corpus
from variorum.texts.corpus.keys import NO_REASON

__all__ = ["ReasonFit", "infer_reasons"]

MIN_FREE_TOPICS = 6
MAX_DEFAULT_TOPICS = 40
LARGE_CORPUS_TOKENS = 4_000_000


def infer_reasons(
    corpus: Corpus,
    keywords: Keywords | None = None,
    *,
    labels: Labels | str | os.PathLike[str] | None = None,
    encoder: Encoder | None = None,
    seed: int = 0,
    model: ReasonModel | None = None,
    engine: Engine | None = None,
    num_topics: int | None = None,
    num_reasons: int | None = None,
    num_restarts: int | None = None,
    num_steps: int | None = None,
    hold: Sequence[str] = (),
) -> ReasonFit:
    """Give each modification a reason with a probability, and predict which other passages would be modified.

    Args:
        keywords: Words that mark each subject, such as `{"sickness": ["Krankheit", "Fieber"]}`.
        labels: For each reason, or for "none", the modifications that are known to have it, as indices into
            `corpus.modifications` or as keys. Or the path of a table, such as a corrected modifications.csv.
        encoder: A pretrained model that knows which words are near a subject's: its name on the Hugging Face
            hub, its folder, or a function from a list of words to their vectors.
        engine: "full-batch" or "stochastic" variational updates, chosen by size if left out; or
            "svi" or "nuts", which fit any model. A model with a part of your own defaults to "svi".
        num_topics: Left out, it grows with the corpus, up to 40.
        num_reasons: With no keywords or labels, the most subjects to take from those that stand out.
        num_restarts: Fits of the topics. Left out, 4; or 2 where the model reads over 4M tokens.
            SVI and NUTS start from the best.
        num_steps: Updates, passes over the corpus, SVI steps or NUTS draws a chain, by engine.
        hold: Latents that SVI or NUTS keeps at the fast engine's estimates, such as `("theta", "beta")`.
    """
    model, keywords = model or ReasonModel(), keywords or {}
    numbers = {"topics": num_topics, "reasons": num_reasons, "restarts": num_restarts, "steps": num_steps}
    _check(keywords, model, engine, hold, numbers)
    known = resolve_labels(corpus, labels)
    matched, notes = match_keywords(corpus, keywords)
    with threadpool_limits(1):
        anchored = anchor(corpus, matched, known, encoder, keeps_ids=_keeps_ids(model))
        text = _with_topics(model, anchored.text, num_topics, num_reasons, len(anchored.causes.subjects))
        fast, engine = model.conjugate(), engine or engines.choose_engine(model, text)
        is_fast = engine in FAST_ENGINES
        num_restarts = num_restarts or (2 if text.lengths.sum() > LARGE_CORPUS_TOKENS else 4)
        runs, topics = engines.fit_topics(
            fast, text, engine if is_fast else engines.choose_engine(fast, text),
            num_restarts=num_restarts, num_steps=num_steps if is_fast else None, seed=seed,
        )  # fmt: skip
        learnt, changes, traits, tested = _learn_causes(corpus, fast, text, anchored, runs, num_reasons)
        given = label_of_each(corpus, known)
        changes = learnt.with_causes(changes, traits, given)
        whole = replace(text, changes=changes)
        if unknown := {*model.fixed, *hold} - set(site_dims(replace(model, fixed={}), whole)):
            raise InputError(f"The model has no latent named {', '.join(sorted(unknown))}.")

        sources = engines.read_runs(fast, text, changes, runs, learnt.loadings)
        posterior, draw_rates = engines.fast_posterior(fast, changes, sources, topics, seed)
        learnt = learnt._replace(draws=draw_rates(NUM_DRAWS))
        if not is_fast:
            posterior = engines.general_posterior(
                model, whole, engine, topics, learnt.draws, num_steps=num_steps, hold=hold, seed=seed
            )
        found = learnt.find(corpus, anchored.places, changes, traits, posterior.processes(NUM_DRAWS), given)
        tested = tested or summaries.compare_subjects(learnt, text, changes, runs, sources)
        table = summaries.reason_table(learnt, matched, tested)
    is_named = bool(anchored.causes.reasons)
    notes += anchored.notes + summaries.cautions(learnt, changes, table, is_named=is_named)
    settings: dict[str, object] = {
        "engine": engine,
        "num_topics": text.num_topics,
        "num_restarts": num_restarts,
        "seed": seed,
    }
    if encoder is not None:
        settings["encoder"] = encoder_name(encoder)
    tables, reasons = {"reasons": table, "subjects": tested}, learnt.causes.reasons
    return ReasonFit(corpus, reasons, tuple(notes), settings, tables, found, learnt, whole, posterior)


def _learn_causes(
    corpus: Corpus, model: ReasonModel, text: Text, anchored: Anchored, runs: list[Run], limit: int | None
) -> tuple[Learnt, Changes, sparse.csr_array, Columns | None]:
    """The subjects and manners, without rates; the changes and their traits; any test of all topics."""
    causes, words, vectors = anchored.causes, anchored.words, anchored.vectors
    changes, layout = lay_out(corpus, text, anchored.places, context_vectors(text))
    tested, tendency = None, None
    loadings = np.tile(np.eye(text.num_topics, len(causes.subjects), dtype=np.float32), (len(runs), 1, 1))
    if not causes.reasons:
        causes, loadings, tested = summaries.discover(model, text, changes, runs, vectors, words, limit)
    elif model.has_events and causes.subjects:
        counts = labelled_words(anchored.places, anchored.labels, causes.subjects, len(words))
        tendency = tendencies(text, vectors, *counts, pretrained=False)
        loadings = np.array([anchored_loadings(run.counts["beta"], tendency, text.anchors) for run in runs])
        if anchored.pretrained is not None:
            tendency = tendencies(text, anchored.pretrained, *counts, pretrained=True)

    examples = [anchored.labels.get(name, []) for name in (*causes.manners, NO_REASON)]
    manners, traits = Manners.learn(corpus, examples)
    usual = usual_shares(changes, manners.shares(traits))
    base_rate = changes.base_rate * np.pad(usual.T, ((len(causes.subjects), 0), (0, 0)), constant_values=1)
    learnt = Learnt(
        model=model, causes=causes, words=words, layout=layout, manners=manners,
        runs=[Run(run.counts) for run in runs], draws=[], anchors=text.anchors, loadings=loadings,
        tendency=tendency, base_rate=base_rate, usual_shares=usual,
    )  # fmt: skip
    return learnt, changes, traits, tested


def _check(
    keywords: Keywords,
    model: ReasonModel,
    engine: Engine | None,
    hold: Sequence[str],
    numbers: dict[str, int | None],
) -> None:
    for reason in keywords:
        if not reason.strip() or reason == NO_REASON:
            raise InputError(f'A reason needs a name other than "{NO_REASON}".')
    for name, value in numbers.items():
        if value is not None and value < 1:
            raise InputError(f"num_{name} must be at least 1.")
    if engine not in (None, *ENGINES):
        raise InputError(f'There is no engine "{engine}"; choose from {", ".join(ENGINES)}.')
    if engine in FAST_ENGINES and not model.is_conjugate:
        raise InputError(f'The engine "{engine}" fits only the built-in parts; use "svi" or "nuts".')
    if hold and engine not in ("svi", "nuts") and model.is_conjugate:
        raise InputError(
            'hold applies to the engines "svi" and "nuts". To give a latent a value, use model.fix.'
        )


def _keeps_ids(model: ReasonModel) -> bool:
    """Fixed values are given for the corpus's own word ids."""
    return any(np.ndim(model.fixed.get(site, 0)) == 2 for site in ("beta", "lambda"))


def _with_topics(
    model: ReasonModel, text: Text, num_topics: int | None, num_reasons: int | None, num_subjects: int
) -> Text:
    num_topics = num_topics or _default_topics(model, text, max(num_reasons or 0, num_subjects))
    if num_topics < max(num_subjects, num_reasons or 0):
        raise InputError(f"{num_topics} topics are too few: each subject needs one.")
    return replace(text, num_topics=num_topics)


def _default_topics(model: ReasonModel, text: Text, num_reasons: int) -> int:
    for site, axis in (("beta", 0), ("theta", 1), ("gamma", 0)):
        if np.ndim(model.fixed.get(site, 0)) == 2:
            return model.fixed[site].shape[axis]
    return max(min(int(np.sqrt(text.lengths.sum()) / 8), MAX_DEFAULT_TOPICS), num_reasons + MIN_FREE_TOPICS)
