"""PostgreSQL's catalog, read in few round trips and without taking locks on tables."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from studio.contract.types.type_names import SqlType, parse_type
from studio.sources.catalog import ColumnInfo, TableEntry, TableInfo
from studio.sources.source import Row

Ask = Callable[[str], list[Row]]
_KINDS = {"v": "view", "m": "materialized view"}
FIRST_USER_TYPE = 10_000
# `reltuples` is unknown until the first ANALYZE. The running count is 0 on a standby and after a crash.
_OWN_ROWS = "CASE WHEN {0}.reltuples > 0 THEN {0}.reltuples ELSE NULLIF(pg_stat_get_live_tuples({0}.oid), 0) END"
# A file's size needs a lock for a moment, so a table that is being rewritten is passed over.
BEING_REWRITTEN = "SELECT relation FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL"
_OWN_BYTES = f"""CASE WHEN {{0}}.relkind IN ('r', 'm') AND {{0}}.oid NOT IN ({BEING_REWRITTEN})
    THEN pg_relation_size({{0}}.oid) END"""
# A table's rows are also in its partitions, and in the tables that inherit from it.
_WITH_PARTS = """CASE WHEN c.relkind = 'p' OR c.relhassubclass THEN (
        WITH RECURSIVE part(oid) AS (
            SELECT c.oid UNION ALL SELECT inhrelid FROM pg_inherits JOIN part ON inhparent = part.oid)
        SELECT {total} FROM part JOIN pg_class p USING (oid) WHERE p.relkind <> 'p'
    ) ELSE {own} END"""
_ROWS = _WITH_PARTS.format(
    total=f"CASE WHEN bool_and(p.relkind = 'r' OR p.reltuples >= 0) THEN sum({_OWN_ROWS.format('p')}) END",
    own=_OWN_ROWS.format("c"),
)
_BYTES = _WITH_PARTS.format(
    total=f"CASE WHEN count({_OWN_BYTES.format('p')}) = count(*) THEN COALESCE(sum({_OWN_BYTES.format('p')}), 0) END",
    own=_OWN_BYTES.format("c"),
)
_ENTRY = f"""n.nspname, c.relname, c.relkind, size.rows, obj_description(c.oid, 'pg_class'),
    CASE WHEN size.rows IS NULL THEN ({_BYTES})::bigint END"""
_TABLES = f"""pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace AND c.relkind IN ('r', 'p', 'v', 'm', 'f'),
    LATERAL (SELECT {_ROWS} AS rows OFFSET 0) AS size"""
_LISTING = f"""
    SELECT {_ENTRY} FROM {_TABLES}
    WHERE NOT c.relispartition AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
    ORDER BY 1, 2"""
_COLUMNS = f"""
    SELECT {_ENTRY}, has_schema_privilege(n.oid, 'USAGE'), (
        SELECT json_agg(json_build_array(
            attname, atttypid::bigint, format_type(atttypid, atttypmod), attnotnull, description,
            has_column_privilege(c.oid, attnum, 'SELECT'), CASE WHEN attcollation >= {FIRST_USER_TYPE} THEN (
                SELECT format('%s.%I', collnamespace::regnamespace, collname) FROM pg_collation
                WHERE oid = attcollation AND NOT collisdeterministic) END) ORDER BY attnum)
        FROM pg_attribute
        LEFT JOIN pg_description ON objoid = c.oid AND classoid = 'pg_class'::regclass AND objsubid = attnum
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)
    FROM {_TABLES}
    WHERE n.nspname = {{schema}} AND (c.relname = ANY({{names}}::name[]) OR lower(c.relname) = ANY({{folded}}))"""
# A domain's base type, an array's items, or a composite type's fields.
_PARTS = """(
        SELECT '' AS name, t.typbasetype AS type, t.typtypmod AS modifier, 0 AS place WHERE t.typtype = 'd'
        UNION ALL SELECT '', t.typelem, NULL, 0 WHERE t.typtype = 'b' AND t.typcategory = 'A'
        UNION ALL SELECT attname, atttypid, atttypmod, attnum FROM pg_attribute
        WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped) AS part"""
_USER_TYPES = f"""
    WITH RECURSIVE used(oid) AS (
        SELECT unnest('{{}}'::oid[]) UNION SELECT part.type FROM used JOIN pg_type t USING (oid), LATERAL {_PARTS})
    SELECT t.oid::bigint, t.typtype, t.typname, t.typnotnull,
        ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder),
        (SELECT json_agg(json_build_array(name, type::bigint, format_type(type, modifier)) ORDER BY place)
        FROM {_PARTS})
    FROM used JOIN pg_type t USING (oid) WHERE t.oid >= {FIRST_USER_TYPE}"""


def text(value: str) -> str:
    """A literal that reads the same whatever `standard_conforming_strings` is."""
    quoted = "'" + value.replace("'", "''") + "'"
    return "E" + quoted.replace("\\", "\\\\") if "\\" in value else quoted


def texts(values: Iterable[str]) -> str:
    return f"ARRAY[{', '.join(map(text, values))}]::text[]"


def schema_named(name: str) -> str:
    """SQL for the schema's actual name: an exact match first, then the only match that ignores case."""
    alike = f"SELECT min(nspname::text) FROM pg_namespace WHERE lower(nspname) = lower({text(name)})"
    return f"COALESCE(({alike} HAVING count(*) = 1), {text(name)})"


