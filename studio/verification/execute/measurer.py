"""Taking the measurements of a set of rules, in one session."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from studio.contract import Contract, Rule
from studio.contract import measures as m
from studio.contract.read.resolved_rules import hide_server_variables, resolved_contract, resolved_rule, variable_texts
from studio.contract.variables import hide_variables
from studio.document.numbers import measured_number
from studio.errors import QueryFailed, StudioError
from studio.sources import Session
from studio.sources.source import Row
from studio.verification.catalog import structure
from studio.verification.catalog.scope import Scope
from studio.verification.catalog.tables import FoundTables, find_tables
from studio.verification.execute.executor import Answer, PartialRows, run_statements
from studio.verification.execute.planner import Statement, plan, worth_grouping
from studio.verification.execute.probes import Probe, probe
from studio.verification.execute.scoped_values import scoped_measurement
from studio.verification.measurement import Measurement, MeasurementKey, Mismatch
from studio.verification.options import Options
from studio.verification.sql.deadlines import deadline_at, measured_load
from studio.verification.sql.predicates import has_predicate
from studio.verification.sql.times import database_time, measured_age

Measured = dict[MeasurementKey, Measurement]
_ONLY_METADATA = "Only metadata was checked."
_NO_MATCH = "The filter matches no row."


class Prepared(NamedTuple):
    known: Measured  # without reading a row: from the catalog, or an error, or skipped
    statements: Mapping[str, list[Statement]]  # by the contract's name for the table


def measure_rules(session: Session, contract: Contract, rules: Iterable[Rule], options: Options) -> Iterator[Measured]:
    """Batches of measurements as they arrive. Every rule gets one, and equal measures are taken once."""
    rules, variables = list(rules), options.variables
    if (resolved := resolved_contract(contract, variables)) is contract:
        yield from _measure(session, contract, rules, options)
        return
    pairs = [(rule, resolved_rule(rule, variables)) for rule in rules]
    for batch in _measure(session, resolved, [known for _, known in pairs], options):
        yield {
            MeasurementKey.of(rule): seen if known is rule else _as_written(seen, rule, known, variables)
            for rule, known in pairs
            if (seen := batch.get(MeasurementKey.of(known)))
        }


def _as_written(seen: Measurement, rule: Rule, resolved: Rule, variables: Mapping[str, str]) -> Measurement:
    """With each variable's token in place of its value."""

    def hidden(text: str) -> str:
        return hide_variables(text, repr(rule.measure), variables)

    return replace(
        seen,
        sql=seen.sql and hidden(seen.sql),
        error=seen.error and hidden(seen.error),
        skipped=seen.skipped and hidden(seen.skipped),
        mismatches=tuple(Mismatch(*map(hidden, each)) for each in seen.mismatches),
        resolved=resolved if isinstance(rule.measure, m.UnresolvedAge) else None,
    )


def _measure(session: Session, contract: Contract, rules: list[Rule], options: Options) -> Iterator[Measured]:
    prepared = prepare(session, contract, rules, options)
    yield prepared.known
    tables = {
        each: table for table, planned in prepared.statements.items() for one in planned for each in one.all_probes
    }
    row_counts: dict[str, Measurement] = {}
    waiting: dict[Probe, Measurement] = {}
    done = 0
    session.job.progress("Verifying", done, len(tables))
    for answers in run_statements(session, [one for planned in prepared.statements.values() for one in planned]):
        waiting |= {each: _measurement(each, answer) for each, answer in answers}
        row_counts |= {tables[each]: waiting[each] for each, _ in answers if isinstance(each.measure, m.RowCount)}
        done += len(answers)
        session.job.progress("Verifying", done, len(tables))
        if ready := [each for each in waiting if tables[each] in row_counts]:
            yield {
                MeasurementKey(tables[each], each.measure): _with_rows(
                    each, waiting.pop(each), row_counts[tables[each]]
                )
                for each in ready
            }


