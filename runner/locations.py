"""Where the product finds its bundled files and keeps its cache."""

import os
from importlib.resources import files
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path


def bundled(folder: Literal["prompts", "configs"]) -> Path:
    checkout = Path(__file__).parent.parent
    # A checkout runs without being installed, and must not pick up another installation's files.
    return checkout / folder if (checkout / "pyproject.toml").exists() else Path(str(files(f"runner_{folder}")))


def cache_folder() -> Path:
    return Path(os.environ.get("RUNNER_CACHE") or user_cache_path("kazsandra-runner")).expanduser()
