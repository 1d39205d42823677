"""The fields of a record, each with the constraints that the contract puts on a single value."""

import operator
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from decimal import Decimal
from typing import Any

from studio.contract import Column, Contract, Rule, Table
from studio.contract import measures as m
from studio.contract.types.column_types import ResolvedType, decimal_size, number_bounds, resolve_type, widest_type
from studio.contract.types.patterns import parse_pattern
from studio.contract.types.type_names import SqlType, longest_text
from studio.contract.types.value_formats import NUMBER_FORMATS, OPEN_FORMATS, TIME_TYPES, format_fault, text_pattern
from studio.contract.types.values import Moment, Typed, read_limit, read_values, time_bound, zone_named
from studio.errors import StudioError
from studio.formats.account import Account, NotConvertible
from studio.formats.exports.sql import refuse_unless_checked

_COMPARES = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


@dataclass(frozen=True)
class ValueList:
    values: tuple[Typed, ...]
    allowed: bool  # or else forbidden


@dataclass(frozen=True)
class TypedBound:
    sign: m.Comparison
    limit: Decimal | Moment


@dataclass(frozen=True)
class DecimalPlaces:
    """The most decimal places."""

    count: int


# Lists and bounds are read as the field's type. Of `Invalid`, only the pattern is left.
Constraint = ValueList | TypedBound | DecimalPlaces | m.Invalid | m.MultipleOf | m.Size | m.UniqueItems | m.RequiredKeys


@dataclass
class RecordField:
    """A field of a record. Each of its `constraints` is paired with the rule that it comes from."""

    column: Column
    resolved: ResolvedType
    required: bool = False
    constraints: list[tuple[Rule, Constraint]] = field(default_factory=list)
    members: list["RecordField"] = field(default_factory=list)
    item: "RecordField | None" = None

    @property
    def name(self) -> str:
        return self.column.physical_name

    @property
    def type(self) -> str | None:
        """The logical type, or None for any JSON."""
        type_ = self.resolved.type
        if (size := decimal_size(type_)) and not size[1] and self.column.logical_type == "integer":
            return "integer"
        return None if type_.is_json else type_.logical


@dataclass
class Record:
    table: Table
    values: list[RecordField]
    conditions: list[Rule]  # SQL rules that tolerate no row


def records(contract: Contract, account: Account) -> list[Record]:
    values: dict[tuple[str, m.Field], RecordField] = {}
    conditions: dict[str, list[Rule]] = defaultdict(list)

    def shape(table: Table, column: Column) -> RecordField:
        inner = [shape(table, child) for child in column.children]
        value = values[table.physical_name, column.field] = RecordField(column, resolve_type(column, contract))
        value.members = [each for each in inner if each.column.field.steps[-1] is not m.ITEMS]
        value.item = next((each for each in inner if each.column.field.steps[-1] is m.ITEMS), None)
        if value.type == "array" and value.item is None and (item := value.resolved.type.item):
            value.item = RecordField(Column("items", column.field.child(m.ITEMS), (), {}), ResolvedType(item, item))
        return value

    tables = {table.physical_name: table for table in contract.tables}
    found = [Record(t, [shape(t, column) for column in t.columns], conditions[name]) for name, t in tables.items()]
    # Types come last, so that they add only what the other rules leave open.
    for rule in sorted(contract.rules, key=lambda rule: isinstance(rule.measure, m.ColumnType)):
        try:
            if any(step in (m.MAP_KEYS, m.MAP_VALUES) for field in rule.measure.reads for step in field.steps):
                raise NotConvertible("Rules on the keys and values of a map are not exported.")
            if isinstance(rule.measure, m.ColumnType):
                if rule.measure.physical and values[rule.table, rule.measure.field].type is None:
                    raise NotConvertible("A record has no such type, so any value is accepted.")
                _constrain_by_type(values[rule.table, rule.measure.field], rule)
                continue
            _refuse_unless_per_record(rule)
            if isinstance(rule.measure, m.ValueMeasure):
                _constrain(values[rule.table, rule.measure.field], rule, rule.measure)
            else:
                conditions[rule.table].append(rule)
        except KeyError:
            account.refuse(rule, "Another table of the contract has the same name.")
        except StudioError as reason:
            account.refuse(rule, reason)
    return found


def _refuse_unless_per_record(rule: Rule) -> None:
    refuse_unless_checked(rule)
    if not isinstance(rule.measure, m.ValueMeasure | m.Query):
        raise NotConvertible("It is about many rows, and a record is judged alone.")
    if rule.only_warns:
        raise NotConvertible("It only warns, and a record can only be accepted or rejected.")
    if not rule.tolerates_nothing:
        raise NotConvertible("Its limit is on the whole table, so one record cannot break it.")


