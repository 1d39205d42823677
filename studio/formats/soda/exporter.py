"""Exports a contract as Soda 4 contracts, one for each table."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from sqlglot import exp

from studio.contract import ZERO, Column, Contract, Rule, Table, Threshold
from studio.contract import measures as m
from studio.contract.mappings import text_of
from studio.contract.sql_names import identifiers, unique_name
from studio.contract.types.type_names import parse_type
from studio.contract.write.placement import plain_name
from studio.diff.rule_pairs import group_by
from studio.document import Document
from studio.engines import engine_named
from studio.errors import StudioError
from studio.formats.account import Account, NotConvertible
from studio.formats.exports import sql
from studio.formats.exports.filters import filtered, note_scopes
from studio.formats.exports.targets import Exported, ExportSettings
from studio.formats.exports.warehouse import Warehouse, parent_of
from studio.formats.rule_notes import write_note
from studio.formats.soda.contracts import (
    THRESHOLD_KEYS,
    TIME_UNITS,
    V4_TYPES,
    filtered_meaning,
    not_null_filter,
    noted_meaning,
)
from studio.sources.sql.patterns import searches
from studio.verification.catalog.scope import Scope
from studio.verification.sql.predicates import counted_in

_PARAMETERS = {"string": ("character_maximum_length",), "number": ("numeric_precision", "numeric_scale")}
_PARAMETERS |= dict.fromkeys(("timestamp", "time"), ("datetime_precision",))
_PERIODS = {unit: name for name, unit in TIME_UNITS.items()}
_VARIABLE = re.compile(r"\$\{")
SodaCheck = tuple[str, dict[str, Any]]
PlacedCheck = tuple[str | None, SodaCheck]  # with the column that it goes under


def contracts(contract: Contract, settings: ExportSettings) -> Exported:
    account, warehouse = Account(contract), Warehouse.of(contract, settings)
    warehouse.note_assumptions(account, needs_schema=True)
    rules = group_by(contract.rules, lambda rule: rule.table)
    tables = {table.physical_name: table for table in contract.tables}
    files = {
        f"{name}.soda.yml": warehouse.yaml_header + _text(_dataset(warehouse, tables[table], rules[table], account))
        for table, name in identifiers(tables).items()
    }
    if engine_named(warehouse.engine).has_databases and not warehouse.database:
        account.note(("servers",), "database", "None is named, so `dataset` says `database`. Pass --db, or edit it.")
    account.leave_out_contract_rules()
    note_scopes(account, "Soda")
    return Exported(files, account.entries)


def _text(data: dict[str, Any]) -> str:
    """A check without settings is written as Soda's own examples write it."""
    return re.sub(r"(?m)^( {6}- (?:missing|duplicate):) null$", r"\1", Document.from_data(data).text)


def _dataset(warehouse: Warehouse, table: Table, rules: list[Rule], account: Account) -> dict[str, Any]:
    scope = warehouse.scope(table.physical_name)
    columns = {column.physical_name: _column(warehouse, table, column, scope) for column in table.columns}
    names = [scope.table.name, *(column["name"] for column in columns.values())]
    unsafe = [name for name in names if _VARIABLE.search(name)] or [name for name in names[:1] if "/" in name]
    if unsafe:
        raise StudioError(f"Soda cannot name `{unsafe[0]}`: it reads `${{` as a variable, and `/` as part of a path.")
    schema = {"schema": {"allow_extra_columns": True, "allow_other_column_order": True}}
    data: dict[str, Any] = {"dataset": _path(warehouse, scope.table.entry.schema, scope.table.name)}
    data |= {"checks": [schema] if columns else [], "columns": list(columns.values())}
    qualifiers: dict[tuple[str | None, str], set[str]] = defaultdict(set)

    def write(rule: Rule) -> str:
        column, (kind, body) = _check(rule, warehouse, scope, columns)
        body = _qualified(body, rule, qualifiers[column, kind])
        (columns[column] if column else data).setdefault("checks", []).append({kind: body or None})
        return " ".join(filter(None, (kind, column, body.get("qualifier"))))

    account.add_checks(rules, write, lambda rule: _account_for_type(rule, columns, account))
    return data


def _qualified(body: dict[str, Any], rule: Rule, taken: set[str]) -> dict[str, Any]:
    """Soda tells checks of one kind on one column apart by their `qualifier`."""
    wanted = plain_name(rule.id) if rule.id else body.get("qualifier") or (len(taken) + 1 if taken else None)
    if wanted is not None:
        rest = {key: value for key, value in body.items() if key != "qualifier"}
        body = {"qualifier": unique_name(str(wanted), taken), **rest}
    taken.add(body.get("qualifier", ""))
    return body


