"""One job's statements on PostgreSQL."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from studio.errors import QueryFailed
from studio.job import Job
from studio.sources.adapters.postgres import catalog, changes, guard
from studio.sources.adapters.postgres.connection import Link
from studio.sources.adapters.postgres.constraints import read_constraints, reflect_constraints
from studio.sources.adapters.postgres.dialect import DIALECT
from studio.sources.adapters.postgres.pool import RESET, Connections
from studio.sources.adapters.postgres.row_security import hidden_rows
from studio.sources.catalog import Constraints, TableEntry, TableInfo
from studio.sources.source import Locked, Row, Session, Settings, TableChanged

T = TypeVar("T")
# Starts a statement that reads none of the user's tables. A contract's SQL can hold no comment.
_CATALOG = "/* catalog */ "
# Beside those that were seen to change. Every session of the server draws its locks from one small table.
_MOST_HELD = 100


class PostgresSession(Session):
    """Each statement is checked afterwards for tables that changed under it, so none need stay locked.

    Only after such a change are tables locked, before the snapshot and until the contract is done.
    """

    dialect = DIALECT
    parallelism = 2

    def __init__(self, connect: Callable[[], Any], job: Job, settings: Settings) -> None:
        super().__init__(job)
        self._connections = Connections(connect, job, settings)
        setup = self._connections.setup
        self.schema, self.timezone, self.lock_limit = setup.schema, setup.timezone, setup.lock_limit
        self._described: dict[changes.Name, None] = {}
        self._changed: set[changes.Name] = set()
        self._waited_in_vain = False

    def execute(self, sql: str, limit: int | None) -> list[Row]:
        # The driver would send the text before a NUL as if it were all.
        if "\0" in sql:
            raise QueryFailed("PostgreSQL cannot take the character NUL.")
        return self._patiently(lambda link: self._read(link, sql, limit))

    def _patiently(self, work: Callable[[Link], T]) -> T:
        """Tries again while a lock stands in the way, up to the lock limit."""
        connections, deadline = self._connections, None
        while True:
            try:
                with connections.borrowed() as link:
                    try:
                        return work(link)
                    except QueryFailed as failure:
                        if failure.own_fault and self._described:
                            # A column or a table may be missing only since it was described.
                            self._check(changes.tables_read(partial(_afresh, link), changes.named(self._described)))
                        raise
            except Locked:
                if connections.holding and self.may_restart:
                    # The other session may be waiting for what we hold.
                    raise TableChanged from None
                if deadline is None:
                    # Or it may be waiting for our other statement, so the clock starts when that is done.
                    connections.go_alone()
                    deadline = time.monotonic() + self.lock_limit - connections.setup.lock_turn
                if self._waited_in_vain or connections.holding or time.monotonic() >= deadline:
                    self._waited_in_vain = True
                    raise
            finally:
                self.lost = self.lost or connections.main.lost

    def _read(self, link: Link, sql: str, limit: int | None) -> list[Row]:
        rows = _afresh(link, sql, limit)
        if not sql.startswith(_CATALOG):
            just_read = partial(changes.tables_read, link.send, self._connections.reads)
            self._check(read := just_read())
            exact = self._connections.setup.sees_locks and not self._connections.holding
            if hidden := hidden_rows(partial(_afresh, link), sql, read, just_read if exact else None):
                self.hidden_rows[sql] = hidden
        return rows

    def _check(self, read: Sequence[changes.Read]) -> None:
        if changed := {each.name for each in read if each.changed}:
            self._changed |= changed
            raise TableChanged(min(changed)[1])

    def end_snapshot(self, to_retry: bool = False) -> None:
        self._changed = self._changed if to_retry else set()
        self._connections.end_snapshot({*self._changed, *islice(self._described, _MOST_HELD)} if to_retry else ())
        self._described, self._waited_in_vain = {}, False

    def interrupt(self) -> None:
        self._connections.watchdog.interrupt()

    def close(self) -> None:
        self._connections.close()

    def tables(self) -> list[TableEntry]:
        return catalog.list_tables(self._ask)

    def describe(self, schema: str, names: Sequence[str]) -> dict[str, TableInfo]:
        found = catalog.describe_tables(self._ask, schema, names)
        self._described |= dict.fromkeys((table.entry.schema, table.name) for table in found.values())
        # The server has no answer on privileges for a table that has been dropped since the snapshot.
        if any(not column.readable for table in found.values() for column in table.columns):
            self.guarded(lambda: self._check(changes.tables_read(self._ask, changes.named(self._described))))
        return found

    def constraints(self, schema: str, names: Sequence[str]) -> dict[str, Constraints]:
        def reflect(declaring: list[str]) -> dict[str, Constraints]:
            read = partial(reflect_constraints, schema=schema, names=declaring)
            return self.guarded(lambda: self._patiently(lambda link: link.call(lambda: read(link.connection))))

        return read_constraints(self._ask, reflect, schema, names)

    def distinct_estimates(self, entry: TableEntry) -> dict[str, float]:
        return catalog.distinct_estimates(self._ask, entry)

    def refusals(self, statements: Sequence[str]) -> dict[str, str]:
        return guard.refusals(self._ask, statements)

    def _ask(self, sql: str) -> list[Row]:
        if not self._connections.setup.sees_locks:
            sql = sql.replace(catalog.BEING_REWRITTEN, "SELECT 0::oid")
        return self.rows(_CATALOG + sql)


def _afresh(link: Link, sql: str, limit: int | None = None) -> list[Row]:
    return link.send(f"{RESET}; {sql}", limit)
