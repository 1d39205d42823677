"""Turning a query from the SQL scratchpad into a rule that passes."""

from dataclasses import replace
from itertools import count

from studio.contract import ZERO, Contract, Rule, Threshold
from studio.contract.write.placement import plain_name
from studio.contract.write.threshold_edits import round_down, round_up
from studio.verification.measurement import Measurement

_ROOM = 0.2


def rule_that_passes(contract: Contract, tried: Rule, seen: Measurement) -> Rule:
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
    taken = {rule.id for rule in contract.rules}
    ids = (f"{plain_name(tried.table)}_query_{number}" for number in count(1))
    return replace(tried, threshold=threshold, id=next(each for each in ids if each not in taken))
