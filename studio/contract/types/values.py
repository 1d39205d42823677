"""A listed value or a bound, read as a value of its column's type. Verify, lint, diff and the exports share this."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, tzinfo
from decimal import Decimal, InvalidOperation
from uuid import UUID
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from studio.contract.fields import Comparison, Scalar
from studio.contract.types.type_names import UNSTATED, SqlType
from studio.contract.types.value_formats import NUMBER_TYPES, TIME_TYPES
from studio.document import numbers
from studio.errors import StudioError

Moment = datetime | time  # a date is its midnight
Typed = str | bool | Decimal | Moment

SQL_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?"
_TRUTHS = {"true": True, "t": True, "yes": True, "1": True, "false": False, "f": False, "no": False, "0": False}
_ANY_OF = tuple(map(SqlType, ("text", "numeric", "boolean", "timestamptz", "time", "uuid")))


def read_values(values: Iterable[Scalar], type_: SqlType, zone: tzinfo = UTC) -> tuple[Typed, ...]:
    """Without repeats, and without those that are no value of the type. `1` is the text "1", and "1" the number."""
    read = (_read_value(value_text(value), type_, zone) for value in values)
    return tuple(dict.fromkeys(value for value in read if value is not None))


def lists_overlap(one: Iterable[Scalar], other: Iterable[Scalar], type_: SqlType = UNSTATED) -> bool:
    """Where the type leaves it open what values are, whether the lists could share one."""
    types = (type_,) if type_.logical and not type_.is_json else _ANY_OF
    return any(set(read_values(one, each)) & set(read_values(other, each)) for each in types)


def list_within(one: Iterable[Scalar], other: Iterable[Scalar]) -> bool:
    """For a column of any type. A number that is written as one is the same however it is spelled: 1, 1.0 or '1'."""

    def spellings(values: Iterable[Scalar]) -> set[str]:
        return {
            re.sub(r"\.0$", "", value_text(each)) if isinstance(each, float) else value_text(each) for each in values
        }

    return spellings(one) <= spellings(other)


def read_limit(limit: Scalar, type_: SqlType = UNSTATED) -> Decimal | Moment | None:
    """A bound. On a column of dates, the text 20260131 is a date and not a number."""
    number = None if isinstance(limit, str) and type_.logical in TIME_TYPES else read_number(limit)
    return read_moment(str(limit)) if number is None else number


def compare_limits(one: Scalar, other: Scalar) -> int | None:
    """The sign of `one - other`, or None when they are not of one kind."""
    first, second = read_limit(one), read_limit(other)
    if isinstance(first, Decimal) and isinstance(second, Decimal):
        return None if first.is_nan() or second.is_nan() else int(first.compare(second))
    if isinstance(first, Moment) and isinstance(second, Moment) and type(first) is type(second):
        start, end = (_dated(local(each, SqlType("timestamptz"), UTC)) for each in (first, second))
        return (start > end) - (start < end)
    return 0 if one == other else None


def time_bound(comparison: Comparison, limit: Moment, type_: SqlType, zone: tzinfo) -> tuple[Comparison, Moment]:
    """The same bound, on values as a column of that type holds them."""
    limit = local(limit, type_, zone)
    if type_.logical == "date" and isinstance(limit, datetime) and limit.time() != time():
        # A date is its midnight, which is before any later time of that day.
        return ">" if comparison[0] == ">" else "<=", datetime.combine(limit, time())
    return comparison, limit


def read_number(value: Scalar) -> Decimal | None:
    with suppress(InvalidOperation):
        number = Decimal(text := str(value))
        return None if "_" in text or number.is_snan() else number
    return None


def read_moment(text: str) -> Moment | None:
    written = re.sub(r" ?(UTC|GMT|z)$", "Z", text.strip())
    written = re.sub(r" (?=[+-][0-9:]+$)", "", written)
    try:
        return (time if re.match("[0-9]{2}:", written) else datetime).fromisoformat(written)
    except ValueError:
        return None


def local(moment: Moment, type_: SqlType, zone: tzinfo) -> Moment:
    """As a column of that type holds it: in UTC if it keeps a zone, else as the clock time in `zone`."""
    full, keeps_zone = _dated(moment), type_.name.endswith("tz")
    try:
        if full.tzinfo or keeps_zone:
            full = full.replace(tzinfo=full.tzinfo or zone).astimezone(UTC if keeps_zone else zone)
    except OverflowError:
        full = full.replace(tzinfo=UTC)
    return full.time() if isinstance(moment, time) else full.replace(tzinfo=UTC if keeps_zone else None)


def _dated(moment: Moment) -> datetime:
    """A time alone has the offset that its zone has today."""
    return moment if isinstance(moment, datetime) else datetime.combine(date.today(), moment)


def value_text(value: Scalar) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _read_value(text: str, type_: SqlType, zone: tzinfo) -> Typed | None:
    if type_.logical in NUMBER_TYPES:
        return read_number(text)
    if type_.logical == "boolean":
        return _TRUTHS.get(text.lower())
    if type_.logical in TIME_TYPES:
        moment = read_moment(text)
        if moment is None or isinstance(moment, time) != (type_.logical == "time"):
            return None
        moment = local(moment, type_, zone)
        return None if type_.logical == "date" and _dated(moment).time() != time() else moment
    if type_.name == "uuid":
        with suppress(ValueError):
            return str(UUID(text))
        return None
    return text


def sql_number(text: str) -> int | float:
    """A literal that matches SQL_NUMBER."""
    return int(text) if text.lstrip("-").isdigit() else numbers.read_number(text)


def zone_named(name: str) -> tzinfo:
    try:
        return UTC if name == "UTC" else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise StudioError(f"`{name}` is not a time zone. Use a name such as Europe/Paris.") from None
