"""What every engine provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any

from studio.errors import Cancelled, QueryFailed, StudioError
from studio.sources.catalog import Constraints, TableEntry, TableInfo
from studio.sources.job import Job

if TYPE_CHECKING:
    from sqlglot import exp

    from studio.sources.dialect import Dialect

Row = tuple[Any, ...]
DEFAULT_TIMEOUT = 600.0
LOCK_TIMEOUT = 10.0


class Source(ABC):
    """How to reach a database. It holds no connection, transaction or lock: a session does, for one job."""

    dialect: Dialect
    label: str  # short, for the header
    address: str  # reopens it through `open_source`; never holds a password
    host: str | None = None
    schema: str | None = None  # named by the address or the server entry
    billed: bool = False  # queries cost money, so none runs unasked

    @contextmanager
    def session(
        self, job: Job | None = None, *, schema: str | None = None, timeout: float | None = None
    ) -> Iterator[Session]:
        """Read-only work on one snapshot, with bare table names resolving in `schema`."""
        with closing(self.connect(job or Job(), schema or self.schema, timeout or DEFAULT_TIMEOUT)) as session:
            yield session

    @abstractmethod
    def connect(self, job: Job, schema: str | None, timeout: float) -> Session: ...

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
    parallelism = 1  # how many statements are worth running side by side

    def __init__(self, job: Job) -> None:
        self.job = job

    def rows(self, query: exp.Expr | str, limit: int | None = None) -> list[Row]:
        """Safe to call from several threads. Raises QueryFailed, after which the session still works."""
        try:
            with self.job.stopped_by(self.interrupt):
                return self.execute(query if isinstance(query, str) else self.dialect.render(query), limit)
        except QueryFailed:
            if self.job.cancelled:
                raise Cancelled from None
            raise

    def side_by_side(
        self, queries: Sequence[exp.Expr | str], limit: int | None = None
    ) -> Iterator[tuple[int, list[Row] | QueryFailed]]:
        """Each query's index with its rows or its failure, as they finish."""

        def attempt(index: int) -> tuple[int, list[Row] | QueryFailed]:
            try:
                return index, self.rows(queries[index], limit)
            except QueryFailed as failure:
                return index, failure

        with ThreadPoolExecutor(self.parallelism) as pool:
            futures = [pool.submit(attempt, index) for index in range(len(queries))]
            try:
                yield from (future.result() for future in as_completed(futures))
            finally:
                # Ctrl-C lands here, in the waiting thread: leave nothing running on the server.
                pool.shutdown(wait=False, cancel_futures=True)
                if any(future.running() for future in futures):
                    self.interrupt()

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
