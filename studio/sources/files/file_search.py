"""Finds the tables in a file, a glob or a folder. A file that cannot be read is reported, never skipped."""

import fnmatch
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from studio.errors import ConnectionFailed

FORMATS = {".csv": "csv", ".tsv": "csv", ".tab": "csv", ".parquet": "parquet", ".pq": "parquet", ".avro": "avro"}
FORMATS |= {".json": "json", ".jsonl": "json", ".ndjson": "json", ".psv": "csv", ".txt": "csv"}
_FIRST_BYTES = {b"PAR1": "parquet", b"Obj\x01": "avro"}
_COMPRESSIONS = (".gz", ".zst")
_OTHER_DATA = (".orc", ".xls", ".xlsx", ".ods", ".arrow", ".feather", ".zip", ".gz", ".bz2", ".xz", ".lz4", ".snappy")
_NOT_DATA = re.compile(
    r"(readme|licen[cs]e|notice|manifest|makefile|thumbs\.db|desktop\.ini)|.*(_\$folder\$|\.(md|rst|txt|pdf|html?|png"
    r"|jpe?g|svg|ya?ml|toml|py|ipynb|sql|sh|log|crc|md5|sha[0-9]+|avsc))",
    re.IGNORECASE,
)
# How Spark, DuckDB, Hive, Arrow and Trino name the pieces of one table, and a partition's folder.
_PART = re.compile(r"part[-_.]?[0-9]|data_[0-9]|[0-9]{6}_[0-9]|[0-9]{8}_[0-9]{6}_[0-9]{5}_|[0-9a-f-]{32}|[^=]+=")
# Spark's own records, and Excel's lock files. To Spark too, `_day=1` is a partition.
_HIDDEN = re.compile(r"\.|~\$|_[^=]*$")
_TABLE_LOGS = {"_delta_log": "a Delta Lake", ".hoodie": "a Hudi", "metadata/*.metadata.json": "an Iceberg"}
_TABLE_PLACEHOLDER = re.compile(r"\{(?:object|table|model)\}")
# A table that nothing names ends before a number, as in order_items_1.csv, or starts after one, or is any text.
_UNKNOWN_TABLES = (r".+?(?=[-_.]?[0-9])", r"(?<=[0-9][-_.]).+?", ".+?")


@dataclass(frozen=True)
class FileTable:
    name: str
    format: str
    paths: tuple[Path, ...]
    root: Path  # folders below this are the table's own
    fault: str | None = None  # why it cannot be read whole. The source's other tables still can be
    # If the folder as a whole is taken for this table: other data in it, with the table that each would be.
    neighbours: tuple[tuple[str, Path], ...] = ()


@dataclass(frozen=True)
class _Found:
    path: Path
    fault: str | None = None  # of a folder or a link that cannot be followed


def file_format(path: Path) -> str | None:
    """By its name, or else by its first bytes: Hive's files have no suffix, and pandas suggests `.parquet.gzip`."""
    if named := FORMATS.get(path.suffix.lower()):
        return named
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                named = _FIRST_BYTES.get(file.read(4))
    return named or FORMATS.get(_uncompressed(path).suffix.lower())


def is_pattern(path: Path) -> bool:
    return not os.path.exists(path) and bool(re.search(r"[*?\[]", str(path)) or has_placeholder(path))


def has_placeholder(path: Path) -> bool:
    return bool(_TABLE_PLACEHOLDER.search(str(path)))


def locate(path: Path, stated_format: str | None = None, known: Collection[str] = ()) -> list[FileTable]:
    """A file or a glob is one table. In a folder, each file and each subfolder is one.

    Where `{table}` could match several parts of a file's name, it matches the longest of the `known` table names.
    """
    if path.is_file():
        # One file is read as it is, even from a folder that is a Delta Lake table.
        return [FileTable(_stem(path), stated_format or _format_of(path), (path,), path.parent)]
    if path.is_dir():
        return _folder(path, stated_format)
    if not is_pattern(path):
        raise ConnectionFailed(f"There is no file or folder {path}. Check the path.")
    fixed = next(parent for parent in path.parents if parent.is_dir())
    pattern = path.relative_to(fixed).parts
    unnamed = re.split(r"[*?\[=]", pattern[0])[0].rstrip("-_. 0123456789") if len(pattern) == 1 else ""
    groups: dict[str | None, list[_Found]] = defaultdict(list)
    for name, found in _matches(_Found(fixed), pattern, sorted(known, key=len, reverse=True), None, ()):
        groups[name].append(found)
    # A folder that cannot be read, above the place of `{table}`, may hold files of any table.
    shared = groups.pop(None, []) if groups.keys() - {None} else []
    if not groups:
        raise ConnectionFailed(f"No file matches {path}. Check the pattern.")
    return [_table(name or unnamed or fixed.name, own + shared, fixed, stated_format) for name, own in groups.items()]


