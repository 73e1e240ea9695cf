"""A trained model's folder: the model's own files, and a card that says what it learnt from."""

from pathlib import Path
from typing import Literal

import msgspec

from runner.atomic import write_atomically
from runner.errors import InputError, explained
from runner.store.records import Training

CARD = "baseline.json"
FORMAT_VERSION = 1


class Card(msgspec.Struct, frozen=True):
    format_version: int
    kind: Literal["linear", "encoder"]
    key: str  # the digest of all that decided the model
    task: Literal["pc", "sc"]
    text: Literal["raw", "cleaned"] | None
    train: Literal["rus", "ib", "ros"]
    source: str  # of the training reviews: "kazsandra", "sample" or "file"
    training: Training
    seen: list[int]  # a fingerprint of each training review with its label


def read_card(folder: Path) -> Card | None:
    if not (folder / CARD).is_file():
        return None
    with explained(f"read {folder / CARD}"):
        content = (folder / CARD).read_bytes()
    try:
        card = msgspec.json.decode(content, type=Card)
    except msgspec.MsgspecError as error:
        raise InputError(f"{folder / CARD} is damaged ({error}): delete the folder and train again.") from error
    if card.format_version != FORMAT_VERSION:
        raise InputError(f"{folder} was trained by another release of kazsandra-runner: train the model again.")
    return card


def write_card(folder: Path, card: Card) -> None:
    """The card goes last, so a folder that has one is whole."""
    write_atomically(folder / CARD, msgspec.json.encode(card))
