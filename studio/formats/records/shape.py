"""What a contract asks of a single record: the rules that one bad value breaks, by field."""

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
from studio.contract.types.values import Moment, Typed, read_limit, read_values, time_bound
from studio.errors import StudioError
from studio.formats.account import Account, NoForm
from studio.sources.source import zone_named

_COMPARES = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


@dataclass(frozen=True)
class Listed:
    values: tuple[Typed, ...]
    allowed: bool  # or else forbidden


@dataclass(frozen=True)
class Limit:
    sign: m.Comparison
    limit: Decimal | Moment


@dataclass(frozen=True)
class Places:
    """The most decimal places."""

    count: int


# Lists and bounds are read as the field's type. Of `Invalid`, only the pattern is left.
Demand = Listed | Limit | Places | m.Invalid | m.MultipleOf | m.Size | m.UniqueItems | m.RequiredKeys


@dataclass
class Value:
    """A field of a record. Each of its `demands` comes with the rule that makes it."""

    column: Column
    resolved: ResolvedType
    required: bool = False
    demands: list[tuple[Rule, Demand]] = field(default_factory=list)
    members: list["Value"] = field(default_factory=list)
    item: "Value | None" = None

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
    values: list[Value]
    conditions: list[Rule]  # SQL rules that tolerate no row


@dataclass
class Verdicts(Account):
    """An account in which a rule is carried over unless it is refused before `settle`."""

    _reasons: dict[int, str] = field(default_factory=dict)

    def refuse(self, rule: Rule, reason: object) -> None:
        self._reasons[id(rule)] = str(reason)

    def settle(self) -> None:
        for rule in self.contract.rules:
            if reason := self._reasons.get(id(rule)):
                self.left_out(rule, reason)
            else:
                self.carried(rule)


def records(contract: Contract, verdicts: Verdicts) -> list[Record]:
    values: dict[tuple[str, m.Field], Value] = {}
    conditions: dict[str, list[Rule]] = defaultdict(list)

    def shape(table: Table, column: Column) -> Value:
        inner = [shape(table, child) for child in column.children]
        value = values[table.physical_name, column.field] = Value(column, resolve_type(column, contract))
        value.members = [each for each in inner if each.column.field.steps[-1] is not m.ITEMS]
        value.item = next((each for each in inner if each.column.field.steps[-1] is m.ITEMS), None)
        if value.type == "array" and value.item is None and (item := value.resolved.type.item):
            value.item = Value(Column("items", column.field.child(m.ITEMS), (), {}), ResolvedType(item, item))
        return value

    tables = {table.physical_name: table for table in contract.tables}
    found = [Record(t, [shape(t, column) for column in t.columns], conditions[name]) for name, t in tables.items()]
    # Types come last, so that they add only what the other rules leave open.
    for rule in sorted(contract.rules, key=lambda rule: isinstance(rule.measure, m.ColumnType)):
        try:
            if any(step in (m.MAP_KEYS, m.MAP_VALUES) for field in rule.measure.reads for step in field.steps):
                raise NoForm("Rules on the keys and values of a map are not exported.")
            if isinstance(rule.measure, m.ColumnType):
                if rule.measure.physical and values[rule.table, rule.measure.field].type is None:
                    raise NoForm("A record has no such type, so any value is accepted.")
                _demand_type(values[rule.table, rule.measure.field], rule)
                continue
            _refuse_unless_per_record(rule)
            if isinstance(rule.measure, m.ValueMeasure):
                _demand(values[rule.table, rule.measure.field], rule, rule.measure)
            else:
                conditions[rule.table].append(rule)
        except KeyError:
            verdicts.refuse(rule, "Another table of the contract has the same name.")
        except StudioError as reason:
            verdicts.refuse(rule, reason)
    return found


def _refuse_unless_per_record(rule: Rule) -> None:
    measure = rule.measure
    if isinstance(measure, m.NotRun):
        raise NoForm(measure.reason)
    if not isinstance(measure, m.ValueMeasure | m.Query):
        raise NoForm("It is about many rows, and a record is judged alone.")
    if rule.only_warns:
        raise NoForm("It only warns, and a record can only be accepted or rejected.")
    if not rule.tolerates_nothing:
        raise NoForm("Its limit is on the whole table, so one record cannot break it.")


def _format_demands(format_: m.Format, value: Value) -> list[Demand]:
    """A pattern or a range, so that the record formats need not know formats."""
    if format_.name in NUMBER_FORMATS:
        least, most = (Decimal(str(end)) for end in NUMBER_FORMATS[format_.name])
        return [Limit(">=", least), Limit("<=", most)]
    if value.type in TIME_TYPES or format_.name in OPEN_FORMATS:
        return []  # how a time is written is part of its type
    if fault := format_fault(format_.name, format_.logical_type):
        raise NoForm(fault)
    return [m.Invalid(format_.field, pattern=text_pattern(format_.name, format_.logical_type))]


