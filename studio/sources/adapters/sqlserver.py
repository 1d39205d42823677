"""SQL Server and Azure SQL, through Microsoft's mssql-python."""

import os
import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlglot import exp

from studio.contract.types.type_names import SqlType, parse_type
from studio.engines import engine_named
from studio.errors import QueryFailed
from studio.job import Job
from studio.sources.adapters import driver
from studio.sources.address import Address
from studio.sources.catalog import ColumnInfo, Constraints, TableEntry, TableInfo
from studio.sources.catalog_rows import FOREIGN, PRIMARY, UNIQUE, KeyColumn, gather_constraints, gather_tables
from studio.sources.dbapi import ConnectionLost, PooledSession, ServerSource, fetch, refused
from studio.sources.redaction import without_values
from studio.sources.source import LOCK_TIMEOUT, Locked, Row, Session, Settings, Source, TableChanged
from studio.sources.sql.dialect import Key
from studio.sources.sql.patterns import RE2
from studio.sources.sql.shared_sql import boolean_text, qualified_call
from studio.sources.sql.zones import ZonelessDialect

_SWITCHES = (
    "encrypt",
    "trust_server_certificate",
    "trustservercertificate",
    "trusted_connection",
    "multisubnetfailover",
)
OPTIONS = (*_SWITCHES, "authentication", "servercertificate", "hostnameincertificate", "applicationintent", "driver")
# Every comparison ignores trailing spaces, so text that ends in one gets this noncharacter after it.
_END = 0xFDD0
_DEFAULTS = "SELECT SCHEMA_NAME(), (SELECT snapshot_isolation_state FROM sys.databases WHERE name = DB_NAME())"
_COMMENT = """(SELECT CAST(p.value AS NVARCHAR(4000)) FROM sys.extended_properties p
    WHERE p.class = 1 AND p.name = 'MS_Description' AND p.major_id = o.object_id AND p.minor_id = {})"""
_TABLES = f"""
    SELECT SCHEMA_NAME(o.schema_id), o.name, IIF(o.type = 'V', 'view', 'table'),
           (SELECT SUM(rows) FROM sys.partitions WHERE object_id = o.object_id AND index_id < 2),
           {_COMMENT.format(0)}
    FROM sys.objects o WHERE o.type IN ('U', 'V') AND o.is_ms_shipped = 0 AND {{}} ORDER BY 1, 2"""
_COLUMNS = f"""
    SELECT o.name, c.name, COALESCE(TYPE_NAME(c.system_type_id), TYPE_NAME(c.user_type_id)),
           c.max_length, c.precision, c.scale, c.is_nullable, {_COMMENT.format("c.column_id")}, c.collation_name
    FROM sys.objects o JOIN sys.columns c ON c.object_id = o.object_id
    WHERE o.type IN ('U', 'V') AND {{}} ORDER BY c.column_id"""
_KEYS = f"""
    SELECT o.name, IIF(i.is_primary_key = 1, '{PRIMARY}', '{UNIQUE}'), i.name, COL_NAME(c.object_id, c.column_id)
    FROM sys.objects o JOIN sys.indexes i ON i.object_id = o.object_id
    JOIN sys.index_columns c ON c.object_id = i.object_id AND c.index_id = i.index_id AND c.key_ordinal > 0
    WHERE i.is_unique = 1 AND i.has_filter = 0 AND i.is_disabled = 0 AND {{}} ORDER BY i.index_id, c.key_ordinal"""
_FOREIGN_KEYS = f"""
    SELECT o.name, '{FOREIGN}', OBJECT_NAME(k.constraint_object_id), COL_NAME(k.parent_object_id, k.parent_column_id),
           OBJECT_SCHEMA_NAME(k.referenced_object_id), OBJECT_NAME(k.referenced_object_id),
           COL_NAME(k.referenced_object_id, k.referenced_column_id)
    FROM sys.objects o JOIN sys.foreign_key_columns k ON k.parent_object_id = o.object_id
    WHERE {{}} ORDER BY k.constraint_object_id, k.constraint_column_id"""
_CHECKS = """
    SELECT o.name, k.definition FROM sys.objects o JOIN sys.check_constraints k ON k.parent_object_id = o.object_id
    WHERE k.is_disabled = 0 AND {}"""


