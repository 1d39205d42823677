"""Compiles a table's measures, once, into the statements that run on each batch."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

from sqlglot import exp

from studio.contract import measures as m
from studio.errors import QueryFailed, StudioError
from studio.stream.check.statements import MOST_PREDICATES, BatchTable, PreparedStatement, RenderedSql
from studio.verification import Measurement
from studio.verification.catalog.scope import Scope
from studio.verification.execute.measurer import without_variables
from studio.verification.execute.probes import probe
from studio.verification.sql.bad_rows import whole_keys
from studio.verification.sql.predicates import breaks, has_predicate, key_values, runnable
from studio.verification.sql.user_sql import counting, named_tables, parse_query


@dataclass
class BatchPlan:
    by_row: list[tuple[PreparedStatement, list[m.Measure]]] = field(default_factory=list)
    nulls: dict[str, m.Measure] = field(default_factory=dict)  # by column
    repeats: dict[m.Measure, PreparedStatement] = field(default_factory=dict)
    on_batch: dict[m.Measure, PreparedStatement] = field(default_factory=dict)
    settled: dict[m.Measure, Measurement] = field(default_factory=dict)  # skipped, or unable to run
    reads: dict[m.Measure, tuple[m.Field, ...]] = field(default_factory=dict)
    in_percent: set[m.Measure] = field(default_factory=set)  # SQL that gives the share of rows that it counts
    of_whole_table: set[m.Measure] = field(default_factory=set)  # totals, and figures for a period

    @property
    def row_columns(self) -> set[str]:
        return {column for statement, _ in self.by_row for column in statement.columns}

    @property
    def batch_columns(self) -> set[str]:
        """The columns that some statement needs for the whole batch at once."""
        return {column for each in (*self.repeats.values(), *self.on_batch.values()) for column in each.columns}


def compile_measures(measures: Iterable[m.Measure], table: BatchTable, scope: Scope) -> BatchPlan:
    plan = BatchPlan()
    predicates: list[tuple[m.Measure, RenderedSql]] = []
    for measure in dict.fromkeys(measures):
        try:
            if (tree := _add(measure, plan, table, scope)) is not None:
                predicates.append((measure, predicate := table.render(tree)))
                written = isinstance(measure, m.Query)
                plan.reads[measure] = tuple(map(m.Field, predicate.columns)) if written else measure.reads
        except StudioError as error:
            plan.settled[measure] = failed(measure, error, scope.variables)
    groups = [predicates[start : start + MOST_PREDICATES] for start in range(0, len(predicates), MOST_PREDICATES)]
    while groups:
        group = groups.pop()
        try:
            plan.by_row.append((_prepare_group(dict(group), table), [measure for measure, _ in group]))
        except StudioError as error:
            if len(group) == 1:
                plan.settled[group[0][0]] = failed(group[0][0], error, scope.variables)
            else:
                groups += [group[: len(group) // 2], group[len(group) // 2 :]]
    return plan


def failed(measure: m.Measure, error: StudioError, variables: Mapping[str, str]) -> Measurement:
    return Measurement(error=without_variables(str(error), measure, variables))


def _add(measure: m.Measure, plan: BatchPlan, table: BatchTable, scope: Scope) -> exp.Expr | None:
    """Adds the measure to the plan, or returns its predicate when one record alone decides it."""
    match runnable(measure, scope):
        case m.ColumnType():
            pass
        case m.RowCount():
            plan.of_whole_table.add(measure)
        case m.Broken(_, reason):
            raise StudioError(reason)
        case m.Unchecked(_, reason):
            plan.settled[measure] = Measurement(skipped=reason)
        case m.Nulls(held) if held in table.typed:
            # Most columns have no other rule, and so need not go to DuckDB at all.
            plan.nulls[held.column], plan.reads[measure] = measure, measure.reads
        case m.Orphans(_, parent):
            plan.settled[measure] = _needs_table(parent)
        case m.Duplicates(fields) as key if not has_predicate(measure, scope):
            plan.repeats[measure] = table.prepare_repeats(key_values(fields, scope), whole_keys(key, scope))
        case m.Age():
            age = scope.select(*probe(measure, scope).aggregates)
            plan.on_batch[measure] = table.prepare_query(table.render(age), timed=False)
        case m.Query() as query:
            return _add_query(query, plan, table, scope)
        case _:
            return breaks(measure, scope)
    return None


def _add_query(measure: m.Query, plan: BatchPlan, table: BatchTable, scope: Scope) -> exp.Expr | None:
    query = parse_query(measure, scope)
    counted = counting(query, scope)
    if _is_total(query) or _picks_a_period(query):
        plan.of_whole_table.add(measure)
    if others := [each.name for each in named_tables(query) if not table.is_own(each)]:
        plan.settled[measure] = _needs_table(others[0])
    elif counted and not any(named_tables(counted.condition)):
        if counted.unit == "percent":
            plan.in_percent.add(measure)
        return breaks(measure, scope)
    else:
        plan.on_batch[measure] = table.prepare_query(table.render(query), timed=True)
    return None


def _is_total(query: exp.Expr) -> bool:
    answers = (each.unalias() for each in query.expressions)
    return any(isinstance(each.this if isinstance(each, exp.Filter) else each, exp.Count | exp.Sum) for each in answers)


def _picks_a_period(query: exp.Expr) -> bool:
    clocks = query.find_all(exp.CurrentDate, exp.CurrentTimestamp, exp.CurrentDatetime)
    return any(clock.find_ancestor(exp.Where, exp.If) for clock in clocks)


def _needs_table(table: str) -> Measurement:
    return Measurement(skipped=f"It needs the table {table}, and a batch has only its own records.")


def _prepare_group(predicates: Mapping[m.Measure, RenderedSql], table: BatchTable) -> PreparedStatement:
    """A predicate that fails even on a row of nulls is at fault itself, and must not be blamed on each record."""
    timed = any(isinstance(measure, m.Query) for measure in predicates)
    prepare = partial(table.prepare_predicates, list(predicates.values()), timed=timed)
    strict = prepare(forgiving=False)
    table.run(strict, dict.fromkeys(strict.columns, "'[null]'"), 1)
    try:
        return prepare(forgiving=True)
    except QueryFailed:
        # DuckDB's TRY takes no subquery and no volatile function. Such a predicate has to stand alone.
        if len(predicates) > 1:
            raise
        return strict
