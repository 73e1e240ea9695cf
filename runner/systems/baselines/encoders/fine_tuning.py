"""Fine-tuning, in full or with LoRA, by the transformers Trainer, so that a killed run continues where it was."""

import json
import math
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import (
    EarlyStoppingCallback,
    EvalPrediction,
    PrinterCallback,
    TrainerCallback,
    TrainerControl,
    TrainerState,
    TrainingArguments,
    set_seed,
)

from runner.backends.local.checkpoint import Checkpoint
from runner.backends.local.devices import does_not_fit
from runner.backends.local.transformers.quiet import quiet
from runner.data.datasets.pools import to_fit_on
from runner.errors import InputError
from runner.progress import log, progress_bar
from runner.scoring.metrics import confusion, macro_f1
from runner.spec.run_spec import RunSpec
from runner.systems.baselines.encoders.adapter import Adapter
from runner.systems.baselines.encoders.loading import load
from runner.systems.baselines.encoders.model import classify, tokenise
from runner.systems.baselines.encoders.trainers import MicroBatchTrainer, ResumableTrainer
from runner.systems.baselines.examples import Examples, texts_of
from runner.systems.baselines.recipes import FineTuning
from runner.systems.calibration import match_shares
from runner.tasks import Label, Review

CHECKPOINT_SECONDS = 600.0
TIMED_STEPS = 20


def fine_tune(
    spec: RunSpec, source: Checkpoint, recipe: FineTuning, examples: Examples, folder: Path, checkpoints: Path
) -> tuple[float, dict[str, Any]]:
    """Save the best epoch's model in `folder`. Returns the seconds spent, across restarts, and the history."""
    history, device = _train(spec, source, recipe, examples, folder, checkpoints)
    biases: list[float] = []
    if recipe.version > 1:
        # Scored as it will be used: in half precision, the Trainer's float32 weights give other logits.
        reviews = to_fit_on(examples.stopping)
        held = classify(folder, spec.dtype, texts_of(reviews, spec.text)).probabilities
        labels: list[Label | None] = [*examples.labels(spec.loaded_task)]
        gold = np.array([labels.index(each.label) for each in reviews])
        biases = match_shares(np.log(np.maximum(held, 1e-300)), gold).tolist()

    scores = [entry["eval_macro_f1"] for entry in history if "eval_macro_f1" in entry]
    return history[-1]["seconds"], {
        "biases": biases,
        "best_epoch": scores.index(max(scores)) + 1,
        "validation_macro_f1": scores,
        "loss": [entry["loss"] for entry in history if "loss" in entry],
        "cpu_seconds": history[-1]["cpu_seconds"],
        "device": device,
        "threads": torch.get_num_threads(),
    }


def _train(
    spec: RunSpec, source: Checkpoint, recipe: FineTuning, examples: Examples, folder: Path, checkpoints: Path
) -> tuple[list[dict[str, float]], str]:
    """Returns the Trainer's history and device, and not the model, whose memory is needed again."""
    labels = examples.labels(spec.loaded_task)
    codes: dict[Label | None, int] = {label: code for code, label in enumerate(labels)}
    ending = f"\n{recipe.cue}:" if recipe.cue else ""
    set_seed(spec.seed)
    make_trainer: Callable[..., ResumableTrainer] = ResumableTrainer
    if recipe.lora:
        from runner.systems.baselines.encoders import lora

        adapter = Adapter(source.model, source.revision, recipe.lora, len(labels), recipe.max_length, ending)
        model, tokenizer = lora.load_untrained(adapter, spec.dtype)
        make_trainer = partial(MicroBatchTrainer, tokens=lora.BATCH_TOKENS, multiple=lora.ROW_MULTIPLE)
    else:
        model, tokenizer, _ = load(
            source.folder(),
            dtype="float32",
            id2label=dict(enumerate(map(str, labels))),
            label2id={str(label): index for index, label in enumerate(labels)},
        )
        tokenizer.model_max_length = min(tokenizer.model_max_length, recipe.max_length)
        model.get_input_embeddings().requires_grad_(not recipe.freeze_embeddings)

    def dataset(reviews: list[Review]) -> Any:
        rows, _ = tokenise(tokenizer, texts_of(reviews, spec.text), ending)
        return [{"input_ids": row, "labels": codes[each.label]} for row, each in zip(rows, reviews, strict=True)]

    def measure(predicted: EvalPrediction) -> dict[str, float]:
        logits: Any = predicted.predictions
        gold: Any = predicted.label_ids
        return {"macro_f1": float(macro_f1(confusion(gold, logits.argmax(-1), len(labels))))}

    steps = math.ceil(len(examples.train) / recipe.batch_size) * recipe.epochs
    with quiet(), progress_bar("Training", steps) as advance:
        try:
            trainer = make_trainer(
                model,
                _arguments(spec, recipe, steps, checkpoints),
                train_dataset=dataset(examples.train),
                eval_dataset=dataset(examples.stopping),
                processing_class=tokenizer,
                compute_metrics=measure,
                # An encoder-decoder returns its hidden states after the logits.
                preprocess_logits_for_metrics=lambda outputs, _: outputs[0] if isinstance(outputs, tuple) else outputs,
                callbacks=[EarlyStoppingCallback(recipe.patience), _Clock(advance)],
            )
            trainer.remove_callback(PrinterCallback)
            trainer.train(resume_from_checkpoint=_last_whole_checkpoint(checkpoints))
        except torch.OutOfMemoryError as error:
            if recipe.lora:  # its passes are small already
                raise does_not_fit(source.model) from error
            raise InputError(
                f"Training {spec.model} does not fit in the GPU's memory: lower --option batch_size or max_length."
            ) from error
        if recipe.lora:
            lora.save(model, adapter, folder)
        else:
            trainer.save_model(str(folder))
            (folder / "training_args.bin").unlink()  # a pickle, which nothing reads
    return trainer.state.log_history, trainer.args.device.type


