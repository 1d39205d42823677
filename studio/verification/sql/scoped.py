"""The parts of a rule of known shape, each ready to run on its table."""

from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from studio.contract import measures as m
from studio.contract.scopes.figures import Kind
from studio.contract.scopes.shapes import Shape, query_shape
from studio.contract.scopes.windows import window_sql
from studio.verification.catalog.scope import Scope
from studio.verification.sql.user_sql import value_and_filter, whole_table_query
from studio.verification.sql.values import all_of, when

_CANNOT_FAIL = (exp.Column, exp.Identifier, exp.Is, exp.Null, exp.Not, exp.Paren)
_ALWAYS = "1 = 1"


class ShapeSql(NamedTuple):
    shape: Shape
    figure: exp.Expr  # the aggregate, as written
    bad: exp.Expr | None  # true of the rows that it counts
    where: exp.Expr | None
    window: exp.Expr | None
    keys: tuple[str, ...]  # of its groups, as the table names them

    @property
    def in_scope(self) -> exp.Expr | None:
        parts = [each.copy() for each in (self.where, self.window) if each]
        return all_of(*parts) if parts else None

    @property
    def counted_value(self) -> exp.Expr:
        """Of a count of repeats."""
        return next(self.figure.find_all(exp.Distinct)).expressions[0].copy()  # type: ignore[no-any-return]

    def rows_that(self, condition: exp.Expr | None) -> exp.Expr:
        """Of the rows in `where` that meet the condition, which is not tried on any other."""
        one = exp.Literal.number(1)
        if self.where and condition and all(isinstance(node, _CANNOT_FAIL) for node in condition.walk()):
            # Bad rows are few, so the scope is seldom tried.
            return exp.Count(this=when(all_of(condition.copy(), self.where.copy()), one))
        counted = when(condition.copy(), one) if condition else one
        if self.where:
            return exp.Count(this=when(self.where.copy(), counted))
        return exp.Count(this=counted if condition else exp.Star())

    def within_where(self, aggregates: exp.Expr) -> exp.Expr:
        """A copy in which each SUM, AVG, MIN and MAX skips the rows outside `where`."""
        copy = aggregates.copy()
        if self.where:
            for call in list(copy.find_all(exp.Sum, exp.Avg, exp.Min, exp.Max)):
                call.set("this", when(self.where.copy(), call.this))
        return copy


def shape_sql(query: m.Query, scope: Scope, *, only_scoped: bool = False) -> ShapeSql | None:
    """None for SQL of no known shape. The parts are guarded and translated as the whole query would be."""
    dialect = query.dialect or scope.dialect.name
    shape = query_shape(replace(query, dialect=dialect, spells=None), scope.written_name or scope.table.name)
    if shape is None or (only_scoped and not shape.scope):
        return None
    figure, own = shape.figure, shape.scope
    bad = figure.argument if figure.kind is Kind.BAD_ROWS else ""
    texts = (bad, own.where, window_sql(own.window, dialect) if own.window else "")
    value = "COUNT(*)" if figure.kind in (Kind.BAD_ROWS, Kind.QUERY) else figure.sql
    sql = f"SELECT {value} FROM {{object}} WHERE {' AND '.join(f'({text or _ALWAYS})' for text in texts)}"
    parts = value_and_filter(whole_table_query(replace(query, sql=sql), scope), scope)
    conditions = list(parts.where.flatten(unnest=False)) if parts and parts.where else []
    # A variable may hold brackets of its own.
    if parts is None or len(conditions) != len(texts):
        return None
    bad_rows, where, window = (each if text else None for each, text in zip(conditions, texts, strict=True))
    keys = tuple(scope.column(m.Field(name)).name for name in own.each)
    return ShapeSql(shape, parts.expression, bad_rows, where, window, keys)
