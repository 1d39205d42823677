"""Native rules as plain SQL rules, for when they need a severity or a tolerance.

Each reads back as the rule that it spells, for its form and its words. What runs is still the SQL.
"""

import re
from decimal import Decimal

from studio.contract import measures as m
from studio.contract.durations import SECONDS, time_unit
from studio.contract.model import Column, Contract
from studio.contract.rule import Rule
from studio.contract.type_names import parse_type
from studio.contract.value_formats import NUMBER_FORMATS
from studio.document.numbers import read_number

_COUNT = "SELECT COUNT(*) FROM {object} WHERE @"
_PERCENT = "SELECT COALESCE(100.0 * COUNT(CASE WHEN @ THEN 1 END) / NULLIF(COUNT(*), 0), 0) FROM {object}"
_AGE = "SELECT EXTRACT(EPOCH FROM CURRENT_TIMESTAMP - {}) / @ FROM {{object}}"
_NEWEST_PAST = "MAX(CASE WHEN {0} <= CURRENT_TIMESTAMP + INTERVAL '{1} seconds' THEN {0} END)"
_SPARE_PLACES = 4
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


def write_sql(rule: Rule, contract: Contract | None = None) -> str | None:
    measure = rule.measure
    if isinstance(measure, m.Query):
        return measure.sql
    if any(field.steps for field in measure.reads):
        return None
    if isinstance(measure, m.Age):
        table = contract.table(rule.table) if contract else None
        column = table.fields.get(measure.field) if table else None
        stated = parse_type(column.physical_type or "", contract.dialect) if column and contract else None
        has_zone = bool(column and stated and column.options.get("timezone", stated.name == "timestamptz"))
        return _ages(measure, has_zone)[0].replace("@", str(SECONDS[rule.unit]))
    conditions = _conditions(measure, contract.dialect if contract else None)
    return count_where(conditions[0], rule.unit) if conditions else None


def read_sql(query: str, unit: str | None, contract: Contract, column: Column | None) -> m.Measure:
    """The native measure that a query spells, or else the query itself."""
    known: m.Measure | None = None
    if column and unit and time_unit(unit) == unit:
        ages = (kind(column.field, column.timezone) for kind in (m.Freshness, m.Retention))
        known = next(
            (age for age in ages if str(SECONDS[unit]) in (_filling(each, query) for each in _ages(age))), None
        )
    elif (shape := condition_of(query)) and shape[1] == (unit or "rows"):
        known = _orphans(shape[0]) or (_value_measure(shape[0], column) if column else None)
    return known or m.Query(query.strip(), column.field if column else None, contract.dialect)


def query_to_run(query: str, measure: m.Measure, contract: Contract) -> m.Query | None:
    """For a query that was read as a native measure: the same SQL, in that measure's unit of rows or seconds.

    A relationship needs none, since it compares keys as its SQL does.
    """
    if isinstance(measure, m.Age):
        sql = next((each.replace("@", "1") for each in _ages(measure) if _filling(each, query)), None)
    elif isinstance(measure, m.Bound | m.Format | m.MultipleOf | m.Size) and (shape := condition_of(query)):
        sql = count_where(shape[0])
    else:
        return None
    return m.Query(sql, measure.field, contract.dialect, measure) if sql else None


def _ages(measure: m.Age, has_zone: bool = False) -> list[str]:
    """The query to write, then the others that read as the same measure."""
    values = ["{property}"]
    if measure.timezone != "UTC" and not has_zone and re.fullmatch(r"[\w/+-]+", measure.timezone):
        values.insert(0, f"CAST({{property}} AS TIMESTAMP) AT TIME ZONE '{measure.timezone}'")
    edges = (_NEWEST_PAST, "MAX({})") if isinstance(measure, m.Freshness) else ("MIN({})",)
    return [_AGE.format(edge.format(value, m.CLOCK_SKEW)) for edge in edges for value in values]


def _conditions(measure: m.Measure, dialect: str | None = None) -> list[str]:
    """The condition to write, then the others that read as the same measure."""
    plain = _condition(measure)
    match measure:
        case m.MultipleOf(_, step) if plain and step % 1:
            # No float is exactly a multiple of 0.1.
            places = min(_SPARE_PLACES - int(Decimal(str(step)).as_tuple().exponent), 30)
            return [plain.replace("{property}", f"CAST({{property}} AS DECIMAL(38, {places}))"), plain]
        case m.Size(_, "characters") if plain:
            # MySQL's LENGTH counts bytes.
            return [f"CHAR_{plain}", plain] if dialect == "mysql" else [plain, f"CHAR_{plain}"]
    return [plain] if plain else []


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
        case m.Orphans(fields, parent, columns, schema, None, ()):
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
    return next((guess for guess in guesses if condition in _conditions(guess)), None)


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
