"""Rules with a lower or an upper limit: on a value, or on its size."""

import math
import re
from collections.abc import Hashable, Iterable
from datetime import datetime, time
from functools import partial
from typing import Any, Literal

from studio.contract.fields import Comparison
from studio.contract.mappings import is_number
from studio.contract.measures.base import Measure, ValueMeasure, with_fields
from studio.contract.measures.forms import Form, typed_number
from studio.contract.tables import Column
from studio.contract.types.type_names import SqlType, longest_text, number_range
from studio.contract.types.value_formats import TIME_TYPES
from studio.contract.types.values import SQL_NUMBER, compare_limits, sql_number
from studio.contract.versions import OdcsVersion
from studio.contract.wording import count, number
from studio.engines import engine_named
from studio.errors import EditRefused

Counted = Literal["characters", "items", "properties"]
OPPOSITE: dict[str, Comparison] = {">=": "<", ">": "<=", "<=": ">", "<": ">="}
_SIGNS = {">=": "≥", "<=": "≤", ">": ">", "<": "<"}
_NUMBER_WORDS = {">=": "at least", ">": "more than", "<=": "at most", "<": "less than"}
_TIME_WORDS = {">=": "no earlier than", ">": "after", "<=": "no later than", "<": "before"}
_BOUND_OPTIONS: dict[str, Comparison] = {
    "minimum": ">=",
    "exclusiveMinimum": ">",
    "maximum": "<=",
    "exclusiveMaximum": "<",
}
_SIZE_OPTIONS: dict[str, Counted] = {"Length": "characters", "Items": "items", "Properties": "properties"}
_MOMENT = r"([0-9]{4}-[0-9]{2}-|[0-9]{2}:)[0-9]{2}[0-9:.+TZ -]*"


class Limit(ValueMeasure):
    """Values for which `value <comparison> limit` does not hold."""

    comparison: Comparison
    limit: Any

    @property
    def is_lower(self) -> bool:
        return self.comparison[0] == ">"

    @property
    def topic(self) -> Hashable:
        return self.kind, self.is_lower

    def _implies(self, other: Measure) -> bool:
        if not isinstance(other, Limit) or self.term != other.term:
            return False
        order = compare_limits(self.limit, other.limit)
        if order == 0:
            return len(self.comparison) <= len(other.comparison)
        return order is not None and (order > 0) == self.is_lower

    def contradicts(self, other: Measure) -> bool:
        return isinstance(other, type(self)) and (limits_cross(self, other) or limits_cross(other, self))

    @property
    def position(self) -> str:
        return f"{_SIGNS[self.comparison]} {self._shown}"

    @property
    def _shown(self) -> str:
        return self.limit if isinstance(self.limit, str) else number(self.limit, None)


@with_fields
class Bound(Limit):
    """Dates and times are ISO text."""

    kind = "bound"
    dimension = "accuracy"
    noun = "range"
    option_keys = tuple(_BOUND_OPTIONS)
    form_order = 5
    comparison: Comparison
    limit: int | float | str
    timezone: str = "UTC"

    @property
    def logical_types(self) -> tuple[str, ...]:
        if not isinstance(text := self.limit, str):
            return "number", "integer"
        likeliest = "date" if re.fullmatch("[0-9-]+", text) else "timestamp" if "-" in text[:5] else "time"
        return likeliest, *TIME_TYPES

    def takes_every_value(self, type_: SqlType, logical: str | None) -> bool:
        if isinstance(limit := self.limit, str):
            first = self.comparison == ">=" and re.fullmatch(r"(0001-01-01)?[T ]?[0:.]*Z?", limit)
            return bool(first) or (self.comparison == "<=" and limit.startswith("9999-12-31"))
        low, high = number_range(type_)
        met = {">=": limit <= low, ">": limit < low, "<=": limit >= high, "<": limit > high}
        return met[self.comparison] or limit == (-math.inf if self.is_lower else math.inf)

    @property
    def promise(self) -> str:
        return self.position

    @property
    def good_value(self) -> str:
        return f"{(_TIME_WORDS if isinstance(self.limit, str) else _NUMBER_WORDS)[self.comparison]} {self._shown}"

    @property
    def term(self) -> str:
        return "minimum" if self.is_lower else "maximum"

    def breach(self, one: bool) -> str:
        side = {">=": "below", ">": "at or below", "<=": "above", "<": "at or above"}[self.comparison]
        return f"{'is' if one else 'are'} {side} {self._shown}"

    @classmethod
    def from_option(cls, column: Column, key: str, value: Any) -> Measure | None:
        if not (is_number(value) or isinstance(value, str)):
            return None
        # In v3.0, `exclusiveMinimum: true` qualifies `minimum`.
        flag = "exclusive" + key.capitalize()
        comparison = _BOUND_OPTIONS[flag if column.options.get(flag) is True else key]
        return cls(column.field, comparison, value, column.timezone)

    def as_options(self, standard: OdcsVersion) -> dict[str, Any]:
        key = next(key for key, sign in _BOUND_OPTIONS.items() if sign == self.comparison)
        if key.startswith("exclusive") and not standard.has_exclusive_limits:
            return {self.term: self.limit, key: True}
        return {key: self.limit}

    def as_conditions(self, dialect: str | None) -> list[str]:
        start = f"{{property}} {OPPOSITE[self.comparison]}"
        if isinstance(self.limit, str):
            return [f"{start} '{self.limit}'"] if re.fullmatch(_MOMENT, self.limit) else []
        return [f"{start} {self.limit}"]

    @classmethod
    def from_condition(cls, condition: str, column: Column | None) -> Iterable[Measure]:
        if column and (found := re.search(rf"([<>]=?) (?:'([^']*)'|({SQL_NUMBER}))", condition)):
            limit = sql_number(found[3]) if found[3] else found[2]
            yield cls(column.field, OPPOSITE[found[1]], limit, column.timezone)

    @classmethod
    def forms(cls) -> dict[str, Form]:
        titles: dict[Comparison, str] = {">=": "At least", ">": "Above", "<=": "At most", "<": "Below"}
        return {
            sign: Form(title, partial(_typed_bound, sign), title, "0" if sign[0] == ">" else "100")
            for sign, title in titles.items()
        }

    def as_form(self) -> tuple[str, str]:
        return self.comparison, str(self.limit)


