"""Finding the contracts among a project's files, and telling them from the files of other tools."""

import os
import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Any

from studio.errors import StudioError

_SKIPPED_FOLDERS = frozenset({"node_modules", "venv", "site-packages", "target", "dbt_packages", "__pycache__"})
_KIND = re.compile(rb"""\bkind["']?\s*:\s*["']?DataContract\b""")
_DBT_SECTIONS = ("models", "sources", "seeds", "snapshots")
_SODACL_SECTION = re.compile(r"(checks for|for each dataset|for each table|configurations for|filter) \S")
_CONTRACT_SECTIONS = ("apiVersion", "id", "version", "status", "servers", "slaProperties", "dataProduct", "team")


class FileKind(StrEnum):
    """Each value completes the sentence "This is …"."""

    CONTRACT = "an ODCS contract"
    DBT = "a dbt properties file"
    SODA_CONTRACT_V3 = "a Soda 3 contract"
    SODA_CONTRACT_V4 = "a Soda 4 contract"
    SODACL = "a SodaCL checks file"
    SODA_DATA_SOURCE = "a Soda data source file"
    UNKNOWN = "not a data contract"


def recognise(data: Any) -> FileKind:
    """What a file is, from its parsed YAML. A contract is still one when it is incomplete or misspelt."""
    if not isinstance(data, dict):
        return FileKind.UNKNOWN
    if data.get("kind") == "DataContract":
        return FileKind.CONTRACT
    if any(_SODACL_SECTION.match(key) for key in data):
        return FileKind.SODACL
    if any(key.startswith("data_source ") for key in data) or {"type", "connection"} <= data.keys():
        return FileKind.SODA_DATA_SOURCE
    if isinstance(data.get("dataset"), str) and ("columns" in data or "checks" in data):
        return _soda_contract(data)
    if any(_named(data.get(section)) for section in _DBT_SECTIONS):
        return FileKind.DBT
    return FileKind.CONTRACT if _resembles_a_contract(data) else FileKind.UNKNOWN


def _mappings(items: Any) -> list[dict[str, Any]]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _named(items: Any) -> bool:
    return any("name" in item for item in _mappings(items))


def _soda_contract(data: dict[str, Any]) -> FileKind:
    """Soda 3 gives a check a `type`. Soda 4 makes the type its one key, and a dataset a path."""
    checks = [check for holder in (data, *_mappings(data.get("columns"))) for check in _mappings(holder.get("checks"))]
    newer = not any("type" in check for check in checks) if checks else "/" in data["dataset"]
    return FileKind.SODA_CONTRACT_V4 if newer else FileKind.SODA_CONTRACT_V3


def _resembles_a_contract(data: dict[str, Any]) -> bool:
    if "dataContractSpecification" in data or "openapi" in data:
        return False
    if re.fullmatch(r"[vV]?3\.[0-9]+(\.[0-9]+)?", str(data.get("apiVersion"))) and data.get("kind") != "DataProduct":
        return True
    if re.sub("[^a-z]", "", str(data.get("kind")).lower()) == "datacontract" or _named(data.get("schema")):
        return True
    return "kind" not in data and sum(section in data for section in _CONTRACT_SECTIONS) >= 3


def find_contracts(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The files given, and the contracts below the folders given."""
    found: list[Path] = []
    for path in map(Path, paths):
        if not path.exists():
            raise StudioError(f"There is no file or folder {path}.")
        found.extend(_below(path) if path.is_dir() else [path])
    return list(dict.fromkeys(found))


def _below(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _SKIPPED_FOLDERS)
        files = (Path(parent, name) for name in sorted(names) if name.lower().endswith((".yaml", ".yml")))
        yield from (file for file in files if _is_contract(file))


def _is_contract(file: Path) -> bool:
    if ".odcs." in file.name.lower():
        return True
    return file.is_file() and os.access(file, os.R_OK) and _KIND.search(file.read_bytes()) is not None
