"""The interface that every adapter implements: a `Source` connects, and a `Session` reads."""

from __future__ import annotations

import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from copy import copy
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from studio.errors import ConnectionFailed, PasswordNeeded, QueryFailed, StudioError
from studio.job import Job
from studio.sources.catalog import Constraints, TableEntry, TableInfo

if TYPE_CHECKING:
    from sqlglot import exp

    from studio.contract import Contract
    from studio.sources.sql.dialect import Dialect

Row = tuple[Any, ...]
DEFAULT_TIMEOUT = 600.0
LOCK_TIMEOUT = 10.0
Task = TypeVar("Task")
T = TypeVar("T")
_INTERRUPT_EVERY = 0.1
_FEWEST_ATTEMPTS = 3


class TimedOut(QueryFailed):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"Stopped after {seconds:g} s. Allow more with --timeout.", own_fault=False)


class Locked(QueryFailed):
    def __init__(self) -> None:
        super().__init__("Another session holds a lock on the table. Try again when it ends.", own_fault=False)


class TableChanged(QueryFailed):
    """The statement's rows, if any, are not those of the snapshot."""

    def __init__(self, table: str = "A table") -> None:
        super().__init__(
            f"{table} kept being reloaded or altered while it was read. Try again when that ends.", own_fault=False
        )


class _Restart(Exception):
    """No StudioError, so that nothing takes it for one rule's failure."""


class HiddenRows(NamedTuple):
    """Row-level security applied to a statement."""

    tables: tuple[str, ...]
    none_show: bool  # in those tables

    def __str__(self) -> str:
        names = ", ".join(self.tables)
        if self.none_show:
            return f"Row-level security shows this role no rows of {names}. Use a role that may see them."
        return f"Row-level security applies to {names}, so only the rows that this role may see were checked."


@dataclass(frozen=True)
class Settings:
    """What the user asked of a session. None leaves the choice to the database, and then to us."""

    schema: str | None = None
    timeout: float | None = None
    timezone: str | None = None

    def refuse_timezone(self, engine: str) -> None:
        """For an engine whose sessions have no zone to set."""
        if self.timezone not in (None, "UTC"):
            raise StudioError(f"{engine} has no time zone for a session. Leave out --timezone, and convert in the SQL.")

    @property
    def seconds(self) -> float:
        """How long a statement may take."""
        return self.timeout or DEFAULT_TIMEOUT


class Source(ABC):
    """How to reach a database. It holds no connection, transaction or lock: a session does, for one job."""

    dialect: Dialect
    label: str  # short, for the header
    address: str  # reopens it through `open_source`; never holds a password
    host: str | None = None
    user: str | None = None
    USER_VARIABLES: tuple[str, ...] = ()  # the environment's ways to name the user
    PASSWORD_VARIABLE: str  # completes "Set …"
    APPLICATION = "contract-studio"
    CONNECT_TIMEOUT = 10
    has_schemas: bool = True
    schema: str | None = None  # named by the address or the server entry
    reads_by_contract: bool = False  # a session types its columns as one contract says, so it serves no other
    billed: bool = False  # queries cost money, so none runs unasked

    @contextmanager
    def session(
        self,
        job: Job | None = None,
        *,
        schema: str | None = None,
        timeout: float | None = None,
        timezone: str | None = None,
    ) -> Iterator[Session]:
        """Read-only work on one snapshot, with bare table names resolving in `schema`."""
        job = job or Job()
        try:
            session = self.connect(job, Settings(schema or self.schema, timeout, timezone))
        except QueryFailed as failure:
            job.check()
            raise ConnectionFailed(str(failure)) from None
        with closing(session):
            yield session

    @abstractmethod
    def connect(self, job: Job, settings: Settings) -> Session:
        """Opens a session that can only read. Raises ConnectionFailed, in words that hold no password."""

    @abstractmethod
    def server_entry(self, schema: str, folder: Path) -> dict[str, Any] | None:
        """A valid `servers` item with no secret, for a contract in `folder`."""

    def in_schema(self, schema: str | None) -> Source:
        other = copy(self)
        other.schema = schema
        return other

    def with_login(self, user: str | None, password: str) -> Source:
        raise StudioError(f"{self.label} takes no password.")

    def no_answer(self) -> ConnectionFailed:
        return ConnectionFailed(f"No server answers at {self.address}. Check that it runs, and the host and port.")

    def login_refused(self, had_password: bool) -> ConnectionFailed:
        if had_password:
            return PasswordNeeded(f"{self.address} refused the password. Check the user name and the password.")
        return PasswordNeeded(f"{self.address} needs a password. Set {self.PASSWORD_VARIABLE}.")


