from itertools import permutations

import pytest

from runner.reports.analysis.grouping import Group
from runner.reports.views import effects_table


def rows(runs):
    return [[*(cell.text for cell in row[1:4]), row[4].value] for row in effects_table(Group(list(runs))).rows]


def test_an_effect_has_one_direction_in_any_order_of_runs_and_names_the_better(make_run):
    runs = [make_run(skill=skill, prompt=prompt) for prompt, skill in (("en", 1.5), ("ru", 1.6), ("kk", 0.5))]
    en, ru, kk = (run.score.macro_f1 for run in runs)
    close = f"{'ru' if ru > en else 'en'} (within noise)"
    for order in permutations(runs):
        assert rows(order) == [["en", "kk", "en", pytest.approx(kk - en)], ["en", "ru", close, pytest.approx(ru - en)]]


def test_all_the_labels_come_after_any_number_of_them(make_run):
    sizes = (None, 3), (100, 1), (30, 1)
    few, every = rows(make_run("svm", skill, backend="baseline", train_size=size) for size, skill in sizes)
    assert (few[:2], every[:3]) == (["30", "100"], ["30", "all", "all"])
