"""The files that `variorum stemma` writes."""

from pathlib import Path
from typing import TYPE_CHECKING

from variorum.formats.stemma_files import write_stemma
from variorum.formats.tables.spreadsheet import write_csv

if TYPE_CHECKING:
    from variorum.inference.summaries.stemma_fit import StemmaFit

STEMMA_FILES = (
    *(f"stemma.{ending}" for ending in ("dot", "nwk", "svg", "pdf", "png")),
    *("edges.csv", "posterior.nc", "report.html"),
)


def write_stemma_results(fit: "StemmaFit", folder: Path, title: str, *, for_print: bool = False) -> None:
    """Write `STEMMA_FILES` into a folder that exists; the PDF and PNG only `for_print`."""
    from variorum.reports.drawing import draw_stemma
    from variorum.reports.stemma_page import stemma_report

    for ending in ("dot", "nwk"):
        write_stemma(fit.stemma, folder / f"stemma.{ending}")
    for ending in ("svg", "pdf", "png") if for_print else ("svg",):
        draw_stemma(fit.stemma, folder / f"stemma.{ending}")
    write_csv(folder / "edges.csv", ["parent", "child", "changes", "support"], fit.edge_rows())
    fit.save(folder / "posterior.nc")
    (folder / "report.html").write_text(stemma_report(fit, title), encoding="utf-8", errors="replace")
