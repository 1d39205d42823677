"""MySQL 8 and MariaDB, through PyMySQL."""

from __future__ import annotations

import configparser
import math
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

from sqlglot import TokenType, exp, tokenize

from studio.contract.type_names import SqlType, parse_type
from studio.errors import QueryFailed
from studio.sources.address import Address
from studio.sources.catalog import ColumnInfo, Constraints, TableEntry, TableInfo
from studio.sources.catalog_rows import FOREIGN, PRIMARY, UNIQUE, KeyColumn, gather_constraints, gather_tables
from studio.sources.dialect import Dialect
from studio.sources.engines import driver
from studio.sources.job import Job
from studio.sources.patterns import PCRE, translate
from studio.sources.pooled import (
    APPLICATION,
    CONNECT_TIMEOUT,
    NO_SCHEMA,
    ConnectionLost,
    PooledSession,
    ServerSource,
    refused,
)
from studio.sources.redaction import without_values
from studio.sources.source import LOCK_TIMEOUT, Locked, Row, Session, Settings, Source, TimedOut
from studio.sources.spellings import boolean_text, json_path, qualified_call, uncorrelate_lookups
from studio.sources.zones import ZonelessDialect

_SWITCHES = ("ssl_disabled", "ssl_verify_cert", "ssl_verify_identity")
_FILES = ("ssl_ca", "ssl_cert", "ssl_key", "unix_socket")
OPTIONS = (*_SWITCHES, *_FILES, "charset")
_SETTINGS = (
    # Modes change how quotes and backslashes are read, so none of the server's own is kept.
    "sql_mode = 'NO_UNSIGNED_SUBTRACTION', time_zone = '+00:00', div_precision_increment = 16, "
    # Texts that agree up to this length may be grouped as equal.
    "max_sort_length = 65536, sort_buffer_size = 16777216, tmp_table_size = 268435456, max_heap_table_size = 268435456"
)
# The subquery cache answers for `lyon` what it found for `Lyon`.
_MARIADB_SETTINGS = "max_statement_time = {}, default_regex_flags = '', optimizer_switch = 'subquery_cache=off'"
_ITEMS = "JSON_TABLE(_a, '$[*]' COLUMNS(_b JSON PATH '$')) AS items"