def _format_constraints(format_: m.Format, value: RecordField) -> list[Constraint]:
    """Returns a format as a pattern or a range, so that the exporters need not know formats."""
    if format_.name in NUMBER_FORMATS:
        least, most = (Decimal(str(end)) for end in NUMBER_FORMATS[format_.name])
        return [TypedBound(">=", least), TypedBound("<=", most)]
    if value.type in TIME_TYPES or format_.name in OPEN_FORMATS:
        return []  # how a time is written is part of its type
    if fault := format_fault(format_.name, format_.logical_type):
        raise NotConvertible(fault)
    return [m.Invalid(format_.field, pattern=text_pattern(format_.name, format_.logical_type))]


def _list_constraints(invalid: m.Invalid, value: RecordField) -> list[Constraint]:
    parse_pattern(invalid.pattern or "")
    found: list[Constraint] = [] if invalid.pattern is None else [replace(invalid, values=None)]
    return found if invalid.values is None else [ValueList(_listed(invalid.values, value), allowed=True), *found]


def _bound_constraints(bound: m.Bound, value: RecordField) -> list[Constraint]:
    limit = read_limit(bound.limit, value.resolved.type)
    if limit is None or (isinstance(limit, Decimal) and not limit.is_finite()):
        raise NotConvertible(f"`{bound.limit}` is not a finite number, a date or a time.")
    return [TypedBound(bound.comparison, limit)]


# Converts each kind of value rule to the few constraints that the exporters know.
CONSTRAINTS: dict[type[m.Measure], Callable[[Any, RecordField], list[Constraint]]] = {
    m.Nulls: lambda _nulls, _: [],
    m.Missing: lambda missing, value: [ValueList(_listed(missing.values, value), allowed=False)],
    m.Invalid: _list_constraints,
    m.Format: _format_constraints,
    m.Bound: _bound_constraints,
    m.Dimensions: lambda v, _: [m.Size(v.field, "items", ">=", v.count), m.Size(v.field, "items", "<=", v.count)],
    **dict.fromkeys((m.MultipleOf, m.Size, m.UniqueItems, m.RequiredKeys), lambda measure, _: [measure]),
}


def _constrain(value: RecordField, rule: Rule, measure: m.ValueMeasure) -> None:
    value.required |= isinstance(measure, m.Absence)
    for constraint in CONSTRAINTS[type(measure)](measure, value):
        needed = _types_for(constraint)
        if needed and value.type is None:
            value.resolved = replace(value.resolved, type=widest_type(needed[0]))
        if needed and value.type not in needed:
            raise NotConvertible(f"It cannot be said of a value of type {value.type}.")
        if isinstance(constraint, TypedBound) and not isinstance(constraint.limit, Decimal):
            zone = zone_named(value.resolved.timezone)
            constraint = TypedBound(*time_bound(constraint.sign, constraint.limit, value.resolved.type, zone))
        value.constraints.append((rule, constraint))


def _constrain_by_type(value: RecordField, rule: Rule) -> None:
    """Adds the range, length or decimal places of the field's type."""
    type_, field = value.resolved.type, value.column.field
    constraints: list[Constraint] = [TypedBound(*bound) for bound in number_bounds(type_)]
    if (size := decimal_size(type_)) and value.type == "number":
        constraints.append(DecimalPlaces(size[1]))
    elif (longest := longest_text(type_)) is not None:
        constraints = [m.Size(field, "characters", "<=", longest)]
    value.constraints += [
        (rule, each) for each in constraints if not any(_implies(own, each) for _, own in value.constraints)
    ]
    if value.item and not value.item.column.path:
        _constrain_by_type(value.item, rule)


def _implies(one: Constraint, other: Constraint) -> bool:
    match one, other:
        case TypedBound(sign, Decimal() as limit), TypedBound(their_sign, their_limit) if sign[0] == their_sign[0]:
            return one == other or bool(_COMPARES[their_sign](limit, their_limit))
        case ValueList(values, True), TypedBound(sign, limit):
            return all(_COMPARES[sign](each, limit) for each in values)
        case ValueList(values, True), m.Size(_, _, _, limit):
            return all(len(str(each)) <= limit for each in values)
        case m.Size(_, "characters", "<=", limit), m.Size(_, _, _, their_limit):
            return limit <= their_limit
    return False


def _types_for(constraint: Constraint) -> tuple[str, ...]:
    match constraint:
        case TypedBound(_, time()):
            return ("time",)
        case TypedBound(_, datetime()):
            return ("timestamp", "date")
        case TypedBound():
            return ("number", "integer")
    return constraint.logical_types if isinstance(constraint, m.Measure) else ()


def _listed(values: tuple[m.Scalar, ...], value: RecordField) -> tuple[Typed, ...]:
    """Reads values as the type of the field, less NaN and infinity, which no record holds."""
    if value.type in ("object", "array"):
        raise NotConvertible(f"A list of values cannot be said of a value of type {value.type}.")
    read = read_values(values, value.resolved.type, zone_named(value.resolved.timezone))
    if value.type is None:
        read += read_values(values, SqlType("numeric")) + read_values(values, SqlType("boolean"))
    return tuple(each for each in read if not isinstance(each, Decimal) or each.is_finite())
