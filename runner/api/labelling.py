"""Labelling a file."""

from typing import TYPE_CHECKING, Any, Literal, overload

from runner.api.arguments import Location, as_file, as_path, opened
from runner.api.result import Forecast, Shown
from runner.errors import InputError
from runner.reports.cells import dollars
from runner.reports.terminal import CONTINUE, Alert, Block
from runner.reports.terminal.run import answers_line
from runner.store.records import mostly_unread
from runner.store.runs import load_run
from runner.workflows.label import Labelled, Labelling
from runner.workflows.saved_settings import FILE_SETTINGS, settings_from_run

if TYPE_CHECKING:
    from pandas import DataFrame


class LabelResult(Shown, Labelled):
    @property
    def ok(self) -> bool:
        return self.stopped is None and not mostly_unread(self.statuses) and not self.kept_earlier

    def blocks(self) -> list[Block]:
        words = {label: f"rated {label}" if isinstance(label, int) else label or "with none" for label in self.labels}
        counts = ", ".join(f"{count:,} {words[label]}" for label, count in self.labels.items())
        blocks: list[Block] = [f"Labels: {counts}.", answers_line(self.statuses), *map(Alert, self.warnings)]
        if self.paid_usd:
            blocks.append(f"This invocation paid {dollars(self.paid_usd)}.")
        if self.stopped:
            blocks.append(Alert(f"Incomplete. {self.stopped} {CONTINUE}"))
        return [*blocks, f"Saved in {self.out}"]


@overload
def label(file: "Location | DataFrame", *, out: Location, dry_run: Literal[True], **settings: Any) -> Forecast: ...
@overload
def label(
    file: "Location | DataFrame", *, out: Location, dry_run: Literal[False] = ..., **settings: Any
) -> LabelResult: ...
def label(
    file: "Location | DataFrame", *, out: Location, dry_run: bool = False, **settings: Any
) -> LabelResult | Forecast:
    """Write the file's rows to `out` with a label, a confidence and a status.

    `run=` takes the system and its fitted calibration from an earlier run. Otherwise give settings, as to `evaluate`.
    """
    config, earlier = settings.pop("config", None), settings.pop("run", None)
    run = None if earlier is None else load_run(as_path(earlier))
    if run and config:
        raise InputError("Give --run or --config, not both.")
    of_the_file = {name: value for name in FILE_SETTINGS if (value := settings.pop(name, None))}
    with opened(config, settings_from_run(run, settings) if run else settings, of_the_file) as (spec, resources):
        labelling = Labelling(as_file(file), as_path(out), spec, run, resources)
        return Forecast(labelling.forecast()) if dry_run else LabelResult(**vars(labelling.run()))
