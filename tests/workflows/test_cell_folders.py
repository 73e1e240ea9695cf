import re
import shutil
from pathlib import Path

import pytest
import yaml

import runner
from runner.backends.resources import Resources
from runner.store.runs import run_folders
from runner.workflows.grid import read_grid
from runner.workflows.sweep import Sweep
from tests.commands import cli
from tests.scripted import Scripted, knowing, sample_labels

BASE = {"data": "sample", "limit": 12, "revision": "1", "model": "m"}
TEMPLATE = Path(__file__).parents[2] / "prompts" / "en-rubric.j2"


@pytest.fixture
def backend():
    return knowing(sample_labels("pc"))


def sweep(backend, flags=None, **sections):
    Path("s.yaml").write_text(yaml.safe_dump({"base": BASE, **sections}, sort_keys=False))
    with Resources(custom_backend=backend) as resources:
        return Sweep(read_grid("s.yaml", {"backend": "custom", **(flags or {})}), resources, None).run()


def folders(results):
    return [each.folder.relative_to("runs/s").as_posix() for each in results]


def written():
    return {folder: (folder / "metrics.json").stat().st_mtime_ns for folder in run_folders(Path("runs"))}


def test_folders_are_named_for_the_axes_that_vary(backend):
    grid = {"shots": [2, 4], "shot_order": ["picked"], "screen": [False], "seed": [0, 1]}
    result = sweep(backend, grid=grid, choose_on="valid")
    assert folders(result.runs) == ["shots-2_seed-0", "shots-2_seed-1", "shots-4_seed-0", "shots-4_seed-1"]
    assert folders(result.winners) == [
        f"winner/shots-{each.spec.shots}_seed-{each.spec.seed}" for each in result.winners
    ]


@pytest.mark.parametrize(
    ("models", "expected"),
    [
        (["org/Small-1.5B", "org/Қазақ"], ["model-small-1.5b", "model-қазақ"]),
        (["a/m", "b/m"], ["model-a-m", "model-b-m"]),
        (["m"], ["model-m"]),
        (["M", "m", "m?", 'm:*<>|"\\', "m.", "?", "*"], None),
        (["gpt", "gpt-2"], None),
        (["x" * 200 + "a", "x" * 200 + "b", "𠀀" * 60], None),
    ],
)
def test_names_are_safe_short_and_distinct(backend, models, expected):
    result = sweep(backend, grid={"model": models})
    names = folders(result.runs)
    assert [each.spec.model for each in result.runs] == models
    assert names == (expected or names)
    assert len({name.casefold() for name in names}) == len(models)
    assert all(re.fullmatch(r"\w[\w.-]*\w", name) and len(name.encode()) <= 100 for name in names)
    assert not {f"{name}-2" for name in names} & set(names)  # a name that is kept for another served model
    assert folders(sweep(backend, grid={"model": models[::-1]}).runs) == names[::-1]


def test_an_extended_grid_keeps_the_runs_that_it_has(backend):
    sweep(backend, grid={"shots": [2, 4]})
    before = written()
    result = sweep(backend, grid={"shots": [2, 4], "seed": [0, 1]})
    assert folders(result.runs) == ["shots-2", "shots-2_seed-1", "shots-4", "shots-4_seed-1"]
    assert before.items() < written().items()


def test_an_edited_template_gets_a_folder_beside_the_earlier_run(backend):
    original = TEMPLATE.read_text("utf-8")
    Path("mine.j2").write_text(original, "utf-8")
    grid = {"prompt": ["en", "mine.j2"]}
    assert folders(sweep(backend, grid=grid).runs) == ["prompt-en", "prompt-mine"]
    before = written()
    Path("mine.j2").write_text(original.replace("rubric = true", "mixed_writing = true"), "utf-8")
    assert re.fullmatch(r"prompt-mine_\w{6}", folders(sweep(backend, grid=grid).runs)[1])
    assert before.items() < (after := written()).items()
    Path("mine.j2").write_text(original, "utf-8")
    assert (folders(sweep(backend, grid=grid).runs), written()) == (["prompt-en", "prompt-mine"], after)


def test_the_same_grid_with_another_flag_says_so(backend):
    sweep(backend, grid={"shots": [0, 2]})
    again = sweep(backend, {"model": "other"}, grid={"shots": [0, 2]})
    assert folders(again.runs) == ["shots-0_model-other", "shots-2_model-other"]


def test_a_sweep_never_takes_the_cell_that_another_saved_meanwhile(backend):
    def reply(request):
        if not written():
            sweep(backend, grid={"shots": [0, 2]})
        return "positive"

    late = sweep(Scripted(reply), {"model": "late"}, grid={"shots": [0, 2]})
    assert (folders(late.runs), late.failures) == (["shots-0_model-late", "shots-2_model-late"], {})
    assert len(written()) == 4


def test_folders_named_by_signature_are_resumed(backend):
    for shots in (0, 2):
        made = runner.evaluate(backend=backend, shots=shots, **BASE).folder
        shutil.move(made, Path("runs/s") / made.name)
    before = written()
    assert [each.folder for each in sweep(backend, grid={"shots": [0, 2]}).runs] == list(before)
    assert written() == before
    assert re.search(r"└── pc-m-2shot-\w{8}  2-shot", cli("runs").stdout)


def test_runs_shows_the_tree_in_80_columns(backend, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    alone = runner.evaluate(backend=backend, out="runs/alone", **BASE)
    result = sweep(backend, grid={"shots": [10, 2], "prompt": ["en-rubric", "en"]}, choose_on="valid")
    lines = cli("runs").stdout.splitlines()
    assert max(map(len, lines)) <= 80
    assert lines[1].split()[:6] == [f"{alone.metrics['macro_f1']:.3f}", "pc", "12", "test", "runs/alone", "m,"]
    assert lines[2].split() == ["runs/s/", "m,", "data", "sample"]
    won = result.winners[0].folder.name
    cells = [f"shots-{shots}_prompt-{prompt}" for shots in (2, 10) for prompt in ("en", "en-rubric")]
    assert [line.split()[-1] for line in lines[3:8]] == [*cells, f"winner/{won}"]
    assert [line.split()[-1] for line in lines[3:8] if "*" in line] == [won, f"winner/{won}"]