def list_tables(ask: Ask) -> list[TableEntry]:
    return [_entry(*row) for row in ask(_LISTING)]


def describe_tables(ask: Ask, schema: str, names: Sequence[str]) -> dict[str, TableInfo]:
    folded = f'ARRAY(SELECT lower(unnest({texts(names)}) COLLATE "C"))'
    tables = ask(_COLUMNS.format(schema=schema_named(schema), names=texts(names), folded=folded))
    own = {column[1] for *_, columns in tables for column in columns or () if column[1] >= FIRST_USER_TYPE}
    types = {row[0]: row[1:] for row in ask(_USER_TYPES.format(f"{{{','.join(map(str, own))}}}"))} if own else {}
    return {
        row[1]: TableInfo(_entry(*row[:6]), tuple(_column(column, row[6], types) for column in row[7] or ()))
        for row in tables
    }


def distinct_estimates(ask: Ask, entry: TableEntry) -> dict[str, float]:
    place = f"schemaname = {text(entry.schema)} AND tablename = {text(entry.name)}"
    # A negative count is a share of the rows.
    counts = ask(f"SELECT attname, n_distinct FROM pg_stats WHERE {place} AND n_distinct <> 0 ORDER BY inherited")
    return {name: count if count > 0 else -count * (entry.estimated_rows or 1) for name, count in counts}


def _entry(schema: str, name: str, kind: str, rows: float | None, comment: str | None, size: int | None) -> TableEntry:
    return TableEntry(schema, name, _KINDS.get(kind, "table"), int(rows) if rows else None, comment, size)


def _column(column: list[Any], in_reach: bool, types: dict[int, Row]) -> ColumnInfo:
    name, oid, declared, not_null, comment, readable, collation = column
    type_ = _type(oid, declared, types)
    while oid in types and types[oid][0] == "d":
        not_null, oid = not_null or types[oid][2], types[oid][4][0][1]
    labels = tuple(types[oid][3]) if oid in types else ()
    collation = "citext" if oid in types and types[oid][1] == "citext" else collation
    return ColumnInfo(name, declared, type_, not not_null, comment, labels, readable and in_reach, collation=collation)


def _type(oid: int, written: str, types: dict[int, Row]) -> SqlType:
    if oid not in types:
        return parse_type(written, "postgres")
    category, name, _, _, parts = types[oid]
    members = tuple((member, _type(inner, spelled, types)) for member, inner, spelled in parts or ())
    if category == "c":
        return SqlType("struct", fields=members)
    if members:
        return members[0][1] if category == "d" else SqlType("array", item=members[0][1])
    if category == "e":
        return SqlType("enum")
    # An extension's type, whose written name may start with a schema.
    own = replace(parse_type(name, "postgres"), parameters=parse_type(written, "postgres").parameters)
    return replace(own, item=SqlType("text")) if own.name == "map" else own
