"""Makes a change major if today's data fails its new or tightened rule."""

from collections.abc import Mapping
from dataclasses import replace

from studio.contract import labels
from studio.contract.measures import Unchecked
from studio.contract.measures.base import Bump
from studio.diff.change import Change, largest_first
from studio.diff.comparison import ContractDiff, Diff
from studio.sources import Job, Source, open_source
from studio.verification import Measurement, MeasurementKey, Options, Outcome, judge
from studio.verification.run import measure


def try_all_on_data(diff: Diff, db: object, schema: str | None, variables: Mapping[str, str], job: Job | None) -> Diff:
    neighbours = tuple(each.new for each in diff.contracts if each.new)
    source, options = open_source(db), Options(schema, variables=variables, neighbours=neighbours)
    return replace(diff, contracts=tuple(try_on_data(each, source, options, job) for each in diff.contracts))


def try_on_data(comparison: ContractDiff, source: Source, options: Options, job: Job | None = None) -> ContractDiff:
    """Measures only the rules that could raise the bump."""
    rules = [rule for change in comparison.changes if change.bump is not Bump.MAJOR for rule in change.demands]
    if not rules:
        return comparison
    return apply_measurements(comparison, measure(comparison.contract, rules, source, options, job))


def apply_measurements(comparison: ContractDiff, measured: Mapping[MeasurementKey, Measurement]) -> ContractDiff:
    """Judges by the given measurements, with no query. A rule that was not measured leaves its change as it is."""
    errors = []

    def judged(change: Change) -> Change:
        seen = ((rule, measured.get(MeasurementKey.of(rule))) for rule in change.demands)
        for result in (judge(comparison.contract, rule, measurement) for rule, measurement in seen if measurement):
            if result.outcome is Outcome.FAIL:
                message = f"{change.message}. Today's data fails it: {result.message}"
                return replace(change, bump=Bump.MAJOR, message=message)
            # A table or column that the change adds may not be built yet.
            if result.outcome is Outcome.ERROR or (change.new and result.outcome is Outcome.SKIPPED and _runs(change)):
                errors.append(f"{labels.subject(result.rule)} could not be tried on the data. {result.message}")
        return change

    changes = [change if change.bump is Bump.MAJOR else judged(change) for change in comparison.changes]
    return replace(comparison, changes=largest_first(changes), errors=tuple(errors))


def _runs(change: Change) -> bool:
    return not any(isinstance(rule.measure, Unchecked) for rule in change.demands)
