"""Taking a plan's measurements on one batch."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from studio.contract import Contract, Rule, Table
from studio.contract import measures as m
from studio.errors import QueryFailed, StudioError
from studio.sources.engines.duckdb import DIALECT
from studio.sources.source import Row
from studio.stream.columns import Misfits, as_json, drop_unwritable, read_column
from studio.stream.compiling import Plan, compile_measures, failed
from studio.stream.statements import BatchTable, Statement, literal
from studio.stream.value_types import value_type
from studio.verify import Measurement
from studio.verify.measuring import not_one_number
from studio.verify.scope import Scope


@dataclass
class Findings:
    plan: Plan
    rows: int
    misfits: Misfits = field(default_factory=lambda: defaultdict(dict))
    bad_rows: dict[m.Measure, list[int]] = field(default_factory=dict)
    repeats: dict[m.Measure, list[list[int]]] = field(default_factory=dict)  # groups of rows with one key, in order
    others: dict[m.Measure, Measurement] = field(default_factory=dict)


class BatchMeasurer:
    def __init__(self, contract: Contract, table: Table, rules: Sequence[Rule], variables: Mapping[str, str]) -> None:
        names: dict[str, str] = {}
        for name in (column.physical_name for column in table.columns):
            if names.setdefault(name.casefold(), name) != name:
                raise StudioError(f"The columns `{names[name.casefold()]}` and `{name}` differ only in case.")
        self._types = [value_type(column, contract) for column in table.columns]
        self._table, self._variables = BatchTable(table.physical_name, self._types), variables
        formats = {each.field: each.date_format for type_ in self._types for each in type_.walk() if each.date_format}
        scope = Scope(DIALECT, self._table.info, variables=variables, date_formats=formats)
        self.plan = compile_measures((rule.measure for rule in rules), self._table, scope)
        self._queried = self.plan.columns
        self.needs_every_digit = any(nested.needs_every_digit for type_ in self._types for nested in type_.walk())

    def measure(self, values_of: Callable[[str], list[Any]], rows: int) -> Findings:
        found = Findings(self.plan, rows, others=dict(self.plan.settled))
        columns, literals = {}, {}
        for type_ in self._types:
            name = type_.field.column
            values = read_column(type_, values_of(name), range(rows), found.misfits)
            if name in self._queried:
                try:
                    json = as_json(values)
                except (TypeError, ValueError, OverflowError, RecursionError, msgspec.EncodeError):
                    json = as_json(values := drop_unwritable(type_, values, found.misfits))
                columns[name], literals[name] = values, literal(json)
        for statement, measures in self.plan.by_row:
            bad: list[list[int]] = [[] for _ in measures]
            for row, indexes in self._broken(statement, columns, literals, range(rows)):
                for index in indexes:
                    bad[index].append(row)
            for measure, own in zip(measures, bad, strict=True):
                wrong = _of_wrong_type(measure, self.plan.reads[measure], found.misfits) if own else set()
                found.bad_rows[measure] = [row for row in own if row not in wrong] if wrong else own
        for measure, statement in self.plan.repeats.items():
            wrong = _of_wrong_type(measure, measure.reads, found.misfits)
            groups = (sorted(set(group) - wrong) for (group,) in self._table.run(statement, literals, rows))
            found.repeats[measure] = [group for group in groups if len(group) > 1]
        for measure, statement in self.plan.on_batch.items():
            found.others[measure] = self._on_batch(measure, statement, literals, rows)
        return found

    def _broken(
        self, statement: Statement, columns: Mapping[str, list[Any]], literals: Mapping[str, str], rows: range
    ) -> list[Row]:
        """Only a statement of one predicate can fail on a row. Halving the rows finds those, and they break it."""
        try:
            return [(rows[row], indexes) for row, indexes in self._table.run(statement, literals, len(rows))]
        except QueryFailed as failure:
            if not failure.own_fault or not rows:
                raise
        if len(rows) == 1:
            return [(rows[0], [0])]
        broken = []
        for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]):
            part = {name: literal(as_json(columns[name][half.start : half.stop])) for name in statement.columns}
            broken += self._broken(statement, columns, part, half)
        return broken

    def _on_batch(
        self, measure: m.Measure, statement: Statement, literals: Mapping[str, str], rows: int
    ) -> Measurement:
        try:
            answer = self._table.run(statement, literals, rows, limit=2)
        except QueryFailed as failure:
            return failed(measure, failure, self._variables)
        if isinstance(measure, m.Query) and (fault := not_one_number(answer)):
            return Measurement(error=f"The query must return one number or boolean; it returned {fault}.")
        value = answer[0][0]
        return Measurement(value if value is None or isinstance(value, int) else float(value), rows)


def _of_wrong_type(measure: m.Measure, reads: Sequence[m.Field], misfits: Misfits) -> set[int]:
    """A value of the wrong type breaks its type rule alone. It went to DuckDB as a null, which it is not."""
    wrong: set[int] = set()
    for read in reads:
        for holder in (m.Field(read.column, read.steps[:depth]) for depth in range(len(read.steps) + 1)):
            # One item's type says nothing of the other items' values.
            if not holder.repeats or isinstance(measure, m.Nulls | m.Missing):
                wrong.update(misfits.get(holder, ()))
    return wrong