def prepare(session: Session, contract: Contract, rules: Iterable[Rule], options: Options) -> Prepared:
    """Plans the run, reading only the catalog."""
    rules = list(rules)
    found = find_tables(session, contract, rules, options)
    _require_private_schema(session, contract, found, options)
    if any(isinstance(rule.measure, m.Due) for rule in rules) and not options.metadata_only:
        with suppress(QueryFailed):  # with no database, our own clock will do
            now = database_time(session)
            found.scopes.update({name: replace(scope, now=now) for name, scope in found.scopes.items()})
    known: Measured = {}
    probes: dict[MeasurementKey, Probe] = {}
    for key in dict.fromkeys(map(MeasurementKey.of, rules)):
        try:
            if answer := _without_rows(key, found, contract, options):
                known[key] = answer
            else:
                probes[key] = probe(key.measure, found.scopes[key.table]).rendered()
        except StudioError as error:
            known[key] = Measurement(error=without_variables(str(error), key.measure, options.variables))
        except RecursionError:
            known[key] = Measurement(error="This rule is nested too deeply.")
    for key, reason in _refusals(session, probes).items():
        known[key] = Measurement(error=without_variables(reason, probes.pop(key).measure, options.variables))
    by_table: dict[str, list[Probe]] = defaultdict(list)
    for key, each in probes.items():
        if not by_table[key.table]:
            by_table[key.table].append(probe(m.RowCount(), each.scope))
        if not isinstance(key.measure, m.RowCount):
            by_table[key.table].append(each)
    return Prepared(known, {table: _plan(session, found.scopes[table], own) for table, own in by_table.items()})


def not_one_number(rows: list[Row]) -> str | None:
    """The error for a query that did not return one number or boolean."""
    returned = _other_than_a_number(rows)
    return returned and f"The query must return one number or boolean; it returned {returned}."


def _other_than_a_number(rows: list[Row]) -> str | None:
    if len(rows) != 1:
        return "several rows" if rows else "no rows"
    if len(rows[0]) != 1:
        return f"{len(rows[0])} columns"
    value = rows[0][0]
    if not isinstance(value, int | float | Decimal):
        kinds = {"NoneType": "null", "str": "text", "timedelta": "an interval", "datetime": "a timestamp"}
        return kinds.get(type(value).__name__, f"a {type(value).__name__}")
    return "NaN" if math.isnan(value) else None


def _require_private_schema(session: Session, contract: Contract, found: FoundTables, options: Options) -> None:
    """Rules can read the run's schema. One that a server takes from the environment must be real, and so no secret."""
    shown, schema = hide_server_variables(session.schema, contract, options.variables), session.schema.casefold()
    if shown == session.schema or not found.scopes:
        return
    known = any(scope.table.entry.schema.casefold() == schema for scope in found.scopes.values())
    if not known and all(entry.schema.casefold() != schema for entry in session.tables()):
        raise StudioError(f"The database has no table in the schema {shown}, which {contract.name} names.")


def _without_rows(key: MeasurementKey, found: FoundTables, contract: Contract, options: Options) -> Measurement | None:
    measure = key.measure
    if isinstance(measure, m.Broken):
        return Measurement(error=measure.reason)
    if isinstance(measure, m.Unchecked):
        excluded = options.metadata_only and measure.meant_to_run
        return Measurement(skipped=_ONLY_METADATA if excluded else measure.reason, excluded=excluded)
    if key.table in found.errors:
        return Measurement(error=hide_server_variables(found.errors[key.table], contract, options.variables))
    if (scope := found.scopes.get(key.table)) is None:
        name = hide_server_variables(found.missing.get(key.table, key.table), contract, options.variables)
        missing = structure.missing_table(name)
        return missing if isinstance(measure, m.TableShape) else Measurement(skipped="The table is missing.")
    if isinstance(measure, m.TableShape):
        return structure.extra_columns(measure, scope.table)
    table = contract.table(key.table)
    # An absence is reported once: by the type rule of the outermost column that the contract declares.
    declared = [part for field in measure.reads for part in _outermost_first(field) if table and part in table.fields]
    absent = next((part for part in declared if structure.absence(part, scope)), None)
    if absent and table and table.fields[absent].is_computed:
        role = table.fields[absent].settings["semanticType"]
        return Measurement(skipped=f"`{absent}` is a {role}, worked out from other columns.")
    if absent and not (isinstance(measure, m.ColumnType) and measure.field == absent):
        return Measurement(skipped=f"The {'property' if absent.steps else 'column'} `{absent}` is missing.")
    if isinstance(measure, m.ColumnType):
        typed = structure.column_type(measure, scope, contract.standard)
        if typed.mismatches or not has_predicate(measure, scope) or (options.metadata_only and not measure.field.steps):
            return typed
    if options.metadata_only:
        return Measurement(skipped=_ONLY_METADATA, excluded=True)
    if hidden := [field.column for field in measure.reads if not scope.column(field).readable]:
        return Measurement(error=f"Permission denied for {scope.table.name}.{hidden[0]}. Ask its owner for SELECT.")
    return None


