"""The part of a table that a rule is about, in words and as it is typed."""

import re
from dataclasses import dataclass, field
from typing import Literal

from studio.contract.wording import count
from studio.errors import EditRefused

_LONGEST_WINDOW = 100_000


@dataclass(frozen=True)
class Window:
    """The last whole days, up to yesterday, or the last hours, up to now."""

    column: str
    length: int = 1
    unit: Literal["day", "hour"] = "day"
    has_end: bool = True  # without one, it takes today's rows and any that are dated in the future
    # As someone's own SQL has it.
    includes_start: bool = field(default=True, compare=False)
    sql: str | None = field(default=None, compare=False)

    @property
    def is_yesterday(self) -> bool:
        return (self.length, self.unit, self.has_end) == (1, "day", True)

    def __str__(self) -> str:
        if self.is_yesterday:
            return "yesterday"
        span = f"the last {count(self.length, self.unit).removeprefix('1 ')}"
        if self.has_end or self.unit == "hour":
            return span
        return {0: "today", 1: "yesterday and today"}.get(self.length, f"{span} and today")

    def contains(self, other: "Window") -> bool:
        alike = (self.column.casefold(), self.unit) == (other.column.casefold(), other.unit)
        return alike and self.length >= other.length and (other.has_end or not self.has_end)


@dataclass(frozen=True)
class RuleScope:
    """False for the whole table."""

    where: str = ""  # SQL
    each: tuple[str, ...] = ()  # columns
    fewest_rows: int = 1  # a smaller group is not judged
    window: Window | None = None

    def __bool__(self) -> bool:
        return bool(self.where or self.each or self.window)

    def words(self, is_share: bool = False) -> str:
        """To follow a rule's own, as in `nulls ≤ 2% of yesterday's rows, for each tenant_id`."""
        span = str(self.window or "")
        if span and is_share:
            span = f" of {span}'s rows".replace("s's", "s'")
        elif span:
            span = f" in {span}" if span.startswith("the ") else f" {span}"
        where = f" where {self.where}" if self.where else ""
        floor = f" with {self.fewest_rows:,}+ rows" if self.fewest_rows > 1 else ""
        return span + where + (f", for each {' and '.join(self.each)}{floor}" if self.each else "")

    @property
    def brief(self) -> str:
        """To follow a limit where room is scarce, as in `≤ 2% daily per tenant_id`."""
        span = "" if not self.window else "daily" if self.window.is_yesterday else f"in {self.window}"
        floor = f" of {self.fewest_rows:,}+ rows" if self.fewest_rows > 1 else ""
        parts = [
            span.replace("the last ", ""),
            self.each and f"per {'+'.join(self.each)}{floor}",
            self.where and f"where {self.where}",
        ]
        return "".join(f" {part}" for part in parts if part)


WHOLE_TABLE = RuleScope()


def typed_window(text: str, column: str | None) -> Window | None:
    """From `yesterday`, `last 7 days` or `6h`. None for the whole table."""
    typed = " ".join(text.lower().split()).removeprefix("the ")
    if typed in ("", "all", "whole table"):
        return None
    typed = {"today": "0 days and today"}.get(typed, typed.replace("yesterday", "1 day"))
    found = re.fullmatch(r"(?:last )?([0-9][0-9,]{0,8})? ?(d|days?|h|hours?)( and today)?", typed)
    length = int(found[1].replace(",", "")) if found and found[1] else 1
    if found is None or length > _LONGEST_WINDOW or not (length or found[3]) or (found[3] and found[2][0] == "h"):
        raise EditRefused(f"`{text.strip()}` is not a span of time. Try `yesterday`, `last 7 days` or `last 6 hours`.")
    if column is None:
        raise EditRefused("This needs a date or timestamp column, and the contract lists none for this table.")
    return Window(column, length, "day" if found[2][0] == "d" else "hour", not found[3])
