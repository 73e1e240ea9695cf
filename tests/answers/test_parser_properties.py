import random
import subprocess
import sys

import pytest

from runner.answers.parser import parse_reply
from runner.tasks import TASKS

PIECES = [
    *"0123456789.,:;-–/()[]{}\"'*?!\n ★☆⭐½²٣\ud83d\0",
    *["positive", "теріс", "оң", " not ", " емес", " or ", "Rating", "Жауап:", "Review:", " stars"],
    *["<think>", "</think>"],
]  # fmt: skip
WORDS = {"pc": [(), ("A", "B"), ("0", "1"), ("", "?")], "sc": [(), tuple("01234"), ("a b", "a", "b", "-", "c c c")]}
WRAPPERS = ["{}", "**{}**", "`{}`", '"{}"', "«{}»", "[{}]", "({})", "_{}_", "$\\text{{{}}}$"]
FRAMES = [
    "{}", "  {}\n", "{}.", "Answer: {}", "### Жауап\n{}", "**Ответ:** {}", "<think>1 or negative?</think>\n\n{}",
    "```\n{}\n```", "{}\n\nThe buyer waited 2 days.", "Sure! The answer is {}.", "> {}", "{}</s>",
]  # fmt: skip


def decorated(core):
    return [frame.format(wrapper.format(core)) for frame in FRAMES for wrapper in WRAPPERS]


@pytest.mark.parametrize("task", TASKS.values())
def test_any_reply_gives_a_label_of_the_task_or_a_reason(task):
    generator = random.Random(0)
    for _ in range(3000):
        reply = "".join(generator.choices(PIECES, k=generator.randint(0, 12)))
        flags = {name: generator.random() < 0.3 for name in ("cut_off", "reasons_first")}
        label, status = parse_reply(reply, task, generator.choice(WORDS[task.name]), **flags)
        assert label in task.labels if status == "ok" else label is None


@pytest.mark.parametrize(("task", "label"), [(task, label) for task in TASKS.values() for label in task.labels])
def test_decoration_does_not_change_the_label(task, label):
    assert [reply for reply in decorated(label) if parse_reply(reply, task)[0] != label] == []


def test_a_number_off_the_scale_never_gives_a_label():
    generator = random.Random(0)
    numbers = ["0", "6", "10", "-1", "-5", "1.5", "4,5", "5.01", "3/10", "1e3", "9" * 5000]
    numbers += [str(generator.randint(11, 555)) for _ in range(10)]
    replies = [reply for number in numbers for core in (number, f"{number} stars") for reply in decorated(core)]
    assert [reply for reply in replies if parse_reply(reply, TASKS["sc"])[0]] == []


def test_a_model_stuck_in_a_loop_does_not_hang_the_parser():
    """Linear time takes seconds here; a quadratic pattern would take hours, and cannot be interrupted in process."""
    script = """
from runner.answers.parser import parse_reply
from runner.tasks import TASKS
for piece in [*'-"(<a4.\\n', "4 ", "4, ", "4 or ", "not ", "x ", "rating ", "1. ", "the ", "5 stars ", "емес "]:
    parse_reply(piece * 50_000 + "5", TASKS["sc"])
"""
    subprocess.run([sys.executable, "-X", "utf8", "-c", script], check=True, timeout=600)
