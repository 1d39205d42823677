"""A request for a column that the contract lacks. It is one term, with the built-in rules that it brings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from studio.contract import Column, Contract, Rule, Spelling, Table, labels, read_contract
from studio.contract import measures as m
from studio.contract.write.add_drop import add_rule
from studio.document import Document
from studio.errors import EditRefused

_TITLE = "new column"
_KEPT_KEYS = ("name", "physicalName", "logicalType", "physicalType", "businessName", "classification")


def is_new_column(rule: Rule) -> bool:
    return isinstance(rule.measure, m.Unchecked) and rule.measure.title == _TITLE


def column_entry(column: Column) -> dict[str, Any]:
    return {key: value for key, value in column.settings.items() if key in _KEPT_KEYS and isinstance(value, str)}


def column_term(table: Table, entry: dict[str, Any], rules: Sequence[Rule] = ()) -> Rule:
    """Its words say all that granting it would write."""
    type_ = entry.get("physicalType") or entry.get("logicalType") or "of any type"
    words = ", ".join([type_, *sorted(map(labels.describe, rules))])
    measure = m.Unchecked(_TITLE, "It has no data yet.", words)
    field = m.Field(entry.get("physicalName") or entry["name"])
    return Rule(table.physical_name, measure, under=field, spelling=Spelling.DECLARATION)


def with_column(
    contract: Contract, document: Document, term: Rule, entry: dict[str, Any], rules: Sequence[Rule]
) -> Document:
    table = contract.table(term.table)
    if table is None or table.column(entry["name"]):
        raise EditRefused(f"The contract has `{term.table}.{entry['name']}` by now. Open the proposal again.")
    document = document.append((*table.path, "properties"), entry)
    for rule in rules:
        plain = Rule(table.physical_name, rule.measure, rule.threshold, rule.unit, rule.severity)
        if plain not in (grown := read_contract(document)).rules:
            document = add_rule(grown, plain)
    return document


def as_written_in(contract: Contract, term: Rule) -> Rule | None:
    """With the path of a native rule of its column, where notes on the column go."""
    table = contract.table(term.table)
    column = table.fields.get(term.under) if table and term.under else None
    return replace(term, path=(*column.path, "name")) if column else None