class MySqlDialect(ZonelessDialect):
    name = sqlglot_name = "mysql"
    PATTERNS = replace(PCRE, name="MySQL", script=None)
    MATCHES = "REGEXP_LIKE(_a, _b, 'c')"
    TEXT = "CONVERT(_a USING utf8mb4)"
    # utf8mb4_bin would ignore trailing spaces.
    EXACT_TEXT = "CONVERT(_a USING utf8mb4) COLLATE utf8mb4_0900_bin"
    COUNT_WHERE = "COUNT(CASE WHEN _a THEN 1 END)"
    SECONDS_SINCE = "TIMESTAMPDIFF(SECOND, _a, UTC_TIMESTAMP())"
    # A negative multiple leaves -0.00, which MariaDB holds to differ from 0.
    REMAINDER = "ABS(_a) % _b"
    ADD_MINUTES = "TIMESTAMPADD(MINUTE, _b, _a)"
    ISO_INSTANT = (
        "TIMESTAMPADD(SECOND, -TIME_TO_SEC(REPLACE(INSERT(RPAD(REPLACE("
        "REGEXP_SUBSTR(REPLACE(_a, 'Z', '+00'), '[+-][0-9:]+$'), ':', ''), 5, '0'), 4, 0, ':'), '+', '')), "
        "CAST(REGEXP_REPLACE(_a, '(Z|[+-][0-9:]+)$', '') AS DATETIME(6)))"
    )

    # There are no arrays but JSON's.
    ITEM_COUNT = JSON_KEY_COUNT = "JSON_LENGTH(_a)"
    ANY_ITEM = f"(SELECT COUNT(*) FROM {_ITEMS} WHERE _c) > 0"
    REPEATS = f"(SELECT COUNT(_c) - COUNT(DISTINCT CAST(_c AS BINARY)) FROM {_ITEMS}) > 0"
    TEXT_AS_JSON = "CASE WHEN JSON_VALID(_a) THEN _a END"
    JSON_KIND = (
        "CASE WHEN JSON_TYPE(_a) IN ('INTEGER', 'UNSIGNED INTEGER', 'DOUBLE', 'DECIMAL') THEN 'number' "
        "ELSE LOWER(JSON_TYPE(_a)) END"
    )
    JSON_TEXT = "CASE WHEN JSON_TYPE(_a) <> 'NULL' THEN JSON_UNQUOTE(_a) END"
    JSON_NUMBER = "CAST(_a AS DOUBLE)"
    JSON_ITEMS = "_a"
    JSON_VALUES = "JSON_EXTRACT(_a, '$.*')"

    FORBIDDEN_FUNCTIONS = (
        "load_file|sleep|benchmark|(get|release|is_free|is_used)_lock|release_all_locks|.*_(pos|gtid)_wait|wait_.*|"
        "binlog_gtid_pos|last_insert_id|nextval|setval|des_(en|de)crypt|.*_replication_.*|"
        "(sys|spider|keyring|audit|service|version_tokens|asynchronous_connection|http|ps)_.*"
    )
    FORBIDDEN_TABLES = (
        r"(mysql|performance_schema|sys)\..*|information_schema\.(processlist|files|.*_(variables|status)|innodb_.*)"
    )
    TABLE_FUNCTIONS = frozenset({"json_table", "j_s_o_n_table"})
    GROUPS_REPEATED_VALUES = True

    def render(self, query: exp.Expr, pretty: bool = False, copy: bool = True) -> str:
        query = query.copy() if copy else query
        uncorrelate_lookups(query, _short_key)
        return super().render(query, pretty, copy=False)

    def text(self, value: exp.Expr, type_: SqlType | None = None) -> exp.Expr:
        return super().text(boolean_text(value, type_))

    def exact_text(self, value: exp.Expr, type_: SqlType | None = None) -> exp.Expr:
        return super().exact_text(boolean_text(value, type_))

    def number(self, number: Decimal, type_: SqlType) -> exp.Expr:
        # MySQL's REAL has eight bytes, and its FLOAT four.
        literal = super().number(number, type_)
        return self.fill("CAST(_a AS FLOAT)", literal.this) if isinstance(literal, exp.Cast) else literal

    def is_nan(self, value: exp.Expr, type_: SqlType) -> exp.Expr | None:
        return None

    def literal(self, text: str, type_: SqlType) -> exp.Expr:
        kind = {"date": "DATE", "time": "TIME(6)"}.get(type_.name, "DATETIME(6)")
        return self.fill(f"CAST(_a AS {kind})", exp.Literal.string(text.removesuffix("+00:00")))

    def as_timestamp(self, value: exp.Expr) -> exp.Expr:
        return self.fill("CAST(_a AS DATETIME(6))", value)

    def json_member(self, value: exp.Expr, name: str) -> exp.Expr:
        return exp.Anonymous(this="JSON_EXTRACT", expressions=[value.copy(), json_path(name)])

    def refuses(self, node: exp.Expr) -> str | None:
        return "hold hints, which can change settings" if isinstance(node, exp.Hint) else qualified_call(node)


class MariaDbDialect(MySqlDialect):
    PATTERNS = PCRE
    EXACT_TEXT = "CONVERT(_a USING utf8mb4) COLLATE utf8mb4_nopad_bin"

    def matches(self, text: exp.Expr, pattern: str) -> exp.Expr:
        # There is no REGEXP_LIKE, and case follows the collation unless the pattern says otherwise.
        flavoured = exp.Literal.string("(?-i)" + translate(pattern, self.PATTERNS))
        return exp.Anonymous(this="REGEXP_INSTR", expressions=[text.copy(), flavoured]) > 0


def _short_key(value: exp.Expr) -> exp.Expr:
    """The server builds no lookup table on long text."""
    is_text = isinstance(value.unnest(), exp.Collate)
    return exp.Anonymous(this="SHA2", expressions=[value.copy(), exp.Literal.number(256)]) if is_text else value


DIALECT, MARIADB = MySqlDialect(), MariaDbDialect()


def from_url(url: str) -> Source:
    return MySql(Address.of_url("mysql", url, "mysql://user@host:3306/database", OPTIONS))


def from_server(entry: dict[str, Any], folder: Path) -> Source:
    return MySql(Address.of_settings("mysql", entry, ("host", "database", "")))


