"""What the engines behind a DB-API driver share: a few connections, a timeout, cancelling, and plain failures."""

from __future__ import annotations

import threading
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any

from sqlglot import exp, tokenize

from studio.errors import ConnectionFailed, PasswordNeeded, QueryFailed
from studio.sources.address import Address
from studio.sources.job import Job
from studio.sources.source import Row, Session, Settings, Source, TimedOut

APPLICATION = "contract-studio"
CONNECT_TIMEOUT = 10
# The schema of a session whose address names none, on an engine that has no default.
NO_SCHEMA = "(none)"
_RETRY_STOP = 0.25
_LONGEST_MESSAGE = 500


class ServerSource(Source):
    PASSWORD_VARIABLE: str

    def __init__(self, place: Address) -> None:
        self.place = place
        self.address = str(place)
        self.host, self.user = place.host or None, place.user or None
        self.label = place.database or place.host or place.scheme
        self.schema = place.schema or None

    def with_login(self, user: str | None, password: str) -> Source:
        return type(self)(replace(self.place, user=user or self.place.user, password=password)).in_schema(self.schema)

    def no_answer(self) -> ConnectionFailed:
        return ConnectionFailed(f"No server answers at {self.address}. Check that it runs, and the host and port.")

    def login_refused(self, had_password: bool) -> ConnectionFailed:
        if had_password:
            return PasswordNeeded(f"{self.address} refused the password. Check the user name and the password.")
        return PasswordNeeded(f"{self.address} needs a password. Set {self.PASSWORD_VARIABLE}.")

    def cannot_connect(self, reason: object) -> ConnectionFailed:
        return ConnectionFailed(
            f"Cannot connect to {self.address}: {sentence(self.place.without_secrets(str(reason)))}"
        )


class PooledSession(Session):
    """An engine says how to open a connection, how to stop its statement, and what its errors mean."""

    errors: tuple[type[Exception], ...]  # all that the driver raises
    grace = 0.0  # seconds left for the server's own timeout to act first

    def __init__(self, job: Job, settings: Settings) -> None:
        super().__init__(job)
        self.settings, self.timeout = settings, settings.seconds
        self._turns = threading.Semaphore(self.parallelism)
        self._alarms: set[threading.Event] = set()
        self._idle: list[Any] = [self.open()]

    @abstractmethod
    def open(self) -> Any:
        """A connection that only reads. Raises ConnectionFailed."""

    @abstractmethod
    def stop(self, connection: Any) -> None:
        """Stop the connection's statement on the server. Called from another thread."""

    @abstractmethod
    def failure(self, error: Any, sql: str) -> QueryFailed: ...

    def run(self, connection: Any, sql: str, limit: int | None) -> list[Row]:
        with closing(connection.cursor()) as cursor:
            return fetch(cursor, sql, limit)

    def release(self, connection: Any) -> None:
        connection.close()

    def execute(self, sql: str, limit: int | None) -> list[Row]:
        with self._connection() as connection, self._watched(connection) as overdue:
            try:
                self.job.check()
                rows = self.run(connection, sql, limit)
            except self.errors as error:
                raise TimedOut(self.timeout) if overdue.is_set() else self.failure(error, sql) from None
            # Some drivers end a stopped statement quietly, with part of its rows.
            self.job.check()
            if overdue.is_set():
                raise TimedOut(self.timeout)
            return rows

    def interrupt(self) -> None:
        for alarm in list(self._alarms):
            alarm.set()

    def close(self) -> None:
        self.interrupt()
        while self._idle:
            with suppress(*self.errors):
                self.release(self._idle.pop())

    def stored_functions(self) -> set[str]:
        """Those that a name without a schema can reach."""
        return set()

    def refusals(self, statements: Sequence[str]) -> dict[str, str]:
        """A function that someone has stored in the database may do anything, and looks like a built-in one."""
        stored = {name.lower() for name in self.stored_functions()}
        return {
            sql: f"The SQL may not call `{token.text.lower()}`, a stored function, which may reach beyond the data."
            for sql in (statements if stored else ())
            for token, after in pairwise(tokenize(sql, self.dialect.sqlglot_name))
            if after.text == "(" and token.text.lower() in stored
        }

    def listed(self, texts: Iterable[str]) -> str:
        """Literals for a catalog query, apart by commas."""
        return ", ".join(self.dialect.render(exp.Literal.string(text)) for text in texts) or "NULL"

    @contextmanager
    def _connection(self) -> Iterator[Any]:
        with self._turns:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._another()
            try:
                yield connection
            except ConnectionLost:
                with suppress(*self.errors):
                    self.release(connection)
                connection = None
                raise
            finally:
                if connection is not None:
                    self._idle.append(connection)

    def _another(self) -> Any:
        try:
            return self.open()
        except ConnectionFailed as error:
            raise QueryFailed(str(error), own_fault=False) from None

    @contextmanager
    def _watched(self, connection: Any) -> Iterator[threading.Event]:
        """Stopping takes a round trip, so a thread of its own does it, and `interrupt` never blocks the screen."""
        alarm, ended, overdue = threading.Event(), threading.Event(), threading.Event()

        def watch() -> None:
            if not alarm.wait(min(self.timeout + self.grace, threading.TIMEOUT_MAX)):
                overdue.set()
            # A stop that arrives before its statement does nothing, so it is repeated.
            while not ended.is_set():
                with suppress(ConnectionFailed, *self.errors):
                    self.stop(connection)
                ended.wait(_RETRY_STOP)

        watcher = threading.Thread(target=watch, daemon=True)
        self._alarms.add(alarm)
        watcher.start()
        try:
            yield overdue
        except KeyboardInterrupt:
            with suppress(ConnectionFailed, *self.errors):
                self.stop(connection)
            raise
        finally:
            ended.set()
            alarm.set()
            # Wait, so that a late stop cannot hit the next statement.
            watcher.join()
            self._alarms.discard(alarm)


class ConnectionLost(QueryFailed):
    def __init__(self) -> None:
        super().__init__("The connection to the database was lost. Run again to reconnect.", own_fault=False)


def refused(reason: object, *, permission: bool = False) -> QueryFailed:
    return QueryFailed(sentence(str(reason)[:_LONGEST_MESSAGE]) + (" Ask its owner for SELECT." if permission else ""))


def fetch(cursor: Any, sql: str, limit: int | None = None) -> list[Row]:
    cursor.execute(sql)
    return list(map(tuple, cursor.fetchall() if limit is None else cursor.fetchmany(limit)))


def sentence(message: str) -> str:
    text = " ".join(message.split()).rstrip(".")
    return f"{text[:1].upper()}{text[1:]}."
