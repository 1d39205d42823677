"""Moves `quality` rules from the top of the file to their table or column."""

from typing import Any

from studio.contract import Column, Contract, Table
from studio.contract.mappings import text_of
from studio.contract.read.reader import read_outline
from studio.document import Document, KeyPath
from studio.errors import EditRefused
from studio.linter.fixes.old_rules import standard_metric
from studio.linter.problem import Fix, next_item

_TABLE_KEYS = ("table", "object", "model", "dataset")
_COLUMN_KEYS = ("column", "field", "property", "element")
_ON_A_COLUMN = ("nullValues", "missingValues", "invalidValues", "duplicateValues")


def root_rules_fix(document: Document, key: str) -> Fix | None:
    contract, entries = read_outline(document), document.get((key,))
    if not contract.tables or not isinstance(entries, list) or not all(isinstance(each, dict) for each in entries):
        return None
    homes = [_destination(contract, entry) for entry in entries]
    if not all(homes):
        return None

    def edit(edited: Document) -> Document:
        for entry in entries:
            # Found again, since other fixes may have moved the tables.
            if (home := _destination(read_outline(edited), entry)) is None:
                raise EditRefused("The table or column for a rule is no longer there.")
            owner, hints, _ = home
            target = next_item(edited, (*owner, "quality"))
            edited = edited.move((key, 0), target)
            for hint in hints:
                edited = edited.remove((*target, hint))
        return edited.remove((key,))

    return Fix("move " + ("; and ".join(home[2] for home in homes if home) or "nothing, and remove `quality`"), edit)


def _destination(contract: Contract, entry: dict[str, Any]) -> tuple[KeyPath, list[str], str] | None:
    """Returns the path of a rule's table or column, the rule's keys that named it, and a description of the move."""
    table_key = next((key for key in _TABLE_KEYS if key in entry), None)
    column_key = next((key for key in _COLUMN_KEYS if key in entry), None)
    table_name, _, column_name = (text_of(entry, column_key or "") or "").rpartition(".")
    table_name = text_of(entry, table_key or "") or table_name
    tables = [contract.table(table_name)] if table_name else list(contract.tables)
    table = next((each for each in tables if each and (not column_name or each.column(column_name))), None)
    if table is None:
        return None
    name = text_of(entry, "metric") or text_of(entry, "rule") or text_of(entry, "type") or "quality"
    column, why = table.column(column_name) if column_name else None, "" if len(tables) == 1 else "the first table"
    arguments = entry.get("arguments")
    composite = isinstance(arguments, dict) and "properties" in arguments
    if column is None and (standard_metric(name) or name) in _ON_A_COLUMN and not composite:
        column, why = _key_column(table)
        if column is None:
            return None
    where = f"`{table.name}.{column.name}`" if column else f"`{table.name}`"
    words = f"the `{name}` rule to {where}" + (
        f" (it names none, so {why} was chosen)" if why and not column_name else ""
    )
    return (column or table).path, [key for key in (table_key, column_key) if key], words


def _key_column(table: Table) -> tuple[Column | None, str]:
    if table.primary_key:
        return table.primary_key[0], "the primary key"
    if required := next((column for column in table.columns if column.settings.get("required") is True), None):
        return required, "the first required column"
    return next(iter(table.columns), None), "the first column"
