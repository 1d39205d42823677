"""Builds a new contract's outline: its tables and columns, without rules."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Any

from studio.contract.measures import ITEMS, Field
from studio.contract.model import DRAFT_VERSION
from studio.contract.types.type_names import SqlType
from studio.contract.write.placement import plain_name
from studio.drafts.personal_data import classify_name
from studio.sources import ColumnInfo, TableInfo


@dataclass(frozen=True)
class OutlineFacts:
    """What a table's rows add to its outline."""

    classes: Mapping[str, str] = field(default_factory=dict)
    types: Mapping[Field, str] = field(default_factory=dict)  # logical, of JSON columns and the values in them
    untyped: frozenset[str] = frozenset()  # columns whose values do not keep to one type
    misdeclared: frozenset[str] = frozenset()  # some values do not fit the declared type, if only in length


def contract_outline(
    name: str, id_: str, server: dict[str, Any] | None, tables: Sequence[TableInfo], learned: Mapping[str, OutlineFacts]
) -> dict[str, Any]:
    names = plain_names(table.name for table in tables)
    return _without_none(
        apiVersion=DRAFT_VERSION,
        kind="DataContract",
        id=id_,
        name=name,
        version="1.0.0",
        status="draft",
        servers=[server] if server else None,
        schema=[table_outline(table, names[table.name], learned.get(table.name, OutlineFacts())) for table in tables],
    )


def table_outline(table: TableInfo, name: str, learned: OutlineFacts) -> dict[str, Any]:
    names = plain_names(column.name for column in table.columns)
    return _without_none(
        name=name,
        physicalName=table.name if name != table.name else None,
        physicalType=table.entry.kind,
        description=table.entry.comment,
        properties=[column_outline(table.name, column, names[column.name], learned) for column in table.columns],
    )


def column_outline(table: str, column: ColumnInfo, name: str, learned: OutlineFacts) -> dict[str, Any]:
    inside = _inside_json(table, Field(column.name), learned.types) if column.type.is_json else {}
    typed = column.name not in learned.untyped
    inside = inside or (_inside(table, column.type) if typed else {})
    return _without_none(
        name=name,
        physicalName=column.name if name != column.name else None,
        logicalType=inside.pop("logicalType", None),
        physicalType=column.physical_type if column.name not in learned.misdeclared else None,
        description=column.comment,
        classification=classify_name(table, column.name, column.type.logical) or learned.classes.get(column.name),
        **inside,
    )


def _inside(table: str, type_: SqlType) -> dict[str, Any]:
    names = plain_names(name for name, _ in type_.fields)
    members = [_member(table, name, names[name], _inside(table, its)) for name, its in type_.fields]
    items = _inside(table, type_.item) if type_.item and type_.logical == "array" else None
    return _without_none(logicalType=type_.logical or "string", properties=members or None, items=items)


def _inside_json(table: str, parent: Field, types: Mapping[Field, str]) -> dict[str, Any]:
    if parent not in types:
        return {}
    children = (each for each in types if each.steps and each == parent.child(each.steps[-1]))
    inside = {child.steps[-1]: _inside_json(table, child, types) for child in children}
    members = [_member(table, key, key, settings) for key, settings in inside.items() if key is not ITEMS]
    return _without_none(logicalType=types[parent], properties=members or None, items=inside.get(ITEMS))


def _member(table: str, physical: str, name: str, inside: dict[str, Any]) -> dict[str, Any]:
    logical = inside.pop("logicalType", None)
    return _without_none(
        name=name,
        physicalName=physical if name != physical else None,
        logicalType=logical,
        classification=classify_name(table, physical, logical),
        **inside,
    )


def plain_names(physical_names: Iterable[str]) -> dict[str, str]:
    names = {name: name for name in physical_names}
    taken = set(names)
    for physical in names:
        if (plain := plain_name(physical)) != physical:
            names[physical] = plain = unused(plain, taken)
            taken.add(plain)
    return names


def unused(name: str, taken: set[str]) -> str:
    numbered = (f"{name}_{number}" for number in count(2))
    return next(each for each in chain([name], numbered) if each not in taken)


def _without_none(**settings: Any) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}
