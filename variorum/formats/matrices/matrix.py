"""What NEXUS and PHYLIP share: readings as symbols, and names that other programs accept."""

import re
from collections.abc import Sequence
from itertools import count
from string import ascii_uppercase, digits
from unicodedata import name as character_name
from unicodedata import normalize

import numpy as np
from jaxtyping import Int

from variorum.errors import InputError
from variorum.texts.collation import LACUNA, Cell, Collation
from variorum.texts.wording import counted, listed

SYMBOLS = (digits + ascii_uppercase)[:32]
"""IQ-TREE's symbols for morphological data, in its order."""

CELL = re.compile(r"\{[^{}]*\}|\([^()]*\)|\S")
GAP_NOTE = "Missing data ({missing}) were taken as lacunae, and gaps ({gap}) as empty cells."


def cell_from_symbols(text: str, meanings: dict[str, Cell], *, words: bool = False) -> Cell:
    """A symbol, or a set of them in braces or brackets, which is taken as one of these."""
    if len(text) < 3 or text[0] not in "{(":
        return meanings.get(text, text)
    inner = text[1:-1]
    if ":" in inner:  # Frequencies, as in (0:0.5 1:0.5 2:0).
        symbols = [symbol for symbol, share in re.findall(r"(\S+?):([\d.]+)", inner) if share.strip("0.")]
    else:
        symbols = inner.replace(",", " ").split() if words else re.findall(r"[^\s,/]", inner)
    return one_of(symbols, meanings)


def one_of(symbols: Sequence[str], meanings: dict[str, Cell]) -> Cell:
    """The cell that has one of `symbols`; a lacuna if one of them is."""
    cells = [meanings.get(symbol, symbol) for symbol in symbols]
    return tuple(cell for cell in cells if isinstance(cell, str)) if None not in cells else None


def ranked_readings(collation: Collation, max_states: int) -> list[list[int]]:
    """For each unit, the readings that get a symbol: the commonest first, and at most `max_states`."""
    if not 2 <= max_states <= len(SYMBOLS):
        raise InputError(f"The number of states must be between 2 and {len(SYMBOLS)}.")
    ranked = []
    for texts, states in zip(collation.readings, collation.states.T, strict=True):
        counts = np.bincount(states[states != LACUNA], minlength=len(texts))
        ranked.append(np.argsort(-counts, kind="stable")[:max_states].tolist())
    return ranked


def symbol_matrix(collation: Collation, ranked: list[list[int]]) -> Int[np.ndarray, "witness unit"]:
    """The ASCII code of each cell's symbol: ? for a lacuna, an ambiguous cell or a reading with no symbol."""
    matrix = np.empty(collation.states.shape, np.uint8)
    for unit, (texts, order) in enumerate(zip(collation.readings, ranked, strict=True)):
        codes = np.full(len(texts) + 1, ord("?"), np.uint8)  # LACUNA indexes the last.
        codes[order] = list(SYMBOLS[: len(order)].encode())
        matrix[:, unit] = codes[collation.states[:, unit]]
    return matrix


def with_evidence(names: Sequence[str], matrix: np.ndarray) -> tuple[list[int], list[str]]:
    """The rows to write, since IQ-TREE refuses one that is all ?; and a note on the others."""
    known = (matrix != ord("?")).any(axis=1)
    blank = [name for name, is_known in zip(names, known, strict=True) if not is_known]
    notes = [f"Left {listed(blank)} out of the matrix, for want of any certain reading."] if blank else []
    return np.flatnonzero(known).tolist(), notes


def overflow_note(collation: Collation, matrix: np.ndarray, max_states: int, limit: str) -> list[str]:
    dropped = (matrix == ord("?")) & (collation.states != LACUNA)
    if not dropped.any():
        return []
    units, cells = counted(int(dropped.any(axis=0).sum()), "unit"), counted(int(dropped.sum()), "cell")
    return [
        f"In {units} with more than {max_states} readings, the rarest are written as ? ({cells}). "
        f"{limit}; for IQ-TREE, --max-states can be 32."
    ]


def safe_names(sigla: Sequence[str], length: int) -> tuple[list[str], list[str]]:
    """Names in ASCII letters, digits and _ that differ in more than case; and a note on any changes."""
    names: dict[str, str] = {}
    taken: set[str] = set()
    for siglum in sorted(sigla, key=lambda siglum: _ascii(siglum)[:length] != siglum):
        stem = _ascii(siglum)
        numbered = (stem[: length - len(end)] + end for end in ("" if n == 1 else f"_{n}" for n in count(1)))
        names[siglum] = next(name for name in numbered if name.lower() not in taken)
        taken.add(names[siglum].lower())
    changes = [f"{siglum} as {names[siglum]}" for siglum in sigla if names[siglum] != siglum]
    notes = (
        [f"So that other programs accept the names, wrote {listed(changes, len(changes))}."]
        if changes
        else []
    )
    return [names[siglum] for siglum in sigla], notes


def _ascii(siglum: str) -> str:
    def spelled(match: re.Match[str]) -> str:
        name = character_name(match[0], "")
        return name.split()[-1].lower() if " LETTER " in name else ""

    text = re.sub(r"[^\x00-\x7f]", spelled, normalize("NFKD", siglum))
    return re.sub(r"\W+", "_", text.replace(".", "")).strip("_") or "w"
