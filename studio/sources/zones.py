"""Time zones as SQL arithmetic, for engines that may not know zones by their IANA names.

MySQL answers null unless its zone tables were loaded, SQL Server knows only Windows' names, and SQLite knows none.
"""

from datetime import UTC, datetime, timedelta
from functools import cache

from sqlglot import exp

from studio.contract.type_names import SqlType
from studio.sources.dialect import Dialect
from studio.sources.source import zone_named

# Times before this take the earliest offset within it, so their age may be an hour out.
_YEARS_BACK = 5
_STEP = timedelta(days=7)
_FINEST = timedelta(minutes=15)


class ZonelessDialect(Dialect):
    """An instant is a plain timestamp in UTC."""

    ADD_MINUTES: str  # `_b` of them, to `_a`
    ISO_INSTANT: str  # of ISO text that ends in a zone
    IN_UTC = "_a"  # of a timestamp with a zone

    def as_timestamp(self, value: exp.Expr) -> exp.Expr:
        return exp.cast(value, "timestamp")

    def instant(self, value: exp.Expr, type_: SqlType, timezone: str) -> exp.Expr:
        if type_.name == "timestamptz":
            return self.fill(self.IN_UTC, value)
        return self._shifted(self.as_timestamp(value), timezone, to_utc=True)

    def day(self, value: exp.Expr, type_: SqlType, timezone: str) -> exp.Expr:
        if type_.name == "timestamptz":
            return exp.cast(self._shifted(self.instant(value, type_, "UTC"), timezone, to_utc=False), "date")
        return exp.cast(self.comparable(value, type_), "date")

    def _shifted(self, time: exp.Expr, zone: str, to_utc: bool) -> exp.Expr:
        earliest, changes = _changes(zone, datetime.now(UTC).year)
        sign = -1 if to_utc else 1
        minutes: exp.Expr = exp.Literal.number(sign * earliest)
        if changes:
            minutes = exp.Case(default=minutes)
        for instant, offset in reversed(changes):
            start = instant + timedelta(minutes=offset if to_utc else 0)
            limit = self.literal(f"{start:%Y-%m-%d %H:%M:%S}", SqlType("timestamp"))
            since = exp.GTE(this=time.copy(), expression=limit)
            minutes.append("ifs", exp.If(this=since, true=exp.Literal.number(sign * offset)))
        return self.fill(self.ADD_MINUTES, time, minutes) if earliest or changes else time


@cache
def _changes(name: str, year: int) -> tuple[int, list[tuple[datetime, int]]]:
    zone = zone_named(name)

    def offset(instant: datetime) -> int:
        return (instant.astimezone(zone).utcoffset() or timedelta()) // timedelta(minutes=1)

    instant = datetime(year - _YEARS_BACK, 1, 1, tzinfo=UTC)
    earliest, changes = offset(instant), []
    while instant.year <= year + 1:
        before = offset(instant)
        if offset(instant + _STEP) == before:
            instant += _STEP
            continue
        while offset(instant) == before:
            instant += _FINEST
        changes.append((instant, offset(instant)))
    return earliest, changes
