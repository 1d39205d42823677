"""How each kind of measure is followed from day to day: its tallies, and a day's measurement from them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from sqlglot import exp

from studio.contract import measures as m
from studio.contract.durations import SECONDS
from studio.contract.scopes.figures import Kind
from studio.contract.scopes.shapes import Shape, key_columns
from studio.contract.scopes.windows import reads_clock, window_sql
from studio.contract.sql_words import sql_words
from studio.contract.variables import resolve_variables
from studio.verification.execute.measurer import not_one_number
from studio.verification.execute.probes import count_all
from studio.verification.execute.scoped_values import of_groups, of_scope
from studio.verification.history.cells import ByGroup, Tally
from studio.verification.history.days import Clock, Span, TableDays
from studio.verification.measurement import Group, Groups, Measurement
from studio.verification.sql.bad_rows import whole_keys
from studio.verification.sql.deadlines import deadline_at, latest_arrival, measured_load
from studio.verification.sql.predicates import breaks, has_predicate, key_values, present, runnable
from studio.verification.sql.scoped import ShapeSql, shape_sql
from studio.verification.sql.times import epoch_seconds, measured_age
from studio.verification.sql.user_sql import counting, own_tables, whole_table_query
from studio.verification.sql.values import all_of

_YEAR_ONE = datetime(1, 1, 1, tzinfo=UTC)  # what is before it, such as `-infinity`, has no age


class Track(NamedTuple):
    tallies: Sequence[Tally]
    # From a day's index, the table's rows then, and each tally's figures.
    measured: Callable[[int, int, Sequence[ByGroup]], Measurement]


def track(measure: m.Measure, table: TableDays, is_clean: bool) -> Track | None:
    """None for SQL that has to be replayed. `is_clean` says that no row breaks it today, so that none ever did."""
    scope = table.scope
    match measure := runnable(measure, scope):
        case m.RowCount():
            return Track([], lambda _day, rows, _: Measurement(rows))
        case m.Age():
            return _age(measure, table)
        case m.Due():
            return _load(measure, table)
        case m.Query(spells=m.Age() as age):
            return _spelled_age(measure, age, table)
        case m.Query():
            return _query(measure, table, is_clean)
        case _ if is_clean:
            return _count(None)
        case m.Duplicates(fields) if not has_predicate(measure, scope):
            keys = tuple(key_values(fields, scope))
            return _count(Tally(count_all(), only_rows=whole_keys(measure, scope), repeated=keys))
    return _count(_rows_where(breaks(measure, scope), table))


def _whole(figures: ByGroup, day: int) -> Any:
    return figures[()][day] if figures else None


def _rows_where(bad: exp.Expr, table: TableDays) -> Tally:
    # Not every engine takes a subquery inside an aggregate, and those that do cannot make it a join.
    return Tally(count_all(), only_rows=bad) if bad.find(exp.Select) else Tally(table.scope.dialect.count_where(bad))


def _count(bad_rows: Tally | None, as_share: bool = False) -> Track:
    def measured(day: int, rows: int, figures: Sequence[ByGroup]) -> Measurement:
        bad = int(_whole(figures[0], day) or 0) if figures else 0
        return Measurement(100 * bad / rows if as_share and rows else bad, bad_rows=bad)

    return Track([bad_rows] if bad_rows else [], measured)


def _edge_time(table: TableDays, clock: Clock, function: str, parts: ShapeSql | None = None) -> exp.Expr:
    moment, type_ = table.moment(clock)
    edge = (exp.Max if function == "MAX" else exp.Min)(this=moment)
    return epoch_seconds(parts.within_where(edge) if parts else edge, type_, clock.zone, table.scope.dialect)


def _aged(table: TableDays, clock: Clock, leaves_out_future: bool) -> Span:
    ends = tuple(map(latest_arrival, table.ends)) if leaves_out_future else ()
    return Span(clock, (_YEAR_ONE,) * len(table.days), ends)


def _seconds_old(table: TableDays, day: int, time: Any) -> float | None:
    return None if time is None else round(table.ends[day].timestamp() - float(time), 3)


def _age(age: m.Age, table: TableDays) -> Track:
    clock, is_newest = table.clock(age.field, age.timezone), isinstance(age, m.Freshness)
    span, values = _aged(table, clock, is_newest), exp.Count(this=table.moment(clock)[0])
    edge = Tally(_edge_time(table, clock, "MAX" if is_newest else "MIN"), max if is_newest else min, (span,))
    others = Tally(values, spans=(span._replace(ends=()),) if is_newest else ())

    def measured(day: int, _: int, figures: Sequence[ByGroup]) -> Measurement:
        time, with_age, with_or_without = (_whole(each, day) for each in figures)
        row = _seconds_old(table, day, time), (with_or_without or 0) - (with_age or 0)
        seconds, warning = measured_age(age, row)
        return Measurement(seconds, warning=warning)

    return Track([edge, Tally(values, spans=(span,)), others], measured)


def _spelled_age(query: m.Query, age: m.Age, table: TableDays) -> Track:
    clock, is_newest = table.clock(age.field, age.timezone if "TIME ZONE" in query.sql else None), age.edge == "newest"
    time = _edge_time(table, clock, "MAX" if is_newest else "MIN")

    def measured(day: int, _: int, figures: Sequence[ByGroup]) -> Measurement:
        row = (_seconds_old(table, day, _whole(figures[0], day)),)
        if fault := not_one_number([row]):
            return Measurement(error=fault)
        seconds, warning = measured_age(age, row)
        return Measurement(seconds, warning=warning)

    return Track([Tally(time, max if is_newest else min, (_aged(table, clock, "CASE" in query.sql),))], measured)


def _load(level: m.Due, table: TableDays) -> Track:
    clock = table.clock(level.field, level.timezone)
    deadlines = [deadline_at(level, table.scope, end) for end in table.ends]
    starts = tuple(each.since.astimezone(UTC) for each in deadlines)
    first = Tally(
        _edge_time(table, clock, "MIN"),
        min,
        (Span(clock, starts, tuple(map(latest_arrival, table.ends))),),
    )

    def measured(day: int, _: int, figures: Sequence[ByGroup]) -> Measurement:
        return measured_load(level, table.scope, deadlines[day], *(_whole(each, day) for each in figures))

    return Track([first, Tally(count_all(), spans=(Span(clock, (), starts),))], measured)


def _query(query: m.Query, table: TableDays, is_clean: bool) -> Track | None:
    scope = table.scope

    def has_clock(sql: str) -> bool:
        return reads_clock(
            sql_words(resolve_variables(sql, scope.variables), query.dialect or scope.dialect.name) or ()
        )

    tree = whole_table_query(query, scope)
    if len(own_tables(tree)) != 1:
        return None
    if (parts := shape_sql(query, scope)) and (parts.shape.scope or parts.shape.figure.kind is not Kind.BAD_ROWS):
        shape = parts.shape
        return None if has_clock(f"{shape.figure.argument}\n{shape.scope.where}") else _of_shape(query, parts, table)
    if (counted := counting(tree, scope)) and not (counted.nullable or has_clock(query.sql)):
        return _count(None if is_clean else _rows_where(counted.condition, table), counted.unit == "percent")
    return _of_shape(query, parts, table) if parts and not has_clock(query.sql) else None


def _of_shape(query: m.Query, parts: ShapeSql, table: TableDays) -> Track | None:
    shape, figure, scope = parts.shape, parts.shape.figure, table.scope
    window, dialect = shape.scope.window, query.dialect or scope.dialect.name
    if window and table.has_odd_midnight(window) and window.sql != window_sql(replace(window, sql=None), dialect):
        return None  # spellings of a day differ there, and only the form's is known
    spans = (table.window(window),) if window else ()
    rows = Tally(parts.rows_that(None), spans=spans, keys=parts.keys)
    tallies, age_unit = [rows], None
    key = key_columns(sql_words(figure.sql, query.dialect) or (), query.dialect) if figure.kind is Kind.QUERY else None
    if figure.kind is Kind.REPEATS or key:
        values = [scope.dialect.column(scope.column(m.Field(name)).name) for name in key or ()] or [parts.counted_value]
        filled = all_of(present(*values), *([parts.where.copy()] if parts.where else []))
        tallies.append(replace(rows, aggregate=count_all(), only_rows=filled, repeated=tuple(values)))
    elif figure.kind in (Kind.BAD_ROWS, Kind.ROWS):
        tallies.append(replace(rows, aggregate=parts.rows_that(parts.bad)))
    elif figure.kind is Kind.AGE and (column := parts.figure.find(exp.Column)):
        clock, age_unit = table.clock(m.Field(column.name), figure.timezone), SECONDS[figure.unit]
        time = _edge_time(table, clock, figure.function, parts)
        aged = (*spans, _aged(table, clock, figure.leaves_out_future))
        tallies.append(replace(rows, aggregate=time, combine=max if figure.function == "MAX" else min, spans=aged))
    elif figure.function in ("SUM", "MIN", "MAX", "AVG") and (
        call := parts.figure.find(exp.Sum, exp.Min, exp.Max, exp.Avg)
    ):
        within = parts.within_where(call)
        if isinstance(call, exp.Avg):
            tallies += [replace(rows, aggregate=each(this=within.this.copy())) for each in (exp.Sum, exp.Count)]
        else:
            tallies.append(
                replace(rows, aggregate=within, combine={"MIN": min, "MAX": max}.get(figure.function, rows.combine))
            )
    else:
        return None

    def value_of(day: int, key: tuple[Any, ...], figures: Sequence[ByGroup]) -> Any:
        value, *count = (each[key][day] if key in each else None for each in figures[1:])
        if value is None:
            return figure.on_no_rows if figure.kind in (Kind.STATISTIC, Kind.AGE) else 0
        if age_unit:
            return (_seconds_old(table, day, value) or 0) / age_unit
        return (Decimal(value) if isinstance(value, int) else value) / (count[0] or 1) if count else value

    def measured(day: int, _: int, figures: Sequence[ByGroup]) -> Measurement:
        fewest = shape.scope.fewest_rows
        sizes = {key: int(counts[day]) for key, counts in figures[0].items() if (counts[day] or 0) >= fewest}
        values = {key: value_of(day, key, figures) for key in sizes}
        return _of_day(shape, parts.keys, sizes, values)

    return Track(tallies, measured)


def _of_day(shape: Shape, names: tuple[str, ...], sizes: dict[Any, int], figures: dict[Any, Any]) -> Measurement:
    known = {key: figure for key, figure in figures.items() if figure is not None}
    if (sizes or not shape.scope) and (
        fault := not_one_number([(next(iter(known.values()), None if sizes else shape.on_no_rows),)])
    ):
        return Measurement(error=fault)
    if not names:
        seen = of_scope(shape, known.get(()), sizes.get((), 0))
        return seen if shape.scope else replace(seen, in_scope=None)
    is_share = shape.figure.unit == "percent"
    worst = (max if shape.worst == "MAX" else min)(
        known, key=lambda k: known[k] / (sizes[k] if is_share else 1), default=None
    )
    value = None if worst is None else of_scope(shape, known[worst], sizes[worst]).value
    listed = () if worst is None or value is None else (Group(worst, value, sizes[worst]),)
    return of_groups(shape, Groups(names, listed, len(sizes)), sum(sizes.values()))
