"""Round limits: moving a rule one step, finding one that passes, and reading one as typed."""

import math
import re
from dataclasses import replace

from studio.contract import measures as m
from studio.contract.durations import time_unit
from studio.contract.measures.queries import condition_of, count_where
from studio.contract.rule import Rule
from studio.contract.threshold import OPERATOR_SIGNS, ZERO, Threshold
from studio.document.numbers import read_number
from studio.errors import EditRefused

_COARSE = (1, 2, 5)
_FINE = (1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9)
_HOURS = (1, 2, 3, 4, 6, 8, 12, 18, 24, 36, 48, 72, 96, 168)
_SMALLEST_PERCENT = 0.01
_TYPED_SIGNS = {"<=": "≤", ">=": "≥", "!=": "≠", "<>": "≠", "==": "="}


def round_up(value: float, steps: tuple[float, ...] = _FINE) -> float:
    """The nearest round number at or above the value."""
    return -round_down(-value, steps) if value < 0 else min(n for n in _ladder(value, steps) if n >= value)


def round_down(value: float, steps: tuple[float, ...] = _FINE) -> float:
    return -round_up(-value, steps) if value < 0 else max(n for n in _ladder(value, steps) if n <= value)


def passing_threshold(rule: Rule, value: float) -> Threshold | None:
    """The tightest round threshold, of the rule's own shape, that the value meets."""
    old = rule.threshold
    if isinstance(value, bool) or not math.isfinite(value):
        return None
    exact = rule.unit == "rows" and abs(value) <= 20
    above, below = (value, value) if exact else (round_up(value), round_down(value))
    if old.operator == "mustBeBetween" and old.upper is not None:
        return Threshold(old.operator, old.limit, above) if value > old.upper else replace(old, limit=below)
    if old.operator.startswith("mustBeLess") or (old == ZERO and value > 0):
        return Threshold("mustBeLessOrEqualTo", above)
    return Threshold("mustBeGreaterOrEqualTo", below) if old.operator.startswith("mustBeGreater") else None


def nudge(rule: Rule, up: bool) -> Rule:
    """The rule with the number that it shows moved one round step."""
    measure, old = rule.measure, rule.threshold
    if rule.tolerates_nothing and isinstance(measure, m.Size):
        return replace(rule, measure=replace(measure, limit=max(measure.limit + (1 if up else -1), 0)))
    if rule.tolerates_nothing and isinstance(measure, m.Bound) and not isinstance(measure.limit, str):
        return replace(rule, measure=replace(measure, limit=_step(measure.limit, up, whole=measure.limit % 1 == 0)))
    if not measure.has_threshold or isinstance(old.limit, bool):
        raise EditRefused("This rule has no threshold to move.")
    if old.upper is not None:
        low, high = _step(old.limit, not up), _step(old.upper, up)
        if low >= high:
            raise EditRefused("This range cannot be narrower. Press enter to type one.")
        return replace(rule, threshold=Threshold(old.operator, low, high))
    counts = measure.counts_rows or (isinstance(measure, m.Query) and condition_of(measure.sql) is not None)
    if counts and rule.tolerates_nothing:
        if not up:
            raise EditRefused("This rule already tolerates nothing.")
        unit = "percent" if measure.counts_rows else rule.unit
        return replace(rule, threshold=Threshold("mustBeLessOrEqualTo", 0.1 if unit == "percent" else 1), unit=unit)
    if rule.unit == "h" and _HOURS[0] < old.limit < _HOURS[-1]:
        moved: float = min(h for h in _HOURS if h > old.limit) if up else max(h for h in _HOURS if h < old.limit)
    elif rule.unit == "percent":
        moved = min(_step(old.limit, up, _COARSE if old.limit < 1 + (not up) else _FINE), 100)
    else:
        moved = _step(old.limit, up, whole=old.limit % 1 == 0)
    if counts and moved < _SMALLEST_PERCENT:
        return replace(rule, threshold=ZERO)
    return replace(rule, threshold=replace(old, limit=moved if isinstance(measure, m.Query) else max(moved, 0)))


