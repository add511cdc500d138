"""Writing NEXUS that IQ-TREE and MrBayes accept, with a key from its symbols back to the words.

Neither program takes state labels, other alphabets or many states, so the key is in comments, one
for each witness and unit: `[variorum 1 unit 7 label words words ...]`, with each field percent-encoded.
"""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, unquote

from variorum.errors import InputError
from variorum.formats.matrices import matrix
from variorum.texts.collation import Cell, Collation
from variorum.texts.collation.rewriting import noted, rows_of, with_rows

MRBAYES_STATES = 10
_VERSION = "1"
_KEY = re.compile(r"\[variorum (\d+) (\w+) ([^\]]*)\]")


def _comment(kind: str, *fields: object) -> str:
    return f"[variorum {_VERSION} {kind} {' '.join(quote(str(field), safe='') or '=' for field in fields)}]"


def write_nexus(collation: Collation, path: Path, max_states: int = MRBAYES_STATES) -> list[str]:
    """An omission is a state like any other, a lacuna is ?, and an ambiguous cell is {01}."""
    names, notes = matrix.safe_names(collation.witnesses, 60)
    ranked = matrix.ranked_readings(collation, max_states)
    codes = matrix.symbol_matrix(collation, ranked)
    notes += matrix.overflow_note(collation, codes, max_states, f"MrBayes takes {MRBAYES_STATES}")
    kept, left_out = matrix.with_evidence(collation.witnesses, codes)
    rows = [list(row.tobytes().decode()) for row in codes]
    for (witness, unit), among in collation.ambiguous.items():
        if set(among) <= set(ranked[unit]):
            symbols = sorted(matrix.SYMBOLS[ranked[unit].index(state)] for state in among)
            rows[witness][unit] = "{" + "".join(symbols) + "}"

    key = [_comment("matrix", "symbols" if collation.symbolic else "words")]
    for name, siglum in zip(names, collation.witnesses, strict=True):
        key.append(_comment("witness", name, siglum, *collation.dates.get(siglum, ())))
    unwritten = set(names) - {names[row] for row in kept}
    key.append(_comment("unwritten", *sorted(unwritten)))
    for unit, cells in enumerate(rows_of(collation)):
        label = collation.unit_labels[unit] if collation.unit_labels else ""
        key.append(
            _comment("unit", unit + 1, label, *(collation.readings[unit][state] for state in ranked[unit]))
        )
        for name, cell, row in zip(names, cells, rows, strict=True):
            if cell is not None and (row[unit] == "?" or name in unwritten):
                key.append(_comment("cell", unit + 1, name, *([cell] if isinstance(cell, str) else cell)))
    key += [_comment("types", unit, *names) for unit, names in enumerate(collation.unit_types, 1) if names]
    if collation.unit_weights:
        key.append(_comment("weights", *collation.unit_weights))
        notes.append("The units' weights are in the key, which other programs do not read.")
    key += [_comment("shared", place, text) for place, text in enumerate(collation.shared_text) if text]

    width, num_symbols = max(map(len, names), default=0), max([2, *map(len, ranked)])
    lines = [
        "#NEXUS",
        "BEGIN DATA;",
        f"  DIMENSIONS NTAX={len(kept)} NCHAR={collation.num_units};",
        f'  FORMAT DATATYPE=STANDARD MISSING=? GAP=- SYMBOLS="{matrix.SYMBOLS[:num_symbols]}";',
        "  MATRIX",
        *(f"    {names[row]:<{width}} {''.join(rows[row])}" for row in kept),
        "  ;",
        "END;",
    ]
    path.write_text("\n".join([*lines, *key, ""]), "ascii")
    return notes + left_out


def apply_key(collation: Collation, text: str) -> Collation:
    """Put back the sigla and the words, if `text` has a key and it still fits the matrix."""
    key: dict[str, list[list[str]]] = defaultdict(list)
    for version, kind, fields in _KEY.findall(text):
        if version != _VERSION:
            raise InputError(f"The key to the symbols has format {version}, from a newer variorum.")
        key[kind].append(["" if field == "=" else unquote(field) for field in fields.split()])
    if not key["matrix"]:
        return collation
    try:
        return _keyed(collation, key)
    except ValueError, LookupError:
        return noted(
            collation, "The key in the comments no longer fits the matrix, so the symbols were kept."
        )


def _keyed(collation: Collation, key: dict[str, list[list[str]]]) -> Collation:
    rare = {(int(unit), name): tuple(texts) for unit, name, *texts in key["cell"]}
    sigla = {name: siglum for name, siglum, *_ in key["witness"]}
    present = {*collation.witnesses, *key["unwritten"][0]}
    names = [name for name in {**sigla, **dict.fromkeys(collation.witnesses)} if name in present]
    rows = []
    for cells, (unit, _, *texts) in zip(rows_of(collation), key["unit"], strict=True):
        words = dict(zip(matrix.SYMBOLS, texts, strict=False))
        spelled = {cell: _spelled(cell, words) for cell in set(cells) if cell is not None}
        written = dict(zip(collation.witnesses, cells, strict=True))
        rows.append(
            [
                spelled[x] if (x := written.get(name)) is not None else rare.get((int(unit), name))
                for name in names
            ]
        )
    dates = {siglum: (int(years[0]), int(years[1])) for _, siglum, *years in key["witness"] if years}
    labels, shared = (
        [fields[1] for fields in key["unit"]],
        {int(place): text for place, text in key["shared"]},
    )
    types = {int(unit): tuple(names) for unit, *names in key["types"]}
    collation = replace(
        collation,
        unit_types=tuple(types.get(unit + 1, ()) for unit in range(len(rows))) if types else (),
        unit_weights=tuple(float(weight) for weights in key["weights"] for weight in weights),
        unit_labels=tuple(labels) if any(labels) else (),
        shared_text=tuple(shared.get(place, "") for place in range(len(rows) + 1)) if shared else (),
        symbolic=key["matrix"][0][0] == "symbols",
        dates=dates,
        notes=(
            "Sigla, readings and omissions were restored from the key in the comments; other ? are lacunae.",
        ),
    )
    return with_rows(collation, [sigla.get(name, name) for name in names], rows)


def _spelled(cell: str | tuple[str, ...], words: dict[str, str]) -> Cell:
    return tuple(words[symbol] for symbol in cell) or cell
