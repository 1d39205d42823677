"""The connections of one job, each in a read-only transaction on the same snapshot."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg2

from studio.errors import ConnectionFailed, QueryFailed
from studio.sources.engines.postgres.catalog import schema_named, text
from studio.sources.source import LOCK_TIMEOUT

LOST = "The connection to the database was lost. Run again to reconnect."
_LONGEST_SETTING = 2**31 - 1
_SETTINGS = {
    "TIME ZONE": "'UTC'",
    "DateStyle": "TO 'ISO'",
    "standard_conforming_strings": "TO on",
    "extra_float_digits": "TO 1",
    # Compiling costs more than it saves on one scan, and hashing beats sorting on disk.
    "jit": "TO off",
    "work_mem": "TO '64MB'",
}
# The server then ends a statement whose client has died. On Windows it cannot, and refuses the setting.
_WATCH_CLIENT = """SELECT set_config('client_connection_check_interval', '1s', true)
    WHERE version() !~* 'visual c|mingw|windows'"""


def time_limits(timeout: float) -> Iterator[str]:
    # One connection may sit idle for as long as the other's statement runs.
    limits = {
        "statement": timeout,
        "lock": min(timeout / 2, LOCK_TIMEOUT),
        "idle_in_transaction_session": timeout + 600,
    }
    for name, seconds in limits.items():
        yield f"SET LOCAL {name}_timeout = {int(min(max(seconds * 1000, 1), _LONGEST_SETTING))}"


class Connections:
    def __init__(self, connect: Callable[[], Any], schema: str | None, timeout: float, most: int) -> None:
        self._connect, self._named_schema, self._timeout, self._most = connect, schema, timeout, most
        self._changed = threading.Condition()
        self._snapshots: dict[Any, str] = {}  # of each open connection
        self._opening = 0
        self.schema = schema or "public"
        self._idle = [self._begin()]

    @contextmanager
    def borrowed(self) -> Iterator[Any]:
        connection = self._take()
        try:
            yield connection
        finally:
            with self._changed:
                if connection.closed:
                    self._snapshots.pop(connection, None)
                else:
                    self._idle.append(connection)
                self._changed.notify_all()

    def cancel(self) -> None:
        for connection in self._busy():
            with suppress(psycopg2.Error):
                connection.cancel()

    def close(self) -> None:
        self.cancel()
        with self._changed:
            self._most = 0
            while self._idle:
                self._snapshots.pop(connection := self._idle.pop())
                connection.close()

    def _busy(self) -> list[Any]:
        with self._changed:
            return [connection for connection in self._snapshots if connection not in self._idle]

    def _take(self) -> Any:
        while True:
            with self._changed:
                while not self._idle and len(self._snapshots) + self._opening >= self._most:
                    if not self._snapshots and not self._opening:
                        raise QueryFailed(LOST, own_fault=False)
                    self._changed.wait()
                if self._idle:
                    return self._idle.pop()
                self._opening += 1
            try:
                return self._begin()
            except ConnectionFailed:
                # Make do with what is open, as under a role's connection limit.
                with self._changed:
                    self._most -= 1
            finally:
                with self._changed:
                    self._opening -= 1
                    self._changed.notify_all()

    def _begin(self) -> Any:
        connection = self._connect()
        connection.autocommit = True
        with self._changed:
            shared = next(iter(self._snapshots.values()), None)
        try:
            with connection.cursor() as cursor:
                cursor.execute("; ".join(self._setup(shared, connection.server_version)))
                current, snapshot = cursor.fetchone()
        except psycopg2.Error as error:
            connection.close()
            raise ConnectionFailed(f"Cannot start reading: {error.diag.message_primary or LOST}") from None
        with self._changed:
            self.schema = current or self.schema
            self._snapshots[connection] = snapshot
        return connection

    def _setup(self, snapshot: str | None, version: int) -> Iterator[str]:
        """All in one round trip, which gives only the last statement's rows."""
        yield "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        if snapshot:
            yield f"SET TRANSACTION SNAPSHOT {text(snapshot)}"
        yield from time_limits(self._timeout)
        yield from (f"SET LOCAL {name} {value}" for name, value in _SETTINGS.items())
        if version >= 140000:
            yield _WATCH_CLIENT
        schema = schema_named(self._named_schema) if self._named_schema else "current_schema()"
        if self._named_schema:
            # The rest of the path stays, for the functions and types of extensions.
            path = f"concat_ws(', ', quote_ident({schema}), NULLIF(current_setting('search_path'), ''))"
            yield f"SELECT set_config('search_path', {path}, true)"
        yield "SELECT set_config('studio.snapshot', pg_export_snapshot(), true)"
        yield "SAVEPOINT sound"
        yield f"SELECT {schema}, current_setting('studio.snapshot')"
