"""How often the root is found in simulated traditions, and where it falls in three real ones."""

from argparse import ArgumentParser
from pathlib import Path

import networkx as nx
import pandas as pd
from judging import prose, share_of

import variorum
from variorum.evaluation import markdown
from variorum.inference import Sampling, default_model
from variorum.models import Omissions, Slips

BINS = (0.05, 0.3, 0.6, 0.9, 1.001)
COPYING = {
    "alpha": 0.02,
    "asymmetry": 0.9,
    "lost": 0.25,
    "hot_spots": 1,
    "scribe_spread": 0.5,
    "lacunae": 0.05,
}


def directed(collation: variorum.Collation, method: str, seed: int, sampling: Sampling) -> variorum.StemmaFit:
    """What `variorum stemma --directed` does."""
    model = Omissions(Slips(default_model(method)))
    return variorum.infer_stemma(collation, method, seed, model=model, sampling=sampling)


def edges_from_root(truth: variorum.Stemma, fit: variorum.StemmaFit, node: str) -> int:
    """A lost node stands for the true one with the most similar distances to the witnesses; ties go badly."""
    directed_truth = truth.to_networkx()
    root = next(name for name, degree in directed_truth.in_degree if degree == 0)
    true = dict(nx.shortest_path_length(directed_truth.to_undirected()))
    witnesses = [siglum for siglum in fit.collation.witnesses if siglum in truth.witnesses]
    if node in witnesses:
        return true[root][node]
    found = nx.shortest_path_length(nx.Graph(fit.stemma.named_edges), node)
    misfit = {name: sum(abs(true[name][x] - found[x]) for x in witnesses) for name in truth.names}
    return max(true[root][name] for name in misfit if misfit[name] == min(misfit.values()))


def likeliest_root(fit: variorum.StemmaFit) -> str:
    return max(fit.root_probabilities, key=fit.root_probabilities.get)


def simulated(data: Path, method: str, shape: str, seeds: range, roots: list[tuple]) -> dict[str, str]:
    found, central = [], []
    for seed in seeds:
        text = prose(data, seed)
        tradition = variorum.simulate_tradition(text=text, shape=shape, seed=seed, **COPYING)
        fit = directed(
            tradition.collation, method, seed, Sampling(effort=0.15, chains=2, contamination=False)
        )
        found.append(edges_from_root(tradition.stemma, fit, likeliest_root(fit)))
        for node, chance in fit.root_probabilities.items():
            if chance >= BINS[0]:
                roots.append((method, chance, edges_from_root(tradition.stemma, fit, node)))
        centre = nx.barycenter(nx.Graph(fit.stemma.named_edges))[0]
        central.append(edges_from_root(tradition.stemma, fit, centre))
    counts = {
        "the root": found.count(0),
        "root or neighbour": sum(x <= 1 for x in found),
        "the same for the stemma's centre": sum(x <= 1 for x in central),
    }
    return {"method": method, "shape": shape} | {name: f"{n} of {len(seeds)}" for name, n in counts.items()}


def real(folder: Path, method: str) -> dict[str, str]:
    truth = variorum.read_stemma(folder / "true.dot")
    fit = directed(variorum.read_collation(folder / "collation.csv"), method, 0, Sampling())
    root = likeliest_root(fit)
    away = {node: edges_from_root(truth, fit, node) for node in fit.root_probabilities}
    nearest = min(away.values())
    true_chance = sum(chance for node, chance in fit.root_probabilities.items() if away[node] == nearest)
    return {
        "tradition": folder.name,
        "method": method,
        "likeliest root": root if root in fit.collation.witnesses else "a lost manuscript",
        "probability": f"{fit.root_probabilities[root]:.2f}",
        "edges from the true root": str(away[root]),
        "probability of the true root, or the node nearest it": f"{true_chance:.2f}",
        "drawn rooted": "yes" if fit.stemma.rooted else "no",
    }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds traditions/ and editions/")
    parser.add_argument("--methods", nargs="+", default=["semstem", "posterior"])
    parser.add_argument("--runs", type=int, default=50, help="for each shape; 0 skips the simulations")
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--skip-real", action="store_true")
    arguments = parser.parse_args()
    variorum.compile_cache.enable()
    if arguments.runs:
        roots = []
        seeds = range(arguments.first_seed, arguments.first_seed + arguments.runs)
        cases = [(method, shape) for method in arguments.methods for shape in ("random", "deep")]
        print(markdown(pd.DataFrame(simulated(arguments.data, *case, seeds, roots) for case in cases)))
        table = pd.DataFrame(roots, columns=["method", "probability", "away"])
        by_bin = table.groupby(["method", pd.cut(table["probability"], BINS, right=False)])["away"]
        hits = by_bin.agg(root=lambda x: share_of(list(x == 0)), near=lambda x: share_of(list(x <= 1)))
        print(markdown(hits.reset_index().astype(str)))
    if not arguments.skip_real:
        folders = [arguments.data / "traditions" / name for name in ("parzival", "notre-besoin", "heinrichi")]
        print(markdown(pd.DataFrame(real(x, method) for x in folders for method in arguments.methods)))


if __name__ == "__main__":
    main()
