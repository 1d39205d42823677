"""MySQL 8 and MariaDB, through PyMySQL."""

import configparser
import math
import os
import re
import socket
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlglot import TokenType, exp, tokenize

from studio.contract.types.type_names import SqlType, parse_type
from studio.engines import engine_named
from studio.errors import QueryFailed, StudioError
from studio.job import Job
from studio.sources.adapters import driver
from studio.sources.adapters.mysql_locks import TableLocks
from studio.sources.address import Address
from studio.sources.catalog import ColumnInfo, Constraints, TableEntry, TableInfo
from studio.sources.catalog_rows import FOREIGN, PRIMARY, UNIQUE, KeyColumn, gather_constraints, gather_tables
from studio.sources.dbapi import NO_SCHEMA, ConnectionLost, PooledSession, ServerSource, refused
from studio.sources.redaction import without_values
from studio.sources.source import LOCK_TIMEOUT, Locked, Row, Session, Settings, Source, TableChanged, TimedOut
from studio.sources.sql.dialect import Dialect, Key
from studio.sources.sql.patterns import PCRE
from studio.sources.sql.rule_queries import parse_statement
from studio.sources.sql.shared_sql import boolean_text, json_path, qualified_call, uncorrelate_lookups
from studio.sources.sql.zones import ZonelessDialect

_SWITCHES = ("ssl_disabled", "ssl_verify_cert", "ssl_verify_identity")
_FILES = ("ssl_ca", "ssl_cert", "ssl_key", "unix_socket")
OPTIONS = (*_SWITCHES, *_FILES, "charset")
_SETTINGS = (
    # Modes change how quotes and backslashes are read, so none of the server's own is kept.
    "sql_mode = 'NO_UNSIGNED_SUBTRACTION', div_precision_increment = 16, "
    # Texts that agree up to this length may be grouped as equal.
    "max_sort_length = 65536"
)
_MEGABYTE = 2**20
_UNSET_TABLE_SIZE = 16 * _MEGABYTE
# The subquery cache answers for `lyon` what it found for `Lyon`.
_MARIADB_SETTINGS = ", default_regex_flags = '', optimizer_switch = 'subquery_cache=off'"
_ZONE = "IF(@@time_zone = 'SYSTEM', @@system_time_zone, @@time_zone)"
_IN_UTC = "TIMESTAMPADD(MICROSECOND, UNIX_TIMESTAMP(_a) * 1000000, CAST('1970-01-01' AS DATETIME(6)))"
# Errors about the query or the login. Any other may quote a row.
_DENIED = (1044, 1142, 1143)
_ABOUT_THE_QUERY = (*_DENIED, 1046, 1049, 1052, 1054, 1064, 1111, 1140, 1146, 1235, 1267, 1271, 1305, 1356, 1582, 1792)
_ITEMS = "JSON_TABLE(_a, '$[*]' COLUMNS(_b JSON PATH '$')) AS items"


class MySqlDialect(ZonelessDialect):
    engine = engine_named("mysql")
    PATTERNS = replace(PCRE, name="MySQL", script=None)
    MATCHES = "REGEXP_LIKE(_a, _b, 'c')"
    TEXT = "CONVERT(_a USING utf8mb4)"
    # utf8mb4_bin would ignore trailing spaces.
    EXACT_TEXT = "CONVERT(_a USING utf8mb4) COLLATE utf8mb4_0900_bin"
    COUNT_WHERE = "COUNT(CASE WHEN _a THEN 1 END)"
    NAN_TYPES = ()
    FOUR_BYTE_FLOAT = "CAST(_a AS FLOAT)"  # its REAL has eight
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

    def __init__(self, session_is_utc: bool = True) -> None:
        self._session_is_utc = session_is_utc

    def comparable(self, value: exp.Expr, type_: SqlType) -> exp.Expr:
        # A TIMESTAMP reads as a clock time in the session's zone.
        shifted = type_.name == "timestamptz" and not self._session_is_utc
        return self.fill(_IN_UTC, value) if shifted else super().comparable(value, type_)

    def render(self, query: exp.Expr, pretty: bool = False, copy: bool = True) -> str:
        query = query.copy() if copy else query
        uncorrelate_lookups(query, _short_key)
        return super().render(query, pretty, copy=False)

    def text(self, value: exp.Expr, type_: SqlType | None = None) -> exp.Expr:
        return super().text(boolean_text(self.comparable(value, type_) if type_ else value, type_))

    def exact_text(self, value: exp.Expr, type_: SqlType | None = None) -> exp.Expr:
        return super().exact_text(boolean_text(self.comparable(value, type_) if type_ else value, type_))

    def text_keys(self, parent: Key, child: Key) -> tuple[exp.Expr, exp.Expr]:
        collation = parent.column.collation
        is_long = any(key.column.type_name.endswith("text") for key in (parent, child))
        if collation is None or (collation == child.column.collation and not is_long):
            return parent.value, child.value
        # Columns of two collations cannot be compared, and the server builds no lookup table on long text.
        text = "_a" if "_0900_" in collation or "_nopad_" in collation else "RTRIM(_a)"
        weight = f"SHA2(WEIGHT_STRING(CONVERT({text} USING {collation.partition('_')[0]}) COLLATE {collation}), 256)"
        return self.fill(weight, parent.value), self.fill(weight, child.value)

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

    def search(self, text: exp.Expr, translated: str) -> exp.Expr:
        # Case follows the collation unless the pattern says otherwise.
        return _found(text.copy(), exp.Literal.string("(?-i)" + translated))

    def render(self, query: exp.Expr, pretty: bool = False, copy: bool = True) -> str:
        def respelled(node: exp.Expr) -> exp.Expr:
            is_regexp = isinstance(node, exp.RegexpLike) and not node.args.get("flag")
            return exp.paren(_found(node.this, node.expression)) if is_regexp else node

        return super().render(query.transform(respelled, copy=copy), pretty, copy=False)


