"""From a corpus, keywords and labelled modifications to the model's `Text`."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import regex
from jaxtyping import Bool

from variorum.errors import InputError
from variorum.models.reasons.keywords import word_family
from variorum.models.reasons.text import UNLABELLED, Text
from variorum.texts.corpus import Corpus
from variorum.texts.corpus.lemmas import lemma_of

type Keywords = Mapping[str, str | Iterable[str]]
type Labels = Mapping[str, Iterable[int | str]]


def running_text(corpus: Corpus) -> Bool[np.ndarray, " token"]:
    """Every token but paratext and the struck half of a correction, which repeats its neighbour."""
    return ~(corpus.touched_by("paratext") | (corpus.touched_by("correction") & corpus.deleted))


def match_keywords(corpus: Corpus, keywords: Keywords) -> tuple[dict[str, list[str]], list[str]]:
    """The lemmas that each reason's keywords catch, and a note for each keyword that catches none."""
    counts = np.bincount(corpus.lemma[running_text(corpus)], minlength=len(corpus.lemmas))
    frequency = {lemma: count for lemma, count in zip(corpus.lemmas, counts.tolist(), strict=True) if count}
    languages = sorted({document.language for document in corpus.documents})
    spellings = np.array([form.lower() for form in corpus.forms], object)
    matched, notes = {}, []
    for reason, given in keywords.items():
        found: list[str] = []
        for keyword in [given] if isinstance(given, str) else given:
            family = []
            words = regex.findall(r"[\w\p{M}'’-]+", keyword)
            for word in words:
                # How the corpus itself lemmatises this spelling counts before any dictionary.
                uses = np.isin(corpus.form, np.flatnonzero(spellings == word.lower()))
                if len(words) > 1 and corpus.stop_word[uses].any():
                    continue
                lemmas = [corpus.lemmas[index] for index in np.unique(corpus.lemma[uses])]
                if not lemmas and word.lower() not in frequency:
                    lemmas = [lemma_of(word, language) for language in languages]
                for lemma in dict.fromkeys([*lemmas, word.lower()]):
                    family += word_family(lemma, frequency, languages)
            if not family:
                notes.append(f'The keyword "{keyword}" of the reason "{reason}" is not in the corpus.')
            found += family
        matched[reason] = list(dict.fromkeys(found))
    return matched, notes


def choose_words(corpus: Corpus, anchors: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    """The model's vocabulary: keywords, and other lemmas that occur twice and are no stop words."""
    counts = np.bincount(corpus.lemma[running_text(corpus) & ~corpus.stop_word], minlength=len(corpus.lemmas))
    # A word quoted in a document of another language escapes that document's stop list.
    counts *= counts > np.bincount(corpus.lemma[corpus.stop_word], minlength=len(counts))
    keywords = {lemma for lemmas in anchors.values() for lemma in lemmas}
    least = 2 if (counts >= 2).any() else 1
    return tuple(
        lemma
        for lemma, count in zip(corpus.lemmas, counts, strict=True)
        if count >= least or lemma in keywords
    )


def encode(
    corpus: Corpus,
    words: Sequence[str],
    anchors: Mapping[str, Sequence[str]],
    labels: Mapping[str, Iterable[int]],
    num_topics: int,
) -> Text:
    """Keep the tokens whose lemma is among `words`. Reason r of `anchors` becomes topic r."""
    index = {word: number for number, word in enumerate(words)}
    ids = np.array([index.get(lemma, -1) for lemma in corpus.lemmas], np.int32)[corpus.lemma]
    is_keyword = np.zeros((len(anchors), len(words)), bool)
    for row, lemmas in zip(is_keyword, anchors.values(), strict=True):
        row[[index[lemma] for lemma in lemmas]] = True
    tokens = np.flatnonzero((ids >= 0) & running_text(corpus))
    tokens = tokens[~corpus.stop_word[tokens] | is_keyword.any(0)[ids[tokens]]]
    if not len(tokens):
        raise InputError(
            "The corpus has no words that the model can use: only stop words, or none that it knows."
        )
    topic = np.full(corpus.num_tokens, UNLABELLED, np.int16) if labels else None
    for reason, changes in labels.items():
        for change in changes:
            start, stop = corpus.modifications[change][1:3]
            topic[start:stop] = list(anchors).index(reason)  # type: ignore[index]
    return Text.from_tokens(
        ids[tokens],
        corpus.document[tokens],
        corpus.touched_by("content")[tokens],
        num_topics=num_topics,
        num_words=len(words),
        num_documents=corpus.num_documents,
        anchors=is_keyword * np.maximum(np.bincount(ids[tokens], minlength=len(words)), 1),
        labels=None if topic is None else topic[tokens],
        tokens=tokens,
    )
