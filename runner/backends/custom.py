"""A user's own backend: any object with the protocol's one method."""

from dataclasses import replace
from typing import Any
from uuid import uuid4

from runner.errors import InputError
from runner.exchange import Backend
from runner.progress import log
from runner.spec import RunSpec


class CustomEngine:
    def __init__(self, spec: RunSpec, backend: Backend | None) -> None:
        if backend is None:
            raise InputError("This run used a Python object as its backend: pass that object as `backend` again.")
        if spec.revision is None:
            # Nothing shows that an object was edited, so its replies are reused only under a name that the user gives.
            spec = replace(spec, revision=uuid4().hex[:8])
            log.info("Replies are cached under revision=%r: pass that to reuse them.", spec.revision)
        self.spec = spec
        self.identity = {"backend": "custom", "revision": spec.revision, "option": spec.option}
        self.respond = backend.respond

    def details(self) -> dict[str, Any]:
        return {}

    def close(self) -> None:
        """The object is its owner's to close."""
