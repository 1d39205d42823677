import math
from itertools import pairwise

from studio.contract import Rule, Threshold
from studio.contract import measures as m
from studio.contract.durations import SECONDS
from studio.contract.scopes.figures import Kind
from studio.contract.scopes.scoped_rules import scope_of, shape_of, unscoped
from studio.contract.sql_words import conjuncts, keys, own_words


def covers(one: Rule, other: Rule) -> bool:
    """Whether data that passes `one` passes `other`, and `one` is at least as severe."""
    if one.table != other.table or (one.only_warns and not other.only_warns):
        return False
    if one.measure != other.measure and (scope_of(one) or scope_of(other)):
        return scope_covers(one, other) and covers(unscoped(one), unscoped(other))
    # Stricter values give a higher count, which helps only against an upper limit.
    comparable = other.measure.implies(one.measure) or other.threshold.holds(0)
    return comparable and one.measure.implies(other.measure) and threshold_covers(one, other)


def scope_covers(one: Rule, other: Rule) -> bool:
    """Whether a rule that holds in the scope of `one` holds in that of `other`, on any one state of the table."""
    ours, theirs, plain = scope_of(one), scope_of(other), unscoped(one)
    own, others = (_conditions(rule) for rule in (one, other))
    same_rows = own == others and ours.window == theirs.window
    has_rows = own <= others and (not ours.window or bool(theirs.window and ours.window.contains(theirs.window)))
    groups, other_groups = ({name.casefold() for name in scope.each} for scope in (ours, theirs))
    if same_rows and groups == other_groups:
        return not groups or ours.fewest_rows <= theirs.fewest_rows
    shape = shape_of(one) or shape_of(other)
    assert shape
    is_count = shape.figure.kind in (Kind.BAD_ROWS, Kind.REPEATS, Kind.QUERY)
    if (ours.fewest_rows > 1 and groups) or not (is_count and plain.threshold.holds(0)):
        return False
    if plain.tolerates_nothing and shape.figure.kind is Kind.BAD_ROWS:
        return has_rows  # however they are grouped
    if plain.tolerates_nothing or plain.unit != "percent":
        return has_rows and groups <= other_groups  # a part has no more than the whole
    # The share of a whole lies among those of its parts.
    return same_rows and shape.figure.kind is Kind.BAD_ROWS and groups >= other_groups


def _conditions(rule: Rule) -> set[tuple[str, ...]]:
    if not (isinstance(rule.measure, m.Query) and (where := scope_of(rule).where)):
        return set()
    return set(map(keys, conjuncts(own_words(where, rule.measure.dialect, rule.table, rule.measure.field))))


def same_promise(one: Rule, other: Rule) -> bool:
    return covers(one, other) and covers(other, one)


def allows_nothing(rule: Rule) -> bool:
    """Zero tolerance. A freshness of half a day is below 1 too, but is no count of bad rows."""
    rule = unscoped(rule)
    if isinstance(rule.measure, m.Query):
        return rule.tolerates_nothing and rule.threshold.limit % 1 == 0 and rule.threshold.upper is None
    return rule.measure.counts_rows and rule.tolerates_nothing


def threshold_covers(one: Rule, other: Rule) -> bool:
    """Every value that `one` accepts, `other` accepts. Rows and percentages compare only at zero."""
    one, other = unscoped(one), unscoped(other)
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
