"""Finding the contracts among a project's files, and telling them from the files of other tools."""

import os
import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Any

from studio.contract.proposal_mark import is_proposal_file
from studio.document import Document
from studio.errors import StudioError

_SKIPPED_FOLDERS = frozenset({"node_modules", "venv", "site-packages", "target", "dbt_packages", "__pycache__"})
_ENDINGS = (".yaml", ".yml", ".odcs.json")
_NAME = re.compile(r"\.odcs\.", re.IGNORECASE)
_MARK = rb"""(?:kind["']?[ \t]*:\s*["']?(?i:Data ?Contract)\b|apiVersion["']?[ \t]*:\s*["']?v3\.[0-9]+\.[0-9])"""
_ANYWHERE = re.compile(_MARK)
_AT_THE_TOP = re.compile(rb"^(?:\xef\xbb\xbf)?" + _MARK, re.MULTILINE)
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


def find_contracts(paths: Iterable[str | os.PathLike[str]], *, proposals: bool = False) -> list[Path]:
    """The files given, and the contracts below the folders given. A proposal is not one, unless asked for."""
    found: list[Path] = []
    for path in map(Path, paths):
        if not path.exists():
            raise StudioError(f"There is no file or folder {path}.")
        if path.is_dir():
            contracts = filter(_is_contract, yaml_files(path))
            found += [file for file in contracts if proposals or not is_proposal_file(file)]
        else:
            found.append(path)
    return list(dict.fromkeys(found))


def yaml_files(folder: Path) -> Iterator[Path]:
    """In a fixed order, and outside hidden folders and those that tools fill."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(filter(is_searched, folders))
        wanted = (name for name in sorted(names) if name.lower().endswith(_ENDINGS) and not name.startswith("."))
        yield from (Path(parent, name) for name in wanted)


def is_searched(folder_name: str) -> bool:
    return not folder_name.startswith(".") and folder_name not in _SKIPPED_FOLDERS


def is_contract_text(name: str, content: bytes) -> bool:
    """Whether a file is meant as a contract, however broken. Most are told without parsing."""
    # One that was saved as UTF-16 must be reported, not passed over.
    content = content.removeprefix(b"\xff\xfe").removeprefix(b"\xfe\xff").replace(b"\0", b"")
    if _NAME.search(name) or _AT_THE_TOP.search(content):
        return True
    if not _ANYWHERE.search(content):
        return False
    return recognise(Document(content.decode("utf-8", "replace")).data) is FileKind.CONTRACT


def _is_contract(file: Path) -> bool:
    if _NAME.search(file.name):
        return True
    return file.is_file() and os.access(file, os.R_OK) and is_contract_text(file.name, file.read_bytes())
