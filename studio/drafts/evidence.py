"""Summarizes a profile for display: top values, histograms and daily trends."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from studio.contract import wording
from studio.drafts.profile import ColumnProfile, DayProfile, TableProfile
from studio.drafts.suggestion import Evidence, Trend

_BINS = 24
_TOP = 8


def evidence_of(profile: TableProfile) -> Iterator[tuple[str | None, Evidence]]:
    """For the table, and for each column."""
    yield None, Evidence(profile.rows, profile.sampled, trends=_trend(profile, "rows", lambda day: day.rows, empty=0))
    for column in profile.columns:
        yield column.name, _column(profile, column)


def _column(profile: TableProfile, column: ColumnProfile) -> Evidence:
    name, personal, kind = column.name, bool(column.classification), column.type

    def average(day: DayProfile) -> float | None:
        mean = day.averages[name][1] if name in day.averages and not personal else None
        return math.exp(mean) if mean is not None and column.is_skewed else mean

    trends = _trend(profile, "rows", lambda day: day.rows, empty=0) if column is profile.time else ()
    trends += _trend(profile, "nulls", lambda day: 100 * day.nulls[name] / day.rows if name in day.nulls else None, "%")
    trends += _trend(profile, "typical value", average)
    top: tuple[tuple[str, float], ...] = ()
    histogram: tuple[tuple[int, ...], str, tuple[str, str]] = ((), "", ("", ""))
    counts = Counter(column.counts) or column.tally
    comparable = column.is_text or column.is_number or kind.logical == "boolean" or kind.name == "enum"
    few_values = len(counts) <= _TOP or (column.is_text and len(counts) <= len(column.values) / 4)
    if comparable and not personal and counts and few_values:
        ranked = sorted(counts.items(), key=lambda each: (-each[1], str(each[0])))[:_TOP]
        top = tuple((str(value)[:60], count / counts.total()) for value, count in ranked)
    elif column.is_text and column.values:
        histogram = _histogram(sorted(map(len, map(str, column.values))), "length", wording.number)
    elif column.values and not personal and (column.is_number or column.is_time):
        histogram = _histogram(column.ordered, "values", _day if column.is_time else wording.number)
    if histogram[0] and profile.sampled < profile.rows:
        low, high = (end if end[0] in "≤≥" else f"≈{end}" for end in histogram[2])
        histogram = (*histogram[:2], (low, high))
    sampled = profile.rows if column.counts and top else profile.sampled
    return Evidence(profile.rows, sampled, column.nulls, personal, top, *histogram, trends)


def _histogram(
    ordered: list[float], of: str, show: Callable[[float], str]
) -> tuple[tuple[int, ...], str, tuple[str, str]]:
    """Far outliers fall into the end bins, so that they do not flatten the rest."""
    low, high = ordered[len(ordered) // 100], ordered[-1 - len(ordered) // 100]
    trimmed = ordered[-1] - ordered[0] > 1.5 * (high - low) > 0
    low, high = (low, high) if trimmed else (ordered[0], ordered[-1])
    whole = isinstance(low, int) and isinstance(high, int)
    bins = min(_BINS, int(high - low) + 1) if whole or high == low else _BINS
    width = (high - low + whole) / bins
    edges = [0, *(bisect_left(ordered, low + place * width) for place in range(1, bins)), len(ordered)]
    ends = "≤" * (low > ordered[0]) + show(low), "≥" * (high < ordered[-1]) + show(high)
    return tuple(end - start for start, end in pairwise(edges)), of, ends


def _day(position: float) -> str:
    try:
        return f"{datetime.now(UTC) + timedelta(seconds=position + 60):%Y-%m-%d}"
    except OverflowError:
        return "far off"


def _trend(
    profile: TableProfile,
    title: str,
    read: Callable[[DayProfile], float | None],
    unit: str = "",
    empty: float | None = None,
) -> tuple[Trend, ...]:
    days = profile.days
    values = tuple(read(days[ago]) if ago in days else empty for ago in range(max(days, default=0), 0, -1))
    return (Trend(title, values, unit),) if any(value is not None for value in values) else ()
