"""A contract as read from its text. Whatever cannot be read is left out here, and reported by lint."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from studio.contract.mappings import entries_of, mapping_of, text_of
from studio.contract.rule import Rule
from studio.contract.tables import NameIndex, Table
from studio.contract.versions import DEFAULT, OdcsVersion, odcs_version
from studio.document import Document
from studio.engines import engine_named

DRAFT_VERSION = str(DEFAULT)
SCHEMA_PROPERTY = "databaseSchema"  # where an import keeps the schema, when it has no server to name it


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
        return engine_named(kind).name or kind or None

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
    def _index(self) -> NameIndex[Table]:
        return NameIndex(self.tables)


def _has_role(member: dict[str, Any], role: str) -> bool:
    return role in (text_of(member, "role") or "").lower()
