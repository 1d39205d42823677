"""Whether the rows for a service level's last deadline have come, and whether on time."""

from datetime import UTC, datetime, timedelta

from sqlglot import exp

from studio.contract import measures as m
from studio.contract import wording
from studio.contract.measures.calendar import Deadline
from studio.contract.time_columns import DATED
from studio.verification.catalog.scope import Scope
from studio.verification.measurement import Measurement
from studio.verification.sql.times import before, comparable, epoch_seconds
from studio.verification.sql.values import all_of, negation, single_value, when


def deadline_at(level: m.Due, scope: Scope, now: datetime | None = None) -> Deadline:
    return level.deadline(now or scope.now or datetime.now(UTC), _holds_dates(level, scope))


def latest_arrival(now: datetime) -> datetime:
    """A value after this is in the future, and shows no load."""
    return now + timedelta(seconds=m.CLOCK_SKEW, microseconds=1)


def load_aggregates(level: m.Due, scope: Scope) -> tuple[exp.Expr, exp.Expr]:
    """When the first row for the deadline came, in seconds since 1970, and how many rows are older."""
    zone, dialect = level.timezone, scope.dialect
    moment, type_ = comparable(single_value(level.field, scope), scope, zone)
    older = before(moment, type_, deadline_at(level, scope).since, zone, scope)
    past = before(moment, type_, latest_arrival(scope.now or datetime.now(UTC)), zone, scope)
    first = exp.Min(this=when(all_of(negation(older.copy()), past), moment))
    return epoch_seconds(first, type_, zone, dialect), dialect.count_where(older)


def measured_load(level: m.Due, scope: Scope, deadline: Deadline, first: float | None, older: int) -> Measurement:
    since, due = (f"{each:%a} {each.day} {each:%b %H:%M}" for each in deadline)
    zone = deadline.due.tzname()
    if first is None:
        return Measurement(1, note=f"No row has come since {since}, and rows were due by {due} {zone}.")
    late = round(float(first) - deadline.due.timestamp(), 3)
    is_period = isinstance(level, m.Frequency)
    # Only a table that keeps its older rows, and the times of its loads, shows when a load came.
    if older and (late >= 0 if is_period else late > 0 and not _holds_dates(level, scope)):
        if is_period:
            return Measurement(0, warning=f"No row came from {since} to {due} {zone}. They have come again since.")
        return Measurement(0, warning=f"The rows that were due by {due} {zone} came {wording.duration(late)} late.")
    return Measurement(0, note=f"The rows that were due by {due} {zone} are there.")


def _holds_dates(level: m.Due, scope: Scope) -> bool:
    """The contract's word counts only for text, since ODCS 3.0 calls a timestamp a date too."""
    actual, stated = single_value(level.field, scope).type.logical, scope.types.get(level.field)
    if actual in DATED:
        return actual == "date"
    return scope.date_formats.get(level.field) == "date" or bool(stated and stated.type.logical == "date")
