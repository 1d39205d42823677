"""A whole verification: measure, judge, report."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import is_

from studio.contract import Contract, Rule, Spelling
from studio.contract import measures as m
from studio.contract.scopes.figures import Kind
from studio.contract.scopes.scoped_rules import shape_of
from studio.contract.sql_words import first_match, own_words
from studio.errors import StudioError
from studio.sources import Job, Session, Source
from studio.sources.shared_session import SharedSession
from studio.verification.measurement import Measurement, MeasurementKey, gathered
from studio.verification.options import Options
from studio.verification.results import Outcome, Result
from studio.verification.verdicts import judge, table_results

_COUNTS = [
    f"{start}SELECT COUNT({what}){alias} FROM @{{rows:any}}"
    for start in ("", "WITH @{tables:any} ")
    for what in ("*", "1")
    for alias in ("", " @{alias:name}")
]


def with_structure(contract: Contract, rules: Sequence[Rule]) -> list[Rule]:
    """The rules, after the checks that their tables and columns are there, so that no absence goes unreported."""
    tables = {rule.table for rule in rules}
    everything = len(rules) == len(contract.rules) and all(map(is_, rules, contract.rules))
    shapes = [
        Rule(
            table.physical_name,
            m.TableShape(tuple(column.physical_name for column in table.columns)),
            spelling=Spelling.DECLARATION,
            path=table.path,
        )
        for table in contract.tables
        if table.physical_name in tables or everything
    ]
    if everything:
        return [*shapes, *rules]
    columns = {(rule.table, field.column) for rule in rules for field in rule.subject}
    whole = {id(rule) for rule in rules}
    types = [
        rule
        for rule in contract.rules
        if isinstance(rule.measure, m.ColumnType)
        and id(rule) not in whole
        and not rule.measure.field.steps
        and (rule.table, rule.measure.field.column) in columns
    ]
    return [*shapes, *types, *rules]


def measure(
    contract: Contract, rules: Sequence[Rule], source: Source, options: Options, job: Job | None = None
) -> dict[MeasurementKey, Measurement]:
    """Always afresh."""
    with SharedSession(job, options.timeout) as shared:
        return gathered(measure_in(shared, contract, rules, source, options))


def measure_in(
    shared: SharedSession, contract: Contract, rules: Sequence[Rule], source: Source, options: Options
) -> Iterator[Mapping[MeasurementKey, Measurement]]:
    from studio.verification.execute.measurer import measure_rules

    session = shared.on(source, options.schema_for(contract, source), options.timezone)
    yield from session.consistent_steps(
        lambda: measure_rules(session, contract, with_structure(contract, rules), options)
    )


def judge_all(
    contract: Contract,
    rules: Sequence[Rule],
    measured: Mapping[MeasurementKey, Measurement],
    earlier: Iterable[Result] = (),
) -> list[Result]:
    """A result for each rule that was measured. The checks that `with_structure` adds show only what is wrong.

    `earlier` holds results on the same measurements, which stand for the rules that an edit left alone.
    """
    asked, known = set(map(id, rules)), {id(result.rule): result for result in earlier}
    results, unshown = [], list[Result]()
    for rule in with_structure(contract, rules):
        if old := known.get(id(rule)):
            results.append(
                Result(contract, rule, old.measurement, old.outcome, old.value, old.explain, None, old.is_broken)
            )
        elif seen := measured.get(MeasurementKey.of(rule)):
            result = judge(contract, rule, seen)
            (results if id(rule) in asked or result.outcome is not Outcome.PASS else unshown).append(result)
    return [*table_results(contract, results + [each for each in unshown if each.measurement.table_warning]), *results]


def verify_in(
    shared: SharedSession, contract: Contract, rules: Sequence[Rule], source: Source, options: Options, samples: int = 0
) -> list[Result]:
    """With up to `samples` failing rows for each rule, from the same state as its count."""
    from studio.verification.execute.measurer import measure_rules

    session = shared.on(source, options.schema_for(contract, source), options.timezone)

    def verified() -> list[Result]:
        measured = gathered(measure_rules(session, contract, with_structure(contract, rules), options))
        results = judge_all(contract, rules, measured)
        return [_with_samples(each, session, options, samples) for each in results] if samples else results

    return session.consistently(verified)


def _with_samples(result: Result, session: Session, options: Options, samples: int) -> Result:
    from studio.verification.inspect.failing_rows import FailingRows

    if result.outcome not in (Outcome.FAIL, Outcome.WARN) or not _has_failing_rows(result):
        return result
    try:
        return replace(result, samples=FailingRows(session, result.contract, result.rule, options).page(samples))
    except StudioError as failure:
        session.job.check()
        note = " ".join(filter(None, [result.measurement.note, f"Its rows could not be read: {failure}"]))
        return replace(result, measurement=replace(result.measurement, note=note))


def _has_failing_rows(result: Result) -> bool:
    rule, seen = result.rule, result.measurement
    if not isinstance(rule.measure, m.Query) or seen.bad_rows is not None:
        return bool(seen.bad_rows)
    if shape := shape_of(rule):
        return bool(result.groups) and shape.figure.kind in (Kind.BAD_ROWS, Kind.REPEATS)
    words = own_words(rule.measure.sql, rule.measure.dialect, rule.table, None)
    return (
        bool(seen.value) and rule.threshold.holds(0) and first_match(_COUNTS, words, rule.measure.dialect) is not None
    )
