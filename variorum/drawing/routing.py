"""Curves from one name to another that keep clear of the rest of a drawing."""

from collections.abc import Iterable, Sequence
from itertools import pairwise, product

import numpy as np
from jaxtyping import Bool, Float

type Points = Float[np.ndarray, "point 2"]
type Box = Float[np.ndarray, "2 2"]

# What a stretch over each costs, as a multiple of its length.
_NAME, _BESIDE_NAME, _FIGURE, _LINE = 200, 40, 20, 4
# A name that is crossed this near to an end is taken for that end.
_NEAR_END, _NEAR_END_FACTOR = 40, 5
_CELL, _CLEARANCE = 2, 5
_BORDER = 200
_NUM_POINTS, _NUM_FINE_POINTS = 321, 2001
_ANGLES = np.linspace(0, 2 * np.pi, 12, endpoint=False)
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


class Router:
    """A map of what has been drawn, on which the best of many Bézier curves is chosen."""

    def __init__(self, names: Sequence[Box], figures: Iterable[Box], lines: Iterable[Points]) -> None:
        self._names = names
        corners = np.concatenate(names)
        self._origin = corners.min(axis=0) - _BORDER
        self._costs = np.zeros(
            ((corners.max(axis=0) + _BORDER - self._origin) // _CELL + 1).astype(int), np.int16
        )
        for line in lines:
            self._mark_line(line)
        for box in figures:
            self._mark(box, _FIGURE)
        for box in names:
            self._mark_name(box, 1)

    def route(self, start: int, end: int, figure: Float[np.ndarray, " 2"]) -> tuple[Points, np.ndarray]:
        """The curve from one name's edge to another's, and a free place on it for a figure of this size."""
        boxes = self._names[start], self._names[end]
        first, last = (box.mean(axis=0) for box in boxes)
        distance = np.hypot(*(last - first))
        reaches = (40, 60 + min(distance / 6, 90), 100 + min(distance / 2, 300))
        pulls = np.concatenate([reach * _DIRECTIONS for reach in reaches])
        controls = np.array([[first, first + out, last + back, last] for out, back in product(pulls, pulls)])
        for box in boxes:
            self._mark_name(box, -1)
        best = controls[self._prices(controls, boxes).argmin()]
        for box in boxes:
            self._mark_name(box, 1)
        fine = _bezier(best, _NUM_FINE_POINTS)
        outside = fine[~(_is_within(fine, boxes[0], 1) | _is_within(fine, boxes[1], 2))]
        shown = outside if len(outside) > 1 else fine
        points = shown[np.unique(np.linspace(0, len(shown) - 1, 61).astype(int))]
        place = self._free_place(points, figure)
        self._mark_line(points)
        self._mark(place + figure * [[-0.5], [0.5]], _FIGURE)
        return points, place

    def _prices(self, controls: np.ndarray, boxes: tuple[Box, Box]) -> Float[np.ndarray, " curve"]:
        curves = _bezier(controls, _NUM_POINTS)
        steps, points = np.linalg.norm(np.diff(curves, axis=1), axis=2), curves[:, 1:]
        is_near = _is_within(points, boxes[0], _NEAR_END) | _is_within(points, boxes[1], _NEAR_END)
        return (steps * (1 + self._at(points) * np.where(is_near, _NEAR_END_FACTOR, 1))).sum(axis=1)

    def _free_place(self, points: Points, figure: np.ndarray) -> np.ndarray:
        across = np.linspace(-0.5, 0.5, 9)
        covered = points[:, None] + figure * np.array(list(product(across, across)))
        off_centre = np.abs(np.linspace(-1, 1, len(points)))
        return points[(self._at(covered).mean(axis=1) + off_centre).argmin()]

    def _cells(self, points: np.ndarray) -> np.ndarray:
        return ((points - self._origin) // _CELL).astype(int).clip(0, np.array(self._costs.shape) - 1)

    def _at(self, points: np.ndarray) -> np.ndarray:
        cells = self._cells(points)
        return self._costs[cells[..., 0], cells[..., 1]].astype(int)

    def _mark(self, box: Box, cost: int) -> None:
        (left, top), (right, bottom) = self._cells(box)
        self._costs[left : right + 1, top : bottom + 1] += cost

    def _mark_name(self, box: Box, sign: int) -> None:
        self._mark(box + np.array([[-_CLEARANCE], [_CLEARANCE]]), sign * _BESIDE_NAME)
        self._mark(box, sign * _NAME)

    def _mark_line(self, line: Points) -> None:
        points = np.concatenate([np.linspace(x, y, 2 + int(np.hypot(*(y - x)))) for x, y in pairwise(line)])
        for shift in product((-_CELL, 0, _CELL), repeat=2):
            cells = tuple(self._cells(points + shift).T)
            self._costs[cells] = np.maximum(self._costs[cells], _LINE)


def _bezier(controls: Float[np.ndarray, "... 4 2"], num_points: int) -> Float[np.ndarray, "... point 2"]:
    t = np.linspace(0, 1, num_points)
    return np.column_stack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3]) @ controls


def _is_within(points: np.ndarray, box: Box, margin: float) -> Bool[np.ndarray, "..."]:
    return ((points >= box[0] - margin) & (points <= box[1] + margin)).all(axis=-1)
