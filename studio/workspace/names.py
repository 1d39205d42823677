"""Completions for table and column names, from the database and from the contract."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from studio.contract import Contract
from studio.contract.mappings import text_of
from studio.document import KeyPath
from studio.document.values import value_at
from studio.sources import TableEntry, TableInfo

_REFERENCES = ("element", "slaDefaultElement", "to", "from")


class Completion(NamedTuple):
    text: str
    detail: str = ""


@dataclass(frozen=True)
class Catalog:
    """The database's tables, and the columns of the table at the cursor."""

    tables: Sequence[TableEntry] = ()
    table: TableInfo | None = None


def table_named_at(data: Any, path: KeyPath) -> str | None:
    return _physical_name(value_at(data, path[:2])) if path[:1] == ("schema",) and len(path) > 3 else None


def wants_columns(path: KeyPath) -> bool:
    """Whether completions at this path need the table's columns from the database."""
    return not {"name", "physicalName", "physicalType", "validValues", "enum"}.isdisjoint(path[3:])


def names_for(contract: Contract, data: Any, path: KeyPath, catalog: Catalog) -> list[Completion]:
    """`data` holds at least the mappings along the path."""
    keys = tuple(step for step in path if isinstance(step, str))
    table = contract.table(table_named_at(data, path) or "")
    columns = catalog.table.columns if catalog.table else ()
    if keys[-1:] and keys[-1] in _REFERENCES:
        return [Completion(f"{t.name}.{c.name}", c.logical_type or "") for t in contract.tables for c in t.columns]
    if keys in (("schema", "name"), ("schema", "physicalName")):
        return [Completion(entry.name, entry.kind) for entry in catalog.tables if contract.table(entry.name) is None]
    if keys in (("schema", "properties", "name"), ("schema", "properties", "physicalName")):
        listed = {column.physical_name for column in table.columns} if table else set()
        return [Completion(column.name, column.type_name) for column in sorted(columns, key=lambda c: c.name in listed)]
    if keys[-2:] == ("arguments", "properties"):
        return [Completion(column.name, column.logical_type or "") for column in (table.columns if table else ())]
    name = _physical_name(value_at(data, path[:4])) if keys[:2] == ("schema", "properties") else None
    column = catalog.table.column(name) if catalog.table and name and keys.count("properties") == 1 else None
    if column and keys[2:] == ("physicalType",):
        return [Completion(column.type_name, "in the database")]
    if column and (keys[-1] == "validValues" or keys[-2:] == ("enum", "value")):
        return [Completion(label, "in the database") for label in column.labels]
    return []


def matching(offers: Sequence[Completion], typed: str) -> list[Completion]:
    """Returns the prefix matches, then the other substring matches."""
    wanted = typed.casefold()
    found = [offer for offer in offers if wanted in offer.text.casefold()]
    return sorted(found, key=lambda offer: not offer.text.casefold().startswith(wanted))


def _physical_name(element: Any) -> str | None:
    return text_of(element, "physicalName") or text_of(element, "name") if isinstance(element, dict) else None
