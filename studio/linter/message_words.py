"""Formats paths, values and types for lint messages."""

import json
import re
from collections.abc import Sequence
from typing import Any

from studio.document import KeyPath

_NOUNS = {
    "schema": "table",
    "properties": "column",
    "items": "column",
    "key": "column",
    "value": "column",
    "quality": "rule",
    "servers": "server",
    "relationships": "relationship",
    "slaProperties": "service level",
    "members": "team member",
    "support": "support channel",
    "roles": "role",
    "customProperties": "custom property",
    "authoritativeDefinitions": "definition",
    "enum": "listed value",
    "synonyms": "synonym",
    "verifiedStatements": "statement",
    "constraints": "constraint",
    "logicalTypeOptions": "type option",
}
_TYPES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a set of `key: value` lines",
    "null": "null",
}
_MOST_LISTED = 12
_LONGEST_SHOWN = 60


def noun(path: KeyPath) -> str:
    """What the mapping at a path is called."""
    key = next((step for step in reversed(path) if isinstance(step, str)), "contract")
    return "team member" if key == "team" and len(path) > 1 else _NOUNS.get(key, key)


def a_or_an(word: str) -> str:
    return f"{'an' if word[:1] in 'aeiou' else 'a'} {word}"


def subject(path: KeyPath) -> str:
    """Names the value at a path, to start a sentence."""
    if not path:
        return "The contract"
    return f"Each item of {subject(path[:-1])}" if isinstance(path[-1], int) else f"`{path[-1]}`"


def shown(value: Any) -> str:
    if isinstance(value, dict | list):
        return _TYPES["object" if isinstance(value, dict) else "array"]
    text = " ".join(value.split()) if isinstance(value, str) and value.strip() else json.dumps(value)
    # What stands before the host of a URL may be a password.
    text = re.sub(r"://\S*@", "://…@", text)
    return f"`{text if len(text) <= _LONGEST_SHOWN else text[: _LONGEST_SHOWN - 1] + '…'}`"


def listed(values: Sequence[Any], word: str = "or") -> str:
    names = [shown(value) for value in values[:_MOST_LISTED]]
    if len(values) > _MOST_LISTED:
        names.append(f"{len(values) - _MOST_LISTED} more")
    return _joined(names, word)


def types_in_words(types: Sequence[str]) -> str:
    worth_saying = [each for each in types if each != "null" and not (each == "integer" and "number" in types)]
    return _joined([_TYPES[each] for each in worth_saying or types], "or")


def _joined(names: list[str], word: str) -> str:
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else "".join(names)
