"""A rule's days as a sparkline, or as a bar chart with limits and a day cursor."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from rich.text import Text

from studio.contract import Rule, wording
from studio.formats.sparklines import BLOCKS, NO_ROWS, Bar, bars, days_per_bar
from studio.tui.text import outcome_label, paint, prose
from studio.verification.history.record import History, name_day

_LABEL_ROOM = 24


class LimitLine(NamedTuple):
    value: float
    label: str
    role: str


def sparkline(history: History, rule: Rule, width: int) -> Text:
    """One line of at most `width` cells."""
    return _line([(bar.sign, _role(bar)) for bar in bars(history.values(rule) or (), history.verdicts(rule), width)])


def day_chart(
    history: History, rule: Rule, limits: Sequence[LimitLine], width: int, height: int, cursor: int | None = None
) -> Text:
    """The last line names the dates and the time column. `cursor` is the index of a day."""
    values, room = history.values(rule) or (), width - _LABEL_ROOM
    drawn = bars(values, history.verdicts(rule), room)
    at = None if cursor is None else cursor // days_per_bar(len(values), room)
    lines = [*_bar_lines(drawn, limits, height - 1, rule.unit, at), _axis(history, len(drawn))]
    for line in lines:
        line.truncate(width, overflow="ellipsis")
    return Text("\n").join(lines)


def day_line(history: History, rule: Rule, cursor: int) -> Text:
    """What `verify` would have said on the day under the cursor."""
    day, result = history.days[cursor], history.results(rule)[cursor]
    return Text("  ").join(
        [paint(f"{day:%a} {name_day(day)}", "bold"), outcome_label(result.outcome), prose(result.message)]
    )


def next_failed_day(history: History, rule: Rule, cursor: int, step: int, otherwise: int | None = None) -> int:
    """The nearest after the cursor or, with a step of -1, before it."""
    failed = [index for index, held in enumerate(history.verdicts(rule)) if held is False]
    return next(
        (day for day in failed[::step] if (day - cursor) * step > 0), cursor if otherwise is None else otherwise
    )


def _bar_lines(drawn: list[Bar], limits: Sequence[LimitLine], height: int, unit: str, at: int | None) -> list[Text]:
    """Each limit is a labelled line across. One far above the rest sits at the top."""
    highest = max((bar.value for bar in drawn if bar.value), default=0)
    least = max(highest, min((limit.value for limit in limits), default=0))
    top = max([least, *(limit.value for limit in limits if not least or limit.value <= 4 * least)]) or 1
    lines = []
    for row in reversed(range(height)):
        here = [limit for limit in limits if min(max(math.ceil(limit.value / top * height) - 1, 0), height - 1) == row]
        marks = []
        for index, bar in enumerate(drawn):
            eighths = 0 if bar.value is None else max(round(bar.value / top * height * 8), 1) - 8 * row
            if eighths > 0:
                sign, role = BLOCKS[min(eighths, 8)], _role(bar)
            elif index == at:
                sign, role = "│", "primary"
            else:
                sign, role = ("╌", here[0].role) if here else (NO_ROWS if row == 0 else " ", "muted")
            marks.append((sign, "primary" if index == at else role))
        labels = [paint(("↑ " if limit.value > top else "") + limit.label, limit.role) for limit in here]
        if not labels and row == height - 1 and highest == top:
            labels = [paint(wording.count(int(top), "row") if unit == "rows" else wording.amount(top, unit), "muted")]
        lines.append(_line(marks) + Text(" ") + Text(", ").join(labels))
    return lines


def _axis(history: History, width: int) -> Text:
    first, last = name_day(history.days[0]), name_day(history.days[-1])
    middle = " rebuilt from today's rows ".center(max(width - len(first) - len(last), 0))
    zone = "" if history.timezone == "UTC" else f", {history.timezone}"
    return paint(f"{first}{middle}{last} by {history.column}{zone}", "muted")


def _role(bar: Bar) -> str:
    return "error" if bar.failed else "muted"


def _line(marks: Sequence[tuple[str, str]]) -> Text:
    runs = groupby(marks, key=lambda mark: mark[1])
    return Text().join(paint("".join(sign for sign, _ in run), role) for role, run in runs)
