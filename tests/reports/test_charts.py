from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from runner.reports.analysis.grouping import Group
from runner.reports.charts.plotting import NARROW, PAPER, WIDE
from runner.reports.charts.point_labels import Point
from runner.reports.charts.shots import shot_items
from runner.reports.charts.tradeoff import pareto_front, tradeoffs


def drawn_points(axes):
    return [tuple(point) for line in axes.lines if line.get_marker() != "None" for point in line.get_xydata()]


@pytest.mark.parametrize("better", [1, -1])
def test_the_front_is_every_point_that_none_dominates(better):
    places = np.random.default_rng(0).integers(1, 8, (20, 2))
    points = [Point(at, "", x, y) for at, (x, y) in enumerate(places)]
    undominated = {
        (a.x, a.y)
        for a in points
        if not any(better * b.x >= better * a.x and b.y >= a.y and (b.x, b.y) != (a.x, a.y) for b in points)
    }
    assert {(point.x, point.y) for point in pareto_front(points, better)} == undominated


def test_an_unknown_price_is_listed_and_a_zero_price_is_drawn(make_run):
    free, paid = make_run("free", 1, 0.0), make_run("paid", 2, 1e-3)
    cost, _ = tradeoffs(Group([free, paid, make_run("mystery", 3)]))
    assert "no known price: mystery." in cost.note
    with cost.figure(WIDE) as figure:
        (axes,) = figure.axes
        assert drawn_points(axes) == [(pytest.approx(1000), paid.score.macro_f1), (0, free.score.macro_f1)]
        assert all(axes.bbox.contains(*place) for place in axes.transData.transform(drawn_points(axes)))


def test_the_papers_lines_are_drawn_only_for_its_reviews(make_run):
    def drawn(**settings):
        return tradeoffs(Group([make_run(name, usd=1e-3, **settings) for name in "ab"]))[0].render(WIDE, "svg")

    assert b"Paper, 0.814: RemBERT" in drawn()
    assert b"Paper" not in drawn(data="sample")


@pytest.mark.parametrize("count", [3, 14, 50])
def test_labels_touch_no_label_line_or_edge_and_lead_to_their_own_points(make_run, count):
    generator = np.random.default_rng(count)
    names = [f"a model with a long name, number {at}" for at in range(count)]
    runs = [make_run(name, generator.uniform(1, 3), 10 ** generator.uniform(-8, -3), n=90) for name in names]
    for size in (WIDE, NARROW, PAPER):
        with tradeoffs(Group(runs))[0].figure(size) as figure:
            FigureCanvasAgg(figure).draw()
            (axes,) = figure.axes
            texts = [*axes.texts, *axes.get_xticklabels(), axes.xaxis.label, *figure.legends[0].texts]
            boxes = [text.get_window_extent() for text in texts]
        assert len(axes.texts) >= 0.5 * count
        assert not [(a, b) for (a, x), (b, y) in combinations(zip(texts, boxes, strict=True), 2) if x.overlaps(y)]
        assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
        lines = [line for line in axes.lines if line.get_linestyle() != "None"]
        leaders = {tuple(line.get_xydata()[0]) for line in lines if line.get_linewidth() == 0.5}
        paths = [line.get_path().transformed(line.get_transform()) for line in lines]
        paths += [path.transformed(axes.transData) for bars in axes.collections for path in bars.get_paths()]
        points = drawn_points(axes)
        for text, box in zip(axes.texts, boxes, strict=False):
            assert not any(path.intersects_bbox(box.padded(-1), filled=False) for path in paths)
            gaps = [np.hypot(*(at - at.clip(box.min, box.max))) for at in axes.transData.transform(points)]
            assert text.xy in leaders or points[np.argmin(gaps)] == text.xy


def test_long_names_are_never_shortened(make_run):
    names = [f"{'a-long-model-name ' * 4}{at} {'and more of it ' * 3}".strip() for at in range(2)]
    runs = [make_run(name, 2, 1e-3, shots=shots) for name in names for shots in (0, 2)]
    for chart in (tradeoffs(Group(runs))[0], shot_items(Group(runs))[0]):
        with chart.figure(NARROW) as figure:
            texts = [*figure.axes[0].texts, *figure.legends[0].texts]
        written = "".join("".join(text.get_text().split()) for text in texts)
        assert all(name.replace(" ", "") in written for name in names)


def test_a_name_stays_text_whatever_the_users_settings(make_run):
    name = r"$\bad{x}$ <b>&қ"
    chart = tradeoffs(Group([make_run(name, 3, 1e-3), make_run(usd=1e-4)]))[0]
    with matplotlib.rc_context({"text.usetex": True}):
        svg, pdf = chart.render(PAPER, "svg"), chart.render(PAPER, "pdf")
    assert f"#1 {name}" in ElementTree.fromstring(svg).itertext()
    assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf
