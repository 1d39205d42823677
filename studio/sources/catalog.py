"""Catalog records: tables, columns and constraints."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from studio.contract.types.type_names import SqlType

if TYPE_CHECKING:
    from sqlglot import exp

_BYTES_IN_A_SHORT_ROW = 32


@dataclass(frozen=True)
class TableEntry:
    """A line of a schema's listing; cheap to get for thousands of tables."""

    schema: str
    name: str
    kind: str = "table"  # or "view", "materialized view"
    estimated_rows: int | None = None  # None is unknown, and 0 is empty
    comment: str | None = None
    stored_bytes: int | None = None  # of the storage that holds the rows, where they have not been counted

    @property
    def size_in_rows(self) -> int | None:
        """For judging what a scan would cost: the estimate, or the rows that would fit the storage. None is unknown."""
        if self.estimated_rows is None and self.stored_bytes is not None:
            return self.stored_bytes // _BYTES_IN_A_SHORT_ROW
        return self.estimated_rows


@dataclass(frozen=True)
class Misfits:
    """Values that do not have their column's type, where the source allows such: in SQLite, and in a text file."""

    condition: exp.Expr  # true for their rows
    # Reading a file finds them, and leaves null in their place. Elsewhere only a scan can.
    count: int | None = None
    first: str = ""  # such as "row 12 of orders.csv"
    query: str | None = None  # SQL that lists the file, the row and the value as written


@dataclass(frozen=True)
class ColumnInfo:
    name: str
    type_name: str  # as the engine spells it
    type: SqlType  # for a domain, its base type
    nullable: bool = True
    comment: str | None = None
    labels: tuple[str, ...] = ()  # of an enum
    readable: bool = True
    misfits: Misfits | None = None
    exact: str | None = None  # for doubles that round some values: a hidden column with those values in full
    collation: str | None = None  # as SQL names it, where keys need that to match; `citext` for that type

    @property
    def physical_type(self) -> str | None:
        """As a contract states it: in lower case, unless it holds names or labels. None if it declares no type."""
        has_names = re.search(r"""['"`]|(struct|row|object) ?[(<]""", self.type_name, re.IGNORECASE)
        return (self.type_name if has_names else self.type_name.lower()) or None


@dataclass(frozen=True)
class TableInfo:
    entry: TableEntry
    columns: tuple[ColumnInfo, ...]
    passed_over: str | None = None  # on rows of a file that were not taken for data, and may have been

    @property
    def name(self) -> str:
        return self.entry.name

    def column(self, name: str) -> ColumnInfo | None:
        return self._by_name.get(name) or self._by_folded_name.get(name.casefold())

    @cached_property
    def _by_name(self) -> dict[str, ColumnInfo]:
        return {column.name: column for column in self.columns}

    @cached_property
    def _by_folded_name(self) -> dict[str, ColumnInfo]:
        alike = Counter(column.name.casefold() for column in self.columns)
        return {column.name.casefold(): column for column in self.columns if alike[column.name.casefold()] == 1}


class ForeignKey(NamedTuple):
    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]
    parent_schema: str | None = None  # None when it is the table's own


@dataclass(frozen=True)
class Constraints:
    primary_key: tuple[str, ...] = ()
    unique: tuple[tuple[str, ...], ...] = ()  # on plain columns and all rows
    foreign_keys: tuple[ForeignKey, ...] = ()
    checks: tuple[str, ...] = ()  # conditions, in the engine's dialect


def match_name(name: str, names: Collection[str]) -> str | None:
    """An exact match first, then the only match that ignores case."""
    if name in names:
        return name
    loose = [each for each in names if each.casefold() == name.casefold()]
    return loose[0] if len(loose) == 1 else None
