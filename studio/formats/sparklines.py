"""Daily values as bars of text. A bar that covers several days shows the highest that failed, or else the highest."""

import math
from collections.abc import Sequence
from typing import NamedTuple

BLOCKS = " ▁▂▃▄▅▆▇█"
NO_ROWS = "·"


class Bar(NamedTuple):
    value: float | None
    failed: bool
    sign: str  # on one line


def days_per_bar(days: int, width: int) -> int:
    return math.ceil(days / max(width, 1)) or 1


def bars(values: Sequence[float | None], held: Sequence[bool | None], width: int) -> list[Bar]:
    """At most `width` of them."""
    finite = [value if value is not None and math.isfinite(value) else None for value in values]
    step, top = days_per_bar(len(values), width), max((abs(value) for value in finite if value), default=1)
    found = []
    for start in range(0, len(values), step):
        days = list(zip(finite[start : start + step], held[start : start + step], strict=True))
        failed = [value for value, verdict in days if verdict is False]
        value = max((each for each in failed or [value for value, _ in days] if each is not None), default=None)
        sign = NO_ROWS if value is None else BLOCKS[1 + max(round(7 * value / top), 0)]
        found.append(Bar(value, bool(failed), sign))
    return found
