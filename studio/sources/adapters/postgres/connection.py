"""One connection: sending a statement under a deadline, and what its errors and values mean."""

import ctypes
import re
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import psycopg2
from psycopg2 import errorcodes, extensions

from studio.errors import QueryFailed
from studio.sources.dbapi import ConnectionLost, refused
from studio.sources.redaction import without_values
from studio.sources.source import Locked, Row, TimedOut
from studio.sources.watchdog import Unresponsive, Watchdog, briefly

T = TypeVar("T")
_GRACE = 1.0  # seconds left for the server's own timeout to act first
_BEYOND_PYTHON = re.compile(r"infinity|BC$|^[0-9]{5}|^24:")


class Denied(QueryFailed):
    """No privilege, or a policy would apply while `row_security` is off."""


class Link:
    def __init__(self, connection: Any, watchdog: Watchdog, timeout: float) -> None:
        self.connection, self._watchdog, self.timeout = connection, watchdog, timeout
        self.lost: QueryFailed | None = None
        connection.autocommit = True
        for caster in _time_casters():
            extensions.register_type(caster, connection)
        self._cancel = _Cancel(connection)

    @property
    def in_transaction(self) -> bool:
        return bool(self.connection.info.transaction_status != extensions.TRANSACTION_STATUS_IDLE)

    def send(self, sql: str, limit: int | None = None) -> list[Row]:
        """The rows of the last statement in the text."""

        def fetch() -> list[Row]:
            with self.connection.cursor() as cursor:
                cursor.execute(sql)
                if cursor.description is None:
                    return []
                return list(cursor.fetchall() if limit is None else cursor.fetchmany(limit))

        return self.call(fetch, sql)

    def call(self, work: Callable[[], T], sql: str = "") -> T:
        if self.lost:
            raise self.lost
        started = time.monotonic()
        try:
            return self._watchdog.call(work, self.timeout + _GRACE, self._cancel)
        except Unresponsive as silence:
            self.lost = silence
            # The driver's thread wakes up, and the server finds no client if it ever goes on.
            with suppress(OSError, psycopg2.Error), socket.socket(fileno=socket.dup(self.connection.fileno())) as line:
                line.shutdown(socket.SHUT_RDWR)
            raise
        except psycopg2.Error as error:
            failure = self._failure(error, sql, time.monotonic() - started)
            self.lost = failure if isinstance(failure, ConnectionLost) else None
            raise failure from None
        except (ValueError, OverflowError):
            raise QueryFailed("The query or its result holds a value that cannot be converted.") from None

    def close(self) -> None:
        def leave() -> None:
            try:
                # A pooler would discard a server connection that is left in a transaction.
                if not self.lost and self.in_transaction:
                    self.connection.cursor().execute("ROLLBACK")
            finally:
                self.connection.close()

        briefly(leave)

    def _failure(self, error: psycopg2.Error, sql: str, seconds: float) -> QueryFailed:
        code, message = error.pgcode or "", error.diag.message_primary or str(error)
        if self.connection.closed:
            return ConnectionLost()
        if error.diag.source_function in ("exec_stmt_raise", "exec_stmt_assert") or code.startswith("P0"):
            return QueryFailed("A function raised an error, whose text is left out since it may hold a row's value.")
        if code == "57014":
            stopped = QueryFailed("The statement was cancelled on the server.", own_fault=False)
            return TimedOut(self.timeout) if seconds >= self.timeout - 0.001 else stopped
        if code in ("55P03", "40P01"):
            return Locked()
        # Only an error that points into the query, or names what is denied, is known not to come from a row.
        points_into_query = error.diag.statement_position and not error.diag.context
        if not points_into_query and code != errorcodes.INSUFFICIENT_PRIVILEGE:
            message = without_values(message, sql)
        if code == errorcodes.INSUFFICIENT_PRIVILEGE:
            return Denied(str(refused(message, permission=True)))
        # A pooler's or a foreign server's connection, a standby's recovery, too many connections, or a broken disk.
        return QueryFailed(str(refused(message)), own_fault=not code.startswith(("08", "40", "533", "57", "58")))


@cache
def _time_casters() -> list[Any]:
    """Times that Python cannot hold, such as `infinity` and years BC, stay as the server writes them."""
    casters = []
    for name, arrays in {
        "PYDATE": (1182,),
        "PYTIME": (1183, 1270),
        "PYDATETIME": (1115,),
        "PYDATETIMETZ": (1185,),
    }.items():
        plain = getattr(extensions, name)

        def cast(value: Any, cursor: Any, plain: Any = plain) -> Any:
            return value if value is None or _BEYOND_PYTHON.search(value) else plain(value, cursor)

        single = extensions.new_type(plain.values, name, cast)
        casters += [single, extensions.new_array_type(arrays, f"{name}[]", single)]
    return casters


class _Cancel:
    """psycopg2's own `cancel` holds Python's global lock, so a silent server would freeze every thread."""

    def __init__(self, connection: Any) -> None:
        self._libpq, self._fallback = _libpq(), connection.cancel
        self._key = self._libpq and ctypes.c_void_p(self._libpq.PQgetCancel(ctypes.c_void_p(connection.pgconn_ptr)))

    def __call__(self) -> None:
        if self._libpq:
            reason = ctypes.create_string_buffer(256)
            self._libpq.PQcancel(self._key, reason, len(reason))
        else:
            self._fallback()

    def __del__(self) -> None:
        if self._libpq:
            self._libpq.PQfreeCancel(self._key)


@cache
def _libpq() -> Any:
    """None where the driver does not expose it, as on Windows."""
    try:
        library = ctypes.CDLL(psycopg2._psycopg.__file__)
        library.PQgetCancel.restype = ctypes.c_void_p
    except (OSError, AttributeError):
        return None
    return library
