"""A measured value. It knows nothing of thresholds, so moving one needs no query."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from studio.contract import Rule
from studio.contract.measures import Measure

MOST_GROUPS = 100


class MeasurementKey(NamedTuple):
    """Within one source and one set of options."""

    table: str
    measure: Measure

    @classmethod
    def of(cls, rule: Rule) -> "MeasurementKey":
        return cls(rule.table, rule.measured)


class Mismatch(NamedTuple):
    column: str
    contract_type: str
    database_type: str
    reason: str


class Group(NamedTuple):
    key: tuple[object, ...]  # unmasked
    value: float
    rows: int


class Groups(NamedTuple):
    """Of a rule that is judged for each group."""

    columns: tuple[str, ...]
    worst: tuple[Group, ...]  # up to MOST_GROUPS of them, the worst first
    total: int


@dataclass(frozen=True)
class Measurement:
    value: float | None = None  # rows for counts, seconds for ages; None when there was nothing to measure
    rows: int | None = None  # of the table, as far as the run's filter lets them through
    in_scope: int | None = None  # those of them that a scoped rule is about
    groups: Groups | None = field(default=None, repr=False)
    sql: str | None = None
    error: str | None = None
    skipped: str | None = None
    mismatches: tuple[Mismatch, ...] = ()
    bad_rows: int | None = None  # for all that counts rows, also where `value` is a percentage
    note: str | None = None  # a sentence for the end of the message
    warning: str | None = None  # as a note, and the rule warns where it would pass
    table_warning: str | None = None  # given once for the table, however many measurements carry it
    filtered: bool = False  # `rows` are those that meet the run's filter
    excluded: bool = False  # skipped because of an option, so reports give one line for all such rules
    resolved: Rule | None = None  # what to judge by, for a service level whose length is a variable
    taken_at: float = field(default_factory=time.time, compare=False)

    @property
    def rows_judged(self) -> int | None:
        return self.rows if self.in_scope is None else self.in_scope


def gathered(batches: Iterable[Mapping[MeasurementKey, Measurement]]) -> dict[MeasurementKey, Measurement]:
    return {key: seen for batch in batches for key, seen in batch.items()}
