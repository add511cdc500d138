"""Simulated scribes with habits, and simulated apparatuses that leave out private errors."""

from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import pandas as pd
from judging import FLAWS, ancestors, prose, share_of, sure_ancestors, sure_families

import variorum
from variorum.evaluation import markdown, sign_similarity
from variorum.texts.collation.choices import ignoring

CASES = {
    "no habits": ({}, ()),
    "habits": ({"habits": 0.1}, ()),
    "habits, `--ignore spelling`": ({"habits": 0.1}, ("spelling",)),
    "no private errors": ({"unrecorded": 1.0}, ()),
    "a fifth of private errors": ({"unrecorded": 0.8}, ()),
}


def trials(data: Path, options: dict[str, float], ignore: tuple[str, ...], seeds: range) -> dict[str, str]:
    scores, families, exemplars, with_habits = [], [], [], []
    for seed in seeds:
        text = prose(data, seed)
        tradition = variorum.simulate_tradition(num_witnesses=17, text=text, seed=seed, **FLAWS, **options)
        collation, truth = tradition.collation, tradition.stemma
        fit = variorum.infer_stemma(ignoring(collation, ignore), seed=seed)
        scores.append(sign_similarity(truth, fit.stemma))
        families += sure_families(fit, truth)
        exemplars += [x in ancestors(truth, collation.witnesses) for x in sure_ancestors(fit)]
        with_habits.append(bool(fit.habits))
    return {
        "score": f"{np.mean(scores):.1f}",
        "true of families at 0.9 or more": share_of(families),
        "true of ancestors at 0.9 or more": share_of(exemplars),
        "traditions with a habit found": share_of(with_habits),
    }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds editions/")
    parser.add_argument("--runs", type=int, default=20)
    arguments = parser.parse_args()
    variorum.compile_cache.enable()
    seeds = range(700, 700 + arguments.runs)
    rows = [{"tradition": name} | trials(arguments.data, *case, seeds) for name, case in CASES.items()]
    print(markdown(pd.DataFrame(rows)))


if __name__ == "__main__":
    main()
