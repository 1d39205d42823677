"""Entries of a `quality` list, in the spellings of v3.0 and later."""

import json
from collections.abc import Iterator
from typing import Any

from studio.contract import measures as m
from studio.contract.fields import scalar_list
from studio.contract.mappings import is_number, mapping_of, text_of
from studio.contract.model import Contract
from studio.contract.rule import Rule, Spelling
from studio.contract.rule_sql import query_to_run, read_sql
from studio.contract.tables import Column, Table
from studio.contract.threshold import OPERATOR_SIGNS, ZERO, Threshold
from studio.contract.types.value_formats import format_with_pattern
from studio.contract.wording import did_you_mean

METRICS = ("nullValues", "missingValues", "invalidValues", "duplicateValues", "rowCount")
V3_0_METRICS = {
    "nullCheck": "nullValues",
    "nullCount": "nullValues",
    "duplicateCount": "duplicateValues",
    "validValues": "invalidValues",
}
_ARGUMENTS = {
    "missingValues": ("missingValues",),
    "invalidValues": ("validValues", "pattern"),
    "duplicateValues": ("properties",),
}
# These two v3.0 rules are complete without an operator.
_IMPLY_ZERO = ("nullCheck", "validValues")


class _Unreadable(Exception):
    """The reason, then the keys that lead to the line at fault."""


def quality_rules(contract: Contract, table: Table, column: Column | None) -> Iterator[Rule]:
    parent = column or table
    entries = parent.settings.get("quality")
    if entries is None:
        return
    path, under = (*parent.path, "quality"), column.field if column else None
    if not isinstance(entries, list):
        broken = m.Broken("quality", "`quality` must be a list of rules.")
        yield Rule(table.physical_name, broken, under=under, spelling=Spelling.QUALITY, path=path)
        return
    for index, written in enumerate(entries):
        entry = written if isinstance(written, dict) else {}
        try:
            measure = _measure(contract, table, column, entry)
            threshold = ZERO if isinstance(measure, m.Unchecked) else _threshold(entry)
            unit = _unit(entry, measure)
        except _Unreadable as problem:
            measure, threshold, unit = m.Broken(_title(entry), problem.args[0], problem.args[1:]), ZERO, "rows"
        yield Rule(
            table.physical_name,
            measure,
            threshold,
            unit,
            severity=text_of(entry, "severity"),
            id=text_of(entry, "id"),
            description=text_of(entry, "description") or text_of(entry, "name"),
            stated_dimension=text_of(entry, "dimension"),
            schedule=text_of(entry, "schedule"),
            under=under,
            spelling=Spelling.QUALITY,
            path=(*path, index),
            query=query_to_run(text_of(entry, "query") or "", measure, contract),
        )


def _title(entry: dict[str, Any]) -> str:
    return next((title for key in ("metric", "rule", "id", "name", "type") if (title := text_of(entry, key))), "rule")


def _measure(contract: Contract, table: Table, column: Column | None, entry: dict[str, Any]) -> m.Measure:
    kind = text_of(entry, "type")
    if "quality" in entry:
        raise _Unreadable("A rule cannot hold a `quality` list. Move its rules out beside this one.", "quality")
    if kind in (None, "library") and "query" in entry and ("metric" in entry or "rule" in entry):
        raise _Unreadable("This rule has both a metric and a `query`. Make it two rules.", "query")
    if kind == "text":
        text, measures = text_of(entry, "description") or "", "metric" in entry or "query" in entry
        return m.Unchecked(
            "text rule", "A text rule is for people to read; it has nothing to run.", text, meant_to_run=measures
        )
    if kind == "custom":
        engine = text_of(entry, "engine") or "another engine"
        promise = json.dumps(entry.get("implementation"), sort_keys=True)
        return m.Unchecked(f"custom rule for {engine}", f"This rule is run by {engine}.", promise, meant_to_run=True)
    if kind == "sql" or (kind is None and "query" in entry):
        if not (query := text_of(entry, "query")):
            raise _Unreadable("A SQL rule needs a `query`.")
        return read_sql(query, text_of(entry, "unit"), contract, column)
    if kind not in (None, "library"):
        hint = did_you_mean(kind, ("text", "library", "sql", "custom"))
        raise _Unreadable(f"`{kind}` is not a type of rule.{hint}", "type")
    if not (written := text_of(entry, "metric") or text_of(entry, "rule")):
        raise _Unreadable("This rule does not say what to measure. Give it a `metric`, or `type: sql` and a `query`.")
    metric = V3_0_METRICS.get(written, written)
    if metric not in METRICS:
        raise _Unreadable(f"`{written}` is not a metric.{did_you_mean(written, METRICS)}", _metric_key(entry))
    if not isinstance(entry.get("arguments") or {}, dict):
        raise _Unreadable("`arguments` must be a mapping, such as `validValues: [a, b]`.", "arguments")
    arguments = mapping_of(entry, "arguments")
    if "validValues" in entry:
        arguments = {"validValues": entry["validValues"], **arguments}
    known = _ARGUMENTS.get(metric, ())
    for name in arguments:
        if name not in known:
            keys = (name,) if name in entry else ("arguments", name)
            raise _Unreadable(f"`{name}` is not an argument of `{metric}`.{did_you_mean(name, known)}", *keys)
    try:
        return _library_measure(metric, arguments, table, column)
    except _Unreadable as problem:
        raise _Unreadable(problem.args[0], *(problem.args[1:] or (_metric_key(entry),))) from None


