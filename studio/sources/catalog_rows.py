"""From the flat rows of a catalog query to tables and constraints."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from studio.sources.catalog import ColumnInfo, Constraints, ForeignKey, TableEntry, TableInfo

PRIMARY, UNIQUE, FOREIGN = "PRIMARY KEY", "UNIQUE", "FOREIGN KEY"


class KeyColumn(NamedTuple):
    """One column of a key. A key's columns come in their order."""

    table: str
    kind: str
    key: str
    column: str | None  # None for an expression, or a prefix of a column
    parent_schema: str | None = None
    parent: str | None = None
    parent_column: str | None = None


def gather_tables(entries: Iterable[TableEntry], columns: Iterable[tuple[str, ColumnInfo]]) -> dict[str, TableInfo]:
    """`columns` has each column with the name of its table."""
    by_table: dict[str, list[ColumnInfo]] = defaultdict(list)
    for table, column in columns:
        by_table[table].append(column)
    return {entry.name: TableInfo(entry, tuple(by_table[entry.name])) for entry in entries if entry.name in by_table}


def gather_constraints(
    schema: str, names: Sequence[str], key_columns: Iterable[KeyColumn], checks: Iterable[tuple[str, str]] = ()
) -> dict[str, Constraints]:
    keys: dict[tuple[str, str], dict[str, list[KeyColumn]]] = defaultdict(lambda: defaultdict(list))
    for part in key_columns:
        keys[part.table, part.kind][part.key].append(part)
    conditions: dict[str, list[str]] = defaultdict(list)
    for table, condition in checks:
        conditions[table].append(condition)

    def plain(table: str, kind: str) -> list[list[KeyColumn]]:
        return [parts for parts in keys[table, kind].values() if all(part.column for part in parts)]

    return {
        name: Constraints(
            next(map(_columns, plain(name, PRIMARY)), ()),
            tuple(map(_columns, plain(name, UNIQUE))),
            tuple(_foreign_key(parts, schema) for parts in plain(name, FOREIGN)),
            tuple(conditions[name]),
        )
        for name in names
    }


def _columns(parts: list[KeyColumn]) -> tuple[str, ...]:
    return tuple(str(part.column) for part in parts)


def _foreign_key(parts: list[KeyColumn], schema: str) -> ForeignKey:
    parent_columns = tuple(str(part.parent_column) for part in parts)
    parent_schema = None if parts[0].parent_schema == schema else parts[0].parent_schema
    return ForeignKey(_columns(parts), str(parts[0].parent), parent_columns, parent_schema)
