import re
from html import unescape
from itertools import count

import pytest
import yaml

import runner
from benchmarks.report import synthetic_reviews, synthetic_run
from runner.reports.analysis.recommendation import verdicts
from runner.reports.html.page import write_report

HOSTILE = '</script><script>document.title="run"</script><img src="x" onerror="document.title=1"><!-- {{ 7*7 }} $x$'


@pytest.fixture
def make_run(tmp_path):
    """Saves a synthetic run. Runs with the same task, size and split share their reviews."""
    folders = count(1)

    def make(model="model", skill=1.5, usd=None, *, n=400, backend="openai", task="pc", split="test", **settings):
        reviews = synthetic_reviews(task, n, seed=int(split == "valid"))
        settings |= {"backend": backend, "model": model, "task": task, "split": split}
        return synthetic_run(tmp_path / "runs" / f"run{next(folders)}", reviews, skill, usd, **settings)

    return make


@pytest.fixture
def task_file(tmp_path):
    def write(labels, name="topics", **more):
        path = tmp_path / f"{name}.yaml"
        path.parent.mkdir(exist_ok=True)
        path.write_text(yaml.safe_dump({"labels": list(labels), **more}))
        return str(path)

    return write


@pytest.fixture
def report_on(tmp_path):
    def report(*runs, export=None):
        write_report(verdicts(runs), tmp_path / "report.html", export)
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return report


def words_of(html, section=None):
    """The text of a page, or of one of its sections."""
    if section:
        html = re.search(f'<section id="{section}".*?</section>', html, re.DOTALL)[0]
    return " ".join(unescape(re.sub(r"<(script|style).*?</\1>|<[^>]*>", "", html, flags=re.DOTALL)).split())


def sections_of(html):
    return re.findall('<section id="(.*?)"', html)


def unfinished(run, failed=30):
    run.summary.score, run.summary.slices = None, {}
    run.summary.statuses = {"ok": run.summary.n - failed, "failed": failed}
    return run


class Scripted:
    """A backend that replies with `reply(the last message)`."""

    def __init__(self, reply):
        self.reply = reply

    def respond(self, requests):
        for index, request in enumerate(requests):
            yield index, runner.Response(self.reply(request.messages[-1].content), usage=runner.Usage(100, output=2))
