"""A user's own backend: any object with the protocol's one method."""

from typing import Any

from runner.errors import InputError
from runner.exchange import Backend
from runner.spec import RunSpec


class CustomEngine:
    def __init__(self, spec: RunSpec, backend: Backend | None) -> None:
        if backend is None:
            raise InputError("This run used a Python object as its backend: pass that object as `backend` again.")
        self.spec = spec
        self.identity = {"backend": "custom", "revision": spec.revision, "option": spec.option}
        self.respond = backend.respond

    def details(self) -> dict[str, Any]:
        return {}

    def close(self) -> None:
        """The object is its owner's to close."""
