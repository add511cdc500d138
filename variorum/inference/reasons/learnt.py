"""What a fit has learnt, and how it reads a corpus with that."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from variorum.inference.reasons import findings
from variorum.inference.reasons.encoding import encode
from variorum.inference.reasons.engines import fast_processes, read_runs
from variorum.inference.reasons.findings import Causes, Findings
from variorum.inference.reasons.laplace import Sites
from variorum.inference.reasons.manners import Manners
from variorum.inference.reasons.places import Layout, Places, lay_out
from variorum.inference.reasons.subjects import Run
from variorum.models.reasons.changes import EXTENTS, Changes
from variorum.models.reasons.model import ReasonModel
from variorum.models.reasons.process import Process
from variorum.texts.corpus import Corpus

NUM_DRAWS = 64


class Learnt(NamedTuple):
    """All that reading new documents needs.

    Attributes:
        loadings: Of shape (restart, topic, subject). With `tendency` and `base_rate`, as in `Changes`.
        usual_shares: Each manner's share of the edits of each extent.
        draws: Of the latents of the process.
    """

    model: ReasonModel
    causes: Causes
    words: tuple[str, ...]
    layout: Layout
    manners: Manners
    runs: list[Run]
    draws: list[Sites]
    anchors: np.ndarray
    loadings: np.ndarray
    tendency: np.ndarray | None
    base_rate: np.ndarray
    usual_shares: np.ndarray

    def with_causes(self, changes: Changes, traits: sparse.csr_array, labels: Sequence[str]) -> Changes:
        """`changes` with this fit's subjects and manners. `labels` has each change's, or nothing."""
        num_subjects = len(self.causes.subjects)
        lift = self.manners.shares(traits) / self.usual_shares[changes.extent]
        lift = np.pad(lift, ((0, 0), (num_subjects, 0)), constant_values=1).astype(np.float32)
        allowed = np.array(labels, object)[:, None] == np.array(self.causes.names, object)
        allowed[changes.extent == 0, :num_subjects] = False
        allowed[~allowed.any(1)] = True
        return replace(
            changes, lift=lift, allowed=allowed,
            base_rate=self.base_rate, loadings=self.loadings[0], tendency=self.tendency,
        )  # fmt: skip

    def _shakes(self, changes: Changes, traits: sparse.csr_array) -> Iterator[Any]:
        """What multiplies the lift when the examples get random weights, as in the Bayesian bootstrap."""
        rng, shares = np.random.default_rng(0), self.manners.shares(traits) + 1e-12
        while True:
            ratio = (self.manners.shares(traits, rng) + 1e-12) / shares
            yield np.pad(ratio, ((0, 0), (changes.num_subjects, 0)), constant_values=1)

    def find(
        self,
        corpus: Corpus,
        places: Places,
        changes: Changes,
        traits: sparse.csr_array,
        processes: Iterable[Process],
        labels: Sequence[str] | None,
    ) -> Findings:
        """`labels` is None for new documents, whose own changes then say nothing of their rates."""
        shakes = self._shakes(changes, traits) if self.causes.manners else repeat(1)
        lengths = self.layout.mean_lengths if self.model.has_events else np.ones(len(EXTENTS))
        averages = findings.average(
            changes, self.causes, processes, shakes, lengths, knows_zeal=labels is not None
        )
        chances = findings.token_chances(corpus, places, changes, averages.coverage)
        return Findings(
            findings.modification_table(
                corpus, self.causes, averages, labels or [""] * corpus.num_modifications
            ),
            findings.suggestion_table(corpus, places, changes, self.causes, averages.coverage, chances),
            chances,
        )

    def read(self, corpus: Corpus) -> Findings:
        """The findings in new documents. Words are matched by their lemmas."""
        anchors = {
            subject: [self.words[word] for word in np.flatnonzero(row)]
            for subject, row in zip(self.causes.subjects, self.anchors, strict=False)
        }
        text = replace(encode(corpus, self.words, anchors, {}, self.loadings.shape[1]), anchors=self.anchors)
        model = replace(
            self.model, fixed={site: v for site, v in self.model.fixed.items() if site != "theta"}
        )
        places, traits = Places.of(corpus, text), self.manners.describe(corpus)
        changes = self.with_causes(
            lay_out(corpus, text, places, self.layout)[0], traits, [""] * len(places.start)
        )
        # Who changed a document is known only from its changes, which a prediction must not see.
        changes = replace(
            changes, hand_shares=np.broadcast_to(self.layout.hand_shares, changes.hand_shares.shape)
        )
        sources = read_runs(model, text, changes, self.runs, self.loadings)
        return self.find(corpus, places, changes, traits, fast_processes(changes, sources, self.draws), None)
