"""The way in to the vllm and transformers backends."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from runner.backends.engine import Engine, Planned
from runner.backends.local.checkpoint import pin
from runner.backends.local.devices import with_dtype
from runner.backends.local.options import Options, TorchOptions, VllmOptions, read_options
from runner.backends.local.single import SingleEngine
from runner.errors import InputError, require_extra
from runner.exchange import Request
from runner.spec import LOCAL, RunSpec

if TYPE_CHECKING:
    from runner.backends.local.chat import ChatFormat

_NEEDS = {"vllm": ("vllm",), "transformers": ("torch", "transformers", "accelerate")}


def open_local(spec: RunSpec, planned: Planned) -> Engine:
    read_options(spec.option, VllmOptions if spec.backend == "vllm" else TorchOptions)
    if spec.backend == "vllm" and spec.temperature > 2:
        raise InputError("vLLM takes a --temperature of at most 2.")
    on_ray = spec.replicas > 1 or spec.ray_address
    if on_ray:
        require_extra("ray", "ray")
    if not spec.ray_address:
        require_extra(spec.backend, *_NEEDS[spec.backend])
    spec = with_dtype(replace(spec, revision=pin(spec.model, spec.revision).revision))
    if on_ray:
        from runner.backends.local.replicas import ReplicatedEngine

        return ReplicatedEngine(spec, planned)
    return SingleEngine(spec, planned)


def prompt_text(spec: RunSpec, request: Request) -> str:
    """The exact text that the model reads. It needs no weights."""
    chat = _chat_format(spec)
    return chat.readable(chat.render(request.messages, request.thinking))


def count_tokens(spec: RunSpec, requests: Iterable[Request]) -> list[int]:
    chat = _chat_format(spec)
    return [len(chat.encode(chat.render(request.messages, request.thinking))) for request in requests]


def _chat_format(spec: RunSpec) -> "ChatFormat":
    require_extra("transformers", "transformers")
    from runner.backends.local.codec import Codec

    # For an API, the revision is any name and the options go to the server.
    if spec.backend not in LOCAL:
        return Codec(pin(spec.model), Options()).chat
    return Codec(pin(spec.model, spec.revision), read_options(spec.option, Options)[0]).chat
