"""What the hardware runs well, found without importing torch, and what to say when it cannot run a model."""

import os
import platform
import re
import shutil
import subprocess
from dataclasses import dataclass, replace
from importlib.metadata import PackageNotFoundError, version

from runner.backends.local.notices import warn_once
from runner.errors import InputError, OutOfMemory
from runner.spec.aliases import alias_of, aliases
from runner.spec.run_spec import RunSpec

GIB = 2**30
_MOST_FOR_WEIGHTS = 0.9  # of a GPU's memory


def with_dtype(spec: RunSpec) -> RunSpec:
    """The dtype is part of each cache key, so a fully cached run has to know it too."""
    if spec.dtype:
        return spec
    device = str(spec.option.get("device", ""))
    build = _torch_build()
    if device == "cpu" or (build == "cpu" and not spec.ray_address):
        return replace(spec, dtype="float32")
    if capabilities := [float(row) for row in _nvidia_rows("compute_cap") if row[:1].isdigit()]:
        return replace(spec, dtype="bfloat16" if min(capabilities) >= 8 else "float16")
    apple_gpu = spec.backend == "transformers" and (platform.system(), platform.machine()) == ("Darwin", "arm64")
    return replace(spec, dtype="bfloat16" if apple_gpu or build.startswith("rocm") or spec.ray_address else "float32")


def _torch_build() -> str:
    try:
        return version("torch").partition("+")[2]
    except PackageNotFoundError:
        return ""


def _has_nvidia_driver() -> bool:
    """False also where its GPUs are hidden."""
    return os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1") and bool(shutil.which("nvidia-smi"))


def _nvidia_rows(fields: str, *more: str) -> list[str]:
    if not _has_nvidia_driver():
        return []
    query = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader,nounits", *more]
    answer = subprocess.run(query, capture_output=True, check=False, encoding="utf-8", errors="replace")
    return [] if answer.returncode else answer.stdout.splitlines()


def require_usable_gpu() -> None:
    """torch takes a GPU that it cannot start for no GPU, and would run on the CPU."""
    import torch

    if torch.cuda.is_available():
        return
    if not (torch.version.cuda and (drivers := _nvidia_rows("driver_version"))):
        warn_of_idle_gpu("the NVIDIA driver does not answer" if torch.version.cuda else "torch is a build without CUDA")
        return
    try:
        torch.cuda.init()  # type: ignore[no-untyped-call]
    except RuntimeError as error:
        cuda = torch.version.cuda.partition(".")[0]
        if re.search("too old|insufficient", str(error)):
            newer = "580 or later" if cuda == "13" else "a newer one"
            problem = (
                f"This torch is built for CUDA {cuda}, which the NVIDIA driver {drivers[0]} cannot run. Update the "
                f"driver to {newer}, or install builds for an older CUDA as docs/backends.md shows."
            )
        else:
            problem = f"torch cannot use this machine's GPU: {' '.join(str(error).split())[:300].rstrip('.')}."
        raise InputError(f"{problem} To run transformers on the CPU, set CUDA_VISIBLE_DEVICES=-1.") from error


def warn_of_idle_gpu(reason: str) -> None:
    if _has_nvidia_driver():
        warn_once(f"This runs on the CPU and not on the GPU: {reason}. CUDA_VISIBLE_DEVICES=-1 hides this warning.")


@dataclass(frozen=True)
class GpuMemory:
    """In bytes, before the model is loaded."""

    used: int
    free: int
    total: int


def gpu_memory(count: int) -> GpuMemory | None:
    """Of the fullest of the first `count` visible GPUs. None where the driver does not say, as for a part of one."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count)))).split(",")[:count]
    rows = _nvidia_rows("memory.used,memory.free,memory.total", f"--id={','.join(map(str.strip, visible))}")
    numbers = [re.findall(r"\d+", row) for row in rows]
    gpus = [GpuMemory(*(int(mebibytes) * 2**20 for mebibytes in each)) for each in numbers if len(each) == 3]
    return min(gpus, key=lambda gpu: gpu.free, default=None)


def does_not_fit(model: str, memory: GpuMemory | None = None, weights: int = 0) -> InputError:
    """`weights` is the bytes that one GPU must hold. If they would fit in an idle one, the GPU is only busy."""
    alias = alias_of(model)
    smaller = aliases()[alias].smaller if alias else "qwen-small"
    if memory and memory.used >= GIB and weights < memory.total * _MOST_FOR_WEIGHTS:
        return OutOfMemory(
            f"The GPU is busy: other programs hold {memory.used / GIB:.1f} of its {memory.total / GIB:.0f} GB, which "
            f"leaves too little for {model}. End them (nvidia-smi lists them), or choose another GPU with "
            f"CUDA_VISIBLE_DEVICES{f', or try --model {smaller}' if smaller else ''}."
        )
    advice = f"try --model {smaller}, or a larger device" if smaller else "free some of it"
    return OutOfMemory(f"{model} does not fit in this device's memory: {advice}.")
