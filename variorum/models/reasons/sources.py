"""What a span of text is about, given the words and their topics. For NumPy's arrays or JAX's."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from variorum.models.reasons.arrays import add_up, array_module, row_sums
from variorum.models.reasons.changes import Changes
from variorum.models.reasons.topic_chain import TINY

# Even amid a subject's keywords, a change may have another cause.
LEAST_REST = 1e-3
MOST_CERTAIN = 0.95
WORD_PRIOR = 5.0
OWN_POWER = 3.0
FLOOR = 0.1
PURITY_POWER = 3.0


class Sources(NamedTuple):
    """What the text offers to each subject, and in the last column to all other causes.

    Attributes:
        stretches: Of shape (stretch, extent, source): summed over the spans that are centred in the stretch.
        changes: Of shape (change, source): at each change's own span.
    """

    stretches: Any
    changes: Any


def topic_sources(changes: Changes) -> Any:
    """The loadings with a last column for the topics of no subject, or for all if there is no such topic."""
    xp, free = array_module(changes.loadings), 1 - changes.loadings.sum(1, keepdims=True)
    return xp.concatenate([changes.loadings, xp.where(free.any(), free, 1)], axis=1)


def cue_reader(changes: Changes, word_counts: Any) -> Callable[[Any, Any], Any]:
    """A function that gives the chance that each token is a cue for each subject, of shape (token, subject).

    It takes the tokens' words, and P(the token's topic is the subject's | the words).
    An anchored topic is wider than its subject. So a word is a cue as far as it belongs to the topic and
    has the tendency. The topic alone makes a token a cue only as far as it is pure: made of such words.

    Args:
        word_counts: The expected number of tokens, of shape (word, topic).
    """
    if changes.tendency is None:
        return lambda words, in_topic: in_topic
    own, tendency = word_counts @ changes.loadings, changes.tendency.T
    belongs = own / (word_counts.sum(1, keepdims=True) + WORD_PRIOR * (1 - tendency) + TINY)
    telling = tendency * (FLOOR + (1 - FLOOR) * belongs) + (1 - tendency) * belongs ** (1 + OWN_POWER)
    purity = (telling * belongs * own).sum(0) / ((belongs * own).sum(0) + TINY)

    def chances(words: Any, in_topic: Any) -> Any:
        by_topic = purity**PURITY_POWER * in_topic
        by_word = array_module(telling, words).take(telling, words, axis=0)
        return by_topic + (1 - row_sums(by_topic))[:, None] * by_word

    return chances


class Spans(NamedTuple):
    """Running sums along the text, from which any span's sources follow.

    Attributes:
        any_cue: Whether one cue makes a span a subject's. Otherwise it is shared out as its tokens are.
        rates: Of shape (token, source): what multiplies the rates at a span's middle token; or None.
    """

    running: Any
    any_cue: bool
    rates: Any

    @classmethod
    def of(cls, changes: Changes, cues: Any, rates: Any = None) -> "Spans":
        xp = array_module(cues)
        hazard = -xp.log1p(-MOST_CERTAIN * xp.minimum(row_sums(cues)[:, None], 1))
        values = xp.pad(xp.concatenate([cues, hazard], axis=1), ((1, 0), (0, 0)))
        return cls(xp.cumsum(values, axis=0, dtype=float), changes.tendency is not None, rates)

    def sources(self, start: Any, stop: Any, middle: Any) -> Any:
        xp = array_module(self.running, start)
        sums = xp.maximum(xp.take(self.running, stop, axis=0) - xp.take(self.running, start, axis=0), 0)
        cues, hazard = sums[..., :-1], sums[..., -1:]
        if self.any_cue:
            about = -xp.expm1(-hazard) * cues / (row_sums(cues)[..., None] + 1e-9)
        else:
            about = cues / (stop - start)[..., None]
        rest = xp.maximum(1 - row_sums(about)[..., None], LEAST_REST)
        found = xp.concatenate([about, rest], axis=-1).astype(np.float32)
        return found if self.rates is None else found * self.rates[middle]


def span_around(changes: Changes, middle: Any, length: Any) -> tuple[Any, Any]:
    """The span of that length, cut short at the ends of its document."""
    xp, document = (
        array_module(middle, length, changes.stretch),
        changes.stretch_document[changes.stretch[middle]],
    )
    start = middle - length // 2
    return xp.maximum(start, changes.bounds[document]), xp.minimum(
        start + length, changes.bounds[document + 1]
    )


def gather_sources(changes: Changes, spans: Spans) -> Sources:
    """The sum over lengths is taken at `changes.typical_lengths`. A change of form has no subject."""
    xp, probes, count = array_module(spans.running), changes.probes, len(changes.stretch_document)
    stretch = changes.stretch[probes]
    weight = changes.sizes / add_up(np.ones(len(probes), np.float32), stretch, count)
    of_form = (np.arange(spans.running.shape[1]) == spans.running.shape[1] - 1).astype(np.float32)
    offered = [changes.sizes[:, None] * of_form]
    for lengths in changes.typical_lengths:
        total = sum(spans.sources(*span_around(changes, probes, length), probes) for length in lengths)
        offered.append(add_up(total, stretch, count) * weight[:, None] / len(lengths))
    own = spans.sources(changes.start, changes.start + changes.length, changes.middle)
    return Sources(xp.stack(offered, axis=1), xp.where(changes.extent[:, None] == 0, of_form, own))
