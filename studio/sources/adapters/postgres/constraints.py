"""Declared keys and checks: SQLAlchemy's reflection, with what it does not know of domains and partitions."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from studio.sources.adapters.postgres.catalog import FIRST_USER_TYPE, Ask, text, texts
from studio.sources.catalog import Constraints

# For each table: whether it declares anything, the partitions that its foreign keys were copied for, and its
# columns' domain checks.
_BESIDES = f"""
    SELECT c.relname, c.relhasindex OR EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype <> 'n'),
        ARRAY(SELECT part.relname::text FROM pg_constraint copy
            JOIN pg_constraint whole ON whole.oid = copy.conparentid AND whole.conrelid = copy.conrelid
            JOIN pg_class part ON part.oid = copy.confrelid WHERE copy.conrelid = c.oid),
        (WITH RECURSIVE used(attnum, attname, type) AS (
            SELECT attnum, attname, atttypid FROM pg_attribute
            WHERE attrelid = c.oid AND atttypid >= {FIRST_USER_TYPE} AND NOT attisdropped
            UNION ALL SELECT attnum, attname, typbasetype FROM used JOIN pg_type t ON t.oid = type AND typtype = 'd')
        SELECT json_agg(ARRAY[quote_ident(attname), pg_get_expr(conbin, 0, true)] ORDER BY attnum, conname)
        FROM used JOIN pg_constraint ON contypid = type AND contype = 'c')
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE n.nspname = {{schema}} AND c.relname = ANY({{names}}::name[])"""


def read_constraints(
    ask: Ask, reflect: Callable[[list[str]], dict[str, Constraints]], schema: str, names: Sequence[str]
) -> dict[str, Constraints]:
    tables = ask(_BESIDES.format(schema=text(schema), names=texts(names)))
    # Warehouse tables often declare nothing, and then SQLAlchemy need not even be loaded.
    declaring = [name for name, declares, _, _ in tables if declares]
    reflected = reflect(declaring) if declaring else {}
    found = {}
    for name, _, partitions, domain_checks in tables:
        own = reflected.get(name, Constraints())
        keys = tuple(key for key in own.foreign_keys if key.parent not in partitions)
        checks = (*own.checks, *(_on_column(column, check) for column, check in domain_checks or ()))
        found[name] = replace(own, foreign_keys=keys, checks=checks)
    return found


def _on_column(column: str, check: str) -> str:
    return re.sub(r"""'[^']*'|"[^"]*"|\bVALUE\b""", lambda word: column if word[0] == "VALUE" else word[0], check)
