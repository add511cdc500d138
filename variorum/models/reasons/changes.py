"""A corpus's modifications as the reason model sees them: where each lies, and what it does."""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

EXTENTS = ("form", "word", "sentence", "passage")
"""A change that leaves the content as it was, and changes of content of growing length."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Changes:
    """The modifications of a `Text`, and what is known of their surroundings. Tokens are in reading order.

    A *cause* is a subject or a manner: first the subjects, then the manners, and last no reason.
    A *stretch* is a few neighbouring tokens, which share their surroundings.

    Attributes:
        positions: Each token's index in the flattened rows of the text.
        stretch: Each token's stretch.
        stretch_document: With `sizes`, each stretch's document and number of tokens.
        bounds: Where each document's tokens start, and where the last one's stop.
        probes: The tokens at which a stretch is read: all, unless the corpus is large.
        features: Of shape (stretch, feature), scaled so that a slope of 1 is plausible.
        document_features: The same, of shape (document, feature).
        extent: Each change's index into `EXTENTS`.
        start: With `length`, the tokens that each change covers. One that touches none covers the nearest.
        typical_lengths: A few that stand for the lengths of each extent of content.
        hand: Each change's hand.
        hand_shares: Of shape (document, hand): who makes each document's changes.
        counts: The number of changes, of shape (document, extent).
        lift: p(edit | cause, extent) over p(edit | extent), of shape (change, cause).
        allowed: Of shape (change, cause): False where a label rules the cause out.
        base_rate: Of shape (cause, extent): the centre of the prior on the rates.
        loadings: Of shape (topic, subject): 1 where the topic is the subject's.
        tendency: Of shape (subject, word), from 0 to 1: how far a word points to the subject.
            None where a subject is just its topics.
    """

    positions: Any
    stretch: Any
    stretch_document: Any
    sizes: Any
    bounds: Any
    probes: Any
    features: Any
    document_features: Any
    extent: Any
    start: Any
    length: Any
    typical_lengths: Any
    hand: Any
    hand_shares: Any
    counts: Any
    lift: Any
    allowed: Any
    base_rate: Any
    loadings: Any
    tendency: Any

    @property
    def num_subjects(self) -> int:
        return self.loadings.shape[1]

    @property
    def num_causes(self) -> int:
        return len(self.base_rate)

    @property
    def num_features(self) -> int:
        return self.features.shape[1] + self.document_features.shape[1]

    @property
    def content_rate(self) -> Any:
        """How many changes of content there are for each token."""
        return self.base_rate[self.num_subjects :, 1:].sum()

    @property
    def middle(self) -> Any:
        return self.start + self.length // 2

    @property
    def cause_source(self) -> Any:
        """Each cause's column of the sources. The manners and no reason share the last."""
        return np.minimum(np.arange(self.num_causes), self.num_subjects)
