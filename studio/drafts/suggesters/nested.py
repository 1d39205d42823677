"""Suggests types and required members inside JSON and struct columns."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from studio.contract import Rule
from studio.contract import measures as m
from studio.contract.types.type_names import SqlType
from studio.drafts.descriptions import FILLED
from studio.drafts.profile import TableProfile
from studio.drafts.suggested_rules import Candidate, DraftedTable, confidence_from, propose

_KINDS = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer", float: "number"}
# Other keys are data, such as the ids or addresses that a map is keyed by.
_MEMBER_NAME = re.compile(r"[A-Za-z_][A-Za-z_-]{0,39}[0-9]{0,2}")
_MOST_MEMBERS = 60
_DEEPEST = 4


def json_members(subject: DraftedTable, profile: TableProfile) -> Iterator[Candidate]:
    """The types that it proposes become the column's `properties` and `items`."""
    for column in profile.columns:
        if column.type.is_json:
            values = []
            for text in column.values[:500]:
                # The sample cuts long values short.
                with suppress(ValueError, TypeError, RecursionError):
                    values.append(json.loads(text))
            yield from _json_value(subject, column.field, values or [{}], column.filled)


def _json_value(subject: DraftedTable, field: m.Field, values: list[Any], rows: int) -> Iterator[Candidate]:
    values = [value for value in values if value is not None]
    kinds = {_KINDS[type(value)] for value in values}
    kind = "number" if kinds == {"integer", "number"} else kinds.pop() if len(kinds) == 1 else None
    if kind is None or (not field.steps and kind not in ("object", "array")):
        return
    yield propose(
        Rule(subject.table.name, m.ColumnType(field, kind)), "data", "medium", f"Each value is of type {kind}."
    )
    if kind == "array" and len(field.steps) < _DEEPEST:
        yield from _json_value(subject, field.child(m.ITEMS), [item for each in values for item in each], rows)
    elif kind == "object" and len(field.steps) < _DEEPEST:
        members = defaultdict(list)
        for each in values:
            for key, member in each.items():
                members[key].append(member)
        for key, found in members.items() if len(members) <= _MOST_MEMBERS else ():
            if _MEMBER_NAME.fullmatch(key) and len(found) >= 0.1 * len(values):
                yield from _json_value(subject, field.child(key), found, rows)
                if sum(member is not None for member in found) >= 0.99 * len(values):
                    yield from _required(subject, field.child(key), rows)


def struct_members(subject: DraftedTable, profile: TableProfile) -> Iterator[Candidate]:
    def walk(field: m.Field, type_: SqlType, rows: int) -> Iterator[Candidate]:
        for name, member in type_.fields:
            yield from _required(subject, field.child(name), rows)
            yield from walk(field.child(name), member, rows)
        if type_.item and type_.logical == "array":
            yield from walk(field.child(m.ITEMS), type_.item, rows)

    for column in profile.columns:
        yield from walk(column.field, column.type, column.filled)


def _required(subject: DraftedTable, field: m.Field, rows: int) -> Iterator[Candidate]:
    if rows >= 20:
        rule = subject.rule(m.Nulls(field), "nulls", FILLED)
        yield propose(rule, "data", confidence_from(rows), f"None of {rows:,} rows lacks it.", ("lacks it", "lack it"))
