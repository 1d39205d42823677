"""Which quality dimensions are checked, and how they fare."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from studio.contract import Contract, Rule, Table, Threshold
from studio.contract import measures as m
from studio.verification.results import Outcome, Result

DIMENSIONS = ("completeness", "uniqueness", "conformity", "accuracy", "consistency", "timeliness", "coverage")
_NO_DIMENSION = "other"


def by_dimension(results: Iterable[Result]) -> dict[str, Counter[Outcome]]:
    counts: dict[str, Counter[Outcome]] = {dimension: Counter() for dimension in DIMENSIONS}
    for result in results:
        counts.setdefault(result.rule.dimension or _NO_DIMENSION, Counter())[result.outcome] += 1
    return {dimension: outcomes for dimension, outcomes in counts.items() if outcomes}


def coverage_grid(contract: Contract, table: Table) -> dict[m.Field | None, dict[str, list[Rule]]]:
    """The rules that run, for each column and dimension. The key None is the table as a whole.

    A type alone covers nothing: it is there for every column, and says nothing of the values.
    """
    grid: dict[m.Field | None, dict[str, list[Rule]]] = {field: defaultdict(list) for field in (*table.fields, None)}
    for rule in contract.rules:
        if rule.table == table.physical_name and rule.measure.has_threshold:
            for field in rule.subject or (None,):
                grid.get(field, grid[None])[rule.dimension or _NO_DIMENSION].append(rule)
    return grid


def starting_rule(table: Table, field: m.Field | None, dimension: str) -> Rule:
    """The usual first rule for a gap in the grid, to be completed in a form."""
    column = table.fields[field] if field else None
    logical = column.logical_type if column else None
    rule = Rule(
        table.physical_name, m.Query("SELECT COUNT(*) FROM {object} WHERE ", field), unit="", stated_dimension=dimension
    )
    if field is None or column is None:
        counts = replace(rule, measure=m.RowCount(), threshold=Threshold("mustBeGreaterThan", 0), unit="rows")
        return counts if dimension in ("completeness", "coverage") else rule
    if dimension == "timeliness" and logical in ("date", "timestamp"):
        return Rule(rule.table, m.Freshness(field, column.timezone), Threshold("mustBeLessOrEqualTo", 24), "h")
    measure = {
        "completeness": m.Nulls(field),
        "uniqueness": m.Duplicates((field,)),
        "conformity": m.Invalid(field, ()),
        "accuracy": m.Bound(field, ">=", 0) if logical in ("integer", "number") else None,
    }.get(dimension)
    return Rule(rule.table, measure) if measure else rule
