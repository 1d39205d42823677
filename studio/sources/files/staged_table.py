"""A table being loaded from text: each value as written beside its typed reading, until the misfits are known."""

from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

from sqlglot import exp

from studio.contract.types.column_types import FLOAT_DIGITS, FLOAT_WHOLE
from studio.contract.types.type_names import parse_type
from studio.errors import StudioError
from studio.sources.adapters.duckdb import EXACT_STORAGE, exact_column
from studio.sources.catalog import ColumnInfo, Misfits
from studio.sources.files.sql_text import Run, name, text
from studio.sources.files.typed_text import Target, exact_digits

PRIVATE_SCHEMA = "loading"
_WIDE = 100


@dataclass(eq=False)
class StagedColumn:
    name: str
    index: int
    target: Target | None = None
    stated_type: str | None = None  # the contract's physical type, which a text file takes on
    has_text: bool = True  # false once every value is read and its text let go
    exact: str | None = None  # see ColumnInfo

    @property
    def raw(self) -> str:
        return f"c{self.index}"

    @property
    def typed(self) -> str:
        return f"t{self.index}"


@dataclass
class Staging:
    run: Run
    table: str
    scratch: Path
    columns: list[StagedColumn] = field(default_factory=list)
    # Each file with its first rowid.
    files: list[tuple[int, Path]] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)  # a sentence for each kind of row that may have been data

    @property
    def relation(self) -> str:
        return f"main.{name(self.table)}"

    def place(self, rowid: int) -> str:
        """Rows count from 1 at the first row of data."""
        start, path = self.files[bisect_right(self.files, rowid, key=lambda file: file[0]) - 1]
        return f"row {rowid - start + 1:,} of {path.name}"

    def rewrite(self, columns: list[str]) -> bool:
        """Copy a wide table, for which that is quicker than an ALTER a column. Not if its rowids would change."""
        gapless = f"SELECT count(*) = COALESCE(max(rowid) + 1, 0) FROM {self.relation}"
        if len(self.columns) < _WIDE or not self.run(gapless)[0][0]:
            return False
        self.run(f"CREATE OR REPLACE TABLE {self.relation} AS SELECT {', '.join(columns)} FROM {self.relation}")
        return True

    def publish(self, misfit: dict[int, str]) -> tuple[ColumnInfo, ...]:
        """Leave only the typed columns, under their own names. `misfit` has a condition for each converted column."""
        self._keep_digits()
        counted = ", ".join(f"count(if({test}, 1, NULL)), min(if({test}, rowid, NULL))" for test in misfit.values())
        totals = iter(self.run(f"SELECT {counted} FROM {self.relation}")[0] if misfit else ())
        found = {index: (next(totals), next(totals)) for index in misfit}
        infos = [self._info(column, misfit, *found.get(column.index, (0, 0))) for column in self.columns]
        present = [row[0] for row in self.run(f"SELECT column_name FROM (DESCRIBE {self.relation})")]
        kept = {column.typed if column.typed in present else column.raw: column.name for column in self.columns}
        kept |= {f"e{column.index}": column.exact for column in self.columns if column.exact}
        if self.rewrite([f"{old} AS {name(new)}" for old, new in kept.items()]):
            return tuple(infos)
        changes = [f"DROP COLUMN {column}" for column in present if column not in kept]
        # In two steps, since a file may have a column called c0.
        changes += [f"RENAME COLUMN {old} TO {name(chr(1) + old)}" for old in kept]
        changes += [f"RENAME COLUMN {name(chr(1) + old)} TO {name(new)}" for old, new in kept.items()]
        self.run("; ".join(f"ALTER TABLE {self.relation} {change}" for change in changes))
        return tuple(infos)

    def _keep_digits(self) -> None:
        """A number of no stated size is a double. Where that rounds it, its digits go in a hidden column."""
        rounds = {}
        for column in self.columns:
            if (target := column.target) and target.type.name == "numeric" and target.storage == "DOUBLE":
                long = f" OR length({column.raw}) > {FLOAT_DIGITS}" if target.keeps_every_digit else ""
                rounds[column] = f"abs({column.typed}) >= {FLOAT_WHOLE}{long}"
        found = ", ".join(f"bool_or({test})" for test in rounds.values())
        for column in compress(rounds, self.run(f"SELECT {found} FROM {self.relation}")[0] if rounds else ()):
            column.exact, digits = exact_column(column.index), exact_digits(column.raw, column.typed)
            self.run(f"ALTER TABLE {self.relation} ADD COLUMN e{column.index} {EXACT_STORAGE}")
            self.run(f"UPDATE {self.relation} SET e{column.index} = {digits} WHERE {rounds[column]}")

    def _info(self, column: StagedColumn, misfit: dict[int, str], count: int, first: int) -> ColumnInfo:
        storage = column.target.storage if column.target else "VARCHAR"
        misfits = self._keep_misfits(column, misfit[column.index], count, first) if count else None
        type_ = parse_type(storage, "duckdb")
        return ColumnInfo(column.name, column.stated_type or storage, type_, misfits=misfits, exact=column.exact)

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
        return Misfits(exp.Var(this=condition), count, self.place(first), listing)


def require_same_columns(first: tuple[Path, list[str]], other: tuple[Path, list[str]]) -> None:
    for (path, names), (other_path, other_names) in ((first, other), (other, first)):
        known = {each.casefold() for each in other_names}
        if lacking := [each for each in names if each.casefold() not in known]:
            raise StudioError(
                f"The files of one table must have the same columns: {path.name} has `{lacking[0]}`, "
                f"and {other_path.name} does not."
            )
