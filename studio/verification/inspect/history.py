"""What a table's rules measured on each of the last days, rebuilt from today's rows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import NamedTuple

from studio.contract import Contract, Rule, wording
from studio.contract import measures as m
from studio.contract.durations import SECONDS
from studio.contract.read.resolved_rules import resolved_contract, resolved_rule
from studio.errors import StudioError
from studio.sources import Job, Session, Source, TableInfo
from studio.verification.catalog.tables import find_scopes
from studio.verification.inspect.history_sql import DAYS, Series, days_of, measure_days
from studio.verification.measurement import Measurement, MeasurementKey
from studio.verification.options import Options
from studio.verification.sql.predicates import counted_in

CAVEAT = "History is rebuilt from today's rows, so it misses rows that were since changed or deleted."
_DATED = ("date", "timestamp")
_ARRIVAL = re.compile(r"creat|insert|load|ingest|event|occur|receiv|record|order|placed|^(ts|time|timestamp|day|date)$")
_OTHER_MOMENT = re.compile(r"updat|modif|delet|expir|birth|due|until|valid_?to|(^|_)end|ship|clos|cancel")


class FailedDays(NamedTuple):
    failed: int
    judged: int  # days with no rows are not

    def __str__(self) -> str:
        return f"{self.failed}/{self.judged}"


@dataclass(frozen=True)
class History:
    """The whole days up to yesterday, by the database's clock and in the time column's zone."""

    table: str
    column: str | None = None  # None when the table has no time column
    choices: tuple[str, ...] = ()  # its date and timestamp columns, the likeliest first
    timezone: str = "UTC"
    days: tuple[date, ...] = ()
    # By day: rows for RowCount, bad rows for a count, and the highest age in seconds for freshness.
    series: Mapping[m.Measure, Series] = field(default_factory=dict)
    errors: Mapping[m.Measure, str] = field(default_factory=dict)

    def values(self, rule: Rule) -> Series | None:
        """Each day's value in the rule's unit, or None when the rule has no history. Sends no query."""
        measured = self.series.get(_by_day(rule))
        if measured is None or all(value is None for value in measured):
            return None
        if isinstance(rule.measure, m.Freshness):
            return tuple(None if age is None else age / SECONDS[rule.unit] for age in measured)
        if counted_in(rule) == "percent":
            rows = self.series[m.RowCount()]
            return tuple(100 * (bad or 0) / total if total else None for bad, total in zip(measured, rows, strict=True))
        return measured

    def failed_days(self, rule: Rule) -> FailedDays | None:
        values = self.values(rule) if holds_by_day(rule) else None
        if values is None:
            return None
        verdicts = [rule.threshold.holds(value) for value in values if value is not None]
        return FailedDays(verdicts.count(False), len(verdicts))

    def summary(self, rule: Rule) -> str:
        """How often the rule failed, or why that is not known."""
        if self.column is None:
            return f"{self.table} has no date or timestamp column, so it has no history."
        if error := self.errors.get(_by_day(rule)):
            return f"No history: {error}"
        if _by_day(rule) not in self.series:
            return "This rule has no value for a single day."
        if self.values(rule) is None:
            return f"No row's `{self.column}` is in the last {DAYS} days."
        if (counted := self.failed_days(rule)) is None:
            return "The limit is for the whole table, so no day is held against it."
        span = (
            f"the last {DAYS} days" if counted.judged == DAYS else f"{wording.count(counted.judged, 'day')} with rows"
        )
        return f"Over the limit on {counted.failed or 'none'} of {span}."

    def joined(self, more: "History") -> "History":
        """With the measures of a later run, unless that one is of other days."""
        if (self.column, self.days) != (more.column, more.days):
            return more
        return replace(more, series={**self.series, **more.series}, errors={**self.errors, **more.errors})


def holds_by_day(rule: Rule) -> bool:
    """A limit of 100 bad rows in the table says nothing of one day. A percentage, zero and an age do."""
    unit = counted_in(rule)
    return isinstance(rule.measure, m.Freshness) or unit == "percent" or (unit is not None and rule.tolerates_nothing)


def _by_day(rule: Rule) -> m.Measure:
    """SQL for an age reads today's clock, so a past day's age is that of the rule that it spells."""
    return rule.measure if isinstance(rule.measure, m.Age) else rule.measured


def history(
    contract: Contract,
    rules: Sequence[Rule],
    source: Source,
    options: Options,
    job: Job | None = None,
    column: str | None = None,
    known: Mapping[MeasurementKey, Measurement] | None = None,
) -> History:
    """For rules of one table. `column` is guessed when it is None."""
    with options.session(contract, source, job) as session:
        return session.consistently(lambda: read_history(session, contract, rules, options, column, known))


def read_history(
    session: Session,
    contract: Contract,
    rules: Sequence[Rule],
    options: Options,
    column: str | None = None,
    known: Mapping[MeasurementKey, Measurement] | None = None,
) -> History:
    """`known` holds fresh measurements of the whole table: where that has no bad row, no day needs counting."""
    name, contract = rules[0].table, resolved_contract(contract, options.variables)
    written, rules = rules, [resolved_rule(rule, options.variables) for rule in rules]
    if (scope := find_scopes(session, contract, rules, options).get(name)) is None:
        raise StudioError(f"The database has no table `{name}`.")
    choices = time_columns(contract, name, scope.table)
    if column is not None and column not in choices:
        raise StudioError(
            f"`{column}` is not a date or timestamp column of {name}. It has: {', '.join(choices) or 'none'}."
        )
    if not choices:
        return History(name)
    column = column or choices[0]
    table = contract.table(name)
    stated = table.column(column) if table else None
    timezone = stated.timezone if stated else "UTC"
    session.job.progress(f"Rebuilding the history of {name}")
    days = days_of(session, timezone)
    wanted = {_by_day(rule): None for rule in rules if counted_in(rule) or isinstance(rule.measure, m.Freshness)}
    clean = {each for each in wanted if (seen := (known or {}).get(MeasurementKey(name, each))) and seen.bad_rows == 0}
    series, errors = measure_days(
        session, scope, column, timezone, days, [each for each in wanted if each not in clean]
    )
    if rows := series.get(m.RowCount()):
        series |= dict.fromkeys(clean, tuple(None if total is None else 0 for total in rows))
    else:
        errors |= dict.fromkeys(clean, errors[m.RowCount()])
    for rule, resolved in zip(written, rules, strict=True):
        if (key := _by_day(resolved)) in series and not isinstance(rule.measure, m.UnresolvedAge):
            series[_by_day(rule)] = series[key]
        elif key in errors:
            errors[_by_day(rule)] = errors[key]
    return History(name, column, choices, timezone, days, series, errors)


def time_columns(contract: Contract, name: str, actual: TableInfo) -> tuple[str, ...]:
    """The likeliest to say when a row arrived comes first."""
    table = contract.table(name)
    fresh = {
        r.measure.field.column.casefold()
        for r in contract.rules
        if r.table == name and isinstance(r.measure, m.Freshness)
    }
    partitions = {c.physical_name.casefold() for c in (table.columns if table else ()) if c.settings.get("partitioned")}

    def unlikeliness(column: str, nullable: bool) -> tuple[bool, ...]:
        other = _OTHER_MOMENT.search(column) is not None
        return other, column not in fresh, column not in partitions, not _ARRIVAL.search(column), nullable

    stated = {c.physical_name.casefold() for c in (table.columns if table else ()) if c.logical_type in _DATED}
    dated = [
        column
        for column in actual.columns
        if column.readable
        and (column.type.logical in _DATED or (column.type.is_text and column.name.casefold() in stated))
    ]
    return tuple(column.name for column in sorted(dated, key=lambda c: unlikeliness(c.name.casefold(), c.nullable)))
