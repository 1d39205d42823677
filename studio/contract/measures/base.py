"""What every kind of rule declares about itself. Each default suits a simple rule on one value."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeVar, dataclass_transform

from studio.contract.fields import Field
from studio.contract.measures.forms import Form
from studio.contract.tables import Column, Table
from studio.contract.types.type_names import SqlType
from studio.contract.versions import OdcsVersion

KINDS: dict[str, type[Measure]] = {}  # by `kind`; a class joins by being defined
Kind = TypeVar("Kind")


class Bump(StrEnum):
    """The part of a semantic version that a change calls for raising, the largest first."""

    MAJOR = "major"
    MINOR = "minor"
    PATCH = "patch"
    NONE = "none"

    @classmethod
    def largest(cls, bumps: Iterable[Bump]) -> Bump:
        found = set(bumps)
        return next((bump for bump in cls if bump in found), cls.NONE)


class Direction(StrEnum):
    STRICTER = "stricter"
    LOOSER = "looser"
    NEUTRAL = "neutral"

    @classmethod
    def of(cls, new_covers_old: bool, old_covers_new: bool) -> Direction:
        if new_covers_old == old_covers_new:
            return cls.NEUTRAL
        return cls.STRICTER if new_covers_old else cls.LOOSER


class Fault(NamedTuple):
    """Why a measure cannot run as it is written, for lint."""

    code: str
    message: str
    keys: tuple[str, ...] = ()  # lead from the rule's entry to the line at fault
    level: Literal["error", "warning"] = "error"


@dataclass_transform(frozen_default=True)
def with_fields(kind: type[Kind]) -> type[Kind]:
    """A frozen dataclass that inherits how it compares and prints. Making those anew would slow every start."""
    return dataclass(frozen=True, eq=False, repr=False)(kind)


@with_fields
class Measure:
    """What a rule measures, apart from any threshold. Equal measures on a table are measured once."""

    kind: ClassVar[str]  # in reports and filters
    dimension: ClassVar[str | None] = None
    # True when the value is a number of rows that break the rule, so it can be a percentage and has failing rows.
    counts_rows: ClassVar[bool] = False
    has_threshold: ClassVar[bool] = True
    noun: ClassVar[str] = "rule"  # in a diff, as in "range narrowed"
    option_keys: ClassVar[tuple[str, ...]] = ()  # the `logicalTypeOptions` that `from_option` reads
    form_order: ClassVar[int] = 50

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((type(self), *vars(self).values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}{tuple(vars(self).values())}"

    @property
    def reads(self) -> tuple[Field, ...]:
        return ()

    @property
    def logical_types(self) -> tuple[str, ...]:
        """Those of the columns that it can apply to, the likeliest first. Empty for any."""
        return ()

    def renamed(self, names: Mapping[Field, Field]) -> Self:
        return self

    def fault(self) -> Fault | None:
        return None

    # Comparing with other measures

    @property
    def topic(self) -> Hashable:
        """What stays the same when its list, bound or pattern is edited. Diff pairs rules by it."""
        return self.kind

    def implies(self, other: Measure) -> bool:
        """Whether every value that is good by this one is good by the other."""
        return self == other or (set(self.reads) == set(other.reads) and self._implies(other))

    def _implies(self, other: Measure) -> bool:
        """For a different measure of the same fields."""
        return False

    def contradicts(self, other: Measure) -> bool:
        """Whether no value can be good by both. The other is a different measure of the same fields."""
        return False

    def takes_every_value(self, type_: SqlType, logical: str | None) -> bool:
        """Whether no value of a column of that type counts as bad."""
        return False

    def change_from(self, old: Measure, direction: Direction) -> tuple[Bump, str]:
        """The version bump that the change calls for, and its name."""
        return classify_change(self.noun, direction)

    # Words

    @property
    def promise(self) -> str:
        """In a few words, such as `multiple of 5`."""
        return self.kind

    @property
    def good_value(self) -> str:
        """Completes "Each value is …", for a reader who has never seen a contract."""
        return self.promise

    @property
    def term(self) -> str:
        """What is negotiated, such as `minimum`."""
        return self.kind

    @property
    def position(self) -> str | None:
        """The stand that it takes on its term, such as `≥ 0`. None if only the threshold takes one."""
        return self.promise

    def label(self, strict: bool, limit: str) -> tuple[str, str]:
        """A rule's words, and its threshold to follow them. `strict` is for a rule that tolerates no row."""
        return self.promise, "" if strict or not self.counts_rows else f", misses {limit}"

    def breach(self, one: bool) -> str:
        """Completes "3 of 10 rows …"."""
        return f"break{'s' * one} “{self.promise}”"

    # Spelling in ODCS: as an option if possible, else as a library metric, else as SQL

    @classmethod
    def from_option(cls, column: Column, key: str, value: Any) -> Measure | None:
        """For one of `option_keys`. None if the value will not do."""
        return None

    def as_options(self, standard: OdcsVersion) -> dict[str, Any] | None:
        return None

    def as_metric(self, table: Table) -> dict[str, Any] | None:
        """The keys of a `quality` entry that say what is measured."""
        return None

    def as_old_metric(self) -> dict[str, Any] | None:
        """The same before ODCS v3.1.0."""
        return None

    def as_conditions(self, dialect: str | None) -> list[str]:
        """SQL that is true of a bad row: the condition to write, then others that read back as this measure."""
        return []

    @classmethod
    def from_condition(cls, condition: str, column: Column | None) -> Iterable[Measure]:
        """Candidates. One counts only if `as_conditions` gives the same condition back."""
        return ()

    # The rule form

    @classmethod
    def forms(cls) -> dict[str, Form]:
        return {}

    def as_form(self) -> tuple[str, str] | None:
        """A key of `forms` and the setting's text, if one setting can express it."""
        return (self.kind, "") if self.kind in self.forms() else None


@with_fields
class FieldMeasure(Measure):
    field: Field

    @property
    def reads(self) -> tuple[Field, ...]:
        return (self.field,)

    def renamed(self, names: Mapping[Field, Field]) -> Self:
        return replace(self, field=names.get(self.field, self.field))


class ValueMeasure(FieldMeasure):
    """Counts the rows whose value, taken alone, breaks the rule."""

    dimension: ClassVar[str] = "conformity"
    counts_rows = True


def classify_change(noun: str, direction: Direction) -> tuple[Bump, str]:
    """Narrowing breaks producers' data, and a change that is neither way may break anyone."""
    if direction is Direction.LOOSER:
        return Bump.MINOR, f"{noun} widened"
    return Bump.MAJOR, f"{noun} {'narrowed' if direction is Direction.STRICTER else 'changed'}"