# Errors about the query or the login. Any other may quote a row.
_DENIED = (229, 230)
_ABOUT_THE_QUERY = (*_DENIED, 102, 156, 195, 207, 208, 209, 4104, 4121, 8120)


class SqlServerDialect(ZonelessDialect):
    engine = engine_named("sqlserver")
    PATTERNS = RE2
    MATCHES = "REGEXP_LIKE(_a, _b)"
    TEXT = "CAST(_a AS NVARCHAR(MAX))"
    TEXTS = {
        "char": "RTRIM(CAST(_a AS NVARCHAR(MAX)))",
        "uuid": "LOWER(CAST(_a AS NVARCHAR(36)))",
        "bytea": "CONVERT(NVARCHAR(MAX), CAST(_a AS VARBINARY(MAX)), 2)",
        "timestamp": "CONVERT(NVARCHAR(40), _a, 121)",
    }
    EXACT_TEXT = f"IIF(RIGHT(_a, 1) = ' ', _a + NCHAR({_END}), _a) COLLATE Latin1_General_100_BIN2"
    COUNT_WHERE = "COUNT_BIG(CASE WHEN _a THEN 1 END)"
    NAN_TYPES = ()
    FOUR_BYTE_FLOAT = "CAST(_a AS FLOAT(24))"
    SECONDS_SINCE = "DATEDIFF_BIG(SECOND, _a, SYSUTCDATETIME())"
    SPELLING_FUNCTIONS = frozenset()
    ADD_MINUTES = "DATEADD(MINUTE, _b, _a)"
    ISO_INSTANT = "TRY_CAST(_a AS DATETIMEOFFSET)"
    IN_UTC = "CAST(SWITCHOFFSET(_a, 0) AS DATETIME2)"

    FORBIDDEN_FUNCTIONS = "open(rowset|query|datasource|xml)|(xp|sp|fn|dm|ai)_.*|(server|login|connection)property"
    FORBIDDEN_TABLES = (
        r"sys\.(dm_|fn_|server|sys|sql_logins|configurations|credentials|linked_|.*_files).*|"
        r"sys(logins|servers|processes|configures)"
    )
    TABLE_FUNCTIONS = frozenset({"openjson", "open_j_s_o_n", "string_split", "generate_series"})

    def render(self, query: exp.Expr, pretty: bool = False, copy: bool = True) -> str:
        query = query.copy() if copy else query
        for node in list(query.walk()):
            if isinstance(node, exp.Count):
                node.set("big_int", True)
            elif isinstance(node, exp.Round) and not node.args.get("decimals"):
                node.set("decimals", exp.Literal.number(0))
            elif isinstance(node, exp.Window) and isinstance(node.this, exp.RowNumber) and not node.args.get("order"):
                node.set("order", exp.Order(expressions=[exp.select(exp.null()).subquery()]))
            elif node.is_string and not node.name.isascii():
                # Without N, a literal loses the characters that the database's code page lacks.
                national = exp.National(this=node.name)
                query = national if node is query else query
                node.replace(national)
            elif _is_selected_condition(node):
                number = exp.Case()
                query = number if node is query else query
                node.replace(number)
                number.when(node, "1", copy=False).when(exp.not_(node), "0", copy=False)
        return super().render(query, pretty, copy=False)

    def text(self, value: exp.Expr, type_: SqlType | None = None) -> exp.Expr:
        return super().text(boolean_text(value, type_), type_)

    def exact_text(self, value: exp.Expr, type_: SqlType | None = None) -> exp.Expr:
        return super().exact_text(self.text(value, type_))

    def text_keys(self, parent: Key, child: Key) -> tuple[exp.Expr, exp.Expr]:
        collation = parent.column.collation
        if collation in (None, child.column.collation):
            return parent.value, child.value
        return parent.value, exp.Collate(this=child.value, expression=exp.Var(this=collation))

    def exact_literal(self, text: str) -> exp.Expr:
        literal = exp.National(this=text)
        return self.fill(f"_a + NCHAR({_END})", literal) if text[-1:] in ("", " ") else literal

    def length(self, text: exp.Expr) -> exp.Expr:
        # LEN drops trailing spaces, and counts a character beyond U+FFFF as one only under an SC collation.
        return self.fill("(LEN((_a + N'.') COLLATE Latin1_General_100_CI_AS_SC) - 1)", text)

    def since(self, value: exp.Expr, type_: SqlType, days_ago: int) -> exp.Expr:
        return self.fill("_a >= DATEADD(DAY, _b, CAST(GETUTCDATE() AS DATE))", value, exp.Literal.number(-days_ago))

    def refuses(self, node: exp.Expr) -> str | None:
        if isinstance(node, exp.Table) and len(node.parts) > 3:
            return "read from a linked server"
        if isinstance(node, exp.WithTableHint) and any(hint.name.upper() != "NOLOCK" for hint in node.expressions):
            return "hold table hints other than NOLOCK, since they can take locks"
        return qualified_call(node)