def _arguments(spec: RunSpec, recipe: FineTuning, steps: int, checkpoints: Path) -> TrainingArguments:
    on_cpu = not torch.accelerator.is_available()
    arguments = TrainingArguments(
        str(checkpoints),
        learning_rate=recipe.learning_rate,
        weight_decay=recipe.weight_decay,
        per_device_train_batch_size=recipe.batch_size,
        per_device_eval_batch_size=recipe.batch_size,
        num_train_epochs=recipe.epochs,
        # A small training set would otherwise stop before its warm-up had ended.
        warmup_steps=min(recipe.warmup_steps, steps // 10),
        train_sampling_strategy="group_by_length",
        bf16=spec.dtype == "bfloat16",
        fp16=spec.dtype == "float16",
        use_cpu=on_cpu,
        dataloader_pin_memory=torch.cuda.is_available(),
        label_names=["labels"],  # Qwen3.5's signature does not show them
        eval_strategy="epoch",
        save_strategy="epoch",
        logging_strategy="epoch",
        save_total_limit=2,
        load_best_model_at_end=True,
        metric_for_best_model="macro_f1",
        restore_callback_states_from_checkpoint=True,
        include_num_input_tokens_seen="non_padding",
        seed=spec.seed,
        disable_tqdm=True,
        report_to="none",
    )
    # With several GPUs in sight, the Trainer would multiply the recipe's batch size by their number.
    arguments._n_gpu = min(arguments.n_gpu, 1)
    if arguments.n_gpu > 1:  # that private name has changed
        raise InputError("This release of transformers would train on every GPU: set CUDA_VISIBLE_DEVICES to one.")
    return arguments


def _last_whole_checkpoint(checkpoints: Path) -> str | None:
    """The Trainer writes its state last, so a checkpoint cut short by a kill has none that can be read."""
    whole = {}
    for state in checkpoints.glob("checkpoint-*/trainer_state.json"):
        try:
            whole[json.loads(state.read_bytes())["global_step"]] = str(state.parent)
        except ValueError:
            continue
    return whole[max(whole)] if whole else None


class _Clock(TrainerCallback):
    """Forecasts the training time, saves within long epochs, and keeps the time spent in the Trainer's own history."""

    def __init__(self, advance: Callable[[int], None]) -> None:
        self.advance = advance

    def on_train_begin(self, args: Any, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        earlier = state.log_history[-1] if state.log_history else {}
        self.saved = time.monotonic()
        self.started = self.saved - earlier.get("seconds", 0)
        self.cpu_started = time.process_time() - earlier.get("cpu_seconds", 0)
        self.first_step = state.global_step
        self.advance(state.global_step)
        if state.global_step:
            log.info("Training continues from step %s of at most %s.", state.global_step, state.max_steps)

    def on_step_end(self, args: Any, state: TrainerState, control: TrainerControl, **details: Any) -> None:
        self.advance(1)
        now, done = time.monotonic(), state.global_step - self.first_step
        if done == 1:  # the first step is slow, so timing starts after it
            self.timed_from = now, state.num_input_tokens_seen
        elif done == 1 + min(TIMED_STEPS, state.max_steps // 2):
            self._forecast(state, now, details["train_dataloader"].dataset)
        # An epoch's last step is saved anyway, after its validation.
        if now - self.saved > CHECKPOINT_SECONDS and (state.epoch or 0) % 1:
            control.should_log = control.should_save = True

    def _forecast(self, state: TrainerState, now: float, dataset: Any) -> None:
        """By tokens, not steps: batches are grouped by length, and the longest come first."""
        since, tokens_before = self.timed_from
        per_token = (now - since) / (state.num_input_tokens_seen - tokens_before)
        epoch = per_token * sum(len(row["input_ids"]) for row in dataset)
        left = epoch * (state.num_train_epochs - (state.epoch or 0))
        log.info(
            "Training takes about %s an epoch, plus validation: %s more if it does not stop early.",
            *(timedelta(seconds=math.ceil(each)) for each in (epoch, left)),
        )

    def on_log(self, args: Any, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        entry = state.log_history[-1]
        entry.update(seconds=time.monotonic() - self.started, cpu_seconds=time.process_time() - self.cpu_started)
        if "eval_macro_f1" in entry:
            log.info("Epoch %d: validation macro-F1 %.4f.", round(entry["epoch"]), entry["eval_macro_f1"])

    def on_save(self, args: Any, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self.saved = time.monotonic()
