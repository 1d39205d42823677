from typing import Any

from studio.contract.fields import Scalar
from studio.contract.measures.base import Bump, Direction, Measure, ValueMeasure, with_fields
from studio.contract.measures.forms import Form, as_typed, typed_values
from studio.contract.tables import Column, Table
from studio.contract.types.values import list_within
from studio.contract.wording import quoted_list


class Absence(ValueMeasure):
    dimension = "completeness"
    form_order = 1
    topic = "nulls"
    position = None

    def change_from(self, old: Measure, direction: Direction) -> tuple[Bump, str]:
        # A value that no longer counts as missing is a guarantee withdrawn.
        return Bump.MINOR if direction is Direction.STRICTER else Bump.MAJOR, "missing values changed"


class Nulls(Absence):
    kind = "nulls"
    good_value = "filled in"

    def label(self, strict: bool, limit: str) -> tuple[str, str]:
        return ("never null", "") if strict else ("nulls", f" {limit}")

    def breach(self, one: bool) -> str:
        return "is null" if one else "are null"

    def as_metric(self, table: Table) -> dict[str, Any]:
        return {"metric": "nullValues"}

    def as_old_metric(self) -> dict[str, Any]:
        return {"rule": "nullCount"}

    @classmethod
    def forms(cls) -> dict[str, Form]:
        return {"nulls": Form("Never null", lambda column, _: cls(column.field))}


@with_fields
class Missing(Absence):
    """Null, or one of the values that stand in for null."""

    kind = "missing"
    values: tuple[Scalar, ...]

    def _implies(self, other: Measure) -> bool:
        return isinstance(other, Nulls) or (isinstance(other, Missing) and list_within(other.values, self.values))

    @property
    def good_value(self) -> str:
        return f"filled in, and not {quoted_list(self.values, 'or')}"

    def label(self, strict: bool, limit: str) -> tuple[str, str]:
        return ("never missing", "") if strict else ("missing", f" {limit}")

    def breach(self, one: bool) -> str:
        return f"{'is' if one else 'are'} null or missing"

    def as_metric(self, table: Table) -> dict[str, Any]:
        return {"metric": "missingValues", "arguments": {"missingValues": [None, *self.values]}}

    @classmethod
    def forms(cls) -> dict[str, Form]:
        def build(column: Column, text: str) -> Measure:
            return cls(column.field, typed_values(text, column))

        return {"missing": Form("Never null or a stand-in", build, "Stand-ins", 'N/A, ""')}

    def as_form(self) -> tuple[str, str]:
        return "missing", as_typed(self.values)
