"""Describes a rule as a term, such as `email nulls`, and a position on it, such as `≤ 1%`."""

from collections.abc import Iterable

from studio.contract import Rule, labels, wording
from studio.contract import measures as m
from studio.contract.scopes.scoped_rules import scope_of, unscoped

NO_RULE = "–"


def term_name(rule: Rule, with_table: bool = False) -> str:
    """Such as `email nulls`."""
    where = labels.subject(rule) if with_table and rule.table else rule.column
    what = term_kind(rule)
    if where and isinstance(unscoped(rule).measure, m.Query):
        return f"{where}: {wording.mid_sentence(what)}"
    return f"{where} {what}" if where else what


def term_kind(rule: Rule) -> str:
    rule = unscoped(rule)
    return labels.describe_in_parts(rule)[0] if isinstance(rule.measure, m.Query) else rule.measure.term


def position(rule: Rule | None, setting: bool = True) -> str:
    """Such as `≤ 1%` or `4 values`. Without `setting`, a list, range or pattern is left out for its tolerance."""
    if rule is None:
        return NO_RULE
    scope, rule = scope_of(rule), unscoped(rule)
    measure, limit = rule.measure, labels.brief(labels.limit(rule.threshold, rule.unit))
    if not measure.counts_rows:
        words = limit if measure.has_threshold else measure.position or ""
    elif setting and measure.position is not None:
        words = measure.position + ("" if rule.tolerates_nothing else f", misses {limit}")
    else:
        words = "= 0" if rule.tolerates_nothing else limit
    words += scope.brief
    return f"{words} warns" if rule.only_warns and not isinstance(measure, m.Retention) else words


def only_tolerance_differs(rules: Iterable[Rule | None]) -> bool:
    """Whether all sides have the same list, range or pattern, so that only their thresholds need showing."""
    stated = [unscoped(rule) for rule in rules if rule]
    return len({rule.measure for rule in stated}) == 1 and not all(rule.tolerates_nothing for rule in stated)
