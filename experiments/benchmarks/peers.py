"""Stemmata beside IQ-TREE and MrBayes on real collations, in wall-clock time.

The peers get the same units as characters. IQ-TREE runs on one thread, since these inputs are too
short for it to gain from two, and MrBayes as two independent runs at once. The compile cache starts empty.
"""

import os
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from measuring import of_command, of_variorum, seconds_of
from numpyro.diagnostics import effective_sample_size

import variorum
from variorum.evaluation import markdown, programs
from variorum.inference import Sampling, Search, chain, default_model, semstem
from variorum.inference.sampler import driver, runs
from variorum.inference.stemmata.distances import distance_matrix, neighbour_joining
from variorum.inference.summaries.reliance import tempering_power
from variorum.models.likelihood.patterns import build_patterns
from variorum.models.trees.pruning import prune

FILES = {
    "Notre Besoin": "traditions/notre-besoin/collation.csv",
    "Parzival": "traditions/parzival/collation.csv",
    "Heinrichi": "traditions/heinrichi/collation.csv",
    "3 John": "collations/3_john_collation.xml",
    "Calpurnius": "collations/calpurnius_editio.xml",
}
# Our steps and MrBayes's generations.
RUNS = {"Parzival": (10_000, 100_000), "Heinrichi": (1000, 60_000)}
MRBAYES = """set autoclose=yes nowarn=yes seed={run} swapseed={run};
execute data.nex; lset rates=gamma coding=all;
mcmc ngen={generations} nruns=1 nchains=1 samplefreq=20 printfreq=100000 filename=run{run}; quit;
"""

type Rows = Iterator[tuple[str, str, str, float]]


def iterations(collation: variorum.Collation) -> float:
    """One compiled search: 100 iterations with noise, and those that follow until it settles."""
    problem = semstem.prepare(variorum.code(collation), default_model("semstem"))

    def search(seed: int) -> None:
        jax.block_until_ready(semstem.search(np.int32(seed), problem, Search().schedule()))

    return float(np.median([seconds_of(partial(search, seed)) for seed in range(11)]))


def sampler_rate(collation: variorum.Collation, steps: int) -> float:
    """Effective draws of the log likelihood per second, warm-up included, from neighbour joining's tree."""
    size, model, settings = collation.num_witnesses, default_model(), Sampling(chains=2)
    patterns = build_patterns(variorum.code(collation), model, chain.capacity(size))
    problem = chain.prepare(patterns, model, None, odds=settings.odds, power=tempering_power(patterns.sites))
    start = chain.init(
        problem, prune(neighbour_joining(distance_matrix(collation)), size, rooted=False), size
    )
    jax.block_until_ready(runs.run(np.int32(0), start, problem, runs.Stretch(0)))
    began = time.perf_counter()
    with driver.Chains(problem, [start] * 2, settings, np.random.default_rng(0)) as chains:
        chains.warm_up()
        stretches = [chains.advance(25, 2) for _ in range(steps // 50)]
    trace = np.concatenate([stretch.draws.log_likelihood for stretch in stretches], axis=1, dtype=float)
    return effective_sample_size(trace) / (time.perf_counter() - began)


def mrbayes_rate(collation: variorum.Collation, generations: int, folder: Path) -> float:
    """The same under Mk with gamma rates, the first quarter being dropped."""
    variorum.write_collation(collation, folder / "data.nex")
    for run in (1, 2):
        script = MRBAYES.format(run=run, generations=generations)
        (folder / f"{run}.nex").write_text(f"#NEXUS\nbegin mrbayes;\n{script}end;\n")
    with ThreadPoolExecutor(2) as pool:
        costs = list(pool.map(lambda run: of_command("mb", f"{run}.nex", folder=folder), (1, 2)))
    traces = np.array(
        [pd.read_csv(folder / f"run{run}.p", sep="\t", skiprows=1).iloc[:, 1] for run in (1, 2)]
    )
    return effective_sample_size(traces[:, traces.shape[1] // 4 :]) / max(cost.seconds for cost in costs)


def compare(name: str, path: Path, folder: Path, *, mrbayes: bool) -> Rows:
    collation, small = variorum.read_collation(path), name in ("Notre Besoin", "Parzival")
    runs = [seconds_of(partial(programs.iqtree, collation, seed)) for seed in range(1, 6 if small else 2)]
    iqtree = float(np.median(runs))

    def beside_iqtree(task: str, seconds: float, note: str = "") -> tuple[str, str, str, float]:
        return task, f"{seconds:.3g} s{note}", f"IQ-TREE {iqtree:.3g} s", iqtree / seconds

    if small:
        yield beside_iqtree("Semstem, 100 iterations, compiled", iterations(collation))
    for method in ("semstem", "posterior"):
        # Each command compiles for itself, and for no later one.
        os.environ["JAX_COMPILATION_CACHE_DIR"] = tempfile.mkdtemp(dir=folder)
        for turn in ("first", "second"):
            cost = of_variorum("stemma", path, "--method", method, "--out", folder / "out")
            yield beside_iqtree(f"{method}, {turn} command", cost.seconds, f", {cost.gigabytes:.2f} GB")
    fit = variorum.StemmaFit.load(folder / "out" / "posterior.nc")
    print(f"{name}: {fit.convergence}", file=sys.stderr)
    if mrbayes and name in RUNS:
        steps, generations = RUNS[name]
        theirs = mrbayes_rate(collation, generations, folder)
        whole = effective_sample_size(fit.trace["total_log_likelihood"].astype(float)) / cost.seconds
        for task, ours in {
            "compiled sampler": sampler_rate(collation, steps),
            "second command": whole,
        }.items():
            yield f"effective draws a second, {task}", f"{ours:.3g}", f"MrBayes {theirs:.3g}", ours / theirs


def start_up(paths: list[Path], folder: Path) -> Rows:
    """A command on one small collation after one on another."""
    os.environ["JAX_COMPILATION_CACHE_DIR"] = tempfile.mkdtemp(dir=folder)
    runs = [of_variorum("stemma", path, "--method", "semstem", "--out", folder / "out") for path in paths]
    floor = min(of_command(sys.executable, "-c", "import jax").seconds for _ in range(3))
    seconds = runs[-1].seconds
    yield "semstem, after a command on Notre Besoin", f"{seconds:.3g} s", f"import jax {floor:.2g} s", np.nan


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds traditions/ and collations/")
    parser.add_argument("--only", nargs="+", choices=FILES, default=list(FILES))
    parser.add_argument("--mrbayes", action="store_true", help="also compare effective draws a second")
    arguments = parser.parse_args()
    variorum.compile_cache.enable()
    paths, rows = {name: arguments.data / file for name, file in FILES.items()}, []
    for name in arguments.only:
        with tempfile.TemporaryDirectory() as folder:
            rows += [
                (name, *row) for row in compare(name, paths[name], Path(folder), mrbayes=arguments.mrbayes)
            ]
            if name == "Parzival":
                rows += [(name, *row) for row in start_up([paths["Notre Besoin"], paths[name]], Path(folder))]
    table = pd.DataFrame(rows, columns=["input", "task", "variorum", "peer", "times as fast"])
    print(markdown(table.round(2).astype(object).fillna("")))


if __name__ == "__main__":
    main()
