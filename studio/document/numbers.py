"""Numbers that keep every digit. A float stands for its shortest spelling, so `0.1` is one tenth."""

import json
import math
import operator
import os
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any


def _comparison(compare: Callable[[Any, Any], bool]) -> Any:
    def method(self: "LongDecimal", other: object) -> Any:
        if not isinstance(other, int | float | Decimal):
            return NotImplemented
        theirs = exact(other)
        return compare is operator.ne if theirs.is_nan() else compare(self.decimal, theirs)

    return method


class LongDecimal(float):
    """A fraction with more digits than a float holds. It compares and prints exactly; arithmetic is a float's."""

    decimal: Decimal

    def __new__(cls, decimal: Decimal) -> "LongDecimal":
        number = super().__new__(cls, decimal)
        number.decimal = decimal
        return number

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __hash__(self) -> int:
        return hash(self.decimal)

    def __repr__(self) -> str:
        return f"{self.decimal:f}".rstrip("0")

    def __neg__(self) -> "LongDecimal":
        return LongDecimal(self.decimal.copy_negate())

    def __abs__(self) -> "LongDecimal":
        return LongDecimal(self.decimal.copy_abs())

    def __reduce__(self) -> tuple[Any, ...]:
        return LongDecimal, (self.decimal,)

    def is_integer(self) -> bool:
        return False


def exact(number: float | Decimal) -> Decimal:
    return Decimal(repr(number) if isinstance(number, float) else number)


def read_number(written: str | Decimal) -> float:
    """A float where that loses no digit, else an int or a LongDecimal. Raises ValueError for other text."""
    rounded = float(written)
    # Past a float's range, an exponent could ask for any number of digits.
    if not rounded or not math.isfinite(rounded) or (decimal := Decimal(written)) == exact(rounded):
        return rounded
    return int(decimal) if decimal == decimal.to_integral_value() else LongDecimal(decimal)


def measured_number(value: Any) -> Any:
    """A value from a driver, with a Decimal as an int if it is whole, and else with all its digits."""
    if not isinstance(value, Decimal):
        return value
    return int(value) if value.is_finite() and value == value.to_integral_value() else read_number(value)


def with_decimals(data: Any, convert: Callable[[LongDecimal], object] = exact) -> Any:
    """A copy with plain Decimals, for a library that refuses a subclass of float."""
    if isinstance(data, dict):
        return {key: with_decimals(item, convert) for key, item in data.items()}
    if isinstance(data, list | tuple):
        return [with_decimals(item, convert) for item in data]
    return convert(data) if isinstance(data, LongDecimal) else data


def json_text(data: Any, *, indent: int | None = 2, ensure_ascii: bool = True) -> str:
    """`json` has no hook for how a number is written, so long ones pass through it as marked text."""
    mark = os.urandom(16).hex()
    text = json.dumps(with_decimals(data, lambda number: f"{mark}{number}"), indent=indent, ensure_ascii=ensure_ascii)
    return re.sub(f'"{mark}([^"]*)"', r"\1", text)
