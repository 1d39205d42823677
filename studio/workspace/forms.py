"""Any part of a contract as a list of settings, with the fields, choices and help that its schema gives."""

import re
from dataclasses import dataclass
from typing import Any

from studio.contract import Contract
from studio.contract.write.add_drop import KEY_ORDER, key_above
from studio.document import Document, KeyPath
from studio.document.fragments import Style, inline
from studio.document.parse import plain_value
from studio.document.values import ABSENT
from studio.errors import EditRefused
from studio.linter.schema.shape import Shape, Subschema, subschema_at

_SCALAR_TYPES = {"string", "number", "integer", "boolean"}
_TYPE_WORDS = {"integer": "a whole number", "number": "a number", "boolean": "true or false", "string": "text"}
# The keys that tell the items of a list apart.
_NAMING_KEYS = (
    "name",
    "server",
    "username",
    "role",
    "channel",
    "property",
    "id",
    "metric",
    "to",
    "url",
    "value",
    "type",
)
_USUAL_KEYS = (*KEY_ORDER, "team", "roles", "support", "domain")
_UNDESCRIBED: dict[KeyPath, str] = {
    ("team",): "Who answers for the data, and who relies on it.",
    ("price",): "What consumers pay for the data.",
}
_SERVICE_LEVEL_HELP: dict[str | int, str] = {
    "property": "What is promised, such as freshness, frequency, timeOfAvailability, retention or endOfSupport.",
    "value": "A number that goes with the unit, a time such as 07:00 Europe/Paris, a date, or words.",
}
_LONG_TEXTS = ("query", "implementation")


@dataclass(frozen=True)
class Setting:
    path: KeyPath
    value: Any  # ABSENT if it is not set
    shape: Shape
    required: bool = False

    @property
    def is_set(self) -> bool:
        return self.value is not ABSENT

    @property
    def title(self) -> str:
        step = self.path[-1]
        return step if isinstance(step, str) else _name_of(self.value) or f"{step + 1}."

    @property
    def summary(self) -> str:
        value = self.value
        if isinstance(value, dict):
            rest = [(key, item) for key, item in list(value.items())[:12] if str(item) != self.title]
            return ", ".join(f"{key}: {format_value(item)}" for key, item in rest if not isinstance(item, dict | list))
        if isinstance(value, list):
            names = ", ".join(_name_of(item) or format_value(item) for item in value[:12])
            return f"{len(value):,}: {names}" if len(value) > 3 else names
        return "" if value is ABSENT else " ".join(format_value(value)[:300].split())

    @property
    def help(self) -> str:
        if self.path[:1] == ("slaProperties",) and self.path[-1] in _SERVICE_LEVEL_HELP:
            return _SERVICE_LEVEL_HELP[self.path[-1]]
        words = self.shape.description or _UNDESCRIBED.get(self.path, "")
        return " ".join(re.sub(r"\[([^]]+)]\([^)]+\)|\*\*", lambda link: link[1] or "", words).split())

    @property
    def holds(self) -> type | None:
        """`dict` or `list` for a setting that has settings of its own."""
        types = self.shape.types
        if isinstance(self.value, dict | list) and self.shape.admits(self.value):
            return type(self.value)
        if not types or _SCALAR_TYPES.intersection(types):
            return None
        return dict if "object" in types else list

    @property
    def choices(self) -> list[str]:
        """The allowed values. Empty if any value is allowed."""
        return ["true", "false"] if self.shape.types == ["boolean"] else self.shape.choices

    @property
    def is_long(self) -> bool:
        return self.path[-1] in _LONG_TEXTS or (isinstance(self.value, str) and "\n" in self.value.strip())


def setting_at(contract: Contract, path: KeyPath) -> Setting:
    value = contract.document.get(path, ABSENT)
    return Setting(path, value, _shape(subschema_at(contract.standard, contract.settings, path), value))


