"""A run's errors, one after another, for whoever is editing its prompt."""

import unicodedata
from collections.abc import Iterator, Sequence

from runner.reports import cells
from runner.reports.analysis.errors import (
    certainty,
    certainty_name,
    is_unread,
    is_wrong,
    label_before_calibration,
    worst_errors,
)
from runner.reports.terminal import Alert, Block, Heading
from runner.scoring.score import is_ordinal
from runner.spec.run_spec import BUILT_IN, LLM
from runner.store.records import Prediction, unanswered
from runner.store.runs import Run

LONGEST = 600  # characters of a review or a reply
_INVISIBLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}
_JOINER = "\u200d"  # which holds an emoji together
_UNREAD = {"empty": "was empty", "cut_off": "was cut off", "refused": "was a refusal"}


def error_blocks(run: Run, limit: int) -> list[Block]:
    shown = worst_errors(run, limit)
    blocks: list[Block] = list(_introduction(run, shown))
    for number, each in enumerate(shown, 1):
        gold, said = (_visible(cells.label(label).text) for label in (each.gold, each.prediction))
        verdict = f"gold {gold}, " + (said if each.prediction is None else f"predicted {said}")
        if (sure := certainty(each)) is not None and is_wrong(each):
            verdict += f", {certainty_name(each)} {sure:.3f}"
        blocks.append(Heading(f"{number}. {verdict}"))
        fields = {"Id": each.id, "Review": each.text, "First reply": each.first_answer, "Reply": each.answer}
        blocks += [f"   {name}: {_visible(text) or '(empty)'}" for name, text in fields.items() if text is not None]
        blocks += [f"   {_visible(note)}" for note in _explanations(run, each)]
    return blocks


def _introduction(run: Run, shown: Sequence[Prediction]) -> Iterator[str]:
    wrong, unread = (sum(map(test, run.predictions)) for test in (is_wrong, is_unread))
    found = cells.counted(wrong, "wrong label") + f" and {cells.counted(unread, 'unread answer')}" * (unread > 0)
    yield Heading(f"{run.folder}: {found} in {cells.counted(run.summary.n, 'review')}")
    if waiting := unanswered(run.summary.statuses):
        yield Alert(f"The run is incomplete: {cells.counted(waiting, 'review')} got no reply.")
    if not shown:
        return
    said = [f"Showing {len(shown):,}."] * (len(shown) < wrong + unread)
    if any(certainty(each) is not None for each in shown if is_wrong(each)):
        said.append("The most confident come first.")
    elif wrong:
        order = "the furthest from gold come first" if is_ordinal(run.task) else "they are in the order of the reviews"
        said.append(f"The run has no probabilities, so {order}.")
    said += ["Unread answers come last."] * bool(wrong and unread)
    if run.spec.backend in LLM:
        said.append("`prompt --id ID` with this run's settings shows a review's prompt.")
        if run.spec.split == "test" and run.spec.data in BUILT_IN:
            said.append("These are test reviews: to edit a prompt, read the errors of a run with --split valid.")
    yield " ".join(said)


def _explanations(run: Run, each: Prediction) -> Iterator[str]:
    """Why the label is not simply what the reply says."""
    if each.first_answer is not None:
        yield "The first reply gave no label, so it was asked again."
    if is_unread(each):
        cause = _UNREAD.get(each.status, "gave no label")
        outcome = "it counts as a miss" if each.prediction is None else "the fallback gave the majority class"
        yield f"The {'reply' if run.spec.backend in LLM else 'answer'} {cause}, so {outcome}."
    elif (raw := each.raw_probabilities) and (before := label_before_calibration(each)):
        yield f"Calibration changed the label from {before}, which had probability {raw[before]:.3f}."
    if each.shortened:
        yield "The prompt was shortened to fit the model."


def _visible(text: str) -> str:
    """On one line, with whatever could drive a terminal or reorder the text spelled out. A reply's end matters too."""
    if len(text) > LONGEST:
        half = LONGEST // 2
        text = f"{text[:half]} [… {cells.counted(len(text) - LONGEST, 'character')} …] {text[-half:]}"
    return "".join(
        ascii(each)[1:-1] if unicodedata.category(each) in _INVISIBLE and each != _JOINER else each for each in text
    )
