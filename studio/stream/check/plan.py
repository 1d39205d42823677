"""Compiles a table's measures, once, into the statements that run on each batch."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

from sqlglot import exp

from studio.contract import Rule
from studio.contract import measures as m
from studio.contract.business import business_rule
from studio.contract.business.table_rules import OneCurrentRow
from studio.contract.scopes.figures import Kind
from studio.contract.scopes.scoped_rules import unscoped
from studio.errors import QueryFailed, StudioError
from studio.stream.check.statements import MOST_PREDICATES, BatchTable, PreparedStatement, RenderedSql
from studio.verification import Measurement
from studio.verification.catalog.scope import Scope
from studio.verification.execute.measurer import without_variables
from studio.verification.execute.probes import Probe, probe
from studio.verification.execute.scoped_values import groups_query
from studio.verification.sql.bad_rows import whole_keys
from studio.verification.sql.predicates import breaks, has_predicate, key_values, runnable
from studio.verification.sql.shapes import Counting
from studio.verification.sql.user_sql import counting, named_tables, parse_query
from studio.verification.sql.values import when

Predicates = dict[m.Measure, exp.Expr]


class InScope(m.Query):
    """Stands for the records in the scope of the rule that has this SQL."""

    @classmethod
    def of(cls, query: m.Measure) -> "InScope":
        return cls(**vars(query))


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
    scoped: dict[m.Measure, Probe] = field(default_factory=dict)
    of_few_rows: set[m.Measure] = field(default_factory=set)  # needs certain rows, which another batch may hold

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
            for each, tree in _add(measure, plan, table, scope).items():
                predicates.append((each, predicate := table.render(tree)))
                written = isinstance(each, m.Query)
                plan.reads[each] = tuple(map(m.Field, predicate.columns)) if written else each.reads
        except StudioError as error:
            plan.settled[measure] = failed(measure, error, scope.variables)
    groups = [predicates[start : start + MOST_PREDICATES] for start in range(0, len(predicates), MOST_PREDICATES)]
    while groups:
        group = groups.pop()
        try:
            plan.by_row.append((_prepare_group(dict(group), table), [measure for measure, _ in group]))
        except StudioError as error:
            if len(group) == 1:
                own = m.Query(**vars(one)) if isinstance(one := group[0][0], InScope) else one
                plan.settled[own] = failed(own, error, scope.variables)
            else:
                groups += [group[: len(group) // 2], group[len(group) // 2 :]]
    return plan


def failed(measure: m.Measure, error: StudioError, variables: Mapping[str, str]) -> Measurement:
    return Measurement(error=without_variables(str(error), measure, variables))


def _add(measure: m.Measure, plan: BatchPlan, table: BatchTable, scope: Scope) -> Predicates:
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
            plan.reads[measure] = fields
        case m.Age():
            age = scope.select(*probe(measure, scope).aggregates)
            plan.on_batch[measure] = table.prepare_query(table.render(age), timed=False)
        case m.Due():
            plan.settled[measure] = Measurement(skipped="It is about when a table is loaded, which no batch shows.")
        case m.Query() as query:
            return _add_query(query, plan, table, scope)
        case _:
            return {measure: breaks(measure, scope)}
    return {}


def _add_query(measure: m.Query, plan: BatchPlan, table: BatchTable, scope: Scope) -> Predicates:
    query = parse_query(measure, scope)
    counted = counting(query, scope)
    if _is_total(query) or _picks_a_period(query):
        plan.of_whole_table.add(measure)
    plain = unscoped(Rule(scope.table.name, measure)).measure
    kind = business_rule(plain, scope.table.name) if isinstance(plain, m.Query) else None
    if isinstance(plain, m.Freshness) or (kind and isinstance(kind[0], OneCurrentRow)):
        plan.of_few_rows.add(measure)
    if others := [each.name for each in named_tables(query) if not table.is_own(each)]:
        plan.settled[measure] = _needs_table(others[0])
    elif (taken := probe(measure, scope)).scoped:
        return _add_scoped(taken, plain, counted, plan, table)
    elif counted and not any(named_tables(counted.condition)):
        if counted.unit == "percent":
            plan.in_percent.add(measure)
        return {measure: breaks(measure, scope)}
    else:
        plan.on_batch[measure] = table.prepare_query(table.render(query), timed=True)
    return {}


def _add_scoped(
    taken: Probe, plain: m.Measure, counted: Counting | None, plan: BatchPlan, table: BatchTable
) -> Predicates:
    """A count of bad rows or repeats is taken record by record, so that it can reject them."""
    measure, scope, parts = taken.measure, taken.scope, taken.scoped
    assert parts
    plan.scoped[measure], figure = taken, parts.shape.figure
    if figure.kind is Kind.ROWS or figure.function == "SUM":
        plan.of_whole_table.add(measure)
    in_scope = None if parts.keys else parts.in_scope
    if in_scope and not any(named_tables(in_scope)):
        bad = parts.bad or (counted.condition if counted else None)
        if bad and not any(named_tables(bad)):
            return {measure: when(in_scope.copy(), bad.copy()), InScope.of(measure): in_scope}
        if isinstance(plain, m.Duplicates):
            plan.repeats[measure] = table.prepare_repeats(key_values(plain.fields, scope), whole_keys(plain, scope))
            plan.reads[measure] = plain.reads
            return {InScope.of(measure): in_scope}
    query = groups_query([taken], taken.where) if parts.keys else scope.select(*taken.aggregates).where(taken.where)
    plan.on_batch[measure] = table.prepare_query(table.render(query), timed=True)
    return {}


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
