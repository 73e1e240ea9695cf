"""How the parser reads GPT-3.5's real replies on the Kazakh part of SIB-200: python -m benchmarks.replies FOLDER

FOLDER holds gpt-3.5-replies.tsv. replies_labels.csv has the topic that each row's reply gives, which need not be the
gold one, and is blank where it gives none or several. A model labelled the replies before the parser had read them.
The same model then wrote the rules for topics, so expect more misses on other replies.
"""

import csv
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from runner.answers.parser import parse_reply
from runner.tasks import load_task

_LABELS = "labels: [science/technology, travel, politics, sports, health, entertainment, geography]\n"
TASK_FILES = {
    "Labels alone": _LABELS,
    "With two synonyms": _LABELS + "synonyms: {science/technology: [science, technology]}\n",
}


class Counts(NamedTuple):
    replies: int
    with_one_topic: int
    read: int
    misread: int  # as another topic, or as a topic where the reply gives no single one


def counts(folder: Path, task_file: str) -> Counts:
    with Path(__file__).with_name("replies_labels.csv").open(encoding="utf-8", newline="") as file:
        topics = {row["index_id"]: row["topic"] or None for row in csv.DictReader(file)}
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "topics.yaml")
        path.write_text(task_file, encoding="utf-8")
        task = load_task(str(path))
    with (folder / "gpt-3.5-replies.tsv").open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t")
        pairs = [(parse_reply(row["gpt-3"], task)[0], topics[row["index_id"]]) for row in rows]
    right = [read == topic for read, topic in pairs if read]
    return Counts(len(pairs), sum(topic is not None for _, topic in pairs), sum(right), right.count(False))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print("| Task file | Replies | Give one topic | Read | Misread |\n|---|--:|--:|--:|--:|")
    for name, task_file in TASK_FILES.items():
        replies, with_one_topic, read, misread = counts(Path(sys.argv[1]), task_file)
        print(f"| {name} | {replies} | {with_one_topic} | {read} ({read / with_one_topic:.1%}) | {misread} |")


if __name__ == "__main__":
    main()
