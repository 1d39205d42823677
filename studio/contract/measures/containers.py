"""Rules on arrays, vectors and objects."""

from typing import Any

from studio.contract.mappings import is_number
from studio.contract.measures.base import Bump, Direction, Measure, ValueMeasure, with_fields
from studio.contract.measures.forms import Form, as_typed, typed_items
from studio.contract.tables import Column
from studio.contract.types.type_names import SqlType
from studio.contract.versions import OdcsVersion
from studio.contract.wording import count, quoted_list


class UniqueItems(ValueMeasure):
    kind = "uniqueItems"
    logical_types = ("array",)
    option_keys = ("uniqueItems",)
    form_order = 8
    promise = "items are unique"
    good_value = "a list without repeats"

    @classmethod
    def from_option(cls, column: Column, key: str, value: Any) -> Measure | None:
        return cls(column.field) if value is True else None

    def as_options(self, standard: OdcsVersion) -> dict[str, Any]:
        return {"uniqueItems": True}

    @classmethod
    def forms(cls) -> dict[str, Form]:
        return {"uniqueItems": Form("No item twice", lambda column, _: cls(column.field))}


@with_fields
class RequiredKeys(ValueMeasure):
    kind = "requiredKeys"
    dimension = "completeness"
    logical_types = ("object",)
    option_keys = ("required",)
    form_order = 8
    keys: tuple[str, ...]

    def _implies(self, other: Measure) -> bool:
        return isinstance(other, RequiredKeys) and set(self.keys) >= set(other.keys)

    def takes_every_value(self, type_: SqlType, logical: str | None) -> bool:
        return not self.keys

    def change_from(self, old: Measure, direction: Direction) -> tuple[Bump, str]:
        if direction is Direction.LOOSER:
            return Bump.MAJOR, "a key is no longer required"
        return super().change_from(old, direction)

    @property
    def promise(self) -> str:
        return f"has {', '.join(self.keys)}"

    @property
    def good_value(self) -> str:
        return f"an object with {quoted_list(self.keys, 'and')}"

    @classmethod
    def from_option(cls, column: Column, key: str, value: Any) -> Measure | None:
        are_names = isinstance(value, list) and all(isinstance(name, str) for name in value)
        return cls(column.field, tuple(sorted(value))) if are_names else None

    def as_options(self, standard: OdcsVersion) -> dict[str, Any]:
        return {"required": list(self.keys)}

    @classmethod
    def forms(cls) -> dict[str, Form]:
        def build(column: Column, text: str) -> Measure:
            return cls(column.field, tuple(sorted(typed_items(text))))

        return {"requiredKeys": Form("Has keys", build, "Keys", "zip")}

    def as_form(self) -> tuple[str, str]:
        return "requiredKeys", as_typed(self.keys)


@with_fields
class Dimensions(ValueMeasure):
    """Vectors of any other length."""

    kind = noun = "dimensions"
    logical_types = ("vector",)
    option_keys = ("dimensions",)
    count: int

    @property
    def promise(self) -> str:
        return count(self.count, "dimension")

    @classmethod
    def from_option(cls, column: Column, key: str, value: Any) -> Measure | None:
        return cls(column.field, int(value)) if is_number(value) and value >= 1 and value % 1 == 0 else None

    def as_options(self, standard: OdcsVersion) -> dict[str, Any]:
        return {"dimensions": self.count}
