import pandas as pd
import pytest

import runner
from benchmarks.report import chromium_page
from runner.reports.analysis.recommendation import verdicts
from runner.reports.html import mistakes
from runner.reports.html.page import write_report
from tests.reports.conftest import HOSTILE, Scripted, unfinished

pytestmark = pytest.mark.browser

REVIEWS = [
    ("Өте жақсы қосымша", "positive", "apps"),
    ("Маған қатты ұнады", "positive", "books"),
    ("Жеткізу кешікті", "negative", "books"),
    ("Mulde jumys istemeidi", "negative", "apps"),
    (HOSTILE, "negative", "apps"),
]


@pytest.fixture
def open_report(tmp_path):
    """Opens a report on some runs, and fails the test on any console message, page error or request."""
    report, trouble = tmp_path / "report.html", []
    with chromium_page() as page:
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url.startswith(report.as_uri()) or trouble.append(request.url))

        def opened(*runs):
            write_report(verdicts(runs), report)
            page.goto(report.as_uri())
            return page

        yield opened
    assert trouble == []


@pytest.fixture
def scripted_runs():
    data = pd.DataFrame(REVIEWS, columns=["text", "label", "domain"])
    replies = {
        "gloomy": lambda prompt: "<b>білмеймін</b>" if "ұнады" in prompt else "negative",
        "sunny": lambda prompt: "positive",
    }
    settings = {"data": data, "answer": "text", "fallback": "miss", "price": "1,2"}
    return [runner.evaluate(backend=Scripted(reply), model=name, **settings).run for name, reply in replies.items()]


def shown(page):
    return sorted(page.locator("#mistakes .review").all_text_contents())


def test_the_leaderboard_sorts_by_number_by_keyboard_with_unknowns_last(open_report, make_run):
    page = open_report(
        make_run("b", 3, 1e-2),
        make_run("c", 2),
        make_run("a", 1, 9e-3),
        unfinished(make_run("d")),
        make_run("e", 0.1, 1e-9),
    )
    table = page.locator("#leaderboard table").first

    def order():
        return "".join(name[0] for name in table.locator("tbody th").all_text_contents())

    assert order() == "bcaed"
    price = table.get_by_role("button", name="$ per 1,000")
    price.click()
    assert order() == "eabcd"
    price.press("Enter")
    assert order() == "baecd"
    assert table.locator("[aria-sort=descending]").text_content() == "$ per 1,000"
    table.get_by_role("button", name="System").press("Space")
    assert order() == "abcde"


def test_errors_filter_by_run_class_slice_and_status(open_report, scripted_runs):
    page = open_report(*scripted_runs)
    texts = [text for text, _, _ in REVIEWS]
    assert shown(page) == sorted(texts)
    for name, choice, expected in [
        ("run", "PC · sunny", texts[2:]),
        ("gold", "positive", texts[:2]),
        ("prediction", "no label", texts[1:2]),
        ("slice", "books", texts[1:3]),
        ("slice", "Latin script", texts[3:]),
        ("slice", "21-50", texts[3:4]),
        ("status", "unparseable", texts[1:2]),
    ]:
        page.select_option(f"[name={name}]", label=choice)
        assert shown(page) == sorted(expected), choice
        page.select_option(f"[name={name}]", index=0)
    page.select_option("[name=run]", label="PC · sunny")
    page.select_option("[name=slice]", label="books")
    assert shown(page) == texts[2:3]
    assert page.locator("#sampled").is_hidden()


def test_search_finds_reviews_and_replies_and_shows_the_prompt_as_sent(open_report, scripted_runs):
    page = open_report(*scripted_runs)
    for query, expected in [("ЖАҚСЫ", 0), ("оте косымша", 0), ("</script>", 4), ("білмеймін", 1)]:
        page.fill("[name=search]", query)
        page.press("[name=search]", "Enter")
        assert shown(page) == [REVIEWS[expected][0]]
    page.get_by_text("Prompt as sent").click()
    gloomy = scripted_runs[0]
    sent = [message.content for message in gloomy.prompt_of(gloomy.predictions[1])]
    assert page.locator("#mistakes pre:visible").all_text_contents() == ["<b>білмеймін</b>", *sent]
    assert page.title().startswith("Kazakh review sentiment")


def test_a_sample_is_stated_and_a_system_leads_to_its_errors(open_report, make_run, monkeypatch):
    monkeypatch.setattr(mistakes, "PAGE_BYTES", 40_000)
    poor = make_run("poor", 0.5, task="sc", n=2000)
    page = open_report(make_run("other task"), make_run("good", 1, task="sc", n=2000), poor)
    profiles = page.locator("[data-profiles]").last
    profiles.get_by_label("System").first.select_option(label="2. poor")
    assert poor.folder.name in profiles.locator(".profile:visible").text_content()
    profiles.get_by_text("Browse its errors").click()
    errors = sum(each.prediction != each.gold for each in poor.predictions)
    assert f"of {errors:,}:" in page.locator("#sampled:visible").text_content()
    page.get_by_text("Show more").click()
    assert page.locator("#mistakes li", has_text="SC · poor").count() == 40


