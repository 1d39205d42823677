"""The one shape that every ODCS spelling of a rule reads into."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

from studio.contract.measures import Field, Measure, Query
from studio.contract.threshold import ZERO, Threshold
from studio.document import KeyPath

WARNING_SEVERITIES = frozenset({"warn", "warning", "info", "low", "minor", "trivial"})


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
    def topic(self) -> Hashable:
        """What stays the same when its list, bound or threshold changes. None for SQL, which has no such thing."""
        return self.measure.topic and (self.table, frozenset(self.subject), self.measure.topic)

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
        return self.threshold.tolerates_nothing(self.unit)
