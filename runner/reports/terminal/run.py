"""What is said of one run."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import floor

from runner.reports import cells
from runner.reports.analysis.grouping import Group
from runner.reports.analysis.naming import setting_phrases
from runner.reports.cells import dollars
from runner.reports.paper import best_f1, best_of_each_model, gap_to_paper, published_row
from runner.reports.tables import UNKNOWN, Cell, Table
from runner.reports.terminal import CONTINUE, Alert, Block, Heading
from runner.reports.views import (
    SCORE_COLUMNS,
    class_table,
    commonest_confusions,
    confusion_table,
    majority_warning,
    score_cells,
)
from runner.scoring.score import majority_class, score_counts
from runner.scoring.tolerance import TOLERANCE
from runner.spec.run_spec import flag_of
from runner.store.records import UNANSWERED, CascadeFit, Unsure, mostly_unread, unread
from runner.store.runs import Run

SAMPLE_REPLIES = 3
LABEL_ROOM = 40  # characters for all the labels as column headings


def run_blocks(run: Run) -> list[Block]:
    group, summary = Group([run]), run.summary
    used = setting_phrases(run)
    name = ", ".join(filter(None, [summary.name, used.get("shots"), used.get("thinking")]))
    blocks: list[Block] = [Heading(f"{name}. {group.title}")]
    if summary.score:
        blocks += [*_standing(run, group), class_table(run), _confusions(run)]
    blocks += [
        *_sampling(run),
        *_answers(run),
        *_learning(run),
        *([unsure_line(summary.unsure)] if summary.unsure else []),
        *_cost(run),
        *map(Alert, [*majority_warning(run), *summary.warnings]),
    ]
    if summary.stopped:
        blocks.append(Alert(f"Incomplete, so there is no score. {summary.stopped} {CONTINUE}"))
    if run.falls_short:
        blocks.append(Alert(shortfall_line(run)))
    return [*blocks, f"Saved in {run.folder}"]


def answers_line(statuses: Mapping[str, int]) -> str:
    return f"Answers: {', '.join(cells.by_status(statuses))}."


def unsure_line(unsure: Unsure) -> str:
    rest = "" if unsure.accuracy is None else f" The other labels are {unsure.accuracy:.1%} right."
    return f"Unsure, with a confidence below {unsure.minimum:g}: {unsure.share:.1%} of the measured reviews.{rest}"


def shortfall_line(run: Run) -> str:
    return f"Macro-F1 {floor(run.score.macro_f1 * 1e4) / 1e4:.4f} is below --min-score {run.spec.min_score:g}."


def _standing(run: Run, group: Group) -> list[Block]:
    rows = [[Cell("This run"), *score_cells(run.score)]]
    note, gap = "", []
    if paper := group.paper:
        for result in best_of_each_model(paper):
            name, f1, *rest = published_row(result, " (paper)")
            rows.append([name, f1, UNKNOWN, *rest])
        note = "The paper's fine-tuned models, each with its best training set, on the full test set."
        note += f" This run is on a sample of {run.summary.n:,}." * group.is_sample
        best = f"{paper.best_name}, {best_f1(paper):.3f}"
        gap = [f"Against the paper's best ({best}), this run is {gap_to_paper(run, paper)}."]
    label, counts = majority_class(run.score)
    f1, _, *rest = score_cells(score_counts(run.task, counts))
    rows.append([Cell(f"Majority class ({label})"), f1, UNKNOWN, *rest])
    return [Table("Score", ["System", *SCORE_COLUMNS], rows, note), *gap]


def _confusions(run: Run) -> Table:
    """In a form that a terminal has room for."""
    if commonest := commonest_confusions(run):
        return replace(commonest[0], note=f"{commonest[0].note} `report` shows the whole matrix.")
    table = confusion_table(run)
    if sum(len(str(label)) for label in run.task.labels) <= LABEL_ROOM:
        return table
    numbers = [f"({number})" for number in range(1, len(table.rows) + 1)]
    rows = [[Cell(f"{number} {label.text}"), *row] for number, (label, *row) in zip(numbers, table.rows, strict=True)]
    return replace(table, columns=[table.columns[0], *numbers, *table.columns[len(numbers) + 1 :]], rows=rows)


def _sampling(run: Run) -> Iterator[str]:
    if run.summary.score and (sample := run.summary.sample) and sample.is_weighted:
        shares = [1 / weight for weight, size in zip(sample.weights, sample.sizes, strict=True) if size]
        ends = " to ".join(dict.fromkeys(f"{share:.1%}" for share in (min(shares), max(shares))))
        yield (
            f"Sample: {ends} of each class, in {cells.counted(sample.rounds, 'round')}. "
            "Scores, shares and cost per 1,000 are weighted back to the whole split."
        )


def _answers(run: Run) -> Iterator[str]:
    summary, fallback = run.summary, run.summary.fallback
    line = answers_line(summary.statuses)
    if fallback and fallback.policy == "miss" and unread(summary.statuses):
        line += f" The {unread(summary.statuses):,} with no label count as misses."
    elif fallback and fallback.touched:
        unaided = fallback.macro_f1_without
        without = "" if unaided is None else f"; without it macro-F1 is {unaided:.3f}"
        line += f" The {fallback.policy} fallback touched {fallback.touched:,}{without}."
    if summary.label_mass is not None:
        line += f" The labels hold {summary.label_mass:.1%} of the model's probability."
    if summary.shortened:
        line += f" {cells.counted(summary.shortened, 'prompt')} had to be shortened to fit."
    yield line
    if mostly_unread(summary.statuses):
        replies = (each.answer or "" for each in run.predictions if each.status not in ("ok", *UNANSWERED))
        samples = [f"\n  {reply[:200]!r}" for reply in list(dict.fromkeys(replies))[:SAMPLE_REPLIES]]
        share = unread(summary.statuses) / (unread(summary.statuses) + summary.statuses["ok"])
        yield Alert(f"{share:.0%} of the answers gave no label. For example:{''.join(samples)}")


def _learning(run: Run) -> Iterator[str]:
    summary = run.summary
    if training := summary.training:
        kept = f", and kept in {training.model_folder}" if training.model_folder else ""
        yield f"Trained on {training.examples:,} reviews in {training.seconds:,.0f} s{kept}."
    if calibration := summary.calibration:
        how = "cross-fitted" if calibration.cross_fitted else "fitted"
        yield (
            f"Calibration, {how} on {calibration.reviews:,} labelled reviews: macro-F1 "
            f"{calibration.macro_f1_before:.3f} before, {run.score.macro_f1:.3f} after."
        )
        if len(calibration.weights) > 1:
            yield f"Weights of the parts: {', '.join(f'{weight:.3g}' for weight in calibration.weights)}."
    if fit := summary.cascade:
        yield _routing(run, fit)
    if summary.labels_used:
        yield f"Labels used: {summary.labels_used:,}."
    if run.spec.retrieves and run.spec.select == "guided":
        yield "An svm trained on the pool chose the shots' labels, so compare this with `baseline --model svm`."
    elif run.spec.screen:
        yield "The whole pool's labels picked the shots. With --no-screen, they are picked as they come."


def _routing(run: Run, fit: CascadeFit) -> str:
    spec = run.spec
    tolerance = TOLERANCE if spec.tolerance is None else spec.tolerance
    rule = f"the lowest shown to be within {tolerance:g} of the one that scored best"
    if spec.share is not None:
        rule = f"set to send {spec.share:.1%}"
    elif spec.usd_per_1000 is not None:
        rule = f"the best within {dollars(spec.usd_per_1000)} per 1,000"
    return (
        f"Cascade: {fit.share:.1%} of the reviews went on to the dear system. "
        f"It gets {cells.sent_below(fit.threshold)}. That threshold is {rule}, "
        f"{'cross-' * fit.cross_fitted}fitted on {fit.reviews:,} labelled reviews."
    )


def _cost(run: Run) -> Iterator[str]:
    cost, invocation = run.summary.cost, run.summary.invocation
    if tokens := cost.tokens:
        yield (
            f"Tokens: {tokens.input:,} input ({tokens.cached:,} from the prefix cache), "
            f"{tokens.output:,} output ({tokens.reasoning:,} reasoning)."
        )
    if cost.usd is not None and cost.usd_per_1000 is not None:
        parts = [f"{dollars(cost.usd)} ({dollars(cost.usd_per_1000)} per 1,000 reviews)"]
    else:
        unset = [name for name in ("price", "hourly_rate") if run.spec.settings().get(name, 0) is None]
        flag = f" (give {flag_of(unset[0])})" if unset else ""
        flag = " (the backend counted no tokens)" if run.spec.price and not cost.tokens else flag
        parts = [f"unknown in dollars{flag}" if cost.usd is None else dollars(cost.usd)]
    if cost.device_seconds:
        parts.append(f"{cells.amount(cost.device_seconds).text} device-seconds")
    if cost.reviews_per_second:
        parts.append(f"{cells.amount(cost.reviews_per_second).text} reviews/s")
    yield f"Cost to produce: {', '.join(parts)}."
    if (calibration := run.summary.calibration) and calibration.cost and calibration.cost.usd:
        yield f"Calibration cost another {dollars(calibration.cost.usd)}."
    if invocation.requests or invocation.from_cache or invocation.unconfirmed_usd:
        line = f"This invocation: {invocation.requests:,} new replies, {invocation.from_cache:,} from the cache"
        if run.spec.backend == "openai" or invocation.paid_usd:
            line += f", paid {'an unknown amount' if invocation.paid_usd is None else dollars(invocation.paid_usd)}"
        if invocation.unconfirmed_usd:
            line += f", and at most {dollars(invocation.unconfirmed_usd)} for requests that got no reply"
        yield f"{line}."
