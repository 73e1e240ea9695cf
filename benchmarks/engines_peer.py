"""lm-eval's side of `benchmarks.engines`. It runs in lm-eval's own interpreter: `python -P THIS_FILE IN OUT`."""

import json
import sys
import time
from pathlib import Path
from typing import Any

from lm_eval.api.instance import Instance
from lm_eval.api.registry import get_model


def answer(model: Any, prompts: list[str], choices: list[str], max_tokens: int | None) -> list[Any]:
    if max_tokens:
        settings = {"until": [], "max_gen_toks": max_tokens, "do_sample": False}
        return list(model.generate_until([Instance("generate_until", {}, (p, settings), 0) for p in prompts], True))
    pairs = [Instance("loglikelihood", {}, (prompt, choice), 0) for prompt in prompts for choice in choices]
    scores = iter(model.loglikelihood(pairs, True))
    return [{choice: next(scores)[0] for choice in choices} for _ in prompts]


def main(plan: dict[str, Any]) -> list[dict[str, Any]]:
    model = get_model(plan["backend"])(**plan["settings"])
    answer(model, ["Warm up."], ["1"], None)
    results = []
    for task in plan["tasks"]:
        trials = []
        for batch_size in task.pop("batch_sizes"):
            if batch_size != "auto":
                model.batch_size_per_gpu = batch_size
            started = time.perf_counter()
            answers = answer(model, **task)
            trials.append({"seconds": time.perf_counter() - started, "batch_size": batch_size, "answers": answers})
        results.append(min(trials, key=lambda trial: trial["seconds"]))
    return results


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(main(json.loads(Path(sys.argv[1]).read_bytes()))), encoding="utf-8")
