"""Reviews become chat messages: the instruction, the shots, and last the review."""

from collections.abc import Sequence
from itertools import repeat
from pathlib import Path

from msgspec import Struct, structs

from runner.data.spelling import as_learnt, as_read
from runner.digest import digest
from runner.exchange import Message
from runner.spec.run_spec import RunSpec
from runner.store.runs import Opening, completed
from runner.systems.llm.prompting.shots import in_order, open_shots
from runner.systems.llm.prompting.shots.pool import Shots
from runner.systems.llm.prompting.template import Template
from runner.tasks import Review

# How far a prompt is cut at a time when the server does not say how much too long it is.
BLIND_SHARE = 0.6


class Prompt(Struct, frozen=True, gc=False):
    review: Review  # its text is what the model reads
    shots: Shots
    opening: Opening  # shared by the prompts that have these shots
    question: str

    @property
    def messages(self) -> tuple[Message, ...]:
        return completed(self.opening, self.question)

    @property
    def length(self) -> int:
        return sum(len(message.content) for message in self.opening) + len(self.question)


class Prompter:
    def __init__(self, spec: RunSpec) -> None:
        self.template = Template(spec.prompt, spec.loaded_task, spec.inputs.get("prompt"))
        self._spec = spec
        self._selector = selector = open_shots(spec)
        self._turns: dict[Review, tuple[Message, Message]] = {}
        self.warnings = selector.warnings(spec) if selector else []
        self.labels_used = selector.labels_used if selector else 0
        if spec.data in spec.pool_files:  # calibration counts its own reviews
            self.labels_used = max(self.labels_used - spec.calibrate, 0)
        # Synonyms change no prompt, but they change the label that a reply is read as.
        synonyms = {str(label): sorted(set(words)) for label, words in spec.loaded_task.synonyms.items()}
        template = digest([self.template.digest, synonyms]) if synonyms else self.template.digest
        pool = {"pool": selector.pool_digest} if selector and spec.pool_files else {}
        shots = selector and digest(selector.drawn_from)
        self.identity = {"template": template, "shots": shots, **(pool if spec.screen else {})}  # a screen reads it all
        self.contents = {"template": template, **pool}  # its identity without what the seed draws

    def save(self, folder: Path) -> dict[str, Path]:
        return {
            "prompt": self.template.save(folder / "prompt"),
            **(self._selector.save(folder) if self._selector else {}),
        }

    def prompts(self, reviews: Sequence[Review]) -> list[Prompt]:
        chosen = self._selector.for_reviews(reviews, self._spec) if self._selector else repeat((), len(reviews))
        prompts: list[Prompt] = []
        last = None
        for review, picked in zip(map(self._as_read, reviews), chosen, strict=True):
            if picked is not last:
                last, shots = picked, in_order(picked, self._spec)
                opening = self._opening(shots)
            prompts.append(Prompt(review, shots, opening, self.template.question(review.text, review.domain)))
        return prompts

    def stricter(self, prompt: Prompt) -> Prompt:
        # The reminder goes first, so that the answer cue stays last.
        return structs.replace(prompt, question=f"{self.template.reminder}\n\n{prompt.question}")

    def shortened(self, prompt: Prompt, share_that_fits: float | None) -> Prompt | None:
        """Whole shots go first, the farthest from the review first; then the review's end. None if nothing is left."""
        # The share is of tokens, which characters only approximate. Both cuts err on the short side and may repeat.
        if share_that_fits == 0:  # the reply alone fills the context
            return None
        share = min(share_that_fits or BLIND_SHARE, 1.0)
        if prompt.shots:
            room = prompt.length * (1 + share) / 2
            while prompt.shots and prompt.length >= room:
                prompt = structs.replace(prompt, shots=prompt.shots[1:], opening=self._opening(prompt.shots[1:]))
            return prompt
        text = prompt.review.text
        kept = int(len(text) * min(share, 0.9))
        if not kept:
            return None
        review = structs.replace(prompt.review, text=text[:kept])
        return structs.replace(prompt, review=review, question=self.template.question(review.text, review.domain))

    def _as_read(self, review: Review) -> Review:
        text = as_read(review.text, self._spec.text)
        return review if text is review.text else structs.replace(review, text=text)

    def _opening(self, shots: Shots) -> Opening:
        system = [Message("system", self.template.instruction)] if self.template.instruction else []
        turns = [self._turn(shot) for shot in shots]
        if self.template.inline_shots:
            examples = "".join(f"{question.content} {answer.content}\n\n" for question, answer in turns)
            return (*system, Message("user", examples))
        return (*system, *(message for turn in turns for message in turn), Message("user", ""))

    def _turn(self, shot: Review) -> tuple[Message, Message]:
        if shot not in self._turns:
            assert shot.label is not None
            question = self.template.question(as_learnt(shot.text, self._spec.text), shot.domain)
            self._turns[shot] = Message("user", question), Message("assistant", self.template.answers[shot.label])
        return self._turns[shot]
