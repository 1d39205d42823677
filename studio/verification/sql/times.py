"""Dates and times in rules, brought to the type and zone of the column that they are compared with."""

import re
from datetime import UTC, datetime, time, timedelta

from sqlglot import exp

from studio.contract import measures as m
from studio.contract.types.type_names import SqlType
from studio.contract.types.values import time_bound, zone_named
from studio.document.numbers import measured_number
from studio.errors import StudioError
from studio.sources import Session
from studio.sources.source import Row
from studio.sources.sql.dialect import Dialect, operand
from studio.verification.catalog.scope import Scope
from studio.verification.sql.values import Value, when

INSTANT, TIME = SqlType("timestamptz"), SqlType("time")
TICK = timedelta(microseconds=1)
_ISO_FORMAT = r"(?i:date|date-?time|time|timestamp|iso8601)|[yYu]{4}-MM-[dD]{2}(\[?('?T'?| )HH:mm.*)?|HH:mm.*"


def written(moment: datetime | time, type_: SqlType) -> str:
    if isinstance(moment, time):
        return moment.isoformat()
    return moment.date().isoformat() if type_.logical == "date" else moment.isoformat(" ")


def comparable(value: Value, scope: Scope, timezone: str, clock_only: bool = False) -> tuple[exp.Expr, SqlType]:
    """The value in a form that sorts in time, with that form's type. Text that is not ISO 8601 gives null."""
    dialect = value.dialect
    zone_named(timezone)
    if value.type.logical in (("time",) if clock_only else ("date", "timestamp")):
        return dialect.in_time(value.sql, value.type, timezone)
    if not (value.type.is_text or value.type.is_json):
        raise StudioError(
            f"`{value.field}` is {value.spelled_type}, not {'a time' if clock_only else 'a date or a timestamp'}."
        )
    stated = next((name for field, name in scope.date_formats.items() if _same(field, value.field)), None)
    if stated and not re.fullmatch(_ISO_FORMAT, stated):
        raise StudioError(f"`{value.field}` is text written as {stated}; only ISO 8601 text can be compared in time.")
    if clock_only:
        return dialect.text_as_time(value.text), TIME
    return dialect.text_as_instant(value.text, timezone), INSTANT


def before(moment: exp.Expr, type_: SqlType, edge: datetime, timezone: str, scope: Scope) -> exp.Expr:
    """For what `comparable` gives, whose values without a zone are in `timezone`. A column stays bare, for indexes."""
    return exp.LT(this=operand(moment.copy()), expression=first_from(edge, type_, timezone, scope))


def first_from(edge: datetime, type_: SqlType, timezone: str, scope: Scope) -> exp.Expr:
    """The first value of that type which is not before the edge."""
    zone = zone_named(timezone)
    if type_.name != "timestamptz" and edge.year > 1:
        # Where the clocks jump at the edge, the times that they skip are after it. Midnight may be one of them.
        instant = edge.astimezone(UTC)
        edge = min((instant - step).astimezone(zone).replace(tzinfo=None) + step for step in (timedelta(), TICK))
    comparison, limit = time_bound("<", edge, type_, zone)
    assert isinstance(limit, datetime)
    return scope.dialect.literal(written(limit + timedelta(days=comparison == "<="), type_), type_)


def epoch_seconds(moment: exp.Expr, type_: SqlType, timezone: str, dialect: Dialect) -> exp.Expr:
    return exp.paren(_clock(dialect)) - exp.paren(dialect.seconds_since(dialect.instant(moment, type_, timezone)))


def database_time(session: Session) -> datetime:
    return datetime.fromtimestamp(float(session.rows(exp.select(_clock(session.dialect)))[0][0]), UTC)


def _clock(dialect: Dialect) -> exp.Expr:
    """In seconds since 1970."""
    naive = SqlType("timestamp")
    return dialect.seconds_since(dialect.instant(dialect.literal("1970-01-01 00:00:00", naive), naive, "UTC"))


def age(measure: m.Age, value: Value, scope: Scope) -> tuple[exp.Expr, exp.Expr]:
    """Two aggregates: the seconds since the newest or the oldest value, and how many values have no such age."""
    dialect, zone = value.dialect, measure.timezone
    moment, type_ = comparable(value, scope, zone)
    if type_.name == "timestamp":
        moment = dialect.fill(dialect.WIDEST_TIMESTAMP, moment)

    def seconds(since: exp.Expr) -> exp.Expr:
        return dialect.seconds_since(dialect.instant(since, type_, zone))

    def start_of(year: int) -> exp.Expr:
        return dialect.literal(
            written(datetime(year, 1, 1, tzinfo=UTC if type_.name == "timestamptz" else None), type_), type_
        )

    # What is before the calendar, such as `-infinity` or MySQL's zero date, has no age.
    first, last = start_of(1), start_of(9999)
    if isinstance(measure, m.Retention):
        oldest = exp.Min(this=when(moment.between(first, last), moment.copy()))
        return seconds(oldest), dialect.count_where(moment < first)
    if now := dialect.from_now(m.CLOCK_SKEW, type_, zone):
        now = dialect.once(now)
        newest = exp.Max(this=when(moment.between(first, now), moment.copy()))
        return seconds(newest), dialect.count_where(moment > now)
    # Some engines fail on bringing either end of the calendar to another zone.
    old = when(moment.between(start_of(2), last), seconds(moment.copy()))
    ahead = exp.or_(moment > last, old < -m.CLOCK_SKEW)
    return exp.Min(this=when(old >= -m.CLOCK_SKEW, old)), dialect.count_where(ahead)


def measured_age(measure: m.Measure, row: Row) -> tuple[float | None, str | None]:
    """From what `age` gives, or SQL that spells an age: the seconds to judge, and a warning."""
    seconds = measured_number(row[0])
    if len(row) == 1:
        ahead = isinstance(measure, m.Freshness) and seconds < -m.CLOCK_SKEW
        return seconds, "This SQL does not leave out values in the future, so they hide the age." if ahead else None
    without_age = int(row[1])
    are = "1 value is" if without_age == 1 else f"{without_age:,} values are"
    if isinstance(measure, m.Freshness):
        warning = f"{are} in the future, and so left out of the age."
    else:
        warning = f"{are} before the year 1, and so older than any limit."
    return None if seconds is None else max(seconds, 0), warning if without_age else None


def _same(written: m.Field, actual: m.Field) -> bool:
    return written.steps == actual.steps and written.column.casefold() == actual.column.casefold()
