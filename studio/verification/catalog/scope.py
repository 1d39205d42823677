"""A contract's table, found in a database: what measures are compiled against."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from sqlglot import exp

from studio.contract.measures import Field, Orphans
from studio.contract.types.column_types import ResolvedType
from studio.errors import StudioError
from studio.sources import ColumnInfo, TableInfo
from studio.sources.sql.dialect import Dialect


class Parent(NamedTuple):
    """Where a relationship points, by the names that the database has."""

    table: TableInfo
    columns: tuple[Field, ...]


@dataclass(frozen=True)
class Scope:
    """Not the part of a table that one rule is about, which is a `RuleScope`."""

    dialect: Dialect
    table: TableInfo
    where: exp.Expr | None = None
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    # The run's tables, by schema (None for the run's own) and the name that the contract has.
    others: Mapping[tuple[str | None, str], TableInfo] = field(default_factory=dict, repr=False)
    # Each relationship's parent, or why there is none. Without an entry, it is looked for in `others`.
    parents: Mapping[Orphans, Parent | str] = field(default_factory=dict, repr=False)
    # The tables that `--table` replaces, by the contract's name, with what is read instead or why nothing can be.
    redirected: Mapping[str, TableInfo | str] = field(default_factory=dict, repr=False)
    # The `format` of each date or time that states one.
    date_formats: Mapping[Field, str] = field(default_factory=dict, repr=False)
    types: Mapping[Field, ResolvedType] = field(default_factory=dict, repr=False)  # as the contract states them
    written_name: str | None = None  # the contract's name for the table, if that is not the one that is read
    run_schema: str | None = None  # where bare table names are, if that is not the table's own schema
    note: str | None = None  # on how the filter applied
    now: datetime | None = None  # the database's time, where a rule needs it before its query can be written

    def column(self, field: Field) -> ColumnInfo:
        if (column := self.table.column(field.column)) is None:
            raise StudioError(f"{self.table.name} has no column `{field.column}`.")
        return column

    def select_text(self, values: str) -> str:
        """As `select`, for values that are rendered already. Thousands of rules share this one rendering."""
        before, after = self._around_values
        return before + values + after

    @cached_property
    def _around_values(self) -> tuple[str, str]:
        before, _, after = self.dialect.render(self.select(exp.Var(this="\0")), copy=False).partition("\0")
        return before, after

    def select(self, *expressions: exp.Expr) -> exp.Select:
        """From the rows in scope."""
        query = exp.Select(expressions=list(expressions), from_=exp.From(this=self.dialect.table(self.table.entry)))
        return query.where(self.where.copy(), copy=False) if self.where else query
