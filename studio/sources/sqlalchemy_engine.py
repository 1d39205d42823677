"""The database that a caller's SQLAlchemy Engine reaches.

An Engine's URL does not tell all: `connect_args`, a `creator` or an event may name the database or its schema. So one
of its connections is asked where it is. Rules then run on connections of our own, which can be made read-only,
cancelled and closed without harm to the caller's pool.
"""

from contextlib import closing
from pathlib import Path
from typing import Any

from studio.errors import ConnectionFailed
from studio.sources.adapters import adapter
from studio.sources.adapters.sqlite import Sqlite
from studio.sources.source import Source
from studio.temporary_folders import Scratch

_SET_IN_SESSION = """SELECT name, setting FROM pg_settings WHERE name = 'search_path' AND source = 'session'
    UNION ALL SELECT 'role', current_setting('role') WHERE current_setting('role') <> 'none'"""


def source_of_engine(engine: Any) -> Source:
    source = _asked(engine) or _by_url(engine.url)
    schema = (engine.get_execution_options().get("schema_translate_map") or {}).get(None)
    return source.in_schema(schema) if schema else source


def _asked(engine: Any) -> Source | None:
    ask = {"psycopg2": _postgres, "psycopg": _postgres, "pysqlite": _sqlite}.get(engine.dialect.driver)
    if ask is None or engine.dialect.is_async:
        return None
    try:
        with closing(engine.raw_connection()) as pooled:
            return ask(pooled.driver_connection)
    except engine.dialect.loaded_dbapi.Error as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        reason = reason.replace(engine.url.password, "***") if engine.url.password else reason
        raise ConnectionFailed(f"The Engine cannot connect: {reason}.") from None


def _by_url(url: Any) -> Source:
    if not url.host and url.database in (None, "", ":memory:"):
        raise ConnectionFailed(
            "This Engine's URL names no server or file, so no read-only connection can be made to its database. "
            "Pass a URL, a file, or its tables as data frames."
        )
    return adapter(url.get_backend_name()).from_url(url.render_as_string(hide_password=False))


def _postgres(connection: Any) -> Source:
    from studio.sources.adapters.postgres import Postgres

    info = connection.info
    settings = dict(info.get_parameters() if hasattr(info, "get_parameters") else info.dsn_parameters)
    with closing(connection.cursor()) as cursor:
        cursor.execute(_SET_IN_SESSION)
        for name, value in cursor.fetchall():
            escaped = value.replace("\\", "\\\\").replace(" ", "\\ ")
            settings["options"] = f"{settings.get('options', '')} -c {name}={escaped}".lstrip()
    return Postgres({key: value for key, value in {**settings, "password": info.password}.items() if value})


def _sqlite(connection: Any) -> Source:
    if file := connection.execute("PRAGMA database_list").fetchone()[2]:
        return Sqlite(Path(file))
    is_empty = not connection.execute("PRAGMA page_count").fetchone()[0]
    return _SqliteCopy(b"" if is_empty else connection.serialize())


class _SqliteCopy(Sqlite):
    """No second connection can reach a database in memory, so it is read from a private file."""

    def __init__(self, content: bytes) -> None:
        # Copies of this source share the folder, and it goes with the last of them.
        self._scratch = Scratch()
        (path := self._scratch.path / "memory.sqlite").write_bytes(content)
        super().__init__(path)
        self.label = "memory"
