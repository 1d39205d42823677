"""`BatchChecker`: a contract compiled once, to check many batches of records."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from studio.contract import Contract, Rule, Spelling, Table, labels, read_contract
from studio.contract import measures as m
from studio.contract.read.resolved_rules import resolved_contract
from studio.contract.scopes.scoped_rules import scope_of, unscoped
from studio.contract.variables import AllowedVariables
from studio.document import Document
from studio.errors import StudioError
from studio.linter.run import lint_contract
from studio.sources import match_name
from studio.stream.check import frames
from studio.stream.check.json_messages import MessageParser, ParsedBatch
from studio.stream.check.measurer import BatchMeasurements, BatchMeasurer
from studio.stream.check.parts import PART_ROWS, BatchPart, spans
from studio.stream.check.report import batch_report
from studio.stream.check.verdicts import Batch, Breach, Rejected, without
from studio.verification import Measurement, Outcome, Report, Result, judge
from studio.verification.sql.predicates import counted_in

_MOST_LISTED = 10


class BatchChecker:
    """Judges records by the rules of one of a contract's tables, with the predicates that `verify` uses.

    Raises StudioError if the contract is invalid, or has a rule that should reject records and cannot run.
    """

    def __init__(
        self,
        contract: Document | Contract | str | os.PathLike[str],
        table: str | None = None,
        *,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self.contract = contract if isinstance(contract, Contract) else _read(contract)
        errors = [str(problem) for problem in lint_contract(self.contract) if problem.level == "error"]
        _refuse(f"{self.contract.name} is not a valid contract", errors)
        self.contract = resolved_contract(self.contract, AllowedVariables(variables))
        self.table = _choose_table(self.contract, table)
        self._rules = [rule for rule in self.contract.rules if rule.table in (self.table.physical_name, "")]
        self._measurer = BatchMeasurer(self.contract, self.table, self._rules, AllowedVariables(variables))
        self._parser = MessageParser(
            [column.physical_name for column in self.table.columns], self._measurer.needs_every_digit
        )
        self._rejecting = [(rule, self._breach(rule)) for rule in self._rules if _rejects(rule)]
        failed = (each for each in self.unchecked if each.outcome is Outcome.ERROR and not each.rule.only_warns)
        unable = [f"{each.id}: {each.message}" for each in failed if _may_count_rows(each.rule)]
        _refuse(f"{self.contract.name} has rules that cannot run on records", unable)

    @property
    def unchecked(self) -> list[Result]:
        """The rules that no batch will be judged by, with the reasons."""
        settled = self._measurer.plan.settled
        return [result for result in self.check([]).report.results if result.rule.measured in settled]

    @property
    def of_whole_table(self) -> list[Result]:
        """As skipped, the rules that a batch breaks just by being small: a floor on the rows, or on yesterday's."""
        plan = self._measurer.plan
        skipped = Measurement(skipped="It is about the whole table, and a batch is only a part.")
        return [
            judge(self.contract, rule, skipped)
            for rule in self._rules
            if rule.measured not in plan.settled
            and (
                rule.measured in plan.of_few_rows
                or (rule.measured in plan.of_whole_table and not rule.threshold.holds(0))
            )
        ]

    def check(self, records: Iterable[Any]) -> Batch:
        """Dicts, JSON messages as bytes or text, or a data frame. None is a tombstone, and passes."""
        if frames.library(records):
            return self._check_frame(records)
        if isinstance(records, str | bytes | Mapping):
            raise StudioError("Pass a list of records, even for one.")
        items = records if isinstance(records, list) else list(records)
        parsed = ParsedBatch(items)
        found = self._measurer.measure(self._parser.parts(parsed))
        indexes = parsed.indexes
        broken = {indexes[row]: breaches for row, breaches in self._breaches(found).items()}
        broken |= {index: [breach] for index, breach in parsed.unreadable.items()}
        rejected = [Rejected(index, items[index], tuple(broken[index])) for index in sorted(broken)]
        valid = without(items, [each.index for each in rejected])
        return Batch(valid, rejected, partial(self._report, found, parsed.extra_keys, [*parsed.unreadable.values()]))

    def _check_frame(self, frame: Any) -> Batch:
        columns = {str(name): column for name, column in frames.columns(frame).items()}
        own = {each.physical_name: match_name(each.physical_name, columns) for each in self.table.columns}

        def values(span: range, name: str) -> list[Any]:
            if (own_name := own[name]) is None:
                return [None] * len(span)
            return frames.values(columns[own_name], span)

        every = range(len(frame))
        found = self._measurer.measure(BatchPart(len(span), partial(values, span)) for span in spans(every, PART_ROWS))
        broken = dict(sorted(self._breaches(found).items()))
        records = frames.rows(frames.take(frame, list(broken)))
        rejected = [Rejected(row, record, tuple(broken[row])) for row, record in zip(broken, records, strict=True)]
        valid = frames.take(frame, without(every, list(broken))) if broken else frame
        return Batch(valid, rejected, partial(self._report, found, columns.keys() - own.values(), []))

    def _breaches(self, found: BatchMeasurements) -> dict[int, list[Breach]]:
        """By row, in the contract's order."""
        bad = dict(found.bad_rows)
        keys = {rule.measure: groups for rule, _ in self._rejecting if (groups := found.repeats.get(rule.measure))}
        if keys:
            out = {row for rule, _ in self._rejecting if rule.measure not in keys for row in bad.get(rule.measured, ())}
            bad |= zip(keys, _surplus(list(keys.values()), out), strict=True)
        broken: dict[int, list[Breach]] = defaultdict(list)
        for rule, breach in self._rejecting:
            if isinstance(rule.measure, m.ColumnType):
                wrong = found.misfits.get(rule.measure.field, {})
                worded = {complaint: replace(breach, message=complaint) for complaint in set(wrong.values())}
                for row, complaint in wrong.items():
                    broken[row].append(worded[complaint])
            else:
                for row in bad.get(rule.measured, ()):
                    broken[row].append(breach)
        return broken

    def _breach(self, rule: Rule) -> Breach:
        named = Result(self.contract, rule, Measurement(), Outcome.FAIL, None, str)
        return Breach(named.id, named.kind, named.column, f"Breaks “{labels.describe(rule)}”.")

    def _report(self, found: BatchMeasurements, keys: Iterable[Any], unreadable: list[Breach]) -> Report:
        return batch_report(self.contract, self.table, self._rules, found, keys, unreadable)


