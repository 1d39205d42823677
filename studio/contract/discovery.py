"""Finding the contracts among a project's files, and telling them from the files of other tools."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from glob import escape, glob
from pathlib import Path
from stat import S_ISREG
from typing import Any

from studio.contract.mappings import entries_of
from studio.contract.proposal_mark import is_proposal_file
from studio.document import Document
from studio.errors import StudioError

LeftOut = Callable[[str], object]  # is told of each file that looks like a contract and is not taken

_NEVER_LOOKED_IN = frozenset({".git", "node_modules", "site-packages", "dbt_packages", "__pycache__", "lost+found"})
_SKIPPED_FOLDERS = _NEVER_LOOKED_IN | {"venv", "target"}
_ENDINGS = (".yaml", ".yml", ".odcs.json")
_NAME = re.compile(r"\.odcs\.", re.IGNORECASE)
_MARK = rb"""(?:kind["']?[ \t]*:\s*["']?(?i:Data ?Contract)\b|apiVersion["']?[ \t]*:\s*["']?v3\.[0-9]+\.[0-9])"""
_ANYWHERE = re.compile(_MARK)
_AT_THE_TOP = re.compile(rb"^(?:\xef\xbb\xbf)?" + _MARK, re.MULTILINE)
_NEAR_NAME = re.compile(r"\.(ya?ml|json|odcs)(\.txt)?$", re.IGNORECASE)
_JSON_MARK = re.compile(rb'"kind"\s*:\s*"DataContract"')
_TABLES = re.compile(rb"^schema:", re.MULTILINE)
_HEAD = 16_384  # a JSON file may be gigabytes of rows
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
    if any(_lists_names(data, section) for section in _DBT_SECTIONS):
        return FileKind.DBT
    return FileKind.CONTRACT if _resembles_a_contract(data) else FileKind.UNKNOWN


def _lists_names(data: dict[str, Any], key: str) -> bool:
    return any("name" in item for _, item in entries_of(data, key))


def _soda_contract(data: dict[str, Any]) -> FileKind:
    """Soda 3 gives a check a `type`. Soda 4 makes the type its one key, and a dataset a path."""
    holders = (data, *(column for _, column in entries_of(data, "columns")))
    checks = [check for holder in holders for _, check in entries_of(holder, "checks")]
    newer = not any("type" in check for check in checks) if checks else "/" in data["dataset"]
    return FileKind.SODA_CONTRACT_V4 if newer else FileKind.SODA_CONTRACT_V3


def _resembles_a_contract(data: dict[str, Any]) -> bool:
    if "dataContractSpecification" in data or "openapi" in data:
        return False
    if re.fullmatch(r"[vV]?3\.[0-9]+(\.[0-9]+)?", str(data.get("apiVersion"))) and data.get("kind") != "DataProduct":
        return True
    if re.sub("[^a-z]", "", str(data.get("kind")).lower()) == "datacontract" or _lists_names(data, "schema"):
        return True
    return "kind" not in data and sum(section in data for section in _CONTRACT_SECTIONS) >= 3


def find_contracts(
    paths: Iterable[str | os.PathLike[str]], *, proposals: bool = False, left_out: LeftOut | None = None
) -> list[Path]:
    """The files given, and the contracts below the folders given. A proposal is not one, unless asked for.

    A file or folder that cannot be read is returned too, so that loading it reports why.
    """
    found: list[Path] = []
    passed_over: dict[Path, str] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise StudioError(f"There is no file or folder {path}.")
        if not path.is_dir():
            found.append(path)
            continue
        for file, unreadable in _walk(path):
            if unreadable or (has_contract_name(file.name) and _is_contract(file)):
                if proposals or not is_proposal_file(file):
                    found.append(file)
                else:
                    passed_over[file] = "is a proposal."
            elif left_out:
                passed_over |= _near_misses(file)
    if left_out and passed_over:
        taken = set(map(os.path.realpath, found))
        for file, reason in passed_over.items():
            if os.path.realpath(file) not in taken:
                left_out(f"{file} {reason}")
    return list(dict.fromkeys(found))


def yaml_files(folder: Path) -> Iterator[Path]:
    """In a fixed order, and outside hidden folders and those that tools fill."""
    return (file for file, unreadable in _walk(folder) if not unreadable and has_contract_name(file.name))


def linked_folders(folder: Path) -> list[Path]:
    """The symbolic links that the search follows."""
    links: list[Path] = []
    deque(_walk(folder, links), maxlen=0)
    return links


def _walk(top: Path, followed: list[Path] | None = None) -> Iterator[tuple[Path, bool]]:
    """Each file and each folder that is not searched, with whether it is a place that could not be read.

    Links are followed last, so that a folder with two names goes by its own.
    """
    seen: set[Path] = set()
    above, roots = top.resolve().parents, [top]
    for root in roots:
        if (real := root.resolve()) in seen or real in above:
            continue
        if followed is not None and root is not top:
            followed.append(root)
        failures: list[OSError] = []
        for parent, folders, names in os.walk(root, onerror=failures.append):
            if (place := real / os.path.relpath(parent, root)) in seen:
                folders.clear()
                continue
            seen.add(place)
            yield from ((file, _is_lost_folder(file)) for file in (Path(parent, name) for name in sorted(names)))
            inside = [Path(parent, name) for name in sorted(folders)]
            yield from ((each, False) for each in inside if not is_searched(each.name))
            folders[:] = sorted(filter(is_searched, folders))
            roots += [each for each in inside if is_searched(each.name) and os.path.islink(each)]
        yield from ((Path(failure.filename), True) for failure in failures)


def _is_lost_folder(file: Path) -> bool:
    """A link that leads nowhere, and is not named as a file is."""
    return is_searched(file.name) and not file.suffix[1:2].isalpha() and not os.path.exists(file)


def _near_misses(path: Path) -> dict[Path, str]:
    """Contracts that the search does not take, each with the reason."""
    if not is_searched(path.name) and os.path.isdir(path):
        if path.name in _NEVER_LOOKED_IN or os.path.exists(path / "pyvenv.cfg"):
            return {}
        files = (Path(file) for depth in ("*", "*/*") for file in sorted(glob(f"{escape(str(path))}/{depth}")))
        contracts = (file for file in files if has_contract_name(file.name) and _reads_as_contract(file))
        return dict.fromkeys(contracts, f"is in {path.name}, which is searched only when named.")
    if has_contract_name(path.name) and path.is_file() and not path.stat().st_size:
        return {path: "is empty."}  # as a failed `>` leaves a contract
    if not _NEAR_NAME.search(path.name) or not _reads_as_contract(path):
        return {}
    if has_contract_name(path.name):
        return {path: "lacks `kind: DataContract`."}
    return {path: "is hidden." if path.name.startswith(".") else "is not named *.yaml, *.yml or *.odcs.json."}


def _reads_as_contract(file: Path) -> bool:
    try:
        if not file.is_file():
            return False
        with file.open("rb") as stream:
            head = stream.read(_HEAD)
        if is_contract_text(file.name, head) or _JSON_MARK.search(head):
            return True
        return bool(_TABLES.search(head)) and recognise(Document.load(file).data) is FileKind.CONTRACT
    except (OSError, StudioError):
        return False


def is_searched(folder_name: str) -> bool:
    return not folder_name.startswith(".") and folder_name not in _SKIPPED_FOLDERS


def has_contract_name(name: str) -> bool:
    return name.lower().endswith(_ENDINGS) and not name.startswith(".")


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
    """One that cannot be read may be."""
    if _NAME.search(file.name):
        return True
    try:
        return S_ISREG(file.stat().st_mode) and is_contract_text(file.name, file.read_bytes())
    except OSError:
        return True
