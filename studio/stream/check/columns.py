"""Validates the values of one column of a batch, and encodes them as JSON for DuckDB."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple
from uuid import UUID

import msgspec

from studio.contract.measures import ITEMS, MAP_KEYS, MAP_VALUES, Field
from studio.contract.types.value_formats import iso_pattern
from studio.stream.check.json_messages import kind_name
from studio.stream.check.value_types import ValueType

# By field and row, what is wrong with the value.
Misfits = defaultdict[Field, dict[int, str]]

_UNFIT = (ValueError, TypeError, ArithmeticError, RecursionError, msgspec.MsgspecError)
_JSON_TYPES = {str, int, float, bool, list, dict, type(None)}
_ISO_TIME = re.compile(f"{iso_pattern('timestamp', None)}|(?P<clock>{iso_pattern('time', None)})")


def read_column(type_: ValueType, values: list[Any], rows: Sequence[int], misfits: Misfits) -> list[Any]:
    """The values, with None for each that does not fit. `rows` gives the record that each belongs to."""
    fitted = _fitted(type_, values, rows, misfits)
    for child in type_.children:
        if (step := child.field.steps[-1]) not in (ITEMS, MAP_KEYS, MAP_VALUES):
            read_column(child, [each.get(step) if isinstance(each, dict) else None for each in fitted], rows, misfits)
            continue
        held = [_contents(each, step) for each in fitted]
        owners = [row for row, items in zip(rows, held, strict=True) for _ in items]
        read = iter(read_column(child, [item for items in held for item in items], owners, misfits))
        if step is ITEMS and type_.storage.endswith("[]"):
            fitted = [items and list(islice(read, len(items))) for items in fitted]
    return fitted


def _fitted(type_: ValueType, values: list[Any], rows: Sequence[int], misfits: Misfits) -> list[Any]:
    def exact(some: list[Any]) -> list[Any]:
        fitted, refine = type_.convert(some), type_.refine
        return [None if value is None else refine(value) for value in fitted] if refine else fitted

    def unfit(index: int) -> None:
        kind: type = type(values[index])
        error = _type_error(type_.expected, type_.storage, kind)
        misfits[type_.declared_by or type_.field].setdefault(rows[index], error)

    if not type_.parse:
        with suppress(*_UNFIT):
            return exact(values)
    normalized: list[Any] = []
    for index, value in enumerate(values):
        try:
            normalized.append(_normalized(value, type_))
        except _UNFIT:
            normalized.append(None)
            unfit(index)
    return _isolate_failures(exact, normalized, unfit)


def _contents(value: Any, step: str | None) -> Collection[Any]:
    if step is ITEMS:
        return value if isinstance(value, list) else ()
    return () if not isinstance(value, dict) else value.keys() if step == MAP_KEYS else value.values()


class EncodedColumn(NamedTuple):
    values: list[Any]
    json: bytes


def encode_column(type_: ValueType, values: list[Any], rows: range, misfits: Misfits) -> EncodedColumn:
    """As JSON, with null for each value that cannot be encoded: half a surrogate pair, an object that holds itself."""

    def writable(some: list[Any]) -> list[Any]:
        as_json(some)
        return some

    def unfit(index: int) -> None:
        misfits[type_.field].setdefault(rows[index], "The value cannot be written as JSON.")

    try:
        return EncodedColumn(values, as_json(values))
    except _UNFIT:
        values = _isolate_failures(writable, values, unfit)
        return EncodedColumn(values, as_json(values))


def _isolate_failures(
    read: Callable[[list[Any]], list[Any]], values: list[Any], unfit: Callable[[int], None], start: int = 0
) -> list[Any]:
    """Apply `read` to all values at once. If that fails, split them until each bad value is alone, and report it."""
    try:
        return read(values)
    except _UNFIT:
        if len(values) == 1:
            unfit(start)
            return [None]
    step, done = max(len(values) // 20, 1), []
    for at in range(0, len(values), step):
        done += _isolate_failures(read, values[at : at + step], unfit, start + at)
    return done


def _normalized(value: Any, type_: ValueType) -> Any:
    """Convert an accepted spelling to the form that msgspec takes. The value itself never changes."""
    value = value if type(value) in _JSON_TYPES else _plain(value)
    if isinstance(value, str):
        if type_.parse:
            return type_.parse(value)
        if type_.storage.startswith("TIME") and (found := _ISO_TIME.fullmatch(value)):
            return (time if found["clock"] else datetime).fromisoformat(value.upper())
    elif isinstance(value, float | Decimal) and type_.storage.endswith("INT"):
        # 12.0 is an integer, as in JSON Schema. Beyond 2^53 a float no longer says which.
        most = 2**53 if isinstance(value, float) else 2**128
        return int(value) if -most < value < most and value == int(value) else value
    return value


def _plain(value: Any) -> Any:
    """The plain Python form of a value from NumPy, pandas or the standard library."""
    if type(value).__name__ in ("NaTType", "NAType"):
        return None
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, datetime):
        return datetime.combine(value.date(), value.timetz())
    if type(value).__module__ == "numpy":
        return (value.astype("datetime64[us]") if str(value.dtype) == "datetime64[ns]" else value).tolist()
    return str.__str__(value) if isinstance(value, str) else value


def _for_json(value: Any) -> Any:
    if (plain := _plain(value)) is value:
        raise TypeError
    return plain


as_json = msgspec.json.Encoder(enc_hook=_for_json, decimal_format="number").encode


@lru_cache(maxsize=1024)
def _type_error(expected: str, storage: str, kind: type) -> str:
    found = kind_name(kind)
    numeric = found in ("an integer", "a number") and re.search("integer|number", expected)
    textual = found == "a string" and storage.startswith(("VARCHAR", "UUID", "DATE", "TIME"))
    if numeric or textual:
        return f"The value is not {expected}."
    return f"The value is {found}, not {re.sub(' (of|that) .*', '', expected)}."