def _path(warehouse: Warehouse, schema: str, table: str) -> str:
    """Data source, database, schema and table. Some engines have no database above the schema."""
    database, source = warehouse.database, warehouse.settings.source
    name = warehouse.settings.data_source or text_of(warehouse.server, "server") or (source and source.label)
    if not engine_named(warehouse.engine).has_databases:
        return "/".join((name or PurePath(database or warehouse.engine).stem, schema, table))
    return "/".join((name or warehouse.engine, database or "database", schema, table))


def _column(warehouse: Warehouse, table: Table, column: Column, scope: Scope) -> dict[str, Any]:
    """Soda takes a type's name and its parameters apart, and knows an array or an enum only by its family."""
    entry: dict[str, Any] = {"name": scope.column(column.field).name}
    stated = warehouse.data_type(table, column)
    type_ = parse_type(stated.name, warehouse.engine)
    if stated.guessed or type_.logical in (None, "array") or type_.name in ("enum", "struct", "map"):
        return entry
    bare = " ".join(re.sub(r"\([^)]*\)", " ", stated.name).split())
    engine = engine_named(warehouse.engine)
    # Soda compares with the catalog's own names, and knows few of their aliases.
    entry["data_type"] = engine.soda_type_names.get(type_.name, bare)
    kept = type_.name == "numeric" or (engine.soda_reads_lengths and type_.logical != "number")
    return entry | dict(zip(_PARAMETERS.get(type_.logical or "", ()) if kept else (), type_.parameters, strict=False))


def _account_for_type(rule: Rule, columns: dict[str, dict[str, Any]], account: Account) -> None:
    measure, column = rule.measure, sql.plain_column(rule)
    if column is None:
        raise NotConvertible("Soda checks the types of columns, not of what is inside them.")
    if "data_type" in columns[column] or measure == m.ColumnType(m.Field(column), dialect=account.contract.dialect):
        account.carried(rule, "schema")
    else:
        account.changed(rule, "Soda checks only that the column exists. It needs a plain physicalType, or --db.")


def _check(rule: Rule, warehouse: Warehouse, scope: Scope, columns: dict[str, Any]) -> PlacedCheck:
    entry = warehouse.contract.document.get(rule.path)
    if isinstance(rule.measure, m.Unchecked) and isinstance(entry, dict) and entry.get("engine") == "soda":
        return rule.under.column if rule.under else None, _custom(entry.get("implementation"))
    sql.refuse_unless_checked(rule)
    return (
        _filtered_check(rule, warehouse, scope, columns)
        or _own_check(rule, warehouse, scope, columns)
        or (None, _sql_check(rule, scope, _threshold(rule)))
    )


def _filtered_check(rule: Rule, warehouse: Warehouse, scope: Scope, columns: dict[str, Any]) -> PlacedCheck | None:
    """Soda takes a percentage of the rows that pass a check's `filter`, as a scoped rule does."""
    part = filtered(rule, warehouse.contract, scope)
    if part is None or part.plain is None:
        return None
    found = _own_check(replace(part.plain, description=sql.title(rule)), warehouse, scope, columns)
    if found is None and part.bad:
        body = {"name": _without_variables(sql.title(rule)), "expression": part.bad}
        found = None, ("failed_rows", body | ({"threshold": limits} if (limits := _threshold(part.plain)) else {}))
    if found is None:
        return None
    column, (kind, body) = found
    body["filter"] = f"({part.where}) AND {body['filter']}" if "filter" in body else part.where
    if _VARIABLE.search(str(body)):
        return None
    body["filter"] = _with_note(body["filter"], rule, filtered_meaning(kind, column, body))
    return found


def _own_check(rule: Rule, warehouse: Warehouse, scope: Scope, columns: dict[str, Any]) -> PlacedCheck | None:
    column, threshold = sql.plain_column(rule), _threshold(rule)
    found = _column_check(rule, warehouse, scope) if column in columns else None
    if own := found or _table_check(rule, scope):
        kind, body = own
        limits = body.pop("threshold", {}) | threshold
        body = {"name": rule.description and _without_variables(rule.description), **body, "threshold": limits}
        body = {key: value for key, value in body.items() if value not in (None, {})}
        if not _VARIABLE.search(str(body)):
            return column if found else None, (kind, body)
    return None


