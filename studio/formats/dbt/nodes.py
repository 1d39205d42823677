"""Reads dbt's models, seeds, snapshots and source tables, and resolves references between them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from studio.contract.mappings import entries_of, mapping_of
from studio.document import Document
from studio.formats.account import Location, NotConvertible
from studio.formats.dbt import jinja
from studio.formats.dbt.known_tests import Relation
from studio.formats.dbt.project import Project
from studio.formats.imports.check_rules import column_name
from studio.formats.imports.outline import FoundSchemas, LocatedMapping, listed

FRESHNESS_KEYS = ("freshness", "loaded_at_field", "loaded_at_query")
_RELATION = re.compile(r'(?:(?:\w+|"[^"]+")\.)??(?:(\w+|"[^"]+"|`[^`]+`)\.)?(\w+|"(?:[^"]|"")+"|`[^`]+`)')


@dataclass(frozen=True)
class DbtNode:
    place: Location
    data: dict[str, Any]
    config: dict[str, Any]
    reference: tuple[str, ...]  # the arguments of `ref` or of `source`
    physical: str
    schema: str | None
    columns: list[LocatedMapping]
    # Where its tests and constraints stand: itself, or the version that is imported.
    holders: list[LocatedMapping]
    source: LocatedMapping | None = None


@dataclass
class DbtGraph:
    project: Project
    found: FoundSchemas
    dialect: str | None = None
    nodes: dict[tuple[str, ...], DbtNode] = field(default_factory=dict)
    groups: dict[str, Any] = field(default_factory=dict)  # the owner of each

    def add(self, document: Document) -> None:
        top = Location(document)
        for section in ("models", "seeds", "snapshots"):
            for place, data in self.found.named_items(document.data, section, top):
                self._keep(self._model(section, place, data))
        for place, source in self.found.named_items(document.data, "sources", top):
            for node in self._source_tables(place, source):
                self._keep(node)
        self.groups |= {str(group.get("name")): group.get("owner") for _, group in entries_of(document.data, "groups")}
        for place, test in listed(document.data, "unit_tests", top):
            name = test.get("name") if isinstance(test, dict) else test
            reason = "A unit test checks a model's SQL on made-up rows, not the table."
            self.found.leave_out(place, f"unit test {name}", reason)
        self.found.note_repeated_keys(document)

    def functions(self, node: DbtNode | None = None) -> jinja.Functions:
        return {
            "var": self.project.var,
            "doc": self.project.doc,
            "ref": lambda *names, **_version: self._sql(self._lookup(node, names[-1]), node),
            "source": lambda source, table: self._sql(self._lookup(node, source, table), node),
        }

    def text(self, value: Any, place: Location, what: str) -> str | None:
        """Returns a setting with its Jinja resolved. If that fails, adds a note and returns None."""
        try:
            if _is_doc(value):  # a docs block may hold Jinja of its own
                value = jinja.render(value, self.functions())
            resolved = jinja.render(value, self.functions())
        except NotConvertible as problem:
            self.found.note(place, what, f"{problem} It is left out.")
            return None
        return None if resolved is None or isinstance(resolved, dict | list) else str(resolved).strip() or None

    def relation(self, written: Any, node: DbtNode) -> Relation:
        """The table that a test or constraint points to: `ref(…)`, `source(…)` or a plain name."""
        text = str(written).strip().replace("{{ target.schema }}.", "")
        call = text.removeprefix("{{").removesuffix("}}").strip()
        if re.match(r"(ref|source)\s*\(", call):
            return self._lookup(node, *jinja.reference(call))
        if (plain := _RELATION.fullmatch(str(jinja.render(text, self.functions())))) is None:
            raise NotConvertible(f"`{written}` is not one table.")
        schema = plain[1] and column_name(plain[1])
        return Relation(column_name(plain[2]), None if schema == node.schema else schema)

    def _lookup(self, origin: DbtNode | None, *reference: str) -> Relation:
        if (node := self.nodes.get(reference)) is None:
            alias = self.project.config("models", reference[0], {}).get("alias") if len(reference) == 1 else None
            schema = reference[0] if len(reference) == 2 else None
            return Relation(str(alias or reference[-1]), None if origin and schema == origin.schema else schema)
        # Only a source's schema is known: a model's depends on dbt's target.
        apart = node.source and not (origin and origin.schema == node.schema)
        return Relation(node.physical, node.schema if apart else None)

    def _sql(self, relation: Relation, node: DbtNode | None) -> str:
        return "{object}" if node and relation == Relation(node.physical) else relation.sql(self.dialect)

    def _keep(self, node: DbtNode) -> None:
        reference = node.reference
        while reference in self.nodes:
            # dbt refuses a second entry, but its tests must not vanish here.
            reference += ("again",)
        self.nodes[reference] = node

    def _model(self, section: str, place: Location, data: dict[str, Any]) -> DbtNode:
        name = self.text(data["name"], place, "name") or str(data["name"])
        own = own_config(data, "meta", "tags", "group")
        columns, holders, file, default = self.found.named_items(data, "columns", place), [(place, data)], name, name
        if versions := entries_of(data, "versions"):
            numbers = [version.get("v") for _, version in versions]
            latest = data.get("latest_version") or max(numbers, key=lambda v: (len(str(v)), str(v)))
            for index, version in versions:
                at = place.at("versions", index)
                if str(version.get("v")) != str(latest):
                    reason = "Only a model's latest version is imported."
                    self.found.leave_out(at, f"{name} version {version.get('v')}", reason)
                    continue
                default = f"{name}_v{str(latest).replace('.', '_')}"
                file, own = str(version.get("defined_in") or default), own | mapping_of(version, "config")
                columns = _version_columns(columns, version, at)
                inherited = {key: value for key, value in data.items() if key not in version}
                holders = [(place, inherited), (at, version)]
        config = self.project.config(section, file, own)
        alias, schema = (self.text(config.get(key), place, f"{name}: {key}") for key in ("alias", "schema"))
        return DbtNode(place, data, config, (name,), alias or default, schema, columns, holders)

    def _source_tables(self, place: Location, source: dict[str, Any]) -> Iterator[DbtNode]:
        name = str(source["name"])
        schema = self.text(source.get("schema"), place.at("schema"), f"{name}: schema") or name
        for at, table in self.found.named_items(source, "tables", place):
            own = self.text(table["name"], at, "name") or str(table["name"])
            config = self.project.inherited("sources", [*self.project.steps(place.document.path), name, own])
            for holder in (source, table):
                stated = own_config(holder, *FRESHNESS_KEYS, "meta", "tags")
                merged = {k: config[k] | v for k, v in stated.items() if isinstance(v, dict) and mapping_of(config, k)}
                config |= stated | merged
            physical = self.text(table.get("identifier"), at.at("identifier"), f"{own}: identifier") or own
            columns = self.found.named_items(table, "columns", at)
            yield DbtNode(at, table, config, (name, own), physical, schema, columns, [(at, table)], (place, source))


def own_config(entry: dict[str, Any], *older_keys: str) -> dict[str, Any]:
    """An entry's `config`, with the settings that older versions of dbt have beside it."""
    return {key: entry[key] for key in older_keys if key in entry} | mapping_of(entry, "config")


def _version_columns(shared: list[LocatedMapping], version: dict[str, Any], place: Location) -> list[LocatedMapping]:
    entries = [(at, item) for at, item in listed(version, "columns", place) if isinstance(item, dict)]
    own = {item["name"]: (at, item) for at, item in entries if isinstance(item.get("name"), str)}
    choice = next((item for _, item in entries if "include" in item), {})
    include, exclude = choice.get("include"), [name for _, name in listed(choice, "exclude", place)]
    kept = [
        (at, column)
        for at, column in shared
        if column["name"] not in (*exclude, *own) and (not isinstance(include, list) or column["name"] in include)
    ]
    return [*kept, *own.values()]


def _is_doc(value: Any) -> bool:
    return isinstance(value, str) and re.fullmatch(r"\s*\{\{\s*doc\([^{}]*\)\s*\}\}\s*", value) is not None
