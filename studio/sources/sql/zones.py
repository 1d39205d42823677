"""Time zones as SQL arithmetic, for engines that may not know zones by their IANA names.

MySQL answers null unless its zone tables were loaded, SQL Server knows only Windows' names, and SQLite knows none.
"""

from bisect import bisect
from datetime import UTC, datetime, timedelta
from functools import cache

from sqlglot import exp

from studio.contract.types.type_names import SqlType
from studio.contract.types.values import zone_named
from studio.sources.sql.dialect import Dialect

_FIRST_YEAR = 1900
_YEARS_AHEAD = 20
_STEP = timedelta(days=7)
_MINUTE = timedelta(minutes=1)
# Changes are searched in two levels of CASE. One would be slow, and SQL Server allows only ten.
_CHANGES_A_GROUP = 16


class ZonelessDialect(Dialect):
    """An instant is a plain timestamp in UTC."""

    ADD_MINUTES: str  # `_b` of them, to `_a`
    ISO_INSTANT: str  # of ISO text that ends in a zone
    IN_UTC = "_a"  # of a timestamp with a zone

    def as_timestamp(self, value: exp.Expr) -> exp.Expr:
        return exp.cast(value, "timestamp")

    def clock_literal(self, local: datetime) -> exp.Expr:
        return self.literal(f"{local:%Y-%m-%d %H:%M:%S}", SqlType("timestamp"))

    def instant(self, value: exp.Expr, type_: SqlType, timezone: str) -> exp.Expr:
        if type_.name == "timestamptz":
            return self.fill(self.IN_UTC, value)
        return self._shifted(self.as_timestamp(value), timezone, to_utc=True)

    def day(self, value: exp.Expr, type_: SqlType, timezone: str) -> exp.Expr:
        if type_.name == "timestamptz":
            # Days are only counted for the last months, and the value, which may be long, is repeated for each change.
            year = datetime.now(UTC).year
            local = self._shifted(self.instant(value, type_, "UTC"), timezone, to_utc=False, years=(year - 1, year))
            return exp.cast(local, "date")
        return exp.cast(self.comparable(value, type_), "date")

    def local_time(self, instant: exp.Expr, timezone: str) -> exp.Expr:
        return self._shifted(instant, timezone, to_utc=False)

    def _shifted(self, time: exp.Expr, zone: str, to_utc: bool, years: tuple[int, int] | None = None) -> exp.Expr:
        earliest, changes = _changes(zone, *(years or (_FIRST_YEAR, datetime.now(UTC).year + _YEARS_AHEAD)))
        sign = -1 if to_utc else 1

        def since(instant: datetime, offset: int, then: exp.Expr | None = None) -> exp.If:
            start = instant + (offset if to_utc else 0) * _MINUTE
            limit = self.literal(f"{start:%Y-%m-%d %H:%M:%S}", SqlType("timestamp"))
            return exp.If(this=exp.GTE(this=time.copy(), expression=limit), true=then or exp.convert(sign * offset))

        minutes: exp.Expr = exp.convert(sign * earliest)
        if changes:
            groups = [changes[start : start + _CHANGES_A_GROUP] for start in range(0, len(changes), _CHANGES_A_GROUP)]
            ifs = [since(*group[0], exp.Case(ifs=[since(*each) for each in group[::-1]])) for group in groups[::-1]]
            minutes = exp.Case(ifs=ifs, default=minutes)
        # Without this, the last hours of 9999 could be shifted out of the calendar.
        if earliest or changes:
            minutes = exp.Case(ifs=[since(datetime(9999, 1, 1), 0)], default=minutes)
            return self.fill(self.ADD_MINUTES, time, minutes)
        return time


@cache
def _changes(name: str, first_year: int, last_year: int) -> tuple[int, list[tuple[datetime, int]]]:
    """The zone's first offset in minutes, and each later one with the instant at which it starts."""
    zone = zone_named(name)

    def offset(instant: datetime) -> int:
        return (instant.astimezone(zone).utcoffset() or timedelta()) // _MINUTE

    def has_changed(minutes: int) -> bool:
        return offset(instant + minutes * _MINUTE) != current

    instant = datetime(first_year, 1, 1, tzinfo=UTC)
    earliest = current = offset(instant)
    changes = []
    while instant.year <= last_year and name != "UTC":
        step = _STEP
        if offset(instant + step) != current:
            step = bisect(range(_STEP // _MINUTE), False, key=has_changed) * _MINUTE
            current = offset(instant + step)
            changes.append((instant + step, current))
        instant += step
    return earliest, changes
