"""What recurs among the modifications: substitutions with their exceptions, and each hand's profile."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from variorum.inference.reasons.findings import Columns
from variorum.texts.corpus import KINDS, Corpus, Modification
from variorum.texts.corpus.word_states import WORD
from variorum.texts.wording import in_full

MAX_WORDS = 3
MIN_COUNT = 2
NUM_SHOWN = 3
CONTEXT_TOKENS = 3

_MARK = re.compile(r"[^\w\s]")
_SUBSTITUTION_COLUMNS = "before after count kept otherwise reversed reason by kept_in changed_to"


class Substitution(NamedTuple):
    """Words in lower case, or else marks. One side may be empty only for marks."""

    before: str
    after: str

    def __str__(self) -> str:
        return f"{self.before or '∅'} → {self.after or '∅'}"


def _words(text: str) -> list[str]:
    return WORD.findall(text.lower().replace("’", "'"))


def substitutions_in(change: Modification) -> Iterator[Substitution]:
    """Where as many words come as go, each is taken to replace the one in its place."""
    if change.kind == "paratext" or change.detail in ("word order", "restored", "illegible"):
        return
    old, new = _words(change.before), _words(change.after)
    if old == new:
        marks = ["".join(_MARK.findall(side)) for side in (change.before, change.after)]
        if marks[0] != marks[1] and max(map(len, marks)) <= MAX_WORDS:
            yield Substitution(*marks)
        return
    for end in (0, -1):
        while old and new and old[end] == new[end]:
            del old[end], new[end]
    if old and new and max(len(old), len(new)) <= MAX_WORDS:
        pairs = zip(old, new, strict=True) if len(old) == len(new) else [(" ".join(old), " ".join(new))]
        yield from (Substitution(*pair) for pair in pairs if pair[0] != pair[1])


def _makers(corpus: Corpus) -> dict[str, list[str]]:
    """Each modification's hand and stage, where they tell anything; or else its document."""
    hands, stages = ([getattr(change, name) for change in corpus.modifications] for name in ("hand", "stage"))
    makers = {"hand": hands} if any(hands) else {}
    if any(stages) and stages != hands:
        makers["stage"] = stages
    return makers or {"document": [corpus.documents[change.document].name for change in corpus.modifications]}


def substitution_table(corpus: Corpus, reasons: Sequence[str]) -> Columns:
    """Those that recur, commonest first. Exceptions are counted in the documents that have it."""
    made: dict[Substitution, list[int]] = defaultdict(list)
    for index, change in enumerate(corpus.modifications):
        for substitution in substitutions_in(change):
            made[substitution].append(index)
    rivals: dict[str, list[Substitution]] = defaultdict(list)
    for substitution in made:
        rivals[substitution.before].append(substitution)
    recurring = sorted((key for key in made if len(made[key]) >= MIN_COUNT), key=lambda key: -len(made[key]))
    standing, makers = _Standing(corpus), next(iter(_makers(corpus).values()))
    owner = np.array([change.document for change in corpus.modifications], int)
    rows = []
    for key in recurring:
        indices, documents = made[key], set(owner[made[key]].tolist())
        others = Counter(
            other.after or "∅"
            for other in (rivals[key.before] if key.before else ())
            for index in made[other]
            if other != key and owner[index] in documents
        )
        kept = standing.find(key.before, documents)
        rows.append(
            (
                *key,
                len(indices),
                np.nan if kept is None else float(len(kept)),
                others.total(),
                len(made.get(Substitution(key.after, key.before), ())),
                Counter(reasons[index] for index in indices).most_common(1)[0][0],
                _tally(Counter(makers[index] or "not stated" for index in indices)),
                "" if kept is None else " | ".join(map(standing.quote, kept[:NUM_SHOWN].tolist())),
                _tally(others),
            )
        )
    return {name: [row[column] for row in rows] for column, name in enumerate(_SUBSTITUTION_COLUMNS.split())}


def _tally(counts: Counter, most: int | None = None) -> str:
    return in_full(f"{name} ({count:,})" for name, count in counts.most_common(most))


class _Standing:
    """Where words stand untouched."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.ids = corpus, dict[str, int]()
        spellings = [
            self.ids.setdefault(form.lower().replace("’", "'"), len(self.ids)) for form in corpus.forms
        ]
        self.words = np.where(corpus.deleted | corpus.added, -1, np.array(spellings, np.int32)[corpus.form])
        self.order = np.argsort(self.words, kind="stable")
        self.bounds = np.searchsorted(self.words[self.order], np.arange(len(self.ids) + 1))

    def find(self, phrase: str, documents: set[int]) -> np.ndarray | None:
        """The tokens at which it starts in these documents; None for marks."""
        words = [self.ids.get(word) for word in _words(phrase)]
        if not words:
            return None
        if None in words:
            return np.zeros(0, int)
        tokens, paragraph = (
            self.order[self.bounds[words[0]] : self.bounds[1:][words[0]]],
            self.corpus.paragraph,
        )
        tokens = tokens[np.isin(self.corpus.document[tokens], list(documents))]
        tokens = tokens[tokens + len(words) <= len(self.words)]
        for step, word in enumerate(words[1:], 1):
            tokens = tokens[
                (self.words[tokens + step] == word) & (paragraph[tokens + step] == paragraph[tokens])
            ]
        return tokens

    def quote(self, token: int) -> str:
        document = self.corpus.document[token]
        first, last = self.corpus.document_bounds[document : document + 2]
        around = np.arange(max(token - CONTEXT_TOKENS, first), min(token + CONTEXT_TOKENS + 1, last))
        around = around[
            ~self.corpus.deleted[around] & (self.corpus.paragraph[around] == self.corpus.paragraph[token])
        ]
        passage = " ".join(self.corpus.forms[form] for form in self.corpus.form[around])
        return f"{self.corpus.documents[document].name}: {passage}"


def profile_table(corpus: Corpus, reasons: Sequence[str], modifications: Columns) -> Columns:
    """A row for each hand and each stage, or for each document where the corpus names neither."""
    groups: dict[tuple[str, str], list[int]] = defaultdict(list)
    for by, names in _makers(corpus).items():
        for index, name in enumerate(names):
            groups[by, name or "not stated"].append(index)
    keys = sorted(groups, key=lambda key: (key[0], -len(groups[key])))
    members = [[corpus.modifications[index] for index in groups[key]] for key in keys]
    shares = {reason: np.asarray(modifications[f"p_{reason}"]) for reason in reasons}

    def favourites(changes: list[Modification]) -> str:
        counts = Counter(found for change in changes for found in substitutions_in(change))
        return _tally(Counter({key: count for key, count in counts.items() if count >= MIN_COUNT}), NUM_SHOWN)

    return {
        "by": [by for by, _ in keys],
        "name": [name for _, name in keys],
        "modifications": [len(own) for own in members],
        "documents": [len({change.document for change in own}) for own in members],
        **{kind: [sum(change.kind == kind for change in own) for own in members] for kind in reversed(KINDS)},
        "words_deleted": [sum(len(WORD.findall(change.before)) for change in own) for own in members],
        "words_added": [sum(len(WORD.findall(change.after)) for change in own) for own in members],
        **{f"share_{reason}": [float(p[groups[key]].mean()) for key in keys] for reason, p in shares.items()},
        "substitutions": [favourites(own) for own in members],
    }
