"""`variorum compare`."""

from pathlib import Path

from variorum.cli.modelling import DEFAULT_MODEL, ModelOptions
from variorum.cli.reading import DEFAULT_READING, ReadingOptions


def compare(
    input: Path,
    *stemmata: Path,
    modelling: ModelOptions = DEFAULT_MODEL,
    reading: ReadingOptions = DEFAULT_READING,
) -> None:
    """Rank your own stemmata by how well they explain a collation.

    Args:
        input: A collation, or a folder of plain transcriptions.
        stemmata: Files in dot or Newick.
    """
    import variorum

    collation = reading.read(input)
    rivals = {str(path): variorum.read_stemma(path) for path in stemmata}
    variorum.compile_cache.enable()
    model, coding = modelling.model("posterior"), modelling.coding or "events"
    table = variorum.compare_stemmata(collation, rivals, model, coding=coding)
    print(*table.attrs["notes"], table.round(1).to_string(), sep="\n")
    print("A stemma less than two standard errors behind the best is not ruled out.")
