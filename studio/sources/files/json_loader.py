"""Loads JSON and JSON Lines files. JSON has its own types, so "12" is not an integer and 12 is not a string."""

from codecs import BOM_UTF8
from pathlib import Path

from studio.contract.types.column_types import MIXED
from studio.contract.types.type_names import SqlType
from studio.errors import StudioError
from studio.sources.catalog import ColumnInfo
from studio.sources.files import typed_text
from studio.sources.files.conventions import parse_other_spellings
from studio.sources.files.decompression import cut_short, first_bytes, last_character, require_whole, utf8_copy
from studio.sources.files.sql_text import literal_path, name, text, texts
from studio.sources.files.staged_table import PRIVATE_SCHEMA, StagedColumn, StagedTable
from studio.sources.files.type_inference import infer_types
from studio.sources.files.typed_text import TEXT, TargetType

MOST_KEYS = 5000
_NUMBERS = ("BIGINT", "UBIGINT", "DOUBLE")
# The JSON types that each kind of column accepts. All other kinds are written as strings.
_ACCEPTS = {
    "integer": _NUMBERS,
    "number": _NUMBERS,
    "boolean": ("BOOLEAN",),
    "object": ("OBJECT",),
    "array": ("ARRAY",),
}
_INFERRED = {
    "bigint": _NUMBERS[:2],
    "numeric": _NUMBERS,
    "boolean": ("BOOLEAN",),
    "array": ("ARRAY",),
    "text": ("VARCHAR",),
    "struct": ("OBJECT",),
}
# A JSON string without its quotes, or a number.
_STRING_OR_NUMBER, _QUOTED = r'"((?:[^"\\]|\\.)*)"|(-?[0-9][-+.0-9eE]*)', r'"\1\2"'


def load_json(staged: StagedTable, paths: tuple[Path, ...], encoding: str) -> tuple[ColumnInfo, ...]:
    run, records = staged.run, f"{PRIVATE_SCHEMA}.{name(staged.table)}"
    run(f"CREATE TABLE {records} (record JSON)")
    rows = 0
    for path in paths:
        staged.files.append((rows, path))
        readable = literal_path(_whole_utf8(path, encoding, staged.scratch))
        reader = f"read_json_objects({text(readable)}, format = 'auto', hive_partitioning = false)"
        rows += run(f"INSERT INTO {records} SELECT json FROM {reader}")[0][0]
    if (stray := run(f"SELECT min(rowid) FROM {records} WHERE record NOT LIKE '{{%'")[0][0]) is not None:
        raise StudioError(f"Each record must be a JSON object, and {staged.row_name(stray)} is not.")
    keys = _keys(staged, records) if rows else staged.stated_names
    if not keys:
        raise StudioError(f"{paths[0].name} holds no records with any keys.")
    staged.set_columns(keys)
    run(f"CREATE TABLE {staged.relation} AS {_cells(staged.columns, records)}")
    run(f"DROP TABLE {records}")
    _infer(staged, [column for column in staged.columns if column.is_inferred])
    typed = [column for column in staged.columns if column.target.type != MIXED]
    staged.add_typed_columns(typed)
    misfit = parse_other_spellings(staged, ",")
    for column in typed:
        if wrong := _null_wrong_types(staged, column):
            misfit[column] = f"({misfit.get(column, 'false')}) OR {wrong}"
    return staged.publish(misfit)


def _cells(columns: list[StagedColumn], records: str) -> str:
    """A query for each value's text and its JSON type."""
    pointers = texts("/" + column.name.replace("~", "~0").replace("/", "~1") for column in columns)
    quoted = f"regexp_replace(record, {text(_STRING_OR_NUMBER)}, {text(_QUOTED)}, 'g')"
    parts = {
        "types": f"json_type(record, {pointers})",
        "cells": f"json_extract_string(record, {pointers})",
        "whole": f"json_extract(record, {pointers})",
        # DuckDB reads a fraction through a double, unless it is in quotes.
        "digits": f"json_extract_string({quoted}, {pointers})",
    }
    cells, used = [], {"types"}
    for place, column in enumerate(columns, 1):
        target = column.target
        used.add(part := "digits" if target.keeps_every_digit else "whole" if target.kind == "json" else "cells")
        cell = f"NULLIF(CAST(whole[{place}] AS VARCHAR), 'null')" if part == "whole" else f"{part}[{place}]"
        cells.append(f"{cell} AS {column.raw}, NULLIF(types[{place}], 'NULL') AS j{column.index}")
    extracted = ", ".join(f"{parts[each]} AS {each}" for each in used)
    return f"SELECT {', '.join(cells)} FROM (SELECT {extracted} FROM {records})"


