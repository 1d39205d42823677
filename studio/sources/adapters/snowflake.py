"""Snowflake, through its own connector."""

import math
import os
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlglot import exp

from studio.contract.types.type_names import parse_type
from studio.engines import engine_named
from studio.errors import QueryFailed, StudioError
from studio.job import Job
from studio.sources.adapters import driver
from studio.sources.address import Address
from studio.sources.catalog import ColumnInfo, Constraints, TableEntry, TableInfo
from studio.sources.catalog_rows import FOREIGN, PRIMARY, UNIQUE, KeyColumn, gather_constraints, gather_tables
from studio.sources.dbapi import ConnectionLost, PooledSession, ServerSource, fetch, refused
from studio.sources.redaction import without_values
from studio.sources.source import Row, Session, Settings, Source, TimedOut
from studio.sources.sql.dialect import Dialect
from studio.sources.sql.patterns import RE2
from studio.sources.sql.shared_sql import JSON_KIND_BY_FIRST_CHARACTER, qualified_call
from studio.sources.watchdog import briefly

OPTIONS = ("warehouse", "role", "authenticator", "token", "private_key_file", "private_key_file_pwd")
_PRESENT = "FILTER(TRANSFORM(_a, _b -> _c), item -> item IS NOT NULL)"


class SnowflakeDialect(Dialect):
    engine = engine_named("snowflake")
    # POSIX extended syntax with `\b`, which has no escape for a character by its number.
    PATTERNS = replace(RE2, name="Snowflake", code_point=("{:c}", "{:c}"), group="(", category=None, script=None)
    # Pattern functions refuse a column that has a collation.
    TEXT = EXACT_TEXT = "COLLATE(CAST(_a AS VARCHAR), '')"
    # COUNT_IF is null where no row counts.
    COUNT_WHERE = "COUNT(CASE WHEN _a THEN 1 END)"
    NAN_IS_LARGEST = True
    # A plain cast would take the time to be in the session's zone.
    IN_ZONE = (
        "CAST(TO_CHAR(CONVERT_TIMEZONE(_b, 'UTC', CAST(_a AS TIMESTAMP_NTZ)), 'YYYY-MM-DD HH24:MI:SS.FF6') "
        "|| '+00:00' AS TIMESTAMP_TZ)"
    )
    SECONDS_SINCE = "DATE_PART(EPOCH_SECOND, CURRENT_TIMESTAMP()) - DATE_PART(EPOCH_SECOND, _a)"
    LOCAL_DAY = "CAST(CONVERT_TIMEZONE('UTC', _b, CAST(CONVERT_TIMEZONE('UTC', _a) AS TIMESTAMP_NTZ)) AS DATE)"

    ITEM_COUNT = "ARRAY_SIZE(_a)"
    ANY_ITEM = "ARRAY_SIZE(FILTER(_a, _b -> _c)) > 0"
    REPEATS = f"ARRAY_SIZE(ARRAY_DISTINCT({_PRESENT})) < ARRAY_SIZE({_PRESENT})"
    TEXT_AS_JSON = "TRY_PARSE_JSON(_a)"
    JSON_MEMBER = "_a[_b]"
    JSON_KIND = JSON_KIND_BY_FIRST_CHARACTER.format("TO_JSON(_a)")
    JSON_TEXT = "CAST(_a AS VARCHAR)"
    JSON_NUMBER = "TRY_TO_DOUBLE(TO_JSON(_a))"
    JSON_ITEMS = "CAST(_a AS ARRAY)"
    JSON_KEY_COUNT = "ARRAY_SIZE(OBJECT_KEYS(_a))"

    FORBIDDEN_FUNCTIONS = (
        r"system\$.*|identifier|getvariable|get_ddl|(get|build)_.*(url|path|location)|(try_)?to_file|(ai|a_i|fl)_.*"
    )
    FORBIDDEN_TABLES = r"@.*"
    TABLE_FUNCTIONS = frozenset(
        {"flatten", "explode", "unnest", "split_to_table", "strtok_split_to_table", "generator"}
    )

    def search(self, text: exp.Expr, translated: str) -> exp.Expr:
        # REGEXP_LIKE matches the whole text. A range may start at NUL, which cannot be sent.
        whole = exp.Literal.string(f".*({translated}).*".replace("\0", "\1"))
        return self.fill("REGEXP_LIKE(_a, _b, 's')", text, whole)

    def refuses(self, node: exp.Expr) -> str | None:
        if isinstance(node, exp.Table) and node.catalog.lower() == "snowflake":
            return "read the account's own database, which reaches beyond the data"
        if isinstance(node, exp.Column) and node.table and node.name.lower() == "nextval":
            return "advance a sequence"
        named_by_text = isinstance(node, exp.TableFromRows) and not isinstance(node.this, exp.Func | exp.Dot)
        if named_by_text or isinstance(node, exp.DynamicIdentifier):
            return "take the name of a table or function from text"
        return qualified_call(node)


