"""The Python API. Each command of the command line calls one of these functions.

A setting is its flag with underscores: `evaluate(backend="vllm", model="qwen", task="sc", shots=5)`.
"""

from runner.api.labelling import label
from runner.api.reading import compare, load, recommend, report
from runner.api.result import Result
from runner.api.running import baseline, cascade, combine, estimate, evaluate, prompt, score, sweep

__all__ = [
    "Result",
    "baseline",
    "cascade",
    "combine",
    "compare",
    "estimate",
    "evaluate",
    "label",
    "load",
    "prompt",
    "recommend",
    "report",
    "score",
    "sweep",
]
