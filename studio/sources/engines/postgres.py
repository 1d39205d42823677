"""PostgreSQL, through psycopg2. SQLAlchemy is loaded only to reflect constraints, since it doubles start-up time."""

from __future__ import annotations

import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from sqlglot import exp

from studio.contract.type_names import SqlType, parse_type
from studio.errors import ConnectionFailed, PasswordNeeded, QueryFailed
from studio.sources.catalog import ColumnInfo, Constraints, TableEntry, TableInfo
from studio.sources.dialect import Dialect
from studio.sources.engines import missing_driver
from studio.sources.job import Job
from studio.sources.patterns import translate
from studio.sources.source import LOCK_TIMEOUT, Row, Session, Source

_SECRETS = ("password", "sslpassword")
_KINDS = {"v": "view", "m": "materialized view"}
_TABLE_FIELDS = "n.nspname, c.relname, c.relkind, c.reltuples, obj_description(c.oid, 'pg_class')"
_TABLES = "pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace AND c.relkind IN ('r', 'p', 'v', 'm', 'f')"
_LISTING = f"""
    SELECT {_TABLE_FIELDS} FROM {_TABLES}
    WHERE NOT c.relispartition AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
    ORDER BY 1, 2"""
_COLUMNS = f"""
    WITH RECURSIVE base(domain, type, modifier, not_null) AS (
        SELECT oid, typbasetype, typtypmod, typnotnull FROM pg_type WHERE typtype = 'd'
        UNION ALL
        SELECT b.domain, t.typbasetype, t.typtypmod, b.not_null OR t.typnotnull
        FROM base b JOIN pg_type t ON t.oid = b.type AND t.typtype = 'd')
    SELECT {_TABLE_FIELDS}, a.attname, format_type(a.atttypid, a.atttypmod),
           format_type(t.oid, COALESCE(b.modifier, a.atttypmod)), t.typtype,
           NOT (a.attnotnull OR COALESCE(b.not_null, false)), col_description(c.oid, a.attnum),
           ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder),
           has_column_privilege(c.oid, a.attnum, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE')
    FROM {_TABLES}
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    LEFT JOIN base b ON b.domain = a.atttypid AND b.type NOT IN (SELECT domain FROM base)
    JOIN pg_type t ON t.oid = COALESCE(b.type, a.atttypid)
    WHERE n.nspname = %s AND lower(c.relname) IN (SELECT lower(unnest(%s::text[])))
    ORDER BY c.relname, a.attnum"""


class PostgresDialect(Dialect):
    name = sqlglot_name = "postgres"
    MATCHES = "_a ~ _b"
    REMAINDER = "CAST(_a AS DECIMAL) % _b"

    def translate_pattern(self, pattern: str) -> str:
        return translate(pattern, {r"\b": r"\y", r"\B": r"\Y", ".": r"[^\n\r]"})

    def is_nan(self, value: exp.Expr, type_: SqlType) -> exp.Expr | None:
        return self.fill(self.IS_NAN, value) if type_.name in ("real", "double", "numeric") else None


DIALECT = PostgresDialect()


def from_url(url: str) -> Source:
    driver = _driver()
    try:
        return Postgres(driver.extensions.parse_dsn("postgresql://" + url.partition("://")[2]))
    except driver.Error:
        # The driver's own message quotes the URL, password included.
        raise ConnectionFailed(
            "This is not a valid PostgreSQL URL. Write postgresql://user@host:5432/database."
        ) from None


def from_server(entry: dict[str, Any], folder: Path) -> Source:
    settings = {"host": entry.get("host"), "port": entry.get("port"), "dbname": entry.get("database")}
    return Postgres({key: str(value) for key, value in settings.items() if value}, entry.get("schema"))


