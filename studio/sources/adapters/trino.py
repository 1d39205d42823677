"""Trino, through its own client. All work is done in the cluster."""

import getpass
import math
import os
import re
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlglot import exp

from studio.contract.types.type_names import SqlType, parse_type
from studio.engines import engine_named
from studio.errors import ConnectionFailed, QueryFailed, StudioError
from studio.job import Job
from studio.sources.adapters import driver
from studio.sources.address import Address
from studio.sources.catalog import ColumnInfo, Constraints, TableEntry, TableInfo
from studio.sources.catalog_rows import gather_tables
from studio.sources.dbapi import ConnectionLost, PooledSession, ServerSource, fetch, refused, sentence
from studio.sources.redaction import without_values
from studio.sources.source import Row, Session, Settings, Source, TimedOut
from studio.sources.sql.dialect import Dialect, identifier
from studio.sources.sql.patterns import JAVA
from studio.sources.sql.shared_sql import JSON_KIND_BY_FIRST_CHARACTER, qualified_call

OPTIONS = ("http_scheme", "verify", "access_token")
_MEMBERS = "TRY_CAST(_a AS MAP(VARCHAR, JSON))"
_PRESENT = "FILTER(TRANSFORM(_a, _b -> _c), item -> item IS NOT NULL)"


class TrinoDialect(Dialect):
    engine = engine_named("trino")
    PATTERNS = replace(JAVA, name="Trino", script="{}")
    MATCHES = "REGEXP_LIKE(_a, _b)"
    TEXT = EXACT_TEXT = "CAST(_a AS VARCHAR)"
    # Types that do not cast to text, or not as other engines do.
    TEXTS = {
        "char": "RTRIM(CAST(_a AS VARCHAR), ' ')",
        "bytea": "TO_HEX(_a)",
        "json": "JSON_FORMAT(_a)",
        **dict.fromkeys(("array", "map", "struct"), "JSON_FORMAT(CAST(_a AS JSON))"),
        **dict.fromkeys(("real", "double"), "FORMAT('%s', _a)"),
    }
    COUNT_WHERE = "COUNT_IF(_a)"
    IS_NAN = "IS_NAN(_a)"
    IN_ZONE = "WITH_TIMEZONE(CAST(_a AS TIMESTAMP(6)), _b)"
    SECONDS_SINCE = "TO_UNIXTIME(CURRENT_TIMESTAMP) - TO_UNIXTIME(_a)"
    ISO_INSTANT = "CAST(_a AS TIMESTAMP(6) WITH TIME ZONE)"
    # sqlglot writes AT TIME ZONE as AT_TIMEZONE, which takes only timestamps.
    UTC_TIME = (
        "CAST(AT_TIMEZONE(CAST('2000-01-01 ' || CAST(_a AS VARCHAR) AS TIMESTAMP(6) WITH TIME ZONE), 'UTC') AS TIME(6))"
    )

    ITEM_COUNT = MAP_SIZE = "CARDINALITY(_a)"
    ANY_ITEM = "ANY_MATCH(_a, _b -> _c)"
    REPEATS = f"CARDINALITY(ARRAY_DISTINCT({_PRESENT})) < CARDINALITY({_PRESENT})"
    MAP_VALUE = "ELEMENT_AT(_a, _b)"
    MAP_KEYS = "MAP_KEYS(_a)"
    MAP_VALUES = "MAP_VALUES(_a)"
    TEXT_AS_JSON = "TRY(JSON_PARSE(_a))"
    JSON_MEMBER = f"ELEMENT_AT({_MEMBERS}, _b)"
    JSON_KIND = JSON_KIND_BY_FIRST_CHARACTER.format("JSON_FORMAT(_a)")
    JSON_TEXT = "COALESCE(JSON_EXTRACT_SCALAR(_a, '$'), NULLIF(JSON_FORMAT(_a), 'null'))"
    JSON_NUMBER = "TRY_CAST(_a AS DOUBLE)"
    JSON_ITEMS = "TRY_CAST(_a AS ARRAY(JSON))"
    JSON_KEY_COUNT = f"CARDINALITY({_MEMBERS})"
    JSON_KEYS = f"MAP_KEYS({_MEMBERS})"
    JSON_VALUES = f"MAP_VALUES({_MEMBERS})"

    FORBIDDEN_FUNCTIONS = "ai_.*"
    # A table function can send any statement to the database behind a catalog.
    TABLE_FUNCTIONS = frozenset({"unnest", "explode"})
    # The compiled code of one statement has a size limit.
    MOST_AGGREGATES = 200

    def table(self, entry: TableEntry) -> exp.Table:
        catalog, _, schema = entry.schema.rpartition(".")
        return exp.Table(
            this=identifier(entry.name), db=identifier(schema), catalog=identifier(catalog) if catalog else None
        )

    def literal(self, text: str, type_: SqlType) -> exp.Expr:
        # Without a precision, a cast rounds to milliseconds.
        kinds = {"date": "DATE", "timestamp": "TIMESTAMP(6)", "timestamptz": "TIMESTAMP(6) WITH TIME ZONE"}
        return self.fill(f"CAST(_a AS {kinds.get(type_.name, 'TIME(6)')})", exp.Literal.string(text))

    def text_as_instant(self, text: exp.Expr, timezone: str) -> exp.Expr:
        return super().text_as_instant(self.fill("REPLACE(_a, 'T', ' ')", text), timezone)

    def refuses(self, node: exp.Expr) -> str | None:
        if isinstance(node, exp.Table) and node.catalog.lower() in ("system", "jmx"):
            return f"read the catalog `{node.catalog}`, which reaches beyond the data"
        return "define functions" if isinstance(node, exp.FunctionSpecification) else qualified_call(node)


