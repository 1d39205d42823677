"""Rules and numbers in the user's words."""

import re

from studio.contract import measures as m
from studio.contract.durations import SECONDS
from studio.contract.rule import OPERATOR_SIGNS, Rule, Spelling, Threshold
from studio.document.numbers import exact

_SIGNS = {">=": "≥", "<=": "≤", ">": ">", "<": "<"}
_LISTED_IN_FULL = 36
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def number(value: float, digits: int | None = 3) -> str:
    """Whole numbers in full, others to a few significant digits, or to all for None. Only zero shows as 0."""
    if isinstance(value, bool):
        return str(value).lower()
    if not (decimal := exact(value)).is_finite():
        return str(value)
    length = len(decimal.as_tuple().digits)
    digits, magnitude = min(digits or length, length), decimal.adjusted()
    if decimal and not -7 <= magnitude < (18 if type(value) is float else 40):
        return re.sub(r"\.?0*e", "e", f"{decimal:.{digits - 1}e}")
    return f"{decimal or 0:,.{max(digits - 1 - magnitude, 1)}f}".rstrip("0").rstrip(".")


def amount(value: float, unit: str, digits: int | None = 3) -> str:
    suffix = {"percent": "%", "rows": "", "": ""}.get(unit, f" {unit}")
    return number(value, digits) + suffix


def duration(seconds: float) -> str:
    """In the largest unit that gives at least 1."""
    unit = next((unit for unit in ("d", "h", "min") if abs(seconds) >= SECONDS[unit]), "s")
    return amount(seconds / SECONDS[unit], unit, digits=2)


def count(how_many: int, noun: str) -> str:
    return f"{how_many:,} {noun}{'' if how_many == 1 else 's'}"


def limit(threshold: Threshold, unit: str) -> str:
    """Such as `≤ 1%` or `between 10 and 20`."""
    # A length of time may have been worked out, as from PT1H10M, and then its last digits mean nothing.
    ends = (amount(end, unit, 12 if unit in SECONDS else None) for end in threshold.ends)
    return f"{OPERATOR_SIGNS[threshold.operator]} {' and '.join(ends)}"


def brief(words: str) -> str:
    """With `10 to 20` for a threshold's `between 10 and 20`, where room is scarce."""
    return re.sub(r"(?<!not )between (.+?) and ", r"\1 to ", words)


def describe(rule: Rule) -> str:
    """A short label without the column's name, such as `nulls ≤ 1%` or `one of 4 values`."""
    return "".join(describe_in_parts(rule))


def describe_in_parts(rule: Rule) -> tuple[str, str]:
    """The words, which may be long, and the threshold that follows them."""
    measure, bound = rule.measure, limit(rule.threshold, rule.unit)
    strict = rule.tolerates_nothing
    match measure:
        case m.Nulls():
            return ("never null", "") if strict else ("nulls", f" {bound}")
        case m.Missing():
            return ("never missing", "") if strict else ("missing", f" {bound}")
        case m.Duplicates() if rule.spelling is Spelling.PRIMARY_KEY:
            return "primary key", ""
        case m.Duplicates():
            return ("unique", "") if strict else ("duplicates", f" {bound}")
        case m.RowCount():
            return "rows", f" {bound}"
        case m.Age():
            return measure.kind, f" {bound}"
        case m.Query(sql):
            name = " ".join((rule.description or rule.id or sql).split()).rstrip(".")
            return name, "" if strict and (rule.description or rule.id) else f" ({bound})"
    return promise(measure), "" if strict or not measure.counts_rows else f", misses {bound}"


def mid_sentence(words: str) -> str:
    """Without the capital that only starts a sentence. `SKU` and `iPhone` stay."""
    first = words.partition(" ")[0]
    return words[0].lower() + words[1:] if first[1:].islower() else words


def promise(measure: m.Measure) -> str:
    """What a good value is, for the measures that say so."""
    match measure:
        case m.Invalid(_, values, pattern):
            parts = [] if values is None else [_one_of(values)]
            return " and ".join(parts + ([] if pattern is None else [f"matches {pattern}"]))
        case m.Bound(_, comparison, edge):
            return f"{_SIGNS[comparison]} {edge if isinstance(edge, str) else number(edge, None)}"
        case m.MultipleOf(_, step):
            return f"multiple of {number(step, None)}"
        case m.Size(_, "characters", ">=", 1):
            return "never empty"
        case m.Size(_, of, comparison, edge):
            return f"{'length' if of == 'characters' else of} {_SIGNS[comparison]} {edge:,}"
        case m.Format(_, name):
            return f"format {name}"
        case m.UniqueItems():
            return "items are unique"
        case m.RequiredKeys(_, keys):
            return f"has {', '.join(keys)}"
        case m.Dimensions(_, length):
            return count(length, "dimension")
        case m.Orphans(_, parent):
            columns = [str(key) for key in measure.parent_fields]
            return f"exists in {parent}.{columns[0] if len(columns) == 1 else '(' + ', '.join(columns) + ')'}"
        case m.ColumnType(_, logical, physical):
            return f"type {physical or logical}" if physical or logical else "column exists"
        case m.TableShape():
            return "table and its columns"
        case m.Unchecked(title, _, text):
            return f"{title}: {' '.join(text.split())}" if text and not title.startswith("custom") else title
        case m.Broken(title):
            return title
    return measure.kind


def subject(rule: Rule) -> str:
    """Such as `orders.email`."""
    column = f"({rule.column})" if len(rule.subject) > 1 else rule.column
    return ".".join(name for name in (rule.table, column) if name) or "contract"


def _one_of(values: tuple[m.Scalar, ...]) -> str:
    listed = ", ".join(map(str, values))
    return f"one of {listed if 0 < len(listed) <= _LISTED_IN_FULL else count(len(values), 'value')}"


def printable(text: str) -> str:
    """Text that cannot steer a terminal. Line breaks and tabs stay."""
    return _CONTROLS.sub("\ufffd", text)
