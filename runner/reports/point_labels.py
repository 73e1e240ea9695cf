"""Labels for the points of a chart, placed so that none covers a point or another label."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from runner.reports.plotting import FONT_SIZE, GREY, INK, shortened, text_width

Box = tuple[float, float, float, float]  # left, bottom, right, top, in points
MARKER_RADIUS = 4
DIRECTIONS = ((1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1), (0, 1), (0, -1))
DISTANCES = (7, 18, 30)  # a label beyond the first is joined to its point by a line


@dataclass(frozen=True)
class PointLabel:
    x: float
    y: float
    key: str  # short enough to fit almost anywhere
    name: str
    prominent: bool


@dataclass(frozen=True)
class _Placement:
    text: str
    direction: tuple[int, int]
    offset: tuple[float, float]
    boxes: list[Box]  # the text's, then those that cover its line


def label_points(axes: Axes, labels: Sequence[PointLabel]) -> None:
    """Prominent points get their names first. The others get their keys, then their names where room is left."""
    centres = axes.transData.transform([(label.x, label.y) for label in labels])
    markers = np.hstack([centres - MARKER_RADIUS, centres + MARKER_RADIUS])
    placed: dict[int, _Placement] = {}

    def place(index: int, text: str, distances: Sequence[int]) -> None:
        others = [box for other, placement in placed.items() if other != index for box in placement.boxes]
        taken = np.array(others).reshape(-1, 4)
        for candidate in _candidates(text, centres[index], distances):
            left, bottom, right, top = box = candidate.boxes[0]
            inside = axes.bbox.contains(left, bottom) and axes.bbox.contains(right, top)
            # A label with no line would be misread if another point were as near to it as its own.
            reach = 2 if len(candidate.boxes) == 1 else 0
            crowded = _hits(box, np.delete(markers, index, axis=0), reach)
            if inside and not crowded and not any(_hits(each, taken) for each in candidate.boxes):
                placed[index] = candidate
                return

    full = [f"{label.key}  {shortened(label.name, axes.bbox.width * 0.6)}" for label in labels]
    order = sorted(range(len(labels)), key=lambda index: not labels[index].prominent)
    for index in order:
        if labels[index].prominent:
            place(index, full[index], DISTANCES)
        if index not in placed:
            place(index, labels[index].key, DISTANCES)
    for index in order:
        if not labels[index].prominent:
            place(index, full[index], DISTANCES[:1])
    for index, placement in placed.items():
        _draw(axes, labels[index], placement)


def _candidates(text: str, centre: NDArray[np.float64], distances: Sequence[int]) -> Iterator[_Placement]:
    width, height = text_width(text) + 3, FONT_SIZE + 3
    for distance in distances:
        for across, up in DIRECTIONS:
            offset = np.array([across, up]) * distance / np.hypot(across, up)
            x, y = centre + offset
            left, bottom = x + (across - 1) * width / 2, y + (up - 1) * height / 2
            steps = range(MARKER_RADIUS + 2, distance, 3) if distance > DISTANCES[0] else ()
            line = [(*point, *point) for point in (centre + offset * step / distance for step in steps)]
            boxes = [(left, bottom, left + width, bottom + height), *line]
            yield _Placement(text, (across, up), (offset[0], offset[1]), boxes)


def _hits(box: Box, others: NDArray[np.float64], reach: float = 0) -> bool:
    return bool(
        ((others[:, :2] <= np.add(box[2:], reach)) & (others[:, 2:] >= np.subtract(box[:2], reach))).all(1).any()
    )


def _draw(axes: Axes, label: PointLabel, placement: _Placement) -> None:
    across, up = placement.direction
    axes.annotate(
        placement.text,
        (label.x, label.y),
        placement.offset,
        textcoords="offset points",
        ha=("right", "center", "left")[across + 1],
        va=("top", "center", "bottom")[up + 1],
        color=INK if label.prominent else GREY,
        zorder=5,
    )
    if len(placement.boxes) > 1:
        end = axes.transData.inverted().transform(axes.transData.transform((label.x, label.y)) + placement.offset)
        axes.plot([label.x, end[0]], [label.y, end[1]], color=GREY, linewidth=0.5, scalex=False, scaley=False)
