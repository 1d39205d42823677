"""A contract as read from its text. Whatever cannot be read is left out here, and reported by lint."""

from __future__ import annotations

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from studio.contract.measures import Field
from studio.contract.rule import Rule
from studio.contract.versions import DEFAULT, OdcsVersion, odcs_version
from studio.document import Document, KeyPath

DRAFT_VERSION = str(DEFAULT)
SCHEMA_PROPERTY = "databaseSchema"  # where an import keeps the schema, when it has no server to name it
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
    def _index(self) -> _Index[Column]:
        return _Index(self.columns)


@dataclass(frozen=True)
class Contract:
    document: Document
    settings: dict[str, Any]
    tables: tuple[Table, ...]
    rules: tuple[Rule, ...] = ()
    # For the next reading, by table name and the identity of a column, which `tables` keeps alive.
    rules_by_column: Mapping[tuple[str, int], tuple[Rule, ...]] = dataclasses.field(
        default_factory=dict, compare=False, repr=False
    )

    @property
    def name(self) -> str:
        stem = self.document.path.name.split(".")[0] if self.document.path else "contract"
        return text_of(self.settings, "name") or text_of(self.settings, "id") or stem

    @property
    def id(self) -> str | None:
        return text_of(self.settings, "id")

    @property
    def version(self) -> str | None:
        return text_of(self.settings, "version")

    @property
    def api_version(self) -> str:
        return text_of(self.settings, "apiVersion") or DRAFT_VERSION

    @cached_property
    def standard(self) -> OdcsVersion:
        return odcs_version(self.api_version)

    @property
    def servers(self) -> list[dict[str, Any]]:
        return [server for _, server in entries_of(self.settings, "servers")]

    @property
    def kept_schema(self) -> str | None:
        entries = (entry for _, entry in entries_of(self.settings, "customProperties"))
        return next((text_of(entry, "value") for entry in entries if entry.get("property") == SCHEMA_PROPERTY), None)

    @cached_property
    def dialect(self) -> str | None:
        """The engine that its SQL and physical types are written for."""
        kind = (text_of(self.servers[0], "type") or "").lower() if self.servers else ""
        return {"postgresql": "postgres", "local": "duckdb"}.get(kind, kind) or None

    @property
    def members(self) -> list[dict[str, Any]]:
        """Those now in the team, whether `team` is a mapping or, as in v3.0, a list."""
        listed = entries_of(mapping_of(self.settings, "team"), "members") or entries_of(self.settings, "team")
        return [member for _, member in listed if not member.get("dateOut")]

    @property
    def consumers(self) -> list[str]:
        return [name for each in self.members if _has_role(each, "consumer") and (name := text_of(each, "username"))]

    @cached_property
    def owner(self) -> str | None:
        producers = [member for member in self.members if not _has_role(member, "consumer")]
        owners = [member for member in producers if _has_role(member, "owner")] or producers
        team = text_of(mapping_of(self.settings, "team"), "name")
        return team or next((text_of(member, "username") for member in owners), None)

    def table(self, name: str) -> Table | None:
        return self._index.find(name)

    def line(self, rule: Rule) -> int:
        return self.document.position(rule.path).line

    @cached_property
    def _index(self) -> _Index[Table]:
        return _Index(self.tables)


Element = TypeVar("Element", Table, Column)


class _Index(Generic[Element]):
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
    return _Index(elements).find(name)


def _has_role(member: dict[str, Any], role: str) -> bool:
    return role in (text_of(member, "role") or "").lower()


def text_of(mapping: dict[str, Any], key: str) -> str | None:
    value = mapping.get(key)
    return None if value is None or isinstance(value, dict | list) else str(value)


def mapping_of(mapping: dict[str, Any], key: str) -> dict[str, Any]:
    value = mapping.get(key)
    return value if isinstance(value, dict) else {}


def entries_of(mapping: dict[str, Any], key: str) -> list[tuple[int, dict[str, Any]]]:
    """The mappings in a list, with their indexes."""
    items = mapping.get(key)
    return [(i, item) for i, item in enumerate(items) if isinstance(item, dict)] if isinstance(items, list) else []


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and value == value


def items_of(mapping: dict[str, Any], key: str) -> list[tuple[KeyPath, Any]]:
    """All that a list of rules holds, well formed or not, each with its path from the mapping."""
    items = mapping.get(key)
    if not isinstance(items, list):
        return [] if items is None else [((key,), None)]
    return [((key, index), item) for index, item in enumerate(items)]
