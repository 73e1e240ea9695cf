from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import runner
from tests.api_server import Server, serving
from tests.scripted import write_reviews

TEXTS = ["Өте жақсы", "Мүлде ұнамады", "", " ote\xa0zhaksy 👍\r\n", "Өте жақсы", "=1+1", "Жеткізу кешікті, тауар сынық"]


def rows(frame):
    return frame[["label", "confidence", "status"]].astype(object).where(frame.notna(), None).to_numpy().tolist()


def by_label(run, texts=TEXTS, **settings):
    """What the command writes for a file of these texts."""
    file = write_reviews(Path("texts.csv"), enumerate(texts), ("id", "text"))
    Path("labels.jsonl").unlink(missing_ok=True)
    out = runner.label(file, run=run, out="labels.jsonl", **settings).out
    return rows(pd.read_json(out, lines=True, dtype=False, precise_float=True))


def in_threads(predict, batches):
    with ThreadPoolExecutor(len(batches)) as threads:
        return list(threads.map(predict, batches))


def counted(monkeypatch, owner, name):
    """A list that gains an item with each call of that function."""
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given, **named: calls.append(1) or function(*given, **named))
    return calls


@pytest.fixture
def server():
    with serving(Server()) as running:
        yield running
