"""Converts a rule to a dbt data test. Only dbt's own four tests are used, so it needs no package and no macro.

`not_null` on an expression counts the rows that break a rule. `accepted_values` takes them as a percentage of all
rows, or compares the result of a whole query with its threshold. A rule's scope is the test's `where`.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from sqlglot import exp

from studio.contract import ZERO, Contract, Rule
from studio.contract import measures as m
from studio.contract.scopes.figures import Kind
from studio.contract.scopes.shapes import query_shape
from studio.contract.sql_names import sql_name
from studio.formats.dbt import jinja
from studio.formats.dbt.data_tests import NOTE_KEY, DataTest
from studio.formats.dbt.known_tests import COUNTS_ROWS, COUNTS_SURPLUS
from studio.formats.exports import sql
from studio.formats.exports.filters import filtered, holds_on_no_rows
from studio.formats.exports.warehouse import parent_of
from studio.formats.rule_notes import write_note
from studio.verification.catalog.scope import Scope
from studio.verification.sql.predicates import counted_in

# From a table's schema (None for the contract's own) and name to the Jinja that stands for it.
Relations = Callable[[str | None, str], str]
# dbt puts a listed value between quotes as it is, renders it, and calls it if it looks like a call.
_UNSAFE_VALUE = re.compile(r"['\\{\r\n]|^\s*(env_var|ref|var|source|doc)\s*\(")
# dbt pastes a `where` into a Jinja string, and escapes only its double quotes.
_UNSAFE_WHERE = re.compile(r"[\\\r]")


class WantedTest(NamedTuple):
    rule: Rule | None  # None for a custom rule, which is dbt's own test
    column: str | None  # None for a test of the table
    test: DataTest


def data_test(
    rule: Rule, contract: Contract, scope: Scope, relations: Relations, listed: Callable[[str], bool]
) -> WantedTest:
    """`listed` tells whether dbt can name a column. Raises StudioError when the rule has no SQL."""
    part = filtered(rule, contract, scope)
    part = None if part and _UNSAFE_WHERE.search(part.where) else part
    plain = part.plain if part and part.plain else rule
    column = sql.plain_column(plain)
    built_in = BUILT_IN_TESTS.get(type(plain.measure)) if column and listed(column) and plain.unit == "rows" else None
    test = built_in(plain.measure, _limits(plain), scope, relations) if built_in else None
    if test and not part:
        return WantedTest(rule, column, _finished(test, rule, rule.description))
    if test is None:
        bad = part.bad if part and part.plain else sql.row_condition(rule, scope)
        if (test := _counting(plain, bad)) is None:
            test = _from_query(rule, contract, scope, relations)
        column = None
    if part:
        test = replace(test, config={"where": jinja.escape(part.where), **test.config})
    test = _finished(test, rule, sql.title(rule))
    config = test.config | {"meta": {NOTE_KEY: write_note(rule, test.meaning_under(column))}}
    return WantedTest(rule, column, replace(test, config=config))


def _unique(key: m.Duplicates, limits: dict[str, Any], scope: Scope, _: Relations) -> DataTest | None:
    if not scope.dialect.engine.compares_text_exactly or scope.column(key.fields[0]).type.is_json:
        return None
    return DataTest("unique", {}, {"fail_calc": COUNTS_SURPLUS, **limits} if limits else {})


def _accepted_values(invalid: m.Invalid, limits: dict[str, Any], scope: Scope, _: Relations) -> DataTest | None:
    values = invalid.values or ()
    if invalid.pattern is not None or not sql.values_fit(values, invalid, scope):
        return None
    if any(_UNSAFE_VALUE.search(str(value)) for value in values):
        return None
    arguments = {"values": list(values), **({} if isinstance(values[0], str) else {"quote": False})}
    return DataTest("accepted_values", arguments, {"fail_calc": COUNTS_ROWS, **limits} if limits else {})


def _relationships(link: m.Orphans, limits: dict[str, Any], scope: Scope, relations: Relations) -> DataTest | None:
    if link.parent_steps:
        return None
    parent, (key,) = parent_of(link, scope)
    to, name = relations(_other_schema(parent.schema, scope), parent.name), sql_name(key, scope.dialect.name)
    call = re.fullmatch(r"\{\{ ((?:ref|source)\([^{}]*\)) \}\}", to)
    return DataTest("relationships", {"to": call[1] if call else to, "field": jinja.escape(name)}, limits)


# The kinds that dbt has a test for. Any other, and any that one of these cannot say, goes out as the SQL of verify.
BUILT_IN_TESTS: dict[type[m.Measure], Callable[[Any, dict[str, Any], Scope, Relations], DataTest | None]] = {
    m.Nulls: lambda _nulls, limits, _scope, _: DataTest("not_null", {}, limits),
    m.Duplicates: _unique,
    m.Invalid: _accepted_values,
    m.Orphans: _relationships,
}


def _counting(rule: Rule, bad: str | None) -> DataTest | None:
    if isinstance(rule.measure, m.RowCount):
        return DataTest("not_null", {"column_name": "NULL"}, _limits(rule))
    if bad is None:
        return None
    if counted_in(rule) == "rows":
        return DataTest("not_null", {"column_name": f"CASE WHEN {bad} THEN NULL ELSE 1 END"}, _limits(rule))
    # dbt wants a whole number of failures, so the percentage is taken in the comparison that follows it.
    limits = _limits(rule, "* 100.0 / coalesce(sum(n_records), 1) ")
    arguments = {"column_name": f"CASE WHEN {bad} THEN 1 ELSE 0 END", "values": [-1], "quote": False}
    return DataTest("accepted_values", arguments, {"fail_calc": "coalesce(sum(value_field * n_records), 0)", **limits})


def _from_query(rule: Rule, contract: Contract, scope: Scope, relations: Relations) -> DataTest:
    """dbt runs the query only if there is a row in scope, so the result for none is decided here."""
    value = f"({_jinja_sql(sql.value_query(rule, scope), scope, relations)})"
    if holds_on_no_rows(rule, contract):
        # The test returns a row when this is 0, as it is for a null value.
        verdict = f"CASE WHEN {value} {sql.comparison(rule.threshold)} THEN 1 ELSE 0 END"
        return DataTest("accepted_values", {"column_name": "1", "values": [verdict], "quote": False}, {})
    shape = query_shape(rule.measure, rule.table) if isinstance(rule.measure, m.Query) else None
    is_count = counted_in(rule) is not None or (shape is not None and shape.figure.kind is Kind.QUERY)
    passes_empty = isinstance(rule.measure, m.Retention) or (is_count and rule.threshold.holds(0))
    threshold = rule.threshold.negated if passes_empty else rule.threshold
    # The test returns a row when this is 0. A null value counts as an empty table does.
    verdict = f"CASE WHEN {value} {sql.comparison(threshold)} THEN 0 ELSE 1 END"
    arguments = {"column_name": "1", "values": [verdict], "quote": False}
    return DataTest("accepted_values", arguments, {} if passes_empty else {"fail_calc": "1 - count(*)"})


def _jinja_sql(query: exp.Expr, scope: Scope, relations: Relations) -> str:
    """With each table as dbt names it, so that the test runs on dbt's target and in the right order."""
    calls: list[str] = []

    def rename(table: exp.Table) -> None:
        name = table.this
        known = name.name if name.quoted else name.name.lower()
        calls.append(relations(_other_schema(table.db, scope), known))
        table.set("alias", table.args.get("alias") or exp.TableAlias(this=name.copy()))
        for part, value in (("this", exp.var(f"\0{len(calls) - 1}\0")), ("db", None), ("catalog", None)):
            table.set(part, value)

    renamed = sql.with_tables(query, rename)
    for column in renamed.find_all(exp.Column):
        column.set("db", None)
    text = jinja.escape(scope.dialect.render(renamed))
    return re.sub("\0([0-9]+)\0", lambda found: calls[int(found[1])], text)


def _other_schema(schema: str, scope: Scope) -> str | None:
    return None if schema in ("", scope.table.entry.schema) else schema


def _limits(rule: Rule, prefix: str = "") -> dict[str, Any]:
    nothing = counted_in(rule) == "rows" and rule.tolerates_nothing
    threshold = ZERO if nothing else rule.threshold
    if threshold == ZERO and not prefix:
        return {}
    # Left at its default, `warn_if` would warn of what the rule tolerates.
    return dict.fromkeys(("error_if", "warn_if"), prefix + sql.comparison(threshold.negated))


def _finished(test: DataTest, rule: Rule, description: str | None) -> DataTest:
    config = {**({"severity": "warn"} if rule.only_warns else {}), **test.config}
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", rule.id) if rule.id else None
    return replace(test, config=config, name=name, description=description and jinja.escape(description))
