"""Rules and service levels written for the whole contract, moved to the table or column that they are about."""

import re
from typing import Any

from studio.contract import Column, Contract, Table
from studio.contract.durations import read_duration
from studio.contract.model import text_of
from studio.contract.reading import read_outline
from studio.contract.rule import WARNING_SEVERITIES
from studio.document import Document, KeyPath
from studio.lint.problem import Fix
from studio.lint.rewriting import usual_metric

_TABLE_KEYS = ("table", "object", "model", "dataset")
_COLUMN_KEYS = ("column", "field", "property", "element")
_ON_A_COLUMN = ("nullValues", "missingValues", "invalidValues", "duplicateValues")
_TIMED = ("freshness", "latency", "retention")
_ABOUT_A_LEVEL = ("unit", "element", "driver", "description", "severity", "schedule", "scheduler")
_CHANGE_WORDS = re.compile("updat|modif|load|ingest", re.IGNORECASE)


def moving_root_rules(document: Document, key: str) -> Fix | None:
    contract, entries = read_outline(document), document.get((key,))
    if not contract.tables or not isinstance(entries, list) or not all(isinstance(each, dict) for each in entries):
        return None
    homes = [_home(contract, entry) for entry in entries]
    if not all(homes):
        return None

    def edit(edited: Document) -> Document:
        for entry in entries:
            # Found again, since other fixes may have moved the tables.
            owner, hints, _ = _home(read_outline(edited), entry) or ((), [], "")
            target = (*owner, "quality", len(edited.get((*owner, "quality")) or ()))
            edited = edited.move((key, 0), target)
            for hint in hints:
                edited = edited.remove((*target, hint))
        return edited.remove((key,))

    return Fix("move " + ("; and ".join(home[2] for home in homes if home) or "nothing, and remove `quality`"), edit)


def _home(contract: Contract, entry: dict[str, Any]) -> tuple[KeyPath, list[str], str] | None:
    """Where a rule goes, the keys of its own that said so, and the choice in words."""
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
    if column is None and (usual_metric(name) or name) in _ON_A_COLUMN and not composite:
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


def unpacking_service_levels(document: Document, key: str) -> Fix | None:
    """From `freshness: 24h`, alone or as items of a list, to the standard's `property`, `value` and `unit`."""
    written, contract = document.get((key,)), read_outline(document)
    groups = [written] if isinstance(written, dict) else written
    if not isinstance(groups, list) or not all(isinstance(group, dict) for group in groups):
        return None
    levels = [level for group in groups for level in _levels(group)]
    if not levels or any(isinstance(level.get("value"), dict | list) for level in levels):
        return None
    choices = [choice for level in levels if (choice := _complete(contract, level))]

    def edit(edited: Document) -> Document:
        if key == "slaProperties":
            return edited.set((key,), levels)
        if edited.get(("slaProperties",)) is None:
            return edited.rename((key,), "slaProperties").set(("slaProperties",), levels)
        for level in levels:
            edited = edited.append(("slaProperties",), level)
        return edited.remove((key,))

    # A service level has no severity, so one that only warned would start to fail.
    stricter = any(str(group.get("severity")).lower() in WARNING_SEVERITIES for group in groups)
    choices += ["a missed level will fail, where it warned"] if stricter else []
    return Fix(
        f"write `{key}` as a list of `slaProperties`" + "".join(f"; {choice}" for choice in choices),
        edit,
        guess=stricter,
    )


def _levels(group: dict[str, Any]) -> list[dict[str, Any]]:
    if "property" in group:
        return [dict(group)]
    levels = []
    shared = {key: value for key, value in group.items() if key in _ABOUT_A_LEVEL}
    for name, value in group.items():
        if name in shared:
            continue
        level = {"property": name, "value": value, **shared}
        if isinstance(value, dict):
            # The Data Contract Specification's `freshness: {threshold: 25h, timestampField: orders.at}`.
            rest = dict(value)
            amount = next(
                (rest.pop(key) for key in ("value", "threshold", "period", "percentage", "interval") if key in rest),
                value,
            )
            element = {"element": rest.pop("timestampField")} if "timestampField" in rest else {}
            level = {**level, "value": amount, **element, **rest}
        notes = [
            f"{key}: {level.pop(key)}"
            for key in list(level)
            if key == "severity" or key not in ("property", "value", *_ABOUT_A_LEVEL)
        ]
        if notes:
            level["description"] = "; ".join([*filter(None, [text_of(level, "description")]), *notes])
        levels.append(level)
    return levels


def _complete(contract: Contract, level: dict[str, Any]) -> str | None:
    """Give a level of time its unit and its column, and say which column."""
    if level["property"] not in _TIMED:
        return None
    try:
        amount, unit = read_duration(level.get("value"), text_of(level, "unit"))
    except ValueError:
        return None
    rest = {key: level.pop(key) for key in list(level) if key not in ("property", "value")}
    level |= {"value": amount if amount % 1 else int(amount), "unit": unit}
    times = [(table, c) for table in contract.tables for c in table.columns if c.logical_type in ("timestamp", "date")]
    choice = None
    if times and "element" not in rest and "slaDefaultElement" not in contract.settings:
        table, column = min(times, key=lambda t: (not _CHANGE_WORDS.search(t[1].name), t[1].logical_type == "date"))
        level["element"] = f"{table.name}.{column.name}"
        choice = f"`{level['property']}` names no column, so `{level['element']}` was chosen"
    level |= {key: value for key, value in rest.items() if key != "unit"}
    return choice
