"""Modern spellings, lemmas and stop words, and the language of a text that declares none."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import combinations
from typing import NamedTuple

import simplemma
import stopwordsiso
from simplemma.strategies import DictionaryLookupStrategy
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

from variorum.texts.corpus import word_lists

_LETTER_SHAPES = str.maketrans({"ſ": "s", "ÿ": "y", "’": "'", "\u00ad": None, "ꝛ": "r", "\u0364": "\u0308"})
_DOUBLED = re.compile("([mn])[\u0304\u0305]")
_ELISION = re.compile(r"^(?:[cdjlmnst]|\w*qu|\w*ll|un)'(?=\w)", re.IGNORECASE)
_LOOKUP = DictionaryLookupStrategy()


class Analysis(NamedTuple):
    """A word's modern spelling and lemma, both in lower case, and whether the dictionary has it."""

    spelling: str
    lemma: str
    stop_word: bool
    known: bool


@lru_cache(maxsize=1 << 18)
def analyse(word: str, language: str) -> Analysis:
    """In a language with no dictionary a word is its own lemma, and counts as known."""
    word = unicodedata.normalize("NFKC", _DOUBLED.sub(r"\1\1", word.translate(_LETTER_SHAPES)))
    if language in ("fr", "it", "ca"):
        word = _ELISION.sub("", word)
    lemma, known = word, language not in SUPPORTED_LANGUAGES
    if language in SUPPORTED_LANGUAGES and word and not any(map(str.isdigit, word)):
        for spelling in _spellings(word.lower() if word.isupper() else word, language):
            if found := _LOOKUP.get_lemma(spelling, language):
                word, lemma, known = spelling, found, True
                break
        else:
            lemma = simplemma.lemmatize(word, language)
    word, lemma = word.lower(), lemma.lower()
    stop_list = stop_words(language)
    is_letter = len(word) == 1 and word < "\u3400"  # From there on, one character may be a word.
    is_bare = is_letter or not word or (word[0].isdigit() and sum(map(str.isalpha, word)) < 2)
    return Analysis(word, lemma, is_bare or word in stop_list or lemma in stop_list, known)


def lemma_of(word: str, language: str) -> str:
    return analyse(word, language).lemma


def normal_spelling(word: str, language: str) -> str:
    return analyse(word, language).spelling


def _spellings(word: str, language: str) -> Iterator[str]:
    modern = word
    for pattern, replacement in _rules(language)[0]:
        modern = pattern.sub(replacement, modern)
    yield modern
    yield word
    if len(word) < 3:
        return
    fitting = [rule for rule in _rules(language)[1] if rule[0].search(word)]
    for count in (1, 2) if len(word) > 5 else (1,):
        for rules in combinations(fitting, count):
            for spelling in dict.fromkeys((modern, word)):
                for pattern, replacement in rules:
                    spelling = pattern.sub(replacement, spelling)
                yield spelling


@cache
def _rules(language: str) -> list[list[tuple[re.Pattern[str], str]]]:
    tables = word_lists.CERTAIN_SPELLINGS, word_lists.POSSIBLE_SPELLINGS
    return [[(re.compile(old), new) for old, new in table.get(language, ())] for table in tables]


@cache
def stop_words(language: str) -> frozenset[str]:
    published = (
        frozenset(stopwordsiso.stopwords(language)) if stopwordsiso.has_lang(language) else frozenset()
    )
    return word_lists.OWN_STOP_WORDS.get(language, published) - word_lists.NOT_STOP_WORDS.get(language, set())


def language_code(tag: str) -> str:
    """The short code in a tag such as de-AT or ger, or "" if the tag names no language."""
    code = re.split("[-_]", tag.strip().lower())[0]
    code = word_lists.LANGUAGE_CODES.get(code, code)
    return code if re.fullmatch("[a-z]{2,3}", code) and code not in ("und", "mul") else ""


@cache
def _languages_of_stop_words() -> dict[str, list[str]]:
    languages: dict[str, list[str]] = {}
    for language in sorted(stopwordsiso.langs()):
        for word in stop_words(language):
            languages.setdefault(word, []).append(language)
    return languages


def guess_language(words: Iterable[str], *, least: int) -> str:
    """The language whose stop words are most frequent, or "" with fewer than `least` different ones."""
    counts = Counter(word.lower() for word in words if len(word) > 1)
    tokens: Counter[str] = Counter()
    types: Counter[str] = Counter()
    for word, count in counts.items():
        for language in _languages_of_stop_words().get(word, ()):
            tokens[language] += count
            types[language] += 1
    best = max(tokens, key=lambda code: (tokens[code], code in word_lists.NEGATIONS), default="")
    return best if types[best] >= least and tokens[best] >= 0.1 * counts.total() else ""
