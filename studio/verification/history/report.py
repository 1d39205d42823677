"""The histories of many rules, as `studio history` gives them."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

from studio.contract import Rule, labels, wording
from studio.contract import measures as m
from studio.contract.scopes.scoped_rules import unscoped
from studio.verification.history.record import CAVEAT, History
from studio.verification.results import Outcome, Result, json_number
from studio.verification.verdicts import shown_value


class Day(NamedTuple):
    day: date
    value: float | None
    outcome: Outcome


@dataclass(frozen=True)
class RuleHistory:
    rule: Rule
    of_table: History = field(repr=False)

    @property
    def days(self) -> list[Day]:
        """The oldest first. Empty if it has none, and then `summary` says why."""
        pairs = zip(self.of_table.days, self.of_table.results(self.rule), strict=False)
        return [Day(day, result.value, result.outcome) for day, result in pairs]

    @property
    def summary(self) -> str:
        return self.of_table.summary(self.rule)

    @property
    def title(self) -> str:
        return f"{labels.subject(self.rule)}  {labels.describe(self.rule)}"

    @property
    def outcome(self) -> Outcome:
        """The worst of the days on which its table had rows."""
        if self.rule.measured in self.of_table.errors:
            return Outcome.ERROR
        first = self.of_table.first_day
        with_rows = {day.outcome for day in self.days if day.day >= first}
        worst_first = (Outcome.FAIL, Outcome.ERROR, Outcome.WARN, Outcome.PASS)
        return next((each for each in worst_first if each in with_rows), Outcome.SKIPPED)

    def shown(self, value: float) -> str:
        """In the unit of its figure, which SQL need not state."""
        return shown_value(unscoped(self.rule), value)

    def to_json(self) -> dict[str, Any]:
        rule, history = self.rule, self.of_table
        return {
            "contract": history.contract.id or history.contract.name,
            "table": rule.table,
            "column": rule.column,
            "id": Result.id_of(rule),
            "line": history.contract.line(rule),
            "rule": labels.describe(rule),
            "unit": rule.unit or None,
            "time_column": history.column,
            "timezone": history.timezone,
            "summary": self.summary,
            "days": [
                {"day": day.isoformat(), "value": json_number(value), "outcome": outcome.value}
                for day, value, outcome in self.days
            ],
        }


@dataclass(frozen=True, repr=False)
class HistoryReport:
    rules: tuple[RuleHistory, ...]

    def __repr__(self) -> str:
        return f"<HistoryReport {self.summary}>"

    def with_outcome(self, outcome: Outcome) -> list[RuleHistory]:
        return [each for each in self.rules if each.outcome is outcome]

    @property
    def summary(self) -> str:
        words = {
            Outcome.FAIL: "failed on some day",
            Outcome.ERROR: "could not be read",
            Outcome.WARN: "warned",
            Outcome.PASS: "held every day",
            Outcome.SKIPPED: "with no history",
        }
        counts = ((len(self.with_outcome(outcome)), said) for outcome, said in words.items())
        return f"{wording.count(len(self.rules), 'rule')}: {', '.join(f'{n:,} {said}' for n, said in counts if n)}."

    @property
    def facts(self) -> list[str]:
        spans = (_span(each.of_table) for each in self.rules if each.of_table.days)
        waiting = any(each.rule.measured in each.of_table.to_replay for each in self.rules)
        return [*dict.fromkeys(spans), CAVEAT, *(["--replay runs the other SQL rules once for each day."] * waiting)]

    def exit_status(self, check: bool = False) -> int:
        """A day that failed is no failure of the command, unless it is to `check`."""
        if self.with_outcome(Outcome.ERROR) or (check and len(self.with_outcome(Outcome.SKIPPED)) == len(self.rules)):
            return 2
        return int(check and bool(self.with_outcome(Outcome.FAIL)))

    def to_json(self) -> dict[str, Any]:
        return {"rules": [each.to_json() for each in self.rules]}


def _span(history: History) -> str:
    said = f"{history.table}: {history.days[0]} to {history.days[-1]} ({history.timezone}), by {history.column}."
    counts = [seen.rows for seen in history.measured.get(m.RowCount(), ())]
    # Otherwise a table that is no longer loaded would seem to have held day after day.
    return said + " It gained no row from the first of these days to the last." * (len(set(counts)) == 1 < len(counts))