class MySql(ServerSource):
    """What MySQL calls a database is a schema here."""

    dialect = DIALECT
    USER_VARIABLES = ("MYSQL_USER",)
    PASSWORD_VARIABLE = "MYSQL_PWD or use ~/.my.cnf"

    def __init__(self, place: Address) -> None:
        super().__init__(place)
        self.schema = place.schema or place.database or None

    def connect(self, job: Job, settings: Settings) -> Session:
        return MySqlSession(self, job, settings)

    def server_entry(self, schema: str, folder: Path) -> dict[str, Any] | None:
        if not self.host or "unix_socket" in self.place.options:
            return None
        return {
            "server": schema,
            "type": "mysql",
            "host": self.host,
            "port": self.place.port or 3306,
            "database": schema,
        }

    def open_connection(self) -> Any:
        pymysql, place = driver("pymysql", "PyMySQL", "mysql"), self.place
        options: dict[str, Any] = {key: place.switch(key) for key in _SWITCHES if key in place.options}
        options |= {key: place.options[key] for key in _FILES if key in place.options}
        if "ssl_ca" in options:
            # Left to itself, the driver takes a CA file and checks nothing against it.
            options.setdefault("ssl_verify_cert", True)
        password = place.password or os.environ.get("MYSQL_PWD", "")
        try:
            connection = pymysql.connect(
                host=place.host,
                port=place.port or 0,
                user=place.user or os.environ.get("MYSQL_USER"),
                password=password.encode(),
                read_default_file="~/.my.cnf",
                charset="utf8mb4",
                connect_timeout=CONNECT_TIMEOUT,
                program_name=APPLICATION,
                defer_connect=True,
                # Until the server has greeted us; a port with another kind of server on it never does.
                read_timeout=CONNECT_TIMEOUT,
                **options,
            )
            connection.connect()
        except pymysql.Error as error:
            if error.args[0] in (1045, 1698):
                raise self.login_refused("using password: YES" in str(error)) from None
            unanswered = error.args[0] in (2003, 2013) and "SSL" not in str(error)
            raise self.no_answer() if unanswered else self.cannot_connect(error.args[-1]) from None
        except configparser.Error:
            raise self.cannot_connect("~/.my.cnf is not a valid option file") from None
        except (OSError, ValueError) as error:
            raise self.cannot_connect(error) from None
        connection._read_timeout = None
        return connection


