"""What a rule measures, apart from any threshold. Equal measures on a table are measured once."""

from dataclasses import dataclass
from typing import ClassVar, Literal

Scalar = str | int | float | bool
Comparison = Literal[">=", ">", "<=", "<"]
ITEMS = None
MAP_KEYS, MAP_VALUES = "{key}", "{value}"
# How many seconds the clock that wrote a value may be ahead of the one that reads it.
CLOCK_SKEW = 300


@dataclass(frozen=True)
class Field:
    """A column, or a value inside one, by physical names.

    The step ITEMS stands for each item of an array, and MAP_KEYS and MAP_VALUES for each key and value of a map.
    """

    column: str
    steps: tuple[str | None, ...] = ()

    def child(self, step: str | None) -> "Field":
        return Field(self.column, (*self.steps, step))

    @property
    def repeats(self) -> bool:
        """Whether one row can hold many of it."""
        return any(step in (ITEMS, MAP_KEYS, MAP_VALUES) for step in self.steps)

    def __str__(self) -> str:
        return self.column + "".join("[]" if step is ITEMS else f".{step}" for step in self.steps)


@dataclass(frozen=True)
class Measure:
    kind: ClassVar[str]
    dimension: ClassVar[str | None] = None
    # True when the value is a number of rows that break the rule, so it can be a percentage and has failing rows.
    counts_rows: ClassVar[bool] = False

    @property
    def reads(self) -> tuple[Field, ...]:
        return ()


@dataclass(frozen=True)
class ValueMeasure(Measure):
    """Counts the rows whose value, taken alone, breaks the rule."""

    dimension: ClassVar[str] = "conformity"
    counts_rows = True
    field: Field

    @property
    def reads(self) -> tuple[Field, ...]:
        return (self.field,)


@dataclass(frozen=True)
class KeyMeasure(Measure):
    """Counts rows by comparing a key with other rows."""

    counts_rows = True
    fields: tuple[Field, ...]

    @property
    def reads(self) -> tuple[Field, ...]:
        return self.fields


@dataclass(frozen=True)
class Nulls(ValueMeasure):
    kind = "nulls"
    dimension = "completeness"


@dataclass(frozen=True)
class Missing(ValueMeasure):
    """Null, or one of the values that stand in for null."""

    kind = "missing"
    dimension = "completeness"
    values: tuple[Scalar, ...]


@dataclass(frozen=True)
class Invalid(ValueMeasure):
    """Outside the list, or not matching the ECMA-262 pattern."""

    kind = "invalid"
    values: tuple[Scalar, ...] | None = None
    pattern: str | None = None


@dataclass(frozen=True)
class Bound(ValueMeasure):
    """Values for which `value <comparison> limit` does not hold. Dates and times are ISO text."""

    kind = "bound"
    dimension = "accuracy"
    comparison: Comparison
    limit: int | float | str
    timezone: str = "UTC"


@dataclass(frozen=True)
class MultipleOf(ValueMeasure):
    kind = "multipleOf"
    step: int | float


@dataclass(frozen=True)
class Size(ValueMeasure):
    kind = "size"
    of: Literal["characters", "items", "properties"]
    comparison: Literal[">=", "<="]
    limit: int


@dataclass(frozen=True)
class Dimensions(ValueMeasure):
    """Vectors of any other length."""

    kind = "dimensions"
    count: int


@dataclass(frozen=True)
class Format(ValueMeasure):
    """A named format of text (`email`) or of numbers (`u8`), or the date pattern of a text column."""

    kind = "format"
    name: str
    logical_type: str = "string"


@dataclass(frozen=True)
class UniqueItems(ValueMeasure):
    kind = "uniqueItems"


@dataclass(frozen=True)
class RequiredKeys(ValueMeasure):
    kind = "requiredKeys"
    dimension = "completeness"
    keys: tuple[str, ...]


@dataclass(frozen=True)
class Duplicates(KeyMeasure):
    kind = "duplicates"
    dimension = "uniqueness"


@dataclass(frozen=True)
class Orphans(KeyMeasure):
    """Non-null keys with no parent.

    The parent's names are physical when it is in the same contract. Otherwise they are as written, and are looked up
    in `parent_file`, then in the other contracts of the run, then in the database.
    """

    kind = "relationship"
    dimension = "consistency"
    parent: str
    parent_columns: tuple[str, ...]
    parent_schema: str | None = None
    parent_file: str | None = None
    parent_steps: tuple[tuple[str | None, ...], ...] = ()  # for each parent column, if any key is inside one

    @property
    def parent_fields(self) -> tuple[Field, ...]:
        steps = self.parent_steps or ((),) * len(self.parent_columns)
        return tuple(map(Field, self.parent_columns, steps))


@dataclass(frozen=True)
class RowCount(Measure):
    kind = "rowCount"
    dimension = "completeness"


@dataclass(frozen=True)
class Age(Measure):
    """Seconds from a column's newest or oldest value to the database's clock."""

    dimension = "timeliness"
    field: Field
    timezone: str = "UTC"

    @property
    def reads(self) -> tuple[Field, ...]:
        return (self.field,)


@dataclass(frozen=True)
class Freshness(Age):
    kind = "freshness"


@dataclass(frozen=True)
class Retention(Age):
    kind = "retention"


@dataclass(frozen=True)
class Query(Measure):
    """SQL as written, placeholders and variables included. `dialect` is None when the contract has no server."""

    kind = "sql"
    sql: str
    field: Field | None = None
    dialect: str | None = None
    spells: Measure | None = None  # the built-in measure whose shape it has

    @property
    def reads(self) -> tuple[Field, ...]:
        return (self.field,) if self.field else ()


@dataclass(frozen=True)
class ColumnType(Measure):
    """The column exists, with the types that the contract states."""

    kind = "type"
    dimension = "conformity"
    field: Field
    logical: str | None = None
    physical: str | None = None
    dialect: str | None = None
    timezone: bool | None = None

    @property
    def reads(self) -> tuple[Field, ...]:
        return (self.field,)


@dataclass(frozen=True)
class TableShape(Measure):
    """The table exists, and has no columns beyond these."""

    kind = "schema"
    dimension = "conformity"
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Unchecked(Measure):
    """A promise that no query can show. `promise` is what it says, so that a change to it can be seen."""

    kind = "unchecked"
    title: str
    reason: str
    promise: str = ""
    meant_to_run: bool = False  # by another engine, or in a format that we lack; not so prose


@dataclass(frozen=True)
class UnresolvedAge(Unchecked):
    """A service level whose length holds a variable. A run reads it again, with the value."""

    age: Age | None = None
    value: str = ""
    unit: str | None = None


@dataclass(frozen=True)
class Broken(Measure):
    """A rule that was meant to run, and is written so that it cannot."""

    kind = "broken"
    title: str
    reason: str


def value_list(values: list[Scalar | None] | tuple[Scalar | None, ...]) -> tuple[Scalar, ...]:
    """The listed values without null or repeats, in one order, so that equal lists are equal measures."""
    unique = {(isinstance(value, str), isinstance(value, bool), value) for value in values if value is not None}
    return tuple(value for _, _, value in sorted(unique))
