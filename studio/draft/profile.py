"""What a table's rows look like, counted in the database."""

from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

from studio.sources import ColumnInfo, Session, TableInfo
from studio.verify.predicates import present
from studio.verify.scope import Scope

MOST_LISTED_VALUES = 12


@dataclass
class ColumnProfile:
    column: ColumnInfo
    filled: int = 0
    distinct: int | None = None
    negative: int | None = None
    age: float | None = None  # seconds since the newest value
    values: dict[Any, int] = field(default_factory=dict)


@dataclass(frozen=True)
class TableProfile:
    table: TableInfo
    rows: int
    columns: list[ColumnProfile]


def profile_table(session: Session, table: TableInfo) -> TableProfile:
    scope = Scope(session.dialect, table)
    profiles = [ColumnProfile(column) for column in table.columns if column.readable]
    wanted = [(profile, *each) for profile in profiles for each in _aggregates(profile.column, scope).items()]
    rows, *values = session.rows(scope.select(exp.Count(this=exp.Star()), *(each[2] for each in wanted)))[0]
    for (profile, name, _), value in zip(wanted, values, strict=True):
        setattr(profile, name, value)
    for profile in profiles:
        if profile.column.type.is_text and 0 < (profile.distinct or 0) <= MOST_LISTED_VALUES:
            value = session.dialect.column(profile.column.name)
            query = scope.select(session.dialect.exact_text(value), exp.Count(this=exp.Star()))
            profile.values = dict(session.rows(query.where(present(value)).group_by("1")))
    return TableProfile(table, rows, profiles)


def _aggregates(column: ColumnInfo, scope: Scope) -> dict[str, exp.Expr]:
    dialect, value = scope.dialect, scope.dialect.column(column.name)
    aggregates: dict[str, exp.Expr] = {"filled": exp.Count(this=value.copy())}
    if column.type.is_text:
        aggregates["distinct"] = exp.Count(this=exp.Distinct(expressions=[dialect.exact_text(value)]))
    if column.type.logical in ("integer", "number") and column.type.name != "money":
        nan = dialect.is_nan(value, column.type)
        aggregates["negative"] = dialect.count_where(exp.or_(value < 0, nan) if nan else value < 0)
    if column.type.logical == "timestamp":
        aggregates["age"] = dialect.seconds_since(dialect.instant(exp.Max(this=value.copy()), column.type, "UTC"))
    return aggregates
