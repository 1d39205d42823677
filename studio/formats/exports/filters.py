"""Takes a scoped rule apart into an ordinary check and a row filter, which is how dbt and Soda say it."""

from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from studio.contract import Contract, Rule
from studio.contract import measures as m
from studio.contract.scopes.figures import Kind
from studio.contract.scopes.scoped_rules import scope_of, shape_of, unscoped
from studio.formats.account import Account, Fate
from studio.formats.exports.sql import condition_text
from studio.verification import Measurement, judge
from studio.verification.catalog.scope import Scope
from studio.verification.sql.predicates import counted_in
from studio.verification.sql.scoped import shape_sql


class Filtered(NamedTuple):
    where: str
    # The count that the rule limits among those rows. None if it is for each group, or no count.
    plain: Rule | None = None
    # As the rule's SQL has it, since a built-in rule's own predicate may treat a NaN or a pattern differently.
    bad: str | None = None


def filtered(rule: Rule, contract: Contract, scope: Scope) -> Filtered | None:
    """None unless the rule picks its rows by a condition that names no table."""
    shape = shape_of(rule)
    parts = shape_sql(rule.measure, scope) if shape and isinstance(rule.measure, m.Query) else None
    if shape is None or parts is None:
        return None
    # In "at least ten paid orders", what reads as the bad rows is the scope.
    counts_bad = shape.figure.kind is Kind.BAD_ROWS
    conditions = [each.unnest() for each in (None if counts_bad else parts.bad, parts.where, parts.window) if each]
    if not conditions or (where := condition_text(exp.and_(*conditions), scope)) is None:
        return None
    plain = replace(unscoped(rule, contract), unit=shape.figure.unit)
    bad = condition_text(parts.bad, scope) if counts_bad and parts.bad and counted_in(plain) else None
    is_count = bad is not None or isinstance(plain.measure, m.RowCount | m.Duplicates)
    return Filtered(where, plain, bad) if is_count and not shape.scope.each else Filtered(where)


def holds_on_no_rows(rule: Rule, contract: Contract) -> bool:
    """Whether `verify` only warns when the rule's scope is empty."""
    shape = shape_of(rule)
    return shape is not None and not judge(contract, rule, Measurement(shape.on_no_rows, in_scope=0)).is_broken


def note_scopes(account: Account, tool: str) -> None:
    """Says once what another tool does differently with any scope."""
    carried = [each.rule for each in account.entries if each.rule and each.fate is Fate.CARRIED]
    if lenient := next((rule for rule in carried if holds_on_no_rows(rule, account.contract)), None):
        reason = f"{tool} does not warn when no row is in scope. A floor on the rows of that scope fails in both tools."
        account.note(lenient.path, "scopes", reason)
    if daily := next((rule for rule in carried if (window := scope_of(rule).window) and window.unit == "day"), None):
        account.note(daily.path, "days", f"{tool} takes its days from the time zone of its own database session.")