DIALECT = SnowflakeDialect()


def from_url(url: str) -> Source:
    example = "snowflake://user@account/database/schema?warehouse=NAME"
    return Snowflake(Address.of_url("snowflake", url, example, OPTIONS))


def from_server(entry: dict[str, Any], folder: Path) -> Source:
    return Snowflake(Address.of_settings("snowflake", entry, ("account", "database", "schema"), ["warehouse"]))


class Snowflake(ServerSource):
    dialect = DIALECT
    billed = True
    USER_VARIABLES = ("SNOWFLAKE_USER",)
    PASSWORD_VARIABLE = "SNOWFLAKE_USER and SNOWFLAKE_PASSWORD, or SNOWFLAKE_PRIVATE_KEY_FILE"

    def __init__(self, place: Address) -> None:
        super().__init__(place)
        self._account = place.host.removesuffix(".snowflakecomputing.com")
        self.host = f"{self._account}.snowflakecomputing.com"

    def connect(self, job: Job, settings: Settings) -> Session:
        return SnowflakeSession(self, job, settings)

    def server_entry(self, schema: str, folder: Path) -> dict[str, Any] | None:
        place = {"account": self._account, "database": self.place.database, "schema": schema}
        warehouse = {key: value for key, value in self.place.options.items() if key == "warehouse"}
        return {"server": self.label, "type": "snowflake", **place, **warehouse}

    def open_connection(self, schema: str, settings: Settings) -> Any:
        connector, place = _connector(), self.place
        if not self._account or not place.database:
            raise self.cannot_connect("it needs an account and a database")
        given = {"user": place.user, "password": place.password, **place.options}
        login = {
            key: value
            for key in ("user", "password", *OPTIONS)
            if (value := given.get(key) or os.environ.get(f"SNOWFLAKE_{key.upper()}"))
        }
        if login.keys().isdisjoint(("password", "private_key_file", "authenticator")):
            raise self.login_refused(had_password=False)
        parameters = {
            "QUERY_TAG": Source.APPLICATION,
            "ABORT_DETACHED_QUERY": True,
            "QUOTED_IDENTIFIERS_IGNORE_CASE": False,
            "TIMESTAMP_TYPE_MAPPING": "TIMESTAMP_NTZ",
        }
        # These replace what an administrator set for the user, so they are sent only on request.
        if settings.timeout:
            parameters["STATEMENT_TIMEOUT_IN_SECONDS"] = math.ceil(settings.timeout)
        if settings.timezone:
            parameters["TIMEZONE"] = settings.timezone
        try:
            return connector.connect(
                account=self._account,
                database=place.database,
                schema=schema,
                login_timeout=3 * Source.CONNECT_TIMEOUT,
                session_parameters=parameters,
                **login,
            )
        except connector.Error as error:
            if "Incorrect username or password" in str(error):
                raise self.login_refused(had_password=True) from None
            raise self.cannot_connect(error.raw_msg or error) from None
        except (OSError, ValueError, TypeError) as error:
            # The connector lets through what is wrong with a key file.
            raise self.cannot_connect(error) from None


