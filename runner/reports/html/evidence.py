"""The statistics behind a group's verdict, in sentences and as a table."""

from dataclasses import replace

from runner.data.datasets.published import Published, published_for
from runner.reports import cells
from runner.reports.analysis.entries import Entry
from runner.reports.analysis.recommendation import Verdict
from runner.reports.html.answer import unfinished_sentence
from runner.reports.paper import NOT_COMPARABLE, best_f1, paper_gap
from runner.reports.tables import Cell, Table
from runner.reports.views import HOW_TO_PRICE, price_assumptions
from runner.scoring.paired import SIGNIFICANCE
from runner.spec.run_spec import BUILT_IN


def evidence(verdict: Verdict) -> list[str]:
    group = verdict.group
    said = [unfinished_sentence(group, run) for run in group.incomplete]
    if said:
        said[-1] += " An incomplete run is not ranked. Running the same command again continues it."
    if verdict.recommended is None:
        return said
    chosen = group.entry_of(verdict.recommended)
    paragraphs = [_best(verdict), _cheaper(verdict, chosen), _paper(verdict, chosen), _notes(verdict)]
    return [*filter(None, map(" ".join, paragraphs)), *said]


def standings_table(verdict: Verdict) -> Table:
    tolerance, standings, reference = f"{verdict.tolerance:g}", verdict.against_reference, verdict.reference
    is_best, differ = not reference or reference.run is verdict.best, verdict.group.samples_differ
    words = {"within": f"within {tolerance}", "undecided": "can't tell", "worse": f"over {tolerance} worse"}
    rows = [
        [
            Cell(each.entry.name),
            *[cells.count(each.n)] * differ,
            cells.difference(each.gap.difference),
            cells.difference_interval(each.gap.interval),
            cells.p_value(each.corrected_p),
            Cell("better" if each.gap.interval[0] > 0 else words[each.gap.verdict]),
            cells.count(each.gap.reviews_to_settle),
        ]
        for each in standings
    ]
    whose = "the best" if is_best else "the reference"
    columns = ["System", *["Shared reviews"] * differ, f"Macro-F1 minus {whose}'s", "95% interval"]
    columns += ["Corrected p", "Verdict", "Reviews to settle it"]
    note = (
        f"Paired tests against {reference and reference.name}. The intervals are widened for the number of systems "
        f"that might be within {tolerance}, and decide the verdict. p is for any difference, with Holm's correction."
    )
    return Table(f"Against {whose}", columns, rows, note, verdict.group.title)


def tags(verdict: Verdict, followed: bool) -> list[str]:
    """For the leaderboard's rows."""
    entries = verdict.group.entries
    marks = {each.entry: f"within {verdict.tolerance:g}" for each in verdict.others if each.gap.verdict == "within"}
    marks |= dict.fromkeys(entries[:1], "best")
    marks |= {each: "use this" for each in entries if followed and each.run is verdict.recommended}
    return [marks.get(each, "") for each in entries] if len(entries) > 1 else []


def _scored(entry: Entry) -> str:
    seeds = f" as a mean of {len(entry.runs)} seeds" * (len(entry.runs) > 1)
    return f"{cells.score(entry.macro_f1).text}{seeds} (95% interval {cells.interval(entry.interval).text})"


