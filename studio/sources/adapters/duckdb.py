"""DuckDB files, opened read-only for the length of one job."""

from __future__ import annotations

import os
import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from sqlglot import exp

from studio.contract.types.column_types import EXACT_NUMBER, FLOAT_DIGITS, FLOAT_WHOLE, decimal_size
from studio.contract.types.type_names import SqlType, integer_range, parse_type
from studio.engines import engine_named
from studio.errors import ConnectionFailed, QueryFailed
from studio.job import Job
from studio.sources.catalog import ColumnInfo, Constraints, TableEntry, TableInfo
from studio.sources.catalog_rows import KeyColumn, gather_constraints
from studio.sources.files.sql_text import text
from studio.sources.redaction import without_quoted, without_values
from studio.sources.source import Row, Session, Settings, Source, TimedOut
from studio.sources.sql.dialect import Dialect, identifier
from studio.sources.sql.patterns import RE2
from studio.temporary_folders import Scratch

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

NO_DOWNLOADS: dict[str, Any] = {"autoinstall_known_extensions": False}
# Connections to one file share their settings, and so the folder that they spill to.
_SPILLS: WeakValueDictionary[Path, Scratch] = WeakValueDictionary()
_OPENING = threading.Lock()
EXACT_STORAGE = "DECIMAL({}, {})".format(*EXACT_NUMBER.parameters)
# DuckDB reads such a table name as a file. `seal` stops that too, but with a less helpful message.
_FILE_NAME = r"://|\.(csv|tsv|txt|parquet|json|jsonl|ndjson|xlsx|avro|db|ddb|duckdb|sqlite|gz|zst)$"
# A type is known before the query runs, so a value that could be long is never even made.
_IF_SHORT = r"""CASE WHEN NOT regexp_matches(typeof(COLUMNS(*)), '\[|^(VARCHAR|BLOB|JSON|STRUCT|MAP|UNION|VARIANT)')
    THEN COLUMNS(*) ELSE error('The query must return one number or boolean; it returned '
    || if(typeof(COLUMNS(*)) = 'VARCHAR', 'text', 'a value with parts')) END"""
_LISTING = """
    SELECT schema_name, table_name, 'table', estimated_size, comment FROM duckdb_tables()
    WHERE database_name = current_database()
    UNION ALL
    SELECT schema_name, view_name, 'view', NULL, comment FROM duckdb_views()
    WHERE database_name = current_database() AND NOT internal
    ORDER BY 1, 2"""


