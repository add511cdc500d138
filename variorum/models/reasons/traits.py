"""What an edit does, as traits: its shape, the words and marks that go and come, and the letters changed."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from rapidfuzz.distance import Indel, Levenshtein

from variorum.texts.corpus import Corpus, Modification
from variorum.texts.corpus.lemmas import analyse
from variorum.texts.corpus.word_states import WORD

type Trait = dict[str, float]
"""The values that an edit has of one trait, with weights that add up to 1."""

_MARK = re.compile(r"[^\w\s]")
_NOTHING = {"nothing": 1.0}
_LETTERS_COMPARED = 300
_MOST_LETTERS_RESPELT = 60
_NEARBY_TOKENS = 60


def edit_traits(corpus: Corpus, change: Modification) -> Trait:
    """Every trait of an edit, each value named as in "words: tosto"."""
    language = corpus.documents[change.document].language
    old, new = WORD.findall(change.before), WORD.findall(change.after)
    lost, gained = _difference(map(str.lower, old), map(str.lower, new))
    marks_lost, marks_gained = _difference(_MARK.findall(change.before), _MARK.findall(change.after))
    before, after = (" ".join(side)[:_LETTERS_COMPARED] for side in (lost, gained))
    likeness = Indel.normalized_similarity(before, after) if lost and gained else 0
    respelt = _respellings(before, after) if likeness > 0.5 and len(before) < _MOST_LETTERS_RESPELT else []
    distance = Levenshtein.distance(change.before[:_LETTERS_COMPARED], change.after[:_LETTERS_COMPARED])
    sentences = np.sign(sum(marks_gained.count(mark) - marks_lost.count(mark) for mark in ".!?"))
    growth = math.log((len(change.after) + 2) / (len(change.before) + 2))
    classes = [[_word_class(word, language) for word in side] for side in (lost, gained)]
    traits: dict[str, Trait] = {
        "kind": {change.kind: 1.0},
        "detail": {change.detail or change.kind: 1.0},
        "words out and in": {
            f"{out} and {into}": first * second
            for out, first in _between(len(lost), (0, 1, 4, 16)).items()
            for into, second in _between(len(gained), (0, 1, 4, 16)).items()
        },
        "letters changed": _between(distance, (1, 3, 8, 25, 100)),
        "log growth": _between(growth, (-3, -1, 0, 1, 3)),
        "likeness": _between(likeness, (0.2, 0.55, 0.9)) if lost and gained else _NOTHING,
        "marks": _bag(_signed(marks_lost, marks_gained)),
        "word classes": _bag(_signed(*classes)),
        "words": _bag(lost + gained),
        "letters": _bag([letters for letters, _ in respelt]),
        "place in the word": _bag([place for _, place in respelt]),
        "new matter": _between(_new_matter(corpus, change), (-6, -1, 0, 1, 4)),
        "capitals": {_sides(*(any(word[0].isupper() for word in side) for side in (old, new))): 1.0},
        "names and numbers": {_sides(_drops_a_name(old, new), _drops_a_name(new, old)): 1.0},
        "sentences": {("fewer", "as many", "more")[sentences + 1]: 1.0},
    }
    return {f"{name}: {value}": weight for name, trait in traits.items() for value, weight in trait.items()}


def _difference(old: Iterable[str], new: Iterable[str]) -> tuple[list[str], list[str]]:
    before, after = Counter(old), Counter(new)
    return list((before - after).elements()), list((after - before).elements())


def _signed(lost: Sequence[str], gained: Sequence[str]) -> list[str]:
    return [f"-{item}" for item in lost] + [f"+{item}" for item in gained]


def _sides(before: bool, after: bool) -> str:
    return ("neither", "before", "after", "both")[before + 2 * after]


def _bag(items: Sequence[str]) -> Trait:
    return {item: count / len(items) for item, count in Counter(items).items()} or _NOTHING


def _between(value: float, marks: Sequence[float]) -> Trait:
    """A number, shared between the two marks around it, so that near numbers are alike."""
    below, above = divmod(float(np.interp(value, marks, range(len(marks)))), 1)
    return {str(marks[int(below) + step]): weight for step, weight in enumerate((1 - above, above)) if weight}


def _word_class(word: str, language: str) -> str:
    analysis = analyse(word, language)
    if word[0].isdigit():
        return "number"
    return "function word" if analysis.stop_word else "word" if analysis.known else "unknown word"


def _respellings(before: str, after: str) -> list[tuple[str, str]]:
    """Each exchange of letters, and where in its word it falls."""
    found = []
    for step in Levenshtein.opcodes(before, after):
        if step.tag != "equal":
            place = _sides(step.src_start == 0, before[step.src_end : step.src_end + 1] in ("", " "))
            letters = f"{before[step.src_start : step.src_end]}>{after[step.dest_start : step.dest_end]}"
            found.append((letters, f"{step.tag} {place}"))
    return found


def _drops_a_name(words: Sequence[str], others: Sequence[str]) -> bool:
    """Whether a number, or a capitalised word that is not the first, is missing from `others`."""
    kept = set(others)
    return any(
        word not in kept and (word[0].isdigit() or (place and word[0].isupper()))
        for place, word in enumerate(words)
    )


def _new_matter(corpus: Corpus, change: Modification) -> int:
    """The added content words that did not stand nearby, less the deleted ones that no longer do."""
    first, last = corpus.document_bounds[change.document : change.document + 2]
    nearby = slice(max(first, change.start - _NEARBY_TOKENS), min(last, change.stop + _NEARBY_TOKENS))
    span = slice(change.start, change.stop)

    def unmatched(flags: np.ndarray) -> int:
        standing = set(corpus.lemma[nearby][~flags[nearby]].tolist())
        return sum(
            lemma not in standing
            for lemma in corpus.lemma[span][flags[span] & ~corpus.stop_word[span]].tolist()
        )

    return unmatched(corpus.added) - unmatched(corpus.deleted)
