"""The statements behind a history. All that a row decides by itself shares one scan of the days in question."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import Any

from sqlglot import exp

from studio.contract import measures as m
from studio.contract.types.type_names import SqlType
from studio.contract.variables import hide_variables
from studio.errors import StudioError
from studio.sources import Session
from studio.sources.source import zone_named
from studio.sources.sql.dialect import Dialect
from studio.verification.catalog.scope import Scope
from studio.verification.execute.probes import count_all
from studio.verification.sql.predicates import breaks, has_predicate, key_values, present
from studio.verification.sql.times import INSTANT, comparable
from studio.verification.sql.user_sql import vetted
from studio.verification.sql.values import single_value

DAYS = 90
Series = tuple[float | None, ...]  # None for a day with no rows
_MOST_AGGREGATES = 500
# The filter on the time column is wider than any zone's offset. Days beyond those asked for are dropped afterwards.
_MARGIN = timedelta(days=2)
_YEAR_ONE = (datetime.min - datetime(1970, 1, 1)).total_seconds()  # `-infinity` is before it, and has no age


@dataclass(frozen=True)
class _Days:
    """A table, cut into days by one of its columns."""

    session: Session
    scope: Scope
    field: m.Field
    timezone: str
    days: tuple[date, ...]

    @property
    def moment(self) -> tuple[exp.Expr, SqlType]:
        return comparable(single_value(self.field, self.scope), self.scope, self.timezone)

    @property
    def day(self) -> exp.Expr:
        return self.scope.dialect.day(*self.moment, self.timezone)

    def since(self, day: date) -> exp.Expr:
        """On the bare column, so that indexes and partitions help."""
        return breaks(m.Bound(self.field, "<", day.isoformat(), self.timezone), self.scope)

    def before(self, day: date) -> exp.Expr:
        return breaks(m.Bound(self.field, ">=", day.isoformat(), self.timezone), self.scope)

    @property
    def window(self) -> exp.Expr:
        return exp.and_(self.since(self.days[0] - _MARGIN), self.before(self.days[-1] + _MARGIN))

    def by_day(self, query: exp.Expr | str) -> dict[date, tuple[Any, ...]]:
        # Engines give a day as a date, a datetime or text.
        rows = self.session.rows(query)
        return {date.fromisoformat(str(row[0])[:10]): row[1:] for row in rows if row[0] is not None}

    def counted(self, query: exp.Expr | str, columns: int = 1) -> list[Series]:
        found = self.by_day(query)
        return [tuple(int(found[d][i] or 0) if d in found else None for d in self.days) for i in range(columns)]


def days_of(session: Session, timezone: str) -> tuple[date, ...]:
    now = float(session.rows(exp.select(_clock(session.dialect)))[0][0])
    today = datetime.fromtimestamp(now, zone_named(timezone)).date()
    return tuple(today - timedelta(days=back) for back in range(DAYS, 0, -1))


def measure_days(
    session: Session, scope: Scope, column: str, timezone: str, days: tuple[date, ...], measures: Sequence[m.Measure]
) -> tuple[dict[m.Measure, Series], dict[m.Measure, str]]:
    """A series or an error for RowCount and for each measure. One measure's error takes no other with it."""
    table = _Days(session, scope, m.Field(column), timezone, days)
    series: dict[m.Measure, Series] = {}
    errors: dict[m.Measure, str] = {}
    shared: list[tuple[m.Measure, exp.Expr]] = [(m.RowCount(), count_all())]
    alone: dict[m.Measure, Callable[[], Series]] = {}

    def failed(measure: m.Measure, error: StudioError) -> None:
        session.job.check()
        errors[measure] = hide_variables(str(error), getattr(measure, "sql", ""), scope.variables)

    def scan(group: list[tuple[m.Measure, exp.Expr]]) -> None:
        try:
            query = scope.select(table.day, *(count for _, count in group)).where(table.window).group_by(table.day)
            found = table.counted(_checked(session, query, [measure for measure, _ in group]), len(group))
            series.update(zip((measure for measure, _ in group), found, strict=True))
        except StudioError as error:
            if len(group) > 1 and not session.job.cancelled and getattr(error, "own_fault", True):
                scan(group[: len(group) // 2])
                scan(group[len(group) // 2 :])
            else:
                for measure, _ in group:
                    failed(measure, error)

    for measure in measures:
        try:
            if isinstance(measure, m.Freshness):
                alone[measure] = partial(_highest_ages, table, measure)
            elif isinstance(measure, m.Duplicates) and not has_predicate(measure, scope):
                alone[measure] = partial(_surplus, table, measure)
            elif (bad := breaks(measure, scope)).find(exp.Select):
                # Not every engine takes a subquery inside an aggregate, and those that do cannot make it a join.
                alone[measure] = partial(_rows_where, table, measure, bad)
            else:
                shared.append((measure, scope.dialect.count_where(bad)))
        except StudioError as error:
            failed(measure, error)
    for start in range(0, len(shared), _MOST_AGGREGATES):
        scan(shared[start : start + _MOST_AGGREGATES])
    if (rows := series.get(m.RowCount())) is None:
        return {}, dict.fromkeys((m.RowCount(), *measures), errors[m.RowCount()])
    for measure, take in alone.items():
        try:
            found = take()
        except StudioError as error:
            failed(measure, error)
            continue
        on_days_with_rows = tuple(None if total is None else bad or 0 for bad, total in zip(found, rows, strict=True))
        series[measure] = found if isinstance(measure, m.Freshness) else on_days_with_rows
    return series, errors


def _checked(session: Session, query: exp.Expr, measures: Sequence[m.Measure]) -> exp.Expr | str:
    return vetted(session, query) if any(isinstance(measure, m.Query) for measure in measures) else query


def _rows_where(table: _Days, measure: m.Measure, bad: exp.Expr) -> Series:
    query = table.scope.select(table.day, count_all()).where(table.window).where(bad).group_by(table.day)
    return table.counted(_checked(table.session, query, [measure]))[0]


def _surplus(table: _Days, measure: m.Duplicates) -> Series:
    """As `--where` counts them: a day's rows are compared with the whole table."""
    scope, dialect = table.scope, table.scope.dialect
    keys = key_values(measure.fields, scope)
    in_scope = exp.and_(table.window, *([scope.where] if scope.where else []))
    named = [key.as_(f"key_{index}") for index, key in enumerate(keys)]
    day = exp.case().when(in_scope, table.day).as_("on_day")
    rows = exp.select(*named, day).from_(dialect.table(scope.table.entry)).where(present(*keys))
    names = ", ".join(key.alias for key in named)
    groups = exp.select("on_day", "COUNT(*) AS in_day", f"SUM(COUNT(*)) OVER (PARTITION BY {names}) AS in_all")
    groups = groups.from_(rows.subquery("keyed")).group_by("on_day", *(key.alias for key in named))
    total = "SUM(CASE WHEN in_day = in_all THEN in_day - 1 ELSE in_day END)"
    return table.counted(exp.select("on_day", total).from_(groups.subquery("repeated")).group_by("on_day"))[0]


def _highest_ages(days: _Days, measure: m.Freshness) -> Series:
    """The age of the newest value peaks just before each arrival, and at midnight."""
    table, scope, dialect = replace(days, field=measure.field), days.scope, days.scope.dialect
    arrival, type_ = comparable(single_value(measure.field, scope), scope, measure.timezone)

    def moment(value: exp.Expr) -> exp.Expr:
        age = dialect.seconds_since(dialect.instant(value, type_, measure.timezone))
        return exp.paren(_clock(dialect)) - exp.paren(age)

    distinct = scope.select(arrival.as_("seen")).where(table.window).distinct().subquery("arrivals")
    seen = exp.column("seen")
    instant = dialect.instant(seen, type_, measure.timezone)
    same_zone = type_.name == "timestamptz" or measure.timezone == table.timezone
    day = dialect.day(*((seen, type_) if same_zone else (instant, INSTANT)), table.timezone)
    timed = exp.select(day.as_("on_day"), moment(seen).as_("at_second")).from_(distinct).subquery("timed")
    gap = "at_second - LAG(at_second) OVER (PARTITION BY on_day ORDER BY at_second) AS pause"
    gaps = exp.select("on_day", "at_second", gap).from_(timed).subquery("gaps")
    found = table.by_day(
        exp.select("on_day", "MIN(at_second)", "MAX(at_second)", "MAX(pause)").from_(gaps).group_by("on_day")
    )
    newest = max((found[each][1] for each in found if each < table.days[0]), default=None)
    if newest is None:
        earlier = scope.select(moment(exp.Max(this=arrival))).where(table.before(table.days[0] - _MARGIN))
        newest = table.session.rows(earlier)[0][0]
        newest = newest if newest is not None and newest >= _YEAR_ONE else None
    ages: list[float | None] = []
    for each in table.days:
        peaks = []
        if each in found:
            first, last, pause = found[each]
            # A value that arrives on the stroke of midnight ends a wait that belongs to the day before.
            waited = newest is not None and round(float(first) - _midnight(each, table.timezone), 3) > 0
            peaks = [float(pause or 0), float(first) - float(newest or 0) if waited else 0]
            newest = last
        if newest is not None:
            peaks.append(_midnight(each + timedelta(days=1), table.timezone) - float(newest))
        ages.append(round(max(peaks), 3) if peaks else None)
    return tuple(ages)


def _clock(dialect: Dialect) -> exp.Expr:
    """The database's time, in seconds since 1970."""
    naive = SqlType("timestamp")
    return dialect.seconds_since(dialect.instant(dialect.literal("1970-01-01 00:00:00", naive), naive, "UTC"))


def _midnight(day: date, timezone: str) -> float:
    return datetime.combine(day, time(), zone_named(timezone)).timestamp()
