from collections.abc import Hashable

from studio.contract.measures.ages import Age
from studio.contract.measures.base import Bump, Direction, Measure, classify_change, with_fields


@with_fields
class NotRun(Measure):
    has_threshold = False
    title: str
    reason: str

    @property
    def topic(self) -> Hashable:
        return self.kind, self.title.casefold()

    @property
    def promise(self) -> str:
        return self.title

    @property
    def term(self) -> str:
        return self.title

    def change_from(self, old: Measure, direction: Direction) -> tuple[Bump, str]:
        return Bump.PATCH, "changed"


@with_fields
class Unchecked(NotRun):
    """A promise that no query can show. `text` is what it says, so that a change to it can be seen."""

    kind = "unchecked"
    text: str = ""
    meant_to_run: bool = False  # by another engine, or in a format that we lack; not so prose

    @property
    def is_custom(self) -> bool:
        return self.title.startswith("custom")

    def _implies(self, other: Measure) -> bool:
        return isinstance(other, Unchecked) and (self.topic, self.position) == (other.topic, other.position)

    def change_from(self, old: Measure, direction: Direction) -> tuple[Bump, str]:
        return classify_change(self.noun, direction) if self.is_custom else super().change_from(old, direction)

    @property
    def promise(self) -> str:
        return f"{self.title}: {self.position}" if self.text and not self.is_custom else self.title

    @property
    def position(self) -> str:
        return " ".join(self.text.split())


@with_fields
class UnresolvedAge(Unchecked):
    """A service level whose length holds a variable. A run reads it again, with the value."""

    age: Age | None = None
    value: str = ""
    unit: str | None = None

    def change_from(self, old: Measure, direction: Direction) -> tuple[Bump, str]:
        return Bump.MAJOR, "changed"


@with_fields
class Broken(NotRun):
    """A rule that was meant to run, and is written so that it cannot."""

    kind = "broken"
    position = "unreadable"
    keys: tuple[str, ...] = ()  # lead from the rule's entry to the line at fault
