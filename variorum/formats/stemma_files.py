"""Reading and writing a stemma, in dot, Newick or NEXUS."""

import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

from variorum.errors import InputError
from variorum.formats.decoding import read_text
from variorum.formats.matrices.nexus_blocks import START as NEXUS_START
from variorum.formats.stemmata.dot import from_dot, to_dot
from variorum.formats.stemmata.newick import from_newick, newick_trees, to_newick
from variorum.formats.stemmata.nexus_trees import nexus_trees
from variorum.texts.stemma import Stemma

_DOT = re.compile(r"^\s*(strict\s+)?(di)?graph\b[^{(]*\{", re.IGNORECASE | re.MULTILINE)
STEMMA_WRITERS = dict.fromkeys((".dot", ".gv"), to_dot) | dict.fromkeys(
    (".nwk", ".newick", ".tre", ".tree"), to_newick
)


def read_stemma(path: str | Path, *, tree: int | None = None, encoding: str | None = None) -> Stemma:
    """Read a stemma from dot, Newick, NEXUS or Stemmaweb's GraphML, whatever the file is called.

    Args:
        tree: Which to read, counting from 1, where the file holds several.
        encoding: The file's, where it is not Unicode and is guessed wrongly.
    """
    path = Path(path)
    text = read_text(path, encoding)
    if not text.strip():
        raise InputError(f"{path.name} is empty.")
    try:
        readers = _stemma_readers(path, text)
        if not 1 <= (1 if tree is None else tree) <= len(readers) or (tree is None and len(readers) > 1):
            how_many = "more than one tree" if len(readers) > 1 else "one tree"
            raise InputError(
                f"The file holds {how_many}. Pick one, from 1 to {len(readers):,}, with `convert --tree`."
            )
        return readers[(tree or 1) - 1]()
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


def _stemma_readers(path: Path, text: str) -> list[Callable[[], Stemma]]:
    if NEXUS_START.match(text):
        return [partial(from_newick, newick, sigla) for newick, sigla in nexus_trees(text)]
    if text.lstrip().startswith("<"):
        from variorum.formats.graphml import graphml_data
        from variorum.formats.xml import parse_xml

        text = "\n".join(graphml_data(parse_xml(path), "stemmata"))
        if not (starts := [graph.start() for graph in _DOT.finditer(text)]):
            raise InputError("This XML holds no stemma as Stemmaweb saves one. Give dot, Newick or NEXUS.")
        return [partial(from_dot, text[start:stop]) for start, stop in pairwise([*starts, len(text)])]
    if _DOT.search(text) or path.suffix.lower() in (".dot", ".gv"):
        return [partial(from_dot, text)]
    return [partial(from_newick, newick) for newick in newick_trees(text)]


def write_stemma(stemma: Stemma, path: str | Path) -> None:
    """Write dot (.dot, .gv) or Newick (.nwk, .newick, .tre, .tree), as the name's ending says."""
    path = Path(path)
    if (writer := STEMMA_WRITERS.get(path.suffix.lower())) is None:
        raise InputError(
            f"Cannot tell the format of {path.name}. End the name with {', '.join(STEMMA_WRITERS)}."
        )
    path.write_text(writer(stemma), encoding="utf-8")