def settings_in(contract: Contract, path: KeyPath) -> list[Setting]:
    """The items of a list, or every key that a mapping has or may have. The path need not be in the text yet."""
    place, own = subschema_at(contract.standard, contract.settings, path), setting_at(contract, path)
    if own.holds is list:
        items = own.value if isinstance(own.value, list) else []
        of_items = place and place.shape([]).items
        return [Setting((*path, index), item, _shape(of_items, item)) for index, item in enumerate(items)]
    mapping = own.value if isinstance(own.value, dict) else {}
    shape = place.shape(mapping) if place else Shape()
    return [
        Setting((*path, key), value, _shape(shape.keys.get(key), value), key in shape.required)
        for key in keys_for(shape, mapping)
        for value in [mapping.get(key, ABSENT)]
    ]


def keys_for(shape: Shape, mapping: dict[str, Any]) -> list[str]:
    """Returns a mapping's present and allowed keys: the required ones first, then the usual ones."""
    taken = set(shape.exactly_one_of) if mapping.keys() & set(shape.exactly_one_of) else set()
    offered = [key for key, each in shape.keys.items() if key not in taken and not each.shape(None).deprecated]
    # Without a type, no option would be valid.
    offered = [key for key in offered if key != "logicalTypeOptions" or "logicalType" in mapping]
    ranks = {key: rank for rank, key in enumerate(dict.fromkeys([*shape.required, *_USUAL_KEYS, *shape.keys]))}
    return sorted(dict.fromkeys([*offered, *mapping]), key=lambda key: ranks.get(key, len(ranks)))


def format_value(value: Any) -> str:
    if value is ABSENT:
        return ""
    return value if isinstance(value, str) else inline(value, Style())


def read_value(setting: Setting, text: str) -> Any:
    """Parse and validate typed text against the setting's schema. Empty text gives ABSENT."""
    shape = setting.shape
    if text == format_value(setting.value) and (not setting.is_set or shape.admits(setting.value)):
        return setting.value
    if not (typed := text.strip()):
        return ABSENT
    value = plain_value(typed)
    takes_text = not shape.types or "string" in shape.types
    # `007` and `1.10` stay strings where a string is allowed.
    if takes_text and (not shape.admits(value) or value is None or format_value(value) != typed):
        value = text if "\n" in typed or setting.path[-1] == "pattern" else typed
    if not shape.admits(value):
        wanted = " or ".join(_TYPE_WORDS[name] for name in shape.types if name in _TYPE_WORDS)
        raise EditRefused(f"`{typed}` is not {wanted}.")
    if not shape.allows(value):
        raise EditRefused(f"`{typed}` will not do: {_limits(shape)}.")
    return value


def with_value(document: Document, path: KeyPath, value: Any) -> Document:
    if value is ABSENT:
        return without(document, path) if document.get(path, ABSENT) is not ABSENT else document
    return document.set(path, value, after=key_above(document, path))


def without(document: Document, path: KeyPath) -> Document:
    """Remove an entry, and any list or mapping that this leaves empty."""
    while len(path) > 1 and len(document.get(path[:-1])) == 1:
        path = path[:-1]
    return document.remove(path)


def breadcrumbs(contract: Contract, path: KeyPath) -> str:
    steps = [Setting(path[:depth], contract.document.get(path[:depth]), Shape()) for depth in range(1, len(path) + 1)]
    return " › ".join([contract.name, *("new" if s.value is None and s.title[0].isdigit() else s.title for s in steps)])


def _shape(place: Subschema | None, value: Any) -> Shape:
    return place.shape(None if value is ABSENT else value) if place else Shape()


def _name_of(item: Any) -> str | None:
    names = (item.get(key) for key in _NAMING_KEYS) if isinstance(item, dict) else ()
    return next((format_value(name) for name in names if name is not None), None)


def _limits(shape: Shape) -> str:
    if shape.choices:
        return f"choose from {', '.join(shape.choices)}"
    if shape.format in ("date", "date-time"):
        return f"write a date as `{'2025-03-09' if shape.format == 'date' else '2025-03-09T08:30:00Z'}`"
    words = {"minimum": "be at least {}", "exclusiveMinimum": "be above {}", "pattern": "match `{}`"}
    return "it must " + " and ".join(
        text.format(shape.limits[key]) for key, text in words.items() if key in shape.limits
    )
