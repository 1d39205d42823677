"""What a contract asks of a single record: the rules that one bad value breaks, by field."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from studio.contract import Column, Contract, Rule, Table
from studio.contract import measures as m
from studio.contract.type_names import parse_type
from studio.contract.value_formats import NUMBER_FORMATS, OPEN_FORMATS, TIME_TYPES, format_fault, text_pattern
from studio.errors import StudioError
from studio.formats.account import Account, NoForm
from studio.sources.patterns import check_pattern

NUMBER_TYPES = ("integer", "number")
_JSON_TYPES = ("string", "boolean", "object", "array", *NUMBER_TYPES, *TIME_TYPES)


@dataclass
class Value:
    """A field of a record. `demands` are value measures, each with the rule that it comes from."""

    column: Column
    type: str | None
    required: bool = False
    demands: list[tuple[Rule, m.ValueMeasure]] = field(default_factory=list)
    members: list["Value"] = field(default_factory=list)
    item: "Value | None" = None

    @property
    def name(self) -> str:
        return self.column.physical_name


@dataclass
class Record:
    table: Table
    values: list[Value]
    conditions: list[Rule]  # SQL rules that tolerate no row


class Verdicts:
    """Each rule is carried over, unless the format gives a reason before `settle`."""

    def __init__(self, contract: Contract) -> None:
        self.account = Account(contract)
        self._reasons: dict[int, str] = {}

    def refuse(self, rule: Rule, reason: object) -> None:
        self._reasons[id(rule)] = str(reason)

    def settle(self) -> Account:
        for rule in self.account.contract.rules:
            if reason := self._reasons.get(id(rule)):
                self.account.left_out(rule, reason)
            else:
                self.account.carried(rule)
        return self.account


def records(contract: Contract, verdicts: Verdicts) -> list[Record]:
    values: dict[tuple[str, m.Field], Value] = {}
    conditions: dict[str, list[Rule]] = defaultdict(list)

    def shape(table: Table, column: Column) -> Value:
        inner = [shape(table, child) for child in column.children]
        value = values[table.physical_name, column.field] = Value(column, _type(column, contract))
        value.members = [each for each in inner if each.column.field.steps[-1] is not m.ITEMS]
        value.item = next((each for each in inner if each.column.field.steps[-1] is m.ITEMS), None)
        return value

    tables = {table.physical_name: table for table in contract.tables}
    found = [Record(t, [shape(t, column) for column in t.columns], conditions[name]) for name, t in tables.items()]
    for rule in contract.rules:
        try:
            if any(step in (m.MAP_KEYS, m.MAP_VALUES) for field in rule.measure.reads for step in field.steps):
                raise NoForm("Rules on the keys and values of a map are not exported.")
            if isinstance(rule.measure, m.ColumnType):
                if rule.measure.physical and values[rule.table, rule.measure.field].type is None:
                    raise NoForm("A record has no such type, so any value is accepted.")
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


def _type(column: Column, contract: Contract) -> str | None:
    stated = parse_type(column.physical_type, contract.dialect) if column.physical_type else None
    logical = {"map": "object", "vector": "array"}.get(column.logical_type or "", column.logical_type)
    # The physical type is the narrower: v3.0 had only `date` for times, and `number` covers integers.
    if stated and (logical, stated.logical) in (("date", "timestamp"), ("date", "time"), ("number", "integer")):
        return stated.logical
    if logical not in _JSON_TYPES:
        logical = stated.logical if stated and not stated.is_json else None
    if logical is None and column.children:
        return "array" if column.children[-1].field.steps[-1] is m.ITEMS else "object"
    return logical


def _refuse_unless_per_record(rule: Rule) -> None:
    measure = rule.measure
    if isinstance(measure, m.Unchecked | m.Broken):
        raise NoForm(measure.reason)
    if not isinstance(measure, m.ValueMeasure | m.Query):
        raise NoForm("It is about many rows, and a record is judged alone.")
    if rule.only_warns:
        raise NoForm("It only warns, and a record can only be accepted or rejected.")
    if not rule.tolerates_nothing:
        raise NoForm("Its limit is on the whole table, so one record cannot break it.")


def _demand(value: Value, rule: Rule, measure: m.ValueMeasure) -> None:
    """Formats become patterns or ranges, so that the record formats need not know them."""
    value.required |= isinstance(measure, m.Nulls | m.Missing)
    demands = [] if isinstance(measure, m.Nulls) else [measure]
    match measure:
        case m.Format(field, name) if name in NUMBER_FORMATS:
            demands = [m.Bound(field, ">=", NUMBER_FORMATS[name][0]), m.Bound(field, "<=", NUMBER_FORMATS[name][1])]
        case m.Format(_, name) if value.type in TIME_TYPES or name in OPEN_FORMATS:
            demands = []
        case m.Format(field, name, logical):
            if fault := format_fault(name, logical):
                raise NoForm(fault)
            demands = [m.Invalid(field, pattern=text_pattern(name, logical))]
        case m.Invalid(_, values, pattern):
            check_pattern(pattern or "")
            demands = [replace(measure, pattern=None, values=_typed(values, value))] if values is not None else []
            demands += [replace(measure, values=None)] if pattern is not None else []
        case m.Missing(_, values):
            demands = [replace(measure, values=_typed(values, value))]
    for demand in demands:
        needed = _types_for(demand)
        if needed and value.type is None:
            value.type = needed[0]
        if needed and value.type not in needed:
            raise NoForm(f"It cannot be said of a value of type {value.type}.")
    value.demands += [(rule, demand) for demand in demands]


def _types_for(measure: m.ValueMeasure) -> tuple[str, ...]:
    match measure:
        case m.Bound(_, _, str()):
            return ("timestamp", "date", "time")
        case m.Bound() | m.MultipleOf():
            return ("number", "integer")
        case m.Size(_, of):
            return ({"characters": "string", "items": "array", "properties": "object"}[of],)
        case m.Invalid(_, None):
            return ("string",)
        case m.UniqueItems():
            return ("array",)
        case m.RequiredKeys():
            return ("object",)
    return ()


def _typed(values: tuple[m.Scalar, ...], value: Value) -> tuple[m.Scalar, ...]:
    """The list in the field's own type, as verify reads it: `1` stands for the text "1", and "1" for the number."""
    texts = [str(each).lower() if isinstance(each, bool) else str(each) for each in values]
    if value.type == "string":
        return tuple(texts)
    if value.type == "boolean":
        return tuple(text == "true" for text in texts if text in ("true", "false"))
    if value.type in NUMBER_TYPES:
        return tuple(number for text in texts if (number := _number(text)) is not None)
    if value.type is not None:
        raise NoForm(f"A list of values cannot be said of a value of type {value.type}.")
    return values


def _number(text: str) -> int | float | None:
    try:
        return int(text) if text.lstrip("-").isdigit() else float(text)
    except ValueError:
        return None
