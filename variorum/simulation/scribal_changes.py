"""What a simulated scribe does to one word. Each change returns a string unlike the one it was given."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from random import Random
from string import ascii_lowercase

from variorum.texts.collation import OMISSION

ORIGINAL = """
In the year of the long frost, the keeper of the river gate began to write down every boat that passed
beneath his window. He had no orders to do so, and nobody paid him for the ink. At first he noted only
the name of the master and the nature of the load: salt from the coast, wool from the upper farms, slates
for the roof of the new chapel. Later, when the evenings grew heavy, he added what the boatmen told him
while they waited for the water to rise. One had seen a white heron standing among the sheep. Another
swore that the bells of a drowned village could be heard at low tide, though his brother said it was
merely the chain of the ferry. The keeper believed neither of them, yet he gave each a full page. When he
died, his daughter found eleven books under the stairs, wrapped in sailcloth and smelling of tar. She
lent the first to a schoolmaster, who copied it in a fair hand and improved the grammar; the schoolmaster
lent his copy to a miller, who left out whatever concerned the price of flour. So the story went from
house to house along the valley, losing a little here and gaining a little there, until the heron had
become a swan and the ferry a royal barge. Travellers who ask for the truth of the matter are still shown
the window, the gate and the worn stone step. They are told that the books were carried away by a flood,
or sold to a grocer, or buried with the daughter at her own request. All three accounts are given with
equal confidence, and often by the same person before supper.
"""

_MARKS = ",.;:!?"
_RESPELLINGS = (("ea", "ee"), ("ou", "ow"), ("i", "y"), ("y", "ie"), ("v", "u"), ("c", "k"), ("ll", "l"))


def split_mark(word: str) -> tuple[str, str]:
    """The letters of a word and the punctuation after them."""
    letters = word.rstrip(_MARKS) or word
    return letters, word[len(letters) :]


@lru_cache(maxsize=1 << 16)
def spellings(letters: str) -> tuple[str, ...]:
    """A word in lower case and its one or two other accepted spellings."""
    word = letters.lower()
    others = [word.replace(old, new, 1) for old, new in _RESPELLINGS if old in word]
    others.append(word[:-1] if word.endswith("e") and len(word) > 3 else word + "e")
    return tuple(dict.fromkeys([word, *others[:2]]))


def _in_case_of(model: str, letters: str) -> str:
    return letters[0].upper() + letters[1:] if model[0].isupper() else letters


def _respell(word: str, original: str, vocabulary: Sequence[str], random: Random) -> str:
    letters, mark = split_mark(word)
    pool = spellings(split_mark(original)[0])
    if letters.lower() not in pool:
        pool = spellings(letters)
    return _in_case_of(letters, random.choice([form for form in pool if form != letters.lower()])) + mark


def _punctuate(word: str, original: str, vocabulary: Sequence[str], random: Random) -> str:
    letters, mark = split_mark(word)
    return letters + random.choice(
        [other for other in ("", "", "", ",", ",", ",", ".", ";") if other != mark]
    )


def _recase(word: str, original: str, vocabulary: Sequence[str], random: Random) -> str:
    changed = word[0].swapcase() + word[1:]
    return changed if changed != word else _respell(word, original, vocabulary, random)


def _slip(word: str, original: str, vocabulary: Sequence[str], random: Random) -> str:
    letters, mark = split_mark(word)
    place = random.randrange(len(letters))
    stray = random.choice(ascii_lowercase.replace(letters[place].lower(), ""))
    written = random.choice((stray, letters[place] + stray, "" if len(letters) > 3 else stray))
    return letters[:place] + written + letters[place + 1 :] + mark


def _substitute(word: str, original: str, vocabulary: Sequence[str], random: Random) -> str:
    letters, mark = split_mark(word)
    changed = _in_case_of(letters, random.choice(vocabulary)) + mark
    return changed if changed != word else _slip(word, original, vocabulary, random)


def _omit(word: str, original: str, vocabulary: Sequence[str], random: Random) -> str:
    return OMISSION


CHANGES: dict[str, Callable[[str, str, Sequence[str], Random], str]] = {
    "spelling": _respell,
    "punctuation": _punctuate,
    "case": _recase,
    "slip": _slip,
    "substitution": _substitute,
    "omission": _omit,
}

USUAL_MIX = {
    "spelling": 0.3,
    "punctuation": 0.2,
    "case": 0.1,
    "slip": 0.15,
    "substitution": 0.15,
    "omission": 0.1,
}


def _writes(old: str, new: str) -> Callable[[str], str]:
    return lambda word: word.replace(old, new)


HABITS: dict[str, Callable[[str], str]] = {
    "no capitals": str.lower,
    "no punctuation": lambda word: split_mark(word)[0],
    "i for y": _writes("y", "i"),
    "u for v": _writes("v", "u"),
    "k for c": _writes("c", "k"),
    "l for ll": _writes("ll", "l"),
    "& for and": lambda word: "&" if word == "and" else word,
}
"""What a scribe may do throughout a copy. Unlike a change, a habit leaves most words as they are."""


def is_error(word: str, original: str) -> bool:
    """Whether a word differs from the original in more than spelling, case and punctuation."""
    return word == OMISSION or split_mark(word)[0].lower() not in spellings(split_mark(original)[0])