def _outermost_first(field: m.Field) -> list[m.Field]:
    return (
        [m.Field(field.column, field.steps[:depth]) for depth in range(len(field.steps) + 1)]
        if field.steps
        else [field]
    )


def _refusals(session: Session, probes: Mapping[MeasurementKey, Probe]) -> dict[MeasurementKey, str]:
    written = {key: Statement(each.scope, (each,)).sql for key, each in probes.items() if each.is_written}
    try:
        refused = session.refusals(list(written.values())) if written else {}
    except QueryFailed as failure:
        return dict.fromkeys(written, str(failure))
    return {key: refused[sql] for key, sql in written.items() if sql in refused}


def _plan(session: Session, scope: Scope, probes: list[Probe]) -> list[Statement]:
    distinct: Mapping[str, float] = {}
    if worth_grouping(scope, probes):
        with suppress(QueryFailed):  # the plain plan gives the same counts
            distinct = session.distinct_estimates(scope.table.entry)
    return plan(scope, probes, distinct)


def _measurement(taken: Probe, answer: Answer) -> Measurement:
    measure, scope = taken.measure, taken.scope
    sql: str | None = taken.own_sql or (Statement(scope, (taken,)).sql if taken.shares_scan else taken.text)
    if variable_texts(measure):
        sql = measure.sql if isinstance(measure, m.Query) else None
    if isinstance(answer, QueryFailed):
        return Measurement(sql=sql, error=without_variables(str(answer), measure, scope.variables))
    hidden = answer.warning if isinstance(answer, PartialRows) else None
    if isinstance(measure, m.Due):
        load = measured_load(measure, scope, deadline_at(measure, scope), *answer[0])
        return replace(load, sql=sql, table_warning=hidden)
    has_no_rows = taken.scoped and not (answer and answer[0][1])
    if taken.is_written and not has_no_rows and (fault := not_one_number([answer[0][:1]] if taken.scoped else answer)):
        return Measurement(sql=sql, error=fault)
    if taken.scoped:
        return replace(scoped_measurement(taken, answer), sql=sql, note=scope.note, table_warning=hidden)
    value = measured_number(answer[0][0])
    warning = None
    if isinstance(age := measure.spells if isinstance(measure, m.Query) else measure, m.Age):
        value, warning = measured_age(age, answer[0])
    if taken.unit:
        value = int(value or 0)
    return Measurement(
        value, sql=sql, bad_rows=value if taken.unit else None, note=scope.note, warning=warning, table_warning=hidden
    )


def _with_rows(taken: Probe, seen: Measurement, counted: Measurement) -> Measurement:
    if counted.value is None:
        return replace(seen, value=None, bad_rows=None, error=seen.error or counted.error) if taken.unit else seen
    rows, bad = int(counted.value), seen.bad_rows
    seen = replace(seen, filtered=taken.scope.where is not None)
    if seen.filtered and not rows and not seen.error and (taken.unit or isinstance(taken.measure, m.Age)):
        return Measurement(rows=0, sql=seen.sql, skipped=_NO_MATCH, filtered=True, excluded=True)
    if bad is not None and taken.unit == "percent":
        return replace(seen, rows=rows, value=100 * bad / rows if rows else 0)
    if bad is not None and isinstance(taken.measure, m.ColumnType):
        return replace(seen, rows=rows, mismatches=structure.wrong_values(taken.measure, taken.scope, bad, rows))
    return replace(seen, rows=rows)


def without_variables(message: str, measure: m.Measure, variables: Mapping[str, str]) -> str:
    return hide_variables(message, " ".join(variable_texts(measure)), variables)
