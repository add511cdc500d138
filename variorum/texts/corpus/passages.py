"""The passages that nobody changed: whole sentences of the text proper."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import regex
from jaxtyping import Int

from variorum.texts.corpus.corpus import Corpus, Mark

USUAL_TOKENS, FEWEST_TOKENS, MOST_TOKENS = 40, 6, 120

# A full stop after a figure, a letter or a short name is taken for that of an ordinal or an abbreviation.
_SENTENCE_END = regex.compile(
    r"(?:[!?…؟।]|\.(?<!(?:\d|\b\p{L}|\b\p{Lu}\p{L}{1,2})\.))[\p{Pe}\p{Pf}\p{Pi}\"']*(?=\s+\P{Ll})|[。！？]"
)
_CLAUSE_END = regex.compile(r"[;:–—·]")


def untouched_passages(corpus: Corpus) -> Int[np.ndarray, "passage 2"]:
    """Token ranges of about `USUAL_TOKENS`, within a paragraph, in whose characters nothing was changed.

    Only what has no punctuation for over `MOST_TOKENS` words, or none at all, is cut between any two words.
    """
    marks: dict[int, list[Mark]] = defaultdict(list)
    for change in corpus.modifications:
        marks[change.document] += change.marks
    found = [
        passage
        for document in range(corpus.num_documents)
        for passage in _joined(_free_sentences(corpus, document, marks[document]), corpus.paragraph)
    ]
    return np.array(found, int).reshape(-1, 2)


def _free_sentences(corpus: Corpus, number: int, marks: Sequence[Mark]) -> Iterator[tuple[int, int]]:
    document, (first, last) = corpus.documents[number], corpus.document_bounds[number : number + 2].tolist()
    if first == last:
        return
    starts, stops = corpus.offsets[first:last].T
    barred = np.zeros(len(document.text) + 2, np.int32)
    notes = [aside[:2] for aside in document.asides if aside.paratext or aside.foreign]
    for start, stop in [mark[:2] for mark in marks] + notes:
        barred[start + 1 : max(stop, start + 1) + 1] = 1
    barred = barred.cumsum()
    # A word answers for the characters up to the next, so a changed comma bars its sentence.
    paragraph_ends = np.flatnonzero(np.diff(corpus.paragraph[first:last])) + 1
    reach = np.maximum(stops, np.concatenate([starts[1:], [len(document.text)]]))
    for token in (paragraph_ends - 1).tolist():
        reach[token] = max(document.text.find("\n", stops[token]), stops[token])
    is_touched = (barred[reach] > barred[starts]) | corpus.deleted[first:last] | corpus.added[first:last]
    touched = np.cumulative_sum(is_touched, include_initial=True)

    sentence_ends, clause_ends = (
        np.searchsorted(starts, [match.end() for match in pattern.finditer(document.text)]).astype(int)
        for pattern in (_SENTENCE_END, _CLAUSE_END)
    )
    has_punctuation = "." in document.text or len(sentence_ends) > 0
    for start, stop in pairwise(np.unique([0, *paragraph_ends, *sentence_ends, len(starts)]).tolist()):
        inner = (
            clause_ends[slice(*np.searchsorted(clause_ends, (start + 1, stop)))]
            if stop - start > MOST_TOKENS
            else ()
        )
        for a, b in pairwise(dict.fromkeys((start, *map(int, inner), stop))):
            if b - a > MOST_TOKENS or not has_punctuation:
                yield from _even_parts(first + a, ~is_touched[a:b])
            elif touched[a] == touched[b]:
                yield first + a, first + b


def _even_parts(first: int, is_free: np.ndarray) -> Iterator[tuple[int, int]]:
    edges = first + np.flatnonzero(np.diff(is_free, prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2).tolist():
        count = -(-(stop - start) // USUAL_TOKENS)
        yield from pairwise(start + part * (stop - start) // count for part in range(count + 1))


def _joined(sentences: Iterator[tuple[int, int]], paragraph: np.ndarray) -> list[list[int]]:
    passages: list[list[int]] = []
    for start, stop in sentences:
        follows = passages and passages[-1][1] == start and paragraph[start - 1] == paragraph[start]
        if follows and stop - passages[-1][0] <= USUAL_TOKENS:
            passages[-1][1] = stop
        else:
            passages.append([start, stop])
    return [passage for passage in passages if passage[1] - passage[0] >= FEWEST_TOKENS]
