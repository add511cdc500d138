"""report.html for a fit of the reason model."""

import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from math import isnan
from typing import Any

import numpy as np
import regex

from variorum.errors import InputError
from variorum.inference.reasons.findings import Columns
from variorum.inference.reasons.patterns import substitutions_in
from variorum.inference.reasons.reason_fit import ReasonFit
from variorum.inference.reasons.summaries import LOW_AGREEMENT
from variorum.reports.pages import render_page
from variorum.texts.corpus import KINDS, Corpus, Document, Modification
from variorum.texts.corpus.keys import NO_REASON
from variorum.texts.corpus.kinds import LONG
from variorum.texts.wording import counted, in_full

MAX_CHARACTERS = 20_000_000
"""How much text one page holds. Each modification counts for `_CHARACTERS_PER_CHANGE` more."""

_CHARACTERS_PER_CHANGE = 150
_SHOWN = ("line", "file", "stage", "kind", "detail", "before", "after", "marks", "order")
_NUM_EXAMPLES = 3
_UNSTATED = "hand not stated"
_OPENING, _CLOSING = regex.compile(r"(?r)[\p{Ps}\p{Pi}\"„]*"), regex.compile(r"[^\w\s]*")


def fitted_corpus(fit: ReasonFit) -> Corpus:
    if fit.corpus is None:
        raise InputError("A fit loaded from a file has no text. Use fit.apply(corpus) to give it one.")
    return fit.corpus


def summary(fit: ReasonFit) -> list[str]:
    """What was read and what was found, in sentences."""
    corpus = fitted_corpus(fit)
    kinds = Counter(change.kind for change in corpus.modifications)
    chosen: Counter[str] = Counter(fit.findings.modifications["reason"])
    skipped = f" {counted(len(corpus.skipped), 'file')} could not be read." if corpus.skipped else ""
    read = (
        f"{counted(corpus.num_documents, 'document')}, {counted(corpus.num_tokens, 'word')} and "
        f"{counted(corpus.num_modifications, 'modification')} "
        f"({', '.join(f'{kind} {kinds[kind]:,}' for kind in reversed(KINDS))}).{skipped}"
    )
    found = ", ".join(f"{reason} {chosen[reason]:,}" for reason in fit.reasons) or "none stands out"
    return [read, f"Reasons: {found}. With no reason that fits: {chosen[NO_REASON]:,}."]


def warnings(fit: ReasonFit) -> list[str]:
    return [
        f"Skipped: {why}" if name in why else f"Skipped {name}: {why}"
        for name, why in fitted_corpus(fit).skipped
    ] + list(fit.notes)


def reasons_page(fit: ReasonFit, title: str = "Reasons for modifications") -> str:
    corpus = fitted_corpus(fit)
    number = {document: index for index, document in enumerate(_documents_that_fit(corpus))}
    reason_of = {name: index for index, name in enumerate((*fit.reasons, NO_REASON))}
    hands = _hands(corpus)
    hand_of = {hand["name"]: index for index, hand in enumerate(hands)}
    recurring = fit.columns("substitutions")
    row_of = {pair: row for row, pair in enumerate(zip(recurring["before"], recurring["after"], strict=True))}
    found, suggested = fit.findings.modifications, fit.findings.suggestions
    table = fit.reason_columns
    telling = {
        reason: f"{keywords} {words}".split()
        for reason, keywords, words in zip(fit.reasons, table["keywords"], table["words"], strict=True)
    }
    changes = [
        {
            "document": number[change.document],
            "hand": hand_of[change.hand or _UNSTATED],
            "reason": reason_of.get(reason),
            "probability": round(float(probability), 3) if reason else None,
            "interval": _interval(found, reason, index),
            "next": int(found["label_next"][index]),
            "key": found["key"][index],
            "confirmed": bool(found["confirmed"][index]),
            "exchanges": [row_of[pair] for pair in substitutions_in(change) if pair in row_of],
            "length": change.stop - change.start,
            "cue": _cue(corpus, change, telling[reason]) if reason in telling else None,
            **{name: getattr(change, name) for name in _SHOWN},
        }
        for index, (change, reason, probability) in enumerate(
            zip(corpus.modifications, found["reason"], found["probability"], strict=True)
        )
        if change.document in number
    ]
    suggestions = [
        {
            "document": number[corpus.document[start]],
            **_with_punctuation(corpus, start, stop),
            "reason": reason_of[reason],
            "chance": [round(float(value), 3) for value in chance],
        }
        for start, stop, reason, *chance in zip(
            *(suggested[name] for name in ("start", "stop", "reason", "score", "score_low", "score_high")),
            strict=True,
        )
        if corpus.document[start] in number
    ]
    cautions, notes = warnings(fit), list(corpus.notes)
    if missing := [document.name for index, document in enumerate(corpus.documents) if index not in number]:
        cautions.append(
            f"This page has no room for {counted(len(missing), 'document')}, which the notes name. "
            "modifications.csv covers them all."
        )
        notes.append(f"Not in this page: {in_full(missing)}.")
    data = {
        "documents": [_document(corpus.documents[index]) for index in number],
        "changes": changes,
        "hands": hands,
        "reasons": [_reason(fit, index, changes) for index in range(len(fit.reasons))],
        "suggestions": suggestions,
        **{name: _rows(fit.columns(name)) for name in ("subjects", "substitutions")},
        "noReason": NO_REASON,
        "identity": zlib.crc32(json.dumps([document.name for document in corpus.documents]).encode()),
        "otherLabels": [
            (found["key"][index], found["reason"][index])
            for index, change in enumerate(corpus.modifications)
            if found["confirmed"][index] and change.document not in number
        ],
    }
    return render_page(
        "reasons.html", title=title, data=data, summary=summary(fit), warnings=cautions, notes=notes
    )


