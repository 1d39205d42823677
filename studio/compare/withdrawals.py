"""Limits that can no longer fail. Keeping such a rule in the text withdraws a guarantee as removing it does."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal

from studio.compare.strictness import is_plain_count, measure_covers
from studio.compare.type_changes import INTEGER_RANGES
from studio.contract import Column, Contract, Rule, Threshold
from studio.contract import measures as m
from studio.contract.durations import SECONDS
from studio.contract.sql_spelling import condition_of
from studio.contract.type_names import SqlType, parse_type
from studio.contract.value_formats import NUMBER_FORMATS
from studio.errors import StudioError
from studio.sources.pattern_syntax import Anchor, Characters, Group, Node, Repeat, complement, parse_pattern

_FAR = 1e300
_OLDEST_FEED = 100 * SECONDS["y"]
_SHARE_OF_ALL_ROWS = re.compile(r"/\s*(nullif\s*\(\s*)?count\s*\(\s*\*\s*\)", re.IGNORECASE)
_LINE_ENDS = {0x0A, 0x0D, 0x2028, 0x2029}


def withdrawal(old: Contract, was: Rule, new: Contract, now: Rule, others: Iterable[Rule]) -> str | None:
    """What `was` ruled out and nothing does any more. `others` are the new contract's rules on the same topic."""
    heirs = [r for r in others if measure_covers(r.measure, was.measure) and (was.only_warns or not r.only_warns)]
    kept = _limits(new, now)
    lost = _limits(old, was) - kept.union(*(_limits(new, each) for each in heirs))
    if lost and not kept:
        return "it can no longer fail"
    # Few bad rows harm nobody.
    if sides := lost - {"inner"} - ({"lower"} if was.measure.counts_rows else set()):
        return f"its {min(sides)} limit can no longer fail"
    return None


def _limits(contract: Contract, rule: Rule) -> set[str]:
    """Where in the measure's range the rule fails: at its `lower` end, at its `upper` end, or at some `inner` value."""
    if isinstance(rule.measure, m.Broken | m.Unchecked) or _takes_every_value(contract, rule):
        return set()
    threshold, (low, high) = rule.threshold, _range(rule)
    found = {side for side, end in (("lower", low), ("upper", high)) if not threshold.holds(end)}
    return found or ({"inner"} if _excludes_within(threshold, low, high, rule) else set())


def _range(rule: Rule) -> tuple[float, float]:
    measure = rule.measure
    if isinstance(measure, m.Age):
        return 0, _OLDEST_FEED / SECONDS[rule.unit] if isinstance(measure, m.Freshness) else _FAR
    if not isinstance(measure, m.Query):
        # The first row of a key is no duplicate.
        most = math.nextafter(100, 0) if isinstance(measure, m.Duplicates) else 100
        return 0, most if rule.unit == "percent" else _FAR
    shape = condition_of(measure.sql)
    one_select = len(re.findall(r"\bselect\b", measure.sql, re.IGNORECASE)) == 1
    # Any other percentage may be one of growth.
    is_share = rule.unit == "percent" and one_select and _SHARE_OF_ALL_ROWS.search(measure.sql)
    if is_share or (shape and shape[1] == "percent"):
        return 0, 100
    return (0, _FAR) if is_plain_count(measure) else (-_FAR, _FAR)


def _excludes_within(threshold: Threshold, low: float, high: float, rule: Rule) -> bool:
    if not threshold.operator.startswith("mustNotBe"):
        return False
    first, last = max(threshold.limit, low), min(threshold.limit if threshold.upper is None else threshold.upper, high)
    whole = rule.unit == "rows" and first <= last
    return (math.ceil(first) if whole else first) <= last


def _takes_every_value(contract: Contract, rule: Rule) -> bool:
    """Whether no value of the column's type counts as bad."""
    measure, table = rule.measure, contract.table(rule.table)
    column = table.fields.get(measure.field) if table and isinstance(measure, m.ValueMeasure) else None
    if column is None:
        return False
    type_ = parse_type(column.physical_type or "", contract.dialect)
    low, high = INTEGER_RANGES.get(type_.name, (-math.inf, math.inf))
    match measure:
        case m.Bound(_, ">=", str(limit)):
            return re.fullmatch(r"(0001-01-01)?[T ]?[0:.]*Z?", limit) is not None
        case m.Bound(_, "<=", str(limit)):
            return limit.startswith("9999-12-31")
        case m.Bound(_, comparison, int(limit) | float(limit)):
            met = {">=": limit <= low, ">": limit < low, "<=": limit >= high, "<": limit > high}
            return met[comparison] or limit == (-math.inf if comparison[0] == ">" else math.inf)
        case m.Size(_, _, ">=", limit):
            return limit == 0
        case m.Size(_, "characters", "<=", limit):
            return type_.is_text and bool(type_.parameters) and limit >= type_.parameters[0]
        case m.MultipleOf(_, step):
            return _is_of(column, type_, "integer") and (1 / Decimal(str(step))) % 1 == 0
        case m.Format(_, name) if name in NUMBER_FORMATS:
            return NUMBER_FORMATS[name][0] <= low and high <= NUMBER_FORMATS[name][1]
        case m.RequiredKeys(_, keys):
            return not keys
        case m.Invalid(_, values, pattern):
            all_listed = values is None or (_is_of(column, type_, "boolean") and {True, False} <= set(values))
            return all_listed and (pattern is None or _matches_everything(pattern))
    return False


def _is_of(column: Column, type_: SqlType, logical: str) -> bool:
    return (column.logical_type or type_.logical) == logical


def _matches_everything(pattern: str) -> bool:
    try:
        return any(map(_branch_matches_everything, parse_pattern(pattern).branches))
    except StudioError:
        return False


def _branch_matches_everything(nodes: tuple[Node, ...]) -> bool:
    """A search finds the empty text anywhere. Between `^` and `$` it takes a run of any characters."""
    if len(nodes) == 1 and isinstance(nodes[0], Group) and not nodes[0].look:
        return any(map(_branch_matches_everything, nodes[0].branches))
    starts, ends = nodes[:1] == (Anchor("^"),), nodes[-1:] == (Anchor("$"),)
    inner = nodes[starts : len(nodes) - ends]
    return all(map(_may_be_empty, inner)) and (not (starts and ends) or any(map(_is_any_text, inner)))


def _may_be_empty(node: Node) -> bool:
    if isinstance(node, Group):
        return not node.look and any(all(map(_may_be_empty, branch)) for branch in node.branches)
    return isinstance(node, Repeat) and (node.least == 0 or _may_be_empty(node.node))


def _is_any_text(node: Node) -> bool:
    """`.*` counts, though it stops at a line's end."""
    if isinstance(node, Group):
        return any(len(branch) == 1 and _is_any_text(branch[0]) for branch in node.branches)
    if not (isinstance(node, Repeat) and node.most is None and isinstance(node.node, Characters)):
        return False
    refused = node.node.ranges if node.node.negated else complement(node.node.ranges)
    return not node.node.properties and all(last - first < 2 and {first, last} <= _LINE_ENDS for first, last in refused)
