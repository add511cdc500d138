"""Reading a collation from whatever an editor has, and writing one for other programs."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple, get_args
from zipfile import ZipFile, is_zipfile

from variorum.errors import InputError
from variorum.formats.decoding import decode_file, encoding_note, tidy
from variorum.formats.matrices import nexus_blocks, phylip
from variorum.formats.matrices.nexus import collation_from_nexus
from variorum.formats.matrices.nexus_key import MRBAYES_STATES, write_nexus
from variorum.formats.stemma_files import STEMMA_WRITERS
from variorum.formats.tables.grid import Grid, grid_from_frame, grid_from_text
from variorum.formats.tables.layout import Direction
from variorum.formats.tables.table import EmptyCell, collation_from_grid, write_table
from variorum.formats.tables.workbook import grid_from_workbook
from variorum.texts.collation import Collation, choices, weighting
from variorum.texts.collation.gaps import Empty
from variorum.texts.collation.rewriting import noted
from variorum.texts.wording import counted, in_full, listed

_ARCHIVE_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TABLE_ENDINGS = (".csv", ".tsv", ".tab", ".xlsx")
_NEXUS_ENDINGS = (".nex", ".nexus", ".nxs")
_PHYLIP_ENDINGS = (".phy", ".phylip", ".ph")
_XML_ENDINGS = (".xml", ".tei", ".graphml")
_XML = re.compile(r"\s*<(\?xml|!DOCTYPE|!--|TEI|[\w:]+\s+xmlns)")
_JSON = re.compile(r'\s*\{\s*"')


class _Reading(NamedTuple):
    """The choices that bear on how a file is read, as against what is done with it afterwards."""

    empty: EmptyCell
    witnesses_in: Direction
    sheet: str | None
    encoding: str | None
    correctors: choices.Correctors
    named: Collection[str]
    collated: Collection[str]

    @property
    def gaps(self) -> Empty:
        if self.empty == "lemma":
            raise InputError(
                "Only the empty cells of a table can agree with a lemma. Choose another --empty."
            )
        return self.empty

    def table(self, grid: Grid) -> Collation:
        return collation_from_grid(grid, empty=self.empty, witnesses_in=self.witnesses_in, named=self.named)


def read_collation(
    source: "str | os.PathLike[str] | Any",
    *,
    empty: EmptyCell = "auto",
    witnesses_in: Direction = "auto",
    sheet: str | None = None,
    encoding: str | None = None,
    rename: Mapping[str, str] | None = None,
    only: Collection[str] = (),
    exclude: Collection[str] = (),
    section: str | None = None,
    types: Collection[str] = (),
    type_weights: Mapping[str, float] | None = None,
    ignore: Collection[str] = (),
    correctors: choices.Correctors = "declared",
    collated: Collection[str] = (),
    dates: Mapping[str, choices.Date] | None = None,
) -> Collation:
    """Read a file, a folder of transcriptions or a pandas DataFrame. The content decides the format.

    The result's `notes` say how the file was taken and what was set aside.

    Args:
        empty: What an empty cell of a table means. "auto" judges each gap by its length, and "lemma"
            takes it to agree with the lemma, or with the first witness if there is none.
        witnesses_in: Whether a table has a witness in each of its "columns" or "rows".
        sheet: The sheet of a workbook; by default the fullest.
        encoding: That of a text file; by default it is detected. XML declares its own.
        rename: New sigla, by the file's. The other arguments use the new ones.
        only: Sigla to keep.
        exclude: Sigla to leave out.
        section: The units to keep, as "FIRST..LAST" or as one label.
        types: Keep only the units to which the file gives one of these types.
        type_weights: For some types, how many times a unit counts; 0 leaves it out.
        ignore: Any of "spelling", "case", "accents" and "punctuation".
        correctors: "own" makes every corrector a witness, "inherit" also gives it the first hand's
            readings where it has none, and "omit" keeps first hands only. "declared" keeps
            those that have a column of their own or are in the list of witnesses.
        collated: Sigla that have the lemma wherever a negative apparatus does not name them, however
            seldom it cites them.
        dates: For some sigla, a year or (earliest, latest).
    """
    for name, value, kind in (
        ("empty", empty, EmptyCell),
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
    only, exclude = ([tidy(siglum) for siglum in _several(sigla)] for sigla in (only, exclude))
    rename = {tidy(old): tidy(new) for old, new in (rename or {}).items()}
    old_sigla = {new: old for old, new in rename.items()}
    collated = [old_sigla.get(siglum, siglum) for siglum in map(tidy, _several(collated))]
    layers: choices.Correctors = "own" if correctors == "inherit" else correctors
    reading = _Reading(empty, witnesses_in, sheet, encoding, layers, {*only, *exclude, *rename}, collated)
    try:
        collation = reading.table(grid_from_frame(source)) if path is None else _read_path(path, reading)
        _check_size(collation)
    except InputError as error:
        if path is None or str(error).startswith(path.name):
            raise
        raise InputError(f"{path.name}: {error}") from error

    if rename:
        collation = choices.renamed(collation, rename)
    if dates:
        collation = choices.with_dates(collation, dates)
    if correctors == "inherit":
        collation = choices.with_inheriting_correctors(collation)
    collation = choices.without_witnesses(collation, exclude)
    if correctors == "omit":
        collation = choices.without_correctors(collation)
    if only:
        collation = choices.only_witnesses(collation, [siglum for siglum in only if siglum not in exclude])
    if section:
        collation = choices.section_of(collation, section)
    if types or type_weights:
        collation = weighting.by_type(collation, _several(types), type_weights or {})
    if ignore:
        collation = choices.ignoring(collation, _several(ignore))
    _check_size(collation)
    blank = [
        siglum for siglum, share in zip(collation.witnesses, collation.coverage, strict=True) if not share
    ]
    return noted(collation, f"There is no text for {in_full(blank)}.") if blank else collation


def _several(values: Collection[str]) -> Collection[str]:
    return [values] if isinstance(values, str) else values


def _check_size(collation: Collation) -> None:
    if collation.num_witnesses < 2:
        found = f"only one witness, {collation.witnesses[0][:60]}" if collation.witnesses else "no witnesses"
        raise InputError(f"Found {found}. A collation needs at least two.")
    if not collation.num_units:
        raise InputError(f"Found {counted(collation.num_witnesses, 'siglum', 'sigla')} but no readings.")


def _read_path(path: Path, reading: _Reading) -> Collation:
    if path.is_dir():
        from variorum.formats.tei.witness_texts import align_transcriptions
        from variorum.formats.transcriptions import read_transcriptions

        texts, notes = read_transcriptions(path, reading.encoding)
        return noted(align_transcriptions(texts, reading.gaps), *notes)
    with path.open("rb") as file:
        start = file.read(4)
    if start in _ARCHIVE_STARTS:
        return _read_archive(path, reading)
    if path.suffix.lower() in STEMMA_WRITERS:
        raise InputError("This is a stemma, not a collation.")
    if path.suffix.lower() in _XML_ENDINGS:
        return _read_xml(path, reading)
    text, guess = decode_file(path, reading.encoding)
    if _XML.match(text):
        return _read_xml(path, reading)
    collation = _read_text(text, path.suffix.lower(), reading)
    return noted(collation, encoding_note(guess)) if guess else collation


def _read_archive(path: Path, reading: _Reading) -> Collation:
    names: list[str] = []
    if is_zipfile(path):
        with ZipFile(path) as archive:
            names = archive.namelist()
    if "word/document.xml" in names:
        raise InputError("A Word file is read as the text of one witness. Give a folder with one for each.")
    if "tradition.xml" in names:
        from variorum.formats.archives import parse_member
        from variorum.formats.graphml import collation_from_graphml

        roots = [parse_member(path, name) for name in names if name.endswith(".xml")]
        return collation_from_graphml(roots, empty=reading.gaps)
    grid, notes = grid_from_workbook(path, reading.sheet)
    return noted(reading.table(grid), *notes)


def _read_text(text: str, ending: str, reading: _Reading) -> Collation:
    if not text.strip():
        raise InputError("The file is empty.")
    if _JSON.match(text) or ending == ".json":
        from variorum.formats.collatex import collation_from_json

        return collation_from_json(text, empty=reading.gaps, witnesses_in=reading.witnesses_in)
    if nexus_blocks.START.match(text) or ending in _NEXUS_ENDINGS:
        return collation_from_nexus(text, empty=reading.gaps)
    # A table of two numbered witnesses starts as PHYLIP does, but with a tab.
    if (header := phylip.HEADER.match(text)) and (ending in _PHYLIP_ENDINGS or "\t" not in header[0]):
        return phylip.collation_from_phylip(text, empty=reading.gaps)
    return reading.table(grid_from_text(text))


def _read_xml(path: Path, reading: _Reading) -> Collation:
    from variorum.formats.collatex import collation_from_collatex_xml, is_collatex
    from variorum.formats.graphml import collation_from_graphml
    from variorum.formats.tei.collations import collation_from_tei
    from variorum.formats.tei.sources import load_tei
    from variorum.formats.xml import local_name, parse_xml

    root = parse_xml(path)
    if local_name(root) == "graphml":
        return collation_from_graphml([root], empty=reading.gaps)
    if is_collatex(root):
        return collation_from_collatex_xml(root, empty=reading.gaps, correctors=reading.correctors)
    return collation_from_tei(
        load_tei(path, root=root),
        empty=reading.gaps,
        correctors=reading.correctors,
        collated=reading.collated,
    )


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
    extras = {
        "witnesses' dates": collation.dates,
        "units' types": any(collation.unit_types),
        "units' weights": collation.unit_weights,
    }
    return [f"A table does not hold the {name}; NEXUS does." for name, values in extras.items() if values]
