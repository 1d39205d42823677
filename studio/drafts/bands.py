"""Computes the normal range of a daily figure, robust to past incidents."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise
from statistics import median

FEWEST_DAYS = 10
_DEVIATIONS = 4.5
_RECURRING = 3


def usual_range(by_day: Mapping[int, float], error: float, least_room: float) -> tuple[float, float]:
    """`by_day` is keyed by days before today, and `error` is how far chance alone moves the thinnest day.

    Medians keep past incidents from widening the range. Each weekday has its own, so weekends are no incidents.
    """
    weekdays = defaultdict(list)
    for ago, value in by_day.items():
        weekdays[ago % 7].append(value)
    overall = median(by_day.values())
    centres = {weekday: median(values) if len(values) > 1 else overall for weekday, values in weekdays.items()}
    # A week apart, two days share their weekday and nearly their trend, so what differs is noise.
    steps = [abs(value - by_day[ago + 7]) for ago, value in by_day.items() if ago + 7 in by_day]
    noise = 1.05 * median(steps) if len(steps) >= 7 else 1.5 * median(abs(v - overall) for v in by_day.values())
    room = max(_DEVIATIONS * max(noise * (1 + 4 / len(by_day)), error), least_room)
    low, high = min(centres.values()) - room, max(centres.values()) + room
    outside = sorted(ago for ago, value in by_day.items() if not low <= value <= high and ago > 1)
    if 1 + sum(later - earlier > 3 for earlier, later in pairwise(outside)) >= _RECURRING:
        # What keeps coming back, as a month's end does, is normal.
        values = [by_day[ago] for ago in outside]
        return min(low, min(values) - room / 2), max(high, max(values) + room / 2)
    return low, high
