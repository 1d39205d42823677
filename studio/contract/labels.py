"""A rule in a few words, for lists and reports."""

import re

from studio.contract import measures as m
from studio.contract.durations import SECONDS
from studio.contract.measures.queries import condition_of
from studio.contract.rule import Rule, Spelling
from studio.contract.threshold import OPERATOR_SIGNS, Threshold
from studio.contract.wording import amount


def limit(threshold: Threshold, unit: str) -> str:
    """Such as `≤ 1%` or `between 10 and 20`."""
    # A length of time may have been worked out, as from PT1H10M, and then its last digits mean nothing.
    ends = (amount(end, unit, 12 if unit in SECONDS else None) for end in threshold.ends)
    return f"{OPERATOR_SIGNS[threshold.operator]} {' and '.join(ends)}"


def brief(words: str) -> str:
    """With `10 to 20` for a threshold's `between 10 and 20`, where room is scarce."""
    return re.sub(r"(?<!not )between (.+?) and ", r"\1 to ", words)


def describe(rule: Rule) -> str:
    """A short label without the column's name, such as `nulls ≤ 1%` or `one of 4 values`."""
    return "".join(describe_in_parts(rule))


def is_share(rule: Rule) -> bool:
    return rule.unit == "percent" and not rule.tolerates_nothing


def subject(rule: Rule) -> str:
    """Such as `orders.email`."""
    column = f"({rule.column})" if len(rule.subject) > 1 else rule.column
    return ".".join(name for name in (rule.table, column) if name) or "contract"


def describe_in_parts(rule: Rule) -> tuple[str, str]:
    """The words, which may be long, and the threshold that follows them."""
    measure, bound, strict = rule.measure, limit(rule.threshold, rule.unit), rule.tolerates_nothing
    if isinstance(measure, m.Duplicates) and rule.spelling is Spelling.PRIMARY_KEY:
        return "primary key", ""
    if not isinstance(measure, m.Query):
        return measure.label(strict, bound)
    # Only a contract with SQL rules pays for loading these.
    from studio.contract.business import business_rule, table_rules
    from studio.contract.scopes.scoped_rules import scope_of, unscoped

    if scope := scope_of(rule):
        return describe(plain := unscoped(rule)) + scope.words(is_share(plain)), ""
    known = None if rule.description else business_rule(measure, rule.table)
    if known and not (rule.id and isinstance(known[0], table_rules.BadRows)):
        words = known[0].words(known[1])
        return (
            (words, f" {bound}")
            if isinstance(known[0], table_rules.Statistic)
            else (words, f", misses {bound}" * (not strict))
        )
    condition = condition_of(measure.sql) if strict else None
    name = rule.description or rule.id or (f"no row where {condition[0]}" if condition else measure.sql)
    return " ".join(name.split()).rstrip("."), "" if strict and name != measure.sql else f" ({bound})"
