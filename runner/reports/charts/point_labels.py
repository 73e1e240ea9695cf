"""Labels for the points of a chart. None touches a line, a point or another label, or could be another point's."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from runner.reports.charts.plotting import FONT_SIZE, GREY, INK, text_width

Boxes = NDArray[np.float64]  # rows of left, bottom, right and top, in points
MARKER_RADIUS = 4
FEW_POINTS = 16
# Where a label may stand, nearest first. One that is not beside its point is joined to it by a line.
_DIRECTIONS = np.array([(1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)])  # none is upright, as the bars are
_DISTANCES = (7, 11, 18, 26, 36)
SIDES = np.tile(_DIRECTIONS, (len(_DISTANCES), 1))
OFFSETS = SIDES / np.hypot(*SIDES.T)[:, None] * np.repeat(_DISTANCES, len(_DIRECTIONS))[:, None]
JOINED = np.arange(len(SIDES)) >= len(_DIRECTIONS)
CLEAR_LEAD = 8  # how much nearer than any other a point must be to a label with no line


@dataclass(frozen=True)
class Point:
    rank: int
    name: str
    x: float
    y: float


def label_points(axes: Axes, points: Sequence[Point], prominent: set[int]) -> list[Point]:
    """Every point gets its rank where that fits. The `prominent` ranks get their names, as do all if they are few.

    Returns those whose names found no room.
    """
    centres = axes.transData.transform([(point.x, point.y) for point in points])
    strokes, dots = _strokes(axes), np.hstack([centres, centres])
    placed: dict[int, tuple[str, int, Boxes]] = {}

    def place(index: int, text: str) -> None:
        boxes, leaders = _candidates(text, centres[index])
        others = [each for other, each in placed.items() if other != index]
        labels = np.vstack([np.empty((0, 4)), *(taken[:1] for *_, taken in others)])
        obstacles = np.vstack([strokes, *(taken for *_, taken in others)])
        rivals = np.delete(dots, index, axis=0)
        inside = (boxes[:, :2] >= axes.bbox.min).all(1) & (boxes[:, 2:] <= axes.bbox.max).all(1)
        reach = np.where(JOINED, 2 * MARKER_RADIUS + 1, _DISTANCES[0] + CLEAR_LEAD)
        clear = (_distance(boxes, obstacles) > 0) & (_distance(boxes, rivals) > reach)
        along = leaders.reshape(-1, 4)
        crosses = (_distance(along, labels) == 0) | (_distance(along, rivals) < MARKER_RADIUS)
        free = inside & clear & ~(JOINED & crosses.reshape(len(boxes), -1).any(1))
        for at in np.flatnonzero(free)[:1]:
            placed[index] = text, at, np.vstack([boxes[at], *leaders[at][: len(leaders[at]) * JOINED[at]]])

    order = sorted(range(len(points)), key=lambda index: points[index].rank not in prominent)
    named = [index for index in order if points[index].rank in prominent or len(points) <= FEW_POINTS]
    for index in order:
        place(index, str(points[index].rank))
    for index in named * 2:  # twice, as a label that moved may have made room
        place(index, full_label(points[index]))
    for index, (text, at, _) in placed.items():
        _draw(axes, points[index], text, at, INK if points[index].rank in prominent else GREY)
    return [points[index] for index in sorted(named) if index in placed and placed[index][0].isdigit()]


def full_label(point: Point) -> str:
    return f"#{point.rank} {point.name}"


def _strokes(axes: Axes) -> Boxes:
    """The boxes of the lines and bars drawn so far, which are all level or upright."""
    paths = [
        line.get_transform().transform_path(line.get_path()) for line in axes.lines if line.get_linestyle() != "None"
    ]
    paths += [axes.transData.transform_path(path) for bars in axes.collections for path in bars.get_paths()]
    ends = [np.sort(pair, axis=0) for path in paths for pair in pairwise(np.asarray(path.vertices))]
    return np.array(ends).reshape(-1, 4)


def _candidates(text: str, centre: NDArray[np.float64]) -> tuple[Boxes, Boxes]:
    """For each place, the text's box, and points along its line."""
    size = np.array([text_width(text) + 3, FONT_SIZE + 3])
    corners = centre + OFFSETS + (SIDES - 1) * size / 2
    ends = OFFSETS / np.hypot(*OFFSETS.T)[:, None] * (MARKER_RADIUS + 1), OFFSETS
    along = centre + np.linspace(*ends, 12, axis=1)
    return np.hstack([corners, corners + size]), np.concatenate([along, along], axis=2)


def _distance(boxes: Boxes, others: Boxes) -> NDArray[np.float64]:
    """From each box to the nearest of the others."""
    gaps = np.maximum(np.maximum(others[:, :2] - boxes[:, None, 2:], boxes[:, None, :2] - others[:, 2:]), 0)
    return np.asarray(np.hypot(gaps[..., 0], gaps[..., 1]).min(1, initial=np.inf))


def _draw(axes: Axes, point: Point, text: str, at: int, colour: str) -> None:
    (across, up), spot = SIDES[at], (point.x, point.y)
    axes.annotate(
        text,
        spot,
        tuple(OFFSETS[at]),
        textcoords="offset points",
        ha="left" if across > 0 else "right",
        va=("top", "center", "bottom")[up + 1],
        color=colour,
        bbox={"color": "white", "pad": 0, "lw": 0},
        zorder=2,  # over the grid, and under everything else
    )
    if JOINED[at]:
        end = axes.transData.inverted().transform(axes.transData.transform(spot) + OFFSETS[at])
        axes.plot([point.x, end[0]], [point.y, end[1]], color=GREY, linewidth=0.5, scalex=False, scaley=False)
