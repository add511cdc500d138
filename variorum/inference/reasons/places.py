"""Where a corpus's modifications lie among the tokens that the model reads, and what surrounds each place."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from variorum.inference.reasons.seeding import unit
from variorum.inference.reasons.vectors import Vectors
from variorum.inference.reasons.windows import range_sums, ranks_within, window
from variorum.models.reasons.arrays import add_up
from variorum.models.reasons.changes import EXTENTS, Changes
from variorum.models.reasons.text import Text
from variorum.texts.corpus import Corpus, Document, Modification
from variorum.texts.corpus.kinds import LONG

PASSAGE_WORDS = 40
STRETCH_TOKENS = 8
MAX_STRETCHES = 40_000
NEIGHBOURS = 2
MAX_GROUPS = 200
MAX_HANDS = 12
MIN_CHANGES_OF_A_HAND = 10
PERIOD_YEARS = 4
LENGTH_QUANTILES = (1 / 6, 3 / 6, 5 / 6)

# The prior's standard deviation of each feature's effect on the log rate.
LAYOUT_SPREAD = 0.4
CONTEXT_SPREAD = 0.9
GROUP_SPREAD = {"author": 0.7, "recipient": 0.7, "correspondence": 0.7, "period": 0.4}


class Places(NamedTuple):
    """The tokens that the model reads, in reading order, and the modifications among them.

    Attributes:
        tokens: Each one's index in the corpus.
        start: With `stop`, each modification's range of them. One that touches none takes the nearest.
    """

    tokens: np.ndarray
    words: np.ndarray
    documents: np.ndarray
    start: np.ndarray
    stop: np.ndarray

    @classmethod
    def of(cls, corpus: Corpus, text: Text) -> Self:
        tokens = text.tokens[text.present]
        documents = corpus.document[tokens]
        spans = np.array([change[:3] for change in corpus.modifications], int).reshape(-1, 3)
        start, stop = np.searchsorted(tokens, spans[:, 1:]).T
        start = np.where(start < stop, start, nearest(documents, start, spans[:, 0]))
        return cls(tokens, text.words[text.present], documents, start, np.maximum(stop, start + 1))


def nearest(documents: np.ndarray, following: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The token before each of `following`, unless that one is in another document than `own`."""
    before = np.maximum(following - 1, 0)
    return np.where(documents[before] == own, before, np.minimum(following, len(documents) - 1))


class Layout(NamedTuple):
    """How surroundings become features, so that new documents get the same ones.

    Attributes:
        centres: With `scales`, what standardises the features of stretches, and then those of documents.
        groups: The authors, recipients, correspondences and periods that have an effect of their own.
        hands: Likewise. All others count as one more hand.
        hand_shares: How many of the changes each hand made, as shares.
        mean_lengths: With `typical_lengths`, how many tokens a change of each extent covers.
    """

    vectors: Vectors
    centres: np.ndarray
    scales: np.ndarray
    groups: np.ndarray
    hands: np.ndarray
    hand_shares: np.ndarray
    mean_lengths: np.ndarray
    typical_lengths: np.ndarray


def extent_of(change: Modification) -> int:
    words = change.stop - change.start
    return 0 if change.kind != "content" else 1 + (words >= LONG) + (words >= PASSAGE_WORDS)


def hand_of(change: Modification) -> str:
    return change.hand or change.stage