def _interval(found: Columns, reason: str, index: int) -> list[float] | None:
    if f"low_{reason}" not in found or found["confirmed"][index]:
        return None
    return [round(float(found[f"{end}_{reason}"][index]), 3) for end in ("low", "high")]


def _rows(columns: Columns) -> list[dict[str, Any]]:
    """A table as JSON can hold it."""
    cells = (
        [None if cell != cell else cell for cell in np.asarray(column, object)] for column in columns.values()
    )
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]


def _documents_that_fit(corpus: Corpus) -> list[int]:
    """Where the page cannot hold all documents, those with most modifications of content come first."""
    changes = Counter(change.document for change in corpus.modifications)
    content = Counter(change.document for change in corpus.modifications if change.kind == "content")
    chosen, room = [], MAX_CHARACTERS
    for index in sorted(range(corpus.num_documents), key=lambda index: -content[index]):
        size = len(corpus.documents[index].text) + _CHARACTERS_PER_CHANGE * (changes[index] + 1)
        if size <= room:
            chosen.append(index)
            room -= size
    return sorted(chosen)


def _cue(corpus: Corpus, change: Modification, lemmas: Sequence[str]) -> str | None:
    """The spelling of the first of `lemmas` that the modification holds."""
    tokens = range(change.start, change.stop)
    forms = {corpus.lemmas[corpus.lemma[token]]: corpus.forms[corpus.form[token]] for token in tokens}
    return next((forms[lemma] for lemma in lemmas if lemma in forms), None)


def _hands(corpus: Corpus) -> list[dict[str, Any]]:
    """One for each writer, who may have several roles."""
    roles: dict[str, set[str]] = defaultdict(set)
    for change in corpus.modifications:
        roles[change.hand].add(change.role)
    return [
        {"name": name or _UNSTATED, "roles": in_full(sorted(roles[name] - {""})), "stated": bool(name)}
        for name in sorted(roles, key=str.casefold)
    ]


def _with_punctuation(corpus: Corpus, start: int, stop: int) -> dict[str, int]:
    """Where a range of tokens lies in its document's text, with the marks that open and close it."""
    text = corpus.documents[corpus.document[start]].text
    first, last = int(corpus.offsets[start, 0]), int(corpus.offsets[stop - 1, 1])
    return {"start": _OPENING.match(text, 0, first).start(), "stop": _CLOSING.match(text, last).end()}


def _document(document: Document) -> dict[str, Any]:
    people = " to ".join(filter(None, (document.author, document.recipient)))
    byline = " · ".join(filter(None, (document.name if document.title else "", people, document.date)))
    return {name: getattr(document, name) for name in ("name", "title", "language", "text", "asides")} | {
        "byline": byline
    }


def _reason(fit: ReasonFit, index: int, changes: Sequence[dict[str, Any]]) -> dict[str, Any]:
    row = {name: column[index] for name, column in fit.reason_columns.items()}
    agreement = None if isnan(row["agreement"]) else float(row["agreement"])

    def merit(number: int) -> tuple[bool, float]:
        """A sentence shows a subject better than a single word does."""
        return changes[number]["length"] >= LONG and not row["traits"], changes[number]["probability"]

    own = [number for number, change in enumerate(changes) if change["reason"] == index]
    return {
        "name": row["reason"],
        "keywords": row["keywords"].split(),
        "words": row["words"].split(),
        "traits": row["traits"],
        "agreement": agreement,
        "unstable": agreement is not None and agreement < LOW_AGREEMENT,
        "examples": sorted(own, key=merit, reverse=True)[:_NUM_EXAMPLES],
    }
