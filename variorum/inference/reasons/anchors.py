"""What the user's keywords and labels make of each reason: a subject, a manner, or both."""

import os
from collections.abc import Mapping, Sequence
from operator import index as as_index
from pathlib import Path
from typing import NamedTuple

import numpy as np

from variorum.errors import InputError
from variorum.formats.tables.reason_labels import read_labels
from variorum.inference.reasons.encoding import Labels, choose_words, encode
from variorum.inference.reasons.findings import Causes
from variorum.inference.reasons.places import Places
from variorum.inference.reasons.subjects import share_a_subject
from variorum.inference.reasons.vectors import Encoder, Vectors, corpus_vectors, encoded_vectors, load_encoder
from variorum.models.reasons.text import Text
from variorum.texts.corpus import Corpus
from variorum.texts.corpus.keys import NO_REASON, modification_keys


class Anchored(NamedTuple):
    """A corpus as the model reads it, with the reasons that the user named.

    Attributes:
        vectors: Those of `words` from the corpus; `pretrained` are the encoder's.
    """

    words: tuple[str, ...]
    text: Text
    places: Places
    vectors: Vectors
    pretrained: Vectors | None
    labels: Mapping[str, Sequence[int]]
    causes: Causes
    notes: list[str]


def anchor(
    corpus: Corpus,
    keywords: Mapping[str, Sequence[str]],
    labels: Mapping[str, Sequence[int]],
    encoder: Encoder | None,
    *,
    keeps_ids: bool,
) -> Anchored:
    """`keywords` are the lemmas that each reason's keywords caught. `keeps_ids` keeps every lemma."""
    found = {reason: lemmas for reason, lemmas in keywords.items() if lemmas}
    words = corpus.lemmas if keeps_ids else choose_words(corpus, found)
    text = encode(corpus, words, found, {}, 1)
    places, vectors = Places.of(corpus, text), corpus_vectors(text)
    pretrained = None if encoder is None else encoded_vectors(load_encoder(encoder), words)
    causes, notes = _name_causes(
        corpus, places, vectors if pretrained is None else pretrained, keywords, labels
    )
    if examples := {subject: labels[subject] for subject in causes.subjects if labels.get(subject)}:
        text = encode(corpus, words, {name: keywords.get(name, []) for name in causes.subjects}, examples, 1)
    return Anchored(words, text, places, vectors, pretrained, labels, causes, notes)


def label_of_each(corpus: Corpus, labels: Mapping[str, Sequence[int]]) -> list[str]:
    """Each modification's label, or nothing."""
    owners = {index: reason for reason, indices in labels.items() for index in indices}
    return [owners.get(index, "") for index in range(corpus.num_modifications)]


def resolve_labels(corpus: Corpus, labels: Labels | str | os.PathLike[str] | None) -> dict[str, list[int]]:
    """For each reason, indices into `corpus.modifications`, from indices, keys or a table."""
    if isinstance(labels, str | os.PathLike):
        labels = read_labels(Path(labels), corpus)
    keys: dict[str, int] = {}
    owners: dict[int, str] = {}
    for reason, given in (labels or {}).items():
        if not reason.strip():
            raise InputError("A reason needs a name.")
        for item in [given] if isinstance(given, str) else given:
            if isinstance(item, str):
                keys = keys or {key: index for index, key in enumerate(modification_keys(corpus))}
                if item not in keys:
                    raise InputError(f'"{reason}" labels the key {item}, which no modification has.')
            index = keys[item] if isinstance(item, str) else as_index(item)
            if not 0 <= index < corpus.num_modifications:
                raise InputError(
                    f'"{reason}" labels modification {index} of only {corpus.num_modifications:,}.'
                )
            if owners.setdefault(index, reason) != reason:
                raise InputError(f'Modification {index} is labelled both "{owners[index]}" and "{reason}".')
    return {reason: [index for index, owner in owners.items() if owner == reason] for reason in labels or {}}


def _name_causes(
    corpus: Corpus,
    places: Places,
    vectors: Vectors,
    keywords: Mapping[str, Sequence[str]],
    labels: Mapping[str, Sequence[int]],
) -> tuple[Causes, list[str]]:
    """The causes, and notes on them."""
    causes = Causes(tuple(reason for reason in {**keywords, **labels} if reason != NO_REASON), [], [])
    notes = []
    for reason in causes.reasons:
        examples = labels.get(reason, ())
        of_form = sum(corpus.modifications[index].kind != "content" for index in examples)
        if keywords.get(reason):
            causes.subjects.append(reason)
            if 2 * of_form > len(examples):
                causes.manners.append(reason)
        elif not examples:
            notes.append(f'Nothing anchors the reason "{reason}", so no modification has it.')
        elif share_a_subject(corpus, places, vectors, examples):
            causes.subjects.append(reason)
            notes.append(
                f'The passages labelled "{reason}" are alike in their words, so it is taken as a subject.'
            )
        else:
            causes.manners.append(reason)
    if only_manners := [f'"{reason}"' for reason in causes.manners if reason not in causes.subjects]:
        notes.append(
            f"Taken as manners of changing, whatever the subject: {', '.join(only_manners)}. "
            "A keyword makes a reason a subject."
        )
    return causes, notes


def labelled_words(
    places: Places, labels: Mapping[str, Sequence[int]], subjects: Sequence[str], num_words: int
) -> tuple[np.ndarray, np.ndarray]:
    """How many changes hold each word among those with each subject's label, and among those with another."""
    counts = {reason: np.zeros(num_words) for reason in (*subjects, *labels)}
    for reason, indices in labels.items():
        for index in indices:
            counts[reason][places.words[places.start[index] : places.stop[index]]] += 1
    own = np.array([counts[subject] for subject in subjects]).reshape(-1, num_words)
    return own, sum(counts.values()) - own