def lay_out(corpus: Corpus, text: Text, places: Places, known: Layout | Vectors) -> tuple[Changes, Layout]:
    """The changes as yet without subjects or manners, and a new layout if only vectors are `known`."""
    stretch = _stretches(corpus, places)
    sizes = np.bincount(stretch)
    first = np.cumsum(sizes) - sizes
    extent = np.array([extent_of(change) for change in corpus.modifications], np.int32)
    length = (places.stop - places.start).astype(np.int32)
    blocks = _surroundings(
        corpus, places, stretch, first, known.vectors if isinstance(known, Layout) else known
    )
    layout = known if isinstance(known, Layout) else _learn_layout(corpus, known, blocks, extent, length)
    split = sum(block.shape[1] for block in blocks[:-1])
    features = (np.hstack(blocks[:-1]) - layout.centres[:split]) * layout.scales[:split]
    of_documents = (blocks[-1] - layout.centres[split:]) * layout.scales[split:]

    number = {name: index for index, name in enumerate(layout.hands)}
    hand = np.array([number.get(hand_of(change), len(number)) for change in corpus.modifications], np.int32)
    document = places.documents[places.start]
    # A document with no changes has the corpus's hands.
    by_hand = _tally(document, hand, (corpus.num_documents, len(number) + 1)) + 1e-3 * layout.hand_shares
    counts = _tally(document, extent, (corpus.num_documents, len(EXTENTS)))
    changes = Changes(
        positions=np.flatnonzero(text.present).astype(np.int32),
        stretch=stretch,
        stretch_document=places.documents[first],
        sizes=sizes.astype(np.float32),
        bounds=np.searchsorted(places.documents, np.arange(corpus.num_documents + 1)).astype(np.int32),
        probes=np.flatnonzero(ranks_within(sizes) % max(sizes.max() // STRETCH_TOKENS, 1) == 0).astype(
            np.int32
        ),
        features=features.astype(np.float32),
        document_features=np.hstack([of_documents, _memberships(corpus, layout.groups)], dtype=np.float32),
        extent=extent,
        start=places.start.astype(np.int32),
        length=length,
        typical_lengths=layout.typical_lengths,
        hand=hand,
        hand_shares=by_hand / by_hand.sum(1, keepdims=True),
        counts=counts,
        lift=np.ones((len(extent), 1), np.float32),
        allowed=np.ones((len(extent), 1), bool),
        base_rate=(counts.sum(0, keepdims=True) + 0.01) / len(stretch),
        loadings=np.zeros((text.num_topics, 0), np.float32),
        tendency=None,
    )
    return changes, layout


def _tally(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return sparse.coo_array((np.ones(len(rows), np.float32), (rows, columns)), shape).toarray()


def _stretches(corpus: Corpus, places: Places) -> np.ndarray:
    """Each token's stretch. Stretches grow in a large corpus, and then run across paragraphs."""
    size = max(STRETCH_TOKENS, len(places.tokens) // MAX_STRETCHES)
    units = corpus.paragraph[places.tokens] if size == STRETCH_TOKENS else places.documents
    sizes = np.diff(np.flatnonzero(np.diff(units, prepend=-1, append=-1)))
    counts = -(-sizes // size)
    lengths = (np.repeat(sizes, counts) + ranks_within(counts)) // np.repeat(counts, counts)
    return np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)


def _surroundings(
    corpus: Corpus, places: Places, stretch: np.ndarray, first: np.ndarray, vectors: Vectors
) -> list[np.ndarray]:
    """Blocks of features of the stretches, and last one of the documents."""
    sizes, document = np.diff(first, append=len(stretch)), places.documents[first]
    bounds = np.append(first, len(stretch))
    bags = sparse.csr_array(
        (np.ones(len(stretch), np.float32), places.words, bounds), (len(first), len(vectors))
    )
    sums = bags @ vectors
    paragraph = corpus.paragraph[places.tokens[first]]
    place = first + sizes / 2 - np.searchsorted(places.documents, document)
    place /= np.bincount(places.documents)[document]
    paragraph_words = np.bincount(corpus.paragraph)[paragraph]
    paragraph = np.unique(paragraph, return_inverse=True)[1]
    return [
        place[:, None],
        np.exp(-paragraph_words / 25)[:, None],
        unit(range_sums(sums, *window(document, NEIGHBOURS))),
        unit(add_up(sums, paragraph, paragraph[-1] + 1))[paragraph],
        unit(add_up(sums, document, corpus.num_documents)),
    ]


def _learn_layout(
    corpus: Corpus, vectors: Vectors, blocks: Sequence[np.ndarray], extent: np.ndarray, length: np.ndarray
) -> Layout:
    scales = []
    for block in blocks:
        spread, variance = LAYOUT_SPREAD if block.shape[1] == 1 else CONTEXT_SPREAD, block.var(0).sum()
        scales.append(np.full(block.shape[1], spread / np.sqrt(variance) if variance > 1e-5 else 0))
    # A writer of one long document needs an effect too, or its words would have to explain its rate.
    groups: Counter[str] = Counter()
    for document, size in zip(corpus.documents, np.diff(corpus.document_bounds).tolist(), strict=True):
        groups.update(dict.fromkeys(_groups(document), size))
    hands = Counter(map(hand_of, corpus.modifications)).most_common(MAX_HANDS)
    named = {name: count for name, count in hands if count >= MIN_CHANGES_OF_A_HAND and len(hands) > 1}
    made = np.array([*named.values(), corpus.num_modifications - sum(named.values()) + 0.1], np.float32)
    lengths = [length[extent == own] if own in extent else np.ones(1) for own in range(len(EXTENTS))]
    shared = [name for name, size in groups.most_common(MAX_GROUPS) if size < corpus.num_tokens]
    typical = [np.quantile(own, LENGTH_QUANTILES, method="inverted_cdf") for own in lengths[1:]]
    return Layout(
        vectors=vectors,
        centres=np.concatenate([block.mean(0) for block in blocks]),
        scales=np.concatenate(scales),
        groups=np.array(shared, object),
        hands=np.array(list(named), object),
        hand_shares=made / made.sum(),
        mean_lengths=np.array([own.mean() for own in lengths]),
        typical_lengths=np.array(typical, np.int32),
    )


def _groups(document: Document) -> list[str]:
    """Periods come in two overlapping series, so that neighbouring years always share one."""
    if not document.author:
        return []
    pair = f"{document.author} to {document.recipient}"
    groups = [f"author: {document.author}", f"recipient: {document.recipient}", f"correspondence: {pair}"]
    if (year := document.date.removeprefix("../")[:4]).isdecimal():
        starts = (int(year) - (int(year) + shift) % PERIOD_YEARS for shift in (0, PERIOD_YEARS // 2))
        groups += [f"period: {pair} from {start}" for start in starts]
    return groups


def _memberships(corpus: Corpus, groups: np.ndarray) -> np.ndarray:
    column = {name: index for index, name in enumerate(groups)}
    features = np.zeros((corpus.num_documents, len(groups)), np.float32)
    for row, document in zip(features, corpus.documents, strict=True):
        for name in column.keys() & _groups(document):
            row[column[name]] = GROUP_SPREAD[name.partition(":")[0]]
    return features
