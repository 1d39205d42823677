"""The rules that a column states natively: its type, `required`, `unique`, its key, `enum` and its options."""

from collections.abc import Iterator
from typing import Any

from studio.contract import measures as m
from studio.contract.fields import scalar_list
from studio.contract.model import Contract
from studio.contract.rule import Rule, Spelling
from studio.contract.tables import Column, Table
from studio.contract.wording import did_you_mean

_OPTIONS = {key: kind for kind in m.KINDS.values() for key in kind.option_keys}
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
    if not isinstance(column.settings.get("logicalTypeOptions") or {}, dict):
        broken = m.Broken("options", "`logicalTypeOptions` must be a mapping, such as `minimum: 0`.")
        yield rule(broken, Spelling.OPTION, "logicalTypeOptions")
    for key, value in column.options.items():
        if option := _option(column, key, value):
            yield rule(option, Spelling.OPTION, "logicalTypeOptions", key)


def key_rules(table: Table, column: Column) -> Iterator[Rule]:
    """A primary key is two promises: no nulls in any of its columns, and no repeats of them together."""
    flag, path = column.settings.get("primaryKey"), (*column.path, "primaryKey")
    if flag is not True:
        if flag not in (None, False):
            broken = m.Broken("primaryKey", "`primaryKey` must be true or false.")
            yield Rule(table.physical_name, broken, under=column.field, spelling=Spelling.PRIMARY_KEY, path=path)
        return
    if column.settings.get("required") is not True:
        yield Rule(table.physical_name, m.Nulls(column.field), spelling=Spelling.PRIMARY_KEY, path=path)
    parts = _nested_key(table, column) if column.field.steps else table.primary_key
    if column is parts[0]:
        key = m.Duplicates(tuple(part.field for part in parts))
        yield Rule(table.physical_name, key, spelling=Spelling.PRIMARY_KEY, path=path)


def _nested_key(table: Table, column: Column) -> tuple[Column, ...]:
    """Nested properties make a key with those beside them."""
    parent = table.fields[m.Field(column.field.column, column.field.steps[:-1])]
    return tuple(each for each in parent.children if each.settings.get("primaryKey") is True) or (column,)


def _enum(field: m.Field, entries: Any) -> m.Measure:
    if isinstance(entries, list):
        values = scalar_list([entry.get("value") if isinstance(entry, dict) else entry for entry in entries])
        if values:
            return m.Invalid(field, values)
    return m.Broken("enum", "`enum` must be a list of values.")


def _option(column: Column, key: str, value: Any) -> m.Measure | None:
    # In v3.0, `exclusiveMinimum: true` only qualifies `minimum`.
    if (
        key in _PART_OF_THE_TYPE
        or value is False
        or (value is True and key in ("exclusiveMinimum", "exclusiveMaximum"))
    ):
        return None
    if key in _OPTIONS:
        return _OPTIONS[key].from_option(column, key, value) or m.Broken(key, f"`{key}` cannot be `{value}`.")
    if key in _DESCRIBES_VECTORS:
        return m.Unchecked(key, "Of a vector's options, only `dimensions` is checked.", str(value))
    return m.Broken(key, f"`{key}` is not a type option.{did_you_mean(str(key), _OPTIONS)}")
