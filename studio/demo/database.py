"""Building the sample database. This is the only code that writes to a database."""

import os
import re
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from studio.errors import StudioError
from studio.locations import shipped
from studio.sources import Source

SCHEMA = "dairy"
_PRIME = 2_147_483_647


def build_duckdb(path: Path, now: datetime | None = None) -> None:
    import duckdb

    scratch = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with duckdb.connect(scratch, config={"autoinstall_known_extensions": False}) as connection:
            connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            connection.execute(_script(now))
        scratch.replace(path)
    except duckdb.IOException as error:
        raise StudioError(
            f"Cannot build the demo in {path.parent}: {error}. Choose another folder with --dir."
        ) from None
    finally:
        scratch.unlink(missing_ok=True)


def build_postgres(source: Source, schema: str = SCHEMA, now: datetime | None = None) -> None:
    """In a new schema, and all or nothing."""
    import psycopg2
    from psycopg2.sql import SQL, Identifier

    from studio.sources.adapters.postgres import Postgres

    if not isinstance(source, Postgres):
        raise StudioError("`studio demo --db` takes a PostgreSQL URL. Leave it out to use DuckDB.")
    start = SQL("CREATE SCHEMA {0}; SET LOCAL search_path = {0}; SET LOCAL TIME ZONE 'UTC'; SET LOCAL jit = off")
    try:
        with closing(source.open_connection()) as connection, connection, connection.cursor() as cursor:
            cursor.execute(start.format(Identifier(schema)))
            cursor.execute(_with_late_references(_script(now)))
    except psycopg2.errors.DuplicateSchema:
        raise StudioError(
            f"{source.label} already has a schema `{schema}`, and the demo writes only to a new one. "
            f"Use another database, or open that schema with `studio --db`."
        ) from None
    except psycopg2.Error as error:
        raise StudioError(f"Cannot build the demo in {source.label}: {error.diag.message_primary}.") from None


def _script(now: datetime | None) -> str:
    now = (now or datetime.now(UTC)).astimezone(UTC)
    script = (shipped("sample_db") / "dairy.sql").read_text(encoding="utf-8")
    script = re.sub(r"@chance\((\w+), ([0-9]+)\)", lambda found: _chance(found[1], int(found[2])), script)
    script = re.sub(r"generate_series\(.*?\) AS n\(i\)", r"(SELECT CAST(i AS integer) AS i FROM \g<0>) AS n", script)
    return script.replace("@today", f"DATE '{now:%Y-%m-%d}'").replace("@now", f"TIMESTAMPTZ '{now:%Y-%m-%d %H:%M}:00Z'")


def _chance(row: str, draw: int) -> str:
    # Squaring modulo a prime scatters well, and gives the same numbers on both engines.
    step = pow(48271, draw + 7, _PRIME)
    mixed = f"((CAST({row} AS bigint) * {step} + {draw * 7919}) % {_PRIME})"
    return f"(CAST({mixed} * {mixed} % {_PRIME} AS double precision) / {_PRIME})"


def _with_late_references(script: str) -> str:
    """PostgreSQL checks a foreign key in one join when it is added last, and row by row otherwise."""
    late = [
        f"ALTER TABLE {table} ADD FOREIGN KEY ({column}) {reference}; "
        for table, body in re.findall(r"CREATE TABLE (\w+) \((.*?)\n\);", script, re.DOTALL)
        for column, reference in re.findall(r"(\w+) .* (REFERENCES \w+ \(\w+\))", body)
    ]
    analyze = "ANALYZE " + ", ".join(re.findall(r"CREATE TABLE (\w+)", script))
    return re.sub(r" REFERENCES \w+ \(\w+\)", "", script) + "".join(late) + analyze
