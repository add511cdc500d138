"""Every method on the three traditions that were copied by hand, and what the default claims about them."""

from argparse import ArgumentParser
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from judging import ancestors, share_of, sure_families

import variorum
from variorum.evaluation import markdown, sign_similarity
from variorum.evaluation.rivals import get_method
from variorum.inference import Sampling

TITLES = {"notre-besoin": "Notre Besoin", "parzival": "Parzival", "heinrichi": "Heinrichi"}
# Heinrichi's T shares a long omission with a family that the published stemma keeps it out of.
DOUBTFUL = "T"
METHODS = ("posterior", "tree", "semstem", "rhm", "pars", "nj", "fitch", "iqtree")


def claims(fits: list[variorum.StemmaFit], truth: variorum.Stemma) -> dict[str, str]:
    judged = tuple(siglum for siglum in fits[0].collation.witnesses if siglum in truth.witnesses)
    real, drawn = ancestors(truth, judged), [ancestors(fit.stemma, judged) for fit in fits]
    dashed = Counter(case.witness for fit in fits for case in fit.contamination if case.flagged)
    return {
        "true of families at 0.9 or more": share_of(
            [x for fit in fits for x in sure_families(fit, truth, DOUBTFUL)]
        ),
        "ancestors found": f"{np.mean([len(x & real) for x in drawn]):.1f} of {len(real)}",
        "false ancestors": f"{np.mean([len(x - real) for x in drawn]):.1f}",
        "drawn as mixed": ", ".join(f"{name} ({count} of {len(fits)})" for name, count in dashed.items())
        or "none",
    }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds traditions/")
    parser.add_argument("--methods", nargs="+", default=METHODS, help="`tree` is --no-contamination")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    variorum.compile_cache.enable()
    scores, found, seeds = {}, {}, range(arguments.seeds)
    for name, title in TITLES.items():
        folder = arguments.data / "traditions" / name
        collation = variorum.read_collation(folder / "collation.csv")
        truth = variorum.read_stemma(folder / "true.dot")
        for method in arguments.methods:
            if method in ("posterior", "tree"):
                sampling = Sampling(contamination=method == "posterior")
                fits = [variorum.infer_stemma(collation, seed=seed, sampling=sampling) for seed in seeds]
                found[title, method], stemmata = claims(fits, truth), [fit.stemma for fit in fits]
            else:
                stemmata = [get_method(method)(collation, seed) for seed in seeds]
            own = [sign_similarity(truth, stemma, shared=True) for stemma in stemmata]
            scores.setdefault(method, {})[title] = f"{np.mean(own):.1f} ({min(own):.1f} to {max(own):.1f})"
    print(markdown(pd.DataFrame(scores).T.reset_index(names="method")))
    if found:
        print(markdown(pd.DataFrame(found).T.reset_index(names=["tradition", "method"])))


if __name__ == "__main__":
    main()
