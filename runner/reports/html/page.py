"""The report: one self-contained page, and its tables and figures as files."""

import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from runner.atomic import write_atomically
from runner.errors import InputError
from runner.reports import cells
from runner.reports.analysis.naming import SLICE_KINDS
from runner.reports.analysis.recommendation import Verdict
from runner.reports.charts.plotting import NARROW, PAPER, WIDE, Chart, InlineCharts
from runner.reports.export import file_stems, write_tables
from runner.reports.html.answer import Answer
from runner.reports.html.mistakes import KEPT_OF_EACH_STATUS, collect_mistakes, script_safe
from runner.reports.html.sections import Article, Contents, Subject
from runner.reports.html.terms import Glossary
from runner.reports.tables import Table
from runner.store.saving import check_writable


def write_report(verdicts: Sequence[Verdict], out: Path, export: Path | None = None) -> list[Answer]:
    """Writes the page to `out` and, if asked, every table and figure into the folder `export`. Returns its answers."""
    if not verdicts:
        raise InputError("A report needs at least one run folder.")
    if out.is_dir() or out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page, and {out} is not an .html file: try --out report.html.")
    for folder in filter(None, [out.parent, export]):
        check_writable(folder)
    contents = Contents(verdicts)
    write_atomically(out, _page(contents).encode())
    if export:
        by_subject: dict[Subject, list[Article]] = {}
        for article in contents.articles:
            by_subject.setdefault(article.subject, []).append(article)
        for subject, stem in zip(by_subject, file_stems(each.scope for each in by_subject), strict=True):
            _export(by_subject[subject], subject.scope, export / stem)
    return contents.answers


def _page(contents: Contents) -> str:
    charts = InlineCharts()
    drawings = {
        item: (charts.svg(item, WIDE), charts.svg(item, NARROW))
        for article in contents.articles
        for item in article.items
        if isinstance(item, Chart)
    }
    profiled = [article for article in contents.articles if article.profiles]
    mistakes = collect_mistakes([profile.run for article in profiled for profile in article.profiles])
    has_errors = any(run.counts for run in mistakes.runs)
    assets = files("runner.reports.html") / "assets"
    style, *scripts = (
        (assets / name).read_text(encoding="utf-8") for name in ["report.css", "page.js", *["errors.js"] * has_errors]
    )
    style, script = style + charts.stylesheet, "\n".join(scripts)
    environment = Environment(
        loader=PackageLoader("runner.reports.html", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(counted=cells.counted, prose=_prose, new_terms=Glossary().new_in)
    environment.globals.update(drawings=drawings, has_errors=has_errors)
    return environment.get_template("report.html.j2").render(
        contents=contents,
        profiled=profiled,
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'",
        mistakes=script_safe(mistakes).decode(),
        slice_kinds=SLICE_KINDS,
        kept_of_each_status=KEPT_OF_EACH_STATUS,
    )


def _prose(text: str) -> Markup:
    """A sentence whose commands and flags are set as code, which also keeps each on one line."""
    code = r"`(python -m runner \w+)`|(?<![\w-])(--[a-z][a-z-]*(?: valid| N\b)?)"
    return Markup(re.sub(code, r"<code>\1\2</code>", str(escape(text))))


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _export(articles: Sequence[Article], scope: str, folder: Path) -> None:
    items = [item for article in articles for item in (*article.items, *article.folded)]
    write_tables((replace(item, scope=scope) for item in items if isinstance(item, Table)), folder)
    charts = [item for item in items if isinstance(item, Chart)]
    for chart, stem in zip(charts, file_stems(chart.heading for chart in charts), strict=True):
        write_atomically(folder / f"{stem}.svg", chart.render(PAPER, "svg"))
        write_atomically(folder / f"{stem}.pdf", chart.render(PAPER, "pdf"))
        write_atomically(folder / f"{stem}.txt", f"{chart.heading}. {scope}. {chart.note}\n".encode())
    profiles = [profile for article in articles for profile in article.profiles]
    for each, stem in zip(profiles, file_stems(each.name for each in profiles), strict=True):
        write_tables((replace(table, scope=f"{each.name}. {scope}") for table in each.tables), folder / "runs" / stem)
