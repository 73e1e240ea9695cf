"""The entry point: picks the command, and turns failures into a line and an exit status."""

import gc
import io
import os
import sys
from typing import Any

import click

from runner.cli import labelling, listing, reading, running
from runner.cli.flags import refuse_repeats
from runner.errors import RunnerError
from runner.progress import show_notices, terminal_safe
from runner.version import __version__

INTERRUPTED = "Stopped. Run the same command again to continue; all finished work is saved."


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        implies_run = args and args[0].startswith("-") and args[0] not in ("-h", "--help", "--version")
        return super().parse_args(ctx, ["run", *args] if implies_run else args)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command:
            refuse_repeats(command, rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except RunnerError as error:
            click.echo(f"Error: {terminal_safe(str(error))}", err=True)
            ctx.exit(error.exit_status)
        except KeyboardInterrupt:
            click.echo(f"\n{INTERRUPTED}", err=True)
            ctx.exit(1)


@click.group(
    cls=Commands,
    commands=[*running.COMMANDS, *labelling.COMMANDS, *reading.COMMANDS, *listing.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(__version__, message="kazsandra-runner %(version)s")
def commands() -> None:
    """Does an LLM match fine-tuned models on Kazakh review sentiment, with which prompt, and at what cost?

    \b
    python -m runner --backend vllm --model qwen --task sc --shots 5
    python -m runner run --help    lists every flag
    """
    show_notices()


def main() -> None:
    if sys.getfilesystemencoding() == "ascii":  # in which Python could not read a Kazakh argument or file name
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # A run makes many small objects that live to its end, and looking them over again and again is wasted.
    gc.set_threshold(50_000)
    try:
        try:
            commands(prog_name="python -m runner" if sys.argv[0].endswith("__main__.py") else "kazsandra-runner")
        finally:
            sys.stdout.flush()
    except (OSError, MemoryError) as error:
        # What is left in the buffer would fail again as Python exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        cause = "Out of memory" if isinstance(error, MemoryError) else terminal_safe(str(error))
        sys.exit(f"Error: {cause}.")
