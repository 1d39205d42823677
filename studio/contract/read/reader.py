"""From a document to its tables, columns and rules."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from studio.contract.mappings import entries_of, mapping_of, text_of
from studio.contract.measures import ITEMS, MAP_KEYS, MAP_VALUES, Broken, Field
from studio.contract.model import Contract
from studio.contract.notes import noted
from studio.contract.read.column_rules import column_rules, key_rules
from studio.contract.read.quality import quality_rules
from studio.contract.read.relationships import relationship_rules
from studio.contract.read.service_levels import service_level_rules
from studio.contract.rule import Rule, Spelling
from studio.contract.tables import Column, Table
from studio.document import Document, KeyPath


def read_contract(document: Document, previous: Contract | None = None) -> Contract:
    """Never fails: an invalid contract gives all that can be read.

    An edit leaves the data that it does not touch as the same objects, so what `previous` read from those is kept.
    """
    contract = read_outline(document, previous)
    known = previous.rules_by_column if previous and previous.dialect == contract.dialect else {}
    by_column: dict[tuple[str, int], tuple[Rule, ...]] = {}
    return replace(contract, rules=tuple(_rules(contract, known, by_column)), rules_by_column=by_column)


def read_outline(document: Document, previous: Contract | None = None) -> Contract:
    """Tables and columns, without rules."""
    settings = document.data if isinstance(document.data, dict) else {}
    return Contract(document, settings, read_tables(settings, previous.tables if previous else ()))


def read_tables(settings: dict[str, Any], previous: Sequence[Table] = ()) -> tuple[Table, ...]:
    before = {table.path: table for table in previous}
    tables = []
    for index, written in entries_of(settings, "schema"):
        old = before.get(path := ("schema", index))
        if old and old.settings is written:
            tables.append(old)
        elif names := _names(written):
            tables.append(Table(*names, path, written, _columns(written, path, None, old.columns if old else ())))
    return tuple(tables)


def _names(element: dict[str, Any]) -> tuple[str, str] | None:
    name, physical = text_of(element, "name"), text_of(element, "physicalName")
    either = name or physical
    return (either, physical or either) if either else None


def _columns(
    parent: dict[str, Any], path: KeyPath, within: Field | None, previous: Sequence[Column] = ()
) -> tuple[Column, ...]:
    before = {column.path[-1]: column for column in previous}
    columns = []
    for index, written in entries_of(parent, "properties"):
        if (old := before.get(index)) and old.settings is written:
            columns.append(old)
        elif names := _names(written):
            field = within.child(names[1]) if within else Field(names[1])
            columns.append(_column(names[0], field, (*path, "properties", index), written))
    if within and (items := mapping_of(parent, "items")):
        columns.append(_column("items", within.child(ITEMS), (*path, "items"), items))
    return tuple(columns)


def _column(name: str, field: Field, path: KeyPath, settings: dict[str, Any]) -> Column:
    entries = tuple(
        _column(key, field.child(step), (*path, "map", key), entry)
        for key, step in (("key", MAP_KEYS), ("value", MAP_VALUES))
        if "map" in settings and (entry := mapping_of(mapping_of(settings, "map"), key))
    )
    return Column(name, field, path, settings, _columns(settings, path, field), entries)


def _rules(
    contract: Contract,
    known: Mapping[tuple[str, int], tuple[Rule, ...]],
    by_column: dict[tuple[str, int], tuple[Rule, ...]],
) -> Iterator[Rule]:
    for table in contract.tables:
        for column in table.columns:
            key = (table.physical_name, id(column))
            rules = known.get(key) or tuple(_rules_under(contract, table, column))
            if key in known or all(map(_stands_alone, column.walk())):
                by_column[key] = rules
            yield from rules
        yield from (noted(rule, table.settings) for rule in relationship_rules(contract, table, None))
        yield from quality_rules(contract, table, None)
        if len(table.columns) != len(entries_of(table.settings, "properties")):
            yield from _nameless(table.physical_name, table.settings, (*table.path, "properties"), "column")
    yield from _nameless("", contract.settings, ("schema",), "table")
    yield from (noted(rule, contract.settings) for rule in service_level_rules(contract))
    holders: list[tuple[KeyPath, dict[str, Any], str]] = [((), contract.settings, "at the top of the file")]
    holders += [(("servers", i), server, "under a server") for i, server in entries_of(contract.settings, "servers")]
    for path, holder, place in holders:
        for index, _ in entries_of(holder, "quality"):
            misplaced = Broken("quality rule", f"`quality` belongs under a table or a column, not {place}.")
            yield Rule("", misplaced, spelling=Spelling.QUALITY, path=(*path, "quality", index))


def _rules_under(contract: Contract, table: Table, top: Column) -> Iterator[Rule]:
    for column in top.walk():
        native = (
            *column_rules(contract, table, column),
            *key_rules(table, column),
            *relationship_rules(contract, table, column),
        )
        yield from (noted(rule, column.settings) for rule in native)
        yield from quality_rules(contract, table, column)


def _stands_alone(column: Column) -> bool:
    """Whether its rules stay the same whatever becomes of other columns."""
    settings = column.settings
    names_others = any("properties" in mapping_of(entry, "arguments") for _, entry in entries_of(settings, "quality"))
    return not (names_others or "primaryKey" in settings or "relationships" in settings)


def _nameless(table: str, holder: dict[str, Any], path: KeyPath, what: str) -> Iterator[Rule]:
    for index, written in entries_of(holder, str(path[-1])):
        if not _names(written):
            broken = Broken(what, f"This {what} has no `name`, so its rules cannot run.")
            yield Rule(table, broken, spelling=Spelling.DECLARATION, path=(*path, index))
