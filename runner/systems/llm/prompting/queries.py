"""Prompts become requests: how the answer is to be given, and how much room it gets."""

from collections.abc import Sequence
from dataclasses import replace

from runner.errors import InputError
from runner.exchange import AnswerMode, Request
from runner.progress import log
from runner.spec.defaults import default_answer, default_screen
from runner.spec.run_spec import RunSpec
from runner.systems.llm.prompting.prompter import Prompt, Prompter
from runner.systems.llm.prompting.template import Template
from runner.tasks import TASKS, Review

ANSWER_TOKENS = 32
# For longer labels. Not round numbers, so that a saved default is not taken for a user's own limit.
_ANSWER_ROOMS = (ANSWER_TOKENS, 72, 136, 408)
RETRY_TOKENS = 64
REASONING_TOKENS = 512
THINKING_TOKENS = 4096
DEFAULT_ROOMS = (1, *_ANSWER_ROOMS, REASONING_TOKENS, THINKING_TOKENS)
THOUGHT_ROOMS = (REASONING_TOKENS, THINKING_TOKENS, 16384)  # in turn, for a reply that is cut off while it thinks


class Queries:
    """The requests of a spec. They need no model."""

    def __init__(self, spec: RunSpec) -> None:
        spec = _with_shots_resolved(spec)
        self.prompter = Prompter(spec)
        self.mode = _answer_mode(spec, self.prompter.template)
        usual_room = _room_to_answer(spec, self.prompter.template, self.mode)
        self.max_tokens = spec.max_tokens or usual_room
        self.may_give_more_room = self.max_tokens == usual_room  # a limit of the user's own is kept
        self.spec = replace(spec, answer=self.mode, max_tokens=self.max_tokens, text=spec.text or "raw")
        # Settings that cannot change an answer stay out of the request, so that runs share cached replies.
        self._temperature = 0.0 if self.mode == "logprobs" else float(spec.temperature)
        self._seed = spec.seed if self._temperature else 0

    def request(self, prompt: Prompt, retry: bool = False) -> Request:
        room = max(self.max_tokens, RETRY_TOKENS) if retry and self.mode != "logprobs" else self.max_tokens
        words = self.prompter.template.words
        return Request(prompt.messages, words, self.mode, room, self._temperature, self._seed, self.spec.thinking)

    def requests(self, reviews: Sequence[Review]) -> list[Request]:
        return [self.request(prompt) for prompt in self.prompter.prompts(reviews)]


def _with_shots_resolved(spec: RunSpec) -> RunSpec:
    """Settings that have nothing to act on are dropped, so that such runs are one run."""
    if not spec.shots:
        return replace(spec, screen=None, shot_order="picked", neighbours=None)
    screen = default_screen(spec.select) if spec.screen is None else spec.screen
    return replace(spec, screen=screen, neighbours=spec.neighbours if spec.retrieves else None)


def _answer_mode(spec: RunSpec, template: Template) -> AnswerMode:
    reasons = spec.thinking or template.reasons_first
    mode = "text" if reasons else spec.answer or default_answer(spec.backend, spec.calibrate)
    if spec.calibrate and mode != "logprobs":
        cause = "a model that reasons first" if reasons else f"--answer {mode}"
        raise InputError(f"--calibrate needs label probabilities, and {cause} gives none.")
    if spec.answer not in (None, mode):
        log.info("The model reasons before it answers, so its reply is read as text, not by %s.", spec.answer)
    return mode


def _room_to_answer(spec: RunSpec, template: Template, mode: AnswerMode) -> int:
    if spec.thinking:
        return THINKING_TOKENS
    if template.reasons_first:
        return REASONING_TOKENS
    if mode == "logprobs":
        return 1
    if spec.task in TASKS:  # their cached replies have this room, whatever the template's words
        return ANSWER_TOKENS
    longest = max(len(word.encode()) for word in template.words)  # a token is at least a byte
    return next((room for room in _ANSWER_ROOMS if room >= longest), _ANSWER_ROOMS[-1])
