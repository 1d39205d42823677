"""Renders a rule as SQL for another tool to run, from the same predicates and probes that verify runs."""

from collections.abc import Callable

from sqlglot import exp

from studio.contract import Rule, Threshold, labels
from studio.contract import measures as m
from studio.contract.durations import SECONDS
from studio.contract.scopes.scoped_rules import shape_of
from studio.contract.threshold import SQL_SIGNS
from studio.document.numbers import exact, measured_number
from studio.errors import StudioError
from studio.formats.account import NotConvertible
from studio.verification.catalog.scope import Scope
from studio.verification.execute.probes import probe
from studio.verification.sql.predicates import breaks, counted_in
from studio.verification.sql.user_sql import parse_query
from studio.verification.sql.values import single_value


def refuse_unless_checked(rule: Rule) -> None:
    if isinstance(rule.measure, m.NotRun):
        raise NotConvertible(rule.measure.reason)


def plain_column(rule: Rule) -> str | None:
    """The one column that a rule's measure reads, unless it looks inside it."""
    fields = rule.measure.reads
    return fields[0].column if len(fields) == 1 and not fields[0].steps else None


def values_fit(values: tuple[m.Scalar, ...], measure: m.ValueMeasure, scope: Scope) -> bool:
    """Whether another tool's plain `IN (…)` compares these values as we do."""
    type_ = scope.column(measure.field).type
    kinds = (str,) if type_.is_text else (int, float) if type_.logical == "integer" or type_.name == "numeric" else ()
    exact = scope.dialect.engine.compares_text_exactly or not type_.is_text
    return exact and bool(values) and all(type(value) in kinds for value in values)


def row_condition(rule: Rule, scope: Scope) -> str | None:
    """Returns a condition that is true for a row that breaks the rule, or None if that needs to name a table."""
    if counted_in(rule) is None:
        return None
    try:
        predicate = breaks(rule.measured, scope)
    except StudioError:
        # Either it needs a whole query, or making that fails for the same reason.
        return None
    return condition_text(predicate, scope)


def condition_text(predicate: exp.Expr, scope: Scope) -> str | None:
    """For a tool that gives the table a name of its own. None if the condition needs to name a table."""
    predicate = predicate.copy()
    if any(table.name for table in predicate.find_all(exp.Table)):
        return None
    for column in predicate.find_all(exp.Column):
        if column.table == scope.table.name:
            if column.find_ancestor(exp.Select):
                return None
            column.set("table", None)
            column.set("db", None)
    return scope.dialect.render(predicate.unnest())


def value_query(rule: Rule, scope: Scope) -> exp.Expr:
    """Returns a query for the rule's measured value, in its unit."""
    measure = rule.measure
    if isinstance(measure, m.Due):
        raise NotConvertible("Its deadline moves with the calendar, which only `studio verify` follows.")
    if isinstance(measure, m.Query):
        query = parse_query(measure, scope).copy()
        if (shape := shape_of(rule)) and shape.on_no_rows is None and shape.figure.unit in ("rows", "percent"):
            # A count of nothing is 0 to verify, even where its SQL gives null.
            return exp.select(exp.Coalesce(this=exp.Subquery(this=query), expressions=[exp.convert(0)]))
        answer = query.selects[0].unalias().unnest() if isinstance(query, exp.Query) and query.selects else None
        boolean = isinstance(rule.threshold.limit, bool) or isinstance(answer, exp.Predicate | exp.Connector | exp.Not)
        return exp.select(exp.cast(exp.Subquery(this=query), "int")) if boolean else query
    if isinstance(measure, m.Age):
        return scope.select(exp.paren(probe(measure, scope).expression) / float(SECONDS[rule.unit]))
    rows = scope.select(exp.Count(this=exp.Star()))
    if isinstance(measure, m.RowCount):
        return rows
    taken = probe(rule.measured, scope)
    bad = scope.select(taken.expression) if taken.shares_scan else taken.expression
    if rule.unit != "percent":
        return bad
    return exp.select(
        scope.dialect.fill("COALESCE(100.0 * _a / NULLIF(_b, 0), 0)", exp.Subquery(this=bad), rows.subquery())
    )


def not_in_future(freshness: m.Freshness, scope: Scope) -> str | None:
    """A filter that keeps another tool from taking a future value for the newest. None if there is no short one."""
    value = single_value(freshness.field, scope)
    dated = value.type.logical in ("date", "timestamp")
    now = scope.dialect.from_now(m.CLOCK_SKEW, value.type, freshness.timezone) if dated else None
    return scope.dialect.render(scope.dialect.comparable(value.sql, value.type) <= now) if now else None


def with_tables(query: exp.Expr, rename: Callable[[exp.Table], None]) -> exp.Expr:
    """Returns a copy with `rename` applied to each table that is not a common table expression."""
    query = query.copy()
    local = {cte.alias for cte in query.find_all(exp.CTE)}
    for table in list(query.find_all(exp.Table)):
        if isinstance(table.this, exp.Identifier) and (table.db or table.name not in local):
            rename(table)
    return query


def comparison(threshold: Threshold) -> str:
    """Returns the SQL that follows a number to say that it meets the threshold, such as `<= 5`."""
    ends = (str(measured_number(exact(end))) for end in threshold.ends)
    return f"{SQL_SIGNS[threshold.operator]} {' and '.join(ends)}"


def title(rule: Rule) -> str:
    words = " ".join(labels.describe(rule).split())
    return rule.description or (f"{rule.column}: {words}" if rule.column else words)
