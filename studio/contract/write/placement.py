"""How a rule is written in a contract's own version: the most native spelling that can hold it."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

from studio.contract import measures as m
from studio.contract.durations import iso_duration
from studio.contract.labels import describe
from studio.contract.model import Contract
from studio.contract.notes import note_name
from studio.contract.rule import Rule, Spelling
from studio.contract.rule_sql import write_sql
from studio.contract.tables import Column, Table
from studio.contract.versions import V3_1, OdcsVersion
from studio.document import KeyPath
from studio.document.values import value_at
from studio.errors import EditRefused

# Keys that only hold rules, and go when their last rule does.
RULE_GROUPS = ("quality", "logicalTypeOptions", "relationships", "slaProperties")
_REFERENCE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
_UNIT_WORDS = {"min": "minutes", "mo": "months"}
_FRESHNESS_UNITS = ("min", "h", "d")
_RETENTION_UNITS = (*_FRESHNESS_UNITS, "s", "mo", "y")


class NeedsUpgrade(EditRefused):
    """The contract's version has no spelling for a rule, and `version` has."""

    def __init__(self, why: str, version: OdcsVersion) -> None:
        super().__init__(f"{why} Upgrade the contract to {version} first.")
        self.why, self.version = why, version


class Placement(NamedTuple):
    """A value to set at a path or, with `append`, to add to the list there."""

    path: KeyPath
    value: Any
    append: bool = False


def placements(contract: Contract, rule: Rule, data: Any = None) -> list[Placement]:
    """What to write so that the contract holds the rule. `rule.spelling` may ask for QUALITY or PRIMARY_KEY.

    `data` is the contract's data, if edits that left its tables and columns in place have changed it since.
    """
    table = contract.table(rule.table)
    if table is None:
        raise EditRefused(f"This contract has no table `{rule.table}`.")
    for field in rule.subject:
        if field not in table.fields:
            raise EditRefused(f"This contract has no column `{field}` in `{table.name}`.")
    columns = [table.fields[field] for field in rule.subject]
    if data is not None:
        columns = [replace(column, settings=value_at(data, column.path)) for column in columns]
    if rule.spelling is not Spelling.QUALITY and (native := _native(contract, table, columns, rule)):
        return _with_note(contract, rule, native)
    parent = columns[0] if len(columns) == 1 else table
    return [Placement((*parent.path, "quality"), quality_entry(contract, rule), append=True)]


def holder_of(path: KeyPath) -> KeyPath:
    """The column, table or contract that a rule at this path is written in."""
    return path[:-2] if len(path) > 1 and path[-2] in RULE_GROUPS else path[:-1]


def plain_name(name: str) -> str:
    """A name that references can hold."""
    if _REFERENCE_NAME.fullmatch(name):
        return name
    plain = re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_") or "unnamed"
    return plain if _REFERENCE_NAME.fullmatch(plain) else f"_{plain}"


def quality_entry(contract: Contract, rule: Rule) -> dict[str, Any]:
    entry = {
        "id" if contract.standard.has_ids else "name": rule.id,
        "description": rule.description,
        **quality_body(contract, rule),
        rule.threshold.operator: rule.threshold.written,
        "unit": None if rule.unit in ("rows", "") else rule.unit,
        "dimension": rule.dimension,
        "severity": rule.severity,
        "schedule": rule.schedule,
    }
    return {key: value for key, value in entry.items() if value is not None}


def quality_body(contract: Contract, rule: Rule) -> dict[str, Any]:
    """The keys that say what is measured."""
    table = contract.table(rule.table)
    modern = rule.measure.as_metric(table) if table else None
    if body := modern if contract.standard.has_metrics else rule.measure.as_old_metric():
        return body
    if query := write_sql(rule, contract):
        return {"type": "sql", "query": query}
    if modern:
        raise NeedsUpgrade(f"ODCS {contract.api_version} has no way to write `{describe(rule)}`.", V3_1)
    raise EditRefused(
        f"ODCS has no way to write `{describe(rule)}` like that: it takes no tolerance or severity, and only a column"
        " of its type can have it, once. A SQL rule can say it."
    )


def duration_keys(rule: Rule, like: Any = None) -> dict[str, Any]:
    """A service level's `value` and `unit`: in the form of the value `like`, or else the one that other engines read.

    datacontract-cli cuts off a number's fraction and knows few units, but reads any ISO 8601 duration.
    """
    amount = rule.threshold.written
    if like is None:
        units = _RETENTION_UNITS if isinstance(rule.measure, m.Retention) else _FRESHNESS_UNITS
        as_iso = amount % 1 != 0 or rule.unit not in units
    else:
        as_iso = str(like).upper().startswith("P")
    if as_iso and (iso := iso_duration(amount, rule.unit)):
        return {"value": iso}
    return {"value": amount, "unit": _UNIT_WORDS.get(rule.unit, rule.unit)}


