"""The database that an export is written for: as it is when there is one to ask, else as the contract says."""

import os
import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from studio.contract import Column, Contract, Table
from studio.contract import measures as m
from studio.contract.model import entries_of, text_of
from studio.contract.type_names import fits_logical_type, parse_type
from studio.contract.variables import resolve_variables
from studio.errors import StudioError
from studio.formats.account import Account
from studio.formats.exporting.targets import Settings
from studio.formats.names import SCHEMA_PROPERTY, needs_quotes
from studio.sources import ColumnInfo, TableEntry, TableInfo
from studio.sources.catalog import nested_column
from studio.sources.dialect import Dialect
from studio.sources.engines import ENGINES, engine
from studio.verify import Options
from studio.verify.scope import Scope

# In PostgreSQL's words; other engines get a translation.
_USUAL_TYPES = {"string": "text", "integer": "bigint", "number": "numeric(38,9)", "boolean": "boolean"}
_USUAL_TYPES |= {"date": "date", "timestamp": "timestamp", "time": "time", "object": "jsonb", "array": "jsonb"}
_SERIALS = {"serial": "integer", "bigserial": "bigint", "smallserial": "smallint"}
_EVERYWHERE = re.compile(r"(?i)(varchar|char|smallint|int|integer|bigint|numeric|decimal|boolean|date)(\([0-9, ]+\))?")
_TYPE_NAME = re.compile(r"[\w .\[\]]+(\([\w ,]*\)[\w \[\]]*|[(<][\w ,:()<>\[\]]*[)>](\[\])*)?")


@dataclass(frozen=True)
class DataType:
    name: str
    guessed: bool = False


@dataclass(frozen=True)
class Warehouse:
    contract: Contract
    settings: Settings
    engine: str
    server: dict[str, Any]
    schema: str | None
    found: dict[str, Scope]  # the tables that the database has

    @classmethod
    def of(cls, contract: Contract, settings: Settings) -> "Warehouse":
        source, server = settings.source, _server(contract, settings)
        stated = {"postgresql": "postgres", "local": "duckdb"}.get(kind := text_of(server, "type") or "", kind)
        name = settings.dialect or (source.dialect.name if source else stated) or "postgres"
        kept = (e.get("value") for _, e in entries_of(contract.settings, "customProperties") if _keeps_schema(e))
        schema = settings.schema or _setting(server, settings, "schema", "dataset") or next(map(str, kept), None)
        found: dict[str, Scope] = {}
        if source:
            from studio.verify.measuring import find_scopes

            if name != source.dialect.name:
                raise StudioError(f"The database is {source.dialect.name}, so the dialect cannot be {name}.")
            options = Options(settings.schema or (None if server else schema), variables=settings.variables)
            with source.session(settings.job, schema=options.schema_for(contract, source)) as session:
                schema, found = session.schema, find_scopes(session, contract, contract.rules, options)
        return cls(contract, settings, name, server, schema, found)

    @cached_property
    def dialect(self) -> Dialect:
        return engine(self.engine if self.engine in ENGINES else "postgres").DIALECT

    @property
    def database(self) -> str | None:
        source = self.settings.source
        live = source.server_entry(self.schema or "", Path()) if source else None
        return _setting(live or self.server, self.settings, "database", "catalog", "project")

    @property
    def schema_or_default(self) -> str:
        usual = {"duckdb": "main", "sqlite": "main", "sqlserver": "dbo", "snowflake": "PUBLIC"}
        return self.schema or usual.get(self.engine, "public")

    def note_assumptions(self, account: Account, *, needs_schema: bool) -> None:
        if self.engine not in ENGINES:
            account.note(("servers",), self.engine, "There is no SQL for this engine, so PostgreSQL's is written.")
        if needs_schema and self.schema is None:
            account.note(
                ("servers",), "schema", f"None is named, so `{self.schema_or_default}` is used. Pass --schema."
            )
        for table in self.contract.tables if self.settings.source else ():
            if table.columns and table.physical_name not in self.found:
                account.note(table.path, table.name, "The database has no such table to take types and names from.")

    def table_name(self, table: Table) -> str:
        scope = self.found.get(table.physical_name)
        return scope.table.name if scope else table.physical_name

    def column_name(self, table: Table, column: Column) -> str:
        return actual.name if (actual := self._actual(table, column)) else column.physical_name

    def data_type(self, table: Table, column: Column) -> DataType:
        """The contract's physical type; else the database's, if it fits the logical type; else the usual one."""
        stated, logical, actual = column.physical_type, column.logical_type, self._actual(table, column)
        if stated and _TYPE_NAME.fullmatch(stated) and stated.count("(") == stated.count(")"):
            return DataType(_translated(_SERIALS.get(stated.lower(), stated), self.contract.dialect, self.dialect.name))
        if actual and (not logical or fits_logical_type(logical, actual.type, self.contract.api_version, self.engine)):
            return DataType(actual.type_name if re.search("['\"]", actual.type_name) else actual.type_name.lower())
        usual = _USUAL_TYPES.get(logical or self._implied.get((table.physical_name, column.field), ""), "text")
        zoned = usual == "timestamp" and column.options.get("timezone") is True
        return DataType(_translated("timestamptz" if zoned else usual, "postgres", self.dialect.name), guessed=True)

    def scope(self, table: str) -> Scope:
        return self._scopes[table]

    @cached_property
    def _scopes(self) -> dict[str, Scope]:
        tables = {table.physical_name: self._table_info(table) for table in reversed(self.contract.tables)}
        others: dict[tuple[str | None, str], TableInfo] = {(None, name): info for name, info in tables.items()}
        for scope in list(self.found.values())[:1]:
            others = {**scope.others, **others}
        for rule in self.contract.rules:
            if isinstance(link := rule.measure, m.Orphans):
                entry = TableEntry(link.parent_schema or self.schema_or_default, self._folded(link.parent))
                parent = others.get((link.parent_schema, link.parent)) or TableInfo(entry, ())
                keys = [self._column(name, "text") for name in link.parent_columns if not parent.column(name)]
                others[link.parent_schema, link.parent] = TableInfo(parent.entry, (*parent.columns, *keys))
        variables = self.settings.variables
        return {name: Scope(self.dialect, info, variables=variables, others=others) for name, info in tables.items()}

    def _table_info(self, table: Table) -> TableInfo:
        scope = self.found.get(table.physical_name)
        entry = scope.table.entry if scope else TableEntry(self.schema_or_default, self._folded(table.physical_name))
        unseen = (column for column in table.columns if not self._actual(table, column))
        declared = [self._column(column.physical_name, self.data_type(table, column).name) for column in unseen]
        return TableInfo(entry, (*(scope.table.columns if scope else ()), *declared))

    def _column(self, name: str, type_name: str) -> ColumnInfo:
        return nested_column(self._folded(name), type_name, self.dialect.name)

    def _folded(self, name: str) -> str:
        return name.upper() if self.engine == "snowflake" and not needs_quotes(name.lower()) else name

    def _actual(self, table: Table, column: Column) -> ColumnInfo | None:
        scope = self.found.get(table.physical_name)
        return scope.table.column(column.physical_name) if scope else None

    @cached_property
    def _implied(self) -> dict[tuple[str, m.Field], str]:
        """For columns without a type: what their rules take for granted."""
        implied = {}
        for rule in self.contract.rules:
            match rule.measure:
                case m.Bound(field, _, str()) | m.Age(field):
                    implied[rule.table, field] = "timestamp"
                case m.Bound(field) | m.MultipleOf(field):
                    implied[rule.table, field] = "number"
                case m.Invalid(field, tuple(values)) if values and all(type(each) in (int, float) for each in values):
                    implied[rule.table, field] = "number"
        return implied