def _metric_key(entry: dict[str, Any]) -> str:
    return "metric" if "metric" in entry else "rule"


def _library_measure(metric: str, arguments: dict[str, Any], table: Table, column: Column | None) -> m.Measure:
    if metric == "rowCount":
        return m.RowCount()
    if metric == "duplicateValues" and (column is None or "properties" in arguments):
        if not (names := arguments.get("properties")) or not isinstance(names, list):
            raise _Unreadable("`duplicateValues` on a table needs `arguments.properties`, a list of columns.")
        found = ((table.column(str(name)), str(name)) for name in names)
        return m.Duplicates(tuple(named.field if named else m.Field(name) for named, name in found))
    if column is None:
        raise _Unreadable(f"`{metric}` measures one column. Move this rule under that column.")
    if metric == "nullValues":
        return m.Nulls(column.field)
    if metric == "duplicateValues":
        return m.Duplicates((column.field,))
    if metric == "missingValues":
        stand_ins = _values(arguments, "missingValues")
        return m.Missing(column.field, stand_ins) if stand_ins else m.Nulls(column.field)
    values, pattern = _values(arguments, "validValues"), text_of(arguments, "pattern")
    if values is None and pattern is None:
        raise _Unreadable("`invalidValues` needs `arguments.validValues` or `arguments.pattern`.")
    if values is None and (name := format_with_pattern(pattern)):
        return m.Format(column.field, name)
    return m.Invalid(column.field, values, pattern)


def _values(arguments: dict[str, Any], key: str) -> tuple[m.Scalar, ...] | None:
    values = scalar_list(arguments.get(key))
    if values is None and key in arguments:
        raise _Unreadable(f"`{key}` must be a list of plain values.", "arguments", key)
    return values


def _threshold(entry: dict[str, Any]) -> Threshold:
    operators = [key for key in entry if key in OPERATOR_SIGNS]
    for key in entry:
        if key.lower().startswith("must") and key not in OPERATOR_SIGNS:
            raise _Unreadable(f"`{key}` is not a threshold.{did_you_mean(key, OPERATOR_SIGNS)}", key)
    if len(operators) > 1:
        raise _Unreadable(
            f"A rule has one threshold; this one has `{operators[0]}` and `{operators[1]}`.", operators[0]
        )
    if not operators:
        if entry.get("rule") in _IMPLY_ZERO:
            return ZERO
        raise _Unreadable("This rule has no threshold. Add one, such as `mustBe: 0`.")
    operator, value = operators[0], entry[operators[0]]
    if operator.endswith("Between"):
        if not (isinstance(value, list) and len(value) == 2 and all(map(is_number, value))):
            raise _Unreadable(f"`{operator}` needs two numbers, such as [1, 10].", operator)
        if value[0] > value[1]:
            raise _Unreadable(f"`{operator}` needs the lower number first.", operator)
        return Threshold(operator, value[0], value[1])
    if not (is_number(value) or isinstance(value, bool)):
        raise _Unreadable(f"`{operator}` needs a number, not `{json.dumps(value, ensure_ascii=False)}`.", operator)
    return Threshold(operator, value)


def _unit(entry: dict[str, Any], measure: m.Measure) -> str:
    unit = text_of(entry, "unit")
    if unit is not None and unit.lower() in ("percent", "percentage", "%"):
        if isinstance(measure, m.RowCount):
            raise _Unreadable("`rowCount` cannot be a percentage.", "unit")
        return "percent"
    if isinstance(measure, m.Query | m.Age):
        return unit or ""
    if measure.counts_rows and unit is not None and unit.lower() not in ("rows", "row", "count", "records"):
        raise _Unreadable(f"The unit must be `rows` or `percent`, not `{unit}`.", "unit")
    return "rows"
