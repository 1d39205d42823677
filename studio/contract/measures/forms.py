"""How a kind of rule is offered in the rule form, with its one setting as typed text."""

import csv
import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from studio.contract.fields import Scalar, value_list
from studio.contract.tables import Column, Table
from studio.contract.threshold import ZERO, Threshold
from studio.contract.types.value_formats import NUMBER_TYPES
from studio.document.numbers import read_number
from studio.errors import EditRefused

_GROUPED = re.compile(r"[-+]?[0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?")


class Setting(NamedTuple):
    """A field of the form."""

    label: str
    example: str = ""
    optional: bool = False
    names_columns: bool = False  # so they are offered as one types
    is_sql: bool = False


class Form(NamedTuple):
    title: str
    on_column: Callable[[Column, str], Any] | None = None  # makes the measure from the setting's text
    setting: str | None = None  # the label of its setting
    example: str = ""
    on_table: Callable[[Table, str], Any] | None = None
    threshold: Threshold = ZERO
    unit: str = "rows"
    threshold_help: str = "How many rows may break it: `0`, `<= 10`, `< 1%`"
    is_sql: bool = False

    def build(self, table: Table, column: Column | None, text: str, dialect: str | None) -> Any:
        if self.on_column and column:
            measure = self.on_column(column, text)
        elif self.on_table:
            measure = self.on_table(table, text)
        else:
            raise EditRefused("Choose a column for this kind of rule.")
        return replace(measure, dialect=dialect) if self.is_sql else measure


def typed_items(text: str) -> list[str]:
    """Separated by commas or lines. Spaces around an item count only inside quotes."""
    text = re.sub(r'("(?:[^"]|"")*")|[ \t]+(?=,|$)', lambda found: found[1] or "", text.strip().rstrip(","), flags=re.M)
    try:
        return [item for row in csv.reader(text.splitlines(True), skipinitialspace=True, strict=True) for item in row]
    except csv.Error:
        raise EditRefused("A quote in this list is not closed, or text follows it.") from None


def typed_values(text: str, column: Column) -> tuple[Scalar, ...]:
    if column.logical_type == "boolean":
        return value_list([{"true": True, "false": False}.get(item.lower(), item) for item in typed_items(text)])
    return value_list(
        [typed_number(item) if column.logical_type in NUMBER_TYPES else item for item in typed_items(text)]
    )


def typed_number(text: str) -> int | float:
    digits = text.replace(",", "") if _GROUPED.fullmatch(text := text.strip()) else text
    try:
        number = int(digits) if digits.lstrip("+-").isdigit() else read_number(digits)
    except ValueError:
        number = math.nan
    if isinstance(number, float) and not math.isfinite(number):
        raise EditRefused(f"`{text}` is not a number.")
    return number


def as_typed(values: tuple[Scalar, ...]) -> str:
    def quoted(text: str) -> str:
        plain = text and text == text.strip() and not set(text) & set(',"\n')
        return text if plain else '"' + text.replace('"', '""') + '"'

    return ", ".join(quoted(str(value).lower() if isinstance(value, bool) else str(value)) for value in values)
