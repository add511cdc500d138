"""Reading a NEXUS matrix.

Collations stretch the standard: symbols go undeclared, sigla differ only in case, and a unit may
have more readings than there are letters. So the matrix is taken as it stands, and checked only
against its dimensions.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, groupby

from variorum.errors import MAX_TOKENS, MAX_UNITS, MAX_WITNESSES, InputError, check_limit
from variorum.formats.matrices import matrix
from variorum.formats.matrices.nexus_blocks import (
    QUOTED,
    WORD,
    Block,
    blocks_of,
    settings_of,
    unquoted,
    words_of,
)
from variorum.formats.matrices.nexus_key import apply_key
from variorum.formats.matrices.nexus_sets import SET_COMMANDS, UnitSets, matrix_named
from variorum.formats.tables.marks import MARKED_OMISSION, marked_gap
from variorum.texts.collation import OMISSION, Cell, Collation
from variorum.texts.collation.gaps import Empty, mark_lacunae
from variorum.texts.collation.rewriting import noted, rows_of, with_rows
from variorum.texts.collation.weighting import weighted
from variorum.texts.wording import counted, in_full

_MATRIX_WORD = re.compile(rf"{QUOTED}|\{{[^{{}}]*\}}|\([^()]*\)|[^\s{{(]+|\S")
_READ = ("title", "link", "dimensions", "format", "taxlabels", "matrix")
_READ_FOR_LABELS = ("charlabels", "statelabels", "charstatelabels")


def collation_from_nexus(text: str, *, empty: Empty = "auto") -> Collation:
    """Read the DATA and CHARACTERS blocks, one after the other, and the sets that go with them."""
    taxa: list[Block] = []
    parts: list[tuple[str, Collation, UnitSets]] = []
    unread: Counter[str] = Counter()
    for block in blocks_of(text):
        if block.name == "taxa":
            taxa.append(block)
        elif _holds_states(block) and block.get("matrix"):
            linked = settings_of(block.get("link")).get("taxa")
            own = [one for one in taxa if _title(one) == linked] or taxa or [Block("taxa", [])]
            part = _matrix(block, own[-1], empty)
            part = part if parts else apply_key(part, text)
            types = [list(names) for names in part.unit_types or [()] * part.num_units]
            parts.append((_title(block), part, UnitSets(part.unit_labels, types, [1.0] * part.num_units)))
        for command, rest in block.commands:
            if command in SET_COMMANDS and parts:
                about = matrix_named(rest) or settings_of(block.get("link")).get("characters")
                next((x for x in parts if x[0] == about), parts[-1])[2].read(command, rest, unread)
            elif command not in (*_READ, *_READ_FOR_LABELS) or (
                command == "matrix" and not _holds_states(block)
            ):
                unread[command.upper()] += 1
    if not parts:
        raise InputError("Found 0 matrices of characters. A file of trees is a stemma, not a collation.")
    collation = parts[0][1] if len(parts) == 1 else _joined([(title, part) for title, part, _ in parts])
    unit_types = tuple(tuple(dict.fromkeys(names)) for *_, sets in parts for names in sets.types)
    collation = replace(collation, unit_types=unit_types if any(unit_types) else ())
    if unread:
        commands = in_full(f"{name} ({count:,})" for name, count in unread.items())
        collation = noted(collation, f"Did not follow the NEXUS commands {commands}.")
    return weighted(collation, [x for *_, sets in parts for x in sets.weights_in_force()])


def _holds_states(block: Block) -> bool:
    return block.name in ("data", "characters")


def _title(block: Block) -> str:
    return unquoted(block.get("title").strip())


def _joined(parts: list[tuple[str, Collation]]) -> Collation:
    """A witness that one of the matrices lacks has a lacuna there."""
    sigla = list(dict.fromkeys(siglum for _, part in parts for siglum in part.witnesses))
    check_limit(len(sigla) * sum(part.num_units for _, part in parts), MAX_TOKENS, "cells")
    cells = (dict(zip(part.witnesses, row, strict=True)) for _, part in parts for row in rows_of(part))
    return Collation.from_rows(
        sigla,
        (list(map(row.get, sigla)) for row in cells),
        unit_labels=tuple(
            f"{title or number}.{part.unit_label(unit)}"
            for number, (title, part) in enumerate(parts, 1)
            for unit in range(part.num_units)
        ),
        symbolic=True,
        notes=(
            f"Joined {counted(len(parts), 'matrix', 'matrices')}, one after the other.",
            *dict.fromkeys(chain.from_iterable(part.notes for _, part in parts)),
        ),
    )


def _matrix(block: Block, taxa: Block, empty: Empty) -> Collation:
    settings = settings_of(" ".join([taxa.get("dimensions"), block.get("dimensions"), block.get("format")]))
    if not settings.get("nchar", "").isdecimal() or not int(settings["nchar"]):
        raise InputError("The NEXUS file does not give NCHAR in its DIMENSIONS.")
    if settings.get("datatype", "").lower() == "continuous":
        raise InputError("The matrix holds measurements (DATATYPE=CONTINUOUS), not readings.")
    declared = words_of(block.get("taxlabels") or taxa.get("taxlabels"))
    num_units = int(settings["nchar"])
    num_witnesses = int(settings["ntax"]) if settings.get("ntax", "").isdecimal() else len(declared)
    check_limit(num_units, MAX_UNITS, "units")
    check_limit(num_witnesses, MAX_WITNESSES, "witnesses")
    check_limit(num_witnesses * num_units, MAX_TOKENS, "cells")

    if _is_on(settings, "transpose"):
        labels, units = _rows(block.get("matrix"), settings, num_units, num_witnesses)
        sigla = declared
    else:
        sigla, rows = _rows(block.get("matrix"), settings, num_witnesses, num_units)
        sigla, labels, units = sigla or declared, [], list(map(list, zip(*rows, strict=True)))
    if not sigla:
        raise InputError("The NEXUS file gives no TAXLABELS for its matrix.")
    meanings, match = _meanings(settings, set().union(*units)), settings.get("matchchar")
    if match:
        units = [[unit[0] if symbol == match else symbol for symbol in unit] for unit in units]
    collation = Collation.from_rows(
        sigla,
        (list(map(meanings.__getitem__, unit)) for unit in units),
        symbolic=True,
        notes=(matrix.GAP_NOTE.format(missing=settings.get("missing", "?"), gap=settings.get("gap", "-")),),
    )
    labels = words_of(block.get("charlabels")) or labels
    return _with_labels(mark_lacunae(collation, empty), block, settings, labels)


def _is_on(settings: dict[str, str], name: str) -> bool:
    return settings.get(name, "no").lower() != "no"


def _rows(
    text: str, settings: dict[str, str], num_rows: int, width: int
) -> tuple[list[str], list[list[str]]]:
    """The names and the cells of the matrix's rows."""
    lines = [line for line in text.splitlines() if line.strip()]
    if len(lines) < num_rows:  # Rows need not start on a line of their own.
        lines = _MATRIX_WORD.findall(text)
    named = "nolabels" not in settings and settings.get("labels", "").lower() != "no"
    symbols = settings.get("symbols", "").split()
    # States are words if the file says so, or lists long symbols, or has just one word for each cell.
    as_words = _is_on(settings, "tokens") or (len(symbols) > 10 and max(map(len, symbols)) > 1)
    if len(lines) == num_rows and width > 1:
        as_words = as_words or all(len(_MATRIX_WORD.findall(line)) == width + named for line in lines)
    starts_again = named and 0 < num_rows < len(lines) and lines[0].split()[0] == lines[num_rows].split()[0]
    interleaved = starts_again or (_is_on(settings, "interleave") and num_rows > 0)
    names: list[str] = []
    rows: list[list[str]] = []
    for number, line in enumerate(lines):
        # A row may run on over several lines, unless there are just enough lines to go round.
        starts_row = interleaved or len(lines) == num_rows or not rows or len(rows[-1]) >= width
        name = ""
        if starts_row and named:
            name = re.findall(rf"{QUOTED}|\S+", line.lstrip()[:1000])[0]
            name, line = unquoted(name), line.lstrip()[len(name) :]
        if interleaved and number >= num_rows:
            if named and name not in names:
                raise InputError(f"{name} is in a later block of the matrix, but not in the first.")
            row = rows[names.index(name) if named else number % num_rows]
        elif starts_row:
            names.append(name)
            rows.append(row := [])
        row += map(unquoted, _MATRIX_WORD.findall(line)) if as_words else matrix.CELL.findall(line)
    for number, (name, row) in enumerate(zip(names, rows, strict=True), 1):
        if len(row) != width:
            raise InputError(
                f"Row {name or number} of the matrix has {len(row):,} cells; DIMENSIONS says {width:,}."
            )
    if num_rows and len(rows) != num_rows:
        raise InputError(f"The matrix has {counted(len(rows), 'row')}; DIMENSIONS says {num_rows:,}.")
    return names if named else [], rows