def _with_note(contract: Contract, rule: Rule, native: list[Placement]) -> list[Placement]:
    path, value, append = native[0]
    if path == ("slaProperties",) and contract.standard.has_ids:
        own = {"description": rule.description, "schedule": rule.schedule}
        own.update({"schedule": value.get("schedule")} if isinstance(rule.measure, m.Availability) else {})
        entry = {"id": rule.id, **value, **own}
        return [Placement(path, {key: item for key, item in entry.items() if item is not None}, append)]
    if not rule.description:
        return native
    placed = replace(rule, spelling=Spelling.OPTION, path=(*path, 0) if append else path)
    note = {"property": note_name(placed), "value": rule.description}
    return [*native, Placement((*holder_of(placed.path), "customProperties"), note, append=True)]


def _native(contract: Contract, table: Table, columns: list[Column], rule: Rule) -> list[Placement] | None:
    measure = rule.measure
    if isinstance(measure, m.Due):
        if not contract.standard.has_ids and "schedule" in measure.as_level():
            raise NeedsUpgrade(f"ODCS {contract.api_version} gives a service level no schedule.", V3_1)
        entry = {**measure.as_level(), "element": f"{table.name}.{columns[0].name}"}
        return [Placement(("slaProperties",), entry, append=True)]
    if isinstance(measure, m.Age):
        return _service_level(table, columns[0], rule)
    if rule.only_warns or rule.schedule or not rule.tolerates_nothing or not measure.counts_rows:
        return None
    if isinstance(measure, m.Orphans):
        return _relationship(contract, table, columns, measure) if contract.standard.has_relationships else None
    if isinstance(measure, m.Duplicates) and rule.spelling is Spelling.PRIMARY_KEY and not table.primary_key:
        flags = [Placement((*column.path, "primaryKey"), True) for column in columns]
        positions = [Placement((*column.path, "primaryKeyPosition"), i) for i, column in enumerate(columns, 1)]
        return flags + (positions if len(columns) > 1 else [])
    if len(columns) > 1:
        return None
    column = columns[0]
    if isinstance(measure, m.Nulls | m.Duplicates):
        return [Placement((*column.path, "required" if isinstance(measure, m.Nulls) else "unique"), True)]
    has_enums = contract.standard.has_enums and "enum" not in column.settings
    if has_enums and isinstance(measure, m.Invalid) and measure.values and measure.pattern is None:
        return [Placement((*column.path, "enum"), [{"value": value} for value in measure.values])]
    options = measure.as_options(contract.standard) if column.logical_type in measure.logical_types else None
    # An option holds one value, so a second pattern or bound becomes a quality entry.
    if not options or any(column.options.get(key, False) is not False for key in options):
        return None
    return [Placement((*column.path, "logicalTypeOptions", key), value) for key, value in options.items()]


def _service_level(table: Table, column: Column, rule: Rule) -> list[Placement] | None:
    retention = isinstance(rule.measure, m.Retention)
    if rule.threshold.operator != "mustBeLessOrEqualTo" or (rule.only_warns and not retention):
        return None
    name = "retention" if retention else "freshness"
    entry = {"property": name, **duration_keys(rule), "element": f"{table.name}.{column.name}"}
    return [Placement(("slaProperties",), entry, append=True)]


def _relationship(
    contract: Contract, table: Table, columns: list[Column], measure: m.Orphans
) -> list[Placement] | None:
    parent = None if measure.parent_schema or measure.parent_file else contract.table(measure.parent)
    named = [(parent.column(name) if parent else None, name) for name in measure.parent_columns]
    prefix = [*filter(None, [measure.parent_schema]), parent.name if parent else measure.parent]
    targets = [[*prefix, column.name if column else name] for column, name in named]
    targets = [[*names, *filter(None, key.steps)] for names, key in zip(targets, measure.parent_fields, strict=True)]
    origins = [[table.name, column.name] for column in columns] if len(columns) > 1 else []
    if not all(_REFERENCE_NAME.fullmatch(name) for names in targets + origins for name in names):
        return None
    if measure.parent_file:
        to = [f"{measure.parent_file}#/schema/{'/properties/'.join(names[len(prefix) - 1 :])}" for names in targets]
    else:
        to = [".".join(names) for names in targets]
    if not origins:
        return [Placement((*columns[0].path, "relationships"), {"to": to[0]}, append=True)]
    entry = {"from": [".".join(names) for names in origins], "to": to}
    return [Placement((*table.path, "relationships"), entry, append=True)]
