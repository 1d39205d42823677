"""Native rules as plain SQL rules, for when they need a severity or a tolerance.

Each reads back as the rule that it spells, for its form and its words. What runs is still the SQL.
"""

import re

from studio.contract import measures as m
from studio.contract.durations import SECONDS, time_unit
from studio.contract.measures.queries import condition_of, count_where, filling
from studio.contract.model import Contract
from studio.contract.rule import Rule
from studio.contract.tables import Column
from studio.contract.types.type_names import parse_type

_AGE = "SELECT EXTRACT(EPOCH FROM CURRENT_TIMESTAMP - {}) / @ FROM {{object}}"
_NEWEST_PAST = "MAX(CASE WHEN {0} <= CURRENT_TIMESTAMP + INTERVAL '{1} seconds' THEN {0} END)"


def write_sql(rule: Rule, contract: Contract | None = None) -> str | None:
    measure = rule.measure
    if isinstance(measure, m.Query):
        return measure.sql
    if any(field.steps for field in measure.reads):
        return None
    if isinstance(measure, m.Age):
        return _ages(measure, contract is not None and has_zone(rule, contract))[0].replace(
            "@", str(SECONDS[rule.unit])
        )
    conditions = measure.as_conditions(contract.dialect if contract else None)
    return count_where(conditions[0], rule.unit) if conditions else None


def has_zone(rule: Rule, contract: Contract) -> bool:
    """Whether the contract says that the rule's column keeps a time zone."""
    table = contract.table(rule.table)
    if table is None or (column := table.fields.get(rule.measure.reads[0])) is None:
        return False
    stated = parse_type(column.physical_type or "", contract.dialect)
    return bool(column.options.get("timezone", stated.name == "timestamptz"))


def read_sql(query: str, unit: str | None, contract: Contract, column: Column | None) -> m.Measure:
    """The native measure that a query spells, or else the query itself."""
    known: m.Measure | None = None
    if column and unit and time_unit(unit) == unit:
        ages = (kind(column.field, column.timezone) for kind in (m.Freshness, m.Retention))
        known = next((age for age in ages if str(SECONDS[unit]) in (filling(each, query) for each in _ages(age))), None)
    elif (shape := condition_of(query)) and shape[1] == (unit or "rows"):
        guesses = (guess for kind in m.KINDS.values() for guess in kind.from_condition(shape[0], column))
        known = next((guess for guess in guesses if shape[0] in guess.as_conditions(contract.dialect)), None)
    return known or m.Query(query.strip(), column.field if column else None, contract.dialect)


def query_to_run(query: str, measure: m.Measure, contract: Contract) -> m.Query | None:
    """For a query that was read as a native measure: the same SQL, in that measure's unit of rows or seconds.

    A relationship needs none, since it compares keys as its SQL does.
    """
    if isinstance(measure, m.Age):
        sql = next((each.replace("@", "1") for each in _ages(measure) if filling(each, query)), None)
    elif isinstance(measure, m.ValueMeasure) and (shape := condition_of(query)):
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
