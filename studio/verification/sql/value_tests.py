"""Whether one value, taken alone, breaks a measure. Each test is true for a bad value, and false or null otherwise."""

import math
from collections.abc import Callable
from dataclasses import replace
from datetime import time
from decimal import Decimal
from fractions import Fraction
from functools import partial, reduce
from typing import Any

from sqlglot import exp

from studio.contract import measures as m
from studio.contract.types.column_types import EXACT_NUMBER, ResolvedType, decimal_size, number_bounds, widest_type
from studio.contract.types.type_names import ANY, SqlType, longest_text, parse_type
from studio.contract.types.value_formats import (
    NUMBER_FORMATS,
    NUMBER_TYPES,
    TEXT_FORMATS,
    TIME_TYPES,
    format_fault,
    text_pattern,
)
from studio.contract.types.values import Moment, read_limit, read_values, time_bound, zone_named
from studio.errors import StudioError
from studio.sources import match_name
from studio.sources.sql.dialect import operand
from studio.verification.catalog.scope import Scope
from studio.verification.sql import times
from studio.verification.sql.values import Value, all_of, any_of, anywhere, is_null, negation, never, when

_BREAKS: dict[str, type[exp.Binary]] = {">=": exp.LT, ">": exp.LTE, "<=": exp.GT, "<": exp.GTE}
# How many times its own rounding error a float is, allowing for one division.
PRECISION = {"real": "1.6e7", "double": "2.5e15"}
_JSON_KINDS = {"integer": "number", "map": "object", "vector": "array"} | dict.fromkeys(TIME_TYPES, "string")


def value_breaks(measure: m.Measure, value: Value, scope: Scope) -> exp.Expr:
    return VALUE_TESTS[type(measure)](measure, value, scope)


def _missing(missing: m.Missing, value: Value, scope: Scope) -> exp.Expr:
    return any_of(_absent(value), _among(value, missing.values, scope.types.get(missing.field)))


def _invalid(invalid: m.Invalid, value: Value, scope: Scope) -> exp.Expr:
    values, pattern = invalid.values, invalid.pattern
    tests = [] if values is None else [_among(value, values, scope.types.get(invalid.field))]
    tests += [] if pattern is None else [value.dialect.matches(value.text, pattern)]
    return all_of(value.is_present, negation(all_of(*tests)))


def _off_step(multiple: m.MultipleOf, value: Value, _: Scope) -> exp.Expr:
    return _as_number(value, "`multipleOf`", lambda number: _not_a_multiple(number, Decimal(str(multiple.step))))


def _repeats_an_item(value: Value) -> exp.Expr:
    array, name, item = value.each(m.ITEMS)
    return value.dialect.fill(value.dialect.REPEATS, array, name, item.key)


def type_tests(promise: m.ColumnType, value: Value, scope: Scope) -> list[exp.Expr]:
    """For what the catalog cannot tell of a type: the length of text, and all that is inside JSON."""
    tests = _too_long(stated_length(promise), value)
    if not value.type.is_json:
        return tests
    # A draft tries types that no contract states yet.
    tried = widest_type(promise.logical) if promise.logical else parse_type(promise.physical or "", promise.dialect)
    stated = scope.types.get(promise.field) or ResolvedType(tried)
    if not (promise.logical or promise.physical):
        return tests
    tests += _json_tests(stated, value)
    if stated.type.name == "array" and (item := stated.type.item) and promise.field.child(m.ITEMS) not in scope.types:
        items = ResolvedType(item, item)

        def wrong(each: Value) -> exp.Expr:
            return any_of(*_too_long(longest_text(item), each), *_json_tests(items, each))

        tests.append(anywhere(value, [m.ITEMS], wrong))
    return tests


def stated_length(promise: m.ColumnType) -> int | None:
    return longest_text(parse_type(promise.physical or "text", promise.dialect))


def _too_long(limit: int | None, value: Value) -> list[exp.Expr]:
    """The test for the length in `varchar(5)`, unless the column's own type holds its values to that."""
    own = longest_text(value.type) if value.dialect.ENFORCES_LENGTH else None
    holds_text = value.type.is_text or value.type.name == ANY or (value.type.is_json and value.field.steps)
    if limit is None or not holds_text or (own is not None and own <= limit):
        return []
    return [value.dialect.longer_than(value.text, limit)]


