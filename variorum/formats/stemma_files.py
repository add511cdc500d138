"""Reading and writing a stemma, in dot or Newick."""

import re
from pathlib import Path

from variorum.errors import InputError
from variorum.formats.decoding import read_text
from variorum.formats.stemmata.dot import from_dot, to_dot
from variorum.formats.stemmata.newick import from_newick, to_newick
from variorum.texts.stemma import Stemma

_DOT = re.compile(r"^\s*(strict\s+)?(di)?graph\b[^{(]*\{", re.IGNORECASE | re.MULTILINE)
STEMMA_WRITERS = dict.fromkeys((".dot", ".gv"), to_dot) | dict.fromkeys(
    (".nwk", ".newick", ".tre", ".tree"), to_newick
)


def read_stemma(path: str | Path) -> Stemma:
    """Read a stemma from dot or Newick, whatever the file is called."""
    path = Path(path)
    text = read_text(path)
    if not text.strip():
        raise InputError(f"{path.name} is empty.")
    is_dot = _DOT.search(text) or path.suffix.lower() in (".dot", ".gv")
    try:
        return from_dot(text) if is_dot else from_newick(text)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


def write_stemma(stemma: Stemma, path: str | Path) -> None:
    """Write dot (.dot, .gv) or Newick (.nwk, .newick, .tre, .tree), as the name's ending says."""
    path = Path(path)
    if (writer := STEMMA_WRITERS.get(path.suffix.lower())) is None:
        raise InputError(
            f"Cannot tell the format of {path.name}. End the name with {', '.join(STEMMA_WRITERS)}."
        )
    path.write_text(writer(stemma), encoding="utf-8")