def _rejects(rule: Rule) -> bool:
    """An error rule that counts bad rows, and tolerates none."""
    if isinstance(rule.measure, m.ColumnType):
        return True
    unit = counted_in(rule) or (None if scope_of(rule).each else counted_in(unscoped(rule)))
    return unit is not None and not rule.only_warns and replace(rule, unit=unit).tolerates_nothing


def _may_count_rows(rule: Rule) -> bool:
    """A rule that failed to compile may be a count of bad rows. Only its threshold can tell."""
    return rule.tolerates_nothing and rule.spelling is not Spelling.SLA


def _surplus(keys: Sequence[list[list[int]]], out: set[int]) -> list[list[int]]:
    """For each key, all but one row of each group that shares a value.

    The row kept is the first that passes the other rules.
    A record that is rejected anyway must not keep out its corrected copy.
    """
    groups_of: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for key, groups in enumerate(keys):
        for number, rows in enumerate(groups):
            for row in rows:
                groups_of[row].append((key, number))
    kept: dict[tuple[int, int], int] = {}
    for row in sorted(groups_of.keys() - out):
        if not any(group in kept for group in groups_of[row]):
            kept |= dict.fromkeys(groups_of[row], row)
    return [
        [row for number, rows in enumerate(groups) for row in rows if row != kept.get((key, number), rows[0])]
        for key, groups in enumerate(keys)
    ]


def _read(given: Document | str | os.PathLike[str]) -> Contract:
    return read_contract(given if isinstance(given, Document) else Document.load(given))


def _choose_table(contract: Contract, name: str | None) -> Table:
    names = ", ".join(table.name for table in contract.tables)
    if not contract.tables:
        raise StudioError(f"{contract.name} has no `schema`, so there is nothing to check records against.")
    if name is None and len(contract.tables) > 1:
        raise StudioError(f"{contract.name} has several tables. Name the one that the records are of: {names}.")
    if (table := contract.tables[0] if name is None else contract.table(name)) is None:
        raise StudioError(f"{contract.name} has no table `{name}`. It has: {names}.")
    return table


def _refuse(why: str, lines: list[str]) -> None:
    if lines:
        more = [f"… and {len(lines) - _MOST_LISTED:,} more."] if len(lines) > _MOST_LISTED else []
        raise StudioError("\n  ".join([f"{why}:", *lines[:_MOST_LISTED], *more]))
