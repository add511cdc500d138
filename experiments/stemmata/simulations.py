"""Accuracy, calibration and false contamination on simulated traditions that break the model.

Each tradition has hot spots, long omissions, careless and careful scribes, and 30% of its manuscripts
lost. The survivors then lose 10% to 50% of their text. Writes simulations.md and calibration.svg.
"""

from argparse import ArgumentParser
from functools import partial
from itertools import product
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from judging import FLAWS
from matplotlib.figure import Figure

import variorum
from variorum.evaluation import Cell, format_means, markdown, replicate, run_sweep, sign_similarity, summarize
from variorum.inference.summaries import consensus
from variorum.models.trees.relations import splits
from variorum.models.trees.tree import parents_of

TEXT_MISSING = (0.1, 0.3, 0.5)
RIVALS = ("semstem", "chow-liu", "nj", "rhm")
BINS = (0.05, 0.3, 0.5, 0.7, 0.9, 1.001)


def tradition(num_witnesses: int, seed: int) -> variorum.Tradition:
    return variorum.simulate_tradition(num_witnesses=num_witnesses, seed=seed, **FLAWS)


def run_posterior(size: int, cell: Cell) -> tuple[float, int, list[tuple[float, bool]]]:
    """The score, the witnesses flagged, and the support and truth of each family of two or more."""
    known, seed = replicate(partial(tradition, size), cell)
    fit = variorum.infer_stemma(known.collation, seed=seed)
    true = splits(parents_of(known.stemma, known.collation.witnesses)[0], size, rooted=False)
    support = consensus.split_support(fit.draws, size, rooted=False)
    families = [(share, x in true) for x, share in support.items() if 1 < x.bit_count() < size - 1]
    return sign_similarity(known.stemma, fit.stemma), sum(x.flagged for x in fit.contamination), families


def calibration_plot(families: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(4.5, 4), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "support", "ylabel": "share of families that are true"})
    axes.plot([0, 1], [0, 1], color="grey", linewidth=0.8)
    for marker, (name, rows) in zip("os^Dv", families.groupby("dataset", sort=False), strict=False):
        means = rows.groupby(pd.cut(rows["support"], BINS, right=False))[["support", "true"]].mean()
        axes.plot(means["support"], means["true"], marker=marker, label=name)
    axes.legend()
    return figure


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="results go here; run again to resume")
    parser.add_argument("--sizes", nargs="+", default=["10=30", "30=4", "100=2"], metavar="WITNESSES=REPEATS")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    variorum.compile_cache.enable()
    remembered = joblib.Memory(arguments.out, verbose=0).cache(run_posterior)
    results, families, flagged = [], [], {}
    for size, count in (map(int, text.split("=")) for text in arguments.sizes):
        name = f"{size} witnesses"
        options = {"text_missing": TEXT_MISSING, "repetitions": count, "jobs": arguments.jobs}
        store = arguments.out / "rivals.sqlite"
        results.append(run_sweep({name: partial(tradition, size)}, RIVALS, store=store, **options))
        cells = [Cell(name, 0.0, *place, "posterior") for place in product(TEXT_MISSING, range(count))]
        scores, flags, held = zip(*(remembered(size, cell) for cell in cells), strict=True)
        results.append(pd.DataFrame(cells).assign(score=scores))
        families += [(name, *family) for own in held for family in own]
        flagged[name] = f"{sum(flags)} of {size * len(cells)}"

    fits, families = pd.concat(results), pd.DataFrame(families, columns=["dataset", "support", "true"])
    # The levels of damage are pooled; they share traditions, so each tradition counts once in the tests.
    pooled = fits.groupby(["dataset", "method", "repetition"], sort=False)["score"].mean(skipna=False)
    pooled = pooled.reset_index().assign(nodes_missing=0, text_missing=0, cpu_seconds=np.nan)
    table = format_means(summarize(pooled)).droplevel(["nodes_missing", "text_missing"])
    sure = families[families["support"] >= 0.9].groupby("dataset")["true"]
    table["true of families at 0.9 or more"] = sure.apply(lambda x: f"{x.mean():.1%} of {len(x)}")
    table["flagged"] = pd.Series(flagged)
    calibration_plot(families).savefig(arguments.out / "calibration.svg")
    (arguments.out / "simulations.md").write_text(text := markdown(table.reset_index()), encoding="utf-8")
    print(text)


if __name__ == "__main__":
    main()
