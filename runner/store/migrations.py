"""What lets the run folders of earlier releases keep their identity, and so be repeated and used."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from runner.spec.defaults import default_neighbours
from runner.spec.run_spec import LOCAL, RunSpec

# Format 1 hashed these even at their defaults. Any later setting counts only where it is set.
_ALWAYS_HASHED = frozenset(
    {
        *("backend", "model", "shots", "select", "answer", "fallback", "text", "seed", "calibrate", "temperature"),
        *("max_tokens", "thinking", "revision", "dtype", "option", "base_url", "train"),
    }
)
# A system's identity has the contents of these files, so moving them changes nothing.
_PATHS = ("pool", "prompt", "sources")


def identifying_settings(spec: RunSpec) -> dict[str, Any]:
    # Values that give the same prompts as the default make no other run.
    spec = replace(
        spec,
        screen=spec.screen or None,
        neighbours=None if spec.neighbours == default_neighbours(spec.shots, spec.screen) else spec.neighbours,
        shot_order=spec.shot_order if spec.shots > 1 else "picked",
    )
    defaults = type(spec)()
    settings = {
        name: value
        for name, value in spec.settings("system").items()
        if name in _ALWAYS_HASHED or (name not in _PATHS and value != getattr(defaults, name))
    }
    if spec.backend in LOCAL:
        settings["option"] = {name: value for name, value in spec.option.items() if name != "chat_template"}
    return settings


def as_meant(saved: dict[str, Any]) -> dict[str, Any]:
    """A run's spec.yaml that does not mention screening is from before there was any."""
    return {"screen": False, **saved} if saved.get("shots") else saved


def named_by_format_1(folder: Path, signature: str) -> list[Path]:
    """The folders that may hold this run under another signature, since format 1 hashed a template's very text."""
    found = []
    for spec in sorted(folder.parent.glob(f"{folder.name.rpartition('-')[0]}-????????/spec.yaml")):
        with suppress(OSError), spec.open("rb") as file:
            if (head := file.read(100)).startswith(b"format_version: 1\n") or signature.encode() in head:
                found.append(spec.parent)
    return found
