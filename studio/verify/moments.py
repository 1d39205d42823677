"""Dates and times in rules, brought to the type and zone of the column that they are compared with."""

import re
from datetime import datetime, time

from sqlglot import exp

from studio.contract import measures as m
from studio.contract.type_names import SqlType
from studio.errors import StudioError
from studio.sources.source import zone_named
from studio.verify.scope import Scope
from studio.verify.values import Value

INSTANT, TIME = SqlType("timestamptz"), SqlType("time")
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
