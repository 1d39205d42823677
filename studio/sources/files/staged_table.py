"""A table being loaded from text: raw and parsed columns side by side, until the misfits are counted."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import Any

from sqlglot import exp

from studio.contract import Contract, Table
from studio.contract.types.column_types import FLOAT_DIGITS, FLOAT_WHOLE, resolve_type
from studio.contract.types.type_names import UNSTATED, parse_type
from studio.errors import StudioError
from studio.sources.adapters.duckdb import EXACT_STORAGE, exact_column
from studio.sources.catalog import ColumnInfo, Misfits
from studio.sources.files.sql_text import Run, name, text
from studio.sources.files.typed_text import TEXT, TargetType, exact_digits, plain

PRIVATE_SCHEMA = "loading"
_WIDE = 100


@dataclass(eq=False)
class StagedColumn:
    name: str
    index: int
    target: TargetType = TEXT
    is_inferred: bool = True  # the contract states no type for it
    stated_type: str | None = None  # the contract's physical type, which a text file takes on
    has_text: bool = True  # false once every value is parsed and its text is dropped
    exact: str | None = None  # see ColumnInfo

    @property
    def raw(self) -> str:
        return f"c{self.index}"

    @property
    def typed(self) -> str:
        return f"t{self.index}"

    @property
    def is_converted(self) -> bool:
        return self.target.kind != "string"

    def info(self, misfits: Misfits | None) -> ColumnInfo:
        storage = self.target.storage
        type_ = parse_type(storage, "duckdb")
        return ColumnInfo(self.name, self.stated_type or storage, type_, misfits=misfits, exact=self.exact)


@dataclass
class StagedTable:
    run: Run
    table: str
    scratch: Path
    stated: Table | None  # the contract's table, if there is one
    contract: Contract | None
    columns: list[StagedColumn] = field(default_factory=list)
    # Each file with its first rowid.
    files: list[tuple[int, Path]] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)  # a sentence for each kind of row that may have been data

    @property
    def relation(self) -> str:
        return f"main.{name(self.table)}"

    @property
    def stated_names(self) -> list[str]:
        return [column.physical_name for column in self.stated.columns] if self.stated else []

    def set_columns(self, names: list[str]) -> None:
        """The file's columns, each with the type that the contract gives it."""
        self.columns = [StagedColumn(each, index) for index, each in enumerate(names)]
        for column in self.columns:
            if self.stated and self.contract and (stated := self.stated.column(column.name)):
                resolved = resolve_type(stated, self.contract)
                column.stated_type = stated.physical_type if resolved.physical else None
                # A file keeps any array or object as JSON, so that physical type adds nothing.
                type_ = resolved.type if resolved.stored.is_json else resolved.stored
                if type_ != UNSTATED:
                    column.target = TargetType(
                        type_, resolved.timezone, resolved.date_pattern, resolved.keeps_every_digit
                    )
                    column.is_inferred = False

    def select(self, expressions: Iterable[str], where: str = "true") -> tuple[Any, ...]:
        """The first row that the expressions give. Without any, no query runs."""
        listed = ", ".join(expressions)
        return self.run(f"SELECT {listed} FROM {self.relation} WHERE {where}")[0] if listed else ()

    def has_row(self, condition: str) -> bool:
        return bool(self.run(f"SELECT 1 FROM {self.relation} WHERE {condition} LIMIT 1"))

    def row_name(self, rowid: int) -> str:
        """Such as `row 12 of orders.csv`. Rows count from 1 at the first row of data."""
        start, path = self.files[bisect_right(self.files, rowid, key=lambda file: file[0]) - 1]
        return f"row {rowid - start + 1:,} of {path.name}"

    def add_typed_columns(self, columns: list[StagedColumn]) -> None:
        self.add_columns({c.typed: (c.target.storage, plain(c.raw, c.target)) for c in columns if c.is_converted})

    def add_columns(self, columns: dict[str, tuple[str, str]]) -> None:
        """Takes each new column's name, with its type and its value."""
        if columns and self._rewrite(["*", *(f"{value} AS {new}" for new, (_, value) in columns.items())]):
            return
        alter = f"ALTER TABLE {self.relation}"
        for new, (storage, value) in columns.items():
            # Changing a column's type rewrites it in parallel, where an UPDATE would go row by row.
            self.run(f"{alter} ADD COLUMN {new} BOOLEAN; {alter} ALTER {new} TYPE {storage} USING {value}")

    def _rewrite(self, columns: list[str]) -> bool:
        """Copy a wide table, for which that is quicker than an ALTER a column. Not if its rowids would change."""
        if len(self.columns) < _WIDE or not self.select(["count(*) = COALESCE(max(rowid) + 1, 0)"])[0]:
            return False
        self.run(f"CREATE OR REPLACE TABLE {self.relation} AS SELECT {', '.join(columns)} FROM {self.relation}")
        return True

    def publish(self, misfit: dict[StagedColumn, str]) -> tuple[ColumnInfo, ...]:
        """Leave only the typed columns, under their own names. `misfit` has a condition for each converted column."""
        self._keep_digits()
        counts = self.select(f"(count(if({test}, 1, NULL)), min(if({test}, rowid, NULL)))" for test in misfit.values())
        misfits = {
            column: self._keep_misfits(column, test, count, first)
            for (column, test), (count, first) in zip(misfit.items(), counts, strict=True)
            if count
        }
        infos = tuple(column.info(misfits.get(column)) for column in self.columns)
        present = [row[0] for row in self.run(f"SELECT column_name FROM (DESCRIBE {self.relation})")]
        kept = {column.typed if column.typed in present else column.raw: column.name for column in self.columns}
        kept |= {f"e{column.index}": column.exact for column in self.columns if column.exact}
        if self._rewrite([f"{old} AS {name(new)}" for old, new in kept.items()]):
            return infos
        changes = [f"DROP COLUMN {column}" for column in present if column not in kept]
        # In two steps, since a file may have a column called c0.
        changes += [f"RENAME COLUMN {old} TO {name(chr(1) + old)}" for old in kept]
        changes += [f"RENAME COLUMN {name(chr(1) + old)} TO {name(new)}" for old, new in kept.items()]
        self.run("; ".join(f"ALTER TABLE {self.relation} {change}" for change in changes))
        return infos

    def _keep_digits(self) -> None:
        """A number of no stated size is a double. Where that rounds it, its digits go in a hidden column."""
        rounds = {}
        for column in self.columns:
            if column.target.type.name == "numeric" and column.target.storage == "DOUBLE":
                long = f" OR length({column.raw}) > {FLOAT_DIGITS}" if column.target.keeps_every_digit else ""
                rounds[column] = f"abs({column.typed}) >= {FLOAT_WHOLE}{long}"
        for column in compress(rounds, self.select(f"bool_or({test})" for test in rounds.values())):
            column.exact, digits = exact_column(column.index), exact_digits(column.raw, column.typed)
            self.run(f"ALTER TABLE {self.relation} ADD COLUMN e{column.index} {EXACT_STORAGE}")
            self.run(f"UPDATE {self.relation} SET e{column.index} = {digits} WHERE {rounds[column]}")

    def _keep_misfits(self, column: StagedColumn, test: str, count: int, first: int) -> Misfits:
        kept = f"{PRIVATE_SCHEMA}.{name(f'{self.table} {column.index}')}"
        starts = ", ".join(f"({start}, {text(path.name)})" for start, path in self.files)
        rows = f"SELECT rowid AS place, {column.raw} AS value FROM {self.relation} WHERE {test}"
        files = f"(VALUES {starts}) AS files(start, file)"
        self.run(f"CREATE TABLE {kept} AS SELECT * FROM ({rows}) ASOF JOIN {files} ON place >= start")
        # A column called rowid hides DuckDB's own.
        hidden = any(each.name.lower() == "rowid" for each in self.columns)
        condition = "false" if hidden else f"rowid IN (SELECT place FROM {kept})"
        listing = f'SELECT file, place - start + 1 AS "row", value FROM {kept} ORDER BY place'
        return Misfits(exp.Var(this=condition), count, self.row_name(first), listing)


def require_same_columns(first: tuple[Path, list[str]], other: tuple[Path, list[str]]) -> None:
    for (path, names), (other_path, other_names) in ((first, other), (other, first)):
        known = {each.casefold() for each in other_names}
        if lacking := [each for each in names if each.casefold() not in known]:
            raise StudioError(
                f"The files of one table must have the same columns: {path.name} has `{lacking[0]}`, "
                f"and {other_path.name} does not."
            )
