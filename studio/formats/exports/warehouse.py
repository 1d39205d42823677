"""The engine, schema, names and types that an export is for: from the database if given, else from the contract."""

import re
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from sqlglot import errors, exp

from studio.contract import Column, Contract, Rule, Table
from studio.contract import measures as m
from studio.contract.mappings import text_of
from studio.contract.types.type_names import fits_logical_type, parse_type
from studio.contract.variables import resolve_variables, with_environment
from studio.contract.write.placement import plain_name
from studio.engines import engine_named
from studio.errors import StudioError
from studio.formats.account import Account
from studio.formats.exports.targets import ExportSettings
from studio.sources import ColumnInfo, Session, TableEntry
from studio.sources.adapters import adapter, dialect_of
from studio.sources.sql.dialect import Dialect
from studio.verification import Options
from studio.verification.catalog.declared_tables import DeclaredSession, declared_type
from studio.verification.catalog.scope import Parent, Scope
from studio.verification.catalog.tables import find_scopes

# In PostgreSQL's words; other engines get a translation.
_USUAL_TYPES = {"numeric": "numeric(38,9)", "json": "jsonb", "struct": "jsonb", "array": "jsonb"}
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
    settings: ExportSettings
    engine: str
    server: dict[str, Any]
    schema: str | None
    found: dict[str, Scope]  # the tables that the database has

    @classmethod
    def of(cls, contract: Contract, settings: ExportSettings) -> "Warehouse":
        if settings.dialect:
            settings = replace(settings, dialect=adapter(settings.dialect).DIALECT.name)
        source, server = settings.source, _server(contract, settings)
        stated = engine_named(kind := text_of(server, "type")).name or kind
        name = settings.dialect or (source.dialect.name if source else stated) or "postgres"
        schema = settings.schema or _setting(server, settings, "schema", "dataset") or contract.kept_schema
        found: dict[str, Scope] = {}
        if source:
            if name != source.dialect.name:
                raise StudioError(f"The database is {source.dialect.name}, so the dialect cannot be {name}.")
            options = Options(settings.schema or (schema if settings.server else None), variables=settings.variables)
            with source.session(settings.job, schema=options.schema_for(contract, source)) as session:
                schema = session.schema
                for table, scope in _find(session, contract, options).items():
                    found[table] = _without_session_tables(scope)
        return cls(contract, settings, name, server, schema, found)

    @cached_property
    def dialect(self) -> Dialect:
        return dialect_of(self.engine) or adapter("postgres").DIALECT

    @property
    def database(self) -> str | None:
        source = self.settings.source
        live = source.server_entry(self.schema or "", Path()) if source else None
        return _setting(live or self.server, self.settings, "database", "catalog", "project")

    @property
    def schema_or_default(self) -> str:
        return self.schema or engine_named(self.engine).default_schema

    @property
    def yaml_header(self) -> str:
        contract = plain_name(self.contract.name)
        return f"# Written by `studio export` from the contract {contract}, with SQL for {self.dialect.name}.\n"

    def note_assumptions(self, account: Account, *, needs_schema: bool) -> None:
        if not engine_named(self.engine).has_adapter:
            account.note(("servers",), self.engine, "There is no SQL for this engine, so PostgreSQL's is written.")
        if needs_schema and self.schema is None:
            reason = f"None is named, so `{self.schema_or_default}` is used. Pass --schema."
            account.note(("servers",), "schema", reason)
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
        if actual and (not logical or fits_logical_type(logical, actual.type, self.contract.standard, self.engine)):
            return DataType(actual.physical_type or "")
        return DataType(_translated(self._usual_type(table, column), "postgres", self.dialect.name), guessed=True)

    def _usual_type(self, table: Table, column: Column) -> str:
        type_ = self.scope(table.physical_name).column(column.field).type
        if column.logical_type and not fits_logical_type(column.logical_type, type_):
            type_ = declared_type(column, self.contract, self.engine) or type_
        name = (type_.item or type_).name
        return _USUAL_TYPES.get(name, name) + ("[]" if type_.name == "array" else "")

    def scope(self, table: str) -> Scope:
        return self._scopes[table]

    @cached_property
    def _scopes(self) -> dict[str, Scope]:
        """A contract may be ahead of the database, so what that lacks is taken as declared."""
        options = Options(self.schema_or_default, variables=self.settings.variables)
        scopes = _find(DeclaredSession(self.contract, self.dialect, options), self.contract, options)
        for name, live in self.found.items():
            ahead = [column for column in scopes[name].table.columns if not live.table.column(column.name)]
            parents = {link: parent for link, parent in live.parents.items() if isinstance(parent, Parent)}
            table = replace(live.table, columns=(*live.table.columns, *ahead))
            scopes[name] = replace(live, table=table, parents={**scopes[name].parents, **parents})
        return scopes

    def _actual(self, table: Table, column: Column) -> ColumnInfo | None:
        scope = self.found.get(table.physical_name)
        return scope.table.column(column.physical_name) if scope else None