class Session(ABC):
    dialect: Dialect
    schema: str
    timezone = "UTC"  # in which SQL rules and `--where` read times
    parallelism = 1  # how many statements are worth running side by side
    outage: QueryFailed | None = None  # the first lock, timeout or lost connection that failed a statement
    lost: QueryFailed | None = None  # why it can read no more: a new connection would see another state
    INFINITY_AS_TEXT: str | None = None  # of a date or timestamp `_a`, where the driver would give a finite one
    lock_limit = LOCK_TIMEOUT
    in_one_state = False  # within `consistently`
    may_restart = False

    def __init__(self, job: Job) -> None:
        self.job = job
        self.hidden_rows: dict[str, HiddenRows] = {}  # by the statement that they were hidden from

    def consistently(self, work: Callable[[], T]) -> T:
        """Do work that reads one committed state. It starts again if a table is reloaded or altered under it."""
        (result,) = self.consistent_steps(lambda: [work()])
        return result

    def consistent_steps(self, work: Callable[[], Iterable[T]]) -> Iterator[T]:
        """As `consistently`, for work that reports as it goes. After a new start, each step comes again."""
        if self.in_one_state:
            yield from work()
            return
        self.end_snapshot()
        self.in_one_state, deadline = True, None
        try:
            for attempt in count(1):
                # On the last attempt, a change is an error of the rules that meet it.
                self.may_restart = attempt < _FEWEST_ATTEMPTS or time.monotonic() < (deadline or 0)
                self.hidden_rows, self.outage = {}, None
                try:
                    yield from work()
                    return
                except _Restart:
                    deadline = deadline or time.monotonic() + self.lock_limit
                    self.end_snapshot(to_retry=True)
        finally:
            self.in_one_state = self.may_restart = False
            self.end_snapshot()

    def end_snapshot(self, to_retry: bool = False) -> None:  # noqa: B027
        """Free the tables. The next statement sees a new state."""

    def rows(self, query: exp.Expr | str, limit: int | None = None) -> list[Row]:
        """Safe to call from several threads. Raises QueryFailed, after which the session still works."""
        sql = query if isinstance(query, str) else self.dialect.render(query)
        return self.guarded(lambda: self.execute(sql, limit))

    def guarded(self, statement: Callable[[], T]) -> T:
        """Run a statement so that the job can cancel it, and a changed table can restart the work."""
        finished = threading.Event()
        try:
            with self.job.stopped_by(lambda: self._interrupt_until(finished.wait)):
                return statement()
        except QueryFailed as failure:
            self.job.check()
            if isinstance(failure, TableChanged) and self.may_restart:
                raise _Restart from None
            if not failure.own_fault:
                self.outage = self.outage or failure
            raise
        finally:
            finished.set()

    def side_by_side(
        self, queries: Sequence[exp.Expr | str], limit: int | None = None
    ) -> Iterator[tuple[int, list[Row] | QueryFailed]]:
        """Each query's index with its rows or its failure, as they finish."""
        return self.drain(deque(range(len(queries))), lambda index: queries[index], lambda _: limit)

    def drain(
        self,
        queue: deque[Task],
        query_of: Callable[[Task], exp.Expr | str],
        limit_of: Callable[[Task], int | None] = lambda _: None,
    ) -> Iterator[tuple[Task, list[Row] | QueryFailed]]:
        """Each task with its rows or its failure, as they finish. The caller may change the queue in between."""
        finished: SimpleQueue[Future[list[Row]]] = SimpleQueue()
        running: dict[Future[list[Row]], Task] = {}
        with ThreadPoolExecutor(self.parallelism) as pool:
            try:
                while queue or running:
                    while queue and len(running) < self.parallelism:
                        task = queue.popleft()
                        future = pool.submit(self.rows, query_of(task), limit_of(task))
                        running[future] = task
                        future.add_done_callback(finished.put)
                    failure = (future := finished.get()).exception()
                    yield running.pop(future), failure if isinstance(failure, QueryFailed) else future.result()
            finally:
                # Ctrl-C lands here, in the waiting thread: leave nothing running on the server.
                while wait(running, 0).not_done:
                    self.interrupt()
                    wait(running, _INTERRUPT_EVERY)

    def _interrupt_until(self, ended: Callable[[float], bool]) -> None:
        """A server ignores a request to stop that arrives before its statement, so the request is repeated."""

        def insist() -> None:
            self.interrupt()
            while not ended(_INTERRUPT_EVERY):
                self.interrupt()

        if not ended(0):
            threading.Thread(target=insist, daemon=True).start()

    def expect(self, contract: Contract) -> None:  # noqa: B027
        """Called before `describe`, for a source that reads text by the contract's types."""

    def refusals(self, statements: Sequence[str]) -> Mapping[str, str]:
        """Those that may not run, with the reason, by the engine's own reading. They hold SQL from a contract."""
        return {}

    def distinct_estimates(self, entry: TableEntry) -> Mapping[str, float]:
        """For planning: about how many different values each column holds, where the engine keeps that."""
        return {}

    @abstractmethod
    def execute(self, sql: str, limit: int | None) -> list[Row]:
        """Runs one statement within the timeout, and returns at most `limit` rows. Raises QueryFailed."""

    def interrupt(self) -> None:  # noqa: B027
        """Stop whatever is running, from any thread, without waiting."""

    def close(self) -> None:  # noqa: B027
        """Releases every connection and lock."""

    @abstractmethod
    def tables(self) -> list[TableEntry]:
        """Tables and views of every schema that users work in."""

    @abstractmethod
    def describe(self, schema: str, names: Sequence[str]) -> Mapping[str, TableInfo]:
        """Columns of the named tables, in bulk, by actual name. Names that differ only in case are included."""

    @abstractmethod
    def constraints(self, schema: str, names: Sequence[str]) -> Mapping[str, Constraints]:
        """Declared keys and checks, in bulk. The names are exact."""
