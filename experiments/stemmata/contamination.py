"""How often mixed witnesses are found in simulated traditions with habits and lacunae, and at what cost.

A mixed witness takes 40% of its text from a random older manuscript.
"""

import time
from argparse import ArgumentParser
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from judging import FLAWS, SURE, mixed, prose, share_of

import variorum
from variorum.evaluation import markdown, sign_similarity
from variorum.inference import Sampling
from variorum.inference.contamination.mixtures import DRAWN_FROM, Scales
from variorum.inference.contamination.search import find_mixtures
from variorum.inference.summaries.assembly import Estimate
from variorum.models.likelihood.patterns import build_patterns, node_capacity
from variorum.models.trees.tree import parents_of

CASES = {
    "none of 12": {},
    "1 of 12, a stretch": {"contamination": 1 / 12},
    "1 of 12, scattered": {"contamination": 1 / 12, "contamination_kind": "scattered"},
    "3 of 15, a stretch": {"num_witnesses": 15, "contamination": 0.2},
    "3 of 15, scattered": {"num_witnesses": 15, "contamination": 0.2, "contamination_kind": "scattered"},
}
BINS = (0, 0.1, 1 / 3, 2 / 3, SURE, 1.001)
# A source that is fewer edges than this from the first exemplar leaves few traces.
FAR = 3


def simulated(data: Path, options: dict, seed: int) -> variorum.Tradition:
    flaws = FLAWS | {"habits": 0.1, "lacunae": 0.1}
    return variorum.simulate_tradition(text=prose(data, seed), seed=seed, **flaws, **options)


def mixed_on_true_tree(fit: variorum.StemmaFit, truth: variorum.Stemma) -> set[str]:
    """What the search would draw if it were told every solid line."""
    parents, names = parents_of(truth, fit.collation.witnesses)
    patterns = build_patterns(variorum.code(fit.collation), fit.model, node_capacity(len(parents) + 2))
    scales = Scales(patterns, fit.settings["power"], fit.settings["odds"], None)
    found = find_mixtures(scales, patterns, Estimate(parents, np.ones(len(parents)), fit.model))
    return {names[x.branch.top] for x in found.mixtures if x.probability >= DRAWN_FROM}


def timed(
    collation: variorum.Collation, seed: int, *, contamination: bool
) -> tuple[variorum.StemmaFit, float]:
    start = time.process_time()
    fit = variorum.infer_stemma(collation, seed=seed, sampling=Sampling(contamination=contamination))
    return fit, time.process_time() - start


def trials(data: Path, options: dict, seeds: range, claims: list[tuple[float, bool]]) -> dict[str, str]:
    found, far, told, false, scores, times = [], [], [], [], [], []
    for seed in seeds:
        tradition = simulated(data, options, seed)
        collation, truth = tradition.collation, tradition.stemma
        fits, seconds = zip(*(timed(collation, seed, contamination=x) for x in (False, True)), strict=True)
        scores.append([sign_similarity(truth, fit.stemma) for fit in fits])
        times.append(seconds[1] / seconds[0])
        # Lost manuscripts are never mixed here, and their names in a fit are not those of the truth.
        true, drawn = mixed(truth), mixed(fits[1].stemma)
        false += [True] * len(drawn - true) + [False] * (collation.num_witnesses - len(true | drawn))
        told += map(mixed_on_true_tree(fits[0], truth).__contains__, true)
        for source, copy in np.array(truth.names)[truth.contamination].tolist():
            found.append(copy in drawn)
            far += [copy in drawn] * (
                nx.shortest_path_length(nx.Graph(truth.named_edges), source, copy) > FAR
            )
        claims += [(case.probability, case.witness in true) for case in fits[1].contamination]
    return {
        "found": share_of(found),
        f"of those with sources {FAR} or more edges apart": share_of(far),
        "found if told the tree": share_of(told),
        "false claims, of clean witnesses": share_of(false),
        "score as a tree": f"{np.mean(scores, axis=0)[0]:.1f}",
        "score": f"{np.mean(scores, axis=0)[1]:.1f}",
        "time against a tree (median)": f"{np.median(times):.1f}",
    }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds editions/")
    parser.add_argument("--runs", type=int, default=20)
    arguments = parser.parse_args()
    variorum.compile_cache.enable()
    seeds, claims = range(500, 500 + arguments.runs), []
    rows = [
        {"mixed": name} | trials(arguments.data, options, seeds, claims) for name, options in CASES.items()
    ]
    print(markdown(pd.DataFrame(rows)))
    table = pd.DataFrame(claims, columns=["probability", "true"])
    by_bin = table.groupby(pd.cut(table["probability"], BINS, right=False, precision=2))["true"]
    print(markdown(by_bin.apply(lambda x: share_of(list(x))).reset_index().astype(str)))


if __name__ == "__main__":
    main()
