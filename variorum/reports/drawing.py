"""A stemma as an SVG, PDF or PNG file."""

import os
from pathlib import Path

from variorum.drawing.sketch import DASHES, Sketch, sketch
from variorum.drawing.svg import stemma_svg
from variorum.errors import InputError
from variorum.runtime.atomic import atomic_file
from variorum.texts.stemma import Stemma

FORMATS = ("svg", "pdf", "png")

_PRINT_DPI = 300
_MOST_PIXELS = 16_000
_POINTS_PER_INCH = 72
# A dashed line that a name hid would seem to end there.
_OVER_NAMES = 5


def draw_stemma(stemma: Stemma, path: str | os.PathLike[str], *, force: bool = False) -> None:
    """Write an .svg, .pdf or .png file; one that is already there is replaced only with `force`."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise InputError(f"Cannot draw {path}: the name must end in .svg, .pdf or .png.")
    with atomic_file(path, force=force) as draft:
        if kind == "svg":
            draft.write_text(stemma_svg(stemma), encoding="utf-8")
        else:
            _print(sketch(stemma), draft)


def _print(drawn: Sketch, path: Path) -> None:
    from matplotlib import style
    from matplotlib.figure import Figure

    (left, top), (right, bottom) = drawn.corners
    inches = (right - left) / _POINTS_PER_INCH, (bottom - top) / _POINTS_PER_INCH
    # Publishers refuse matplotlib's default Type 3 fonts. Both of these fonts come with it.
    with style.context(["default", {"pdf.fonttype": 42, "font.family": ["STIXGeneral", "DejaVu Sans"]}]):
        figure = Figure(figsize=inches)
        axes = figure.add_axes((0, 0, 1, 1), xlim=(left, right), ylim=(bottom, top))
        axes.set_axis_off()
        for line in drawn.edges + drawn.contamination:
            dashes = (0, DASHES) if line.dashed else "solid"
            axes.plot(
                *line.points.T,
                color=line.colour,
                linewidth=line.width,
                linestyle=dashes,
                solid_capstyle="butt",
                zorder=_OVER_NAMES if line.dashed else None,
            )
            if line.arrowhead is not None:
                axes.fill(*line.arrowhead.T, color=line.colour, linewidth=0, zorder=_OVER_NAMES)
        dashed_colours = {line.colour for line in drawn.contamination}
        for label in drawn.labels:
            axes.text(
                label.centre[0],
                label.baseline,
                label.text,
                size=label.size,
                color=label.colour,
                weight="bold" if label.bold else "normal",
                style="italic" if label.italic else "normal",
                horizontalalignment="center",
                bbox={"facecolor": "white", "linewidth": 0, "pad": 1},
                parse_math=False,
                zorder=_OVER_NAMES + (label.colour in dashed_colours) * 2 - 1,
            )
        figure.savefig(path, dpi=min(_PRINT_DPI, _MOST_PIXELS / max(inches)))