def _column_check(rule: Rule, warehouse: Warehouse, scope: Scope) -> SodaCheck | None:
    type_ = scope.column(rule.measure.reads[0]).type
    is_exact = type_.logical == "integer" or type_.name == "numeric"
    match rule.measure:
        case m.Nulls():
            return "missing", {}
        case m.Missing(_, values) as measure if sql.values_fit(values, measure, scope):
            return "missing", {"missing_values": list(values)}
        case m.Invalid(_, tuple(values), None) as measure if sql.values_fit(values, measure, scope):
            return "invalid", {"valid_values": list(values)}
        case m.Invalid(_, None, str(pattern)) if type_.is_text and _reads_alike(pattern, scope):
            return "invalid", {"valid_format": {"name": "pattern", "regex": pattern}}
        case m.Bound(_, ">=" | "<=" as sign, int() | float() as limit) if is_exact:
            if sign == ">=" and scope.dialect.is_nan(exp.null(), type_):
                return None  # NaN is above every minimum
            return "invalid", {"valid_min" if sign == ">=" else "valid_max": limit}
        case m.Size(_, "characters", sign, limit) if type_.is_text and scope.dialect.engine.compares_text_exactly:
            return "invalid", {"valid_min_length" if sign == ">=" else "valid_max_length": limit}
        case m.Orphans(parent_steps=()) as link:
            parent, (name,) = parent_of(link, scope)
            dataset = _path(warehouse, parent.schema, parent.name)
            return "invalid", {"valid_reference_data": {"dataset": dataset, "column": name}}
        case m.Duplicates() if rule.unit == "rows" and scope.dialect.engine.compares_text_exactly and not type_.is_json:
            return "duplicate", {}
    return None


def _table_check(rule: Rule, scope: Scope) -> SodaCheck | None:
    match rule.measure:
        case m.RowCount():
            return "row_count", {}
        case m.Duplicates((_, _, *_) as fields) if rule.unit == "rows" and not any(field.steps for field in fields):
            key = [scope.column(field).name for field in fields]
            if scope.dialect.engine.compares_text_exactly:
                return "duplicate", {"columns": key, "filter": not_null_filter(key, scope.dialect.name)}
        case m.Freshness(field, "UTC") if rule.unit in _PERIODS and rule.threshold.operator == "mustBeLessOrEqualTo":
            if not field.steps and (past := sql.not_in_future(rule.measure, scope)):
                column = scope.column(field).name
                return "freshness", {"column": column, "filter": past, "threshold": {"unit": _PERIODS[rule.unit]}}
    return None


def _sql_check(rule: Rule, scope: Scope, threshold: dict[str, Any]) -> SodaCheck:
    def qualify(table: exp.Table) -> None:
        table.set("db", table.args.get("db") or exp.to_identifier(scope.table.entry.schema, quoted=True))

    kind, key, text = "failed_rows", "expression", sql.row_condition(rule, scope)
    if text is None:
        kind, key = "metric", "query"
        text = scope.dialect.render(sql.with_tables(sql.value_query(rule, scope), qualify))
        threshold = _limits(rule.threshold) | {k: v for k, v in threshold.items() if k == "level"}
    if _VARIABLE.search(text):
        raise NotConvertible("Soda would read the `${` in its SQL as a variable.")
    body = {"name": _without_variables(sql.title(rule)), key: text, **({"threshold": threshold} if threshold else {})}
    return kind, body | {key: _with_note(text, rule, noted_meaning(kind, text, body))}


def _with_note(text: str, rule: Rule, meaning: list[Any]) -> str:
    return f"{text}\n/* contract_rule {write_note(rule, meaning)} */"


def _threshold(rule: Rule) -> dict[str, Any]:
    counted = counted_in(rule)
    usual = counted == "rows" and rule.tolerates_nothing
    limits = {} if usual else ({"metric": "percent"} if counted == "percent" else {}) | _limits(rule.threshold)
    return (limits or _limits(ZERO)) | {"level": "warn"} if rule.only_warns else limits


def _limits(threshold: Threshold) -> dict[str, Any]:
    if threshold.upper is None:
        limit = threshold.written
        return {THRESHOLD_KEYS[threshold.operator]: int(limit) if isinstance(limit, bool) else limit}
    low, high = threshold.written
    if threshold.operator == "mustBeBetween":
        return {"must_be_between": {"greater_than_or_equal": low, "less_than_or_equal": high}}
    return {"must_be_not_between": {"less_than": low, "greater_than": high}}


def _reads_alike(pattern: str, scope: Scope) -> bool:
    """Whether the engine searches for the pattern as it is written."""
    flavour = scope.dialect.PATTERNS if scope.dialect.engine.soda_searches_patterns else None
    return flavour is not None and searches(pattern, flavour) == ((pattern, True),)


def _custom(implementation: Any) -> SodaCheck:
    if isinstance(implementation, dict) and len(implementation) == 1:
        ((kind, body),) = implementation.items()
        if kind in V4_TYPES[1:] and isinstance(body, dict | None):
            return kind, dict(body or {})
    raise NotConvertible("This custom rule is not a check of Soda 4.")


def _without_variables(text: str) -> str:
    return _VARIABLE.sub("$ {", text)