DIALECT = TrinoDialect()


def from_url(url: str) -> Source:
    return Trino(Address.of_url("trino", url, "trino://user@host:8080/catalog/schema", OPTIONS))


def from_server(entry: dict[str, Any], folder: Path) -> Source:
    return Trino(Address.of_settings("trino", entry, ("host", "catalog", "schema")))


class Trino(ServerSource):
    """A schema outside the address's catalog is named `catalog.schema`."""

    dialect = DIALECT
    USER_VARIABLES = ("TRINO_USER",)
    PASSWORD_VARIABLE = "TRINO_PASSWORD"

    def __init__(self, place: Address) -> None:
        super().__init__(place)
        self._password = place.password or os.environ.get("TRINO_PASSWORD", "")
        self._token = place.options.get("access_token") or os.environ.get("TRINO_ACCESS_TOKEN", "")
        self.has_secret = bool(self._password or self._token)
        secure = self.has_secret or place.port in (443, 8443)
        self._scheme = place.options.get("http_scheme", "https" if secure else "http").lower()
        self._port = place.port or (443 if self._scheme == "https" else 8080)

    def connect(self, job: Job, settings: Settings) -> Session:
        return TrinoSession(self, job, settings)

    def server_entry(self, schema: str, folder: Path) -> dict[str, Any] | None:
        catalog, name = self.split(schema)
        place = {"host": self.host, "port": self._port, "catalog": catalog, "schema": name}
        return {"server": catalog, "type": "trino", **place} if self.host and catalog else None

    def split(self, schema: str) -> tuple[str, str]:
        """The catalog, and the schema's own name. Trino has all names in lower case."""
        catalog, _, name = schema.lower().rpartition(".")
        return catalog or self.place.database.lower(), name

    def open_connection(self, schema: str, settings: Settings) -> Any:
        trino, place = driver("trino", "trino", "trino"), self.place
        if not place.host or self._scheme not in ("http", "https"):
            raise self.cannot_connect("it needs a host, and `http_scheme` is http or https")
        if self.has_secret and self._scheme == "http":
            raise self.cannot_connect("a password or token is sent only over https")
        user = place.user or os.environ.get("TRINO_USER") or (None if self._token else getpass.getuser())
        auth = trino.auth.BasicAuthentication(user, self._password) if self._password else None
        catalog, name = self.split(schema)
        verify = place.options.get("verify", "true")
        return trino.dbapi.connect(
            host=place.host,
            port=self._port,
            user=user,
            source=Source.APPLICATION,
            catalog=catalog or None,
            schema=name if catalog else None,
            http_scheme=self._scheme,
            auth=trino.auth.JWTAuthentication(self._token) if self._token else auth,
            verify={"true": True, "false": False}.get(verify.lower(), verify),
            request_timeout=(Source.CONNECT_TIMEOUT, 60),
            timezone=settings.timezone or "UTC",
            # This would replace the cluster's own limit, so it is sent only when the user asks for one.
            session_properties={"query_max_run_time": f"{math.ceil(settings.timeout) + 5}s"}
            if settings.timeout
            else {},
        )


