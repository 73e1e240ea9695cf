"""Every reply, kept in SQLite as it arrives. This is how a run resumes, and why none is paid for twice."""

import sqlite3
import time
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from runner.digest import digest
from runner.errors import InputError, RunStopped, explained
from runner.store.namespace import Namespace
from runner.store.served import UNKNOWN, ServedModel
from runner.store.sqlite_errors import code_of, guarded, transaction

if TYPE_CHECKING:
    from runner.store.claims import Claims, Reply

FORMAT_VERSION = 1
LOCK_WAIT_SECONDS = 60

# A row of `shelves` is a namespace.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS shelves (
    id INTEGER PRIMARY KEY, model TEXT NOT NULL, identity TEXT NOT NULL, details BLOB, UNIQUE (model, identity)
);
CREATE TABLE IF NOT EXISTS replies (
    shelf INTEGER, key TEXT, response BLOB NOT NULL, checksum INTEGER NOT NULL, PRIMARY KEY (shelf, key)
) WITHOUT ROWID;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
# Apart from the schema, since the first release's caches lack it. The highest `seen` was the last to be served.
_SERVED = "CREATE TABLE IF NOT EXISTS served (shelf INTEGER PRIMARY KEY, model BLOB NOT NULL, seen INTEGER NOT NULL)"
_GROUPS = "CREATE TABLE IF NOT EXISTS groups (model TEXT NOT NULL, scope TEXT NOT NULL, members TEXT NOT NULL)"
KEY_LENGTH = 16  # of a group's member
_FIRST_MEMBER = f"substr(members, 1, {KEY_LENGTH})"


class ResponseCache(AbstractContextManager["ResponseCache"]):
    """Any number of processes on one machine may have it open at once."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "responses.sqlite"
        with explained(f"use {folder} for the cache (RUNNER_CACHE moves it)"):
            folder.mkdir(parents=True, exist_ok=True)
        with guarded(self.path):
            self._db = sqlite3.connect(self.path, timeout=LOCK_WAIT_SECONDS, isolation_level=None)
            try:
                self._prepare()
                if any(folder.glob("claims/*.replies")):
                    with suppress(RunStopped):  # on a disk that is still full, they stay where they are
                        self.claims.recover()
            except BaseException:
                self._db.close()
                raise

    def __exit__(self, *_: object) -> None:
        self._db.close()

    @cached_property
    def claims(self) -> "Claims":
        from runner.store.claims import Claims  # filelock is slow to import for a fully cached run

        return Claims(self.path.with_name("claims"), self._store)

    def namespaces(self, model: str, identity: Mapping[str, object]) -> list[Namespace]:
        """One for each model that has been served under this engine identity, the latest first."""
        query = (
            "SELECT id, served.model, details FROM shelves LEFT JOIN served ON shelf = id "
            "WHERE shelves.model = ? AND instr(identity, ?) = 1 ORDER BY seen DESC"
        )
        with guarded(self.path):
            rows = self._db.execute(query, (model, digest(dict(identity)))).fetchall()
            return [
                Namespace(self._db, self.path, number, _served(served, details)) for number, served, details in rows
            ]

    def namespace(self, model: str, identity: Mapping[str, object], served: ServedModel = UNKNOWN) -> Namespace:
        """The namespace of the model that is served now. It is made if need be, and becomes the latest."""
        with transaction(self._db, self.path):
            known = self.namespaces(model, identity)
            if namespace := next((each for each in known if each.served.may_be(served)), None):
                number, served = namespace.number, namespace.served.merged(served)
            else:
                name = model, digest(dict(identity)) + (f"/{len(known)}" if known else "")
                number = self._db.execute("INSERT INTO shelves (model, identity) VALUES (?, ?)", name).lastrowid or 0
            self._db.execute(
                "INSERT OR REPLACE INTO served SELECT ?, ?, coalesce(max(seen), 0) + 1 FROM served",
                (number, msgspec.json.encode(served)),
            )
        return Namespace(self._db, self.path, number, served)

    def some_keys(self, namespace: Namespace, most: int) -> list[str]:
        """Keys are digests, so the first are a random sample."""
        with guarded(self.path):
            rows = self._db.execute("SELECT key FROM replies WHERE shelf = ? LIMIT ?", (namespace.number, most))
            return [key for (key,) in rows.fetchall()]

    def groups(self, model: str, scope: str, keys: Iterable[str]) -> list[list[str]]:
        """The keys of the reviews that have been put in one request with one of these first, the oldest group first."""
        query = (
            "SELECT members FROM groups WHERE model = ? AND scope = ? "
            f"AND {_FIRST_MEMBER} IN (SELECT value FROM json_each(?)) ORDER BY rowid"
        )
        wanted = model, scope, msgspec.json.encode(list(keys)).decode()
        with guarded(self.path):
            return [members.split() for (members,) in self._db.execute(query, wanted)]

    def add_groups(self, model: str, scope: str, groups: Iterable[Iterable[str]]) -> None:
        with transaction(self._db, self.path):
            self._db.executemany(
                "INSERT INTO groups VALUES (?, ?, ?)", ((model, scope, " ".join(each)) for each in groups)
            )

    def sizes(self) -> list[tuple[str, int, int]]:
        """(model, replies, bytes) for each model that has replies."""
        with guarded(self.path):
            return self._db.execute(
                "SELECT model, count(*), sum(length(key) + length(response)) FROM replies "
                "JOIN shelves ON id = shelf GROUP BY model ORDER BY model"
            ).fetchall()

    def clear(self, model: str) -> int:
        """Delete a model's replies, and say how many there were. Its namespaces stay: they may be in use."""
        with guarded(self.path):
            deleted = self._db.execute(
                "DELETE FROM replies WHERE shelf IN (SELECT id FROM shelves WHERE model = ?)", (model,)
            ).rowcount
            self._db.execute("DELETE FROM groups WHERE model = ?", (model,))
            if deleted:
                self._db.execute("VACUUM")
        return deleted

    def _store(self, replies: list["Reply"]) -> None:
        for reply in replies:
            self.namespace(reply.model, reply.identity, reply.served).put(reply.key, reply.response)

    def _prepare(self) -> None:
        [(version,)] = self._db.execute("PRAGMA user_version").fetchall()
        if version not in (0, FORMAT_VERSION):
            raise InputError(
                f"The cache {self.path} has format version {version}, and this release reads {FORMAT_VERSION}: "
                "upgrade kazsandra-runner, or set RUNNER_CACHE to another folder."
            )
        self._use_write_ahead_log()
        # A commit then survives the death of the process without waiting for the disk.
        self._db.execute("PRAGMA synchronous = NORMAL")
        if version == 0:
            self._db.executescript(_SCHEMA)
        self._db.execute(_SERVED)
        self._db.execute(_GROUPS)
        self._db.execute(f"CREATE INDEX IF NOT EXISTS groups_by_first ON groups ({_FIRST_MEMBER})")

    def _use_write_ahead_log(self) -> None:
        # SQLite does not wait for this one lock, which two runs that start together both want.
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while True:
            try:
                self._db.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except sqlite3.OperationalError as error:
                if code_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)


def _served(recorded: bytes | None, details: bytes | None) -> ServedModel:
    if recorded:
        return msgspec.json.decode(recorded, type=ServedModel)
    return ServedModel.from_details(msgspec.json.decode(details or b"{}", type=dict[str, Any]))
