"""Reading a NEXUS matrix.

Collations stretch the standard: symbols go undeclared, sigla differ only in case, and a unit may
have more readings than there are letters. So the matrix is taken as it stands, and checked only
against its dimensions.
"""

import re
from dataclasses import replace
from itertools import groupby

from variorum.errors import MAX_TOKENS, MAX_UNITS, MAX_WITNESSES, InputError, check_limit
from variorum.formats.decoding import tidy
from variorum.formats.matrices import matrix
from variorum.formats.matrices.nexus_key import apply_key
from variorum.texts.collation import OMISSION, Cell, Collation
from variorum.texts.wording import counted

_QUOTED = r"(?<![^\s=,/({\]])'(?:[^'\n]|'')*'"  # Inside a word, an apostrophe is a prime.
_COMMENT = r"\[(?:[^\[\]]|\[[^\[\]]*\])*\]"
_COMMAND = re.compile(rf'(?:[^;\'"]++|{_QUOTED}|"[^"\n]*"|[\'"])*+;?')
_WORD = re.compile(rf"{_QUOTED}|[,/]|[^\s,/]+")
_MATRIX_WORD = re.compile(rf"{_QUOTED}|\{{[^{{}}]*\}}|\([^()]*\)|[^\s{{(]+|\S")
_SETTING = re.compile(r"""(\w+)(?:\s*=\s*("[^"]*"|'[^']*'|\S+))?""")

type _Commands = dict[str, str]


def collation_from_nexus(text: str) -> Collation:
    """Read the DATA or CHARACTERS block."""
    blocks = _blocks(text)
    matrices = [
        commands for name, commands in blocks if name in ("data", "characters") and "matrix" in commands
    ]
    if len(matrices) != 1:
        raise InputError(
            f"Found {counted(len(matrices), 'matrix', 'matrices')} of characters; there must be one."
        )
    commands, taxa = matrices[0], dict(blocks).get("taxa", {})
    settings = _settings(
        " ".join([taxa.get("dimensions", ""), commands.get("dimensions", ""), commands.get("format", "")])
    )
    if not settings.get("nchar", "").isdecimal():
        raise InputError("The NEXUS file does not give NCHAR in its DIMENSIONS.")
    declared = [
        _unquoted(word) for word in _WORD.findall(commands.get("taxlabels") or taxa.get("taxlabels", ""))
    ]
    num_units = int(settings["nchar"])
    num_witnesses = int(settings["ntax"]) if settings.get("ntax", "").isdecimal() else len(declared)
    check_limit(num_units, MAX_UNITS, "units")
    check_limit(num_witnesses, MAX_WITNESSES, "witnesses")
    check_limit(num_witnesses * num_units, MAX_TOKENS, "cells")

    if _is_on(settings, "transpose"):
        _, units = _rows(commands["matrix"], settings, num_units, num_witnesses)
        sigla = declared
    else:
        sigla, rows = _rows(commands["matrix"], settings, num_witnesses, num_units)
        sigla, units = sigla or declared, list(map(list, zip(*rows, strict=True)))
    if not sigla:
        raise InputError("The NEXUS file gives no TAXLABELS for its matrix.")
    meanings, match = _meanings(settings, set().union(*units)), settings.get("matchchar")
    collation = Collation.from_rows(
        sigla,
        ([meanings[unit[0] if symbol == match else symbol] for symbol in unit] for unit in units),
        symbolic=True,
        notes=(matrix.GAP_NOTE.format(missing=settings.get("missing", "?"), gap=settings.get("gap", "-")),),
    )
    return apply_key(_with_labels(collation, commands, settings), text)


def _blocks(text: str) -> list[tuple[str, _Commands]]:
    text = re.sub(
        rf"({_QUOTED})|{_COMMENT}", lambda match: match[1] or "", re.sub(r"(?i)^\s*#NEXUS", "", text)
    )
    commands: _Commands = {}
    found = []
    for match in _COMMAND.finditer(text):
        word, *rest = match[0].removesuffix(";").split(maxsplit=1) or [""]
        if word.lower() == "begin":
            commands = {}
            found.append(("".join(rest).strip().lower(), commands))
        else:
            commands[word.lower()] = "".join(rest)
    return found


def _settings(text: str) -> dict[str, str]:
    return {key.lower(): value.strip("\"'") for key, value in _SETTING.findall(text)}


def _is_on(settings: dict[str, str], name: str) -> bool:
    return settings.get(name, "no").lower() != "no"


def _unquoted(word: str) -> str:
    return tidy(word[1:-1].replace("''", "'") if len(word) > 1 and word[0] == word[-1] == "'" else word)


def _rows(
    text: str, settings: dict[str, str], num_rows: int, width: int
) -> tuple[list[str], list[list[str]]]:
    """The names and the cells of the matrix's rows."""
    lines = [line for line in text.splitlines() if line.strip()]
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
            name = re.findall(rf"{_QUOTED}|\S+", line.lstrip()[:1000])[0]
            name, line = _unquoted(name), line.lstrip()[len(name) :]
        if interleaved and number >= num_rows:
            if named and name not in names:
                raise InputError(f"{name} is in a later block of the matrix, but not in the first.")
            row = rows[names.index(name) if named else number % num_rows]
        elif starts_row:
            names.append(name)
            rows.append(row := [])
        row += map(_unquoted, _MATRIX_WORD.findall(line)) if as_words else matrix.CELL.findall(line)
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


def _with_labels(collation: Collation, commands: _Commands, settings: dict[str, str]) -> Collation:
    """Name the units, and their states where the names are all different."""
    labels = dict(enumerate(map(_unquoted, _WORD.findall(commands.get("charlabels", "")))))
    symbols = settings.get("symbols", "0123456789").replace(" ", "")
    states: dict[int, dict[str, str]] = {}
    for command in ("charstatelabels", "statelabels"):
        for is_comma, group in groupby(_WORD.findall(commands.get(command, "")), ",".__eq__):
            number, *words = group
            if is_comma or not number.isdecimal():
                continue
            if command == "charstatelabels":
                cut = words.index("/") if "/" in words else len(words)
                labels[int(number) - 1], words = " ".join(map(_unquoted, words[:cut])), words[cut + 1 :]
            states[int(number) - 1] = dict(zip(symbols, map(_unquoted, words), strict=False))
    readings = []
    for unit, texts in enumerate(collation.readings):
        named = tuple(states.get(unit, {}).get(text) or text for text in texts)
        readings.append(named if len(set(named)) == len(texts) else texts)
    unit_labels = tuple(labels.get(unit) or str(unit + 1) for unit in range(collation.num_units))
    return replace(
        collation, readings=tuple(readings), unit_labels=unit_labels if any(labels.values()) else ()
    )