def _format_of(path: Path) -> str:
    if (found := file_format(path)) is None:
        raise ConnectionFailed(f"{path} is not a CSV, TSV, Parquet, JSON or Avro file.")
    return found


def _folder(folder: Path, stated_format: str | None) -> list[FileTable]:
    groups: dict[str, list[_Found]] = defaultdict(list)
    unread: list[Path] = []
    has_pieces = False
    for entry in _entries(folder):
        path, is_piece = entry.path, bool(_PART.match(entry.path.name))
        if path == folder:
            raise ConnectionFailed(entry.fault)
        if _HIDDEN.match(path.name) or not _may_be_data(entry):
            continue
        files = list(_files(entry, (folder.resolve(),)))
        formats = {file_format(each.path) for each in files}
        is_table = stated_format in formats if stated_format else any(formats)
        if is_piece or is_table or any(each.fault or _PART.match(each.path.name) for each in files):
            groups[folder.name if is_piece else _stem(path) if file_format(path) else path.name] += files
            has_pieces |= is_piece
        else:
            unread += [each.path for each in files if _names_data(each.path)][:1]
    tables = [_table(name, files, folder, stated_format) for name, files in groups.items() if files]
    if not tables:
        raise ConnectionFailed(f"{folder} holds no CSV, TSV, Parquet, JSON or Avro files.")
    for index, table in enumerate(tables):
        if (has_pieces and table.name == folder.name) or len(tables) == 1:
            own = set(map(os.path.realpath, table.paths))
            alike = [(each.name, path) for each in tables if each.format in (table.format, "") for path in each.paths]
            alike = [(name, path) for name, path in alike if os.path.realpath(path) not in own]
            others = [(name, path) for path in unread if (name := path.name.partition(".")[0]) != table.name]
            tables[index] = replace(table, neighbours=(*alike, *others))
    return tables


def _entries(folder: Path) -> list[_Found]:
    """What a folder holds or, if it cannot be listed, the folder itself with the reason."""
    try:
        return [_followed(folder / name) for name in sorted(os.listdir(folder))]
    except OSError as error:
        return [_Found(folder, f"Cannot read the folder {folder}: {error.strerror}.")]


def _followed(path: Path) -> _Found:
    try:
        path.stat()
    except OSError as error:
        return _Found(path, f"Cannot {'follow the link' if os.path.islink(path) else 'read'} {path}: {error.strerror}.")
    return _Found(path)


def _files(entry: _Found, above: tuple[Path, ...]) -> Iterator[_Found]:
    """A file, or all the data below a folder. `above` has the real folders on the way, since links can loop."""
    if entry.fault or not entry.path.is_dir():
        yield entry
    elif (real := entry.path.resolve()) not in above:
        for inner in _entries(entry.path):
            if inner.path == entry.path or (not _HIDDEN.match(inner.path.name) and _may_be_data(inner)):
                yield from _files(inner, (*above, real))


def _matches(
    entry: _Found, pattern: tuple[str, ...], known: Sequence[str], table: str | None, above: tuple[Path, ...]
) -> Iterator[tuple[str | None, _Found]]:
    """With the text that `{table}` matched. Python's own `glob` passes over a folder that it cannot read."""
    if entry.fault or not pattern:
        yield from ((table, found) for found in _files(entry, above))
        return
    step, rest = pattern[0], pattern[1:]
    if not entry.path.is_dir() or ((real := entry.path.resolve()) in above and step == "**"):
        return
    if not re.search(r"[*?\[{]", step):
        inner = _followed(entry.path / step)
        if os.path.lexists(inner.path) or not os.access(entry.path, os.X_OK):
            yield from _matches(inner, rest, known, table, above)
        return
    if step == "**":
        yield from _matches(entry, rest or ("*",), known, table, above)
    for inner in _entries(entry.path):
        if inner.path == entry.path:
            yield table, inner
        elif _HIDDEN.match(inner.path.name) and step[0] not in "._~":
            continue
        elif step == "**":
            if not _names_data(inner.path) or not inner.fault:
                yield from _matches(inner, pattern, known, table, (*above, real))
        elif matched := _match_step(step, inner.path.name, known, table):
            yield from _matches(inner, rest, known, matched.groupdict().get("table", table), (*above, real))


