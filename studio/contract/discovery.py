"""Finding the contracts among a project's files."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from studio.errors import StudioError

_SKIPPED_FOLDERS = frozenset({"node_modules", "venv", "site-packages", "target", "dbt_packages", "__pycache__"})
_KIND = re.compile(rb"""\bkind["']?\s*:\s*["']?DataContract\b""")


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
