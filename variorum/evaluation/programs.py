"""Outside phylogenetic programs as methods.

They see every unit as one unordered character, and both lacunae and omissions as missing data.
"""

import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from variorum.errors import InputError
from variorum.formats.matrices.matrix import SYMBOLS, ranked_readings, symbol_matrix
from variorum.formats.matrices.phylip import PARS_STATES
from variorum.formats.stemmata.newick import from_newick
from variorum.texts.collation import Collation
from variorum.texts.collation.gaps import omissions
from variorum.texts.collation.losses import remains
from variorum.texts.stemma import Stemma, lost_names

PACKAGES = {"fitch": "phylip", "pars": "phylip", "iqtree": "iqtree"}
"""The Debian package that holds each program."""

_COMMANDS = {
    "fitch": (["phylip", "fitch"], ["fitch"]),
    "pars": (["phylip", "pars"], ["pars"]),
    "iqtree": (["iqtree2"], ["iqtree3"], ["iqtree"]),
}
# Answers to PHYLIP's menus: P sets the power of the weights, and Y accepts.
_ANSWERS = {"fitch": "P\n0\nY\n", "pars": "Y\n", "iqtree": ""}


def find_program(name: str) -> list[str]:
    """The command that starts one of `PACKAGES`."""
    for command in _COMMANDS[name]:
        if shutil.which(command[0]):
            return command
    raise InputError(
        f"The method {name} needs an outside program that is not on the PATH. "
        f"On Debian or Ubuntu: apt install {PACKAGES[name]}"
    )


def fitch(collation: Collation, seed: int = 0) -> Stemma:
    """Ordinary least squares on the distances that neighbour joining uses.

    fitch's own default weighs each pair by 1 / distance^2, which lets two witnesses that agree on a
    few shared words outweigh all the rest.
    """
    from variorum.inference.stemmata.distances import distance_matrix

    order = _input_order(collation, seed)
    distances = np.asarray(distance_matrix(collation))[np.ix_(order, order)]
    rows = [" ".join(f"{distance:.8f}" for distance in row) for row in distances]
    return _run("fitch", [], str(len(rows)), rows, "outtree", [collation.witnesses[w] for w in order])


def pars(collation: Collation, seed: int = 0) -> Stemma:
    """Maximum parsimony; the first of equally good trees. Only a unit's 8 commonest readings count."""
    return _run_on_characters("pars", [], collation, seed, PARS_STATES, "outtree")


def iqtree(collation: Collation, seed: int = 0) -> Stemma:
    """Maximum likelihood under the Mk model, on one thread. Only a unit's 32 commonest readings count."""
    arguments = ["-s", "infile", "-st", "MORPH", "-m", "MK", "-nt", "1", "-seed", str(seed), "-quiet"]
    return _run_on_characters("iqtree", arguments, collation, seed, len(SYMBOLS), "infile.treefile")


def _input_order(collation: Collation, seed: int) -> list[int]:
    """PHYLIP adds witnesses in the order given, which in a real file may hint at the stemma."""
    if collation.num_witnesses < 3:
        raise InputError("The outside programs need at least three witnesses.")
    return np.random.default_rng(seed).permutation(collation.num_witnesses).tolist()


def _run_on_characters(
    name: str, arguments: list[str], collation: Collation, seed: int, max_states: int, output: str
) -> Stemma:
    order = _input_order(collation, seed)
    shuffled = remains(collation, order, omissions(collation)[order])
    rows = [row.tobytes().decode() for row in symbol_matrix(shuffled, ranked_readings(shuffled, max_states))]
    if not all(row.strip("?") for row in rows):
        # IQ-TREE refuses a witness without text. One constant character says nothing about the tree.
        rows = [row + SYMBOLS[0] for row in rows]
    header = f"{len(order)} {len(rows[0])}"
    return _run(name, arguments, header, rows, output, shuffled.witnesses)


def _run(
    name: str, arguments: list[str], header: str, rows: list[str], output: str, sigla: Sequence[str]
) -> Stemma:
    """Run a program on a PHYLIP file. Sigla never reach it: it would cut or garble many of them."""
    aliases = {f"w{number}": siglum for number, siglum in enumerate(sigla)}
    lines = [header, *(f"{alias:<10}{row}" for alias, row in zip(aliases, rows, strict=True))]
    with TemporaryDirectory(prefix="variorum-") as folder:
        Path(folder, "infile").write_text("\n".join(lines) + "\n")
        command = [*find_program(name), *arguments]
        done = subprocess.run(
            command, cwd=folder, input=_ANSWERS[name], capture_output=True, text=True, check=False
        )
        if done.returncode or not Path(folder, output).exists():
            message = " ".join((done.stderr or done.stdout).split())[-300:]
            raise InputError(f"{name} stopped with status {done.returncode}: {message}")
        tree = from_newick(Path(folder, output).read_text().replace("\n", "").partition(";")[0] + ";")
    spare = lost_names(sigla)
    names = tuple(aliases[node] if node in aliases else next(spare) for node in tree.names)
    # Their branch lengths are not counts of changes.
    return replace(tree, names=names, rooted=False, changes=None)