def test_the_counts_of_a_sample_are_those_of_the_confusion_matrix(open_report, make_run, monkeypatch):
    monkeypatch.setattr(mistakes, "PAGE_ERRORS", 50)
    run = make_run(skill=0.5, task="sc", n=2000)
    page = open_report(run)
    page.select_option("[name=gold]", "1")
    page.select_option("[name=prediction]", "5")
    assert page.text_content("#matches") == f"{run.score.confusion[0][4]} errors match."
    assert page.locator("#mistakes li").count() < run.score.confusion[0][4]


def test_the_filters_offer_the_chosen_runs_labels_and_outlive_a_reload(open_report, make_run):
    page = open_report(make_run(), make_run(task="sc"))
    page.select_option("[name=run]", label="SC · model")
    assert page.locator("[name=gold] option").all_text_contents() == ["Any", *"12345"]
    page.select_option("[name=gold]", "1")
    page.select_option("[name=slice]", "market")
    page.fill("[name=search]", "ә")
    before = shown(page)
    page.reload()
    assert before == shown(page) != []
    assert [page.input_value(f"[name={name}]") for name in ("run", "gold", "search")] == ["SC · model", "1", "ә"]


def test_a_letter_finds_its_look_alikes(open_report, make_run):
    run = make_run(skill=0.5)
    wrong = [each for each in run.predictions if each.gold != each.prediction]
    wrong[0].text, wrong[1].text = "ɵте əдемі", "Öte ädemi"
    page = open_report(run)
    page.fill("[name=search]", "өте әдемі")
    assert shown(page) == ["Öte ädemi", "ɵте əдемі"]


def test_on_a_phone_both_answers_and_the_whole_menu_are_on_the_first_screen(open_report, make_run):
    runs = [make_run("svm", 2.2, 1e-8, backend="baseline", task=task, n=2000) for task in ("pc", "sc")]
    runs += [make_run("gpt-6-luna", 2.6, 1e-3, shots=k, task=task, n=2000) for k in (0, 5) for task in ("pc", "sc")]
    page = open_report(*runs)
    page.set_viewport_size({"width": 390, "height": 664})  # what a phone's browser leaves for the page
    assert page.locator(".answers article").count() == 2
    for each in page.locator(".answers article, nav a").all():
        box = each.bounding_box()
        assert box["x"] + box["width"] <= 390 and box["y"] + box["height"] <= 664


def test_the_focus_stays_in_sight(open_report, make_run):
    page = open_report(make_run("a", 0.5), make_run("b", 0.5))
    page.set_viewport_size({"width": 390, "height": 664})
    in_sight = """() => {
        const box = document.activeElement.getBoundingClientRect();
        return [box.left + 1, box.right - 1].every((x) =>
            document.activeElement.contains(document.elementFromPoint(x, box.top + 5)));
    }"""
    headings = page.locator("#leaderboard table").first.get_by_role("button")
    headings.last.focus()
    for _ in range(headings.count() - 1):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(in_sight), page.text_content(":focus")
    page.press("#more", "Enter")
    page.keyboard.press("Tab")
    assert page.locator("#mistakes li").nth(20).locator(":focus").count() == 1


def test_the_page_fits_a_phone_and_its_charts_keep_their_styles(open_report, make_run):
    long = "a-very-long-model-name-" * 5
    page = open_report(
        make_run("linear", 1, 1e-8, backend="baseline"), *(make_run(long, 2, 1e-3, shots=k) for k in (0, 2))
    )
    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator("figure .narrow:visible").count() == page.locator("figure").count() == 4
    assert page.locator("figure use").evaluate_all(
        "(marks) => marks.some((m) => getComputedStyle(m).fill == 'rgb(217, 115, 13)')"
    )


def test_a_hundred_long_labels_fit_a_phone_and_keep_their_headings_in_view(open_report, make_run, task_file):
    labels = ["no label", *(f"{number} жеткізу / {'ұзақ' * 20}" for number in range(99))]
    run = make_run(task=task_file(labels), data="/mine.csv", n=1000)
    page = open_report(run)
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    matrix = page.get_by_role("region", name="Confusion matrix")
    matrix.evaluate("(box) => { box.scrollIntoView(); box.scrollTo(1e5, 1e5); }")
    frame = matrix.bounding_box()
    for heading in (matrix.locator("thead th").last, matrix.locator("tbody th").last):
        box = heading.bounding_box()
        assert heading.text_content() == labels[-1]
        assert all(-1 <= box[at] - frame[at] < frame[size] for at, size in [("x", "width"), ("y", "height")])
    page.select_option("[name=gold]", label="“no label”")
    errors = [each.text for each in run.predictions if each.gold == "no label" != each.prediction]
    assert shown(page) == sorted(errors)
