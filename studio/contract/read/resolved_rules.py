"""Filling in variables. Those in names, types and limits come first, since they decide what is measured.

Those in SQL, patterns, bounds and listed values are filled in later, where each can be written to suit its place.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial
from typing import Any

from studio.contract import measures as m
from studio.contract.measures.formats import format_measure
from studio.contract.model import Contract
from studio.contract.read.reader import read_tables
from studio.contract.read.service_levels import age_rule
from studio.contract.rule import Rule
from studio.contract.variables import has_variables, hide_variables, resolve_variables, with_environment
from studio.errors import StudioError

_COLUMN_KEYS = ("name", "physicalName", "physicalType", "format", "defaultTimezone")
_PARTS_OF_A_COLUMN = ("properties", "items", "map", "key", "value", "logicalTypeOptions")
_MEASURE_PARTS = (
    "field",
    "fields",
    "columns",
    "parent_columns",
    "parent_steps",
    "physical",
    "timezone",
    "spells",
    "age",
)
_TEXT_PARTS = ("sql", "pattern", "limit")


def resolved_contract(contract: Contract, variables: Mapping[str, str]) -> Contract:
    if "${" not in contract.document.text:
        return contract

    def resolved(node: Any) -> Any:
        if isinstance(node, list):
            return [resolved(each) for each in node]
        if not isinstance(node, dict):
            return node
        column = {key: resolved(value) if key in _PARTS_OF_A_COLUMN else value for key, value in node.items()}
        for key in _COLUMN_KEYS:
            # The rules that need a variable which is not set say so.
            with suppress(StudioError):
                column |= {key: resolve_variables(node[key], variables)} if isinstance(node.get(key), str) else {}
        return column

    tables = contract.settings.get("schema")
    if not isinstance(tables, list):
        return contract
    schema = [
        each | {"properties": resolved(each.get("properties"))} if isinstance(each, dict) else each for each in tables
    ]
    rules = tuple(resolved_rule(rule, variables) for rule in contract.rules)
    return replace(contract, tables=read_tables({"schema": schema}), rules=rules, rules_by_column={})


def resolved_rule(rule: Rule, variables: Mapping[str, str]) -> Rule:
    """The same object if it has no such variable. One that is not set breaks the rule."""
    resolve = partial(resolve_variables, variables=variables)
    try:
        measure = _resolved(rule.measure, resolve)
        if isinstance(measure, m.UnresolvedAge) and measure.age:
            level = age_rule(rule.table, measure.age, resolve(measure.value), measure.unit and resolve(measure.unit))
            return replace(
                rule, measure=level.measure, threshold=level.threshold, unit=level.unit, severity=level.severity
            )
        if isinstance(measure, m.Format) and "${" in measure.name:
            measure = format_measure(measure.field, resolve(measure.name), measure.logical_type)
        query, under = _resolved(rule.query, resolve), _resolved(rule.under, resolve)
    except (StudioError, ValueError) as error:
        # The check for extra columns is not at fault for one column's name.
        if isinstance(rule.measure, m.TableShape):
            return replace(rule, measure=m.TableShape(()))
        return replace(rule, measure=m.Broken(rule.measure.kind, str(error)))
    return rule if measure == rule.measure else replace(rule, measure=measure, query=query, under=under)


def _resolved(part: Any, resolve: Callable[[str], str]) -> Any:
    if isinstance(part, str):
        return resolve(part) if "${" in part else part
    if isinstance(part, tuple):
        return tuple(_resolved(each, resolve) for each in part)
    if isinstance(part, m.Field):
        return m.Field(_resolved(part.column, resolve), _resolved(part.steps, resolve))
    if isinstance(part, m.Measure):
        names = (each.name for each in fields(part) if each.name in _MEASURE_PARTS)
        return replace(part, **{name: _resolved(getattr(part, name), resolve) for name in names})
    return part


def hide_server_variables(message: str, contract: Contract, variables: Mapping[str, str]) -> str:
    """A server's schema may be any of the environment's values, and a message that it was not found quotes it."""
    written = str(contract.servers)
    return hide_variables(message, written, with_environment(variables)) if "${" in written else message


def variable_texts(measure: m.Measure) -> list[str]:
    """Those parts of a measure that use variables: its SQL, pattern, bound or listed values."""
    parts = (*(getattr(measure, name, None) for name in _TEXT_PARTS), *(getattr(measure, "values", None) or ()))
    return [part for part in parts if isinstance(part, str) and "${" in part and has_variables(part)]


def resolve_measure(measure: m.Measure, variables: Mapping[str, str]) -> m.Measure:
    """For a measure other than SQL, where a value must be written to suit its place."""
    resolve = partial(resolve_variables, variables=variables)
    names = (name for name in (*_TEXT_PARTS, "values") if hasattr(measure, name)) if variable_texts(measure) else ()
    return replace(measure, **{name: _resolved(getattr(measure, name), resolve) for name in names})
