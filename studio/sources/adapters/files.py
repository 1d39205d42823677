"""CSV, TSV, Parquet, JSON and Avro files: one file, a glob, or a folder of tables."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from studio.contract import Table
from studio.errors import ConnectionFailed, QueryFailed, StudioError
from studio.job import Job
from studio.sources.adapters.duckdb import DIALECT as DIALECT
from studio.sources.catalog import ColumnInfo, TableEntry, TableInfo
from studio.sources.files.csv_loader import load_csv
from studio.sources.files.file_search import FORMATS, FileTable, has_placeholder, is_pattern, locate
from studio.sources.files.json_loader import load_json
from studio.sources.files.session import SCHEMA, LoadingSession
from studio.sources.files.sql_text import literal_path, name
from studio.sources.files.staged_table import StagedTable
from studio.sources.files.typed_files import avro_query, parquet_query
from studio.sources.source import Row, Session, Settings, Source

_ENCODINGS = {"utf8": "utf-8", "utf16": "utf-16", "latin1": "latin-1", "iso88591": "latin-1"}
_TEXT_LOADERS = {"csv": load_csv, "json": load_json}
_MOST_NAMED = 5
_CAUSES = {
    "magic bytes|too small to be a Parquet": "is cut short, or is not a Parquet file. Write it again.",
    "Invalid unicode|not utf-8|invalid UTF-8|byte order mark": "is not plain UTF-8 text. Save it as UTF-8.",
    "Maximum line size of|maximum_object_size": "has a line or a record of more than 16 MiB{where}.",
    "Malformed JSON": "is not valid JSON{where}.",
}


def from_url(url: str) -> Source:
    return Files(Path(url.partition("://")[2].removeprefix("/")))


def from_server(entry: dict[str, Any], folder: Path) -> Source:
    if not entry.get("path"):
        raise ConnectionFailed("This local server has no `path`. Add the path of its files.")
    stated = str(entry.get("format") or "").lower()
    if stated and f".{stated}" not in FORMATS:
        raise ConnectionFailed(f"The format `{stated}` is not supported. Use csv, parquet, json or avro.")
    encoding = re.sub("[-_]", "", str(entry.get("encoding") or "utf-8").lower())
    if encoding not in _ENCODINGS:
        raise ConnectionFailed(f"The encoding `{entry['encoding']}` is not supported. Use UTF-8, UTF-16 or Latin-1.")
    return Files(folder / str(entry["path"]), FORMATS.get(f".{stated}"), _ENCODINGS[encoding])


class Files(Source):
    reads_by_contract = True
    has_schemas = False
    dialect = DIALECT

    def __init__(self, path: Path, format_: str | None = None, encoding: str = "utf-8") -> None:
        self.path = Path(os.path.abspath(path.expanduser()))
        self.format, self.encoding = format_, encoding
        self.address = str(self.path)
        self.label = next(p for p in (self.path, *self.path.parents) if not is_pattern(p)).name.split(".")[0] or "files"

    def connect(self, job: Job, settings: Settings) -> Session:
        if has_placeholder(self.path):
            return _PlaceholderSession(self, job, settings)
        return FilesSession(locate(self.path, self.format), self.encoding, job, settings)

    def server_entry(self, schema: str, folder: Path) -> dict[str, Any] | None:
        formats = {table.format for table in locate(self.path, self.format) if table.format}
        relative = Path(os.path.relpath(self.path, folder)).as_posix()
        entry = {"server": self.label, "type": "local", "path": relative, "format": min(formats)}
        return entry if len(formats) == 1 else None


class FilesSession(LoadingSession):
    def __init__(self, tables: list[FileTable], encoding: str, job: Job, settings: Settings) -> None:
        self._files, self._encoding = {table.name: table for table in tables}, encoding
        self._read_in_place: dict[Path, tuple[int, ...] | None] = {}
        paths = [path for table in tables for path in table.paths]
        readable = {*map(str, paths), *map(literal_path, paths)}
        super().__init__([TableEntry(SCHEMA, table.name) for table in tables], readable, job, settings)

    def execute(self, sql: str, limit: int | None) -> list[Row]:
        """Each statement reads a Parquet file anew, so two could see different contents."""
        rows = super().execute(sql, limit)
        if changed := next((path for path, seen in self._read_in_place.items() if _version(path) != seen), None):
            raise QueryFailed(f"{changed.name} changed while it was read. Run again.", own_fault=False)
        return rows

    def tables(self) -> list[TableEntry]:
        return [replace(entry, stored_bytes=_size(self._files[entry.name])) for entry in super().tables()]

    def load(self, origin: str, table: str, promised: Table | None) -> tuple[ColumnInfo, ...] | None:
        files = self._files[origin]
        if fault := files.fault or self._left_out(files, table):
            raise StudioError(fault)
        try:
            if load := _TEXT_LOADERS.get(files.format):
                staged = StagedTable(self.rows, table, self.scratch, promised, self.contract)
                columns = load(staged, files.paths, self._encoding)
                self.passed_over[table] = " ".join(staged.passed_over[:_MOST_NAMED]) or None
                return columns
            if files.format == "parquet":
                expected = [column.physical_name for column in promised.columns] if promised else []
                self._read_in_place |= {path: _version(path) for path in files.paths}
                self.rows(f"CREATE VIEW {SCHEMA}.{name(table)} AS {parquet_query(self.rows, files, expected)}")
            else:
                self.rows(f"CREATE TABLE {SCHEMA}.{name(table)} AS {avro_query(files.paths, self.scratch)}")
        except QueryFailed as failure:
            raise (_unreadable(files, failure) if failure.own_fault else failure) from None
        return None

    def _left_out(self, files: FileTable, table: str) -> str | None:
        """Where a whole folder stands for the table, data in it that the contract has no other table for."""
        if self.contract and (table != files.name or files.name == files.root.name):
            for other, path in files.neighbours:
                if not self.contract.table(other):
                    return f"{path} would be left out of {table}. Move it, or name the table's files by a glob."
        return None


class _PlaceholderSession(FilesSession):
    """For a path with `{table}`. Only the tables' names can tell whose file `orders_eu_1.csv` is."""

    def __init__(self, source: Files, job: Job, settings: Settings) -> None:
        super().__init__(locate(source.path, source.format), source.encoding, job, settings)
        self._source = source
        self._known: set[str] = set()

    def describe(self, schema: str, names: Sequence[str]) -> dict[str, TableInfo]:
        stated = [table.physical_name for table in self.contract.tables] if self.contract else []
        if new := {*stated, *names} - self._known:
            self._known |= new
            self._files = {table.name: table for table in locate(self._source.path, self._source.format, self._known)}
            self._entries = {table: TableEntry(SCHEMA, table) for table in self._files}
        return super().describe(schema, names)


def _version(path: Path) -> tuple[int, ...] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns


def _size(files: FileTable) -> int | None:
    try:
        return sum(path.stat().st_size for path in files.paths)
    except OSError:
        return None


def _unreadable(files: FileTable, failure: QueryFailed) -> StudioError:
    # DuckDB's own message runs to many lines, and quotes the row.
    details = str(failure.__context__)
    which = next((path.name for path in files.paths if str(path) in details), files.paths[0].name)
    line = re.search(r"Error on Line: ([0-9]+)|in line ([0-9]+)", details)
    where = f" near line {line[1] or line[2]}" if line else ""
    cause = next((cause for sign, cause in _CAUSES.items() if re.search(sign, details, re.IGNORECASE)), None)
    return StudioError(f"{which} {cause.format(where=where)}" if cause else f"Cannot read {which}: {failure}")
