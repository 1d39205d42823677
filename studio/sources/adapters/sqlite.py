"""SQLite files, opened read-only for the length of one job."""

import os
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from sqlglot import exp

from studio.contract import Column, Contract, Table
from studio.contract.types.type_names import ANY, SqlType, parse_type
from studio.errors import ConnectionFailed, QueryFailed
from studio.job import Job
from studio.sources.adapters.sqlite_dialect import DIALECT
from studio.sources.catalog import ColumnInfo, Constraints, Misfits, TableEntry, TableInfo, match_name
from studio.sources.catalog_rows import FOREIGN, PRIMARY, UNIQUE, KeyColumn, gather_constraints
from studio.sources.dbapi import PooledSession, refused
from studio.sources.redaction import without_values
from studio.sources.source import LOCK_TIMEOUT, Locked, Row, Session, Settings, Source

_TOKEN = re.compile(r"""(?:'[^']*')+|(?:"[^"]*")+|`[^`]*`|\[[^\]]*\]|--.*|/\*(?s:.*?)\*/|\w+|[()]""")
_QUOTED = re.compile(r"""'[^']*'|`[^`]*`|"((?:[^"]|"")*)\"""")
# What SQLite makes of a type name that it does not know, by the first of these that it holds.
_AFFINITIES = {"int": "bigint", "char|clob|text": "text", "blob": "bytea", "real|floa|doub": "double"}
# For each logical type of a contract, the type to read a column as, and the logical types that can store it.
_STORED_AS = {
    "string": ("text", ("date", "timestamp", "time", "object")),
    "integer": ("bigint", ("boolean",)),
    "number": ("double", ()),
    "boolean": ("boolean", ("integer",)),
    "date": ("date", ("string",)),
    "timestamp": ("timestamp", ("string", "integer", "number", "timestamp")),
    "time": ("time", ("string",)),
    **dict.fromkeys(("object", "array", "map"), ("json", ("string",))),
}


def from_url(url: str) -> Source:
    # As in SQLAlchemy, three slashes start a relative path and four an absolute one.
    return from_server({"database": url.partition("://")[2].removeprefix("/").removesuffix("?mode=ro")}, Path())


def from_server(entry: dict[str, Any], folder: Path) -> Source:
    if entry.get("database") in (None, "", ":memory:"):
        raise ConnectionFailed("This names no SQLite file. A database in memory cannot be reached: give a path.")
    return Sqlite(folder / Path(str(entry["database"])).expanduser())


class Sqlite(Source):
    reads_by_contract = True
    dialect = DIALECT
    has_schemas = False

    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.abspath(path))
        self.label = path.stem
        self.address = str(self.path)

    def connect(self, job: Job, settings: Settings) -> Session:
        if not self.path.is_file():
            raise ConnectionFailed(f"There is no file {self.path}. Check the path.")
        return SqliteSession(self.path, job, settings)

    def server_entry(self, schema: str, folder: Path) -> dict[str, Any] | None:
        """ODCS has no server type for SQLite."""
        return None