def _absent(value: Value) -> exp.Expr:
    """A property of an object that is not there is not itself missing."""
    if (parent := value.parent) is None:
        return value.is_null
    return all_of(negation(parent.is_kind("null")) if parent.type.is_json else parent.is_present, value.is_null)


def _among(value: Value, values: tuple[m.Scalar, ...], stated: ResolvedType | None = None) -> exp.Expr:
    """Never null for a value that is there. A listed value that the type cannot hold matches nothing."""
    dialect, timezone = value.dialect, stated.timezone if stated else "UTC"
    if stated and value.type.is_json and stated.type.name == "uuid":
        value = replace(value, expression=value.text, type=stated.type)
    elif (
        stated
        and value.type.is_json
        and stated.type.logical in TIME_TYPES
        and dialect.PATTERNS
        and not stated.date_pattern
    ):
        is_clock = stated.type.logical == "time"
        moment = dialect.text_as_time(value.text) if is_clock else dialect.text_as_instant(value.text, timezone)
        value = replace(value, expression=moment, type=times.TIME if is_clock else times.INSTANT)
    type_ = value.type
    read = read_values(values, type_, zone_named(timezone))
    if type_.logical in NUMBER_TYPES:
        return value.exactly(
            lambda number: _among_numbers(number, [each for each in read if isinstance(each, Decimal)])
        )
    if type_.logical == "boolean":
        return _in(value.sql, [exp.Boolean(this=truth) for truth in sorted(map(bool, read))])
    if type_.logical in TIME_TYPES:
        listed = [dialect.literal(times.written(each, type_), type_) for each in read if isinstance(each, Moment)]
        return _in(dialect.comparable(value.sql, type_), listed)
    text = dialect.exact_text(exp.Lower(this=value.text)) if type_.name == "uuid" else value.exact_text
    storable = (each for each in map(str, read) if "\0" not in each or dialect.engine.stores_nul)
    found = _in(text, list(map(dialect.exact_literal, storable)))
    if not type_.is_json:
        return found
    # Inside JSON each value has a type of its own, and the list is read as that.
    tests = [found]
    if read_values(values, EXACT_NUMBER):
        tests.append(all_of(value.is_kind("number"), _among(value.as_number(), values)))
    if truths := [str(each).lower() for each in read_values(values, SqlType("boolean"))]:
        tests.append(all_of(value.is_kind("boolean"), _in(value.exact_text, list(map(dialect.exact_literal, truths)))))
    return any_of(*tests)


def _among_numbers(value: Value, numbers: list[Decimal]) -> exp.Expr:
    dialect, type_ = value.dialect, value.type
    listed = [dialect.number(number, type_) for number in numbers if number.is_finite()]
    if type_.name in PRECISION:
        listed += [exp.cast(exp.Literal.string(str(each)), "double") for each in numbers if each.is_infinite()]
    nan = dialect.is_nan(value.sql, type_) if any(number.is_nan() for number in numbers) else None
    # One float in a list would have the whole list compared as floats.
    floats: list[exp.Expr] = [each for each in listed if isinstance(each, exp.Cast) and each.is_type("double")]
    groups = [group for group in ([each for each in listed if each not in floats], floats) if group]
    return any_of(*(_in(_plain_number(value), group) for group in groups), *([nan] if nan else []))


def _in(value: exp.Expr, listed: list[exp.Expr]) -> exp.Expr:
    return exp.In(this=operand(value), expressions=listed) if listed else never()


def _out_of_bounds(bound: m.Bound, value: Value, scope: Scope) -> exp.Expr:
    limit = read_limit(bound.limit, value.type)
    if isinstance(limit, Decimal):
        if not limit.is_finite():
            raise StudioError(f"A bound must be a finite number, not {bound.limit}.")
        return _as_number(value, "A numeric bound", lambda number: _beyond(number, bound.comparison, limit))
    if limit is None:
        raise StudioError(
            f"`{bound.limit}` is not a number, a date or a time. Write 2026-01-31 or 2026-01-31T12:00:00Z."
        )
    held, type_ = times.comparable(value, scope, bound.timezone, clock_only=isinstance(limit, time))
    comparison, moment = time_bound(bound.comparison, limit, type_, zone_named(bound.timezone))
    edge = value.dialect.literal(times.written(moment, type_), type_)
    outside = _BREAKS[comparison](this=operand(held), expression=edge)
    return outside if type_ is value.type else any_of(outside, all_of(value.is_present, is_null(held.copy())))