def _match_step(step: str, name: str, known: Sequence[str], table: str | None) -> re.Match[str] | None:
    """`table` is what `{table}` matched in an earlier step."""
    if table:
        return _step_regex(step, re.escape(table)).fullmatch(name)
    named = [f"(?i:{re.escape(each)})" for each in known if each.lower() in name.lower()]
    for choice in (*named, *_UNKNOWN_TABLES):
        if matched := _step_regex(step, choice).fullmatch(name):
            return matched
    return None


@lru_cache(maxsize=1024)
def _step_regex(step: str, table_regex: str) -> re.Pattern[str]:
    """One step of a glob, in which each `{table}` stands for the same text."""
    tokens = re.findall(rf"{_TABLE_PLACEHOLDER.pattern}|\[!?\]?[^]]*\]|.", step, re.DOTALL)
    regex = ""
    for token in tokens:
        if not _TABLE_PLACEHOLDER.fullmatch(token):
            regex += fnmatch.translate(token)[:-2]  # less its anchor
        else:
            regex += "(?P=table)" if "(?P<table>" in regex else f"(?P<table>{table_regex})"
    return re.compile(regex)


def _may_be_data(entry: _Found) -> bool:
    """In a folder, a `.txt` file is more often notes than data, unless it is named as a piece."""
    path = _uncompressed(entry.path)
    is_piece = _PART.match(path.name) and path.suffix.lower() == ".txt"
    return bool(is_piece or not _NOT_DATA.fullmatch(path.name) or os.path.isdir(entry.path))


def _names_data(path: Path) -> bool:
    return any(suffix.lower() in (*FORMATS, *_OTHER_DATA) for suffix in path.suffixes)


def _table(name: str, found: list[_Found], root: Path, stated_format: str | None) -> FileTable:
    paths = _once_each([each.path for each in found], root)
    formats: dict[str | None, Path] = {}
    for path in paths:
        own = file_format(path)
        # A stated format is for files whose names do not tell.
        formats.setdefault(stated_format or own if own is None or ".txt" in path.suffixes else own, path)
    fault = next((each.fault for each in found if each.fault), None) or _table_log(paths, root)
    if not fault and None in formats:
        fault = f"{formats[None]} is not a CSV, TSV, Parquet, JSON or Avro file. Move it, or name the others by a glob."
    elif not fault and len(formats) > 1:
        one, other, *_ = formats.values()
        fault = f"{one.name} and {other.name} would be one table, but differ in format. Name one of them."
    return FileTable(name, stated_format or next(filter(None, formats), ""), tuple(paths), root, fault)


def _once_each(paths: list[Path], root: Path) -> list[Path]:
    """A link such as `latest`, to files that the table has anyway, adds no rows."""
    folders = {folder: os.path.realpath(folder) for folder in {path.parent for path in paths}}
    by_file: dict[str, list[Path]] = defaultdict(list)
    for path in sorted(set(paths)):
        real = os.path.realpath(path) if os.path.islink(path) else os.path.join(folders[path.parent], path.name)
        by_file[real].append(path)
    kept: list[Path] = []
    for same in by_file.values():
        # Each partition's link counts, since the partition's name is data.
        by_partition = {each.parent: each for each in same if "=" in str(each.parent.relative_to(root))}
        kept += by_partition.values() or [min(same, key=os.path.islink)]
    return sorted(kept)


def _table_log(paths: list[Path], root: Path) -> str | None:
    # A glob may start below the table's own folder, as in orders/data/*.parquet.
    top = next(folder for folder in (root, *root.parents) if "=" not in folder.name and folder.name != "data")
    below = {folder for parent in {path.parent for path in paths} for folder in (parent, *parent.parents)}
    for folder in sorted(each for each in below if each.is_relative_to(top) and "=" not in each.name):
        with suppress(OSError):
            if kind := next((kind for log, kind in _TABLE_LOGS.items() if any(folder.glob(log))), None):
                return (
                    f"{folder} is {kind} table, whose files also hold deleted rows. "
                    "Check it through Trino, or export it."
                )
    return None


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path


def _stem(path: Path) -> str:
    return path.name.partition(".parquet.")[0] if ".parquet." in path.name else _uncompressed(path).stem
