import math
from itertools import pairwise

from studio.contract import Rule, Threshold
from studio.contract import measures as m
from studio.contract.durations import SECONDS


def covers(one: Rule, other: Rule) -> bool:
    """Whether data that passes `one` passes `other`, and `one` is at least as severe."""
    if one.table != other.table or (one.only_warns and not other.only_warns):
        return False
    # Stricter values give a higher count, which helps only against an upper limit.
    comparable = other.measure.implies(one.measure) or other.threshold.holds(0)
    return comparable and one.measure.implies(other.measure) and threshold_covers(one, other)


def same_promise(one: Rule, other: Rule) -> bool:
    return covers(one, other) and covers(other, one)


def allows_nothing(rule: Rule) -> bool:
    """Zero tolerance. A freshness of half a day is below 1 too, but is no count of bad rows."""
    if isinstance(rule.measure, m.Query):
        return rule.tolerates_nothing and rule.threshold.limit % 1 == 0 and rule.threshold.upper is None
    return rule.measure.counts_rows and rule.tolerates_nothing


def threshold_covers(one: Rule, other: Rule) -> bool:
    """Every value that `one` accepts, `other` accepts. Rows and percentages compare only at zero."""
    counts = one.measure.counts_rows
    if counts and one.tolerates_nothing:
        return other.threshold.holds(0)
    if isinstance(one.measure, m.Age):
        first, second = _in_seconds(one), _in_seconds(other)
    elif (one.unit or "rows").casefold() == (other.unit or "rows").casefold():
        first, second = one.threshold, other.threshold
    else:
        return False
    return all(second.holds(value) for value in _sample_values(one, first, second) if first.holds(value))


def contradict(one: Rule, other: Rule) -> bool:
    """No value of the column, or of the measure, can meet both."""
    if (one.table, one.measure.reads) != (other.table, other.measure.reads):
        return False
    if one.measure != other.measure:
        return one.measure.contradicts(other.measure)
    if one.unit != other.unit:
        return False
    values = _sample_values(one, one.threshold, other.threshold)
    return not any(one.threshold.holds(value) and other.threshold.holds(value) for value in values)


def _in_seconds(rule: Rule) -> Threshold:
    old, scale = rule.threshold, SECONDS[rule.unit]
    return Threshold(old.operator, round(old.limit * scale, 6), old.upper and round(old.upper * scale, 6))


def _sample_values(rule: Rule, *thresholds: Threshold) -> list[float]:
    """Returns a possible value at each limit, between the limits and beyond them."""
    ends = {end for each in thresholds for end in each.ends}
    edges = sorted({0, *filter(math.isfinite, ends)})
    values = [edges[0] * 2 - 1, *edges, *((a + b) / 2 for a, b in pairwise(edges)), edges[-1] * 2 + 1]
    counted = rule.measure.counts_rows or isinstance(rule.measure, m.RowCount)
    counted_by_sql = isinstance(rule.measure, m.Query) and rule.measure.is_plain_count
    if not (counted or counted_by_sql):
        return values
    if rule.unit != "percent":
        values = [whole(value) for value in values for whole in (math.floor, math.ceil)]
    return [value for value in values if value >= 0]
