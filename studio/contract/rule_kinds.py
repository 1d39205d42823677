"""The kinds of rule that people add by hand, and their one setting as typed text."""

import csv
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, time
from typing import Literal

from studio.contract import measures as m
from studio.contract.model import Column, Table
from studio.contract.rule import ZERO, Threshold
from studio.contract.sql_spelling import condition_of, count_where
from studio.contract.value_formats import NUMBER_FORMATS, TEXT_FORMATS
from studio.document.numbers import read_number
from studio.errors import EditRefused

_ROWS = "How many rows may break it: `0`, `<= 10`, `< 1%`"
_NUMERIC = ("integer", "number")
_GROUPED = re.compile(r"[-+]?[0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?")


@dataclass(frozen=True)
class RuleKind:
    title: str
    build: Callable[[Column, str], m.Measure] | None = None
    setting: str | None = None  # the label of its setting
    example: str = ""
    build_for_table: Callable[[Table, str], m.Measure] | None = None
    threshold: Threshold = ZERO
    unit: str = "rows"
    threshold_help: str = _ROWS
    is_sql: bool = False


def _items(text: str) -> list[str]:
    """Separated by commas or lines. Spaces around an item count only inside quotes."""
    text = re.sub(r'("(?:[^"]|"")*")|[ \t]+(?=,|$)', lambda found: found[1] or "", text.strip().rstrip(","), flags=re.M)
    try:
        return [item for row in csv.reader(text.splitlines(True), skipinitialspace=True, strict=True) for item in row]
    except csv.Error:
        raise EditRefused("A quote in this list is not closed, or text follows it.") from None


def _values(text: str, column: Column) -> tuple[m.Scalar, ...]:
    if column.logical_type == "boolean":
        return m.value_list([{"true": True, "false": False}.get(item.lower(), item) for item in _items(text)])
    return m.value_list([_number(item) if column.logical_type in _NUMERIC else item for item in _items(text)])


def _number(text: str) -> int | float:
    digits = text.replace(",", "") if _GROUPED.fullmatch(text := text.strip()) else text
    try:
        number = int(digits) if digits.lstrip("+-").isdigit() else read_number(digits)
    except ValueError:
        number = math.nan
    if isinstance(number, float) and not math.isfinite(number):
        raise EditRefused(f"`{text}` is not a number.")
    return number


def _moment(text: str, is_time: bool) -> str:
    try:
        (time if is_time else datetime).fromisoformat(text)
    except ValueError:
        example = "08:30:00" if is_time else "2025-03-09"
        raise EditRefused(f"`{text}` is not a {'time' if is_time else 'date'}. Write it as `{example}`.") from None
    return text


def _bound(title: str, comparison: m.Comparison, example: str) -> RuleKind:
    def build(column: Column, text: str) -> m.Measure:
        logical = column.logical_type
        dated = logical in ("date", "timestamp", "time") or re.match(r"\s*[0-9]{4}-[0-9]{2}", text)
        limit = _moment(text.strip(), logical == "time") if dated else _number(text)
        return m.Bound(column.field, comparison, limit, column.timezone)

    return RuleKind(title, build, title, example)


def _size(title: str, of: Literal["characters", "items"], comparison: Literal[">=", "<="], example: str) -> RuleKind:
    def build(column: Column, text: str) -> m.Measure:
        if (limit := _number(text)) < 0 or limit % 1:
            raise EditRefused(f"`{text.strip()}` is not a whole number of {of}.")
        return m.Size(column.field, of, comparison, int(limit))

    return RuleKind(title, build, of.capitalize(), example)


def _multiple(column: Column, text: str) -> m.Measure:
    if (step := _number(text)) <= 0:
        raise EditRefused("The step must be above 0.")
    return m.MultipleOf(column.field, step)


def _parent(column: Column, text: str) -> m.Measure:
    *schema, table, name = ["", "", *text.strip().split(".")]
    if not table or not name:
        raise EditRefused("Name the parent as table.column.")
    return m.Orphans((column.field,), table, (name,), schema[-1] or None)


def _format(column: Column, text: str) -> m.Measure:
    logical = column.logical_type if column.logical_type in _NUMERIC else None
    starts = {"integer": "iu", "number": "f"}.get(logical or "")
    known = [name for name in NUMBER_FORMATS if name[0] in starts] if starts else list(TEXT_FORMATS)
    if text.strip() not in known:
        raise EditRefused(f"Choose a format from: {', '.join(known)}.")
    return m.Format(column.field, text.strip(), logical or "string")


def _key(table: Table, text: str) -> m.Measure:
    fields = []
    for name in _items(text):
        if (column := table.column(name)) is None:
            raise EditRefused(f"This contract has no column `{name}` in `{table.name}`.")
        fields.append(column.field)
    return m.Duplicates(tuple(dict.fromkeys(fields)))


def _age(title: str, measure: type[m.Age], limit: int, unit: str, which: str) -> RuleKind:
    return RuleKind(
        title,
        lambda column, _: measure(column.field, column.timezone),
        threshold=Threshold("mustBeLessOrEqualTo", limit),
        unit=unit,
        threshold_help=f"The age of the {which} value: `24h`, `2d`, `7y`",
    )


