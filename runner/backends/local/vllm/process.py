"""Our end of the vLLM worker: start it, talk to it, explain its failures, and leave nothing of it behind."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from runner.backends.local.devices import GpuMemory, does_not_fit
from runner.errors import InputError, OutOfMemory, RunnerError, RunStopped, explained
from runner.locations import cache_folder

_ALWAYS = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
    "VLLM_WORKER_MULTIPROC_METHOD": "spawn",  # CUDA does not survive a fork
}
_UNLESS_SET = {
    "VLLM_HOST_IP": "127.0.0.1",  # one engine never spans machines
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "VLLM_CPU_NUM_OF_RESERVED_CPU": "0",
    # It is compiled at start-up, which fails with an nvcc before 12.8. Greedy and seeded requests never use it.
    "VLLM_USE_FLASHINFER_SAMPLER": "0",
}
_AMPLE_CONTEXT = 8192
_NO_ROOM = re.compile(
    "out of memory|ALLOC_FAILED|No available memory|larger than the available KV cache|exceeds available Mamba"
)


def worker_environment() -> dict[str, str]:
    return {**_UNLESS_SET, **os.environ, **_ALWAYS}


class VllmProcess:
    def __init__(self, model: str, context: int) -> None:
        self._model = model
        self._context = context
        self.started = False
        self.memory: GpuMemory | None = None
        self.weights = 0  # bytes on each GPU
        folder = cache_folder() / "logs"
        with explained(f"write to {folder}"):
            folder.mkdir(parents=True, exist_ok=True)
            log, name = tempfile.mkstemp(".log", "vllm-", folder)
        self._log = Path(name)
        self._connection, theirs = Pipe()
        search_path = os.pathsep.join(filter(None, [str(Path(__file__).parents[4]), *sys.path]))
        with theirs, os.fdopen(log, "wb") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "runner.backends.local.vllm.worker", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[theirs.fileno()],
                env={**worker_environment(), "PYTHONPATH": search_path},
                start_new_session=True,
            )

    def send(self, message: object) -> None:
        # If the worker has died, the next `receive` says why.
        with suppress(ConnectionError):
            self._connection.send(message)

    def receive(self) -> Any:
        try:
            message = self._connection.recv()
        except (EOFError, ConnectionError):
            message = RuntimeError(f"its process ended with status {self._process.wait()}")
        if isinstance(message, Exception):
            self._stop()
            raise message if isinstance(message, InputError) else self._explain(str(message))
        return message

    def close(self) -> None:
        """The log stays only after a failure."""
        if not self._connection.closed:
            self._stop()
            self._log.unlink(missing_ok=True)

    def _stop(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._connection.close()

    def _explain(self, cause: str) -> RunnerError:
        # With tensor parallelism the cause is in another process, and shows only in the log.
        evidence = cause + self._log.read_text(encoding="utf-8", errors="replace")
        if unknown := re.search(r"unexpected keyword argument '(\w+)'", cause, re.IGNORECASE):
            return InputError(f"vLLM has no option {unknown[1]!r}.")
        if "Free memory on device" in cause:
            return OutOfMemory(
                "The GPU is busy: end the programs that hold its memory, or lower --option gpu_memory_utilization."
            )
        if not self.started and _NO_ROOM.search(evidence):
            error = does_not_fit(self._model, self.memory, self.weights)
            if self._context > _AMPLE_CONTEXT:
                return OutOfMemory(
                    f"{error} This run asks for a context of {self._context:,} tokens, so "
                    f"--option max_model_len={_AMPLE_CONTEXT} may be enough."
                )
            return error
        reason = f"{' '.join(cause.split())[:400].rstrip('.')} (its log is {self._log})."
        return RunStopped(f"vLLM stopped: {reason}") if self.started else InputError(f"vLLM could not start: {reason}")
