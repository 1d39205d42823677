"""From a file, a glob or a folder to named tables."""

import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path

from studio.errors import ConnectionFailed

FORMATS = {".csv": "csv", ".tsv": "csv", ".tab": "csv", ".parquet": "parquet", ".pq": "parquet", ".avro": "avro"}
FORMATS |= {".json": "json", ".jsonl": "json", ".ndjson": "json", ".psv": "csv", ".txt": "csv"}
_COMPRESSIONS = (".gz", ".zst")
# How Spark, DuckDB, Hive, Arrow and Trino name the pieces of one table, and a partition's folder.
_PART = re.compile(r"part[-_.]?[0-9]|data_[0-9]|[0-9]{6}_[0-9]|[0-9]{8}_[0-9]{6}_[0-9]{5}_|[0-9a-f-]{32}|[^=]+=")
# Spark's own records, and Excel's lock files.
_HIDDEN = ("_", ".", "~$")
_TABLE_LOGS = {"_delta_log": "a Delta Lake", ".hoodie": "a Hudi", "metadata/*.metadata.json": "an Iceberg"}
_TABLE_PLACEHOLDER = re.compile(r"\{(?:object|table|model)\}")


@dataclass(frozen=True)
class FileTable:
    name: str
    format: str
    paths: tuple[Path, ...]
    root: Path  # folders below this are the table's own


def file_format(path: Path) -> str | None:
    return FORMATS.get(_uncompressed(path).suffix.lower())


def is_pattern(path: Path) -> bool:
    return not os.path.exists(path) and bool(re.search(r"[*?\[]", str(path)) or _TABLE_PLACEHOLDER.search(str(path)))


def locate(path: Path, stated_format: str | None = None) -> list[FileTable]:
    """A file or a glob is one table. In a folder, each file and each subfolder is one."""
    if path.is_file():
        return [_table(_stem(path), [path], path.parent, stated_format)]
    if path.is_dir():
        return _folder(path, stated_format)
    if not is_pattern(path):
        raise ConnectionFailed(f"There is no file or folder {path}. Check the path.")
    fixed = next(parent for parent in path.parents if parent.is_dir())
    pattern = str(path.relative_to(fixed))
    matches = glob.glob(_TABLE_PLACEHOLDER.sub("*", pattern), root_dir=fixed, recursive=True)
    groups: dict[str, list[Path]] = {}
    for match in sorted(matches):
        if (fixed / match).is_file() and not Path(match).name.startswith(_HIDDEN):
            groups.setdefault(_name_in_pattern(pattern, match) or fixed.name, []).append(fixed / match)
    if not groups:
        raise ConnectionFailed(f"No file matches {path}. Check the pattern.")
    return [_table(name, files, fixed, stated_format) for name, files in groups.items()]


def _folder(folder: Path, stated_format: str | None) -> list[FileTable]:
    def is_data(path: Path) -> bool:
        hidden = any(part.startswith(_HIDDEN) for part in path.relative_to(folder).parts)
        return (
            not hidden
            and path.is_file()
            and _uncompressed(path).suffix.lower() != ".txt"  # in a folder, more often notes than data
            and (found := file_format(path)) is not None
            and stated_format in (None, found)
        )

    groups: dict[str, list[Path]] = {}
    for file in sorted(filter(is_data, folder.rglob("*"))):
        top = file.relative_to(folder).parts[0]
        named = folder if _PART.match(top) else folder / top
        groups.setdefault(_stem(named) if file_format(named) else named.name, []).append(file)
    if not groups:
        raise ConnectionFailed(f"{folder} holds no CSV, TSV, Parquet, JSON or Avro files.")
    for table in {folder, *(folder / files[0].relative_to(folder).parts[0] for files in groups.values())}:
        if kind := next((kind for log, kind in _TABLE_LOGS.items() if any(table.glob(log))), None):
            raise ConnectionFailed(
                f"{table} is {kind} table, whose files also hold deleted rows. Check it through Trino, or export it."
            )
    return [_table(name, files, folder, stated_format) for name, files in groups.items()]


def _name_in_pattern(pattern: str, match: str) -> str:
    if placeholder := _TABLE_PLACEHOLDER.search(pattern):
        before, after = (re.escape(part).replace(r"\*", ".*") for part in pattern.split(placeholder[0], 1))
        found = re.fullmatch(f"{before}([^/]+?){after}", match)
        return found[1] if found else ""
    return re.split(r"[*?\[=]", Path(pattern).parts[0])[0].rstrip("-_. 0123456789") if "/" not in pattern else ""


def _table(name: str, paths: list[Path], root: Path, stated_format: str | None) -> FileTable:
    formats = {stated_format or file_format(path): path for path in paths}
    if None in formats:
        raise ConnectionFailed(f"{formats[None]} is not a CSV, TSV, Parquet, JSON or Avro file.")
    if len(formats) > 1:
        one, other, *_ = formats.values()
        raise ConnectionFailed(
            f"{one.name} and {other.name} would be one table, but differ in format. Name one of them."
        )
    return FileTable(name, str(next(iter(formats))), tuple(paths), root)


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path


def _stem(path: Path) -> str:
    return _uncompressed(path).stem
