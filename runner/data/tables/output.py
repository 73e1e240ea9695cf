"""Where `label` writes, and which files it may replace."""

from collections import Counter
from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path
from tempfile import NamedTemporaryFile

from filelock import FileLock

from runner.atomic import drafting, flush, make_private_folder, put_in_place, target_of
from runner.data.datasets.own import digest_of_file
from runner.data.tables.formats.writing import WRITERS
from runner.data.tables.reading import read_table
from runner.errors import InputError, explained
from runner.locations import cache_folder
from runner.spec.run_spec import RunSpec


class Output:
    """Checked on building, before any model work, and again when it is written."""

    def __init__(self, source: Path, path: Path, *, labels: Path | None = None) -> None:
        """With `labels`, the file that gets those, this one is for the shares."""
        flag, self._kind = ("--shares", "shares-") if labels else ("--out", "")
        if path.suffix.lower() not in WRITERS:
            raise InputError(f"{flag} {path} must end in {', '.join(WRITERS)}.")
        self.path = path
        self._receipts = cache_folder() / "labelled"
        with explained(f"write {path}"):
            target = target_of(path)
            if _is_same(target, source):
                raise InputError(f"{flag} {path} is the input file, which is never overwritten. Give another name.")
            if labels and _is_same(target, labels):
                raise InputError(f"{flag} {path} is also --out. Give another name.")
            if target.exists():
                target.open("rb+").close()  # on Windows this fails while Excel has the file open
            self._found = _digest(target)
            # A receipt says that `label` once wrote these very bytes. Column names would not show a corrected label.
            if self._found and not self._receipt(self._found).exists():
                raise InputError(
                    f"{path} exists, and `label` did not write it or it was edited since. "
                    f"Give {flag} another name, or delete it."
                )
            NamedTemporaryFile(dir=next(filter(Path.exists, target.parents)), prefix=f".{path.name}").close()
        with explained(f"write to {self._receipts}"):
            make_private_folder(self._receipts)

    def earlier_statuses(self) -> Mapping[str, int]:
        """Of the reviews in the output that is there now."""
        try:
            statuses = Counter(read_table(self.path, RunSpec()).texts(-1) if self._found else [])
        except InputError:
            return {"ok": 1}  # what cannot be judged is taken to be good
        del statuses["no_text"]
        return statuses

    def write(self, fill: Callable[[Path], None], *, replace: bool) -> Path:
        """Returns where the file went: to a free name beside `path` if that holds something to keep."""
        with drafting(self.path) as draft:
            fill(draft)
            flush(draft)
            new = _digest(draft)
            with explained(f"write to {self._receipts}"):
                make_private_folder(self._receipts)
                self._receipt(new).touch(0o600)
            with FileLock(self._receipts / ".lock", mode=0o600):
                now = _digest(self.path)
                path = self.path if now in ("", new) or (replace and now == self._found) else self._beside(new)
                put_in_place(draft, path)
        return path

    def _receipt(self, digest: str) -> Path:
        """Shares have their own, so that they never replace a file of labels."""
        return self._receipts / f"{self._kind}{digest}"

    def _beside(self, digest: str) -> Path:
        near = self.path.resolve() if self.path.is_symlink() else self.path  # on the draft's disk
        paths = (near.with_name(f"{near.stem}.{number}{self.path.suffix}") for number in count(2))
        return next(path for path in paths if not path.is_symlink() and (not path.exists() or _digest(path) == digest))


def _is_same(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one == other.resolve()


def _digest(path: Path) -> str:
    """Empty where there is nothing to lose."""
    return digest_of_file(path) if path.is_file() and path.stat().st_size else ""
