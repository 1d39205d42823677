"""Reports rules that no data can meet, alone or together."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations

from studio.contract import Contract, Rule, Spelling, Threshold
from studio.contract import measures as m
from studio.contract.durations import SECONDS
from studio.contract.labels import describe
from studio.contract.measures.limits import limits_cross
from studio.contract.types.column_types import resolve_type
from studio.contract.types.type_names import UNSTATED, SqlType
from studio.contract.types.values import lists_overlap, read_limit
from studio.contract.variables import has_variables
from studio.contract.wording import number
from studio.linter.message_words import shown
from studio.linter.problem import Level, Problem, at_rule

# A range's lower and upper ends. An open end lies just inside its number, which the second item says.
_End = tuple[float, int]
_ANYTHING = ((-math.inf, 0), (math.inf, 0))


def crossed_limits(contract: Contract) -> Iterator[Problem]:
    """A minimum above the maximum, of values or of sizes."""
    limits: dict[tuple[str, m.Field, object], list[tuple[Rule, m.Limit]]] = defaultdict(list)
    for rule in contract.rules:
        measure = rule.measure
        if isinstance(measure, m.Size) and rule.tolerates_nothing:
            limits[rule.table, measure.field, measure.of].append((rule, measure))
        elif isinstance(measure, m.Bound) and rule.tolerates_nothing and not has_variables(str(measure.limit)):
            if (limit := read_limit(measure.limit, _type_of(contract, rule))) is not None:
                limits[rule.table, measure.field, type(limit)].append((rule, measure))
            elif rule.spelling is Spelling.OPTION and not _has_own_format(contract, rule):
                message = f"{shown(measure.limit)} is not a date or a time. Write it like `2026-01-31` or `09:30:00`."
                yield at_rule(contract, rule, "wrong-value", message)
    for group in limits.values():
        for (floor, low), (ceiling, high) in permutations(group, 2):
            if limits_cross(low, high):
                message = f"No value can meet both {_limit(contract, floor)} and {_limit(contract, ceiling)}."
                yield at_rule(contract, floor, "contradiction", message)
                break


def lists_outside_limits(contract: Contract) -> Iterator[Problem]:
    """A list whose every value breaks a bound or a length of its column."""
    limits: dict[tuple[str, m.Field], list[tuple[Rule, m.Limit]]] = defaultdict(list)
    strict = [rule for rule in contract.rules if rule.tolerates_nothing]
    for rule in strict:
        if isinstance(rule.measure, m.Limit):
            limits[rule.table, rule.measure.field].append((rule, rule.measure))
    for rule in strict:
        measure = rule.measure
        if not (isinstance(measure, m.Invalid) and measure.values and (own := limits[rule.table, measure.field])):
            continue
        broken = [next((other for other, limit in own if _breaks(value, limit)), None) for value in measure.values]
        if all(broken):
            rivals = list(dict.fromkeys(filter(None, broken)))
            message = f"No value of this list meets {' and '.join(_limit(contract, each) for each in rivals)}."
            level: Level = "warning" if any(each.only_warns for each in (rule, *rivals)) else "error"
            yield at_rule(contract, rule, "contradiction", message, level=level)


def _breaks(value: m.Scalar, limit: m.Limit) -> bool:
    # Limits are compared in UTC, which could misplace a time of another zone.
    zoned = isinstance(limit, m.Bound) and limit.timezone != "UTC"
    if zoned or has_variables(str(value)) or (isinstance(limit, m.Size) and limit.of != "characters"):
        return False
    own = len(str(value)) if isinstance(limit, m.Size) else value
    at_least, at_most = m.Bound(limit.field, ">=", own), m.Bound(limit.field, "<=", own)
    return limits_cross(at_least, limit) or limits_cross(limit, at_most)


def impossible_thresholds(contract: Contract) -> Iterator[Problem]:
    for rule in contract.rules:
        if rule.spelling is not Spelling.QUALITY or isinstance(rule.measure, m.NotRun):
            continue
        threshold, counts = rule.threshold, rule.measure.counts_rows or isinstance(rule.measure, m.RowCount)
        outside = next((end for end in threshold.ends if not 0 <= end <= 100), None) if rule.unit == "percent" else None
        if outside is not None:
            message = f"A percentage of rows lies between 0 and 100, and this one is {number(outside)}."
        elif counts and _range(threshold)[1] < (0, 0):
            message = "A count is never below 0, so this rule always fails."
        elif rule.unit == "percent" and counts and _range(threshold)[0] > (100, 0):
            message = "No share is above 100%, so this rule always fails."
        else:
            continue
        # A query's percentage may be one of growth.
        yield at_rule(contract, rule, "threshold", message, threshold.operator, level="error" if counts else "warning")


def conflicting_rules(contract: Contract) -> Iterator[Problem]:
    """Thresholds on one measure that do not overlap, and lists of one column that share no value."""
    by_measure: dict[tuple[str, m.Measure], list[Rule]] = defaultdict(list)
    lists: dict[tuple[str, m.Field], tuple[Rule, tuple[m.Scalar, ...]]] = {}
    for rule in contract.rules:
        measure = rule.measure
        if not measure.has_threshold:
            continue
        by_measure[rule.table, measure].append(rule)
        if isinstance(measure, m.Invalid) and measure.values and rule.tolerates_nothing:
            first, allowed = lists.setdefault((rule.table, measure.field), (rule, measure.values))
            if allowed != measure.values and _share_none(allowed, measure.values, _type_of(contract, rule)):
                line = contract.line(first)
                message = f"This list shares no value with the one on line {line}, so every value fails."
                yield at_rule(contract, rule, "contradiction", message)
    for rules in by_measure.values():
        if len(rules) > 1:
            yield from _threshold_conflicts(contract, rules)


def conflicting_measures(contract: Contract) -> Iterator[Problem]:
    """Asks each kind of rule that declares `contradicts`. Limits and lists have their own checks, by column type."""
    kinds = {type(rule.measure) for rule in contract.rules} - {m.Bound, m.Size, m.Invalid}
    if all(kind.contradicts is m.Measure.contradicts for kind in kinds):
        return
    earlier: dict[tuple[str, frozenset[m.Field]], list[Rule]] = defaultdict(list)
    for rule in (rule for rule in contract.rules if rule.tolerates_nothing):
        others = earlier[rule.table, frozenset(rule.measure.reads)]
        for other in others:
            pairs = permutations({rule.measure, other.measure}, 2)
            if any(type(one) in kinds and one.contradicts(two) for one, two in pairs):
                yield _conflict(contract, other, rule)
                break
        others.append(rule)


def _conflict(contract: Contract, first: Rule, second: Rule) -> Problem:
    message = f"No data can meet both this rule and `{describe(first)}` on line {contract.line(first)}."
    level: Level = "warning" if first.only_warns or second.only_warns else "error"
    return at_rule(contract, second, "contradiction", message, second.threshold.operator, level=level)


def _threshold_conflicts(contract: Contract, rules: list[Rule]) -> Iterator[Problem]:
    """Zero is the same in rows and in percent, so a zero-tolerance rule is compared with both."""
    for unit in dict.fromkeys(_scale(rule)[0] for rule in rules):
        ranges = [
            (_range(rule.threshold, _scale(rule)[1]) if _scale(rule)[0] == unit else ((0, 0), (0, 0)), rule)
            for rule in rules
            if _scale(rule)[0] == unit or (rule.measure.counts_rows and rule.tolerates_nothing)
        ]
        (low, _), floor = max(ranges, key=lambda each: each[0][0])
        (_, high), ceiling = min(ranges, key=lambda each: each[0][1])
        if low > high and floor is not ceiling and high >= (0, 0):
            yield _conflict(contract, *sorted((floor, ceiling), key=contract.line))
            return


def _scale(rule: Rule) -> tuple[str, float]:
    return ("s", SECONDS[rule.unit]) if isinstance(rule.measure, m.Age) else (rule.unit, 1)


def _range(threshold: Threshold, scale: float = 1) -> tuple[_End, _End]:
    operator, limit = threshold.operator, threshold.limit * scale
    if operator in ("mustBe", "mustBeBetween"):
        return (limit, 0), (threshold.ends[-1] * scale, 0)
    if operator.startswith("mustBeGreater"):
        return (limit, int(operator.endswith("Than"))), _ANYTHING[1]
    if operator.startswith("mustBeLess"):
        return _ANYTHING[0], (limit, -int(operator.endswith("Than")))
    return _ANYTHING


def _type_of(contract: Contract, rule: Rule) -> SqlType:
    column = table.fields.get(rule.subject[0]) if (table := contract.table(rule.table)) else None
    return resolve_type(column, contract).stored if column else UNSTATED


def _share_none(one: tuple[m.Scalar, ...], other: tuple[m.Scalar, ...], type_: SqlType) -> bool:
    return not any(has_variables(str(value)) for value in (*one, *other)) and not lists_overlap(one, other, type_)


def _has_own_format(contract: Contract, rule: Rule) -> bool:
    return contract.document.get((*rule.path[:-1], "format")) is not None


def _limit(contract: Contract, rule: Rule) -> str:
    if rule.spelling is Spelling.OPTION:
        return f"`{rule.path[-1]}: {contract.document.get(rule.path)}`"
    return f"`{describe(rule)}` on line {contract.line(rule)}"
