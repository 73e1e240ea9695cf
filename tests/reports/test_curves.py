"""The parts of the page that follow one setting: labels, spelling, and the rounds of a race."""

import pytest
from sklearn.metrics import f1_score

from runner.reports.analysis.grouping import Group
from runner.reports.analysis.respelling import respellings
from runner.reports.charts.learning import learning_items
from runner.reports.charts.plotting import NARROW, WIDE
from runner.reports.charts.race import race_items
from runner.store.races import Candidate, RacedCell, RaceRecord, Standing, save_race
from tests.reports.conftest import sections_of, words_of


@pytest.fixture
def trained(make_run):
    def make(skills):
        runs = [make_run("svm", skill, backend="baseline", train_size=size, n=2000) for size, skill in skills.items()]
        for run, size in zip(runs, skills, strict=True):
            run.summary.labels_used = size or 50_000
        return runs

    return make


@pytest.mark.parametrize(
    ("skills", "words"),
    [
        ([0.5, 1, 3], "between 1,000 and 50,000 labels. Its lead is significant from 50,000 labels on."),
        ([2.5, 1, 3], "between 1,000 and 50,000 labels"),  # a lead that does not last is no overtaking
        ([2.5, 3, 3], "already with 100 labels"),
        ([0.3, 0.5, 1], "still not ahead with 50,000 labels"),
    ],
)
def test_the_page_says_where_a_baseline_overtakes_the_llm(trained, make_run, report_on, skills, words):
    runs = trained(dict(zip([100, 1000, None], skills, strict=True)))
    assert words in words_of(report_on(*runs, make_run("llm", 1.8, n=2000)), "labels")


def test_the_ring_is_where_the_two_lines_meet(trained, make_run):
    runs, llm = trained({100: 1, 10_000: 3}), make_run("llm", 1.8, n=2000)
    with learning_items(Group([*runs, llm]))[1].figure(WIDE) as figure:
        (axes,) = figure.axes
        curve, _, rings = axes.lines
        assert curve.get_xydata().tolist() == [[run.spec.train_size, run.score.macro_f1] for run in runs]
        (start, end), (ring,) = (axes.transData.transform(line.get_xydata()) for line in (curve, rings))
    assert rings.get_ydata()[0] == llm.score.macro_f1
    assert len(set(((ring - start) / (end - start)).round(6))) == 1


def test_each_respelling_is_set_against_the_same_system_on_the_text_as_written(make_run, report_on):
    skills = {"raw": 3, "latin": 1, "russian-letters": 4}
    runs = {text: make_run("llm", skill, text=text) for text, skill in skills.items()}
    given = [*runs.values(), make_run("no twin", 2, text="latin")]
    scores = {
        text: f1_score(*zip(*((each.gold, each.prediction) for each in run.predictions), strict=True), average="macro")
        for text, run in runs.items()
    }
    (changes,) = respellings(Group(given)).values()
    assert {each.spelling: each.change.difference for each in changes} == pytest.approx(
        {text: scores[text] - scores["raw"] for text in ("latin", "russian-letters")}
    )
    assert f"“llm” loses {scores['raw'] - scores['latin']:.3f} in Latin script." in words_of(report_on(*given))


@pytest.mark.parametrize(("status", "words"), [("won", "“a” won, of 2"), ("racing", "no winner yet: 1 of 2")])
def test_a_race_is_drawn_round_by_round(make_run, report_on, status, words):
    run, gaps = make_run(), {"a": [-0.02, 0, 0], "b": [0, -0.1]}
    candidates = [
        Candidate(
            name,
            [RacedCell(name, reviews=400)],
            status if name == "a" else "dropped",
            [Standing(at, 50 * 2**at, 0.7 + gap, 0, gap, 0.01) for at, gap in enumerate(own, 1)],
        )
        for name, own in gaps.items()
    ]
    race = RaceRecord(title="PC", reviews=400, candidates=candidates)
    assert "races" not in sections_of(report_on(run))
    save_race(race, run.folder.parent, "race-1")
    assert words in words_of(report_on(run), "races")
    with race_items(race)[1].figure(NARROW) as figure:
        (axes,) = figure.axes
        assert [list(line.get_ydata()) for line in axes.lines] == [*gaps.values(), [-0.1]]
        assert [tick.get_text() for tick in axes.get_xticklabels()] == ["100", "200", "400"]