class _Link:
    """A connection in a read-only transaction, which the driver cannot begin: it sends only START TRANSACTION."""

    def __init__(self, connection: Any) -> None:
        self.connection = connection
        self.cursor: Any = None
        self._state = connection._client_session
        connection._http_session.hooks["response"].append(self._note_transaction)

    def run(self, sql: str, limit: int | None) -> list[Row]:
        self.cursor = self.connection.cursor()
        with closing(self.cursor):
            return fetch(self.cursor, sql, limit)

    def begin(self) -> None:
        if self._state.transaction_id == "NONE":
            self.run("START TRANSACTION READ ONLY", None)

    def end(self) -> None:
        try:
            if self._state.transaction_id != "NONE":
                self.run("ROLLBACK", None)
        finally:
            self._state.transaction_id = "NONE"

    def _note_transaction(self, response: Any, **_: Any) -> None:
        if started := response.headers.get("X-Trino-Started-Transaction-Id"):
            self._state.transaction_id = started


class TrinoSession(PooledSession):
    dialect = DIALECT
    parallelism = 4

    def __init__(self, source: Trino, job: Job, settings: Settings) -> None:
        self._source = source
        self.schema = (settings.schema or "default").lower()
        self.timezone = settings.timezone or "UTC"
        self._exceptions = driver("trino", "trino", "trino").exceptions
        self.errors = (self._exceptions.Error, self._exceptions.HttpError, OSError)
        super().__init__(job, settings)

    def open(self) -> _Link:
        link = _Link(self._source.open_connection(self.schema, self.settings))
        try:
            link.begin()
        except self.errors as error:
            link.connection.close()
            raise self._refusal(error) from None
        return link

    def _refusal(self, error: Exception) -> ConnectionFailed:
        source, message = self._source, str(error)
        if isinstance(error, self._exceptions.TrinoQueryError):
            return source.cannot_connect(error.message)
        if message.startswith("error 401"):
            return source.login_refused(source.has_secret)
        if "CERTIFICATE_VERIFY_FAILED" in message:
            return source.cannot_connect("its certificate is not trusted. Add ?verify=PATH with the CA's file")
        if "SSL" in message:
            return source.cannot_connect("it does not speak https, which a password or token needs")
        if isinstance(error, self._exceptions.HttpError) or "Expecting value" in message:
            return source.cannot_connect(f"it does not answer as Trino does ({message.partition(':')[0]})")
        return source.no_answer() if "Connection" in message else source.cannot_connect(message)

    def run(self, connection: _Link, sql: str, limit: int | None) -> list[Row]:
        try:
            connection.begin()
            rows = connection.run(sql, limit)
        except self._exceptions.TrinoQueryError as error:
            # A failure aborts the transaction, and the server forgets one that has been idle for minutes.
            with suppress(*self.errors):
                connection.end()
            if error.error_name not in ("UNKNOWN_TRANSACTION", "TRANSACTION_ALREADY_ABORTED"):
                raise
            connection.begin()
            rows = connection.run(sql, limit)
        return rows

    def stop(self, connection: _Link) -> None:
        connection.cursor.cancel()

    def release(self, connection: _Link) -> None:
        with closing(connection.connection):
            connection.end()

    def failure(self, error: Any, sql: str) -> QueryFailed:
        if not isinstance(error, self._exceptions.TrinoQueryError):
            return ConnectionLost()
        if error.error_name == "EXCEEDED_TIME_LIMIT":
            return TimedOut(self.timeout)
        reason = re.sub(r"^line \d+:\d+: ", "", error.message)
        if error.error_name in (
            "NO_NODES_AVAILABLE",
            "SERVER_STARTING_UP",
            "QUERY_QUEUE_FULL",
            "ADMINISTRATIVELY_KILLED",
        ):
            return QueryFailed(sentence(reason), own_fault=False)
        denied = error.error_name == "PERMISSION_DENIED"
        # An error that points into the query came before any row was read.
        return refused(reason if denied or reason != error.message else without_values(reason, sql), permission=denied)

    def tables(self) -> list[TableEntry]:
        own = self._source.place.database.lower()
        catalogs = {own, self._source.split(self.schema)[0]} - {""} if own else self._catalogs()
        queries = [
            "SELECT table_catalog, table_schema, table_name, table_type "
            f"FROM {self._information(catalog)}.tables WHERE table_schema <> 'information_schema'"
            for catalog in catalogs
        ]
        answers = [answer for _, answer in self.side_by_side(queries)]
        listings = [answer for answer in answers if not isinstance(answer, QueryFailed)]
        # A catalog whose own database is down does not hide the others.
        if answers and isinstance(answers[0], QueryFailed) and not listings:
            raise answers[0]
        return [
            TableEntry(schema if catalog == own else f"{catalog}.{schema}", name, "view" if kind == "VIEW" else "table")
            for catalog, schema, name, kind in sorted(row for listing in listings for row in listing)
        ]

    def describe(self, schema: str, names: Sequence[str]) -> dict[str, TableInfo]:
        catalog, own_name = self._source.split(schema)
        if not catalog:
            raise StudioError("Name a catalog: trino://user@host:8080/catalog/schema, or --schema catalog.schema.")
        place, tables = self.listed([own_name]), self.listed(name.lower() for name in names)
        queries = [
            f"SELECT table_name, table_type FROM {self._information(catalog)}.tables "
            f"WHERE table_schema = {place} AND table_name IN ({tables})",
            "SELECT table_name, column_name, data_type, is_nullable, comment "
            f"FROM {self._information(catalog)}.columns "
            f"WHERE table_schema = {place} AND table_name IN ({tables}) ORDER BY ordinal_position",
            "SELECT table_name, comment FROM system.metadata.table_comments WHERE catalog_name "
            f"= {self.listed([catalog])} "
            f"AND schema_name = {place} AND table_name IN ({tables})",
        ]
        kinds, columns, notes = (answer for _, answer in sorted(self.side_by_side(queries), key=lambda pair: pair[0]))
        if isinstance(kinds, QueryFailed):
            raise kinds
        if isinstance(columns, QueryFailed):
            raise columns
        comments: dict[str, str] = {} if isinstance(notes, QueryFailed) else dict(notes)
        return gather_tables(
            (
                TableEntry(schema.lower(), name, "view" if kind == "VIEW" else "table", comment=comments.get(name))
                for name, kind in kinds
            ),
            (
                (table, ColumnInfo(name, declared, parse_type(declared, "trino"), nullable == "YES", comment or None))
                for table, name, declared, nullable, comment in columns
            ),
        )

    def constraints(self, schema: str, names: Sequence[str]) -> dict[str, Constraints]:
        """Trino shows no keys or checks, whatever the database behind a catalog has."""
        return dict.fromkeys(names, Constraints())

    def _catalogs(self) -> set[str]:
        found = self.rows(
            "SELECT catalog_name FROM system.metadata.catalogs WHERE connector_name NOT IN ('system', 'jmx')"
        )
        return {name for (name,) in found}

    def _information(self, catalog: str) -> str:
        return self.dialect.render(self.dialect.column(catalog)) + ".information_schema"