def parent_of(link: m.Orphans, scope: Scope) -> tuple[TableEntry, list[str]]:
    """The table and columns that a relationship points to, as the database names them."""
    if not isinstance(parent := scope.parents[link], Parent):
        raise StudioError(parent)
    if any(key.steps for key in parent.columns):
        raise StudioError("Its parent is inside a column, which this format cannot point to.")
    names = (key.column for key in parent.columns)
    return parent.table.entry, [found.name if (found := parent.table.column(name)) else name for name in names]


def _without_session_tables(scope: Scope) -> Scope:
    """Removes a file's misfits and hidden columns, which are in tables that only this session has."""
    columns = tuple(
        replace(column, misfits=None if column.misfits and column.misfits.count else column.misfits, exact=None)
        for column in scope.table.columns
    )
    return replace(scope, table=replace(scope.table, columns=columns))


def _find(session: Session, contract: Contract, options: Options) -> dict[str, Scope]:
    every_table = [Rule(table.physical_name, m.RowCount()) for table in contract.tables]
    return find_scopes(session, contract, [*every_table, *contract.rules], options)


def _server(contract: Contract, settings: ExportSettings) -> dict[str, Any]:
    """The one that is named; else the first of the dialect in use; else the first, which the contract's SQL is for."""
    if settings.server is not None:
        named = {str(server.get("server")): server for server in contract.servers}
        if settings.server not in named:
            known = ", ".join(named) or "none"
            raise StudioError(f"{contract.name} has no server `{settings.server}`. It has: {known}.")
        return named[settings.server]
    wanted = settings.dialect or (settings.source.dialect.name if settings.source else "")
    fitting = [server for server in contract.servers if (text_of(server, "type") or "").startswith(wanted)]
    return fitting[0] if fitting else {}


def _setting(server: dict[str, Any], settings: ExportSettings, *keys: str) -> str | None:
    value = next((text for key in keys if (text := text_of(server, key))), None)
    return value and resolve_variables(value, with_environment(settings.variables))


@cache
def _translated(name: str, written_for: str | None, wanted: str) -> str:
    if written_for in (None, wanted) or (_EVERYWHERE.fullmatch(name) and engine_named(wanted).has_standard_type_names):
        return name
    if parse_type(name, written_for).logical is None:
        return name
    read = dialect.sqlglot_name if (dialect := dialect_of(written_for)) else None
    try:
        translated = exp.DataType.build(name, dialect=read).sql(engine_named(wanted).sqlglot_name)
    except errors.SqlglotError:
        return name
    lacks_jsonb = "jsonb" in engine_named(wanted).stand_ins or "jsonb" in engine_named(wanted).type_aliases
    return "json" if translated.lower() == "jsonb" and lacks_jsonb else translated.lower()
