"""What the charts share: their look, their sizes, and their SVG and PDF forms."""

import io
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from math import ceil
from typing import Any, Literal
from xml.etree import ElementTree

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Bbox

INK, GREY, RULE = "#1c2430", "#5d6878", "#e4e8ee"
# Distinct to colour-blind readers too. Marker shapes repeat the distinction for print.
COLOURS = ("#1262b3", "#d9730d", "#0b8a66", "#b0468f", "#4aa3df", "#8a6d1d", "#c23b32", GREY)
MARKERS = "osD^vP<X"
DASHES = ((6, 2), (3, 2), (1, 2), (6, 2, 1, 2))
FONT_SIZE = 9

Size = tuple[float, float]  # the figure's width and the plot's height, in points
WIDE: Size = (780, 240)
NARROW: Size = (290, 230)
PAPER: Size = (468, 210)

_STYLE: dict[Any, Any] = {
    "font.size": FONT_SIZE,
    "text.color": INK,
    "text.parse_math": False,  # a dollar sign in a name is a dollar sign
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "svg.fonttype": "none",
    "svg.hashsalt": "report",
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
}


@dataclass(frozen=True)
class Chart:
    heading: str
    note: str
    draw: Callable[[Size], Figure]

    @contextmanager
    def figure(self, size: Size) -> Iterator[Figure]:
        with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            yield self.draw(size)

    def render(self, size: Size, kind: Literal["svg", "pdf"]) -> bytes:
        buffer = io.BytesIO()
        with self.figure(size) as figure:
            figure.savefig(buffer, format=kind, metadata={"Date" if kind == "svg" else "CreationDate": None})
        return buffer.getvalue()


@cache
def text_width(text: str) -> float:
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=FONT_SIZE), ismath=False)[0]


def canvas(size: Size, x_title: str, key: Sequence[Line2D] = (), headroom: float = 8) -> tuple[Figure, Axes]:
    """Axes for macro-F1. The margins are fixed, so labels can be placed before anything is drawn."""
    (width, plot_height), left, right, bottom = size, 52, 16, 42
    height = bottom + plot_height + headroom
    figure = Figure(figsize=(width / 72, height / 72), dpi=72)
    axes = figure.add_axes((left / width, bottom / height, 1 - (left + right) / width, plot_height / height))
    axes.set(xlabel=x_title, ylabel="Macro-F1")
    axes.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
    if key:
        add_key(figure, axes, key)
    return figure, axes


def add_key(figure: Figure, axes: Axes, key: Sequence[Line2D]) -> None:
    """Grows the figure downwards for it. A long name is wrapped: cut, it might read like another."""
    (width, height), (left, bottom, *extent), swatch = figure.bbox.size, axes.bbox.bounds, 44
    labels = [_wrapped(str(entry.get_label()), width - swatch) for entry in key]
    widest = max(text_width(line) for lines in labels for line in lines)
    columns = max(1, min(len(key), int(width // (widest + swatch))))
    wrapped_lines = sum(map(len, labels)) - len(labels)
    added = 15 * ceil(len(key) / columns) + 11 * wrapped_lines
    figure.set_figheight((height + added) / 72)
    axes.set_position(figure.transFigure.inverted().transform_bbox(Bbox.from_bounds(left, bottom + added, *extent)))
    texts = list(map("\n".join, labels))
    figure.legend(key, texts, loc="lower center", ncols=columns, frameon=False, borderaxespad=0, columnspacing=1.4)


def _wrapped(text: str, width: float) -> list[str]:
    lines, letters = [text], len(text)
    while letters > 1 and (widest := max(map(text_width, lines))) > width:
        letters = min(letters - 1, int(max(map(len, lines)) * width / widest))
        lines = textwrap.wrap(text, max(letters, 1))
    return lines


class InlineCharts:
    """Charts as elements of the page, whose policy forbids style attributes: each becomes a rule of `stylesheet`."""

    def __init__(self) -> None:
        self._classes: dict[str, str] = {}
        self._drawn = 0

    def svg(self, chart: Chart, size: Size) -> str:
        self._drawn += 1
        root = ElementTree.fromstring(chart.render(size, "svg"))
        for element in list(root.iter()):
            element.tag = element.tag.rpartition("}")[2]
            element[:] = [child for child in element if not child.tag.endswith(("}metadata", "}style"))]
            element.attrib = dict(self._attributes(element))
        root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": chart.heading}
        return ElementTree.tostring(root, encoding="unicode")

    @property
    def stylesheet(self) -> str:
        return "".join(f".{name}{{{style}}}\n" for style, name in self._classes.items())

    def _attributes(self, element: ElementTree.Element) -> Iterator[tuple[str, str]]:
        # Ids are unique within a chart only, and those of groups are never referred to.
        prefix = f"c{self._drawn}"
        for name, value in element.attrib.items():
            if name == "style":
                yield "class", self._classes.setdefault(value, f"s{len(self._classes)}")
            elif name == "id":
                if element.tag != "g":
                    yield name, prefix + value
            else:
                yield name.rpartition("}")[2], re.sub(r"^(url\()?#", rf"\g<0>{prefix}", value)
