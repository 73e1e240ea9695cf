"""Flags made from the settings of RunSpec, so that each is declared once."""

import os
from collections.abc import Callable, Collection
from typing import Any

import click

from runner.spec import SETTINGS, RunSpec, choices_of, flag_of

Command = Callable[..., None]
_NOT_FLAGS = ("sources",)
_BACKENDS = "vllm|transformers|openai"


def setting_flags(
    backends: Collection[str], without: Collection[str] = (), hidden: bool = False
) -> Callable[[Command], Command]:
    """Values stay text and unset flags stay None: the library checks them, as it does YAML and keywords."""

    def decorate(command: Command) -> Command:
        for name, about in reversed(SETTINGS.items()):
            if name in (*without, *_NOT_FLAGS) or not set(backends) & set(about.backends):
                continue
            default = getattr(RunSpec(), name)
            shown: dict[str, Any] = {"help": about.help, "hidden": hidden}
            if isinstance(default, bool):
                command = click.option(f"{flag_of(name)}/--no-{name}", name, default=None, **shown)(command)
                continue
            if default not in (None, "", {}):
                shown["help"] += f" Default: {default}."
            metavar = _BACKENDS if name == "backend" else about.metavar or "|".join(choices_of(name)) or "N"
            command = click.option(flag_of(name), name, metavar=metavar, multiple=name == "option", **shown)(command)
        return command

    return decorate


def given(flags: dict[str, Any]) -> dict[str, Any]:
    from runner.settings import parse_option

    options = dict(map(parse_option, flags.get("option", ()))) or None
    columns = {name: as_typed(flags.get(name)) for name in ("text_column", "label_column")}
    return {name: value for name, value in (flags | columns | {"option": options}).items() if value is not None}


def as_typed(argument: str | None) -> str | None:
    """In an ASCII locale, Python leaves an argument's other bytes undecoded."""
    return argument and os.fsencode(argument).decode("utf-8", "replace")


config = click.option("--config", metavar="FILE", help="Settings as YAML, which flags override.")
out_folder = click.option("--out", metavar="DIR", help="The run folder. Default: one under runs/, named for the run.")
dry_run = click.option("--dry-run", is_flag=True, help="Send nothing: show the requests, tokens and cost to come.")
