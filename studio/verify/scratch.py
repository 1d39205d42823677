"""Turning a query that was tried into a rule."""

from dataclasses import replace

from studio.contract import ZERO, Rule, Threshold
from studio.contract.thresholds import round_down, round_up
from studio.verify.measurement import Measurement

_ROOM = 0.2


def rule_that_passes(tried: Rule, seen: Measurement) -> Rule:
    """The rule, with a threshold that its value meets: zero or a ceiling for bad rows, and else a round band."""
    value = seen.value or 0
    if isinstance(seen.value, bool):
        threshold = Threshold("mustBe", seen.value)
    elif value == 0:
        threshold = ZERO
    elif seen.bad_rows is not None:
        threshold = Threshold("mustBeLessOrEqualTo", round_up(value))
    else:
        threshold = Threshold(
            "mustBeBetween", round_down(value - abs(value) * _ROOM), round_up(value + abs(value) * _ROOM)
        )
    return replace(tried, threshold=threshold)
