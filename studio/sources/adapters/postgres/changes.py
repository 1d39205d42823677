"""Finding out whether a statement read a table that has changed shape since the snapshot.

TRUNCATE, a rewrite, a rename and a change of partitions take effect for every snapshot at once, so an older one sees
the table empty or half loaded. Each also replaces a catalog row, which that snapshot can still see, with the id of the
transaction that replaced it. The locks that a statement took tell what it read, under views and in functions too.
"""

from collections.abc import Collection
from typing import NamedTuple

from studio.sources.adapters.postgres.catalog import Ask, texts

Name = tuple[str, str]  # a schema and a table
_FIRST_USER_OBJECT = 16_384
_TABLES = "pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace AND c.relkind IN ('r', 'p', 'v', 'm', 'f')"
LOCKED = f"""SELECT oid, (pg_identify_object_as_address('pg_class'::regclass, oid, 0)).object_names AS name
    FROM (SELECT DISTINCT relation FROM pg_locks WHERE pid = pg_backend_pid() AND relation >= {_FIRST_USER_OBJECT}
        OFFSET 0) AS locked(oid)
    WHERE (pg_identify_object('pg_class'::regclass, oid, 0)).type ~ '^(partitioned |foreign )?table$|view$'"""
# For a role that may not see its own locks, any table could be the one.
EVERY_TABLE = f"""SELECT c.oid, ARRAY[nspname, relname]::text[] AS name FROM {_TABLES}
    WHERE c.oid >= {_FIRST_USER_OBJECT} AND relpersistence <> 't'"""
# A row holds 32 bits of a transaction's id. One that is older than the snapshot's oldest was rolled back.
_READ = """
    WITH read AS ({}) SELECT read.name, c.oid IS NULL OR EXISTS (
        SELECT FROM (
            SELECT c.xmax UNION ALL SELECT xmax FROM pg_namespace WHERE oid = c.relnamespace
            UNION ALL SELECT xmax FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0
            UNION ALL SELECT xmax FROM pg_inherits WHERE inhparent = c.oid
            UNION ALL SELECT xmax FROM pg_rewrite WHERE ev_class = c.oid) AS versions(replaced_by),
            txid_snapshot_xmin(txid_current_snapshot()) AS oldest,
            LATERAL (SELECT (replaced_by::text::bigint - oldest) & 4294967295) AS since(later)
        WHERE CASE WHEN replaced_by::text <> '0' AND later < 2147483648
            THEN txid_status(oldest + later) END = 'committed'),
        c.relkind = 'v', c.relrowsecurity AND NOT EXISTS (
            SELECT FROM pg_inherits WHERE inhrelid = c.oid AND inhparent IN (SELECT oid FROM read))
    FROM read LEFT JOIN LATERAL (
        SELECT oid, xmax, relnamespace, relkind, relrowsecurity FROM pg_class WHERE oid = read.oid LIMIT 1
    ) AS c ON TRUE"""
_READABLE = f"""
    SELECT nspname, relname, format('%I.%I', nspname, relname), relkind, has_table_privilege(c.oid, 'SELECT'),
        row_security_active(c.oid)
    FROM {_TABLES} WHERE {{}} AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
    ORDER BY c.oid"""


class Read(NamedTuple):
    name: Name
    changed: bool
    is_view: bool
    has_policies: bool


class Readable(NamedTuple):
    schema: str
    name: str
    sql: str
    kind: str
    whole: bool  # the grant is on the table, and not on some columns
    policies_apply: bool


def tables_read(ask: Ask, which: str) -> list[Read]:
    """`which` is LOCKED, EVERY_TABLE or the result of `named`."""
    return [Read((name[0], name[1]), *facts) for name, *facts in ask(_READ.format(which))]


def named(names: Collection[Name]) -> str:
    return f"{EVERY_TABLE} AND {_among(names)}"


def readable(ask: Ask, names: Collection[Name]) -> list[Readable]:
    return [Readable(*row) for row in ask(_READABLE.format(_among(names)))]


def hold(tables: Collection[Readable]) -> tuple[list[str], list[str]]:
    """Statements that lock the tables: those that take no snapshot, and those that must come after it.

    LOCK takes neither a materialized view nor a grant on columns, so those are locked by reading no rows.
    """
    early = [each.sql for each in tables if each.whole and each.kind in "rpv"]
    late = [f"SELECT FROM {each.sql} LIMIT 0" for each in tables if not each.whole or each.kind in "vm"]
    return [f"LOCK TABLE {', '.join(early)} IN ACCESS SHARE MODE"] if early else [], late


def _among(names: Collection[Name]) -> str:
    schemas, tables = (texts(name[part] for name in names) for part in (0, 1))
    return f"(nspname, relname) IN (SELECT * FROM unnest({schemas}::name[], {tables}::name[]))"
