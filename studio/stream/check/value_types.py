"""How a record's value is validated against its column's type, and the DuckDB type that holds it."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from decimal import Decimal
from functools import cache, cached_property, lru_cache, partial
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from studio.contract import Column, Contract
from studio.contract.measures import ITEMS, Field
from studio.contract.types.column_types import (
    EXACT_NUMBER,
    FLOAT_DIGITS,
    FLOAT_WHOLE,
    ResolvedType,
    decimal_size,
    resolve_type,
)
from studio.contract.types.date_patterns import date_regex, is_iso_8601, strptime_formats
from studio.contract.types.type_names import SqlType, integer_range, longest_text
from studio.contract.types.value_formats import NUMBER_FORMATS, TEXT_FORMATS, TIME_TYPES
from studio.contract.types.values import local, zone_named


@dataclass(frozen=True)
class ValueType:
    field: Field
    storage: str
    expected: str  # in words
    strict: Any = Any  # for msgspec, which converts nothing but text to times and integers to floats
    # What is written as text and is not ISO 8601 goes through `parse` first; all then goes through `refine`.
    # Both raise ValueError.
    parse: Callable[[str], Any] | None = None
    refine: Callable[[Any], Any] | None = None
    children: tuple["ValueType", ...] = ()
    needs_every_digit: bool = False
    declared_by: Field | None = None  # for the items of an `int[]`, which have no rule of their own: the array
    may_round: bool = False  # a double stands in for a number of any size

    @cached_property
    def convert(self) -> Callable[[list[Any]], list[Any]]:
        """Validates a list of values and nulls against `strict`. Raises ValueError."""
        return _converter(self.strict)

    def walk(self) -> list["ValueType"]:
        return [self, *(nested for child in self.children for nested in child.walk())]


@cache
def _converter(strict: Any) -> Callable[[list[Any]], list[Any]]:
    # msgspec compiles any type but a struct anew on each call, which takes longer than a hundred values do.
    holder: Any = msgspec.defstruct("Column", [("values", list[strict | None])], array_like=True)

    def convert(values: list[Any]) -> list[Any]:
        # It would also copy each object and array.
        as_they_are = strict in (dict, list) and set(map(type, values)) <= {strict, type(None)}
        return values if as_they_are else msgspec.convert([values], holder).values

    return convert


def value_type(column: Column, contract: Contract) -> ValueType:
    resolved = resolve_type(column, contract)
    type_, found = resolved.type, _of_type(resolved, column.field)
    if type_.logical in TIME_TYPES:
        return found
    # In JSON a map's keys are strings, whatever they stand for.
    entries = (each for each in column.entries if each.name != "key" or each.logical_type == "string")
    children = tuple(value_type(child, contract) for child in (*column.children, *entries))
    if type_.logical == "array" and type_.item and not children:
        items = _of_type(ResolvedType(type_.item, type_.item), column.field.child(ITEMS))
        children = (replace(items, declared_by=column.field),)
    if type_.logical == "array" and not resolved.stored.is_json:
        item = next((child.storage for child in children if child.field.steps[-1] is ITEMS), "JSON")
        found = replace(found, storage=f"{item}[]")
    return replace(found, children=children)


def exact_numbers(type_: ValueType, given: list[Any], doubles: list[float | None]) -> list[str | None]:
    """The digits of each number that its double may have rounded. Empty where there is none."""
    if not type_.needs_every_digit and max(map(abs, filter(None, doubles)), default=0) < FLOAT_WHOLE:
        return []
    exact: list[str | None] = [None] * len(given)
    digits, places = EXACT_NUMBER.parameters
    for index, (number, double) in enumerate(zip(given, doubles, strict=True)):
        if double and (abs(double) >= FLOAT_WHOLE or (type_.needs_every_digit and len(str(number)) > FLOAT_DIGITS)):
            with suppress(ValueError):
                exact[index] = _long_decimal(digits, places, Decimal(str(number)))
    return exact


def _of_type(resolved: ResolvedType, field: Field) -> ValueType:
    of, type_ = partial(ValueType, field), resolved.type
    match type_.logical:
        case "string" if type_.name == "uuid":
            uuid = Annotated[str, Meta(pattern=TEXT_FORMATS["uuid"], max_length=36)]
            return of("UUID", "a UUID", uuid)
        case "string" if (most := longest_text(type_)) is not None:
            return of("VARCHAR", f"a string of at most {most:,} characters", Annotated[str, Meta(max_length=most)])
        case "string":
            return of("VARCHAR", "a string", str)
        case "integer":
            return _integer(integer_range(type_), field)
        case "number":
            return _number(resolved, field)
        case "boolean":
            return of("BOOLEAN", "a boolean", bool)
        case "object":
            return of("JSON", "JSON") if type_.is_json else of("JSON", "an object", dict)
        case "array":
            return of("JSON", "an array", list)
        case "date" | "timestamp" | "time":
            return _time(resolved, field)
    return of("VARCHAR", "JSON")


def _integer(span: range, field: Field) -> ValueType:
    expected = f"an {'' if span.start else 'unsigned '}integer of {(span[-1] - span[0]).bit_length()} bits"
    if span.stop <= 2**63:
        return ValueType(field, "BIGINT", expected, Annotated[int, Meta(ge=span.start, le=span.stop - 1)])
    storage = "UHUGEINT" if span.stop > 2**127 else "HUGEINT"
    return ValueType(field, storage, expected, int, refine=partial(_within, span))


def _within(span: range, number: int) -> int:
    if not span.start <= number < span.stop:
        raise ValueError
    return number


def _number(resolved: ResolvedType, field: Field) -> ValueType:
    of, type_ = partial(ValueType, field), resolved.type
    most = NUMBER_FORMATS["f32" if type_.name == "real" else "f64"][1]
    finite = Annotated[float, Meta(ge=-most, le=most)]
    if type_.name == "real":
        return of("REAL", "a number of 32 bits", finite)
    if (size := decimal_size(type_)) is None:
        every_digit = resolved.keeps_every_digit
        return of("DOUBLE", "a number", finite, needs_every_digit=every_digit, may_round=type_.name == "numeric")
    digits, places = size
    storage, expected = f"DECIMAL({digits}, {places})", f"a number that fits decimal({digits}, {places})"
    if not resolved.keeps_every_digit:
        return of(storage, expected, finite, refine=partial(_short_decimal, 10**digits, 10**places))
    return of(storage, expected, refine=partial(_long_decimal, digits, places), needs_every_digit=True)


def _short_decimal(limit: int, scale: int, number: float) -> float:
    units = round(number * scale)
    if units / scale != number or not -limit < units < limit:
        raise ValueError
    return number


def _long_decimal(digits: int, places: int, number: Any) -> str:
    """As text, since DuckDB reads a JSON number through a double."""
    if type(number) not in (int, float, Decimal):
        raise ValueError
    exact = Decimal(repr(number) if isinstance(number, float) else number)
    if not exact.is_finite() or (exact and not -places <= exact.adjusted() < digits - places):
        raise ValueError
    if Decimal(written := f"{exact:.{places}f}") != exact:
        raise ValueError
    return written


def _time(resolved: ResolvedType, field: Field) -> ValueType:
    kind, pattern, zoned = resolved.type.logical, resolved.date_pattern, resolved.zoned
    parse = _parser(pattern, kind) if pattern else None
    if resolved.any_time and not pattern:
        parse = partial(_iso_moment, resolved.iso_spelling())
    form = f"written as {pattern}" if pattern else "in ISO 8601"
    if kind == "date":
        return ValueType(field, "DATE", f"a date {form}", date, parse)
    offset = "" if zoned is None else " with an offset" if zoned else " without an offset"
    expected = f"a {'date' if resolved.any_time else kind} {form}{offset}"
    storage = "TIME" if kind == "time" else resolved.type.name.upper()
    in_zone = partial(local, type_=SqlType(storage.lower()), zone=zone_named(resolved.timezone))
    if kind == "time":
        return ValueType(field, storage, expected, Annotated[time, Meta(tz=zoned)], parse, in_zone)
    # DuckDB's session is in UTC, so that is how it reads a timestamp with no offset.
    refine = None if resolved.timezone == "UTC" else in_zone
    return ValueType(field, storage, expected, Annotated[datetime, Meta(tz=zoned)], parse, refine)


def _iso_moment(spelling: str, text: str) -> datetime:
    if not re.fullmatch(spelling, text):
        raise ValueError
    return datetime.fromisoformat(text.upper())


def _parser(pattern: str, kind: str | None) -> Callable[[str], date | time]:
    """For a `format` such as dd/MM/yyyy."""
    spelling, is_iso, formats = re.compile(date_regex(pattern)), is_iso_8601(pattern), strptime_formats(pattern)

    def moment(text: str) -> datetime:
        if is_iso:
            with suppress(ValueError):
                return datetime.fromisoformat(f"2000-01-01T{text}" if pattern[0] == "H" else text)
        with suppress(ValueError):
            return datetime.strptime(text, formats[0])
        return datetime.strptime(text, formats[-1])

    @lru_cache(maxsize=4096)  # dates repeat, and `strptime` is slow
    def parse(text: str) -> date | time:
        if not spelling.fullmatch(text):
            raise ValueError
        found = moment(text)
        return found.date() if kind == "date" else found.timetz() if kind == "time" else found

    return parse
