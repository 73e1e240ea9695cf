"""The transformers runtime for any architecture: one prompt at a time, through the model's own code."""

import gc
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from importlib.metadata import version
from inspect import signature
from itertools import count
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache, GenerationConfig, LogitsProcessorList, PreTrainedModel

from runner.backends.local.devices import does_not_fit
from runner.backends.local.jobs import Job
from runner.backends.local.tokens import Tokens
from runner.backends.local.transformers.sampler import Row, Sampler


class PlainRuntime:
    def __init__(self, model: PreTrainedModel, sampler: Sampler) -> None:
        self.model: Any = model
        self.sampler = sampler
        parameters = signature(model.forward).parameters
        self._cache_name = next((name for name in ("cache", "past_key_values") if name in parameters), "")
        # The checkpoint's own decoding settings, such as a repetition penalty, are not the run's.
        self.model.generation_config = GenerationConfig()  # type: ignore[no-untyped-call]

    def run(self, jobs: Iterable[Job]) -> Iterator[list[Job]]:
        for job in jobs:
            try:
                if job.labels:
                    self._score(job)
                else:
                    self._write(job)
            except RuntimeError as error:
                if is_out_of_memory(error):
                    raise does_not_fit(self.sampler.model_name) from error
                raise
            yield [job]

    def _write(self, job: Job) -> None:
        def choose(row: Row) -> int | None:
            return None if self.sampler.read(job, (), row) else job.output[-1]

        self._generate(job.prompt, job.request.max_tokens, choose)

    def _score(self, job: Job) -> None:
        """Reads the prompt once where the model's cache can be copied, and then steps along each label."""
        cache, name = None, self._cache_name
        if name and len(job.forks) > 1 and len(job.prompt) > 1:
            cache = self._generate(job.prompt[:-1], 1, lambda _: None).get(name)
        while forks := job.next_forks():
            reuse = {name: deepcopy(cache)} if isinstance(cache, DynamicCache) else {}
            self._follow(job, max(forks, key=len), reuse)

    def _follow(self, job: Job, path: Tokens, reuse: dict[str, Any]) -> None:
        steps = count()

        def choose(row: Row) -> int | None:
            if (fork := path[: next(steps)]) in job.forks:
                self.sampler.read(job, fork, row)
            return None if fork == path else path[len(fork)]

        self._generate(job.prompt, len(path) + 1, choose, **reuse)

    def _generate(self, prompt: Tokens, most: int, choose: Callable[[Row], int | None], **more: Any) -> Any:
        """`choose` gives each next token, or None to stop."""
        token: int | None = None

        def force(_: Tensor, logits: Tensor) -> Tensor:
            nonlocal token
            token = choose(next(self.sampler.rows(logits)))
            return logits.index_fill(1, torch.tensor(token or 0, device=logits.device), torch.inf)

        tokens = torch.tensor([prompt], device=self.model.device)
        return self.model.generate(
            tokens,
            attention_mask=torch.ones_like(tokens),
            max_new_tokens=most,
            logits_processor=LogitsProcessorList([force]),
            stopping_criteria=[lambda *_, **__: token is None],
            return_dict_in_generate=True,
            **more,
        )

    def details(self) -> dict[str, Any]:
        device = self.model.device
        return {
            **{package: version(package) for package in ("torch", "transformers")},
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
            "devices": len({parameter.device for parameter in self.model.parameters()}),
            "path": "plain",
        }

    def close(self) -> None:
        device = self.model.device
        del self.model
        give_back_memory(device)


def give_back_memory(device: torch.device) -> None:
    """That of the models that nothing refers to any more, which torch would keep from other programs."""
    gc.collect()
    if device.type != "cpu":
        torch.get_device_module(device).empty_cache()


def is_out_of_memory(error: BaseException) -> bool:
    # Only CUDA has a class for it.
    return any(words in str(error) for words in ("out of memory", "can't allocate memory", "Invalid buffer size"))
