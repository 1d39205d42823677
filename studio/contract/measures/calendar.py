"""Service levels by the calendar: rows come in each period, or by a time of day."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from itertools import islice
from typing import Any, NamedTuple

from studio.contract.durations import SECONDS, read_duration
from studio.contract.fields import Field
from studio.contract.measures.ages import ServiceLevel
from studio.contract.measures.base import Bump, Direction, Measure, with_fields
from studio.contract.types.values import zone_named
from studio.errors import StudioError

EVERY_DAY = "* * *"
DAYS = {"every day": EVERY_DAY, "business days": "* * 1-5"}  # as the last three fields of a cron expression
_PERIODS = {"min": "minute", "h": "hour", "d": "day", "w": "week", "mo": "month", "y": "year"}
_ADVERBS = {"hourly": "1h", "daily": "1d", "weekly": "1w", "monthly": "1mo", "quarterly": "3mo", "yearly": "1y"}
_CLOCK = re.compile(r"(?i)(?:by )?([0-9]{1,2})(?::([0-9]{2})(?::00)?)? ?(?:(am|pm)\b)? ?(\S*)")
_OFFSET = re.compile(r"(?:UTC|GMT)?([-+])(0?[0-9]|1[0-4])(?::?([0-5][0-9]))?")
_LONGEST_PERIOD = 100 * SECONDS["y"]
_MOST_HOLIDAYS_IN_A_ROW = 1000


class Deadline(NamedTuple):
    """The last one that has passed. It was met by a row from `since` up to `due`."""

    since: datetime
    due: datetime


class Due(ServiceLevel):
    """1 while the rows for the last deadline have not come, and else 0."""

    has_threshold = False

    def deadline(self, now: datetime, of_dates: bool) -> Deadline:
        """`of_dates` is for a column of dates, which name the day that is loaded and not the moment."""
        raise NotImplementedError

    def as_level(self) -> dict[str, Any]:
        """The keys of its entry in `slaProperties`, other than the element."""
        raise NotImplementedError

    def change_from(self, old: Measure, direction: Direction) -> tuple[Bump, str]:
        verb = {Direction.STRICTER: "tightened", Direction.LOOSER: "loosened"}.get(direction, "changed")
        return Bump.PATCH, f"service level {verb}"


@with_fields
class Frequency(Due):
    """The last whole period of the calendar has rows."""

    kind = "frequency"
    amount: int = 1
    unit: str = "d"

    @classmethod
    def read(cls, field: Field, zone: str, value: Any, unit: str | None) -> "Frequency":
        """Raises ValueError with the reason."""
        amount, unit = read_duration(_ADVERBS.get(str(value).strip().lower(), value), unit)
        if unit not in _PERIODS or amount % 1 or not 0 < amount * SECONDS[unit] <= _LONGEST_PERIOD:
            raise ValueError("A frequency is a whole number of minutes, hours, days, weeks, months or years.")
        return cls(field, zone, int(amount), unit)

    def deadline(self, now: datetime, of_dates: bool) -> Deadline:
        local = now.astimezone(zone_named(self.timezone)).replace(second=0, microsecond=0)
        if self.unit in ("min", "h"):
            due = (local if self.unit == "min" else local.replace(minute=0)).astimezone(UTC)
            return Deadline(due - timedelta(seconds=self.amount * SECONDS[self.unit]), due)
        due = local.replace(hour=0, minute=0, fold=0) - timedelta(days=local.weekday() * (self.unit == "w"))
        if self.unit in ("d", "w"):
            return Deadline(due - timedelta(seconds=self.amount * SECONDS[self.unit]), due)
        due = due.replace(day=1, month=1 if self.unit == "y" else due.month)
        year, month = divmod(12 * due.year + due.month - 1 - self.amount * (12 if self.unit == "y" else 1), 12)
        return Deadline(due.replace(year=year, month=month + 1), due)

    def _implies(self, other: Measure) -> bool:
        return isinstance(other, Frequency) and self.amount * SECONDS[self.unit] <= other.amount * SECONDS[other.unit]

    @property
    def position(self) -> str:
        return f"every {_PERIODS[self.unit]}" if self.amount == 1 else f"every {self.amount} {_PERIODS[self.unit]}s"

    @property
    def promise(self) -> str:
        return f"loaded {self.position}"

    def as_level(self) -> dict[str, Any]:
        unit = self.unit if self.unit in ("h", "d") else f"{_PERIODS[self.unit]}s"
        return {"property": "frequency", "value": self.amount, "unit": unit}


@with_fields
class Availability(Due):
    """Each due day's rows are there by a time of that day."""

    kind = "timeOfAvailability"
    term = "loaded by"
    clock: str = "07:00"
    zone: str = "UTC"
    days: str = EVERY_DAY
    holidays: tuple[str, ...] = ()  # as 2027-05-06 or, for every year, 12-25

    @classmethod
    def read(cls, field: Field, zone: str, value: Any, days: str, holidays: str) -> "Availability":
        """Raises ValueError if the value is no time of day, and StudioError for any other mistake."""
        found = _CLOCK.fullmatch(str(value).strip())
        if (
            not found
            or not (found[2] or found[3])
            or int(found[1]) > (12 if found[3] else 23)
            or int(found[2] or 0) > 59
        ):
            raise ValueError(f"`{value}` is not a time of day, such as `07:00 Europe/Paris`.")
        hour = int(found[1]) % 12 + 12 * (found[3].lower() == "pm") if found[3] else int(found[1])
        listed = tuple(sorted(set(re.findall(r"[^\s,;]+", re.sub(r"(?i)^\s*(except|holidays):?", "", holidays)))))
        for day in listed:
            _require_day(day)
        own_zone = "UTC" if found[4] == "Z" else found[4] or zone
        level = cls(field, zone, f"{hour:02}:{found[2] or '00'}", own_zone, " ".join(days.lower().split()), listed)
        level.deadline(datetime.now(UTC), False)
        return level

    def deadline(self, now: datetime, of_dates: bool) -> Deadline:
        times = list(islice(self._due_times(now.astimezone(zone_or_offset(self.zone))), 2))
        if len(times) < 2:
            raise StudioError(f"The schedule `{self.days}` has no day on which rows are due.")
        # Dates may be those of the day before, which is the last that a morning's load can hold in full.
        day, zone = (times[1], zone_named(self.timezone)) if of_dates else (times[0], times[0].tzinfo)
        return Deadline(datetime.combine(day, time(), zone), times[0])

    def _due_times(self, now: datetime) -> Iterator[datetime]:
        """The latest first."""
        from cronsim import CronSim, CronSimError

        hour, minute = map(int, self.clock.split(":"))
        try:
            times = CronSim(f"{minute} {hour} {self.days}", now + timedelta(seconds=1), reverse=True)
        except CronSimError as error:
            raise StudioError(f"The schedule is not one that cron reads: {str(error).lower()}.") from None
        for each in islice(times, _MOST_HOLIDAYS_IN_A_ROW):
            if each <= now and not {f"{each:%Y-%m-%d}", f"{each:%m-%d}"} & set(self.holidays):
                yield each

    def _implies(self, other: Measure) -> bool:
        if not isinstance(other, Availability) or self.zone != other.zone or self.days not in (EVERY_DAY, other.days):
            return False
        return self.clock <= other.clock and set(self.holidays) <= set(other.holidays)

    @property
    def days_in_words(self) -> str:
        return next((name for name, days in DAYS.items() if days == self.days.replace("mon-fri", "1-5")), self.days)

    @property
    def position(self) -> str:
        days = {"every day": "", self.days: f" on the days `{self.days}`"}.get(self.days_in_words, " on business days")
        return f"{self.clock} {self.zone}{days}{' but holidays' * bool(self.holidays)}"

    @property
    def promise(self) -> str:
        return f"loaded by {self.position}"

    def as_level(self) -> dict[str, Any]:
        hour, minute = map(int, self.clock.split(":"))
        value = f"{self.clock}{' ' * self.zone[0].isalpha()}{self.zone}"
        holidays = {"valueExt": f"except {', '.join(self.holidays)}"} if self.holidays else {}
        schedule = {} if self.days == EVERY_DAY else {"scheduler": "cron", "schedule": f"{minute} {hour} {self.days}"}
        return {"property": self.kind, "value": value, **holidays, **schedule}


def zone_or_offset(name: str) -> tzinfo:
    """The standard's own example has `09:00-08:00`."""
    if offset := _OFFSET.fullmatch(name):
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    return zone_named(name)


def _require_day(day: str) -> None:
    try:
        date.fromisoformat(day if re.fullmatch("[0-9]{4}-[0-9]{2}-[0-9]{2}", day) else f"2000-{day}")
    except ValueError:
        raise StudioError(f"`{day}` is not a holiday. Write 2027-05-06, or 12-25 for every year.") from None
