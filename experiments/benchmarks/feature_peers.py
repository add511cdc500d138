"""Other programs' nearest equivalents of our features, each as a function that prepares a call."""

import signal
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

import variorum

type Call = Callable[[], object]

PATIENCE = 60


def biopython(name: str, kind: str, folder: Path) -> Call:
    from Bio import SeqIO
    from Bio.Nexus import Nexus

    if kind == "nexus":
        return partial(Nexus.Nexus, str(folder / name))
    return lambda: list(SeqIO.parse(folder / name, kind))


def teiphy(folder: Path) -> Call:
    from lxml import etree
    from teiphy import Collation

    return lambda: Collation(etree.parse(folder / "collation.xml"))


def collatex(folder: Path) -> Call:
    import collatex

    def give_up(*_: object) -> None:
        raise TimeoutError

    def align() -> None:
        collation = collatex.Collation()
        for path in sorted((folder / "texts").iterdir()):
            collation.add_plain_witness(path.stem, path.read_text("utf-8"))
        signal.signal(signal.SIGALRM, give_up)
        # It repeats, since an exception is lost if it strikes during garbage collection.
        signal.setitimer(signal.ITIMER_REAL, PATIENCE, 0.1)
        try:
            collatex.collate(collation, segmentation=False)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    return align


def neighbor(folder: Path) -> Call:
    """PHYLIP's neighbour joining, given the distances."""
    from variorum.inference.stemmata.distances import distance_matrix

    distances = distance_matrix(variorum.read_collation(folder / "collation.csv"))
    rows = [f"w{number:<9}" + " ".join(f"{x:.6f}" for x in row) for number, row in enumerate(distances)]
    (folder / "infile").write_text("\n".join([str(len(rows)), *rows, ""]))

    def join() -> None:
        for name in ("outfile", "outtree"):
            (folder / name).unlink(missing_ok=True)
        subprocess.run(["phylip", "neighbor"], input=b"Y\n", cwd=folder, capture_output=True, check=True)

    return join


def iqtree(folder: Path) -> Call:
    return partial(
        variorum.evaluation.get_method("iqtree"), variorum.read_collation(folder / "collation.csv"), 1
    )


PEERS: dict[str, Callable[[Path], Call]] = {
    "Biopython's NEXUS": partial(biopython, "collation.nex", "nexus"),
    "Biopython's PHYLIP": partial(biopython, "collation.phy", "phylip-relaxed"),
    "teiphy": teiphy,
    "CollateX": collatex,
    "PHYLIP neighbor": neighbor,
    "IQ-TREE": iqtree,
}
