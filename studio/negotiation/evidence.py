"""Measurements and daily history for the terms. Once gathered, they judge any threshold without a query."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from studio.contract import ZERO, Contract, Rule, Threshold
from studio.contract import measures as m
from studio.contract.durations import SECONDS
from studio.contract.scopes.scoped_rules import unscoped
from studio.contract.write.threshold_edits import round_down, round_up
from studio.diff.rule_pairs import group_by
from studio.diff.strictness import covers
from studio.errors import Cancelled, StudioError
from studio.sources import Job, Session, Source, source_of_server
from studio.verification import Measurement, MeasurementKey, Options, Outcome, Result, judge
from studio.verification.execute.measurer import measure_rules
from studio.verification.history.rebuild import read_history
from studio.verification.history.record import FailedDays, History
from studio.verification.measurement import gathered
from studio.verification.sql.predicates import counted_in

USUAL_SHARE = 0.95  # of the days
_AT_MOST = "mustBeLessOrEqualTo"
_MINUTES = (1, 2, 5, 10, 15, 20, 30, 45)
_MOST_HOURS = 72


@dataclass(frozen=True)
class Evidence:
    contract: Contract
    measured: Mapping[MeasurementKey, Measurement] = field(default_factory=dict)
    histories: Mapping[str, History] = field(default_factory=dict)  # by table
    no_history: Mapping[str, str] = field(default_factory=dict)  # by table, the reason

    def joined(self, more: "Evidence") -> "Evidence":
        later = {name: self.histories.get(name, each).joined(each) for name, each in more.histories.items()}
        reasons = {name: reason for name, reason in self.no_history.items() if name not in later}
        measured = {**self.measured, **more.measured}
        return Evidence(self.contract, measured, {**self.histories, **later}, {**reasons, **more.no_history})

    def result(self, rule: Rule | None) -> Result | None:
        seen = self.measured.get(MeasurementKey.of(rule)) if rule else None
        return judge(self.contract, rule, seen) if rule and seen else None

    def failed_days(self, rule: Rule | None) -> FailedDays | None:
        history = self.histories.get(rule.table) if rule else None
        return history.failed_days(rule) if rule and history else None

    def tightest(self, rule: Rule, standing: Rule | None = None) -> Rule | None:
        """The tightest round limit that held on every day and holds now, or the contract's rule if that is tighter."""
        rule, days = self._days(rule)
        if (result := self.result(rule)) is None or result.measurement.error:
            return None
        now = [] if result.value is None or result.measurement.in_scope == 0 else [result.value]
        found = self._rounded(rule, now + days)
        if found and standing and self._always_held(standing) and covers(standing, found):
            return found if covers(found, standing) else standing
        return found

    def tightest_on_most_days(self, rule: Rule) -> Rule | None:
        rule, days = self._days(rule)
        spared, days = len(days) - math.ceil(USUAL_SHARE * len(days)), sorted(days)
        operator = rule.threshold.operator
        below = spared if operator.startswith("mustBeGreater") else spared // 2 if operator == "mustBeBetween" else 0
        return self._rounded(rule, days[below : len(days) - spared + below]) if spared else None

    def _always_held(self, rule: Rule) -> bool:
        today, days = self.result(rule), self.failed_days(rule)
        return today is not None and today.outcome is Outcome.PASS and not (days and days.failed)

    def _days(self, rule: Rule) -> tuple[Rule, list[float]]:
        """The rule in the unit in which a limit is sought, and the values of its days."""
        if rule.measure.counts_rows and rule.tolerates_nothing:
            rule = replace(rule, unit="percent")
        values = history.values(rule) if (history := self.histories.get(rule.table)) else None
        return rule, [value for value in values or () if value is not None]

    def _rounded(self, rule: Rule, values: list[float]) -> Rule | None:
        if not (values and rule.measure.has_threshold) or any(
            isinstance(v, bool) or not math.isfinite(v) for v in values
        ):
            return None
        plain, (low, high), operator = unscoped(rule), (min(values), max(values)), rule.threshold.operator
        if isinstance(plain.measure, m.Age) and plain is rule:
            return _round_age(rule, high * SECONDS[rule.unit])
        if operator.startswith("mustBeGreater"):
            return replace(rule, threshold=Threshold("mustBeGreaterOrEqualTo", round_down(low)))
        if operator == "mustBeBetween" and round_down(low) < round_up(high):
            return replace(rule, threshold=Threshold(operator, round_down(low), round_up(high)))
        if not (operator.startswith("mustBeLess") or rule.threshold == ZERO):
            return None
        if high == 0 and counted_in(plain):
            return replace(rule, threshold=ZERO, unit="rows" if rule.measure.counts_rows else rule.unit)
        whole = counted_in(plain) == "rows"
        return replace(rule, threshold=Threshold(_AT_MOST, math.floor(round_up(high)) if whole else round_up(high)))


def gather(
    contract: Contract,
    rules: Sequence[Rule],
    source: Source,
    options: Options,
    time_columns: Mapping[str, str],
    job: Job | None = None,
) -> Iterator[Evidence]:
    """Today's values first, then each table's history, all from one snapshot."""

    def steps(session: Session) -> Iterator[Evidence]:
        measured = gathered(measure_rules(session, contract, rules, options))
        yield Evidence(contract, measured)
        for table, wanted in group_by(rules, lambda rule: rule.table).items():
            try:
                history = read_history(
                    session, contract, wanted, options, time_columns.get(table), measured, replay=None
                )
            except Cancelled:
                raise
            except StudioError as error:
                yield Evidence(contract, no_history={table: str(error)})
            else:
                yield Evidence(contract, histories={table: history})

    with options.session(contract, source, job) as session:
        yield from session.consistent_steps(lambda: steps(session))


def local_source(contract: Contract, variables: Mapping[str, str]) -> Source | None:
    """The contract's server, if it is a file. A consumer's copy of a contract names someone else's hosts."""
    try:
        source = source_of_server(contract, None, variables)
    except StudioError:
        return None
    return source if source.host is None and not source.billed else None


def _round_age(rule: Rule, seconds: float) -> Rule:
    minutes = next((each for each in _MINUTES if each * SECONDS["min"] >= seconds), None)
    unit = "min" if minutes else "h" if seconds <= _MOST_HOURS * SECONDS["h"] else "d"
    limit = minutes or math.ceil(round(seconds / SECONDS[unit], 9))
    return replace(rule, threshold=Threshold(_AT_MOST, limit), unit=unit)
