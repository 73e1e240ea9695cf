"""What the hardware runs well, found without importing torch, and what to say when a model does not fit it."""

import os
import platform
import shutil
import subprocess
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version

from runner.aliases import alias_of, aliases
from runner.errors import InputError
from runner.spec import RunSpec


def with_dtype(spec: RunSpec) -> RunSpec:
    """The dtype is part of each cache key, so a fully cached run has to know it too."""
    if spec.dtype:
        return spec
    device = str(spec.option.get("device", ""))
    build = _torch_build()
    if device == "cpu" or (build == "cpu" and not spec.ray_address):
        return replace(spec, dtype="float32")
    if capabilities := _nvidia_capabilities():
        return replace(spec, dtype="bfloat16" if min(capabilities) >= 8 else "float16")
    apple_gpu = spec.backend == "transformers" and (platform.system(), platform.machine()) == ("Darwin", "arm64")
    return replace(spec, dtype="bfloat16" if apple_gpu or build.startswith("rocm") or spec.ray_address else "float32")


def _torch_build() -> str:
    try:
        return version("torch").partition("+")[2]
    except PackageNotFoundError:
        return ""


def _nvidia_capabilities() -> list[float]:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible in ("", "-1") or not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, check=False)
    return [] if answer.returncode else [float(line) for line in answer.stdout.split() if line[:1].isdigit()]


def does_not_fit(model: str) -> InputError:
    alias = alias_of(model)
    smaller = aliases()[alias].smaller if alias else "qwen-small"
    advice = f"try --model {smaller}, or a larger device" if smaller else "free some of it"
    return InputError(f"{model} does not fit in this device's memory: {advice}.")
