"""A stemma as SVG, PDF or PNG."""

import os
from html import escape
from pathlib import Path

from variorum.errors import InputError
from variorum.reports.sketch import Label, Line, Points, Sketch, sketch
from variorum.runtime.atomic import atomic_file
from variorum.texts.stemma import Stemma

FORMATS = ("svg", "pdf", "png")

_DASHES = (5, 4)
_PRINT_DPI = 300
_MOST_PIXELS = 16_000
_POINTS_PER_INCH = 72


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


def stemma_svg(stemma: Stemma, *, caption: bool = True) -> str:
    """An `<svg>` element, whose `data-node` and `data-edge` attributes index the stemma's arrays."""
    drawn = sketch(stemma, caption=caption)
    (left, top), (right, bottom) = drawn.corners.round()
    size = f'width="{right - left:g}" height="{bottom - top:g}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="{left:g} {top:g} {right - left:g} '
            f'{bottom - top:g}" font-family="\'Times New Roman\', Times, serif" text-anchor="middle">',
            f'<rect x="{left:g}" y="{top:g}" {size} fill="white"/>',
            *(f"<g>{_svg_line(line)}</g>" for line in drawn.contamination),
            *(f'<g data-edge="{row}">{_svg_line(line)}</g>' for row, line in enumerate(drawn.edges)),
            *(f'<g data-node="{node}">{_svg_label(name)}</g>' for node, name in enumerate(drawn.names)),
            *map(_svg_label, drawn.caption),
            "</svg>\n",
        ]
    )


def _svg_points(points: Points) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points.tolist())


def _svg_line(line: Line) -> str:
    dashes = ' stroke-dasharray="{} {}"'.format(*_DASHES) if line.dashed else ""
    stroke = f'stroke="{line.colour}" stroke-width="{line.width:.2f}"{dashes}'
    svg = f'<polyline points="{_svg_points(line.points)}" fill="none" {stroke}/>'
    if line.arrowhead is not None:
        svg += f'<polygon points="{_svg_points(line.arrowhead)}" fill="{line.colour}"/>'
    return svg + (_svg_label(line.label) if line.label else "")


def _svg_label(label: Label) -> str:
    """The text stands on a white box, which hides any line that passes behind it."""
    (x, y), (width, height) = label.centre, label.extent
    style = ' font-weight="bold"' * label.bold + ' font-style="italic"' * label.italic
    return (
        f'<rect x="{x - width / 2:.1f}" y="{y - height / 2:.1f}" width="{width:.1f}" height="{height:.1f}" '
        f'fill="white"/><text x="{x:.1f}" y="{_baseline(label):.1f}" font-size="{label.size}" '
        f'fill="{label.colour}"{style}>{escape(label.text)}</text>'
    )


def _baseline(label: Label) -> float:
    return label.centre[1] + 0.32 * label.size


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
        for line in drawn.contamination + drawn.edges:
            dashes = (0, _DASHES) if line.dashed else "solid"
            axes.plot(
                *line.points.T,
                color=line.colour,
                linewidth=line.width,
                linestyle=dashes,
                solid_capstyle="butt",
            )
            if line.arrowhead is not None:
                axes.fill(*line.arrowhead.T, color=line.colour, linewidth=0)
        for label in drawn.labels:
            axes.text(
                label.centre[0],
                _baseline(label),
                label.text,
                size=label.size,
                color=label.colour,
                weight="bold" if label.bold else "normal",
                style="italic" if label.italic else "normal",
                horizontalalignment="center",
                bbox={"facecolor": "white", "linewidth": 0, "pad": 1},
                parse_math=False,
            )
        figure.savefig(path, dpi=min(_PRINT_DPI, _MOST_PIXELS / max(inches)))