@with_fields
class Size(Limit):
    kind = "size"
    noun = "length"
    option_keys = tuple(end + name for name in _SIZE_OPTIONS for end in ("min", "max"))
    form_order = 7
    of: Counted
    comparison: Literal[">=", "<="]
    limit: int

    @property
    def logical_types(self) -> tuple[str, ...]:
        return ({"characters": "string", "items": "array", "properties": "object"}[self.of],)

    def takes_every_value(self, type_: SqlType, logical: str | None) -> bool:
        longest = longest_text(type_) if self.of == "characters" else None
        return self.limit == 0 if self.is_lower else longest is not None and self.limit >= longest

    @property
    def promise(self) -> str:
        return "never empty" if self == Size(self.field, "characters", ">=", 1) else f"{self._name} {self.position}"

    @property
    def good_value(self) -> str:
        unit = {"characters": "character", "items": "item", "properties": "key"}[self.of]
        size = f"{_NUMBER_WORDS[self.comparison]} {count(self.limit, unit)}"
        return {"characters": f"{size} long", "items": f"a list of {size}"}.get(self.of, f"an object with {size}")

    @property
    def term(self) -> str:
        return f"{'min' if self.is_lower else 'max'} {self._name}"

    @property
    def _name(self) -> str:
        return "length" if self.of == "characters" else self.of

    @classmethod
    def from_option(cls, column: Column, key: str, value: Any) -> Measure | None:
        if not (is_number(value) and value >= 0 and value % 1 == 0):
            return None
        return cls(column.field, _SIZE_OPTIONS[key[3:]], ">=" if key.startswith("min") else "<=", int(value))

    def as_options(self, standard: OdcsVersion) -> dict[str, Any]:
        return {self.term[:3] + self._name.capitalize(): self.limit}

    def as_conditions(self, dialect: str | None) -> list[str]:
        breaks = f"{OPPOSITE[self.comparison]} {self.limit}"
        if self.of == "items":
            return [f"COALESCE(ARRAY_LENGTH({{property}}, 1), 0) {breaks} AND {{property}} IS NOT NULL"]
        functions = dict.fromkeys((engine_named(dialect).length_function, "LENGTH", "CHAR_LENGTH"))
        return [f"{function}({{property}}) {breaks}" for function in functions if self.of == "characters"]

    @classmethod
    def from_condition(cls, condition: str, column: Column | None) -> Iterable[Measure]:
        if column and (found := re.search(r"([<>]) (-?[0-9]{1,18})\b", condition)):
            for of in _SIZE_OPTIONS.values():
                yield cls(column.field, of, ">=" if found[1] == "<" else "<=", int(found[2]))

    @classmethod
    def forms(cls) -> dict[str, Form]:
        return {
            "length>=": Form("Shortest length", partial(_typed_size, "characters", ">="), "Characters", "1"),
            "length<=": Form("Longest length", partial(_typed_size, "characters", "<="), "Characters", "80"),
            "items>=": Form("Fewest items", partial(_typed_size, "items", ">="), "Items", "1"),
            "items<=": Form("Most items", partial(_typed_size, "items", "<="), "Items", "10"),
        }

    def as_form(self) -> tuple[str, str] | None:
        return None if self.of == "properties" else (self._name + self.comparison, str(self.limit))


def limits_cross(low: Limit, high: Limit) -> bool:
    """Whether the first is a lower limit and the second an upper one, with no value between them."""
    signs = low.comparison + high.comparison
    order = compare_limits(low.limit, high.limit) if signs.replace("=", "") == "><" else None
    return order is not None and (order > 0 or (order == 0 and signs != ">=<="))


def _typed_bound(comparison: Comparison, column: Column, text: str) -> Bound:
    text, is_time = text.strip(), column.logical_type == "time"
    if column.logical_type not in TIME_TYPES and not re.match("[0-9]{4}-[0-9]{2}", text):
        return Bound(column.field, comparison, typed_number(text), column.timezone)
    try:
        (time if is_time else datetime).fromisoformat(text)
    except ValueError:
        example = "08:30:00" if is_time else "2025-03-09"
        raise EditRefused(f"`{text}` is not a {'time' if is_time else 'date'}. Write it as `{example}`.") from None
    return Bound(column.field, comparison, text, column.timezone)


def _typed_size(of: Counted, comparison: Literal[">=", "<="], column: Column, text: str) -> Size:
    if (limit := typed_number(text)) < 0 or limit % 1:
        raise EditRefused(f"`{text.strip()}` is not a whole number of {of}.")
    return Size(column.field, of, comparison, int(limit))