class DuckDbDialect(Dialect):
    engine = engine_named("duckdb")
    PATTERNS = replace(RE2, name="DuckDB")
    MATCHES = "REGEXP_MATCHES(_a, _b)"
    # Each FILTER clause copies every column of the scan, so their cost grows with the square of the rules.
    COUNT_WHERE = "COUNT(CASE WHEN _a THEN 1 END)"
    IS_NAN = "ISNAN(_a)"
    UTC_TEXT = "CAST(_a AT TIME ZONE 'UTC' AS TEXT) || '+00'"
    NAN_IS_LARGEST = True
    FROM_NOW = "(CURRENT_TIMESTAMP + _a * INTERVAL '1' SECOND)"
    WIDEST_TIMESTAMP = "CAST(_a AS TIMESTAMP)"
    SPELLING_FUNCTIONS = Dialect.SPELLING_FUNCTIONS | {"EPOCH", "ARRAY_LENGTH"}

    ITEM_COUNT = "LEN(_a)"
    ANY_ITEM = "LEN(LIST_FILTER(_a, lambda _b: _c)) > 0"
    ANY_ITEM_JOINED = "EXISTS(SELECT 1 FROM (SELECT UNNEST(_a) AS _b) AS items WHERE _c)"
    REPEATS = "LIST_UNIQUE(LIST_TRANSFORM(_a, lambda _b: _c)) < LIST_COUNT(LIST_TRANSFORM(_a, lambda _b: _c))"
    MAP_VALUE = "MAP_EXTRACT_VALUE(_a, _b)"
    MAP_SIZE = "CARDINALITY(_a)"
    MAP_KEYS = "MAP_KEYS(_a)"
    MAP_VALUES = "MAP_VALUES(_a)"
    TEXT_AS_JSON = "TRY_CAST(_a AS JSON)"
    JSON_MEMBER = "_a -> _b"
    # DuckDB's JSON can hold NaN and Infinity, which are not JSON numbers.
    JSON_KIND = """CASE JSON_TYPE(_a) WHEN 'VARCHAR' THEN 'string' WHEN 'BIGINT' THEN 'number'
        WHEN 'UBIGINT' THEN 'number' WHEN 'DOUBLE' THEN IF(ISFINITE(TRY_CAST(_a ->> '$' AS DOUBLE)), 'number', 'other')
        ELSE LOWER(JSON_TYPE(_a)) END"""
    JSON_TEXT = "_a ->> '$'"
    JSON_NUMBER = "TRY_CAST(_a ->> '$' AS DOUBLE)"
    JSON_EXACT = f"CASE WHEN ABS({JSON_NUMBER}) >= {FLOAT_WHOLE} THEN TRY_CAST(_a ->> '$' AS {EXACT_STORAGE}) END"
    EXACT_KEY = f"ROW(_a, COALESCE(_b, TRY_CAST(CAST(_a AS TEXT) AS {EXACT_STORAGE})))"
    JSON_ITEMS = "TRY_CAST(_a AS JSON[])"
    JSON_KEY_COUNT = "LEN(JSON_KEYS(_a))"
    JSON_KEYS = "JSON_KEYS(_a)"
    JSON_VALUES = "MAP_VALUES(TRY_CAST(_a AS MAP(TEXT, JSON)))"

    FORBIDDEN_FUNCTIONS = (
        "current_setting|getvariable|getenv|nextval|setval|setseed|write_log|read_.*|json_(serialize_plan|execute.*)"
    )
    FORBIDDEN_TABLES = "pg_settings|pragma_.*|duckdb_(?!(tables|views|columns|constraints|indexes|schemas|types)$).*"
    TABLE_FUNCTIONS = frozenset(
        {"unnest", "explode", "generate_series", "range", "repeat", "json_each", "json_tree", "pragma_table_info"}
        | {f"duckdb_{kind}" for kind in ("tables", "views", "columns", "constraints", "indexes", "schemas", "types")}
    )
    SYSTEM_TABLES = "duckdb_.*|sqlite_.*|pg_.*"

    def __init__(self, database: str | None = None) -> None:
        self._database = database

    def table(self, entry: TableEntry) -> exp.Table:
        table = super().table(entry)
        # In sales.duckdb, `sales.orders` could start with the database or with a schema, and DuckDB will not guess.
        if self._database and entry.schema.lower() == self._database.lower():
            table.set("catalog", identifier(self._database))
        return table

    def number(self, number: Decimal, type_: SqlType) -> exp.Expr:
        """DuckDB brings both sides to one type of at most 38 digits, and fails on a value that this cannot hold."""
        plain, is_short = super().number(number, type_), len(number.as_tuple().digits) <= FLOAT_DIGITS
        if type_.logical == "integer":
            span, places, own = integer_range(type_), 0, type_.name
        elif size := decimal_size(type_):
            span, places, own = range(1 - 10 ** size[0], 10 ** size[0]), size[1], "decimal({}, {})".format(*size)
        else:
            # A literal's own way to a float, as a decimal, rounds twice.
            return plain if is_short or type_.name == "numeric" else _cast(number, type_.name)
        is_wide = span[-1] // 10**places >= 10**20 or places > 18
        if not is_wide and abs(number) < 10**19 and int(number.as_tuple().exponent) >= -18:
            return plain
        if not span[0] <= (units := Fraction(number) * 10**places) <= span[-1]:
            return _cast(Decimal("inf").copy_sign(number), "double")
        return _cast(number, own) if units.denominator == 1 else _cast(number, "double") if is_short else plain

    def json_member(self, value: exp.Expr, name: str) -> exp.Expr:
        # A JSON pointer, since a path would read `.` and `*` in the key.
        return super().json_member(value, "/" + name.replace("~", "~0").replace("/", "~1"))

    def refuses(self, node: exp.Expr) -> str | None:
        if isinstance(node, exp.Table) and not node.db and re.search(_FILE_NAME, node.name, re.IGNORECASE):
            return f"read the file `{node.name}`"
        return None

    def bounded(self, sql: str) -> str:
        return f"SELECT {_IF_SHORT} FROM ({sql}) AS answer LIMIT 2"


DIALECT = DuckDbDialect()


def from_url(url: str) -> Source:
    # As in SQLAlchemy, three slashes start a relative path and four an absolute one.
    path = re.sub(r"\?\w+=.*", "", url.partition("://")[2].removeprefix("/"))
    if path in ("", ":memory:"):
        raise ConnectionFailed("This names no DuckDB file. A database in memory cannot be reached: give a path.")
    return DuckDb(Path(path))


