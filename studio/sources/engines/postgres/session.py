"""One job's statements on PostgreSQL."""

import time
from collections.abc import Callable, Sequence
from typing import Any, cast

import psycopg2
from psycopg2.extensions import TRANSACTION_STATUS_INERROR

from studio.errors import QueryFailed
from studio.sources.catalog import Constraints, TableEntry, TableInfo
from studio.sources.engines.postgres import catalog, vetting
from studio.sources.engines.postgres.connections import LOST, Connections, time_limits
from studio.sources.engines.postgres.constraints import read_constraints
from studio.sources.engines.postgres.dialect import DIALECT
from studio.sources.job import Job
from studio.sources.source import Locked, Row, Session, Settings, TimedOut, without_values


class PostgresSession(Session):
    dialect = DIALECT
    parallelism = 2

    def __init__(self, connect: Callable[[], Any], job: Job, settings: Settings) -> None:
        super().__init__(job)
        self._connect, self._timeout = connect, settings.seconds
        self._connections = Connections(connect, settings.schema, settings.seconds, self.parallelism)
        self.schema = self._connections.schema

    def execute(self, sql: str, limit: int | None) -> list[Row]:
        # The driver would send the text before a NUL as if it were all.
        if "\0" in sql:
            raise QueryFailed("PostgreSQL cannot take the character NUL.")
        with self._connections.borrowed() as connection:
            self.job.check()
            failed_before = connection.info.transaction_status == TRANSACTION_STATUS_INERROR
            started = time.monotonic()
            try:
                with connection.cursor() as cursor:
                    cursor.execute(f"ROLLBACK TO sound; {sql}" if failed_before else sql)
                    return list(cursor.fetchall() if limit is None else cursor.fetchmany(limit))
            except psycopg2.Error as error:
                if connection.closed:
                    raise QueryFailed(LOST, own_fault=False) from None
                raise self._failure(error, sql, time.monotonic() - started) from None
            except ValueError:
                raise QueryFailed("The query or its result holds a value that cannot be converted.") from None

    def interrupt(self) -> None:
        self._connections.cancel()

    def close(self) -> None:
        self._connections.close()

    def tables(self) -> list[TableEntry]:
        return catalog.list_tables(self.rows)

    def describe(self, schema: str, names: Sequence[str]) -> dict[str, TableInfo]:
        return catalog.describe_tables(self.rows, schema, names)

    def constraints(self, schema: str, names: Sequence[str]) -> dict[str, Constraints]:
        return read_constraints(self.rows, lambda declaring: self._reflect(schema, declaring), schema, names)

    def distinct_estimates(self, entry: TableEntry) -> dict[str, float]:
        return catalog.distinct_estimates(self.rows, entry)

    def refusals(self, statements: Sequence[str]) -> dict[str, str]:
        return vetting.refusals(self.rows, statements)

    def _reflect(self, schema: str, names: Sequence[str]) -> dict[str, Constraints]:
        from sqlalchemy import NullPool, create_engine
        from sqlalchemy.exc import DBAPIError

        from studio.sources.reflection import reflect_constraints

        # SQLAlchemy ends the transaction of a connection that it is given, so it gets one of its own.
        engine = create_engine("postgresql+psycopg2://", creator=self._connect, poolclass=NullPool)
        started = time.monotonic()
        try:
            with engine.connect().execution_options(postgresql_readonly=True) as connection:
                connection.exec_driver_sql("; ".join(time_limits(self._timeout)))
                with self.job.stopped_by(connection.connection.cancel):
                    return reflect_constraints(connection, schema, names)
        except DBAPIError as error:
            self.job.check()
            raise self._failure(cast(psycopg2.Error, error.orig), "", time.monotonic() - started) from None

    def _failure(self, error: psycopg2.Error, sql: str, seconds: float) -> QueryFailed:
        code = error.pgcode or ""
        if code == "57014":
            stopped = QueryFailed("The statement was cancelled on the server.", own_fault=False)
            return TimedOut(self._timeout) if seconds >= self._timeout - 0.001 else stopped
        if code in ("55P03", "40P01"):
            return Locked()
        if code.startswith("57"):
            return QueryFailed(LOST, own_fault=False)
        message = error.diag.message_primary or str(error)
        message = without_values(message, sql) if code.startswith("22") else message[:500]
        advice = " Ask its owner for SELECT." if code == "42501" else ""
        return QueryFailed(f"{message[:1].upper()}{message[1:].rstrip('.')}.{advice}")
