"""Taking the measurements of a set of rules, in one session."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal

from studio.contract import Contract, Rule
from studio.contract import measures as m
from studio.contract.variables import has_variables, hide_variables
from studio.errors import QueryFailed, StudioError
from studio.sources import Session, TableInfo, match_name
from studio.sources.source import Row
from studio.verify import structure
from studio.verify.contract_sql import parse_filter
from studio.verify.measurement import Measurement, MeasurementKey
from studio.verify.options import Options
from studio.verify.planner import Probe, Statement, plan, probe
from studio.verify.scope import Scope

Measured = dict[MeasurementKey, Measurement]


def measure_rules(session: Session, contract: Contract, rules: Iterable[Rule], options: Options) -> Iterator[Measured]:
    """Batches of measurements as they arrive. Every rule gets one, and equal measures are taken once."""
    rules = list(rules)
    scopes = find_scopes(session, contract, rules, options)
    known: Measured = {}
    probes: dict[str, list[Probe]] = defaultdict(list)
    for key in dict.fromkeys(map(MeasurementKey.of, rules)):
        scope = scopes.get(key.table)
        if answer := _without_rows(key, scope, session, contract, options):
            known[key] = answer
        elif scope:
            try:
                probes[key.table].append(probe(key.measure, scope))
            except StudioError as error:
                known[key] = Measurement(error=str(error))
    yield known
    for table, wanted in probes.items():
        if not any(isinstance(each.measure, m.RowCount) for each in wanted):
            wanted.insert(0, probe(m.RowCount(), scopes[table]))
    yield from _run(session, [(table, each) for table in probes for each in plan(scopes[table], probes[table])])


def find_scopes(session: Session, contract: Contract, rules: Iterable[Rule], options: Options) -> dict[str, Scope]:
    """The scope of each table that the rules are on and the database has."""
    rules = list(rules)
    own = {(None, rule.table) for rule in rules if rule.table}
    parents = {(r.measure.parent_schema, r.measure.parent) for r in rules if isinstance(r.measure, m.Orphans)}
    redirected = {table.physical_name: to for name, to in options.tables.items() if (table := contract.table(name))}
    names: dict[str | None, dict[str, str]] = defaultdict(dict)
    for schema, name in own | parents:
        names[schema][name] = name if schema else redirected.get(name, name)
    found: dict[tuple[str | None, str], TableInfo] = {}
    for schema, actual in names.items():
        described = session.describe(schema or session.schema, list(actual.values()))
        found |= {(schema, name): described[hit] for name in actual if (hit := match_name(actual[name], described))}
    where = parse_filter(options.where, session.dialect.sqlglot_name) if options.where else None
    return {key[1]: Scope(session.dialect, found[key], where, options.variables, found) for key in own & found.keys()}


def _without_rows(
    key: MeasurementKey, scope: Scope | None, session: Session, contract: Contract, options: Options
) -> Measurement | None:
    measure = key.measure
    if isinstance(measure, m.Broken):
        return Measurement(error=measure.reason)
    if isinstance(measure, m.Unchecked):
        return Measurement(skipped=measure.reason)
    if scope is None:
        missing = structure.missing_table(session.schema, options.tables.get(key.table, key.table))
        return missing if isinstance(measure, m.TableShape) else Measurement(skipped="The table is missing.")
    if isinstance(measure, m.TableShape):
        return structure.extra_columns(measure, scope.table)
    if isinstance(measure, m.ColumnType):
        return structure.column_type(measure, scope.table, session.dialect.name, contract.api_version)
    table = contract.table(key.table)
    for field in measure.reads:
        if scope.table.column(field.column) is None and table and field in table.fields:
            return Measurement(skipped=f"The column `{field.column}` is missing.")
    return Measurement(skipped="Only metadata was checked.") if options.metadata_only else None


def _run(session: Session, statements: list[tuple[str, Statement]]) -> Iterator[Measured]:
    row_counts: dict[str, Measurement] = {}
    waiting: Measured = {}
    done, total = 0, sum(len(statement.probes) for _, statement in statements)
    while statements:
        running, statements = statements, []
        session.job.progress("Verifying", done, total)
        for index, answer in session.side_by_side([statement.query for _, statement in running], limit=2):
            table, statement = running[index]
            if isinstance(answer, QueryFailed) and answer.own_fault and len(statement.probes) > 1:
                # One measure is at fault: halve the statement until it stands alone.
                statements += [(table, half) for half in statement.halves()]
                continue
            for position, each in enumerate(statement.probes):
                waiting[MeasurementKey(table, each.measure)] = _measurement(statement.scope, each, answer, position)
            if counted := waiting.get(MeasurementKey(table, m.RowCount())):
                row_counts[table] = counted
            ready = [key for key in waiting if key.table in row_counts]
            done += len(statement.probes)
            session.job.progress("Verifying", done, total)
            yield {key: _with_rows(key, waiting.pop(key), row_counts[key.table]) for key in ready}


def _with_rows(key: MeasurementKey, seen: Measurement, counted: Measurement) -> Measurement:
    if counted.value is not None:
        return replace(seen, rows=int(counted.value))
    return replace(seen, error=seen.error or counted.error) if key.measure.counts_rows else seen


def _measurement(scope: Scope, taken: Probe, answer: list[Row] | QueryFailed, position: int) -> Measurement:
    measure = taken.measure
    written = measure.sql if isinstance(measure, m.Query) else ""
    sql = written if has_variables(written) else scope.dialect.render(Statement(scope, (taken,)).query)
    if isinstance(answer, QueryFailed):
        return Measurement(sql=sql, error=hide_variables(str(answer), written, scope.variables))
    if isinstance(measure, m.Query) and (fault := _not_one_number(answer)):
        return Measurement(sql=sql, error=f"The query must return one number or boolean; it returned {fault}.")
    value = answer[0][position]
    if isinstance(value, Decimal):
        value = int(value) if value.is_finite() and value == int(value) else float(value)
    return Measurement(value, sql=sql)


def _not_one_number(rows: list[Row]) -> str | None:
    if len(rows) != 1:
        return "several rows" if rows else "no rows"
    if len(rows[0]) != 1:
        return f"{len(rows[0])} columns"
    value = rows[0][0]
    if not isinstance(value, int | float | Decimal):
        return "null" if value is None else "text" if isinstance(value, str) else f"a {type(value).__name__}"
    return "NaN" if math.isnan(value) else None
