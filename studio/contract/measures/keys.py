"""Rules that compare a key with other rows: uniqueness and relationships."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

from studio.contract.fields import Field
from studio.contract.measures.base import Measure, with_fields
from studio.contract.measures.forms import Form, as_typed, typed_items
from studio.contract.tables import Column, Table
from studio.engines import engine_named
from studio.errors import EditRefused

_NAME = r'["`]((?:[^"`]|"")+)["`]'


@with_fields
class KeyMeasure(Measure):
    counts_rows = True
    fields: tuple[Field, ...]

    @property
    def reads(self) -> tuple[Field, ...]:
        return self.fields

    def renamed(self, names: Mapping[Field, Field]) -> Self:
        return replace(self, fields=tuple(names.get(each, each) for each in self.fields))


class Duplicates(KeyMeasure):
    kind = "duplicates"
    dimension = "uniqueness"
    form_order = 2
    good_value = "unique"
    position = None

    def _implies(self, other: Measure) -> bool:
        return isinstance(other, Duplicates)

    def label(self, strict: bool, limit: str) -> tuple[str, str]:
        return ("unique", "") if strict else ("duplicates", f" {limit}")

    def breach(self, one: bool) -> str:
        return f"repeat{'s' * one} an earlier value"

    def as_metric(self, table: Table) -> dict[str, Any]:
        names = [table.fields[field].name for field in self.fields] if len(self.fields) > 1 else None
        return {"metric": "duplicateValues", **({"arguments": {"properties": names}} if names else {})}

    def as_old_metric(self) -> dict[str, Any] | None:
        return {"rule": "duplicateCount"} if len(self.fields) == 1 else None

    @classmethod
    def forms(cls) -> dict[str, Form]:
        return {
            "unique": Form("Unique", lambda column, _: cls((column.field,))),
            "key": Form("Unique together", None, "Columns", "shop_id, day", _typed_key),
        }

    def as_form(self) -> tuple[str, str]:
        return ("unique", "") if len(self.fields) == 1 else ("key", as_typed(tuple(map(str, self.fields))))


@with_fields
class Orphans(KeyMeasure):
    """Non-null keys with no parent.

    The parent's names are physical when it is in the same contract. Otherwise they are as written, and are looked up
    in `parent_file`, then in the other contracts of the run, then in the database.
    """

    kind = "relationship"
    dimension = "consistency"
    noun = "parent"
    term = "exists"
    form_order = 60
    parent: str
    parent_columns: tuple[str, ...]
    parent_schema: str | None = None
    parent_file: str | None = None
    parent_steps: tuple[tuple[str | None, ...], ...] = ()  # for each parent column, if any key is inside one

    @property
    def parent_fields(self) -> tuple[Field, ...]:
        steps = self.parent_steps or ((),) * len(self.parent_columns)
        return tuple(map(Field, self.parent_columns, steps))

    def _implies(self, other: Measure) -> bool:
        if not isinstance(other, Orphans):
            return False
        ours, theirs = (set(zip(each.fields, each.parent_columns, strict=True)) for each in (self, other))
        return ours == theirs and replace(self, fields=other.fields, parent_columns=other.parent_columns) == other

    @property
    def promise(self) -> str:
        columns = ", ".join(map(str, self.parent_fields))
        return f"exists in {self.parent}.{columns if len(self.fields) == 1 else f'({columns})'}"

    @property
    def good_value(self) -> str:
        return f"found in {self.parent} ({', '.join(map(str, self.parent_fields))})"

    @property
    def position(self) -> str:
        return f"in {self.parent}"

    def breach(self, one: bool) -> str:
        return f"{'has' if one else 'have'} no match in {self.parent}"

    def as_conditions(self, dialect: str | None) -> list[str]:
        def condition(quoted: Callable[[str], str]) -> str:
            keys, parents = [quoted(field.column) for field in self.fields], map(quoted, self.parent_columns)
            table = ".".join(quoted(name) for name in (self.parent_schema, self.parent) if name)
            present = " AND ".join(f"{key} IS NOT NULL" for key in keys)
            equal = " AND ".join(f"parent.{p} = {{object}}.{key}" for p, key in zip(parents, keys, strict=True))
            return f"{present} AND NOT EXISTS (SELECT 1 FROM {table} AS parent WHERE {equal})"

        dialects = () if self.parent_file or self.parent_steps else (dialect, None)
        return [condition(engine_named(each).quoted_name) for each in dialects]

    @classmethod
    def from_condition(cls, condition: str, column: Column | None) -> Iterable[Measure]:
        table = re.search(rf"FROM (?:{_NAME}\.)?{_NAME} AS parent", condition)
        if table and (pairs := re.findall(rf"parent\.{_NAME} = {{object}}\.{_NAME}", condition)):
            parents, keys = (tuple(map(_unquoted, names)) for names in zip(*pairs, strict=True))
            yield cls(tuple(map(Field, keys)), _unquoted(table[2]), parents, table[1] and _unquoted(table[1]))

    @classmethod
    def forms(cls) -> dict[str, Form]:
        return {"relationship": Form("Exists in another table", _typed_parent, "Parent", "customers.id")}

    def as_form(self) -> tuple[str, str] | None:
        if len(self.fields) > 1 or self.parent_file or self.parent_steps:
            return None
        return "relationship", ".".join(filter(None, (self.parent_schema, self.parent, *self.parent_columns)))


def _typed_key(table: Table, text: str) -> Measure:
    fields = []
    for name in typed_items(text):
        if (column := table.column(name)) is None:
            raise EditRefused(f"This contract has no column `{name}` in `{table.name}`.")
        fields.append(column.field)
    return Duplicates(tuple(dict.fromkeys(fields)))


def _typed_parent(column: Column, text: str) -> Measure:
    *schema, table, name = ["", "", *text.strip().split(".")]
    if not table or not name:
        raise EditRefused("Name the parent as table.column.")
    return Orphans((column.field,), table, (name,), schema[-1] or None)


def _unquoted(name: str) -> str:
    return name.replace('""', '"')
