"""JSON and JSON Lines files, parsed once. JSON has its own types, so "12" is not an integer and 12 is not a string."""

from pathlib import Path

from studio.contract.type_names import SqlType
from studio.errors import StudioError
from studio.sources.catalog import ColumnInfo
from studio.sources.files import spellings
from studio.sources.files.csv_loading import Expect, add_typed_columns, read_other_spellings
from studio.sources.files.spellings import Target
from studio.sources.files.sql_text import literal_path, name, text, texts
from studio.sources.files.staging import PRIVATE_SCHEMA, StagedColumn, Staging
from studio.sources.files.targets import MIXED, TEXT, inferred_targets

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
    "double": _NUMBERS,
    "boolean": ("BOOLEAN",),
    "array": ("ARRAY",),
    "text": ("VARCHAR",),
}


def load_json(
    staging: Staging, paths: tuple[Path, ...], expected_names: list[str], expect: Expect
) -> tuple[ColumnInfo, ...]:
    run, records = staging.run, f"{PRIVATE_SCHEMA}.{name(staging.table)}"
    run(f"CREATE TABLE {records} (record JSON)")
    rows = 0
    for path in paths:
        staging.files.append((rows, path))
        reader = f"read_json_objects({text(literal_path(path))}, format = 'auto', hive_partitioning = false)"
        rows += run(f"INSERT INTO {records} SELECT json FROM {reader}")[0][0]
    if (stray := run(f"SELECT min(rowid) FROM {records} WHERE record NOT LIKE '{{%'")[0][0]) is not None:
        raise StudioError(f"Each record must be a JSON object, and {staging.place(stray)} is not.")
    keys = _keys(staging, records) if rows else expected_names
    if not keys:
        raise StudioError(f"{paths[0].name} holds no records with any keys.")
    staging.columns = [expect(key, index) for index, key in enumerate(keys)]
    pointers = texts("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)
    cells = (f"cells[{i + 1}] AS c{i}, NULLIF(types[{i + 1}], 'NULL') AS j{i}" for i in range(len(keys)))
    parts = f"json_extract_string(record, {pointers}) AS cells, json_type(record, {pointers}) AS types"
    run(f"CREATE TABLE {staging.relation} AS SELECT {', '.join(cells)} FROM (SELECT {parts} FROM {records})")
    run(f"DROP TABLE {records}")
    _infer(staging, [column for column in staging.columns if column.target is None])
    free = [column for column in staging.columns if column.target == MIXED]
    add_typed_columns(staging, [column for column in staging.columns if column not in free])
    misfit = read_other_spellings(staging, ",")
    for column in staging.columns:
        if column not in free and (wrong := _null_wrong_types(staging, column)):
            misfit[column.index] = f"({misfit.get(column.index, 'false')}) OR {wrong}"
    return staging.publish(misfit)


def _keys(staging: Staging, records: str) -> list[str]:
    """In the order that they first appear."""
    shapes = f"SELECT json_keys(record) AS keys, min(rowid) AS place FROM {records} GROUP BY 1"
    spread = f"SELECT unnest(keys) AS key, [place, generate_subscripts(keys, 1)] AS place FROM ({shapes})"
    keys = [
        row[0]
        for row in staging.run(f"SELECT key FROM ({spread}) GROUP BY 1 ORDER BY min(place) LIMIT {MOST_KEYS + 1}")
    ]
    if len(keys) > MOST_KEYS:
        raise StudioError(f"The records of {staging.table} have more than {MOST_KEYS:,} different keys.")
    spelt: dict[str, str] = {}
    for key in keys:
        if spelt.setdefault(key.casefold(), key) != key:
            raise StudioError(f"The keys `{spelt[key.casefold()]}` and `{key}` differ only in case. Spell them alike.")
    return [key for key in keys if key]


def _infer(staging: Staging, columns: list[StagedColumn]) -> None:
    if not columns:
        return
    seen = staging.run(f"SELECT {', '.join(f'histogram(j{c.index})' for c in columns)} FROM {staging.relation}")[0]
    for column, counts in zip(columns, seen, strict=True):
        types = set(counts or ["VARCHAR"])
        fitting = (name for name, accepted in {**_INFERRED, "json": ("OBJECT",)}.items() if types <= set(accepted))
        column.target = Target(SqlType(next(fitting, MIXED.type.name)))
        column.stated_type = MIXED.type.name if column.target == MIXED else None
    strings = [column for column in columns if column.target == TEXT]
    for column, target in zip(
        strings, inferred_targets(staging.run, staging.relation, [c.raw for c in strings], only_times=True), strict=True
    ):
        column.target = target


def _null_wrong_types(staging: Staging, column: StagedColumn) -> str | None:
    kind = column.target.kind if column.target else "string"
    wrong = f"j{column.index} NOT IN {texts(_ACCEPTS.get(kind, ('VARCHAR',)))}"
    if kind != "string":
        wrong += f" OR ({column.raw} IS NOT NULL AND {spellings.trimmed(column.raw)} IS NULL)"
    if not staging.run(f"SELECT 1 FROM {staging.relation} WHERE {wrong} LIMIT 1"):
        return None
    if kind == "string":
        staging.run(f"ALTER TABLE {staging.relation} ADD COLUMN {column.typed} VARCHAR")
        staging.run(f"UPDATE {staging.relation} SET {column.typed} = {column.raw}")
    staging.run(f"UPDATE {staging.relation} SET {column.typed} = NULL WHERE {wrong}")
    return wrong
