"""The files of the spreadsheet walk-through, and a scripted stand-in for its LLM.

python -m benchmarks.example FOLDER [--rows N]

The reviews are KazSAnDRA's, each with an order number so that no two rows are equal. The dates are made up, and
negative reviews grow commoner by the month. The stand-in knows the labels, and gives a wrong one to a quarter of the
reviews, so its score says nothing about any model.
"""

import argparse
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from random import Random

import pandas as pd

from runner.data.datasets.sources import scored_reviews
from runner.spec.run_spec import RunSpec
from tests.api_server import Json, Server, serving, text_of

LABELS = ["negative", "neutral", "positive"]
SHEET_ROWS, BLANK_SHARE, WRONG_SHARE = 3000, 0.05, 0.25
MONTHS = {"2026-10": 1.0, "2026-11": 1.25, "2026-12": 2.0}  # how much likelier a negative review is to be drawn


def write_files(folder: Path, rows: int) -> pd.DataFrame:
    """Returns every review with its true label, and a month for those to be labelled."""
    draw = Random(0)
    valid, test = (scored_reviews(RunSpec(task="pc3", split=split)).reviews for split in ("valid", "test"))
    picked = [(each, "") for each in draw.sample(valid, SHEET_ROWS)]
    for number, (month, weight) in enumerate(MONTHS.items()):
        weights = [weight if each.label == "negative" else 1 for each in test]
        picked += [(each, month) for each in draw.choices(test, weights, k=(rows + number) // len(MONTHS))]
    truth = pd.DataFrame(
        [(f"{each.text.strip()} №{order}", each.label, month) for order, (each, month) in enumerate(picked, 1)],
        columns=["review", "sentiment", "month"],
    )
    sheet, new = truth[:SHEET_ROWS], truth[SHEET_ROWS:]
    labels = [None if draw.random() < BLANK_SHARE else label for label in sheet["sentiment"]]
    sheet[["review"]].assign(sentiment=pd.Series(labels)).to_excel(folder / "team.xlsx", index=False)
    dates = [f"{month}-{draw.randint(1, 30):02}" for month in new["month"]]
    new[["review"]].assign(date=dates).to_csv(folder / "new.csv", index=False)
    return truth


@contextmanager
def stand_in(truth: pd.DataFrame, port: int = 0) -> Iterator[Server]:
    labels = truth["sentiment"].tolist()

    def writes(body: Json) -> str:
        order = int(re.findall(r"№(\d+)", text_of(body["messages"][-1]))[-1])
        draw, right = Random(order), str(labels[order - 1])
        return draw.choice([each for each in LABELS if each != right]) if draw.random() < WRONG_SHARE else right

    with serving(Server(writes=writes, keep_requests=False), port) as server:
        yield server


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--port", type=int, default=8000)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in ("team.xlsx", "new.csv"):
        if (arguments.folder / name).exists():
            parser.error(f"{arguments.folder / name} exists: choose another folder, or delete it.")
    truth = write_files(arguments.folder, arguments.rows)
    print("True shares in new.csv:")
    print(pd.crosstab(truth["month"][SHEET_ROWS:], truth["sentiment"], normalize="index").round(3))
    with stand_in(truth, arguments.port) as server:
        print(f"The stand-in answers at {server.url} until you press Ctrl-C.", flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