class SqliteSession(PooledSession):
    dialect = DIALECT
    errors = (sqlite3.Error,)
    has_snapshot = True

    def __init__(self, path: Path, job: Job, settings: Settings) -> None:
        settings.refuse_timezone("SQLite")
        self._path = path
        self._contract: Contract | None = None
        self.schema = (settings.schema or "main").lower()
        super().__init__(job, settings)

    def open(self) -> sqlite3.Connection:
        connection = None
        try:
            uri, wait = f"{self._path.as_uri()}?mode=ro", min(self.timeout, LOCK_TIMEOUT)
            connection = sqlite3.connect(uri, timeout=wait, isolation_level=None, check_same_thread=False, uri=True)
            connection.text_factory = lambda stored: stored.decode(errors="replace")
            connection.create_function("regexp", 2, _matches, deterministic=True)
            connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            for setup in ("PRAGMA query_only = 1", "PRAGMA cache_size = -65536", "BEGIN"):
                connection.execute(setup)
            # The snapshot starts at the first read.
            connection.execute("SELECT COUNT(*) FROM sqlite_master").fetchall()
        except sqlite3.Error as error:
            if connection:
                connection.close()
            if error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise ConnectionFailed(f"Another program is writing to {self._path}. Try again when it ends.") from None
            raise ConnectionFailed(f"Cannot open {self._path}: {error}.") from None
        return connection

    def run(self, connection: sqlite3.Connection, sql: str, limit: int | None) -> list[Row]:
        return super().run(connection, _QUOTED.sub(_in_backticks, sql), limit)

    def roll_back(self, connection: sqlite3.Connection) -> None:
        connection.rollback()
        connection.execute("BEGIN")

    def stop(self, connection: sqlite3.Connection) -> None:
        connection.interrupt()

    def failure(self, error: Any, sql: str) -> QueryFailed:
        if "user-defined function" in str(error):
            return refused("a pattern could not be matched: a value is too long for it, or is not UTF-8 text")
        return Locked() if "is locked" in str(error) else refused(without_values(str(error), sql))

    def expect(self, contract: Contract) -> None:
        self._contract = contract

    def tables(self) -> list[TableEntry]:
        # Shadow tables hold the insides of a full-text or R-tree index.
        shadows = {row[1] for row in self.rows("PRAGMA main.table_list") if row[2] == "shadow"}
        listing = self.rows("SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY name")
        # SQLite keeps no count of rows, but no table is larger than the database.
        size = self.rows("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0][0]
        return [
            TableEntry("main", name, kind, stored_bytes=size if kind == "table" else None)
            for name, kind in listing
            if name not in shadows and not name.startswith("sqlite_")
        ]

    def describe(self, schema: str, names: Sequence[str]) -> dict[str, TableInfo]:
        wanted = {name.lower() for name in names} if schema.lower() == "main" else ()
        found = {}
        for entry in (entry for entry in self.tables() if entry.name.lower() in wanted):
            # A view of a dropped table cannot be described, and must not hide the others.
            with suppress(QueryFailed):
                found[entry.name] = TableInfo(entry, tuple(self._columns(entry)))
        return found

    def _columns(self, entry: TableEntry) -> Iterator[ColumnInfo]:
        rows = self.rows(
            f"SELECT name, type, [notnull], pk FROM pragma_table_xinfo({self.listed([entry.name])}) WHERE hidden <> 1"
        )
        table: Table | None = self._contract.table(entry.name) if self._contract else None
        stated = {column.physical_name: column for column in table.columns} if table else {}
        for name, declared, not_null, in_key in rows:
            type_ = _declared_type(declared)
            if match := match_name(name, stated):
                type_ = _as_stated(type_, stated[match])
            elif type_.name == ANY and self._contract is None:
                type_ = self._sampled_type(entry, name)
            # Only the row id's alias is a key that cannot be null, or hold anything but an integer.
            is_row_id = in_key and declared.upper() == "INTEGER" and sum(row[3] > 0 for row in rows) == 1
            misfit = None if is_row_id else DIALECT.misfit(DIALECT.column(name), type_)
            misfits = Misfits(misfit) if misfit else None
            yield ColumnInfo(name, declared or ANY, type_, not (not_null or is_row_id), misfits=misfits)

    def _sampled_type(self, entry: TableEntry, name: str) -> SqlType:
        column = DIALECT.column(name)
        query = exp.select(DIALECT.fill("TYPEOF(_a)", column)).from_(DIALECT.table(entry))
        kinds = {kind for (kind,) in self.rows(query.where(column.is_(exp.null()).not_()).limit(100))}
        return _declared_type("real" if kinds == {"integer", "real"} else kinds.pop() if len(kinds) == 1 else "")

    def constraints(self, schema: str, names: Sequence[str]) -> dict[str, Constraints]:
        among = f"t.type = 'table' AND t.name IN ({self.listed(names)})"
        keys = self.rows(
            f"SELECT t.name, '{PRIMARY}', '', c.name FROM sqlite_master t, pragma_table_info(t.name) c "
            f"WHERE {among} AND c.pk ORDER BY c.pk"
        )
        keys += self.rows(
            f"SELECT t.name, '{UNIQUE}', i.name, c.name FROM sqlite_master t, pragma_index_list(t.name) i, "
            f"pragma_index_info(i.name) c WHERE {among} AND i.[unique] AND NOT i.partial AND i.origin <> 'pk' "
            "ORDER BY i.name, c.seqno"
        )
        # A reference may leave out the parent's columns, and may spell its names in any case.
        keys += self.rows(
            f"SELECT t.name, '{FOREIGN}', k.id, k.[from], NULL, parent.name, c.name "
            "FROM sqlite_master t, pragma_foreign_key_list(t.name) k, sqlite_master parent, "
            f"pragma_table_info(parent.name) c WHERE {among} AND parent.name = k.[table] COLLATE NOCASE "
            "AND COALESCE(c.name = k.[to] COLLATE NOCASE, c.pk = k.seq + 1) ORDER BY k.id, k.seq"
        )
        definitions = self.rows(f"SELECT t.name, t.sql FROM sqlite_master t WHERE {among}")
        checks = [(table, check) for table, definition in definitions for check in _checks(definition)]
        return gather_constraints(schema, names, (KeyColumn(*row) for row in keys), checks)


def _declared_type(declared: str) -> SqlType:
    type_ = parse_type(declared or ANY, "sqlite")
    by_affinity = (SqlType(name) for part, name in _AFFINITIES.items() if re.search(part, type_.name))
    return type_ if type_.logical else next(by_affinity, type_)


def _as_stated(declared: SqlType, column: Column) -> SqlType:
    """A date in a TEXT column is a date if the contract says so. Its values are then held to that."""
    physical = parse_type(column.physical_type or "")
    name, holders = _STORED_AS.get(column.logical_type or physical.logical or "", ("", ()))
    if not name or (declared.name != ANY and declared.logical not in holders) or declared.name == "bytea":
        return declared
    if name == "timestamp" and column.options.get("timezone", "timestamptz" in (physical.name, declared.name)):
        name = "timestamptz"
    return replace(declared, name=name) if declared.logical == "timestamp" else SqlType(name)


def _checks(definition: str) -> Iterator[str]:
    """SQLite keeps a CHECK only in the text of its CREATE TABLE."""
    depth, opened, previous = 0, None, ""
    for token in _TOKEN.finditer(definition):
        depth += (token[0] == "(") - (token[0] == ")")
        if token[0] == "(" and previous.upper() == "CHECK":
            opened = depth, token.end()
        elif opened and depth < opened[0]:
            yield definition[opened[1] : token.start()].strip()
            opened = None
        previous = token[0]


def _in_backticks(quoted: re.Match[str]) -> str:
    """SQLite reads a name in double quotes as text if no column has it, so a misspelt one would pass silently."""
    return quoted[0] if quoted[1] is None else "`" + quoted[1].replace('""', '"').replace("`", "``") + "`"


def _matches(pattern: str, text: object) -> bool | None:
    return None if text is None else _matcher(pattern)(str(text))


@cache
def _matcher(pattern: str) -> Callable[[str], bool]:
    # Python's own engine can backtrack for hours, and nothing can interrupt it.
    import jsonschema_rs

    validator = jsonschema_rs.validator_for({"pattern": pattern})

    def matches(text: str) -> bool:
        if validator.is_valid(text):
            return True
        # The matcher also says no when it gives up.
        if not isinstance(next(validator.iter_errors(text)).kind, jsonschema_rs.ValidationErrorKind.Pattern):
            raise ValueError("The pattern is too complex for this text.")
        return False

    # Only a pattern with a lookaround or a backreference is matched by backtracking.
    return matches if re.search(r"\(\?<?[=!]|\\[1-9]", pattern) else validator.is_valid
