"""Bringing a dbt properties file into line with a contract, and keeping all else in it.

Each table's `meta` lists digests of what the export wrote. So a later export takes out what the contract has dropped,
and nothing that someone else put there.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from studio.contract import Rule
from studio.contract.model import entries_of, mapping_of, text_of
from studio.contract.type_names import parse_type
from studio.document import Document, KeyPath
from studio.errors import StudioError
from studio.formats.account import Account, Entry, Fate, NoForm
from studio.formats.dbt import jinja
from studio.formats.dbt.data_tests import DataTest
from studio.formats.dbt.nodes import Graph
from studio.formats.dbt.project import Project
from studio.formats.dbt.reading import RECORD_KEY, TEST_KEYS, read_node
from studio.formats.dbt.rule_tests import WantedTest
from studio.formats.exporting.run import is_folder
from studio.formats.importing.outline import Found, Outline
from studio.formats.importing.site import column_name
from studio.formats.names import identifiers
from studio.formats.rule_notes import FORMAT, digest

_SECTIONS = ("version", "models", "sources", "seeds", "snapshots", "exposures", "macros", "groups", "unit_tests")
_FRESHNESS = ("loaded_at_field", "freshness")


@dataclass
class Wanted:
    """What the contract asks of one model or source table. Columns go by their names in the contract."""

    physical: str
    entry: dict[str, Any]
    config: dict[str, Any]
    columns: dict[str, dict[str, Any]]
    owner: str | None
    constraints: list[tuple[str | None, dict[str, Any]]] = field(default_factory=list)
    tests: list[WantedTest] = field(default_factory=list)


@dataclass(frozen=True)
class PropertiesFile:
    """`document` is None unless the file is there and holds dbt's YAML."""

    path: Path | None
    document: Document | None
    project: Project
    graph: Graph

    @classmethod
    def at(cls, output: Path | None, usual_name: str) -> "PropertiesFile":
        path = output / usual_name if output and is_folder(output) else output
        document = Document.load(path) if path and path.is_file() else None
        graph = Graph(project := Project.around(path), Found())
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

    def with_tables(self, tables: list[Wanted], source: dict[str, Any] | None, header: str, account: Account) -> str:
        self._refuse_second_entries(tables, source)
        if (document := self.document) is None:
            entries = [_Merge(table, {}, {}).entry() for table in tables]
            data = {"sources": [{**source, "tables": entries}]} if source else {"models": entries}
            return header + Document.from_data({"version": 2, **data}).text
        path: KeyPath = ("models",)
        if source:
            named = (
                index for index, each in entries_of(document.data, "sources") if each.get("name") == source["name"]
            )
            if (index := next(named, None)) is None:
                document, index = document.append(("sources",), source), len(document.get(("sources",)) or [])
            path = ("sources", index, "tables")
        for table in tables:
            node = self.graph.nodes.get((source["name"], table.entry["name"]) if source else (table.entry["name"],))
            if node is None:
                document = document.append(path, _Merge(table, {}, {}).entry())
                continue
            outline = Outline("", "dbt")
            read_node(self.graph, node, outline)
            meanings = {check.place.path[len(node.place.path) :]: check.rules for check in outline.checks}
            merge = _Merge(table, node.data, meanings)
            document = document.set(node.place.path, merge.entry())
            for at, what in merge.extras:
                reason = "The contract does not have it. It stays in the file."
                account.entries.append(Entry(node.place.at(*at), what, Fate.NOTE, reason))
        return document.text

    def _refuse_second_entries(self, tables: list[Wanted], source: dict[str, Any] | None) -> None:
        names = {(source["name"], t.entry["name"]) if source else (t.entry["name"],) for t in tables}
        for file in self.project.properties_files:
            document, graph = Document.load(file), Graph(Project(), Found())
            if self.path and file.resolve() != self.path.resolve() and isinstance(document.data, dict):
                graph.add(document)
                if twice := sorted(names & graph.nodes.keys()):
                    raise StudioError(
                        f"{file} describes `{twice[0][-1]}`, and dbt allows only one. Export into that file."
                    )


def _is_properties(data: dict[str, Any]) -> bool:
    """Also one with no models yet, but not a contract or dbt_project.yml, which have a `version` too."""
    lists = [data.get(section) for section in _SECTIONS[1:] if section in data]
    return all(isinstance(each, list | None) for each in lists) and (bool(lists) or list(data) == ["version"])


