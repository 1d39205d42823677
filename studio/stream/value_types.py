"""What a column's stated types ask of a value in a record, and the DuckDB type that then holds it."""

import re
import sys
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
from studio.contract.date_patterns import date_regex, strptime_format
from studio.contract.measures import ITEMS, Field
from studio.contract.model import text_of
from studio.contract.type_names import SqlType, fits_logical_type, parse_type
from studio.contract.value_formats import NUMBER_FORMATS, TEXT_FORMATS, TIME_TYPES
from studio.sources.source import zone_named
from studio.verify.moments import local

_BITS = {"tinyint": 8, "smallint": 16, "year": 16, "mediumint": 24, "integer": 32, "bigint": 64, "hugeint": 128}
_WIDE_INTEGERS = {"u64": "hugeint", "i128": "hugeint", "u128": "uhugeint"}
_FOR_LOGICAL = {"string": "text", "integer": "bigint", "number": "double", "timestamp": "timestamptz"}
_FOR_LOGICAL |= {"object": "struct", "map": "map", "vector": "array"}
_FLOAT_DIGITS = 15
_ISO_8601 = re.compile(r"yyyy-MM-dd($|[T ']+HH:mm)|HH:mm($|:ss)")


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
    date_format: str | None = None

    @cached_property
    def convert(self) -> Callable[[list[Any]], list[Any]]:
        """Holds a list of values and nulls to `strict`. Raises ValueError."""
        return _converter(self.strict)

    def walk(self) -> list["ValueType"]:
        return [self, *(nested for child in self.children for nested in child.walk())]


@cache
def _converter(strict: Any) -> Callable[[list[Any]], list[Any]]:
    # msgspec studies any type but a struct afresh on each call, which takes longer than a hundred values do.
    holder: Any = msgspec.defstruct("Column", [("values", list[strict | None])], array_like=True)

    def convert(values: list[Any]) -> list[Any]:
        # It would also copy each object and array.
        as_they_are = strict in (dict, list) and set(map(type, values)) <= {strict, type(None)}
        return values if as_they_are else msgspec.convert([values], holder).values

    return convert


def value_type(column: Column, contract: Contract) -> ValueType:
    type_ = _stated_type(column, contract)
    # In JSON a map's keys are strings, whatever they stand for.
    entries = (each for each in column.entries if each.name != "key" or each.logical_type == "string")
    children = tuple(value_type(child, contract) for child in (*column.children, *entries))
    if type_.logical == "array" and type_.item and not children:
        children = (_of_type(type_.item, Column("items", column.field.child(ITEMS), (), {})),)
    if type_.logical in TIME_TYPES:
        any_time = contract.api_version.startswith("v3.0") and column.logical_type == "date"
        found = _time(type_, column, any_time and not _physical_type(column, contract).logical)
        return replace(found, date_format=text_of(column.options, "format"))
    found = replace(_of_type(type_, column), children=children)
    if type_.logical == "array" and not _physical_type(column, contract).is_json:
        item = next((child.storage for child in children if child.field.steps[-1] is ITEMS), "JSON")
        return replace(found, storage=f"{item}[]")
    return found


def _physical_type(column: Column, contract: Contract) -> SqlType:
    return parse_type(column.physical_type or "unstated", contract.dialect)


def _stated_type(column: Column, contract: Contract) -> SqlType:
    """The physical type where it is a known case of the logical one, and else the widest such case."""
    physical, logical = _physical_type(column, contract), column.logical_type
    if logical is None and column.children:
        logical = "array" if column.children[-1].field.steps[-1] is ITEMS else "object"
    if physical.logical and not physical.is_json:
        counts_from_epoch = logical in TIME_TYPES and physical.logical == "integer"
        if logical is None or counts_from_epoch or fits_logical_type(logical, physical, contract.api_version):
            return physical
    if logical == "integer" and (wide := _WIDE_INTEGERS.get(text_of(column.options, "format") or "")):
        return SqlType(wide)
    if logical == "timestamp" and column.options.get("timezone") is False:
        return SqlType("timestamp")
    return SqlType(_FOR_LOGICAL.get(logical, logical) if logical else "json" if physical.is_json else "unstated")


