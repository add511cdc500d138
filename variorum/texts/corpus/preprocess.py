"""From drafts to a corpus: words, lemmas, stop words, and the kind of each modification."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import filterfalse, islice

import numpy as np

from variorum.errors import MAX_TOKENS, check_limit
from variorum.texts.corpus.corpus import Aside, Corpus, Document, Modification
from variorum.texts.corpus.drafts import Draft, Edit, draft_from_tokens
from variorum.texts.corpus.hands import Writer, name_hands
from variorum.texts.corpus.kinds import KEEPER, classify
from variorum.texts.corpus.lemmas import analyse, guess_language, language_code, stop_words
from variorum.texts.corpus.spacing import mend_spaces
from variorum.texts.corpus.word_states import ADDED, DELETED, WORD, Reach, WordStates
from variorum.texts.wording import tally

NEARBY = 12
"""How many tokens on each side of a modification help to decide its kind."""


def corpus_from_tokens(
    tokens: Mapping[str, Sequence[str]],
    deleted: Mapping[str, Sequence[bool]] | None = None,
    added: Mapping[str, Sequence[bool]] | None = None,
    *,
    language: str = "",
) -> Corpus:
    """A corpus from the tokens of named documents and, under the same names, a flag for each token."""
    return build_corpus(
        draft_from_tokens(
            Document(name, language=language), words, (deleted or {}).get(name), (added or {}).get(name)
        )
        for name, words in tokens.items()
    )


def build_corpus(drafts: Iterable[Draft], skipped: Sequence[tuple[str, str]] = ()) -> Corpus:
    """Preprocess drafts, each in its own language. `skipped` is read once `drafts` is exhausted."""
    held, size = [], 0
    for draft in drafts:
        held.append(draft)
        size += draft.document.text.count(" ")
        if size > MAX_TOKENS:
            check_limit(sum(len(draft.document.text.split()) for draft in held), MAX_TOKENS, "tokens or more")
            size = 0
    builder = _Builder()
    notes = [f"{draft.document.name}: {note}" for draft in held for note in draft.notes]
    languages = _languages([draft.document for draft in held])
    writers = name_hands([(draft.document.name, draft.hands) for draft in held])
    left_out: Counter[str] = Counter()
    unread: Counter[str] = Counter()
    for draft, language, names in zip(held, languages, writers, strict=True):
        builder.add(draft._replace(document=draft.document._replace(language=language)), names)
        left_out.update(draft.left_out)
        unread.update(draft.unread)
    if left_out:
        notes.append(f"Left out, as the editors' words or as standing beside the text: {tally(left_out)}.")
    if unread:
        notes.append(f"This markup may bear on the text and was not read: {tally(unread)}.")
    if bare := [doc.name for doc in builder.documents if doc.text.strip() and not stop_words(doc.language)]:
        notes.append(
            f"No stop words are known for the language of {len(bare):,} of the documents, such as {bare[0]}, "
            "so their function words count as content."
        )
    return builder.corpus(tuple(notes), tuple(skipped))


def _languages(documents: Sequence[Document]) -> list[str]:
    """A document too short to show its language takes that of the corpus."""

    def opening(document: Document, count: int) -> list[str]:
        return [match[0] for match in islice(WORD.finditer(document.text), count)]

    codes = [language_code(doc.language) or guess_language(opening(doc, 2000), least=8) for doc in documents]
    if all(codes):
        return codes
    common = guess_language((word for doc in documents[:500] for word in opening(doc, 200)), least=2)
    common = common or max(filter(None, codes), key=Counter(codes).__getitem__, default="")
    return [code or common for code in codes]


class _Builder:
    def __init__(self) -> None:
        self.documents: list[Document] = []
        self.modifications: list[Modification] = []
        self.forms: dict[str, int] = {}
        self.lemmas: dict[str, int] = {}
        self.entries: list[tuple[int, int, bool]] = []
        self.entry_of: dict[str, dict[str, int]] = {}
        # Per document: each token's entry, paragraph, flags and offsets.
        self.columns: list[list[np.ndarray]] = [
            [np.empty(shape, kind)] for shape, kind in ((0, "i4"), (0, "i4"), (0, "i1"), ((0, 2), "i4"))
        ]
        self.num_tokens = self.num_paragraphs = 0

    def add(self, draft: Draft, writers: Mapping[str, Writer]) -> None:
        language = draft.document.language
        if draft.spaces_in_doubt is not None:
            draft = mend_spaces(draft, lambda word: analyse(word, language).known)
        text, states = draft.document.text, WordStates(draft)
        words, flags = states.words, np.frombuffer(states.flags, np.int8)
        offsets = np.array(states.bounds, np.int32).reshape(-1, 2)
        starts = np.ascontiguousarray(offsets[:, 0])
        ends = np.cumsum([len(paragraph) + 1 for paragraph in text.split("\n")])
        paragraph = ends.searchsorted(starts, "right").astype(np.int32)
        # Only paragraphs that have words get a number.
        paragraph[1:], paragraph[:1] = (paragraph[1:] > paragraph[:-1]).cumsum(), 0
        arrays = self._entries(words, language), paragraph + self.num_paragraphs, flags, offsets
        for column, array in zip(self.columns, arrays, strict=True):
            column.append(array)
        ranges = np.searchsorted(
            starts, np.array([(r.start, r.stop) for r in states.reaches], np.int32)
        ).tolist()
        standing = list(words)
        for index in np.flatnonzero(flags & DELETED).tolist():
            standing[index] = ""
        for edit, reach, (start, stop) in zip(draft.edits, states.reaches, ranges, strict=True):
            change = self._modification(text, edit, reach, start, stop, writers)
            if edit.order:
                change = _transposed(change, edit, draft)
            around = standing[max(0, start - NEARBY) : start] + standing[stop : stop + NEARBY]
            nearby = list(filter(None, around))
            kind, detail = classify(change, language, nearby, edit)
            self.modifications.append(change._replace(kind=kind, detail=detail))
        asides = tuple(_named(aside, writers) for aside in draft.document.asides)
        self.documents.append(draft.document._replace(asides=asides))
        self.num_tokens += len(words)
        self.num_paragraphs += int(paragraph.max(initial=-1)) + 1
        check_limit(self.num_tokens, MAX_TOKENS, "tokens or more")

    def _entries(self, words: list[str], language: str) -> np.ndarray:
        entry_of = self.entry_of.setdefault(language, {})
        for word in filterfalse(entry_of.__contains__, words):
            entry_of[word] = len(self.entries)
            analysis = analyse(word, language)
            form = self.forms.setdefault(word, len(self.forms))
            lemma = self.lemmas.setdefault(analysis.lemma, len(self.lemmas))
            self.entries.append((form, lemma, analysis.stop_word))
        return np.fromiter(map(entry_of.__getitem__, words), np.int32, len(words))

    def _modification(
        self, text: str, edit: Edit, reach: Reach, start: int, stop: int, writers: Mapping[str, Writer]
    ) -> Modification:
        writer = writers.get(edit.hand) or Writer(edit.hand)
        standing = _tidy(text[a:b] + " " for a, b, action in edit.marks if action in ("restored", "marked"))
        deleted, added = _tidy(reach.deleted), _tidy(reach.added)
        return Modification(
            len(self.documents),
            self.num_tokens + start,
            self.num_tokens + stop,
            deleted=deleted or standing,
            added=added,
            before=_tidy(f"{part} " for part in reach.before) or deleted or standing,
            after=_tidy(f"{part} " for part in reach.after) or added or standing,
            line=edit.line,
            hand=writer.name,
            hand_id=writer.hand_id,
            role=writer.role,
            marks=edit.marks,
            id=edit.id,
            stage=edit.stage,
            file=edit.file,
            order=edit.order,
            targets=edit.targets,
        )

    def corpus(self, notes: tuple[str, ...], skipped: tuple[tuple[str, str], ...]) -> Corpus:
        sizes = [len(array) for array in self.columns[0][1:]]
        entry, paragraph, flags, offsets = (np.concatenate(self.columns.pop(0)) for _ in range(4))
        form, lemma, stop_word = np.array(self.entries, np.int32).reshape(-1, 3).T
        return Corpus(
            tuple(self.documents),
            tuple(self.modifications),
            tuple(self.forms),
            tuple(self.lemmas),
            form=form[entry],
            lemma=lemma[entry],
            stop_word=stop_word.astype(bool)[entry],
            document=np.repeat(np.arange(len(sizes), dtype=np.int32), sizes),
            paragraph=paragraph,
            deleted=flags & DELETED > 0,
            added=flags & ADDED > 0,
            offsets=offsets,
            notes=notes,
            skipped=skipped,
        )


def _named(aside: Aside, writers: Mapping[str, Writer]) -> Aside:
    writer = writers.get(aside.hand) or Writer(aside.hand)
    return aside._replace(
        hand=writer.name,
        paratext=aside.paratext or bool(KEEPER.search(writer.role)),
        foreign=aside.foreign and writer.role != "author",
    )


def _transposed(change: Modification, edit: Edit, draft: Draft) -> Modification:
    """Tell a transposition by its passages in the old order and the new, without what is deleted in them."""
    first, last = edit.marks[0].start, max(mark.stop for mark in edit.marks)
    letters = list(draft.document.text[first:last])
    for start, stop, action in (mark for other in draft.edits for mark in other.marks):
        if action == "deleted" and first <= start and stop <= last:
            letters[start - first : stop - first] = [""] * (stop - start)
    passages = ["".join(letters[start - first : stop - first]) + " " for start, stop, _ in edit.marks]
    before, after = _tidy(passages), _tidy(passages[number] for number in edit.order)
    return change._replace(deleted=before, before=before, added=after, after=after)


def _tidy(parts: Iterable[str]) -> str:
    return " ".join("".join(parts).split())
