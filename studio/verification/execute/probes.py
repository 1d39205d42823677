"""The SQL for each measure: an aggregate that can share a scan of its table, or a query of its own."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from studio.contract import measures as m
from studio.contract.scopes.figures import Kind
from studio.errors import StudioError
from studio.verification.catalog.scope import Scope
from studio.verification.sql import user_sql
from studio.verification.sql.bad_rows import whole_keys
from studio.verification.sql.deadlines import load_aggregates
from studio.verification.sql.predicates import breaks, has_predicate, key_values, runnable
from studio.verification.sql.scoped import ShapeSql, shape_sql
from studio.verification.sql.shapes import is_simple
from studio.verification.sql.times import age
from studio.verification.sql.values import equal, single_value, when

# Below this many rows, a table costs less to read than to plan for.
LARGE = 50_000
_SURPLUS = "COALESCE(SUM(CASE WHEN in_scope = in_all THEN in_scope - 1 ELSE in_scope END), 0)"


@dataclass(frozen=True, eq=False)
class Probe:
    measure: m.Measure
    scope: Scope
    expression: exp.Expr  # an aggregate if it shares a scan, else a whole query
    shares_scan: bool = True
    where: exp.Expr | None = None  # its own, beside the run's: it shares a scan only with others that have the same
    condition: exp.Expr | None = None  # when the aggregate counts the rows that meet it
    unit: str | None = None  # for a count of rows: "rows", or "percent" when the measure's value is their share
    shortcut: exp.Expr | None = None  # a query that gives the same value, sooner but less plainly
    second: exp.Expr | None = None  # another aggregate, for a measure that takes two
    scoped: ShapeSql | None = None  # then `second` counts the rows in scope
    skips_rows: bool = False  # its aggregates skip those outside its scope, so its `where` only spares work
    slows_others: bool = False  # so it takes a scan of its own
    # The same with its scope in a WHERE, where the engine may try the conditions in an order that spares an error.
    filtered: "Probe | None" = None

    @property
    def is_count(self) -> bool:
        return self.unit is not None or bool(self.scoped and self.scoped.shape.figure.unit in ("rows", "percent"))

    @property
    def grouping(self) -> tuple[str, ...]:
        """The columns of the groups that it is taken for."""
        return self.scoped.keys if self.scoped else ()

    @property
    def scan(self) -> Hashable:
        """Equal for those that can share one."""
        if self.slows_others:
            return self
        if not (self.skips_rows and self.scoped):
            return self.where_text, self.grouping
        window = self.scoped.shape.scope.window
        return self.grouping or (window and (window.column,), ())

    def is_within(self, other: "Probe") -> bool:
        """Whether its filter is a window like the other's, but shorter, so that the other's brings all its rows."""
        if not (self.scoped and other.scoped and self.skips_rows and other.skips_rows):
            return False
        ours, theirs = self.scoped.shape.scope.window, other.scoped.shape.scope.window
        if not (ours and theirs and ours.sql and theirs.sql and theirs.contains(ours) and theirs.length > ours.length):
            return False
        return ours.sql.replace(str(ours.length), str(theirs.length)) == theirs.sql

    @cached_property
    def own_sql(self) -> str | None:
        """Of a scoped rule: the query as it is written, which gives the same value."""
        if not (self.scoped and isinstance(self.measure, m.Query)):
            return None
        return self.scope.dialect.render(user_sql.parse_query(self.measure, self.scope))

    @property
    def aggregates(self) -> list[exp.Expr]:
        return [self.expression, self.second] if self.second else [self.expression]

    @cached_property
    def text(self) -> str:
        return ", ".join(map(self.scope.dialect.render, self.aggregates))

    @cached_property
    def where_text(self) -> str | None:
        return self.scope.dialect.render(self.where) if self.where else None

    def rendered(self) -> "Probe":
        """Raises StudioError now, and not when a statement is built, if the engine has no way to write it."""
        _ = self.text, self.where_text, self.own_sql
        return self

    @property
    def is_written(self) -> bool:
        """Whether it holds SQL from the contract."""
        return isinstance(runnable(self.measure, self.scope), m.Query)


def probe(measure: m.Measure, scope: Scope) -> Probe:
    """Raises StudioError when the measure cannot be taken on this table."""
    if (spelled := runnable(measure, scope)) is not measure:
        return replace(probe(spelled, scope), measure=measure)
    match measure:
        case m.RowCount():
            return Probe(measure, scope, count_all())
        case m.Age(field):
            seconds, without_age = age(measure, single_value(field, scope), scope)
            return Probe(measure, scope, seconds, second=without_age)
        case m.Due():
            first, older = load_aggregates(measure, scope)
            return Probe(measure, scope, first, second=older)
        case m.Query():
            parts = shape_sql(measure, scope, only_scoped=True)
            return _scoped(measure, parts, scope) if parts else _written(measure, scope)
        case m.Duplicates() if not has_predicate(measure, scope):
            return _duplicates(measure, scope)
        case m.ValueMeasure() | m.KeyMeasure() | m.ColumnType():
            return _count(measure, scope, breaks(measure, scope), shares_scan=not isinstance(measure, m.Orphans))
    raise StudioError(f"A {measure.kind} rule has nothing to measure.")


def count_all() -> exp.Expr:
    return exp.Count(this=exp.Star())


def _count(measure: m.Measure, scope: Scope, condition: exp.Expr, shares_scan: bool, unit: str = "rows") -> Probe:
    if shares_scan:
        return Probe(measure, scope, scope.dialect.count_where(condition), condition=condition, unit=unit)
    # In a WHERE, engines turn a subquery into a join.
    return Probe(measure, scope, scope.select(count_all()).where(condition, copy=False), shares_scan=False, unit=unit)


def _written(query: m.Query, scope: Scope) -> Probe:
    tree = user_sql.whole_table_query(query, scope)
    if counted := user_sql.counting(tree, scope):
        shares_scan = is_simple(counted.condition)
        if total := counted.nullable:
            if shares_scan:
                counter = _with_clock_read_once(total.expression, scope)
                return Probe(query, scope, counter, where=total.where, unit=counted.unit)
            return Probe(query, scope, scope.select(total.expression).where(total.where), False, unit=counted.unit)
        condition = _with_clock_read_once(counted.condition, scope) if shares_scan else counted.condition
        return _count(query, scope, condition, shares_scan, counted.unit)
    if single := user_sql.aggregate(tree, scope):
        return Probe(query, scope, _with_clock_read_once(single.expression, scope), where=single.where)
    return Probe(query, scope, user_sql.narrowed(tree, scope), shares_scan=False)


def _scoped(query: m.Query, parts: ShapeSql, scope: Scope) -> Probe:
    """Windows make one filter, which indexes and partitions serve. Any other scope rides on the table's own scan."""
    figure, dialect = parts.shape.figure, scope.dialect
    in_scope, window = (each and _with_clock_read_once(each.copy(), scope) for each in (parts.in_scope, parts.window))
    plain = dialect.count_where(parts.bad) if parts.bad else parts.figure
    alone = Probe(query, scope, plain, where=in_scope, second=count_all(), scoped=parts, slows_others=not parts.keys)
    within = parts._replace(where=in_scope)
    if figure.kind is Kind.QUERY:
        return replace(alone, expression=exp.Subquery(this=user_sql.parse_query(query, scope)))
    if parts.bad and not is_simple(parts.bad):
        # In a WHERE, engines turn a subquery into a join.
        counted = scope.select(count_all()).where(in_scope, parts.bad).subquery(copy=False)
        return alone if parts.keys else replace(alone, expression=counted)
    if (parts.where and not is_simple(parts.where)) or figure.function[:1].isdigit():
        return alone
    if figure.kind in (Kind.BAD_ROWS, Kind.ROWS):
        value = within.rows_that(parts.bad) if parts.bad or not in_scope else dialect.count_where(in_scope)
    elif figure.kind is Kind.REPEATS:
        # A distinct count slows a scan of all rows. And some engines drop a column's collation inside a CASE.
        if parts.keys or not (window and "FILTER" in dialect.COUNT_WHERE):
            return alone
        value = parts.figure.copy()
        for count in list(value.find_all(exp.Count)):
            count.replace(exp.Filter(this=count.copy(), expression=exp.Where(this=parts.in_scope)))
    elif is_simple(parts.figure):
        value = within.within_where(parts.figure)
    else:
        return alone
    value, filtered = _with_clock_read_once(value, scope), alone if parts.where else None
    rows = dialect.count_where(in_scope) if in_scope else count_all()
    return Probe(query, scope, value, where=window, second=rows, scoped=parts, skips_rows=True, filtered=filtered)


