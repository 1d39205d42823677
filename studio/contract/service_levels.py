"""Entries of `slaProperties` as rules."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from studio.contract import measures as m
from studio.contract.durations import read_duration
from studio.contract.model import Contract, entries_of, text_of
from studio.contract.quality import did_you_mean
from studio.contract.rule import Rule, Spelling, Threshold

_MEASURES: dict[str, type[m.Age]] = {
    "latency": m.Freshness,
    "ly": m.Freshness,
    "freshness": m.Freshness,
    "retention": m.Retention,
    "re": m.Retention,
}


def service_level_rules(contract: Contract) -> Iterator[Rule]:
    for index, entry in entries_of(contract.settings, "slaProperties"):
        for rule in _rules(contract, entry):
            yield replace(
                rule,
                id=text_of(entry, "id"),
                description=text_of(entry, "description"),
                schedule=text_of(entry, "schedule"),
                spelling=Spelling.SLA,
                path=("slaProperties", index),
            )


def _rules(contract: Contract, entry: dict[str, Any]) -> Iterator[Rule]:
    name = text_of(entry, "property") or "service level"
    measure = _MEASURES.get(name.lower())
    if measure is None:
        promise = " ".join(text for key in ("value", "unit", "element") if (text := text_of(entry, key)))
        yield Rule("", m.Unchecked(name, f"No query can show `{name}`.", promise))
        return
    elements = text_of(entry, "element") or text_of(contract.settings, "slaDefaultElement")
    if not elements:
        yield Rule("", m.Broken(name, f"`{name}` needs an `element`, such as `orders.created_at`."))
        return
    for element in elements.split(","):
        table = ""
        try:
            table, field, timezone = _element(contract, element.strip())
            amount, unit = read_duration(entry.get("value"), text_of(entry, "unit"))
        except ValueError as problem:
            yield Rule(table, m.Broken(name, str(problem)))
            continue
        # The standard does not say whether retention is a floor or a ceiling.
        severity = "warning" if measure is m.Retention else None
        yield Rule(table, measure(field, timezone), Threshold("mustBeLessOrEqualTo", amount), unit, severity)


def _element(contract: Contract, element: str) -> tuple[str, m.Field, str]:
    table_name, _, column_name = element.rpartition(".")
    if not table_name and len(contract.tables) == 1:
        table_name = contract.tables[0].name
    if not table_name:
        raise ValueError(f"The element `{element}` must name a table and a column, as in `orders.created_at`.")
    table = contract.table(table_name)
    if table is None:
        hint = did_you_mean(table_name, (each.name for each in contract.tables))
        raise ValueError(f"The element `{element}` names no table of this contract.{hint}")
    column = table.column(column_name)
    return table.physical_name, column.field if column else m.Field(column_name), column.timezone if column else "UTC"
