"""Declared keys and checks: SQLAlchemy's reflection, with what it does not know of domains and partitions."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from studio.sources.adapters.postgres.catalog import FIRST_USER_TYPE, Ask, text, texts
from studio.sources.adapters.postgres.pool import RESET
from studio.sources.catalog import Constraints, ForeignKey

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


def reflect_constraints(connection: Any, schema: str, names: Sequence[str]) -> dict[str, Constraints]:
    from sqlalchemy import StaticPool, create_engine, engine, exc, inspect

    connection.cursor().execute(RESET)
    # The driver is in autocommit mode, so SQLAlchemy's rollbacks do not end our transaction.
    own = create_engine(
        "postgresql+psycopg2://", creator=lambda: connection, poolclass=StaticPool, use_native_hstore=False
    )
    casters = dict(connection.string_types)
    try:
        with own.connect() as lent:
            return _reflected(inspect(lent), schema, filter_names=list(names), kind=engine.ObjectKind.ANY)
    except exc.DBAPIError as error:
        raise error.orig or error from None
    finally:
        connection.string_types.clear()
        connection.string_types.update(casters)


def _reflected(inspector: Any, schema: str, **which: Any) -> dict[str, Constraints]:
    keys, indexes, foreign, checks = (
        reflect(schema=schema, postgresql_ignore_search_path=True, **which)
        for reflect in (
            inspector.get_multi_pk_constraint,
            inspector.get_multi_indexes,
            inspector.get_multi_foreign_keys,
            inspector.get_multi_check_constraints,
        )
    )
    return {
        table[1]: Constraints(
            tuple(keys[table]["constrained_columns"]),
            tuple(
                tuple(map(str, index["column_names"]))
                for index in indexes[table]
                if index["unique"]
                and all(index["column_names"])
                and not any(option.endswith("_where") for option in index.get("dialect_options", {}))
            ),
            tuple(
                ForeignKey(
                    tuple(key["constrained_columns"]),
                    key["referred_table"],
                    tuple(key["referred_columns"]),
                    None if key["referred_schema"] == schema else key["referred_schema"],
                )
                for key in foreign[table]
            ),
            tuple(check["sqltext"] for check in checks[table]),
        )
        for table in keys
    }
