"""Exports a contract's roles as SQL that grants read access to its tables. The SQL is never run here."""

import re
from collections.abc import Iterator
from typing import Any

from studio.contract import Contract
from studio.contract.mappings import entries_of, text_of
from studio.contract.sql_names import sql_name
from studio.contract.write.placement import plain_name
from studio.document import KeyPath
from studio.engines import ENGINES, Engine, engine_named
from studio.errors import StudioError
from studio.formats.account import Account, Fate
from studio.formats.exports.targets import Exported, ExportSettings
from studio.formats.exports.warehouse import Warehouse

_READS = {"read", "readonly", "ro", "r", "select", "view", "query", "only"}
_WRITES = {"write", "readwrite", "rw", "admin", "owner", "all", "full", "and"}


def grants(contract: Contract, settings: ExportSettings) -> Exported:
    account, warehouse = Account(contract), Warehouse.of(contract, settings)
    roles = list(_roles(contract, warehouse.server))
    if not roles:
        raise StudioError(f"{contract.name} has no `roles`, so there is nothing to grant.")
    if not (engine := engine_named(warehouse.engine)).writes_grants:
        able = " and ".join(each.name for each in ENGINES if each.writes_grants)
        raise StudioError(f"Grants are written for {able}, not {warehouse.engine}. Pass --dialect.")
    if engine.grants_name_database and not (warehouse.database and warehouse.schema):
        raise StudioError(f"{engine.title}'s grants need a server entry with a `database` and a `schema`.")
    warehouse.note_assumptions(account, needs_schema=True)
    blocks: dict[str, str] = {}
    for path, entry in roles:
        role = (text_of(entry, "role") or "").strip()
        fate, reason = _fate(role, text_of(entry, "access") or "read", engine)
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


def _fate(role: str, access: str, engine: Engine) -> tuple[Fate, str]:
    words = set(re.findall("[a-z]+", access.lower()))
    if not role:
        return Fate.LEFT_OUT, "It has no name."
    if role.lower() == "public":
        return Fate.LEFT_OUT, "To the database, `public` means everyone. Write that grant yourself if you mean it."
    if engine.longest_name and len(role.encode()) > engine.longest_name:
        return Fate.LEFT_OUT, f"{engine.title} would cut this name short, and so might grant to another role."
    if not words or not words <= _READS | _WRITES:
        return Fate.LEFT_OUT, f"`{access}` is not a kind of access that includes reading."
    if words <= _READS:
        return Fate.CARRIED, ""
    return Fate.CHANGED, f"Its access is `{access}`, and only reading is granted."


def _statements(role: str, warehouse: Warehouse) -> list[str]:
    engine = engine_named(warehouse.engine)

    def name(text: str) -> str:
        # Such an engine folds a name that could be written bare, whatever its case.
        folds = engine.folds_names == "upper" and re.fullmatch(r"[A-Za-z_]\w*", text, re.ASCII)
        return sql_name(text.upper() if folds else text, engine.name)

    tables = {name(warehouse.table_name(table)): table.kind for table in warehouse.contract.tables}
    database, schema = name(warehouse.database or ""), name(warehouse.schema_or_default)
    return engine.grants(name(role), database, schema, tables, warehouse.settings.future_tables)
