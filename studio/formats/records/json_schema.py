"""Exports a JSON Schema (draft 2020-12) for a record of each table."""

import re
from datetime import datetime
from decimal import Decimal
from typing import Any

from studio.contract import Contract
from studio.contract import measures as m
from studio.contract.mappings import text_of
from studio.contract.sql_names import identifiers
from studio.contract.types.date_patterns import date_regex
from studio.contract.types.value_formats import TEXT_FORMATS
from studio.contract.types.values import Typed
from studio.contract.versions import DEFAULT
from studio.contract.write.placement import plain_name
from studio.document.numbers import json_text, measured_number
from studio.errors import StudioError
from studio.formats.account import Account, NotConvertible
from studio.formats.exports.targets import Exported, ExportSettings
from studio.formats.exports.warehouse import Warehouse
from studio.formats.records.conditions import Condition, FieldComparison, IsNull, Junction, broken_when
from studio.formats.records.shape import Constraint, DecimalPlaces, Record, RecordField, TypedBound, ValueList, records

Schema = dict[str, Any]
_BOUNDS = {">=": "minimum", ">": "exclusiveMinimum", "<=": "maximum", "<": "exclusiveMaximum"}
_NO_PLACES = "The decimal places of its type are not checked."
_TIMES = {"date": "date", "timestamp": "date-time", "time": "time"}


def schema(contract: Contract, settings: ExportSettings) -> Exported:
    account, warehouse = Account(contract), Warehouse.of(contract, settings)
    found = {record.table.physical_name: _record(record, account, warehouse) for record in records(contract, account)}
    account.add_all_rules()
    if len(found) == 1:
        (root,) = found.values()
    else:
        names = identifiers(found)
        root = {"title": contract.name, "anyOf": [{"$ref": f"#/$defs/{name}"} for name in names.values()]}
        root["$defs"] = {names[table]: each for table, each in found.items()}
        account.note(("schema",), "several tables", "The schema accepts a record of any of them. Pass --table for one.")
    text = json_text({"$schema": "https://json-schema.org/draft/2020-12/schema", **root}, ensure_ascii=False)
    return Exported({f"{plain_name(contract.name)}.schema.json": text + "\n"}, account.entries)


def _record(record: Record, account: Account, warehouse: Warehouse) -> Schema:
    found = {"title": record.table.name, **_description(record.table.settings), "type": "object"}
    found |= _members(record.values, account)
    for rule in record.conditions:
        try:
            _add(found, {"allOf": [{"not": _condition(broken_when(rule, record, warehouse))}]})
        except StudioError as reason:
            account.refuse(rule, reason)
    return found


def _members(values: list[RecordField], account: Account) -> Schema:
    required = list(dict.fromkeys(value.name for value in values if value.required))
    properties = {value.name: _value(value, account) for value in values}
    return {key: part for key, part in (("properties", properties), ("required", required)) if part}


def _value(value: RecordField, account: Account) -> Schema:
    found = _description(value.column.settings)
    if kind := "string" if value.type in _TIMES else value.type:
        found["type"] = kind if value.required else [kind, "null"]
    elif value.required:
        found["not"] = {"type": "null"}
    if value.type in _TIMES:
        found |= _written_time(value)
    elif value.resolved.type.name == "uuid":
        found |= {"format": "uuid", "pattern": TEXT_FORMATS["uuid"]}
    found |= _members(value.members, account)
    if value.item:
        found["items"] = _value(value.item, account)
    for rule, constraint in value.constraints:
        if isinstance(constraint, DecimalPlaces):
            # As `multipleOf: 0.01`, most validators would reject 19.99.
            account.note(value.column.path, str(value.column.field), _NO_PLACES)
            continue
        try:
            _add(found, _keywords(constraint, value))
        except NotConvertible as reason:
            account.refuse(rule, reason)
    return found


def _written_time(value: RecordField) -> Schema:
    resolved = value.resolved
    if resolved.date_pattern:
        return {"pattern": f"^{date_regex(resolved.date_pattern)}$"}
    # Validators need not check `format`, and `date-time` demands a zone that a column may not have.
    named = {"format": _TIMES[value.type or ""]} if value.type == "date" or resolved.zoned else {}
    return named | {"pattern": f"^({resolved.iso_spelling()})$"}


def _constant(listed: Typed, value: RecordField) -> Any:
    if isinstance(listed, str | bool | Decimal):
        return measured_number(listed)
    if isinstance(listed, datetime) and value.type == "date" and not value.resolved.date_pattern:
        return listed.date().isoformat()
    raise NotConvertible("JSON Schema cannot compare dates or times.")


def _keywords(constraint: Constraint, value: RecordField) -> Schema:
    match constraint:
        case ValueList(values, allowed) if value.resolved.type.name == "uuid":
            in_any_case = re.sub("[a-f]", lambda digit: f"[{digit[0]}{digit[0].upper()}]", "|".join(map(str, values)))
            matches = {"pattern": f"^({in_any_case})$"}
            return matches if allowed else {"not": {"type": "string", **matches}}
        case ValueList(values, allowed):
            listed = [_constant(each, value) for each in values]
            return {"enum": [*listed, *([] if value.required else [None])]} if allowed else {"not": {"enum": listed}}
        case TypedBound(sign, Decimal() as number):
            return {_BOUNDS[sign]: measured_number(number)}
        case m.Measure():
            # ODCS took these options from JSON Schema.
            return constraint.as_options(DEFAULT)
    raise NotConvertible("JSON Schema cannot compare dates or times.")


def _condition(condition: Condition) -> Schema:
    match condition:
        case Junction(word, parts):
            return {"allOf" if word == "and" else "anyOf": list(map(_condition, parts))}
        case IsNull(value, True):
            return {"properties": {value.name: {"type": "null"}}}
        case IsNull(value):
            return {"properties": {value.name: {"not": {"type": "null"}}}, "required": [value.name]}
        case FieldComparison(_, _, RecordField()):
            raise NotConvertible("JSON Schema cannot compare one field with another.")
        case FieldComparison(value, sign, other):
            listed = list(other) if isinstance(other, tuple) else [other]
            if sign in _BOUNDS:
                holds: Schema = {"type": "number", _BOUNDS[sign]: other}
            else:
                holds = {"enum": listed} if sign in ("==", "in") else {"not": {"enum": [*listed, None]}}
            return {"properties": {value.name: holds}, "required": [value.name]}


def _add(schema: Schema, keywords: Schema) -> None:
    """A keyword holds one value, so a second goes under `allOf`."""
    if "allOf" in keywords or schema.keys() & keywords.keys():
        schema.setdefault("allOf", []).extend(keywords.get("allOf", [keywords]))
    else:
        schema.update(keywords)


def _description(settings: dict[str, Any]) -> Schema:
    return {"description": text} if (text := text_of(settings, "description")) else {}
