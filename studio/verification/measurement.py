"""A measured value. It knows nothing of thresholds, so moving one needs no query."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from studio.contract import Rule
from studio.contract.measures import Measure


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


@dataclass(frozen=True)
class Measurement:
    value: float | None = None  # rows for counts, seconds for ages; None when there was nothing to measure
    rows: int | None = None  # in scope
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


def gathered(batches: Iterable[Mapping[MeasurementKey, Measurement]]) -> dict[MeasurementKey, Measurement]:
    return {key: seen for batch in batches for key, seen in batch.items()}
