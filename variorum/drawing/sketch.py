"""A stemma as lines and labels on a page, ready for any output format."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float

from variorum.drawing.drawable import Drawable
from variorum.drawing.placement import Hanging, hang, spread
from variorum.drawing.routing import Box, Points, Router

UNROOTED_CAPTION = "Unrooted: the lines do not show which way the copying went."
DASHES = (5, 4)

_INK, _GREY, _RUST = "#1a1a1a", "#5f5f5f", "#b34700"
_NAME_SIZE, _SUPPORT_SIZE, _CAPTION_SIZE = 17, 11, 13
_MARGIN = 14
_FIGURE_EXTENT = np.array([24, _SUPPORT_SIZE + 4])
# Beyond this, generations run from left to right, so that the drawing scrolls like a page.
_MOST_LEAVES_ACROSS = 28


@dataclass(frozen=True)
class Label:
    text: str
    centre: Float[np.ndarray, " 2"]
    size: int
    colour: str = _GREY
    bold: bool = False
    italic: bool = False

    @cached_property
    def extent(self) -> Float[np.ndarray, " 2"]:
        return np.array([_text_width(self.text, self.size), self.size + 2])

    @property
    def box(self) -> Box:
        return self.centre + self.extent * [[-0.5], [0.5]]

    @property
    def baseline(self) -> float:
        return self.centre[1] + 0.32 * self.size


@dataclass(frozen=True)
class Line:
    points: Points
    arrowhead: Points | None
    width: float = 1.1
    colour: str = _INK
    dashed: bool = False
    label: Label | None = None


@dataclass(frozen=True)
class Sketch:
    """`names` follows the stemma's nodes, and `edges` its edges. The y axis points down."""

    names: list[Label]
    edges: list[Line]
    contamination: list[Line]
    caption: list[Label]

    @property
    def labels(self) -> list[Label]:
        return [
            *(edge.label for edge in self.contamination + self.edges if edge.label),
            *self.names,
            *self.caption,
        ]

    @property
    def corners(self) -> Points:
        """The top left and the bottom right of the page."""
        boxes = [label.box for label in self.labels]
        points = np.concatenate(
            [np.zeros((1, 2)), *boxes, *(line.points for line in self.edges + self.contamination)]
        )
        return np.array([points.min(axis=0) - _MARGIN, points.max(axis=0) + _MARGIN])


def sketch(stemma: Drawable, *, caption: bool = True) -> Sketch:
    hanging = hang(stemma)
    sideways = hanging.num_leaves > _MOST_LEAVES_ACROSS
    # Control characters cannot stand in XML.
    texts = [re.sub(r"[\x00-\x1f\ufffe\uffff]", " ", name) for name in stemma.names]
    widths = np.array([_text_width(text, _NAME_SIZE) for text in texts])
    centres = _place_sideways(hanging, widths) if sideways else _place_downwards(hanging, widths)
    names = [
        Label(text, centre, _NAME_SIZE, _INK if survives else _GREY, bold=survives, italic=not survives)
        for text, centre, survives in zip(texts, centres, stemma.extant.tolist(), strict=True)
    ]
    edges, contamination = _lines(stemma, hanging, names, sideways)
    drawn = Sketch(names, edges, contamination, [])
    (left, _), (right, bottom) = drawn.corners
    for number, sentence in enumerate(caption_sentences(stemma) if caption else ()):
        centre = np.array([(left + right) / 2, bottom + (number + 0.8) * (_CAPTION_SIZE + 4)])
        drawn.caption.append(Label(sentence, centre, _CAPTION_SIZE))
    return drawn


def _lines(
    stemma: Drawable, hanging: Hanging, names: list[Label], sideways: bool
) -> tuple[list[Line], list[Line]]:
    """The solid lines and the dashed. Those that are not of the tree go round what is already there."""
    support = np.full(len(stemma.edges), np.nan) if stemma.support is None else stemma.support
    edges, others, directed = {}, {}, stemma.directed.tolist()
    for row, (start, end) in enumerate(stemma.edges.tolist()):
        if hanging.parent[start] == end and not directed[row]:
            start, end = end, start
        if hanging.parent[end] == start:
            route = _bracket if sideways else _straight
            edges[row] = _edge(*route(names[start], names[end]), support[row], directed[row])
        else:
            others[row] = start, end
    contamination = []
    if others or len(stemma.contamination):
        figures = [line.label.box for line in edges.values() if line.label]
        router = Router([name.box for name in names], figures, [line.points for line in edges.values()])
        for row, (start, end) in others.items():
            edges[row] = _edge(*router.route(start, end, _FIGURE_EXTENT), support[row], directed[row])
        for row, (source, copy) in enumerate(stemma.contamination.tolist()):
            curve, place = router.route(source, copy, _FIGURE_EXTENT)
            chance = np.nan if stemma.contamination_support is None else stemma.contamination_support[row]
            label = None if np.isnan(chance) else Label(str(percent(chance)), place, _SUPPORT_SIZE, _RUST)
            arrowhead = _arrowhead(curve, stemma.rooted or label is not None)
            contamination.append(Line(curve, arrowhead, colour=_RUST, dashed=True, label=label))
    return [edges[row] for row in sorted(edges)], contamination


