"""Writes an export as a new dbt properties file, or merges it into an existing one."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from studio.contract.mappings import entries_of
from studio.contract.sql_names import identifiers
from studio.document import Document, KeyPath
from studio.document.layout import EntryLines
from studio.document.parse import BOM
from studio.document.splice import locate
from studio.document.style import column_of
from studio.document.tree import BLOCK
from studio.document.values import changed
from studio.errors import StudioError
from studio.formats.account import Account, AccountEntry, Fate
from studio.formats.dbt.importer import read_node
from studio.formats.dbt.nodes import DbtGraph
from studio.formats.dbt.project import Project
from studio.formats.dbt.table_entry import EntryMerge, WantedTable
from studio.formats.exports.run import is_folder
from studio.formats.imports.outline import FoundSchemas, Outline

_MOST_SINGLE_SPLICES, _BATCH_SIZE = 50, 4
_SECTIONS = ("version", "models", "sources", "seeds", "snapshots", "exposures", "macros", "groups", "unit_tests")


@dataclass(frozen=True)
class PropertiesFile:
    """`document` is None unless the file is there and holds dbt's YAML."""

    path: Path | None
    document: Document | None
    project: Project
    graph: DbtGraph

    @classmethod
    def at(cls, output: Path | None, usual_name: str) -> "PropertiesFile":
        path = output / usual_name if output and is_folder(output) else output
        document = Document.load(path) if path and path.is_file() else None
        graph = DbtGraph(project := Project.around(path), FoundSchemas())
        data = document.data if document else None
        if document is None or not isinstance(data, dict) or not _is_properties(data):
            return cls(path, None, project, graph)
        graph.add(document)
        return cls(path, document, project, graph)

    def names(self, source: str | None) -> dict[str, str]:
        """The name of each model, or of each table of a source, by its name in the database."""
        nodes = self.graph.nodes.values()
        return {n.physical: n.reference[-1] for n in nodes if (n.reference[0] if n.source else None) == source}

    def source_name(self, schema: str, tables: list[str]) -> str:
        nodes = [node for node in self.graph.nodes.values() if node.source]
        fitting = [n for n in nodes if n.schema == schema] or [n for n in nodes if n.physical in tables]
        return fitting[0].reference[0] if fitting else identifiers([schema])[schema]

    def model_config(self, name: str) -> dict[str, Any]:
        if node := self.graph.nodes.get((name,)):
            return node.config
        return self.project.config("models", name, {})

    def with_tables(
        self, tables: list[WantedTable], source: dict[str, Any] | None, header: str, account: Account
    ) -> str:
        self._refuse_second_entries(tables, source)
        if (document := self.document) is None:
            entries = [EntryMerge(table).entry() for table in tables]
            data = {"sources": [{**source, "tables": entries}]} if source else {"models": entries}
            return header + Document.from_data({"version": 2, **data}).text
        path: KeyPath = ("models",)
        if source:
            sources = entries_of(document.data, "sources")
            named = (index for index, each in sources if each.get("name") == source["name"])
            if (index := next(named, None)) is None:
                document, index = document.append(("sources",), source), len(document.get(("sources",)) or [])
            path = ("sources", index, "tables")
        changes: dict[KeyPath, Any] = {}
        for table in tables:
            node = self.graph.nodes.get((source["name"], table.entry["name"]) if source else (table.entry["name"],))
            if node is None:
                document = document.append(path, EntryMerge(table).entry())
                continue
            outline = Outline("", "dbt")
            read_node(self.graph, node, outline)
            old_rules = {check.place.path[len(node.place.path) :]: check.rules for check in outline.checks}
            merge = EntryMerge(table, node.data, old_rules, node.config)
            changes[node.place.path] = merge.entry()
            for at, what, reason in merge.notes:
                account.entries.append(AccountEntry(node.place.at(*at), what, Fate.NOTE, reason))
        if len(changes) > _MOST_SINGLE_SPLICES and (edited := _spliced_in_batches(document, path, changes)):
            return edited.text
        for place, entry in changes.items():
            document = _spliced(document, place, document.get(place), entry)
        return document.text

    def _refuse_second_entries(self, tables: list[WantedTable], source: dict[str, Any] | None) -> None:
        names = {(source["name"], t.entry["name"]) if source else (t.entry["name"],) for t in tables}
        for file in self.project.properties_files:
            document, graph = Document.load(file), DbtGraph(Project(), FoundSchemas())
            if self.path and file.resolve() != self.path.resolve() and isinstance(document.data, dict):
                graph.add(document)
                if twice := sorted(names & graph.nodes.keys()):
                    raise StudioError(
                        f"{file} describes `{twice[0][-1]}`, and dbt allows only one. Export into that file."
                    )


