import os
import signal
from pathlib import Path

import pytest

KAZSANDRA_DIR = os.environ.get("KAZSANDRA_DIR")
# For the processes that tests start, some of them before any fixture has run.
os.environ["PYTHONPATH"] = str(Path(__file__).parent.parent)
# A shell starts its background jobs with Ctrl-C ignored, and their children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test touches the user's cache, runs folder, data or keys."""
    monkeypatch.setenv("RUNNER_CACHE", str(tmp_path / "cache"))
    for name in [name for name in os.environ if name.startswith("OPENAI_") or name == "KAZSANDRA_DIR"]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def kazsandra_dir(monkeypatch):
    """For tests marked `real_data`."""
    assert KAZSANDRA_DIR, "set KAZSANDRA_DIR to the absolute path of a folder with the KazSAnDRA zips"
    monkeypatch.setenv("KAZSANDRA_DIR", KAZSANDRA_DIR)
    return Path(KAZSANDRA_DIR)
