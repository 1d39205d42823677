"""Sparklines and bar charts of daily values. A cell that covers several days shows their maximum."""

import math
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from rich.text import Text

from studio.tui.text import paint

Values = Sequence[float | None]
_BLOCKS = " ▁▂▃▄▅▆▇█"
_NO_ROWS = "·"


class LimitLine(NamedTuple):
    value: float
    label: str
    role: str


def sparkline(values: Values, width: int, holds: Callable[[float], bool] | None = None) -> Text:
    """One line of at most `width` cells. Days for which `holds` is false take the colour of a failure."""
    cells = _cells(values, width)
    top = max((value for value in cells if value), default=1)
    marks = []
    for value in cells:
        if value is None:
            marks.append((_NO_ROWS, "muted"))
        else:
            role = "muted" if holds is None or holds(value) else "error"
            marks.append((_BLOCKS[1 + max(round(7 * value / top), 0)], role))
    return _line(marks)


def chart(
    values: Values,
    limits: Sequence[LimitLine],
    width: int,
    height: int,
    top_label: Callable[[float], str],
    role: Callable[[float], str],
) -> list[Text]:
    """Bars of `height` lines, with a labelled line across for each limit. One far above the rest sits at the top."""
    cells = _cells(values, width)
    highest = max((value for value in cells if value), default=0)
    least = max(highest, min((limit.value for limit in limits), default=0))
    top = max([least, *(limit.value for limit in limits if not least or limit.value <= 4 * least)]) or 1
    lines = []
    for row in reversed(range(height)):
        here = [limit for limit in limits if min(max(math.ceil(limit.value / top * height) - 1, 0), height - 1) == row]
        marks = []
        for value in cells:
            eighths = 0 if value is None else max(round(value / top * height * 8), 1) - 8 * row
            if value is not None and eighths > 0:
                marks.append((_BLOCKS[min(eighths, 8)], role(value)))
            elif here:
                marks.append(("╌", here[0].role))
            else:
                marks.append((_NO_ROWS if row == 0 else " ", "muted"))
        labels = [paint(("↑ " if limit.value > top else "") + limit.label, limit.role) for limit in here]
        if not labels and row == height - 1 and highest == top:
            labels = [paint(top_label(top), "muted")]
        lines.append(_line(marks) + Text(" ") + Text(", ").join(labels))
    return lines


def chart_width(days: int, room: int) -> int:
    """How many cells the days take, with the same number of days in each."""
    return math.ceil(days / math.ceil(days / max(room, 1)))


def _line(marks: Sequence[tuple[str, str]]) -> Text:
    runs = groupby(marks, key=lambda mark: mark[1])
    return Text().join(paint("".join(sign for sign, _ in run), role) for role, run in runs)


def _cells(values: Values, width: int) -> list[float | None]:
    step = math.ceil(len(values) / max(width, 1))
    groups = (values[start : start + step] for start in range(0, len(values), step))
    return [max((value for value in group if value is not None), default=None) for group in groups]
