"""Corpora of revisions whose reasons people labelled, with the labellers' own spans."""

import json
from pathlib import Path

import numpy as np

from variorum.texts.corpus import Corpus, Document
from variorum.texts.corpus.corpus import Mark
from variorum.texts.corpus.drafts import Draft, Edit
from variorum.texts.corpus.preprocess import build_corpus

SETS = {
    "manzoni": ("it", ("toscanizzazione", "abbassamento", "interpunzione")),
    "iterater": ("en", ("clarity", "fluency", "meaning-changed", "coherence", "style")),
}


def read_revisions(data: Path, name: str) -> tuple[Corpus, np.ndarray]:
    """A set's corpus and each modification's label, which is empty if it is of none of the set's classes."""
    language, classes = SETS[name]
    drafts, labels = [], []
    for document in json.loads((data / "revisions" / f"{name}.documents.json").read_text("utf-8")):
        text, edits = "", []
        for earlier, later, label in document["segments"]:
            if earlier.split() == later.split():
                text += f"{earlier} "
                continue
            marks = []
            for part, action in ((earlier.strip(), "deleted"), (later.strip(), "added")):
                if part:
                    marks.append(Mark(len(text), len(text) + len(part), action))
                    text += f"{part} "
            edits.append(Edit(tuple(marks)))
            labels.append(label if label in classes else "")
        drafts.append(Draft(Document(document["document"], f"{text}\n", language), tuple(edits)))
    return build_corpus(drafts), np.array(labels)