class Postgres(Source):
    dialect = DIALECT

    def __init__(self, settings: dict[str, str], schema: str | None = None) -> None:
        self._settings = settings
        self.schema = schema
        self.host = settings.get("host")
        self.label = settings.get("dbname") or self.host or "postgres"
        rest = {key: value for key, value in settings.items() if key not in _SECRETS}
        user = quote(rest.pop("user"), safe="") + "@" if "user" in rest else ""
        host = rest.pop("host") if re.fullmatch(r"[\w.-]+", rest.get("host", "")) else ""
        port = ":" + rest.pop("port") if host and "port" in rest else ""
        database = quote(rest.pop("dbname", ""), safe="")
        self.address = f"postgresql://{user}{host}{port}/{database}?{urlencode(rest, quote_via=quote)}".rstrip("?")

    def connect(self, job: Job, schema: str | None, timeout: float) -> Session:
        return PostgresSession(self, job, schema, timeout)

    def with_login(self, user: str | None, password: str) -> Source:
        return Postgres({**self._settings, "password": password, **({"user": user} if user else {})}, self.schema)

    def server_entry(self, schema: str, folder: Path) -> dict[str, Any] | None:
        port, database = self._settings.get("port", "5432"), self._settings.get("dbname")
        if not self.host or self.host.startswith("/") or not port.isdigit() or not database:
            return None
        place = {"host": self.host, "port": int(port), "database": database, "schema": schema}
        return {"server": database, "type": "postgres", **place}

    def open_connection(self) -> Any:
        driver = _driver()
        defaults = {"connect_timeout": 10, "fallback_application_name": "contract-studio"}
        try:
            return driver.connect(**{**defaults, **self._settings, "client_encoding": "UTF8"})
        except driver.Error as error:
            raise self._refusal(str(error)) from None

    def _refusal(self, message: str) -> ConnectionFailed:
        if "no password supplied" in message:
            return PasswordNeeded(f"{self.address} needs a password. Set PGPASSWORD or use ~/.pgpass.")
        if "password authentication failed" in message:
            return PasswordNeeded(f"{self.address} refused the password. Check the user name and the password.")
        if "@" in (self.host or "") + self._settings.get("dbname", "") + self._settings.get("port", ""):
            # Part of a password has been read as the host, so the address may not be shown.
            return ConnectionFailed("This URL has `@` or `/` in its password. Write them as %40 and %2F.")
        if "Connection refused" in message or "timeout expired" in message or "No such file" in message:
            return ConnectionFailed(f"No server answers at {self.address}. Check that it runs, and the host and port.")
        reason = re.split(r"FATAL: +|failed: +", message.strip().splitlines()[0])[-1]
        return ConnectionFailed(f"Cannot connect to {self.address}: {reason}. Check the URL.")