RULE_KINDS = {
    "nulls": RuleKind("Never null", lambda c, _: m.Nulls(c.field)),
    "missing": RuleKind(
        "Never null or a stand-in", lambda c, t: m.Missing(c.field, _values(t, c)), "Stand-ins", 'N/A, ""'
    ),
    "unique": RuleKind("Unique", lambda c, _: m.Duplicates((c.field,))),
    "key": RuleKind("Unique together", None, "Columns", "shop_id, day", _key),
    "list": RuleKind("One of a list", lambda c, t: m.Invalid(c.field, _values(t, c)), "Values", "red, green"),
    "pattern": RuleKind("Matches a pattern", lambda c, t: m.Invalid(c.field, pattern=t), "Pattern", "^SKU-[0-9]{5}$"),
    "format": RuleKind("Has a format", _format, "Format", "email, uuid, uri …"),
    ">=": _bound("At least", ">=", "0"),
    ">": _bound("Above", ">", "0"),
    "<=": _bound("At most", "<=", "100"),
    "<": _bound("Below", "<", "100"),
    "multiple": RuleKind("Multiple of", _multiple, "Step", "5"),
    "length>=": _size("Shortest length", "characters", ">=", "1"),
    "length<=": _size("Longest length", "characters", "<=", "80"),
    "items>=": _size("Fewest items", "items", ">=", "1"),
    "items<=": _size("Most items", "items", "<=", "10"),
    "uniqueItems": RuleKind("No item twice", lambda c, _: m.UniqueItems(c.field)),
    "requiredKeys": RuleKind("Has keys", lambda c, t: m.RequiredKeys(c.field, tuple(sorted(_items(t)))), "Keys", "zip"),
    "relationship": RuleKind("Exists in another table", _parent, "Parent", "customers.id"),
    "freshness": _age("Fresh", m.Freshness, 24, "h", "newest"),
    "retention": _age("Kept no longer than", m.Retention, 3, "y", "oldest"),
    "rowCount": RuleKind(
        "Row count",
        build_for_table=lambda _table, _text: m.RowCount(),
        threshold=Threshold("mustBeGreaterThan", 0),
        threshold_help="The number of rows: `> 1000`, `900..1100`",
    ),
    "condition": RuleKind(
        "No row where (SQL condition)",
        lambda c, t: m.Query(count_where(t.strip()), c.field),
        "Bad rows",
        "status = 'shipped' AND shipped_at IS NULL",
        lambda _, t: m.Query(count_where(t.strip())),
        unit="",
        is_sql=True,
    ),
    "sql": RuleKind(
        "SQL query",
        lambda c, t: m.Query(t.strip(), c.field),
        "Query",
        "SELECT AVG(amount) FROM {object}",
        lambda _, t: m.Query(t.strip()),
        unit="",
        threshold_help="The number that it returns: `= 0`, `< 5`, `10..20`",
        is_sql=True,
    ),
}


def kind_of(measure: m.Measure) -> tuple[str, str] | None:
    """The key in RULE_KINDS and the setting's text, for a measure that one setting can express."""
    match measure:
        case m.Nulls() | m.Age() | m.RowCount() | m.UniqueItems():
            return measure.kind, ""
        case m.Missing(_, values):
            return "missing", _listed(values)
        case m.Duplicates(fields):
            return ("unique", "") if len(fields) == 1 else ("key", _listed(tuple(map(str, fields))))
        case m.Invalid(_, tuple(values), None):
            return "list", _listed(values)
        case m.Invalid(_, None, str(pattern)):
            return "pattern", pattern
        case m.Format(_, name) if name in TEXT_FORMATS or name in NUMBER_FORMATS:
            return "format", name
        case m.Bound(_, comparison, limit):
            return comparison, str(limit)
        case m.MultipleOf(_, step):
            return "multiple", str(step)
        case m.Size(_, "characters" | "items" as of, comparison, limit):
            return f"{'length' if of == 'characters' else of}{comparison}", str(limit)
        case m.RequiredKeys(_, keys):
            return "requiredKeys", _listed(keys)
        case m.Orphans((_,), parent, (column,), schema, None, ()):
            return "relationship", ".".join(filter(None, (schema, parent, column)))
        case m.Query(sql):
            return ("condition", shape[0]) if (shape := condition_of(sql)) else ("sql", sql)
    return None


def build_measure(kind: RuleKind, table: Table, column: Column | None, text: str, dialect: str | None) -> m.Measure:
    if kind.setting and not text.strip():
        raise EditRefused(f"Fill in “{kind.setting}”.")
    if kind.build and column:
        measure = kind.build(column, text)
    elif kind.build_for_table:
        measure = kind.build_for_table(table, text)
    else:
        raise EditRefused("Choose a column for this kind of rule.")
    return replace(measure, dialect=dialect) if isinstance(measure, m.Query) else measure


def with_types_of(typed: m.Invalid, old: m.Invalid) -> m.Invalid:
    """A value that stays in a list stays the number or the text that it was."""
    known = {_listed((value,)): value for value in old.values or ()}
    values = typed.values and m.value_list([known.get(_listed((value,)), value) for value in typed.values])
    return replace(typed, values=values)


def _listed(values: tuple[m.Scalar, ...]) -> str:
    def quoted(text: str) -> str:
        plain = text and text == text.strip() and not set(text) & set(',"\n')
        return text if plain else '"' + text.replace('"', '""') + '"'

    return ", ".join(quoted(str(value).lower() if isinstance(value, bool) else str(value)) for value in values)
