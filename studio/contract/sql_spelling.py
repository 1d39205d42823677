"""Native rules as plain SQL rules, for when they need a severity or a tolerance. Each reads back as itself."""

import re

from studio.contract import measures as m
from studio.contract.durations import SECONDS, time_unit
from studio.contract.model import Column, Contract
from studio.contract.rule import Rule
from studio.contract.value_formats import NUMBER_FORMATS
from studio.document.numbers import read_number

_COUNT = "SELECT COUNT(*) FROM {object} WHERE @"
_PERCENT = "SELECT COALESCE(100.0 * COUNT(CASE WHEN @ THEN 1 END) / NULLIF(COUNT(*), 0), 0) FROM {object}"
_AGE = "SELECT EXTRACT(EPOCH FROM CURRENT_TIMESTAMP - MAX({property})) / @ FROM {object}"
_OLDEST = _AGE.replace("MAX", "MIN")
_OPPOSITE: dict[str, m.Comparison] = {">=": "<", ">": "<=", "<=": ">", "<": ">="}
_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?"
_MOMENT = r"([0-9]{4}-[0-9]{2}-|[0-9]{2}:)[0-9]{2}[0-9:.+TZ -]*"
_NAME = r'"((?:[^"]|"")+)"'


def count_where(condition: str, unit: str = "rows") -> str:
    """The query of a conditional rule, in rows or in percent."""
    return (_PERCENT if unit == "percent" else _COUNT).replace("@", condition)


def condition_of(query: str) -> tuple[str, str] | None:
    """The reverse of `count_where`: the condition and the unit."""
    for unit, template in (("rows", _COUNT), ("percent", _PERCENT)):
        if (condition := _filling(template, query)) is not None:
            return condition, unit
    return None


def write_sql(rule: Rule) -> str | None:
    measure = rule.measure
    if isinstance(measure, m.Query):
        return measure.sql
    if any(field.steps for field in measure.reads):
        return None
    if isinstance(measure, m.Age):
        return (_AGE if isinstance(measure, m.Freshness) else _OLDEST).replace("@", str(SECONDS[rule.unit]))
    condition = _condition(measure)
    return count_where(condition, rule.unit) if condition else None


def read_sql(query: str, unit: str | None, contract: Contract, column: Column | None) -> m.Measure:
    """The native measure that a query spells, or else the query itself."""
    known: m.Measure | None = None
    if column and unit and time_unit(unit) == unit and _filling(_AGE, query) == str(SECONDS[unit]):
        known = m.Freshness(column.field, column.timezone)
    elif column and unit and time_unit(unit) == unit and _filling(_OLDEST, query) == str(SECONDS[unit]):
        known = m.Retention(column.field, column.timezone)
    elif (shape := condition_of(query)) and shape[1] == (unit or "rows"):
        known = _orphans(shape[0]) or (_value_measure(shape[0], column) if column else None)
    return known or m.Query(query.strip(), column.field if column else None, contract.dialect)


def _filling(template: str, query: str) -> str | None:
    before, after = template.split("@")
    query = query.strip()
    return query[len(before) : len(query) - len(after)] if query.startswith(before) and query.endswith(after) else None


def _condition(measure: m.Measure) -> str | None:
    match measure:
        case m.Bound(_, comparison, str(limit)):
            return f"{{property}} {_OPPOSITE[comparison]} '{limit}'" if re.fullmatch(_MOMENT, limit) else None
        case m.Bound(_, comparison, limit):
            return f"{{property}} {_OPPOSITE[comparison]} {limit}"
        case m.Format(_, name) if name in NUMBER_FORMATS:
            return "{{property}} NOT BETWEEN {} AND {}".format(*NUMBER_FORMATS[name])
        case m.MultipleOf(_, step):
            return f"MOD({{property}}, {step}) <> 0"
        case m.Size(_, "characters", comparison, limit):
            return f"LENGTH({{property}}) {_OPPOSITE[comparison]} {limit}"
        case m.Size(_, "items", comparison, limit):
            items = "COALESCE(ARRAY_LENGTH({property}, 1), 0)"
            return f"{items} {_OPPOSITE[comparison]} {limit} AND {{property}} IS NOT NULL"
        case m.Orphans(fields, parent, columns, schema, None):
            keys, parents = [_quoted(field.column) for field in fields], [_quoted(name) for name in columns]
            table = ".".join(_quoted(name) for name in (schema, parent) if name)
            present = " AND ".join(f"{key} IS NOT NULL" for key in keys)
            equal = " AND ".join(f"parent.{p} = {{object}}.{key}" for p, key in zip(parents, keys, strict=True))
            return f"{present} AND NOT EXISTS (SELECT 1 FROM {table} AS parent WHERE {equal})"
    return None


def _value_measure(condition: str, column: Column) -> m.Measure | None:
    """Guess from the condition's one sign and one literal, and keep the guess that writes the same text."""
    field = column.field
    if " NOT BETWEEN " in condition:
        formats = (m.Format(field, name, column.logical_type or "string") for name in NUMBER_FORMATS)
        return next((guess for guess in formats if _condition(guess) == condition), None)
    found = re.search(rf"([<>]=?) (?:'([^']*)'|({_NUMBER}))|, ({_NUMBER})\) <> 0", condition)
    if found is None:
        return None
    sign, text, number, step = found.groups()
    guesses: list[m.Measure] = []
    if step:
        guesses += [m.MultipleOf(field, _number(step))] if _number(step) > 0 else []
    else:
        comparison, limit = _OPPOSITE[sign], _number(number) if number else text
        guesses.append(m.Bound(field, comparison, limit, column.timezone))
        if isinstance(limit, int) and (comparison == ">=" or comparison == "<="):
            guesses += [m.Size(field, "characters", comparison, limit), m.Size(field, "items", comparison, limit)]
    return next((guess for guess in guesses if _condition(guess) == condition), None)


def _orphans(condition: str) -> m.Measure | None:
    table = re.search(rf"FROM (?:{_NAME}\.)?{_NAME} AS parent", condition)
    pairs = re.findall(rf"parent\.{_NAME} = {{object}}\.{_NAME}", condition)
    if not table or not pairs:
        return None
    guess = m.Orphans(
        tuple(m.Field(_unquoted(key)) for _, key in pairs),
        _unquoted(table[2]),
        tuple(_unquoted(parent) for parent, _ in pairs),
        table[1] and _unquoted(table[1]),
    )
    return guess if _condition(guess) == condition else None


def _number(text: str) -> int | float:
    return int(text) if text.lstrip("-").isdigit() else read_number(text)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _unquoted(name: str) -> str:
    return name.replace('""', '"')
