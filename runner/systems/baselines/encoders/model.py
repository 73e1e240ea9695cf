"""A transformers classifier: turning reviews into its tokens, and reading its probabilities."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from runner.backends.local.devices import does_not_fit
from runner.backends.local.transformers.plain import give_back_memory
from runner.backends.local.transformers.quiet import quiet
from runner.backends.resident import kept_loaded
from runner.errors import InputError, RunnerError
from runner.progress import progress_bar
from runner.spec.run_spec import RunSpec
from runner.systems.baselines.encoders.adapter import read_adapter
from runner.systems.baselines.encoders.batching import batches
from runner.systems.baselines.encoders.loading import load
from runner.systems.baselines.scores import Scores

# Padded tokens in one batch at inference. A CPU gains nothing from more, and pads less with fewer.
BATCH_TOKENS = {"cpu": 1024}
ACCELERATOR_BATCH_TOKENS = 16384


def tokenise(tokenizer: Any, texts: Sequence[str], ending: str = "") -> tuple[list[list[int]], list[bool]]:
    """Each text's ids, cut to the tokenizer's longest and followed by the ending's, and whether it was cut."""
    encoded = tokenizer(list(texts), truncation=True, split_special_tokens=True, return_special_tokens_mask=True)
    # SentencePiece vocabularies still match a "</s>" typed in a review, which mBART would take for the text's end.
    control = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    end = tokenizer.encode(ending, add_special_tokens=False)
    rows = [
        [token for token, added in zip(ids, mask, strict=True) if added or token not in control] + end
        or [tokenizer.pad_token_id]  # an LLM's tokenizer may add nothing to an empty review
        for ids, mask in zip(encoded["input_ids"], encoded["special_tokens_mask"], strict=True)
    ]
    longest = tokenizer.model_max_length
    return rows, [
        len(ids) == longest and len(tokenizer(text, split_special_tokens=True, verbose=False)["input_ids"]) > longest
        for ids, text in zip(encoded["input_ids"], texts, strict=True)
    ]


def _on_device(
    source: Path, dtype: str | None, spec: RunSpec | None, device: torch.device
) -> tuple[Any, Any, str, int, int]:
    """The model, its tokenizer, the text that follows each review, and the two limits that `batches` takes."""
    batch_tokens, multiple = BATCH_TOKENS.get(device.type, ACCELERATOR_BATCH_TOKENS), 1
    if adapter := read_adapter(source):
        from runner.systems.baselines.encoders import lora

        model, tokenizer = lora.load_trained(source, adapter.found_by(spec), dtype)
        batch_tokens, multiple = min(batch_tokens, lora.BATCH_TOKENS), lora.ROW_MULTIPLE
    else:
        model, tokenizer, missing = load(source, dtype=dtype)
        if missing:
            raise InputError(f"{source} has no trained weights for {missing[0]}, so its predictions would be random.")
    try:
        model.to(device).eval()
    except torch.OutOfMemoryError as error:
        raise does_not_fit(adapter.base if adapter else str(source)) from error
    return model, tokenizer, adapter.ending if adapter else "", batch_tokens, multiple


def classify(
    source: Path, dtype: str | None, texts: Sequence[str], biases: Sequence[float] = (), spec: RunSpec | None = None
) -> Scores:
    """Probabilities in the order of the model's own outputs. `spec` may say where an adapter's base model is now."""
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    model, tokenizer, ending, batch_tokens, multiple = kept_loaded(
        (source, dtype), partial(_on_device, source, dtype, spec, device), after=partial(give_back_memory, device)
    )
    started = time.perf_counter()
    rows, shortened = tokenise(tokenizer, texts, ending)
    seconds = np.full(len(rows), (time.perf_counter() - started) / len(rows))
    probabilities = np.empty((len(rows), model.config.num_labels))
    with torch.inference_mode(), quiet(), progress_bar("Classifying", len(rows)) as advance:
        for batch in batches([len(row) for row in rows], batch_tokens, multiple):
            started = time.perf_counter()
            inputs = tokenizer.pad({"input_ids": [rows[index] for index in batch]}, return_tensors="pt").to(device)
            logits = model(**inputs).logits.cpu().double() + torch.tensor(biases or [0.0])
            probabilities[batch] = logits.softmax(-1).numpy()
            seconds[batch] += (time.perf_counter() - started) / len(batch)
            advance(len(batch))
    if not np.isfinite(probabilities).all():
        raise RunnerError(f"{source} gave scores that are not numbers in {dtype}: try --dtype float32.")
    engine = {
        "device": torch.cuda.get_device_name() if device.type == "cuda" else device.type,
        "dtype": dtype,
        "batch_tokens": batch_tokens,
        "torch": str(torch.__version__),
        "transformers": transformers.__version__,
    }
    return Scores(probabilities, seconds, engine, shortened)
