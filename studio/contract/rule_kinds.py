"""The kinds of rule that people add by hand, and their one setting as typed text."""

import csv
import io
from collections.abc import Callable
from dataclasses import dataclass, replace

from studio.contract import measures as m
from studio.contract.model import Column
from studio.contract.rule import ZERO, Threshold
from studio.contract.value_formats import TEXT_FORMATS
from studio.errors import EditRefused


@dataclass(frozen=True)
class RuleKind:
    title: str
    dimension: str
    build: Callable[[Column, str], m.Measure] | None = None
    build_for_table: Callable[[str], m.Measure] | None = None
    setting: str | None = None  # the label of its setting
    example: str = ""
    threshold: Threshold = ZERO
    unit: str = "rows"


def _list(text: str, column: Column | None = None) -> tuple[m.Scalar, ...]:
    items = [item for row in csv.reader(io.StringIO(text.strip()), skipinitialspace=True) for item in row]
    numeric = column is not None and column.logical_type in ("integer", "number")
    return m.value_list([_number(item) if numeric else item for item in items])


def _number(text: str) -> int | float:
    try:
        return int(text) if text.strip().lstrip("+-").isdigit() else float(text)
    except ValueError:
        raise EditRefused(f"`{text}` is not a number.") from None


def _bound(comparison: m.Comparison) -> Callable[[Column, str], m.Measure]:
    def build(column: Column, text: str) -> m.Measure:
        dated = column.logical_type in ("date", "timestamp", "time")
        return m.Bound(column.field, comparison, text.strip() if dated else _number(text), column.timezone)

    return build


def _parent(column: Column, text: str) -> m.Measure:
    *schema, table, name = ["", *text.strip().split(".")]
    if not table:
        raise EditRefused("Name the parent as table.column.")
    return m.Orphans((column.field,), table, (name,), schema[-1] or None)


def _format(column: Column, text: str) -> m.Measure:
    if text.strip() not in TEXT_FORMATS:
        raise EditRefused(f"Choose a format from: {', '.join(TEXT_FORMATS)}.")
    return m.Format(column.field, text.strip())


def _key(text: str) -> m.Measure:
    return m.Duplicates(tuple(m.Field(name.strip()) for name in text.split(",")))


RULE_KINDS = {
    "nulls": RuleKind("Not null", "completeness", lambda c, _: m.Nulls(c.field)),
    "missing": RuleKind(
        "Not null or a stand-in",
        "completeness",
        lambda c, t: m.Missing(c.field, _list(t, c)),
        None,
        "Stand-ins",
        'N/A, ""',
    ),
    "unique": RuleKind("Unique", "uniqueness", lambda c, _: m.Duplicates((c.field,))),
    "key": RuleKind("Unique together", "uniqueness", None, _key, "Columns", "shop_id, day"),
    "list": RuleKind(
        "One of a list", "conformity", lambda c, t: m.Invalid(c.field, _list(t, c)), None, "Values", "red, green"
    ),
    "pattern": RuleKind(
        "Matches a pattern", "conformity", lambda c, t: m.Invalid(c.field, pattern=t), None, "Pattern", "^SKU-[0-9]{5}$"
    ),
    "format": RuleKind("Has a format", "conformity", _format, None, "Format", "email, uuid, uri …"),
    ">=": RuleKind("At least", "accuracy", _bound(">="), None, "Minimum", "0"),
    ">": RuleKind("Above", "accuracy", _bound(">"), None, "Above", "0"),
    "<=": RuleKind("At most", "accuracy", _bound("<="), None, "Maximum", "100"),
    "<": RuleKind("Below", "accuracy", _bound("<"), None, "Below", "100"),
    "length>=": RuleKind(
        "Shortest length",
        "conformity",
        lambda c, t: m.Size(c.field, "characters", ">=", int(_number(t))),
        None,
        "Length",
        "1",
    ),
    "length<=": RuleKind(
        "Longest length",
        "conformity",
        lambda c, t: m.Size(c.field, "characters", "<=", int(_number(t))),
        None,
        "Length",
        "80",
    ),
    "relationship": RuleKind("Exists in another table", "consistency", _parent, None, "Parent", "customers.id"),
    "freshness": RuleKind(
        "Fresh",
        "timeliness",
        lambda c, _: m.Freshness(c.field, c.timezone),
        threshold=Threshold("mustBeLessOrEqualTo", 24),
        unit="h",
    ),
    "rowCount": RuleKind(
        "Row count", "completeness", None, lambda _: m.RowCount(), threshold=Threshold("mustBeGreaterThan", 0)
    ),
    "sql": RuleKind(
        "SQL query",
        "consistency",
        lambda c, t: m.Query(t.strip(), c.field),
        lambda t: m.Query(t.strip()),
        "Query",
        "SELECT COUNT(*) FROM {object} WHERE …",
        unit="",
    ),
}


def kind_of(measure: m.Measure) -> tuple[str, str] | None:
    """The key in RULE_KINDS and the setting's text, for a measure that one setting can express."""
    match measure:
        case m.Nulls() | m.Freshness() | m.RowCount():
            return measure.kind, ""
        case m.Missing(_, values):
            return "missing", _listed(values)
        case m.Duplicates(fields):
            return ("unique", "") if len(fields) == 1 else ("key", ", ".join(map(str, fields)))
        case m.Invalid(_, tuple(values), None):
            return "list", _listed(values)
        case m.Invalid(_, None, str(pattern)):
            return "pattern", pattern
        case m.Format(_, name, "string"):
            return "format", name
        case m.Bound(_, comparison, limit):
            return comparison, str(limit)
        case m.Size(_, "characters", comparison, limit):
            return f"length{comparison}", str(limit)
        case m.Orphans((_,), parent, (column,), schema, None):
            return "relationship", ".".join(filter(None, (schema, parent, column)))
        case m.Query(sql):
            return "sql", sql
    return None


def build_measure(kind: RuleKind, column: Column | None, text: str, dialect: str | None) -> m.Measure:
    if kind.setting and not text.strip():
        raise EditRefused(f"Fill in {kind.setting.lower()}.")
    if kind.build and column:
        measure = kind.build(column, text)
    elif kind.build_for_table:
        measure = kind.build_for_table(text)
    else:
        raise EditRefused("Choose a column for this kind of rule.")
    return replace(measure, dialect=dialect) if isinstance(measure, m.Query) else measure


def _listed(values: tuple[m.Scalar, ...]) -> str:
    def quoted(text: str) -> str:
        plain = text and text == text.strip() and not set(text) & set(',"\n')
        return text if plain else '"' + text.replace('"', '""') + '"'

    return ", ".join(quoted(str(value)) for value in values)
