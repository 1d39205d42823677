"""A column or a value inside one, and the plain values that rules hold."""

from dataclasses import dataclass
from typing import Any, Literal

Scalar = str | int | float | bool
Comparison = Literal[">=", ">", "<=", "<"]
ITEMS = None
MAP_KEYS, MAP_VALUES = "{key}", "{value}"


@dataclass(frozen=True)
class Field:
    """A column, or a value inside one, by physical names.

    The step ITEMS stands for each item of an array, and MAP_KEYS and MAP_VALUES for each key and value of a map.
    """

    column: str
    steps: tuple[str | None, ...] = ()

    def child(self, step: str | None) -> "Field":
        return Field(self.column, (*self.steps, step))

    @property
    def repeats(self) -> bool:
        """Whether one row can hold many of it."""
        return any(step in (ITEMS, MAP_KEYS, MAP_VALUES) for step in self.steps)

    def __str__(self) -> str:
        return self.column + "".join("[]" if step is ITEMS else f".{step}" for step in self.steps)


def value_list(values: list[Scalar | None] | tuple[Scalar | None, ...]) -> tuple[Scalar, ...]:
    """The listed values without null or repeats, in one order, so that equal lists are equal measures."""
    unique = {(isinstance(value, str), isinstance(value, bool), value) for value in values if value is not None}
    return tuple(value for _, _, value in sorted(unique))


def scalar_list(values: Any) -> tuple[Scalar, ...] | None:
    if isinstance(values, list) and not any(isinstance(value, dict | list) for value in values):
        return value_list(values)
    return None
