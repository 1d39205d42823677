"""Builds a contract that passes lint from an importer's outline."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from studio.contract import Contract, Rule, Spelling, read_contract
from studio.contract import measures as m
from studio.contract.model import DRAFT_VERSION, SCHEMA_PROPERTY
from studio.contract.read.reader import read_tables
from studio.contract.sql_names import identifiers, unique_name
from studio.contract.types.type_names import parse_type
from studio.contract.write.add_drop import write_rules
from studio.contract.write.placement import placements, plain_name
from studio.document import Document
from studio.errors import EditRefused
from studio.formats.account import Fate
from studio.formats.imports.outline import FoundTable, Outline
from studio.linter.run import lint_contract

# Any other name becomes a physicalName, since references cannot hold spaces or dots.
_ONE_WORD = r"[^\W\d][\w-]*"


def build(outline: Outline, path: Path) -> Document:
    """A check that cannot be written, or that lint rejects, is kept as custom instead."""
    while True:
        data = _outline_data(outline)
        _write_checks(outline, data)
        document = Document.from_data(data, path)
        if not _keep_faulty_as_custom(outline, read_contract(document)):
            _note_null_differences(outline)
            return document


def _outline_data(outline: Outline) -> dict[str, Any]:
    server = outline.server
    dialect = server["type"] if server else None
    names = identifiers(outline.tables, _ONE_WORD)
    tables = {name: _table_data(table, names[name], dialect) for name, table in outline.tables.items()}
    columns = {(t, c.get("physicalName", c["name"])): c for t in tables for c in tables[t].get("properties", ())}
    for rule in outline.rules:
        for field in rule.measure.reads:
            _infer_type(_nested(columns[rule.table, field.column], field.steps), rule.measure)
    owners = list(dict.fromkeys(outline.owners))
    members = [{"username": owner, "role": "Owner"} for owner in owners]
    kept_schema = outline.schema and not server and not outline.schema_is_suffix
    return _non_empty(
        apiVersion=DRAFT_VERSION,
        kind="DataContract",
        id=plain_name(outline.name).lower(),
        name=outline.name,
        version="1.0.0",
        status="draft",
        description=outline.description and {"purpose": outline.description},
        team=({"name": owners[0]} if len(owners) == 1 else {"members": members}) if owners else None,
        servers=server and [server],
        customProperties=[{"property": SCHEMA_PROPERTY, "value": outline.schema}] if kept_schema else None,
        schema=list(tables.values()),
    )


def _table_data(table: FoundTable, name: str, dialect: str | None) -> dict[str, Any]:
    names = identifiers(table.columns, _ONE_WORD)
    columns = {}
    for physical, settings in table.columns.items():
        head = _non_empty(name=names[physical], physicalName=names[physical] != physical and physical)
        columns[physical] = head | _with_logical_type(settings, dialect)
    for field, settings in table.members.items():
        _nested(columns[field.column], field.steps).update(_with_logical_type(settings, dialect))
    properties = list(columns.values())
    return _non_empty(
        name=name, physicalName=name != table.name and table.name, **table.settings, properties=properties
    )


def _with_logical_type(settings: dict[str, Any], dialect: str | None) -> dict[str, Any]:
    stated = settings.get("physicalType")
    return _non_empty(logicalType=stated and parse_type(stated, dialect).logical) | _non_empty(**settings)


def _nested(column: dict[str, Any], steps: tuple[str | None, ...]) -> dict[str, Any]:
    for step in steps:
        column["logicalType"] = "array" if step is m.ITEMS else "object"
        if step is m.ITEMS:
            column = column.setdefault("items", {"name": "items"})
        else:
            members = column.setdefault("properties", [])
            if not any(member["name"] == step for member in members):
                members.append({"name": step})
            column = next(member for member in members if member["name"] == step)
    return column


def _infer_type(column: dict[str, Any], measure: m.Measure) -> None:
    """Gives a column without a logical type the one that its rule assumes, since options need one."""
    logical = next(iter(measure.logical_types), None)
    if logical and column.get("logicalType") in (None, "object" if logical == "array" else None):
        rest = {key: column.pop(key) for key in list(column) if key not in ("name", "physicalName")}
        column.update({"logicalType": logical} | rest | {"logicalType": logical})
    if isinstance(measure, m.Bound | m.Age) and measure.timezone != "UTC":
        column.setdefault("logicalTypeOptions", {})["defaultTimezone"] = measure.timezone


def _write_checks(outline: Outline, data: dict[str, Any]) -> None:
    bare = Contract(Document(""), data, read_tables(data))
    rules: dict[tuple[Rule, bool], Rule] = {}
    for check in outline.checks:
        try:
            spelled = [_with_spelling(bare, rule) for rule in check.rules]
        except EditRefused as refusal:
            check.keep_as_custom(refusal)
            continue
        for rule in spelled:
            if (rule, rule.only_warns) not in rules or rule.spelling is Spelling.PRIMARY_KEY:
                rules[rule, rule.only_warns] = rule
    ids: set[str] = set()
    write_rules(data, [replace(r, id=unique_name(r.id, ids)) if r.id else r for r in rules.values()])
    for check in outline.checks:
        if check.fate is Fate.CUSTOM and (table := bare.table(check.table)):
            parent = table.fields.get(m.Field(check.column or "")) or table
            written = check.written if isinstance(check.written, dict | str) else json.dumps(check.written)
            custom = {"type": "custom", "engine": outline.engine, "implementation": written}
            parent.settings.setdefault("quality", []).append(custom)


def _with_spelling(bare: Contract, rule: Rule) -> Rule:
    """Chooses a `quality` entry if the rule has an id or a parent in another schema, which only that can hold.

    Raises EditRefused if the rule cannot be written at all.
    """
    if rule.id:
        rule = replace(rule, id=re.sub(r"[^A-Za-z0-9_-]+", "_", rule.id).strip("_") or None)
    other_schema = isinstance(rule.measure, m.Orphans) and rule.measure.parent_schema
    if (rule.id or other_schema) and rule.spelling is None and not isinstance(rule.measure, m.Age):
        with suppress(EditRefused):
            placements(bare, named := replace(rule, spelling=Spelling.QUALITY))
            return named
    placements(bare, rule)
    return rule


def _keep_faulty_as_custom(outline: Outline, contract: Contract) -> bool:
    """Turns checks with lint errors into custom rules. Returns whether there were any."""
    errors = [problem for problem in lint_contract(contract) if problem.level == "error"]
    by_path = {r.path: r for r in contract.rules if errors and r.spelling != Spelling.DECLARATION}
    reasons = {}
    for problem in errors:
        holders = (problem.path[:length] for length in range(len(problem.path), 0, -1))
        if rule := next((by_path[path] for path in holders if path in by_path), None):
            reasons[_identity(rule)] = problem.message
    faulty = [(check, key) for check in outline.checks for key in map(_identity, check.rules) if key in reasons]
    for check, key in faulty:
        check.keep_as_custom(reasons[key])
    return bool(faulty)


def _identity(rule: Rule) -> tuple[object, ...]:
    return rule.table, rule.measure.sql if isinstance(rule.measure, m.Query) else rule.measure, rule.threshold


def _note_null_differences(outline: Outline) -> None:
    required = {
        (rule.table, rule.measure.field)
        for rule in outline.rules
        if isinstance(rule.measure, m.Absence) and rule.tolerates_nothing
    }
    for check in outline.checks:
        keys = [(rule.table, field) for rule in check.rules for field in rule.measure.reads]
        if check.null_difference and check.rules and not (keys and required.issuperset(keys)):
            check.fate, check.reason = Fate.CHANGED, check.null_difference


def _non_empty(**settings: Any) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value}
