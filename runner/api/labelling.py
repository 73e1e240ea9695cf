"""Labelling a file."""

from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, overload

from runner.api.arguments import Location, as_file, as_path, opened, optional_path
from runner.api.result import Forecast, Shown
from runner.errors import InputError
from runner.reports.cells import counted, dollars
from runner.reports.terminal import CONTINUE, Alert, Block
from runner.reports.terminal.run import answers_line, unsure_line
from runner.reports.terminal.shares import shares_blocks
from runner.store.records import mostly_unread
from runner.store.runs import load_run
from runner.workflows.label import UNSURE, Labelled, Labelling, as_answered
from runner.workflows.saved_settings import FILE_SETTINGS, settings_from_run

if TYPE_CHECKING:
    from pandas import DataFrame


class LabelResult(Shown, Labelled):
    @property
    def ok(self) -> bool:
        return self.stopped is None and not mostly_unread(as_answered(self.statuses)) and not self.kept_earlier

    @property
    def shares(self) -> "DataFrame":
        """A row for each class; with `by`, for each class of each group, whose shares add up to 1."""
        return self.tables.grouped

    @property
    def overall(self) -> "DataFrame":
        """The shares of the whole file, whatever `by` is."""
        return self.tables.overall

    def blocks(self) -> list[Block]:
        words = {label: f"rated {label}" if isinstance(label, int) else label or "with none" for label in self.labels}
        counts = ", ".join(f"{count:,} {words[label]}" for label, count in self.labels.items())
        blocks: list[Block] = [f"Labels: {counts}.", answers_line(self.statuses), *self._unsure()]
        blocks += shares_blocks(self.overall, self.shares, self.tables.measured)
        blocks += map(Alert, self.warnings)
        if self.escalated:
            blocks.append(f"The cascade sent {counted(self.escalated, 'review')} on to its dear system.")
        if self.paid_usd:
            blocks.append(f"This invocation paid {dollars(self.paid_usd)}.")
        if self.stopped:
            blocks.append(Alert(f"Incomplete. {self.stopped} {CONTINUE}"))
        return [*blocks, *[f"Shares saved in {self.shares_out}"] * bool(self.shares_out), f"Saved in {self.out}"]

    def _unsure(self) -> list[Block]:
        if self.minimum is None:
            return []
        unsure, labelled = self.statuses.get(UNSURE, 0), as_answered(self.statuses)["ok"]
        here = f"{unsure / (labelled or 1):.1%} of the labels are marked unsure, for a person to read."
        unknown = "No measured review has a confidence, so the accuracy of the rest is unknown. A new run measures it."
        return [here, unsure_line(self.measured_unsure) if self.measured_unsure else unknown]


@overload
def label(file: "Location | DataFrame", *, out: Location, dry_run: Literal[True], **settings: Any) -> Forecast: ...
@overload
def label(
    file: "Location | DataFrame", *, out: Location, dry_run: Literal[False] = ..., **settings: Any
) -> LabelResult: ...
def label(
    file: "Location | DataFrame",
    *,
    out: Location,
    dry_run: bool = False,
    by: str | Iterable[str] | None = None,
    shares: Location | None = None,
    **settings: Any,
) -> LabelResult | Forecast:
    """Write the file's rows to `out` with a label, a confidence and a status.

    `run=` takes the system and its fitted calibration from an earlier run. Otherwise give settings, as to `evaluate`.
    `by` names columns to give the class shares by, and `shares` a file to save them in.
    """
    config, earlier = settings.pop("config", None), settings.pop("run", None)
    run = None if earlier is None else load_run(as_path(earlier))
    if run and config:
        raise InputError("Give --run or --config, not both.")
    if not isinstance(shares, str | PathLike | None):
        raise InputError(f"`shares` names a file to save the shares in, and cannot be {shares!r}.")
    columns = [] if by is None else list(map(str, by if isinstance(by, Iterable) and not isinstance(by, str) else [by]))
    of_the_file = {name: value for name in FILE_SETTINGS if (value := settings.pop(name, None))}
    with opened(config, settings_from_run(run, settings) if run else settings, of_the_file) as (spec, resources):
        fit = spec.calibrate > 0 or settings.get("calibrate") is None  # --calibrate 0 asks for no fit of any kind
        labelling = Labelling(
            as_file(file), as_path(out), spec, run, resources, by=columns, shares=optional_path(shares), fit=fit
        )
        return Forecast(labelling.forecast()) if dry_run else LabelResult(**vars(labelling.run()))
