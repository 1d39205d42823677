"""Places, values and a schema's demands, in the user's words."""

import json
import re
from collections.abc import Sequence
from typing import Any

from jsonschema_rs import ValidationError

from studio.contract.wording import count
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
_COMPARISONS = {
    "minimum": "at least",
    "maximum": "at most",
    "exclusiveMinimum": "more than",
    "exclusiveMaximum": "less than",
}
_COUNTED = {"Items": "item", "Length": "character", "Properties": "key"}
_MOST_LISTED = 12
_LONGEST_SHOWN = 60


def noun(path: KeyPath) -> str:
    """What the mapping at a path is called."""
    key = next((step for step in reversed(path) if isinstance(step, str)), "contract")
    return "team member" if key == "team" and len(path) > 1 else _NOUNS.get(key, key)


def a(word: str) -> str:
    return f"{'an' if word[:1] in 'aeiou' else 'a'} {word}"


def subject(path: KeyPath) -> str:
    """What a sentence about the value at a path starts with."""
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


def demand(error: ValidationError) -> str:
    """What a value fails to be, to follow its subject."""
    name, detail = error.kind.name, error.kind.as_dict()
    instead = f", not {shown(error.instance)}"
    if name in _COMPARISONS:
        return f"must be {_COMPARISONS[name]} {detail['limit']}{instead}"
    if name[3:] in _COUNTED:
        return f"must have at {'least' if name[:3] == 'min' else 'most'} {count(detail['limit'], _COUNTED[name[3:]])}"
    match name:
        case "type":
            return f"must be {types_in_words(detail['types'])}{instead}"
        case "enum":
            return f"must be {listed(detail['options'])}{instead}"
        case "const":
            return f"must be {shown(detail['expected_value'])}{instead}"
        case "pattern":
            return f"must match `{detail['pattern']}`"
        case "format":
            return f"must be {a(detail['format'])}{instead}"
        case "multipleOf":
            return f"must be a multiple of {detail['multiple_of']}{instead}"
        case "uniqueItems":
            return "holds the same item twice"
        case "required":
            return f"needs `{detail['property']}`"
        case "additionalProperties" | "unevaluatedProperties":
            return f"may not have {listed(detail['unexpected'])}"
        case "contains":
            return "lacks an item that it must have"
        case "falseSchema":
            return "is not allowed"
    return "is not in an allowed form"


def _joined(names: list[str], word: str) -> str:
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else "".join(names)
