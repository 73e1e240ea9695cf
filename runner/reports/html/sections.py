"""What the page says, section by section. A section or a part with nothing to show is left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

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
        self.runs = [run for group in self.groups for run in group.runs]
        self._verdicts = {_followed(task): task.followed for task in tasks}
        followed = list(self._verdicts)
        self._verdicts |= {_set_aside(task, other): other for task in tasks for other in task.others}
        self._scored = {subject: verdict for subject, verdict in self._verdicts.items() if verdict.group.entries}
        # Price and cascades are beside the point on reviews that only served to choose.
        self._final = {
            subject: verdict
            for subject, verdict in self._scored.items()
            if not subject.set_aside or verdict.group.runs[0].spec.split != "valid"
        }
        self._curves = {subject: curves(each.group, self.runs, each.tolerance) for subject, each in self._final.items()}
        self.answers = [
            answer_for(task, self._curves.get(each, [])) for task, each in zip(tasks, followed, strict=True)
        ]
        self.sections = [section for section in self._sections() if section.articles]
        self.articles = [article for section in self.sections for article in section.articles]

    def _sections(self) -> list[Section]:
        scored, final = self._scored, self._final
        # With one incomplete run, the answer has said all that there is to say.
        explained = self._verdicts if scored or self.runs[1:] else {}
        reasons = [Article(subject, evidence(verdict)) for subject, verdict in explained.items()]
        races = [Article(Subject(race.title, "race on validation"), race_items(race)) for race in races_of(self.runs)]
        cascades = [
            Article(subject, cascade_items(found, final[subject].group, final[subject].tolerance))
            for subject, found in self._curves.items()
            if found
        ]
        failures = [
            Article(subject, folded=slice_comparisons(verdict.group), profiles=profiles(verdict.group))
            for subject, verdict in scored.items()
        ]
        return [
            Section("why", "Why", "Why", reasons),
            Section("leaderboard", "Leaderboard", "Leaderboard", list(map(_leaderboard, scored, scored.values()))),
            Section("cost", "Cost", "Cost and speed", _articles(tradeoffs, final)),
            Section("labels", "Labels", "What more labels give", _articles(learning_items, scored)),
            Section("spelling", "Spelling", "What other spellings cost", _articles(respelling_items, scored)),
            Section("ablations", "Settings", "What each setting changes", _articles(_ablations, scored)),
            Section("races", "Races", "How each race went", races, RACES),
            Section("cascade", "Cascade", "What a cascade would give", cascades),
            Section("failures", "Failures", "Where each system fails", failures),
        ]


def _followed(task: TaskVerdicts) -> Subject:
    group = task.followed.group
    return Subject(group.task_title, group.reviews_title, group.task_name)


def _set_aside(task: TaskVerdicts, other: Verdict) -> Subject:
    group = other.group
    short = f"{group.task_name} ({source_of(group, task.followed.group)})"
    return Subject(group.task_title, group.reviews_title, short, task.why_not(other))


def _articles(items_of: Callable[[Group], Sequence[Item]], verdicts: dict[Subject, Verdict]) -> list[Article]:
    return [Article(subject, items) for subject, verdict in verdicts.items() if (items := items_of(verdict.group))]


def _leaderboard(subject: Subject, verdict: Verdict) -> Article:
    group = verdict.group
    folded = [standings_table(verdict)] if verdict.against_reference else []
    folded += [published_table(group.paper)] if group.paper else []
    return Article(subject, [leaderboard(group)], folded, tags(verdict, followed=not subject.set_aside))


def _ablations(group: Group) -> list[Item]:
    tables = (effects_table(group), seeds_table(group)) if group.ranked[1:] else ()
    return [*shot_items(group), *(table for table in tables if table.rows)]
