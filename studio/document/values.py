"""Converts, compares and looks up plain data: dicts with text keys, lists and scalars."""

import datetime
from collections.abc import Mapping
from decimal import Decimal
from itertools import compress, starmap
from numbers import Integral, Real
from operator import is_not
from typing import Any

from studio.document.limits import MAX_DEPTH, TOO_DEEP
from studio.document.numbers import LongDecimal, read_number
from studio.document.tree import Collection, KeyPath, Node
from studio.errors import EditRefused

ABSENT: Any = object()


def plain(value: Any, depth: int = 0) -> Any:
    """Converts a value to what parsing its YAML would give."""
    if value is None or type(value) in (str, int, bool, float, LongDecimal):
        return value
    if depth >= MAX_DEPTH:
        raise EditRefused(TOO_DEEP)
    if isinstance(value, Mapping):
        return {str(key): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, str):
        return "".join(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, Integral) or (isinstance(value, Decimal) and value.is_finite() and value == int(value)):
        return int(value)
    if isinstance(value, Real | Decimal):
        return read_number(value) if isinstance(value, Decimal) else float(value)
    raise EditRefused(f"A {type(value).__name__} cannot be written as YAML.")


def same(one: Any, other: Any) -> bool:
    """Stricter than `==`, for which `true`, `1` and `1.0` are all equal."""
    if one is other:
        return True
    if type(one) is not type(other):
        return False
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(same(item, other[key]) for key, item in one.items())
    if isinstance(one, list):
        unshared = compress(zip(one, other, strict=False), map(is_not, one, other))
        return len(one) == len(other) and all(starmap(same, unshared))
    return bool(one == other or (one != one and other != other))


def matches_node(node: Node, value: Any) -> bool:
    """Whether the value surely equals what the node was parsed as. False for what aliases and merges share."""
    if not isinstance(node, Collection):
        return not isinstance(value, dict | list) and same(node.value, value)
    if isinstance(value, dict):
        return list(value) == node.keys and all(map(matches_node, node.children, value.values()))
    return isinstance(value, list) and len(value) == len(node.children) and all(map(matches_node, node.children, value))


def has_entry(collection: Any, step: str | int) -> bool:
    if isinstance(collection, dict):
        return step in collection
    return isinstance(collection, list) and isinstance(step, int) and 0 <= step < len(collection)


def value_at(data: Any, path: KeyPath, default: Any = None) -> Any:
    for step in path:
        if not has_entry(data, step):
            return default
        data = data[step]
    return data


def changed(data: Any, path: KeyPath, value: Any) -> Any:
    """A copy with the value at the path, or with nothing there if the value is ABSENT."""
    if not path:
        return value
    copy = data.copy()
    if len(path) > 1:
        copy[path[0]] = changed(data[path[0]], path[1:], value)
    elif value is ABSENT:
        del copy[path[0]]
    else:
        copy[path[0]] = value
    return copy


def dotted(path: KeyPath) -> str:
    return "`" + ".".join(map(str, path)) + "`" if path else "the document"