def from_server(entry: dict[str, Any], folder: Path) -> Source:
    if not entry.get("database"):
        raise ConnectionFailed("This DuckDB server has no `database`. Add the path of its file.")
    return DuckDb(folder / str(entry["database"]), entry.get("schema"))


class DuckDb(Source):
    dialect = DIALECT

    def __init__(self, path: Path, schema: str | None = None) -> None:
        self.path = Path(os.path.abspath(path.expanduser()))
        self.schema = schema
        self.label = path.stem
        self.address = str(self.path)

    def connect(self, job: Job, settings: Settings) -> Session:
        import duckdb

        if not self.path.is_file():
            raise ConnectionFailed(f"There is no file {self.path}. Check the path.")
        try:
            connection = duckdb.connect(self.path, read_only=True, config=NO_DOWNLOADS)
        except duckdb.Error as error:
            if "lock" in str(error).lower():
                raise ConnectionFailed(f"Another program is writing to {self.path}. Try again when it ends.") from None
            if "different configuration" in str(error):
                raise ConnectionFailed(f"This program has {self.path} open. Close that connection first.") from None
            raise ConnectionFailed(f"Cannot open {self.path}: {_reason(error)}") from None
        with _OPENING:
            spill = _SPILLS.get(real := self.path.resolve()) or _SPILLS.setdefault(real, Scratch())
            if connection.execute("SELECT current_setting('enable_external_access')").fetchall()[0][0]:
                seal(connection, spill.path)
        return DuckDbSession(connection, job, settings, spill)

    def server_entry(self, schema: str, folder: Path) -> dict[str, Any] | None:
        relative = Path(os.path.relpath(self.path, folder)).as_posix()
        return {"server": self.label, "type": "duckdb", "database": relative, "schema": schema}


