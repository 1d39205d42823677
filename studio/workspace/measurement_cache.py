"""A cache of measurements, so that a changed threshold is judged without a query."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from studio.contract import Contract, Rule
from studio.contract import measures as m
from studio.verification import Measurement, MeasurementKey, Result, judge
from studio.verification.history.record import History
from studio.verification.results import Rows
from studio.workspace.changes import Announce, ChangeKind


class RowsRequest(NamedTuple):
    """Which of a rule's failing rows to show."""

    rule: Rule
    values: bool = False  # the commonest offending values, in place of rows
    page: int = 0
    reveal: bool = False


class MeasurementCache:
    """For one source, schema and filter."""

    def __init__(self, announce: Announce) -> None:
        self._announce = announce
        self._failing_rows: tuple[RowsRequest, Rows] | None = None
        self.measurements: dict[MeasurementKey, Measurement] = {}
        self.histories: dict[str, History] = {}  # by table
        self.changes = 0
        self._changed_at: dict[str, int] = {}
        self._verified: set[Hashable] = set()

    def update(self, measured: Mapping[MeasurementKey, Measurement]) -> None:
        self.measurements.update(measured)
        self._verified.update(_stale_key(*key) for key in measured)
        self.changes += 1
        self._changed_at |= dict.fromkeys((key.table for key in measured), self.changes)
        self._announce(ChangeKind.MEASUREMENTS)

    def add_history(self, found: History) -> None:
        earlier = self.histories.get(found.table)
        self.histories[found.table] = earlier.joined(found) if earlier else found
        self._announce(ChangeKind.DETAILS)

    def time_column(self, table: str) -> str | None:
        """The one that its history was last read by."""
        return self.histories[table].column if table in self.histories else None

    def set_failing_rows(self, request: RowsRequest, rows: Rows) -> None:
        self._failing_rows = request, rows
        self._announce(ChangeKind.DETAILS)

    def failing_rows(self, rule: Rule) -> tuple[RowsRequest, Rows] | None:
        """The rows that were last read, if they are of this rule's measure."""
        last = self._failing_rows
        return last if last and MeasurementKey.of(last[0].rule) == MeasurementKey.of(rule) else None

    def last_change(self, contract: Contract) -> int:
        """Returns a counter that grows when one of the contract's tables is measured; 0 until then."""
        return max(self._changed_at.get(name, 0) for name in ("", *(table.physical_name for table in contract.tables)))

    def get(self, rule: Rule) -> Measurement | None:
        return self.measurements.get(MeasurementKey.of(rule))

    def result(self, contract: Contract, rule: Rule) -> Result | None:
        seen = self.get(rule)
        return judge(contract, rule, seen) if seen else None

    def is_stale(self, rule: Rule) -> bool:
        """An earlier form of the rule was measured, and this one was not."""
        return (
            MeasurementKey.of(rule) not in self.measurements and _stale_key(rule.table, rule.measure) in self._verified
        )


def _stale_key(table: str, measure: m.Measure) -> Hashable:
    """A key that survives an edit of the rule's bound, list, pattern or query."""
    return table, measure.reads, measure.kind, measure.topic
