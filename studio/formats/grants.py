"""A contract's roles as SQL that lets them read its tables and nothing else. The SQL is never run here."""

import re
from collections.abc import Iterator
from typing import Any

from studio.contract import Contract, Table
from studio.contract.mappings import entries_of, text_of
from studio.contract.write.placement import plain_name
from studio.document import KeyPath
from studio.errors import StudioError
from studio.formats.account import Account, Fate
from studio.formats.exports.targets import Exported, Settings
from studio.formats.exports.warehouse import Warehouse
from studio.formats.sql_names import sql_name

_READS = {"read", "readonly", "ro", "r", "select", "view", "query", "only"}
_WRITES = {"write", "readwrite", "rw", "admin", "owner", "all", "full", "and"}
_SNOWFLAKE_KINDS = {"view": "VIEW", "materialized view": "MATERIALIZED VIEW", "external table": "EXTERNAL TABLE"}
_LONGEST_POSTGRES_NAME = 63


def grants(contract: Contract, settings: Settings) -> Exported:
    account, warehouse = Account(contract), Warehouse.of(contract, settings)
    roles = list(_roles(contract, warehouse.server))
    if not roles:
        raise StudioError(f"{contract.name} has no `roles`, so there is nothing to grant.")
    if warehouse.engine not in ("postgres", "snowflake"):
        raise StudioError(f"Grants are written for postgres and snowflake, not {warehouse.engine}. Pass --dialect.")
    if warehouse.engine == "snowflake" and not (warehouse.database and warehouse.schema):
        raise StudioError("Snowflake's grants need a server entry with a `database` and a `schema`.")
    warehouse.note_assumptions(account, needs_schema=True)
    blocks: dict[str, str] = {}
    for path, entry in roles:
        role = (text_of(entry, "role") or "").strip()
        fate, reason = _fate(role, text_of(entry, "access") or "read", warehouse.engine)
        account.note(path, f"role {role}".strip(), reason, fate)
        if fate is not Fate.LEFT_OUT:
            blocks[role] = "".join(f"{statement};\n" for statement in _statements(role, warehouse))
    header = f"-- Written by `studio export` from the contract {plain_name(contract.name)}, for {warehouse.engine}.\n"
    return Exported({f"{plain_name(contract.name)}.grants.sql": "\n".join([header, *blocks.values()])}, account.entries)


def _roles(contract: Contract, server: dict[str, Any]) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    yield from ((("roles", index), entry) for index, entry in entries_of(contract.settings, "roles"))
    for number, each in entries_of(contract.settings, "servers"):
        if each is server:
            yield from ((("servers", number, "roles", index), entry) for index, entry in entries_of(each, "roles"))


def _fate(role: str, access: str, engine: str) -> tuple[Fate, str]:
    words = set(re.findall("[a-z]+", access.lower()))
    if not role:
        return Fate.LEFT_OUT, "It has no name."
    if role.lower() == "public":
        return Fate.LEFT_OUT, "To the database, `public` means everyone. Write that grant yourself if you mean it."
    if engine == "postgres" and len(role.encode()) > _LONGEST_POSTGRES_NAME:
        return Fate.LEFT_OUT, "PostgreSQL would cut this name short, and so might grant to another role."
    if not words or not words <= _READS | _WRITES:
        return Fate.LEFT_OUT, f"`{access}` is not a kind of access that includes reading."
    if words <= _READS:
        return Fate.CARRIED, ""
    return Fate.CHANGED, f"Its access is `{access}`, and only reading is granted."


def _statements(role: str, warehouse: Warehouse) -> Iterator[str]:
    snowflake, future = warehouse.engine == "snowflake", warehouse.settings.future_tables

    def name(text: str) -> str:
        # Snowflake folds a name that could be written bare, whatever its case.
        return sql_name(
            text.upper() if snowflake and re.fullmatch(r"[A-Za-z_]\w*", text, re.ASCII) else text, warehouse.engine
        )

    schema, to = name(warehouse.schema_or_default), f"TO {'ROLE ' if snowflake else ''}{name(role)}"
    if snowflake:
        yield f"GRANT USAGE ON DATABASE {name(warehouse.database or '')} {to}"
        schema = f"{name(warehouse.database or '')}.{schema}"
    yield f"GRANT USAGE ON SCHEMA {schema} {to}"
    for table in warehouse.contract.tables:
        kind = _SNOWFLAKE_KINDS.get(_kind(table), "TABLE") if snowflake else "TABLE"
        yield f"GRANT SELECT ON {kind} {schema}.{name(warehouse.table_name(table))} {to}"
    if future and snowflake:
        yield from (f"GRANT SELECT ON FUTURE {kind} IN SCHEMA {schema} {to}" for kind in ("TABLES", "VIEWS"))
    elif future:
        yield f"ALTER DEFAULT PRIVILEGES IN SCHEMA {schema} GRANT SELECT ON TABLES {to}"


def _kind(table: Table) -> str:
    return (text_of(table.settings, "physicalType") or "").lower().replace("_", " ")
