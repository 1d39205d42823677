"""A new contract's data, before any rules."""

from collections.abc import Iterable
from typing import Any

from studio.contract.model import DRAFT_VERSION
from studio.contract.spelling import plain_name
from studio.sources import ColumnInfo, TableInfo


def contract_outline(name: str, id_: str, server: dict[str, Any] | None, tables: list[TableInfo]) -> dict[str, Any]:
    names = _plain_names(table.name for table in tables)
    return _stated(
        apiVersion=DRAFT_VERSION,
        kind="DataContract",
        id=id_,
        name=name,
        version="1.0.0",
        status="draft",
        servers=[server] if server else None,
        schema=[table_outline(table, names[table.name]) for table in tables],
    )


def table_outline(table: TableInfo, name: str) -> dict[str, Any]:
    names = _plain_names(column.name for column in table.columns)
    return _stated(
        name=name,
        physicalName=table.name if name != table.name else None,
        physicalType=table.entry.kind,
        description=table.entry.comment,
        properties=[column_outline(column, names[column.name]) for column in table.columns],
    )


def column_outline(column: ColumnInfo, name: str) -> dict[str, Any]:
    return _stated(
        name=name,
        physicalName=column.name if name != column.name else None,
        logicalType=column.type.logical or "string",
        physicalType=column.type_name
        if "'" in column.type_name or '"' in column.type_name
        else column.type_name.lower(),
        description=column.comment,
    )


def _plain_names(physical_names: Iterable[str]) -> dict[str, str]:
    names = {name: name for name in physical_names}
    taken = set(names)
    for physical in names:
        if (plain := plain_name(physical)) != physical:
            while plain in taken:
                plain += "_"
            names[physical] = plain
            taken.add(plain)
    return names


def _stated(**settings: Any) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}
