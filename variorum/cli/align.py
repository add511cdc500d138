"""variorum align"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from variorum.errors import InputError


def align(
    folder: Path,
    *,
    out: Path,
    encoding: str | None = None,
    force: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """Align transcriptions word by word, and write a table that you can correct by hand.

    Args:
        folder: One .txt, .docx or TEI file for each witness, named by its siglum.
        out: The table to write: .csv, .tsv or .xlsx.
        encoding: That of the plain texts, such as cp1252. By default it is detected.
        force: Replace the table if it is already there.
    """
    from variorum.formats.collation_files import read_collation, write_collation
    from variorum.runtime.atomic import atomic_file

    if not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder. Give the folder that holds one transcription for each witness."
        )
    if out.suffix.lower() not in (".csv", ".tsv", ".xlsx"):
        raise InputError(f"Cannot write {out}: the name must end in .csv, .tsv or .xlsx.")
    with atomic_file(out, force=force) as draft:
        collation = read_collation(folder, encoding=encoding)
        notes = write_collation(collation, draft)
    print(*collation.notes, *notes, f"Wrote {out}.", sep="\n")
