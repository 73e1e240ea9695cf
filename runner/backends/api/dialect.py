"""How to word a request for one server. It starts from a guess, and changes as the server refuses or ignores parts."""

import json
import re
from functools import lru_cache
from typing import Any, Literal

from msgspec import Struct

from runner.backends.api.endpoint import Endpoint
from runner.errors import InputError
from runner.exchange import Request, without_system_role
from runner.spec import RunSpec

REASONING_ROOMS = (0, 4096, 16384)  # tokens on top of the answer's, for a model that reasons unasked
SCHEMA_TOKENS = 32  # for the JSON around a label
_ALWAYS_REASONS = re.compile(
    r"(^|/)(o\d|gpt-5(-|$)|gpt-6\.1-sol|gpt-6-astra|gpt-oss|gemini-(2\.5-pro|3))|deepseek-r1|reasoner|thinking", re.I
)
_SET_BY_FLAGS = {
    "max_tokens": "use --max-tokens",
    "max_completion_tokens": "use --max-tokens",
    "temperature": "use --temperature",
    "logprobs": "use --answer",
    **dict.fromkeys(("model", "messages", "n", "stream", "best_of"), "the runner sets it"),
    "stop": "a server would also stop at it inside a think block",
}
# <|im_end|>, <｜User｜>, <start_of_turn>, </s>, [INST] and their kind; not ordinary tags such as <review>.
_SPECIAL_TOKEN = re.compile(
    r"<(?=[^\s<>]*[|｜_][^\s<>]*>|/?(?:s|bos|eos|pad|unk|mask|think|unused\d+|filename|reponame)>)"
    r"|\[(?=/?(?:[A-Z_]{3,}|gMASK)\])"
)


class Dialect(Struct, frozen=True):
    self_hosted: bool
    cap_name: Literal["max_tokens", "max_completion_tokens"]
    constraint: Literal["grammar", "schema"]
    thinking_switch: bool
    reasoning_effort: str | None = "none"
    room: int = 0
    top_logprobs: int = 20
    temperature: bool = True
    seed: bool = True
    system_role: bool = True

    def cap(self, request: Request) -> int:
        """The most tokens that the reply may have, hidden reasoning included."""
        room = 0 if request.thinking else self.room
        if request.mode == "text":
            return request.max_tokens + room
        spelled = 2 + max(len(choice.encode()) for choice in request.choices)  # a space, the label, the turn's end
        wrapping = SCHEMA_TOKENS if request.mode == "constrained" and self.constraint == "schema" else 0
        return max(request.max_tokens, spelled + wrapping) + room

    def body(self, request: Request, spec: RunSpec) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": spec.model,
            "messages": self.messages(request),
            self.cap_name: self.cap(request),
        }
        if self.temperature:
            body["temperature"] = 0 if request.mode == "logprobs" else request.temperature
        if self.seed and request.temperature:
            body["seed"] = request.seed
        if self.reasoning_effort:
            body["reasoning_effort"] = "medium" if request.thinking else self.reasoning_effort
        if self.thinking_switch:
            body["chat_template_kwargs"] = {"enable_thinking": request.thinking}
        if request.mode == "logprobs":
            body |= {"logprobs": True, "top_logprobs": self.top_logprobs}
        if request.mode == "constrained":
            body |= self.constraint_fields(request.choices)
        for name, value in spec.option.items():
            body[name] = body[name] | value if isinstance(body.get(name), dict) and isinstance(value, dict) else value
        return body

    def messages(self, request: Request) -> list[dict[str, str]]:
        written = _without_special_tokens if self.self_hosted else str
        messages = request.messages if self.system_role else without_system_role(request.messages)
        return [{"role": each.role, "content": written(each.content)} for each in messages]

    def constraint_fields(self, choices: tuple[str, ...]) -> dict[str, Any]:
        if self.constraint == "grammar":  # vLLM reads the first and llama.cpp the second
            rule = " | ".join(json.dumps(choice, ensure_ascii=False) for choice in choices)
            return {"structured_outputs": {"choice": choices}, "grammar": f"root ::= {rule}"}
        label = {"label": {"type": "string", "enum": choices}}
        schema = {"type": "object", "properties": label, "required": ["label"], "additionalProperties": False}
        named = {"name": "answer", "strict": True, "schema": schema}
        return {"response_format": {"type": "json_schema", "json_schema": named}}


@lru_cache(maxsize=256)  # most messages are shared by all prompts
def _without_special_tokens(content: str) -> str:
    """vLLM and llama.cpp tokenise the whole chat. A zero-width space keeps a review from ending its turn."""
    return _SPECIAL_TOKEN.sub("\\g<0>\u200b", content)


def first_dialect(spec: RunSpec, endpoint: Endpoint) -> Dialect:
    for name, advice in _SET_BY_FLAGS.items():
        if name in spec.option:
            raise InputError(f"--option {name} is not taken for an API: {advice}.")
    provider = endpoint.provider
    effort = spec.option.get("reasoning_effort")
    reasons = _ALWAYS_REASONS.search(spec.model) if effort is None else effort != "none"
    return Dialect(
        self_hosted=provider is None,
        cap_name="max_completion_tokens" if provider == "openai" else "max_tokens",
        constraint="schema" if provider else "grammar",
        thinking_switch=provider is None,
        reasoning_effort="none" if effort is None else None,
        room=REASONING_ROOMS[1] if reasons else 0,
    )