def _as_number(value: Value, what: str, test: Callable[[Value], exp.Expr]) -> exp.Expr:
    if value.type.is_json:
        return any_of(_is_other_json(value, "number"), value.as_number().exactly(test))
    if value.type.logical not in NUMBER_TYPES:
        raise value.unfit(what)
    return value.exactly(test)


def _plain_number(value: Value) -> exp.Expr:
    return value.dialect.comparable(value.sql, value.type) if value.type.name == "money" else value.sql


def _beyond(value: Value, comparison: str, limit: Decimal) -> exp.Expr:
    """NaN is within no bounds."""
    dialect = value.dialect
    outside = _BREAKS[comparison](this=_plain_number(value), expression=dialect.number(limit, value.type))
    nan = None if dialect.NAN_IS_LARGEST and comparison[0] == "<" else dialect.is_nan(value.sql, value.type)
    return any_of(outside, nan) if nan else outside


def _not_a_multiple(value: Value, step: Decimal) -> exp.Expr:
    dialect, type_ = value.dialect, value.type
    digits, places = decimal_size(type_) or (0, 0)
    if type_.logical == "integer" or digits > 30:
        # With no more places than the values, the remainder cannot overflow: a whole multiple of 1.5 is one of 3.
        step = Decimal(f"{(Fraction(step) * 10**places).numerator}e-{places}")
    literal = exp.Literal.number(f"{step:f}")
    if type_.name not in PRECISION:
        return exp.NEQ(this=operand(dialect.remainder(_plain_number(value), literal)), expression=exp.Literal.number(0))
    # No float is exactly 0.3, so a float is a multiple when it is one to within its own precision.
    steps = exp.Paren(this=exp.Div(this=exp.cast(value.sql, "double"), expression=literal, typed=True))
    error = exp.Abs(this=exp.Sub(this=steps.copy(), expression=exp.Round(this=steps.copy())))
    scaled = exp.Mul(this=error, expression=exp.Literal.number(PRECISION[type_.name]))
    inexact = exp.GT(this=scaled, expression=exp.Abs(this=steps))
    # Infinity less itself is NaN too.
    nan = dialect.is_nan(exp.Sub(this=value.sql, expression=value.sql), type_)
    return any_of(inexact, nan) if nan else inexact


def _wrong_size(size: m.Size, value: Value) -> exp.Expr:
    dialect = value.dialect
    if size.of == "characters" and value.type.name != "bytea":
        return (dialect.shorter_than if size.comparison == ">=" else dialect.longer_than)(value.text, size.limit)
    value, kind = value.opened(), "array" if size.of == "items" else "object"
    if size.of == "characters":
        count = exp.func("OCTET_LENGTH", value.sql, dialect=dialect.sqlglot_name)
        return _BREAKS[size.comparison](this=count, expression=exp.Literal.number(size.limit))
    counted: exp.Expr
    if kind == "array":
        counted = dialect.fill(dialect.ITEM_COUNT, value.each(m.ITEMS)[0])
    elif value.type.is_json:
        counted = value.of_json("object", dialect.JSON_KEY_COUNT)
    elif value.type.name == "map":
        counted = dialect.fill(dialect.MAP_SIZE, value.sql)
    elif value.type.fields:
        # A struct always has all its fields, so one that is null counts as absent.
        ones = [when(value.member(name).is_null, *map(exp.convert, (0, 1))) for name, _ in value.type.fields]
        counted = when(value.is_present, reduce(lambda total, one: exp.Add(this=total, expression=one), ones))
    else:
        raise value.unfit("A limit on properties")
    wrong = _BREAKS[size.comparison](this=operand(counted), expression=exp.Literal.number(size.limit))
    return any_of(_is_other_json(value, kind), wrong) if value.type.is_json else wrong