def _of_type(type_: SqlType, column: Column) -> ValueType:
    of = partial(ValueType, column.field)
    match type_.logical:
        case "string" if type_.name == "uuid":
            return of("VARCHAR", "a UUID", Annotated[str, Meta(pattern=TEXT_FORMATS["uuid"], max_length=36)])
        case "string" if type_.is_text and type_.parameters and type_.parameters[0] >= 0:
            most = type_.parameters[0]
            return of("VARCHAR", f"a string of at most {most:,} characters", Annotated[str, Meta(max_length=most)])
        case "string":
            return of("VARCHAR", "a string", str)
        case "integer":
            return _integer(type_.name, column.field)
        case "number":
            return _number(type_, column)
        case "boolean":
            return of("BOOLEAN", "a boolean", bool)
        case "object":
            return of("JSON", "JSON") if type_.is_json else of("JSON", "an object", dict)
        case "array":
            return of("JSON", "an array", list)
        case "date" | "timestamp" | "time":
            return _time(type_, column, any_time=False)
    return of("VARCHAR", "JSON")


def _integer(name: str, field: Field) -> ValueType:
    bits, unsigned = _BITS[name.removeprefix("u")], name.startswith("u")
    span = range(2**bits) if unsigned else range(-(2 ** (bits - 1)), 2 ** (bits - 1))
    expected = f"an {'unsigned ' if unsigned else ''}integer of {bits} bits"
    if span.stop <= 2**63:
        return ValueType(field, "BIGINT", expected, Annotated[int, Meta(ge=span.start, le=span.stop - 1)])
    storage = "UHUGEINT" if span.stop > 2**127 else "HUGEINT"
    return ValueType(field, storage, expected, int, refine=partial(_within, span))


def _within(span: range, number: int) -> int:
    if not span.start <= number < span.stop:
        raise ValueError
    return number


def _number(type_: SqlType, column: Column) -> ValueType:
    of = partial(ValueType, column.field)
    digits, places = (*type_.parameters, 0, 0)[:2]
    most = NUMBER_FORMATS["f32"][1] if type_.name == "real" else sys.float_info.max
    finite = Annotated[float, Meta(ge=-most, le=most)]
    if type_.name == "real":
        return of("REAL", "a number of 32 bits", finite)
    if type_.name != "numeric" or not 0 <= places <= digits <= 38 or not digits:
        return of("DOUBLE", "a number", finite)
    storage, expected = f"DECIMAL({digits}, {places})", f"a number that fits decimal({digits}, {places})"
    if digits <= _FLOAT_DIGITS:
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


def _time(type_: SqlType, column: Column, any_time: bool) -> ValueType:
    """`any_time` is for ODCS v3.0, in which `date` stood for timestamps too."""
    written, kind = text_of(column.options, "format") or "", "timestamp" if any_time else type_.logical
    try:
        parse: Callable[[str], Any] | None = _parser(written, kind)
        form = f"written as {written}"
    except ValueError:
        parse, form = datetime.fromisoformat if any_time else None, "in ISO 8601"
    if kind == "date":
        return ValueType(column.field, "DATE", f"a date {form}", date, parse)
    zoned = column.options.get("timezone") if isinstance(column.options.get("timezone"), bool) else None
    offset = "" if zoned is None else " with an offset" if zoned else " without an offset"
    expected = f"a {'date' if any_time else kind} {form}{offset}"
    zone_named(column.timezone)
    storage = "TIME" if kind == "time" else "TIMESTAMP" if type_.name == "timestamp" else "TIMESTAMPTZ"
    in_zone = partial(local, type_=SqlType(storage.lower()), timezone=column.timezone)
    if kind == "time":
        return ValueType(column.field, storage, expected, Annotated[time, Meta(tz=zoned)], parse, in_zone)
    # DuckDB's session is in UTC, so that is how it reads a timestamp with no offset.
    refine = None if column.timezone == "UTC" else in_zone
    return ValueType(column.field, storage, expected, Annotated[datetime, Meta(tz=zoned)], parse, refine)


def _parser(pattern: str, kind: str | None) -> Callable[[str], date | time]:
    """For a `format` such as dd/MM/yyyy. Raises ValueError for any other."""
    spelling, is_iso = re.compile(date_regex(pattern)), _ISO_8601.match(pattern)
    # With all its optional parts, and with none.
    formats = [strptime_format(re.sub(optional, "", pattern)) or "" for optional in (r"[][]", r"\[.*\]")]

    def moment(text: str) -> datetime:
        if is_iso:
            with suppress(ValueError):
                return datetime.fromisoformat(f"2000-01-01T{text}" if pattern[0] == "H" else text)
        with suppress(ValueError):
            return datetime.strptime(text, formats[0])
        return datetime.strptime(text, formats[1])

    @lru_cache(maxsize=4096)  # dates repeat, and `strptime` is slow
    def parse(text: str) -> date | time:
        if not spelling.fullmatch(text):
            raise ValueError
        found = moment(text)
        return found.date() if kind == "date" else found.timetz() if kind == "time" else found

    return parse
