"""The connections of one job: a main one that takes the snapshot, and a second that shares it where it can."""

import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from studio.errors import ConnectionFailed, QueryFailed, StudioError
from studio.job import Job
from studio.sources.adapters.postgres import changes
from studio.sources.adapters.postgres.catalog import text
from studio.sources.adapters.postgres.connection import Link
from studio.sources.adapters.postgres.transaction import read_setup, search_path
from studio.sources.source import Locked, Settings
from studio.sources.watchdog import Watchdog

_BEGIN = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
_SAVE = "SAVEPOINT sound"
# Before each statement: this ends the last one's error, and frees its locks.
RESET = "ROLLBACK TO sound"


class Connections:
    def __init__(self, connect: Callable[[], Any], job: Job, settings: Settings) -> None:
        self._connect = connect
        self.watchdog = Watchdog(job, settings.seconds)
        self.main = self._link(settings.seconds)
        try:
            self.setup = read_setup(self.main.send, settings, self.main.connection.info.backend_pid)
        except StudioError as error:
            self.main.close()
            job.check()
            raise ConnectionFailed(f"Cannot start reading: {error}") from None
        self.main.timeout = self.setup.timeout
        self._path = [search_path(self.setup.schema)] if settings.schema else []
        self._free = threading.Condition()
        self._second: Link | None = None
        self._busy: set[Link] = set()
        self._may_share, self._tried_second, self._closed = not self.setup.frugal, False, False
        self._begun = False
        self._snapshot: str | None = None  # while the second connection may use it
        self._to_hold: Collection[changes.Name] = ()
        self.holding = False

    @contextmanager
    def borrowed(self) -> Iterator[Link]:
        """A connection in a transaction on the job's snapshot."""
        link = self._take()
        try:
            if link is self.main and not self._begun:
                self._begin()
            yield link
        finally:
            if link is not self.main:
                # Its locks must not keep a load waiting, with the main connection queued behind that load.
                with suppress(StudioError):
                    link.send("ROLLBACK")
            self._give_back(link)

    def go_alone(self) -> None:
        """Use the main connection alone, for the rest of this snapshot."""
        with self._free:
            self._snapshot = None
            self._free.wait_for(lambda: self._second not in self._busy)

    def end_snapshot(self, to_hold: Collection[changes.Name] = ()) -> None:
        """The next one is taken once those tables are locked."""
        self._begun, self._snapshot, self._to_hold = False, None, to_hold
        # Otherwise the rollback goes with the next BEGIN, or with closing, which follow at once.
        if self.setup.frugal or self.holding:
            with suppress(StudioError):
                self.main.send("ROLLBACK")
        self.holding = False

    def close(self) -> None:
        self.watchdog.interrupt()
        with self._free:
            self._closed = True
        for link in filter(None, (self._second, self.main)):
            link.close()

    def _link(self, timeout: float) -> Link:
        # The driver has its own limit for connecting.
        return Link(self.watchdog.call(self._connect, threading.TIMEOUT_MAX), self.watchdog, timeout)

    def _take(self) -> Link:
        while True:
            with self._free:
                link = self._free.wait_for(self._idle)
                assert link
                self._busy.add(link)
                snapshot = self._snapshot
            if link is self.main:
                return link
            try:
                shared = f"SET TRANSACTION SNAPSHOT {text(snapshot or '')}"
                self._start(link, shared, self.setup.statements, *self._path, _SAVE)
                return link
            except StudioError:
                self._snapshot, self._may_share = None, False
                self._give_back(link)

    def _idle(self) -> Link | None:
        if self.main not in self._busy:
            return self.main
        if not self._snapshot:
            return None
        if not self._tried_second:
            self._tried_second = True
            threading.Thread(target=self._open_second, daemon=True).start()
        second = self._second
        return second if second and second not in self._busy and not second.lost else None

    def _open_second(self) -> None:
        """No statement waits for this, since a server or a pool may have no connection to spare."""
        with suppress(StudioError):
            link = self._link(self.setup.timeout)
            with self._free:
                if not self._closed:
                    self._second = link
                    self._free.notify_all()
                    return
            link.close()

    def _give_back(self, link: Link) -> None:
        with self._free:
            self._busy.discard(link)
            self._free.notify_all()

    def _start(self, link: Link, *statements: str) -> list[Any]:
        ending = ["ROLLBACK"] if not link.lost and link.in_transaction else []
        return link.send("; ".join([*ending, _BEGIN, *statements]))

    def _begin(self) -> None:
        snapshot = None
        self.holding = bool(self._to_hold) and self._begin_holding()
        if not self.holding and self._may_share:
            export = "SELECT set_config('studio.snapshot', pg_export_snapshot(), true)"
            try:
                ((snapshot,),) = self._start(
                    self.main, self.setup.statements, *self._path, export, _SAVE, "SHOW studio.snapshot"
                )
            except QueryFailed:
                self._may_share = False
        if not self.holding and not snapshot:
            self._start(self.main, self.setup.statements, *self._path, _SAVE)
        with self._free:
            self._begun, self._snapshot = True, snapshot
            self._free.notify_all()

    def _begin_holding(self) -> bool:
        """Lock first and take the snapshot then, so that nothing can change between the two."""
        deadline = time.monotonic() + self.setup.lock_limit
        tables = changes.readable(lambda sql: self._start(self.main, self.setup.statements, sql), self._to_hold)
        early, late = changes.hold(tables)

        def begin(check: str) -> list[Any]:
            return self._start(self.main, self.setup.statements, *early, *self._path, *late, _SAVE, check)

        while True:
            try:
                if not any(each.changed for each in changes.tables_read(begin, self.reads)):
                    return True
            except Locked:
                pass
            except QueryFailed:
                return False  # a table has gone since, or a view no longer works
            if time.monotonic() > deadline:
                return False

    @property
    def reads(self) -> str:
        """SQL for the tables that a transaction may have read."""
        return changes.LOCKED if self.setup.sees_locks else changes.EVERY_TABLE
