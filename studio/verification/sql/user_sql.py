"""Preparing users' SQL to run: parsing, guarding, resolving tables, translating and filtering."""

import re
from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from studio.contract import measures as m
from studio.engines import engine_named, engine_with_syntax
from studio.errors import StudioError
from studio.sources import Session, TableEntry, TableInfo, match_name
from studio.sources.adapters import dialect_of
from studio.sources.sql.guard import guard
from studio.sources.sql.own_dialect import Phrase
from studio.sources.sql.rule_queries import parse_statement, read_query
from studio.verification.catalog.scope import Scope
from studio.verification.sql.filtered_tables import checked_uses, cte_named
from studio.verification.sql.shapes import Aggregate, Counting, counted_rows, over_table, single_aggregate
from studio.verification.sql.values import single_value

_NESTED = "_nested_property"


def parse_query(query: m.Query, scope: Scope) -> exp.Expr:
    """Ready to run on the rows in scope, once `vetted`."""
    return narrowed(whole_table_query(query, scope), scope)


def vetted(session: Session, query: exp.Expr) -> str:
    """The text to send for a query that holds anyone's SQL. Raises StudioError if the engine refuses it."""
    sql = session.dialect.render(query)
    if refusal := session.refusals([sql]).get(sql):
        raise StudioError(refusal)
    return sql


def parse_filter(where: str, syntax: str) -> exp.Expr:
    tree = parse_statement(where, syntax)
    if not isinstance(tree, exp.Condition | Phrase):
        raise StudioError("The filter must be a condition, such as `created_at >= '2026-01-01'`.")
    guard(tree, *filter(None, [dialect_of(engine_with_syntax(syntax).name)]))
    return exp.paren(tree, copy=False)


def whole_table_query(query: m.Query, scope: Scope) -> exp.Expr:
    """Without the run's filter."""
    dialect, entry = scope.dialect, scope.table.entry
    syntax = engine_named(query.dialect).sqlglot_name or dialect.sqlglot_name
    names = {"object": scope.written_name or entry.name, "schema": scope.run_schema or entry.schema}
    in_text = {"object": entry.name, "schema": entry.schema}
    if field := query.field:
        in_text["property"] = str(replace(field, column=scope.column(field).name))
        names["property"] = _NESTED if field.steps else in_text["property"]
    foreign = syntax != dialect.sqlglot_name
    tree: exp.Expr = read_query(query.sql, syntax, names, in_text, scope.variables, to_translate=foreign)
    guard(tree, *{dialect, dialect_of(query.dialect) or dialect})
    known = {id(table): found for table in list(named_tables(tree)) if (found := _point(table, tree, scope))}
    if foreign:
        from studio.verification.sql.translation import translate

        translate(tree, syntax, dialect, known)
    if field and field.steps:
        for column in [each for each in tree.find_all(exp.Column) if each.name == _NESTED]:
            value = single_value(field, scope)
            column.replace(value.text if value.type.is_json else value.sql)
    return tree


def counting(query: exp.Expr, scope: Scope) -> Counting | None:
    return counted_rows(query, _is_own, scope.table.name)


def aggregate(query: exp.Expr, scope: Scope) -> Aggregate | None:
    return single_aggregate(query, _is_own, scope.table.name)


def value_and_filter(query: exp.Expr, scope: Scope) -> Aggregate | None:
    return over_table(query, _is_own, scope.table.name)


def narrowed(query: exp.Expr, scope: Scope) -> exp.Expr:
    """In place. Where the query only looks rows up, it sees the whole table."""
    for table in checked_uses(query, _is_own) if scope.where else ():
        keep_rows(query, table, scope)
    return query


def own_tables(query: exp.Expr) -> list[exp.Table]:
    return list(filter(_is_own, query.find_all(exp.Table)))


def keep_rows(query: exp.Expr, table: exp.Table, scope: Scope) -> None:
    """In place, this use of the table reads only the rows that meet `scope.where`."""
    alias = table.args.get("alias") or exp.TableAlias(this=table.this.copy())
    _forget_schema(query, table)
    rows = exp.Subquery(alias=alias.copy(), joins=table.args.get("joins"))
    table.replace(rows)
    table.set("alias", None)
    table.set("joins", None)
    rows.set("this", scope.select(exp.Star()).from_(table, copy=False))


def named_tables(query: exp.Expr) -> Iterator[exp.Table]:
    """Those of the database: no functions, and no names of the query's own making."""
    for table in query.find_all(exp.Table):
        if isinstance(table.this, exp.Identifier) and not cte_named(table):
            yield table


def _point(table: exp.Table, query: exp.Expr, scope: Scope) -> TableInfo | None:
    """Make the name mean the table that this run reads, and give that table if the run has described it."""
    dialect, entry = scope.dialect, scope.table.entry
    schema, own_name = scope.run_schema or entry.schema, scope.written_name or entry.name
    found = None
    if not table.db or table.db.casefold() == schema.casefold():
        here = {name: each for (place, name), each in scope.others.items() if place is None}
        candidates = {**here, **scope.redirected, own_name: scope.table}
        name = match_name(table.name, candidates)
        if dialect.engine.folds_names == "lower":
            name = table.name if table.this.quoted else match_name(table.name.lower(), candidates) or name
        if isinstance(found := candidates.get(name or ""), str):
            raise StudioError(found)
        table.meta["own"] = found is scope.table and name is not None
    elif (table.db.casefold(), table.name.casefold()) == (entry.schema.casefold(), entry.name.casefold()):
        found, table.meta["own"] = scope.table, True
    else:
        found = scope.others.get((table.db, table.name))
    if found is None and (table.db or re.fullmatch(dialect.SYSTEM_TABLES, table.name.lower())):
        return None
    actual = dialect.table(found.entry if found else TableEntry(schema, table.name))
    if found:
        if not table.alias and (table.name != found.name or not table.this.quoted):
            table.set("alias", exp.TableAlias(this=table.this.copy()))
            _forget_schema(query, table)
        table.set("this", actual.this)
    table.set("db", actual.args.get("db"))
    table.set("catalog", actual.args.get("catalog"))
    return found


def _forget_schema(query: exp.Expr, table: exp.Table) -> None:
    """Once a table has an alias, `schema.table.column` no longer finds it."""
    for column in query.find_all(exp.Column):
        if column.db and column.table == table.name:
            column.set("db", None)
            column.set("catalog", None)


def _is_own(table: exp.Table) -> bool:
    return bool(table.meta.get("own"))
