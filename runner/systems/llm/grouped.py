"""Asking about several reviews in one request. Those that its reply does not settle are left to be asked alone."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from runner.answers.numbered import read_items
from runner.answers.reading import Reading
from runner.backends.cached.engine import CachedEngine
from runner.backends.resources import Resources
from runner.digest import digest
from runner.exchange import Message, Request, Response
from runner.store.cache import KEY_LENGTH
from runner.store.runs import Opening
from runner.systems.llm.attempts import Attempt
from runner.systems.llm.prompting.groups import WORDING, Group, Grouper
from runner.systems.llm.prompting.prompter import Prompt
from runner.systems.llm.prompting.queries import Queries
from runner.systems.llm.silent_cuts import CutCheck

_REJECTED = ("HTTP 400", "HTTP 422")  # perhaps for one review's sake
Ask = Callable[[Sequence[Request]], list[Response | None]]


@dataclass(slots=True)
class GroupAttempt(Attempt):
    group: Group = field(kw_only=True)

    @property
    def exchange(self) -> Opening:
        """The request and its raw reply, which a run folder keeps once for all of the group's reviews."""
        return *self.prompt.messages, Message("assistant", self.response.text if self.response else "")


class GroupAnswerer:
    def __init__(self, queries: Queries, cached: CachedEngine, resources: Resources) -> None:
        self.grouper = Grouper(queries)
        self._queries, self._cached, self._resources = queries, cached, resources
        self._cuts = CutCheck[GroupAttempt](queries.spec, cached, lambda each: each.group.request)

    def answer(self, attempts: list[Attempt]) -> tuple[list[GroupAttempt], list[Attempt]]:
        """Returns the groups that were asked, and the attempts to ask alone."""
        groups = self._groups_of(attempts, sending=True)
        asked = self._cuts.asking(groups, lambda some: self._ask(some, self._cached.ask))
        return asked, self._share_out(asked, attempts)

    def plan(self, prompts: Sequence[Prompt]) -> tuple[list[Request], list[Request]]:
        """The requests that the cache shows to be needed, and those that may follow them."""
        attempts = list(map(Attempt, prompts))
        asked = self._ask(self._groups_of(attempts, sending=False), self._cached.peek)
        alone = [self._queries.request(each.prompt) for each in self._share_out(asked, attempts)]
        unsent = [each.group for each in asked if each.response is None]
        members = [self._queries.request(prompt) for group in unsent for prompt in group.members.values()]
        return [*(group.request for group in unsent), *alone], members

    def _groups_of(self, attempts: list[Attempt], *, sending: bool) -> list[GroupAttempt]:
        prompts = [each.prompt for each in attempts]
        groups = self.grouper.groups(prompts) if self.grouper.sample_order else self._as_before(prompts, sending)
        return [GroupAttempt(each.prompt, group=each) for each in groups]

    def _as_before(self, prompts: list[Prompt], sending: bool) -> list[Group]:
        """A file to label has no sample order. Its groups are kept, so that rows added later change none of them."""

        def key(prompt: Prompt) -> str:
            return digest(self._queries.request(prompt))[:KEY_LENGTH]

        spec, cache = self._queries.spec, self._resources.cache
        scope, left = digest([spec.per_request, spec.seed, WORDING]), {key(each): each for each in reversed(prompts)}
        kept = [
            self.grouper.group(list(map(left.pop, keys)))
            for keys in cache.groups(spec.model, scope, left)
            if left.keys() >= set(keys)
        ]
        new = self.grouper.groups(list(left.values()))
        if new and sending:
            cache.add_groups(spec.model, scope, (map(key, each.members.values()) for each in new))
        return kept + new

    def _ask(self, waiting: list[GroupAttempt], ask: Ask) -> list[GroupAttempt]:
        """A group that is too long is halved. A single review loses shots or its end only when it is asked alone."""
        asked = []
        while waiting:
            halves: list[Group] = []
            for each, response in zip(waiting, ask([each.group.request for each in waiting]), strict=True):
                members, each.response = list(each.group.members.values()), response
                if response and response.ending == "too_long" and (middle := len(members) // 2):
                    halves += map(self.grouper.group, (members[:middle], members[middle:]))
                else:
                    asked.append(each)
            waiting = [GroupAttempt(half.prompt, group=half) for half in halves]
        return asked

    def _share_out(self, asked: list[GroupAttempt], attempts: list[Attempt]) -> list[Attempt]:
        """Gives each attempt its item and its share of the bill. Returns those that have to be asked alone."""
        equal = defaultdict(list)
        for attempt in attempts:
            equal[attempt.prompt.shots, attempt.prompt.question].append(attempt)
        task, words, alone = self._queries.spec.loaded_task, self._queries.prompter.template.words, []
        for each in asked:
            response, numbers = each.response, list(each.group.members)
            members = [(n, one) for n, p in each.group.members.items() for one in equal[p.shots, p.question]]
            items = (
                read_items(response.text, numbers, task, words) if response and response.ending == "complete" else {}
            )
            for number, attempt in members:
                attempt.asked_with, attempt.share = each, 1 / len(members)
                if number in items:
                    attempt.item, attempt.reading = items[number].text, Reading(items[number].label, "ok")
                elif response and response.ending == "failed" and not response.error.startswith(_REJECTED):
                    # The next run asks the group again.
                    attempt.response, attempt.reading = (
                        Response("", "failed", error=response.error),
                        Reading(None, "failed"),
                    )
                elif response:
                    alone.append(attempt)
        return alone