def caption_sentences(stemma: Drawable) -> list[str]:
    is_partly_directed = (stemma.rooted or stemma.directed.any()) and not stemma.directed.all()
    has_support, has_exemplar = stemma.support is not None, stemma.extant[stemma.edges[:, 0]].any()
    sentences = {
        UNROOTED_CAPTION: not stemma.rooted and not stemma.directed.any(),
        "A line without an arrow may run either way.": is_partly_directed,
        "Numbers give the support for each line, in per cent.": has_support,
        "Below a survivor, that is for its being the ancestor and not a sister.": has_support
        and has_exemplar,
        "Dashed lines show contamination.": len(stemma.contamination) > 0,
    }
    return [sentence for sentence, applies in sentences.items() if applies]


def percent(share: float) -> int:
    """Rounded down, so that 100 is kept for what was never in doubt."""
    return int(share * 100 + 1e-4)


def _text_width(text: str, size: int) -> float:
    """A generous guess, since the viewer chooses the font."""
    ems = (
        1
        if unicodedata.east_asian_width(letter) in "WF" or letter in "MWm"
        else 0.75
        if letter.isupper()
        else 0.64
        if letter.isdigit()
        else 0.54
        for letter in text
        if not unicodedata.combining(letter)
    )
    return size * (sum(ems) + 0.3)


def _place_downwards(hanging: Hanging, widths: np.ndarray) -> Points:
    across = spread(hanging, (np.maximum(widths, 32) + 14).tolist())
    # A wide fan needs a taller row, or its lines would run through its own labels.
    reach = np.where(hanging.parent >= 0, np.abs(across - across[hanging.parent]), 0)
    heights = np.full(hanging.generation.max(initial=0) + 1, 66.0)
    np.maximum.at(heights, hanging.generation, 24 + 0.3 * reach)
    return np.column_stack([across, (heights.cumsum() - heights[0])[hanging.generation]])


def _place_sideways(hanging: Hanging, widths: np.ndarray) -> Points:
    columns = np.zeros(hanging.generation.max() + 1)
    np.maximum.at(columns, hanging.generation, widths + 46)
    starts = columns.cumsum() - columns
    return np.column_stack([starts[hanging.generation] + widths / 2, spread(hanging, [22.0] * len(widths))])


def _straight(start: Label, end: Label) -> tuple[Points, np.ndarray]:
    """Each route gives the line's points and the place for its support."""
    points = np.array([start.centre + np.array([0, 11]), end.centre - np.array([0, 11])])
    return points, 0.3 * points[0] + 0.7 * points[1]


def _bracket(start: Label, end: Label) -> tuple[Points, np.ndarray]:
    (left, top), (right, bottom) = start.centre, end.centre
    left, right = left + start.extent[0] / 2, right - end.extent[0] / 2
    turn = right - 36
    points = np.array([[left, top], [turn, top], [turn, bottom], [right, bottom]])
    return points, np.array([turn + 16, bottom - 8])


def _edge(points: Points, place: np.ndarray, support: float, directed: bool) -> Line:
    if np.isnan(support):
        return Line(points, _arrowhead(points, directed))
    label = Label(str(percent(support)), place, _SUPPORT_SIZE)
    return Line(points, _arrowhead(points, directed), width=0.5 + 1.2 * support, label=label)


def _arrowhead(points: Points, directed: bool) -> Points | None:
    if not directed:
        return None
    back = points[-2] - points[-1]
    back = back / max(np.hypot(*back), 1e-9)
    side = np.array([-back[1], back[0]])
    return points[-1] + np.array([-1.5 * back, 6 * back + 3 * side, 6 * back - 3 * side])
