"""`variorum convert`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from variorum.cli.reading import DEFAULT_READING, ReadingOptions


def convert(
    source: Path,
    target: Path,
    /,
    *,
    max_states: int | None = None,
    tree: int | None = None,
    force: Annotated[bool, Parameter(negative=())] = False,
    reading: ReadingOptions = DEFAULT_READING,
) -> None:
    """Write a collation as a table, as NEXUS or as PHYLIP; or a stemma as dot or Newick.

    Args:
        source: A collation, a folder of transcriptions, or a stemma.
        target: The file to write. Its ending gives the format: .csv, .tsv, .xlsx, .nex, .phy, .dot or .nwk.
        max_states: The most readings that a unit may have in NEXUS (10, for MrBayes) or PHYLIP (8, for pars).
        tree: Which to take, counting from 1, from a file of several trees.
        force: Replace the target if it is there.
    """
    from variorum.errors import InputError
    from variorum.formats.collation_files import write_collation
    from variorum.formats.stemma_files import STEMMA_WRITERS, read_stemma, write_stemma
    from variorum.runtime.atomic import atomic_file

    if source.exists() and target.exists() and source.samefile(target):
        raise InputError(f"{target} is the file being read. Choose another name.")
    with atomic_file(target, force=force) as draft:
        if target.suffix.lower() in STEMMA_WRITERS:
            stemma = read_stemma(source, tree=tree, encoding=reading.encoding)
            write_stemma(stemma, draft)
            notes, summary = [], f"{len(stemma.witnesses):,} witnesses, {len(stemma.lost):,} lost"
        else:
            collation = reading.read(source)
            notes = [*collation.notes, *write_collation(collation, draft, max_states=max_states)]
            summary = f"{collation.num_witnesses:,} witnesses, {collation.num_units:,} units"
    print(*notes, f"Wrote {target}: {summary}.", sep="\n")
