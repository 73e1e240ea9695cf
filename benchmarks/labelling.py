"""CPU time and peak memory of `label --by date --shares`, for files of two sizes.

python -m benchmarks.labelling RUN

The rows are the run's own reviews over and over, dated through a year.
"""

import os
import subprocess
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.files import PANDAS
from runner.store.runs import load_run

ROWS = 50_000, 200_000
# A child's peak would include this process's own, so a small one starts it.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"{used.ru_utime + used.ru_stime:.1f} | {used.ru_maxrss // (2**20 if sys.platform == 'darwin' else 2**10):,}")
"""


def main(run: str) -> None:
    texts = pd.Series([each.text for each in load_run(run).predictions])
    print("| Format | Rows | CPU seconds | Peak MB |\n|---|--:|--:|--:|")
    for suffix, rows in product(("csv", "xlsx"), ROWS):
        dates = pd.date_range("2027-01-01", "2027-12-31", rows).floor("s")
        frame = pd.DataFrame({"id": range(rows), "text": texts.sample(rows, replace=True).tolist(), "date": dates})
        with TemporaryDirectory() as folder:
            source, out, shares = (Path(folder, f"{name}.{suffix}") for name in ("in", "out", "shares"))
            PANDAS[suffix][1](frame, source)
            command: list[str | Path] = [
                "label",
                source,
                "--run",
                run,
                "--out",
                out,
                "--by",
                "date",
                "--shares",
                shares,
            ]
            used = subprocess.check_output(
                [sys.executable, "-c", MEASURE, sys.executable, "-m", "runner", *command],
                env=os.environ | {"RUNNER_CACHE": folder},
                text=True,
            )
        print(f"| {suffix} | {rows:,} | {used.strip()} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
