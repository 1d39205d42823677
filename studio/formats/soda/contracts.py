"""Converts a check of a Soda contract to rules. Version 3 gives it a `type`; version 4 has the type as its key."""

import re
from dataclasses import replace
from functools import partial
from typing import Any, cast

from studio.contract import ZERO, Rule, Threshold
from studio.contract.mappings import is_number
from studio.contract.sql_names import sql_name
from studio.formats.account import Fate, NotConvertible
from studio.formats.imports.check_rules import CheckSite, condition, none_null, outside_range, range_thresholds
from studio.formats.imports.outline import COMPARES_NULL_KEYS, CheckOptions, FoundCheck
from studio.formats.rule_notes import read_note
from studio.formats.soda.metrics import MISSING_OPTIONS, VALID_OPTIONS, Metric, Validity, named, own_query, surplus_rows
from studio.formats.soda.sodacl import standard_metric

V4_TYPES = ("schema", "row_count", "freshness", "missing", "invalid", "duplicate", "aggregate", "metric", "failed_rows")
THRESHOLD_KEYS = {
    "mustBe": "must_be",
    "mustNotBe": "must_not_be",
    "mustBeGreaterThan": "must_be_greater_than",
    "mustBeGreaterOrEqualTo": "must_be_greater_than_or_equal",
    "mustBeLessThan": "must_be_less_than",
    "mustBeLessOrEqualTo": "must_be_less_than_or_equal",
}
TIME_UNITS = {"minute": "min", "hour": "h", "day": "d"}
NOTE = re.compile(r"(?s)(.*?)\s*/\* contract_rule (.*) \*/\s*")
_SOME_ROWS = Threshold("mustBeGreaterThan", 0)
_V3_FIXED = {
    "no_missing_values": ("missing_count", ZERO),
    "no_invalid_values": ("invalid_count", ZERO),
    "no_duplicate_values": ("duplicate_count", ZERO),
    "rows_exist": ("row_count", _SOME_ROWS),
}
_UNJUDGED = ("attributes", "store_failed_rows", "description")
_V3_NAMES = {"valid_values_reference_data": "valid_reference_data", "id": "identity"}


def rules_of_v3(written: dict[str, Any], site: CheckSite) -> list[Rule]:
    options = CheckOptions({_V3_NAMES.get(key) or key.removesuffix("_sql"): value for key, value in written.items()})
    kind = options.need("type", str)
    site, unit = site.filtered(options.take("filter", str)), "rows"
    id_, name = options.take("identity"), options.take("name")
    kind, fixed = _V3_FIXED.get(kind, (kind, None))
    if kind in ("metric_expression", "metric_query"):
        id_ = id_ or options.take("metric")
        is_query = kind == "metric_query"
        metric = own_query(site, options.need("query", str)) if is_query else _expression(site, options)
    else:
        if period := re.fullmatch("freshness_in_(minute|hour|day)s", kind):
            kind, unit = "freshness", TIME_UNITS[period[1]]
        site = site.on(options.take("column")) if "column" in options else site
        metric = standard_metric(kind, site, options.take("columns", list, []), options)
    thresholds = _thresholds(options) or ([fixed] if fixed else [])
    if not thresholds:
        raise NotConvertible("It has no threshold.")
    options.drop("metric", "identity_was", "name_was", "attributes", "samples_limit")
    options.finish()
    return named([rule for threshold in thresholds for rule in metric(threshold, unit)], None, id_, name)


def rules_of_v4(check: FoundCheck, written: dict[str, Any], site: CheckSite, column: dict[str, Any]) -> list[Rule]:
    """A column's own `valid_…` and `missing_…` settings hold for each of its checks that has none of that sort."""
    ((kind, body),) = written.items()
    if not isinstance(body := body or {}, dict):
        raise NotConvertible("The settings of a check must be a mapping.")
    inherited = {
        key: column[key]
        for keys in (MISSING_OPTIONS, VALID_OPTIONS)
        for key in keys
        if key in column and kind in ("missing", "invalid", "duplicate", "aggregate") and body.keys().isdisjoint(keys)
    }
    options = CheckOptions(inherited | body)
    limits = CheckOptions(options.take("threshold", dict, {}))
    level, name, id_ = limits.take("level", str, "fail"), options.take("name"), options.take("qualifier")
    if level not in ("fail", "warn"):
        raise NotConvertible(f"`{level}` is not a level in Soda.")
    severity = "warning" if level == "warn" else None
    if not site.where and (noted := _noted(kind, inherited | body, site)):
        return [replace(noted, severity=severity)]
    unit = "percent" if limits.take("metric", str, "count") == "percent" else "rows"
    if kind == "freshness" and (unit := TIME_UNITS.get(limits.take("unit", str, "hour"), "")) == "":
        raise NotConvertible("Its `unit` must be minute, hour or day.")
    usual = {"row_count": [_SOME_ROWS], "freshness": [], "metric": [], "aggregate": []}.get(kind, [ZERO])
    if not (thresholds := _thresholds(limits) or usual):
        raise NotConvertible("It has no threshold.")
    metric = _v4_metric(check, kind, site, options)
    options.drop(*_UNJUDGED)
    options.finish()
    limits.finish()
    # A qualifier that is only a number tells two checks apart, and names nothing.
    id_ = None if str(id_).isdigit() else id_
    return named([rule for threshold in thresholds for rule in metric(threshold, unit)], severity, id_, name)


