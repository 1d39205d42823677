"""Rewrites non-standard service levels, such as `freshness: 24h`, as `slaProperties`."""

import re
from typing import Any

from studio.contract import Column, Contract, Rule, Table, Threshold, read_contract
from studio.contract import measures as m
from studio.contract.durations import SECONDS, read_duration
from studio.contract.mappings import is_number, text_of
from studio.contract.read.reader import read_outline
from studio.contract.rule import WARNING_SEVERITIES
from studio.contract.write.add_drop import add_rule
from studio.document import Document
from studio.linter.problem import Fix

ServiceLevel = dict[str, Any]

_SECTION = "slaProperties"
_FRESHNESS = ("freshness", "latency")
_SETTINGS = ("property", "value", "unit", "element", "driver", "description", "schedule", "scheduler")
# The Data Contract Specification's names, as in `freshness: {threshold: 25h, timestampField: orders.at}`.
_OTHER_NAMES = dict.fromkeys(("threshold", "period", "percentage", "interval"), "value") | {"timestampField": "element"}
_CHANGE_WORDS = re.compile("updat|modif|load|ingest", re.IGNORECASE)


def service_levels_fix(document: Document, key: str) -> Fix | None:
    written, contract = document.get((key,)), read_outline(document)
    groups = [written] if isinstance(written, dict) else written
    if not isinstance(groups, list) or not all(isinstance(group, dict) for group in groups):
        return None
    given = [level for group in groups for level in _levels(group)]
    if not given or any("value" not in level or isinstance(level["value"], dict | list) for level in given):
        return None
    levels, rules, notes = [], [], [f"write `{key}` as a list of `{_SECTION}`"]
    for old in given:
        level = _with_duration(contract, old)
        if "element" in level and "element" not in old:
            notes.append(f"`{level['property']}` names no column, so `{level['element']}` was chosen")
        if rule := _as_warning_rule(contract, level):
            rules.append(rule)
            notes.append(f"`{level['property']}` only warns, which takes a quality rule")
        else:
            levels.append(_with_standard_keys(level))

    def edit(edited: Document) -> Document:
        if levels and (key == _SECTION or edited.get((_SECTION,)) is None):
            edited = (edited if key == _SECTION else edited.rename((key,), _SECTION)).set((_SECTION,), levels)
        else:
            for level in levels:
                edited = edited.append((_SECTION,), level)
            edited = edited.remove((key,))
        for rule in rules:
            edited = add_rule(read_contract(edited), rule)
        return edited

    return Fix("; ".join(notes), edit)


def _levels(group: dict[str, Any]) -> list[ServiceLevel]:
    if "property" in group:
        return [group]
    shared = {key: value for key, value in group.items() if key in (*_SETTINGS, "severity")}
    return [{"property": name, **shared, **_details(value)} for name, value in group.items() if name not in shared]


def _details(value: Any) -> ServiceLevel:
    if not isinstance(value, dict):
        return {"value": value}
    details: ServiceLevel = {}
    for key, detail in value.items():
        name = _OTHER_NAMES.get(key) or str(key)
        details[key if name in value or name in details else name] = detail
    return details


def _with_duration(contract: Contract, level: ServiceLevel) -> ServiceLevel:
    """Gives a duration its `unit`, and a column to be measured on."""
    if level["property"] not in (*_FRESHNESS, "retention"):
        return level
    try:
        amount, unit = read_duration(level["value"], text_of(level, "unit"))
    except ValueError:
        return level
    level = {**level, "value": amount if amount % 1 else int(amount), "unit": unit}
    times = [(table, c) for table in contract.tables for c in table.columns if c.logical_type in ("timestamp", "date")]
    if not times or "element" in level or "slaDefaultElement" in contract.settings:
        return level
    table, column = min(times, key=_rank)
    return {**level, "element": f"{table.name}.{column.name}"}


def _rank(candidate: tuple[Table, Column]) -> tuple[bool, bool]:
    return not _CHANGE_WORDS.search(candidate[1].name), candidate[1].logical_type == "date"


def _as_warning_rule(contract: Contract, level: ServiceLevel) -> Rule | None:
    """A service level has no severity, so a freshness that only warns must become a quality rule."""
    severity = text_of(level, "severity") or ""
    element = text_of(level, "element") or text_of(contract.settings, "slaDefaultElement") or ""
    table_name, _, column_name = element.rpartition(".")
    table = contract.table(table_name)
    column = table.column(column_name) if table else None
    warns = level["property"] in _FRESHNESS and severity.lower() in WARNING_SEVERITIES
    if not (warns and table and column and is_number(level["value"]) and str(level.get("unit")) in SECONDS):
        return None
    measure, limit = m.Freshness(column.field, column.timezone), Threshold("mustBeLessOrEqualTo", level["value"])
    description = text_of(_with_standard_keys({k: v for k, v in level.items() if k != "severity"}), "description")
    return Rule(table.physical_name, measure, limit, level["unit"], severity, description=description)


def _with_standard_keys(level: ServiceLevel) -> ServiceLevel:
    """Keys that the standard lacks are kept in the description."""
    notes = [f"{key}: {value}" for key, value in level.items() if key not in (*_SETTINGS, "id")]
    described = {"description": "; ".join(filter(None, [text_of(level, "description"), *notes]))} if notes else {}
    return {key: level[key] for key in ("id", *_SETTINGS) if key in level} | described
