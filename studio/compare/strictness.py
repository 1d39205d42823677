"""Whether one rule promises all that another does."""

import math
import re
from dataclasses import replace
from decimal import Decimal
from enum import StrEnum
from functools import lru_cache
from itertools import pairwise

from studio.contract import Rule, Threshold
from studio.contract import measures as m
from studio.contract.durations import SECONDS
from studio.contract.value_formats import NUMBER_FORMATS
from studio.contract.values import compare_limits, limits_cross, list_within, lists_overlap

_PLAIN_COUNT = re.compile(r"\s*select\s+count\s*\([^()]*\)\s+from\b", re.IGNORECASE)
_SQL_WORD = re.compile(
    r"""--.*|/\*[\s\S]*?\*/|('[^']*'|"[^"]*"|`[^`]*`|\$\$[\s\S]*?\$\$|\$?\{[^{}]*\}|\w+|[<>!]=|<>|\S)"""
)


class Direction(StrEnum):
    STRICTER = "stricter"
    LOOSER = "looser"
    NEUTRAL = "neutral"

    @classmethod
    def of(cls, new_covers_old: bool, old_covers_new: bool) -> "Direction":
        if new_covers_old == old_covers_new:
            return cls.NEUTRAL
        return cls.STRICTER if new_covers_old else cls.LOOSER


def covers(one: Rule, other: Rule) -> bool:
    """Data that passes `one` passes `other`, and a breach of `one` counts at least as much."""
    if one.table != other.table or (one.only_warns and not other.only_warns):
        return False
    # Stricter values give a higher count, which helps only against an upper limit.
    comparable = measure_covers(other.measure, one.measure) or other.threshold.holds(0)
    return comparable and measure_covers(one.measure, other.measure) and threshold_covers(one, other)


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
    return all(second.holds(value) for value in _telling_values(one, first, second) if first.holds(value))


def contradict(one: Rule, other: Rule) -> bool:
    """No value of the column, or of the measure, can meet both."""
    if (one.table, one.measure.reads) != (other.table, other.measure.reads):
        return False
    match one.measure, other.measure:
        case m.Invalid(_, tuple(ours)), m.Invalid(_, tuple(theirs)) if ours != theirs:
            return not lists_overlap(ours, theirs)
        case (m.Bound() | m.Size() as a, m.Bound() | m.Size() as b) if a.comparison[0] != b.comparison[0]:
            return type(a) is type(b) and (limits_cross(a, b) or limits_cross(b, a))
    if one.measure != other.measure or one.unit != other.unit:
        return False
    values = _telling_values(one, one.threshold, other.threshold)
    return not any(one.threshold.holds(value) and other.threshold.holds(value) for value in values)


def measure_covers(one: m.Measure, other: m.Measure) -> bool:
    """Every value that is good by `one` is good by `other`."""
    if one == other:
        return True
    if set(one.reads) != set(other.reads):
        return isinstance(one, m.Query) and isinstance(other, m.Query) and _same_query(one, other)
    match one, other:
        case m.Missing(), m.Nulls():
            return True
        case m.Missing(_, ours), m.Missing(_, theirs):
            return list_within(theirs, ours)
        case m.Invalid(_, values, pattern), m.Invalid(_, their_values, their_pattern):
            within = their_values is None or (values is not None and list_within(values, their_values))
            return within and their_pattern in (None, pattern)
        case m.Bound(), m.Bound():
            return _edge_covers(one, other)
        case m.Size(), m.Size():
            return one.of == other.of and _edge_covers(one, other)
        case m.MultipleOf(_, ours), m.MultipleOf(_, theirs):
            return math.isfinite(ours) and (Decimal(str(ours)) / Decimal(str(theirs))) % 1 == 0
        case m.Format(_, ours), m.Format(_, theirs) if ours in NUMBER_FORMATS and theirs in NUMBER_FORMATS:
            (low, high), (their_low, their_high) = NUMBER_FORMATS[ours], NUMBER_FORMATS[theirs]
            return low >= their_low and high <= their_high
        case m.Format(_, ours), m.Format(_, theirs):
            return ours == theirs
        case m.RequiredKeys(_, ours), m.RequiredKeys(_, theirs):
            return set(ours) >= set(theirs)
        case m.Duplicates(), m.Duplicates():
            return True
        case m.Orphans(), m.Orphans():
            pairs = [set(zip(each.fields, each.parent_columns, strict=True)) for each in (one, other)]
            return (
                pairs[0] == pairs[1] and replace(one, fields=other.fields, parent_columns=other.parent_columns) == other
            )
        case m.Age(), m.Age():
            return type(one) is type(other)
        case m.Query(), m.Query():
            return _same_query(one, other)
        case m.Unchecked(title, _, promise), m.Unchecked(their_title, _, their_promise):
            return (title.casefold(), promise.split()) == (their_title.casefold(), their_promise.split())
    return False


def is_plain_count(query: m.Query) -> bool:
    return _PLAIN_COUNT.match(query.sql) is not None


def _same_query(one: m.Query, other: m.Query) -> bool:
    return query_words(one) == query_words(other)


@lru_cache(maxsize=4096)
def query_words(query: m.Query) -> tuple[str, ...]:
    """Without layout, comments, the case of bare words or a choice of placeholder. A parser would take longer to load
    than the whole comparison takes."""
    words = [word if word[0] in "'\"`$" else word.lower() for word in _SQL_WORD.findall(query.sql) if word]
    column = str(query.field).lower() if query.field else "{property}"
    same = {"{table}": "{object}", "{column}": column, "{property}": column, "!=": "<>"}
    same |= {f"${name}": same.get(name, name) for name in ("{object}", "{table}", "{column}", "{property}", "{schema}")}
    return tuple(same.get(word, word) for word in words if word != ";")


def _edge_covers(one: m.Bound | m.Size, other: m.Bound | m.Size) -> bool:
    order = compare_limits(one.limit, other.limit)
    if order is None or one.comparison[0] != other.comparison[0]:
        return False
    if order == 0:
        return len(one.comparison) <= len(other.comparison)
    return (order > 0) == (one.comparison[0] == ">")


def _in_seconds(rule: Rule) -> Threshold:
    old, scale = rule.threshold, SECONDS[rule.unit]
    return Threshold(old.operator, round(old.limit * scale, 6), old.upper and round(old.upper * scale, 6))


def _telling_values(rule: Rule, *thresholds: Threshold) -> list[float]:
    """A possible value at each limit, between the limits and beyond them."""
    ends = {end for each in thresholds for end in (each.limit, each.upper) if end is not None}
    edges = sorted({0, *filter(math.isfinite, ends)})
    values = [edges[0] * 2 - 1, *edges, *((a + b) / 2 for a, b in pairwise(edges)), edges[-1] * 2 + 1]
    counted = rule.measure.counts_rows or isinstance(rule.measure, m.RowCount)
    counted_by_sql = isinstance(rule.measure, m.Query) and is_plain_count(rule.measure)
    if not (counted or counted_by_sql):
        return values
    if rule.unit != "percent":
        values = [whole(value) for value in values for whole in (math.floor, math.ceil)]
    return [value for value in values if value >= 0]
