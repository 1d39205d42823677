"""The result of checking a batch: valid records, rejected records and their breaches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from studio.verification import Report

T = TypeVar("T")


@dataclass(frozen=True)
class Breach:
    """One rule that a record broke. It holds no value from the record."""

    id: str
    kind: str
    column: str | None
    message: str


@dataclass(frozen=True, slots=True)
class Rejected:
    index: int
    record: Any = field(repr=False)  # as it was given; a row of a data frame is a dict
    breaches: tuple[Breach, ...]

    @property
    def rules(self) -> list[str]:
        """The ids that `verify` gives the same rules."""
        return [breach.id for breach in self.breaches]


@dataclass(frozen=True)
class Batch:
    valid: Any = field(repr=False)  # the other records, as given and in order; a data frame for a data frame
    rejected: list[Rejected]
    _make_report: Callable[[], Report] = field(repr=False, compare=False)

    @cached_property
    def report(self) -> Report:
        """Every rule, judged on all the batch's records, rejected ones included."""
        return self._make_report()


def without(items: Sequence[T], indexes: list[int]) -> list[T]:
    """The indexes ascend."""
    kept: list[T] = []
    for before, index in zip([-1, *indexes], [*indexes, len(items)], strict=True):
        kept += items[before + 1 : index]
    return kept
