"""Entries of `relationships`, in the short notation and the fully qualified one."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from studio.contract import measures as m
from studio.contract.mappings import items_of, text_of
from studio.contract.model import Contract
from studio.contract.rule import Rule, Spelling
from studio.contract.tables import Column, Table, find_element


class Reference(NamedTuple):
    file: str | None
    schema: str | None
    table: str
    names: tuple[str, ...]  # a column, then any nested properties


def relationship_rules(contract: Contract, table: Table, column: Column | None) -> Iterator[Rule]:
    parent = column or table
    for place, entry in items_of(parent.settings, "relationships"):
        try:
            if not isinstance(entry, dict):
                raise ValueError("`relationships` must be a list of entries such as `to: customers.id`.")
            measure: m.Measure = _orphans(contract, table, column, entry)
        except ValueError as problem:
            measure = m.Broken("relationship", str(problem))
        yield Rule(
            table.physical_name,
            measure,
            id=text_of(entry, "id") if isinstance(entry, dict) else None,
            under=column.field if column else None,
            spelling=Spelling.RELATIONSHIP,
            path=(*parent.path, *place),
        )


def read_reference(text: str, contract: Contract) -> Reference:
    file, _, place = text.rpartition("#")
    if "/" in place:
        names = place.strip("/").split("/")[1::2]
        schema = None
    else:
        names = place.split(".")
        schema = names.pop(0) if len(names) > 2 and contract.table(names[0]) is None else None
    if len(names) < 2:
        raise ValueError(f"`{text}` must name a table and a column, as in `customers.id`.")
    return Reference(file or None, schema, names[0], tuple(names[1:]))


def _references(entry: dict[str, Any], key: str, contract: Contract) -> list[Reference]:
    written = entry.get(key)
    if not written:
        raise ValueError(f"This relationship needs `{key}`.")
    references = [read_reference(str(text), contract) for text in (written if isinstance(written, list) else [written])]
    if len({reference[:3] for reference in references}) > 1:
        raise ValueError(f"The columns in `{key}` must be of one table.")
    return references


def _orphans(contract: Contract, table: Table, column: Column | None, entry: dict[str, Any]) -> m.Orphans:
    if column:
        fields: tuple[m.Field, ...] = (column.field,)
    else:
        origins = _references(entry, "from", contract)
        if contract.table(origins[0].table) is not table:
            raise ValueError(f"`from` must name columns of `{table.name}`, the table that it is written under.")
        fields = tuple(field_named(table, origin.names) for origin in origins)
    targets = _references(entry, "to", contract)
    if len(targets) != len(fields):
        raise ValueError(f"This relationship pairs {len(fields)} column(s) with {len(targets)}.")
    file, schema, name, _ = targets[0]
    parent = None if file or schema else contract.table(name)
    keys = [field_named(parent, target.names) for target in targets]
    steps = tuple(key.steps for key in keys) if any(key.steps for key in keys) else ()
    columns = tuple(key.column for key in keys)
    return m.Orphans(fields, parent.physical_name if parent else name, columns, schema, file, steps)


def field_named(table: Table | None, names: tuple[str, ...]) -> m.Field:
    column = table.column(names[0]) if table else None
    field = column.field if column else m.Field(names[0])
    for name in names[1:]:
        # The properties of an array's items are named as if they were the array's own.
        while column and [child.field.steps[-1] for child in column.children] == [m.ITEMS] and name != "items":
            column = column.children[0]
            field = column.field
        column = find_element(column.children, name) if column else None
        field = column.field if column else field.child(name)
    return field