def _is_selected_condition(node: exp.Expr) -> bool:
    """A condition cannot be a value in T-SQL."""
    if not isinstance(node, exp.Predicate | exp.Connector | exp.Not):
        return False
    while isinstance(node.parent, exp.Alias | exp.Paren):
        node = node.parent
    if node.parent is None:
        # On its own, it is bound for a select list if it aggregates.
        return any(isinstance(part, exp.AggFunc) for part in node.walk(prune=lambda part: isinstance(part, exp.Query)))
    return isinstance(node.parent, exp.Select) and node.arg_key == "expressions"


DIALECT = SqlServerDialect()


def from_url(url: str) -> Source:
    return SqlServer(Address.of_url("sqlserver", url, "sqlserver://user@host:1433/database", OPTIONS))


def from_server(entry: dict[str, Any], folder: Path) -> Source:
    return SqlServer(Address.of_settings("sqlserver", entry, ("host", "database", "schema")))


class SqlServer(ServerSource):
    dialect = DIALECT
    USER_VARIABLES = ("SQLCMDUSER",)
    PASSWORD_VARIABLE = "SQLCMDUSER and SQLCMDPASSWORD"

    def connect(self, job: Job, settings: Settings) -> Session:
        return SqlServerSession(self, job, settings)

    def server_entry(self, schema: str, folder: Path) -> dict[str, Any] | None:
        port = {"port": self.place.port} if self.place.port else {}
        place = {"host": self.host, **port, "database": self.place.database, "schema": schema}
        return {"server": self.label, "type": "sqlserver", **place} if self.host and self.place.database else None

    def open_connection(self) -> Any:
        mssql, place = _mssql(), self.place
        settings = {key: value for key, value in place.options.items() if key != "driver"}
        login = {
            "uid": place.user or os.environ.get("SQLCMDUSER"),
            "pwd": place.password or os.environ.get("SQLCMDPASSWORD"),
        }
        if not login["pwd"] and not place.switch("trusted_connection") and "authentication" not in settings:
            raise self.login_refused(had_password=False)
        for key in settings.keys() & _SWITCHES:
            settings[key] = {"true": "yes", "false": "no"}.get(settings[key].lower(), settings[key])
        server = f"{place.host},{place.port}" if place.port else place.host
        stated = {"server": server, "database": place.database, "app": Source.APPLICATION, **login, **settings}
        try:
            # As keywords, which the driver escapes, and never as a connection string of our own.
            return mssql.connect(
                timeout=Source.CONNECT_TIMEOUT, **{key: value for key, value in stated.items() if value}
            )
        except mssql.Error as error:
            if error.sqlstate == "28000":
                raise self.login_refused(had_password=True) from None
            if "certificate" in str(error):
                raise self.cannot_connect(
                    "its certificate is not trusted. See `servercertificate` in the docs"
                ) from None
            raise (
                self.no_answer() if error.sqlstate in ("08001", "HYT00") else self.cannot_connect(_reason(error))
            ) from None


@dataclass
class _Link:
    connection: Any
    cursor: Any = None


