"""How a command's time grows with witnesses and with variant units: a table and a plot.

Every unit of these simulated traditions varies. Times include compiling, from an empty cache.
Where the default falls back on Semstem, that one run stands for both.
"""

import json
import os
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from measuring import of_variorum

import variorum
from variorum.evaluation import infer, markdown, sign_similarity
from variorum.models.trees.relations import splits
from variorum.models.trees.tree import parents_of

WITNESSES, UNITS = (125, 500), (1250, 5000)


def simulated(num_witnesses: int, num_units: int) -> tuple[variorum.Collation, variorum.Stemma]:
    # Five changes to a word in the whole tradition leave few words that never vary.
    settings = {"num_witnesses": num_witnesses, "alpha": 4 / num_witnesses, "lost": 0.2, "hot_spots": 0.5}
    tradition = variorum.simulate_tradition(num_words=num_units * 5 // 4, **settings)
    whole = tradition.collation
    rows = [whole.row(unit) for unit, readings in enumerate(whole.readings) if len(readings) > 1]
    assert len(rows) >= num_units
    return variorum.Collation.from_rows(whole.witnesses, rows[:num_units]), tradition.stemma


def sure_lines(path: Path, truth: variorum.Stemma) -> str:
    """Of the lines with two witnesses or more on each side."""
    found = variorum.read_stemma(path)
    if found.support is None:
        return ""
    count, (parents, names) = len(found.witnesses), parents_of(found, found.witnesses)
    true = set(splits(parents_of(truth, found.witnesses)[0], count, rooted=False))
    own = splits(parents, count, rooted=False)
    sure = [own[names.index(found.names[copy])] for copy in found.edges[found.support >= 0.9, 1]]
    outcomes = [split in true for split in sure if 1 < split.bit_count() < count - 1]
    return f"{sum(outcomes)} of {len(outcomes)}"


def measure(num_witnesses: int, num_units: int, folder: Path) -> Iterator[dict[str, object]]:
    collation, truth = simulated(num_witnesses, num_units)
    variorum.write_collation(collation, folder / "table.csv")
    joined = round(sign_similarity(truth, infer(collation, 0, method="nj")), 1)
    for options in ((), ("--method", "semstem")):
        os.environ["JAX_COMPILATION_CACHE_DIR"] = tempfile.mkdtemp(dir=folder)
        cost = of_variorum("stemma", folder / "table.csv", "--out", folder / "out", *options)
        score = sign_similarity(truth, variorum.read_stemma(folder / "out" / "stemma.dot"))
        used = json.loads((folder / "out" / "run.json").read_text())["settings"]["method"]
        row = {
            "witnesses": num_witnesses,
            "units": num_units,
            "method": used,
            "default": "no" if options else "yes",
        }
        row |= {
            "s": round(cost.seconds),
            "GB": round(cost.gigabytes, 1),
            "score": round(score, 1),
            "nj's": joined,
            "true of lines at 0.9 or more": sure_lines(folder / "out" / "stemma.dot", truth),
        }
        print(*row.values(), file=sys.stderr)
        yield row
        if used == "semstem":
            return


def plot(table: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    panels = ("witnesses", "units", 2, "quadratic"), ("units", "witnesses", 1, "linear")
    for axes, (varied, fixed, power, label) in zip(figure.subplots(1, 2), panels, strict=True):
        line = table[table[fixed] == table[fixed].max()]
        default, semstem = line[line["default"] == "yes"], line[line["method"] == "semstem"]
        sizes, seconds = semstem[varied].to_numpy(), semstem["s"].to_numpy()
        axes.loglog(sizes, seconds, "o-", label="Semstem")
        axes.loglog(default[varied], default["s"], "x--", label="the default")
        axes.loglog(sizes, seconds[0] * (sizes / sizes[0]) ** power, ":", color="grey", label=label)
        for axis, ticks in ((axes.xaxis, sizes), (axes.yaxis, (10, 30, 100, 300))):
            axis.set_ticks(ticks, map(str, ticks))
            axis.set_ticks([], minor=True)
        axes.set(xlabel=varied, ylabel="seconds", title=f"{table[fixed].max():,} {fixed}")
        axes.legend()
    figure.savefig(path)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, default=Path("growth.png"))
    arguments = parser.parse_args()
    rows = []
    for size in [*((x, UNITS[-1]) for x in WITNESSES[:-1]), *((WITNESSES[-1], x) for x in UNITS)]:
        with tempfile.TemporaryDirectory() as folder:
            rows += measure(*size, Path(folder))
    plot(pd.DataFrame(rows), arguments.plot)
    print(markdown(pd.DataFrame(rows)))


if __name__ == "__main__":
    main()