def read_threshold(text: str, rule: Rule) -> Rule:
    """The rule with a threshold as typed: `<= 1%`, `24h`, `0`, `10..20`. A bare number keeps its operator and unit."""
    typed = text.strip().lower()
    for ascii_sign, sign in _TYPED_SIGNS.items():
        typed = typed.replace(ascii_sign, sign)
    number = r"(-?(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]*)\.?[0-9]+|-?[0-9]{1,3}(?:,[0-9]{3})+) *(%|(?!and)[a-z]+)?"
    found = re.fullmatch(rf"([=≠<>≤≥]|(?:not )?between)? *{number}(?: *(?:\.\.|and) *{number})?", typed)
    if found is None:
        raise EditRefused(f"`{text}` is not a threshold. Try `0`, `<= 1%`, `> 1000`, `10..20` or `24h`.")
    sign, first, first_unit, second, second_unit = found.groups()
    stays_share = rule.unit == "percent" and not (sign or rule.tolerates_nothing) and first.strip("0.,")
    unit = _typed_unit(first_unit or second_unit or ("%" if stays_share else None), rule)
    ends = [read_number(end.replace(",", "")) for end in (first, second) if end]
    if unit == "percent" and not all(0 <= end <= 100 for end in ends):
        raise EditRefused("A percentage lies between 0 and 100.")
    if second:
        if ends[0] >= ends[1]:
            raise EditRefused("A range needs the lower number first.")
        threshold = Threshold("mustNotBeBetween" if sign == "not between" else "mustBeBetween", *ends)
    elif sign and sign.endswith("between"):
        raise EditRefused("A range needs two numbers, such as `10..20`.")
    elif sign:
        threshold = Threshold(next(key for key, known in OPERATOR_SIGNS.items() if known == sign), ends[0])
    elif ends[0] == 0 and (rule.measure.counts_rows or rule.threshold == ZERO):
        threshold = ZERO
    else:
        keeps = rule.threshold != ZERO and rule.threshold.upper is None
        threshold = Threshold(rule.threshold.operator if keeps else "mustBeLessOrEqualTo", ends[0])
    return in_unit(replace(rule, threshold=threshold), unit)


def in_unit(rule: Rule, unit: str) -> Rule:
    """A count of the rows that meet a condition has its unit in its query."""
    measure = rule.measure
    if (
        isinstance(measure, m.Query)
        and (shape := condition_of(measure.sql))
        and (shape[1] == "percent") != (unit == "percent")
    ):
        measure = replace(measure, sql=count_where(shape[0], unit))
    return replace(rule, measure=measure, unit=unit)


def _typed_unit(typed: str | None, rule: Rule) -> str:
    if isinstance(rule.measure, m.Age):
        if (unit := time_unit(typed or rule.unit)) is None:
            raise EditRefused(f"`{typed}` is not a unit of time here. Use s, min, h, d, w, months or y.")
        return unit
    if rule.measure.counts_rows and typed in (None, "%", "row", "rows"):
        return "percent" if typed == "%" else "rows"
    if isinstance(rule.measure, m.Query) and condition_of(rule.measure.sql) and typed in (None, "%", "row", "rows"):
        return "percent" if typed == "%" else "rows" if rule.unit == "rows" else ""
    if typed is None or typed in (rule.unit.lower(), "%" if rule.unit == "percent" else None):
        return rule.unit
    raise EditRefused(f"This rule is not measured in `{typed}`.")


def _ladder(value: float, steps: tuple[float, ...]) -> list[float]:
    if value == 0:
        return [0]
    exponent = math.floor(math.log10(value))
    rungs = (float(f"{step}e{power}") for power in range(exponent - 1, exponent + 2) for step in steps)
    return [int(rung) if rung.is_integer() else rung for rung in rungs]


def _step(value: float, up: bool, steps: tuple[float, ...] = _FINE, whole: bool = False) -> float:
    if value == 0 or (whole and abs(value + (1 if up else -1)) <= 10):
        return value + (1 if up else -1)
    margin = abs(value) * 1e-9
    return round_up(value + margin, steps) if up else round_down(value - margin, steps)
