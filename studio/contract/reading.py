"""From a document to its tables, columns and rules."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from studio.contract.column_rules import column_rules, key_rules
from studio.contract.measures import ITEMS, MAP_KEYS, MAP_VALUES, Broken, Field
from studio.contract.model import Column, Contract, Table, entries_of, mapping_of, text_of
from studio.contract.quality import quality_rules
from studio.contract.relationships import relationship_rules
from studio.contract.rule import Rule, Spelling
from studio.contract.service_levels import service_level_rules
from studio.document import Document, KeyPath


def read_contract(document: Document) -> Contract:
    """Never fails: an invalid contract gives all that can be read."""
    contract = read_outline(document)
    return replace(contract, rules=tuple(_rules(contract)))


def read_outline(document: Document) -> Contract:
    """Tables and columns, without rules."""
    settings = document.data if isinstance(document.data, dict) else {}
    return Contract(document, settings, read_tables(settings))


def read_tables(settings: dict[str, Any]) -> tuple[Table, ...]:
    return tuple(
        Table(*names, ("schema", index), table, _columns(table, ("schema", index), None))
        for index, table in entries_of(settings, "schema")
        if (names := _names(table))
    )


def _names(element: dict[str, Any]) -> tuple[str, str] | None:
    name, physical = text_of(element, "name"), text_of(element, "physicalName")
    either = name or physical
    return (either, physical or either) if either else None


def _columns(parent: dict[str, Any], path: KeyPath, within: Field | None) -> tuple[Column, ...]:
    found = [
        (names[0], within.child(names[1]) if within else Field(names[1]), (*path, "properties", index), settings)
        for index, settings in entries_of(parent, "properties")
        if (names := _names(settings))
    ]
    if within and (items := mapping_of(parent, "items")):
        found.append(("items", within.child(ITEMS), (*path, "items"), items))
    return tuple(_column(name, field, place, settings) for name, field, place, settings in found)


def _column(name: str, field: Field, path: KeyPath, settings: dict[str, Any]) -> Column:
    entries = tuple(
        _column(key, field.child(step), (*path, "map", key), entry)
        for key, step in (("key", MAP_KEYS), ("value", MAP_VALUES))
        if (entry := mapping_of(mapping_of(settings, "map"), key))
    )
    return Column(name, field, path, settings, _columns(settings, path, field), entries)


def _rules(contract: Contract) -> Iterator[Rule]:
    for table in contract.tables:
        for top in table.columns:
            for column in top.walk():
                yield from column_rules(contract, table, column)
                yield from key_rules(table, column)
                yield from relationship_rules(contract, table, column)
                yield from quality_rules(contract, table, column)
        yield from relationship_rules(contract, table, None)
        yield from quality_rules(contract, table, None)
    yield from service_level_rules(contract)
    for index, _ in entries_of(contract.settings, "quality"):
        misplaced = Broken("quality rule", "`quality` belongs under a table or a column, not at the top of the file.")
        yield Rule("", misplaced, spelling=Spelling.QUALITY, path=("quality", index))