class DuckDbSession(Session):
    """One statement at a time, since each already uses every core."""

    dialect = DIALECT
    INFINITY_AS_TEXT = "CASE WHEN ISINF(_a) THEN CAST(_a AS TEXT) END"

    def __init__(
        self, connection: DuckDBPyConnection, job: Job, settings: Settings, spill: Scratch | None = None
    ) -> None:
        super().__init__(job)
        self._spill = spill
        self.connection, self._timeout = connection, settings.seconds
        self._lock = threading.Lock()
        connection.execute("SET SESSION TimeZone = 'UTC'; SET enable_progress_bar = false")
        # Otherwise an unknown table name is looked for among the caller's Python variables.
        connection.execute("SET python_enable_replacements = false")
        self.schema, self.timezone, self._is_loading = settings.schema or "main", settings.timezone or "UTC", False
        self._use_zone(self.timezone)
        schemas = "SELECT database_name, schema_name FROM duckdb_schemas() WHERE database_name = current_database()"
        for database, name in connection.execute(schemas).fetchall():
            if name.lower() == database.lower():
                self.dialect = DuckDbDialect(database)
            if settings.schema and name.lower() == settings.schema.lower():
                connection.execute(f"SET search_path = {text(DIALECT.render(DIALECT.column(name, database)))}")

    def execute(self, sql: str, limit: int | None) -> list[Row]:
        import duckdb

        with self._lock:
            timer = threading.Timer(self._timeout, self.interrupt)
            timer.start()
            try:
                result = self.connection.execute(sql)
                return result.fetchall() if limit is None else result.fetchmany(limit)
            except duckdb.InterruptException:
                raise TimedOut(self._timeout) from None
            except duckdb.PermissionException:
                raise QueryFailed("This reads another file, and only the source's own may be read.") from None
            except (duckdb.ProgrammingError, duckdb.OperationalError) as error:
                about_rows = isinstance(error, duckdb.InvalidInputException | duckdb.InvalidTypeException)
                raise QueryFailed(self._redacted(error, sql) if about_rows else _reason(error)) from None
            except duckdb.Error as error:
                raise QueryFailed(self._redacted(error, sql)) from None
            finally:
                timer.cancel()

    def _redacted(self, error: Exception, sql: str) -> str:
        return (without_quoted if self._is_loading else without_values)(_reason(error), sql)

    @contextmanager
    def loading(self) -> Iterator[None]:
        """For our own statements that fill a table. A file's times mean the same whatever zone the rules run in."""
        self._is_loading = True
        self._use_zone("UTC")
        try:
            yield
        finally:
            self._is_loading = False
            self._use_zone(self.timezone)

    def _use_zone(self, zone: str) -> None:
        if self.timezone != "UTC":
            self.rows(f"SET SESSION TimeZone = {text(zone)}")

    def interrupt(self) -> None:
        import duckdb

        with suppress(duckdb.ConnectionException):
            self.connection.interrupt()

    def refusals(self, statements: Sequence[str]) -> dict[str, str]:
        import duckdb

        refused = {}
        with self._lock:
            for sql in statements:
                try:
                    kinds = [statement.type for statement in self.connection.extract_statements(sql)]
                except duckdb.Error as error:
                    refused[sql] = _reason(error)
                else:
                    if kinds != [duckdb.StatementType.SELECT]:
                        refused[sql] = "The SQL must be exactly one SELECT."
        return refused

    def close(self) -> None:
        self.connection.close()
        self._spill = None

    def tables(self) -> list[TableEntry]:
        return [entry for entries in self._listing.values() for entry in entries]

    def describe(self, schema: str, names: Sequence[str]) -> dict[str, TableInfo]:
        entries = (entry for name in names for entry in self._listing.get((schema.lower(), name.lower()), ()))
        return {e.name: TableInfo(e, tuple(map(self._column, self._columns[e.schema, e.name]))) for e in entries}

    def _column(self, row: Row) -> ColumnInfo:
        name, type_name, nullable, comment = row
        type_ = parse_type(type_name, "duckdb")
        labels = _labels(type_name) if type_.name == "enum" else ()
        declared = str(self._enum_names.get(labels, type_name) if labels else type_name)
        return ColumnInfo(name, declared, type_, nullable, comment, labels)

    # DuckDB walks its whole catalog for any question about it, and the file cannot change while it is open.
    @cached_property
    def _listing(self) -> dict[tuple[str, str], list[TableEntry]]:
        entries = defaultdict(list)
        for row in self.rows(_LISTING):
            entries[row[0].lower(), row[1].lower()].append(TableEntry(*row))
        return entries

    @cached_property
    def _columns(self) -> dict[tuple[str, str], list[Row]]:
        columns = defaultdict(list)
        fields = "schema_name, table_name, column_name, data_type, is_nullable, comment"
        own = "database_name = current_database() AND NOT internal"
        for row in self.rows(f"SELECT {fields} FROM duckdb_columns() WHERE {own} ORDER BY column_index"):
            columns[row[0], row[1]].append(row[2:])
        return columns

    @cached_property
    def _enum_names(self) -> dict[tuple[str, ...], str]:
        """A column's type is shown by its labels alone, so it has a name when just one type has those."""
        own = "database_name = current_database() AND NOT internal AND labels IS NOT NULL"
        named = self.rows(
            f"SELECT labels, min(type_name) FROM duckdb_types() WHERE {own} GROUP BY 1 HAVING count(*) = 1"
        )
        return {tuple(labels): name for labels, name in named}

    def constraints(self, schema: str, names: Sequence[str]) -> dict[str, Constraints]:
        source = f"FROM duckdb_constraints() WHERE {_among(schema, names)} ORDER BY constraint_index"
        keys = self.rows(
            "SELECT table_name, constraint_type, constraint_index, unnest(constraint_column_names), NULL, "
            f"referenced_table, unnest(referenced_column_names) {source}"
        )
        checks = [(table, check) for table, check in self.rows(f"SELECT table_name, expression {source}") if check]
        return gather_constraints(schema, names, (KeyColumn(*row) for row in keys), checks)


def seal(connection: DuckDBPyConnection, spill: Path | None) -> None:
    """From now on it opens no other file. Left to itself, it would spill rows beside the user's own files."""
    connection.execute(f"SET temp_directory = {text(str(spill or ''))}; SET enable_external_access = false")


def exact_column(index: int) -> str:
    """The name of a hidden column, with the digits that the doubles of a table's own column lack."""
    return f"\x01exact {index}"


def _cast(number: Decimal, type_name: str) -> exp.Expr:
    return exp.cast(exp.Literal.string(f"{number:f}"), type_name, dialect="duckdb")


def _among(schema: str, names: Sequence[str]) -> str:
    listed = ", ".join(f"lower({text(name)})" for name in names) or "NULL"
    place = f"database_name = current_database() AND lower(schema_name) = lower({text(schema)})"
    return f"{place} AND lower(table_name) IN ({listed})"


def _labels(enum_type: str) -> tuple[str, ...]:
    return tuple(label.name for label in exp.DataType.build(enum_type, dialect="duckdb").expressions)


def _reason(error: Exception) -> str:
    return str(error).splitlines()[0].split("Error: ", 1)[-1].rstrip(".!") + "."
