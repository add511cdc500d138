"""Word vectors, from the corpus itself or from a pretrained encoder, and what they say of a subject."""

import os
from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Float
from scipy import sparse
from scipy.special import expit

from variorum.errors import InputError
from variorum.inference.reasons.seeding import leading_directions, unit
from variorum.inference.reasons.windows import range_matrix
from variorum.models.reasons.text import Text

type Vectors = Float[np.ndarray, "word dimension"]
type Encoder = str | os.PathLike[str] | Callable[[list[str]], np.ndarray]

WINDOW = 20
CONTEXT_WINDOW = 60
MAX_WINDOWS = 50_000
DIMENSIONS = (8, 50)
# A word's tendency is a half when it is this many standard deviations closer than the average word.
# Words that merely occur near the keywords must be closer than those that an encoder knows to be related.
HALF_TENDENCY = 4.3
HALF_TENDENCY_PRETRAINED = 3.5
# The vector of a word that is seen this often is half trusted.
HALF_TRUSTED = 3.0
KEYWORD_LABELS = 2.0
"""How many labels a word's tendency is worth, before any are given."""


def corpus_vectors(text: Text, window: int = WINDOW) -> Vectors:
    """Latent semantic analysis of short windows: words are close if they occur among the same words."""
    words = text.words[text.present]
    num_windows = -(-len(words) // window)
    starts = window * np.arange(0, num_windows, -(-num_windows // MAX_WINDOWS))
    windows = range_matrix(starts, np.minimum(starts + window, len(words)), len(words)).tocoo()
    # The search takes time for each window, so those left out get no column. Short indices are faster.
    cells = words[windows.col], windows.row.astype(np.int32)
    occurs = sparse.csr_array((windows.data, cells), (text.num_words, len(starts)))
    occurs.data[:] = 1
    weighted = sparse.diags_array((occurs.sum(1) + 10) ** -0.5) @ occurs
    rank = int(np.clip(np.sqrt(len(words)) / 6, *DIMENSIONS))
    directions, strengths = leading_directions(weighted, rank, np.random.default_rng(0), tolerance=1e-3)
    return unit(directions * np.sqrt(strengths)).astype(np.float32)


def context_vectors(text: Text) -> Vectors:
    """Vectors whose sum over a passage points to what sets it apart. Rarer words say more."""
    vectors = corpus_vectors(text, CONTEXT_WINDOW)
    frequency = np.bincount(text.words[text.present], minlength=text.num_words)
    weights = (frequency + 10) ** -0.5
    return ((vectors - np.average(vectors, 0, frequency * weights)) * weights[:, None]).astype(np.float32)


def load_encoder(encoder: Encoder) -> Callable[[list[str]], np.ndarray]:
    """A function from texts to vectors. A name that is no folder is looked up on the Hugging Face hub."""
    if callable(encoder):
        return encoder
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise InputError('An encoder needs the extra "encoder": pip install "variorum[encoder]".') from None
    try:
        model = SentenceTransformer(os.fspath(encoder), trust_remote_code=False)
    except Exception as error:  # The hub's client and the loaders share no class of error.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"The encoder {encoder} could not be loaded. Give a folder that holds a sentence-transformers "
            f"model, or its name on the Hugging Face hub. ({cause})"
        ) from None
    return lambda texts: model.encode(texts, batch_size=256, show_progress_bar=False)


def encoder_name(encoder: Encoder) -> str:
    """For the record of a run, which holds no paths."""
    return "a function" if callable(encoder) else os.path.basename(os.path.normpath(encoder))


def encoded_vectors(encode: Callable[[list[str]], np.ndarray], words: Sequence[str]) -> Vectors:
    vectors = np.asarray(encode(list(words)), np.float32)
    if vectors.ndim != 2 or len(vectors) != len(words) or not np.isfinite(vectors).all():
        raise InputError("An encoder must return one row of finite numbers for each text.")
    vectors = unit(vectors)
    return unit(vectors - vectors.mean(0))


def tendencies(
    text: Text, vectors: Vectors, own: np.ndarray, others: np.ndarray, *, pretrained: bool
) -> Float[np.ndarray, "subject word"]:
    """From 0 to 1, how far each word points to each subject: the paper's lambda, set by the anchors.

    Args:
        own: Of shape (subject, word): how many changes that are labelled with the subject hold the word.
        others: The same for changes with any other label.
    """
    frequency = np.bincount(text.words[text.present], minlength=text.num_words)
    centred = vectors - vectors.mean(0)
    # A labelled passage says most by its rarer words.
    examples = (own / np.sqrt(frequency + 10)) @ centred
    closeness = (unit(np.sqrt(text.anchors) @ centred) + unit(examples)) @ centred.T
    scores = closeness / (closeness.std(1, keepdims=True) + 1e-9)
    prior = expit(2 * (scores - (HALF_TENDENCY_PRETRAINED if pretrained else HALF_TENDENCY)))
    if not pretrained:
        prior *= frequency / (frequency + HALF_TRUSTED)
    prior[text.anchors > 0] = 1
    return ((KEYWORD_LABELS * prior + own * prior**0.5) / (KEYWORD_LABELS + own + others)).astype(np.float32)
