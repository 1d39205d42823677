"""What the standard's schema expects at a path, with `$ref`, `if` and `oneOf` resolved."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property
from typing import Any

import jsonschema_rs

from studio.contract.versions import LATEST, PUBLISHED, OdcsVersion
from studio.document import KeyPath
from studio.document.numbers import with_decimals
from studio.linter.schema.standard import Schema, schema_for

_JSON_TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    int: "integer",
    type(None): "null",
}
_LIMITS = ("enum", "pattern", "minimum", "exclusiveMinimum", "minItems", "maxItems", "uniqueItems")
# The settings whose values decide which other settings a mapping has.
_TYPE_KEYS = ("type", "logicalType", "metric")


@dataclass
class Shape:
    """The types, limits and keys that one value may have."""

    names: list[str] = field(default_factory=list)  # of the standard's definitions, the most particular first
    types: list[str] = field(default_factory=list)  # empty when anything goes
    limits: Schema = field(default_factory=dict)
    keys: dict[str, Subschema] = field(default_factory=dict)
    required: list[str] = field(default_factory=list)
    exactly_one_of: list[str] = field(default_factory=list)
    closed: bool = False
    items: Subschema | None = None
    description: str = ""
    examples: list[Any] = field(default_factory=list)
    deprecated: bool = False
    format: str | None = None

    @property
    def choices(self) -> list[str]:
        return list(self.limits.get("enum", ()))

    def admits(self, value: Any) -> bool:
        """Whether the value is of the right type."""
        return not self.types or _is_one_of(value, self.types)

    def allows(self, value: Any) -> bool:
        """Whether a value of the right type is within the limits, and a date is a date."""
        if self.format in ("date", "date-time"):
            try:
                datetime.fromisoformat(value)
            except ValueError:
                return False
        return not self.limits or self.validator.is_valid(with_decimals(value))

    def has_right_keys(self, mapping: dict[str, Any]) -> bool:
        if self.exactly_one_of and sum(key in mapping for key in self.exactly_one_of) != 1:
            return False
        # With no type, a column would have to fit the options of every type at once.
        if "logicalTypeOptions" in mapping and "logicalType" not in mapping:
            return False
        return mapping.keys() <= self.keys.keys() and all(key in mapping for key in self.required)

    @cached_property
    def validator(self) -> jsonschema_rs.Validator:
        return jsonschema_rs.validator_for(self.limits)


class Subschema:
    """The parts of a schema that apply to one key or to the items of one list."""

    def __init__(self, root: Schema, *parts: Schema) -> None:
        self._root, self._parts = root, list(parts)
        self._shapes: dict[object, Shape] = {}

    def shape(self, value: Any) -> Shape:
        """What is expected of this value, given its own `type` or `logicalType`."""
        kind: object = type(value)
        if isinstance(value, dict):
            deciding = (value.get(key, ...) for key in _TYPE_KEYS)
            kind = (*(each if isinstance(each, str) else type(each) for each in deciding), type(value.get("from")))
        return self._shapes.get(kind) or self._shapes.setdefault(kind, self._resolved(value, every_branch=False))

    @cached_property
    def widest(self) -> Shape:
        """Every key that a mapping here may have, whatever its type."""
        return self._resolved({}, every_branch=True)

    def _resolved(self, value: Any, every_branch: bool) -> Shape:
        shape = Shape()
        for part in self._parts:
            self._merge(shape, part, value, every_branch)
        return shape

    def _merge(self, shape: Shape, part: Schema, value: Any, every_branch: bool) -> None:
        if types := _listed(part.get("type")):
            shape.types = [each for each in shape.types if each in types] or types
        shape.limits |= {key: part[key] for key in _LIMITS if key in part}
        shape.description = shape.description or part.get("description", "")
        shape.examples = shape.examples or part.get("examples", [])
        shape.deprecated |= part.get("deprecated", False)
        shape.format = shape.format or part.get("format")
        shape.required += [key for key in part.get("required", ()) if key not in shape.required]
        shape.closed |= False in (part.get("additionalProperties"), part.get("unevaluatedProperties"))
        # A closed definition does not see the keys that are declared beside a reference to it.
        hidden = "$ref" in part and self._target(part).get("unevaluatedProperties") is False
        for key, child in () if hidden else part.get("properties", {}).items():
            shape.keys.setdefault(key, Subschema(self._root))._parts.append(child)
        if "items" in part:
            shape.items = shape.items or Subschema(self._root)
            shape.items._parts.append(part["items"])
        if "$ref" in part:
            shape.names.append(part["$ref"].rpartition("/")[2])
            self._merge(shape, self._target(part), value, every_branch)
        for each in part.get("allOf", ()):
            self._merge(shape, each, value, every_branch)
        if "if" in part and (every_branch or _holds(part["if"], value)):
            self._merge(shape, part["then"], value, every_branch)
        if options := part.get("oneOf") or part.get("anyOf"):
            self._merge_alternatives(shape, options, value, every_branch)
        for key in part.get("not", {}).get("required", ()):
            shape.keys.pop(key, None)

    def _merge_alternatives(self, shape: Shape, options: list[Schema], value: Any, every_branch: bool) -> None:
        if all(option.keys() >= {"properties", "required"} for option in options):
            for option in options:
                shape.exactly_one_of += option["required"]
                self._merge(shape, {"properties": option["properties"]}, value, every_branch)
            return
        if all("from" in option.get("properties", ()) for option in options):
            # A relationship is between two columns or between two lists of them.
            composite = isinstance(value, dict) and isinstance(value.get("from"), list)
            self._merge(shape, options[composite], value, every_branch)
            return
        shapes = [Subschema(self._root, option).shape(value) for option in options]
        fitting = [(option, each) for option, each in zip(options, shapes, strict=True) if each.admits(value)]
        # A value that is not set yet may take any of the types, not just null.
        if len(fitting) == 1 and value is not None:
            self._merge(shape, fitting[0][0], value, every_branch)
            return
        shape.types = shape.types or list(dict.fromkeys(kind for each in shapes for kind in each.types))
        if fitting and all("pattern" in each.limits for _, each in fitting):
            shape.names += fitting[0][1].names
            shape.limits["pattern"] = "|".join(each.limits["pattern"] for _, each in fitting)

    def _target(self, part: Schema) -> Schema:
        target = self._root
        for step in part["$ref"].split("/")[1:]:
            target = target[step]
        return target


@cache
def root_subschema(version: OdcsVersion) -> Subschema:
    schema = schema_for(version if version in PUBLISHED else LATEST)
    return Subschema(schema, schema)


def subschema_at(version: OdcsVersion, data: Any, path: KeyPath) -> Subschema | None:
    """Returns None if the standard has no such path. The path need not be in the data yet."""
    subschema: Subschema | None = root_subschema(version)
    for step in path:
        if subschema is None:
            break
        if isinstance(step, int):
            subschema = subschema.shape([]).items
            data = data[step] if isinstance(data, list) and step < len(data) else None
        else:
            data = data if isinstance(data, dict) else {}
            subschema, data = subschema.shape(data).keys.get(step), data.get(step)
    return subschema


def _is_one_of(value: Any, types: list[str]) -> bool:
    if isinstance(value, float):
        return value - value == 0 and ("number" in types or (value.is_integer() and "integer" in types))
    return _JSON_TYPES[type(value)] in types or (type(value) is int and "number" in types)


def _listed(types: str | list[str] | None) -> list[str]:
    return [types] if isinstance(types, str) else list(types or ())


def _holds(condition: Schema, value: Any) -> bool:
    return isinstance(value, dict) and jsonschema_rs.is_valid(condition, with_decimals(value))
