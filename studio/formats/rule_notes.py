"""Serializes a rule into a note beside its exported SQL, so that an import can restore the rule.

The note holds a digest of itself and that SQL. If either is edited, the note is ignored and the SQL is imported.
"""

import json
import re
from collections.abc import Callable
from dataclasses import fields, replace
from hashlib import sha256
from typing import Any

from studio.contract import ZERO, Rule, Threshold
from studio.contract import measures as m
from studio.contract.threshold import OPERATOR_SIGNS
from studio.document.numbers import json_text, read_number

FORMAT = 1
_ACTIVE = re.compile(r"\{(?=[{%#])|\$(?=\{)|/(?=\*)|(?<=\*)/")


def digest(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:8]


def write_note(rule: Rule, sql: Any) -> str:
    """Returns one line of JSON, escaped to be safe in Jinja, in Soda's variables and in a SQL comment."""
    measure = replace(rule.measure, dialect=None) if isinstance(rule.measure, m.Query) else rule.measure
    note: dict[str, Any] = {"format": FORMAT, "kind": measure.kind}
    note |= {f.name: _plain(value) for f in fields(measure) if (value := getattr(measure, f.name)) != f.default}
    if rule.threshold != ZERO:
        note[rule.threshold.operator] = rule.threshold.written
    extras = {"unit": None if rule.unit == "rows" else rule.unit, "id": rule.id, "description": rule.description}
    note |= {key: value for key, value in extras.items() if value is not None}
    text = json_text({**note, "digest": digest([note, sql])}, indent=None)
    return _ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def read_note(text: Any, sql: Any, table: str, column: Callable[[str], str]) -> Rule | None:
    """Returns the rule, or None if the note is stale or malformed. `column` looks up the declared name of a column."""
    try:
        note = json.loads(text, parse_float=read_number)
        if note.pop("digest") != digest([note, sql]) or note["format"] != FORMAT:
            return None
        kind = m.KINDS[note["kind"]]
        measure = kind(**{f.name: _typed(f.name, note[f.name], column) for f in fields(kind) if f.name in note})
    except (ValueError, TypeError, KeyError, AttributeError):
        return None
    threshold = ZERO
    if operator := next((key for key in OPERATOR_SIGNS if key in note), None):
        ends = note[operator] if isinstance(note[operator], list) else [note[operator]]
        threshold = Threshold(operator, *ends)
    unit = note.get("unit", "rows")
    return Rule(table, measure, threshold, unit, id=note.get("id"), description=note.get("description"))


def _plain(value: Any) -> Any:
    if isinstance(value, m.Field):
        return [value.column, *value.steps] if value.steps else value.column
    return list(map(_plain, value)) if isinstance(value, tuple) else value


def _typed(name: str, value: Any, column: Callable[[str], str]) -> Any:
    if name == "fields":
        return tuple(_typed("field", each, column) for each in value)
    if name == "field":
        return m.Field(column(value)) if isinstance(value, str) else m.Field(column(value[0]), tuple(value[1:]))
    return tuple(value) if isinstance(value, list) else value
