from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from studio.contract.fields import Scalar, value_list
from studio.contract.measures.base import Bump, Direction, Fault, Measure, ValueMeasure, classify_change, with_fields
from studio.contract.measures.forms import Form, as_typed, typed_values
from studio.contract.tables import Column, Table
from studio.contract.types.patterns import matches_everything, parse_pattern
from studio.contract.types.type_names import SqlType
from studio.contract.types.values import list_within, lists_overlap
from studio.contract.variables import has_variables
from studio.contract.versions import OdcsVersion
from studio.contract.wording import count, quoted_list
from studio.errors import StudioError

_LISTED_IN_FULL = 36


@with_fields
class Invalid(ValueMeasure):
    """Outside the list, or not matching the ECMA-262 pattern."""

    kind = "invalid"
    option_keys = ("pattern",)
    form_order = 3
    values: tuple[Scalar, ...] | None = None
    pattern: str | None = None

    @property
    def logical_types(self) -> tuple[str, ...]:
        return ("string",) if self.values is None else ()

    def fault(self) -> Fault | None:
        try:
            if self.pattern and not has_variables(self.pattern):
                parse_pattern(self.pattern)
        except StudioError as error:
            return Fault("broken-pattern", str(error), ("arguments", "pattern"))
        return None

    @property
    def topic(self) -> Hashable:
        return self.term

    def _implies(self, other: Measure) -> bool:
        if not isinstance(other, Invalid) or other.pattern not in (None, self.pattern):
            return False
        return other.values is None or (self.values is not None and list_within(self.values, other.values))

    def contradicts(self, other: Measure) -> bool:
        if not isinstance(other, Invalid) or self.values is None or other.values is None:
            return False
        return self.values != other.values and not lists_overlap(self.values, other.values)

    def takes_every_value(self, type_: SqlType, logical: str | None) -> bool:
        all_listed = self.values is None or (logical == "boolean" and {True, False} <= set(self.values))
        return all_listed and (self.pattern is None or matches_everything(self.pattern))

    def change_from(self, old: Measure, direction: Direction) -> tuple[Bump, str]:
        same_pattern = isinstance(old, Invalid) and old.pattern == self.pattern
        return classify_change("list", direction) if same_pattern else (Bump.MAJOR, "pattern changed")

    @property
    def promise(self) -> str:
        listed = ", ".join(map(str, self.values or ()))
        short = listed if 0 < len(listed) <= _LISTED_IN_FULL else count(len(self.values or ()), "value")
        return self._joined(f"one of {short}", f"matches {self.pattern}")

    @property
    def good_value(self) -> str:
        return self._joined(f"one of {quoted_list(self.values or (), 'or')}", f"a match for the pattern {self.pattern}")

    @property
    def term(self) -> str:
        return "pattern" if self.values is None else "values"

    @property
    def position(self) -> str | None:
        if self.values is None:
            return self.pattern
        return count(len(self.values), "value") + (" and a pattern" if self.pattern else "")

    def breach(self, one: bool) -> str:
        return f"{'is' if one else 'are'} not in the list" if self.pattern is None else super().breach(one)

    def _joined(self, of_list: str, of_pattern: str) -> str:
        return " and ".join([of_list] * (self.values is not None) + [of_pattern] * (self.pattern is not None))

    @classmethod
    def from_option(cls, column: Column, key: str, value: Any) -> Measure | None:
        return cls(column.field, pattern=value) if isinstance(value, str) else None

    def as_options(self, standard: OdcsVersion) -> dict[str, Any]:
        return {"pattern": self.pattern}

    def as_metric(self, table: Table) -> dict[str, Any]:
        arguments = {"validValues": None if self.values is None else list(self.values), "pattern": self.pattern}
        return {"metric": "invalidValues", "arguments": {k: v for k, v in arguments.items() if v is not None}}

    def as_old_metric(self) -> dict[str, Any] | None:
        return {"rule": "validValues", "validValues": list(self.values or ())} if self.pattern is None else None

    @classmethod
    def forms(cls) -> dict[str, Form]:
        return {
            "list": Form("One of a list", lambda c, text: cls(c.field, typed_values(text, c)), "Values", "red, green"),
            "pattern": Form("Matches a pattern", lambda c, text: cls(c.field, None, text), "Pattern", "^SKU-[0-9]{5}$"),
        }

    def as_form(self) -> tuple[str, str] | None:
        if self.values is None:
            return "pattern", self.pattern or ""
        return ("list", as_typed(self.values)) if self.pattern is None else None

    def with_types_of(self, old: "Invalid") -> "Invalid":
        """A value that stays in a retyped list stays the number or the text that it was."""
        known = {as_typed((value,)): value for value in old.values or ()}
        values = self.values and value_list([known.get(as_typed((value,)), value) for value in self.values])
        return replace(self, values=values)
