"""The rows that every engine is given, and how each engine's tables are made."""

import csv
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import duckdb

NOW = datetime.now(UTC).replace(microsecond=0)
NOON = NOW.replace(hour=12, minute=0, second=0, tzinfo=None)
AWKWARD = "100% [kg]:a"


def _parcel(id_, code, status, qty, price, ratio, ok, day, seen, hours_ago, depot, town, details):
    return (
        *(id_, code, status, qty, price and Decimal(price), ratio, ok, day and date.fromisoformat(day)),
        *(seen and datetime.fromisoformat(seen), hours_ago and NOW - timedelta(hours=hours_ago)),
        *(seen and time.fromisoformat(seen[11:]), depot, town, details, qty),
    )


# fmt: off
PARCELS = [
    _parcel(1, "AB-1", "open", 5, "0.30", 0.3, True, "2024-02-29", "2024-07-01 09:00:00", 3, 1, "Lyon",
            '{"zip": "69001", "floor": 2, "tags": ["a", "b"]}'),
    _parcel(2, "ab-2", "open", 7, "1.25", 0.25, True, "2024-03-01", "2024-07-01 10:00:00", 30, 1, "lyon",
            '{"zip": "690", "floor": -1, "tags": ["a", "a"]}'),
    _parcel(3, "AB-3\n", "open", 10, "-1.00", 1.5, False, "2023-12-31", "2024-01-15 23:30:00", 240, 2, "Lyon ",
            '{"zip": null, "floor": 0, "tags": []}'),
    _parcel(4, "注文-😀", "Open", 0, "99.90", -0.1, False, "2024-01-01", "2023-12-31 23:30:00", 50, 9, "Genève",
            "{}"),
    _parcel(5, "it's \\ 50%", "open ", -5, "100.00", 2.0, True, None, None, 60, None, "Geneve",
            '{"zip": "12345", "floor": 3.5, "tags": ["long tag", "b", "c"]}'),
    _parcel(6, "AB-٦", "shut", None, None, None, None, "2025-01-01", "2024-07-01 10:00:01", None, 9, None,
            None),
    _parcel(6, "a@example.org", "shut", 15, "7.05", 0.7, True, "2024-06-30", "2024-03-01 00:00:00", 70, 2, "Lyon",
            '{"zip": 75001, "tags": ["x"]}'),
    _parcel(8, None, None, 3, "0.00", 0.0, False, "2024-06-30", "2024-03-01 00:00:00", 80, 1, "Lyon",
            '{"zip": "75001", "floor": 1}'),
]
# fmt: on
TABLES = {
    "parcels": (
        {
            "id": "integer",
            "code": "text",
            "status": "text",
            "qty": "integer",
            "price": "decimal",
            "ratio": "double",
            "ok": "boolean",
            "day": "date",
            "seen": "timestamp",
            "sent": "timestamptz",
            "clock": "time",
            "depot": "integer",
            "town": "text",
            "details": "json",
            AWKWARD: "integer",
        },
        PARCELS,
    ),
    "depots": ({"id": "integer", "town": "text"}, [(1, "Lyon"), (2, "Genève")]),
    "nothing": ({"id": "integer", "seen": "timestamp"}, []),
    # Ten rows at noon of each of the last 20 days. Of those N days ago, N % 3 have no note.
    "events": (
        {"id": "integer", "kind": "text", "note": "text", "amount": "decimal", "created_at": "timestamp"},
        [
            (
                *(ago * 10 + n, ("in", "out")[n % 2], None if n < ago % 3 else f"note {ago} {n}"),
                *(Decimal(n * 7 + ago) / 4, NOON - timedelta(days=ago)),
            )
            for ago in range(1, 21)
            for n in range(10)
        ],
    ),
}
# Where an engine has a collation that ignores case, the text columns have it.
_TYPES = {
    "postgres": {"double": "double precision", "json": "jsonb"},
    "duckdb": {"text": "text COLLATE NOCASE"},
    "sqlite": {"text": "TEXT COLLATE NOCASE", "timestamp": "DATETIME", "timestamptz": "TEXT", "json": "TEXT"},
    "mysql": {"text": "varchar(40)", "timestamp": "datetime", "timestamptz": "timestamp NULL"},
    "trino": {"text": "varchar", "timestamptz": "timestamp with time zone"},
    "snowflake": {"text": "varchar", "timestamp": "timestamp_ntz", "timestamptz": "timestamp_tz", "json": "variant"},
}


def statements(engine, schema=None):
    """CREATE and INSERT for every table."""
    types, mark = {"decimal": "decimal(8,2)", **_TYPES[engine]}, "`" if engine == "mysql" else '"'
    for name, (columns, rows) in TABLES.items():
        table = f"{schema + '.' if schema else ''}{mark}{name}{mark}"
        yield f"CREATE TABLE {table} ({', '.join(f'{mark}{c}{mark} {types.get(t, t)}' for c, t in columns.items())})"
        values = [", ".join(_literal(v, t, engine) for v, t in zip(row, columns.values(), strict=True)) for row in rows]
        if rows and engine == "snowflake":
            yield from (f"INSERT INTO {table} SELECT {row}" for row in values) if name == "parcels" else ()
        if rows and (engine, name) != ("snowflake", "parcels"):
            yield f"INSERT INTO {table} VALUES ({'), ('.join(values)})"


def _literal(value, type_, engine):
    if value is None or type_ in ("integer", "decimal", "double", "boolean"):
        return "NULL" if value is None else str(value)
    text = str(value).removesuffix("+00:00") if engine == "mysql" else str(value)
    text = text.replace("\\", "\\\\") if engine in ("mysql", "snowflake") else text
    quoted = "'" + text.replace("'", "''") + "'"
    if engine == "trino" and type_ != "text":
        return f"{type_.removesuffix('tz')} {quoted}"
    return f"PARSE_JSON({quoted})" if (engine, type_) == ("snowflake", "json") else quoted


def write_sqlite(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(";".join(statements("sqlite")))
    return str(path)


def write_duckdb(path):
    with duckdb.connect(path) as connection:
        connection.execute(";".join(statements("duckdb")))
    return str(path)


def write_parquet(folder):
    with duckdb.connect() as connection:
        connection.execute(";".join(statements("duckdb")))
        for name in TABLES:
            connection.table(name).write_parquet(str(folder / f"{name}.parquet"))
    return str(folder)


def write_csv(folder):
    for name, (columns, rows) in TABLES.items():
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as stream:
            csv.writer(stream).writerows([columns, *rows])
    return str(folder)
