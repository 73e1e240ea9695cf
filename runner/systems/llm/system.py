"""An LLM as a system: prompts go to a backend, and its replies are read as labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from runner.answers.reading import ResponseReader
from runner.backends.cached.engine import CachedEngine
from runner.backends.resources import Resources, engine_key
from runner.data.datasets.sources import majority_label, save_reviews
from runner.digest import digest
from runner.exchange import Request, Response
from runner.scoring.cost import pricing_for
from runner.scoring.totals import total_usage, total_usd
from runner.spec.aliases import alias_of
from runner.spec.run_spec import API, RunSpec
from runner.store.migrations import identifying_settings
from runner.store.records import UNANSWERED, Prediction
from runner.store.runs import Opening, Run
from runner.store.served import UNKNOWN, ServedModel
from runner.systems.llm.answering import Answerer
from runner.systems.llm.attempts import Attempt, shows_thought
from runner.systems.llm.estimate import estimate
from runner.systems.llm.grouped import GroupAnswerer
from runner.systems.llm.prompting.groups import WORDING
from runner.systems.llm.prompting.queries import Queries
from runner.systems.llm.warnings import warnings_about, warnings_of
from runner.systems.protocol import DryRun, Outcome, System
from runner.tasks import Review

# A model that stays open starts with room for this. A still longer review makes vLLM start again.
LONG_REVIEW = Review("", "Өте жақсы. " * 400)


def requests_for(spec: RunSpec, reviews: Sequence[Review]) -> list[Request]:
    return Queries(spec).requests(reviews)


class LlmSystem(System):
    def __init__(self, spec: RunSpec, resources: Resources) -> None:
        self.queries = Queries(spec)
        engine = resources.engine_for(self.queries.spec)
        self.spec = replace(self.queries.spec, revision=engine.spec.revision, dtype=engine.spec.dtype)
        self._engine, self._resources = engine, resources
        self._answered_by: ServedModel | None = None
        self._majority = majority_label(spec) if spec.fallback == "majority" else None
        self.cached = CachedEngine(engine, resources)
        self._task = spec.loaded_task
        self._pricing = pricing_for(spec)
        template = self.queries.prompter.template
        reader = ResponseReader(self._task, template.words, self.queries.mode, template.reasons_first)
        self._answerer = Answerer(self.queries, self.cached, reader)
        self._groups = GroupAnswerer(self.queries, self.cached, resources) if spec.per_request > 1 else None
        if resources.stays_open:
            self.expect([LONG_REVIEW])

    @property
    def name(self) -> str:
        return (alias_of(self.spec.model) if self.spec.backend not in API else None) or super().name

    @property
    def identity(self) -> Mapping[str, object]:
        unusual = self._majority not in (None, self._task.labels[-1])
        fallback = {"majority": self._majority} if unusual else {}
        groups = {"groups": WORDING} if self._groups else {}
        return {"engine": self._engine.identity, **self.queries.prompter.identity, **fallback, **groups}

    def contents(self) -> Mapping[str, object]:
        parts = {"engine": self._engine.identity, **self.queries.prompter.contents}
        served = ServedModel.from_details(self.cached.details())
        return parts if served == UNKNOWN else parts | {"served_model": [served]}

    def expect(self, reviews: Sequence[Review]) -> None:
        self._resources.planned[engine_key(self.spec)].append(partial(self.queries.requests, reviews))

    def note_sample_order(self, order: Callable[[], Sequence[Review]]) -> None:
        if self._groups:
            self._groups.grouper.sample_order = order

    def forecast(self, reviews: Sequence[Review], counted: set[tuple[str, str]]) -> list[DryRun]:
        engine = digest([self.spec.model, self._engine.identity])
        needed, may_follow = self._plan(reviews)
        new = {
            (engine, key): each for key, each in self.cached.uncached(needed).items() if (engine, key) not in counted
        }
        counted.update(new)
        may_follow = list(self.cached.uncached(may_follow).values()) if new else []
        bills = self.cached.bills(needed) if new and self.spec.backend in API else []
        return [DryRun(self.name, len(reviews), estimate(self.spec, list(new.values()), may_follow, bills))]

    def paid_requests(self, reviews: Sequence[Review]) -> int:
        return len(self.cached.uncached(self._plan(reviews)[0])) if self.spec.backend in API else 0

    def _plan(self, reviews: Sequence[Review]) -> tuple[list[Request], list[Request]]:
        if self._groups:
            return self._groups.plan(self.queries.prompter.prompts(reviews))
        return self.queries.requests(reviews), []

    def warnings_about(self, predictions: Sequence[Prediction]) -> list[str]:
        return warnings_about(self.queries, predictions)

    def reads_domain(self, reviews: Sequence[Review], domains: set[str]) -> bool:
        question = self.queries.prompter.template.question
        return any(question("", domain) != question("", "") for domain in domains)

    def save(self, folder: Path) -> dict[str, Path]:
        pool = save_reviews(self.spec, "pool", folder) if self._majority is not None else {}
        return pool | self.queries.prompter.save(folder) | self._engine.save(folder)

    def made(self, run: Run) -> bool:
        """Format 1 hashed a template's very text, and no majority class. There, the prompts that were sent decide."""
        if super().made(run):
            return True
        hashed_otherwise = Path(run.spec.prompt).is_absolute() or "majority" in self.identity
        if run.summary.format_version > 1 or not hashed_otherwise:
            return False
        if identifying_settings(run.spec) != identifying_settings(self.spec):
            return False
        sent = [each for each in run.predictions if not each.shortened]
        prompter = self.queries.prompter
        prompts = prompter.prompts([Review(each.id, each.text, each.gold, each.domain) for each in sent])
        now = (
            prompt if each.first_answer is None else prompter.stricter(prompt)
            for each, prompt in zip(sent, prompts, strict=True)
        )
        return bool(sent) and all(
            list(prompt.messages) == run.prompt_of(each) for each, prompt in zip(sent, now, strict=True)
        )

    def answers_as(self, run: Run) -> bool:
        return ServedModel.from_details(run.summary.engine).may_be(self._answered_by or self.cached.served())

    def is_offline(self) -> bool:
        return not (self.cached.serving.listing or self.cached.serving.answering)

    def keep_to(self, run: Run, *, repeats: bool = False) -> None:
        self.cached.keep_to(ServedModel.from_details(run.summary.engine), run.folder, repeats)

    def _predict(self, reviews: Sequence[Review]) -> Outcome:
        prompter = self.queries.prompter
        attempts = [Attempt(prompt) for prompt in prompter.prompts(reviews)]
        groups, alone = self._groups.answer(attempts) if self._groups else ([], attempts)
        self._answerer.answer(alone)
        if self.spec.fallback == "retry":
            retries = {
                index: Attempt(prompter.stricter(each.prompt), shortened=each.shortened, first=each)
                for index, each in enumerate(attempts)
                if each.reading.label is None and each.response and each.response.ending in ("complete", "cut_off")
            }
            self._answerer.answer(list(retries.values()))
            attempts = [retries.get(index, each) for index, each in enumerate(attempts)]

        # A group's request and reply are kept once, whether or not they gave any label.
        openings: dict[Opening, int] = {}
        shared = {id(each): each.exchange for each in groups if each.response}
        shared |= {id(each.prompt.opening): each.prompt.opening for each in attempts if not each.item}
        positions = {key: openings.setdefault(opening, len(openings)) for key, opening in shared.items()}
        predictions = [
            self._prediction(each, positions[id(each.asked_with if each.item else each.prompt.opening)])
            for each in attempts
        ]
        replies = (each.answered_by.response for each in attempts)
        details = self.cached.details()
        self._answered_by = ServedModel.from_details(details)
        shots = [len(each.prompt.shots) for each in attempts] or [0]
        return Outcome(
            predictions,
            labels_used=prompter.labels_used if self.spec.retrieves or self.spec.screen else max(shots),
            shots_sent=(min(shots), max(shots)),
            replies_with_thought=sum(map(shows_thought, filter(None, replies))),
            devices=details.get("devices", 1),
            tokens=total_usage(each.usage for attempt in (*groups, *attempts) for each in attempt.responses),
            engine=details,
            openings=list(openings),
            warnings=warnings_of(self.queries, details, attempts),
            stopped=self.cached.progress.stopped,
        )

    def _prediction(self, attempt: Attempt, opening: int) -> Prediction:
        review, reading, shares = attempt.prompt.review, attempt.reading, attempt.shares
        guessed = self.spec.fallback == "majority" and reading.label is None and reading.status not in UNANSWERED
        return Prediction(
            review.id,
            review.label,
            self._majority if guessed else reading.label,
            reading.status,
            answer=attempt.response.text if attempt.response else attempt.item,
            probabilities=reading.probabilities,
            label_mass=reading.label_mass,
            fallback=guessed or attempt.first is not None,
            first_answer=attempt.first.response.text if attempt.first and attempt.first.response else None,
            shortened=attempt.shortened,
            cost_usd=total_usd(self._usd(*each) for each in shares) if self._pricing else None,
            seconds=sum([(each.seconds or 0.0) * share for each, share in shares]),
            opening=opening,
            question=None if attempt.item else attempt.prompt.question,
        )

    def _usd(self, response: Response, share: float) -> float | None:
        turned_away = response.usage is None and response.ending in ("refused", "failed")
        usd = 0.0 if turned_away or not self._pricing else self._pricing.usd(response)
        return usd and usd * share
