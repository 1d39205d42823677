"""Suggests rules from the last weeks of data: freshness, and bands on the last complete day.

Each band is tried on every past day, in the same terms as its SQL. Volume and amounts are ratios to the days before,
so they follow growth.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from statistics import median

from sqlglot import exp

from studio.contract import Rule, Threshold, wording
from studio.contract import measures as m
from studio.contract.write.threshold_edits import round_down, round_up
from studio.drafts import name_hints
from studio.drafts.profile import DAY, HISTORY_DAYS, ColumnProfile, DayProfile, TableProfile
from studio.drafts.suggested_rules import (
    Candidate,
    DraftedTable,
    before,
    between_days,
    double,
    only_if,
    own_column,
    propose,
    typical_input,
)
from studio.drafts.suggesters.comparisons import status_links
from studio.drafts.suggesters.completeness import FEWEST_ROWS, percent_limit
from studio.drafts.suggestion import SqlKind, Trend

_HOUR = 3600
_ROUND_HOURS = (6, 12, 18, 24, 36, 48)
_FEWEST_VALUES = 8
_BASELINE_DAYS = 14
_WIDEST_RATIO = 5  # a wider band could miss a change of unit
FEWEST_DAYS = 10
_DEVIATIONS = 4.5
_RECURRING = 3


def freshness(subject: DraftedTable, profile: TableProfile) -> Iterator[Candidate]:
    time = profile.time
    if time is None or time.high is None or time.high > DAY or len(profile.days) < 5 or profile.rows < FEWEST_ROWS:
        return
    age, gap = max(-time.high, 0), _longest_gap(profile, time)
    wanted = 2 * gap if gap < DAY else 1.25 * gap + DAY / 2
    if age > 2 * _HOUR or _ends_at_midnight(profile) or time.type.logical == "date":
        # Rows may be loaded once a day, whatever times they carry, and a date is a day old when its day ends.
        wanted = max(wanted, gap + DAY * (1.5 if time.type.logical == "date" else 1) - 60)
    stopped = age > max(wanted, gap + 2 * DAY)
    hours = (wanted if stopped or age < 0.9 * wanted else age + DAY) / _HOUR
    limit, unit = next(((h, "h") for h in _ROUND_HOURS if h >= hours), (math.ceil(hours / 24), "d"))
    threshold = Threshold("mustBeLessOrEqualTo", limit)
    rule = subject.rule(m.Freshness(time.field), "fresh", "New rows keep arriving.", threshold, unit=unit)
    arrivals = f"at most {wording.duration(round_up(gap / _HOUR) * _HOUR)} apart"
    if stopped:
        reason = f"The newest value is {wording.duration(age)} old; before that, rows arrived {arrivals}."
        yield propose(rule, "history", "medium", reason, checked=False, finding=True)
    elif time.high > m.CLOCK_SKEW:
        ahead = wording.duration(time.high)
        reason = f"Rows arrive {arrivals}, but the newest is {ahead} in the future. It may need a `defaultTimezone`."
        yield propose(rule, "history", "medium", reason, checked=False, finding=True)
    else:
        reason = (
            f"On {len(profile.days)} recent days, rows arrived {arrivals}. The newest is {wording.duration(age)} old."
        )
        yield propose(rule, "history", "high" if len(profile.days) >= 28 else "medium", reason)


def _longest_gap(profile: TableProfile, time: ColumnProfile) -> float:
    days = [profile.days[ago] for ago in sorted(profile.days, reverse=True)]
    gaps = sorted(later.first - earlier.last for earlier, later in pairwise(days))
    # One gap far beyond all the others was an outage.
    between = gaps[-2] if len(gaps) >= 20 and gaps[-1] > 3 * gaps[-2] else gaps[-1]
    # Within a day only its ends are known, so the sample's empty hours and the day's rate stand in.
    hours = sorted({int(position % DAY // _HOUR) for position in time.values})
    lull = max(later - earlier - 1 for earlier, later in pairwise([*hours, hours[0] + 24])) * _HOUR
    within = max(min(day.last - day.first, lull + 8 * DAY / day.rows) for day in days[:-1])
    return max(between, within, 60)


def _ends_at_midnight(profile: TableProfile) -> bool:
    return 0 not in profile.days or profile.days[0].last == profile.days[0].first


def volume(subject: DraftedTable, profile: TableProfile) -> Iterator[Candidate]:
    if not (span := _complete_days(profile)) or profile.time is None:
        return
    rows = {ago: profile.days.get(ago, DayProfile()).rows for ago in span}
    judged = [ago for ago in span if rows.get(ago + 7, 0) >= FEWEST_ROWS]
    if len(judged) < max(FEWEST_DAYS, len(span) / 3):
        return
    ratios = {ago: rows[ago] / rows[ago + 7] for ago in judged}
    # A feed that delivers the same number of rows each day has no chance in it.
    steady = median(abs(ratio - 1) for ratio in ratios.values()) < 0.01
    error = 0 if steady else math.sqrt(2 / _thinnest([rows[ago + 7] for ago in judged]))
    if (band := _ratio_band(ratios, error)) is None:
        return
    last = span[0]
    moment, type_, dialect = subject.dialect.column(profile.time.name), profile.time.type, subject.dialect
    one = exp.Literal.number(1)
    now = exp.Count(this=only_if(dialect.since(moment, type_, last), one))
    then = exp.Count(this=only_if(before(dialect, moment, type_, last + 6), one))
    value = _if_enough(subject, then, FEWEST_ROWS, _divide(double(now), subject.on_new_line(then, 4)), neutral=1)
    query = subject.aggregate(value, between_days(dialect, moment, type_, last + 7, last - 1), None)
    promise = f"{_day_name(last)}'s rows against a week before."
    rule = subject.rule(query, "volume", promise, band, stated_dimension="completeness", severity="warning")
    yield _backtested(rule, ratios, last, "the number of rows", "× that of a week before")


def null_rates(subject: DraftedTable, profile: TableProfile) -> Iterator[Candidate]:
    if not (span := _complete_days(profile)) or profile.time is None:
        return
    days = {ago: day for ago in span if (day := profile.days.get(ago)) and day.rows >= FEWEST_ROWS}
    # These are filled in later, so the newest rows always lack them.
    late = {column for column, _, _ in status_links(profile)} | {column for column in profile.columns if column.is_time}
    for column in profile.columns:
        shares = {ago: 100 * day.nulls[column.name] / day.rows for ago, day in days.items() if column.name in day.nulls}
        if column in late or len(shares) < FEWEST_DAYS:
            continue
        usual, thinnest = median(shares.values()), _thinnest([day.rows for day in days.values()])
        error = math.sqrt(max(usual, 100 / thinnest) * (100 - usual) / thinnest)
        high = usual_range(shares, error, max(1, min(usual, (100 - usual) / 4)))[1]
        if (limit := percent_limit(high)) is None:
            continue
        last, dialect, rows = span[0], subject.dialect, exp.Count(this=exp.Star())
        empty = exp.paren(rows - exp.Count(this=own_column()))
        value = _if_enough(subject, rows, FEWEST_ROWS, _divide(exp.Literal.number("100.0") * empty, rows), neutral=0)
        where = between_days(dialect, dialect.column(profile.time.name), profile.time.type, last, last - 1)
        query, promise = subject.aggregate(value, where, column.field), f"{_day_name(last)}'s nulls."
        rule = subject.rule(
            query,
            SqlKind.DAILY_NULLS,
            promise,
            limit,
            unit="percent",
            stated_dimension="completeness",
            severity="warning",
        )
        yield _backtested(rule, shares, last, "the share of nulls", "%")


def typical_amounts(subject: DraftedTable, profile: TableProfile) -> Iterator[Candidate]:
    if not (span := _complete_days(profile)) or profile.time is None:
        return
    for column in profile.columns:
        days = {ago: day.averages[column.name] for ago, day in profile.days.items() if column.name in day.averages}
        ratios = {ago: ratio for ago in span[:-7] if (ratio := _against_baseline(days, ago, column)) is not None}
        if len(ratios) < FEWEST_DAYS or column.name in subject.parents:
            continue
        error = column.scatter / math.sqrt(_thinnest([days[ago][0] for ago in ratios]))
        if (band := _ratio_band(ratios, error)) is None:
            continue
        last, dialect, type_ = span[0], subject.dialect, profile.time.type
        moment, (counted, averaged) = dialect.column(profile.time.name), typical_input(own_column(), column)
        newest, earlier = dialect.since(moment, type_, last), before(dialect, moment, type_, last)
        now, then = (subject.on_new_line(exp.Avg(this=only_if(side, averaged)), 4) for side in (newest, earlier))
        one, zero = exp.Literal.number(1), exp.Literal.number(0)
        change = exp.Exp(this=now - then) if column.is_skewed else _divide(now, exp.Nullif(this=then, expression=zero))
        known, judged = exp.Coalesce(this=change, expressions=[one]), exp.Count(this=only_if(newest, counted))
        value = _if_enough(subject, judged, _FEWEST_VALUES, known, neutral=1)
        query = subject.aggregate(
            value, between_days(dialect, moment, type_, last + _BASELINE_DAYS, last - 1), column.field
        )
        average = "geometric mean" if column.is_skewed else "average"
        promise = f"{_day_name(last)}'s {average} against the last two weeks."
        rule = subject.rule(query, SqlKind.TYPICAL, promise, band, stated_dimension="accuracy", severity="warning")
        yield _backtested(rule, ratios, last, f"the {average}", "× that of the two weeks before")


def _against_baseline(days: Mapping[int, tuple[int, float]], ago: int, column: ColumnProfile) -> float | None:
    count, average = days.get(ago, (0, 0))
    earlier = [days[each] for each in range(ago + 1, ago + _BASELINE_DAYS + 1) if each in days]
    if count < _FEWEST_VALUES or not (total := sum(n for n, _ in earlier)):
        return None
    usual = sum(n * mean for n, mean in earlier) / total
    return math.exp(min(average - usual, 100)) if column.is_skewed else average / usual if usual > 0 else None


def _complete_days(profile: TableProfile) -> range:
    """The complete days, newest first. Empty when rows no longer arrive, or their time is rewritten."""
    days = profile.days
    if not days or profile.time is None or name_hints.has_word(profile.time.name, name_hints.REWRITTEN):
        return range(0)
    newest = min(days)
    # A day that was also empty a week earlier is a day off, and not a load that is still to come.
    waiting = [ago for ago in range(1, newest) if ago + 7 in days]
    if len(waiting) > 1:
        return range(0)
    return range(1 + len(waiting) * (newest == 2), max(days) + (max(days) == HISTORY_DAYS))


def _day_name(ago: int) -> str:
    return "Yesterday" if ago == 1 else "The day before yesterday"


def _thinnest(counts: list[int]) -> int:
    return sorted(counts)[len(counts) // 10]


def _ratio_band(ratios: Mapping[int, float], error: float) -> Threshold | None:
    logarithms = {ago: math.log(max(ratio, 0.001)) for ago, ratio in ratios.items()}
    low, high = usual_range(logarithms, error, math.log(1.4))
    if min(low, -high) < -math.log(_WIDEST_RATIO):
        return None
    # A day that is not judged counts as 1.
    return Threshold("mustBeBetween", round_down(min(math.exp(low), 0.9)), round_up(max(math.exp(high), 1.1)))


def _divide(above: exp.Expr, below: exp.Expr) -> exp.Expr:
    return exp.Div(this=above.copy(), expression=below.copy(), typed=True)


def _if_enough(subject: DraftedTable, count: exp.Expr, fewest: int, value: exp.Expr, neutral: int) -> exp.Expr:
    """A thin day gives a value that passes, since chance alone could put it anywhere."""
    return exp.case().when(count < fewest, exp.Literal.number(neutral)).else_(subject.on_new_line(value, 2))


def _backtested(rule: Rule, by_day: Mapping[int, float], last: int, what: str, unit: str) -> Candidate:
    """The rule, with how it would have fared on each past day."""
    trend = Trend(what.removeprefix("the "), tuple(by_day.get(ago) for ago in range(max(by_day), 0, -1)), unit[0])
    broken = sorted(ago for ago, value in by_day.items() if not rule.threshold.holds(value))
    healthy = [value for value in by_day.values() if rule.threshold.holds(value)] or [median(by_day.values())]
    usual = " to ".join(dict.fromkeys(wording.number(edge(healthy), 2) for edge in (min, max)))
    proposed = propose(rule, "history", "medium", f"On {len(by_day)} days, {what} was {usual}{unit}.", trend=trend)
    if not broken:
        return proposed
    if broken[0] == last:
        reason = (
            f"{_day_name(last)} {what} was {wording.number(by_day[last], 2)}{unit}; it is usually {usual}{unit[0]}."
        )
    else:
        worst = max((by_day[ago] for ago in broken), key=lambda value: abs(value - median(healthy)))
        reason = (
            f"On {len(broken)} of {len(by_day)} days, last {broken[0]} days ago, {what} reached "
            f"{wording.number(worst, 2)}{unit}; it is usually {usual}{unit[0]}."
        )
    found = replace(proposed.suggestion, reason=reason, finding=True, checked=broken[0] != last)
    return replace(proposed, suggestion=found)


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