def _best(verdict: Verdict) -> list[str]:
    group = verdict.group
    best, *others = group.entries
    if not others:
        return [
            f"“{best.name}” is the only complete {'system' if best.runs[1:] else 'run'}. It scores {_scored(best)}."
        ]
    said = [f"“{best.name}” is the best of {len(group.entries)} systems. It scores {_scored(best)}."]
    if best.own_n > best.n:
        said[0] = said[0].removesuffix(".") + f" on the {cells.counted(best.n, 'shared review')},"
        said.append(f"and {cells.score(best.own_macro_f1).text} on all its {best.own_n:,}.")
    elif not best.on_shared:
        said[0] = said[0].removesuffix(".") + f" on its own {cells.counted(best.n, 'review')}."
    if best.on_shared and any(each.on_shared and each.macro_f1 > best.macro_f1 for each in others):
        said.append("Another scores higher on those few, but the order uses all the reviews that two systems share.")
    if verdict.ties:
        said.append(f"Its lead over {cells.counted(verdict.ties, 'other')} is not significant.")
    elif any(each.corrected_p < SIGNIFICANCE for each in verdict.others):
        but = any(each.corrected_p >= SIGNIFICANCE for each in verdict.others)
        said.append(f"Its lead is significant{', leaving aside respellings and runs on very few reviews' * but}.")
    if verdict.best_to_use is not best.run:
        said.append("It read respelled reviews, as a test, so the answer passes over it.")
    if verdict.optimistic and group.runs[0].spec.split == "test":
        how = " (--split valid)" * (best.run.spec.data in BUILT_IN)
        said.append("It was picked on these same reviews, so its score is optimistic.")
        said.append(f"For a figure to publish, choose on other reviews{how} and score the choice once.")
    elif best.chosen_on_validation:
        said.append("Its settings were chosen on validation, so these reviews had no part in that choice.")
    return said


def _cheaper(verdict: Verdict, chosen: Entry) -> list[str]:
    best, near, said = verdict.group.entries[0], f"within {verdict.tolerance:g}", []
    if (bargain := verdict.bargain) and (run := verdict.best_to_use):
        dearer = verdict.group.entry_of(run)
        whose = "the best" if dearer is best else f"“{dearer.name}”"
        said.append(
            f"“{chosen.name}” is the cheapest system that is shown to be {near} of it. It scores "
            f"{cells.score(chosen.macro_f1).text}, and the interval of its gap is "
            f"{cells.difference_interval(bargain.gap.interval).text}. A million reviews cost "
            f"{cells.per_million(chosen.price or 0)}, against {cells.per_million(dearer.price or 0)} with {whose}."
        )
    elif chosen.price is None:
        said.append(f"Its price is unknown{', so no other is known to cost less' * bool(verdict.others)}.")
        said.append(HOW_TO_PRICE)
    elif verdict.others:
        said.append(f"No cheaper system is shown to be {near} of it.")
    for first in verdict.undecided[:1]:
        reviews, name = first.gap.reviews_to_settle, f"“{first.entry.name}”"
        said.append(
            f"These reviews can't tell whether {cells.counted(len(verdict.undecided), 'cheaper system')} would do. "
            f"{f'About {reviews:,} reviews' if reviews else 'More seeds'} would settle it for {name}, "
            f"if its gap stays at {cells.difference(first.gap.difference).text}."
        )
    within = [each.entry for each in verdict.others if each.gap.verdict == "within"]
    if unweighed := [each.name for each in within if chosen.price is None or each.price is None]:
        said.append(f"Also {near} of the best, and perhaps cheaper: {'; '.join(unweighed)}.")
    return said


def _paper(verdict: Verdict, chosen: Entry) -> list[str]:
    group = verdict.group
    if group.paper:
        return [_paper_gap(chosen, group.paper)]
    published = published_for(replace(chosen.run.spec, data="kazsandra", split="test"))
    return ["These are not the paper's test reviews, so its figures are not set beside them."] * bool(published)


def _paper_gap(chosen: Entry, paper: Published) -> str:
    gap, reviews = paper_gap(chosen.runs, paper), chosen.own_n
    return (
        f"The paper's model, {paper.best_name}, scores {cells.score(best_f1(paper)).text}. "
        f"On {cells.counted(reviews, 'review')}, “{chosen.name}” is {gap or NOT_COMPARABLE}."
        + " It scored a sample, and the paper the full test set."
        * (reviews < sum(map(sum, paper.best_confusion)))
    )


def _notes(verdict: Verdict) -> list[str]:
    below = "; ".join(each.name for each in verdict.group.entries if each.below_majority)
    notes = price_assumptions(verdict.group.ranked), f"Scoring below the majority class: {below}." * bool(below)
    return list(filter(None, notes))
