"""What every engine provides."""

from __future__ import annotations

import re
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from copy import copy
from dataclasses import dataclass
from datetime import UTC, tzinfo
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from studio.errors import QueryFailed, StudioError
from studio.sources.catalog import Constraints, TableEntry, TableInfo
from studio.sources.job import Job

if TYPE_CHECKING:
    from sqlglot import exp

    from studio.contract import Contract
    from studio.sources.dialect import Dialect

Row = tuple[Any, ...]
DEFAULT_TIMEOUT = 600.0
LOCK_TIMEOUT = 10.0
Task = TypeVar("Task")
_INTERRUPT_EVERY = 0.1
_LONGEST_MESSAGE = 500


class TimedOut(QueryFailed):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"Stopped after {seconds:g} s. Allow more with --timeout.", own_fault=False)


class Locked(QueryFailed):
    def __init__(self) -> None:
        super().__init__("Another session holds a lock on the table. Try again when it ends.", own_fault=False)


def zone_named(name: str) -> tzinfo:
    try:
        return UTC if name == "UTC" else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise StudioError(f"`{name}` is not a time zone. Use a name such as Europe/Paris.") from None


def without_values(message: str, sql: str) -> str:
    """An engine's complaint about data, less the row values that it quotes. What the query itself says may stay."""
    quoted = re.compile(r"""(?<!\w)(["'])(.*)(?:\1|$)|(?<![\w(,.])-?[0-9][0-9.e+:-]*""", re.DOTALL)
    return quoted.sub(lambda found: found[0] if (found[2] or found[0]) in sql else "…", message)[:_LONGEST_MESSAGE]


@dataclass(frozen=True)
class Settings:
    """What the user asked of a session. None leaves the choice to the database, and then to us."""

    schema: str | None = None
    timeout: float | None = None
    timezone: str | None = None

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
        with closing(self.connect(job or Job(), Settings(schema or self.schema, timeout, timezone))) as session:
            yield session

    @abstractmethod
    def connect(self, job: Job, settings: Settings) -> Session: ...

    @abstractmethod
    def server_entry(self, schema: str, folder: Path) -> dict[str, Any] | None:
        """A valid `servers` item with no secret, for a contract in `folder`."""

    def in_schema(self, schema: str | None) -> Source:
        other = copy(self)
        other.schema = schema
        return other

    def with_login(self, user: str | None, password: str) -> Source:
        raise StudioError(f"{self.label} takes no password.")


class Session(ABC):
    dialect: Dialect
    schema: str
    timezone = "UTC"  # in which SQL rules and `--where` read times
    parallelism = 1  # how many statements are worth running side by side
    outage: QueryFailed | None = None  # the first lock, timeout or lost connection that failed a statement

    def __init__(self, job: Job) -> None:
        self.job = job

    def rows(self, query: exp.Expr | str, limit: int | None = None) -> list[Row]:
        """Safe to call from several threads. Raises QueryFailed, after which the session still works."""
        sql = query if isinstance(query, str) else self.dialect.render(query)
        finished = threading.Event()
        try:
            with self.job.stopped_by(lambda: self._interrupt_until(finished.wait)):
                return self.execute(sql, limit)
        except QueryFailed as failure:
            self.job.check()
            if not failure.own_fault:
                self.outage = self.outage or failure
            raise
        finally:
            finished.set()

    def side_by_side(
        self, queries: Sequence[exp.Expr | str], limit: int | None = None
    ) -> Iterator[tuple[int, list[Row] | QueryFailed]]:
        """Each query's index with its rows or its failure, as they finish."""
        return self.drain(deque(range(len(queries))), lambda index: queries[index], limit)

    def drain(
        self, queue: deque[Task], query_of: Callable[[Task], exp.Expr | str], limit: int | None = None
    ) -> Iterator[tuple[Task, list[Row] | QueryFailed]]:
        """Each task with its rows or its failure, as they finish. The caller may change the queue in between."""
        finished: SimpleQueue[Future[list[Row]]] = SimpleQueue()
        running: dict[Future[list[Row]], Task] = {}
        with ThreadPoolExecutor(self.parallelism) as pool:
            try:
                while queue or running:
                    while queue and len(running) < self.parallelism:
                        task = queue.popleft()
                        future = pool.submit(self.rows, query_of(task), limit)
                        running[future] = task
                        future.add_done_callback(finished.put)
                    failure = (future := finished.get()).exception()
                    yield running.pop(future), failure if isinstance(failure, QueryFailed) else future.result()
            finally:
                # Ctrl-C lands here, in the waiting thread: leave nothing running on the server.
                self._interrupt_until(lambda seconds: not wait(running, seconds).not_done)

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
    def execute(self, sql: str, limit: int | None) -> list[Row]: ...

    @abstractmethod
    def interrupt(self) -> None:
        """Stop whatever is running, from any thread."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def tables(self) -> list[TableEntry]:
        """Tables and views of every schema that users work in."""

    @abstractmethod
    def describe(self, schema: str, names: Sequence[str]) -> Mapping[str, TableInfo]:
        """Columns of the named tables, in bulk, by actual name. Names that differ only in case are included."""

    @abstractmethod
    def constraints(self, schema: str, names: Sequence[str]) -> Mapping[str, Constraints]:
        """Declared keys and checks, in bulk. The names are exact."""
