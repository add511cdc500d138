"""What a label needs: a name for each modification that outlasts changes elsewhere in the edition."""

from collections import Counter
from hashlib import blake2b
from pathlib import PurePosixPath

from variorum.texts.corpus.corpus import Corpus

NO_REASON = "none"
"""The label of a modification that has none of the named reasons."""

_CONTEXT = 12


def modification_keys(corpus: Corpus) -> list[str]:
    """From the document's file name, the change, and the letters just around it.

    A key starts with a letter, so that no spreadsheet takes it for a number.
    """
    names = [PurePosixPath(document.name).name for document in corpus.documents]
    namesakes = Counter(names)
    seen: Counter[tuple[str, ...]] = Counter()
    keys = []
    for change in corpus.modifications:
        document, name = corpus.documents[change.document], names[change.document]
        start, stop = (change.marks[0].start, change.marks[-1].stop) if change.marks else (0, 0)
        left, right = document.text[max(start - _CONTEXT, 0) : start], document.text[stop : stop + _CONTEXT]
        parts = (name if namesakes[name] == 1 else document.name, left, change.deleted, change.added, right)
        seen[parts] += 1
        text = "\0".join((*parts, str(seen[parts])))
        keys.append("m" + blake2b(text.encode(errors="replace"), digest_size=7).hexdigest())
    return keys
