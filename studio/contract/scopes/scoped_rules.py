"""Giving a rule a scope, which makes it a SQL rule, and taking that away again."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from studio.contract import measures as m
from studio.contract.measures.queries import condition_of, count_where
from studio.contract.model import Contract
from studio.contract.rule import Rule
from studio.contract.rule_sql import has_zone
from studio.contract.scopes.conditions import bad_row_sql, measure_of
from studio.contract.scopes.figures import OR_ZERO, Figure, Kind, age_sql, bad_rows_sql, repeats_sql
from studio.contract.scopes.scope import WHOLE_TABLE, RuleScope
from studio.contract.scopes.shapes import KEY_REPEATS, ROW_COUNT_ALIAS, Shape, key_columns, query_shape
from studio.contract.scopes.windows import window_sql
from studio.contract.sql_names import sql_name, with_column_named
from studio.contract.sql_words import all_of, conjuncts, fill, is_expression, keys, own_words, sql_words
from studio.contract.tables import Column
from studio.contract.threshold import Threshold
from studio.contract.types.values import value_text
from studio.engines import engine_named
from studio.errors import EditRefused

_EACH = """SELECT {worst}(measured) FROM (
  SELECT {groups}, {figure} AS measured
  FROM {rows}
  GROUP BY {groups}{floor}) AS each_group"""


def shape_of(rule: Rule) -> Shape | None:
    """Of a SQL rule that has a scope, as its threshold reads it."""
    if not (isinstance(rule.measure, m.Query) and _may_have_scope(rule.measure.sql, rule.threshold)):
        return None
    shape = query_shape(rule.measure, rule.table)
    if shape and shape.counts_all and not rule.threshold.holds(0):
        # "At least ten paid orders" counts good rows.
        shape = Shape(Figure(Kind.ROWS, "COUNT(*)", "rows"), replace(shape.scope, where=shape.figure.argument))
    # A floor under the highest group's value says "some group", not "each".
    return shape if shape and shape.scope and shape.worst in (None, _worst(rule.threshold)) else None


def scope_of(rule: Rule) -> RuleScope:
    return shape.scope if (shape := shape_of(rule)) else WHOLE_TABLE


def unscoped(rule: Rule, contract: Contract | None = None) -> Rule:
    """The same rule on the whole table. With the contract, it has its column's type and zone."""
    if (shape := shape_of(rule)) is None:
        return rule
    assert isinstance(rule.measure, m.Query)
    table = contract.table(rule.table) if contract else None
    field = rule.measure.field
    if table and field and field in table.fields:
        measure = _measure(shape.figure, rule.measure, rule.table, table.fields[field])
    else:
        measure = _measure_by_name(shape.figure, rule.measure, rule.table)
    unit = shape.figure.unit or rule.unit
    return replace(rule, measure=measure, unit="" if isinstance(measure, m.Query) and unit == "rows" else unit)


def with_scope(rule: Rule, scope: RuleScope, contract: Contract) -> Rule:
    """In place of any that it has. Raises EditRefused if plain SQL cannot say that."""
    plain = unscoped(rule, contract)
    if not scope:
        return plain
    fields = plain.measure.reads
    if any(field.steps for field in fields):
        raise EditRefused("A rule inside a column takes no scope, since plain SQL cannot name its value.")
    field = fields[0] if len(fields) == 1 else None
    sql = _scoped_sql(plain, scope, contract)
    query = m.Query(with_column_named(sql, field.column, contract.dialect) if field else sql, field, contract.dialect)
    unit = "" if plain.unit == "rows" else plain.unit
    scoped = replace(plain, measure=query, unit=unit, query=None, stated_dimension=plain.dimension, under=field)
    if shape_of(scoped) is None:
        raise EditRefused("This scope would not read back. Check “Only where”, or write the rule as a SQL query.")
    return scoped


def within_scope(rule: Rule, contract: Contract, edit: Callable[[Rule], Rule]) -> Rule:
    """Edits a rule as if it had no scope."""
    if not scope_of(rule):
        return edit(rule)
    return rescoped(rule, edit(unscoped(rule, contract)), scope_of(rule), contract)


def rescoped(old: Rule, plain: Rule, scope: RuleScope, contract: Contract) -> Rule:
    """`plain` with the scope. The old rule's SQL stays as it was written, if it still says that."""
    before, kept = unscoped(old, contract), replace(plain, measure=old.measure, unit=old.unit, query=old.query)
    if (plain.measure, plain.unit, scope) == (before.measure, before.unit, scope_of(old)) and scope_of(kept) == scope:
        return kept
    return with_scope(plain, scope, contract) if scope else plain


def _may_have_scope(sql: str, threshold: Threshold) -> bool:
    """A first look, which spares most contracts the time that it takes to load sqlglot."""
    counts_bad_rows = condition_of(sql) and threshold.holds(0)
    return re.search(r"(?i)current|now|date|time" if counts_bad_rows else r"(?i)\b(where|group)\b", sql) is not None


def _worst(threshold: Threshold) -> str | None:
    """Which group is judged."""
    if threshold.operator.startswith("mustBeGreater"):
        return "MIN"
    return "MAX" if threshold.operator.startswith("mustBeLess") or threshold == Threshold("mustBe", 0) else None


