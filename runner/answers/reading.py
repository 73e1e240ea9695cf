"""A response becomes a label, or a status that says why it gave none."""

import math
from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

from runner.answers.parser import parse_reply
from runner.digest import digest
from runner.exchange import AnswerMode, Response
from runner.store.records import Status
from runner.tasks import Label, Task

_WITHOUT_ANSWER: dict[str, Status] = {"failed": "failed", "too_long": "failed", "refused": "refused"}


class Reading(Struct, frozen=True, gc=False):
    label: Label | None
    status: Status
    probabilities: dict[str, float] | None = None
    label_mass: float | None = None


NOT_RUN = Reading(None, "not_run")


class Reader:
    def __init__(self, task: Task, words: Sequence[str], mode: AnswerMode, reasons_first: bool) -> None:
        self._labels = dict(zip(words, task.labels, strict=True))
        self._mode = mode

        @lru_cache(maxsize=4096)  # most replies are one of a few words
        def read_text(text: str, cut_off: bool) -> Reading:
            return Reading(*parse_reply(text, task, words, cut_off=cut_off, reasons_first=reasons_first))

        self._read_text = read_text

    def read(self, response: Response | None) -> Reading:
        if response is None:
            return NOT_RUN
        if response.ending in _WITHOUT_ANSWER:
            return Reading(None, _WITHOUT_ANSWER[response.ending])
        if self._mode == "logprobs":
            return self._read_logprobs(response.logprobs or {})
        return self._read_text(response.text, response.ending == "cut_off")

    def _read_logprobs(self, logprobs: dict[str, float]) -> Reading:
        seen = {word: logprobs[word] for word in self._labels if word in logprobs}
        if not seen:
            return Reading(None, "unparseable", label_mass=0.0)
        top = max(seen.values())
        odds = {str(self._labels[word]): math.exp(logprob - top) for word, logprob in seen.items()}
        total = sum(odds.values())
        best = [word for word, logprob in seen.items() if logprob == top]
        # Half precision ties often. A fair, repeatable coin keeps that from favouring the first label.
        winner = best[0] if len(best) == 1 else min(best, key=lambda word: digest([word, seen]))
        probabilities = {label: each / total for label, each in odds.items()}
        return Reading(self._labels[winner], "ok", probabilities, math.exp(min(top, 0.0)) * total)
