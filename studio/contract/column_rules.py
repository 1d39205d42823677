"""The rules that a column states natively: its type, `required`, `unique`, its key, `enum` and its options."""

from collections.abc import Iterator
from typing import Any, Literal

from studio.contract import measures as m
from studio.contract.model import Column, Contract, Table, is_number
from studio.contract.rule import Rule, Spelling

BOUND_OPTIONS: dict[str, m.Comparison] = {
    "minimum": ">=",
    "exclusiveMinimum": ">",
    "maximum": "<=",
    "exclusiveMaximum": "<",
}
SIZE_OPTIONS: dict[str, tuple[Literal["characters", "items", "properties"], Literal[">=", "<="]]] = {
    "minLength": ("characters", ">="),
    "maxLength": ("characters", "<="),
    "minItems": ("items", ">="),
    "maxItems": ("items", "<="),
    "minProperties": ("properties", ">="),
    "maxProperties": ("properties", "<="),
}
_PART_OF_THE_TYPE = ("timezone", "defaultTimezone")
_DESCRIBES_VECTORS = ("elementType", "distanceMetric", "embeddingModel", "embeddingModelVersion", "normalized")


def column_rules(contract: Contract, table: Table, column: Column) -> Iterator[Rule]:
    def rule(measure: m.Measure, spelling: Spelling, *keys: str) -> Rule:
        return Rule(table.physical_name, measure, under=column.field, spelling=spelling, path=(*column.path, *keys))

    field, zoned = column.field, column.options.get("timezone")
    declared = m.ColumnType(
        field, column.logical_type, column.physical_type, contract.dialect, zoned if isinstance(zoned, bool) else None
    )
    yield rule(declared, Spelling.DECLARATION)
    for spelling, measure in ((Spelling.REQUIRED, m.Nulls(field)), (Spelling.UNIQUE, m.Duplicates((field,)))):
        flag = column.settings.get(spelling.value)
        if flag is True:
            yield rule(measure, spelling, spelling.value)
        elif flag not in (None, False):
            yield rule(m.Broken(spelling.value, f"`{spelling}` must be true or false."), spelling, spelling.value)
    if "enum" in column.settings:
        yield rule(_enum(field, column.settings["enum"]), Spelling.ENUM, "enum")
    for key, value in column.options.items():
        if option := _option(column, key, value):
            yield rule(option, Spelling.OPTION, "logicalTypeOptions", key)


def key_rules(table: Table, column: Column) -> Iterator[Rule]:
    """A primary key is two promises: no nulls in any of its columns, and no repeats of them together."""
    if column.settings.get("primaryKey") is not True or column.field.steps:
        return
    path = (*column.path, "primaryKey")
    if column.settings.get("required") is not True:
        yield Rule(table.physical_name, m.Nulls(column.field), spelling=Spelling.PRIMARY_KEY, path=path)
    if column is table.primary_key[0]:
        key = m.Duplicates(tuple(part.field for part in table.primary_key))
        yield Rule(table.physical_name, key, spelling=Spelling.PRIMARY_KEY, path=path)


def scalar_list(values: Any) -> tuple[m.Scalar, ...] | None:
    if isinstance(values, list) and not any(isinstance(value, dict | list) for value in values):
        return m.value_list(values)
    return None


def _enum(field: m.Field, entries: Any) -> m.Measure:
    if isinstance(entries, list):
        values = scalar_list([entry.get("value") if isinstance(entry, dict) else entry for entry in entries])
        if values:
            return m.Invalid(field, values)
    return m.Broken("enum", "`enum` must be a list of values.")


def _option(column: Column, key: str, value: Any) -> m.Measure | None:
    field = column.field
    if key in _PART_OF_THE_TYPE or value is False:
        return None
    if key in BOUND_OPTIONS:
        # In v3.0, `exclusiveMinimum: true` only qualifies `minimum`.
        if value is True and key.startswith("exclusive"):
            return None
        if is_number(value) or isinstance(value, str):
            exclusive = column.options.get("exclusive" + key.capitalize()) is True
            comparison = BOUND_OPTIONS["exclusive" + key.capitalize() if exclusive else key]
            return m.Bound(field, comparison, value, column.timezone)
    elif key in SIZE_OPTIONS:
        if is_number(value) and value >= 0 and value % 1 == 0:
            return m.Size(field, *SIZE_OPTIONS[key], int(value))
    elif key == "multipleOf":
        if is_number(value) and value > 0:
            return m.MultipleOf(field, value)
    elif key == "pattern":
        if isinstance(value, str):
            return m.Invalid(field, pattern=value)
    elif key == "format":
        if isinstance(value, str):
            return m.Format(field, value, column.logical_type or "string")
    elif key == "uniqueItems":
        if value is True:
            return m.UniqueItems(field)
    elif key == "required":
        if isinstance(value, list) and all(isinstance(name, str) for name in value):
            return m.RequiredKeys(field, tuple(sorted(value)))
    elif key == "dimensions" or key in _DESCRIBES_VECTORS:
        return m.Unchecked(key, "Vector options are not checked.", str(value))
    else:
        return m.Broken(key, f"`{key}` is not a type option.")
    return m.Broken(key, f"`{key}` cannot be `{value}`.")
