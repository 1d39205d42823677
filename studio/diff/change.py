"""One difference in meaning between two versions of a contract."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from studio.contract import Rule
from studio.contract.measures.base import Bump, Direction


@dataclass(frozen=True)
class Change:
    table: str | None
    column: str | None
    bump: Bump
    direction: Direction
    message: str
    # The rule before and after, for a change to one.
    old: Rule | None = field(default=None, repr=False)
    new: Rule | None = field(default=None, repr=False)
    # New or tightened rules, which make the change major if today's data fails them.
    demands: tuple[Rule, ...] = field(default=(), repr=False)

    @property
    def subject(self) -> str:
        column = f"({self.column})" if self.column and ", " in self.column else self.column
        return ".".join(name for name in (self.table, column) if name) or "contract"

    @property
    def only_wording(self) -> bool:
        return self.bump is Bump.PATCH and self.direction is Direction.NEUTRAL and self.old == self.new

    def to_json(self) -> dict[str, Any]:
        classed = {"bump": self.bump.value, "direction": self.direction.value}
        return {"table": self.table, "column": self.column, **classed, "message": self.message}

    def __str__(self) -> str:
        return f"{self.subject}: {self.message}"


def largest_first(changes: Iterable[Change]) -> tuple[Change, ...]:
    order = list(Bump)
    return tuple(sorted(changes, key=lambda change: order.index(change.bump)))
