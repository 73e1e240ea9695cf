"""Flags made from the settings of RunSpec, so that each is declared once."""

from collections.abc import Callable, Collection
from itertools import takewhile
from typing import Any

import click

from runner.errors import InputError
from runner.spec.run_spec import SETTINGS, RunSpec, choices_of, flag_of

Command = Callable[..., None]
_NOT_FLAGS = ("sources", "inputs")
_REPEATED = ("option", "pool")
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
            if RunSpec.__annotations__[name] in (bool, bool | None):
                command = click.option(f"{flag_of(name)}/--no-{name}", name, default=None, **shown)(command)
                continue
            if default not in (None, "", {}):
                shown["help"] += f" Default: {default}."
            metavar = _BACKENDS if name == "backend" else about.metavar or "|".join(choices_of(name)) or "N"
            command = click.option(flag_of(name), name, metavar=metavar, multiple=name in _REPEATED, **shown)(command)
        return command

    return decorate


def given(flags: dict[str, Any]) -> dict[str, Any]:
    from runner.spec.settings import parse_option

    options: dict[str, Any] = {}
    for key, value in map(parse_option, flags.get("option", ())):
        if options.setdefault(key, value) != value:
            raise InputError(f"--option {key} is given twice, with different values.")
    repeated = {"option": options or None, "pool": flags.get("pool") or None}
    return {name: value for name, value in (flags | repeated).items() if value is not None}


def refuse_repeats(command: click.Command, arguments: list[str]) -> None:
    """Click would keep the last value and drop the others without a word."""
    options = [each for each in command.params if isinstance(each, click.Option) and not each.is_flag]
    repeatable = {name: each.multiple for each in options for name in each.opts}
    seen: dict[str, str] = {}
    words = iter(arguments)
    for word in takewhile(lambda word: word != "--", words):
        name, equals, value = word.partition("=")
        if name in repeatable:
            value = value if equals else next(words, "")
            if seen.setdefault(name, value) != value and not repeatable[name]:
                raise InputError(f"{name} is given twice, with different values. It takes one.")


config = click.option("--config", metavar="FILE", help="Settings as YAML, or best-pc or best-sc. Flags override them.")
out_folder = click.option("--out", metavar="DIR", help="The run folder. Default: one under runs/, named for the run.")
dry_run = click.option("--dry-run", is_flag=True, help="Send nothing: show the requests, tokens and cost to come.")
