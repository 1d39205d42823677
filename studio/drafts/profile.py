"""A table's profile: counts over all rows, and a sample from which to propose rules."""

import math
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from statistics import StatisticsError, correlation, fmean
from typing import Any

from studio.contract.measures import Field
from studio.contract.types.type_names import SqlType
from studio.contract.types.value_formats import NUMBER_TYPES
from studio.drafts import name_hints
from studio.drafts.text_patterns import TextShape
from studio.sources import ColumnInfo, TableInfo

DAY = 86400
HISTORY_DAYS = 70
STAND_INS = ("", " ", "-", "--", "?", "N/A", "n/a", "#N/A", "NULL", "null", "(null)", "NaN", "nan", "undefined")
# Each of these can also be a real value.
POSSIBLE_STAND_INS = ("NA", "None", "none", "unknown", "Unknown", "UNKNOWN", "TBD")
MOST_LISTED = 30


@dataclass(eq=False)
class ColumnProfile:
    """Times are held as positions: seconds from now, negative in the past."""

    column: ColumnInfo
    sample: list[Any]  # in step with the other columns' samples
    classification: str | None = None
    shape: TextShape | None = None
    nulls: int | None = None
    filled: int = 0
    low: float | None = None  # the smallest number or length
    high: float | None = None  # the largest number or length, or the newest time
    counts: dict[Any, int] = field(default_factory=dict)  # of every value, when there are few
    first_seen: dict[Any, float] = field(default_factory=dict)  # on the table's `order` column

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def field(self) -> Field:
        return Field(self.column.name)

    @property
    def type(self) -> SqlType:
        return self.column.type

    @property
    def is_integer(self) -> bool:
        return self.type.logical == "integer"

    @property
    def is_number(self) -> bool:
        return self.type.logical in NUMBER_TYPES and self.type.name != "money"

    @property
    def is_time(self) -> bool:
        return self.type.logical in ("date", "timestamp")

    @property
    def is_text(self) -> bool:
        return self.type.is_text

    @cached_property
    def is_quantity(self) -> bool:
        """A number that measures something, and is not an id, a code or part of a date."""
        if not self.is_number or not self.values or name_hints.is_identifier(self.name):
            return False
        last = name_hints.words(self.name)[-1]
        if not self.is_integer and any(value % 1 for value in self.values):
            return True
        # A `response_time` is a quantity, and a `start_time` in seconds since 1970 is not.
        coded = last in name_hints.CODES and len(self.tally) <= MOST_LISTED
        dated = last in name_hints.CALENDAR and (last != "time" or self.ordered[0] > 1e8)
        numbering = len(self.tally) == len(self.values) > 100 and self.ordered[-1] - self.ordered[0] < 2 * self.filled
        return not (coded or dated or numbering)

    @property
    def has_typical_value(self) -> bool:
        """An average near zero, as of a temperature, is no base for a ratio. Amounts with refunds have one."""
        if not self.is_quantity or len(self.tally) < 3:
            return False
        if self.is_integer and self.ordered[0] >= 0 and self.ordered[-1] <= 12:
            return False  # a small count has no unit to change, and its bounds say enough
        if name_hints.has_word(self.name, name_hints.AMOUNTS):
            return self.quantile(0.6) > 0 or self.quantile(0.02) >= 0
        if name_hints.has_word(self.name, name_hints.SIGNED):
            return self.quantile(0.02) > self.quantile(0.5) / 4 > 0 or (self.is_skewed and self.quantile(0.02) >= 0)
        low, middle, high = (self.quantile(share) for share in (0.25, 0.5, 0.95))
        return self.quantile(0.02) >= 0 or (low > 0 and high - middle > 4 * (middle - low))

    @cached_property
    def values(self) -> list[Any]:
        return [value for value in self.sample if value is not None]

    @cached_property
    def tally(self) -> Counter[Any]:
        return Counter(self.values)

    @cached_property
    def ordered(self) -> list[Any]:
        return sorted(self.values)

    def quantile(self, share: float) -> float:
        return float(self.ordered[round(share * (len(self.ordered) - 1))])

    @cached_property
    def is_skewed(self) -> bool:
        """A few large or negative values would sway its average."""
        return self.quantile(0.02) < 0 or _spread(self.values) > 1.2 * abs(fmean(self.values))

    @cached_property
    def scatter(self) -> float:
        """The relative error of a typical value taken from one row."""
        if self.is_skewed:
            return _spread([math.log(value) for value in self.values if value > 0] or [0])
        return _spread(self.values) / (abs(fmean(self.values)) or 1)


@dataclass
class DayProfile:
    rows: int = 0
    first: float = 0
    last: float = 0
    nulls: dict[str, int] = field(default_factory=dict)
    # How many values went into it, and their average: of the logarithms, for a skewed column.
    averages: dict[str, tuple[int, float]] = field(default_factory=dict)


@dataclass(eq=False)
class TableProfile:
    table: TableInfo
    rows: int
    columns: list[ColumnProfile]
    time: ColumnProfile | None = None  # when each row arrived
    order: ColumnProfile | None = None  # that, or an id that counts up
    days: dict[int, DayProfile] = field(default_factory=dict)  # by days before today

    @property
    def sampled(self) -> int:
        return len(self.columns[0].sample) if self.columns else 0

    @cached_property
    def by_field(self) -> dict[Field, ColumnProfile]:
        return {column.field: column for column in self.columns}

    def rises(self, values: list[Any]) -> bool:
        """Whether later rows have larger values."""
        both = zip(values, self.order.sample if self.order else (), strict=False)
        pairs = [pair for pair in both if None not in pair][:: self.sampled // 500 + 1]
        try:
            return len(pairs) > 5 and correlation(*(_ranks(side) for side in zip(*pairs, strict=True))) > 0.5
        except StatisticsError:
            return False

    def grows(self, column: ColumnProfile) -> bool:
        return name_hints.has_word(column.name, name_hints.COUNTERS) or self.rises(column.sample)


def _spread(values: list[float]) -> float:
    mean = fmean(values)
    return math.sqrt(fmean((value - mean) * (value - mean) for value in values))


def _ranks(values: tuple[Any, ...]) -> list[int]:
    rank = {value: place for place, value in enumerate(sorted(values))}
    return [rank[value] for value in values]