@dataclass
class _Merge:
    """One table's entry as it is, and as it should be. `meanings` has the rules of each test that is there."""

    wanted: Wanted
    old: dict[str, Any]
    meanings: dict[KeyPath, list[Rule]]
    wrote: list[str] = field(default_factory=list)
    extras: list[tuple[KeyPath, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        meta = mapping_of(self.old, "meta") | mapping_of(mapping_of(self.old, "config"), "meta")
        self.ours = set((text_of(mapping_of(meta, RECORD_KEY), "wrote") or "").split())
        self.tests: dict[str | None, list[WantedTest]] = {}
        self.constraints: dict[str | None, list[dict[str, Any]]] = {}
        for test in self.wanted.tests:
            self.tests.setdefault(test.column, []).append(test)
        for column, constraint in self.wanted.constraints:
            self.constraints.setdefault(column, []).append(constraint)
        # A test of someone else's that says what a rule says, in whatever spelling, stands for that rule.
        self.covered = {
            (rule, rule.only_warns): path
            for path, rules in self.meanings.items()
            if path[-2:-1] and path[-2] in TEST_KEYS and _read(_at(self.old, path)).note is None
            for rule in rules
        }
        self.standing = {
            self.covered[key] for t in self.wanted.tests if t.rule and (key := _key(t.rule)) in self.covered
        }

    def entry(self) -> dict[str, Any]:
        wanted, entry = self.wanted, _updated(self.old, self.wanted.entry)
        if not self.old:
            entry["config"] = {}
        self._checks(entry, None, "", ())
        if columns := self._columns():
            entry["columns"] = columns
        if self._mark(None, "freshness") in self.ours and "freshness" not in wanted.config:
            entry = _without(entry, _FRESHNESS) | {"config": _without(mapping_of(entry, "config"), _FRESHNESS)}
        self.wrote += [self._mark(None, "freshness")] if "freshness" in wanted.config else []
        record = {"format": FORMAT, "wrote": " ".join(sorted(set(self.wrote)))}
        meta = {**({"owner": wanted.owner} if wanted.owner else {}), RECORD_KEY: record}
        return _configured(entry, wanted.config | {"meta": meta})

    def _columns(self) -> list[Any]:
        by_name = {column["name"].casefold(): name for name, column in self.wanted.columns.items()}
        merged, stated = [], self.old.get("columns")
        for index, old in enumerate(stated if isinstance(stated, list) else []):
            written = text_of(old, "name") if isinstance(old, dict) else None
            label = written and (written if written.casefold() in by_name else column_name(written))
            if not label:
                merged.append(old)
            elif (name := by_name.pop(label.casefold(), None)) is not None:
                merged.append(self._column(name, old, ("columns", index)))
            else:
                column = dict(old)
                self._checks(column, label, label, ("columns", index))
                if self._mark(label, "column") not in self.ours or column.keys() & {"constraints", *TEST_KEYS}:
                    merged.append(column)
                    self.extras.append((("columns", index), f"column {label}"))
        return merged + [self._column(name, {}, ()) for name in by_name.values()]

    def _column(self, name: str, old: dict[str, Any], path: KeyPath) -> dict[str, Any]:
        wanted = _without(self.wanted.columns[name], ("config", "guessed"))
        label, stated = wanted["name"], text_of(old, "data_type")
        same = stated and "data_type" in wanted and parse_type(stated) == parse_type(wanted["data_type"])
        if same or (stated and "guessed" in self.wanted.columns[name] and _alike(stated, wanted.get("data_type"))):
            wanted.pop("data_type", None)
        if old and old["name"] != label:
            wanted.pop("quote", None)
        column = _configured(_updated(old, wanted), self.wanted.columns[name].get("config", {}))
        self._checks(column, name, label, path)
        self.wrote.append(self._mark(label, "column"))
        return column

    def _checks(self, holder: dict[str, Any], column: str | None, label: str, path: KeyPath) -> None:
        tests_key = next((key for key in TEST_KEYS if key in holder), TEST_KEYS[0])
        merged = {
            "constraints": self._constraints(_items(holder, "constraints"), column, label),
            tests_key: self._tests(_items(holder, tests_key), column, label, (*path, tests_key)),
        }
        for key, items in merged.items():
            if items:
                holder[key] = items
            elif holder.get(key):
                del holder[key]

    def _constraints(self, old: list[Any], column: str | None, label: str) -> list[Any]:
        def mark(constraint: Any) -> str:
            stated = constraint if isinstance(constraint, dict) else {}
            return self._mark(label, [stated.get("type"), stated.get("columns"), stated.get("expression")])

        wanted = {mark(constraint): constraint for constraint in self.constraints.get(column, [])}
        has_key = any(each["type"] == "primary_key" for _, each in self.wanted.constraints)
        kept = []
        for constraint in old:
            second_key = has_key and isinstance(constraint, dict) and constraint.get("type") == "primary_key"
            if mark(constraint) in wanted or not (mark(constraint) in self.ours or second_key):
                kept.append(constraint)
        self.wrote += wanted
        return kept + [constraint for key, constraint in wanted.items() if key not in map(mark, kept)]

    def _tests(self, old: list[Any], column: str | None, label: str, path: KeyPath) -> list[Any]:
        def mark(test: DataTest) -> str:
            severity = str(test.config.get("severity", "error")).lower()
            return self._mark(label, [test.meaning, severity, test.config.get("enabled", True), test.name])

        wanted = {mark(each.test): each for each in self.tests.get(column, [])}
        there = {mark(_read(written)) for written in old}
        missing = {
            key: each.test
            for key, each in wanted.items()
            if key not in there and not (each.rule and _key(each.rule) in self.covered)
        }
        self.wrote += [key for key in wanted if (key in there or key in missing) and wanted[key].test.note is None]
        merged = []
        for index, written in enumerate(old):
            test = _read(written)
            rival = next((key for key, new in missing.items() if _replaces(new, test)), None)
            if mark(test) in wanted and test.note == wanted[mark(test)].test.note:
                merged.append(written)
            elif mark(test) in wanted:
                merged.append(wanted[mark(test)].test.written)
            elif (*path, index) in self.standing:
                merged.append(written)
            elif rival:
                new = missing.pop(rival)
                housekeeping = {k: v for k, v in test.config.items() if k in ("tags", "store_failures", "schema")}
                merged.append(replace(new, config=new.config | housekeeping).written)
            elif test.note is None and mark(test) not in self.ours:
                merged.append(written)
                self.extras.append(((*path, index), f"{label}: {test.kind}" if label else test.kind))
        for key, new in missing.items():
            # dbt would give two unnamed tests of one kind the same name.
            if new.name is None and any(t.kind == new.kind and t.name is None for t in map(_read, merged)):
                new = replace(new, name=f"{new.kind}_{self.wanted.entry['name']}_{key}")
                self.wrote.remove(key)
            merged.append(new.written)
        return merged

    def _mark(self, column: str | None, what: Any) -> str:
        return digest([(column or "").casefold(), what])[:6]


def _replaces(new: DataTest, old: DataTest) -> bool:
    """Whether the old test is an earlier state of the new one."""
    if old.name is not None and old.name == new.name:
        return True
    plain = old.note is None and new.note is None and "where" not in old.config and "column_name" not in old.arguments
    return plain and old.kind == new.kind and old.arguments.get("to") == new.arguments.get("to")


def _alike(stated: str, guessed: str | None) -> bool:
    """A type that someone wrote beats a guess of the same logical type."""
    logical = parse_type(stated).logical
    return guessed is None or jinja.has_jinja(stated) or logical in (None, parse_type(guessed).logical)


def _updated(old: dict[str, Any], wanted: dict[str, Any]) -> dict[str, Any]:
    """A name stays as it is spelled, and a description that comes from a docs block stays there."""
    kept = {
        key: old[key] for key in ("name", "description") if key in old and (key == "name" or "doc(" in str(old[key]))
    }
    return old | wanted | kept


def _configured(entry: dict[str, Any], config: dict[str, Any]) -> dict[str, Any]:
    """dbt refuses a setting that stands both under `config` and in its older place beside it."""
    entry = dict(entry)
    for key, value in config.items():
        holder = entry if key in entry and key != "config" else entry.setdefault("config", {})
        if holder is not entry:
            holder = entry["config"] = dict(holder or {})
        merges = isinstance(value, dict) and key != "freshness"
        holder[key] = mapping_of(holder, key) | value if merges else value
    return entry


def _read(written: Any) -> DataTest:
    try:
        return DataTest.read(written)
    except NoForm:
        return DataTest(str(written), {}, {})


def _key(rule: Rule) -> tuple[Rule, bool]:
    return rule, rule.only_warns


def _at(data: Any, path: KeyPath) -> Any:
    for step in path:
        data = data[step]
    return data


def _items(holder: dict[str, Any], key: str) -> list[Any]:
    items = holder.get(key)
    return items if isinstance(items, list) else [] if items is None else [items]


def _without(mapping: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if key not in keys}
