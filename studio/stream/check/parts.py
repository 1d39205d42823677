"""Splits a long batch into parts that fit the processor's cache."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

PART_ROWS = 8000


class BatchPart(NamedTuple):
    rows: int
    values_of: Callable[[str], list[Any]]  # a column's, by its physical name


def spans(whole: range, size: int) -> Iterator[range]:
    return (whole[start : start + size] for start in range(0, len(whole), size))