def _whole_utf8(path: Path, encoding: str, scratch: Path) -> Path:
    readable = path
    if encoding != "utf-8" or first_bytes(path) == BOM_UTF8:
        readable = utf8_copy(path, encoding, scratch / "copy")
    require_whole(readable)
    # DuckDB ends an array at a comma.
    if first_bytes(readable).startswith(b"[") and last_character(readable) != b"]":
        raise cut_short(path)
    return readable


def _keys(staged: StagedTable, records: str) -> list[str]:
    """In the order that they first appear."""
    shapes = f"{PRIVATE_SCHEMA}.shapes"
    found = f"SELECT json_keys(record) AS keys, min(rowid) AS place FROM {records} GROUP BY 1"
    staged.run(f"CREATE OR REPLACE TABLE {shapes} AS {found}")
    if (twice := staged.run(f"SELECT min(place) FROM {shapes} WHERE list_unique(keys) < len(keys)")[0][0]) is not None:
        raise StudioError(f"A key stands twice in {staged.row_name(twice)}, and readers differ on which value counts.")
    spread = f"SELECT unnest(keys) AS key, [place, generate_subscripts(keys, 1)] AS place FROM {shapes}"
    keys = [
        row[0] for row in staged.run(f"SELECT key FROM ({spread}) GROUP BY 1 ORDER BY min(place) LIMIT {MOST_KEYS + 1}")
    ]
    if len(keys) > MOST_KEYS:
        raise StudioError(f"The records of {staged.table} have more than {MOST_KEYS:,} different keys.")
    spelt: dict[str, str] = {}
    for key in keys:
        if spelt.setdefault(key.casefold(), key) != key:
            raise StudioError(f"The keys `{spelt[key.casefold()]}` and `{key}` differ only in case. Spell them alike.")
    return [key for key in keys if key]


def _infer(staged: StagedTable, columns: list[StagedColumn]) -> None:
    seen = staged.select(f"histogram(j{column.index})" for column in columns)
    for column, counts in zip(columns, seen, strict=True):
        types = set(counts or ["VARCHAR"])
        fitting = (name for name, accepted in _INFERRED.items() if types <= set(accepted))
        column.target = TargetType(SqlType(next(fitting, MIXED.name)))
        too_large = f"j{column.index} = 'UBIGINT' AND TRY_CAST({column.raw} AS BIGINT) IS NULL"
        if column.target.storage == "BIGINT" and staged.has_row(too_large):
            column.target = TargetType(SqlType("hugeint"))
        not_finite = f"NOT isfinite(TRY_CAST({column.raw} AS DOUBLE))"
        if column.target.storage == "DOUBLE" and staged.has_row(not_finite):
            column.target = TargetType(MIXED)
        column.stated_type = MIXED.name if column.target.type == MIXED else None
    infer_types(staged, [column for column in columns if column.target == TEXT], only_times=True)


def _null_wrong_types(staged: StagedTable, column: StagedColumn) -> str | None:
    kind = column.target.kind
    if kind == "json":
        return None
    wrong = f"j{column.index} NOT IN {texts(_ACCEPTS.get(kind, ('VARCHAR',)))}"
    if kind != "string":
        wrong += f" OR ({column.raw} IS NOT NULL AND {typed_text.trimmed(column.raw)} IS NULL)"
    if kind == "number":
        # DuckDB's parser takes NaN and Infinity, which JSON does not have. No number is spelled with an n.
        wrong += f" OR contains({column.raw}, 'n') OR contains({column.raw}, 'N')"
    if not staged.has_row(wrong):
        return None
    if kind == "string":
        staged.run(f"ALTER TABLE {staged.relation} ADD COLUMN {column.typed} VARCHAR")
        staged.run(f"UPDATE {staged.relation} SET {column.typed} = {column.raw}")
    staged.run(f"UPDATE {staged.relation} SET {column.typed} = NULL WHERE {wrong}")
    return wrong
