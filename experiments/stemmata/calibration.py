"""Simulation-based calibration of the default model, and whether `compare_models` picks the true one."""

from argparse import ArgumentParser

import numpyro.distributions as dist
import pandas as pd
from judging import share_of

import variorum
from variorum.evaluation import calibrate, markdown
from variorum.inference import Sampling
from variorum.models import EdgeRates, RateClasses, Uniform

WORDS, FITTED = Uniform(0.04, pool=4.0), Uniform(dist.Beta(1, 10), pool=4.0)
RIVALS = {
    "plain": (WORDS, FITTED),
    "hot spots": (RateClasses(WORDS, heat=20.0), RateClasses(FITTED, heat=20.0)),
    "edge rates": (EdgeRates(WORDS, shape=1.0), EdgeRates(FITTED, shape=1.0)),
}


def choices(runs: int) -> pd.DataFrame:
    fitted, rows = {name: model for name, (_, model) in RIVALS.items()}, []
    for name, (model, _) in RIVALS.items():
        best = []
        for seed in range(runs):
            collation = variorum.simulate_tradition(
                num_witnesses=8, lost=0.2, model=model, seed=seed
            ).collation
            options = {"coding": "verbatim", "sampling": Sampling(chains=2, draws=25), "num_powers": 24}
            best.append(variorum.compare_models(collation, fitted, **options).index[0])
        rows.append({"true model": name, "ranked first": share_of([x == name for x in best])})
    return pd.DataFrame(rows)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument(
        "what", choices=["known", "unknown", "choice"], help="the stemma, or the choice of model"
    )
    parser.add_argument("--runs", type=int, default=100)
    arguments = parser.parse_args()
    variorum.compile_cache.enable()
    if arguments.what == "choice":
        print(markdown(choices(arguments.runs)))
        return
    stemma = (
        variorum.simulate_tradition(num_witnesses=6, lost=0.3).stemma if arguments.what == "known" else None
    )
    print(markdown(calibrate(stemma=stemma, runs=arguments.runs).round(2).reset_index().astype(str)))


if __name__ == "__main__":
    main()
