from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from studio.contract.fields import Field
from studio.contract.mappings import mapping_of, text_of
from studio.document import KeyPath

# Organisations make up their own classes, so it is the open ones that can be listed.
_OPEN_CLASSES = re.compile(r"|public|open|none|unclassified|unrestricted|no[nt](personal|pii|sensitive|confidential)")


@dataclass(frozen=True)
class Column:
    name: str
    field: Field
    path: KeyPath
    settings: dict[str, Any]
    children: tuple[Column, ...] = ()  # nested `properties`, and `items`
    entries: tuple[Column, ...] = ()  # the `key` and `value` of a map

    @property
    def physical_name(self) -> str:
        return self.field.column if not self.field.steps else self.field.steps[-1] or self.name

    @property
    def logical_type(self) -> str | None:
        return text_of(self.settings, "logicalType")

    @property
    def physical_type(self) -> str | None:
        return text_of(self.settings, "physicalType")

    @property
    def options(self) -> dict[str, Any]:
        return mapping_of(self.settings, "logicalTypeOptions")

    @property
    def timezone(self) -> str:
        return text_of(self.options, "defaultTimezone") or "UTC"

    @property
    def is_personal(self) -> bool:
        """Whether it, or anything inside it, has a classification that is not plainly open."""
        stated = (each.settings.get("classification") for each in self.walk())
        return any(not _OPEN_CLASSES.fullmatch(re.sub("[ _-]", "", str(c)).lower()) for c in stated if c is not None)

    @property
    def is_computed(self) -> bool:
        """Whether it is worked out from other columns when it is read, so that the table need not have it."""
        role = self.settings.get("semanticType")
        return role == "measure" or (role == "dimension" and bool(self.settings.get("transformLogic")))

    def walk(self) -> Iterator[Column]:
        yield self
        for child in (*self.children, *self.entries):
            yield from child.walk()


@dataclass(frozen=True)
class Table:
    name: str
    physical_name: str
    path: KeyPath
    settings: dict[str, Any]
    columns: tuple[Column, ...]

    @property
    def kind(self) -> str:
        """Its `physicalType` in lower case, such as `materialized view`. Empty if it has none."""
        return (text_of(self.settings, "physicalType") or "").lower().replace("_", " ")

    @cached_property
    def fields(self) -> dict[Field, Column]:
        """Every column, nested ones included."""
        return {column.field: column for top in self.columns for column in top.walk()}

    @cached_property
    def primary_key(self) -> tuple[Column, ...]:
        def position(column: Column) -> float:
            stated = column.settings.get("primaryKeyPosition")
            return stated if isinstance(stated, int) and stated >= 0 else float("inf")

        return tuple(sorted((c for c in self.columns if c.settings.get("primaryKey") is True), key=position))

    def column(self, name: str) -> Column | None:
        return self._index.find(name)

    @cached_property
    def _index(self) -> NameIndex[Column]:
        return NameIndex(self.columns)


Element = TypeVar("Element", Table, Column)


class NameIndex(Generic[Element]):
    def __init__(self, elements: Iterable[Element]) -> None:
        named = [((text_of(each.settings, "id") or "", each.name, each.physical_name), each) for each in elements]
        self._exact: dict[str, Element] = {names[i]: each for i in range(3) for names, each in reversed(named)}
        self._loose: dict[str, list[Element]] = defaultdict(list)
        for names, element in named:
            for name in {each.casefold() for each in names}:
                self._loose[name].append(element)

    def find(self, name: str) -> Element | None:
        loose = self._loose.get(name.casefold(), [])
        return (self._exact.get(name) or (loose[0] if len(loose) == 1 else None)) if name else None


def find_element(elements: Iterable[Element], name: str) -> Element | None:
    """A table or column by physical name, name or id: an exact match first, then the only one that ignores case."""
    return NameIndex(elements).find(name)
