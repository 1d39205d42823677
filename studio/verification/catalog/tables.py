"""Finding a contract's tables in a database, with `--table` and `--where` applied."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from studio.contract import Contract, Rule
from studio.contract import measures as m
from studio.contract.mappings import text_of
from studio.contract.types.column_types import resolve_types
from studio.contract.types.value_formats import TIME_TYPES
from studio.contract.variables import resolve_variables
from studio.contract.wording import did_you_mean
from studio.engines import engine_named
from studio.errors import Cancelled, QueryFailed, StudioError
from studio.sources import Session, TableInfo, match_name
from studio.sources.sql.rule_queries import read_unbound
from studio.verification.catalog.filters import filters_by_table
from studio.verification.catalog.parents import ParentPlaces, parent_files, parent_target
from studio.verification.catalog.scope import Parent, Scope
from studio.verification.options import Options
from studio.verification.sql.user_sql import named_tables, parse_filter, vetted

TableName = tuple[str | None, str]  # a schema, or None for the run's own, and a table's name


class FoundTables(NamedTuple):
    scopes: dict[str, Scope]
    missing: dict[str, str]  # each table that the database lacks, with the name that was looked for
    errors: dict[str, str]  # each table that could not be looked for, with the reason


def find_scopes(session: Session, contract: Contract, rules: Iterable[Rule], options: Options) -> dict[str, Scope]:
    """The scope of each table that the rules are on and the database has. Raises StudioError if it cannot tell."""
    found = find_tables(session, contract, list(rules), options)
    if found.errors and not found.scopes:
        raise StudioError(next(iter(found.errors.values())))
    return found.scopes


def find_tables(session: Session, contract: Contract, rules: Sequence[Rule], options: Options) -> FoundTables:
    """Raises StudioError only for a `--table` or a `--where` that cannot be right."""
    session.expect(contract)
    where = parse_filter(options.where, session.dialect.sqlglot_name) if options.where else None
    own: list[TableName] = [(None, name) for name in dict.fromkeys(rule.table for rule in rules if rule.table)]
    relationships = dict.fromkeys(rule.measure for rule in rules if isinstance(rule.measure, m.Orphans))
    files = parent_files(relationships, contract, options)
    referred = (each for each in files.values() if isinstance(each, Contract))
    redirects = _redirects((contract, *options.neighbours, *referred), options)
    targets = {measure: parent_target(measure, contract, files, options) for measure in relationships}
    wanted = [*own, *((None, name) for name in redirects), *_in_foreign_sql(rules, session)]
    wanted += [place for target in targets.values() if isinstance(target, ParentPlaces) for place in target.places]
    aliases = _logical_names_in_sql(rules, contract)
    wanted += [(None, name) for pair in aliases.items() for name in pair]
    tables, errors = _describe(session, wanted, redirects, options.variables)
    # SQL may call a table by its `name`, unless the database has another table of that name.
    tables = {(None, name): tables[None, to] for name, to in aliases.items() if (None, to) in tables} | tables

    def shown(name: str) -> str:
        name = redirects.get(name, name)
        return name if "." in name else f"{session.schema}.{name}"

    def absence(place: TableName, purpose: str) -> str:
        name = f"{place[0]}.{place[1]}" if place[0] else shown(place[1])
        return errors.get(place) or f"The database has no table {name}{purpose}."

    def parent(target: ParentPlaces | str) -> Parent | str:
        if isinstance(target, str):
            return target
        table = next((tables[place] for place in target.places if place in tables), None)
        return (
            Parent(table, target.columns) if table else absence(target.places[-1], " for this relationship to point to")
        )

    redirected = {name: tables.get((None, name)) or absence((None, name), "") for name in redirects}
    parents = {measure: parent(target) for measure, target in targets.items()}
    shared = (options.variables, tables, parents, redirected)
    scopes = {
        name: Scope(
            session.dialect,
            table,
            None,
            *shared,
            date_formats(contract, name),
            resolve_types(contract.table(name), contract),
            None,
            session.schema,
        )
        for _, name in own
        if (table := tables.get((None, name)))
    }
    for name, scope in scopes.items():
        if name in redirects or scope.table.entry.schema.casefold() != session.schema.casefold():
            scopes[name] = replace(scope, written_name=name)
    failed = {name: errors[None, name] for _, name in own if (None, name) in errors}
    if where and scopes:
        try:
            vetted(session, exp.select("1").where(where))
        except QueryFailed as failure:
            return FoundTables({}, {}, dict.fromkeys((name for _, name in own), str(failure)))
        scopes = filters_by_table(where, scopes, contract, options)
    return FoundTables(
        scopes, {name: shown(name) for _, name in own if name not in scopes and name not in failed}, failed
    )


def _redirects(contracts: Sequence[Contract], options: Options) -> dict[str, str]:
    """By physical name. A misspelt name must not leave the run reading the table that it was to replace."""
    redirects = {}
    for name, other in options.tables.items():
        table = next((found for each in contracts if (found := each.table(name))), None)
        rules = (rule.measure for each in contracts for rule in each.rules)
        mentions = (each.parent if isinstance(each, m.Orphans) else getattr(each, "sql", "") for each in rules)
        if table is None and not any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.I) for text in mentions):
            hint = did_you_mean(name, (table.name for each in contracts for table in each.tables))
            raise StudioError(f"--table names `{name}`, which no contract of this run uses.{hint}")
        redirects[table.physical_name if table else name] = other
    return redirects


def _logical_names_in_sql(rules: Sequence[Rule], contract: Contract) -> dict[str, str]:
    written = " ".join(rule.measure.sql for rule in rules if isinstance(rule.measure, m.Query)).casefold()
    renamed = (table for table in contract.tables if table.name.casefold() != table.physical_name.casefold())
    return {table.name: table.physical_name for table in renamed if table.name.casefold() in written}


def _in_foreign_sql(rules: Sequence[Rule], session: Session) -> Iterator[TableName]:
    """Tables whose column types are needed to translate a query."""
    for rule in rules:
        query = rule.measure
        if isinstance(query, m.Query) and engine_named(query.dialect).sqlglot_name not in (
            None,
            session.dialect.sqlglot_name,
        ):
            with suppress(StudioError):  # that rule's own error, later
                names = {"object": rule.table, "schema": session.schema, "property": "property"}
                for table in named_tables(read_unbound(query.sql, query.dialect, names)):
                    yield None if table.db in ("", session.schema) else table.db, table.name


def _describe(
    session: Session, places: Iterable[TableName], redirects: Mapping[str, str], variables: Mapping[str, str]
) -> tuple[dict[TableName, TableInfo], dict[TableName, str]]:
    """With one look at the catalog for each schema."""
    errors: dict[TableName, str] = {}
    readings: dict[TableName, list[tuple[str, str]]] = {}
    for place in dict.fromkeys(places):
        schema, name = place
        replaced = match_name(name, redirects) if schema in (None, session.schema) else None
        try:
            name = resolve_variables(redirects[replaced] if replaced else name, variables)
            readings[place] = _readings(resolve_variables(schema or session.schema, variables), name)
        except StudioError as error:
            errors[place] = str(error)
    names: dict[str, list[str]] = defaultdict(list)
    for schema, name in dict.fromkeys(reading for each in readings.values() for reading in each):
        names[schema].append(name)
    described: dict[str, dict[str, TableInfo | StudioError]] = {s: _describe_each(session, s, names[s]) for s in names}
    tables = {}
    for place, each in readings.items():
        hits = (described[schema][hit] for schema, name in each if (hit := match_name(name, described[schema])))
        if isinstance(table := next(hits, None), TableInfo):
            tables[place] = table
        elif table:
            errors[place] = str(table)
    # Tables whose names differ from these only in case, so that SQL cannot take one for another.
    alike = {
        (None, name): each for name, each in described.get(session.schema, {}).items() if isinstance(each, TableInfo)
    }
    return {place: each for place, each in alike.items() if place not in readings} | tables, errors


def _describe_each(session: Session, schema: str, names: list[str]) -> dict[str, TableInfo | StudioError]:
    try:
        return {**session.describe(schema, names)}
    except Cancelled:
        raise
    except StudioError as error:
        if len(names) == 1 or (isinstance(error, QueryFailed) and not error.own_fault):
            return dict.fromkeys(names, error)
    middle = len(names) // 2
    return _describe_each(session, schema, names[:middle]) | _describe_each(session, schema, names[middle:])


def _readings(schema: str, name: str) -> list[tuple[str, str]]:
    """A name as it stands, then as `schema.table` with optional quotes."""
    part = r'("(?:[^"]|"")+"|[^."]+)'
    if not (found := re.fullmatch(rf"(?:(?:{part}\.)?{part}\.)?{part}", name)) or found[3] == name:
        return [(schema, name)]
    outer, inner = (re.sub('^"|"$', "", text).replace('""', '"') if text else schema for text in found.groups()[1:])
    return [(schema, name), (outer, inner)]


def date_formats(contract: Contract, name: str) -> dict[m.Field, str]:
    table = contract.table(name)
    dated = (column for column in table.fields.values() if column.logical_type in TIME_TYPES) if table else ()
    return {column.field: stated for column in dated if (stated := text_of(column.options, "format"))}
