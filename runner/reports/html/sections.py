"""What the page says, section by section. A section or a part with nothing to show is left out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from runner.reports.analysis.cascade import Cascade
from runner.reports.analysis.following import TaskVerdicts, by_task
from runner.reports.analysis.grouping import Group
from runner.reports.analysis.progress import races_of
from runner.reports.analysis.recommendation import Verdict
from runner.reports.charts.learning import learning_items
from runner.reports.charts.plotting import Chart
from runner.reports.charts.race import race_items
from runner.reports.charts.respelling import respelling_items
from runner.reports.charts.shots import shot_items
from runner.reports.charts.tradeoff import tradeoffs
from runner.reports.html.answer import answer_for, source_of
from runner.reports.html.cascade import cascade_items, curves
from runner.reports.html.evidence import evidence, standings_table, tags
from runner.reports.html.profiles import Profile, profiles, slice_comparisons
from runner.reports.paper import published_table
from runner.reports.tables import Table
from runner.reports.views import effects_table, leaderboard, seeds_table
from runner.store.runs import Run

Item = str | Chart | Table
RACES = "A race scores a sweep's candidates on ever more reviews, and drops each as soon as it cannot win."


@dataclass(frozen=True, eq=False)
class Subject:
    """A group of runs, or a race. Each has a folder in the export."""

    title: str
    subtitle: str
    short: str = ""  # stands before a run's name, away from the headings
    set_aside: str = ""  # why the answer does not follow these reviews

    @property
    def scope(self) -> str:
        return f"{self.title}: {self.subtitle}"


@dataclass(frozen=True)
class Article:
    subject: Subject
    items: Sequence[Item] = ()
    folded: Sequence[Table] = ()
    tags: Sequence[str] = ()  # for the rows of its table
    profiles: Sequence[Profile] = ()


@dataclass(frozen=True)
class Section:
    id: str
    link: str
    heading: str
    articles: list[Article]
    lede: str = ""


class Contents:
    def __init__(self, verdicts: Sequence[Verdict]) -> None:
        tasks = by_task(verdicts)
        self.groups = [verdict.group for verdict in verdicts]
        self.runs = list({id(run): run for group in self.groups for run in group.runs}.values())
        found = {id(each.group): curves(each.group, self.runs, each.tolerance) for each in verdicts}
        self.answers = [answer_for(task, found[id(task.followed.group)]) for task in tasks]
        subjects = sorted(
            (each for task in tasks for each in _subjects(task)), key=lambda each: bool(each[0].set_aside)
        )
        self.sections = [section for section in _sections(dict(subjects), self.runs, found) if section.articles]
        self.articles = [article for section in self.sections for article in section.articles]


def _subjects(task: TaskVerdicts) -> Iterator[tuple[Subject, Verdict]]:
    followed = task.followed.group
    yield Subject(followed.task_title, followed.reviews_title, followed.task_name), task.followed
    for other in task.others:
        group = other.group
        short = f"{group.task_name} ({source_of(group, followed)})"
        yield Subject(group.task_title, group.reviews_title, short, task.why_not(other)), other


def _sections(verdicts: dict[Subject, Verdict], runs: Sequence[Run], found: dict[int, list[Cascade]]) -> list[Section]:
    scored = {subject: verdict for subject, verdict in verdicts.items() if verdict.group.entries}

    # Nobody will use a system for its score on the reviews that only served to choose it.
    final = {subject: one for subject, one in scored.items() if not (subject.set_aside and _is_validation(one.group))}

    def each(items_of: Callable[[Group], Sequence[Item]], among: dict[Subject, Verdict] = scored) -> list[Article]:
        return [Article(subject, items) for subject, one in among.items() if (items := items_of(one.group))]

    tolerance = next(iter(verdicts.values())).tolerance
    # With one incomplete run, the answer has said all that there is to say.
    reasons = [Article(subject, evidence(verdict)) for subject, verdict in verdicts.items() if scored or runs[1:]]
    races = [Article(Subject(race.title, "race on validation"), race_items(race)) for race in races_of(runs)]
    failures = [
        Article(subject, folded=slice_comparisons(verdict.group), profiles=profiles(verdict.group))
        for subject, verdict in scored.items()
    ]
    cascades = each(lambda group: cascade_items(found[id(group)], group, tolerance), final)
    return [
        Section("why", "Why", "Why", reasons),
        Section("leaderboard", "Leaderboard", "Leaderboard", list(map(_leaderboard, scored, scored.values()))),
        Section("cost", "Cost", "Cost and speed", each(tradeoffs, final)),
        Section("labels", "Labels", "What more labels give", each(learning_items)),
        Section("spelling", "Spelling", "What other spellings cost", each(respelling_items)),
        Section("ablations", "Settings", "What each setting changes", each(_ablations)),
        Section("races", "Races", "How each race went", races, RACES),
        Section("cascade", "Cascade", "What a cascade would give", cascades),
        Section("failures", "Failures", "Where each system fails", failures),
    ]


def _is_validation(group: Group) -> bool:
    return group.runs[0].spec.split == "valid"


def _leaderboard(subject: Subject, verdict: Verdict) -> Article:
    group = verdict.group
    folded = [standings_table(verdict)] if verdict.against_reference else []
    folded += [published_table(group.paper)] if group.paper else []
    return Article(subject, [leaderboard(group)], folded, tags(verdict, followed=not subject.set_aside))


def _ablations(group: Group) -> list[Item]:
    tables = (effects_table(group), seeds_table(group)) if group.ranked[1:] else ()
    return [*shot_items(group), *(table for table in tables if table.rows)]
