"""A contract's table, found in a database: what measures are compiled against."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlglot import exp

from studio.contract.measures import Field
from studio.errors import StudioError
from studio.sources import ColumnInfo, TableInfo
from studio.sources.dialect import Dialect


@dataclass(frozen=True)
class Scope:
    dialect: Dialect
    table: TableInfo
    where: exp.Expr | None = None
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    # Other tables that its rules name, by schema (None for the run's own) and the name as the rule has it.
    others: Mapping[tuple[str | None, str], TableInfo] = field(default_factory=dict, repr=False)

    def column(self, field: Field) -> ColumnInfo:
        if (column := self.table.column(field.column)) is None:
            raise StudioError(f"{self.table.name} has no column `{field.column}`.")
        return column

    def select(self, *expressions: exp.Expr) -> exp.Select:
        """From the rows in scope."""
        query = exp.Select(expressions=list(expressions)).from_(self.dialect.table(self.table.entry), copy=False)
        return query.where(self.where.copy(), copy=False) if self.where else query
