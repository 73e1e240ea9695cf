"""The local engines against lm-eval, in turn, on the same prompts, model, precision and cores. Loading is excluded.

Shots are unscreened. A slow peer gets fewer reviews, with the same spread of lengths, at the better of two batch sizes.
For one-token generation it gets our vLLM settings, so the engine does the same work for both.

python -m benchmarks.engines --peer PYTHON                 # the transformers rows
python -m benchmarks.engines --rows vllm-labels,vllm-token # where vLLM and lm-eval are both installed
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from benchmarks.engines_work import Timed, markdown, probability_gap, score_requests, spread_by_length, timed
from runner.backends.local.engines import open_local
from runner.backends.local.single import SingleEngine
from runner.backends.local.tokens import shared_length
from runner.backends.local.transformers import onednn
from runner.backends.local.vllm.process import worker_environment
from runner.backends.local.vllm.runtime import CPU_SETTINGS
from runner.exchange import Request, Response
from runner.spec.settings import make_spec

TOLERANCE = 0.005


@dataclass(frozen=True)
class Case:
    backend: str
    path: str
    peer: str
    target: str
    reviews: int
    peer_reviews: int
    settings: dict[str, Any] = field(default_factory=lambda: {"shots": 5})
    peer_batch_sizes: Sequence[int | str] = (1, 8)
    peer_generates: bool = False


CASES = {
    "labels": Case("transformers", "5 shots, label logprobs", "multiple choice", "12x; 70% of the limit", 256, 16),
    "text": Case(
        "transformers", "5 shots, free text", "generation", "5x", 128, 16, {"shots": 5, "answer": "text"}, (4, 16), True
    ),
    "zero-shot": Case("transformers", "0 shots", "multiple choice", "2x", 128, 32, {"shots": 0}),
    "retrieved": Case(
        "transformers", "5 retrieved shots", "multiple choice", "1.5x", 32, 16, {"shots": 5, "select": "similar"}
    ),
    "vllm-labels": Case("vllm", "5 shots, label logprobs", "label scoring", "10x", 128, 6, peer_batch_sizes=["auto"]),
    "vllm-token": Case(
        "vllm", "5 shots, label logprobs", "one-token generation", "2x", 128, 128, {"shots": 5}, ["auto"], True
    ),
}
TRANSFORMERS_ROWS = [name for name, case in CASES.items() if case.backend == "transformers"]


def rows(names: Sequence[str] = TRANSFORMERS_ROWS, peer: str = sys.executable, seed: int = 1) -> list[dict[str, str]]:
    """`peer` is a Python that has lm-eval, with the backend that the rows need."""
    backends: dict[str, list[Case]] = {}
    for name in names:
        backends.setdefault(CASES[name].backend, []).append(CASES[name])
    return [row for backend, cases in backends.items() for row in _compare(backend, cases, peer, seed)]


def _compare(backend: str, cases: list[Case], peer: str, seed: int) -> list[dict[str, str]]:
    work = [score_requests(case.reviews, seed, **case.settings) for case in cases]
    engine = open_local(make_spec({"backend": backend, "model": "smol", "dtype": "float32"}), lambda: work[0])
    assert isinstance(engine, SingleEngine)
    folder = engine.codec.checkpoint.folder()
    limits = {}
    with closing(engine):
        timed(engine, score_requests(2, seed + 1))
        ours: dict[tuple[Request, ...], Timed] = {}  # run once: a second time, vLLM would have every prompt cached
        for case, requests in zip(cases, work, strict=True):
            if tuple(requests) not in ours:
                ours[tuple(requests)] = timed(engine, requests)
            if case is CASES["labels"]:
                limits[case.path] = _share_of_limit(folder, engine, requests, ours[tuple(requests)])

    chosen = [spread_by_length(requests, case.peer_reviews) for case, requests in zip(cases, work, strict=True)]
    chat = engine.codec.chat
    tasks = [
        {
            "prompts": [chat.readable(chat.render(requests[index].messages, False)) for index in indices],
            "choices": requests[0].choices,
            "max_tokens": requests[0].max_tokens if case.peer_generates else None,
            "batch_sizes": case.peer_batch_sizes,
        }
        for case, requests, indices in zip(cases, work, chosen, strict=True)
    ]
    settings = {"pretrained": str(folder), "dtype": "float32"}
    if backend == "vllm":
        settings |= {"max_model_len": engine.details()["max_model_len"]}
    plan: dict[str, Any] = {"backend": backend, "settings": settings, "tasks": tasks}
    on_cpu = engine.details()["device"] == "cpu"
    if backend == "transformers":
        plan |= {"backend": "hf", "settings": settings | {"device": "cpu" if on_cpu else "cuda"}}
    elif on_cpu:
        plan["settings"] |= CPU_SETTINGS

    table = []
    for case, requests, indices, theirs in zip(cases, work, chosen, _run_peer(peer, plan), strict=True):
        run, peer_rate = ours[tuple(requests)], len(indices) / theirs["seconds"]
        table.append(
            {
                "Path": f"{backend}, {case.path}",
                "Peer": f"lm-eval, {case.peer}, batch {theirs['batch_size']}",
                "Ours, reviews/s": f"{run.rate:.1f} (n={len(requests)})",
                "Peer, reviews/s": f"{peer_rate:.2f} (n={len(indices)})",
                "Ratio": f"{run.rate / peer_rate:.1f}x{limits.get(case.path, '')}",
                "Target": case.target,
                "Same answers": _agreement([run.responses[index] for index in indices], theirs["answers"]),
            }
        )
    return table


def _run_peer(python: str, plan: dict[str, Any]) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        asked, answered = Path(folder, "plan.json"), Path(folder, "results.json")
        asked.write_text(json.dumps(plan), encoding="utf-8")
        command = [python, "-P", str(Path(__file__).with_name("engines_peer.py")), str(asked), str(answered)]
        finished = subprocess.run(command, env=worker_environment(), capture_output=True, encoding="utf-8", check=False)
        if finished.returncode:
            raise SystemExit(f"lm-eval failed:\n{finished.stdout[-2000:]}{finished.stderr[-2000:]}")
        return list(json.loads(answered.read_bytes()))


def _agreement(ours: list[Response], theirs: list[Any]) -> str:
    pairs = list(zip(ours, theirs, strict=True))
    if isinstance(theirs[0], dict):
        gap = max(probability_gap(response.logprobs, answer) for response, answer in pairs)
        return f"{'yes' if gap < TOLERANCE else 'NO'}, within {gap:.0e}"
    # One generated token can be set beside label scores only where that token is a label.
    comparable = [(response, answer) for response, answer in pairs if answer in (response.logprobs or [answer])]
    same = sum(response.text.strip() == answer.strip() for response, answer in comparable)
    return f"{'yes' if same == len(comparable) > 0 else 'NO'}, {same} of {len(comparable)}"


@torch.inference_mode()
def _share_of_limit(folder: Path, engine: SingleEngine, requests: list[Request], run: Timed) -> str:
    """The limit is the layers' matrix products alone, for the shared prefix once and each prompt's own tokens."""
    prompts = [engine.codec.job(0, request).prompt for request in requests]
    prefix = shared_length(min(prompts), max(prompts))
    tokens = prefix + sum(len(prompt) - prefix for prompt in prompts)
    layers = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).model.layers
    weights = [module.weight.data for module in layers.modules() if isinstance(module, torch.nn.Linear)]
    inputs = {weight.shape[1]: torch.randn(512, weight.shape[1]) for weight in weights}

    def share(product: Callable[[torch.Tensor, torch.Tensor], torch.Tensor], operands: list[torch.Tensor]) -> float:
        passes = []
        for _ in range(5):
            started = time.perf_counter()
            for weight in operands:
                product(inputs[weight.shape[1]], weight)
            passes.append(time.perf_counter() - started)
        return median(passes) / 512 * tokens / run.seconds

    text = f"; {share(torch.nn.functional.linear, weights):.0%} of the limit with torch's default kernel"
    if onednn.serves(weights[0]):
        text += f", {share(onednn.linear, [*map(onednn.packed, weights)]):.0%} with oneDNN's"
    return text


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", default=",".join(TRANSFORMERS_ROWS), help=f"any of {','.join(CASES)}")
    parser.add_argument("--peer", default=sys.executable, metavar="PYTHON", help="an interpreter with lm-eval")
    parser.add_argument("--seed", type=int, default=1, help="picks the reviews and the shots")
    arguments = parser.parse_args()
    print(markdown(rows(arguments.rows.split(","), arguments.peer, arguments.seed)))