def _list_demands(invalid: m.Invalid, value: Value) -> list[Demand]:
    parse_pattern(invalid.pattern or "")
    listed: list[Demand] = [] if invalid.values is None else [Listed(_listed(invalid.values, value), allowed=True)]
    return listed if invalid.pattern is None else [*listed, replace(invalid, values=None)]


def _bound_demands(bound: m.Bound, value: Value) -> list[Demand]:
    limit = read_limit(bound.limit, value.resolved.type)
    if limit is None or (isinstance(limit, Decimal) and not limit.is_finite()):
        raise NoForm(f"`{bound.limit}` is not a finite number, a date or a time.")
    return [Limit(bound.comparison, limit)]


# Each kind of value rule, in the few terms that Pydantic and JSON Schema are written from.
DEMANDS: dict[type[m.Measure], Callable[[Any, Value], list[Demand]]] = {
    m.Nulls: lambda _nulls, _: [],
    m.Missing: lambda missing, value: [Listed(_listed(missing.values, value), allowed=False)],
    m.Invalid: _list_demands,
    m.Format: _format_demands,
    m.Bound: _bound_demands,
    m.Dimensions: lambda v, _: [m.Size(v.field, "items", ">=", v.count), m.Size(v.field, "items", "<=", v.count)],
    **dict.fromkeys((m.MultipleOf, m.Size, m.UniqueItems, m.RequiredKeys), lambda measure, _: [measure]),
}


def _demand(value: Value, rule: Rule, measure: m.ValueMeasure) -> None:
    value.required |= isinstance(measure, m.Absence)
    for demand in DEMANDS[type(measure)](measure, value):
        needed = _types_for(demand)
        if needed and value.type is None:
            value.resolved = replace(value.resolved, type=widest_type(needed[0]))
        if needed and value.type not in needed:
            raise NoForm(f"It cannot be said of a value of type {value.type}.")
        if isinstance(demand, Limit) and not isinstance(demand.limit, Decimal):
            zone = zone_named(value.resolved.timezone)
            demand = Limit(*time_bound(demand.sign, demand.limit, value.resolved.type, zone))
        value.demands.append((rule, demand))


def _demand_type(value: Value, rule: Rule) -> None:
    """The range, length or form of the type."""
    type_, field = value.resolved.type, value.column.field
    demands: list[Demand] = [Limit(*bound) for bound in number_bounds(type_)]
    if (size := decimal_size(type_)) and value.type == "number":
        demands.append(Places(size[1]))
    elif (longest := longest_text(type_)) is not None:
        demands = [m.Size(field, "characters", "<=", longest)]
    value.demands += [(rule, each) for each in demands if not any(_implies(own, each) for _, own in value.demands)]
    if value.item and not value.item.column.path:
        _demand_type(value.item, rule)


def _implies(one: Demand, other: Demand) -> bool:
    match one, other:
        case Limit(sign, Decimal() as limit), Limit(their_sign, their_limit) if sign[0] == their_sign[0]:
            return one == other or bool(_COMPARES[their_sign](limit, their_limit))
        case Listed(values, True), Limit(sign, limit):
            return all(_COMPARES[sign](each, limit) for each in values)
        case Listed(values, True), m.Size(_, _, _, limit):
            return all(len(str(each)) <= limit for each in values)
        case m.Size(_, "characters", "<=", limit), m.Size(_, _, _, their_limit):
            return limit <= their_limit
    return False


def _types_for(demand: Demand) -> tuple[str, ...]:
    match demand:
        case Limit(_, time()):
            return ("time",)
        case Limit(_, datetime()):
            return ("timestamp", "date")
        case Limit():
            return ("number", "integer")
    return demand.logical_types if isinstance(demand, m.Measure) else ()


def _listed(values: tuple[m.Scalar, ...], value: Value) -> tuple[Typed, ...]:
    """Without NaN and infinity, which no record holds."""
    if value.type in ("object", "array"):
        raise NoForm(f"A list of values cannot be said of a value of type {value.type}.")
    read = read_values(values, value.resolved.type, zone_named(value.resolved.timezone))
    if value.type is None:
        read += read_values(values, SqlType("numeric")) + read_values(values, SqlType("boolean"))
    return tuple(each for each in read if not isinstance(each, Decimal) or each.is_finite())