def noted_meaning(kind: str, sql: str, body: dict[str, Any]) -> list[Any]:
    """What the digest in a rule's note covers: all but the level."""
    limits = {key: value for key, value in (body.get("threshold") or {}).items() if key != "level"}
    return [kind, sql, limits, body.get("filter")]


def filtered_meaning(kind: str, column: str | None, body: dict[str, Any]) -> list[Any]:
    """The same for a note in a `filter`, where the check's column and settings say the rest."""
    settings = {key: value for key, value in body.items() if key not in ("name", "qualifier", "threshold", *_UNJUDGED)}
    return [*noted_meaning(kind, "", body), column and column.casefold(), settings]


def not_null_filter(key: list[str], dialect: str | None) -> str:
    """The filter under which Soda 4 compares a key of several columns as we do."""
    return none_null([sql_name(name, dialect) for name in key])


def _noted(kind: str, body: dict[str, Any], site: CheckSite) -> Rule | None:
    if found := NOTE.fullmatch(str(body.get("filter"))):
        meaning = filtered_meaning(kind, site.column, body | {"filter": found[1]})
    elif found := NOTE.fullmatch(str(body.get("expression") or body.get("query"))):
        meaning = noted_meaning(kind, found[1], body)
    else:
        return None
    return read_note(found[2], meaning, site.table.name, site.table.column)


def _v4_metric(check: FoundCheck, kind: str, site: CheckSite, options: CheckOptions) -> Metric:
    where = _without_note(options.take("filter", str, ""))
    if kind == "duplicate" and "columns" in options:
        key = site.key(options.take("columns", list))
        check.null_difference = COMPARES_NULL_KEYS if where != not_null_filter(key, site.dialect) else None
        return partial(surplus_rows, site.filtered(where) if check.null_difference else site, key)
    site = site.filtered(where)
    match kind:
        case "row_count":
            return lambda threshold, _: site.row_count(threshold)
        case "freshness":
            return (site.on(options.take("column")) if "column" in options else site).freshness
        case "metric" | "failed_rows" if "query" in options:
            return own_query(site, _without_note(options.take("query", str)), counts_rows=kind == "failed_rows")
        case "metric":
            if where:
                check.fate = Fate.CHANGED
                check.reason = "Soda ignores this check's `filter`, and the contract applies it."
            return _expression(site, options)
        case "failed_rows":
            return partial(site.rows, [condition(_without_note(options.need("expression", str)))])
    values = Validity.read(site, options)
    if kind == "duplicate":
        return partial(surplus_rows, values.present, [site.field.column])
    if kind == "aggregate":
        return values.aggregate(options.need("function", str).lower())
    return values.count_missing if kind == "missing" else values.count_invalid


def _without_note(sql: str) -> str:
    return found[1] if (found := NOTE.fullmatch(sql)) else sql


def _expression(site: CheckSite, options: CheckOptions) -> Metric:
    expression = options.need("expression", str)
    # Counting the rows that meet a condition is the shape that has failing rows and history.
    counted = re.fullmatch(r"(?is)\s*COUNT\s*\(\s*CASE\s+WHEN\s(.+)\sTHEN\s+1\s+END\s*\)\s*", expression)
    if counted and not re.search(r"(?i)\b(WHEN|THEN|END)\b", counted[1]):
        return lambda threshold, _: site.rows([condition(counted[1])], threshold)
    return lambda threshold, _: site.aggregate(expression, threshold)


def _thresholds(options: CheckOptions) -> list[Threshold]:
    """Returns the thresholds, all of which must hold."""
    found = [
        Threshold(operator, _number(key, options.take(key)))
        for operator, stem in THRESHOLD_KEYS.items()
        for key in (stem, f"{stem}_to")
        if key in options
    ]
    if (ends := options.take("must_be_between", list | dict)) is not None:
        (low, open_low), (high, open_high) = _ends(ends, "greater_than", "less_than")
        found += range_thresholds(low, high, open_low, open_high)
    if (ends := options.take("must_be_not_between", list | dict)) is not None:
        (low, open_low), (high, open_high) = _ends(ends, "less_than", "greater_than")
        found.append(outside_range(low, high, open_end=isinstance(ends, dict) and not (open_low and open_high)))
    return found


def _ends(ends: list[Any] | dict[str, Any], *keys: str) -> list[tuple[float, bool]]:
    """Each end, and whether it is written without `_or_equal`."""
    if len(ends) != 2:
        raise NotConvertible("A range needs two ends.")
    if isinstance(ends, list):
        return [(_number("range", end), False) for end in ends]
    return [(_number(key, ends.get(key, ends.get(f"{key}_or_equal"))), key in ends) for key in keys]


def _number(key: str, value: Any) -> float:
    if not is_number(value):
        raise NotConvertible(f"`{key}` must be a number, not `{value}`.")
    return cast(float, value)
