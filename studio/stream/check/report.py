"""Builds the report on one batch, judging each rule as `verify` does."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from studio.contract import Contract, Rule, Spelling, Table
from studio.contract import measures as m
from studio.contract.wording import count
from studio.stream.check.measurer import BatchMeasurements
from studio.stream.check.plan import InScope
from studio.stream.check.verdicts import Breach
from studio.verification import Measurement, Mismatch, Outcome, Report, Result, judge
from studio.verification.execute.scoped_values import of_scope

_MOST_NAMED = 10


class _Readable(m.Measure):
    kind = "message"
    dimension = "conformity"
    counts_rows = True


def batch_report(
    contract: Contract,
    table: Table,
    rules: Sequence[Rule],
    found: BatchMeasurements,
    keys: Iterable[object],
    unreadable: Sequence[Breach],
) -> Report:
    results = [judge(contract, rule, _measurement(rule, found)) for rule in rules]
    names = tuple(column.physical_name for column in table.columns)
    if names and (extra := sorted(map(str, set(keys).difference(names)))):
        shape = Rule(table.physical_name, m.TableShape(names), spelling=Spelling.DECLARATION, path=table.path)
        listed = ", ".join(name[:60] for name in extra[:_MOST_NAMED]) + (", …" if extra[_MOST_NAMED:] else "")
        reason = f"The contract lacks {count(len(extra), 'field')} of the records: {listed}."
        seen = Measurement(len(extra), mismatches=tuple(Mismatch(name, "", "", reason) for name in extra))
        results.insert(0, judge(contract, shape, seen))
    messages = found.rows + len(unreadable)
    for cause, bad in Counter(breach.id for breach in unreadable).items():
        rule = Rule(table.physical_name, _Readable(), id=cause, path=table.path)
        first = next(breach.message for breach in unreadable if breach.id == cause)
        message = f"{bad:,} of {count(messages, 'message')} could not be read. {first}"
        results.insert(0, Result(contract, rule, Measurement(bad, messages), Outcome.FAIL, bad, partial(str, message)))
    return Report(tuple(results))


def _measurement(rule: Rule, found: BatchMeasurements) -> Measurement:
    measure, rows = rule.measured, found.rows
    if isinstance(measure, m.RowCount):
        return Measurement(rows, rows)
    if isinstance(measure, m.ColumnType):
        wrong = found.misfits.get(measure.field, {})
        reason = wrong and f"{len(wrong):,} of {count(rows, 'record')} did not fit. {wrong[min(wrong)]}"
        mismatches = (
            (Mismatch(str(measure.field), measure.logical or measure.physical or "", "", reason),) if reason else ()
        )
        return Measurement(len(wrong), rows, mismatches=mismatches, bad_rows=len(wrong))
    if measure in found.others:
        return found.others[measure]
    repeats = found.repeats.get(measure)
    bad = len(found.bad_rows[measure]) if repeats is None else sum(len(group) - 1 for group in repeats)
    if (taken := found.plan.scoped.get(measure)) and taken.scoped:
        return replace(of_scope(taken.scoped.shape, bad, len(found.bad_rows[InScope.of(measure)])), rows=rows)
    return Measurement(100 * bad / max(rows, 1) if measure in found.plan.in_percent else bad, rows, bad_rows=bad)
