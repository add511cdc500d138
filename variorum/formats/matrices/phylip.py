"""PHYLIP matrices: strict or relaxed names, sequential or interleaved."""

import re
from collections.abc import Callable
from pathlib import Path

from variorum.errors import MAX_UNITS, MAX_WITNESSES, InputError, check_limit
from variorum.formats.decoding import tidy
from variorum.formats.matrices import matrix
from variorum.texts.collation import OMISSION, Cell, Collation
from variorum.texts.collation.gaps import Empty, mark_lacunae
from variorum.texts.wording import counted

HEADER = re.compile(r"\s*(\d+)[ \t]+(\d+)(?:[ \t]+[A-Za-z]+)*[ \t]*[\r\n]")
PARS_STATES = 8
_NAME_LENGTH = 10
_MEANINGS: dict[str, Cell] = {"?": None, "-": OMISSION}

type _Rows = list[tuple[str, list[str]]]
type _SplitFn = Callable[[str], tuple[str, str]]


def collation_from_phylip(text: str, *, empty: Empty = "auto") -> Collation:
    """The file does not say how it is laid out, so take the layout that gives its first line's sizes."""
    header, *lines = (line for line in text.splitlines() if line.strip())
    num_witnesses, num_units = map(int, header.split()[:2])
    check_limit(num_witnesses, MAX_WITNESSES, "witnesses")
    check_limit(num_units, MAX_UNITS, "units")
    for split_fn in (_relaxed, _strict):
        for layout_fn in (_interleaved, _sequential):
            rows = layout_fn(lines, split_fn, num_witnesses, num_units)
            if rows and len(rows) == num_witnesses and all(len(cells) == num_units for _, cells in rows):
                return mark_lacunae(_collation(rows), empty)
    raise InputError(
        f"The first line promises {counted(num_witnesses, 'witness', 'witnesses')} of "
        f"{counted(num_units, 'unit')}, which the PHYLIP matrix does not have."
    )


def _relaxed(line: str) -> tuple[str, str]:
    name, *rest = line.split(maxsplit=1)
    return name, "".join(rest)


def _strict(line: str) -> tuple[str, str]:
    return line[:_NAME_LENGTH], line[_NAME_LENGTH:]


def _interleaved(lines: list[str], split_fn: _SplitFn, num_witnesses: int, num_units: int) -> _Rows:
    if not num_witnesses or len(lines) % num_witnesses:
        return []
    first_block = list(map(split_fn, lines[:num_witnesses]))
    if len({len(matrix.CELL.findall(start)) for _, start in first_block}) > 1:
        return []
    named = enumerate(first_block, num_witnesses)
    return [
        (name, matrix.CELL.findall(start + "".join(lines[n::num_witnesses]))) for n, (name, start) in named
    ]


def _sequential(lines: list[str], split_fn: _SplitFn, num_witnesses: int, num_units: int) -> _Rows:
    rows: _Rows = []
    for line in lines:
        if not rows or len(rows[-1][1]) >= num_units:
            name, line = split_fn(line)
            rows.append((name, []))
        rows[-1][1].extend(matrix.CELL.findall(line))
    return rows


def _collation(rows: _Rows) -> Collation:
    symbols = set().union(*(cells for _, cells in rows))
    meanings = {symbol: matrix.cell_from_symbols(symbol, _MEANINGS) for symbol in symbols}
    units = zip(*(cells for _, cells in rows), strict=True)
    return Collation.from_rows(
        [tidy(name) for name, _ in rows],
        ([meanings[unit[0] if symbol == "." else symbol] for symbol in unit] for unit in units),
        symbolic=True,
        notes=(matrix.GAP_NOTE.format(missing="?", gap="-"),),
    )


def write_phylip(collation: Collation, path: Path, max_states: int = PARS_STATES) -> list[str]:
    """Write names that fit PHYLIP's ten columns, then a space, so that strict and relaxed readers agree."""
    names, notes = matrix.safe_names(collation.witnesses, _NAME_LENGTH)
    symbols = matrix.symbol_matrix(collation, matrix.ranked_readings(collation, max_states))
    kept, left_out = matrix.with_evidence(collation.witnesses, symbols)
    lines = [f"{names[row]:<{_NAME_LENGTH}} {symbols[row].tobytes().decode()}" for row in kept]
    path.write_text("\n".join([f"{len(kept)} {collation.num_units}", *lines, ""]), "ascii")
    notes += left_out
    if collation.unit_weights:
        notes.append("PHYLIP does not hold the units' weights; NEXUS does.")
    if collation.ambiguous:
        notes.append(f"PHYLIP has no ambiguous cells, so {len(collation.ambiguous):,} are written as ?.")
    return notes + matrix.overflow_note(collation, symbols, max_states, f"PHYLIP's pars takes {PARS_STATES}")
