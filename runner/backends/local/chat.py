"""How one model wants a conversation written, and how it writes its reply."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from jinja2 import TemplateError

from runner.backends.local.tokens import Encoder, Tokens
from runner.errors import InputError
from runner.exchange import Message, without_system_role

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerFast

# What a template that asks for today's date is told, so that a score does not depend on the day.
_TODAY = datetime(2024, 7, 26)
_ASKS_THE_DATE = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")
_THINKING_MARKERS = {"<|channel>thought": "<think>", "<channel|>": "</think>"}  # Gemma 4's
_PLAIN_TURN_END = "\n\n"
_PROBE = "Probe7Text"


class ChatFormat:
    def __init__(self, tokenizer: "PreTrainedTokenizerFast", template_variables: Mapping[str, Any]) -> None:
        self._tokenizer = tokenizer
        self._variables = template_variables
        self.encoder = Encoder(tokenizer.backend_tokenizer)
        self.is_chat = bool(tokenizer.chat_template)
        template = tokenizer.get_chat_template() if self.is_chat else ""
        self._template = _ASKS_THE_DATE.sub(lambda call: repr(_TODAY.strftime(call[2])), template)
        self._special = {token.content for token in tokenizer.added_tokens_decoder.values() if token.special}

        question = Message("user", "?")
        try:
            self._has_system_role = _PROBE in self._write([Message("system", _PROBE), question])
        except InputError:
            self._has_system_role = False
        prompt = self._write([question])
        before, _, after = self._write([question, Message("assistant", _PROBE)], cue=False).partition(_PROBE)
        self.answer_lead = " " if before == f"{prompt} " else ""
        closers = [control for _, control in self.encoder.controls_in(after)]
        self.answer_end: str = next(iter(closers), tokenizer.eos_token or "\n") if self.is_chat else _PLAIN_TURN_END
        self.can_think = self.opens_thought(prompt) or prompt != self._write([question], thinking=True)

        wants_bos = tokenizer.bos_token and tokenizer.encode("?")[0] == tokenizer.bos_token_id
        self._bos: str = (
            tokenizer.bos_token if wants_bos and not prompt.lstrip().startswith(tokenizer.bos_token) else ""
        )

    def render(self, messages: Sequence[Message], thinking: bool) -> str:
        """The prompt with its messages escaped, for `encode` and `readable`."""
        messages = [Message(message.role, self.encoder.escape(message.content)) for message in messages]
        return self._write(messages if self._has_system_role else without_system_role(messages), thinking=thinking)

    def encode(self, prompt: str) -> Tokens:
        return self.encoder.encode(self._bos) + self.encoder.encode(prompt)

    def readable(self, prompt: str) -> str:
        return self._bos + self.encoder.unescape(prompt)

    @staticmethod
    def opens_thought(prompt: str) -> bool:
        return prompt.rstrip().endswith(("<think>", "<|channel>thought"))

    def reply(self, output: Sequence[int], *, in_thought: bool) -> tuple[str, bool]:
        """The reply's text, and whether a base model ended it by going on to a turn of its own."""
        text: str = self._tokenizer.backend_tokenizer.decode(output, skip_special_tokens=False)
        for marker, usual in _THINKING_MARKERS.items():
            text = text.replace(marker, usual)
        for _, control in self.encoder.controls_in(text):
            if control in self._special and control not in _THINKING_MARKERS.values():
                text = text.replace(control, "")
        if in_thought:
            text = f"<think>{text}"
        turn = (
            None
            if self.is_chat
            else re.match(rf"(?s)((?:.*<think>.*?(?:</think>|\Z))?+\s*+.+?){_PLAIN_TURN_END}", text)
        )
        return (turn[1], True) if turn else (text, False)

    def _write(self, messages: Sequence[Message], *, thinking: bool = False, cue: bool = True) -> str:
        if not self.is_chat:
            turns = ((" " if each.role == "assistant" else _PLAIN_TURN_END) + each.content for each in messages)
            return "".join(turns).removeprefix(_PLAIN_TURN_END)
        conversation = [{"role": message.role, "content": message.content} for message in messages]
        variables = {"chat_template": self._template, "enable_thinking": thinking, **self._variables}
        try:
            return str(
                self._tokenizer.apply_chat_template(
                    conversation, tokenize=False, add_generation_prompt=cue, **variables
                )
            )
        except TemplateError as error:
            raise InputError(f"The model's chat template refuses this prompt: {error}") from error