class SqlServerSession(PooledSession):
    """SQL Server has no read-only transaction, so ours is never committed."""

    dialect = DIALECT
    has_snapshot = True
    timezone = "the server's zone"

    def __init__(self, source: SqlServer, job: Job, settings: Settings) -> None:
        settings.refuse_timezone("SQL Server")
        self._source = source
        self.schema = settings.schema or ""
        self.errors = (_mssql().Error,)
        super().__init__(job, settings)

    def open(self) -> _Link:
        link = _Link(self._source.open_connection())
        try:
            ((default, has_snapshots),) = self.run(link, _DEFAULTS, None)
            # The level of a transaction cannot become SNAPSHOT once it has begun.
            link.connection.rollback()
            isolation = "; SET TRANSACTION ISOLATION LEVEL SNAPSHOT" if has_snapshots == 1 else ""
            link.cursor.execute(f"SET LOCK_TIMEOUT {LOCK_TIMEOUT * 1000:.0f}; SET DATEFORMAT ymd{isolation}")
        except self.errors as error:
            link.connection.close()
            raise self._source.cannot_connect(_reason(error)) from None
        self.schema = self.schema or default or "dbo"
        return link

    def run(self, connection: _Link, sql: str, limit: int | None) -> list[Row]:
        # Executing again on one cursor discards the rows that the last statement left unread.
        connection.cursor = connection.cursor or connection.connection.cursor()
        rows = fetch(connection.cursor, sql, limit)
        return [tuple(each.removesuffix(chr(_END)) if isinstance(each, str) else each for each in row) for row in rows]

    def stop(self, connection: _Link) -> None:
        connection.cursor.cancel()

    def roll_back(self, connection: _Link) -> None:
        connection.connection.rollback()

    def release(self, connection: _Link) -> None:
        with closing(connection.connection):
            connection.connection.rollback()

    def failure(self, error: Any, sql: str) -> QueryFailed:
        if (error.sqlstate or "").startswith("08"):
            return ConnectionLost()
        # A table that is newer than the snapshot, or a deadlock.
        if error.native_error in (3961, 1205):
            return TableChanged()
        if "'REGEXP_" in str(error).upper():
            return QueryFailed("Patterns and formats need SQL Server 2025 or Azure SQL. This server cannot match them.")
        if (code := error.native_error) == 1222:
            return Locked()
        reason = _reason(error) if code in _ABOUT_THE_QUERY else without_values(_reason(error), sql)
        return refused(reason, permission=code in _DENIED)

    def tables(self) -> list[TableEntry]:
        return [TableEntry(*row) for row in self.rows(_TABLES.format("1 = 1"))]

    def describe(self, schema: str, names: Sequence[str]) -> dict[str, TableInfo]:
        among = self._among(schema, names)
        columns = [(row[0], _column(*row[1:])) for row in self.rows(_COLUMNS.format(among))]
        return gather_tables((TableEntry(*row) for row in self.rows(_TABLES.format(among))), columns)

    def constraints(self, schema: str, names: Sequence[str]) -> dict[str, Constraints]:
        among = self._among(schema, names)
        keys = [KeyColumn(*row) for query in (_KEYS, _FOREIGN_KEYS) for row in self.rows(query.format(among))]
        checks = [(table, condition) for table, condition in self.rows(_CHECKS.format(among)) if condition]
        return gather_constraints(schema, names, keys, checks)

    def _among(self, schema: str, names: Sequence[str]) -> str:
        lowered = self.listed(name.lower() for name in names)
        return f"SCHEMA_NAME(o.schema_id) = {self.listed([schema])} AND LOWER(o.name) IN ({lowered})"


def _column(
    name: str, kind: str, size: int, digits: int, scale: int, nullable: bool, comment: str | None, collation: str | None
) -> ColumnInfo:
    if kind.endswith(("char", "binary")):
        # The catalog counts bytes, and a national character takes two.
        kind += "(max)" if size < 0 else f"({size // 2 if kind.startswith('n') else size})"
    elif kind == "timestamp":
        # The catalog's old name for a row's version number, which is no time.
        kind = "rowversion"
    elif kind in ("decimal", "numeric"):
        kind += f"({digits},{scale})"
    elif kind in ("datetime2", "datetimeoffset", "time"):
        kind += f"({scale})"
    return ColumnInfo(name, kind, parse_type(kind, "sqlserver"), bool(nullable), comment, collation=collation)


def _reason(error: Any) -> str:
    return re.sub(r"^(\[[^\]]*\])+", "", error.ddbc_error or error.driver_error)


def _mssql() -> Any:
    return driver("mssql_python", "mssql-python", "mssql")