@lru_cache(maxsize=8192)
def _measure_by_name(figure: Figure, query: m.Query, table: str) -> m.Measure:
    return _measure(figure, query, table, Column(query.field.column, query.field, (), {}) if query.field else None)


def _measure(figure: Figure, query: m.Query, table: str, column: Column | None) -> m.Measure:
    dialect, field = query.dialect, query.field
    argument = own_words(figure.argument, dialect, table, field)
    exact = own_words(engine_named(dialect).exact_text.format("{property}"), dialect, table, field)
    is_own = keys(argument) in (("{property}",), keys(exact))
    match figure.kind:
        case Kind.ROWS:
            return m.RowCount()
        case Kind.BAD_ROWS:
            counted = replace(query, sql=count_where(figure.argument, figure.unit))
            return measure_of(argument, table, column, dialect) or counted
        case Kind.REPEATS if is_own and field:
            return m.Duplicates((field,))
        case Kind.REPEATS:
            return replace(
                query, sql=f"SELECT {repeats_sql(figure.argument, figure.unit, engine_named(dialect))} FROM {{object}}"
            )
        case Kind.AGE if is_own and field:
            zone = figure.timezone or (column.timezone if column else "UTC")
            return (m.Freshness if figure.function == "MAX" else m.Retention)(field, zone)
        case Kind.QUERY:
            names = key_columns(own_words(figure.sql, dialect, table, field), dialect)
            return m.Duplicates(tuple(map(m.Field, names))) if names else replace(query, sql=figure.sql)
    return replace(query, sql=f"SELECT {figure.sql} FROM {{object}}")


def _scoped_sql(rule: Rule, scope: RuleScope, contract: Contract) -> str:
    dialect = contract.dialect
    conditions = [sql_words(window_sql(scope.window, dialect), dialect) or ()] if scope.window else []
    if scope.where:
        if not is_expression(where := sql_words(scope.where, dialect) or ()):
            raise EditRefused("“Only where” takes one condition, such as `deleted_at IS NULL`.")
        conditions = conjuncts(where) + conditions
    rows = f"{{object}}\nWHERE {all_of(conditions)}" if conditions else "{object}"
    figure, whole_query = _figure(rule, contract)
    if whole_query:
        if scope.each:
            raise EditRefused("This rule already compares the rows of each key. Add the column to its key.")
        return figure.replace("{object}", rows.replace("\n", " "))
    if not scope.each:
        return f"SELECT {figure}{f' AS {ROW_COUNT_ALIAS}' * isinstance(rule.measure, m.RowCount)} FROM {rows}"
    if (worst := _worst(rule.threshold)) is None:
        raise EditRefused("For each group, a rule takes one limit, such as `<= 5`. Make a range two rules.")
    groups = ", ".join(sql_name(name, dialect) for name in scope.each)
    floor = f" HAVING COUNT(*) >= {scope.fewest_rows}" if scope.fewest_rows > 1 else ""
    sql = _EACH.format(worst=worst, groups=groups, figure=figure, rows=rows.replace("\n", " "), floor=floor)
    counts = rule.measure.counts_rows or isinstance(rule.measure, m.RowCount)
    # Other engines take a null for an error, so a count of no groups is 0.
    return sql.replace(f"{worst}(measured)", fill(OR_ZERO, figure=f"{worst}(measured)"), 1) if counts else sql


def _figure(rule: Rule, contract: Contract) -> tuple[str, bool]:
    """The aggregate that measures a rule or, with True, its whole query."""
    measure, engine = rule.measure, engine_named(contract.dialect)
    table = contract.table(rule.table)
    column = table.fields.get(measure.reads[0]) if table and measure.reads else None
    is_text = column is not None and column.logical_type == "string"
    match measure:
        case m.RowCount():
            return "COUNT(*)", False
        case m.Age():
            return age_sql(measure, rule.unit, has_zone(rule, contract), engine), False
        case m.Duplicates((_,)):
            return repeats_sql((engine.exact_text if is_text else "{}").format("{property}"), rule.unit, engine), False
        case m.Duplicates(fields) if rule.unit == "rows":
            names = [sql_name(field.column, contract.dialect) for field in fields]
            return fill(
                KEY_REPEATS, keys=", ".join(names), filled=" AND ".join(f"{n} IS NOT NULL" for n in names)
            ), True
        case m.Invalid(_, tuple(values)) | m.Missing(_, values) if is_text:
            measure = replace(measure, values=tuple(map(value_text, values)))
        case m.Query() if (shape := query_shape(measure, rule.table)) and not shape.scope:
            figure = shape.figure
            if figure.kind in (Kind.BAD_ROWS, Kind.REPEATS):
                write = bad_rows_sql if figure.kind is Kind.BAD_ROWS else repeats_sql
                return write(figure.argument, figure.unit, engine), False
            return (measure.sql, True) if figure.kind is Kind.QUERY else (figure.sql, False)
    if conditions := bad_row_sql(measure, contract.dialect):
        return bad_rows_sql(conditions[0], rule.unit, engine), False
    raise EditRefused("Plain SQL cannot give this rule a scope. Write it as a SQL query, with the scope in it.")
