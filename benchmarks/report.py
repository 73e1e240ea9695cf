"""How long a report on 50 synthetic full-size runs takes to build and to respond, and how large it is.

    python -m benchmarks.report [--keep DIR]

Every review, answer, score and price here is made up.
"""

import argparse
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from runner.data.forms import FORMS
from runner.digest import digest
from runner.exchange import Message
from runner.reports.analysis.seeds import used_settings
from runner.scoring.metrics import encode
from runner.spec.run_spec import LLM, RunSpec
from runner.store.records import Invocation, Prediction
from runner.store.runs import Run
from runner.store.saving import save_run
from runner.systems.protocol import Outcome
from runner.tasks import Review, load_task
from runner.workflows.summary import summarise

if TYPE_CHECKING:
    from playwright.sync_api import Page

CLASS_SIZES = {"pc": [2993, 13804], "sc": [2504, 490, 720, 1139, 12663]}  # those of the test sets
DOMAINS = ["appstore", "market", "mapping", "bookstore"]
LETTERS = list("аәбгғдежзкқлмнңоөпрстуұүшыі")


def synthetic_reviews(task: str, count: int, seed: int = 0) -> list[Review]:
    """Random Kazakh letters, with about the lengths and class shares of the real reviews."""
    generator, labels = np.random.default_rng(seed), load_task(task).labels
    words = ["".join(generator.choice(LETTERS, size)) for size in generator.integers(2, 10, 5000)]
    sizes = np.array(CLASS_SIZES.get(task, [1] * len(labels)))
    classes = generator.choice(len(sizes), count, p=sizes / sizes.sum())
    lengths = np.ceil(generator.lognormal(1.8, 0.9, count)).astype(int).tolist()
    texts = [" ".join(words[at] for at in generator.integers(len(words), size=length)) for length in lengths]
    return [
        Review(f"{seed}-{index}", text, labels[label], DOMAINS[index % len(DOMAINS)])
        for index, (text, label) in enumerate(zip(texts, classes, strict=True))
    ]


def synthetic_run(folder: Path, reviews: Sequence[Review], skill: float, usd: float | None, **settings: Any) -> Run:
    """A saved run whose scores favour the gold label by `skill` over unit noise, at `usd` a review."""
    spec = RunSpec(**settings)
    task = spec.loaded_task
    keys = [str(label) for label in task.labels]
    # As in a real run, the seed changes nothing where it is not used.
    drawn = settings | {"seed": used_settings(spec).get("seed", 0)}
    generator = np.random.default_rng(int(digest(drawn), 16))
    gold = encode(task, (review.label for review in reviews))
    scores = generator.normal(size=(len(reviews), len(keys))) + skill * np.eye(len(keys))[gold]
    odds = np.exp(skill * scores) * np.bincount(gold, minlength=len(keys))
    rows, forms, outcome = odds / odds.sum(1, keepdims=True), list(FORMS), Outcome([], labels_used=spec.shots)
    for index, (review, row, best) in enumerate(zip(reviews, rows.tolist(), rows.argmax(1).tolist(), strict=True)):
        each = Prediction(review.id, review.label, task.labels[best], probabilities=dict(zip(keys, row, strict=True)))
        each.text, each.domain, each.form = review.text, review.domain, forms[index % len(forms)]
        each.cost_usd, each.seconds = usd, 1e-4
        if spec.backend in LLM:
            if spec.select == "similar" or not outcome.openings:
                shots = [reviews[(index + shot + 1) % len(reviews)].text for shot in range(spec.shots)]
                outcome.openings.append((Message("system", "Rate the review."), Message("user", "\n".join(shots))))
            each.opening, each.question = len(outcome.openings) - 1, f"\nReview ({spec.prompt}): {review.text}"
            each.answer, each.seconds = keys[best], 0.02 * skill**3 * (1 + spec.shots)
        outcome.predictions.append(each)
    digests = {"reviews_digest": digest([task.key, reviews]), "system_digest": digest(spec.settings("system"))}
    run = Run(folder, spec, summarise(spec, outcome, None, name=spec.model, invocation=Invocation(), **digests))
    run.summary.contents = {"template": digest(spec.prompt)}
    run.predictions, run.openings = outcome.predictions, outcome.openings

    def save_task(inputs: Path) -> dict[str, Path]:
        (inputs / "task.yaml").write_bytes(task.source)
        return {"task": inputs / "task.yaml"}

    save_run(run, ["synthetic"], save_task)
    return run


def write_fifty_runs(folder: Path) -> None:
    """All on SC and in one group, which is the most work: the most classes, errors and paired tests."""
    reviews = synthetic_reviews("sc", sum(CLASS_SIZES["sc"]))
    synthetic_run(folder / "linear", reviews, 1.0, 3e-9, backend="baseline", model="synthetic-linear", task="sc")
    llm = {"backend": "openai", "task": "sc", "model": "synthetic-large"}
    synthetic_run(folder / "similar", reviews, 1.2, 4e-4, **llm, shots=10, select="similar")
    for large, shots, prompt, seed in product([False, True], [1, 2, 5, 10], ["en", "kk"], range(3)):
        skill = 0.8 + 0.22 * large + 0.05 * shots**0.5 + 0.04 * (prompt == "en")
        cell = llm | {"model": "synthetic-large" if large else "synthetic-small", "shots": shots, "prompt": prompt}
        usd = (3e-5 if large else 4e-6) * (1 + shots) * (1 if prompt == "en" else 1.4)
        synthetic_run(folder / f"{large}-{shots}-{prompt}-{seed}", reviews, skill, usd, **cell, seed=seed)


@contextmanager
def chromium_page() -> Iterator["Page"]:
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    if chromium is None:
        raise SystemExit("chromium is not on PATH.")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"]) as browser,
    ):
        yield browser.new_page()


def seconds_to_respond(report: Path) -> float:
    """From opening the file until a search has been typed and its result painted."""
    with chromium_page() as page:
        started = time.perf_counter()
        page.goto(report.absolute().as_uri())
        page.fill("[name=search]", "no review holds this")
        page.get_by_text("0 errors match.", exact=True).wait_for()
        page.evaluate("new Promise(requestAnimationFrame)")
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the runs and the report in this folder")
    with TemporaryDirectory() as scratch:
        folder = parser.parse_args().keep or Path(scratch)
        runs, report = folder / "runs", folder / "report.html"
        write_fifty_runs(runs)
        started = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "runner", "report", runs, "--out", report], check=True, capture_output=True
        )
        built, megabytes, responds = (
            time.perf_counter() - started,
            report.stat().st_size / 1e6,
            seconds_to_respond(report),
        )
    print("| Report on | Build, whole command | Size | From opening to a search's result |\n|---|---:|---:|---:|")
    print(f"| 50 synthetic runs of 17,516 reviews | {built:.1f} s | {megabytes:.1f} MB | {responds:.2f} s |")


if __name__ == "__main__":
    main()
