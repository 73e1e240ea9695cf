"""The one way from a spec to a run folder."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from runner.backends.cached.serving import ModelChanged
from runner.backends.resources import Resources
from runner.data.datasets.sources import has_splits, reviews_digest, sample_order, save_reviews, scored_reviews
from runner.digest import digest
from runner.errors import InputError
from runner.spec.run_spec import RunSpec
from runner.store.migrations import named_by_format_1
from runner.store.records import Sample
from runner.store.runs import Run, complete_run, load_run, signature_in
from runner.store.saving import check_destination, save_run
from runner.systems.opening import check_confidence, open_system
from runner.systems.protocol import DryRun, Outcome
from runner.systems.rounds import Rounds
from runner.tasks import Review
from runner.workflows.margin import MarginSampler, shortfall
from runner.workflows.meter import Meter
from runner.workflows.summary import summarise

PRICES = ("price", "hourly_rate")


class Evaluation:
    """A run that has been checked and can start. Building one loads no model and spends nothing."""

    def __init__(self, spec: RunSpec, resources: Resources, out: Path | None = None, under: Path = Path("runs")):
        self._resources = resources
        self.system = open_system(spec, resources)
        self.spec = self.system.spec
        check_confidence(self.system, spec.min_confidence)
        self._scored = scored_reviews(self.spec)
        self.reviews = self.system.covers(self._scored.reviews)
        self._reviews_digest = reviews_digest(self.spec, self.reviews)
        self._sampler, sampling = None, []
        if self.spec.margin is not None:
            self._sampler = MarginSampler(
                self.spec, self._scored.reviews, set(self.reviews), set(self.system.fitted_on)
            )
            sampling = [{"margin": self.spec.margin, "limit": self.spec.limit, "sample_seed": self.spec.sample_seed}]
        self.signature = digest(
            [self.system.digest, self._reviews_digest, self.system.fitted_on, *self._domains_read(), *sampling]
        )
        self._out, self._first_folder = out, out or under / self._folder_name()
        self._adopt_format_1_folder()
        self.folder = self._first_folder
        check_destination(self.folder, self._signatures)
        self._choose_folder()
        self._keep_saved_prices()
        self._is_part = len(self.reviews) < len(self._scored.reviews)
        if self._sampler:
            self.reviews = self._sampler.largest()
        self.system.note_sample_order(partial(sample_order, self.spec))
        self.system.expect(self.reviews)
        self.notes = self._scored.notes  # on how a user's file was read

    def run(self, meter: Meter | None = None) -> Run:
        """`meter` has what this command has asked for these reviews already, whose replies are now in the cache."""
        resources, system = self._resources, self.system
        meter, requests_before = meter or Meter(resources), resources.requests
        try:
            reviews, outcome, sample = self._predict(meter)
        except ModelChanged:
            reviews, outcome, sample = self._predict(meter)
        self.folder = self._folder_of_this_model()
        outcome.warnings += system.warnings_about(outcome.predictions)
        overrun = resources.ledger.overrun()
        if overrun and overrun != outcome.stopped and resources.requests > requests_before:
            outcome.warnings.append(overrun)
        summary = summarise(
            self.spec,
            outcome,
            sample,
            name=system.name,
            reviews_digest=reviews_digest(self.spec, reviews) if sample else self._reviews_digest,
            system_digest=system.digest,
            contents={name: digest(part) for name, part in system.contents().items()},
            invocation=meter.invocation,
            notes=self._scored.notes,
            is_part=self._is_part,
        )
        if summary.score:
            summary.warnings += shortfall(self.spec, summary.score)
        run = Run(self.folder, self.spec, summary)
        run.predictions, run.validation, run.openings = outcome.predictions, outcome.validation, outcome.openings
        save_run(run, self._signatures, self._save_inputs)
        return run

    def forecast(self, counted: set[tuple[str, str]]) -> list[DryRun]:
        """What `run` would send and cost. `counted` gathers the requests of the lines so far."""
        if not self._sampler:
            return self.system.forecast(self.reviews, counted)
        self._choose_folder()
        saved = load_run(self.folder).summary if (self.folder / "metrics.json").exists() else None
        return self._sampler.forecast(self.system, counted, saved)

    def finished(self) -> Run | None:
        """This run as its folder has it, if it is complete there with the same prices and minimums."""
        self._choose_folder()
        run = complete_run(self.folder)
        # Format 1 may have scored a trained model on reviews that it had seen. Scoring it again costs nothing.
        if not run or (run.summary.format_version == 1 and run.summary.training):
            return None
        names = (*PRICES, "min_confidence", "min_score")
        return run if all(getattr(run.spec, name) == getattr(self.spec, name) for name in names) else None

    def _predict(self, meter: Meter) -> tuple[list[Review], Outcome, Sample | None]:
        if self._sampler and self.spec.per_request > 1:
            # Groups are cut from the whole sample so far, so that samples of any size share them.
            return self._sampler.predict(meter.measuring()(self.system.predict))
        with meter.measuring():
            if self._sampler:
                return self._sampler.predict(self.system.predict_through(Rounds))
            return self.reviews, self.system.predict(self.reviews), None

    def _domains_read(self) -> list[str]:
        """Runs on the same texts compare whatever their domains, but a prompt may name those of a user's file."""
        domains = [each.domain for each in self.reviews]
        read = not has_splits(self.spec) and self.system.reads_domain(self.reviews, set(domains) - {""})
        return domains if read else []

    def _save_inputs(self, folder: Path) -> dict[str, Path]:
        (folder / "task.yaml").write_bytes(self.spec.loaded_task.source)
        return {"task": folder / "task.yaml", **save_reviews(self.spec, "data", folder), **self.system.save(folder)}

    def _adopt_format_1_folder(self) -> None:
        first, self._signatures = self._first_folder, [self.signature]
        for folder in [first] if self._out or first.exists() else named_by_format_1(first, self.signature):
            if (run := complete_run(folder)) and (signature_in(folder) == self.signature or self._repeats(run)):
                self._first_folder, self._signatures = folder, [self.signature, signature_in(folder)]
                return

    def _repeats(self, old: Run) -> bool:
        if self._sampler or (old.summary.format_version, old.summary.reviews_digest) != (1, self._reviews_digest):
            return False
        if self._domains_read() not in ([], [each.domain for each in old.predictions]):
            return False
        fitted_on = [(each.id, each.text, each.label) for each in self.system.fitted_on]
        return self.system.made(old) and fitted_on == [(each.id, each.text, each.gold) for each in old.validation]

    def _choose_folder(self) -> None:
        if not (first := complete_run(self._first_folder)):
            return
        if not self._out:
            self.folder = self._folder_of_this_model()
        # With the server off, a run that can be repeated comes before one that cannot be finished.
        if self._out or (not complete_run(self.folder) and self.system.is_offline()):
            self.folder = first.folder
            self.system.keep_to(first, repeats=True)

    def _folder_of_this_model(self) -> Path:
        """A signature cannot hold the served model, which a reply may be the first to show. So folders are numbered."""
        folder, number = self._first_folder, 1
        while (run := complete_run(folder)) and not self.system.answers_as(run):
            if self._out:
                raise InputError(f"{folder} holds a run of another served model: choose another --out.")
            number += 1
            folder = folder.with_name(f"{self._first_folder.name}-{number}")
        return folder

    def _keep_saved_prices(self) -> None:
        """Running again without --price or --hourly-rate must not erase what the run cost."""
        saved = complete_run(self.folder)
        prices = saved.spec.settings() if saved else {}
        if kept := {
            name: prices[name] for name in PRICES if prices.get(name) is not None and getattr(self.spec, name) is None
        }:
            self.system = open_system(replace(self.spec, **kept), self._resources)
            self.spec = self.system.spec
            self._choose_folder()

    def _folder_name(self) -> str:
        shots = [f"{self.spec.shots}shot"] if "shots" in self.spec.settings() else []
        task = re.findall(r"\w+", self.spec.loaded_task.name.lower()[:30])
        words = re.findall(r"[a-z0-9.]+", self.system.name.lower()[:60])
        return "-".join([*task, *words, *shots, self.signature[:8]])
