"""What the heading of a column that is not a witness may say, in the languages that editors write in."""

import re
from enum import Enum
from functools import lru_cache


class Role(Enum):
    """What a column holds."""

    WITNESS = "a witness's readings"
    SIGLA = "sigla"
    LABELS = "unit labels"
    LEMMA = "the lemma"
    TYPES = "the units' types"
    WEIGHTS = "the units' weights"
    ASIDE = "remarks"


UNIT_MARK = "#UNIT#"
"""In the corner of a table, it leaves nothing to judge: labels are under it, and sigla are beside it."""

_NUMBER = r"id|no|nr|num|number|#"
_HEADINGS = {
    Role.SIGLA: r"wit(ness(es)?)?|sigl(um|a|en?)|sigil|manuscripts?|manuscrits?|mss?|codex|codices"
    r"|tax(on|a)|ga|hss?|handschrift(en)?|(text)?zeugen?|t[ée]moins?|testimon[ei]|testimonios?",
    Role.LABELS: rf"(variation |variant )?(units?|{_NUMBER}|ref|reference|verses?|lines?|locus|loc|location"
    r"|place|pos|position|rank|row|index|chapter|book|section|passage|page|folio|site|character|word|token"
    r"|vers[oe]?t?|zeile|stelle|kapitel|kap|buch|ligne|lieu|chapitre|riga|luogo|capitolo|l[íi]nea|cap[íi]tulo"
    rf"|unnamed: \d+)([ _]?({_NUMBER}))?",
    Role.LEMMA: r"lemma(ta)?|lemme|lema|base[ _]?text|(basis|leit|grund)text|texte de base|testo base",
    Role.TYPES: r"(variant |variation |unit )?(types?|typ|tipo|category|categor[íi]a|catégorie|kategorie)",
    Role.WEIGHTS: r"weights?|gewicht(ung)?|poids|peso",
    Role.ASIDE: r"not(es?|as?|ae|iz(en)?)|com?ment\w*|kommentare?|remar(k|que)s?|(an|be|op)merk\w+"
    r"|o[bs]serva\w+|translation|übersetzung|tradu\w+|gloss|dat(es?|um|a|ing|ierung)|century|saec(ulum)?"
    r"|shelf ?marks?|signatur|library|family|group|total|n\.?b|obs|anm|bem",
}
_PATTERNS = {role: re.compile(rf"({words})[.:]?", re.IGNORECASE) for role, words in _HEADINGS.items()}
READING_HEADINGS = ("reading", "text", "value", "variant", "state")
"""For a long table, from the most telling to the least."""


@lru_cache(maxsize=1 << 12)
def announced(heading: str) -> Role | None:
    """The role that a heading names, if it names one."""
    return next((role for role, pattern in _PATTERNS.items() if pattern.fullmatch(heading)), None)