def _wrong_dimensions(vector: m.Dimensions, value: Value) -> exp.Expr:
    if value.type.name != "vector":
        return any_of(*(_wrong_size(m.Size(vector.field, "items", sign, vector.count), value) for sign in (">=", "<=")))
    if value.type.parameters:
        return never() if value.type.parameters[-1] == vector.count else value.is_present
    return value.dialect.fill(value.dialect.VECTOR_SIZE, value.sql).neq(vector.count)


def _wrong_format(format_: m.Format, value: Value, scope: Scope) -> exp.Expr:
    name, type_ = format_.name, value.type
    if name in NUMBER_FORMATS:
        return _as_number(value, f"The format `{name}`", lambda number: _outside_format(number, name))
    if (pattern := text_pattern(name, format_.logical_type)) is None:
        raise StudioError(format_fault(name, format_.logical_type))
    if type_.logical in TIME_TYPES and (format_.logical_type in TIME_TYPES or name in ("date", "time", "date-time")):
        # A value stored as a date has no spelling that could be wrong.
        return never()
    return value_breaks(m.Invalid(format_.field, pattern=pattern), value, scope)


def _outside_format(value: Value, name: str) -> exp.Expr:
    limits = zip((">=", "<="), NUMBER_FORMATS[name], strict=True)
    # Past 38 digits a literal is a float on most engines, which compares with every type.
    written = (
        (sign, Decimal(str(limit if math.log10(abs(limit) + 1) < 38 else float(limit)))) for sign, limit in limits
    )
    return any_of(*(_beyond(value, sign, limit) for sign, limit in written))


def _lacks_keys(value: Value, keys: tuple[str, ...]) -> exp.Expr:
    value = value.opened()
    if value.type.is_json:
        lacking = (is_null(value.member(key).sql) for key in keys)
        return all_of(negation(value.is_kind("null")), any_of(*lacking))
    if value.type.name not in ("struct", "map"):
        raise value.unfit("A list of required properties")
    if value.type.name == "struct" and not all(match_name(key, dict(value.type.fields)) for key in keys):
        return value.is_present
    return all_of(value.is_present, any_of(*(value.member(key).is_null for key in keys)))


def _json_tests(stated: ResolvedType, value: Value) -> list[exp.Expr]:
    type_, dialect = stated.type, value.dialect
    if type_.logical is None or type_.is_json:
        return []
    tests = [_is_other_json(value, _JSON_KINDS.get(type_.logical, type_.logical))]
    if type_.logical in NUMBER_TYPES:
        number, size = value.as_number(), decimal_size(type_)
        if type_.logical == "integer":
            tests.append(exp.NEQ(this=number.sql, expression=exp.Floor(this=number.sql)))
        if size:
            tests.append(number.exactly(partial(_not_a_multiple, step=Decimal(10) ** -size[1])))
        bounds = number_bounds(type_) if stated.physical else []
        tests += [number.exactly(partial(_beyond, comparison=sign, limit=limit)) for sign, limit in bounds]
    # A `format` has a rule of its own.
    is_iso = type_.logical in TIME_TYPES and not stated.date_pattern
    pattern = f"^({stated.iso_spelling()})$" if is_iso else TEXT_FORMATS["uuid"] if type_.name == "uuid" else None
    return tests + ([negation(dialect.matches(value.text, pattern))] if pattern and dialect.PATTERNS else [])


def _is_other_json(value: Value, kind: str) -> exp.Expr:
    actual = value.dialect.fill(value.dialect.JSON_KIND, value.expression)
    return negation(_in(actual, [exp.Literal.string(kind), exp.Literal.string("null")]))


VALUE_TESTS: dict[type[m.Measure], Callable[[Any, Value, Scope], exp.Expr]] = {
    m.Nulls: lambda _measure, value, _: _absent(value),
    m.Missing: _missing,
    m.Invalid: _invalid,
    m.Format: _wrong_format,
    m.Bound: _out_of_bounds,
    m.MultipleOf: _off_step,
    m.Size: lambda size, value, _: _wrong_size(size, value),
    m.Dimensions: lambda vector, value, _: _wrong_dimensions(vector, value),
    m.UniqueItems: lambda _measure, value, _: _repeats_an_item(value),
    m.RequiredKeys: lambda required, value, _: _lacks_keys(value, required.keys),
    m.ColumnType: lambda promise, value, scope: any_of(*type_tests(promise, value, scope)),
}
