"""What the scripts share: simulated traditions of real prose, and a fit's claims set against the truth."""

from itertools import product
from pathlib import Path

import networkx as nx
import numpy as np

import variorum
from variorum.models.likelihood.network import dashed_edges_of, following
from variorum.models.trees.relations import clades
from variorum.models.trees.tree import parents_of

FLAWS = {"lost": 0.3, "hot_spots": 1.5, "scribe_spread": 0.7, "long_omissions": 0.5}
SURE = 0.9
_NUM_WORDS = 1000


def prose(data: Path, seed: int) -> str:
    """A stretch of a novel: in a repeated text no word is rare, and slips are too easy to see."""
    words = min((data / "editions" / "frankenstein").glob("*.txt")).read_text("utf-8").split()
    start = np.random.default_rng(seed).integers(len(words) - _NUM_WORDS)
    return " ".join(words[start : start + _NUM_WORDS])


def sure_families(fit: variorum.StemmaFit, truth: variorum.Stemma, ignored: str = "") -> list[bool]:
    """Whether each well-supported family is true, under some choice among the true exemplars."""
    judged = set(fit.collation.witnesses) & set(truth.witnesses) - {ignored}
    parents, names = parents_of(truth, truth.witnesses)
    dashed = dashed_edges_of(truth, parents, names)

    def split(members: set[str]) -> frozenset[frozenset[str]]:
        return frozenset({frozenset(members & judged), frozenset(judged - members)})

    true = {
        split({name for bit, name in enumerate(truth.witnesses) if clade >> bit & 1})
        for choice in product((False, True), repeat=len(dashed))
        for clade in clades(following(parents, dashed, choice), len(truth.witnesses))
    }
    claimed = {split(set(members)) for members in fit.families(SURE)["witnesses"]}
    return [family in true for family in claimed if min(map(len, family)) > 1]


def ancestors(stemma: variorum.Stemma, among: tuple[str, ...]) -> set[str]:
    """The witnesses that stand between two others, and so are ancestors wherever the root is."""
    tree, between = nx.Graph(stemma.named_edges), set()
    for witness in among:
        parts = nx.connected_components(nx.restricted_view(tree, [witness], []))
        if sum(not part.isdisjoint(among) for part in parts) > 1:
            between.add(witness)
    return between


def sure_ancestors(fit: variorum.StemmaFit) -> set[str]:
    lines = fit.exemplars()
    return set(lines["exemplar"][lines["probability"] >= SURE]) & ancestors(
        fit.stemma, fit.collation.witnesses
    )


def mixed(stemma: variorum.Stemma) -> set[str]:
    return {stemma.names[copy] for copy in stemma.contamination[:, 1]}


def share_of(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)}"
