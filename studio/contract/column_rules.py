"""The rules that a column states natively: its type, `required`, `unique`, its key, `enum` and its options."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, Literal

from studio.contract import measures as m
from studio.contract.model import Column, Contract, Table, is_number
from studio.contract.rule import Rule, Spelling
from studio.contract.value_formats import OPEN_FORMATS, TEXT_FORMATS, format_fault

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
_OTHER_OPTIONS = ("multipleOf", "pattern", "format", "uniqueItems", "required")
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


def format_measure(field: m.Field, name: str, logical_type: str) -> m.Measure:
    """On text the standard allows any name, so one that is unknown is an error only if it looks like a slip."""
    if "${" in name or (fault := format_fault(name, logical_type)) is None:
        return m.Format(field, name, logical_type)
    # A digit makes it another format, as in `uuid4`, not a slip.
    close = None if name[-1:].isdigit() else get_close_matches(name.lower(), TEXT_FORMATS, n=1, cutoff=0.8)
    if close:
        return m.Broken("format", f"`{name}` is not a known format. Did you mean `{close[0]}`?")
    if logical_type != "string":
        return m.Broken("format", fault)
    return m.Unchecked("format", fault, name, meant_to_run=name not in OPEN_FORMATS)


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
        if is_number(value) and 0 < value < float("inf"):
            return m.MultipleOf(field, value)
    elif key == "pattern":
        if isinstance(value, str):
            return m.Invalid(field, pattern=value)
    elif key == "format":
        if isinstance(value, str):
            return format_measure(field, value, column.logical_type or "string")
    elif key == "uniqueItems":
        if value is True:
            return m.UniqueItems(field)
    elif key == "required":
        if isinstance(value, list) and all(isinstance(name, str) for name in value):
            return m.RequiredKeys(field, tuple(sorted(value)))
    elif key == "dimensions":
        if is_number(value) and value >= 1 and value % 1 == 0:
            return m.Dimensions(field, int(value))
    elif key in _DESCRIBES_VECTORS:
        return m.Unchecked(key, "Of a vector's options, only `dimensions` is checked.", str(value))
    else:
        close = get_close_matches(str(key), [*BOUND_OPTIONS, *SIZE_OPTIONS, *_OTHER_OPTIONS], n=1, cutoff=0.7)
        return m.Broken(key, f"`{key}` is not a type option." + (f" Did you mean `{close[0]}`?" if close else ""))
    return m.Broken(key, f"`{key}` cannot be `{value}`.")
