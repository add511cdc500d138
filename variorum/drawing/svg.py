"""A stemma as SVG."""

from html import escape

from variorum.drawing.drawable import Drawable
from variorum.drawing.sketch import DASHES, Label, Line, Points, sketch


def stemma_svg(stemma: Drawable, *, caption: bool = True) -> str:
    """An `<svg>` element, whose `data-node`, `data-edge` and `data-dashed` index the stemma's arrays."""
    drawn = sketch(stemma, caption=caption)
    (left, top), (right, bottom) = drawn.corners.round()
    size = f'width="{right - left:g}" height="{bottom - top:g}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="{left:g} {top:g} {right - left:g} '
            f'{bottom - top:g}" font-family="\'Times New Roman\', Times, serif" text-anchor="middle">',
            f'<rect x="{left:g}" y="{top:g}" {size} fill="white"/>',
            *(f'<g data-edge="{row}">{_svg_line(line)}</g>' for row, line in enumerate(drawn.edges)),
            # A name hides the solid lines behind it. A dashed one that it hid would seem to end there.
            *(_svg_box(name, "white") for name in drawn.names),
            *(f'<g data-dashed="{row}">{_svg_line(x)}</g>' for row, x in enumerate(drawn.contamination)),
            *(f'<g data-node="{node}">{_svg_label(x, "none")}</g>' for node, x in enumerate(drawn.names)),
            *map(_svg_label, drawn.caption),
            "</svg>\n",
        ]
    )


def _svg_points(points: Points) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points.tolist())


def _svg_line(line: Line) -> str:
    dashes = ' stroke-dasharray="{} {}"'.format(*DASHES) if line.dashed else ""
    stroke = f'stroke="{line.colour}" stroke-width="{line.width:.2f}"{dashes}'
    svg = f'<polyline points="{_svg_points(line.points)}" fill="none" {stroke}/>'
    if line.arrowhead is not None:
        svg += f'<polygon points="{_svg_points(line.arrowhead)}" fill="{line.colour}"/>'
    return svg + (_svg_label(line.label) if line.label else "")


def _svg_box(label: Label, fill: str) -> str:
    (x, y), (width, height) = label.centre - label.extent / 2, label.extent
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{fill}"/>'


def _svg_label(label: Label, ground: str = "white") -> str:
    style = ' font-weight="bold"' * label.bold + ' font-style="italic"' * label.italic
    return (
        f'{_svg_box(label, ground)}<text x="{label.centre[0]:.1f}" y="{label.baseline:.1f}" '
        f'font-size="{label.size}" fill="{label.colour}"{style}>{escape(label.text)}</text>'
    )
