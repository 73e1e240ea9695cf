"""The two KazSAnDRA tasks, and the reviews that they are asked of."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

Label = int | str


@dataclass(frozen=True)
class Task:
    name: Literal["pc", "sc"]
    title: str
    labels: tuple[Label, ...]
    majority: Label  # in KazSAnDRA's full training set


TASKS: dict[str, Task] = {
    "pc": Task("pc", "polarity", ("negative", "positive"), majority="positive"),
    "sc": Task("sc", "1-5 score", (1, 2, 3, 4, 5), majority=5),
}


class Review(Struct, frozen=True, gc=False):
    id: str
    text: str
    label: Label | None = None
    domain: str = ""
