"""Numbers, lists and other text, as the user reads them."""

import difflib
import re
from typing import Any

from studio.contract.durations import SECONDS
from studio.contract.fields import Scalar
from studio.document.numbers import exact

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def number(value: float, digits: int | None = 3) -> str:
    """Whole numbers in full, others to a few significant digits, or to all for None. Only zero shows as 0."""
    if isinstance(value, bool):
        return str(value).lower()
    if not (decimal := exact(value)).is_finite():
        return str(value)
    length = len(decimal.as_tuple().digits)
    digits, magnitude = min(digits or length, length), decimal.adjusted()
    if decimal and not -7 <= magnitude < (18 if type(value) is float else 40):
        return re.sub(r"\.?0*e", "e", f"{decimal:.{digits - 1}e}")
    return f"{decimal or 0:,.{max(digits - 1 - magnitude, 1)}f}".rstrip("0").rstrip(".")


def amount(value: float, unit: str, digits: int | None = 3) -> str:
    suffix = {"percent": "%", "rows": "", "": ""}.get(unit, f" {unit}")
    return number(value, digits) + suffix


def duration(seconds: float) -> str:
    """In the largest unit that gives at least 1."""
    unit = next((unit for unit in ("d", "h", "min") if abs(seconds) >= SECONDS[unit]), "s")
    return amount(seconds / SECONDS[unit], unit, digits=2)


def count(how_many: int, noun: str) -> str:
    return f"{how_many:,} {noun}{'' if how_many == 1 else 's'}"


def mid_sentence(words: str) -> str:
    """Without the capital that only starts a sentence. `SKU` and `iPhone` stay."""
    first = words.partition(" ")[0]
    return words[0].lower() + words[1:] if first[1:].islower() else words


def printable(text: str) -> str:
    """Text that cannot steer a terminal. Line breaks and tabs stay."""
    return _CONTROLS.sub("\ufffd", text)


def did_you_mean(word: str, choices: Any) -> str:
    close = difflib.get_close_matches(word, list(choices), n=1, cutoff=0.7)
    return f" Did you mean `{close[0]}`?" if close else ""


def quoted_list(values: tuple[Scalar, ...], word: str) -> str:
    """Such as `“a”, “b” or “c”`."""
    shown = [f"“{value}”" if isinstance(value, str) else str(value).lower() for value in values]
    return f"{', '.join(shown[:-1])} {word} {shown[-1]}" if len(shown) > 1 else "".join(shown) or "no values"
