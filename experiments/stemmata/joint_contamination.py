"""The trials of contamination.py and the real traditions, with second exemplars inside the sampler."""

import time
from argparse import ArgumentParser
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from contamination import CASES, simulated
from judging import SURE, mixed, share_of
from network_sampler import TICK, Compounding, Network, Sampler
from real import TITLES
from scipy.stats import gamma

import variorum
from variorum.evaluation import markdown, sign_similarity
from variorum.inference import Sampling, default_model
from variorum.inference.contamination.mixtures import DRAWN_FROM
from variorum.models.trees.tree import own_rates, parents_of

DRAWS, SWEEPS, WARM_UP = 25, 30, 10


def as_stemma(network: Network, witnesses: tuple[str, ...]) -> variorum.Stemma:
    """Without the lines that only pass on a habit."""
    names = {node: f"lost {node}" for node in network.exemplars} | dict(enumerate(witnesses))
    solid = [(names[own[0]], names[node]) for node, own in network.exemplars.items() if own]
    dashed = [
        (names[network.exemplars[x][1]], names[x]) for x, way in network.ways.items() if not way.by_habit
    ]
    return variorum.Stemma.from_edges(solid, lost=set(names.values()) - set(witnesses), contamination=dashed)


def sample(collation: variorum.Collation, seed: int) -> tuple[variorum.Stemma, dict[str, float], float]:
    """The draw that is most like the others, each witness's probability of mixture, and CPU seconds.

    Four chains of trees give the parameters and the starts, and are not timed.
    """
    sampling = Sampling(contamination=False, draws=DRAWS)
    fit = variorum.infer_stemma(collation, seed=seed, model=Compounding(default_model()), sampling=sampling)
    began, shape = time.process_time(), float(fit.model.edge_shape)
    log_rate_prior = gamma.logpdf(np.arange(400) * TICK, shape, scale=1 / shape) + np.log(TICK)
    given = fit.model, fit.settings["power"], sampling.odds, log_rate_prior, np.random.default_rng(seed)
    sampler, draws = Sampler(variorum.code(collation), *given), []
    for tree in fit.stemmata()[DRAWS - 1 :: DRAWS]:
        parents, names = parents_of(tree, collation.witnesses)
        network = sampler.start(parents, own_rates(tree, parents, names))
        draws += [as_stemma(sampler.sweep(network), collation.witnesses) for _ in range(SWEEPS)][WARM_UP:]
    seconds, counts = time.process_time() - began, Counter(name for x in draws for name in mixed(x))
    chances = {name: counts[name] / len(draws) for name in collation.witnesses}

    def without_doubtful(draw: variorum.Stemma) -> variorum.Stemma:
        is_kept = [chances.get(draw.names[copy], 0) >= DRAWN_FROM for copy in draw.contamination[:, 1]]
        return replace(draw, contamination=draw.contamination[np.array(is_kept, bool)])

    kept = list(map(without_doubtful, draws[::3]))
    return max(kept, key=lambda one: sum(sign_similarity(one, x) for x in kept)), chances, seconds


def trials(data: Path, options: dict, seeds: range) -> dict[str, str]:
    claims, scores, times = [], [], []
    for seed in seeds:
        tradition = simulated(data, options, seed)
        stemma, chances, seconds = sample(tradition.collation, seed)
        claims += [(chance, name in mixed(tradition.stemma)) for name, chance in chances.items()]
        scores.append(sign_similarity(tradition.stemma, stemma))
        times.append(seconds)
    return {
        "found": share_of([chance >= DRAWN_FROM for chance, true in claims if true]),
        "false claims, of clean witnesses": share_of([x >= DRAWN_FROM for x, true in claims if not true]),
        f"true of claims at {SURE} or more": share_of([true for chance, true in claims if chance >= SURE]),
        "score": f"{np.mean(scores):.1f}",
        "CPU s (median)": f"{np.median(times):.0f}",
    }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds editions/ and traditions/")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--real", nargs="*", choices=TITLES, default=TITLES, help="Heinrichi takes long")
    arguments = parser.parse_args()
    variorum.compile_cache.enable()
    for name in arguments.real:
        folder = arguments.data / "traditions" / name
        stemma, chances, seconds = sample(variorum.read_collation(folder / "collation.csv"), 0)
        score = sign_similarity(variorum.read_stemma(folder / "true.dot"), stemma, shared=True)
        likely = {name: round(chance, 2) for name, chance in chances.items() if chance >= 1 / 3}
        print(f"{TITLES[name]}: score {score:.1f}, {seconds:.0f} s, mixed {likely}", flush=True)
    seeds = range(500, 500 + arguments.runs)
    rows = [{"mixed": name} | trials(arguments.data, options, seeds) for name, options in CASES.items()]
    print(markdown(pd.DataFrame(rows)))


if __name__ == "__main__":
    main()
