"""Reading YAML data that may have any shape."""

from typing import Any

from studio.document import KeyPath


def text_of(mapping: dict[str, Any], key: str) -> str | None:
    value = mapping.get(key)
    return None if value is None or isinstance(value, dict | list) else str(value)


def mapping_of(mapping: dict[str, Any], key: str) -> dict[str, Any]:
    value = mapping.get(key)
    return value if isinstance(value, dict) else {}


def entries_of(mapping: dict[str, Any], key: str) -> list[tuple[int, dict[str, Any]]]:
    """The mappings in a list, with their indexes."""
    items = mapping.get(key)
    return [(i, item) for i, item in enumerate(items) if isinstance(item, dict)] if isinstance(items, list) else []


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and value == value


def items_of(mapping: dict[str, Any], key: str) -> list[tuple[KeyPath, Any]]:
    """All that a list of rules holds, well formed or not, each with its path from the mapping."""
    items = mapping.get(key)
    if not isinstance(items, list):
        return [] if items is None else [((key,), None)]
    return [((key, index), item) for index, item in enumerate(items)]
