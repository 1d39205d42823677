"""Runs the compiled measures on one batch."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from studio.contract import Contract, Rule, Table
from studio.contract import measures as m
from studio.contract.types.column_types import resolve_types
from studio.document.numbers import measured_number
from studio.errors import QueryFailed, StudioError
from studio.sources.adapters.duckdb import DIALECT
from studio.sources.source import Row
from studio.stream.check.columns import EncodedColumn, Misfits, as_json, encode_column, read_column
from studio.stream.check.parts import BatchPart
from studio.stream.check.plan import BatchPlan, InScope, compile_measures, failed
from studio.stream.check.statements import BatchTable, PreparedStatement, literal
from studio.stream.check.value_types import exact_numbers, value_type
from studio.verification import Measurement
from studio.verification.catalog.scope import Scope
from studio.verification.catalog.tables import date_formats
from studio.verification.execute.measurer import not_one_number
from studio.verification.execute.scoped_values import scoped_measurement, worst_groups
from studio.verification.measurement import MOST_GROUPS
from studio.verification.sql.predicates import runnable
from studio.verification.sql.times import measured_age


@dataclass
class BatchMeasurements:
    plan: BatchPlan
    rows: int = 0
    misfits: Misfits = field(default_factory=lambda: defaultdict(dict))
    bad_rows: dict[m.Measure, list[int]] = field(default_factory=lambda: defaultdict(list))
    repeats: dict[m.Measure, list[list[int]]] = field(default_factory=dict)  # groups of rows with one key, in order
    others: dict[m.Measure, Measurement] = field(default_factory=dict)


class BatchMeasurer:
    def __init__(self, contract: Contract, table: Table, rules: Sequence[Rule], variables: Mapping[str, str]) -> None:
        names: dict[str, str] = {}
        for name in (column.physical_name for column in table.columns):
            if names.setdefault(name.casefold(), name) != name:
                raise StudioError(f"The columns `{names[name.casefold()]}` and `{name}` differ only in case.")
        self._types = [value_type(column, contract) for column in table.columns]
        self._table = BatchTable(table.physical_name, self._types)
        formats, types = date_formats(contract, table.physical_name), resolve_types(table, contract)
        self._scope = Scope(DIALECT, self._table.info, variables=variables, date_formats=formats, types=types)
        self.plan = compile_measures((rule.measured for rule in rules), self._table, self._scope)
        self._whole = self.plan.batch_columns
        self._queried = self.plan.row_columns | self._whole
        self.needs_every_digit = any(nested.needs_every_digit for type_ in self._types for nested in type_.walk())

    def measure(self, parts: Iterable[BatchPart]) -> BatchMeasurements:
        found = BatchMeasurements(self.plan, others=dict(self.plan.settled))
        pieces: dict[str, list[bytes]] = {name: [] for name in self._whole}
        for part in (part for part in parts if part.rows):
            rows = range(found.rows, found.rows + part.rows)
            found.rows, columns = rows.stop, self._read(part, rows, found)
            self._measure_rows(columns, rows, found)
            for name, held in pieces.items():
                held.append(columns[name].json[1:-1])
        for measure, own in found.bad_rows.items():
            if own and (wrong := _of_wrong_type(measure, self.plan.reads[measure], found.misfits)):
                own[:] = [row for row in own if row not in wrong]
        self._measure_whole({name: literal(b"[%b]" % b",".join(held)) for name, held in pieces.items()}, found)
        return found

    def _read(self, part: BatchPart, rows: range, found: BatchMeasurements) -> dict[str, EncodedColumn]:
        """Validates the values' types, and returns as JSON the columns that DuckDB needs."""
        columns = {}
        for type_ in self._types:
            name = type_.field.column
            values = read_column(type_, given := part.values_of(name), rows, found.misfits)
            if (hidden := self._table.exact.get(name)) and hidden in self._queried:
                # DuckDB fills a short column with nulls, but the parts of a batch must line up.
                exact = exact_numbers(type_, given, values) or [None] * (len(rows) * (hidden in self._whole))
                columns[hidden] = EncodedColumn(exact, as_json(exact))
            required = self.plan.nulls.get(name)
            # Encoding is also what finds text that is not valid Unicode.
            if name in self._queried or (required and type_.storage.startswith(("VARCHAR", "JSON"))):
                columns[name] = encode_column(type_, values, rows, found.misfits)
                values = columns[name].values
            if required and not all(values):
                found.bad_rows[required] += [row for row, value in zip(rows, values, strict=True) if value is None]
        return columns

    def _measure_rows(self, columns: Mapping[str, EncodedColumn], rows: range, found: BatchMeasurements) -> None:
        for statement, measures in self.plan.by_row:
            bad = [found.bad_rows[measure] for measure in measures]
            for row, indexes in self._broken(statement, columns, rows):
                for index in indexes:
                    bad[index].append(row)

    def _measure_whole(self, literals: Mapping[str, str], found: BatchMeasurements) -> None:
        rows = found.rows
        for measure, statement in self.plan.repeats.items():
            wrong = _of_wrong_type(measure, self.plan.reads[measure], found.misfits)
            if measure in self.plan.scoped:
                wrong |= set(range(rows)).difference(found.bad_rows[InScope.of(measure)])
            groups = (sorted(set(group) - wrong) for (group,) in self._table.run(statement, literals, rows))
            found.repeats[measure] = [group for group in groups if len(group) > 1]
        for measure, statement in self.plan.on_batch.items():
            found.others[measure] = self._on_batch(measure, statement, literals, rows)

    def _broken(self, statement: PreparedStatement, columns: Mapping[str, EncodedColumn], rows: range) -> list[Row]:
        """Only a statement of one predicate can fail on a row. Halving the rows finds those, and they break it."""
        literals = {name: literal(columns[name].json) for name in statement.columns}
        try:
            return [(rows[row], indexes) for row, indexes in self._table.run(statement, literals, len(rows))]
        except QueryFailed as failure:
            if not failure.own_fault:
                raise
        if len(rows) == 1:
            return [(rows[0], [0])]
        broken = []
        for half in (slice(len(rows) // 2), slice(len(rows) // 2, None)):
            halved = {
                name: EncodedColumn(own := columns[name].values[half], as_json(own)) for name in statement.columns
            }
            broken += self._broken(statement, halved, rows[half])
        return broken

    def _on_batch(
        self, measure: m.Measure, statement: PreparedStatement, literals: Mapping[str, str], rows: int
    ) -> Measurement:
        taken = self.plan.scoped.get(measure)
        try:
            answer = self._table.run(statement, literals, rows, limit=MOST_GROUPS if taken else 2)
        except QueryFailed as failure:
            return failed(measure, failure, self._scope.variables)
        if taken:
            figures = next(worst_groups([taken], answer)) if taken.grouping else answer
            return replace(scoped_measurement(taken, figures), rows=rows)
        if isinstance(runnable(measure, self._scope), m.Query) and (fault := not_one_number(answer)):
            return Measurement(error=fault)
        if isinstance(age := measure.spells if isinstance(measure, m.Query) else measure, m.Age):
            seconds, warning = measured_age(age, answer[0])
            return Measurement(seconds, rows, warning=warning)
        return Measurement(measured_number(answer[0][0]), rows)


def _of_wrong_type(measure: m.Measure, reads: Sequence[m.Field], misfits: Misfits) -> set[int]:
    """A value of the wrong type breaks its type rule alone. It went to DuckDB as a null, which it is not."""
    wrong: set[int] = set()
    for read in reads:
        for holder in (m.Field(read.column, read.steps[:depth]) for depth in range(len(read.steps) + 1)):
            # One item's type says nothing of the other items' values.
            if not holder.repeats or isinstance(measure, m.Absence):
                wrong.update(misfits.get(holder, ()))
    return wrong