class SnowflakeSession(PooledSession):
    """All statements share one login, since each login may ask for a second factor."""

    dialect = DIALECT
    parallelism = 4
    # Stopping one statement from here stops them all.
    grace = 30.0

    def __init__(self, source: Snowflake, job: Job, settings: Settings) -> None:
        self.errors = (_connector().Error,)
        self._login = source.open_connection(settings.schema or "PUBLIC", settings)
        super().__init__(job, settings)
        try:
            database, current = self.rows("SELECT CURRENT_DATABASE(), CURRENT_SCHEMA()")[0]
            if not database:
                raise source.cannot_connect("the database does not exist, or the role may not use it")
        except StudioError:
            self.close()
            raise
        self._database = database
        self.timezone = settings.timezone or self._own_zone()
        self.schema = current or settings.schema or "PUBLIC"

    def _own_zone(self) -> str:
        with suppress(QueryFailed):
            for _, zone, *_ in self.watched(lambda: self.run(self._login, "SHOW PARAMETERS LIKE 'TIMEZONE'", None)):
                return str(zone)
        return "the account's zone"

    def open(self) -> Any:
        return self._login

    def release(self, connection: Any) -> None:
        """The login lasts until the session closes."""

    def close(self) -> None:
        super().close()
        briefly(self._login.close)

    def stop(self, connection: Any) -> None:
        super().run(connection, f"SELECT SYSTEM$CANCEL_ALL_QUERIES({connection.session_id:d})", None)

    def failure(self, error: Any, sql: str) -> QueryFailed:
        if error.errno == 630:
            return TimedOut(self.timeout)
        if error.errno == 606:
            return QueryFailed("No warehouse is chosen. Add `warehouse` to the server or the URL.", own_fault=False)
        if (error.sqlstate or "").startswith("08"):
            return ConnectionLost()
        reason = str(error.raw_msg or error)
        # Errors in rows are numbered from 100000.
        before_rows = 0 < error.errno < 100_000 and not (error.sqlstate or "").startswith("22")
        return refused(reason if before_rows else without_values(reason, sql), permission=error.errno == 3001)

    def stored_functions(self) -> set[str]:
        return {row[1] for row in self.rows("SHOW USER FUNCTIONS")}

    def tables(self) -> list[TableEntry]:
        return self._entries("UPPER(table_schema) <> 'INFORMATION_SCHEMA'")

    def describe(self, schema: str, names: Sequence[str]) -> dict[str, TableInfo]:
        # A name without quotes is stored in upper case.
        schemas, tables = self.listed({schema, schema.upper()}), self.listed(name.upper() for name in names)
        entries = self._entries(f"table_schema IN ({schemas}) AND UPPER(table_name) IN ({tables})")
        found = schema if any(entry.schema == schema for entry in entries) else schema.upper()
        columns = self.rows(
            "SELECT table_name, column_name, data_type, character_maximum_length, numeric_precision, numeric_scale, "
            "is_nullable, comment FROM information_schema.columns "
            f"WHERE table_schema = {self.listed([found])} AND UPPER(table_name) IN ({tables}) ORDER BY ordinal_position"
        )
        own = (entry for entry in entries if entry.schema == found)
        return gather_tables(own, ((row[0], _column(*row[1:])) for row in columns))

    def constraints(self, schema: str, names: Sequence[str]) -> dict[str, Constraints]:
        """As declared. Snowflake enforces no key of an ordinary table."""
        place = self.dialect.render(self.dialect.column(schema, self._database))
        parts = [
            KeyColumn(row["table_name"], kind, row["constraint_name"], row["column_name"])
            for kind in (PRIMARY, UNIQUE)
            for row in self._show(f"{kind.split()[0]} KEYS IN SCHEMA {place}")
        ] + [
            KeyColumn(
                *(row["fk_table_name"], FOREIGN, row["fk_name"], row["fk_column_name"]),
                *(row["pk_schema_name"], row["pk_table_name"], row["pk_column_name"]),
            )
            for row in self._show(f"IMPORTED KEYS IN SCHEMA {place}")
            if row["pk_database_name"] == self._database
        ]
        return gather_constraints(schema, names, parts)

    def _show(self, what: str) -> list[dict[str, Any]]:
        def show() -> tuple[list[Row], list[str]]:
            with closing(self._login.cursor()) as cursor:
                return fetch(cursor, f"SHOW {what}"), [column[0] for column in cursor.description]

        rows, headings = self.watched(show)
        return sorted((dict(zip(headings, row, strict=False)) for row in rows), key=lambda row: row["key_sequence"])

    def _entries(self, condition: str) -> list[TableEntry]:
        return [
            TableEntry(schema, name, kind.lower() if kind.endswith("VIEW") else "table", rows, comment or None)
            for schema, name, kind, rows, comment in self.rows(
                "SELECT table_schema, table_name, table_type, row_count, comment FROM information_schema.tables "
                f"WHERE {condition} ORDER BY 1, 2"
            )
        ]


def _column(
    name: str, kind: str, length: int, digits: int, scale: int, nullable: str, comment: str | None
) -> ColumnInfo:
    declared = {"TEXT": f"VARCHAR({length})" if length else "VARCHAR", "NUMBER": f"NUMBER({digits},{scale})"}.get(
        kind, kind
    )
    # INT, BIGINT and the rest are all stored as NUMBER(38,0), and an OBJECT or ARRAY holds VARIANTs.
    stored = "bigint" if kind == "NUMBER" and scale == 0 else "json" if kind in ("OBJECT", "ARRAY") else declared
    return ColumnInfo(name, declared, parse_type(stored, "snowflake"), nullable == "YES", comment or None)


def _connector() -> Any:
    # Otherwise the connector probes cloud metadata addresses to learn where it runs.
    os.environ.setdefault("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true")
    return driver("snowflake.connector", "snowflake-connector-python", "snowflake")