class PostgresSession(Session):
    dialect = DIALECT
    parallelism = 2

    def __init__(self, source: Postgres, job: Job, schema: str | None, timeout: float) -> None:
        super().__init__(job)
        self._source, self._timeout = source, timeout
        self._lock = threading.Lock()
        self._idle: list[Any] = []
        self._busy: set[Any] = set()
        self._snapshot: str | None = None
        self._named_schema = schema
        self._idle.append(self._begin())

    def execute(self, sql: str, limit: int | None, parameters: Sequence[Any] | None = None) -> list[Row]:
        with self._connection() as connection, connection.cursor() as cursor:
            cursor.execute(sql, parameters)
            return list(cursor.fetchall() if limit is None else cursor.fetchmany(limit))

    def interrupt(self) -> None:
        for connection in list(self._busy):
            with suppress(_driver().Error):
                connection.cancel()

    def close(self) -> None:
        self.interrupt()
        for connection in self._idle:
            connection.close()

    def tables(self) -> list[TableEntry]:
        return [_entry(*row) for row in self.rows(_LISTING)]

    def describe(self, schema: str, names: Sequence[str]) -> dict[str, TableInfo]:
        columns: dict[TableEntry, list[ColumnInfo]] = defaultdict(list)
        for row in self.execute(_COLUMNS, None, (schema, list(names))):
            name, declared, base, category, nullable, comment, labels, readable = row[5:]
            type_ = {"e": SqlType("enum"), "c": SqlType("struct")}.get(category) or parse_type(base, "postgres")
            columns[_entry(*row[:5])].append(
                ColumnInfo(name, declared, type_, nullable, comment, tuple(labels), readable)
            )
        return {entry.name: TableInfo(entry, tuple(found)) for entry, found in columns.items()}

    def constraints(self, schema: str, names: Sequence[str]) -> dict[str, Constraints]:
        from sqlalchemy import NullPool, create_engine
        from sqlalchemy.exc import DBAPIError

        from studio.sources.reflection import reflect_constraints

        # SQLAlchemy ends the transaction of a connection that it is given, so it gets one of its own.
        engine = create_engine("postgresql+psycopg2://", creator=self._source.open_connection, poolclass=NullPool)
        try:
            with engine.connect().execution_options(postgresql_readonly=True) as connection:
                connection.exec_driver_sql(self._limits())
                with self.job.stopped_by(connection.connection.cancel):
                    return reflect_constraints(connection, schema, names)
        except DBAPIError as error:
            self.job.check()
            raise self._failure(error.orig) from None

    def _limits(self) -> str:
        statement, lock = (max(int(s * 1000), 1) for s in (self._timeout, min(self._timeout, LOCK_TIMEOUT)))
        return f"SET LOCAL statement_timeout = {statement}; SET LOCAL lock_timeout = {lock}"

    def _begin(self) -> Any:
        connection = self._source.open_connection()
        connection.autocommit = True
        setup = ["BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"]
        if self._snapshot:
            setup.append(f"SET TRANSACTION SNAPSHOT '{self._snapshot}'")
        setup += [self._limits(), "SET LOCAL TIME ZONE 'UTC'", "SET LOCAL standard_conforming_strings = on"]
        # Compiling costs more than it saves on one scan, and hashing beats sorting on disk.
        setup += ["SET LOCAL jit = off", "SET LOCAL work_mem = '64MB'"]
        if self._named_schema:
            setup.append("SELECT set_config('search_path', quote_ident(%s) || ', public', true)")
        setup.append("SELECT current_schema(), pg_export_snapshot()")
        try:
            with connection.cursor() as cursor:
                cursor.execute("; ".join(setup), (self._named_schema,) if self._named_schema else None)
                current, snapshot = cursor.fetchone()
                cursor.execute("SAVEPOINT sound")
        except _driver().Error as error:
            connection.close()
            raise ConnectionFailed(str(self._failure(error))) from None
        self.schema = self._named_schema or current or "public"
        self._snapshot = self._snapshot or snapshot
        return connection

    @contextmanager
    def _connection(self) -> Iterator[Any]:
        with self._lock:
            connection = self._idle.pop() if self._idle else None
        try:
            connection = connection or self._begin()
        except ConnectionFailed as error:
            raise QueryFailed(str(error), own_fault=False) from None
        self._busy.add(connection)
        try:
            self.job.check()
            yield connection
        except _driver().Error as error:
            with suppress(_driver().Error), connection.cursor() as cursor:
                cursor.execute("ROLLBACK TO sound")
            raise self._failure(error) from None
        finally:
            self._busy.discard(connection)
            if connection.closed:
                self._snapshot = None
            else:
                self._idle.append(connection)

    def _failure(self, error: Any) -> QueryFailed:
        code = error.pgcode or "08"
        if code == "57014":
            return QueryFailed(f"Stopped after {self._timeout:g} s. Allow more with --timeout.", own_fault=False)
        if code == "55P03":
            return QueryFailed("Another session holds a lock on the table. Try again when it ends.", own_fault=False)
        if code.startswith(("08", "57")):
            return QueryFailed("The connection to the database was lost. Run again to reconnect.", own_fault=False)
        message = error.diag.message_primary
        advice = " Ask its owner for SELECT." if code == "42501" else ""
        return QueryFailed(f"{message[:1].upper()}{message[1:]}.{advice}")


def _entry(schema: str, name: str, kind: str, rows: float, comment: str | None) -> TableEntry:
    return TableEntry(schema, name, _KINDS.get(kind, "table"), int(rows) if rows > 0 else None, comment)


def _driver() -> Any:
    try:
        import psycopg2
    except ImportError:
        raise missing_driver("psycopg2-binary") from None
    return psycopg2
