"""The time and memory of `variorum stemma` on large simulated traditions, from an empty compile cache.

In the tables every unit varies. The transcriptions are copies of a novel, and must first be aligned.
"""

import json
import os
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path

import pandas as pd
from measuring import of_variorum

import variorum
from variorum.evaluation import markdown, sign_similarity
from variorum.models.trees.relations import splits
from variorum.models.trees.tree import parents_of

TABLES, TEXTS = ((3, 150_000), (500, 5000)), (30, 50_000)


def simulated(num_witnesses: int, num_units: int) -> tuple[variorum.Collation, variorum.Stemma]:
    # Five changes to a word in the whole tradition leave few words that never vary.
    alpha = min(4 / num_witnesses, 0.7)
    settings = {"num_witnesses": num_witnesses, "alpha": alpha, "lost": 0.2, "hot_spots": 0.5}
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


def transcribed(data: Path, folder: Path) -> variorum.Stemma:
    novel = min((data / "editions" / "frankenstein").glob("*.txt")).read_text("utf-8")
    flaws = {"lost": 0.3, "hot_spots": 1.0, "long_omissions": 2}
    tradition = variorum.simulate_tradition(num_witnesses=TEXTS[0], num_words=TEXTS[1], text=novel, **flaws)
    folder.mkdir()
    for siglum in tradition.collation.witnesses:
        (folder / f"{siglum}.txt").write_text(tradition.texts[siglum], "utf-8")
    return tradition.stemma


def measure(name: str, path: Path, truth: variorum.Stemma) -> dict[str, object]:
    os.environ["JAX_COMPILATION_CACHE_DIR"], out = tempfile.mkdtemp(dir=path.parent), path.parent / "out"
    cost = of_variorum("stemma", path, "--out", out)
    convergence = json.loads((out / "run.json").read_text())["convergence"]
    row = {
        "input": name,
        "s": round(cost.seconds),
        "GB": round(cost.gigabytes, 1),
        "steps": convergence["steps"],
        "converged": "yes" if convergence["converged"] else f"no (R-hat {convergence['r_hat']:.2f})",
        "score": round(sign_similarity(truth, variorum.read_stemma(out / "stemma.dot")), 1),
        "true of lines at 0.9 or more": sure_lines(out / "stemma.dot", truth),
    }
    print(*row.values(), file=sys.stderr)
    return row


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds editions/")
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as scratch:
        texts, table = Path(scratch, "texts"), Path(scratch, "table.csv")
        rows = [measure("{} transcriptions of {:,} words".format(*TEXTS), texts, transcribed(data, texts))]
        for size in TABLES:
            collation, truth = simulated(*size)
            variorum.write_collation(collation, table)
            rows.append(measure("{} witnesses, {:,} units".format(*size), table, truth))
    print(markdown(pd.DataFrame(rows)))


if __name__ == "__main__":
    main()
