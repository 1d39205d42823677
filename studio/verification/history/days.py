"""A table cut into days. Times are sorted among midnights that are worked out here, so no engine need know a zone."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from typing import NamedTuple

from sqlglot import exp

from studio.contract import measures as m
from studio.contract.scopes.scope import Window
from studio.contract.types.type_names import SqlType
from studio.contract.types.values import zone_named
from studio.sources import Session
from studio.sources.sql.dialect import operand
from studio.verification.catalog.scope import Scope
from studio.verification.sql.times import TICK, before, comparable, first_from
from studio.verification.sql.values import is_null, single_value, when

NO_TIME = -1  # the place of a null
_BRANCHES = 4  # of each CASE. SQL Server allows only ten levels


class Clock(NamedTuple):
    """A time column, with the zone of its values that have none."""

    field: m.Field
    zone: str


class Span(NamedTuple):
    """For each day, the times of a column that count: from its start up to, but without, its end."""

    clock: Clock
    starts: tuple[datetime, ...] = ()  # empty where there is no such limit
    ends: tuple[datetime, ...] = ()
    takes_nulls: bool = False

    def days_at(self, place: int, edges: Sequence[datetime], count: int) -> range:
        """The days on which the rows count that have `place` of the edges at or before them."""
        if place == NO_TIME:
            return range(count if self.takes_nulls else 0)
        # The first edge that is after those rows.
        edge = edges[place] if place < len(edges) else datetime.max.replace(tzinfo=UTC)
        return range(bisect_left(self.ends, edge), bisect_left(self.starts, edge) if self.starts else count)


@dataclass(frozen=True)
class TableDays:
    session: Session
    scope: Scope
    column: m.Field  # says when a row arrived
    column_zone: str | None  # as the contract states it
    zone: str  # of the days
    days: tuple[date, ...]

    @cached_property
    def ends(self) -> tuple[datetime, ...]:
        return tuple(self._midnight(day + timedelta(days=1)) for day in self.days)

    @cached_property
    def arrived(self) -> Span:
        """A row with no time may have come at any, so it counts from the start."""
        is_date = self.scope.column(self.column).type.logical == "date"
        return Span(self.clock(self.column, None if is_date else self.column_zone), (), self.ends, takes_nulls=True)

    def clock(self, field: m.Field, zone: str | None = None) -> Clock:
        """Without a zone, as SQL reads the column. Equal clocks are sorted only once."""
        column = self.scope.column(field)
        return Clock(
            m.Field(column.name, field.steps), self.zone if column.type.name == "timestamptz" else zone or self.zone
        )

    def window(self, window: Window) -> Span:
        clock = self.clock(m.Field(window.column))
        if window.unit == "day":
            # Where midnight comes twice, engines take a date for the second when they compare it with an instant.
            folds = (0, 1) if self.scope.column(clock.field).type.name == "timestamptz" else (0,)
            starts, ends = (
                tuple(max(self._midnight(day + timedelta(days=shift), fold) for fold in folds) for day in self.days)
                for shift in (1 - window.length, 1)
            )
        else:
            starts, ends = tuple(end - timedelta(hours=window.length) for end in self.ends), self.ends
        firsts = tuple(start + TICK * (not window.includes_start) for start in starts)
        return Span(clock, firsts, ends if window.has_end else ())

    def has_odd_midnight(self, window: Window) -> bool:
        """Whether the clocks skip or repeat one at which the window starts or ends."""
        edges = (day + timedelta(days=shift) for day in self.days for shift in (1 - window.length, 1))
        return window.unit == "day" and any(self._midnight(day) != self._midnight(day, fold=1) for day in edges)

    def moment(self, clock: Clock) -> tuple[exp.Expr, SqlType]:
        return comparable(single_value(clock.field, self.scope), self.scope, clock.zone)

    def is_before(self, clock: Clock, edge: datetime) -> exp.Expr:
        return before(*self.moment(clock), edge, clock.zone, self.scope)

    def place(self, clock: Clock, edges: Sequence[datetime], of_null: int = NO_TIME) -> exp.Expr:
        """How many of the sorted edges are at or before a row's time, by a search of a few steps."""
        moment, type_ = self.moment(clock)
        dialect = self.scope.dialect
        if dialect.BUCKET:
            limits = exp.Array(expressions=[first_from(edge, type_, clock.zone, self.scope) for edge in edges])
            place = dialect.fill(dialect.BUCKET, exp.cast(moment, type_.name), limits)
            return exp.Coalesce(this=place, expressions=[exp.convert(of_null)])
        # It stands in each branch, and may be long where the engine knows no zones.
        moment = exp.Var(this=dialect.render(operand(moment)))

        def among(low: int, high: int) -> exp.Expr:
            if low == high:
                return exp.convert(low)
            step = -(-(high - low + 1) // _BRANCHES)
            *starts, last = range(low, high + 1, step)
            ifs = [
                exp.If(
                    this=before(moment, type_, edges[start + step - 1], clock.zone, self.scope),
                    true=among(start, start + step - 1),
                )
                for start in starts
            ]
            return exp.Case(ifs=ifs, default=among(last, high))

        return when(is_null(moment.copy()), exp.convert(of_null), among(0, len(edges)))

    def _midnight(self, day: date, fold: int = 0) -> datetime:
        return datetime.combine(day, time(fold=fold), zone_named(self.zone)).astimezone(UTC)
