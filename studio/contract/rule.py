"""The one shape that every ODCS spelling of a rule reads into."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

from studio.contract.measures import Field, Measure, Query
from studio.document import KeyPath
from studio.document.numbers import exact

OPERATOR_SIGNS = {
    "mustBe": "=",
    "mustNotBe": "≠",
    "mustBeGreaterThan": ">",
    "mustBeGreaterOrEqualTo": "≥",
    "mustBeLessThan": "<",
    "mustBeLessOrEqualTo": "≤",
    "mustBeBetween": "between",
    "mustNotBeBetween": "not between",
}
WARNING_SEVERITIES = frozenset({"warn", "warning", "info", "low", "minor", "trivial"})


@dataclass(frozen=True)
class Threshold:
    """An ODCS operator and its limit. The two range operators also have `upper`, and include both ends."""

    operator: str
    limit: float
    upper: float | None = None

    def holds(self, value: float) -> bool:
        if value != value:
            return self.operator.startswith("mustNot")
        seen, limit = exact(value), exact(self.limit)
        if self.upper is not None:
            return (limit <= seen <= exact(self.upper)) == (self.operator == "mustBeBetween")
        return {
            "mustBe": seen == limit,
            "mustNotBe": seen != limit,
            "mustBeGreaterThan": seen > limit,
            "mustBeGreaterOrEqualTo": seen >= limit,
            "mustBeLessThan": seen < limit,
            "mustBeLessOrEqualTo": seen <= limit,
        }[self.operator]

    @property
    def ends(self) -> tuple[float, ...]:
        return (self.limit,) if self.upper is None else (self.limit, self.upper)

    @property
    def written(self) -> Any:
        """The operator's value in YAML."""
        return _plain(self.limit) if self.upper is None else [_plain(self.limit), _plain(self.upper)]


ZERO = Threshold("mustBe", 0)


class Spelling(StrEnum):
    """Where and how a rule stands in the text. All but QUALITY are native: no severity and no tolerance."""

    QUALITY = "quality"
    REQUIRED = "required"
    UNIQUE = "unique"
    PRIMARY_KEY = "primaryKey"
    OPTION = "option"
    ENUM = "enum"
    RELATIONSHIP = "relationship"
    SLA = "sla"
    DECLARATION = "declaration"


@dataclass(frozen=True)
class Rule:
    """Rules are equal when they mean the same, wherever and however they are written."""

    table: str  # physical name; empty for a rule on the whole contract
    measure: Measure
    threshold: Threshold = ZERO
    unit: str = "rows"  # or "percent", a unit of time, or whatever a SQL rule says
    severity: str | None = field(default=None, compare=False)
    id: str | None = field(default=None, compare=False)
    description: str | None = field(default=None, compare=False)
    stated_dimension: str | None = field(default=None, compare=False)
    schedule: str | None = field(default=None, compare=False)
    # The column that it is written under, when its measure names none.
    under: Field | None = field(default=None, compare=False)
    # None and () for a rule that is not in any text yet.
    spelling: Spelling | None = field(default=None, compare=False)
    path: KeyPath = field(default=(), compare=False)
    # The SQL that it is written as, when that spells a built-in measure.
    query: Query | None = field(default=None, compare=False)

    def __hash__(self) -> int:
        return self._hash

    def __getstate__(self) -> dict[str, Any]:
        # Another process hashes text differently.
        return {name: value for name, value in vars(self).items() if name != "_hash"}

    @cached_property
    def _hash(self) -> int:
        # Sets of all of a contract's rules are built on every key.
        return hash((self.table, self.measure, self.threshold, self.unit))

    @property
    def measured(self) -> Measure:
        """What runs. `measure` gives the rule's form and words."""
        return self.query if self.query and self.query.spells == self.measure else self.measure

    @property
    def subject(self) -> tuple[Field, ...]:
        return self.measure.reads or ((self.under,) if self.under else ())

    @property
    def column(self) -> str | None:
        return ", ".join(map(str, self.subject)) or None

    @property
    def dimension(self) -> str | None:
        return self.stated_dimension or self.measure.dimension

    @property
    def only_warns(self) -> bool:
        return (self.severity or "").lower() in WARNING_SEVERITIES

    @property
    def tolerates_nothing(self) -> bool:
        """For a count of bad rows: whether a single one breaks the threshold."""
        operator, limit = self.threshold.operator, self.threshold.limit
        if self.unit == "percent":
            return operator in ("mustBe", "mustBeLessOrEqualTo") and limit == 0
        if operator in ("mustBe", "mustBeLessThan", "mustBeLessOrEqualTo", "mustBeBetween"):
            return self.threshold.holds(0) and not self.threshold.holds(1)
        return False


def _plain(number: float) -> float:
    return int(number) if isinstance(number, float) and number.is_integer() and abs(number) < 1e15 else number
