"""How quick and how right the alignment of plain transcriptions is.

python experiments/benchmarks/alignment.py DATA
"""

import sys
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np

import variorum
from variorum import Collation
from variorum.formats.transcriptions import read_transcriptions
from variorum.simulation.traditions import simulate_tradition
from variorum.texts.alignment import align_texts


def cells(collation: Collation) -> list[list[str]]:
    """Each witness's cells, with "" for a gap."""
    rows = [
        [cell if isinstance(cell, str) else "" for cell in collation.row(unit)]
        for unit in range(collation.num_units)
    ]
    return [list(column) for column in zip(*rows, strict=True)]


def running_texts(collation: Collation) -> dict[str, str]:
    return dict(zip(collation.witnesses, map(" ".join, cells(collation)), strict=True))


def word_units(collation: Collation) -> list[np.ndarray]:
    """The unit of each word of each witness."""
    return [np.repeat(np.arange(len(row)), [len(cell.split()) for cell in row]) for row in cells(collation)]


def pairs_together(*alignments: list[np.ndarray]) -> int:
    """How many pairs of words of different witnesses share a unit in every one of the alignments."""
    units = np.column_stack([np.concatenate(alignment) for alignment in alignments])
    witnesses = np.repeat(np.arange(len(alignments[0])), [len(row) for row in alignments[0]])

    def pairs(keys: np.ndarray) -> int:
        return int((np.unique(keys, axis=0, return_counts=True)[1] ** 2).sum()) // 2

    return pairs(units) - pairs(np.column_stack([units, witnesses]))


def print_agreement(name: str, table: Collation) -> None:
    aligned = align_texts(running_texts(table))
    ours, theirs = word_units(aligned), word_units(table)
    both = pairs_together(ours, theirs)
    recall, precision = both / pairs_together(theirs), both / pairs_together(ours)
    print(f"| {name} | {recall:.2%} | {precision:.2%} |")


def print_time(name: str, texts: Mapping[str, str]) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    align_texts(texts)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    words = sum(len(text.split()) for text in texts.values())
    print(f"| {name} | {len(texts)} | {words:,} | {wall:.2f} | {cpu:.2f} |")


def print_stemma_scores(parzival: Path, num_seeds: int = 3) -> None:
    from variorum.evaluation.scores import sign_similarity

    truth = variorum.read_stemma(parzival / "true.dot")
    for source in ("collation.csv", "texts"):
        collation = variorum.read_collation(parzival / source)
        scores = [
            sign_similarity(truth, variorum.infer_stemma(collation, seed=seed).stemma)
            for seed in range(num_seeds)
        ]
        print(f"| {source} | {np.mean(scores):.1f} | {', '.join(f'{score:.1f}' for score in scores)} |")


def main(data: Path) -> None:
    traditions = data / "traditions"
    print("| texts | witnesses | words | seconds | CPU seconds |\n|---|---|---|---|---|")
    for name in ("parzival", "heinrichi"):
        texts, _ = read_transcriptions(traditions / name / "texts")
        print_time(name, texts)
        print_time(f"{name}, ten times over", {siglum: f"{text} " * 10 for siglum, text in texts.items()})

    print("\n| table | recall | precision |\n|---|---|---|")
    for name in ("parzival", "notre-besoin", "heinrichi"):
        print_agreement(name, variorum.read_collation(traditions / name / "collation.csv"))
    novel = (data / "editions" / "frankenstein" / "frankenstein_1818.txt").read_text(encoding="utf-8")
    for alpha in (0.02, 0.2):
        simulated = simulate_tradition(
            num_witnesses=20, text=novel, num_words=2000, alpha=alpha, long_omissions=1, lacunae=0.3
        )
        print_agreement(f"simulated, alpha {alpha}", simulated.collation)

    print("\n| Parzival's stemma from | mean sign similarity | by seed |\n|---|---|---|")
    print_stemma_scores(traditions / "parzival")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
