"""Dates and times in rules, brought to the type and zone of the column that they are compared with."""

import re
from datetime import UTC, date, datetime, time

from sqlglot import exp

from studio.contract import measures as m
from studio.contract.type_names import SqlType
from studio.errors import StudioError
from studio.sources.source import zone_named
from studio.verify.scope import Scope
from studio.verify.values import Value

INSTANT, TIME = SqlType("timestamptz"), SqlType("time")
_ISO_FORMAT = r"(?i:date|date-?time|time|timestamp|iso8601)|[yYu]{4}-MM-[dD]{2}(\[?('?T'?| )HH:mm.*)?|HH:mm.*"


def read_moment(text: str) -> datetime | time | None:
    """A date is its midnight."""
    written = re.sub(r" ?(UTC|GMT|z)$", "Z", text.strip())
    written = re.sub(r" (?=[+-][0-9:]+$)", "", written)
    try:
        return (time if re.match("[0-9]{2}:", written) else datetime).fromisoformat(written)
    except ValueError:
        return None


def local(moment: datetime | time, type_: SqlType, timezone: str) -> datetime | time:
    """As a column of that type holds it: in UTC if it keeps a zone, else as the clock time in `timezone`."""
    zone, keeps_zone = zone_named(timezone), type_.name.endswith("tz")
    # A time alone has the offset that its zone has today.
    full = moment if isinstance(moment, datetime) else datetime.combine(date.today(), moment)
    try:
        if full.tzinfo or keeps_zone:
            full = full.replace(tzinfo=full.tzinfo or zone).astimezone(UTC if keeps_zone else zone)
    except OverflowError:
        full = full.replace(tzinfo=UTC)
    return full.time() if isinstance(moment, time) else full.replace(tzinfo=UTC if keeps_zone else None)


def written(moment: datetime | time, type_: SqlType) -> str:
    if isinstance(moment, time):
        return moment.isoformat()
    return moment.date().isoformat() if type_.logical == "date" else moment.isoformat(" ")


def comparable(value: Value, scope: Scope, timezone: str, clock_only: bool = False) -> tuple[exp.Expr, SqlType]:
    """The value in a form that sorts in time, with that form's type. Text that is not ISO 8601 gives null."""
    dialect = value.dialect
    zone_named(timezone)
    if value.type.logical in (("time",) if clock_only else ("date", "timestamp")):
        return dialect.comparable(value.sql, value.type), value.type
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


def age(measure: m.Age, value: Value, scope: Scope) -> exp.Expr:
    """An aggregate: the seconds since the newest or the oldest value."""
    moment, type_ = comparable(value, scope, measure.timezone)
    edge = (exp.Max if isinstance(measure, m.Freshness) else exp.Min)(this=moment)
    return value.dialect.seconds_since(value.dialect.instant(edge, type_, measure.timezone))


def _same(written: m.Field, actual: m.Field) -> bool:
    return written.steps == actual.steps and written.column.casefold() == actual.column.casefold()
