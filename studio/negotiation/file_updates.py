"""Updates a generated file, keeping the comments and keys that people have added to it."""

from collections.abc import Hashable
from typing import Any

from studio.diff.rule_pairs import pair
from studio.document import Document, KeyPath

# No term is read from these keys, so they are kept.
_ANNOTATIONS = ("id", "name", "businessName", "tags", "authoritativeDefinitions", "dimension")
_NAMING_KEYS = ("name", "property", "metric", "query", "to")


def updated(document: Document, path: KeyPath, new: Any) -> Document:
    """Sets the value at the path. List entries are matched by name, so comments stay with their terms."""
    old = document.get(path)
    if old and new and isinstance(old, dict) and isinstance(new, dict):
        above = None
        for key, value in new.items():
            at = (*path, key)
            document = updated(document, at, value) if key in old else document.set(at, value, after=above)
            above = key
        for key in (key for key in old if key not in new and key not in _ANNOTATIONS):
            document = document.remove((*path, key))
        return document
    if not (old and new and _is_list_of_entries(old) and _is_list_of_entries(new)):
        return document.set(path, new)
    paired = pair(list(enumerate(old)), list(enumerate(new)), lambda item: repr(item[1]), _name)
    for (index, was), (_, now) in paired.pairs:
        document = document if was == now else updated(document, (*path, index), now)
    for _, entry in paired.only_second:
        document = document.append(path, entry)
    for index, _ in reversed(paired.only_first):
        document = document.remove((*path, index))
    return document


def _is_list_of_entries(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _name(item: tuple[int, dict[str, Any]]) -> Hashable:
    entry = item[1]
    return next((repr((key, entry[key], entry.get("element"))) for key in _NAMING_KEYS if key in entry), None)
