"""An in-memory DuckDB session that loads each table on first use, and can read no other file."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace

from studio.contract import Contract, Table
from studio.contract.types.type_names import parse_type
from studio.errors import QueryFailed, StudioError
from studio.job import Job
from studio.sources.adapters.duckdb import NO_DOWNLOADS, DuckDbSession, seal
from studio.sources.catalog import ColumnInfo, Constraints, TableEntry, TableInfo, match_name
from studio.sources.files.sql_text import name, texts
from studio.sources.files.staged_table import PRIVATE_SCHEMA
from studio.sources.source import Settings
from studio.temporary_folders import Scratch

SCHEMA = "main"


class LoadingSession(DuckDbSession):
    def __init__(self, entries: list[TableEntry], readable: Iterable[str], job: Job, settings: Settings) -> None:
        import duckdb

        # Data that outgrows memory spills here, and not into the user's folder.
        self._scratch = Scratch()
        self.scratch = self._scratch.path
        connection = duckdb.connect(config=NO_DOWNLOADS)
        connection.execute(
            f"SET allowed_directories = {texts([self.scratch])}; SET allowed_paths = {texts(readable)};"
            f"CREATE SCHEMA {PRIVATE_SCHEMA}"
        )
        seal(connection, self.scratch)
        super().__init__(connection, job, replace(settings, schema=None))
        self._entries = {entry.name: entry for entry in entries}
        self._loaded: dict[str, TableInfo] = {}
        self.contract: Contract | None = None
        self.passed_over: dict[str, str | None] = {}  # by table, as TableInfo has it

    @abstractmethod
    def load(self, origin: str, table: str, promised: Table | None) -> tuple[ColumnInfo, ...] | None:
        """Make `table` from the source's table `origin`. None means that DuckDB's catalog describes it."""

    def expect(self, contract: Contract) -> None:
        self.contract = contract

    def tables(self) -> list[TableEntry]:
        return list(self._entries.values())

    def describe(self, schema: str, names: Sequence[str]) -> dict[str, TableInfo]:
        for wanted in names:
            origin = match_name(wanted, self._entries)
            # One file, checked against a contract of one table, is that table whatever it is called.
            only = self.contract and [table.physical_name for table in self.contract.tables] == [wanted]
            table = origin or wanted
            if origin is None and only and len(self._entries) == 1:
                origin = next(iter(self._entries))
            if origin and table not in self._loaded:
                self._load(origin, table)
        return dict(self._loaded)

    def constraints(self, schema: str, names: Sequence[str]) -> dict[str, Constraints]:
        return dict.fromkeys(names, Constraints())

    def execute(self, sql: str, limit: int | None) -> list[tuple[object, ...]]:
        # A contract's SQL may name another table of the folder, which nothing has described.
        try:
            return super().execute(sql, limit)
        except QueryFailed as failure:
            absent = re.search("Table with name (.+) does not exist", str(failure))
            origin = match_name(absent[1], self._entries) if absent else None
            if origin is None or origin in self._loaded:
                raise
        try:
            self._load(origin, origin)
        except StudioError as error:
            raise QueryFailed(str(error)) from None
        return self.execute(sql, limit)

    def close(self) -> None:
        super().close()
        self._scratch.remove()

    def _load(self, origin: str, table: str) -> None:
        self.job.progress(f"Reading {origin}")
        entry = replace(self._entries[origin], name=table)
        promised = self.contract.table(table) if self.contract else None
        try:
            with self.loading():
                columns = self.load(origin, table, promised)
        except StudioError:
            self.connection.execute(f"DROP TABLE IF EXISTS {SCHEMA}.{name(table)}")
            self.connection.execute(f"DROP TABLE IF EXISTS {PRIVATE_SCHEMA}.{name(table)}")
            raise
        columns = self._catalogued(table) if columns is None else columns
        self._loaded[table] = TableInfo(entry, columns, passed_over=self.passed_over.get(table))

    def _catalogued(self, table: str) -> tuple[ColumnInfo, ...]:
        described = self.rows(f"DESCRIBE {SCHEMA}.{name(table)}")
        return tuple(ColumnInfo(str(row[0]), str(row[1]), parse_type(str(row[1]), "duckdb")) for row in described)
