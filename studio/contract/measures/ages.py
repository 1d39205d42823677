from typing import ClassVar

from studio.contract.measures.base import FieldMeasure, Measure, with_fields
from studio.contract.measures.forms import Form
from studio.contract.threshold import Threshold

# How many seconds the clock that wrote a value may be ahead of the one that reads it.
CLOCK_SKEW = 300


@with_fields
class ServiceLevel(FieldMeasure):
    """A promise about a time column, which stands in `slaProperties`."""

    dimension = "timeliness"
    timezone: str = "UTC"  # of the column's values that have none


class Age(ServiceLevel):
    """Seconds from a column's newest or oldest value to the database's clock."""

    form_order = 70
    edge: ClassVar[str]

    def _implies(self, other: Measure) -> bool:
        return type(other) is type(self)

    def label(self, strict: bool, limit: str) -> tuple[str, str]:
        return self.kind, f" {limit}"

    @classmethod
    def _form(cls, title: str, limit: int, unit: str) -> dict[str, Form]:
        form = Form(
            title,
            lambda column, _: cls(column.field, column.timezone),
            threshold=Threshold("mustBeLessOrEqualTo", limit),
            unit=unit,
            threshold_help=f"The age of the {cls.edge} value: `24h`, `2d`, `7y`",
        )
        return {cls.kind: form}


class Freshness(Age):
    kind = "freshness"
    edge = "newest"

    @classmethod
    def forms(cls) -> dict[str, Form]:
        return cls._form("Fresh", 24, "h")


class Retention(Age):
    kind = "retention"
    edge = "oldest"

    @classmethod
    def forms(cls) -> dict[str, Form]:
        return cls._form("Kept no longer than", 3, "y")
