"""Queries on Parquet and Avro files, which have types of their own."""

from collections.abc import Collection
from pathlib import Path

from studio.contract.types.type_names import parse_type
from studio.errors import StudioError
from studio.sources.files.avro import append_as_json_lines
from studio.sources.files.file_search import FileTable
from studio.sources.files.sql_text import Run, literal_path, text, texts
from studio.sources.files.staged_table import require_same_columns

Types = dict[str, str]  # DuckDB's, by column
_PANDAS_INDEX = "__index_level_0__"


def parquet_query(run: Run, files: FileTable, expected: Collection[str]) -> str:
    """`expected` holds the contract's column names, if there is one."""
    paths = texts(map(literal_path, files.paths))
    shape = "list((name, type, logical_type, converted_type, scale) ORDER BY column_id)"
    shapes = f"SELECT file_name, {shape} AS shape FROM parquet_schema({paths}) GROUP BY 1"
    # DuckDB would pass over a column that only later files have, and convert one whose type differs.
    samples = [Path(row[0]) for row in run(f"SELECT min(file_name) FROM ({shapes}) GROUP BY shape ORDER BY 1")]
    stored = {path: _parquet_types(run, path) for path in samples}
    _require_alike(stored)
    own = {column.casefold() for column in stored[samples[0]]}
    wanted = {column.casefold() for column in expected}
    # A folder such as run=5 above the table is no part of it, unless the contract has that column.
    above = _partition_keys(files.root) - wanted
    partitioned = bool(_partition_keys(files.paths[0].parent) - above - own)
    left_out = {_PANDAS_INDEX, *(above if partitioned else ())} - wanted - (own - {_PANDAS_INDEX})
    options = f"union_by_name = {len(samples) > 1}, hive_partitioning = {partitioned}"
    columns = f"COLUMNS(lambda c: lower(c) NOT IN {texts(sorted(left_out))})" if left_out else "*"
    return f"SELECT {columns} FROM read_parquet({paths}, {options})"


def avro_query(paths: tuple[Path, ...], scratch: Path) -> str:
    lines = scratch / "avro.jsonl"
    lines.write_bytes(b"")
    stored = {path: append_as_json_lines(path, lines) for path in paths}
    _require_alike(stored, exactly=True)
    columns = ", ".join(f"{text(column)}: {text(type_)}" for column, type_ in stored[paths[0]].items())
    return f"SELECT * FROM read_json({text(lines)}, format = 'newline_delimited', columns = {{{columns}}})"


def _parquet_types(run: Run, path: Path) -> Types:
    described = run(f"DESCRIBE FROM read_parquet({text(literal_path(path))}, hive_partitioning = false)")
    return {row[0]: row[1] for row in described if row[0] != _PANDAS_INDEX}


def _partition_keys(folder: Path) -> set[str]:
    return {part.partition("=")[0].casefold() for part in folder.parts if "=" in part}


def _require_alike(stored: dict[Path, Types], exactly: bool = False) -> None:
    """Otherwise types may differ where one holds the other, as with two sizes of number."""
    first = next(iter(stored))
    seen: dict[str, tuple[Path, str]] = {}
    for path, types in stored.items():
        require_same_columns((first, list(stored[first])), (path, list(types)))
        for column, type_ in types.items():
            if type_ == '"NULL"':
                continue
            other_path, other = seen.setdefault(column.casefold(), (path, type_))
            kinds = {parse_type(each, "duckdb").logical for each in (type_, other)}
            if type_ != other and (exactly or (len(kinds) > 1 and kinds != {"integer", "number"})):
                raise StudioError(
                    f"The files of one table must have the same types: `{column}` is {other} in {other_path.name}, "
                    f"and {type_} in {path.name}."
                )