def _spliced_in_batches(document: Document, path: KeyPath, changes: dict[KeyPath, Any]) -> Document | None:
    """Edits a long list in batches, each parsed alone, since a splice takes time in proportion to the whole text.

    Returns None if that would not give the intended data.
    """
    parsed, old = document.parsed, document.get(path)
    if parsed.has_anchors or "\n" not in parsed.text or any(place[:-1] != path for place in changes):
        return None
    text, listed = parsed.text, locate(parsed, path)
    if listed.node.style != BLOCK or listed.parent is None:
        return None
    new = [changes.get((*path, index), entry) for index, entry in enumerate(old)]
    margin = " " * column_of(text, listed.parent.head(listed.rank, text))
    pieces, end = [BOM * document.text.startswith(BOM)], 0
    for first in range(0, len(old), _BATCH_SIZE):
        indexes = range(first, min(first + _BATCH_SIZE, len(old)))
        top, last = EntryLines(text, listed, first), EntryLines(text, listed, indexes[-1])
        heading = f"{margin}entries:{top.newline}"
        excerpt = Document(heading + text[top.top : last.bottom])
        if excerpt.get(("entries",)) != old[first : indexes.stop]:
            return None
        for index in indexes:
            excerpt = _spliced(excerpt, ("entries", index - first), old[index], new[index])
        pieces += [text[end : top.top], excerpt.text.removeprefix(heading)]
        end = last.bottom
    edited = document.with_text("".join([*pieces, text[end:]]))
    return edited if edited.data == changed(document.data, path, new) else None


def _spliced(document: Document, path: KeyPath, old: Any, new: Any) -> Document:
    """Applies the smallest edits from old to new. Columns are matched by name, so that they keep their comments."""
    if old == new:
        return document
    if old and isinstance(old, dict) and isinstance(new, dict):
        for key, value in new.items():
            if key in old:
                document = _spliced(document, (*path, key), old[key], value)
            else:
                document = document.set((*path, key), value, before="columns" if "columns" in old else None)
        for key in old.keys() - new.keys():
            document = document.remove((*path, key))
        return document
    if not (old and isinstance(old, list) and isinstance(new, list)):
        return document.set(path, new)
    before, after = (
        [repr(item.get("name", item) if isinstance(item, dict) else item) for item in each] for each in (old, new)
    )
    for tag, start, end, first, last in reversed(SequenceMatcher(None, before, after, autojunk=False).get_opcodes()):
        if tag == "equal" or (tag == "replace" and end - start == last - first and path[-1] != "columns"):
            for index, item in enumerate(new[first:last], start):
                document = _spliced(document, (*path, index), old[index], item)
            continue
        for index, item in enumerate(new[first:last], end):
            document = document.insert((*path, index), item)
        for index in reversed(range(start, end)):
            document = document.remove((*path, index))
    return document


def _is_properties(data: dict[str, Any]) -> bool:
    """True also for a file with no models yet, but not for a contract or dbt_project.yml, which have a `version`."""
    lists = [data.get(section) for section in _SECTIONS[1:] if section in data]
    return all(isinstance(each, list | None) for each in lists) and (bool(lists) or list(data) == ["version"])