class MySqlSession(PooledSession):
    """One connection, since two cannot share a snapshot."""

    dialect: Dialect

    def __init__(self, source: MySql, job: Job, settings: Settings) -> None:
        self._source = source
        self.schema = settings.schema or NO_SCHEMA
        self.errors = (driver("pymysql", "PyMySQL", "mysql").Error,)
        super().__init__(job, settings)

    def open(self) -> Any:
        connection = self._source.open_connection()
        self.dialect = MARIADB if "MariaDB" in connection.server_version else DIALECT
        # The server's limit ends a statement that has lost its client. Ours comes first: theirs can end one quietly.
        limit = min(math.ceil(self.timeout) + 5, 2_000_000)
        own = _MARIADB_SETTINGS.format(limit) if self.dialect is MARIADB else f"max_execution_time = {limit * 1000}"
        try:
            with connection.cursor() as cursor:
                cursor.execute(f"SET SESSION {_SETTINGS}, lock_wait_timeout = {LOCK_TIMEOUT:.0f}, {own}")
                self._use_schema(connection)
                cursor.execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                cursor.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
        except self.errors as error:
            connection.close()
            raise self._source.cannot_connect(error.args[-1]) from None
        return connection

    def _use_schema(self, connection: Any) -> None:
        try:
            if self.schema != NO_SCHEMA:
                connection.select_db(self.schema)
        except self.errors:
            # Any other schema that is not there shows as missing tables.
            if self.schema == self._source.place.database:
                raise

    def stop(self, connection: Any) -> None:
        with self._source.open_connection() as other, other.cursor() as cursor:
            cursor.execute(f"KILL QUERY {connection.thread_id():d}")

    def run(self, connection: Any, sql: str, limit: int | None) -> list[Row]:
        if limit is not None:
            # The driver reads every row that the server sends.
            sql_limit = f"SET SESSION sql_select_limit = {limit:d}"
        else:
            sql_limit = "SET SESSION sql_select_limit = 18446744073709551615"
        super().run(connection, sql_limit, None)
        return super().run(connection, sql, limit)

    def failure(self, error: Any, sql: str) -> QueryFailed:
        code = error.args[0]
        if code in (0, 1053, 1927, 2006, 2013, 4031):
            return ConnectionLost()
        if code in (1969, 3024):
            return TimedOut(self.timeout)
        # These are complaints about data, and quote it.
        if code in (1292, 1300, 1366, 1367, 1411, 1690, 1977, 3141, 3854):
            return refused(without_values(error.args[-1], sql))
        return Locked() if code == 1205 else refused(error.args[-1], permission=code in (1044, 1142, 1143))

    def stored_functions(self) -> set[str]:
        own = "routine_schema = DATABASE() AND routine_type = 'FUNCTION'"
        return {name for (name,) in self.rows(f"SELECT routine_name FROM information_schema.routines WHERE {own}")}

    def tables(self) -> list[TableEntry]:
        return self._entries("table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')")

    def describe(self, schema: str, names: Sequence[str]) -> dict[str, TableInfo]:
        among = self._among(schema, names)
        # MariaDB's JSON is LONGTEXT with this check.
        checks = set(self._checks(schema, names)) if self.dialect is MARIADB else set()
        columns = []
        for table, name, declared, nullable, comment, privileges in self.rows(
            "SELECT table_name, column_name, CONVERT(column_type USING utf8mb4), is_nullable, "
            "CONVERT(column_comment USING utf8mb4), privileges "
            f"FROM information_schema.columns WHERE {among} ORDER BY ordinal_position"
        ):
            declared = re.sub(r" /\*.*\*/$", "", declared)
            if declared == "longtext" and (table, f"json_valid(`{name.replace('`', '``')}`)") in checks:
                declared = "json"
            type_ = parse_type(declared, "mysql")
            labels = (
                tuple(t.text for t in tokenize(declared, "mysql") if t.token_type == TokenType.STRING)
                if type_.name == "enum"
                else ()
            )
            facts = (nullable == "YES", comment or None, labels, "select" in privileges)
            columns.append((table, ColumnInfo(name, declared, type_, *facts)))
        return gather_tables(self._entries(among), columns)

    def constraints(self, schema: str, names: Sequence[str]) -> dict[str, Constraints]:
        among = self._among(schema, names)
        keys = self.rows(
            f"SELECT table_name, IF(index_name = 'PRIMARY', '{PRIMARY}', '{UNIQUE}'), index_name, column_name "
            f"FROM information_schema.statistics WHERE {among} AND non_unique = 0 ORDER BY index_name, seq_in_index"
        ) + self.rows(
            f"SELECT table_name, '{FOREIGN}', constraint_name, column_name, referenced_table_schema, "
            "referenced_table_name, referenced_column_name FROM information_schema.key_column_usage "
            f"WHERE {among} AND referenced_table_name IS NOT NULL ORDER BY constraint_name, ordinal_position"
        )
        checks = [check for check in self._checks(schema, names) if not re.fullmatch(r"json_valid\(`.*`\)", check[1])]
        return gather_constraints(schema, names, (KeyColumn(*row) for row in keys), checks)

    def _checks(self, schema: str, names: Sequence[str]) -> list[tuple[str, str]]:
        if self.dialect is MARIADB:
            among = self._among(schema, names, "constraint_schema")
            query = f"SELECT table_name, check_clause FROM information_schema.check_constraints WHERE {among}"
            return [(table, clause) for table, clause in self.rows(query)]
        query = (
            "SELECT table_name, check_clause FROM information_schema.table_constraints "
            "JOIN information_schema.check_constraints USING (constraint_schema, constraint_name) "
            f"WHERE {self._among(schema, names)} AND constraint_type = 'CHECK' AND enforced = 'YES'"
        )
        # MySQL stores a clause escaped once more, with a character set before each text.
        return [
            (table, re.sub(r"\b_[a-z0-9]+(?=')", "", re.sub(r"\\(['\\])", r"\1", clause)))
            for table, clause in self.rows(query)
        ]

    def _among(self, schema: str, names: Sequence[str], schema_column: str = "table_schema") -> str:
        lowered = self.listed(name.lower() for name in names)
        return f"{schema_column} = {self.listed([schema])} AND LOWER(table_name) IN ({lowered})"

    def _entries(self, condition: str) -> list[TableEntry]:
        return [
            TableEntry(schema, name, "view")
            if kind == "VIEW"
            else TableEntry(schema, name, "table", rows or None, note or None, size or None)
            for schema, name, kind, rows, note, size in self.rows(
                "SELECT table_schema, table_name, table_type, table_rows, table_comment, data_length "
                f"FROM information_schema.tables WHERE {condition} AND table_type <> 'SEQUENCE' ORDER BY 1, 2"
            )
        ]
