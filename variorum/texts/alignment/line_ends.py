"""Words that a transcription divides at the end of a line."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

_PART = r"[\w\u0300-\u036f]"
_BREAK = re.compile(rf"[-\u00ad\u2010\u2011¬⸗=](?<={_PART}.)[ \t]*(?:\r\n?|\n)[ \t]*(?=[^\W\d])")
_WORD = re.compile(rf"{_PART}+(?:-{_PART}+)*")


def with_whole_words(texts: Mapping[str, str]) -> tuple[dict[str, str], int]:
    """Join the divided words, and count them. Soft hyphens go.

    The hyphen stays where the texts, inside a line, write the word with it more often than without; or,
    if they never write it, before a capital that follows a small letter.
    """
    pieces = {siglum: _BREAK.split(unicodedata.normalize("NFC", text)) for siglum, text in texts.items()}
    count = sum(len(parts) - 1 for parts in pieces.values())
    known = Counter(_WORD.findall(" ".join(texts.values()).casefold()) if count else ())

    def joint(before: str, after: str) -> str:
        left, right = _WORD.findall(before[-80:])[-1], _WORD.findall(after[:80])[0]
        lead = known[f"{left}-{right}".casefold()] - known[(left + right).casefold()]
        return "-" if lead > 0 or (lead == 0 and left[-1].islower() and right[0].isupper()) else ""

    joined = {
        siglum: parts[0] + "".join(joint(a, b) + b for a, b in pairwise(parts))
        for siglum, parts in pieces.items()
    }
    return {siglum: text.replace("\u00ad", "") for siglum, text in joined.items()}, count
