"""CollateX's alignments, in JSON and XML."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lxml.etree import _Element as Element

from variorum.errors import MAX_UNITS, MAX_WITNESSES, InputError, check_limit
from variorum.formats.decoding import tidy
from variorum.formats.tables.layout import Direction
from variorum.formats.tables.marks import LACUNA_MARK
from variorum.formats.tables.orientation import lead_in_agreement
from variorum.formats.tables.table import without_common_extension
from variorum.formats.tei.apparatus import collation_from_apparatus
from variorum.formats.xml import local_name
from variorum.texts.collation import Collation
from variorum.texts.collation.choices import Correctors
from variorum.texts.collation.gaps import Empty, mark_lacunae
from variorum.texts.collation.rewriting import map_readings, noted

_STRUCK_OR_NOTE = re.compile(r"<(m?del|note)\b[^<>]*(?<!/)>.*?</\1>")
_TAG = re.compile(r"</?[A-Za-z][\w:.-]*(\s[^<>]*)?/?>")
_SURELY_A_TAG = re.compile(r"</[A-Za-z][\w:.-]*>|<[A-Za-z][^<>]*/>")


def is_collatex(root: Element) -> bool:
    """Whether the XML is an aligner's, and not an editor's."""
    if "collatex" in root.tag or local_name(root) == "alignment":
        return True
    has_apparatus_only = all(root.find(f".//{{*}}{name}") is None for name in ("lem", "listWit", "text"))
    return local_name(root) in ("root", "apparatus") and has_apparatus_only


def collation_from_collatex_xml(root: Element, *, empty: Empty, correctors: Correctors) -> Collation:
    """Read the table of rows and cells, or the apparatus."""
    if local_name(root) == "alignment":
        rows = [{cell.get("sigil", ""): "".join(cell.itertext()) for cell in row} for row in root]
        sigla = list(dict.fromkeys(siglum for row in rows for siglum in row))
        return _from_rows(sigla, [[row.get(siglum, "") for siglum in sigla] for row in rows], empty)
    collation = collation_from_apparatus(root, correctors=correctors, aligned=True)
    if any(_SURELY_A_TAG.search(text) for texts in collation.readings for text in texts):
        collation = replace(
            map_readings(collation, _untagged), shared_text=tuple(map(_untagged, collation.shared_text))
        )
        collation = noted(collation, "Took the markup, and any deleted words, out of the readings.")
    return mark_lacunae(collation, empty)


def _untagged(text: str) -> str:
    return tidy(_TAG.sub("", _STRUCK_OR_NOTE.sub("", text)))


def collation_from_json(text: str, *, empty: Empty, witnesses_in: Direction = "auto") -> Collation:
    """Read "witnesses" and "table", either way round; or "alignment"; or align CollateX's input."""
    try:
        document = json.loads(text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"This is not valid JSON ({error}).") from error
    try:
        if "alignment" in document:
            sigla = [column["witness"] for column in document["alignment"]]
            table = _texts([column["tokens"] for column in document["alignment"]])
            return _from_rows(sigla, _turned(table), empty)
        if "table" not in document:
            return _aligned(document["witnesses"], empty)
        sigla = [one["id"] if isinstance(one, dict) else one for one in document["witnesses"]]
        table = _texts(document["table"])
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            'This JSON is not CollateX\'s, which has "witnesses" and "table", or "alignment".'
        ) from error
    by_witness = len(table) == len(sigla)
    if by_witness and all(len(row) == len(sigla) for row in table):
        lead = lead_in_agreement(table, _turned(table))
        if witnesses_in == "auto" and not lead and _turned(table) != list(map(tuple, table)):
            raise InputError(
                "The table is square, and its witnesses may lie either way. "
                "Say which, with --witnesses-in columns or --witnesses-in rows."
            )
        by_witness = lead < 0 if witnesses_in == "auto" else witnesses_in == "rows"
    return _from_rows(sigla, _turned(table) if by_witness else table, empty)


def _tokens(cell: Any) -> list[str]:
    tokens = cell if isinstance(cell, list) else [cell]
    texts = (one["t"] if isinstance(one, dict) else one for one in tokens)
    return [str(text) for text in texts if text is not None]


def _texts(table: list[list[Any]]) -> list[list[str]]:
    """Tokens may carry the spaces that follow them, or may have none."""
    sample = [token for row in table[:200] for cell in row[:200] for token in _tokens(cell)]
    joint = "" if 2 * sum(token[-1:].isspace() for token in sample) > len(sample) else " "
    return [[tidy(joint.join(_tokens(cell))) for cell in row] for row in table]


def _turned(columns: list[list[str]]) -> list[Sequence[str]]:
    if len(set(map(len, columns))) > 1:
        raise InputError("The witnesses have different numbers of cells, so they are not aligned.")
    return list(zip(*columns, strict=True))


def _aligned(witnesses: list[dict[str, Any]], empty: Empty) -> Collation:
    from variorum.texts.alignment import align_texts

    texts = {
        tidy(str(one["id"])): one.get("content") or " ".join(_tokens(one["tokens"])) for one in witnesses
    }
    if len(texts) < len(witnesses):
        raise InputError("Repeated sigla. Give each witness its own id.")
    return noted(
        align_texts(texts, empty=empty), "The file holds texts and no alignment, so they were aligned."
    )


def _from_rows(sigla: Sequence[object], rows: Sequence[Sequence[str]], empty: Empty) -> Collation:
    check_limit(len(sigla), MAX_WITNESSES, "witnesses")
    check_limit(len(rows), MAX_UNITS, "units")
    cells = ([None if cell == LACUNA_MARK else tidy(cell) for cell in row] for row in rows)
    collation = Collation.from_rows(without_common_extension([tidy(str(siglum)) for siglum in sigla]), cells)
    marks_lacunae = any(LACUNA_MARK in row for row in rows)
    return mark_lacunae(collation, "omission" if empty == "auto" and marks_lacunae else empty)
