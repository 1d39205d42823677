"""Finds limits that can no longer fail, which withdraw a guarantee just as removing the rule would."""

import math
import re
from collections.abc import Iterable

from studio.contract import Contract, Rule, Threshold
from studio.contract import measures as m
from studio.contract.durations import SECONDS
from studio.contract.measures.queries import condition_of
from studio.contract.types.type_names import parse_type

_FAR = 1e300
_OLDEST_FEED = 100 * SECONDS["y"]
_SHARE_OF_ALL_ROWS = re.compile(r"/\s*(nullif\s*\(\s*)?count\s*\(\s*\*\s*\)", re.IGNORECASE)


def withdrawal(old: Contract, was: Rule, new: Contract, now: Rule, others: Iterable[Rule]) -> str | None:
    """Describes the guarantee of `was` that is lost, if any. `others` are the new rules on the same topic."""
    successors = [r for r in others if r.measure.implies(was.measure) and (was.only_warns or not r.only_warns)]
    kept = _failing_ends(new, now)
    lost = _failing_ends(old, was) - kept.union(*(_failing_ends(new, each) for each in successors))
    if lost and not kept:
        return "it can no longer fail"
    # A lower limit on bad rows guarantees nothing.
    if sides := lost - {"inner"} - ({"lower"} if was.measure.counts_rows else set()):
        return f"its {min(sides)} limit can no longer fail"
    return None


def _failing_ends(contract: Contract, rule: Rule) -> set[str]:
    """Where in the measure's range the rule fails: at its `lower` end, at its `upper` end, or at some `inner` value."""
    if isinstance(rule.measure, m.NotRun) or _takes_every_value(contract, rule):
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
    return (0, _FAR) if measure.is_plain_count else (-_FAR, _FAR)


def _excludes_within(threshold: Threshold, low: float, high: float, rule: Rule) -> bool:
    if not threshold.operator.startswith("mustNotBe"):
        return False
    first, last = max(threshold.limit, low), min(threshold.ends[-1], high)
    whole = rule.unit == "rows" and first <= last
    return (math.ceil(first) if whole else first) <= last


def _takes_every_value(contract: Contract, rule: Rule) -> bool:
    measure, table = rule.measure, contract.table(rule.table)
    column = table.fields.get(measure.field) if table and isinstance(measure, m.ValueMeasure) else None
    if column is None:
        return False
    type_ = parse_type(column.physical_type or "", contract.dialect)
    return measure.takes_every_value(type_, column.logical_type or type_.logical)