def _keeps_schema(entry: dict[str, Any]) -> bool:
    return entry.get("property") == SCHEMA_PROPERTY


def _server(contract: Contract, settings: Settings) -> dict[str, Any]:
    """The one that is named; else the first of the dialect in use; else the first, which the contract's SQL is for."""
    if settings.server is not None:
        named = {str(server.get("server")): server for server in contract.servers}
        if settings.server not in named:
            raise StudioError(
                f"{contract.name} has no server `{settings.server}`. It has: {', '.join(named) or 'none'}."
            )
        return named[settings.server]
    wanted = settings.dialect or (settings.source.dialect.name if settings.source else "")
    fitting = [server for server in contract.servers if (text_of(server, "type") or "").startswith(wanted)]
    return fitting[0] if fitting else {}


def _setting(server: dict[str, Any], settings: Settings, *keys: str) -> str | None:
    value = next((text for key in keys if (text := text_of(server, key))), None)
    return value and resolve_variables(value, {**os.environ, **settings.variables})


@cache
def _translated(name: str, written_for: str | None, wanted: str) -> str:
    if written_for in (None, wanted) or (_EVERYWHERE.fullmatch(name) and wanted in ("postgres", "duckdb", "snowflake")):
        return name
    if parse_type(name, written_for).logical is None:
        return name
    from sqlglot import errors, exp

    read = engine(written_for).DIALECT.sqlglot_name if written_for in ENGINES else None
    try:
        translated = exp.DataType.build(name, dialect=read).sql(engine(wanted).DIALECT.sqlglot_name)
    except errors.SqlglotError:
        return name
    return {"jsonb": "json"}.get(translated.lower(), translated.lower()) if wanted != "postgres" else translated.lower()