def _found(text: exp.Expr, pattern: exp.Expr) -> exp.Expr:
    """MariaDB has no REGEXP_LIKE, which is how sqlglot writes REGEXP."""
    return exp.Anonymous(this="REGEXP_INSTR", expressions=[text, pattern]) > 0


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
                connect_timeout=Source.CONNECT_TIMEOUT,
                program_name=Source.APPLICATION,
                defer_connect=True,
                # Until the server has greeted us; a port with another kind of server on it never does.
                read_timeout=Source.CONNECT_TIMEOUT,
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

    dialect: Dialect = DIALECT
    has_snapshot = True

    def __init__(self, source: MySql, job: Job, settings: Settings) -> None:
        self._source = source
        self.schema = settings.schema or NO_SCHEMA
        self.errors = (driver("pymysql", "PyMySQL", "mysql").Error,)
        self._locks = TableLocks(self._send)
        self._described: list[tuple[str, Sequence[str], list[tuple[str, ColumnInfo]]]] = []
        self._row_limit: int | None = -1
        super().__init__(job, settings)

    def open(self) -> Any:
        connection = self._source.open_connection()
        try:
            with connection.cursor() as cursor:
                self._set_up(cursor, "MariaDB" in connection.server_version)
                self._use_schema(connection)
                cursor.execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        except self.errors as error:
            connection.close()
            advice = ". The server knows zones by name only once its zone tables are loaded" * (error.args[0] == 1298)
            raise self._source.cannot_connect(f"{error.args[-1]}{advice}") from None
        return connection

    def _set_up(self, cursor: Any, is_mariadb: bool) -> None:
        variable, per_second = ("max_statement_time", 1) if is_mariadb else ("max_execution_time", 1000)
        names = (variable, "lock_wait_timeout", "sort_buffer_size", "tmp_table_size", "max_heap_table_size")
        cursor.execute(f"SELECT {_ZONE}, @@{', @@'.join(names)}")
        zone, given, lock_wait, sort_buffer, *table_sizes = cursor.fetchone()
        own = _MARIADB_SETTINGS * is_mariadb
        own += f", lock_wait_timeout = {max(min(lock_wait, self.timeout // 2, LOCK_TIMEOUT), 1):.0f}"
        # Long sort keys need the room.
        own += f", sort_buffer_size = {max(sort_buffer, 16 * _MEGABYTE)}"
        if set(table_sizes) == {_UNSET_TABLE_SIZE}:
            own += f", tmp_table_size = {256 * _MEGABYTE}, max_heap_table_size = {256 * _MEGABYTE}"
        # The server's limit ends a statement that has lost its client. Ours comes first: theirs can end one quietly.
        limit = min(math.ceil(self.timeout) + 5, 2_000_000) * per_second
        if self.settings.timeout or not 0 < given < limit:
            own += f", {variable} = {limit}"
        else:
            self.timeout = float(given) / per_second
            self.grace = 1.0
        if asked := self.settings.timezone:
            own += f", time_zone = {self.listed(['+00:00' if asked == 'UTC' else asked])}"
        self.timezone = asked or ("UTC" if zone == "+00:00" else zone)
        self.dialect = (MariaDbDialect if is_mariadb else MySqlDialect)(self.timezone == "UTC")
        cursor.execute(f"SET SESSION {_SETTINGS}{own}")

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

    def sever(self, connection: Any) -> None:
        if line := connection._sock:
            line.shutdown(socket.SHUT_RDWR)

    def run(self, connection: Any, sql: str, limit: int | None) -> list[Row]:
        if limit != self._row_limit:
            # The driver reads every row that the server sends.
            super().run(connection, f"SET SESSION sql_select_limit = {2**64 - 1 if limit is None else limit:d}", None)
            self._row_limit = limit
        return super().run(connection, sql, limit)

    def execute(self, sql: str, limit: int | None) -> list[Row]:
        if any(table in sql for table in self._locks.busy):
            raise Locked
        self._locks.rows_were_read |= "information_schema." not in sql
        return super().execute(sql, limit)

    def roll_back(self, connection: Any) -> None:
        connection.rollback()

    def end_snapshot(self, to_retry: bool = False) -> None:
        super().end_snapshot()
        self._locks, self._described = TableLocks(self._send), []

    def _send(self, sql: str) -> list[Row]:
        return self.guarded(lambda: PooledSession.execute(self, sql, None))

    def _hold(self, entries: Iterable[TableEntry]) -> None:
        if self.in_one_state and self._locks.hold(map(self._named, entries)):
            self.guarded(self._check_described)

    def _check_described(self) -> None:
        if any(self._columns(schema, names) != columns for schema, names, columns in self._described):
            raise TableChanged

    def _named(self, entry: TableEntry) -> str:
        return self.dialect.render(self.dialect.table(entry))

    def refusals(self, statements: Sequence[str]) -> dict[str, str]:
        """Also locks the tables that the statements name, since they come here before any row is read."""
        tables: list[exp.Table] = []
        for sql in statements if self.in_one_state else ():
            with suppress(StudioError):
                tables += parse_statement(sql, "mysql").find_all(exp.Table)
        self._hold(TableEntry(table.db or self.schema, table.name) for table in tables if table.name)
        return super().refusals(statements)

    def failure(self, error: Any, sql: str) -> QueryFailed:
        code, message = error.args[0], str(error.args[-1])
        if code in (0, 1053, 1927, 2006, 2013, 4031):
            return ConnectionLost()
        if code in (1969, 3024):
            return TimedOut(self.timeout)
        # A table that is newer than the snapshot, or a deadlock with a session that changes two of ours.
        if code in (1412, 1213):
            return TableChanged()
        if code == 1205:
            return Locked()
        return refused(
            message if code in _ABOUT_THE_QUERY else without_values(message, sql), permission=code in _DENIED
        )

    def stored_functions(self) -> set[str]:
        own = "routine_schema = DATABASE() AND routine_type = 'FUNCTION'"
        return {name for (name,) in self.rows(f"SELECT routine_name FROM information_schema.routines WHERE {own}")}

    def tables(self) -> list[TableEntry]:
        return self._entries("table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')")

    def describe(self, schema: str, names: Sequence[str]) -> dict[str, TableInfo]:
        entries = self._entries(self._among(schema, names))
        # A table is absent from the listing for a moment while it is swapped.
        listed = {entry.name.lower() for entry in entries}
        absent = [TableEntry(schema, name) for name in names if self.in_one_state and name.lower() not in listed]
        entries += [entry for entry in absent if self._locks.is_there(self._named(entry))]
        self._hold(entries)
        columns = self._columns(schema, names)
        self._described.append((schema, names, columns))
        return gather_tables(entries, columns)

    def _columns(self, schema: str, names: Sequence[str]) -> list[tuple[str, ColumnInfo]]:
        among = self._among(schema, names)
        # MariaDB's JSON is LONGTEXT with this check.
        checks = set(self._checks(schema, names)) if isinstance(self.dialect, MariaDbDialect) else set()
        columns = []
        for table, name, declared, nullable, comment, privileges, collation in self.rows(
            "SELECT table_name, column_name, CONVERT(column_type USING utf8mb4), is_nullable, "
            "CONVERT(column_comment USING utf8mb4), privileges, collation_name "
            f"FROM information_schema.columns WHERE {among} ORDER BY table_name, ordinal_position"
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
            columns.append((table, ColumnInfo(name, declared, type_, *facts, collation=collation)))
        return columns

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
        if isinstance(self.dialect, MariaDbDialect):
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
