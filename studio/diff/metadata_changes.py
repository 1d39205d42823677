"""Describes changes to descriptions, owners and other settings that are not rules."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from studio.contract.proposal_mark import REQUESTED_BY

# Keys that are read into tables, columns and rules, and compared there.
CONTRACT_KEYS = ("version", "schema", "slaProperties", "slaDefaultElement", "quality")
TABLE_KEYS = ("name", "physicalName", "properties", "quality", "relationships")
COLUMN_KEYS = (
    *(*TABLE_KEYS, "items", "map", "logicalType", "physicalType", "logicalTypeOptions", "enum"),
    *("required", "unique", "primaryKey", "primaryKeyPosition"),
)
RULE_NOTES = (
    *("description", "name", "businessImpact", "tags", "customProperties", "authoritativeDefinitions"),
    *("schedule", "scheduler", "method", "driver", "valueExt"),
)
_SHOWN_IN_FULL = 40


def differences(old: dict[str, Any], new: dict[str, Any], skipped: Collection[str] = ()) -> Iterator[str]:
    """A sentence for each key that differs."""
    for key in {**old, **new}:
        before, after = old.get(key), new.get(key)
        if key == "customProperties":
            before, after = _without_requests(before), _without_requests(after)
        if key in skipped or before == after or _normalized(before) == _normalized(after):
            continue
        if _normalized(before) is None:
            yield f"`{key}` added" + (f": {_shown(after)}" if _shown(after) else "")
        elif _normalized(after) is None:
            yield f"`{key}` removed"
        else:
            both = _shown(before) and _shown(after)
            yield f"`{key}` changed" + (f" from {_shown(before)} to {_shown(after)}" if both else "")


def _without_requests(notes: Any) -> Any:
    """Drops `requestedBy` notes, which are part of their rule's change."""
    if not isinstance(notes, list):
        return notes
    return [note for note in notes if not (isinstance(note, dict) and note.get("property") == REQUESTED_BY)]


def _normalized(value: Any) -> Any:
    """Ignores order and line breaks. An empty or false value equals an absent one."""
    if isinstance(value, dict):
        return {key: meant for key, item in value.items() if (meant := _normalized(item)) is not None} or None
    if isinstance(value, list):
        return sorted((_normalized(item) for item in value), key=lambda item: json.dumps(item, sort_keys=True)) or None
    if isinstance(value, str):
        return " ".join(value.split()) or None
    return None if value is False else value


def _shown(value: Any) -> str | None:
    """Only short plain values: a server's settings may hold a password."""
    text = str(value).lower() if isinstance(value, bool) else " ".join(str(value).split())
    return text if not isinstance(value, dict | list) and len(text) <= _SHOWN_IN_FULL else None
