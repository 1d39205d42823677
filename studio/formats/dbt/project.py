"""Reads a dbt project: its settings by folder, variables, docs blocks and files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from studio.contract.mappings import entries_of, mapping_of
from studio.document import Document
from studio.document.files import read_text
from studio.formats.dbt.jinja import config_in

_FOLDERS = {"models": "model-paths", "seeds": "seed-paths", "snapshots": "snapshot-paths", "tests": "test-paths"}
_CODE = {"models": (".sql", ".py"), "seeds": (".csv",), "snapshots": (".sql",)}
_DOCS = re.compile(r"\{%-?\s*docs\s+(\w+)\s*-?%\}(.*?)\{%-?\s*enddocs\s*-?%\}", re.DOTALL)
_NO_DEFAULT = object()


@dataclass(frozen=True)
class Project:
    """`root` is None for a properties file that is in no project."""

    root: Path | None = None
    settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def around(cls, path: Path | None) -> "Project":
        folders = [path.absolute(), *path.absolute().parents] if path else []
        root = next((folder for folder in folders if (folder / "dbt_project.yml").is_file()), None)
        if root is None:
            return cls()
        root = root.relative_to(Path.cwd()) if root.is_relative_to(Path.cwd()) else root
        document = Document.load(root / "dbt_project.yml").require_valid_yaml()
        return cls(root, document.data if isinstance(document.data, dict) else {})

    @property
    def name(self) -> str | None:
        return str(self.settings["name"]) if self.settings.get("name") else None

    def folders(self, kind: str) -> list[Path]:
        named = self.settings.get(_FOLDERS[kind])
        return [self.root / str(name) for name in (named if isinstance(named, list) else [kind])] if self.root else []

    def files(self, kind: str, *suffixes: str) -> Iterator[Path]:
        for folder in self.folders(kind):
            yield from sorted(file for file in folder.rglob("*") if file.suffix in suffixes and file.is_file())

    @cached_property
    def properties_files(self) -> list[Path]:
        return list(dict.fromkeys(file for kind in _FOLDERS for file in self.files(kind, ".yml", ".yaml")))

    @cached_property
    def code(self) -> dict[str, Path]:
        """The file of each model, seed and snapshot, by the name that `ref` takes."""
        return {file.stem: file for kind, suffixes in _CODE.items() for file in self.files(kind, *suffixes)}

    @cached_property
    def source_tables(self) -> dict[str, tuple[str, str]]:
        """The arguments of `source`, by physical name."""
        documents = (Document.load(file).data for file in self.properties_files)
        return {
            str(table.get("identifier") or table.get("name")): (str(source.get("name")), str(table.get("name")))
            for data in documents
            if isinstance(data, dict)
            for _, source in entries_of(data, "sources")
            for _, table in entries_of(source, "tables")
        }

    def config(self, section: str, name: str, own: dict[str, Any]) -> dict[str, Any]:
        """A node's settings as dbt layers them: the project's by folder, then the properties file's, then the SQL's."""
        file = self.code.get(name)
        in_sql = config_in(read_text(file)) if file and file.suffix == ".sql" else {}
        return self.inherited(section, [*self.steps(file), name]) | own | in_sql

    def steps(self, file: Path | None) -> tuple[str, ...]:
        """The folders between a file and the resource path that it is under."""
        folders = (folder.absolute() for kind in _FOLDERS for folder in self.folders(kind))
        under = next((folder for folder in folders if file and file.absolute().is_relative_to(folder)), None)
        return file.absolute().relative_to(under).parent.parts if file and under else ()

    def inherited(self, section: str, steps: Sequence[str]) -> dict[str, Any]:
        level, settings = mapping_of(self.settings, section), dict[str, Any]()
        for step in (self.name, *steps, None):
            settings |= {
                k.removeprefix("+"): v for k, v in level.items() if k.startswith("+") or not isinstance(v, dict)
            }
            level = mapping_of(level, step or "")
        return settings

    def test_config(self, *steps: str) -> dict[str, Any]:
        return self.inherited("tests", steps) | self.inherited("data_tests", steps)

    def var(self, name: str, default: Any = _NO_DEFAULT) -> Any:
        variables = mapping_of(self.settings, "vars")
        known = variables | mapping_of(variables, self.name or "")
        return known[name] if default is _NO_DEFAULT else known.get(name, default)

    def doc(self, *names: str) -> str:
        return self._docs[names[-1]]

    @cached_property
    def _docs(self) -> dict[str, str]:
        named = self.settings.get("docs-paths")
        extra = [f for p in named for f in (self.root / str(p)).rglob("*.md")] if self.root and named else []
        files = [*(file for kind in _FOLDERS for file in self.files(kind, ".md")), *extra]
        return {
            name: text.strip().replace("\r\n", "\n") for file in files for name, text in _DOCS.findall(read_text(file))
        }
