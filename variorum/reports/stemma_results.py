"""The files that `variorum stemma` writes."""

from pathlib import Path
from typing import TYPE_CHECKING

from variorum.formats.stemma_files import write_stemma
from variorum.formats.stemmata.nexus_trees import to_nexus_trees
from variorum.formats.tables.spreadsheet import write_csv

if TYPE_CHECKING:
    from variorum.inference.summaries.stemma_fit import StemmaFit

STEMMA_FILES = (
    *(f"stemma.{ending}" for ending in ("dot", "nwk", "svg", "pdf", "png")),
    *("edges.csv", "exemplars.csv", "habits.csv", "contamination.csv", "borrowings.csv"),
    *("errors.csv", "edition.xml"),
    *("stemmata.trees", "posterior.nc", "report.html"),
)


def write_stemma_results(fit: "StemmaFit", folder: Path, title: str, *, for_print: bool = False) -> None:
    """Write `STEMMA_FILES` into a folder that exists; the PDF and PNG only `for_print`.

    The errors and the edition are written only if the stemma has an archetype.
    """
    from variorum.inference.summaries.borrowings import Borrowing, borrowed_readings, stretch_labels
    from variorum.inference.summaries.errors import FamilyError, family_errors, has_archetype
    from variorum.inference.summaries.lines import surviving_exemplars
    from variorum.reports.drawing import draw_stemma
    from variorum.reports.edition import write_edition
    from variorum.reports.stemma_page import stemma_report

    for ending in ("dot", "nwk"):
        write_stemma(fit.stemma, folder / f"stemma.{ending}")
    for ending in ("svg", "pdf", "png") if for_print else ("svg",):
        draw_stemma(fit.stemma, folder / f"stemma.{ending}")
    write_csv(folder / "edges.csv", ["parent", "child", "changes", "support"], fit.edge_rows())
    exemplars = [
        (
            *line[:3],
            len(line.against),
            "; ".join(f"{unit}: {own}] {copied}" for unit, own, copied in line.against),
        )
        for line in surviving_exemplars(fit)
    ]
    write_csv(
        folder / "exemplars.csv", ["exemplar", "copy", "probability", "num_against", "against"], exemplars
    )
    write_csv(folder / "habits.csv", ["witness", "habit", "places", "chances"], fit.habits)
    drawn = [case for case in fit.contamination if case.flagged]
    columns = ["witness", "exemplar", "second_exemplar", "probability", "share"]
    claims = [(*(getattr(x, name) for name in columns), "; ".join(stretch_labels(fit, x))) for x in drawn]
    write_csv(folder / "contamination.csv", [*columns, "stretches"], claims)
    readings = [row for case in drawn for row in borrowed_readings(fit, case)]
    write_csv(folder / "borrowings.csv", Borrowing._fields, readings)
    if has_archetype(fit):
        errors = ([", ".join(x) if isinstance(x, tuple) else x for x in row] for row in family_errors(fit))
        write_csv(folder / "errors.csv", FamilyError._fields, errors)
        write_edition(fit, folder / "edition.xml", f"{title}: the archetype's text")
    if fit.draws:
        (folder / "stemmata.trees").write_text(to_nexus_trees(fit.stemmata()), encoding="utf-8")
    fit.save(folder / "posterior.nc")
    (folder / "report.html").write_text(stemma_report(fit, title), encoding="utf-8", errors="replace")
