"""Reading a collation from whatever an editor has, and writing one for other programs."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, get_args

from variorum.errors import InputError
from variorum.formats.decoding import read_text, tidy
from variorum.formats.matrices import phylip
from variorum.formats.matrices.nexus import collation_from_nexus
from variorum.formats.matrices.nexus_key import MRBAYES_STATES, write_nexus
from variorum.formats.stemma_files import STEMMA_WRITERS
from variorum.formats.tables.grid import grid_from_frame, grid_from_text, grid_from_workbook
from variorum.formats.tables.layout import Direction
from variorum.formats.tables.table import collation_from_grid, write_table
from variorum.texts.collation import Collation, choices
from variorum.texts.collation.gaps import Empty
from variorum.texts.collation.rewriting import noted
from variorum.texts.wording import counted, listed

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TABLE_ENDINGS = (".csv", ".tsv", ".tab", ".xlsx")
_NEXUS_ENDINGS = (".nex", ".nexus", ".nxs")
_PHYLIP_ENDINGS = (".phy", ".phylip", ".ph")
_XML = re.compile(r"\s*<(\?xml|!DOCTYPE|!--|TEI|[\w:]+\s+xmlns)")
_JSON = re.compile(r'\s*\{\s*"')
_NEXUS = re.compile(r"\s*#NEXUS", re.IGNORECASE)


def read_collation(
    source: "str | os.PathLike[str] | Any",
    *,
    empty: Empty = "auto",
    witnesses_in: Direction = "auto",
    sheet: str | None = None,
    exclude: Collection[str] = (),
    section: str | None = None,
    ignore: Collection[str] = (),
    correctors: choices.Correctors = "declared",
    dates: Mapping[str, choices.Date] | None = None,
) -> Collation:
    """Read a file, a folder of transcriptions or a pandas DataFrame. The content decides the format.

    The result's `notes` say how the file was taken and what was set aside.

    Args:
        empty: What an empty cell of a table means; "auto" judges each gap by its length.
        witnesses_in: Whether a table has a witness in each of its "columns" or "rows".
        sheet: The sheet of a workbook; by default the fullest.
        exclude: Sigla to leave out.
        section: The units to keep, as "FIRST..LAST" or as one label.
        ignore: Any of "spelling", "case", "accents" and "punctuation".
        correctors: "own" makes every corrector a witness, and "omit" keeps first hands only.
            "declared" keeps those that have a column of their own or are in the list of witnesses.
        dates: For some sigla, a year or (earliest, latest).
    """
    for name, value, kind in (
        ("empty", empty, Empty),
        ("witnesses_in", witnesses_in, Direction),
        ("correctors", correctors, choices.Correctors),
    ):
        if value not in get_args(kind):
            raise InputError(f"{name} cannot be {value!r}. Choose from {listed(get_args(kind))}.")
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path is None and not hasattr(source, "columns"):
        raise InputError(
            f"A collation is read from a path or a DataFrame, not from a {type(source).__name__}."
        )
    if path is not None and not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    try:
        if path is None:
            collation = collation_from_grid(grid_from_frame(source), empty=empty, witnesses_in=witnesses_in)
        else:
            collation = _read_path(path, empty, witnesses_in, sheet, correctors)
        _check_size(collation)
    except InputError as error:
        if path is None or str(error).startswith(path.name):
            raise
        raise InputError(f"{path.name}: {error}") from error

    if dates:
        collation = choices.with_dates(collation, dates)
    collation = choices.without_witnesses(collation, [tidy(siglum) for siglum in _several(exclude)])
    if correctors == "omit":
        collation = choices.without_correctors(collation)
    if section:
        collation = choices.section_of(collation, section)
    if ignore:
        collation = choices.ignoring(collation, _several(ignore))
    _check_size(collation)
    blank = [
        siglum for siglum, share in zip(collation.witnesses, collation.coverage, strict=True) if not share
    ]
    return noted(collation, f"There is no text for {listed(blank)}.") if blank else collation


def _several(values: Collection[str]) -> Collection[str]:
    return [values] if isinstance(values, str) else values


def _check_size(collation: Collation) -> None:
    if collation.num_witnesses < 2:
        found = f"only one witness, {collation.witnesses[0][:60]}" if collation.witnesses else "no witnesses"
        raise InputError(f"Found {found}. A collation needs at least two.")
    if not collation.num_units:
        raise InputError(f"Found {counted(collation.num_witnesses, 'siglum', 'sigla')} but no readings.")


def _read_path(
    path: Path, empty: Empty, witnesses_in: Direction, sheet: str | None, correctors: choices.Correctors
) -> Collation:
    if path.is_dir():
        from variorum.formats.transcriptions import read_transcriptions
        from variorum.texts.alignment import align_texts

        texts, notes = read_transcriptions(path)
        return noted(align_texts(texts, empty=empty), *notes)
    with path.open("rb") as file:
        start = file.read(4)
    if start in _WORKBOOK_STARTS:
        grid, notes = grid_from_workbook(path, sheet)
        return noted(collation_from_grid(grid, empty=empty, witnesses_in=witnesses_in), *notes)
    text = read_text(path)
    if not text.strip():
        raise InputError("The file is empty.")
    ending = path.suffix.lower()
    if ending in STEMMA_WRITERS:
        raise InputError("This is a stemma, not a collation.")
    if _XML.match(text) or ending in (".xml", ".tei"):
        del text
        return _read_xml(path, empty, correctors)
    if _JSON.match(text) or ending == ".json":
        from variorum.formats.collatex import collation_from_json

        return collation_from_json(text, empty=empty)
    if _NEXUS.match(text) or ending in _NEXUS_ENDINGS:
        return collation_from_nexus(text)
    # A table of two numbered witnesses starts as PHYLIP does, but with a tab.
    if (header := phylip.HEADER.match(text)) and (ending in _PHYLIP_ENDINGS or "\t" not in header[0]):
        return phylip.collation_from_phylip(text)
    return collation_from_grid(grid_from_text(text), empty=empty, witnesses_in=witnesses_in)


def _read_xml(path: Path, empty: Empty, correctors: choices.Correctors) -> Collation:
    from variorum.formats.collatex import collation_from_collatex_xml, is_collatex
    from variorum.formats.tei.apparatus import collation_from_apparatus
    from variorum.formats.xml import parse_xml

    root = parse_xml(path)
    if is_collatex(root):
        return collation_from_collatex_xml(root, empty=empty, correctors=correctors)
    return collation_from_apparatus(root, correctors=correctors)


def write_collation(
    collation: Collation, path: str | os.PathLike[str], *, max_states: int | None = None
) -> list[str]:
    """Write a table (.csv, .tsv, .xlsx), NEXUS (.nex) or PHYLIP (.phy), as the name's ending says.

    Args:
        max_states: The most symbols in one unit of NEXUS or PHYLIP, up to IQ-TREE's 32. By default,
            what MrBayes (10) and PHYLIP's pars (8) accept.

    Returns:
        Sentences on anything that the format could not hold.
    """
    path = Path(path)
    ending = path.suffix.lower()
    if ending in _NEXUS_ENDINGS:
        return write_nexus(collation, path, MRBAYES_STATES if max_states is None else max_states)
    if ending in _PHYLIP_ENDINGS:
        return phylip.write_phylip(collation, path, phylip.PARS_STATES if max_states is None else max_states)
    if ending not in _TABLE_ENDINGS:
        raise InputError(
            f"Cannot tell the format of {path.name}. End the name with .csv, .tsv, .xlsx, .nex or .phy."
        )
    write_table(collation, path)
    return ["A table does not hold the witnesses' dates; NEXUS does."] if collation.dates else []
