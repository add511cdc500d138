"""Which kind a modification is of. Only "content" can have a subject as its reason."""

import re
from collections import Counter
from collections.abc import Sequence

from rapidfuzz.distance import OSA

from variorum.texts.corpus.corpus import Kind, Modification
from variorum.texts.corpus.drafts import Edit
from variorum.texts.corpus.lemmas import Analysis, analyse
from variorum.texts.corpus.senses import changes_amount, changes_sense
from variorum.texts.corpus.word_lists import NEGATIONS
from variorum.texts.corpus.word_states import WORD
from variorum.texts.wording import GAP

LONG = 6
"""From this many words on, a passage says something even if all its words are stop words."""

KEEPER = re.compile("archiv|librar|biblioth|catalog|postm|postal", re.IGNORECASE)


def classify(change: Modification, language: str, nearby: Sequence[str], edit: Edit) -> tuple[Kind, str]:
    """The kind and its detail. `nearby` holds the words that still stand on both sides of the change."""
    words = [WORD.findall(text) for text in (change.before, change.after)]
    if edit.paratext or (KEEPER.search(change.role) and max(map(len, words)) < LONG):
        return "paratext", ""
    if edit.order:
        return "stylistic", "word order"
    actions = {mark.action for mark in change.marks}
    if not actions & {"deleted", "added"} or ("restored" in actions and words[0] == words[1]):
        return "correction", "restored" if "restored" in actions else "unspecified"
    if edit.instant and "deleted" in actions:
        return "correction", "false start"
    old, new = _without_shared_ends(*words)
    before, after = ([analyse(word, language) for word in side] for side in (old, new))
    if max(len(old), len(new)) < LONG and changes_sense(before, after, language):
        return "content", ""
    # Digits that are written over inside a number correct it, however much they change its value.
    if changes_amount(change.deleted, change.added) and WORD.findall(change.deleted) == words[0]:
        return "content", ""
    if detail := _correction(change, before, after, nearby):
        return "correction", detail
    if detail := _style(before, after, language, {analyse(word, language).lemma for word in nearby}):
        return "stylistic", detail
    return "content", ""


def _without_shared_ends(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    head, tail, most = 0, 0, min(len(old), len(new))
    while head < most and old[head] == new[head]:
        head += 1
    while head + tail < most and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    return old[head : len(old) - tail], new[head : len(new) - tail]


def _correction(
    change: Modification, before: list[Analysis], after: list[Analysis], nearby: Sequence[str]
) -> str:
    old, new = ("".join(word.spelling for word in side) for side in (before, after))
    if not old and not new:
        if GAP in change.before + change.after or not (change.deleted or change.added or change.before):
            return "illegible"
        return "retraced" if WORD.search(change.deleted + change.added) else "punctuation"
    if old == new:
        return "spelling"
    if max(len(before), len(after)) >= LONG:
        return ""
    if sum(map(str.isalpha, old + new)) < 2 and (old[:1].isdigit() or new[:1].isdigit()):
        return "number"
    if GAP in change.deleted and not WORD.search(change.deleted) and len(after) <= 1:
        return "illegible"
    if not before or not after:
        return _slip(before or after, nearby, deleted=not after)
    if [word.lemma for word in before] == [word.lemma for word in after]:
        return "grammar" if all(word.known for word in before) else "spelling"
    return _misspelling(change, before, after)


def _slip(words: list[Analysis], nearby: Sequence[str], *, deleted: bool) -> str:
    """Why words were struck out, or put in, with nothing in exchange."""
    if len(words) > 1:
        return ""
    word = words[0]
    if len(word.spelling) == 1 and not (word.known and word.spelling in "aiyàoe"):
        return "false start" if deleted else "spelling"
    begun = any(
        other.startswith(word.spelling) and other != word.spelling for other in map(str.lower, nearby)
    )
    is_fragment = len(word.spelling) <= 5 and word.spelling.isalpha() and not word.known
    return "false start" if deleted and not word.stop_word and (is_fragment or begun) else ""


def _misspelling(change: Modification, before: list[Analysis], after: list[Analysis]) -> str:
    old, new = ("".join(word.spelling for word in side) for side in (before, after))
    distance, length = OSA.distance(old, new), max(len(old), len(new))
    real_words = all(word.known and len(word.spelling) > 1 for word in before + after)
    letters = [len("".join(WORD.findall(text))) for text in (change.deleted, change.added)]
    in_a_word = letters[0] < len(old) - 1 or letters[1] < len(new) - 1
    if real_words:
        if all(word.stop_word for word in before + after):
            return "grammar" if distance <= 1 or (in_a_word and max(letters) <= 2) else ""
        if (old[:2] != new[:2] and old[2:] == new) or new[2:] == old:
            return ""
        return "spelling" if (in_a_word and max(letters) <= 2) or distance <= length // 6 else ""
    if distance <= max(1, length // 3) or (in_a_word and max(letters) <= 3):
        return "spelling"
    if len(before) == 1 and not before[0].known and (len(old) <= 4 or new.startswith(old)):
        return "false start"
    return ""


def _style(before: list[Analysis], after: list[Analysis], language: str, nearby: set[str]) -> str:
    old, new = (Counter(word.lemma for word in side) for side in (before, after))
    if old == new:
        return "word order"
    negations = NEGATIONS.get(language, frozenset())
    if before and after and bool(negations & old.keys()) != bool(negations & new.keys()):
        return ""
    said, says = ({word.lemma for word in side if not word.stop_word} for side in (before, after))
    if not said and not says:
        only_negation = (old + new).keys() <= negations
        return "function words" if abs(len(before) - len(after)) < LONG and not only_negation else ""
    # The words still stand, here or close by: the thought was kept and its wording changed.
    lost, gained = said - says - nearby, says - said
    if lost and len(before) - len(after) >= LONG:
        return ""
    if before and 3 * (len(lost) + len(gained - nearby)) <= len(said | says):
        return "rewording"
    return ""
