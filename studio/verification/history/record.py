"""A table's measurements on each past day. Like any measurement, they are judged without a query."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from itertools import groupby
from typing import NamedTuple

from studio.contract import Contract, Rule, wording
from studio.contract import measures as m
from studio.errors import StudioError
from studio.verification.measurement import Measurement
from studio.verification.results import Outcome, Result
from studio.verification.verdicts import judge

CAVEAT = "History is rebuilt from today's rows, so it misses rows that were since changed or deleted."
DAYS = 90
MOST_DAYS = 1000
Series = tuple[float | None, ...]
_MOST_NAMED = 6


class BadPeriod(StudioError):
    pass


class Period(NamedTuple):
    """The last `days` up to yesterday, unless it names its `first` or its `last` day."""

    days: int = DAYS
    first: date | None = None
    last: date | None = None

    def dates(self, today: date) -> tuple[date, ...]:
        last = self.last or today - timedelta(days=1)
        count = (last - self.first).days + 1 if self.first else self.days
        if last >= today:
            raise BadPeriod(f"History ends yesterday, and {last} has not ended by the database's clock.")
        if count < 1:
            raise BadPeriod(f"History needs at least one day, and cannot start after {last}.")
        if count > MOST_DAYS or last.toordinal() - count + 1 < date(1900, 1, 1).toordinal():
            raise BadPeriod(f"History covers at most {MOST_DAYS:,} days at a time, from 1900 on.")
        return tuple(last - timedelta(days=back) for back in reversed(range(count)))


class FailedDays(NamedTuple):
    days: tuple[date, ...]
    judged: int  # a day with nothing to judge is not

    @property
    def failed(self) -> int:
        return len(self.days)

    def __str__(self) -> str:
        return f"{self.failed}/{self.judged}"


@dataclass(frozen=True)
class History:
    contract: Contract = field(repr=False)
    table: str
    column: str | None = None  # gives each row the day on which it came; None when the table has no time column
    choices: tuple[str, ...] = ()  # its date and timestamp columns, the likeliest first
    timezone: str = "UTC"
    days: tuple[date, ...] = ()
    measured: Mapping[m.Measure, tuple[Measurement, ...]] = field(default_factory=dict, repr=False)
    errors: Mapping[m.Measure, str] = field(default_factory=dict)
    to_replay: frozenset[m.Measure] = frozenset()  # each would take a query for each day
    _judged: dict[tuple[Rule, bool], list[Result]] = field(default_factory=dict, init=False, repr=False, compare=False)

    def results(self, rule: Rule) -> list[Result]:
        """One for each day, or none if the rule has no history."""
        if (key := (replace(rule, measure=rule.measured), rule.only_warns)) not in self._judged:
            self._judged[key] = [judge(self.contract, rule, seen) for seen in self.measured.get(rule.measured, ())]
        return self._judged[key]

    def verdicts(self, rule: Rule) -> list[bool | None]:
        """Whether the rule held each day. None before the table's first row, and where nothing was in scope."""

        def held(result: Result) -> bool | None:
            seen = result.measurement
            if not seen.rows or result.outcome in (Outcome.ERROR, Outcome.SKIPPED):
                return None
            if seen.in_scope == 0:
                return False if result.is_broken else None
            return not (result.is_broken or (isinstance(rule.measure, m.Due) and seen.warning))

        return list(map(held, self.results(rule)))

    def values(self, rule: Rule) -> Series | None:
        """Of the days that are judged, in the rule's unit. None when no day is."""
        pairs = list(zip(self.results(rule), self.verdicts(rule), strict=True))
        values = tuple(None if held is None else result.value for result, held in pairs)
        return values if any(value is not None for value in values) else None

    def failed_days(self, rule: Rule) -> FailedDays | None:
        verdicts = self.verdicts(rule)
        failed = tuple(day for day, held in zip(self.days, verdicts, strict=False) if held is False)
        return FailedDays(failed, judged) if (judged := len(verdicts) - verdicts.count(None)) else None

    def knows(self, rule: Rule) -> bool:
        """Whether the rule's days were read, or cannot be."""
        has_days = rule.measure.has_threshold or isinstance(rule.measure, m.Due)
        return self.column is None or not has_days or rule.measured in self.measured or rule.measured in self.errors

    def why_none(self, rule: Rule) -> str | None:
        """Why the rule has no days."""
        if error := self.errors.get(rule.measured):
            return f"No history: {error}"
        if self.column is None:
            return f"{self.table} has no date or timestamp column, so it has no history."
        if rule.measured in self.to_replay:
            return "Its history takes a query for each day, so it is read only on request."
        return None if rule.measured in self.measured else "It reads no rows, so it has no history."

    def summary(self, rule: Rule) -> str:
        """On which days the rule failed, or why that is not known."""
        if reason := self.why_none(rule):
            return reason
        first, has_years = self.first_day, len(self.days) > 365
        results = {day: each for day, each in zip(self.days, self.results(rule), strict=True) if day >= first}
        errors = {day: each.message for day, each in results.items() if each.outcome is Outcome.ERROR}
        if (counted := self.failed_days(rule)) is None:
            nothing = f"It had no rows to judge on any of these {wording.count(len(self.days), 'day')}."
            return next(iter(errors.values()), nothing.replace("any of these 1 day", "that day"))
        span = wording.count(counted.judged, "day")
        said = f"Held on all {span}.".replace("all 1 day", "its one day")
        if counted.days:
            said = f"Failed on {counted.failed} of {span}: {name_days(counted.days, has_years)}."
        if empty := [day for day, each in results.items() if each.measurement.in_scope == 0 and not each.is_broken]:
            said += f" No rows in scope on {name_days(empty, has_years)}."
        if errors:
            said += f" Not measured on {name_days(list(errors), has_years)}: {next(iter(errors.values()))}"
        return said

    @property
    def first_day(self) -> date:
        """The first of its days on which the table had rows."""
        counts = zip(self.days, self.measured.get(m.RowCount(), ()), strict=False)
        return next((day for day, seen in counts if seen.rows), date.max)

    def joined(self, more: "History") -> "History":
        """With the measures of a later run, unless that one is of other days."""
        if (self.column, self.days, self.timezone) != (more.column, more.days, more.timezone):
            return more
        measured = {**self.measured, **more.measured}
        errors = {key: error for key, error in self.errors.items() if key not in more.measured} | {**more.errors}
        waiting = (self.to_replay | more.to_replay) - measured.keys()
        return replace(more, measured=measured, errors=errors, to_replay=frozenset(waiting))


def name_day(day: date, with_year: bool = False) -> str:
    return f"{day.day} {day:%b}" + f" {day.year}" * with_year


def name_days(days: Sequence[date], with_year: bool = False) -> str:
    """Such as `3 Nov, 28 Dec to 2 Jan`. Of many spans, the latest."""
    runs = [[day for _, day in run] for _, run in groupby(enumerate(days), lambda pair: pair[1].toordinal() - pair[0])]
    spans = [" to ".join(name_day(day, with_year) for day in sorted({run[0], run[-1]})) for run in runs[-_MOST_NAMED:]]
    earlier = sum(map(len, runs[:-_MOST_NAMED]))
    return ", ".join(spans) + (f" and {earlier:,} before" if earlier else "")