def _meanings(settings: dict[str, str], cells: set[str]) -> dict[str, Cell]:
    special: dict[str, Cell] = {"?": None, "-": OMISSION}
    symbols = set(settings.get("symbols", "").replace(" ", ""))
    special = {sign: cell for sign, cell in special.items() if sign not in symbols}
    # Without RESPECTCASE, a and A are one state, unless the file lists them both.
    if not _is_on(settings, "respectcase"):
        special |= {symbol.swapcase(): symbol for symbol in symbols if symbol.swapcase() not in symbols}
    special |= {
        settings[name]: cell for name, cell in (("gap", OMISSION), ("missing", None)) if name in settings
    }
    for symbol, meaning in re.findall(r"(\S)\s*=\s*(\{[^}]*\}|\([^)]*\)|\S)", settings.get("equate", "")):
        special[symbol] = matrix.cell_from_symbols(meaning, special)
    words = any(len(cell) > 1 and cell[0] not in "{(" for cell in cells)
    return {cell: matrix.cell_from_symbols(cell, special, words=words) for cell in cells}


def _with_labels(collation: Collation, block: Block, settings: dict[str, str], names: list[str]) -> Collation:
    """Name the units, and their states where the names are all different. _ stands for no name."""
    labels = dict(enumerate(names))
    symbols = settings.get("symbols", "0123456789").replace(" ", "")
    states: dict[int, dict[str, str]] = {}
    for command in ("charstatelabels", "statelabels"):
        for is_comma, group in groupby(WORD.findall(block.get(command)), ",".__eq__):
            number, *words = group
            if is_comma or not number.isdecimal():
                continue
            if command == "charstatelabels":
                cut = words.index("/") if "/" in words else len(words)
                labels[int(number) - 1], words = " ".join(map(unquoted, words[:cut])), words[cut + 1 :]
            states[int(number) - 1] = {
                x: unquoted(y) for x, y in zip(symbols, words, strict=False) if y != "_"
            }
    labels = {unit: label for unit, label in labels.items() if label not in ("", "_")}
    unit_labels = tuple(labels.get(unit, str(unit + 1)) for unit in range(collation.num_units))
    collation = replace(collation, unit_labels=unit_labels if labels else ())
    return with_rows(collation, collation.witnesses, _named_rows(collation, states)) if states else collation


def _named_rows(collation: Collation, states: dict[int, dict[str, str]]) -> Iterator[list[Cell]]:
    for unit, (symbols, row) in enumerate(zip(collation.readings, rows_of(collation), strict=True)):
        names = {symbol: states.get(unit, {}).get(symbol) or symbol for symbol in symbols}
        is_distinct = len(set(names.values())) == len(names)
        meanings: dict[str, Cell] = {}
        for symbol, name in names.items():
            gap = marked_gap(name)
            is_only_omission = gap == MARKED_OMISSION and list(names.values()).count(name) == 1
            meanings[symbol] = (
                None if gap is None else OMISSION if is_only_omission else name if is_distinct else symbol
            )
        yield [meanings[x] if isinstance(x, str) else x and matrix.one_of(x, meanings) for x in row]
