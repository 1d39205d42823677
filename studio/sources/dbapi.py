"""What the engines behind a DB-API driver share: a few connections, a timeout, cancelling, and plain failures."""

import threading
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

from sqlglot import exp, tokenize

from studio.errors import ConnectionFailed, QueryFailed, StudioError
from studio.job import Job
from studio.sources.address import Address
from studio.sources.source import Row, Session, Settings, Source, TableChanged
from studio.sources.watchdog import Unresponsive, Watchdog, briefly

# The schema of a session whose address names none, on an engine that has no default.
NO_SCHEMA = "(none)"
T = TypeVar("T")
_LONGEST_MESSAGE = 500


class ServerSource(Source):
    def __init__(self, place: Address) -> None:
        self.place = place
        self.address = str(place)
        self.host, self.user = place.host or None, place.user or None
        self.label = place.database or place.host or place.scheme
        self.schema = place.schema or None

    def with_login(self, user: str | None, password: str) -> Source:
        return type(self)(replace(self.place, user=user or self.place.user, password=password)).in_schema(self.schema)

    def cannot_connect(self, reason: object) -> ConnectionFailed:
        return ConnectionFailed(
            f"Cannot connect to {self.address}: {sentence(self.place.without_secrets(str(reason)))}"
        )


class PooledSession(Session):
    """An engine says how to open a connection, how to stop its statement, and what its errors mean."""

    errors: tuple[type[Exception], ...]  # all that the driver raises
    has_snapshot = False  # which goes with its connection
    grace = 0.0  # seconds left for the server's own timeout to act first

    def __init__(self, job: Job, settings: Settings) -> None:
        super().__init__(job)
        self.settings, self.timeout = settings, settings.seconds
        self._turns = threading.Semaphore(self.parallelism)
        self._changed: TableChanged | None = None
        self._has_read = False
        self._watchdog = Watchdog(job, self.timeout)
        self._idle: list[Any] = [self._open_in_time()]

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

    def sever(self, connection: Any) -> None:
        """Make the driver give up on a server that no longer answers, if there is a way."""

    def execute(self, sql: str, limit: int | None) -> list[Row]:
        self._has_read = True
        return self.on_connection(lambda connection: self.run(connection, sql, limit), sql)

    def on_connection(self, work: Callable[[Any], T], sql: str = "") -> T:
        """Call the driver, under the timeout."""
        with self._connection() as connection:
            try:
                answer = self._watchdog.call(
                    lambda: work(connection), self.timeout + self.grace, lambda: self.stop(connection)
                )
            except self.errors as error:
                raise self.failure(error, sql) from None
            # Some drivers end a stopped statement quietly, with part of its rows.
            self.job.check()
            return answer

    def roll_back(self, connection: Any) -> None:
        """End the transaction, on an engine that `has_snapshot`. The next statement begins another."""

    def end_snapshot(self, to_retry: bool = False) -> None:
        self._changed = None
        if self.has_snapshot and self._has_read:
            self._has_read = False
            try:
                self.on_connection(self.roll_back)
            except StudioError:
                self.lost = self.lost or ConnectionLost()

    def interrupt(self) -> None:
        self._watchdog.interrupt()

    def close(self) -> None:
        self.interrupt()
        while self._idle:
            briefly(partial(self.release, self._idle.pop()))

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
            if failure := self.lost or self._changed:
                raise failure
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._another()
            try:
                yield connection
            except Unresponsive as silence:
                with suppress(OSError):
                    self.sever(connection)
                self.lost, connection = silence, None
                raise
            except TableChanged as change:
                # The server may have ended the transaction, and the rest must not run in another.
                self._changed = change
                raise
            except ConnectionLost as loss:
                briefly(partial(self.release, connection))
                self.lost, connection = loss if self.has_snapshot else None, None
                raise
            finally:
                if connection is not None:
                    self._idle.append(connection)

    def _another(self) -> Any:
        try:
            return self._open_in_time()
        except ConnectionFailed as error:
            raise QueryFailed(str(error), own_fault=False) from None

    def watched(self, work: Callable[[], T]) -> T:
        """Call the driver for something other than a statement, which is left behind if it cannot be stopped."""
        return self.guarded(lambda: self._watched(work))

    def _watched(self, work: Callable[[], T]) -> T:
        try:
            return self._watchdog.call(work, self.timeout)
        except self.errors as error:
            raise self.failure(error, "") from None

    def _open_in_time(self) -> Any:
        return self._watchdog.call(self.open, 3 * Source.CONNECT_TIMEOUT)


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
