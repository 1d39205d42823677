"""The limit that a measured value is held against."""

from dataclasses import dataclass
from typing import Any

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
SQL_SIGNS = OPERATOR_SIGNS | {"mustNotBe": "!=", "mustBeGreaterOrEqualTo": ">=", "mustBeLessOrEqualTo": "<="}
OPERATORS = {sign: operator for operator, sign in SQL_SIGNS.items()} | {"==": "mustBe", "<>": "mustNotBe"}
_OPPOSITES = {"=": "!=", ">": "<=", ">=": "<", "between": "not between"}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}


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
    def negated(self) -> "Threshold":
        """The threshold that holds exactly where this one does not."""
        return Threshold(OPERATORS[_OPPOSITES[SQL_SIGNS[self.operator]]], self.limit, self.upper)

    def tolerates_nothing(self, unit: str) -> bool:
        """For a count or a percentage of bad rows: whether a single one breaks it."""
        if unit == "percent":
            return self.operator in ("mustBe", "mustBeLessOrEqualTo") and self.limit == 0
        if self.operator in ("mustBe", "mustBeLessThan", "mustBeLessOrEqualTo", "mustBeBetween"):
            return self.holds(0) and not self.holds(1)
        return False

    @property
    def ends(self) -> tuple[float, ...]:
        return (self.limit,) if self.upper is None else (self.limit, self.upper)

    @property
    def written(self) -> Any:
        """The operator's value in YAML."""
        return _plain(self.limit) if self.upper is None else [_plain(self.limit), _plain(self.upper)]


ZERO = Threshold("mustBe", 0)


def _plain(number: float) -> float:
    return int(number) if isinstance(number, float) and number.is_integer() and abs(number) < 1e15 else number
