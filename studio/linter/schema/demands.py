"""Error messages for JSON Schema keywords. It uses jsonschema, which is slow to load, so import it only on an error."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from jsonschema import Draft201909Validator, Draft202012Validator, ValidationError
from jsonschema.validators import validator_for
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from studio.contract.wording import count
from studio.linter.message_words import a_or_an, listed, shown, types_in_words
from studio.linter.schema.standard import Schema

UNEXPLAINED = "is not in an allowed form"
_COMPARISONS = {
    "minimum": "at least",
    "maximum": "at most",
    "exclusiveMinimum": "more than",
    "exclusiveMaximum": "less than",
}
_COUNTED = {"Items": "item", "Length": "character", "Properties": "key"}


def errors_of(data: Any, schema: Any, uri: str, referenced: dict[str, Any]) -> Iterator[ValidationError]:
    """Validates against the schema at `uri`. `referenced` holds the schemas that it refers to, by URI."""
    # A registry of our own has no way to fetch.
    registry: Registry[Any] = Registry().with_resources(
        (name, Resource.from_contents(each, DRAFT202012)) for name, each in {**referenced, uri: schema}.items()
    )
    start = schema if isinstance(schema, bool) else {"$id": uri, **schema}
    # jsonschema and jsonschema_rs differ on some patterns and references. The verdict stands then, with less said.
    with suppress(re.error, Unresolvable):
        yield from validator_for(start, Draft202012Validator)(start, registry=registry).iter_errors(data)


def first_demand(schema: Schema, value: Any) -> str:
    error = next(Draft201909Validator(schema).iter_errors(value), None)
    return demand(error) if error else UNEXPLAINED


def demand(error: ValidationError) -> str:
    """Returns the words that follow the value's name, such as `must be at least 1`."""
    keyword, instead = str(error.validator), f", not {shown(error.instance)}"
    wanted: Any = error.validator_value
    if keyword in _COMPARISONS:
        return f"must be {_COMPARISONS[keyword]} {wanted}{instead}"
    if keyword[3:] in _COUNTED:
        return f"must have at {'least' if keyword[:3] == 'min' else 'most'} {count(wanted, _COUNTED[keyword[3:]])}"
    match error.validator:
        case "type":
            return f"must be {types_in_words([wanted] if isinstance(wanted, str) else wanted)}{instead}"
        case "enum":
            return f"must be {listed(wanted)}{instead}"
        case "const":
            return f"must be {shown(wanted)}{instead}"
        case "pattern":
            return f"must match `{wanted}`"
        case "format":
            return f"must be {a_or_an(wanted)}{instead}"
        case "multipleOf":
            return f"must be a multiple of {wanted}{instead}"
        case "uniqueItems":
            return "holds the same item twice"
        case "required":
            return f"needs {listed(absent_keys(error), 'and')}"
        case "additionalProperties":
            return f"may not have {listed(surplus_keys(error))}"
        case "contains":
            return "lacks an item that it must have"
        case "anyOf" | "oneOf" if error.context and not any(each.relative_path for each in error.context):
            return ", or ".join(dict.fromkeys(demand(each).removesuffix(instead) for each in error.context))
    return UNEXPLAINED


def absent_keys(error: ValidationError) -> list[str]:
    wanted: Any = error.validator_value
    mapping: Any = error.instance
    return [key for key in wanted if key not in mapping]


def surplus_keys(error: ValidationError) -> list[str]:
    schema: Any = error.schema
    mapping: Any = error.instance
    named, patterns = schema.get("properties", ()), schema.get("patternProperties", ())
    return [key for key in mapping if key not in named and not any(re.search(each, key) for each in patterns)]
