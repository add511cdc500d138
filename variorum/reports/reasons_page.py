"""report.html for a fit of the reason model."""

from collections import Counter
from collections.abc import Sequence
from math import isnan
from typing import Any

from variorum.errors import InputError
from variorum.inference.reasons.findings import NO_REASON
from variorum.inference.reasons.infer import LOW_AGREEMENT
from variorum.inference.reasons.reason_fit import ReasonFit
from variorum.reports.pages import render_page
from variorum.texts.corpus import KINDS, Corpus, Document, Modification
from variorum.texts.corpus.kinds import LONG
from variorum.texts.wording import counted, listed

MAX_CHARACTERS = 20_000_000
"""How much text one page holds. Each modification counts for `_CHARACTERS_PER_CHANGE` more."""

_CHARACTERS_PER_CHANGE = 150
_SHOWN = ("line", "file", "stage", "kind", "detail", "before", "after", "marks")
_NUM_EXAMPLES = 3
_NUM_KEYWORDS = 12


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
        f"{counted(corpus.num_documents, 'document')}, {counted(corpus.num_tokens, 'token')} and "
        f"{counted(corpus.num_modifications, 'modification')} "
        f"({', '.join(f'{kind} {kinds[kind]:,}' for kind in reversed(KINDS))}).{skipped}"
    )
    found = ", ".join(f"{reason} {chosen[reason]:,}" for reason in fit.reasons) or "none"
    return [read, f"Reasons: {found}. Content that fits no reason: {chosen[NO_REASON]:,}."]


def warnings(fit: ReasonFit) -> list[str]:
    return [
        f"Skipped: {why}" if name in why else f"Skipped {name}: {why}"
        for name, why in fitted_corpus(fit).skipped
    ] + list(fit.notes)


def reasons_page(fit: ReasonFit, title: str = "Reasons for modifications") -> str:
    corpus = fitted_corpus(fit)
    number = {document: index for index, document in enumerate(_documents_that_fit(corpus))}
    reason_of = {name: index for index, name in enumerate((*fit.reasons, NO_REASON))}
    hands = sorted({_hand(change) for change in corpus.modifications})
    hand_of = {hand: index for index, hand in enumerate(hands)}
    found, suggested = fit.findings.modifications, fit.findings.suggestions
    table = fit.reason_columns
    telling = {
        reason: f"{keywords} {words}".split()
        for reason, keywords, words in zip(fit.reasons, table["keywords"], table["words"], strict=True)
    }
    changes = [
        {
            "document": number[change.document],
            "hand": hand_of[_hand(change)],
            "reason": reason_of.get(reason),
            "probability": round(float(probability), 3) if reason else None,
            "length": change.stop - change.start,
            "cue": _cue(corpus, change, telling[reason]) if reason in telling else None,
            **{name: getattr(change, name) for name in _SHOWN},
        }
        for change, reason, probability in zip(
            corpus.modifications, found["reason"], found["probability"], strict=True
        )
        if change.document in number
    ]
    suggestions = [
        {
            "document": number[corpus.document[start]],
            "start": int(corpus.offsets[start, 0]),
            "stop": int(corpus.offsets[stop - 1, 1]),
            "reason": reason_of[reason],
        }
        for start, stop, reason in zip(
            suggested["start"], suggested["stop"], suggested["reason"], strict=True
        )
        if corpus.document[start] in number
    ]
    cautions = warnings(fit)
    if missing := [document.name for index, document in enumerate(corpus.documents) if index not in number]:
        cautions.append(
            f"This page has no room for {listed(missing, 5)}. modifications.csv covers all documents."
        )
    data = {
        "documents": [_document(corpus.documents[index]) for index in number],
        "changes": changes,
        "hands": hands,
        "reasons": [_reason(fit, index, changes) for index in range(len(fit.reasons))],
        "suggestions": suggestions,
    }
    return render_page(
        "reasons.html", title=title, data=data, summary=summary(fit), warnings=cautions, notes=corpus.notes
    )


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


def _hand(change: Modification) -> str:
    return f"{change.hand} ({change.role})" if change.role else change.hand or "hand not stated"


def _document(document: Document) -> dict[str, str]:
    people = " to ".join(filter(None, (document.author, document.recipient)))
    byline = " · ".join(filter(None, (document.name if document.title else "", people, document.date)))
    return {name: getattr(document, name) for name in ("name", "title", "language", "text")} | {
        "byline": byline
    }


def _reason(fit: ReasonFit, index: int, changes: Sequence[dict[str, Any]]) -> dict[str, Any]:
    row = {name: column[index] for name, column in fit.reason_columns.items()}
    agreement = None if isnan(row["agreement"]) else float(row["agreement"])

    def merit(number: int) -> tuple[bool, float]:
        """A sentence shows a reason better than a single word does."""
        return changes[number]["length"] >= LONG, changes[number]["probability"]

    own = [number for number, change in enumerate(changes) if change["reason"] == index]
    return {
        "name": row["reason"],
        "keywords": listed(row["keywords"].split(), _NUM_KEYWORDS),
        "words": listed(row["words"].split()),
        "agreement": agreement,
        "unstable": agreement is not None and agreement < LOW_AGREEMENT,
        "examples": sorted(own, key=merit, reverse=True)[:_NUM_EXAMPLES],
    }
