"""Corpora with planted reasons: words from the reason model, and deletions in runs."""

from typing import NamedTuple

import jax
import numpy as np

from variorum.models.reasons.model import ReasonModel
from variorum.models.reasons.text import Text
from variorum.texts.corpus import Corpus
from variorum.texts.corpus.keys import NO_REASON

THEMES = {
    "sickness": "fever doctor cough pain medicine bed weak recover illness nurse ache cure",
    "money": "debt pay salary loan price bank fee owe purse rent coin bill",
    "politics": "king minister war censor treaty army law revolt throne decree vote spy",
    "travel": "coach road inn journey bridge horse luggage border mile ferry map guide",
    "theatre": "stage actor play applause tragedy scene ticket curtain comedy role opera rehearse",
    "garden": "rose tree seed hedge spring blossom pond shade orchard soil prune lawn",
    "books": "print chapter publisher proof volume preface verse review page edition ink shelf",
    "weather": "rain snow wind frost cloud storm sun fog thunder thaw hail mild",
}
COMMON_WORDS = "letter friend day time think write hope know dear week good tell little come send word"
PLANTED_RATE, OTHER_RATE = 0.05, 0.003
CONTINUATION = 0.85


class SimulatedCorpus(NamedTuple):
    """A corpus, one keyword for each planted reason, and each modification's true reason or "none"."""

    corpus: Corpus
    keywords: dict[str, list[str]]
    reasons: list[str]


def simulate_corpus(
    num_documents: int = 40, document_length: int = 250, *, num_reasons: int = 2, seed: int = 0
) -> SimulatedCorpus:
    """Letters on eight themes, of which the first `num_reasons` are deleted far more often than the rest."""
    rng = np.random.default_rng(seed)
    names, common = list(THEMES), COMMON_WORDS.split()
    lemmas = [word for words in THEMES.values() for word in words.split()]
    own = np.kron(np.eye(len(names)), rng.dirichlet(np.full(len(lemmas) // len(names), 10.0)))
    latents = {
        "theta": rng.dirichlet(np.full(len(names), 0.7), num_documents),
        "beta": np.hstack([0.6 * own, np.full((len(names), len(common)), 0.4 / len(common))]),
        "persistence": 0.97,
        "focus": 0.95,
    }
    documents = np.repeat(np.arange(num_documents), document_length)
    blank = Text.from_tokens(
        np.zeros_like(documents), documents, num_topics=len(names), num_words=len(lemmas + common)
    )
    text, topics = jax.device_get(jax.jit(ReasonModel().generate)(jax.random.key(seed), blank, latents))
    topics = topics[text.present]
    chances = rng.random((num_documents, document_length))
    deleted = chances < np.where(topics < num_reasons, PLANTED_RATE, OTHER_RATE).reshape(chances.shape)
    for place in range(1, document_length):
        inside = deleted[:, place - 1]
        deleted[inside, place] = chances[inside, place] < CONTINUATION
    corpus = Corpus.from_arrays(text.words[text.present], documents, deleted.ravel(), lemmas=lemmas + common)
    causes = [np.bincount(topics[change.start : change.stop]).argmax() for change in corpus.modifications]
    return SimulatedCorpus(
        corpus,
        {name: THEMES[name].split()[:1] for name in names[:num_reasons]},
        [names[cause] if cause < num_reasons else NO_REASON for cause in causes],
    )
