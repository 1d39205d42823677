"""Lengths of time, as service levels write them."""

import re
from typing import Any

from studio.contract.mappings import is_number

SECONDS: dict[str, float] = {"ms": 0.001, "s": 1, "min": 60, "h": 3600, "d": 86400, "w": 604800}
SECONDS |= {"mo": 2629800, "y": 31557600}  # a year is 365.25 days, and a month a twelfth of that
_NAMES = {
    "ms": "ms millisecond milliseconds",
    "s": "s sec secs second seconds",
    "min": "min mins minute minutes",
    "h": "h hr hrs hour hours",
    "d": "d day days",
    "w": "w wk week weeks",
    "mo": "mo month months",
    "y": "y yr yrs year years",
}
_UNITS = {name: unit for unit, names in _NAMES.items() for name in names.split()}
_AMOUNT = r"([0-9]+(?:\.[0-9]+)?)"
_ISO = (
    f"P(?:{_AMOUNT}Y)?(?:{_AMOUNT}M)?(?:{_AMOUNT}W)?(?:{_AMOUNT}D)?(?:T(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?)?"
)
_ISO_FORMS = {"s": "PT{}S", "min": "PT{}M", "h": "PT{}H", "d": "P{}D", "w": "P{}W", "mo": "P{}M", "y": "P{}Y"}


def time_unit(name: str) -> str | None:
    return _UNITS.get(name.strip().lower())


def iso_duration(amount: float, unit: str) -> str | None:
    """The ISO 8601 form that reads back as this amount of this unit, if there is one."""
    form = _ISO_FORMS.get(unit)
    return form.format(amount) if form and re.fullmatch(_AMOUNT, str(amount)) else None


def read_duration(value: Any, unit: str | None) -> tuple[float, str]:
    """An amount and a key of SECONDS, from `24` with `h`, `24h` or `PT24H`. Raises ValueError with the reason."""
    if isinstance(value, str):
        if (iso := re.fullmatch(_ISO, value.strip().upper())) and any(iso.groups()):
            units = ("y", "mo", "w", "d", "h", "min", "s")
            parts = [(float(amount), name) for amount, name in zip(iso.groups(), units, strict=True) if amount]
            smallest = parts[-1][1]
            return sum(amount * SECONDS[name] for amount, name in parts) / SECONDS[smallest], smallest
        if short := re.fullmatch(rf"{_AMOUNT} *([A-Za-z]*)", value.strip()):
            value, unit = float(short[1]), short[2] or unit
    if not is_number(value) or value < 0:
        raise ValueError(f"`{value}` is not a length of time. Write a number with a `unit`, `24h` or `PT24H`.")
    if not unit:
        raise ValueError("This length of time has no `unit`. Add one, such as `unit: h`.")
    if unit.strip().lower() == "m":
        raise ValueError("The unit `m` could be minutes or months. Write `minutes` or `months`.")
    if (known := time_unit(unit)) is None:
        raise ValueError(f"`{unit}` is not a unit of time. Use s, min, h, d, w, months or y.")
    return value, known
