"""One file an engine. Each has `DIALECT`, `from_url(url)` and `from_server(entry, folder)`, and imports its driver
only when it connects."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from studio.errors import ConnectionFailed

if TYPE_CHECKING:
    from studio.sources.source import Source
    from studio.sources.sql.dialect import Dialect

# URL schemes and ODCS server types, with the file of each.
ENGINES = {
    **{name: name for name in ("postgres", "duckdb", "sqlite", "mysql", "trino", "snowflake", "bigquery", "sqlserver")},
    "postgresql": "postgres",
    "mariadb": "mysql",
    "mssql": "sqlserver",
    "local": "files",
}
SQLITE_HEADER = b"SQLite format 3\0"


class Engine(Protocol):
    DIALECT: Dialect

    def from_url(self, url: str) -> Source: ...

    def from_server(self, entry: dict[str, Any], folder: Path) -> Source: ...


def engine(name: str) -> Engine:
    if name not in ENGINES:
        raise ConnectionFailed(f"`{name}` is not a supported database. Use one of: {', '.join(sorted(ENGINES))}.")
    return cast(Engine, import_module(f"{__name__}.{ENGINES[name]}"))


def dialect_named(name: str) -> Dialect:
    """MariaDB shares MySQL's file and server type, but not all of its SQL."""
    module = engine(name)
    return cast("Dialect", getattr(module, name.upper(), module.DIALECT))


def database_file(path: str | Path) -> Source:
    """SQLite or DuckDB, by the file's header, since both are often named `.db`."""
    path = Path(path).expanduser()
    try:
        with path.open("rb") as stream:
            header = stream.read(len(SQLITE_HEADER))
    except OSError as error:
        raise ConnectionFailed(f"Cannot read {path}: {error.strerror}.") from None
    is_sqlite = header == SQLITE_HEADER
    if header and not is_sqlite and header[8:12] != b"DUCK":
        raise ConnectionFailed(
            f"{path} is not a DuckDB or SQLite database, nor named as a CSV, TSV, Parquet, JSON or Avro file. "
            "Save a spreadsheet as CSV, and unpack an archive."
        )
    return engine("sqlite" if is_sqlite else "duckdb").from_server({"database": str(path)}, Path())


def driver(module: str, package: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        if isinstance(error, ModuleNotFoundError):
            raise missing_driver(package, extra) from None
        raise ConnectionFailed(f"The driver {package} is installed but does not load: {error}") from None


def missing_driver(package: str, extra: str | None = None) -> ConnectionFailed:
    install = f'pip install ".[{extra}]" in the Contract Studio folder' if extra else f"pip install {package}"
    return ConnectionFailed(f"The driver {package} is not installed. Run {install}.")
