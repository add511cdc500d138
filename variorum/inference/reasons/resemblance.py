"""How much each token's surroundings resemble text that was modified elsewhere.

Short modifications follow the word itself and long ones follow the passage, so each has its own
logistic model. A token's features never use the flags, hands or marks of its own block of text.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from variorum.inference.reasons.encoding import running_text
from variorum.inference.reasons.windows import range_sums, window
from variorum.texts.corpus import Corpus
from variorum.texts.corpus.kinds import LONG

# Long documents are cut into blocks, so that one document alone can still be learnt from.
BLOCK_TOKENS = 2_500
RADII = (4, 40, 150)
WORD_PRIOR = 2.0
DOCUMENT_PRIOR = 2.0
YEARS = 2.0
MAX_TRAINING_TOKENS = 40_000
# Features take some 200 bytes a token, so a larger corpus is learnt from one part and read in parts.
PART_TOKENS = 2_000_000

# An edition has few long modifications, so the weights of the standardised features are shrunk
# towards these. Columns: the word's odds; their mean in each window and in the paragraph; stop word;
# place in the document; the log lengths of the document and of the paragraph.
PRIOR_WEIGHTS = np.array(
    [
        [0.1, 0.0, 0.0, 0.0, 0.0, -0.1, 0.0, 0.0, 0.0],
        [0.0, 0.05, 0.25, 0.25, 0.3, 0.0, 0.15, -0.25, 0.15],
    ]
)
RIDGE = 100.0


class Resemblance(NamedTuple):
    """Where content modifications fall. Arrays of two rows hold short modifications, then long ones.

    Attributes:
        odds: For each of `lemmas`, the log of how often it was modified over how often it would
            have been at the rates of the blocks that it occurs in.
        rates: The share of modified tokens in each training document.
        authors: With `recipients` and `years`, those of the training documents.
        weights: Of the features, after a constant.
    """

    lemmas: np.ndarray
    odds: np.ndarray
    authors: np.ndarray
    recipients: np.ndarray
    years: np.ndarray
    rates: np.ndarray
    weights: np.ndarray

    def predict(self, corpus: Corpus) -> np.ndarray:
        """The chance that each token of new documents lies in a content modification."""
        chances = np.empty(corpus.num_tokens, np.float32)
        for tokens, part in _parts(corpus, np.arange(corpus.num_documents)):
            chances[tokens] = self._predict(part)
        return chances

    def _predict(self, corpus: Corpus) -> np.ndarray:
        tokens = np.flatnonzero(running_text(corpus))
        index = {lemma: number for number, lemma in enumerate(self.lemmas)}
        known = np.array([index.get(lemma, -1) for lemma in corpus.lemmas], int)[corpus.lemma[tokens]]
        chances = np.zeros(corpus.num_tokens, np.float32)
        for odds, rates, weights in zip(self.odds, self.rates, self.weights, strict=True):
            offset = _document_odds(
                corpus, (self.authors, self.recipients, self.years), rates, leave_out=False
            )
            features = _features(corpus, tokens, np.append(odds, 0)[known])
            _add_chances(chances, tokens, features, weights, offset[corpus.document[tokens]])
        return chances


def learn_resemblance(corpus: Corpus, rng: np.random.Generator) -> tuple[Resemblance, np.ndarray]:
    """The model, and its chance for each token of the corpus itself."""
    chances = np.empty(corpus.num_tokens, np.float32)
    parts = _parts(corpus, rng.spawn(1)[0].permutation(corpus.num_documents))
    tokens, part = next(parts)
    model, chances[tokens] = _learn(part, rng)
    for tokens, part in parts:
        chances[tokens] = model._predict(part)
    return model, chances


def _parts(corpus: Corpus, order: np.ndarray) -> Iterator[tuple[np.ndarray | slice, Corpus]]:
    """Whole documents, taken in `order`, about `PART_TOKENS` at a time: their tokens and their corpus."""
    if corpus.num_tokens <= PART_TOKENS:
        yield slice(None), corpus
        return
    sizes = np.diff(corpus.document_bounds)[order]
    order, sizes = order[sizes > 0], sizes[sizes > 0]
    number = (np.cumsum(sizes) - sizes) // PART_TOKENS
    for documents in np.split(order, np.flatnonzero(np.diff(number)) + 1):
        yield np.isin(corpus.document, documents), corpus.select(documents)


def _learn(corpus: Corpus, rng: np.random.Generator) -> tuple[Resemblance, np.ndarray]:
    tokens = np.flatnonzero(running_text(corpus))
    document, lemma = corpus.document[tokens], corpus.lemma[tokens]
    sizes = np.bincount(document, minlength=corpus.num_documents)
    # With few documents, blocks shrink until there are enough to leave one out.
    num_blocks = np.maximum(sizes // min(BLOCK_TOKENS, len(tokens) // 20 + 1), 1)
    block = (np.cumsum(num_blocks) - num_blocks)[document] + (_place(document) * num_blocks[document]).astype(
        int
    )
    pair = np.unique(block * len(corpus.lemmas) + lemma, return_inverse=True)[1]
    # Neither a very long document nor a word repeated in one block should speak for the whole corpus.
    weight = np.minimum(1, BLOCK_TOKENS / sizes[document])
    share = weight / np.sqrt(np.bincount(pair)[pair])
    lengths = np.array([change.stop - change.start for change in corpus.modifications] + [0])
    length = (lengths[corpus.modification] * corpus.touched_by("content"))[tokens]

    described, chances, learnt = _describe(corpus), np.zeros(corpus.num_tokens, np.float32), []
    for flags, prior in zip(((length > 0) & (length < LONG), length >= LONG), PRIOR_WEIGHTS, strict=True):
        expected = (np.bincount(block, flags) / np.maximum(np.bincount(block), 1))[block]
        totals, others = [], []
        for values in (share * flags, share * expected):
            totals.append(np.bincount(lemma, values, len(corpus.lemmas)) + WORD_PRIOR)
            others.append(totals[-1][lemma] - np.bincount(pair, values)[pair])
        features = _features(corpus, tokens, np.log(others[0] / others[1]))
        rates = np.bincount(document, flags, corpus.num_documents) / np.maximum(sizes, 1)
        offset = _document_odds(corpus, described, rates, leave_out=True)[document]

        kept = np.minimum(1, MAX_TRAINING_TOKENS / 2 / np.maximum(np.bincount(flags, minlength=2), 1))[
            flags * 1
        ]
        sample = np.flatnonzero(rng.random(len(tokens)) < kept)
        # The tokens of one modification are one piece of evidence.
        evidence = (weight / kept)[sample] / (length[flags].mean() if flags.any() else 1)
        weights = _logistic(
            features[:, sample].T.astype(float), offset[sample], flags[sample], evidence, prior
        )
        _add_chances(chances, tokens, features, weights, offset)
        learnt.append((np.log(totals[0] / totals[1]), rates, weights))
    odds, rates, weights = map(np.array, zip(*learnt, strict=True))
    return Resemblance(np.array(corpus.lemmas, object), odds, *described, rates, weights), chances


def _describe(corpus: Corpus) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    documents = corpus.documents
    return (
        np.array([document.author for document in documents], object),
        np.array([document.recipient for document in documents], object),
        np.array([_first_year(document.date) for document in documents]),
    )


def _first_year(date: str) -> float:
    year = date.removeprefix("../")[:4]
    return float(year) if year.isdecimal() else 0


def _document_odds(
    corpus: Corpus, known: tuple[np.ndarray, ...], rates: np.ndarray, *, leave_out: bool
) -> np.ndarray:
    """Log odds from the `known` documents of the same author, then correspondence, then years."""
    authors, recipients, years = known
    groups: dict[tuple[str, str, float], list[int]] = {}
    for document, key in enumerate(zip(*_describe(corpus), strict=True)):
        if key[0]:
            groups.setdefault(key, []).append(document)
    estimate = np.full(corpus.num_documents, rates.mean())
    for (author, recipient, year), members in groups.items():
        by_author = authors == author
        by_pair = by_author & (recipients == recipient)
        own = rates[members] if leave_out else 0
        for weights in (by_author, by_pair, by_pair * np.exp(-np.abs(years - year) / YEARS)):
            total = weights @ rates - own + DOCUMENT_PRIOR * estimate[members]
            estimate[members] = total / (weights.sum() - leave_out + DOCUMENT_PRIOR)
    return logit((0.9 * estimate + 0.1 * rates.mean()).clip(1e-6, 1 - 1e-6))


def _place(document: np.ndarray) -> np.ndarray:
    """From 0 to 1, how far into its document each token is."""
    sizes = np.bincount(document)
    return (np.arange(len(document)) - (np.cumsum(sizes) - sizes)[document] + 0.5) / sizes[document]


def _features(corpus: Corpus, tokens: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """Of shape (feature, token), in the order of `PRIOR_WEIGHTS`."""
    document, paragraph = corpus.document[tokens], corpus.paragraph[tokens]
    features = np.empty((PRIOR_WEIGHTS.shape[1], len(tokens)), np.float32)
    features[0] = odds
    for row, radius in zip(features[1:], RADII, strict=False):
        start, stop = window(document, radius, np.arange(len(tokens)))
        row[:] = range_sums(odds, start, stop) / (stop - start + 0.3 * radius)
    paragraph_sizes = np.bincount(paragraph)
    features[-5] = (np.bincount(paragraph, odds) / (paragraph_sizes + 30))[paragraph]
    features[-4], features[-3] = corpus.stop_word[tokens], _place(document)
    features[-2] = np.log(np.minimum(np.bincount(document)[document], BLOCK_TOKENS))
    features[-1] = np.log(np.minimum(paragraph_sizes[paragraph], 100))
    return features


def _logistic(
    features: np.ndarray, offset: np.ndarray, flags: np.ndarray, evidence: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """Ridge logistic regression by Newton's method."""
    mean = np.average(features, 0, evidence)
    spread = np.sqrt(np.average((features - mean) ** 2, 0, evidence))
    spread[spread < 1e-5] = np.inf
    design = np.column_stack([np.ones(len(flags)), (features - mean) / spread])
    penalty, centre = np.diag([1.0] + [RIDGE] * len(mean)), np.append(0, prior)
    weights = centre.copy()
    for _ in range(8):
        chance = expit(design @ weights + offset)
        hessian = (design.T * (evidence * chance * (1 - chance))) @ design + penalty
        move = np.linalg.solve(
            hessian, design.T @ (evidence * (chance - flags)) + penalty @ (weights - centre)
        )
        weights -= move / max(1, np.abs(move).max())
    return np.append(weights[0] - weights[1:] @ (mean / spread), weights[1:] / spread)


def _add_chances(
    chances: np.ndarray, tokens: np.ndarray, features: np.ndarray, weights: np.ndarray, offset: np.ndarray
) -> None:
    chances[tokens] += (1 - chances[tokens]) * expit(
        weights[0] + weights[1:].astype(np.float32) @ features + offset
    )
