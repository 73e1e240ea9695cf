import pytest

from runner.reports.html import mistakes
from runner.reports.html.mistakes import collect_mistakes, script_safe


def errors_of(run):
    return {each.id for each in run.predictions if each.prediction != each.gold}


def held_by(found):
    return [{found.values[each.review][0] for each in run.held} for run in found.runs]


def test_errors_are_sampled_within_the_budget_and_keep_rare_statuses(make_run, monkeypatch):
    runs = [make_run(skill=0.5, n=3000, task="sc", shots=2, seed=seed) for seed in range(3)]
    refused = runs[0].predictions[1234]
    refused.status, refused.prediction = "refused", None
    monkeypatch.setattr(mistakes, "PAGE_BYTES", 100_000)
    found = collect_mistakes(runs)
    assert 97_000 < len(script_safe(found)) < 105_000
    for run, own, held in zip(runs, found.runs, held_by(found), strict=True):
        assert sum(count for _, count in own.counts) == len(errors_of(run))
        assert held < errors_of(run) and len(held) > 10
    assert refused.id in held_by(found)[0]


@pytest.mark.parametrize("order", [1, -1])
def test_room_that_one_run_does_not_need_goes_to_the_others(make_run, monkeypatch, order):
    runs = [make_run("poor", 0.3, task="sc", n=2000), *(make_run(name, 3, task="sc", n=2000) for name in "ab")][::order]
    monkeypatch.setattr(mistakes, "PAGE_BYTES", len(script_safe(collect_mistakes(runs))))
    monkeypatch.setattr(mistakes, "PAGE_ERRORS", sum(len(errors_of(run)) for run in runs))
    assert held_by(collect_mistakes(runs)) == list(map(errors_of, runs))


@pytest.mark.parametrize(
    ("changes", "remark"),
    [
        ({"prediction": 5, "raw_probabilities": {"4": 0.6, "5": 0.4}}, "own choice was 4. Calibration changed it to 5"),
        ({"prediction": 1, "status": "unparseable"}, "commonest label was used in its place. That happens to be right"),
        ({"prediction": 5, "first_answer": "?"}, "asked again"),
        ({"prediction": 5, "escalated": True}, "cascade sent this review on"),
    ],
)
def test_a_label_that_is_not_the_replys_is_explained(make_run, changes, remark):
    run = make_run(skill=9, task="sc", n=50)
    changed = next(each for each in run.predictions if each.gold == 1)
    for name, value in changes.items():
        setattr(changed, name, value)
    found = collect_mistakes([run])
    (held,) = found.runs[0].held
    assert remark in found.values[held.remark]