def _duplicates(measure: m.Duplicates, scope: Scope) -> Probe:
    values, rows = [single_value(field, scope) for field in measure.fields], scope.table.entry.estimated_rows
    if len(values) > 1 or scope.where:
        query = _surplus(measure, scope)
    elif rows is not None and rows < LARGE:
        return Probe(measure, scope, repeats(values[0].key), unit="rows")
    else:
        # Alone, because a distinct count stops PostgreSQL from scanning in parallel.
        query = scope.select(repeats(values[0].key))
    shortcut = None
    if (rows or 0) >= LARGE and (mark := scope.dialect.fingerprint([(each.sql, each.type) for each in values])):
        # If no two fingerprints are equal then no two keys are, and the keys themselves need not be compared.
        marks = replace(scope, where=None).select(repeats(mark)).subquery(copy=False)
        shortcut = exp.Select(expressions=[when(equal(marks, 0), exp.convert(0), query.subquery())])
    return Probe(measure, scope, query, shares_scan=False, unit="rows", shortcut=shortcut)


def repeats(key: exp.Expr) -> exp.Expr:
    return exp.Sub(this=exp.Count(this=key.copy()), expression=exp.Count(this=exp.Distinct(expressions=[key])))


def _with_clock_read_once(aggregate: exp.Expr, scope: Scope) -> exp.Expr:
    if (scope.table.entry.estimated_rows or 0) < LARGE:
        return aggregate
    for comparison in list(aggregate.find_all(exp.LT, exp.LTE, exp.GT, exp.GTE, exp.EQ, exp.Between)):
        for side in list(comparison.iter_expressions()):
            varies = side.find(exp.Column, exp.AggFunc, exp.Rand, exp.Select)
            if side.find(exp.CurrentDate, exp.CurrentTimestamp) and not varies:
                column = scope.table.column(comparison.this.name) if isinstance(comparison.this, exp.Column) else None
                side.replace(scope.dialect.once(side.copy(), column.type if column else None))
    return aggregate


def _surplus(measure: m.Duplicates, scope: Scope) -> exp.Select:
    dialect, keys = scope.dialect, key_values(measure.fields, scope)
    in_scope = dialect.count_where(scope.where) if scope.where else count_all()
    # Rows in scope are compared with the whole table: all are surplus if the key also stands outside the scope.
    groups = (
        exp.Select(expressions=[in_scope.as_("in_scope", copy=False), count_all().as_("in_all", copy=False)])
        .from_(dialect.table(scope.table.entry), copy=False)
        .where(whole_keys(measure, scope), copy=False)
        .group_by(*keys, copy=False)
        .having(count_all() > 1, copy=False)
    )
    return exp.Select(expressions=[exp.Var(this=_SURPLUS)]).from_(groups.subquery("repeated", copy=False), copy=False)
