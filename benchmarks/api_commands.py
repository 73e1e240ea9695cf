"""Whole commands against the scripted server, ours and the peers', each in a folder with a cache of its own."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from runner.exchange import Request
from runner.store.runs import Run, load_run

MODEL, SHOTS, IN_FLIGHT = "scripted", 5, 256
_PROJECT = str(Path(__file__).parent.parent)
_INSPECT_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import match

@task
def reviews():
    return Task(dataset=json_dataset("samples.jsonl"), scorer=match())
"""


@dataclass(frozen=True)
class Command:
    folder: Path
    arguments: Sequence[str]

    def start(self) -> subprocess.Popen[bytes]:
        self.folder.mkdir(parents=True, exist_ok=True)
        caches = dict.fromkeys(("RUNNER_CACHE", "HF_HOME", "XDG_DATA_HOME"), str(self.folder / "cache"))
        # The peers read local files only, and get a key that is none.
        environment = os.environ | caches | {"HF_HUB_OFFLINE": "1", "LOCAL_API_KEY": "none", "PYTHONPATH": _PROJECT}
        with (self.folder / "log").open("wb") as log:
            return subprocess.Popen(self.arguments, cwd=self.folder, env=environment, stdout=log, stderr=log)

    def seconds(self, status: int = 0) -> float:
        started = time.perf_counter()
        if self.start().wait() != status:
            output = (self.folder / "log").read_text(encoding="utf-8", errors="replace")[-3000:]
            raise RuntimeError(f"{' '.join(self.arguments)} did not end with status {status}:\n{output}")
        return time.perf_counter() - started


def ours(folder: Path, url: str, *flags: str) -> Command:
    settings = f"--backend openai --model {MODEL} --base-url {url} --task sc --shots {SHOTS} --out run"
    return Command(folder, [sys.executable, "-m", "runner", *settings.split(), *flags])


def our_run(command: Command) -> Run:
    return load_run(command.folder / "run")


def lm_eval(folder: Path, python: str, url: str, requests: Sequence[Request]) -> Command:
    system, *examples, _ = requests[0].messages
    shots = [{"text": q.content, "label": a.content} for q, a in zip(examples[::2], examples[1::2], strict=True)]
    _write_lines(folder / "reviews.jsonl", [{"text": each.messages[-1].content, "label": "5"} for each in requests])
    task = {
        "task": "reviews",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": "reviews.jsonl"}},
        "test_split": "test",
        "output_type": "generate_until",
        "description": system.content,
        "doc_to_text": "text",
        "doc_to_target": "label",
        "num_fewshot": len(shots),
        "fewshot_config": {"sampler": "first_n", "samples": shots},
        "generation_kwargs": {"until": [], "max_gen_toks": requests[0].max_tokens, "temperature": 0},
        "metric_list": [{"metric": "exact_match"}],
    }
    _write_lines(folder / "reviews.yaml", [task])
    model = f"model={MODEL},base_url={url}/chat/completions,num_concurrent={IN_FLIGHT}"
    flags = "--apply_chat_template --fewshot_as_multiturn --use_cache replies --log_samples --output_path results"
    # Given as a file, the task is found without reading the thousands that lm-eval ships.
    command = f"-m lm_eval run --model local-chat-completions --model_args {model} --tasks reviews.yaml {flags}"
    return Command(folder, [python, *command.split()])


def lm_eval_answers(command: Command) -> list[str]:
    samples = map(json.loads, max(command.folder.glob("results/*/samples_*.jsonl")).read_bytes().splitlines())
    return [sample["filtered_resps"][0] for sample in sorted(samples, key=lambda sample: sample["doc_id"])]


def inspect_ai(folder: Path, python: str, url: str, requests: Sequence[Request]) -> Command:
    _write_lines(folder / "samples.jsonl", [{"input": each.messages, "target": "5"} for each in requests])
    (folder / "reviews.py").write_text(_INSPECT_TASK, encoding="utf-8")
    model = f"--model openai-api/local/{MODEL} --model-base-url {url} --max-tokens {requests[0].max_tokens}"
    flags = f"--temperature 0 --max-connections {IN_FLIGHT} --display none --no-log-realtime --log-buffer 100000"
    return Command(folder, [python, *f"-m inspect_ai eval reviews.py {model} {flags} --log-format json".split()])


def inspect_ai_answers(command: Command) -> list[str]:
    samples = json.loads(max(command.folder.glob("logs/*reviews*.json")).read_bytes())["samples"]
    return [sample["output"]["completion"] for sample in sorted(samples, key=lambda sample: sample["id"])]


def _write_lines(path: Path, rows: Sequence[object]) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(msgspec.json.Encoder().encode_lines(rows))
