"""Declared keys and checks, through SQLAlchemy's bulk reflection."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, inspect
from sqlalchemy.engine.reflection import ObjectKind

from studio.sources.catalog import Constraints, ForeignKey


def reflect_constraints(connection: Connection, schema: str, names: Sequence[str]) -> dict[str, Constraints]:
    inspector = inspect(connection)
    reflected: tuple[Any, ...] = tuple(
        reflect(schema=schema, filter_names=list(names), kind=ObjectKind.ANY, postgresql_ignore_search_path=True)
        for reflect in (
            inspector.get_multi_pk_constraint,
            inspector.get_multi_indexes,
            inspector.get_multi_foreign_keys,
            inspector.get_multi_check_constraints,
        )
    )
    keys, indexes, foreign, checks = reflected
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
